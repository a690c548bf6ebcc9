//! The attributes and the extended data of a recording, as its messages and snapshots change them.

use std::collections::BTreeMap;

use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AttributeChanged, EntityRemoved, Message, Packet, SetAttribute, SetData, encode_json,
};
use ironbird_world::store::{Datum, Key};
use serde::Deserialize;
use serde_json::{Map, Value};

/// An attribute is [`EntityId::SIM`]'s.
pub(super) type Stored = BTreeMap<(EntityId, Key), Datum>;

/// The part of a snapshot that has them.
#[derive(Deserialize)]
pub(super) struct InSnapshot {
    stored: Vec<Map<String, Value>>,
}

/// What a message does to one value.
pub(super) fn change_in(packet: &Packet<'_>) -> Option<SetData> {
    let entity = EntityId::SIM;
    match packet.name() {
        AttributeChanged::NAME => packet
            .decode()
            .ok()
            .map(|AttributeChanged { key, value }| SetData { entity, key, value }),
        SetAttribute::NAME => {
            packet.decode().ok().map(|SetAttribute { key, value }| SetData { entity, key, value })
        }
        _ => packet.decode().ok(),
    }
}

/// Whether [`note`] has a use for a message.
pub(super) fn is_changed_by(packet: &Packet<'_>) -> bool {
    [AttributeChanged::NAME, SetAttribute::NAME, SetData::NAME, EntityRemoved::NAME]
        .contains(&packet.name())
}

/// Takes a message that clients got.
pub(super) fn note(stored: &mut Stored, packet: &Packet<'_>) {
    if let Some(SetData { entity, key, value }) = change_in(packet) {
        match value {
            Some(value) => stored.insert((entity, key), value),
            None => stored.remove(&(entity, key)),
        };
    } else if let Ok(EntityRemoved { entity, .. }) = packet.decode() {
        stored.retain(|(owner, _), _| *owner != entity);
    }
}

impl InSnapshot {
    /// Each has the fields of the message that sets one.
    pub(super) fn into_stored(self) -> Stored {
        let mut stored = Stored::new();
        for wire in self.stored.iter().filter_map(|entry| encode_json(SetData::NAME, entry).ok()) {
            if let Ok(packet) = Packet::parse(&wire) {
                note(&mut stored, &packet);
            }
        }
        stored
    }
}
