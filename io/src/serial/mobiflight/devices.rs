//! Parses the list of devices that a MobiFlight board stores.
//!
//! Each entry is a type code, its parameters and a name, joined by `.` and ended by `:`.

use super::seven_segment::Chip;
use crate::serial::event::{InputKind, ListedInput};

/// The most inputs, and the most outputs, that a list may have. The firmware has room for fewer, so
/// this only bounds what a garbled list can cost.
const MAX_DEVICES: usize = 1024;
const BITS_PER_CHIP: usize = 8;

// The firmware's type codes. Boards that were set up with older releases still use the old codes.
const BUTTON: u8 = 1;
const ENCODER_V1: u8 = 2;
const LAMP: u8 = 3;
const SEVEN_SEGMENT_V1: u8 = 4;
const STEPPER_V1: u8 = 5;
const SERVO: u8 = 6;
const LCD: u8 = 7;
const ENCODER_V2: u8 = 8;
const STEPPER_V2: u8 = 9;
const OUTPUT_SHIFT_REGISTER: u8 = 10;
const ANALOG_INPUT_V1: u8 = 11;
const INPUT_SHIFT_REGISTER: u8 = 12;
const INPUT_MULTIPLEXER: u8 = 14;
const STEPPER_V3: u8 = 15;
const SEVEN_SEGMENT_V2: u8 = 16;
const ANALOG_INPUT_V2: u8 = 18;

// The first parameter of `SEVEN_SEGMENT_V2` has these values for a TM1637.
const TM1637_FOUR_DIGITS: u8 = 253;
const TM1637_SIX_DIGITS: u8 = 254;
const MAX7219_DIGITS: u8 = 8;

/// Something on the board that can be written to. `index` counts the devices of its kind, in the
/// order of the list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum OutputDevice {
    Lamp {
        index: usize,
        pin: u8,
    },
    /// One output of a chain of shift registers.
    ShiftRegisterBit {
        index: usize,
        bit: usize,
        chain_length: u8,
    },
    Servo {
        index: usize,
    },
    Stepper {
        index: usize,
        has_home_switch: bool,
    },
    /// One chip of a chain of 7-segment drivers.
    SevenSegment {
        index: usize,
        chip_index: usize,
        digits: u8,
        chip: Chip,
    },
    Lcd {
        index: usize,
        columns: usize,
        rows: usize,
    },
}

/// An output that a board says that it has.
#[derive(Debug, PartialEq)]
pub(super) struct ListedOutput {
    pub(super) name: String,
    pub(super) device: OutputDevice,
}

/// A board's inputs and outputs. A device with several, such as a shift register, is listed once
/// for each, as `NAME:0`, `NAME:1` and so on.
#[derive(Debug, Default, PartialEq)]
pub(super) struct DeviceList {
    pub(super) inputs: Vec<ListedInput>,
    pub(super) outputs: Vec<ListedOutput>,
}

/// One entry of the list, split into its fields.
struct Entry<'a>(Vec<&'a str>);

/// Collects a list, and counts the output devices of each kind so far. The old and the new type
/// codes of one kind share a count.
#[derive(Default)]
struct ListParser {
    list: DeviceList,
    lamps: usize,
    servos: usize,
    steppers: usize,
    lcds: usize,
    shift_registers: usize,
    seven_segments: usize,
}

/// Returns the index for the next device of a kind, and counts that device.
fn take_index(count: &mut usize) -> usize {
    let index = *count;
    *count += 1;
    index
}

impl Entry<'_> {
    /// The number in the field at `position`. The type code is at position 0.
    fn number(&self, position: usize) -> Option<u8> {
        self.0.get(position)?.parse().ok()
    }

    fn name(&self) -> String {
        self.0.last().copied().unwrap_or_default().into()
    }

    /// The name of one bit or one chip of the device.
    fn part_name(&self, part: usize) -> String {
        format!("{}:{part}", self.name())
    }
}

impl ListParser {
    fn add_input(&mut self, name: String, kind: InputKind) {
        self.list.inputs.push(ListedInput { name, kind });
    }

    fn add_output(&mut self, name: String, device: OutputDevice) {
        self.list.outputs.push(ListedOutput { name, device });
    }

    fn add_input_bits(&mut self, entry: &Entry<'_>, chip_count: u8) {
        for bit in 0..BITS_PER_CHIP * usize::from(chip_count) {
            self.add_input(entry.part_name(bit), InputKind::Button);
        }
    }

    fn add_output_bits(&mut self, entry: &Entry<'_>, chain_length: u8) {
        let index = take_index(&mut self.shift_registers);
        for bit in 0..BITS_PER_CHIP * usize::from(chain_length) {
            let device = OutputDevice::ShiftRegisterBit { index, bit, chain_length };
            self.add_output(entry.part_name(bit), device);
        }
    }

