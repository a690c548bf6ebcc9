//! Brings a client's handlers up to date with the entities and attributes that exist.
//!
//! The loop announces each change as a message. A handler that starts late, or misses part of the
//! journal, is given messages of the same types that are made up here from the present state.

use std::collections::{BTreeMap, BTreeSet};

use ironbird_world::entity::{EntityId, EntityName};
use ironbird_world::message::{
    AttributeChanged, EntityDiscovered, EntityRemoved, MAX_MESSAGE_BYTES, Message, Packet,
};
use ironbird_world::store::{Key, StoreEntry};

use crate::frame::Frame;
use crate::segment::Segment;

/// A message that has been made up for this client's handlers.
pub(super) struct Announcement {
    /// The name of the message's type.
    pub(super) name: &'static str,
    pub(super) encoded: Vec<u8>,
}

impl Announcement {
    fn new<M: Message>(message: M) -> Option<Self> {
        let mut buffer = [0; MAX_MESSAGE_BYTES];
        let encoded = message.encode(&mut buffer).ok()?;
        Some(Self { name: M::NAME, encoded: encoded.into() })
    }
}

/// The entities and attributes that a client's handlers have been told exist.
#[derive(Default)]
pub(super) struct Announced {
    /// The run that they are of.
    instance: u64,
    entities: BTreeMap<EntityId, EntityName>,
    attributes: BTreeSet<Key>,
}

/// The store's entries that are attributes, as opposed to an entity's extended data.
fn attributes(segment: &Segment) -> impl Iterator<Item = StoreEntry> {
    segment.store_entries().filter(|entry| entry.entity == EntityId::SIM)
}

impl Announced {
    /// Takes note of `packet`, if it announces a change to the entities or attributes.
    pub(super) fn track(&mut self, packet: &Packet<'_>) {
        if let Ok(EntityDiscovered { entity, name, .. }) = packet.decode() {
            self.entities.insert(entity, name);
        } else if let Ok(EntityRemoved { entity, .. }) = packet.decode() {
            self.entities.remove(&entity);
        } else if let Ok(AttributeChanged { key, value }) = packet.decode() {
            if value.is_some() {
                self.attributes.insert(key);
            } else {
                self.attributes.remove(&key);
            }
        }
    }

    /// Announces all that exists as of `frame`.
    pub(super) fn announce_present(
        &mut self,
        segment: &Segment,
        frame: &Frame<'_>,
    ) -> Vec<Announcement> {
        self.instance = segment.instance();
        let mut announcements = Vec::new();
        for entity in frame.present_entities() {
            announcements.extend(Announcement::new(EntityDiscovered::from(entity)));
        }
        for entry in attributes(segment) {
            // A change after this frame is still to come in the journal.
            if entry.frame <= frame.info.sequence {
                let change = AttributeChanged { key: entry.key, value: Some(entry.value) };
                announcements.extend(Announcement::new(change));
            }
        }
        for announcement in &announcements {
            if let Ok(packet) = Packet::parse(&announcement.encoded) {
                self.track(&packet);
            }
        }
        announcements
    }

    /// Announces the removal of all that has gone without a message: in a gap of the journal, or
    /// with the previous backend.
    pub(super) fn announce_removed(
        &mut self,
        segment: &Segment,
        frame: &Frame<'_>,
    ) -> Vec<Announcement> {
        let is_same_run = self.instance == segment.instance();
        let remaining_keys: BTreeSet<Key> = if is_same_run {
            attributes(segment).map(|entry| entry.key).collect()
        } else {
            BTreeSet::new()
        };
        let mut announcements = Vec::new();
        let removed_entities =
            self.entities.extract_if(.., |&id, _| !is_same_run || frame.entity(id).is_none());
        for (entity, name) in removed_entities {
            announcements.extend(Announcement::new(EntityRemoved { entity, name }));
        }
        for key in self.attributes.extract_if(.., |key| !remaining_keys.contains(key)) {
            announcements.extend(Announcement::new(AttributeChanged { key, value: None }));
        }
        announcements
    }
}
