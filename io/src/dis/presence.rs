//! Which remote entities the loop has, and whether it has room for another.
//!
//! The loop removes only a few in each frame. So when many leave and others come at once, the
//! newcomers must wait here, or the loop would refuse them.

use std::collections::HashMap;

use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::remote::{Address, address_in};

/// An entity that the loop has not announced after this long was refused.
const ANSWER_TIMEOUT_NS: u64 = 500_000_000;

pub(super) struct Presence {
    capacity: usize,
    ids: HashMap<Address, EntityId>,
    /// Those that are on their way to the loop, each with the time at which it was sent.
    offered: HashMap<Address, u64>,
}

impl Presence {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, ids: HashMap::new(), offered: HashMap::new() }
    }

    pub(super) fn id_of(&self, address: Address) -> Option<EntityId> {
        self.ids.get(&address).copied()
    }

    pub(super) fn room(&self) -> usize {
        self.capacity.saturating_sub(self.ids.len() + self.offered.len())
    }

    /// Whether a report of this entity can go to the loop now. If so, it is taken to have gone.
    pub(super) fn admit(&mut self, address: Address, now_ns: u64) -> bool {
        if self.ids.contains_key(&address) || self.offered.contains_key(&address) {
            return true;
        }
        let has_room = self.room() > 0;
        if has_room {
            self.offered.insert(address, now_ns);
        }
        has_room
    }

    pub(super) fn insert(&mut self, address: Address, entity: EntityId) {
        self.offered.remove(&address);
        self.ids.insert(address, entity);
    }

    pub(super) fn remove(&mut self, address: Address) {
        self.ids.remove(&address);
    }

    /// Learns from a frame what no announcement has told, as when a recording was taken over.
    pub(super) fn reconcile(&mut self, entities: &[EntityState]) {
        let remote = &entities[entities.partition_point(|entity| !entity.id.is_remote())..];
        if remote.len() == self.ids.len() {
            return;
        }
        self.ids.clear();
        for entity in remote {
            if let Some(address) = address_in(entity.name.as_str()) {
                self.insert(address, entity.id);
            }
        }
    }

    /// Those that the loop has refused, as when another connection took the last room.
    pub(super) fn take_unanswered(&mut self, now_ns: u64) -> impl Iterator<Item = Address> {
        let is_overdue = move |sent_ns: u64| now_ns.saturating_sub(sent_ns) > ANSWER_TIMEOUT_NS;
        self.offered.extract_if(move |_, sent_ns| is_overdue(*sent_ns)).map(|(address, _)| address)
    }
}