    fn add_stepper(&mut self, entry: &Entry<'_>, has_home_switch: bool) {
        let index = take_index(&mut self.steppers);
        self.add_output(entry.name(), OutputDevice::Stepper { index, has_home_switch });
    }

    fn add_seven_segments(&mut self, entry: &Entry<'_>, type_code: u8) -> Option<()> {
        let is_v2 = type_code == SEVEN_SEGMENT_V2;
        let chain_length = entry.number(if is_v2 { 6 } else { 5 })?;
        let tm1637_digits = match entry.number(1)? {
            TM1637_FOUR_DIGITS if is_v2 => Some(4),
            TM1637_SIX_DIGITS if is_v2 => Some(6),
            _ => None,
        };
        let digits = tm1637_digits.unwrap_or(MAX7219_DIGITS);
        let chip =
            if tm1637_digits.is_some() { Chip::Tm1637 } else { Chip::Max7219 { chain_length } };
        let index = take_index(&mut self.seven_segments);
        for chip_index in 0..usize::from(chain_length) {
            let name = if chip_index == 0 { entry.name() } else { entry.part_name(chip_index) };
            self.add_output(name, OutputDevice::SevenSegment { index, chip_index, digits, chip });
        }
        Some(())
    }

    /// Adds the inputs or the outputs of one entry. Returns `None` if the entry is malformed.
    fn add_entry(&mut self, entry: &Entry<'_>) -> Option<()> {
        let type_code = entry.number(0)?;
        match type_code {
            BUTTON => self.add_input(entry.name(), InputKind::Button),
            ENCODER_V1 | ENCODER_V2 => self.add_input(entry.name(), InputKind::Encoder),
            ANALOG_INPUT_V1 | ANALOG_INPUT_V2 => self.add_input(entry.name(), InputKind::Lever),
            INPUT_SHIFT_REGISTER => self.add_input_bits(entry, entry.number(4)?),
            INPUT_MULTIPLEXER => self.add_input_bits(entry, entry.number(6)?),
            LAMP => {
                let index = take_index(&mut self.lamps);
                self.add_output(entry.name(), OutputDevice::Lamp { index, pin: entry.number(1)? });
            }
            SERVO => {
                let index = take_index(&mut self.servos);
                self.add_output(entry.name(), OutputDevice::Servo { index });
            }
            STEPPER_V1 => self.add_stepper(entry, false),
            STEPPER_V2 | STEPPER_V3 => {
                let home_switch_pin = entry.number(5)?;
                self.add_stepper(entry, home_switch_pin != 0);
            }
            LCD => {
                let index = take_index(&mut self.lcds);
                let columns = entry.number(2)?.into();
                let rows = entry.number(3)?.into();
                self.add_output(entry.name(), OutputDevice::Lcd { index, columns, rows });
            }
            OUTPUT_SHIFT_REGISTER => self.add_output_bits(entry, entry.number(4)?),
            SEVEN_SEGMENT_V1 | SEVEN_SEGMENT_V2 => self.add_seven_segments(entry, type_code)?,
            // The firmware also skips a type that it does not know.
            _ => {}
        }
        Some(())
    }
}

impl DeviceList {
    /// Parses a list. Returns `None` if it is malformed or has been cut short.
    pub(super) fn parse(text: &str) -> Option<Self> {
        if !text.is_empty() && !text.ends_with(':') {
            return None;
        }
        let mut parser = ListParser::default();
        for entry in text.split_terminator(':') {
            parser.add_entry(&Entry(entry.split('.').collect()))?;
            if parser.list.inputs.len() > MAX_DEVICES || parser.list.outputs.len() > MAX_DEVICES {
                return None;
            }
        }
        Some(parser.list)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_new_types_of_a_device_share_one_count() {
        let text = "5.1.2.3.4.Old:17.Own.1|2.x.Custom:15.1.2.3.4.9.0.0.0.0.New:4.1.2.3.15.2.A:\
                    16.253.1.2.3.15.1.B:14.1.2.3.4.5.1.Mux:";
        let DeviceList { inputs, outputs } = DeviceList::parse(text).unwrap();
        assert_eq!(inputs.len(), 8);
        assert_eq!(inputs[7], ListedInput { name: "Mux:7".into(), kind: InputKind::Button });

        let listed = |name: &str, device| ListedOutput { name: name.into(), device };
        let stepper = OutputDevice::Stepper { index: 1, has_home_switch: true };
        assert_eq!(outputs[1], listed("New", stepper));
        let chip = Chip::Max7219 { chain_length: 2 };
        let second_chip = OutputDevice::SevenSegment { index: 0, chip_index: 1, digits: 8, chip };
        assert_eq!(outputs[3], listed("A:1", second_chip));
        let tm1637 =
            OutputDevice::SevenSegment { index: 1, chip_index: 0, digits: 4, chip: Chip::Tm1637 };
        assert_eq!(outputs[4], listed("B", tm1637));
        assert_eq!(DeviceList::parse("3.13.Cut"), None);
    }
}
