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

/// A value for a message. Rust writes 1e308 with all its digits, and this does not.
#[doc(hidden)]
pub fn number_text(value: impl Display) -> String {
    const LONGEST: usize = 24;
    let text = value.to_string();
    match text.parse::<f64>() {
        Ok(number) if text.len() > LONGEST => format!("{number:e}"),
        _ => text,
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
    let low = number_text(range.start());
    let high = number_text(range.end());
    let value = number_text(value);
    Err(KeyError::at(key, format!("`{key}` must be from {low} to {high}, not {value}")))
}

/// Refuses a value that is not above zero.
pub fn require_positive(key: &str, value: f64) -> Result<(), KeyError> {
    let refusal =
        || KeyError::at(key, format!("`{key}` must be above 0, not {}", number_text(value)));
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

/// The valid name that `typed` is a near miss for, if there is one.
fn nearest<'a>(typed: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Longer than any valid name; the distance costs the product of the lengths.
    let typed = typed[..typed.floor_char_boundary(128)].to_lowercase();
    let ranked = |name: &'a str| Some((slip(&typed, &name.to_lowercase())?, name));
    valid.into_iter().filter_map(ranked).min_by_key(|(slip, _)| *slip).map(|(_, name)| name)
}

/// How a name was mistyped, from the likeliest on. Each has the number of letters that differ.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slip {
    /// `pitch` for `pitch_deg`.
    MissingUnit(usize),
    /// `ownship.flaps` for `ownship.controls.flaps`.
    MissingLevel(usize),
    Spelling(usize),
    /// `altitude_ft` for `altitude_m`, `lat` for `latitude_deg`, or `baudrate` for `baud`.
    Ending(usize),
}

fn slip(typed: &str, name: &str) -> Option<Slip> {
    fn stem(name: &str) -> &str {
        name.rsplit_once('_').map_or(name, |(stem, _)| stem)
    }
    fn last_level(path: &str) -> &str {
        path.rsplit_once('.').map_or(path, |(_, last)| last)
    }

    let distance = strsim::damerau_levenshtein(typed, name);
    if typed == stem(name) {
        return Some(Slip::MissingUnit(distance));
    }
    if let Some((owner, last)) = typed.rsplit_once('.')
        && name.starts_with(owner)
        && last_level(name) == last
    {
        return Some(Slip::MissingLevel(distance));
    }

    // The levels that two paths have in common do not make the others alike.
    let is_alike = |typed: &str, name: &str| {
        strsim::damerau_levenshtein(typed, name) <= (typed.len().max(name.len()) / 3).clamp(1, 4)
    };
    let levels = || typed.split('.').zip(name.split('.'));
    let has_same_depth = typed.matches('.').count() == name.matches('.').count();
    if distance <= 1 || has_same_depth && levels().all(|(typed, name)| is_alike(typed, name)) {
        return Some(Slip::Spelling(distance));
    }

    let starts = |whole: &str, start: &str| start.len() >= 3 && whole.starts_with(start);
    let is_related = |(typed, name): (&str, &str)| {
        is_alike(stem(typed), stem(name)) || starts(name, stem(typed)) || starts(typed, stem(name))
    };
    (has_same_depth && levels().all(is_related)).then_some(Slip::Ending(distance))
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
    fn only_a_near_miss_is_offered() {
        let paths = ["ownship.controls.pitch", "ownship.controls.throttle"];
        assert_eq!(nearest("ownship.controls.mixture", paths), None);
        assert_eq!(nearest("ownship.controls.throtle", paths), Some(paths[1]));
        assert_eq!(nearest("qnh_hpa", ["earth", "terrain", "elevation_m"]), None);
        assert_eq!(nearest("lat", ["earth", "latitude_deg"]), Some("latitude_deg"));
    }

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
