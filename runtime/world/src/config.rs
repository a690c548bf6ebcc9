//! What every crate's section of a scenario uses to say that a key is wrong.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

#[doc(hidden)]
pub use crate::wording::{parse_keys, parse_text};

/// What stands for a table of any keys in the scenarios' JSON Schema.
#[doc(hidden)]
pub type AnyTable = serde_json::Map<String, serde_json::Value>;

/// A wrong value, and the key that holds it. The scenario loader turns the key into file and line.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct KeyError {
    /// The key, outermost level first.
    pub key: Vec<String>,
    /// What is wrong, and what to do.
    pub message: String,
}

impl KeyError {
    /// A fault in the table being checked as a whole.
    pub fn here(message: impl Display) -> Self {
        Self { key: Vec::new(), message: message.to_string() }
    }

    /// A fault in one key of the table being checked.
    pub fn at(key: &str, message: impl Display) -> Self {
        Self::here(message).within(&[key])
    }

    /// The same fault, as seen from an enclosing table.
    #[must_use]
    pub fn within(mut self, tables: &[&str]) -> Self {
        self.key.splice(0..0, tables.iter().map(ToString::to_string));
        self
    }
}

/// Refuses a value outside `range`, and so NaN too.
pub fn require<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), KeyError> {
    if range.contains(&value) {
        return Ok(());
    }
    let (low, high) = range.into_inner();
    Err(KeyError::at(key, format!("`{key}` must be from {low} to {high}, not {value}")))
}

/// Refuses a value that is not above zero.
pub fn require_positive(key: &str, value: f64) -> Result<(), KeyError> {
    let refusal = || KeyError::at(key, format!("`{key}` must be above 0, not {value}"));
    (value > 0.0 && value.is_finite()).then_some(()).ok_or_else(refusal)
}

/// For `map_err`: the same fault, as seen from the enclosing `tables`.
#[doc(hidden)]
pub fn within<'a>(tables: &'a [&str]) -> impl Fn(KeyError) -> KeyError + 'a {
    |error| error.within(tables)
}

/// Every value of a table that is not itself a table, with its key. So `a.b = 1` and `"a.b" = 1`
/// both give a key whose levels join to `a.b`.
#[doc(hidden)]
pub fn leaves(table: &toml::Table) -> Vec<(Vec<&str>, &toml::Value)> {
    let mut found = Vec::new();
    for (level, value) in table {
        let inner = value.as_table().map_or_else(|| vec![(Vec::new(), value)], leaves);
        found.extend(inner.into_iter().map(|(key, leaf)| ([&[&**level], &key[..]].concat(), leaf)));
    }
    found
}

/// Takes the `type` out of a table, and finds it among the `registered` types of `what`.
#[doc(hidden)]
pub fn take_type<'a, T>(
    keys: &mut toml::Table,
    what: &str,
    registered: &'a BTreeMap<String, T>,
) -> Result<(&'a String, &'a T), KeyError> {
    let Some(toml::Value::String(name)) = keys.remove("type") else {
        return Err(KeyError::at("type", "this table needs the key `type`, a string"));
    };
    let missing =
        || KeyError::at("type", unknown(what, &name, registered.keys().map(String::as_str)));
    registered.get_key_value(&name).ok_or_else(missing)
}

/// A number, or a switch as 0 or 1.
#[doc(hidden)]
pub fn number(value: &toml::Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|n| n as f64)).or(value.as_bool().map(f64::from))
}

/// The valid name closest to a mistyped one.
fn nearest<'a>(typed: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Longer than any valid name; the distance costs the product of the lengths.
    let typed = typed[..typed.floor_char_boundary(128)].to_lowercase();
    valid.into_iter().min_by_key(|name| {
        // The commonest slip is a missing unit: `pitch` for `pitch_deg`.
        let stem = name.rsplit_once('_').map_or(*name, |(stem, _)| stem);
        let distance = strsim::damerau_levenshtein(&typed, &name.to_lowercase());
        // Another is a missing level: `ownship.flaps` for `ownship.controls.flaps`.
        let is_deeper = typed.rsplit_once('.').is_some_and(|(owner, last)| {
            name.starts_with(owner) && name.rsplit('.').next() == Some(last)
        });
        (typed != stem, !is_deeper, distance)
    })
}

/// Another valid name that `typed` is probably a slip for, where new names are allowed too.
#[doc(hidden)]
pub fn slip_for<'a>(typed: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let near = nearest(typed, valid.into_iter().filter(|name| *name != typed))?;
    (typed.len() <= 128 && strsim::damerau_levenshtein(typed, near) <= 2).then_some(near)
}

/// "unknown WHAT `typed`; did you mean `nearest`?"
pub fn unknown<'a>(what: &str, typed: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let shown = typed[..typed.floor_char_boundary(128)].escape_debug();
    match nearest(typed, valid) {
        Some(name) => format!("unknown {what} `{shown}`; did you mean `{name}`?"),
        None => format!("unknown {what} `{shown}`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearest_name_forgives_case_swaps_and_a_missing_unit_or_level() {
        let valid = ["latitude_deg", "altitude_m", "airspeed_mps", "pitch_deg", "type", "trim"];
        assert_eq!(nearest("Altitude_FT", valid), Some("altitude_m"));
        assert_eq!(nearest("tpye", valid), Some("type"));
        assert_eq!(nearest("pitch", valid), Some("pitch_deg"));
        let paths = ["own.beta_deg", "own.controls.gear_down"];
        assert_eq!(nearest("own.gear_down", paths), Some(paths[1]));
    }

    #[test]
    fn nan_is_in_no_range() {
        assert!(require("x", f64::NAN, f64::MIN..=f64::MAX).is_err());
    }
}
