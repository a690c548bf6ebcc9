//! Turns a value that the user has typed on the command line into JSON for the bus.

use ironbird_scenario::parse_typed_value;
use serde_json::Value;

use crate::failure::Failure;

/// Reads `text` as TOML, or else as a string. The word `null` asks for a value to be removed.
pub(crate) fn to_json(text: &str) -> Result<Value, Failure> {
    if text == "null" {
        return Ok(Value::Null);
    }
    match serde_json::to_value(parse_typed_value(text)) {
        // JSON turns NaN and infinity into null, which would remove the value.
        Ok(Value::Null) | Err(_) => {
            Err(Failure::BadInput(format!("`{}` is not a finite number", text.escape_debug())))
        }
        Ok(value) => Ok(value),
    }
}
