//! Builds a simulation before the run. Add its types, then its entities, then its formations, swarms
//! and nodes, and its events last.

use std::sync::Arc;

use ironbird_flight::values::LayoutBuilder;
use ironbird_flight::{Earth, Weather};
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityId;
use ironbird_world::message::MessageType;
use ironbird_world::property::{Catalogue, Kind, PropertyInfo};
use ironbird_world::role::Roles;
use ironbird_world::show::Show;
use ironbird_world::terrain::Terrain;

use super::Simulation;
use super::clock::{Clock, TimeProperties};
use super::cockpit::Cockpit;
use super::cockpit::config::CockpitConfig;
use super::entities::Entities;
use super::entities::config::EntityConfig;
use super::entities::entity_type::EntityType;
use super::entities::pool::TypeIndex;
use super::entities::setup::ScenarioEntity;
use super::environment::atmosphere::{AtmosphereConfig, DayProperties};
use super::environment::sky::{Sky, SkyConfig};
use super::environment::{Environment, WindProperties};
use super::events::config::{EventConfig, EventTargets};
use super::formations::config::{FormationConfig, ShowConfig};
use super::formations::follower_setup::{NodeRole, ScenarioFormation};
use super::outbox::Outbox;
use super::properties::declarations::Declarations;
use super::properties::table::PropertyTable;
use super::rate_groups::RateGroups;
use super::rate_groups::rate_group::Capture;
use super::rate_groups::swarms::Swarms;
use super::rate_groups::swarms::setup::SwarmSetup;
use super::recording_requests::RecordingRequests;
use super::remote_entities::RemoteEntities;
use super::services::borrow_services;
use super::store::Store;
use crate::registry::Registry;

impl Simulation {
    /// A world with no types and no entities. `declarations` are the scenario's own properties of `sim`.
    pub fn new(
        rate_hz: u32,
        terrain: Terrain,
        earth: Earth,
        weather: Weather,
        bus: &ironbird_bus::Config,
        declarations: &Declarations,
    ) -> Result<Self, KeyError> {
        // Frames publish the `sim.*` properties in the order in which they are declared here.
        let mut builder = LayoutBuilder::default();
        let time = TimeProperties::declare(&mut builder);
        let entities = Entities::new(bus, &mut builder);
        let clock = Clock::new(rate_hz, time, &mut builder);
        let wind = WindProperties::declare(&mut builder, weather.settings());
        let cockpit = Cockpit::new(clock.frozen(), &mut builder);
        let sky = Sky::declare(&mut builder);
        let day = DayProperties::declare(&mut builder);
        let built_in_count = builder.initial_values().len();
        declarations.add_to(&mut builder)?;

        let mut catalogue = Catalogue::default();
        catalogue.add_schema(builder.layout().properties.iter().copied());
        let remotes = RemoteEntities::new(
            bus.remote_entities.unwrap_or(0) as usize,
            clock.step_s(),
            &mut catalogue,
        );
        let environment = Environment::new(terrain, earth, weather, wind, day, sky);
        Ok(Self {
            rate_groups: RateGroups::new(&environment),
            outbox: Outbox::new(entities.capacity()),
            clock,
            environment,
            entities,
            remotes,
            formations: Default::default(),
            nodes: Default::default(),
            cockpit,
            events: Default::default(),
            store: Store::new(bus.entries as usize),
            properties: PropertyTable::for_simulation(builder, built_in_count),
            catalogue,
            saving: Default::default(),
            uploads: None,
            recording_requests: RecordingRequests::new(),
            stopwatch: Default::default(),
            client_slots: bus.seats,
            read_ahead_frames: 0,
            is_untouched_since_frame: false,
        })
    }

    /// Lets entities and swarms start under the ground, for a recorded scenario whose ground may have
    /// been corrected since. Call this before anything is added.
    pub fn allow_underground_starts(&mut self) {
        self.entities.allow_underground_starts();
    }

    /// Takes the scenario's `[sky]` section.
    pub fn configure_sky(&mut self, config: &SkyConfig) -> Result<(), KeyError> {
        self.environment.sky().configure(&mut self.properties, config)
    }

    /// Takes the scenario's `[atmosphere]` section. Call this before anything is added.
    pub fn configure_atmosphere(&mut self, config: &AtmosphereConfig) -> Result<(), KeyError> {
        self.environment.configure_day(&mut self.properties, config)
    }

    /// Takes the scenario's `[cockpit]` section.
    pub fn configure_cockpit(&mut self, config: CockpitConfig) {
        self.cockpit.configure(config);
    }

    /// Says who may drive which groups of functions.
    pub fn set_roles(&mut self, roles: Roles) {
        self.cockpit.set_roles(roles);
    }

    /// Adds a type, with its pool of spare entities. Any fault that the type has is found here.
    pub fn add_type(
        &mut self,
        name: &str,
        entity_type: EntityType,
        registry: &Registry,
    ) -> Result<TypeIndex, KeyError> {
        self.entities.add_type(name, entity_type, registry, &mut self.catalogue)
    }

