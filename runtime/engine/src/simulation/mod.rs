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
mod nodes;
mod outbox;
mod placement;
mod population;
mod properties;
mod remote;
mod remotes;
mod rerun;
mod sky;
mod snapshot;
mod store;
mod swarms;
#[cfg(test)]
mod tests;

use std::hint::black_box;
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
pub use events::EventConfig;
use formations::Group;
pub use formations::{Findings, FormationConfig, Part, ShowConfig, Tracking};
use ironbird_bus::{Backend, FrameWriter, Plan};
use ironbird_flight::{Earth, Halt, Weather, WindSettings, World};
use ironbird_world::config::KeyError;
use ironbird_world::entity::{Damage, EntityId, EntityState};
use ironbird_world::message::{EntityCrashed, EntityDiverged, MessageType, Outcome};
use ironbird_world::property::{Catalogue, Directory, Kind, PropertyInfo};
use ironbird_world::role::Roles;
use ironbird_world::swarm::GroupName;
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
use zerocopy::IntoBytes;

use crate::RecordConfig;
use crate::stopwatch::{FramePart, Stopwatch};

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
        PropertyInfo::new("time_s", Kind::Float, "s", "Simulation time: the frame over the rate"),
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
    /// Each with the slot of its first property.
    nodes: Vec<(GroupName, usize)>,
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
            nodes: Vec::new(),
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
            },
            snapshots: Snapshots::default(),
            agreement: Agreement::default(),
        })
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

    /// What a bus must hold to carry this simulation, to describe `types` to its clients, and for
    /// a recording if there is one. It takes the memory that snapshots need, so call it last.
    pub fn plan<'a>(
        &'a mut self,
        types: &'a [MessageType],
        record: Option<&RecordConfig>,
    ) -> Plan<'a> {
        let snapshot_bytes = self.make_room_for_snapshots() as u64;
        let sample_bytes =
            (self.entities.len() * size_of::<EntityState>() + self.shown_values() * 8) as u64;
        let remote_bytes = self.remotes.journal_bytes(record.is_some());
        Plan {
            rate_hz: self.rate_hz,
            seats: self.bus.seats,
            entities: (self.most_entities + self.remotes.most()) as u32,
            values: self.most_values() as u32,
            catalogue: &self.catalogue,
            entries: self.shared.store.places() as u32,
            types,
            visuals: "",
            swarms: self.swarms.as_ref().map(Swarms::plan).unwrap_or_default(),
            // A recording may yet be asked for.
            journal_bytes: remote_bytes
                + record.map_or(2 * (sample_bytes + snapshot_bytes), |record| {
                    record.journal_bytes(self.rate_hz, sample_bytes, snapshot_bytes)
                }),
        }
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

    /// If `sim.reset` is set, puts the vehicles and the declared properties back as they were at
    /// the start, and starts the events again.
    fn reset_if_asked(&mut self) {
        if std::mem::take(&mut self.board.values[RESET]) == 0.0 {
            return;
        }
        self.board.reset(DECLARED);
        (self.next_event, self.elapsed) = (0, 0);
        self.swarms.iter_mut().for_each(Swarms::restart);
        self.update_weather();
        for index in 0..self.entities.len() {
            self.entities[index].reset(&self.world, &mut self.shared);
            if self.entities[index].vehicle.is_some() {
                self.set_damage(index, Damage::None);
            }
        }
        self.hold_for_cockpit();
        self.check_cockpit();
    }

    /// Controls, then events, then formations, then components, then each vehicle.
    pub(crate) fn step(&mut self) {
        let step_s = self.step_s();
        self.stopwatch().enter(FramePart::EVENTS);
        self.board.advance(step_s);
        self.entities.iter_mut().for_each(|entity| entity.board.advance(step_s));
        self.check_cockpit();
        let stepping = self.board.values[STEP] > 0.0;
        if stepping {
            self.board.values[STEP] -= 1.0;
            self.board.values[FROZEN] = 1.0;
        }
        if stepping || !self.is_frozen() {
            self.run_events();
            self.reset_if_asked();
        }
        // An event may have frozen it.
        if stepping || !self.is_frozen() {
            self.update_weather();
            if !self.groups.is_empty() {
                self.stopwatch().enter(FramePart::FORMATIONS);
            }
            self.lead_groups(step_s);
            self.step_components(step_s);
            self.stopwatch().enter(FramePart::DYNAMICS);
            (0..self.entities.len()).for_each(|index| self.fly(index, step_s));
            self.elapsed += 1;
            self.advance_day(step_s);
            self.set_frame(self.frame + 1);
        }
        self.entities.iter_mut().for_each(Entity::show_external);
        if self.remotes.count() > 0 {
            self.stopwatch().enter(FramePart::REMOTES);
        }
        let centre_ecef_m = self.entities.first().map(|first| first.state.position());
        self.remotes.step(centre_ecef_m.unwrap_or_default(), &mut self.shared);
        self.stopwatch().enter(FramePart::PUBLISH);
        self.count_entities();
        self.serve_streams();
        self.dispatch_own();
        self.swarms.iter_mut().for_each(|swarms| swarms.tick(&mut self.board.values));
    }

    fn set_frame(&mut self, frame: u64) {
        self.frame = frame;
        self.board.values[FRAME] = frame as f64;
        self.board.values[TIME_S] = frame as f64 / f64::from(self.rate_hz);
    }

    fn wind(&self) -> WindSettings {
        let [from_deg, speed_mps, gust_mps, turbulence_mps] =
            std::array::from_fn(|index| self.board.values[WIND + index]);
        WindSettings { from_deg, speed_mps, gust_mps, turbulence_mps }
    }

    /// Gusts go by the time since the last reset, so that a reset brings the same ones again.
    fn update_weather(&mut self) {
        self.world.weather.update(self.wind(), self.time_s());
    }

    fn step_components(&mut self, step_s: f64) {
        let (mut place, mut next) = (0, 0);
        while let Some(entity) = self.entities.get_mut(place) {
            let id = entity.state.id;
            let (components, mut context) = entity.crew(&mut self.shared, step_s);
            let sender = components[next..].iter_mut().position(|mounted| {
                mounted.call(&mut context, |component, context| component.step(context));
                context.shared.outbox.has_undispatched()
            });
            let Some(sender) = sender else {
                (place, next) = (place + 1, 0);
                continue;
            };
            self.stopwatch().enter(FramePart::MESSAGES);
            // What it has sent may add or remove entities, its own too.
            self.dispatch_own();
            (place, next) = match self.entities.binary_search_by_key(&id, |entity| entity.state.id)
            {
                Ok(place) => (place, next + sender + 1),
                Err(following) => (following, 0),
            };
        }
    }

    /// Flies a copy of the first vehicle, and changes nothing.
    pub(crate) fn warm_up(&mut self) {
        let step_s = self.step_s().min(ironbird_flight::Vehicle::LONGEST_STEP_S);
        if let Some(Entity { state, board, vehicle: Some(vehicle), .. }) = self.entities.first_mut()
        {
            let (copy, mut state) = (&mut self.scratch[..board.values.len()], *state);
            copy.copy_from_slice(&board.values);
            vehicle.step(copy, &self.world, step_s);
            entity::record(&mut state, copy, &self.world);
            black_box(Digest::default().with(0, state.as_bytes(), &[]));
            black_box(board.controls.iter().filter(|control| control.holder.is_some()).count());
            black_box(board.layout.properties.iter().filter(|info| info.admits(0.0)).count());
        }
    }

    fn fly(&mut self, index: usize, step_s: f64) {
        let halt = self.entities[index].fly(&self.world, &mut self.shared, step_s);
        let entity = self.entities[index].state.id;
        match halt {
            Some(Halt::Crashed) => {
                self.shared.outbox.send(&EntityCrashed { entity });
                self.set_damage(index, Damage::Destroyed);
            }
            Some(Halt::Diverged) => _ = self.shared.outbox.send(&EntityDiverged { entity }),
            None => {}
        }
    }

    /// Hands the bus the messages and the changes to the store that have gathered.
    pub(crate) fn flush(&mut self, backend: &mut Backend) {
        self.shared.store.drain_changes(|place, entry| backend.write_entry(place, entry));
        self.shared.outbox.drain(|to, message| backend.raise(to, message));
    }

    /// How many values a frame holds now.
    pub(crate) fn shown_values(&self) -> usize {
        let boards = self.entities.iter().map(|entity| &entity.board).chain([&self.board]);
        boards.map(|board| board.layout.slots.len()).sum::<usize>()
            + self.remotes.count() * remote::VALUES
    }

    /// Writes the frame in place.
    pub(crate) fn write(&mut self, mut frame: FrameWriter<'_>) -> Digest {
        let (digest, used) = self.write_own(&mut frame);
        let digest = self
            .swarms
            .iter()
            .fold(digest, |sum, own| sum.with(EntityId::FIRST_DRONE.0, own.hash().as_bytes(), &[]));
        digest + self.remotes.write(frame, [self.entities.len(), used])
    }

    /// With how many values that took.
    fn write_own(&self, frame: &mut FrameWriter<'_>) -> (Digest, usize) {
        let mut used = self.board.publish(frame.values);
        let mut digest = Digest::default().with(0, &[], &frame.values[..used]);
        for (record, entity) in frame.entities.iter_mut().zip(&self.entities) {
            let is_still = self.is_frozen() || entity.is_halted() || entity.is_stale();
            let flags = if is_still { EntityState::HALTED } else { 0 };
            *record = EntityState { flags, first_value: used as u32, ..entity.state };
            let count = entity.board.publish(&mut frame.values[used..]);
            digest = digest.with(record.id.0, record.as_bytes(), &frame.values[used..][..count]);
            used += count;
        }
        (digest, used)
    }
}
