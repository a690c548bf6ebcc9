//! Tells a replay's clients of changes to entities and to stored values.
//!
//! These messages are made from the difference between one published frame and the next, and not
//! taken from the recording, so that they are right after a seek too.

use std::collections::BTreeMap;

use ironbird_bus::Backend;
use ironbird_world::entity::{EntityId, EntityName, EntityState};
use ironbird_world::message::{
    Answer, AttributeChanged, ClientLeft, EntityChanged, EntityDiscovered, EntityRemoved,
    MAX_MESSAGE_BYTES, Message, Packet,
};
use ironbird_world::store::StoreEntry;
use zerocopy::FromZeros;

use crate::recording::stored::{StoredKey, StoredValues};

/// The recorded messages that are not raised again.
const NOT_REPLAYED: [&str; 6] = [
    EntityDiscovered::NAME,
    EntityChanged::NAME,
    EntityRemoved::NAME,
    AttributeChanged::NAME,
    // These two would be taken to be about the replay's own clients and their requests.
    ClientLeft::NAME,
    Answer::NAME,
];

/// An entity is the same one in two frames if it has both the same id and the same name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EntityKey {
    id: EntityId,
    name: EntityName,
}

impl EntityKey {
    fn of(entity: &EntityState) -> Self {
        Self { id: entity.id, name: entity.name }
    }
}

/// What clients have been told so far.
#[derive(Default)]
pub(super) struct Announcer {
    entities: Vec<EntityState>,
    stored: StoredValues,
}

fn raise(backend: &mut Backend, message: &impl Message) {
    if let Ok(wire) = message.encode(&mut [0; MAX_MESSAGE_BYTES]) {
        backend.raise(None, wire);
    }
}

/// Raises a message of the recording again, unless it is one that a replay leaves out.
pub(super) fn replay_message(backend: &mut Backend, wire: &[u8]) {
    if wire.len() <= MAX_MESSAGE_BYTES
        && let Ok(packet) = Packet::parse(wire)
        && !NOT_REPLAYED.contains(&packet.name())
    {
        backend.raise(None, wire);
    }
}

impl Announcer {
    /// Announces the entities that have gone, and then those that have come or changed.
    pub(super) fn announce_entities(&mut self, backend: &mut Backend, entities: &[EntityState]) {
        let mut unmatched: BTreeMap<_, _> =
            self.entities.iter().map(|entity| (EntityKey::of(entity), entity)).collect();
        let mut earlier_states = Vec::with_capacity(entities.len());
        for entity in entities {
            earlier_states.push(unmatched.remove(&EntityKey::of(entity)));
        }
        for gone in unmatched.into_keys() {
            raise(backend, &EntityRemoved { entity: gone.id, name: gone.name });
        }
        for (entity, earlier) in entities.iter().zip(earlier_states) {
            match earlier {
                None => raise(backend, &EntityDiscovered::from(entity)),
                Some(earlier) if EntityChanged::from(earlier) != EntityChanged::from(entity) => {
                    raise(backend, &EntityChanged::from(entity))
                }
                Some(_) => {}
            }
        }
        entities.clone_into(&mut self.entities);
    }

    /// Announces the attributes that have changed, and writes all the values to the bus's store,
    /// which has room for `max_entries`.
    pub(super) fn announce_stored(
        &mut self,
        backend: &mut Backend,
        stored: &StoredValues,
        max_entries: usize,
    ) {
        if self.stored == *stored {
            return;
        }
        let earlier = std::mem::replace(&mut self.stored, stored.clone());
        let removed = earlier.keys().filter(|name| !stored.contains_key(name));
        for name in removed.chain(stored.keys()) {
            let value = stored.get(name);
            if name.entity == EntityId::SIM && earlier.get(name) != value {
                raise(backend, &AttributeChanged { key: name.key, value: value.copied() });
            }
        }

        let mut values = stored.iter();
        for index in 0..earlier.len().max(stored.len()).min(max_entries) {
            let empty = StoreEntry::new_zeroed();
            let entry = match values.next() {
                Some((&StoredKey { entity, key }, &value)) => {
                    StoreEntry { entity, key, value, ..empty }
                }
                None => empty,
            };
            backend.write_store_entry(index, &entry);
        }
    }
}
