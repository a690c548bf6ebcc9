//! The deterministic part: the same messages in the same frames give the same bits.

mod agreement;
mod board;
mod component;
mod config;
mod control;
mod digest;
mod display_commands;
mod elements;
mod entity;
mod entity_type;
mod events;
mod external;
mod formations;
mod messages;
mod namesakes;
mod nodes;
mod outbox;
mod placement;
mod population;
mod properties;
mod publish;
mod read_ahead;
mod remote;
mod remotes;
mod rerun;
mod sky;
mod snapshot;
mod step;
mod stepping;
mod store;
mod swarms;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

use agreement::Agreement;
pub use agreement::CockpitConfig;
use board::Board;
pub(crate) use component::Mounted;
pub use component::{Component, Context, Memory, Output, Reading, Setup};
pub use config::{EntityConfig, WorldConfig};
pub use digest::Digest;
use elements::{MAX_STREAMS, Stream};
use entity::Entity;
pub use entity_type::EntityType;
use events::Event;
pub use events::{EventConfig, EventRecord};
use formations::Group;
pub use formations::{Crash, Findings, FormationConfig, Part, ShowConfig, ShowFindings, Tracking};
use ironbird_flight::safety::Airspace;
use ironbird_flight::{Earth, Weather, WindSettings, World};
use ironbird_world::config::KeyError;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::Outcome;
use ironbird_world::property::{Catalogue, Directory, Kind, PropertyInfo, PropertyName};
use ironbird_world::role::Roles;
use nodes::Node;

use ironbird_world::terrain::Terrain;
use outbox::Outbox;
use population::Stock;
pub use population::Stocked;
pub use properties::Declarations;
use properties::Layout;
pub(crate) use properties::Properties;
use remotes::Remotes;
pub use rerun::Rerun;
pub use sky::SkyConfig;
pub use snapshot::Restoring;
use snapshot::Snapshots;
use store::Store;
pub(crate) use swarms::{Desk, Swarms, Wishes};

use crate::record::RecordingRequest;
use crate::stopwatch::Stopwatch;

/// More than a frame's messages and events have any reason to ask.
const MAX_RECORDING_REQUESTS: usize = 16;

/// Where the `sim.*` values are, in the order of [`sim_properties`].
const FRAME: usize = 0;
const TIME_S: usize = 1;
const FROZEN: usize = 2;
const ENTITY_COUNT: usize = 3;
const RESET: usize = 4;
const STEP: usize = 5;
const WIND: usize = 6;
const WAITING: usize = 10;
const LAMP_TEST: usize = 11;
const SKY: usize = 12;
const DECLARED: usize = 17;

fn sim_properties(wind: WindSettings) -> Properties {
    let mut properties = Properties::default();
    let switch = |name, about| PropertyInfo::new(name, Kind::Bool, "", about).writable(0.0, 1.0);
    for info in [
        PropertyInfo::new("frame", Kind::Integer, "", "Frames simulated; it stands while frozen"),
        PropertyInfo::new("time_s", Kind::Float, "s", "Simulation time: the frame over the rate")
            .never_negative(),
        switch("frozen", "Time stands still; controls move and frames are published"),
        PropertyInfo::new(
            "entity_count",
            Kind::Integer,
            "",
            "How many entities and drones there are",
        ),
        switch("reset", "Set it to put every entity back at its start; it clears itself"),
        PropertyInfo::new(
            "step",
            Kind::Integer,
            "",
            "Freezes, and runs this many frames; it counts down",
        )
        .writable(0.0, 1e9),
    ] {
        properties.push(info, 0.0);
    }
    let winds = [
        ("wind.from_deg", "deg", "Where the steady wind blows from, true", wind.from_deg),
        ("wind.speed_mps", "mps", "The steady wind, at every height", wind.speed_mps),
        ("wind.gust_mps", "mps", "The most that a gust adds", wind.gust_mps),
        ("wind.turbulence_mps", "mps", "Root mean square of the updraught", wind.turbulence_mps),
    ];
    for ((name, unit, about, value), most) in winds.into_iter().zip(WindSettings::LIMITS) {
        properties
            .push(PropertyInfo::new(name, Kind::Float, unit, about).writable(0.0, most), value);
    }
    let waiting = "It is frozen until the levers and switches agree with it";
    properties.push(PropertyInfo::new("cockpit.waiting", Kind::Bool, "", waiting), 0.0);
    properties.push(switch("cockpit.lamp_test", "Panels light their outputs one by one"), 0.0);
    sky::properties().into_iter().for_each(|(info, default)| _ = properties.push(info, default));
    properties
}

