//! Messages as JSON, for the command line and for languages that have no Rust type for them.

use serde_json::{Map, Value};

use super::exercise::{RemoteArticulatedReports, RemoteReports};
use crate::entity::{EntityId, EntityState};
use crate::number::MAX_EXACT_INTEGER;
use crate::remote::{Protocol, RemoteId, Report};
use crate::spelling::unknown;
use crate::store::DATUM_BYTES;
use crate::wire::codec::{MAX_MESSAGE_BYTES, WireError};
use crate::wire::description::{FieldType, MessageType};
use crate::wire::packet::Packet;

/// No message is nested this deep. The limit protects the decoding thread's small stack.
const MAX_NESTING_DEPTH: usize = 16;

/// Returns the wire form of a message of any name.
pub fn encode_json(name: &str, fields: &Map<String, Value>) -> Result<Vec<u8>, WireError> {
    let mut bytes = Vec::new();
    ciborium::into_writer(&(name, fields), &mut bytes).map_err(|_| WireError::Malformed)?;
    if bytes.len() > MAX_MESSAGE_BYTES {
        return Err(WireError::TooLong);
    }
    Ok(bytes)
}

impl Packet<'_> {
    /// Returns the fields of a message of any type. Optional ones that were left out are absent.
    pub fn to_json(&self) -> Result<Map<String, Value>, WireError> {
        if let Ok(RemoteReports { reports, protocol }) = self.decode() {
            return Ok(summarise_reports(protocol.unwrap_or_default(), reports.as_slice().iter()));
        }
        if let Ok(RemoteArticulatedReports { reports, protocol }) = self.decode() {
            let plain_reports = reports.as_slice().iter().map(|articulated| &articulated.report);
            return Ok(summarise_reports(protocol.unwrap_or_default(), plain_reports));
        }
        let mut fields: Map<String, Value> =
            ciborium::de::from_reader_with_recursion_limit(self.fields, MAX_NESTING_DEPTH)
                .map_err(|_| WireError::Malformed)?;
        fields.retain(|_, value| !value.is_null());
        Ok(fields)
    }
}

/// Reports travel as raw bytes, which JSON cannot hold, so only their entities' names are shown.
fn summarise_reports<'a>(
    protocol: Protocol,
    reports: impl Iterator<Item = &'a Report>,
) -> Map<String, Value> {
    let names =
        reports.map(|report| RemoteId { protocol, address: report.address }.name().to_string());
    Map::from_iter([("reports".into(), names.collect())])
}

impl MessageType {
    /// Checks `fields` against this type, and puts ids in place of the names of `entities`.
    #[doc(hidden)]
    pub fn conform(
        &self,
        fields: &mut Map<String, Value>,
        entities: &[EntityState],
    ) -> Result<(), String> {
        for key in fields.keys() {
            if !self.field_names().any(|name| name == key) {
                return Err(unknown("field", key, self.field_names()));
            }
        }
        for field in &self.fields {
            let name = &field.name;
            let field_type = &field.kind;
            if let Some(value) = fields.get_mut(name) {
                field_type.conform(value, entities).map_err(|why| format!("`{name}`: {why}"))?;
            } else if !matches!(field_type, FieldType::Optional(_)) {
                return Err(format!("`{}` needs the field `{name}`: {field_type}", self.name));
            }
        }
        Ok(())
    }

    fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name.as_str())
    }
}

impl FieldType {
    /// Checks `value` against this type, and rewrites it in the form that the wire has.
    fn conform(&self, value: &mut Value, entities: &[EntityState]) -> Result<(), String> {
        let has_right_type = match (self, &mut *value) {
            (Self::Optional(_), Value::Null) => true,
            (Self::Optional(inner_type), value) => return inner_type.conform(value, entities),
            (Self::List(item_type), Value::Array(items)) => {
                for item in items {
                    item_type.conform(item, entities)?;
                }
                true
            }
            (Self::Enum(words), Value::String(word)) if !words.contains(word) => {
                return Err(unknown("word", word, words.iter().map(String::as_str)));
            }
            (Self::Entity, Value::String(name)) => {
                let EntityId(id) = find_entity(name, entities)?;
                *value = id.into();
                true
            }
            (Self::Vector, Value::Array(components)) => {
                components.len() == 3 && components.iter().all(Value::is_number)
            }
            (Self::Integer, Value::Number(number)) if number.is_f64() => {
                // A property's value is a float, and may be sent back as it was read.
                let float = number.as_f64().unwrap_or(f64::NAN);
                let is_whole = float.fract() == 0.0 && float.abs() < MAX_EXACT_INTEGER;
                if is_whole {
                    *number = (float as i64).into();
                }
                is_whole
            }
            (Self::Entity | Self::Integer, Value::Number(number)) => !number.is_f64(),
            (Self::Datum, Value::Object(counts)) => counts.values().all(Value::is_u64),
            (Self::Datum | Self::Bool, Value::Bool(_))
            | (Self::Datum | Self::Float, Value::Number(_))
            | (Self::Datum | Self::String | Self::Enum(_), Value::String(_)) => true,
            _ => false,
        };
        if *self == Self::Datum {
            check_datum_size(value)?;
        }
        if !has_right_type {
            return Err(format!("expected {self}, found {value}"));
        }
        Ok(())
    }
}

/// Returns the id of the entity called `name`, which may also be `sim`.
fn find_entity(name: &str, entities: &[EntityState]) -> Result<EntityId, String> {
    let present = || entities.iter().filter(|entity| !entity.is_removed());
    if let Some(entity) = present().find(|entity| entity.name.as_str() == name) {
        return Ok(entity.id);
    }
    if name == "sim" {
        return Ok(EntityId::SIM);
    }
    let valid_names = present().map(|entity| entity.name.as_str()).chain(["sim"]);
    Err(unknown("entity", name, valid_names))
}

fn check_datum_size(value: &Value) -> Result<(), String> {
    let mut cbor = Vec::new();
    if ciborium::into_writer(value, &mut cbor).is_ok() && cbor.len() > DATUM_BYTES {
        return Err(format!("it takes {} bytes, and the limit is {DATUM_BYTES}", cbor.len()));
    }
    Ok(())
}
