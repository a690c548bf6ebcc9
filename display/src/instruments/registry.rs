//! The registry of the types of instrument, from which every instrument is made by name.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use ironbird_world::config::{AnyTable, KeyError, parse_keys, unknown};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::instrument::{Instrument, Layout};
use super::setup::InstrumentSetup;

/// The keys of an instrument's table that the panel takes, and that the instrument does not see.
const PANEL_KEYS: [&str; 3] = ["type", "at", "size"];

type Make =
    dyn Fn(&AnyTable, &InstrumentSetup<'_>) -> Result<Box<dyn Instrument>, KeyError> + Send + Sync;

#[derive(Clone)]
pub(super) struct InstrumentType {
    pub(super) layout: Layout,
    pub(super) make: Arc<Make>,
}

/// The types of instrument, by name.
#[derive(Clone)]
pub struct Instruments {
    types: BTreeMap<String, InstrumentType>,
}

impl Instruments {
    pub(super) fn empty() -> Self {
        Self { types: BTreeMap::new() }
    }

    /// Adds a type of instrument, which replaces any earlier one of the same name. `make` gets the
    /// keys of an `instrument.LABEL` table, other than `type`, `at` and `size`.
    pub fn add<Keys: DeserializeOwned, I: Instrument + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(Keys, &InstrumentSetup<'_>) -> Result<I, KeyError> + Send + Sync + 'static,
    ) {
        let make_boxed: Arc<Make> = Arc::new(move |table, setup| {
            let instrument = make(parse_table(table)?, setup)?;
            Ok(Box::new(instrument))
        });
        self.types.insert(name.into(), InstrumentType { layout: I::layout(), make: make_boxed });
    }

    pub(super) fn get(&self, name: &str) -> Option<&InstrumentType> {
        self.types.get(name)
    }

    /// The error for a `type` that is not in the registry.
    pub(super) fn unknown_type(&self, name: &str) -> KeyError {
        KeyError::at("type", unknown("instrument", name, self.types.keys().map(String::as_str)))
    }
}

impl fmt::Debug for Instruments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.types.keys()).finish()
    }
}

/// Parses an instrument's keys. They are held as JSON, since that is what the bus carries. They are
/// turned back into TOML here, so that an error is worded as for any other table of a scenario.
fn parse_table<Keys: DeserializeOwned>(table: &AnyTable) -> Result<Keys, KeyError> {
    for (key, value) in table {
        if holds_null(value) {
            return Err(KeyError::at(key, format!("`{key}` must not hold `nan` or `inf`")));
        }
    }
    let toml_table =
        serde_json::from_value(Value::Object(table.clone())).map_err(KeyError::here)?;
    parse_keys(toml_table, &PANEL_KEYS).map_err(reword_for_keyless_instrument)
}

/// For an instrument that has no keys of its own, serde says only that "there are no fields".
fn reword_for_keyless_instrument(error: KeyError) -> KeyError {
    match &error.key[..] {
        [key] if error.message.ends_with("there are no fields") => {
            let message = format!(
                "unknown key `{}`; the keys here are {}",
                key.escape_debug(),
                PANEL_KEYS.join(", ")
            );
            KeyError::at(key, message)
        }
        _ => error,
    }
}

/// TOML has no null, so a null stands for a number that JSON cannot hold.
fn holds_null(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.iter().any(holds_null),
        Value::Object(entries) => entries.values().any(holds_null),
        _ => false,
    }
}