/// What every entity's components can reach.
struct Shared {
    store: Store,
    outbox: Outbox,
    refused_writes: u64,
    stopwatch: Stopwatch,
    is_repositioning: bool,
}

/// The entities and their properties.
pub struct Simulation {
    /// Who may drive which function groups.
    pub roles: Roles,
    rate_hz: u32,
    frame: u64,
    world: World,
    bus: ironbird_bus::Config,
    catalogue: Catalogue,
    /// The simulation's own properties.
    board: Board,
    /// In rising order of id, with room for `most_entities`.
    entities: Vec<Entity>,
    most_entities: usize,
    last_id: u32,
    remotes: Remotes,
    /// Formations, swarms and the show.
    groups: Vec<Group>,
    pub(crate) swarms: Option<Swarms>,
    /// Between several formations. In a run with swarms, their thread has it.
    airspace: Option<Airspace>,
    nodes: Vec<Node>,
    /// The built-in properties that are not shown, because the scenario has declared their names.
    shadowed: Vec<PropertyName>,
    tolerates_starts_underground: bool,
    /// A bit for each seat from which reports of remote entities have come.
    reporting_seats: u64,
    /// For the engine to pass on, in the order in which they came.
    pub(crate) recording_requests: VecDeque<RecordingRequest>,
    /// The sequence of the newest frame that an outside model has answered in this one.
    pub(crate) answered: Option<u64>,
    stocks: Vec<Stock>,
    /// The scenario's entities that have been removed.
    retired: Vec<Entity>,
    /// An object's layout.
    empty: Arc<Layout>,
    /// In the order in which they are due.
    events: Vec<Event>,
    next_event: usize,
    /// Frames simulated since the start or the last reset.
    elapsed: u64,
    streams: Vec<Stream>,
    shared: Shared,
    snapshots: Snapshots,
    agreement: Agreement,
    /// Room for the values of any entity, or of the simulation.
    scratch: Vec<f64>,
    /// Which entities have their ground requested in this frame. No result depends on it.
    read_ahead_turn: usize,
}

impl Simulation {
    /// A world with no types and no entities. `declarations` are the simulation's own properties.
    pub fn new(
        rate_hz: u32,
        (terrain, earth, weather): (Terrain, Earth, Weather),
        bus: &ironbird_bus::Config,
        declarations: &Declarations,
    ) -> Result<Self, KeyError> {
        let mut properties = sim_properties(weather.settings());
        properties.declare(declarations)?;
        let mut catalogue = Catalogue::default();
        catalogue.add_schema(properties.layout.properties.iter().copied());
        let most_entities = bus.spare_entities as usize;
        let most_remote = bus.remote_entities.unwrap_or(0) as usize;
        // Even with no room for any, so that a recording can be flown on from in an exercise.
        let schema = catalogue.add_schema(remote::properties());
        let geoid_height_m = terrain.site().geoid_height_m;
        Ok(Self {
            roles: Roles::default(),
            rate_hz,
            frame: 0,
            world: World { earth, terrain, geoid_height_m, weather },
            bus: bus.clone(),
            catalogue,
            scratch: properties.values.clone(),
            board: Board::new(Arc::new(properties.layout), &properties.values),
            entities: Vec::with_capacity(most_entities),
            most_entities,
            last_id: 0,
            remotes: Remotes::new(most_remote, schema, 1.0 / f64::from(rate_hz)),
            groups: Vec::new(),
            swarms: None,
            airspace: None,
            nodes: Vec::new(),
            shadowed: Vec::new(),
            tolerates_starts_underground: false,
            reporting_seats: 0,
            recording_requests: VecDeque::with_capacity(MAX_RECORDING_REQUESTS),
            answered: None,
            stocks: Vec::new(),
            retired: Vec::new(),
            empty: Arc::default(),
            events: Vec::new(),
            next_event: 0,
            elapsed: 0,
            streams: Vec::with_capacity(MAX_STREAMS),
            shared: Shared {
                store: Store::new(bus.entries as usize),
                outbox: Outbox::new(most_entities),
                refused_writes: 0,
                stopwatch: Stopwatch::default(),
                is_repositioning: false,
            },
            snapshots: Snapshots::default(),
            agreement: Agreement::default(),
            read_ahead_turn: 0,
        })
    }

