//! The error that points at a key of a scenario, and the range checks that raise it.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::number::number_text;

/// A wrong value, and the key that holds it. The scenario loader turns the key into file and line.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct KeyError {
    /// The levels of the key, outermost first.
    pub key: Vec<String>,
    /// What is wrong, and what to do about it.
    pub message: String,
}

impl KeyError {
    /// Makes an error about the whole of the table that is being checked.
    pub fn here(message: impl Display) -> Self {
        Self { key: Vec::new(), message: message.to_string() }
    }

    /// Makes an error about one key of the table that is being checked.
    pub fn at(key: &str, message: impl Display) -> Self {
        Self::here(message).within(&[key])
    }

    /// Puts the names of the enclosing `tables`, outermost first, in front of the error's key.
    #[must_use]
    pub fn within(mut self, tables: &[&str]) -> Self {
        self.key.splice(0..0, tables.iter().map(ToString::to_string));
        self
    }
}

/// Returns [`KeyError::within`] as a function that can be passed to `map_err`.
pub fn within<'a>(tables: &'a [&str]) -> impl Fn(KeyError) -> KeyError + 'a {
    |error| error.within(tables)
}

/// Refuses a value that is outside `range`. NaN is outside every range.
pub fn require<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), KeyError> {
    if range.contains(&value) {
        return Ok(());
    }
    let min = number_text(range.start());
    let max = number_text(range.end());
    let found = number_text(value);
    Err(KeyError::at(key, format!("`{key}` must be from {min} to {max}, not {found}")))
}

/// Refuses a value that is not a finite number above zero.
pub fn require_positive(key: &str, value: f64) -> Result<(), KeyError> {
    if value > 0.0 && value.is_finite() {
        return Ok(());
    }
    Err(KeyError::at(key, format!("`{key}` must be above 0, not {}", number_text(value))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_number_is_shown_with_an_exponent() {
        let refusal = require("x", 1e308, 0.0..=360.0).unwrap_err();
        assert_eq!(refusal.message, "`x` must be from 0 to 360, not 1e308");
    }

    #[test]
    fn nan_is_in_no_range() {
        assert!(require("x", f64::NAN, f64::MIN..=f64::MAX).is_err());
    }
}
