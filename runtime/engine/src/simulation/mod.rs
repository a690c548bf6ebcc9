//! The deterministic part of the runtime: the same messages in the same frames give the same bits.
//!
//! A [`Simulation`] is a list of parts. Each part is a folder here, and owns its state, the messages
//! that it handles, its reset and its section of a snapshot. It is given what it needs of the other
//! parts as parameters. The simulation only calls them in order, in these files:
//!
//! | file | what it puts in order |
//! | --- | --- |
//! | `setup.rs` | Adding what a scenario has, before the run |
//! | `messages.rs` | Offering a message to each part |
//! | `frame.rs` | One frame, and a reset |
//! | `publish.rs` | Writing a frame and hashing it |
//! | `saving.rs` | Taking a snapshot |
//! | `restoring.rs` | Restoring one |

// The parts.
mod clock;
pub(crate) mod cockpit;
pub(crate) mod entities;
pub(crate) mod environment;
pub(crate) mod events;
pub(crate) mod formations;
pub(crate) mod nodes;
pub(crate) mod outbox;
pub(crate) mod rate_groups;
pub(crate) mod recording_requests;
pub(crate) mod remote_entities;
mod store;

// What the parts share.
pub(crate) mod component;
pub(crate) mod cost;
pub(crate) mod digest;
mod incoming;
pub(crate) mod private_frame;
pub(crate) mod properties;
mod read_ahead;
pub(crate) mod recorded_properties;
mod services;
pub(crate) mod snapshot;

// The order in which the parts are called.
mod frame;
mod messages;
mod publish;
mod restoring;
mod saving;
mod setup;

#[cfg(test)]
mod tests;

use clock::Clock;
use cockpit::Cockpit;
use entities::Entities;
use environment::Environment;
use events::{EventRecord, Events};
use formations::Formations;
use formations::report::{DroneResults, FormationReport, FormationSummary};
use ironbird_flight::safety::Clearance;
use ironbird_world::entity::EntityId;
use ironbird_world::property::{Catalogue, Directory, PropertyName};
use ironbird_world::terrain::Terrain;
use nodes::{NodeReport, Nodes};
use outbox::{Faults, Outbox};
use properties::table::PropertyTable;
use rate_groups::RateGroups;
use rate_groups::rate_group::JobInputs;
use rate_groups::swarms::Swarms;
use recording_requests::RecordingRequests;
use remote_entities::RemoteEntities;
use saving::Saving;
use snapshot::upload::Uploads;
use store::Store;

use crate::timing::stopwatch::Stopwatch;

/// Everything that is simulated. An [`Engine`](crate::Engine) runs it on a bus, and an
/// [`OfflineEngine`](crate::OfflineEngine) with none.
pub struct Simulation {
    clock: Clock,
    environment: Environment,
    entities: Entities,
    remotes: RemoteEntities,
    formations: Formations,
    rate_groups: RateGroups,
    nodes: Nodes,
    cockpit: Cockpit,
    events: Events,
    store: Store,
    /// The `sim.*` properties. The parts declare them, and keep the handles.
    properties: PropertyTable,
    /// The properties of `sim` and of each sort of entity, as clients will find them.
    catalogue: Catalogue,
    outbox: Outbox,
    saving: Saving,
    /// There are none until the simulation has an engine.
    uploads: Option<Uploads>,
    recording_requests: RecordingRequests,
    stopwatch: Stopwatch,
    /// How many client slots its bus is to have.
    client_slots: u32,
    /// Counts the frames, frozen or not, in which tiles have been requested. No result depends on it.
    read_ahead_frames: u64,
    /// Whether the simulation is still as its last frame has left it.
    is_untouched_since_frame: bool,
}

impl Simulation {
    /// The properties of each sort of entity.
    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    /// Every property of the simulation and of its local entities, as clients will find them.
    pub fn directory(&self) -> Directory {
        self.catalogue.directory(&self.entities.states(), 0)
    }

    /// The value of one of the simulation's own properties, whose `name` is given without `sim.`.
    pub fn sim_property(&self, name: &str) -> Option<f64> {
        self.properties.value_named(name)
    }

    /// The built-in properties of `sim` that are not shown, because the scenario has declared their names.
    pub fn shadowed_properties(&self) -> &[PropertyName] {
        self.properties.shadowed()
    }

    /// The properties of an entity's systems that are not shown, because its type or the scenario has
    /// declared their names.
    pub fn shadowed_properties_of(&self, entity: EntityId) -> &[PropertyName] {
        let found = self.entities.all().iter().find(|known| known.id() == entity);
        found.map_or(&[], |entity| &entity.properties().layout().shadowed)
    }

    /// The ground.
    pub fn terrain(&self) -> &Terrain {
        &self.environment.world().terrain
    }

    /// How many frames there are in a second.
    pub fn rate_hz(&self) -> u32 {
        self.clock.rate_hz()
    }

    /// How many frames have been simulated.
    pub fn frame(&self) -> u64 {
        self.clock.frame()
    }

    /// The time since the start or the last reset.
    pub fn time_s(&self) -> f64 {
        self.clock.elapsed_s()
    }

    /// Stops time, or lets it go on.
    pub fn set_frozen(&mut self, is_frozen: bool) {
        self.clock.set_frozen(&mut self.properties, is_frozen);
        self.cockpit.cancel_wait(&mut self.properties);
    }

    /// What the simulation itself has lost or refused.
    pub fn faults(&self) -> Faults {
        self.outbox.faults()
    }

    /// What has come of each thing that the events do, in the order in which they are due.
    pub fn event_records(&self) -> impl Iterator<Item = &EventRecord> {
        self.events.records()
    }

    /// What has been received from each node.
    pub fn node_reports(&self) -> impl Iterator<Item = NodeReport> {
        self.nodes.reports(&self.properties)
    }

    /// Each formation, swarm and show.
    pub fn formations(&self) -> impl Iterator<Item = FormationSummary<'_>> {
        self.formations.summaries()
    }

    /// How the whole of the show clears the ground.
    pub fn show_clearance(&self) -> Option<Clearance> {
        self.rate_groups.find::<Swarms>()?.show_clearance(f64::INFINITY)
    }

    /// What each formation, swarm and show has flown in the whole run. Call this after the last frame.
    /// It waits for the swarms' thread.
    pub fn formation_reports(&mut self) -> Vec<FormationReport> {
        self.formations.finish_limit_check(&self.clock, &mut self.properties, &self.entities);
        let parts = JobInputs {
            clock: &self.clock,
            sim: &self.properties,
            environment: &self.environment,
            entities: &self.entities,
            formations: &self.formations,
        };
        let drones = self
            .rate_groups
            .find::<Swarms>()
            .map_or_else(DroneResults::default, |swarms| swarms.final_results(&parts));
        self.formations.reports(&self.properties, drones)
    }

    /// Whether the next frame will simulate nothing.
    pub(crate) fn is_idle(&self) -> bool {
        self.clock.is_idle(&self.properties)
    }

    pub(crate) fn entities_mut(&mut self) -> &mut Entities {
        &mut self.entities
    }

    pub(crate) fn remotes(&self) -> &RemoteEntities {
        &self.remotes
    }

    pub(crate) fn remotes_mut(&mut self) -> &mut RemoteEntities {
        &mut self.remotes
    }

    pub(crate) fn rate_groups(&self) -> &RateGroups {
        &self.rate_groups
    }

    pub(crate) fn recording_requests(&mut self) -> &mut RecordingRequests {
        &mut self.recording_requests
    }

    pub(crate) fn stopwatch(&mut self) -> &mut Stopwatch {
        &mut self.stopwatch
    }
}
