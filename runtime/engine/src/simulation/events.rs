//! The scenario's `[event.NAME]` sections: properties that are set, and messages that are sent, at a given time.

use ironbird_bus::ClientId;
use ironbird_world::Text;
use ironbird_world::config::{KeyError, leaves, require, unknown};
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    CreateEntity, DISPLAY_COMMANDS, DisplayAddress, EventRefused, MAX_MESSAGE_BYTES, Message,
    MessageType, Outcome, Packet, RemoveEntity, SetAttribute, SetData, SetProperty, encode_json,
    is_announcement,
};
use ironbird_world::property::PropertyName;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::{Table, Value};

use super::{DECLARED, Simulation, WAITING, WIND};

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

impl EventConfig {
    /// Whether it creates an entity of this type.
    pub fn creates(&self, type_name: &str) -> bool {
        let is =
            |value: Option<&serde_json::Value>, word: &str| value.is_some_and(|own| own == word);
        self.send.iter().any(|fields| {
            is(fields.get("message"), CreateEntity::NAME) && is(fields.get("type"), type_name)
        })
    }

    /// Takes out its commands to the recorder. False if it then does nothing.
    pub fn leave_out_recording(&mut self) -> bool {
        self.send.retain(|fields| {
            let name = fields.get("message").and_then(|name| name.as_str());
            !name.is_some_and(|name| name.starts_with("recording."))
        });
        !(self.set.is_empty() && self.send.is_empty())
    }
}

/// One thing that an event does.
pub(super) struct Event {
    /// Counted from the start, or from the last reset.
    frame: u64,
    action: Action,
    pub(super) record: EventRecord,
}

enum Action {
    Write { entity: EntityId, property: PropertyName, value: f64 },
    Send(Vec<u8>),
}

impl Action {
    fn subject(&self) -> Option<EntityId> {
        match self {
            Self::Write { entity, .. } => Some(*entity),
            Self::Send(message) => Packet::parse(message).ok()?.entity(),
        }
    }
}

/// What has come, in this run, of one thing that an event does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EventRecord {
    /// The event's name.
    pub event: String,
    /// The type of the message, or the path of the property.
    pub command: String,
    /// When it is due.
    pub at_s: f64,
    /// Whether that time has come.
    pub has_come: bool,
    /// Why it was refused, if it ever was.
    pub refusal: Option<Outcome>,
}

/// TOML has no null, so that is what has become of a number that is not finite.
fn has_null(value: &serde_json::Value) -> bool {
    match value {
        serde_json::Value::Array(items) => items.iter().any(has_null),
        serde_json::Value::Object(fields) => fields.values().any(has_null),
        other => other.is_null(),
    }
}

impl Simulation {
    /// Adds an event before the run, once the entities and formations are there. It may send messages of `types`.
    pub fn add_event(
        &mut self,
        name: &str,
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
        for (command, action) in writes.chain(sends).collect::<Result<Vec<_>, _>>()? {
            let record = EventRecord {
                event: name.into(),
                command,
                at_s: config.at_s,
                has_come: false,
                refusal: None,
            };
            let place = self.events.partition_point(|other| other.frame <= frame);
            self.events.insert(place, Event { frame, action, record });
        }
        Ok(())
    }

