//! One of a board's outputs together with its mapping, and the commands that set it.

use std::time::Duration;

use super::command::{set_lamp, set_servo, set_shift_register_bit};
use super::devices::{ListedOutput, OutputDevice};
use super::lcd;
use super::needle::Needle;
use super::seven_segment::SevenSegment;
use super::stepper::{FirmwareStart, Stepper};
use crate::serial::output::{Output, OutputRange, OutputSource, OutputValue};
use crate::serial::protocol::{BoardMessage, Pace};

/// How long the firmware takes to write one shift register. To change one output of a chain, it
/// writes every register.
const SHIFT_REGISTER_TIME: Duration = Duration::from_micros(250);
const MAX_LAMP_LEVEL: f64 = 255.0;
const MAX_SERVO_ANGLE_DEG: f64 = 180.0;

/// How the firmware is told which lamp a command is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum LampAddressing {
    ByPin,
    ByIndex,
    /// The lamps are left alone, because a wrong guess could write outside the firmware's table.
    Unknown,
}

/// An output device, with the state that writing it needs.
enum Device {
    /// A lamp, whose address is `None` if the firmware's addressing is unknown.
    Lamp {
        address: Option<usize>,
    },
    ShiftRegisterBit {
        index: usize,
        bit: usize,
        chain_length: u8,
    },
    Servo {
        index: usize,
    },
    Stepper(Stepper),
    SevenSegment(SevenSegment),
    Lcd {
        index: usize,
        columns: usize,
        rows: usize,
    },
}

/// One output of a board.
pub(super) struct Actuator {
    pub(super) name: String,
    /// The actuator's index among the board's outputs.
    output_index: usize,
    device: Device,
    mapping: Option<Output>,
    /// Whether the output is written. One with no mapping is left alone until a lamp test lights
    /// it.
    is_driven: bool,
}

impl LampAddressing {
    /// Only the version of MobiFlight's core tells what a firmware expects, because other makers
    /// number their releases themselves. Every release from 2.5.1 on reports a core version.
    pub(super) fn for_core_version(core_version: Option<&str>) -> Self {
        let version = core_version.unwrap_or_default();
        if version.is_empty() {
            return Self::ByPin;
        }
        let major = version.split('.').next().unwrap_or_default();
        match major.parse::<u32>() {
            Ok(1 | 2) => Self::ByPin,
            Ok(3..) => Self::ByIndex,
            _ => Self::Unknown,
        }
    }
}

/// Converts a value to a level from 0 to `max_level`. With no `scale`, the property's range is
/// spread over those levels.
fn level(mapping: &Output, value: &OutputValue, max_level: f64) -> u8 {
    let number = mapping.to_number(value);
    let level = match mapping.unscaled_range() {
        Some(OutputRange { low, high }) => max_level * (number - low) / (high - low),
        None => number,
    };
    level.clamp(0.0, max_level).round() as u8
}

/// The level of a lamp. A dark lamp is at 0 whatever its `scale` makes of 0, unless it has the key
/// `off`. A lamp test takes it to the end of the range that is further from that.
fn lamp_level(mapping: Option<&Output>, value: &OutputValue, max_level: f64) -> u8 {
    let dark_level = match mapping {
        Some(mapping) if mapping.keys.off.is_some() => {
            level(mapping, &OutputValue::Dark, max_level)
        }
        _ => 0,
    };
    match value {
        OutputValue::Lit if f64::from(dark_level) > max_level / 2.0 => 0,
        OutputValue::Lit => max_level as u8,
        OutputValue::Dark => dark_level,
        _ => mapping.map_or(dark_level, |mapping| level(mapping, value, max_level)),
    }
}

fn seven_segment_text(mapping: Option<&Output>, value: OutputValue, width: usize) -> String {
    match (value, mapping) {
        (OutputValue::Lit, _) => "8.".repeat(width),
        (OutputValue::Dark, _) | (_, None) => String::new(),
        (OutputValue::Number(number), Some(mapping)) => mapping.format_to_width(number, width),
        (OutputValue::Text(rows), Some(_)) => rows.concat(),
    }
}

