//! Publishes the local entities and their extended data, and turns clients' messages into events.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironbird_bus::{Client, Frame, monotonic_ns};
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    Comment, Packet, RadioSignal, RadioTransmitter, SetData, Start, Stop,
};
use ironbird_world::remote::Address;
use ironbird_world::store::{Datum, Key};
use tracing::warn;

use super::event::{ALL_SIMULATORS, DataItem, Event, EventKind, NO_ADDRESS, RunCommand};
use super::identity::SharedIdentity;
use super::local_entities::LocalEntities;
use super::radio::LocalRadios;
use super::settings::Settings;
use super::shot::{GENERIC_MUNITION, ShotMessage, munition_type};
use super::timestamp::utc_now_ns;
use super::transport::Transport;

/// Only this many doubtful shots get a warning, and as many radio messages. All are counted.
const MAX_WARNINGS: u64 = 3;
/// This is SISO-REF-010's "recess".
const DEFAULT_STOP_REASON: u8 = 1;
/// Data that answers no request has this id.
const UNSOLICITED: u32 = 0;

/// The name of one value of an entity's extended data.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct DataKey {
    pub(super) entity: EntityId,
    pub(super) key: Key,
}

pub(super) struct Outbound {
    settings: Arc<Settings>,
    pub(super) entities: LocalEntities,
    /// How many shots lacked a munition's type or a position.
    pub(super) incomplete_shots: u64,
    radios: LocalRadios,
    /// How many messages for local radios could not be sent.
    pub(super) bad_radio_messages: u64,
    /// The local entities' extended data, as other simulators have it.
    published_data: BTreeMap<DataKey, Datum>,
    /// When all of that data was last sent.
    data_heartbeat_ns: u64,
    /// The last number that was given to a shot or a request.
    last_serial: u16,
}

/// The time of a frame on the monotonic clock. The draft from before the first frame has none.
fn time_of(frame: &Frame<'_>) -> u64 {
    if frame.info.deadline_ns > 0 { frame.info.deadline_ns } else { monotonic_ns() }
}

impl Outbound {
    pub(super) fn new(settings: Arc<Settings>, identity: SharedIdentity) -> Self {
        Self {
            entities: LocalEntities::new(settings.clone(), identity),
            settings,
            incomplete_shots: 0,
            radios: LocalRadios::default(),
            bad_radio_messages: 0,
            published_data: BTreeMap::new(),
            data_heartbeat_ns: 0,
            last_serial: 0,
        }
    }

    /// Sends the states that the newest frame makes due, and withdraws the entities that it lacks.
    pub(super) fn publish_entities(&mut self, client: &mut Client, transport: &mut dyn Transport) {
        let Ok(directory) = client.directory() else { return };
        let Ok(frame) = client.frame() else { return };
        let time_ns = time_of(&frame);
        // Whoever has asked for an entity's state lacks its data too.
        if self.entities.has_requests() {
            self.data_heartbeat_ns = 0;
        }
        self.switch_off_radios(|id| id != EntityId::SIM && frame.entity(id).is_none(), transport);
        let mut states = Vec::new();
        for entity in frame.entities.iter().take_while(|entity| !entity.id.is_remote()) {
            let property = |name: &str| frame.value(directory.of(entity.id, name)?);
            if let Some(state) = self.entities.take_due_state(entity, &property, time_ns) {
                states.push(state);
            }
        }
        states.extend(self.entities.withdraw(|id| frame.entity(id).is_none(), time_ns));
        transport.send_states(&states, time_ns);
    }

    /// Takes all the local entities out of the exercise.
    pub(super) fn withdraw_entities(&mut self, client: &mut Client, transport: &mut dyn Transport) {
        let Ok(frame) = client.frame() else { return };
        let time_ns = time_of(&frame);
        self.switch_off_radios(|_| true, transport);
        transport.send_states(&self.entities.withdraw(|_| true, time_ns), time_ns);
    }

    fn switch_off_radios(
        &mut self,
        is_gone: impl Fn(EntityId) -> bool,
        transport: &mut dyn Transport,
    ) {
        for transmitter in self.radios.switch_off(is_gone) {
            if let Some(event) = self.transmitter_event(transmitter) {
                transport.send_event(&event);
            }
        }
    }

    /// An antenna that has no position of its own is where its entity is.
    fn transmitter_event(&self, mut transmitter: RadioTransmitter) -> Option<Event> {
        let entity = transmitter.entity;
        if transmitter.position_ecef_m.is_none() {
            transmitter.position_ecef_m =
                self.entities.reckoned_position_ecef_m(entity, monotonic_ns());
        }
        let sender = self.entities.address_of(entity)?;
        Some(Event { sender, recipient: ALL_SIMULATORS, kind: EventKind::Transmitter(transmitter) })
    }

    /// Sends the extended data that has changed. At each heartbeat it sends all of it, and the radios'
    /// states, for simulators that joined late or lost a packet.
    pub(super) fn publish_data(
        &mut self,
        client: &Client,
        transport: &mut dyn Transport,
        now_ns: u64,
    ) {
        let current: BTreeMap<_, _> = client
            .store_entries()
            .filter(|entry| entry.entity != EntityId::SIM && !entry.entity.is_remote())
            .map(|entry| (DataKey { entity: entry.entity, key: entry.key }, entry.value))
            .collect();
        let is_heartbeat =
            (now_ns - self.data_heartbeat_ns) as f64 / 1e9 >= self.settings.heartbeat_s;
        if is_heartbeat {
            self.data_heartbeat_ns = now_ns;
            for transmitter in self.radios.transmitters() {
                if let Some(event) = self.transmitter_event(transmitter.clone()) {
                    transport.send_event(&event);
                }
            }
        }
        for (name, value) in &current {
            if is_heartbeat || self.published_data.get(name) != Some(value) {
                self.send_data(transport, *name, Some(*value));
            }
        }
        for name in self.published_data.keys() {
            if !current.contains_key(name) {
                self.send_data(transport, *name, None);
            }
        }
        self.published_data = current;
    }

