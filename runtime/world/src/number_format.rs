//! Formats a property's value for an instrument or a text display.

use crate::property::{Kind, Property};

/// A number that need not be whole is shown with this many decimals, unless the user says otherwise.
pub(crate) const DEFAULT_DECIMALS: u8 = 2;

/// What fills the space in front of a number that is narrower than its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// Spaces, as in `  5`.
    Spaces,
    /// Zeros, as in `005`.
    Zeros,
}

/// A fixed-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberFormat {
    /// A narrower number is padded to this many characters.
    pub width: usize,
    /// The number of digits after the decimal point.
    pub decimals: u8,
    /// What a narrower number is padded with.
    pub padding: Padding,
}

impl NumberFormat {
    /// Formats `value`. The result is never "-0.0".
    pub fn format(self, value: f64) -> String {
        let rounds_to_zero = value.abs() * 10_f64.powi(self.decimals.into()) <= 0.5;
        let shown = if rounds_to_zero { 0.0 } else { value };
        let width = self.width;
        let decimals = usize::from(self.decimals);
        match self.padding {
            Padding::Spaces => format!("{shown:width$.decimals$}"),
            Padding::Zeros => format!("{shown:0width$.decimals$}"),
        }
    }
}

/// Formats `value` with so many `decimals` and no padding. The result is never "-0.0".
pub fn fixed(value: f64, decimals: u8) -> String {
    NumberFormat { width: 0, decimals, padding: Padding::Spaces }.format(value)
}

/// Returns how many decimals a property is shown with, unless the user says otherwise.
pub fn default_decimals(property: &Property) -> u8 {
    if property.info.kind() == Kind::Float { DEFAULT_DECIMALS } else { 0 }
}

/// Returns 0 for an angle that would round to `full_turn` with so many `decimals`, so that north
/// has one reading. Any other angle is returned as it is.
pub fn north_as_zero(angle: f64, full_turn: f64, decimals: u8) -> f64 {
    let half_digit = 0.5 / 10_f64.powi(decimals.into());
    if (full_turn - half_digit..=full_turn).contains(&angle) { 0.0 } else { angle }
}

/// If a property is a direction from 0 to 360 degrees, returns the size of a full turn in a unit
/// of `unit_factor` degrees.
pub fn full_turn(property: &Property, unit_factor: f64) -> Option<f64> {
    let info = &property.info;
    // What only the simulation writes has no range, so any such angle may be a direction.
    let is_reading = !info.has_ends() && !info.is_writable();
    let is_direction = info.unit.as_str() == "deg" && (is_reading || info.is_circular());
    is_direction.then_some(360.0 / unit_factor)
}
