//! `ironbird get`, `watch` and `set`.

use ironbird_bus::BusName;
use ironbird_world::property::parse_number;
use serde_json::{Map, Value};

use crate::arguments::Selection;
use crate::attachment::{Follower, PATIENCE, attach, json_value};
use crate::failure::{Failure, print, print_in_stream};

fn line_of(values: Map<String, Value>, json: bool, between: &str) -> String {
    if json {
        return Value::Object(values).to_string();
    }
    values.iter().map(|(path, value)| format!("{path} = {value}")).collect::<Vec<_>>().join(between)
}

fn print_description(path: &str, about: &Value) -> Result<(), Failure> {
    let text = |key| {
        about[key].as_str().unwrap_or_default().escape_debug().to_string().replace("\\'", "'")
    };
    let access = match (about["min"].as_f64().zip(about["max"].as_f64()), about["writable"] == true)
    {
        (Some((min, max)), _) => format!("{min} to {max}"),
        (None, true) => "writable".into(),
        (None, false) => "read-only".into(),
    };
    print(
        format!(
            "{path:<32} {:<7} {:<4} {access:<10} {}",
            text("type"),
            text("unit"),
            text("description")
        )
        .trim_end(),
    )
}

pub(crate) fn get(
    bus: &BusName,
    Selection { patterns, json }: &Selection,
    describe: bool,
) -> Result<(), Failure> {
    let client = attach(bus)?;
    if !describe {
        patterns.iter().try_for_each(|pattern| client.get(pattern).map(drop))?;
        return print(line_of(client.values(patterns)?, *json, "\n"));
    }
    let mut described = Map::new();
    for pattern in patterns {
        described.extend(client.describe(pattern)?);
    }
    if *json {
        print(Value::Object(described))
    } else {
        described.iter().try_for_each(|(path, about)| print_description(path, about))
    }
}

pub(crate) fn watch(
    bus: &BusName,
    Selection { patterns, json }: &Selection,
    hz: f64,
) -> Result<(), Failure> {
    let mut follower = Follower::new(bus, hz)?;
    // Attributes and extended data may be still to come; a property that is not there is a slip.
    let may_come = |pattern: &&String| {
        pattern.starts_with("attribute.") || pattern.split('.').nth(1) == Some("data")
    };
    patterns
        .iter()
        .filter(|pattern| !may_come(pattern))
        .try_for_each(|pattern| follower.client.get(pattern).map(drop))?;
    loop {
        follower.wait()?;
        print_in_stream(line_of(follower.client.values(patterns)?, *json, "  "))?;
    }
}

pub(crate) fn set(bus: &BusName, path: &str, text: &str) -> Result<(), Failure> {
    let client = attach(bus)?;
    // Properties also take `on`, `off` and `.5`, which TOML does not.
    let number = parse_number(text)
        .filter(|_| client.directory().is_ok_and(|all| all.iter().any(|known| known.path == path)));
    let value = number.map_or_else(|| json_value(text), |number| Ok(number.into()))?;
    Ok(client.set(path, value, PATIENCE)?)
}
