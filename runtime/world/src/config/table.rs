//! Reads TOML tables whose keys are not fixed by a Rust type.

use std::collections::BTreeMap;

use super::key_error::KeyError;
use crate::spelling::unknown;

/// The type that stands for a table of any keys in the scenarios' JSON Schema.
pub type AnyTable = serde_json::Map<String, serde_json::Value>;

/// A value that is not itself a table, and where it was found.
#[derive(Debug)]
pub struct Leaf<'a> {
    /// The levels of the value's key, outermost first.
    pub key: Vec<&'a str>,
    /// The value at that key.
    pub value: &'a toml::Value,
}

/// Lists the leaves of a table and of the tables inside it. Both `a.b = 1` and `"a.b" = 1` give a
/// key whose levels join to `a.b`.
pub fn leaves(table: &toml::Table) -> Vec<Leaf<'_>> {
    let mut found = Vec::new();
    for (level, value) in table {
        let Some(inner_table) = value.as_table() else {
            found.push(Leaf { key: vec![level], value });
            continue;
        };
        for mut leaf in leaves(inner_table) {
            leaf.key.insert(0, level);
            found.push(leaf);
        }
    }
    found
}

/// The entry of a registry that a table's `type` names.
#[derive(Debug)]
pub struct RegisteredType<'a, T> {
    /// The name under which the type is registered.
    pub name: &'a String,
    /// What the registry holds for the type.
    pub entry: &'a T,
}

/// Removes the key `type` from a table, and looks its value up in `registry`. `what` says in an
/// error what the registry holds, such as "component".
pub fn take_type<'a, T>(
    table: &mut toml::Table,
    what: &str,
    registry: &'a BTreeMap<String, T>,
) -> Result<RegisteredType<'a, T>, KeyError> {
    let Some(toml::Value::String(typed)) = table.remove("type") else {
        return Err(KeyError::at("type", "this table needs the key `type`, a string"));
    };
    match registry.get_key_value(&typed) {
        Some((name, entry)) => Ok(RegisteredType { name, entry }),
        None => {
            Err(KeyError::at("type", unknown(what, &typed, registry.keys().map(String::as_str))))
        }
    }
}

/// Reads a float or an integer as a number, and a boolean as 0 or 1.
pub fn number(value: &toml::Value) -> Option<f64> {
    match *value {
        toml::Value::Float(float) => Some(float),
        toml::Value::Integer(integer) => Some(integer as f64),
        toml::Value::Boolean(boolean) => Some(f64::from(boolean)),
        _ => None,
    }
}
