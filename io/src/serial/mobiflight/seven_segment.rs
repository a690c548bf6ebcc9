//! One chip of a 7-segment display.
//!
//! The digits are written in slices of a few at a time, because the firmware reads no input while
//! it sends them to the chip.

use std::time::Duration;

use super::command::{set_brightness, set_digits};
use crate::serial::protocol::{BoardMessage, MAX_BATCH_BUSY_TIME};

/// How long firmware 2.5.1 and 3.1.1 on a Mega take to write one digit of a TM1637.
const TM1637_DIGIT_TIME: Duration = Duration::from_micros(9800);
/// How long those firmwares take to pass one digit through one MAX7219. A digit has to pass through
/// every chip of the chain.
const MAX7219_DIGIT_TIME_PER_CHIP: Duration = Duration::from_micros(330);

/// The kind of chip that drives a display.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Chip {
    Tm1637,
    Max7219 { chain_length: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Digit {
    character: char,
    has_point: bool,
}

/// The digits of one chip.
pub(super) struct SevenSegment {
    index: usize,
    chip_index: usize,
    /// How long the firmware takes to write one digit.
    digit_time: Duration,
    /// The text that is being written, starting with the rightmost digit.
    digits: Vec<Digit>,
}

impl Digit {
    fn plain(character: char) -> Self {
        Self { character, has_point: false }
    }
}

/// Converts text to digits, from the left. A point shares the digit before it. The command has no
/// escapes, so any character but a letter, a digit, `-` or `_` becomes a blank.
fn parse_digits(text: &str) -> Vec<Digit> {
    let mut digits: Vec<Digit> = Vec::new();
    for character in text.chars() {
        let is_point = ".,:".contains(character);
        let is_displayable = character.is_ascii_alphanumeric() || "-_".contains(character);
        match digits.last_mut() {
            Some(last) if is_point && !last.has_point => last.has_point = true,
            _ if is_displayable => digits.push(Digit::plain(character)),
            _ => digits.push(Digit { character: ' ', has_point: is_point }),
        }
    }
    digits
}

impl SevenSegment {
    pub(super) fn new(index: usize, chip_index: usize, width: u8, chip: Chip) -> Self {
        let digit_time = match chip {
            Chip::Tm1637 => TM1637_DIGIT_TIME,
            Chip::Max7219 { chain_length } => {
                MAX7219_DIGIT_TIME_PER_CHIP * u32::from(chain_length.max(1))
            }
        };
        Self { index, chip_index, digit_time, digits: vec![Digit::plain(' '); width.into()] }
    }

    /// The number of digits.
    pub(super) fn width(&self) -> usize {
        self.digits.len()
    }

    fn digits_per_slice(&self) -> usize {
        (MAX_BATCH_BUSY_TIME.div_duration_f64(self.digit_time) as usize).max(1)
    }

    /// How many commands it takes to write all the digits.
    pub(super) fn slice_count(&self) -> usize {
        self.width().div_ceil(self.digits_per_slice())
    }

    /// Sets the text for the slices that follow. A text that is too long is shown as dashes.
    pub(super) fn set_text(&mut self, text: &str) {
        let width = self.width();
        let mut digits = parse_digits(text);
        if digits.len() > width {
            digits = vec![Digit::plain('-'); width];
        }
        digits.reverse();
        digits.resize(width, Digit::plain(' '));
        self.digits = digits;
    }

    /// The command that writes one slice of the digits. Slice 0 is the rightmost.
    pub(super) fn encode_slice(&self, slice: usize) -> BoardMessage {
        let first = slice * self.digits_per_slice();
        let end = self.width().min(first + self.digits_per_slice());
        let mut characters = String::new();
        let mut point_mask = 0_u32;
        let mut digit_mask = 0_u32;
        for position in (first..end).rev() {
            let digit = self.digits[position];
            characters.push(digit.character);
            point_mask |= u32::from(digit.has_point) << position;
            digit_mask |= 1 << position;
        }
        let command = set_digits(self.index, self.chip_index, &characters, point_mask, digit_mask);
        BoardMessage { bytes: command.into(), busy_time: self.digit_time * digit_mask.count_ones() }
    }

    pub(super) fn encode_brightness(&self, level: u8) -> BoardMessage {
        // The command sets two of the chip's registers, each of which takes as long as a digit.
        let max_busy_time = TM1637_DIGIT_TIME.max(self.digit_time);
        BoardMessage {
            bytes: set_brightness(self.index, self.chip_index, level).into(),
            busy_time: (2 * self.digit_time).min(max_busy_time),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(text: &str, width: u8, chip: Chip) -> String {
        let mut display = SevenSegment::new(0, 0, width, chip);
        display.set_text(text);
        let bytes = (0..display.slice_count()).flat_map(|slice| display.encode_slice(slice).bytes);
        String::from_utf8(bytes.collect()).unwrap()
    }

    #[test]
    fn points_are_bits_and_a_number_too_long_is_dashes() {
        let single = Chip::Max7219 { chain_length: 1 };
        assert_eq!(commands("118.25", 5, single), "1,0,0,11825,4,31;");
        assert_eq!(commands("-.5;/", 6, single), "1,0,0,  -5  ,8,63;");
        assert_eq!(commands("12345", 4, single), "1,0,0,----,0,15;");
    }

    #[test]
    fn slow_chip_is_written_a_few_digits_at_a_time() {
        assert_eq!(commands("1.2", 3, Chip::Tm1637), "1,0,0,2,0,1;1,0,0,1,2,2;1,0,0, ,0,4;");
        assert_eq!(
            commands("118.25", 5, Chip::Max7219 { chain_length: 8 }),
            "1,0,0,25,0,3;1,0,0,18,4,12;1,0,0,1,0,16;"
        );
    }
}
