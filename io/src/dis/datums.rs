//! Converts between extended data and the datum records of Data and Set Data PDUs.
//!
//! A key `datum.ID` travels under that id, as other simulators would send it. Any other key travels
//! as JSON, under an id of Ironbird's own.

use dis_rs::model::{FixedDatum, VariableDatum};
use ironbird_world::store::{Datum, Key, is_valid_key};
use serde_json::{Map, Value};

use crate::exercise::DataItem;

/// A variable datum with this id holds a JSON object of keys and values.
const IRONBIRD_DATUM_ID: u32 = u32::from_be_bytes(*b"IRON");

#[derive(Default)]
pub(super) struct DatumRecords {
    pub(super) fixed: Vec<FixedDatum>,
    pub(super) variable: Vec<VariableDatum>,
}

pub(super) fn to_records(items: &[DataItem]) -> DatumRecords {
    let mut records = DatumRecords::default();
    for item in items {
        let id = item.key.as_str().strip_prefix("datum.").and_then(|id| id.parse::<u32>().ok());
        let value = item.value.map_or(Value::Null, |datum| datum.to_json());
        if let Some(id) = id
            && let Some(number) = value.as_u64()
            && let Ok(word) = u32::try_from(number)
        {
            records.fixed.push(FixedDatum::new(id.into(), word));
        } else if let Some(id) = id
            && let Some(text) = value.as_str()
        {
            records.variable.push(VariableDatum::new(id.into(), text.into()));
        } else {
            let mut object = Map::new();
            object.insert(item.key.to_string(), value);
            let json = Value::Object(object).to_string();
            records.variable.push(VariableDatum::new(IRONBIRD_DATUM_ID.into(), json.into()));
        }
    }
    records
}

/// Returns `None` if any of the records cannot be stored.
pub(super) fn from_records(
    fixed: &[FixedDatum],
    variable: &[VariableDatum],
) -> Option<Vec<DataItem>> {
    let mut values = Map::new();
    for datum in fixed {
        insert_foreign(&mut values, datum.datum_id.into(), datum.datum_value.into());
    }
    for datum in variable {
        let text = text_or_hex(&datum.datum_value);
        match datum.datum_id.into() {
            IRONBIRD_DATUM_ID => values.extend(serde_json::from_str::<Map<_, _>>(&text).ok()?),
            id => insert_foreign(&mut values, id, text.into()),
        }
    }
    values.iter().map(|(key, value)| to_item(key, value)).collect()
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