    /// Passes over a type that a recording names and does not hold. The lists of properties of the
    /// types after it then have the numbers that they had in the recorded run.
    pub fn skip_type(&mut self) {
        self.catalogue.add_schema([PropertyInfo::new(
            super::recorded_properties::WITHHELD,
            Kind::Bool,
            "",
            "",
        )]);
    }

    /// The numbers of the lists of properties that a type's entities have. No other type shares them.
    pub fn schemas_of(&self, type_index: TypeIndex) -> &[u32] {
        self.entities.schemas_of(type_index)
    }

    /// Adds an `[entity.NAME]`, with the properties that the scenario declares for it. The keys of the
    /// errors are the scenario's.
    pub fn add_entity(
        &mut self,
        name: &str,
        config: &EntityConfig,
        type_index: TypeIndex,
        declarations: &Declarations,
        registry: &Registry,
    ) -> Result<EntityId, KeyError> {
        let new = ScenarioEntity { name, config, type_index, declarations };
        let id = self.entities.add_entity(
            &new,
            registry,
            &mut self.catalogue,
            borrow_services!(self),
        )?;
        self.publish_entity_count();
        Ok(id)
    }

    /// Makes one entity belong to another. Returns false if either is missing, or if `child` would be
    /// its own ancestor.
    pub fn set_parent(&mut self, child: EntityId, parent: EntityId) -> bool {
        self.entities.set_parent(child, parent)
    }

    /// Adds a `[formation.NAME]`, whose followers must have been [made followers](EntityConfig::make_follower).
    /// Those for which `has_position` is false start in their slots.
    pub fn add_formation(
        &mut self,
        name: &str,
        config: &FormationConfig,
        has_position: impl Fn(&str) -> bool,
        role: NodeRole<'_>,
        registry: &Registry,
    ) -> Result<(), KeyError> {
        let new = ScenarioFormation { name, config, has_position: &has_position, role };
        self.formations.add_of_entities(
            &new,
            registry,
            &mut self.properties,
            &mut self.entities,
            borrow_services!(self),
        )?;
        self.finish_adding_formation();
        Ok(())
    }

    /// Adds a `[swarm.NAME]`.
    pub fn add_swarm(
        &mut self,
        name: &str,
        config: &FormationConfig,
        registry: &Registry,
    ) -> Result<(), KeyError> {
        self.add_drones(|swarms, setup| swarms.add_swarm(name, config, registry, setup))
    }

    /// Adds the `[show]`, at the world's origin.
    pub fn add_show(&mut self, config: &ShowConfig, show: Arc<Show>) -> Result<(), KeyError> {
        self.add_drones(|swarms, setup| swarms.add_show(config, show, setup))
    }

    fn add_drones(
        &mut self,
        add: impl FnOnce(&mut Swarms, SwarmSetup<'_>) -> Result<(), KeyError>,
    ) -> Result<(), KeyError> {
        let setup = SwarmSetup {
            world: self.environment.world(),
            entities: &self.entities,
            formations: &mut self.formations,
            sim: &mut self.properties,
        };
        add(self.rate_groups.activate(), setup)?;
        self.finish_adding_formation();
        self.publish_entity_count();
        self.refresh_rate_groups(Capture::default());
        self.properties.keep_as_initial();
        Ok(())
    }

    fn finish_adding_formation(&mut self) {
        self.list_new_sim_properties();
        self.properties.keep_as_initial();
        // Checking the distances between thousands of drones is too much for the loop.
        let mut airspace = self.formations.build_airspace();
        if let Some(swarms) = self.rate_groups.find::<Swarms>() {
            swarms.set_airspace(airspace.take(), self.formations.entity_formation_count());
        }
        self.formations.set_airspace(airspace);
    }

    /// Has swarms stepped with instructions that are no wider than `bits`, which changes no result.
    pub fn limit_vector_width(&mut self, bits: u16) {
        if let Some(swarms) = self.rate_groups.find::<Swarms>() {
            swarms.limit_vector_width(bits);
        }
    }

    /// Adds a `[node.NAME]`. On the hub, `uavs` are the entities that the node flies.
    pub fn add_node(&mut self, name: &str, uavs: Vec<EntityId>) -> Result<(), KeyError> {
        self.nodes.add(name, uavs, &mut self.properties)?;
        self.list_new_sim_properties();
        Ok(())
    }

    /// Puts the properties that a part has just added to `sim` in the catalogue.
    fn list_new_sim_properties(&mut self) {
        let listed = self.catalogue.schema(0).len();
        self.catalogue.extend_sim(&self.properties.layout().properties[listed..]);
    }

    /// Adds an `[event.NAME]`, which may send messages of `message_types`.
    pub fn add_event(
        &mut self,
        name: &str,
        config: &EventConfig,
        message_types: &[MessageType],
    ) -> Result<(), KeyError> {
        let targets = EventTargets {
            sim: &self.properties,
            entities: &self.entities,
            formations: &self.formations,
            message_types,
        };
        self.events.add(name, config, self.clock.rate_hz(), &targets)
    }
}
