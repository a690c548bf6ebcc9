//! The parts of the simulation that entities and their components can reach during a frame.

use ironbird_flight::FlightEnvironment;

use super::outbox::Outbox;
use super::store::Store;
use crate::timing::stopwatch::Stopwatch;

pub(crate) struct Services<'a> {
    pub(crate) world: &'a FlightEnvironment,
    pub(crate) store: &'a mut Store,
    pub(crate) outbox: &'a mut Outbox,
    pub(crate) stopwatch: &'a mut Stopwatch,
}

impl Services<'_> {
    /// Lends the same services for a shorter time.
    pub(crate) fn reborrow(&mut self) -> Services<'_> {
        Services {
            world: self.world,
            store: self.store,
            outbox: self.outbox,
            stopwatch: self.stopwatch,
        }
    }
}

/// Borrows the [`Services`] from the fields of a `Simulation`. A method could not do that, since it
/// would borrow the other parts too.
macro_rules! borrow_services {
    ($simulation:ident) => {
        &mut $crate::simulation::services::Services {
            world: $simulation.environment.world(),
            store: &mut $simulation.store,
            outbox: &mut $simulation.outbox,
            stopwatch: &mut $simulation.stopwatch,
        }
    };
}
pub(crate) use borrow_services;