fn lcd_text(
    mapping: Option<&Output>,
    value: OutputValue,
    columns: usize,
    rows: usize,
) -> Vec<String> {
    match (value, mapping) {
        (OutputValue::Lit, _) => vec!["8".repeat(columns); rows],
        (OutputValue::Dark, _) | (_, None) => Vec::new(),
        (value, Some(mapping)) => mapping.to_rows(value),
    }
}

impl Device {
    fn new(listed: OutputDevice, mapping: Option<&Output>, addressing: LampAddressing) -> Self {
        match listed {
            OutputDevice::Lamp { index, pin } => {
                let address = match addressing {
                    LampAddressing::ByPin => Some(pin.into()),
                    LampAddressing::ByIndex => Some(index),
                    LampAddressing::Unknown => None,
                };
                Self::Lamp { address }
            }
            OutputDevice::ShiftRegisterBit { index, bit, chain_length } => {
                Self::ShiftRegisterBit { index, bit, chain_length }
            }
            OutputDevice::Servo { index } => Self::Servo { index },
            OutputDevice::Stepper { index, has_home_switch } => {
                Self::Stepper(Stepper::new(index, has_home_switch))
            }
            OutputDevice::SevenSegment { index, chip_index, digits, chip } => {
                let wired_digits = mapping.and_then(|mapping| mapping.keys.digits);
                let width = wired_digits.unwrap_or(digits).min(digits);
                Self::SevenSegment(SevenSegment::new(index, chip_index, width, chip))
            }
            OutputDevice::Lcd { index, columns, rows } => Self::Lcd { index, columns, rows },
        }
    }

    /// Takes a new value, and returns the device's first or only command. A motor with no mapping
    /// has none, because the positions of its stops are unknown.
    fn encode_value(
        &mut self,
        mapping: Option<&Output>,
        value: OutputValue,
    ) -> Option<BoardMessage> {
        match *self {
            Self::Lamp { address } => {
                Some(set_lamp(address?, lamp_level(mapping, &value, MAX_LAMP_LEVEL)).into())
            }
            Self::ShiftRegisterBit { index, bit, chain_length } => Some(BoardMessage {
                bytes: set_shift_register_bit(index, bit, lamp_level(mapping, &value, 1.0)).into(),
                busy_time: SHIFT_REGISTER_TIME * u32::from(chain_length),
            }),
            Self::Servo { index } => {
                Some(set_servo(index, level(mapping?, &value, MAX_SERVO_ANGLE_DEG)).into())
            }
            Self::Stepper(ref mut stepper) => {
                stepper.encode(mapping?, &value).map(BoardMessage::from)
            }
            Self::SevenSegment(ref mut display) => {
                display.set_text(&seven_segment_text(mapping, value, display.width()));
                Some(display.encode_slice(0))
            }
            Self::Lcd { index, columns, rows } => {
                Some(lcd::encode(index, columns, rows, &lcd_text(mapping, value, columns, rows)))
            }
        }
    }
}

impl Actuator {
    pub(super) fn new(
        listed: ListedOutput,
        output_index: usize,
        mapping: Option<Output>,
        addressing: LampAddressing,
    ) -> Self {
        Self {
            name: listed.name,
            output_index,
            device: Device::new(listed.device, mapping.as_ref(), addressing),
            is_driven: mapping.is_some(),
            mapping,
        }
    }

    /// The actuator's motor, if it is a stepper that has a mapping.
    pub(super) fn mapped_stepper(&mut self) -> Option<&mut Stepper> {
        match &mut self.device {
            Device::Stepper(stepper) if self.mapping.is_some() => Some(stepper),
            _ => None,
        }
    }

