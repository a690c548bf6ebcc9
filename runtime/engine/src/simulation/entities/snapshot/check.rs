//! Checks that a snapshot's entities fit this simulation, and decodes them. It needs no entity itself.

use std::sync::Arc;

use glam::DQuat;
use ironbird_flight::values::Layout;
use ironbird_flight::{FlightEnvironment, Signals, implausible_value};
use ironbird_world::Text;
use ironbird_world::elevation::Location;
use ironbird_world::entity::{EntityId, EntityName, valid_name};
use ironbird_world::message::Reader;

use super::records::{ExternalRecord, FAILED_COMPONENTS, Identity, StreamRecord};
use crate::simulation::entities::Entities;
use crate::simulation::entities::entity::Origin;
use crate::simulation::entities::state_stream::MAX_STREAMS;
use crate::simulation::properties::snapshot::{SavedTable, read_values};
use crate::simulation::snapshot::read::{
    Mismatch, ReadResult, RestoreScope, ensure, ensure_well_formed, items, record, records,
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

/// One entity of a snapshot.
pub(super) struct SavedEntity {
    pub(super) identity: Identity,
    pub(super) table: SavedTable,
    /// Only a vehicle that was created during the run has the values of its start.
    pub(super) start: Option<Box<[f64]>>,
    /// The indices of the components that had failed, in rising order.
    pub(super) failed_components: Vec<u16>,
}

/// The entities' sections of a snapshot.
pub(crate) struct SavedEntities {
    /// The entities, in rising order of id.
    pub(super) entities: Vec<SavedEntity>,
    /// The highest id that an entity had had when the snapshot was taken.
    pub(super) last_id: u32,
    pub(super) streams: Vec<StreamRecord>,
    /// Only the scope of everything has these.
    pub(super) externals: Vec<ExternalRecord>,
}

impl SavedEntities {
    /// Where each vehicle is, and where a created one started.
    pub(crate) fn locations(&self) -> impl Iterator<Item = Location> {
        let vehicles = self.entities.iter().filter(|saved| !saved.identity.is_object());
        let sets = vehicles.flat_map(|saved| saved.start.iter().chain([&saved.table.values]));
        sets.map(|values| {
            let &Signals { latitude_deg, longitude_deg, .. } = Signals::of(values);
            Location { latitude_deg, longitude_deg }
        })
    }
}

/// What a snapshot must agree with, of one of the scenario's entities.
struct ScenarioVehicle {
    id: EntityId,
    name: EntityName,
    type_name: Text<48>,
    layout: Arc<Layout>,
    initial: Box<[f64]>,
    has_fixed_mass: bool,
}

/// What a snapshot must agree with, of one entity pool.
struct PoolDescription {
    type_name: String,
    layout: Arc<Layout>,
    blank_values: Box<[f64]>,
    size: usize,
}

pub(crate) struct EntityChecker {
    /// The scenario's entities, which have the first ids, in rising order.
    scenario: Vec<ScenarioVehicle>,
    pools: Vec<PoolDescription>,
    capacity: usize,
}

impl Entities {
    pub(crate) fn checker(&self) -> EntityChecker {
        let mut scenario = Vec::new();
        for entity in self.scenario_entities() {
            let Origin::Scenario { type_index } = entity.origin else { continue };
            scenario.push(ScenarioVehicle {
                id: entity.id(),
                name: entity.state.name,
                type_name: Text::clipped(&self.pools[type_index].type_name),
                layout: entity.properties.layout().clone(),
                initial: entity.properties.initial().into(),
                has_fixed_mass: entity.vehicle().is_some_and(|vehicle| vehicle.has_fixed_mass()),
            });
        }
        scenario.sort_by_key(|vehicle| vehicle.id);
        let pools = self.pools.iter().map(|pool| PoolDescription {
            type_name: pool.type_name.clone(),
            layout: pool.layout.clone(),
            blank_values: pool.blank_values.clone(),
            size: pool.size,
        });
        EntityChecker { scenario, pools: pools.collect(), capacity: self.capacity }
    }
}

/// One item of a snapshot's `entities` while it is checked.
struct Item<'a> {
    map: Reader<'a>,
    identity: &'a Identity,
    world: &'a FlightEnvironment,
    scope: RestoreScope,
}

