//! Checks that a snapshot's entities fit this simulation, without changing any entity.

use glam::DQuat;
use ironbird_flight::values::Layout;
use ironbird_flight::{FlightEnvironment, Signals, implausible_value};
use ironbird_world::Text;
use ironbird_world::entity::{EntityId, valid_name};
use ironbird_world::message::Reader;

use super::records::{Identity, SavedEntity, StreamRecord, saved_entities};
use crate::simulation::entities::Entities;
use crate::simulation::entities::entity::{Entity, Origin};
use crate::simulation::entities::state_stream::MAX_STREAMS;
use crate::simulation::properties::snapshot::{check_holds, read_values};
use crate::simulation::snapshot::read::{
    Mismatch, ReadResult, RestoreScope, ensure, ensure_well_formed, records,
};

/// An object must be this far from the Earth's centre.
const OBJECT_RADII_M: std::ops::Range<f64> = 1e6..1e10;

/// Refuses values that a vehicle cannot fly on from.
fn check_vehicle_values(
    layout: &Layout,
    values: &[f64],
    world: &FlightEnvironment,
    scope: RestoreScope,
) -> ReadResult {
    match scope {
        RestoreScope::Everything => ensure("state.body", Signals::of(values).body.is_credible()),
        RestoreScope::World => {
            implausible_value(layout, values, world).map_or(Ok(()), |name| Err(Mismatch::at(name)))
        }
    }
}

impl Entities {
    /// The index of the pool that a saved entity was created from.
    pub(super) fn pool_index_of(&self, identity: &Identity) -> Option<usize> {
        let name = identity.pool_name()?;
        self.pools.iter().position(|pool| pool.type_name == name)
    }

    /// Whether `entity` is the one that a snapshot saved under `identity`.
    pub(super) fn has_identity(&self, entity: &Entity, identity: &Identity) -> bool {
        let pool_name = match entity.origin {
            Origin::Pool { type_index } => Some(self.pools[type_index].type_name.as_str()),
            Origin::Object | Origin::Scenario { .. } => None,
        };
        entity.id() == identity.id
            && entity.state.name == identity.name
            && entity.is_vehicle() != identity.is_object()
            && pool_name == identity.pool_name()
    }

    /// `last_id` is the highest id that an entity had had when the snapshot was taken.
    pub(crate) fn check_snapshot(
        &mut self,
        snapshot: &Reader<'_>,
        last_id: u32,
        world: &FlightEnvironment,
        scope: RestoreScope,
    ) -> ReadResult {
        // The scenario's entities have the first ids. One that the snapshot lacks must have been
        // removed, and not merely be new to the scenario.
        let scenario_count = self.scenario_entities().count();
        ensure("entity_count", last_id as usize >= scenario_count)?;
        ensure("last_id", last_id < EntityId::FIRST_DRONE.0)?;
        for pool in &mut self.pools {
            pool.needed_by_snapshot = 0;
        }
        let mut previous_id = EntityId::SIM;
        for (index, saved) in saved_entities(snapshot)?.enumerate() {
            let saved = saved?;
            ensure("entity_count", index < self.capacity)?;
            let Identity { id, name, .. } = saved.identity;
            let of_entity = |mismatch: Mismatch| mismatch.of_entity(name);
            ensure("id", previous_id < id && id.0 <= last_id).map_err(of_entity)?;
            self.check_entity(&saved, scenario_count, world, scope).map_err(of_entity)?;
            previous_id = id;
        }
        Ok(())
    }

    pub(crate) fn check_saved_streams(snapshot: &Reader<'_>) -> ReadResult {
        for (index, stream) in records::<StreamRecord>(snapshot, "streams")?.enumerate() {
            stream?;
            ensure_well_formed(index < MAX_STREAMS)?;
        }
        Ok(())
    }

    fn check_entity(
        &mut self,
        saved: &SavedEntity<'_>,
        scenario_count: usize,
        world: &FlightEnvironment,
        scope: RestoreScope,
    ) -> ReadResult {
        let identity = &saved.identity;
        check_holds(&saved.map)?;
        for index in saved.failed_components() {
            index?;
        }
        let was_created = identity.is_object() || identity.r#type.is_some();
        ensure("name", valid_name(identity.name.as_str()).is_some())?;
        ensure("name", was_created == (identity.id.0 as usize > scenario_count))?;
        if let Some(position_ecef_m) = identity.position_ecef_m {
            ensure(
                "position_ecef_m",
                OBJECT_RADII_M.contains(&position_ecef_m.length()) && identity.r#type.is_none(),
            )?;
            ensure("attitude_xyz", identity.attitude().is_some_and(DQuat::is_normalized))?;
            read_values(&saved.map, "now", &self.empty_layout, &mut [], scope)
        } else if was_created {
            self.check_created_vehicle(saved, world, scope)
        } else {
            self.check_scenario_vehicle(saved, world, scope)
        }
    }

    fn check_created_vehicle(
        &mut self,
        saved: &SavedEntity<'_>,
        world: &FlightEnvironment,
        scope: RestoreScope,
    ) -> ReadResult {
        let pool_index = self.pool_index_of(&saved.identity).ok_or(Mismatch::at("type"))?;
        let pool = &mut self.pools[pool_index];
        pool.needed_by_snapshot += 1;
        ensure("type", pool.needed_by_snapshot <= pool.size)?;
        let values = &mut self.scratch[..pool.blank_values.len()];
        values.copy_from_slice(&pool.blank_values);
        for key in ["start", "now"] {
            read_values(&saved.map, key, &pool.layout, values, scope)?;
            check_vehicle_values(&pool.layout, values, world, scope)?;
        }
        Ok(())
    }

    fn check_scenario_vehicle(
        &mut self,
        saved: &SavedEntity<'_>,
        world: &FlightEnvironment,
        scope: RestoreScope,
    ) -> ReadResult {
        let identity = &saved.identity;
        let mut candidates = self.active.iter().chain(&self.retired);
        let entity = candidates
            .find(|entity| self.has_identity(entity, identity))
            .ok_or(Mismatch::at("name"))?;
        if scope == RestoreScope::World
            && let Some(saved_type) = identity.scenario_type
            && let Origin::Scenario { type_index } = entity.origin
        {
            ensure("type", saved_type == Text::clipped(&self.pools[type_index].type_name))?;
        }
        let table = &entity.properties;
        let values = &mut self.scratch[..table.initial().len()];
        values.copy_from_slice(table.initial());
        let read = read_values(&saved.map, "now", table.layout(), values, scope);
        // A snapshot that does not name the type is of another type if it has another mass. That says
        // more than whichever of its values did not fit, so it is reported first.
        if scope == RestoreScope::World
            && identity.scenario_type.is_none()
            && entity.vehicle().is_some_and(|vehicle| vehicle.has_fixed_mass())
        {
            ensure(
                "state.dry_mass_kg",
                Signals::of(values).dry_mass_kg == Signals::of(table.initial()).dry_mass_kg,
            )?;
        }
        read?;
        check_vehicle_values(table.layout(), values, world, scope)
    }
}
