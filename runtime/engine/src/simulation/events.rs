//! The scenario's `[event.NAME]` sections: properties that are set, and messages that are sent, at a given time.

use ironbird_world::config::{KeyError, leaves, require, unknown};
use ironbird_world::entity::EntityId;
use ironbird_world::message::{MessageType, Packet, encode_json, is_announcement};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::{Table, Value};

use super::Simulation;

/// One `[event.NAME]` section.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventConfig {
    /// After the start, and after each reset.
    at_s: f64,
    /// Properties by their paths, with the values that they are given.
    #[serde(default)]
    #[schemars(with = "ironbird_world::config::AnyTable")]
    set: Table,
    /// Each has the name of a `message`, and its fields.
    #[serde(default)]
    send: Vec<serde_json::Map<String, serde_json::Value>>,
}

pub(super) struct Event {
    /// Counted from the start, or from the last reset.
    frame: u64,
    action: Action,
}

enum Action {
    Write { entity: EntityId, slot: usize, value: f64 },
    Send(Vec<u8>),
}

impl Simulation {
    /// Adds an event before the run, once the entities and formations are there. It may send messages of `types`.
    pub fn add_event(
        &mut self,
        config: &EventConfig,
        types: &[MessageType],
    ) -> Result<(), KeyError> {
        require("at_s", config.at_s, 0.0..=1e9)?;
        if config.set.is_empty() && config.send.is_empty() {
            return Err(KeyError::here("an event needs `set` or `send`"));
        }
        let frame = (config.at_s * f64::from(self.rate_hz)).round() as u64;
        let writes = leaves(&config.set).into_iter().map(|(key, value)| {
            self.write_of(&key.join("."), value)
                .map_err(|error| error.within(&key).within(&["set"]))
        });
        let sends = config.send.iter().enumerate().map(|(index, fields)| {
            self.send_of(fields.clone(), types)
                .map_err(|why| KeyError::here(why).within(&["send", &format!("[{index}]")]))
        });
        for action in writes.chain(sends).collect::<Result<Vec<_>, _>>()? {
            self.events.insert(
                self.events.partition_point(|other| other.frame <= frame),
                Event { frame, action },
            );
        }
        Ok(())
    }

    fn send_of(
        &self,
        mut fields: serde_json::Map<String, serde_json::Value>,
        types: &[MessageType],
    ) -> Result<Action, String> {
        let name = fields
            .remove("message")
            .ok_or("this table needs the key `message`, such as \"formation.set\"")?;
        let (name, sendable) = (
            name.as_str().unwrap_or_default(),
            types.iter().filter(|known| !is_announcement(&known.name)),
        );
        let found = sendable.clone().find(|known| known.name == name);
        let states: Vec<_> = self.entities.iter().map(|entity| entity.state).collect();
        found
            .ok_or_else(|| unknown("message", name, sendable.map(|known| &*known.name)))?
            .conform(&mut fields, &states)?;
        let bytes = encode_json(name, &fields).map_err(|why| why.to_string())?;
        match Packet::parse(&bytes)
            .and_then(|packet| packet.decode())
            .map(|request| self.pattern_asked(&request))
        {
            Ok(Err(outcome)) => Err(outcome.refusal().unwrap_or_default().into()),
            _ => Ok(Action::Send(bytes)),
        }
    }

    fn write_of(&self, path: &str, value: &Value) -> Result<Action, KeyError> {
        let (owner, name) = path.split_once('.').unwrap_or((path, ""));
        let all = || {
            let entities =
                self.entities.iter().map(|e| (e.state.name.as_str(), e.state.id, &e.board));
            entities.chain([("sim", EntityId::SIM, &self.board)])
        };
        let missing = || KeyError::here(unknown("entity", owner, all().map(|one| one.0)));
        let (_, entity, board) = all().find(|one| one.0 == owner).ok_or_else(missing)?;
        let (slot, value) = board.assignment(name, value)?;
        Ok(Action::Write { entity, slot, value })
    }

    /// The events may have been edited since `next` was noted, so it only decides among those
    /// of this very frame.
    pub(super) fn resume_events(&mut self, elapsed: u64, next: usize) {
        let past = self.events.partition_point(|event| event.frame < elapsed);
        let due = self.events.partition_point(|event| event.frame <= elapsed);
        (self.elapsed, self.next_event) = (elapsed, next.clamp(past, due));
    }

    /// The messages that events will send in the next frame, or in the `frames` after it.
    pub(super) fn event_messages_within(&self, frames: u64) -> impl Iterator<Item = &[u8]> {
        let coming = self.events.iter().skip(self.next_event);
        let due = coming.take_while(move |event| event.frame <= self.elapsed + frames);
        due.filter_map(|event| match &event.action {
            Action::Send(message) => Some(&message[..]),
            Action::Write { .. } => None,
        })
    }

    /// Makes the writes that are due, as `property.set` would, and sends the messages.
    pub(super) fn run_events(&mut self) {
        while let Some(event) =
            self.events.get(self.next_event).filter(|event| event.frame <= self.elapsed)
        {
            self.next_event += 1;
            let (entity, slot, value) = match event.action {
                Action::Write { entity, slot, value } => (entity, slot, value),
                Action::Send(ref message) => {
                    self.shared.outbox.send_encoded(message);
                    continue;
                }
            };
            let Ok(board) = self.board_of(entity) else { continue };
            let control = board.controls.iter_mut().find(|control| control.slot == slot);
            control.into_iter().for_each(|control| _ = control.set(&mut board.values[slot], value));
        }
    }
}
