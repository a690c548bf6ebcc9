//! What a device reports about one of its controls.

use std::fmt;

use super::shape::travel_fraction;

/// One report of one control.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reading {
    /// The position of an axis or a potentiometer, with the limits that the device gives for it.
    Lever { raw: f64, limits: [f64; 2] },
    /// The state of a button, or of one contact of a switch.
    Button { is_pressed: bool },
    /// The signed number of clicks of an encoder. `is_fast` says that it is being spun.
    Clicks { count: f64, is_fast: bool },
    /// A bare number, from a protocol that does not say what kind of control it comes from.
    Number(f64),
}

/// Why a control has been reported.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    /// The control has just been moved.
    Moved,
    /// The control was only asked for its position. A button that is polled while it is down does
    /// not count as a press.
    Polled,
}

/// The error for a reading that must be garbled, or that the control's mapping cannot use.
#[derive(Debug, PartialEq)]
pub(crate) struct InvalidReading;

impl Reading {
    /// Whether the control counts as pressed when it is used as a button.
    pub(super) fn is_pressed(self) -> bool {
        match self {
            Self::Lever { raw, limits } => travel_fraction(raw, limits, None) > 0.5,
            Self::Button { is_pressed } => is_pressed,
            Self::Clicks { .. } => false,
            Self::Number(number) => number != 0.0,
        }
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lever { raw, .. } | Self::Number(raw) => write!(f, "{raw:?}"),
            Self::Button { .. } => f.write_str("a button"),
            Self::Clicks { .. } => f.write_str("a click"),
        }
    }
}
