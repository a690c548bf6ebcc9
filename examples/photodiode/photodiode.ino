// Watches the corner patch of `ironbird qualify --photodiode PORT`, on an Arduino Uno, Nano or Mega.
//
//   A0    a phototransistor from 5 V, with 10 kOhm to ground, taped over the screen's lower left corner
//
// It learns the levels of dark and light from the first flashes. Set the screen to full brightness,
// since most dim their backlight by switching it on and off.

const uint8_t SENSOR = A0;
// Less than this between dark and light is noise.
const int LEAST_CONTRAST = 40;
const unsigned long REPEAT_MS = 1000;

void setup() {
  Serial.begin(115200);
  Serial.print('\n');
}

void loop() {
  static int darkest = 1023, lightest = 0;
  static bool isLit = false;
  static unsigned long sentAt = 0;
  int level = analogRead(SENSOR);
  darkest = min(darkest, level);
  lightest = max(lightest, level);
  int contrast = lightest - darkest;
  // It must pass the middle by a tenth, so that it does not chatter there.
  int threshold = darkest + contrast / 2 + (isLit ? -contrast : contrast) / 10;
  bool isLitNow = contrast >= LEAST_CONTRAST && level > threshold;
  if (isLitNow != isLit || millis() - sentAt >= REPEAT_MS) {
    isLit = isLitNow;
    sentAt = millis();
    Serial.print(isLit ? "light=1\n" : "light=0\n");
  }
}
