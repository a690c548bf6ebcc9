//! Parses the messages that a MobiFlight board sends.

use std::borrow::Cow;

use super::devices::DeviceList;
use crate::board_identity::BoardIdentity;
use crate::mapping::Reading;

/// The message with which the firmware announces that it has just started.
pub(super) const GREETING: &[u8] = b"17,OK";
/// The range of an analog input.
pub(super) const ADC_LIMITS: [f64; 2] = [0.0, 1023.0];

// The ids of the board's other messages.
const STATUS: &str = "5";
const ENCODER_CHANGE: &str = "6";
const BUTTON_CHANGE: &str = "7";
const INFO: &str = "10";
const ANALOG_CHANGE: &str = "28";
const SHIFT_REGISTER_CHANGE: &str = "29";
const MULTIPLEXER_CHANGE: &str = "30";
const END_OF_POSITIONS: &str = "34";
const DEBUG: &str = "255";

/// The board's answer when it is asked to identify itself.
pub(super) struct Info<'a> {
    model: &'a str,
    name: &'a str,
    serial: &'a str,
    firmware: &'a str,
    /// The release of MobiFlight's core that the firmware is built on, if it says so.
    pub(super) core_version: Option<&'a str>,
}

/// A message from the board, other than its greeting.
pub(super) enum Incoming<'a> {
    Info(Info<'a>),
    DeviceList(DeviceList),
    Input {
        name: Cow<'a, str>,
        reading: Reading,
    },
    /// A complaint of the firmware's. This is all of the message after its id.
    Status(&'a str),
    /// A valid message that needs no action.
    Ignored,
}

impl Info<'_> {
    pub(super) fn identity(&self) -> BoardIdentity {
        BoardIdentity {
            model: self.model.into(),
            name: self.name.into(),
            serial: self.serial.into(),
            firmware: self.firmware.into(),
        }
    }
}

fn parse_button(state: &str) -> Option<Reading> {
    match state.parse::<u16>().ok()? {
        0 => Some(Reading::Button { is_pressed: true }),
        1 => Some(Reading::Button { is_pressed: false }),
        _ => None,
    }
}

fn parse_encoder(code: &str) -> Option<Reading> {
    match code.parse::<u16>().ok()? {
        0 => Some(Reading::Clicks { count: -1.0, is_fast: false }),
        1 => Some(Reading::Clicks { count: -1.0, is_fast: true }),
        2 => Some(Reading::Clicks { count: 1.0, is_fast: false }),
        3 => Some(Reading::Clicks { count: 1.0, is_fast: true }),
        _ => None,
    }
}

fn parse_analog(value: &str) -> Option<Reading> {
    let raw = value.parse::<u16>().ok()?.into();
    Some(Reading::Lever { raw, limits: ADC_LIMITS })
}

impl<'a> Incoming<'a> {
    /// Parses a message without its `;`. Returns `None` if it is malformed.
    pub(super) fn parse(message: &'a str) -> Option<Self> {
        let fields: Vec<_> = message.split(',').collect();
        let input = |name: &'a str, reading| Self::Input { name: name.into(), reading };
        Some(match fields[..] {
            [INFO, model, name, serial, firmware, ref rest @ ..] => {
                let core_version = rest.first().copied();
                Self::Info(Info { model, name, serial, firmware, core_version })
            }
            [INFO] => Self::DeviceList(DeviceList::default()),
            [INFO, list] => Self::DeviceList(DeviceList::parse(list)?),
            [ENCODER_CHANGE, name, code] => input(name, parse_encoder(code)?),
            [BUTTON_CHANGE, name, state] => input(name, parse_button(state)?),
            [ANALOG_CHANGE, name, value] => input(name, parse_analog(value)?),
            [SHIFT_REGISTER_CHANGE | MULTIPLEXER_CHANGE, device, bit, state] => {
                let name = format!("{device}:{}", bit.parse::<u8>().ok()?);
                Self::Input { name: name.into(), reading: parse_button(state)? }
            }
            // Firmware before 2.4.5 answers a keep-alive like this. It has none, and needs none.
            [STATUS, "n/a"] => Self::Ignored,
            [STATUS, ..] => Self::Status(&message[STATUS.len()..]),
            [END_OF_POSITIONS] | [DEBUG, ..] => Self::Ignored,
            _ => return None,
        })
    }
}