    /// If the actuator is a stepper that has a mapping, plans what it needs before its first
    /// target.
    pub(super) fn prepare_stepper(&mut self, start: FirmwareStart, needle: Needle) {
        if let Device::Stepper(stepper) = &mut self.device
            && let Some(mapping) = &self.mapping
        {
            stepper.prepare(mapping, start, needle);
        }
    }

    pub(super) fn is_homing(&self) -> bool {
        matches!(&self.device, Device::Stepper(stepper) if !stepper.is_prepared())
    }

    pub(super) fn pace(&self) -> Pace {
        match self.device {
            Device::SevenSegment(_) | Device::Lcd { .. } => Pace::Slow,
            _ => Pace::Fast,
        }
    }

    fn brightness(&self) -> Option<u8> {
        self.mapping.as_ref()?.keys.brightness
    }

    /// How many commands it takes to write the output.
    pub(super) fn command_count(&self) -> usize {
        match &self.device {
            Device::SevenSegment(display) => {
                display.slice_count() + usize::from(self.brightness().is_some())
            }
            _ => 1,
        }
    }

    /// Encodes a command after the first: a further slice of digits, or last the brightness.
    fn encode_later_command(&self, command_index: usize) -> Option<BoardMessage> {
        let Device::SevenSegment(display) = &self.device else { return None };
        if command_index < display.slice_count() {
            return Some(display.encode_slice(command_index));
        }
        Some(display.encode_brightness(self.brightness()?))
    }

    /// Encodes one of the output's commands. The first reads the value for all of them, so that a
    /// display ends each round with the digits of a single number.
    pub(super) fn encode(
        &mut self,
        command_index: usize,
        source: OutputSource<'_>,
    ) -> Option<BoardMessage> {
        let message = if command_index == 0 {
            let value = source.value_of(self.output_index, self.mapping.as_ref());
            self.is_driven |= value == OutputValue::Lit;
            self.device.encode_value(self.mapping.as_ref(), value)?
        } else {
            self.encode_later_command(command_index)?
        };
        self.is_driven.then_some(message)
    }
}

#[cfg(test)]
mod tests {
    use ironbird_world::config::parse_text;

    use super::super::seven_segment::Chip;
    use super::*;
    use crate::wiring::test_wiring;

    /// The first command for a device that shows the throttle, with further `keys` in its mapping.
    fn command(listed: OutputDevice, keys: &str, value: OutputValue) -> String {
        let keys = parse_text(&format!("from = 'ownship.controls.throttle'\n{keys}")).unwrap();
        let mapping = Output::new(&keys, &test_wiring().directory).unwrap();
        let mut device = Device::new(listed, Some(&mapping), LampAddressing::ByPin);
        String::from_utf8(device.encode_value(Some(&mapping), value).unwrap().bytes).unwrap()
    }

    #[test]
    fn outputs_rest_dark_or_at_their_zero_and_digits_give_up_decimals_to_fit() {
        let lamp = OutputDevice::Lamp { index: 0, pin: 5 };
        let falling = "scale = [[0, 255], [1, 0]]";
        assert_eq!(command(lamp, falling, OutputValue::Dark), "2,5,0;");
        assert_eq!(command(lamp, falling, OutputValue::Lit), "2,5,255;");
        assert_eq!(command(lamp, &format!("{falling}\noff = 255"), OutputValue::Lit), "2,5,0;");

        let stepper = OutputDevice::Stepper { index: 0, has_home_switch: false };
        assert_eq!(command(stepper, "scale = [[-1, 0], [1, 900]]", OutputValue::Dark), "3,0,0;");

        let chip = Chip::Max7219 { chain_length: 1 };
        let digits = OutputDevice::SevenSegment { index: 0, chip_index: 0, digits: 4, chip };
        assert_eq!(command(digits, "", OutputValue::Number(999.96)), "1,0,0,1000,0,15;");
        assert_eq!(
            command(digits, "decimals = 2", OutputValue::Number(999.96)),
            "1,0,0,----,0,15;"
        );
    }
}
