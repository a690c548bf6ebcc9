// An Arduino Uno in simavr, with its serial port on a pseudo-terminal.
// Usage: uno FIRMWARE.elf LINK
// It takes lines of "adc MILLIVOLTS" and "pin NUMBER LEVEL" on standard input, one every 2 ms of its
// own time, and prints "pin NUMBER LEVEL" when an output from 8 to 13 changes.
#define _GNU_SOURCE
#include <fcntl.h>
#include <simavr/avr_adc.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

enum { HZ = 16000000, CYCLES_PER_BYTE = HZ / 11520, BYTES_PER_COMMAND = 23 };

static int terminal;

static void byte_sent(avr_irq_t *irq, uint32_t value, void *unused) {
  char byte = value;
  if (write(terminal, &byte, 1) < 0) return;
}

static void pin_changed(avr_irq_t *irq, uint32_t level, void *pin) {
  printf("pin %ld %u\n", (long)pin, level & 1);
  fflush(stdout);
}

static void take_command(avr_t *avr) {
  static unsigned levels = 0xfc;
  char line[64];
  unsigned number, level;
  clearerr(stdin);
  if (!fgets(line, sizeof line, stdin)) return;
  if (sscanf(line, "adc %u", &level) == 1) {
    avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0), level);
  } else if (sscanf(line, "pin %u %u", &number, &level) == 2) {
    levels = (levels & ~(1u << number)) | level << number;
    avr_ioport_external_t driven = {.name = 'D', .mask = 0xfc, .value = levels};
    avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('D'), &driven);
    avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('D'), number), level);
  }
}

int main(int count, char **arguments) {
  elf_firmware_t firmware = {0};
  avr_t *avr = avr_make_mcu_by_name("atmega328p");
  if (count != 3 || elf_read_firmware(arguments[1], &firmware) || avr_init(avr)) return 1;
  firmware.frequency = HZ;
  firmware.vcc = firmware.avcc = firmware.aref = 5000;
  avr_load_firmware(avr, &firmware);

  struct termios raw;
  terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  if (grantpt(terminal) || unlockpt(terminal) || tcgetattr(terminal, &raw)) return 1;
  cfmakeraw(&raw);
  if (tcsetattr(terminal, TCSANOW, &raw) || symlink(ptsname(terminal), arguments[2])) return 1;
  fcntl(0, F_SETFL, O_NONBLOCK);

  uint32_t plain = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &plain);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), byte_sent, 0);
  for (long pin = 8; pin <= 13; pin++) {
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('B'), pin - 8), pin_changed, (void *)pin);
  }

  // The board runs for at most two minutes of its own time, and never faster than a real one.
  // Each turn lasts as long as one byte on the line.
  for (long turn = 1; turn < 120L * 11520; turn++) {
    while (avr->cycle < turn * CYCLES_PER_BYTE) {
      if (avr_run(avr) == cpu_Crashed) return 1;
    }
    unsigned char byte;
    if (read(terminal, &byte, 1) == 1) {
      avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), byte);
    }
    if (turn % BYTES_PER_COMMAND == 0) {
      take_command(avr);
      usleep(2000);
    }
  }
  return 0;
}
