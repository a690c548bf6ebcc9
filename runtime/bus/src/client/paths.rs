//! Values and messages by name, as JSON: what the command line, C and Python have in common.
//!
//! A path is a property, a drone's value, a setting of the camera or the head, an entity's extended data as
//! `NAME.data.KEY`, or `attribute.KEY`.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use ironbird_world::config::unknown;
use ironbird_world::entity::{EntityId, EntityName};
use ironbird_world::message::{
    Message, MessageType, Outcome, SetAttribute, SetData, SetProperty, encode_json,
};
use ironbird_world::pattern::matches;
use ironbird_world::property::{Catalogue, Directory, Kind, Property};
use ironbird_world::settings::RecordingStatus;
use ironbird_world::store::{Key, StoreEntry, is_valid_key};
use serde_json::{Map, Value, json};
use zerocopy::{FromZeros, IntoBytes};

use crate::RequestError::Invalid;
use crate::seat::MESSAGE;
use crate::{Client, Frame, FrameError, RequestError, SendError, monotonic_ns};

/// All that a directory takes from a frame. A restored snapshot can bring back any of it.
type Roster = Vec<(EntityId, u32, EntityName)>;

/// What a client has looked up in one run.
#[derive(Default)]
pub(super) struct Names {
    directory: RefCell<Option<(Roster, Arc<Directory>)>>,
    types: OnceCell<Vec<MessageType>>,
}

/// The owner and key of a path into the store.
fn split_stored(path: &str) -> Option<(Option<&str>, &str)> {
    let (owner, rest) = path.split_once('.')?;
    if owner == "attribute" {
        Some((None, rest))
    } else {
        Some((Some(owner), rest.strip_prefix("data.")?))
    }
}

impl Client {
    /// Every property of the newest frame, with its type, unit and description.
    pub fn directory(&self) -> Result<Arc<Directory>, FrameError> {
        self.with_frame(|frame| self.directory_of(&frame))
    }

    pub(super) fn directory_of(&self, frame: &Frame<'_>) -> Arc<Directory> {
        // A remote entity keeps its name, and a new one comes last: so the last and its rank stand for them all.
        let (own, remote) = frame
            .entities
            .split_at(frame.entities.partition_point(|entity| !entity.id.is_remote()));
        let last = remote.last().map(|last| (last.id, remote.len() as u32, last.name));
        let roster =
            || own.iter().map(|entity| (entity.id, entity.schema, entity.name)).chain(last);
        let mut known = self.now.names.directory.borrow_mut();
        known.take_if(|(old, _)| !old.iter().copied().eq(roster()));
        let list = || {
            Catalogue::from_records(self.now.segment.catalogue())
                .directory(frame.entities, self.instance())
        };
        known.get_or_insert_with(|| (roster().collect(), Arc::new(list()))).1.clone()
    }

    /// The types of message that the backend knows: the built-in ones and its plug-ins'.
    pub fn message_types(&self) -> &[MessageType] {
        self.now
            .names
            .types
            .get_or_init(|| serde_json::from_slice(self.now.segment.types()).unwrap_or_default())
    }

    /// Every attribute and value of extended data.
    #[doc(hidden)]
    pub fn entries(&self) -> impl Iterator<Item = StoreEntry> {
        let segment = &self.now.segment;
        let entries = (0..segment.entries_used()).map(|place| {
            let mut entry = StoreEntry::new_zeroed();
            segment.entry(place).read(entry.as_mut_bytes());
            entry
        });
        entries.filter(|entry| !entry.key.as_str().is_empty())
    }

