//! The local entities: those that this run simulates, as opposed to other simulators' entities.
//!
//! This file holds the list and its part of a frame. The others add the messages that create, move
//! and describe entities, and their section of a snapshot.

pub(crate) mod config;
mod damage;
pub(crate) mod entity;
pub(crate) mod entity_type;
mod external;
mod external_model;
mod lifecycle;
mod placement;
pub(crate) mod pool;
pub(crate) mod reposition;
pub(crate) mod setup;
pub(crate) mod snapshot;
mod state_requests;
mod state_stream;
mod systems;

use std::hint::black_box;
use std::sync::Arc;

use entity::Entity;
use ironbird_bus::FrameWriter;
use ironbird_flight::values::{Layout, LayoutBuilder};
use ironbird_flight::{FlightEnvironment, Halt};
use ironbird_world::Text;
use ironbird_world::entity::{Damage, EntityId, EntityName, EntityState};
use ironbird_world::message::{ComponentFailed, EntityCrashed, EntityDiverged, Handling, Outcome};
use ironbird_world::property::{Kind, PropertyInfo};
use pool::EntityPool;
use state_stream::{MAX_STREAMS, StateStream};
use zerocopy::IntoBytes;

use super::component::others::Others;
use super::digest::Digest;
use super::incoming::{Incoming, Reply, refuse};
use super::properties::control::InputSource;
use super::properties::table::PropertyTable;
use super::properties::typed_handle::TypedHandle;
use super::remote_entities::RemoteEntities;
use super::services::Services;
use crate::simulation::component::mounted::FrameSchedule;

/// Where [`Entities::step_components`] goes on from. It names an entity by its id, because the
/// messages that are handled in between may add or remove entities.
#[derive(Clone, Copy)]
pub(crate) struct ComponentCursor {
    entity: EntityId,
    next_component: usize,
}

impl ComponentCursor {
    /// No entity has the simulation's id, and all have higher ones.
    pub(crate) const START: Self = Self { entity: EntityId::SIM, next_component: 0 };
}

pub(crate) struct Entities {
    /// The entities that exist now, in rising order of id. It has room for `capacity`.
    active: Vec<Entity>,
    capacity: usize,
    last_id: u32,
    /// The scenario's entities that have been removed. They are kept, since they may be created again.
    retired: Vec<Entity>,
    /// One pool for each type.
    pools: Vec<EntityPool>,
    /// How many entities can be created during the run.
    spare_capacity: usize,
    /// The layout of an object, which has no values.
    empty_layout: Arc<Layout>,
    /// Room for a copy of the values of any entity.
    scratch: Vec<f64>,
    streams: Vec<StateStream>,
    /// The sequence of the newest frame that an outside model has answered in this one.
    answered_sequence: Option<u64>,
    /// The furthest from its entity that any component may ask for the ground.
    terrain_reach_m: f64,
    /// Whether any entity, or any spare, has a component that observes the others.
    has_observers: bool,
    has_room_for_remotes: bool,
    allows_underground_starts: bool,
    count_property: TypedHandle<f64>,
}

impl Entities {
    /// Declares `sim.entity_count`.
    pub(crate) fn new(bus: &ironbird_bus::Config, builder: &mut LayoutBuilder) -> Self {
        let spare_capacity = bus.spare_entities as usize;
        let count = PropertyInfo::new(
            "entity_count",
            Kind::Integer,
            "",
            "How many entities there are, including the drones of swarms and of the show",
        );
        Self {
            active: Vec::with_capacity(spare_capacity),
            capacity: spare_capacity,
            last_id: 0,
            retired: Vec::new(),
            pools: Vec::new(),
            spare_capacity,
            empty_layout: Arc::default(),
            scratch: Vec::new(),
            streams: Vec::with_capacity(MAX_STREAMS),
            answered_sequence: None,
            terrain_reach_m: 0.0,
            has_observers: false,
            has_room_for_remotes: bus.remote_entities.unwrap_or(0) > 0,
            allows_underground_starts: false,
            count_property: TypedHandle::declare(builder, count, 0.0),
        }
    }

