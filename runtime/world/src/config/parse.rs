//! Parses a table as a serde type, and rewords serde's errors for someone who edits a scenario.

use serde::de::DeserializeOwned;

use super::deserializer::{Deserializer, Error};
use super::key_error::KeyError;
use crate::spelling::unknown;
use crate::units;

/// Reads a table as a `T`. `removed_keys` are valid keys that the caller has taken out of the
/// table: `T` does not see them, but an error can still suggest them.
pub fn parse_keys<T: DeserializeOwned>(
    table: toml::Table,
    removed_keys: &[&str],
) -> Result<T, KeyError> {
    T::deserialize(Deserializer(table.into())).map_err(|error| reword(error, removed_keys))
}

/// Reads the TOML text of a table as a `T`.
pub fn parse_text<T: DeserializeOwned>(text: &str) -> Result<T, KeyError> {
    let table = text.parse().map_err(KeyError::here)?;
    parse_keys(table, &[])
}

fn reword(error: Error, removed_keys: &[&str]) -> KeyError {
    let Error(KeyError { key, message }) = error;
    // The keys were removed from the outermost table, so they are not valid in any other.
    let removed_keys = if key.len() == 1 { removed_keys } else { &[] };
    let is_list_index = |level: &String| level.starts_with('[');
    let key_name = key.iter().rfind(|level| !is_list_index(level)).map_or("", String::as_str);
    let message = reword_message(&message, key_name, removed_keys);
    KeyError { key, message }
}

/// `key_name` is the innermost key that serde was reading when it failed.
fn reword_message(serde_message: &str, key_name: &str, removed_keys: &[&str]) -> String {
    if let Some(mut field) = UnknownName::parse(serde_message, "unknown field `") {
        field.valid.extend(removed_keys);
        return unknown_key_message(&field);
    }
    if let Some(variant) = UnknownName::parse(serde_message, "unknown variant `") {
        return unknown_choice_message(&variant, key_name);
    }
    if let Some(missing) = serde_message.strip_prefix("missing field ") {
        return format!("this table needs the key {missing}");
    }
    let Some((complaint, expected)) = serde_message.rsplit_once(", expected ") else {
        return format!("`{key_name}`: {serde_message}");
    };
    let found = complaint.split_once(": ").map_or(complaint, |(_, found)| found);
    format!("`{key_name}` must be {}; found {found}", plain_type_name(expected))
}

/// The parts of serde's message about an unknown field or variant.
struct UnknownName<'a> {
    typed: &'a str,
    valid: Vec<&'a str>,
}

impl<'a> UnknownName<'a> {
    /// Takes apart a message such as "unknown field `a`, expected `b` or `c`", if it starts with
    /// `prefix`.
    fn parse(serde_message: &'a str, prefix: &str) -> Option<Self> {
        let (typed, expected) = serde_message.strip_prefix(prefix)?.rsplit_once("`, expected")?;
        let valid = expected.split('`').skip(1).step_by(2).collect();
        Some(Self { typed, valid })
    }

    /// Whether the typed name is a valid one with another unit at its end.
    fn is_in_another_unit(&self) -> bool {
        let Some((typed_stem, typed_unit)) = self.typed.rsplit_once('_') else { return false };
        let mut valid_splits = self.valid.iter().filter_map(|name| name.rsplit_once('_'));
        units::is_known(typed_unit) && valid_splits.any(|(stem, _)| stem == typed_stem)
    }
}

fn unknown_key_message(field: &UnknownName<'_>) -> String {
    let message = unknown("key", field.typed, field.valid.iter().copied());
    if !has_suggestion(&message) {
        format!("{message}; the keys here are {}", field.valid.join(", "))
    } else if field.is_in_another_unit() {
        message + " Its value must be converted too"
    } else {
        message
    }
}

fn unknown_choice_message(variant: &UnknownName<'_>, key_name: &str) -> String {
    let message = unknown(&format!("`{key_name}`:"), variant.typed, variant.valid.iter().copied());
    let full_stop = if has_suggestion(&message) { "" } else { "." };
    format!("{message}{full_stop} The choices are {}", variant.valid.join(", "))
}

/// Whether a message from [`unknown`] ends with "did you mean".
fn has_suggestion(message: &str) -> bool {
    message.ends_with('?')
}

/// Translates the name that serde gives a type into a user's words.
fn plain_type_name(serde_name: &str) -> &str {
    match serde_name {
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" | "u64" | "usize" => "a whole number that is not negative",
        "f64" => "a number",
        "a boolean" => "true or false",
        "path string" => "a string",
        "a map" => "a table",
        _ if serde_name.starts_with("struct ") => "a table",
        _ => serde_name,
    }
}
