//! Creates, describes and removes entities during the run.
//!
//! Mappings, events, roles and formations know a scenario's entity by the id that the scenario gave
//! it. If it is removed and then created again with its own type, it is the same entity, with that
//! id, its declared properties and its components. With another type it is a successor, which has a
//! new id and gets whatever is sent to the old one.

use ironbird_world::entity::{Damage, EntityId, EntityState, valid_name};
use ironbird_world::message::{
    CreateEntity, EntityChanged, EntityDiscovered, EntityRemoved, Message, Outcome, RemoveEntity,
    SetDetails,
};
use ironbird_world::remote::{Protocol, RemoteId};

use super::Entities;
use super::entity::{Entity, Origin, StartRequest};
use super::placement::{Placement, start_refusal};
use crate::simulation::incoming::{Handled, Incoming, Reply, refuse};
use crate::simulation::outbox::Outbox;
use crate::simulation::remote_entities::RemoteEntities;
use crate::simulation::services::Services;

impl Entities {
    /// `is_name_reserved` says whether something other than an entity, such as a drone, has a name.
    pub(crate) fn handle_lifecycle(
        &mut self,
        message: Incoming<'_>,
        remotes: &RemoteEntities,
        is_name_reserved: impl Fn(&str) -> bool,
        services: &mut Services<'_>,
    ) -> Handled {
        match message.name() {
            CreateEntity::NAME => self.create(&message.decode()?, is_name_reserved, services)?,
            RemoveEntity::NAME => {
                let RemoveEntity { entity } = message.decode()?;
                self.remove(self.target(entity, remotes)?, services);
            }
            SetDetails::NAME => {
                let request: SetDetails = message.decode()?;
                self.set_details(self.target(request.entity, remotes)?, &request, services.outbox)?;
            }
            _ => return Ok(None),
        }
        Ok(Some(Outcome::Applied))
    }

    pub(super) fn next_id(&self) -> EntityId {
        EntityId(self.last_id + 1)
    }

    /// Adds an entity that has been given [`Self::next_id`].
    pub(super) fn push(&mut self, entity: Entity) {
        self.last_id = entity.id().0;
        self.active.push(entity);
    }

    /// A client may bring HLA entities in by itself, under their usual names, where the run does not.
    pub(super) fn is_kept_for_remotes(&self, name: &str) -> bool {
        RemoteId::parse_name(name)
            .is_some_and(|id| id.protocol == Protocol::Dis || self.has_room_for_remotes)
    }

