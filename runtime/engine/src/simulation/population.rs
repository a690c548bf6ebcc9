//! Adding and removing entities: the scenario's before the run, and others during it.
//!
//! The loop cannot allocate, so spares of each type are built beforehand. Creating an entity only
//! names a spare, places it and trims it.

use std::sync::Arc;

use ironbird_bus::ClientId;
use ironbird_flight::FlightPath;
use ironbird_world::config::{KeyError, within};
use ironbird_world::entity::{EntityId, EntityName, EntityState, NAME_RULE, valid_name};
use ironbird_world::message::{
    AddWaypoint, CreateEntity, EntityChanged, EntityDiscovered, EntityRemoved, Handling, Message,
    Outcome, Packet,
};
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::remote::address_in;

use super::entity::Entity;

use super::placement::Placement;
use super::properties::Layout;
use super::{Declarations, EntityConfig, EntityType, Simulation};
use crate::Registry;
use crate::components::{MOST_WAYPOINTS, is_flyable};

/// Of each type, however many spare entities the bus has room for.
const MOST_SPARES: usize = 256;

/// A type, and its spares.
pub(super) struct Stock {
    pub(super) name: String,
    pub(super) kind: EntityType,
    pub(super) layout: Arc<Layout>,
    /// Its own, and then those of entities that have more properties.
    schemas: Vec<u32>,
    /// The values of one that has not been started.
    pub(super) blank: Box<[f64]>,
    pub(super) spares: Vec<Entity>,
    /// With those that are in use.
    pub(super) count: usize,
}

/// A type that a simulation has.
#[derive(Clone, Copy, Debug)]
pub struct Stocked(usize);

impl Simulation {
    /// Adds a type before the run. Any fault that the type has is found here.
    pub fn stock(
        &mut self,
        name: &str,
        kind: EntityType,
        registry: &Registry,
    ) -> Result<Stocked, KeyError> {
        let first = kind.assemble(registry)?.finish(None)?;
        let (layout, blank) = (first.board.layout, first.board.values);
        let schema = self.catalogue.add_schema(layout.properties.iter().copied());
        let spare = |_| {
            let mut entity = kind.assemble(registry)?.finish(Some(&layout))?;
            entity.state.schema = schema;
            entity.stock = Some(self.stocks.len());
            entity.of_type = entity.stock;
            let alike = Arc::ptr_eq(&entity.board.layout, &layout);
            let differs = || KeyError::at("components", "these declare other properties each time");
            alike.then_some(entity).ok_or_else(differs)
        };
        let count = MOST_SPARES.min(self.bus.spare_entities as usize);
        let spares = (0..count).map(spare).collect::<Result<_, _>>()?;
        self.scratch.resize(self.scratch.len().max(blank.len()), 0.0);
        self.snapshots.needed.push(0);
        self.stocks.push(Stock {
            name: name.into(),
            kind,
            layout,
            schemas: vec![schema],
            blank,
            spares,
            count,
        });
        Ok(Stocked(self.stocks.len() - 1))
    }

    /// Passes over a type that a recording names and does not hold. The types after it then have the
    /// lists of properties that they had in the recorded run.
    pub fn skip_type(&mut self) {
        self.catalogue.add_schema([PropertyInfo::new("withheld", Kind::Bool, "", "")]);
    }

    /// The lists of properties that a type's entities have. No other type shares them.
    pub fn schemas_of(&self, Stocked(stock): Stocked) -> &[u32] {
        &self.stocks[stock].schemas
    }

    /// The most values that a frame can have to hold.
    pub(super) fn most_values(&self) -> usize {
        let shown = |entity: &Entity| entity.board.layout.slots.len();
        let own = self.entities.iter().filter(|entity| entity.stock.is_none()).chain(&self.retired);
        let spares = self.stocks.iter().map(|stock| stock.count * stock.layout.slots.len());
        let largest = self.stocks.iter().map(|stock| stock.layout.slots.len()).max().unwrap_or(0);
        // The place of a removed entity can be taken too.
        let created = spares.sum::<usize>().min(largest * self.most_entities);
        self.board.layout.slots.len()
            + own.map(shown).sum::<usize>()
            + created
            + self.remotes.most() * super::remote::VALUES
    }

    /// Adds an entity of the scenario, before the run. The keys of its errors are the scenario's.
    pub fn add_entity(
        &mut self,
        name: &str,
        config: &EntityConfig,
        Stocked(stock): Stocked,
        declarations: &Declarations,
        registry: &Registry,
    ) -> Result<EntityId, KeyError> {
        let section = ["entity", name];
        let Stock { kind, layout, schemas, .. } = &mut self.stocks[stock];
        let mut assembly = kind.assemble(registry).map_err(within(&section))?;
        assembly.properties.declare(declarations)?;
        assembly.mount(&config.components, registry).map_err(within(&section))?;
        let mut entity = assembly.finish(Some(layout)).map_err(within(&section))?;
        entity.state.schema = schemas[0];
        entity.of_type = Some(stock);
        if !Arc::ptr_eq(&entity.board.layout, layout) {
            let own = entity.board.layout.properties.iter().copied();
            entity.state.schema = self.catalogue.add_schema(own);
            schemas.push(entity.state.schema);
        }
        self.launch(&mut entity, name, config).map_err(within(&section))?;

        self.most_entities += 1;
        self.entities.reserve(self.most_entities - self.entities.len());
        self.retired.reserve(self.entities.len() + 1);
        self.scratch.resize(self.scratch.len().max(entity.board.values.len()), 0.0);
        self.shared.outbox.make_room(self.most_entities);
        Ok(self.admit(entity).id)
    }

