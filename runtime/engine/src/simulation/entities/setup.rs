//! Adds the scenario's types and entities before the run, and says how much room they can come to need.

use std::sync::Arc;

use ironbird_bus::ClientId;
use ironbird_world::config::{KeyError, unknown, within};
use ironbird_world::entity::{EntityId, EntityName, EntityState, NAME_RULE, valid_name};
use ironbird_world::message::{AddWaypoint, Handling, MAX_MESSAGE_BYTES, Message, Packet};
use ironbird_world::property::Catalogue;

use super::Entities;
use super::config::EntityConfig;
use super::entity::{Entity, Origin, StartRequest};
use super::entity_type::EntityType;
use super::pool::{EntityPool, TypeIndex};
use crate::components::autopilot::route::{MAX_WAYPOINTS, is_in_range};
use crate::registry::Registry;
use crate::simulation::incoming::Incoming;
use crate::simulation::properties::declarations::Declarations;
use crate::simulation::services::Services;

/// All that the scenario says of one entity.
pub(crate) struct ScenarioEntity<'a> {
    pub(crate) name: &'a str,
    pub(crate) config: &'a EntityConfig,
    pub(crate) type_index: TypeIndex,
    /// The properties that the scenario declares for this entity alone.
    pub(crate) declarations: &'a Declarations,
}

/// Gives a waypoint to an entity's autopilot, by the message that a client would send.
fn add_waypoint(
    entity: &mut Entity,
    waypoint: &AddWaypoint,
    services: &mut Services<'_>,
) -> Result<(), String> {
    let mut buffer = [0; MAX_MESSAGE_BYTES];
    let packet = match waypoint.encode(&mut buffer).and_then(Packet::parse) {
        Ok(packet) if is_in_range(waypoint) => packet,
        _ => return Err("a value is out of range".into()),
    };
    let message = Incoming { sender: ClientId::LOOP, packet: &packet };
    if entity.offer_to_components(message, 0.0, services) == Handling::Ignored {
        return Err(format!(
            "a route needs the component `autopilot`, and has up to {MAX_WAYPOINTS} waypoints"
        ));
    }
    Ok(())
}

impl Entities {
    pub(crate) fn allow_underground_starts(&mut self) {
        self.allows_underground_starts = true;
    }

    pub(crate) fn allows_underground_starts(&self) -> bool {
        self.allows_underground_starts
    }

    pub(crate) fn add_type(
        &mut self,
        name: &str,
        entity_type: EntityType,
        registry: &Registry,
        catalogue: &mut Catalogue,
    ) -> Result<TypeIndex, KeyError> {
        let index = self.pools.len();
        let pool =
            EntityPool::new(name, index, entity_type, self.spare_capacity, registry, catalogue)?;
        self.reserve_scratch(pool.blank_values.len());
        self.terrain_reach_m =
            pool.spares.iter().map(Entity::terrain_reach_m).fold(self.terrain_reach_m, f64::max);
        self.has_observers |= pool.spares.iter().any(Entity::observes_others);
        self.pools.push(pool);
        Ok(TypeIndex(index))
    }

    fn reserve_scratch(&mut self, value_count: usize) {
        self.scratch.resize(self.scratch.len().max(value_count), 0.0);
    }

    pub(crate) fn schemas_of(&self, TypeIndex(index): TypeIndex) -> &[u32] {
        &self.pools[index].schemas
    }

    /// The type called `name`, or an error at the key `type` that lists those there are.
    pub(crate) fn find_type(&self, name: &str) -> Result<&EntityType, KeyError> {
        match self.pools.iter().find(|pool| pool.type_name == name) {
            Some(pool) => Ok(&pool.entity_type),
            None => Err(KeyError::at(
                "type",
                unknown("type", name, self.pools.iter().map(|pool| &*pool.type_name)),
            )),
        }
    }

    /// The entity that a scenario's key names, or an error that suggests the nearest name.
    pub(crate) fn find_by_name(&self, name: &str) -> Result<&Entity, KeyError> {
        let names = self.active.iter().map(|entity| entity.state.name.as_str());
        let found = self.active.iter().find(|entity| entity.state.name.as_str() == name);
        found.ok_or_else(|| KeyError::here(unknown("entity", name, names)))
    }

