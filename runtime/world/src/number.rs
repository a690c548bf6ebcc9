//! Limits and formatting of numbers that scenarios, properties and messages share.

use std::fmt::Display;

/// An `f64` holds every whole number up to this magnitude exactly.
pub(crate) const MAX_EXACT_INTEGER: f64 = (1_u64 << 53) as f64;

/// A number whose plain form is longer than this is written with an exponent.
const MAX_PLAIN_LENGTH: usize = 24;

/// Formats a value for an error message. Rust writes 1e308 with all its digits, and this does not.
pub fn number_text(value: impl Display) -> String {
    let text = value.to_string();
    match text.parse::<f64>() {
        Ok(number) if text.len() > MAX_PLAIN_LENGTH => format!("{number:e}"),
        _ => text,
    }
}
