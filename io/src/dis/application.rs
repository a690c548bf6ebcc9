//! What the DIS connections of one run share, so that peers meet a single application.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use ironbird_bus::ClientId;
use ironbird_world::entity::EntityId;

use super::config::MAX_ID;

/// The number of one of the run's entities. It is in use for as long as a connection holds it.
pub(super) struct Lease {
    entity: EntityId,
    pub(super) number: u16,
}

#[derive(Debug, Default)]
struct Shared {
    leases: Vec<Weak<Lease>>,
    ports: Vec<u16>,
    clients: Vec<ClientId>,
}

/// The run as an application in an exercise. Its clones are the same application.
#[derive(Clone, Debug, Default)]
pub struct Application(Arc<Mutex<Shared>>);

impl Application {
    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An entity's number is its id. Ids outrun DIS's numbers, which then start again and skip
    /// those in use. `None` only if all are.
    pub(super) fn lease(&self, entity: EntityId) -> Option<Arc<Lease>> {
        let leases = &mut self.lock().leases;
        leases.retain(|lease| lease.strong_count() > 0);
        let held = || leases.iter().filter_map(Weak::upgrade);
        if let Some(own) = held().find(|lease| lease.entity == entity) {
            return Some(own);
        }
        let mut number = (entity.0.saturating_sub(1) % u32::from(MAX_ID) + 1) as u16;
        if held().any(|lease| lease.number == number) {
            let in_use: BTreeSet<_> = held().map(|lease| lease.number).collect();
            number = (number..=MAX_ID).chain(1..number).find(|next| !in_use.contains(next))?;
        }
        let lease = Arc::new(Lease { entity, number });
        leases.push(Arc::downgrade(&lease));
        Some(lease)
    }

    /// Notes that the run sends from `port`.
    pub(super) fn add_port(&self, port: u16) {
        let ports = &mut self.lock().ports;
        if !ports.contains(&port) {
            ports.push(port);
        }
    }

    pub(super) fn ports(&self) -> Vec<u16> {
        self.lock().ports.clone()
    }

    /// Notes that `client` is one of the connections.
    pub(super) fn add_client(&self, client: ClientId) {
        self.lock().clients.push(client);
    }

    pub(super) fn has_client(&self, client: ClientId) -> bool {
        self.lock().clients.contains(&client)
    }
}