    /// Builds and starts an entity of the scenario. The keys of its errors are the scenario's.
    pub(crate) fn add_entity(
        &mut self,
        new: &ScenarioEntity<'_>,
        registry: &Registry,
        catalogue: &mut Catalogue,
        services: &mut Services<'_>,
    ) -> Result<EntityId, KeyError> {
        let section = ["entity", new.name];
        let TypeIndex(type_index) = new.type_index;
        let pool = &mut self.pools[type_index];
        let mut builder = pool.entity_type.builder(registry).map_err(within(&section))?;
        builder.declare(new.declarations)?;
        builder.add_components(&new.config.components).map_err(within(&section))?;
        let mut entity = builder
            .finish(Origin::Scenario { type_index }, Some(&pool.layout))
            .map_err(within(&section))?;
        if Arc::ptr_eq(entity.properties.layout(), &pool.layout) {
            entity.state.schema = pool.schemas[0];
        } else {
            entity.state.schema =
                catalogue.add_schema(entity.properties.layout().properties.iter().copied());
            pool.schemas.push(entity.state.schema);
        }
        self.name_and_start(&mut entity, new, services).map_err(within(&section))?;

        self.capacity += 1;
        self.active.reserve(self.capacity - self.active.len());
        self.retired.reserve(self.active.len() + 1);
        self.reserve_scratch(entity.properties.values().len());
        self.terrain_reach_m = self.terrain_reach_m.max(entity.terrain_reach_m());
        self.has_observers |= entity.observes_others();
        services.outbox.clear_and_reserve(self.capacity);
        let id = entity.id();
        self.push(entity);
        Ok(id)
    }

    fn name_and_start(
        &self,
        entity: &mut Entity,
        new: &ScenarioEntity<'_>,
        services: &mut Services<'_>,
    ) -> Result<(), KeyError> {
        let config = new.config;
        let name = valid_name(new.name).ok_or_else(|| KeyError::here(NAME_RULE))?;
        if self.is_kept_for_remotes(name.as_str()) {
            return Err(KeyError::here(
                "a name of that form is kept for an entity heard over DIS or HLA; choose another",
            ));
        }
        let display_name = match &config.display_name {
            Some(text) => EntityName::new(text).map_err(|why| KeyError::at("display_name", why))?,
            None => name,
        };
        entity.state = EntityState { name, display_name, id: self.next_id(), ..entity.state };

        let vehicle_type = entity.vehicle().expect("a type has dynamics").vehicle_type();
        let conditions = config.initial_conditions(
            vehicle_type,
            &services.world.terrain,
            self.allows_underground_starts,
        )?;
        let assignments = entity.properties.assignments(&config.set).map_err(within(&["set"]))?;
        let request =
            StartRequest { assignments: &assignments, ..StartRequest::level(&conditions) };
        entity.start(request, services).map_err(|why| config.start_error(&conditions, why))?;

        for (index, waypoint) in config.route.iter().enumerate() {
            let added = add_waypoint(entity, &waypoint.to_message(entity.id()), services);
            added.map_err(|why| KeyError::here(why).within(&["route", &format!("[{index}]")]))?;
        }
        entity.properties.keep_as_initial();
        Ok(())
    }

    /// The scenario's own entities, including those that have been removed.
    pub(super) fn scenario_entities(&self) -> impl Iterator<Item = &Entity> {
        self.active.iter().filter(|entity| entity.is_from_scenario()).chain(&self.retired)
    }

    /// The most that the entities which are created during the run can take together, if each takes
    /// `size_of_one` of its pool.
    pub(super) fn max_size_of_created(&self, size_of_one: impl Fn(&EntityPool) -> usize) -> usize {
        let all_spares: usize = self.pools.iter().map(|pool| pool.size * size_of_one(pool)).sum();
        let largest = self.pools.iter().map(&size_of_one).max().unwrap_or(0);
        // A created entity can also take the place of one that has been removed.
        all_spares.min(largest * self.capacity)
    }

    /// The most values that the entities can come to have in a frame.
    pub(crate) fn max_published_count(&self) -> usize {
        let of_scenario: usize =
            self.scenario_entities().map(|entity| entity.properties.published_count()).sum();
        of_scenario + self.max_size_of_created(|pool| pool.layout.handles.len())
    }
}
