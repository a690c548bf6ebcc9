//! The store's section of a snapshot.

use ironbird_bus::ClientId;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Reader, Writer};
use ironbird_world::store::{Datum, Key, StoreEntry, is_valid_key};

use super::{Claim, Store};
use crate::simulation::snapshot::read::{ReadResult, RestoreScope, ensure, records};
use crate::simulation::snapshot::write::{WriteResult, write_records};

const SECTION: &str = "stored";
/// A record takes at most this much more than its entry, for the names of its fields.
const RECORD_OVERHEAD_BYTES: usize = 64;

ironbird_world::message! {
    struct EntryRecord = "" {
        entity: EntityId,
        key: Key,
        value: Datum,
        owner: Option<u16>,
        refused: Option<u16>,
    }
}

/// Whether the entries of `entity` are the extended data of a local entity. Attributes and the data
/// of remote entities belong to the present clients, and not to the world.
fn is_local(entity: EntityId) -> bool {
    entity != EntityId::SIM && !entity.is_remote()
}

/// Whether a restore replaces the entries of `entity`.
fn is_in_scope(entity: EntityId, scope: RestoreScope) -> bool {
    scope == RestoreScope::Everything || is_local(entity)
}

/// The entries of a snapshot that are in the scope of its restore.
pub(crate) struct SavedStore(Vec<EntryRecord>);

impl SavedStore {
    pub(crate) fn read(
        snapshot: &Reader<'_>,
        capacity: usize,
        scope: RestoreScope,
    ) -> ReadResult<Self> {
        let mut entries = Vec::new();
        for record in records::<EntryRecord>(snapshot, SECTION)? {
            let record = record?;
            ensure(SECTION, is_valid_key(record.key.as_str()))?;
            if is_in_scope(record.entity, scope) {
                entries.push(record);
            }
            ensure(SECTION, entries.len() <= capacity)?;
        }
        Ok(Self(entries))
    }
}

impl Store {
    pub(crate) fn max_snapshot_bytes(&self) -> usize {
        self.capacity() * (size_of::<StoreEntry>() + RECORD_OVERHEAD_BYTES)
    }

    /// Writes one field.
    pub(crate) fn write_snapshot(&self, writer: &mut Writer<'_>) -> WriteResult {
        let records = self.used_indices().map(|index| {
            let StoreEntry { entity, key, value, .. } = self.entries[index];
            let claim = self.claims[index];
            EntryRecord {
                entity,
                key,
                value,
                owner: claim.owner.map(ClientId::to_bits),
                refused: claim.refused_writer.map(ClientId::to_bits),
            }
        });
        write_records(writer, SECTION, records)
    }

    /// Refuses entries that would not fit beside those which stay.
    pub(crate) fn check_snapshot(&self, saved: &SavedStore, scope: RestoreScope) -> ReadResult {
        let staying = self.used_entries().filter(|entry| !is_in_scope(entry.entity, scope));
        ensure(SECTION, staying.count() + saved.0.len() <= self.capacity())
    }

    /// Call this once the entities have been restored. The data of a local entity for which
    /// `has_entity` is false is left out.
    pub(crate) fn restore(
        &mut self,
        saved: &SavedStore,
        scope: RestoreScope,
        has_entity: impl Fn(EntityId) -> bool,
    ) {
        self.remove_entries_of(|entity| is_in_scope(entity, scope));
        for &EntryRecord { entity, key, value, owner, refused } in &saved.0 {
            if is_local(entity) && !has_entity(entity) {
                continue;
            }
            self.set(entity, key, Some(value));
            if let Some(index) = self.index_of(entity, key) {
                self.claims[index] = Claim {
                    owner: owner.map(ClientId::from_bits),
                    refused_writer: refused.map(ClientId::from_bits),
                };
            }
        }
    }
}