    fn stored<'a>(&'a self, frame: &Frame<'a>) -> impl Iterator<Item = (String, StoreEntry)> {
        self.entries().filter_map(|entry| match entry.entity {
            EntityId::SIM => Some((format!("attribute.{}", entry.key), entry)),
            id => Some((format!("{}.data.{}", frame.entity(id)?.name, entry.key), entry)),
        })
    }

    /// What the backend says of its recording, by path.
    fn recording(&self) -> [(&'static str, Value); 3] {
        let RecordingStatus { file, news } = self.setting();
        [
            ("sim.recording.active", (!file.as_str().is_empty()).into()),
            ("sim.recording.file", file.as_str().into()),
            ("sim.recording.status", news.as_str().into()),
        ]
    }

    /// Path and value of all that fits any of `patterns`. Properties are all of one frame.
    pub fn values(&self, patterns: &[impl AsRef<str>]) -> Result<Map<String, Value>, FrameError> {
        // A caller's `as_ref` may use this client, so it must not run while a frame is pinned.
        let patterns: Vec<&str> = patterns.iter().map(AsRef::as_ref).collect();
        self.values_of_some(&patterns, usize::MAX)
    }

    /// `drones` is how many of each swarm a wildcard stands for.
    fn values_of_some(
        &self,
        patterns: &[&str],
        drones: usize,
    ) -> Result<Map<String, Value>, FrameError> {
        let mut values = self.with_frame(|frame| {
            let (directory, mut values) = (self.directory_of(&frame), Map::new());
            for &pattern in patterns {
                let properties = directory.matching(pattern);
                values.extend(
                    properties
                        .filter_map(|p| Some((p.path.clone(), p.info.to_json(frame.value(p)?)))),
                );
                if ["*", "sim."].iter().any(|start| pattern.starts_with(start)) {
                    let settings =
                        self.viewpoint(frame.entities).into_iter().chain(self.recording());
                    for (path, value) in settings.filter(|(path, _)| matches(pattern, path)) {
                        // A scenario's own property of that name comes first.
                        values.entry(path).or_insert(value);
                    }
                }
                if pattern.contains('*') || split_stored(pattern).is_some() {
                    let stored = self.stored(&frame).filter(|(path, _)| matches(pattern, path));
                    values.extend(stored.map(|(path, entry)| (path, entry.value.to_json())));
                }
            }
            values
        })?;
        patterns.iter().try_for_each(|pattern| self.add_drones(pattern, drones, &mut values))?;
        Ok(values)
    }

    /// As [`Self::values`] for one pattern; but if nothing fits, the error names the nearest path.
    pub fn get(&self, pattern: &str) -> Result<Map<String, Value>, RequestError> {
        let values = self.values(&[pattern])?;
        if values.is_empty() {
            let all = self.values_of_some(&["*"], 10)?;
            return Err(Invalid(unknown("property", pattern, all.keys().map(String::as_str))));
        }
        Ok(values)
    }

    /// One value that is a number or a switch.
    pub fn number(&self, path: &str) -> Result<f64, RequestError> {
        let values = self.get(path)?;
        let number =
            values.get(path).and_then(|value| value.as_f64().or(value.as_bool().map(f64::from)));
        number.ok_or_else(|| Invalid(format!("`{path}` is not one number")))
    }

    /// For each path that fits: its `type`, `unit`, `description`, whether it is `writable`, and if
    /// it is a writable number, its `min` and `max`.
    pub fn describe(&self, pattern: &str) -> Result<Map<String, Value>, RequestError> {
        let (mut values, directory) = (self.get(pattern)?, self.directory()?);
        let properties: std::collections::HashMap<_, _> =
            directory.iter().map(|p| (&p.path, p.info)).collect();
        let of_drones = super::swarms::drone_properties();
        for (path, value) in &mut values {
            let of_drone = || {
                of_drones.iter().find(|info| {
                    path.split_once('.').is_some_and(|own| own.1 == info.name.as_str())
                })
            };
            let Some(info) = properties
                .get(path)
                .or_else(|| of_drone().filter(|_| split_stored(path).is_none()))
            else {
                let kind = match value {
                    Value::Bool(_) => "bool",
                    Value::String(_) => "string",
                    Value::Object(_) => "counts",
                    _ if value.is_f64() => "float",
                    _ => "integer",
                };
                let is_writable = !path.starts_with("sim.recording.");
                *value =
                    json!({ "type": kind, "unit": "", "description": "", "writable": is_writable });
                continue;
            };
            let (unit, description) = (info.unit.as_str(), info.description.as_str());
            *value = json!({ "type": info.kind(), "unit": unit, "description": description, "writable": info.is_writable() });
            if info.is_writable() && info.has_ends() && info.kind() != Kind::Bool {
                (value["min"], value["max"]) = (info.min.into(), info.max.into());
            }
        }
        Ok(values)
    }

    /// Writes any path, and returns once the loop has applied it. Null removes an attribute or a
    /// value of extended data.
    pub fn set(
        &self,
        path: &str,
        value: impl Into<Value>,
        timeout: Duration,
    ) -> Result<(), RequestError> {
        let value = value.into();
        let directory = self.directory()?;
        let is_property = directory.matching(path).next().is_some();
        if !is_property && self.set_viewpoint(path, &value)? {
            return Ok(());
        }
        let (name, fields) = match split_stored(path) {
            Some((_, key)) if !is_valid_key(key) || Key::new(key).is_err() => {
                return Err(Invalid(format!(
                    "`{path}`: a key is up to 64 bytes of dotted levels, without `*`"
                )));
            }
            Some((None, key)) => (SetAttribute::NAME, json!({ "key": key, "value": value })),
            Some((Some(entity), key)) => {
                (SetData::NAME, json!({ "entity": entity, "key": key, "value": value }))
            }
            None => {
                // A path that is no property may be a drone's value, or a slip for a path of any sort.
                let explain = |why| match self.get(path) {
                    Ok(found) if found.contains_key(path) => {
                        Invalid(format!("`{path}` is read-only"))
                    }
                    Ok(_) => Invalid(why),
                    Err(unknown) => unknown,
                };
                let property = directory.find_writable(path).map_err(explain)?;
                (SetProperty::NAME, property_fields(property, &value)?)
            }
        };
        let Value::Object(fields) = fields else { unreachable!("each is written as an object") };
        self.ask(path, name, fields, timeout).map(drop)
    }

    /// [`Self::send`] for a message of any name. The fields of a type that the backend knows are
    /// checked, and entities may then be given by name.
    pub fn send_json(&self, name: &str, fields: Map<String, Value>) -> Result<(), RequestError> {
        Ok(self.post(MESSAGE, monotonic_ns(), &self.encode(name, fields)?, 0).map(drop)?)
    }

    /// As [`Self::send_json`], but waits for the outcome, and a refusal is an error.
    pub fn request_json(
        &self,
        name: &str,
        fields: Map<String, Value>,
        timeout: Duration,
    ) -> Result<Outcome, RequestError> {
        self.ask(name, name, fields, timeout)
    }

    fn ask(
        &self,
        what: &str,
        name: &str,
        fields: Map<String, Value>,
        timeout: Duration,
    ) -> Result<Outcome, RequestError> {
        let outcome = self.request_encoded(&self.encode(name, fields)?, timeout)?;
        outcome
            .refusal()
            .map_or(Ok(outcome), |_| Err(RequestError::Refused { what: what.into(), outcome }))
    }

    /// If the `entity` of a message is a drone's name, says that it cannot be.
    fn objection_to_a_drone(&self, fields: &Map<String, Value>) -> Option<String> {
        let name = fields.get("entity")?.as_str()?;
        self.with_swarms(|swarms| swarms.named(name).map(drop)).ok()??;
        Some(format!(
            "`{name}` is a drone, and takes no commands of its own; `formation.steer` moves one of a swarm"
        ))
    }

    fn encode(&self, name: &str, mut fields: Map<String, Value>) -> Result<Vec<u8>, RequestError> {
        if !is_valid_key(name) {
            return Err(Invalid(format!(
                "`{}` is not a dotted name without `*`",
                name.escape_debug()
            )));
        }
        if let Some(known) = self.message_types().iter().find(|known| known.name == name) {
            self.with_frame(|frame| known.conform(&mut fields, frame.entities))?
                .map_err(|why| Invalid(self.objection_to_a_drone(&fields).unwrap_or(why)))?;
        }
        Ok(encode_json(name, &fields).map_err(SendError::from)?)
    }
}

fn property_fields(
    Property { path, entity, info, .. }: &Property,
    value: &Value,
) -> Result<Value, RequestError> {
    let number =
        value.as_f64().or(value.as_bool().map(f64::from)).filter(|&number| info.admits(number));
    let number = number
        .ok_or_else(|| Invalid(format!("`{path}` takes {}, not {value}", info.describe_range())))?;
    Ok(json!({ "entity": entity.0, "property": info.name.as_str(), "value": number }))
}