    fn launch(
        &mut self,
        entity: &mut Entity,
        name: &str,
        config: &EntityConfig,
    ) -> Result<(), KeyError> {
        let name = valid_name(name).ok_or_else(|| KeyError::here(NAME_RULE))?;
        if address_in(name.as_str()).is_some() {
            return Err(KeyError::here("a name of that form is kept for an entity heard over DIS"));
        }
        let display_name = config.display_name.as_deref().map_or(Ok(name), EntityName::new);
        let display_name = display_name.map_err(|why| KeyError::at("display_name", why))?;
        entity.state = EntityState { name, display_name, id: self.next_id(), ..entity.state };
        let kind = entity.vehicle.as_ref().expect("a type has dynamics").kind();
        let start = config.start(kind, &self.world.terrain, self.tolerates_starts_underground)?;
        let settings = entity.board.assignments(&config.set).map_err(within(&["set"]))?;
        let started =
            entity.start(&self.world, &mut self.shared, &start, FlightPath::Level, &settings);
        started.map_err(|why| config.refusal(&start, why))?;
        for (index, waypoint) in config.route.iter().enumerate() {
            let added = self.add_waypoint(entity, &waypoint.to_message(entity.state.id));
            added.map_err(|why| KeyError::here(why).within(&["route", &format!("[{index}]")]))?;
        }
        entity.keep_start();
        Ok(())
    }

    fn add_waypoint(&mut self, entity: &mut Entity, waypoint: &AddWaypoint) -> Result<(), String> {
        let mut buffer = [0; 256];
        let packet = waypoint.encode(&mut buffer).and_then(Packet::parse).ok();
        let packet = packet.filter(|_| is_flyable(waypoint)).ok_or("a value is out of range")?;
        match entity.offer(&mut self.shared, 0.0, ClientId::LOOP, &packet) {
            Handling::Ignored => Err(format!(
                "a route needs the component `autopilot`, and has up to {MOST_WAYPOINTS} waypoints"
            )),
            _ => Ok(()),
        }
    }

    fn next_id(&self) -> EntityId {
        EntityId(self.last_id + 1)
    }

    fn admit(&mut self, entity: Entity) -> EntityState {
        let state = entity.state;
        self.last_id = state.id.0;
        self.entities.push(entity);
        self.count_entities();
        state
    }

    pub(super) fn create(&mut self, request: &CreateEntity) -> Result<(), Outcome> {
        let name = valid_name(request.name.as_str()).ok_or(Outcome::OutOfRange)?;
        let placement = Placement::of_new(request, &self.world)?;
        if address_in(name.as_str()).is_some()
            || self.is_name_of_a_group_or_drone(name.as_str())
            || self.entities.iter().any(|entity| entity.state.name == name)
        {
            return Err(Outcome::NameTaken);
        } else if self.entities.len() >= self.most_entities
            || self.last_id >= EntityId::FIRST_DRONE.0 - 1
        {
            return Err(Outcome::NoRoom);
        } else if self.revive(request, &placement)? {
            return Ok(());
        }
        let state =
            EntityState { name, display_name: name, id: self.next_id(), ..Default::default() };
        let entity = match request.r#type {
            Some(kind) => self.start_spare(kind.as_str(), state, &placement)?,
            None => {
                let mut object = Entity::object(state, &self.empty);
                object.relocate(
                    &self.world,
                    &mut self.shared,
                    &placement.place,
                    placement.attitude(Default::default()),
                );
                object
            }
        };
        let state = self.admit(entity);
        self.shared.outbox.send(&EntityDiscovered::from(&state));
        Ok(())
    }

    fn start_spare(
        &mut self,
        kind: &str,
        state: EntityState,
        placement: &Placement,
    ) -> Result<Entity, Outcome> {
        let stock = self.stocks.iter_mut().find(|stock| stock.name == kind);
        let Stock { kind, blank, spares, .. } = stock.ok_or(Outcome::NoSuchType)?;
        let start = placement.start(&kind.vehicle, &self.world)?;
        let entity = spares.last_mut().ok_or(Outcome::NoSpare)?;
        entity.renew(state, blank, &mut self.shared);
        entity
            .start(&self.world, &mut self.shared, &start, FlightPath::Level, &[])
            .map_err(super::placement::refusal)?;
        entity.keep_start();
        spares.pop().ok_or(Outcome::NoSpare)
    }

    pub(super) fn remove(&mut self, entity: EntityId) -> Result<(), Outcome> {
        let removed = self.entities.remove(self.target(entity)?);
        let name = removed.state.name;
        self.shelve(removed);
        self.count_entities();
        self.shared.store.remove_of(|owner| owner == entity);
        self.forget_display_commands(|_, address| address.entity == Some(entity));
        self.streams.retain(|stream| stream.entity != entity);
        for child in self.entities.iter_mut().filter(|child| child.state.parent == entity) {
            child.state.parent = EntityId::SIM;
            self.shared.outbox.send(&EntityChanged::from(&child.state));
        }
        self.shared.outbox.send(&EntityRemoved { entity, name });
        Ok(())
    }

    /// Dropping a vehicle would free memory.
    pub(super) fn shelve(&mut self, mut entity: Entity) {
        entity.external = None;
        match entity.stock {
            Some(stock) => self.stocks[stock].spares.push(entity),
            None if entity.vehicle.is_some() => self.retired.push(entity),
            None => {}
        }
    }
}