    /// The entities, in rising order of id.
    pub(crate) fn all(&self) -> &[Entity] {
        &self.active
    }

    pub(crate) fn all_mut(&mut self) -> &mut [Entity] {
        &mut self.active
    }

    /// The most entities that there can be at once.
    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    pub(crate) fn terrain_reach_m(&self) -> f64 {
        self.terrain_reach_m
    }

    /// A copy of each entity's record. This allocates.
    pub(crate) fn states(&self) -> Vec<EntityState> {
        self.active.iter().map(|entity| entity.state).collect()
    }

    pub(crate) fn index_of(&self, id: EntityId) -> Option<usize> {
        self.active.binary_search_by_key(&id, Entity::id).ok()
    }

    pub(crate) fn get(&self, id: EntityId) -> Option<&Entity> {
        Some(&self.active[self.index_of(id)?])
    }

    pub(crate) fn get_mut(&mut self, id: EntityId) -> Option<&mut Entity> {
        let index = self.index_of(id)?;
        Some(&mut self.active[index])
    }

    pub(crate) fn named(&self, name: EntityName) -> Option<&Entity> {
        self.active.iter().find(|entity| entity.state.name == name)
    }

    /// The index of the entity that a command is for. A remote entity takes no commands.
    fn target(&self, id: EntityId, remotes: &RemoteEntities) -> Reply<usize> {
        match self.index_of(id) {
            Some(index) => Ok(index),
            None if remotes.contains(id) => refuse(Outcome::Remote),
            None => refuse(Outcome::NoSuchTarget),
        }
    }

    /// The index of the entity that a command is for, which must be a vehicle and not an object.
    fn target_vehicle(&self, id: EntityId, remotes: &RemoteEntities) -> Reply<usize> {
        let index = self.target(id, remotes)?;
        if self.active[index].is_vehicle() { Ok(index) } else { refuse(Outcome::NoSuchTarget) }
    }

