//! Setting values by path and sending messages by name, both as JSON. The command line, C and
//! Python all write through this file.

use std::time::Duration;

use ironbird_world::message::{
    Message, MessageType, Outcome, SetAttribute, SetData, SetProperty, encode_json,
};
use ironbird_world::property::{Directory, Property};
use ironbird_world::store::{Key, StorePath, is_valid_key};
use serde_json::{Map, Value, json};

use super::Client;
use super::paths::as_number;
use crate::error::RequestError::{self, Invalid};
use crate::error::SendError;
use crate::os::clock::{NO_WAIT, monotonic_ns};
use crate::ring_record::RecordKind;

/// The message that writes a path.
struct SetCommand {
    name: &'static str,
    fields: Map<String, Value>,
}

impl SetCommand {
    fn new<M: Message>(fields: Value) -> Self {
        let Value::Object(fields) = fields else { unreachable!("fields are written as an object") };
        Self { name: M::NAME, fields }
    }

    fn for_property(property: &Property, value: &Value) -> Result<Self, RequestError> {
        let Property { path, entity, info, .. } = property;
        let Some(number) = as_number(value).filter(|&number| info.admits(number)) else {
            return Err(Invalid(format!("`{path}` takes {}, not {value}", info.describe_range())));
        };
        let fields = json!({ "entity": entity.0, "property": info.name.as_str(), "value": number });
        Ok(Self::new::<SetProperty>(fields))
    }

    /// `target` is what `path` parses as.
    fn for_store(path: &str, target: StorePath<'_>, value: &Value) -> Result<Self, RequestError> {
        let StorePath { entity, key } = target;
        if !is_valid_key(key) || Key::new(key).is_err() {
            return Err(Invalid(format!(
                "`{path}`: a key is up to 64 bytes of dotted levels, without `*`"
            )));
        }
        Ok(match entity {
            None => Self::new::<SetAttribute>(json!({ "key": key, "value": value })),
            Some(entity) => {
                Self::new::<SetData>(json!({ "entity": entity, "key": key, "value": value }))
            }
        })
    }
}

impl Client {
    /// The types of message that the backend knows: the built-in ones and those of its plug-ins.
    pub fn message_types(&self) -> &[MessageType] {
        let parse = || serde_json::from_slice(self.segment().message_types()).unwrap_or_default();
        self.attachment.message_types.get_or_init(parse)
    }

    /// Writes any path, and returns once the loop has applied the value. Null removes an attribute
    /// or a value of extended data.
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
        let command = match StorePath::parse(path) {
            Some(target) => SetCommand::for_store(path, target, &value)?,
            None => SetCommand::for_property(self.find_writable(&directory, path)?, &value)?,
        };
        self.request_or_refusal(path, command.name, command.fields, timeout)?;
        Ok(())
    }

    fn find_writable<'a>(
        &self,
        directory: &'a Directory,
        path: &str,
    ) -> Result<&'a Property, RequestError> {
        let reason = match directory.find_writable(path) {
            Ok(property) => return Ok(property),
            Err(reason) => reason,
        };
        // The directory knows only properties. The path may be a drone's value, or a typo for a
        // path of any kind, and `get` knows them all.
        if self.get(path)?.contains_key(path) {
            Err(Invalid(format!("`{path}` is read-only")))
        } else {
            Err(Invalid(reason))
        }
    }

    /// Works as [`Self::send`], for a message of any name. If the backend knows the type, the
    /// fields are checked against it, and entities may be given by name.
    pub fn send_json(&self, name: &str, fields: Map<String, Value>) -> Result<(), RequestError> {
        let read_ns = monotonic_ns();
        let encoded = self.encode_checked(name, fields)?;
        self.submit(RecordKind::Message, read_ns, &encoded, NO_WAIT)?;
        Ok(())
    }

    /// Works as [`Self::send_json`], but waits for the outcome. A refusal is an error.
    pub fn request_json(
        &self,
        name: &str,
        fields: Map<String, Value>,
        timeout: Duration,
    ) -> Result<Outcome, RequestError> {
        self.request_or_refusal(name, name, fields, timeout)
    }

    /// Sends a request, and turns a refusal into an error that speaks of `subject`.
    fn request_or_refusal(
        &self,
        subject: &str,
        name: &str,
        fields: Map<String, Value>,
        timeout: Duration,
    ) -> Result<Outcome, RequestError> {
        let outcome = self.request_encoded(&self.encode_checked(name, fields)?, timeout)?;
        if outcome.refusal().is_some() {
            return Err(RequestError::Refused { what: subject.into(), outcome });
        }
        Ok(outcome)
    }

    /// Encodes a message, after checking its fields if the backend knows its type.
    fn encode_checked(
        &self,
        name: &str,
        mut fields: Map<String, Value>,
    ) -> Result<Vec<u8>, RequestError> {
        if !is_valid_key(name) {
            return Err(Invalid(format!(
                "`{}` is not a dotted name without `*`",
                name.escape_debug()
            )));
        }
        if let Some(known) = self.message_types().iter().find(|known| known.name == name)
            && let Err(reason) =
                self.with_frame(|frame| known.conform(&mut fields, frame.entities))?
        {
            return Err(Invalid(self.explain_drone_as_entity(&fields).unwrap_or(reason)));
        }
        Ok(encode_json(name, &fields).map_err(SendError::from)?)
    }

    /// If the field `entity` names a drone, explains why it cannot. The usual error would only say
    /// that there is no such entity.
    fn explain_drone_as_entity(&self, fields: &Map<String, Value>) -> Option<String> {
        let name = fields.get("entity")?.as_str()?;
        let is_drone = self.with_swarms(|swarms| swarms.named(name).is_some()).ok()?;
        if !is_drone {
            return None;
        }
        Some(format!(
            "`{name}` is a drone, and takes no commands of its own; `formation.steer` moves one of a swarm"
        ))
    }
}
