//! The attributes and the extended data of a recording, as its messages and snapshots change them.

use std::collections::BTreeMap;

use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AttributeChanged, EntityRemoved, Message, Packet, SetAttribute, SetData, encode_json,
};
use ironbird_world::store::{Datum, Key};
use serde::Deserialize;
use serde_json::{Map, Value};

/// The name of a stored value. An attribute belongs to [`EntityId::SIM`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StoredKey {
    pub(super) entity: EntityId,
    pub(super) key: Key,
}

pub(super) type StoredValues = BTreeMap<StoredKey, Datum>;

/// The part of a snapshot that has the stored values. Each has the fields of a [`SetData`].
#[derive(Deserialize)]
struct SnapshotStore {
    stored: Vec<Map<String, Value>>,
}

/// The change that a message makes to one stored value, if it makes one.
pub(super) fn change_in(packet: &Packet<'_>) -> Option<SetData> {
    let entity = EntityId::SIM;
    match packet.name() {
        AttributeChanged::NAME => {
            let AttributeChanged { key, value } = packet.decode().ok()?;
            Some(SetData { entity, key, value })
        }
        SetAttribute::NAME => {
            let SetAttribute { key, value } = packet.decode().ok()?;
            Some(SetData { entity, key, value })
        }
        _ => packet.decode().ok(),
    }
}

/// Whether [`apply_message`] may change anything for this message.
pub(super) fn affects_stored_values(packet: &Packet<'_>) -> bool {
    [AttributeChanged::NAME, SetAttribute::NAME, SetData::NAME, EntityRemoved::NAME]
        .contains(&packet.name())
}

/// Updates `stored` by a message that was delivered to the clients.
pub(super) fn apply_message(stored: &mut StoredValues, packet: &Packet<'_>) {
    if let Some(SetData { entity, key, value }) = change_in(packet) {
        match value {
            Some(value) => stored.insert(StoredKey { entity, key }, value),
            None => stored.remove(&StoredKey { entity, key }),
        };
    } else if let Ok(EntityRemoved { entity, .. }) = packet.decode() {
        stored.retain(|stored_key, _| stored_key.entity != entity);
    }
}

/// Reads the stored values from the JSON of a snapshot, unless it is damaged.
pub(super) fn values_in_snapshot(json: &[u8]) -> Option<StoredValues> {
    let snapshot: SnapshotStore = serde_json::from_slice(json).ok()?;
    let mut stored = StoredValues::new();
    for fields in &snapshot.stored {
        if let Ok(wire) = encode_json(SetData::NAME, fields)
            && let Ok(packet) = Packet::parse(&wire)
        {
            apply_message(&mut stored, &packet);
        }
    }
    Some(stored)
}