    /// The table that a command for `id` acts on, which is `sim` for the simulation's own id.
    pub(crate) fn target_table<'a>(
        &'a mut self,
        id: EntityId,
        sim: &'a mut PropertyTable,
        remotes: &RemoteEntities,
    ) -> Reply<&'a mut PropertyTable> {
        if id == EntityId::SIM {
            return Ok(sim);
        }
        let index = self.target(id, remotes)?;
        Ok(&mut self.active[index].properties)
    }

    /// The record of a local or a remote entity.
    pub(crate) fn state_of(&self, id: EntityId, remotes: &RemoteEntities) -> Option<EntityState> {
        self.get(id).map(|entity| entity.state).or_else(|| remotes.state_of(id))
    }

    /// Sets `sim.entity_count`, which also counts the `others`: remote entities and drones.
    pub(crate) fn publish_count(&self, sim: &mut PropertyTable, others: usize) {
        sim.set(self.count_property, (self.active.len() + others) as f64);
    }

    /// Hands a message to the components that have subscribed to it, until one eats it.
    pub(crate) fn offer_to_components(
        &mut self,
        message: Incoming<'_>,
        step_s: f64,
        services: &mut Services<'_>,
    ) -> Handling {
        let mut handling = Handling::Ignored;
        for entity in &mut self.active {
            handling = handling.max(entity.offer_to_components(message, step_s, services));
            if entity::is_consumed(message, handling) {
                break;
            }
        }
        handling
    }

    pub(crate) fn advance_controls(&mut self, step_s: f64) {
        for entity in &mut self.active {
            entity.properties.advance_controls(step_s);
        }
    }

    pub(crate) fn release_controls(&mut self, is_lost: impl Fn(InputSource) -> bool) {
        for entity in &mut self.active {
            entity.properties.release_controls(&is_lost);
        }
    }

    /// Calls `step` of each component from `cursor` on. It stops after a component if the outbox then
    /// holds messages to be handled, and returns where to go on from.
    pub(crate) fn step_components(
        &mut self,
        cursor: ComponentCursor,
        schedule: FrameSchedule,
        services: &mut Services<'_>,
    ) -> Option<ComponentCursor> {
        let first = self.active.partition_point(|entity| entity.id() < cursor.entity);
        for entity in &mut self.active[first..] {
            let from = if entity.id() == cursor.entity { cursor.next_component } else { 0 };
            if let Some(next_component) = entity.step_components(from, schedule, services) {
                return Some(ComponentCursor { entity: entity.id(), next_component });
            }
        }
        None
    }

    /// Runs each vehicle's controllers, actuators, dynamics and sensors for one frame.
    pub(crate) fn fly(&mut self, step_s: f64, services: &mut Services<'_>) {
        for entity in &mut self.active {
            match entity.fly(step_s, services) {
                Some(Halt::Crashed) => {
                    services.outbox.send(&EntityCrashed { entity: entity.id() });
                    entity.set_damage(Damage::Destroyed, services.outbox);
                }
                Some(Halt::Diverged) => {
                    services.outbox.send(&EntityDiverged { entity: entity.id() });
                }
                Some(Halt::ModelPanicked) => {
                    // This is reported as a component's panic is, so that the run does not pass.
                    let component = Text::clipped("loads");
                    services.outbox.send(&ComponentFailed { entity: entity.id(), component });
                    services.outbox.send(&EntityDiverged { entity: entity.id() });
                }
                None => {}
            }
        }
    }

    /// Shows the other entities to each component that observes them.
    pub(crate) fn observe(
        &mut self,
        remotes: &RemoteEntities,
        step_s: f64,
        services: &mut Services<'_>,
    ) {
        if !self.has_observers {
            return;
        }
        for index in 0..self.active.len() {
            let (earlier, rest) = self.active.split_at_mut(index);
            if let Some((entity, later)) = rest.split_first_mut() {
                entity.observe(&Others { earlier, later, remotes }, step_s, services);
            }
        }
    }

    /// The number of the list of properties of the type whose entities have the list `schema`.
    pub(crate) fn type_schema(&self, schema: u32) -> Option<u32> {
        let pool = self.pools.iter().find(|pool| pool.schemas.contains(&schema))?;
        Some(pool.schemas[0])
    }

    /// Flies a copy of the first vehicle, to bring its code and data into the caches. This changes nothing.
    pub(crate) fn warm_up(&mut self, world: &FlightEnvironment, step_s: f64) {
        let Some(entity) = self.active.first_mut() else { return };
        let Some(state) = entity.fly_copy(&mut self.scratch, world, step_s) else { return };
        black_box(Digest::of(Digest::NO_ENTITY, state.as_bytes(), &[]));
    }

    /// Puts every vehicle back at its start.
    pub(crate) fn reset(&mut self, services: &mut Services<'_>) {
        for entity in &mut self.active {
            entity.reset(services);
        }
    }

    /// How many values the entities have in a frame now.
    pub(crate) fn published_count(&self) -> usize {
        self.active.iter().map(|entity| entity.properties.published_count()).sum()
    }

    /// Writes the entities at the start of a frame's records, and their values from `next_value` on.
    /// That index is moved past them.
    pub(crate) fn write_frame(
        &self,
        frame: &mut FrameWriter<'_>,
        next_value: &mut usize,
        is_frozen: bool,
    ) -> Digest {
        let mut digest = Digest::default();
        for (record, entity) in frame.entities.iter_mut().zip(&self.active) {
            let is_still = is_frozen || entity.is_halted() || entity.is_stale();
            let flags = if is_still { EntityState::HALTED } else { 0 };
            *record = EntityState { flags, first_value: *next_value as u32, ..entity.state };
            let values = entity.properties.publish(&mut frame.values[*next_value..]);
            digest = digest + Digest::of(record.id.0, record.as_bytes(), values);
            *next_value += values.len();
        }
        digest
    }
}
