//! Converts between extended data and the datum records in which it travels.
//!
//! A key `datum.ID` travels under that id, as other simulators would send it. Any other key travels
//! as JSON, under an id of Ironbird's own.

use ironbird_world::store::{Datum, Key, is_valid_key};
use serde_json::{Map, Value};

use super::counts::IgnoreReason;
use super::event::DataItem;

/// A variable datum with this id holds a JSON object of keys and values.
const IRONBIRD_DATUM_ID: u32 = u32::from_be_bytes(*b"IRON");
const COMMENT_DATUM_ID: u32 = 0;
const MAX_DATUMS_PER_EVENT: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FixedDatum {
    pub(crate) id: u32,
    pub(crate) value: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct VariableDatum {
    pub(crate) id: u32,
    pub(crate) bytes: Vec<u8>,
}

impl VariableDatum {
    pub(crate) fn of_comment(text: &str) -> Self {
        Self { id: COMMENT_DATUM_ID, bytes: text.into() }
    }

    /// Each datum of a comment is a line.
    pub(crate) fn to_comment(datums: &[Self]) -> String {
        let line = |datum: &Self| String::from_utf8_lossy(&datum.bytes).replace('\0', "");
        datums.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Default)]
pub(crate) struct DatumRecords {
    pub(crate) fixed: Vec<FixedDatum>,
    pub(crate) variable: Vec<VariableDatum>,
}

impl DatumRecords {
    pub(crate) fn of(items: &[DataItem]) -> Self {
        let mut records = Self::default();
        for item in items {
            let id = item.key.as_str().strip_prefix("datum.").and_then(|id| id.parse::<u32>().ok());
            let value = item.value.map_or(Value::Null, |datum| datum.to_json());
            if let Some(id) = id
                && let Some(number) = value.as_u64()
                && let Ok(value) = u32::try_from(number)
            {
                records.fixed.push(FixedDatum { id, value });
            } else if let Some(id) = id
                && let Some(text) = value.as_str()
            {
                records.variable.push(VariableDatum { id, bytes: text.into() });
            } else {
                let mut object = Map::new();
                object.insert(item.key.to_string(), value);
                let json = Value::Object(object).to_string();
                records.variable.push(VariableDatum { id: IRONBIRD_DATUM_ID, bytes: json.into() });
            }
        }
        records
    }

    /// Refuses the records if there are too many, or if any of them cannot be stored.
    pub(crate) fn to_items(&self) -> Result<Vec<DataItem>, IgnoreReason> {
        if self.fixed.len() + self.variable.len() > MAX_DATUMS_PER_EVENT {
            return Err(IgnoreReason::NoRoom);
        }
        let mut values = Map::new();
        for datum in &self.fixed {
            insert_foreign(&mut values, datum.id, datum.value.into());
        }
        for datum in &self.variable {
            let text = text_or_hex(&datum.bytes);
            if datum.id == IRONBIRD_DATUM_ID {
                let object: Map<_, _> =
                    serde_json::from_str(&text).map_err(|_| IgnoreReason::NoRoom)?;
                values.extend(object);
            } else {
                insert_foreign(&mut values, datum.id, text.into());
            }
        }
        values.iter().map(|(key, value)| to_item(key, value).ok_or(IgnoreReason::NoRoom)).collect()
    }
}

/// Inserts another simulator's datum. A second datum with the same id is `datum.ID.2`, and so on.
fn insert_foreign(values: &mut Map<String, Value>, id: u32, value: Value) {
    let mut key = format!("datum.{id}");
    let mut occurrence = 1;
    while values.contains_key(&key) {
        occurrence += 1;
        key = format!("datum.{id}.{occurrence}");
    }
    values.insert(key, value);
}

fn to_item(key: &str, value: &Value) -> Option<DataItem> {
    if !is_valid_key(key) {
        return None;
    }
    let datum = if value.is_null() { None } else { Some(Datum::from_json(value).ok()?) };
    Some(DataItem { key: Key::new(key).ok()?, value: datum })
}

/// Gives a datum's text without the zeros that pad it, or in hexadecimal if it is not text.
fn text_or_hex(bytes: &[u8]) -> String {
    match str::from_utf8(bytes).map(|text| text.trim_end_matches('\0')) {
        Ok(text) if !text.contains('\0') => text.into(),
        _ => hex::encode(bytes),
    }
}
