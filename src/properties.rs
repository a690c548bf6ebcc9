//! The commands `ironbird get`, `ironbird watch` and `ironbird set`.

use ironbird_bus::BusName;
use ironbird_world::property::parse_number;
use serde_json::{Map, Value};

use crate::arguments::Selection;
use crate::attach::{BACKEND_TIMEOUT, ReconnectingClient, attach};
use crate::failure::Failure;
use crate::terminal::{print, print_or_end};
use crate::typed_value;

pub(crate) fn get(bus: &BusName, selection: &Selection) -> Result<(), Failure> {
    let client = attach(bus)?;
    // `values` skips a pattern that matches nothing, and `get` explains it.
    for pattern in &selection.patterns {
        client.get(pattern)?;
    }
    let values = client.values(&selection.patterns)?;
    print(format_values(values, selection, "\n"))
}

/// Prints the type, unit, range and description of each selected property.
pub(crate) fn describe(bus: &BusName, selection: &Selection) -> Result<(), Failure> {
    let client = attach(bus)?;
    let mut descriptions = Map::new();
    for pattern in &selection.patterns {
        descriptions.extend(client.describe(pattern)?);
    }
    if selection.json {
        return print(Value::Object(descriptions));
    }
    for (path, description) in &descriptions {
        print(format_description(path, description).trim_end())?;
    }
    Ok(())
}

pub(crate) fn watch(bus: &BusName, selection: &Selection, rate_hz: f64) -> Result<(), Failure> {
    let mut connection = ReconnectingClient::new(bus, rate_hz)?;
    for pattern in &selection.patterns {
        if !may_appear_later(pattern) {
            connection.client.get(pattern)?;
        }
    }
    loop {
        connection.wait()?;
        let values = connection.client.values(&selection.patterns)?;
        print_or_end(format_values(values, selection, "  "))?;
    }
}

pub(crate) fn set(bus: &BusName, path: &str, text: &str) -> Result<(), Failure> {
    let client = attach(bus)?;
    let is_property = || {
        let directory = client.directory();
        directory.is_ok_and(|directory| directory.iter().any(|property| property.path == path))
    };
    let value = match parse_number(text) {
        // A property also takes `on`, `off` and `.5`, which TOML does not.
        Some(number) if is_property() => number.into(),
        _ => typed_value::to_json(text)?,
    };
    Ok(client.set(path, value, BACKEND_TIMEOUT)?)
}

/// Attributes and extended data come into being during a run. A property that is missing now is a
/// typing mistake.
fn may_appear_later(pattern: &str) -> bool {
    pattern.starts_with("attribute.") || pattern.split('.').nth(1) == Some("data")
}

fn format_values(values: Map<String, Value>, selection: &Selection, separator: &str) -> String {
    if selection.json {
        return Value::Object(values).to_string();
    }
    let pairs: Vec<_> = values.iter().map(|(path, value)| format!("{path} = {value}")).collect();
    pairs.join(separator)
}

fn format_description(path: &str, description: &Value) -> String {
    let text_of = |key: &str| {
        let text = description[key].as_str().unwrap_or_default();
        text.escape_debug().to_string().replace("\\'", "'")
    };
    let access = match (description["min"].as_f64(), description["max"].as_f64()) {
        (Some(min), Some(max)) => format!("{min} to {max}"),
        _ if description["writable"] == true => "writable".into(),
        _ => "read-only".into(),
    };
    let kind = text_of("type");
    let unit = text_of("unit");
    format!("{path:<32} {kind:<7} {unit:<4} {access:<10} {}", text_of("description"))
}
