//! What a run's connections to exercises share, so that peers meet a single application.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use ironbird_bus::ClientId;
use ironbird_world::entity::EntityId;

/// The highest site, application or entity number. The standard reserves 0, and the top two.
pub(super) const MAX_ADDRESS_NUMBER: u16 = u16::MAX - 2;

/// The number of a local entity. It is in use for as long as any connection holds the lease.
pub(super) struct NumberLease {
    entity: EntityId,
    pub(super) number: u16,
}

#[derive(Debug, Default)]
struct Shared {
    leases: Vec<Weak<NumberLease>>,
    clients: Vec<ClientId>,
}

/// The numbers of the local entities, and the bus clients of the connections. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct SharedIdentity(Arc<Mutex<Shared>>);

impl SharedIdentity {
    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An entity's number is its id. Ids outrun the numbers, which then start again and skip those
    /// in use. This returns `None` only if all are in use.
    pub(super) fn lease_number(&self, entity: EntityId) -> Option<Arc<NumberLease>> {
        let leases = &mut self.lock().leases;
        leases.retain(|lease| lease.strong_count() > 0);
        let live_leases = || leases.iter().filter_map(Weak::upgrade);
        if let Some(lease) = live_leases().find(|lease| lease.entity == entity) {
            return Some(lease);
        }
        let EntityId(id) = entity;
        let mut number = (id.saturating_sub(1) % u32::from(MAX_ADDRESS_NUMBER) + 1) as u16;
        if live_leases().any(|lease| lease.number == number) {
            let in_use: BTreeSet<_> = live_leases().map(|lease| lease.number).collect();
            let mut candidates = (number..=MAX_ADDRESS_NUMBER).chain(1..number);
            number = candidates.find(|candidate| !in_use.contains(candidate))?;
        }
        let lease = Arc::new(NumberLease { entity, number });
        leases.push(Arc::downgrade(&lease));
        Some(lease)
    }

    pub(super) fn add_connection(&self, client: ClientId) {
        self.lock().clients.push(client);
    }

    pub(super) fn is_connection(&self, client: ClientId) -> bool {
        self.lock().clients.contains(&client)
    }
}
