// An Arduino Mega in simavr, with its serial port on a pseudo-terminal and a cockpit on its pins:
// four TM1637 displays, a chain of eight MAX7219, a 20x4 LCD, a stepper with a home switch and two
// stops, a lamp, two buttons, an encoder and a lever. It runs any MobiFlight firmware for a Mega.
//
// Usage: mega FIRMWARE.hex DEVICES LINK NEEDLE_STEPS resets|stays
//   DEVICES is the list that is put in the EEPROM. NEEDLE_STEPS is where the needle starts.
//   With "resets", opening the port restarts the board, as the DTR line does.
// Commands on standard input, one to a line:
//   work BUTTON_MS ENCODER_MS   changes the buttons' and the encoder's pins this often; 0 stops them
//   report                      prints one line of JSON
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <simavr/avr_adc.h>
#include <simavr/avr_eeprom.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_twi.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_hex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum { HZ = 16000000, CYCLES_PER_MS = HZ / 1000, CYCLES_PER_BYTE = HZ / 11520 };
enum { BYTES_PER_PACKET = 12, LONGEST_RUN_S = 3600 };
enum { EEPROM_BYTES = 4096, SERIAL_AT = 48, DEVICES_AT = 59, RECEIVE_BUFFER = 96 };
enum { PINK = 0x106, TWBR = 0xb8 };
// The inputs, as bits of port K.
enum { BUTTON = 1, OTHER_BUTTON = 2, ENCODER_A = 4, ENCODER_B = 8, HOME = 16, ALL_CONTACTS = 31 };
enum { LOWER_STOP = -40, UPPER_STOP = 3900, LEVER_MILLIVOLTS = 3750 };

static avr_t *avr;
static int terminal;

static avr_irq_t *port_irq(char port, int which) {
  return avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(port), which);
}

// The inputs. A closed contact reads 0.

static unsigned closed;
static long button_ms, encoder_ms, button_edges, encoder_edges;

static void set_contacts(unsigned bits, int is_closed) {
  closed = is_closed ? closed | bits : closed & ~bits;
  avr_ioport_external_t driven = {.name = 'K', .mask = ALL_CONTACTS, .value = ~closed & ALL_CONTACTS};
  avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('K'), &driven);
  for (int pin = 0; pin < 5; pin++) avr_raise_irq(port_irq('K', pin), !(closed >> pin & 1));
}

// A press or a click that has begun is finished, even after the command to stop.
static void toggle_inputs(long now_ms) {
  static long button_at, encoder_at;
  if (now_ms >= button_at && (button_ms || button_edges % 2)) {
    set_contacts(BUTTON | OTHER_BUTTON, ++button_edges % 2);
    button_at = now_ms + (button_ms ? button_ms : 100);
  }
  if (now_ms >= encoder_at && (encoder_ms || encoder_edges % 4)) {
    set_contacts(encoder_edges % 2 ? ENCODER_B : ENCODER_A, encoder_edges % 4 < 2);
    encoder_edges++;
    encoder_at = now_ms + (encoder_ms ? encoder_ms : 30);
  }
}

static avr_io_read_t read_pins;
static avr_cycle_count_t polled_at, longest_blind;

// Wraps the firmware's reads of port K, to find the longest time for which it left the inputs unread.
static uint8_t inputs_polled(avr_t *board, avr_io_addr_t address, void *port) {
  int is_toggling = button_ms || encoder_ms;
  if (is_toggling && board->cycle - polled_at > longest_blind) longest_blind = board->cycle - polled_at;
  polled_at = board->cycle;
  return read_pins(board, address, port);
}

// The TM1637 displays, each with data and then clock on two pins of port A. The firmware pulls a
// line low by making it an output.

static struct tm1637 {
  unsigned data, clock, bits, byte, bytes, address, is_acknowledging;
  uint8_t segments[8];
} tm1637[4];

static void tm1637_store_byte(struct tm1637 *chip) {
  if (chip->bytes++ == 0) {
    chip->address = chip->byte & 7;
  } else {
    chip->segments[chip->address++ & 7] = chip->byte;
  }
}

