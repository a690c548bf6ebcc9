//! The store: the loop's own copy of the attributes and of entities' extended data, and who owns
//! each attribute. An attribute is an entry whose entity is [`EntityId::SIM`].

mod display_commands;
pub(crate) mod known_entities;
mod messages;
pub(crate) mod snapshot;

use ironbird_bus::ClientId;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{AttributeChanged, AttributeConflict, Outcome, SetAttribute};
use ironbird_world::store::{Datum, Key, StoreEntry, is_valid_key};
use zerocopy::FromZeros;

use super::outbox::Outbox;

/// What an entry is found by. A vacant entry has the default, whose key is empty.
#[derive(Clone, Copy, Default, PartialEq)]
struct EntryKey {
    entity: EntityId,
    key: Key,
}

/// Who may write an attribute.
#[derive(Clone, Copy, Default)]
struct Claim {
    owner: Option<ClientId>,
    /// The last writer that was refused. Its conflict has been announced, and is not announced again.
    refused_writer: Option<ClientId>,
}

pub(crate) struct Store {
    entries: Vec<StoreEntry>,
    /// The keys of the entries that have ever been used. They are kept apart from the entries, so that
    /// a search walks few cache lines.
    keys: Vec<EntryKey>,
    claims: Vec<Claim>,
    /// The indices of the entries that the bus has yet to be given.
    changed: Vec<usize>,
}

impl Store {
    pub(crate) fn new(capacity: usize) -> Self {
        Self {
            entries: vec![StoreEntry::new_zeroed(); capacity],
            keys: Vec::with_capacity(capacity),
            claims: vec![Claim::default(); capacity],
            changed: Vec::with_capacity(capacity),
        }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.entries.len()
    }

    fn index_of(&self, entity: EntityId, key: Key) -> Option<usize> {
        self.keys.iter().position(|known| *known == EntryKey { entity, key })
    }

    pub(crate) fn get(&self, entity: EntityId, key: &str) -> Option<&Datum> {
        if key.is_empty() {
            return None;
        }
        let index = self.index_of(entity, Key::new(key).ok()?)?;
        Some(&self.entries[index].value)
    }

    /// The indices of the entries that are in use.
    fn used_indices(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.keys.len()).filter(|&index| self.keys[index].key != Key::default())
    }

    fn used_entries(&self) -> impl Iterator<Item = &StoreEntry> {
        self.used_indices().map(|index| &self.entries[index])
    }

    fn write_entry(&mut self, index: usize, entry: StoreEntry) {
        self.keys[index] = EntryKey { entity: entry.entity, key: entry.key };
        self.entries[index] = entry;
        if !self.changed.contains(&index) {
            self.changed.push(index);
        }
    }

    fn vacant_index(&mut self) -> Option<usize> {
        if let Some(index) = self.index_of(EntityId::SIM, Key::default()) {
            return Some(index);
        }
        if self.keys.len() == self.capacity() {
            return None;
        }
        self.keys.push(EntryKey::default());
        Some(self.keys.len() - 1)
    }

    /// Writes an entry, whoever owns it. With no `value`, it removes the entry.
    pub(crate) fn set(&mut self, entity: EntityId, key: Key, value: Option<Datum>) -> Outcome {
        if !is_valid_key(key.as_str()) {
            return Outcome::OutOfRange;
        }
        let existing = self.index_of(entity, key);
        if let Some(value) = value {
            let Some(index) = existing.or_else(|| self.vacant_index()) else {
                return Outcome::NoRoom;
            };
            self.write_entry(index, StoreEntry { entity, key, value, ..StoreEntry::new_zeroed() });
        } else if let Some(index) = existing {
            self.remove(index);
        }
        Outcome::Applied
    }

    fn remove(&mut self, index: usize) {
        self.write_entry(index, StoreEntry::new_zeroed());
        self.claims[index] = Claim::default();
    }

    /// Writes an attribute for `writer`, who then owns it, unless another client does.
    pub(crate) fn set_attribute(
        &mut self,
        writer: ClientId,
        request: SetAttribute,
        outbox: &mut Outbox,
    ) -> Outcome {
        let SetAttribute { key, value } = request;
        if let Some(index) = self.index_of(EntityId::SIM, key)
            && let Some(owner) = self.claims[index].owner
            && owner != writer
        {
            if self.claims[index].refused_writer.replace(writer) != Some(writer) {
                outbox.send(&AttributeConflict { key, owner: owner.seat(), writer: writer.seat() });
            }
            return Outcome::NotOwner;
        }
        if !is_valid_key(key.as_str()) {
            return Outcome::OutOfRange;
        }
        // Writing the same value again must not make it look newer than its last announcement.
        if self.get(EntityId::SIM, key.as_str()) != value.as_ref() {
            let outcome = self.set(EntityId::SIM, key, value);
            if outcome != Outcome::Applied {
                return outcome;
            }
            outbox.send(&AttributeChanged { key, value });
        }
        if let Some(index) = self.index_of(EntityId::SIM, key) {
            self.claims[index].owner = Some(writer);
        }
        Outcome::Applied
    }

    /// Ends the ownership of the clients that `is_lost` picks. Their values stay, for the next writer
    /// to take.
    pub(crate) fn release_claims(&mut self, is_lost: impl Fn(ClientId) -> bool) {
        for claim in &mut self.claims[..self.keys.len()] {
            if claim.owner.is_some_and(&is_lost) {
                *claim = Claim::default();
            }
        }
    }

    /// Removes the entries of the entities that `is_gone` picks.
    pub(crate) fn remove_entries_of(&mut self, is_gone: impl Fn(EntityId) -> bool) {
        for index in 0..self.keys.len() {
            let EntryKey { entity, key } = self.keys[index];
            if is_gone(entity) && key != Key::default() {
                self.remove(index);
            }
        }
    }

    /// Gives `publish` each entry that has changed since the last call, with its index.
    pub(crate) fn drain_changes(&mut self, mut publish: impl FnMut(usize, &StoreEntry)) {
        for index in self.changed.drain(..) {
            publish(index, &self.entries[index]);
        }
    }
}
