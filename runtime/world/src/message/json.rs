//! Messages as JSON, for the command line and for languages that have no Rust type for them.

use serde_json::{Map, Value};

use super::{
    FieldType, MAX_MESSAGE_BYTES, MessageType, Packet, RemoteArticulatedReports, RemoteReports,
    WireError,
};
use crate::config::unknown;
use crate::entity::EntityState;
use crate::remote::name_of;
use crate::store::DATUM_BYTES;

/// The wire form of a message of any name.
pub fn encode_json(name: &str, fields: &Map<String, Value>) -> Result<Vec<u8>, WireError> {
    let mut bytes = Vec::new();
    ciborium::into_writer(&(name, fields), &mut bytes).map_err(|_| WireError::Malformed)?;
    (bytes.len() <= MAX_MESSAGE_BYTES).then_some(bytes).ok_or(WireError::TooLong)
}

impl Packet<'_> {
    /// The fields, whatever the type. Optional ones that were left out are absent.
    pub fn to_json(&self) -> Result<Map<String, Value>, WireError> {
        if let Ok(RemoteReports { reports }) = self.decode() {
            let names = reports.as_slice().iter().map(|report| name_of(report.address).to_string());
            return Ok(Map::from_iter([("reports".into(), names.collect())]));
        }
        if let Ok(RemoteArticulatedReports { reports }) = self.decode() {
            let names =
                reports.as_slice().iter().map(|own| name_of(own.report.address).to_string());
            return Ok(Map::from_iter([("reports".into(), names.collect())]));
        }
        // No message is nested this deep, and a thread's stack is small.
        let fields = ciborium::de::from_reader_with_recursion_limit(self.fields, 16);
        let mut fields: Map<String, Value> = fields.map_err(|_| WireError::Malformed)?;
        fields.retain(|_, value| !value.is_null());
        Ok(fields)
    }
}

impl MessageType {
    /// Checks `fields` against this type, and puts ids in place of the names of `entities`.
    #[doc(hidden)]
    pub fn conform(
        &self,
        fields: &mut Map<String, Value>,
        entities: &[EntityState],
    ) -> Result<(), String> {
        let names = || self.fields.iter().map(|field| field.name.as_str());
        if let Some(stray) = fields.keys().find(|key| !names().any(|name| name == *key)) {
            return Err(unknown("field", stray, names()));
        }
        self.fields.iter().try_for_each(|field| match (fields.get_mut(&field.name), &field.kind) {
            (None, FieldType::Optional(_)) => Ok(()),
            (None, kind) => {
                Err(format!("`{}` needs the field `{}`: {kind}", self.name, field.name))
            }
            (Some(value), kind) => {
                kind.conform(value, entities).map_err(|why| format!("`{}`: {why}", field.name))
            }
        })
    }
}

impl FieldType {
    fn conform(&self, value: &mut Value, entities: &[EntityState]) -> Result<(), String> {
        let fits = match (self, &mut *value) {
            (Self::Optional(_), Value::Null) => true,
            (Self::Optional(kind), value) => return kind.conform(value, entities),
            (Self::List(kind), Value::Array(items)) => {
                return items.iter_mut().try_for_each(|item| kind.conform(item, entities));
            }
            (Self::Enum(words), Value::String(word)) if !words.contains(word) => {
                return Err(unknown("word", word, words.iter().map(String::as_str)));
            }
            (Self::Entity, Value::String(name)) => {
                let all = || {
                    entities
                        .iter()
                        .map(|entity| (entity.name.as_str(), entity.id.0))
                        .chain([("sim", 0)])
                };
                let found = all().find(|entity| entity.0 == name);
                *value = found
                    .ok_or_else(|| unknown("entity", name, all().map(|entity| entity.0)))?
                    .1
                    .into();
                true
            }
            (Self::Vector, Value::Array(parts)) => {
                parts.len() == 3 && parts.iter().all(Value::is_number)
            }
            (Self::Integer, Value::Number(number)) if number.is_f64() => {
                // A property's value is a float, and may be sent back as it was read.
                let float = number.as_f64().unwrap_or(f64::NAN);
                let is_whole = float.fract() == 0.0 && float.abs() < (1_u64 << 53) as f64;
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
        let mut cbor = Vec::new();
        if *self == Self::Datum
            && ciborium::into_writer(value, &mut cbor).is_ok()
            && cbor.len() > DATUM_BYTES
        {
            return Err(format!("it takes {} bytes, and the limit is {DATUM_BYTES}", cbor.len()));
        }
        fits.then_some(()).ok_or_else(|| format!("expected {self}, found {value}"))
    }
}

impl std::fmt::Display for FieldType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Bool => "bool",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Vector => "[x, y, z]",
            Self::Entity => "entity",
            Self::Datum => "bool, number, string or map of counts",
            Self::Enum(words) => return f.write_str(&words.join(" or ")),
            Self::List(kind) => return write!(f, "list of {kind}"),
            Self::Optional(kind) => return write!(f, "optional {kind}"),
        })
    }
}