static void tm1637_lines(avr_irq_t *irq, uint32_t outputs, void *unused) {
  for (int number = 0; number < 4; number++) {
    struct tm1637 *chip = &tm1637[number];
    unsigned data = !(outputs >> 2 * number & 1), clock = !(outputs >> 2 * number & 2);
    // While it acknowledges a byte, the chip itself holds the data line low.
    chip->is_acknowledging &= clock;
    if (clock && chip->clock && chip->data && !data && !chip->is_acknowledging) {
      chip->bits = chip->byte = chip->bytes = 0;
    } else if (clock && !chip->clock && chip->bits < 8) {
      chip->byte |= data << chip->bits++;
    } else if (clock && !chip->clock) {
      tm1637_store_byte(chip);
      chip->is_acknowledging = 1;
      chip->bits = chip->byte = 0;
    }
    chip->data = data;
    chip->clock = clock;
  }
}

// The MAX7219 chain, with data, load and clock on port C.

static uint8_t max7219[8][8];

static void max7219_lines(avr_irq_t *irq, uint32_t levels, void *unused) {
  static unsigned __int128 chain;
  static unsigned before;
  unsigned rising = levels & ~before;
  before = levels;
  if (rising & 4) chain = chain << 1 | (levels & 1);
  for (int chip = 0; chip < 8 && rising & 2; chip++) {
    unsigned word = chain >> 16 * chip & 0xffff, digit = word >> 8 & 15;
    if (digit < 1 || digit > 8) continue;
    // The bits are put into the TM1637's order, which has segment A in the lowest bit.
    uint8_t segments = word & 0x80;
    for (int segment = 0; segment < 7; segment++) segments |= (word >> (6 - segment) & 1) << segment;
    max7219[chip][8 - digit] = segments;
  }
}

// Prints the character that each digit's segments form, or `?` for a shape that is no character.
static void print_digits(const uint8_t *segments, int count) {
  static const uint8_t shapes[] = {0x3f, 6, 0x5b, 0x4f, 0x66, 0x6d, 0x7d, 7, 0x7f, 0x6f, 0x40, 0};
  for (int digit = 0; digit < count; digit++) {
    const uint8_t *shape = memchr(shapes, segments[digit] & 0x7f, sizeof shapes);
    putchar(shape ? "0123456789- "[shape - shapes] : '?');
    if (segments[digit] & 0x80) putchar('.');
  }
}

// The LCD: an HD44780 with four data lines, behind a PCF8574.

static char lcd[128];

static void lcd_lines(uint8_t levels) {
  enum { IS_CHARACTER = 1, ENABLE = 4, CLEAR = 1, SET_FUNCTION = 0x20, EIGHT_BITS = 0x10 };
  static uint8_t before, high, has_high, is_four_bit, cursor;
  int is_strobed = before & ENABLE && !(levels & ENABLE);
  before = levels;
  if (!is_strobed) return;
  if (is_four_bit && (has_high = !has_high)) {
    high = levels & 0xf0;
    return;
  }
  uint8_t byte = is_four_bit ? high | levels >> 4 : levels & 0xf0;
  if (levels & IS_CHARACTER) {
    lcd[cursor++ & 127] = byte < ' ' || byte > '~' || byte == '"' || byte == '\\' ? '?' : byte;
  } else if (byte & 0x80) {
    cursor = byte & 127;
  } else if ((byte & 0xe0) == SET_FUNCTION) {
    is_four_bit = !(byte & EIGHT_BITS);
  } else if (byte == CLEAR) {
    memset(lcd, ' ', sizeof lcd);
  }
}

static void i2c_sent(avr_irq_t *irq, uint32_t value, void *unused) {
  avr_twi_msg_irq_t message = {.u.v = value};
  if (!(message.u.twi.msg & (TWI_COND_START | TWI_COND_WRITE))) return;
  if (message.u.twi.msg & TWI_COND_WRITE) lcd_lines(message.u.twi.data);
  // simavr gives a byte 9 microseconds at any clock. The firmware waits for the rest of its nine bits.
  avr->cycle += 9 * (16 + 2 * avr->data[TWBR]) - 9 * HZ / 1000000;
  avr_irq_t *answer = avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_INPUT);
  avr_raise_irq(answer, avr_twi_irq_msg(TWI_COND_ACK, message.u.twi.addr, 1));
}

// The stepper's driver has its step and direction on the first two pins of port L. The lamp is on the third.

static long needle, steps_into_stops;
static unsigned port_l;

static void stepper_lines(avr_irq_t *irq, uint32_t levels, void *unused) {
  int is_step = levels & ~port_l & 1;
  port_l = levels;
  if (!is_step) return;
  long next = needle + (levels & 2 ? 1 : -1);
  if (next < LOWER_STOP || next > UPPER_STOP) {
    steps_into_stops++;
  } else {
    needle = next;
  }
  set_contacts(HOME, needle <= 0);
}