    /// For a recorded scenario, whose ground may have been corrected since. Call it before anything is added.
    pub fn tolerate_starts_underground(&mut self) {
        self.tolerates_starts_underground = true;
    }

    /// The properties of each sort of entity.
    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    /// The ground.
    pub fn terrain(&self) -> &Terrain {
        &self.world.terrain
    }

    /// Every property, as clients will find them.
    pub fn directory(&self) -> Directory {
        let states: Vec<_> = self.entities.iter().map(|entity| entity.state).collect();
        self.catalogue.directory(&states, 0)
    }

    /// Of one of its own properties, named without `sim.`.
    pub fn value(&self, name: &str) -> Option<f64> {
        let mut all = self.board.layout.properties.iter().zip(&self.board.layout.slots);
        all.find(|own| own.0.name.as_str() == name).map(|own| self.board.values[*own.1])
    }

    /// The built-in properties of `sim` that are not shown, because the scenario has declared their names.
    pub fn shadowed_properties(&self) -> &[PropertyName] {
        &self.shadowed
    }

    /// Frames a second.
    pub fn rate_hz(&self) -> u32 {
        self.rate_hz
    }

    fn step_s(&self) -> f64 {
        1.0 / f64::from(self.rate_hz)
    }

    /// Frames simulated.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    pub(crate) fn entity_count(&self) -> usize {
        self.entities.len() + self.remotes.count()
    }

    /// Whether an outside model is flying a vehicle now.
    pub(crate) fn has_live_model(&self) -> bool {
        self.entities.iter().any(|entity| entity.external.is_some() && !entity.is_stale())
    }

    pub(crate) fn stopwatch(&mut self) -> &mut Stopwatch {
        &mut self.shared.stopwatch
    }

    pub(crate) fn faults(&self) -> (u64, u64) {
        (self.shared.outbox.dropped, self.shared.refused_writes)
    }

    fn place_of(&self, id: EntityId) -> Option<usize> {
        self.entities.binary_search_by_key(&id, |entity| entity.state.id).ok()
    }

    fn target(&self, id: EntityId) -> Result<usize, Outcome> {
        let refusal = || self.remotes.record(id).map_or(Outcome::NoSuchTarget, |_| Outcome::Remote);
        self.place_of(id).ok_or_else(refusal)
    }

    /// Of any entity, the run's own or not.
    fn record_of(&self, id: EntityId) -> Result<EntityState, Outcome> {
        let own = self.place_of(id).map(|index| self.entities[index].state);
        own.or_else(|| self.remotes.record(id)).ok_or(Outcome::NoSuchTarget)
    }

    fn count_entities(&mut self) {
        self.board.values[ENTITY_COUNT] =
            (self.entity_count() + self.swarms.as_ref().map_or(0, Swarms::drones)) as f64;
    }

    /// Lets `add` give the simulation more values, before the run.
    fn grow_board<T>(&mut self, add: impl FnOnce(&mut Properties) -> T) -> T {
        let mut properties =
            Properties::from_parts((*self.board.layout).clone(), self.board.values.to_vec());
        let added = add(&mut properties);
        self.shadowed.append(&mut properties.shadowed);
        self.catalogue
            .extend_sim(&properties.layout.properties[self.board.layout.properties.len()..]);
        self.scratch.resize(self.scratch.len().max(properties.values.len()), 0.0);
        self.board = Board::new(Arc::new(properties.layout), &properties.values);
        added
    }

    fn board_of(&mut self, id: EntityId) -> Result<&mut Board, Outcome> {
        match id {
            EntityId::SIM => Ok(&mut self.board),
            _ => self.target(id).map(|index| &mut self.entities[index].board),
        }
    }

    /// Whether the next frame will simulate nothing.
    pub(crate) fn is_idle(&self) -> bool {
        self.is_frozen() && self.board.values[STEP] == 0.0
    }

    /// Stops time, or lets it go on.
    pub fn freeze(&mut self, frozen: bool) {
        (self.board.values[FROZEN], self.board.values[STEP]) = (frozen.into(), 0.0);
        self.board.values[WAITING] = 0.0;
    }

    fn is_frozen(&self) -> bool {
        self.board.values[FROZEN] != 0.0
    }
}