impl EntityChecker {
    /// `last_id` is the highest id that an entity had had when the snapshot was taken.
    pub(crate) fn check(
        &self,
        snapshot: &Reader<'_>,
        last_id: u32,
        world: &FlightEnvironment,
        scope: RestoreScope,
    ) -> ReadResult<SavedEntities> {
        // The scenario's entities have the first ids. One that the snapshot lacks must have been
        // removed, and not merely be new to the scenario.
        ensure("entity_count", last_id as usize >= self.scenario.len())?;
        ensure("last_id", last_id < EntityId::FIRST_DRONE.0)?;
        let mut taken_spares = vec![0; self.pools.len()];
        let mut entities: Vec<SavedEntity> = Vec::new();
        for map in items(snapshot, "entities")? {
            let map = map?;
            let identity: Identity = record(&map, "identity")?;
            ensure("entity_count", entities.len() < self.capacity)?;
            let of_entity = |mismatch: Mismatch| mismatch.of_entity(identity.name);
            let previous_id = entities.last().map_or(EntityId::SIM, |saved| saved.identity.id);
            ensure("id", previous_id < identity.id && identity.id.0 <= last_id)
                .map_err(of_entity)?;
            let item = Item { map, identity: &identity, world, scope };
            entities.push(self.check_entity(&item, &mut taken_spares).map_err(of_entity)?);
        }

        let streams: Vec<_> = records(snapshot, "streams")?.collect::<ReadResult<_>>()?;
        ensure_well_formed(streams.len() <= MAX_STREAMS)?;
        // An older snapshot has no such section.
        let externals = match records(snapshot, "external") {
            Ok(externals) if scope == RestoreScope::Everything => {
                externals.collect::<ReadResult<_>>()?
            }
            _ => Vec::new(),
        };
        Ok(SavedEntities { entities, last_id, streams, externals })
    }

    /// `taken_spares` counts how many entities of each pool the snapshot needs.
    fn check_entity(&self, item: &Item<'_>, taken_spares: &mut [usize]) -> ReadResult<SavedEntity> {
        let identity = item.identity;
        // The list is left out if it is empty.
        let mut failed_components = Vec::new();
        for index in items(&item.map, FAILED_COMPONENTS).into_iter().flatten() {
            failed_components.push(index?.field::<u16>(FAILED_COMPONENTS)?);
        }
        failed_components.sort_unstable();

        let was_created = identity.is_object() || identity.r#type.is_some();
        ensure("name", valid_name(identity.name.as_str()).is_some())?;
        ensure("name", was_created == (identity.id.0 as usize > self.scenario.len()))?;
        let mut start = None;
        let table = if let Some(position_ecef_m) = identity.position_ecef_m {
            ensure(
                "position_ecef_m",
                OBJECT_RADII_M.contains(&position_ecef_m.length()) && identity.r#type.is_none(),
            )?;
            ensure("attitude_xyz", identity.attitude().is_some_and(DQuat::is_normalized))?;
            SavedTable::read(&item.map, &Layout::default(), &[], item.scope)?
        } else if was_created {
            let pool = self.take_spare(identity, taken_spares)?;
            let start = start.insert(pool.blank_values.clone());
            check_created_vehicle(item, &pool.layout, start)?
        } else {
            self.check_scenario_vehicle(item)?
        };
        Ok(SavedEntity { identity: identity.clone(), table, start, failed_components })
    }

    /// Counts a created vehicle against its pool, and returns that pool.
    fn take_spare(
        &self,
        identity: &Identity,
        taken_spares: &mut [usize],
    ) -> ReadResult<&PoolDescription> {
        let is_its_pool = |pool: &PoolDescription| Some(&*pool.type_name) == identity.pool_name();
        let index = self.pools.iter().position(is_its_pool).ok_or(Mismatch::at("type"))?;
        taken_spares[index] += 1;
        ensure("type", taken_spares[index] <= self.pools[index].size)?;
        Ok(&self.pools[index])
    }

    fn check_scenario_vehicle(&self, item: &Item<'_>) -> ReadResult<SavedTable> {
        let &Item { identity, world, scope, .. } = item;
        let index = self.scenario.binary_search_by_key(&identity.id, |vehicle| vehicle.id);
        let vehicle = &self.scenario[index.map_err(|_| Mismatch::at("name"))?];
        ensure("name", vehicle.name == identity.name)?;
        if scope == RestoreScope::World {
            match identity.scenario_type {
                Some(saved_type) => ensure("type", saved_type == vehicle.type_name)?,
                None if vehicle.has_fixed_mass => check_mass(item, vehicle)?,
                None => {}
            }
        }
        let table = SavedTable::read(&item.map, &vehicle.layout, &vehicle.initial, scope)?;
        check_vehicle_values(&vehicle.layout, &table.values, world, scope)?;
        Ok(table)
    }
}

/// A snapshot that does not name the type is of another type if it has another mass. That says more
/// than whichever of its values does not fit, so such a value is left for later.
fn check_mass(item: &Item<'_>, vehicle: &ScenarioVehicle) -> ReadResult {
    let mut values = vehicle.initial.clone();
    let _ = read_values(&item.map, "now", &vehicle.layout, &mut values, item.scope);
    let is_same = Signals::of(&values).dry_mass_kg == Signals::of(&vehicle.initial).dry_mass_kg;
    ensure("state.dry_mass_kg", is_same)
}

/// Reads the vehicle's start over the blank values in `start`, and returns its present state.
fn check_created_vehicle(
    item: &Item<'_>,
    layout: &Layout,
    start: &mut [f64],
) -> ReadResult<SavedTable> {
    read_values(&item.map, "start", layout, start, item.scope)?;
    check_vehicle_values(layout, start, item.world, item.scope)?;
    let table = SavedTable::read(&item.map, layout, start, item.scope)?;
    check_vehicle_values(layout, &table.values, item.world, item.scope)?;
    Ok(table)
}
