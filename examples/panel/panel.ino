// A panel for Ironbird's `lines` protocol, for an Arduino Uno, Nano or Mega. `panel.toml` maps it.
//
//   A0    a potentiometer between 5 V and ground: the throttle
//   2, 3  an encoder's two contacts, with its common pin to ground: the heading bug
//   4     a switch to ground: the gear lever, closed for down
//   9     an LED with its resistor, to ground: the stall warning
//   13    the board's own LED: the gear is down and locked

const uint8_t THROTTLE = A0, KNOB_A = 2, KNOB_B = 3, GEAR = 4, STALL_LAMP = 9, GEAR_LAMP = 13;

// The host may start listening at any time, so positions are repeated this often.
const unsigned long REPEAT_MS = 1000;
const unsigned long SCAN_MS = 5;
// Ironbird writes every output each second. After this much silence it is gone.
const unsigned long SILENCE_MS = 3000;

volatile int16_t quarterClicks = 0;
unsigned long heardAt = 0;

// CRC-8 with the polynomial 0x07.
uint8_t checksum(const char *text) {
  uint8_t crc = 0;
  while (*text) {
    crc ^= *text++;
    for (uint8_t bit = 0; bit < 8; bit++) crc = crc & 0x80 ? crc << 1 ^ 0x07 : crc << 1;
  }
  return crc;
}

void send(const char *name, int value) {
  char line[32];
  int length = snprintf(line, sizeof line - 4, "%s=%d", name, value);
  snprintf(line + length, 5, "*%02X\n", checksum(line));
  Serial.print(line);
}

void show(const char *name, long value) {
  if (!strcmp(name, "echo")) send(name, value);
  if (!strcmp(name, "stall")) digitalWrite(STALL_LAMP, value != 0);
  if (!strcmp(name, "locked")) digitalWrite(GEAR_LAMP, value != 0);
}

void obey(char *line) {
  char *star = strrchr(line, '*'), *equals = strchr(line, '=');
  if (!star || !equals) return;
  *star = 0;
  if (strtol(star + 1, NULL, 16) != checksum(line)) return;
  *equals = 0;
  heardAt = millis();
  show(line, atol(equals + 1));
}

void receive() {
  static char line[48];
  static uint8_t length = 0;
  while (Serial.available()) {
    char character = Serial.read();
    if (character == '\n') {
      line[length] = 0;
      obey(line);
      length = 0;
    } else if (length < sizeof line - 1) {
      line[length++] = character;
    }
  }
}

// On every edge of either contact, so that no click is missed while a line is being sent.
void knobMoved() {
  static const int8_t STEPS[16] = {0, -1, 1, 0, 1, 0, 0, -1, -1, 0, 0, 1, 0, 1, -1, 0};
  static uint8_t states = 3;
  states = (states << 2 | digitalRead(KNOB_A) << 1 | digitalRead(KNOB_B)) & 15;
  quarterClicks += STEPS[states];
}

void scan(bool repeat) {
  static int sentThrottle = -1, sentGear = -1, lastGear = -1;
  int throttle = analogRead(THROTTLE), gear = !digitalRead(GEAR);
  if (repeat || abs(throttle - sentThrottle) > 1) send("thr", sentThrottle = throttle);
  // A contact counts once two scans agree.
  if (gear == lastGear && (repeat || gear != sentGear)) send("gear", sentGear = gear);
  lastGear = gear;

  noInterrupts();
  int clicks = quarterClicks / 4;
  quarterClicks -= 4 * clicks;
  interrupts();
  if (clicks) send("hdg", clicks);
}

void setup() {
  Serial.begin(115200);
  pinMode(KNOB_A, INPUT_PULLUP);
  pinMode(KNOB_B, INPUT_PULLUP);
  pinMode(GEAR, INPUT_PULLUP);
  pinMode(STALL_LAMP, OUTPUT);
  pinMode(GEAR_LAMP, OUTPUT);
  attachInterrupt(digitalPinToInterrupt(KNOB_A), knobMoved, CHANGE);
  attachInterrupt(digitalPinToInterrupt(KNOB_B), knobMoved, CHANGE);
  // Ends whatever a reset has left on the line.
  Serial.print('\n');
}

void loop() {
  static unsigned long scannedAt = 0, repeatedAt = 0;
  receive();
  unsigned long now = millis();
  if (now - scannedAt >= SCAN_MS) {
    bool repeat = now - repeatedAt >= REPEAT_MS;
    scannedAt = now;
    if (repeat) repeatedAt = now;
    scan(repeat);
  }
  if (now - heardAt > SILENCE_MS) {
    show("stall", 0);
    show("locked", 0);
  }
}