    fn create(
        &mut self,
        request: &CreateEntity,
        is_name_reserved: impl Fn(&str) -> bool,
        services: &mut Services<'_>,
    ) -> Reply<()> {
        let name = valid_name(request.name.as_str()).ok_or(Outcome::OutOfRange)?;
        let placement = Placement::of_new_entity(request, services.world)?;
        if self.is_kept_for_remotes(name.as_str())
            || is_name_reserved(name.as_str())
            || self.named(name).is_some()
        {
            return refuse(Outcome::NameTaken);
        }
        if self.active.len() >= self.capacity || self.next_id() >= EntityId::FIRST_DRONE {
            return refuse(Outcome::NoRoom);
        }
        if let Some(retired_index) = self.retired_index_for(request) {
            return self.restart_retired(retired_index, &placement, services);
        }

        let state =
            EntityState { name, display_name: name, id: self.next_id(), ..Default::default() };
        let entity = if let Some(type_name) = request.r#type {
            self.start_spare(type_name.as_str(), state, &placement, services)?
        } else {
            let mut object = Entity::object(state, &self.empty_layout);
            object.relocate(
                &placement.position,
                placement.attitude_or(Default::default()),
                services,
            );
            object
        };
        services.outbox.send(&EntityDiscovered::from(&entity.state));
        self.push(entity);
        Ok(())
    }

    /// Takes a spare from its pool, unless it cannot be started.
    fn start_spare(
        &mut self,
        type_name: &str,
        state: EntityState,
        placement: &Placement,
        services: &mut Services<'_>,
    ) -> Reply<Entity> {
        let pool = self
            .pools
            .iter_mut()
            .find(|pool| pool.type_name == type_name)
            .ok_or(Outcome::NoSuchType)?;
        let conditions =
            placement.initial_conditions(pool.entity_type.vehicle_type(), services.world)?;
        let mut spare = pool.spares.pop().ok_or(Outcome::NoSpare)?;
        spare.renew(state, &pool.blank_values, services);
        if let Err(why) = spare.start(StartRequest::level(&conditions), services) {
            pool.spares.push(spare);
            return Err(start_refusal(why));
        }
        spare.properties.keep_as_initial();
        Ok(spare)
    }

    /// The index among the retired entities of the one that has the request's name and type.
    fn retired_index_for(&self, request: &CreateEntity) -> Option<usize> {
        let wanted_type = request.r#type?;
        self.retired.iter().position(|entity| {
            let Origin::Scenario { type_index } = entity.origin else { return false };
            entity.state.name == request.name
                && self.pools[type_index].type_name == wanted_type.as_str()
        })
    }

    /// Brings back a removed entity of the scenario, at a new position.
    fn restart_retired(
        &mut self,
        retired_index: usize,
        placement: &Placement,
        services: &mut Services<'_>,
    ) -> Reply<()> {
        let entity = &mut self.retired[retired_index];
        let vehicle = entity.vehicle().ok_or(Outcome::NoSuchTarget)?;
        let conditions = placement.initial_conditions(vehicle.vehicle_type(), services.world)?;
        entity.properties.reset();
        entity.reset_components(services);
        entity.start(StartRequest::level(&conditions), services).map_err(start_refusal)?;
        let id = entity.id();
        self.reinstate(id, services.outbox);
        Ok(())
    }

    /// Puts a removed entity of the scenario back among the others, if its name is free and there is room.
    pub(crate) fn reinstate(&mut self, id: EntityId, outbox: &mut Outbox) {
        let Some(retired_index) = self.retired.iter().position(|entity| entity.id() == id) else {
            return;
        };
        if self.named(self.retired[retired_index].state.name).is_some()
            || self.active.len() == self.capacity
        {
            return;
        }
        let mut entity = self.retired.swap_remove(retired_index);
        entity.properties.clear_controls();
        entity.state.damage = Damage::None as u16;
        if self.index_of(entity.state.parent).is_none() {
            entity.state.parent = EntityId::SIM;
        }
        outbox.send(&EntityDiscovered::from(&entity.state));
        let index = self.active.partition_point(|other| other.id() < id);
        self.active.insert(index, entity);
    }

    /// Removes the entity at `index`, with its extended data, its display commands and its streams.
    pub(crate) fn remove(&mut self, index: usize, services: &mut Services<'_>) {
        let mut entity = self.active.remove(index);
        let EntityState { id, name, .. } = entity.state;
        entity.external = None;
        // A vehicle is kept, because dropping it would free memory.
        match entity.origin {
            Origin::Pool { type_index } => self.pools[type_index].spares.push(entity),
            Origin::Scenario { .. } => self.retired.push(entity),
            Origin::Object => {}
        }
        services.store.remove_entries_of(|owner| owner == id);
        services
            .store
            .remove_display_commands(services.outbox, |_, address| address.entity == Some(id));
        self.streams.retain(|stream| stream.entity != id);
        for child in self.active.iter_mut().filter(|child| child.state.parent == id) {
            child.state.parent = EntityId::SIM;
            services.outbox.send(&EntityChanged::from(&child.state));
        }
        services.outbox.send(&EntityRemoved { entity: id, name });
    }

    /// Returns false, and changes nothing, if either is missing or if `child` would be its own ancestor.
    pub(crate) fn set_parent(&mut self, child: EntityId, parent: EntityId) -> bool {
        let Some(child_index) = self.index_of(child) else { return false };
        if parent != EntityId::SIM && self.index_of(parent).is_none() {
            return false;
        }
        let is_cycle = std::iter::successors(Some(parent), |&id| Some(self.get(id)?.state.parent))
            .any(|id| id == child);
        if !is_cycle {
            self.active[child_index].state.parent = parent;
        }
        !is_cycle
    }

    fn set_details(
        &mut self,
        index: usize,
        request: &SetDetails,
        outbox: &mut Outbox,
    ) -> Reply<()> {
        let before = EntityChanged::from(&self.active[index].state);
        if request.display_name.is_some_and(|name| name.as_str().contains(char::is_control)) {
            return refuse(Outcome::OutOfRange);
        }
        if let Some(parent) = request.parent
            && !self.set_parent(request.entity, parent)
        {
            return refuse(Outcome::OutOfRange);
        }
        let entity = &mut self.active[index];
        if let Some(display_name) = request.display_name {
            entity.state.display_name = display_name;
        }
        if let Some(damage) = request.damage
            && damage != entity.state.damage()
        {
            entity.set_failures_of(damage);
            entity.state.damage = damage as u16;
        }
        let after = EntityChanged::from(&entity.state);
        if after != before {
            outbox.send(&after);
        }
        Ok(())
    }

    /// Whether any entity of the scenario has been removed. If none has, none has a successor.
    pub(crate) fn has_retired(&self) -> bool {
        !self.retired.is_empty()
    }

    /// The id of the entity that now has the name which `id` had. That is mostly `id` itself.
    pub(crate) fn current_id(&self, id: EntityId) -> EntityId {
        let retired = self.retired.iter().find(|entity| entity.id() == id);
        retired.and_then(|retired| self.named(retired.state.name)).map_or(id, Entity::id)
    }

    /// The id that the scenario has for the name of `id`. This is the reverse of [`Self::current_id`].
    pub(crate) fn scenario_id(&self, id: EntityId) -> EntityId {
        let Some(entity) = self.get(id) else { return id };
        self.retired
            .iter()
            .find(|retired| retired.state.name == entity.state.name)
            .map_or(id, Entity::id)
    }
}
