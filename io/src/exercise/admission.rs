//! Tracks which remote entities the loop has, and whether it has room for another.
//!
//! The loop removes only a few entities in each frame. So when many leave and others come at once,
//! the newcomers must wait here, or the loop would refuse them.

use std::collections::{BTreeMap, HashMap};

use ironbird_bus::Frame;
use ironbird_world::entity::{EntityId, EntityName};
use ironbird_world::remote::{Address, Protocol, RemoteId};

/// An entity that the loop has not announced after this long was refused.
const OFFER_TIMEOUT_NS: u64 = 500_000_000;

/// An entity whose first report is on its way to the loop.
struct Offer {
    identity: RemoteId,
    sent_ns: u64,
}

pub(super) struct Admission {
    protocol: Protocol,
    capacity: usize,
    /// All the loop's remote entities, including those of other connections, which take room too.
    ids: HashMap<RemoteId, EntityId>,
    /// The inverse of `ids`.
    identities: BTreeMap<EntityId, RemoteId>,
    /// The offers, by the names under which the loop will announce them.
    offers: BTreeMap<EntityName, Offer>,
    /// Other connections' entities that have been announced, and not yet found in a frame.
    unidentified: Vec<EntityId>,
}

impl Admission {
    /// `capacity` is how many remote entities the loop has room for.
    pub(super) fn new(protocol: Protocol, capacity: usize) -> Self {
        Self {
            protocol,
            capacity,
            ids: HashMap::new(),
            identities: BTreeMap::new(),
            offers: BTreeMap::new(),
            unidentified: Vec::new(),
        }
    }

    /// The id that the loop has given to the remote entity with this address.
    pub(super) fn id_of(&self, address: Address) -> Option<EntityId> {
        self.ids.get(&RemoteId { protocol: self.protocol, address }).copied()
    }

    /// How many more entities the loop can be offered.
    pub(super) fn room(&self) -> usize {
        self.capacity.saturating_sub(self.ids.len() + self.offers.len())
    }

    /// Returns whether a report of this entity can go to the loop now. If so, it is taken to have
    /// gone.
    pub(super) fn admit(&mut self, address: Address, now_ns: u64) -> bool {
        let identity = RemoteId { protocol: self.protocol, address };
        if self.ids.contains_key(&identity) {
            return true;
        }
        let name = identity.name();
        if self.offers.contains_key(&name) {
            return true;
        }
        if self.room() == 0 {
            return false;
        }
        self.offers.insert(name, Offer { identity, sent_ns: now_ns });
        true
    }

    /// Takes the loop's announcement of a new entity.
    pub(super) fn entity_discovered(&mut self, entity: EntityId, name: EntityName) {
        if !entity.is_remote() {
            return;
        }
        match self.offers.remove(&name) {
            Some(offer) => self.insert(offer.identity, entity),
            None => self.unidentified.push(entity),
        }
    }

    pub(super) fn entity_removed(&mut self, entity: EntityId) {
        self.unidentified.retain(|&other| other != entity);
        if let Some(identity) = self.identities.remove(&entity) {
            self.ids.remove(&identity);
        }
    }

    fn insert(&mut self, identity: RemoteId, entity: EntityId) {
        if let Some(replaced) = self.ids.insert(identity, entity) {
            self.identities.remove(&replaced);
        }
        self.identities.insert(entity, identity);
    }

    /// Inserts an entity that a frame shows. It may be one that has been offered.
    fn insert_from_frame(&mut self, identity: RemoteId, entity: EntityId) {
        self.offers.remove(&identity.name());
        self.insert(identity, entity);
    }

    pub(super) fn has_unidentified(&self) -> bool {
        !self.unidentified.is_empty()
    }

    /// Looks up the identities of other connections' new entities. An announcement may be ahead of
    /// the frame, so an entity that is not there yet is kept for the next call.
    pub(super) fn identify(&mut self, frame: &Frame<'_>) {
        for entity in std::mem::take(&mut self.unidentified) {
            match frame.entity(entity).and_then(|state| frame.remote_id(state)) {
                Some(identity) => self.insert_from_frame(identity, entity),
                None => self.unidentified.push(entity),
            }
        }
    }

    /// Learns from a frame what no announcement has said, as when a recording was taken over.
    pub(super) fn reconcile(&mut self, frame: &Frame<'_>) {
        // This bounds the list if the announcement of a removal has been lost.
        self.unidentified.clear();
        let first_remote = frame.entities.partition_point(|entity| !entity.id.is_remote());
        let remote_entities = &frame.entities[first_remote..];
        if remote_entities.len() == self.ids.len() {
            return;
        }
        let remote_entities = remote_entities.iter().filter(|entity| !entity.is_removed());
        if remote_entities.clone().count() == self.ids.len() {
            return;
        }
        self.ids.clear();
        self.identities.clear();
        for entity in remote_entities {
            if let Some(identity) = frame.remote_id(entity) {
                self.insert_from_frame(identity, entity.id);
            }
        }
    }

    /// Withdraws the offers that the loop has refused, as when another connection took the last
    /// room, and gives their addresses.
    pub(super) fn take_refused(&mut self, now_ns: u64) -> impl Iterator<Item = Address> {
        self.offers
            .extract_if(.., move |_, offer| now_ns.saturating_sub(offer.sent_ns) > OFFER_TIMEOUT_NS)
            .map(|(_, offer)| offer.identity.address)
    }
}
