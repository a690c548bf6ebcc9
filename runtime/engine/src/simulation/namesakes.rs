//! A scenario's entity that has been removed, and then created again under its name.
//!
//! Mappings, events, roles and formations know the entity by the id that the scenario gave it. If it
//! comes back with its own type, it is the same entity again, with that id, its declared properties and
//! its components. With another type it is a namesake, which gets whatever is sent to the old id.

use ironbird_flight::FlightPath;
use ironbird_world::entity::{Damage, EntityId, EntityName};
use ironbird_world::message::{CreateEntity, EntityDiscovered, Outcome};

use super::Simulation;
use super::entity::Entity;
use super::placement::{Placement, refusal};

impl Entity {
    /// Whether it is one of the scenario's `[entity.NAME]` sections.
    pub(super) fn is_the_scenarios(&self) -> bool {
        self.vehicle.is_some() && self.stock.is_none()
    }
}

impl Simulation {
    fn id_of_name(&self, name: EntityName) -> Option<EntityId> {
        self.entities.iter().find(|entity| entity.state.name == name).map(|entity| entity.state.id)
    }

    /// The entity that now has the name which `id` had: mostly `id` itself.
    pub(super) fn bearer_of(&self, id: EntityId) -> EntityId {
        let retired = self.retired.iter().find(|entity| entity.state.id == id);
        retired.and_then(|entity| self.id_of_name(entity.state.name)).unwrap_or(id)
    }

    /// The reverse: the id that the scenario has for the name of `id`.
    pub(super) fn scenario_id_of(&self, id: EntityId) -> EntityId {
        let name = || Some(self.entities[self.place_of(id)?].state.name);
        let retired = self.retired.iter().find(|entity| Some(entity.state.name) == name());
        retired.map_or(id, |entity| entity.state.id)
    }

    /// Brings back the scenario's entity of this name and type, at a new place. False if there is none.
    pub(super) fn revive(
        &mut self,
        request: &CreateEntity,
        placement: &Placement,
    ) -> Result<bool, Outcome> {
        let is_it = |entity: &Entity| {
            let type_name = entity.of_type.map(|stock| self.stocks[stock].name.as_str());
            entity.state.name == request.name
                && type_name == request.r#type.as_ref().map(|name| name.as_str())
        };
        let Some(rank) = self.retired.iter().position(is_it) else { return Ok(false) };
        let entity = &mut self.retired[rank];
        let Some(vehicle) = &entity.vehicle else { return Ok(false) };
        let start = placement.start(vehicle.kind(), &self.world)?;
        entity.board.reset(0);
        entity.reset_components(&mut self.shared);
        entity
            .start(&self.world, &mut self.shared, &start, FlightPath::Level, &[])
            .map_err(refusal)?;
        let id = entity.state.id;
        self.reinstate(id);
        Ok(true)
    }

    /// Puts a removed entity of the scenario back among the others, if its name and a place are free.
    pub(super) fn reinstate(&mut self, id: EntityId) {
        let is_it =
            |entity: &Entity| entity.state.id == id && self.id_of_name(entity.state.name).is_none();
        let Some(rank) = self.retired.iter().position(is_it) else { return };
        if self.entities.len() == self.most_entities {
            return;
        }
        let mut entity = self.retired.swap_remove(rank);
        entity.board.controls.iter_mut().for_each(|control| control.clear());
        entity.state.damage = Damage::None as u16;
        if self.place_of(entity.state.parent).is_none() {
            entity.state.parent = EntityId::SIM;
        }
        self.shared.outbox.send(&EntityDiscovered::from(&entity.state));
        let place = self.entities.partition_point(|other| other.state.id < id);
        self.entities.insert(place, entity);
        self.count_entities();
    }
}