// The serial port.

static long overflows, fullest, clicks_sent, clicks_sent_right;

// An encoder's message starts with 6, and ends with 0 or 1 for left and 2 or 3 for right.
static void count_clicks(char byte) {
  static char first, before = '\n';
  if (before == '\n') first = byte;
  if (byte == ';' && first == '6') {
    clicks_sent++;
    clicks_sent_right += before >= '2';
  }
  before = byte;
}

static void byte_sent(avr_irq_t *irq, uint32_t value, void *unused) {
  char byte = value;
  count_clicks(byte);
  if (write(terminal, &byte, 1) < 0) return;
}

// Arduino's serial object holds the addresses of its registers, a flag, and then the two ends of
// its receive buffer.
static long bytes_waiting(void) {
  static const uint8_t registers[] = {0xc5, 0, 0xc4, 0, 0xc0, 0, 0xc1, 0, 0xc2, 0, 0xc6, 0};
  static const uint8_t *serial;
  if (!serial) serial = memmem(avr->data, avr->ramend, registers, sizeof registers);
  if (!serial) return 0;
  const uint8_t *ends = serial + sizeof registers + 1;
  return (RECEIVE_BUFFER + ends[0] - ends[1]) % RECEIVE_BUFFER;
}

static void receive(uint8_t byte) {
  long waiting = bytes_waiting() + 1;
  if (waiting > fullest) fullest = waiting;
  if (waiting == RECEIVE_BUFFER) overflows++;
  avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), byte);
}

// simavr counts eleven bits to a byte, and would hold back the bytes of a full line.
static void keep_uart_at_ten_bits(void) {
  for (avr_io_t *io = avr->io_port; io; io = io->next) {
    if (!strcmp(io->kind, "uart")) ((avr_uart_t *)io)->cycles_per_byte = HZ / 11765;
  }
}

static int open_terminal(const char *link) {
  struct termios raw;
  terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  if (grantpt(terminal) || unlockpt(terminal) || tcgetattr(terminal, &raw)) return 0;
  cfmakeraw(&raw);
  // Only a terminal that has been closed once shows that nobody has it open.
  close(open(ptsname(terminal), O_RDWR | O_NOCTTY));
  return !tcsetattr(terminal, TCSANOW, &raw) && !symlink(ptsname(terminal), link);
}

static int is_port_open(void) {
  struct pollfd state = {.fd = terminal};
  poll(&state, 1, 0);
  return !(state.revents & POLLHUP);
}

// The board.

static uint8_t stored[EEPROM_BYTES];

static double wall_s(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static void report(double elapsed_s) {
  static const int row_starts[] = {0, 64, 20, 84};
  uint8_t now_stored[EEPROM_BYTES];
  avr_eeprom_desc_t eeprom = {.ee = now_stored, .size = EEPROM_BYTES};
  avr_ioctl(avr, AVR_IOCTL_EEPROM_GET, &eeprom);
  printf("{\"eeprom_changed\":%s,", memcmp(stored, now_stored, EEPROM_BYTES) ? "true" : "false");
  printf("\"overflows\":%ld,\"fullest_bytes\":%ld,", overflows, fullest);
  printf("\"longest_blind_ms\":%.2f,", (double)longest_blind / CYCLES_PER_MS);
  printf("\"board_s\":%.2f,\"wall_s\":%.2f,", (double)avr->cycle / HZ, elapsed_s);
  printf("\"presses\":%ld,\"clicks\":%ld,", button_edges / 2, encoder_edges / 4);
  printf("\"clicks_sent\":%ld,\"clicks_sent_right\":%ld,", clicks_sent, clicks_sent_right);
  printf("\"needle\":%ld,\"steps_into_stops\":%ld,", needle, steps_into_stops);
  printf("\"lamp\":%u,\"displays\":[", port_l >> 2 & 1);
  for (int number = 0; number < 12; number++) {
    putchar('"');
    if (number < 4) print_digits(tm1637[number].segments, 4);
    if (number >= 4) print_digits(max7219[number - 4], 8);
    printf("\",");
  }
  for (int row = 0; row < 4; row++) {
    printf("\"%-20.20s\"%s", lcd + row_starts[row], row < 3 ? "," : "]}\n");
  }
  fflush(stdout);
}

static void take_command(double elapsed_s) {
  char line[64];
  clearerr(stdin);
  if (!fgets(line, sizeof line, stdin)) return;
  if (sscanf(line, "work %ld %ld", &button_ms, &encoder_ms) == 2) {
    if (button_ms || encoder_ms) longest_blind = 0;
  } else {
    report(elapsed_s);
  }
}

static void restart(void) {
  avr_cycle_count_t cycle = avr->cycle;
  uint32_t plain = 0;
  avr_reset(avr);
  avr->cycle = cycle;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &plain);
  // A reset clears the pins' levels, and simavr sets one again only when it changes.
  set_contacts(ALL_CONTACTS, 1);
  set_contacts(ALL_CONTACTS, 0);
  set_contacts(HOME, needle <= 0);
  avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0), LEVER_MILLIVOLTS);
}

