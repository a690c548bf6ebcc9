//! Puts serde's complaints in the words of someone who edits a scenario.

use serde::de::DeserializeOwned;

use crate::config::{KeyError, unknown};
use crate::deserializer::{Deserializer, Error};
use crate::units;

/// Reads a table as a `T`. The table may also have had the keys `taken`, which `T` does not see.
pub fn parse_keys<T: DeserializeOwned>(table: toml::Table, taken: &[&str]) -> Result<T, KeyError> {
    T::deserialize(Deserializer(table.into())).map_err(|error| explain(error, taken))
}

/// Reads the text of a table as a `T`.
pub fn parse_text<T: DeserializeOwned>(text: &str) -> Result<T, KeyError> {
    parse_keys(text.parse().map_err(KeyError::here)?, &[])
}

fn explain(Error(KeyError { key, message }): Error, taken: &[&str]) -> KeyError {
    let taken = if key.len() == 1 { taken } else { &[] };
    KeyError { message: reword(&message, &key, taken), key }
}

/// `key` is where serde was when it complained.
fn reword(message: &str, key: &[String], taken: &[&str]) -> String {
    let name = key.iter().rfind(|level| !level.starts_with('[')).map_or("", String::as_str);
    let choice = |opening: &str| {
        let (typed, valid) = message.strip_prefix(opening)?.rsplit_once("`, expected")?;
        Some((typed, valid.split('`').skip(1).step_by(2).collect::<Vec<_>>()))
    };
    if let Some((typed, valid)) = choice("unknown field `") {
        let valid = [&valid, taken].concat();
        let stem = |key: &str| key.rsplit_once('_').map(|own| own.0.to_owned());
        let is_in_another_unit = typed.rsplit_once('_').is_some_and(|own| units::is_known(own.1))
            && valid.iter().any(|key| stem(key) == stem(typed));
        let advice = if is_in_another_unit { " Its value must be converted too" } else { "" };
        let message = unknown("key", typed, valid.iter().copied());
        if message.ends_with('?') {
            return message + advice;
        }
        return format!("{message}; the keys here are {}", valid.join(", "));
    } else if let Some((typed, valid)) = choice("unknown variant `") {
        let choices = valid.join(", ");
        let message = unknown(&format!("`{name}`:"), typed, valid);
        let full_stop = if message.ends_with('?') { "" } else { "." };
        return format!("{message}{full_stop} The choices are {choices}");
    }
    if let Some(missing) = message.strip_prefix("missing field ") {
        return format!("this table needs the key {missing}");
    }
    let Some((found, wanted)) = message.rsplit_once(", expected ") else {
        return format!("`{name}`: {message}");
    };
    let wanted = match wanted {
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" | "u64" | "usize" => "a whole number that is not negative",
        "f64" => "a number",
        "a boolean" => "true or false",
        "path string" => "a string",
        _ if wanted == "a map" || wanted.starts_with("struct ") => "a table",
        other => other,
    };
    let found = found.split_once(": ").map_or(found, |(_, found)| found);
    format!("`{name}` must be {wanted}; found {found}")
}