    fn send_data(&self, transport: &mut dyn Transport, name: DataKey, value: Option<Datum>) {
        let Some(sender) = self.entities.published_address(name.entity) else { return };
        let items = vec![DataItem { key: name.key, value }];
        let kind = EventKind::Data { request_id: UNSOLICITED, items };
        transport.send_event(&Event { sender, recipient: ALL_SIMULATORS, kind });
    }

    /// The event that another client's message calls for, if it calls for one.
    pub(super) fn event_for(&mut self, packet: &Packet<'_>, client: &mut Client) -> Option<Event> {
        if packet.name().starts_with("radio.") {
            return self.radio_event(packet).unwrap_or_else(|problem| {
                self.bad_radio_messages += 1;
                if self.bad_radio_messages <= MAX_WARNINGS {
                    warn!("a `{}` is not sent, because {problem}", packet.name());
                }
                None
            });
        }
        let frame = client.frame().ok()?;
        let serial = self.last_serial.checked_add(1).unwrap_or(1);
        let event = if let Some(shot) = ShotMessage::decode(packet) {
            self.shot_event(&shot, &frame, serial)?
        } else if let Ok(data) = packet.decode::<SetData>() {
            self.set_data_event(&data, &frame, serial)?
        } else {
            Event {
                sender: self.settings.run_address(),
                recipient: ALL_SIMULATORS,
                kind: broadcast_for(packet, serial)?,
            }
        };
        self.last_serial = serial;
        Some(event)
    }

    /// A message that has a `from` is another simulator's, and is not sent.
    fn radio_event(&mut self, packet: &Packet<'_>) -> Result<Option<Event>, &'static str> {
        if let Ok(transmitter @ RadioTransmitter { from: None, .. }) = packet.decode() {
            self.radios.keep(&transmitter)?;
            return Ok(self.transmitter_event(transmitter));
        }
        if let Ok(piece @ RadioSignal { from: None, .. }) = packet.decode()
            && let Some(signal) = self.radios.add_piece(&piece)?
            && let Some(sender) = self.entities.address_of(piece.entity)
        {
            let kind = EventKind::Signal(signal);
            return Ok(Some(Event { sender, recipient: ALL_SIMULATORS, kind }));
        }
        Ok(None)
    }

    /// The address of a local entity, or of a remote one that came by this protocol.
    fn address_of(&self, id: EntityId, frame: &Frame<'_>) -> Option<Address> {
        if !id.is_remote() {
            return self.entities.address_of(id);
        }
        let identity = frame.remote_id(frame.entity(id)?)?;
        (identity.protocol == self.settings.protocol).then_some(identity.address)
    }

    /// Only a remote entity's data is set by an event. A local entity's is published as it changes.
    fn set_data_event(&self, data: &SetData, frame: &Frame<'_>, serial: u16) -> Option<Event> {
        if !data.entity.is_remote() {
            return None;
        }
        let items = vec![DataItem { key: data.key, value: data.value }];
        Some(Event {
            sender: self.settings.run_address(),
            recipient: self.address_of(data.entity, frame)?,
            kind: EventKind::SetData { request_id: serial.into(), items },
        })
    }

    /// Only the shots of local entities are sent.
    fn shot_event(
        &mut self,
        message: &ShotMessage,
        frame: &Frame<'_>,
        serial: u16,
    ) -> Option<Event> {
        let fire = &message.fire;
        let sender = self.address_of(fire.entity, frame)?;
        if !self.settings.is_local(sender) {
            return None;
        }
        let recipient =
            fire.target.and_then(|target| self.address_of(target, frame)).unwrap_or(NO_ADDRESS);

        let position = fire
            .position_ecef_m
            .or_else(|| self.entities.reckoned_position_ecef_m(fire.entity, monotonic_ns()));
        let Some(position_ecef_m) = position else {
            self.report_incomplete_shot(
                "cannot send a shot that has neither an entity nor a position",
            );
            return None;
        };
        let munition = munition_type(&self.settings, fire.munition.as_str());
        if munition.is_none() {
            self.report_incomplete_shot(&format!(
                "sends `{}` as a munition of no particular type; give it one in `{}.munitions`",
                fire.munition.as_str().escape_debug(),
                self.settings.protocol.name()
            ));
        }
        let shot = message.to_shot(munition.unwrap_or(GENERIC_MUNITION), position_ecef_m, serial);
        Some(Event { sender, recipient, kind: EventKind::Shot(shot) })
    }

    fn report_incomplete_shot(&mut self, problem: &str) {
        self.incomplete_shots += 1;
        if self.incomplete_shots <= MAX_WARNINGS {
            warn!("{} {problem}", self.settings.protocol.name().to_uppercase());
        }
    }
}

/// The start, the stop or the comment that a message calls for. A message that has a `from` came
/// from another simulator and is met again in a replay, so it is not sent.
fn broadcast_for(packet: &Packet<'_>, serial: u16) -> Option<EventKind> {
    if let Ok(Comment { from: None, text }) = packet.decode() {
        return Some(EventKind::Comment(text.to_string()));
    }
    let command = if let Ok(Start { from: None }) = packet.decode() {
        RunCommand::Start
    } else if let Ok(Stop { from: None, reason }) = packet.decode() {
        RunCommand::Stop { reason: reason.unwrap_or(DEFAULT_STOP_REASON) }
    } else {
        return None;
    };
    Some(EventKind::RunControl { request_id: serial.into(), at_utc_ns: utc_now_ns(), command })
}
