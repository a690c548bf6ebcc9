//! Keeps a client's directory of properties for as long as the frames have the same entities.

use std::cell::RefCell;
use std::sync::Arc;

use ironbird_world::entity::{EntityId, EntityName, EntityState};
use ironbird_world::property::{Catalogue, Directory};

use crate::frame::Frame;
use crate::segment::Segment;

/// All that a directory takes from one entity, or from all the remote entities together. A
/// restored snapshot can bring back any of it, so the id alone would not do.
#[derive(Clone, Copy, PartialEq)]
enum CacheKey {
    Local {
        id: EntityId,
        schema: u32,
        name: EntityName,
    },
    /// A remote entity keeps its name, and a new one always comes last. So the last one and their
    /// number stand for them all.
    Remotes {
        count: usize,
        last_id: EntityId,
        last_name: EntityName,
    },
}

fn cache_keys(entities: &[EntityState]) -> impl Iterator<Item = CacheKey> {
    let local_count = entities.partition_point(|entity| !entity.id.is_remote());
    let (local, remote) = entities.split_at(local_count);
    let local_keys = local.iter().map(|entity| CacheKey::Local {
        id: entity.id,
        schema: entity.schema,
        name: entity.name,
    });
    let remote_key = remote.last().map(|last| CacheKey::Remotes {
        count: remote.len(),
        last_id: last.id,
        last_name: last.name,
    });
    local_keys.chain(remote_key)
}

fn entity_count(directory: &Directory, frame: &Frame<'_>) -> Option<f64> {
    frame.value(directory.of(EntityId::SIM, "entity_count")?)
}

struct CachedDirectory {
    keys: Vec<CacheKey>,
    /// This falls when a remote entity leaves, even while frames still have its record.
    entity_count: Option<f64>,
    directory: Arc<Directory>,
}

#[derive(Default)]
pub(super) struct DirectoryCache(RefCell<Option<CachedDirectory>>);

impl DirectoryCache {
    /// The directory of a frame. It is built anew only if the entities have changed.
    pub(super) fn get(&self, segment: &Segment, frame: &Frame<'_>) -> Arc<Directory> {
        let entities = frame.entities;
        let mut cache = self.0.borrow_mut();
        if let Some(cached) = &*cache
            && cache_keys(entities).eq(cached.keys.iter().copied())
            && entity_count(&cached.directory, frame) == cached.entity_count
        {
            return cached.directory.clone();
        }
        // The old directory goes first, so that memory is not needed for both.
        *cache = None;
        let catalogue = Catalogue::from_records(segment.catalogue());
        let directory = Arc::new(catalogue.directory(entities, segment.instance()));
        let keys = cache_keys(entities).collect();
        let entity_count = entity_count(&directory, frame);
        *cache = Some(CachedDirectory { keys, entity_count, directory: directory.clone() });
        directory
    }
}