static int load(const char *image, const char *devices) {
  uint32_t size, start;
  uint8_t *code = read_ihex_file(image, &size, &start);
  avr = avr_make_mcu_by_name("atmega2560");
  if (!code || avr_init(avr) || strlen(devices) >= EEPROM_BYTES - DEVICES_AT) return 0;
  avr->frequency = HZ;
  avr->vcc = avr->avcc = avr->aref = 5000;
  avr_loadcode(avr, code, size, start);
  memset(stored, 0xff, EEPROM_BYTES);
  strcpy((char *)stored, "#Cockpit");
  strcpy((char *)stored + SERIAL_AT, "SN-1A2-3B4");
  strcpy((char *)stored + DEVICES_AT, devices);
  avr_eeprom_desc_t eeprom = {.ee = stored, .size = EEPROM_BYTES};
  avr_ioctl(avr, AVR_IOCTL_EEPROM_SET, &eeprom);
  return 1;
}

static void wire_up(void) {
  avr_irq_register_notify(port_irq('A', IOPORT_IRQ_DIRECTION_ALL), tm1637_lines, 0);
  avr_irq_register_notify(port_irq('C', IOPORT_IRQ_REG_PORT), max7219_lines, 0);
  avr_irq_register_notify(port_irq('L', IOPORT_IRQ_REG_PORT), stepper_lines, 0);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_OUTPUT), i2c_sent, 0);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), byte_sent, 0);
  read_pins = avr->io[AVR_DATA_TO_IO(PINK)].r.c;
  avr->io[AVR_DATA_TO_IO(PINK)].r.c = inputs_polled;
}

// Runs for as long as the line takes to carry one USB packet, and gives it the bytes that wait.
static int run_one_packet(long packet) {
  uint8_t bytes[BYTES_PER_PACKET];
  ssize_t length = read(terminal, bytes, sizeof bytes);
  keep_uart_at_ten_bits();
  for (int slot = 0; slot < BYTES_PER_PACKET; slot++) {
    if (slot < length) receive(bytes[slot]);
    avr_cycle_count_t until = (packet * BYTES_PER_PACKET + slot + 1) * CYCLES_PER_BYTE;
    while (avr->cycle < until) {
      if (avr_run(avr) == cpu_Crashed) return 0;
    }
    toggle_inputs(avr->cycle / CYCLES_PER_MS);
  }
  return 1;
}

int main(int count, char **arguments) {
  if (count != 6 || !load(arguments[1], arguments[2]) || !open_terminal(arguments[3])) return 1;
  needle = atol(arguments[4]);
  int resets = !strcmp(arguments[5], "resets"), was_open = 0;
  fcntl(0, F_SETFL, O_NONBLOCK);
  wire_up();
  restart();

  double began_s = wall_s(), lag_s = 0;
  for (long packet = 0; avr->cycle < (avr_cycle_count_t)LONGEST_RUN_S * HZ; packet++) {
    int is_open = is_port_open();
    if (is_open && !was_open) {
      // What the board sent to a closed port is lost.
      int other_end = open(ptsname(terminal), O_RDWR | O_NOCTTY);
      tcflush(other_end, TCIFLUSH);
      close(other_end);
      if (resets) restart();
    }
    was_open = is_open;
    if (!run_one_packet(packet)) return 1;
    take_command(wall_s() - began_s);
    // The board is never faster than a real one, and does not make up for time that the host took away.
    double ahead_s = (double)avr->cycle / HZ + lag_s - (wall_s() - began_s);
    if (ahead_s > 0) usleep(ahead_s * 1e6);
    if (ahead_s < -0.005) lag_s -= ahead_s + 0.005;
  }
  return 0;
}