    fn send_of(
        &self,
        mut fields: serde_json::Map<String, serde_json::Value>,
        types: &[MessageType],
    ) -> Result<(String, Action), String> {
        if let Some((field, _)) = fields.iter().find(|(_, value)| has_null(value)) {
            return Err(format!("`{}` has a number that is not finite", field.escape_debug()));
        }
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
            _ => Ok((name.into(), Action::Send(bytes))),
        }
    }

    fn write_of(&self, path: &str, value: &Value) -> Result<(String, Action), KeyError> {
        let (owner, name) = path.split_once('.').unwrap_or((path, ""));
        let all = || {
            let entities =
                self.entities.iter().map(|e| (e.state.name.as_str(), e.state.id, &e.board));
            entities.chain([("sim", EntityId::SIM, &self.board)])
        };
        let missing = || KeyError::here(unknown("entity", owner, all().map(|one| one.0)));
        let (_, entity, board) = all().find(|one| one.0 == owner).ok_or_else(missing)?;
        let (_, value) = board.assignment(name, value)?;
        Ok((path.into(), Action::Write { entity, property: Text::clipped(name), value }))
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
        while self.events.get(self.next_event).is_some_and(|event| event.frame <= self.elapsed) {
            let rank = self.next_event;
            self.next_event += 1;
            self.events[rank].record.has_come = true;
            if let Some(refusal) = self.refusal_of_node(self.events[rank].action.subject()) {
                self.note_event_outcome(rank, refusal);
            }
            let outcome = match self.events[rank].action {
                Action::Write { entity, property, value } => {
                    self.set_property(self.bearer_of(entity), property, value)
                }
                Action::Send(ref message) => match self.shared.outbox.send_for_event(rank, message)
                {
                    true => continue,
                    false => Outcome::NoRoom,
                },
            };
            self.note_event_outcome(rank, outcome);
        }
    }

    pub(super) fn note_event_outcome(&mut self, rank: usize, outcome: Outcome) {
        if outcome.refusal().is_some() {
            let record = &mut self.events[rank].record;
            record.refusal = Some(outcome);
            let event = Text::clipped(&record.event);
            let command = Text::clipped(&record.command);
            self.shared.outbox.send(&EventRefused { event, command, outcome });
        }
    }

    /// Each thing that the events do, in the order in which they are due.
    pub fn event_records(&self) -> impl Iterator<Item = &EventRecord> {
        self.events.iter().map(|event| &event.record)
    }

    /// For a reset: takes back what the events so far have done to things that a reset otherwise
    /// leaves alone, so that the next flight starts as the first did.
    pub(super) fn undo_events(&mut self) {
        let mut buffer = [0; MAX_MESSAGE_BYTES];
        for rank in (0..self.next_event).rev() {
            match &self.events[rank].action {
                &Action::Write { entity: EntityId::SIM, property, .. } => self.undo_write(property),
                Action::Write { .. } => {}
                Action::Send(message) => {
                    let copy = &mut buffer[..message.len()];
                    copy.copy_from_slice(message);
                    if let Ok(packet) = Packet::parse(copy) {
                        self.undo_message(&packet);
                    }
                }
            }
        }
    }

    fn undo_write(&mut self, property: PropertyName) {
        let board = &mut self.board;
        let control = board.controls.iter().find(|control| control.info.name == property);
        // What comes before the wind says how the run goes, and is no part of the flight.
        if let Some(slot) = control.map(|control| control.slot)
            && (WIND..DECLARED).contains(&slot)
            && slot != WAITING
        {
            board.values[slot] = board.initial[slot];
        }
    }

    fn undo_message(&mut self, packet: &Packet<'_>) {
        if let Ok(SetProperty { entity: EntityId::SIM, property, .. }) = packet.decode() {
            self.undo_write(property);
        } else if let Ok(CreateEntity { name, .. }) = packet.decode() {
            let created = self.entities.iter().find(|entity| entity.state.name == name);
            if let Some(id) =
                created.filter(|entity| !entity.is_the_scenarios()).map(|entity| entity.state.id)
            {
                // It has just been found.
                let _ = self.remove(id);
            }
        } else if let Ok(RemoveEntity { entity }) = packet.decode() {
            self.reinstate(entity);
        } else if let Ok(SetAttribute { key, .. }) = packet.decode() {
            let removal = SetAttribute { key, value: None };
            self.shared.store.set_attribute(ClientId::LOOP, removal, &mut self.shared.outbox);
        } else if let Ok(SetData { entity, key, .. }) = packet.decode() {
            self.shared.store.set(self.bearer_of(entity), key, None);
        } else if packet.name().starts_with(DISPLAY_COMMANDS)
            && let Ok(address) = DisplayAddress::of(packet)
        {
            self.forget_display_commands(|name, own| name == packet.name() && *own == address);
        }
    }
}
