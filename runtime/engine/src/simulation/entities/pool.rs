//! An entity pool. The loop cannot allocate, so spare entities of each type are built before the run.
//! Creating an entity then only names a spare, places it and trims it.

use std::sync::Arc;

use ironbird_flight::values::Layout;
use ironbird_world::config::KeyError;
use ironbird_world::property::Catalogue;

use super::entity::{Entity, Origin};
use super::entity_type::EntityType;
use crate::registry::Registry;

/// A pool has no more spares than this, however many the bus has room for.
const MAX_SPARES: usize = 256;

/// Identifies a type that has been added to a simulation.
#[derive(Clone, Copy, Debug)]
pub struct TypeIndex(pub(super) usize);

/// A type, and its spare entities.
pub(super) struct EntityPool {
    pub(super) type_name: String,
    pub(super) entity_type: EntityType,
    pub(super) layout: Arc<Layout>,
    /// The type's own list of properties, and then those of the scenario's entities that have more.
    pub(super) schemas: Vec<u32>,
    /// The values of an entity that has not been started.
    pub(super) blank_values: Box<[f64]>,
    pub(super) spares: Vec<Entity>,
    /// How many entities the pool has, including those that are in use.
    pub(super) size: usize,
}

impl EntityPool {
    /// Builds the spares, and adds the type's list of properties to `catalogue`.
    pub(super) fn new(
        type_name: &str,
        type_index: usize,
        entity_type: EntityType,
        wanted_size: usize,
        registry: &Registry,
        catalogue: &mut Catalogue,
    ) -> Result<Self, KeyError> {
        let origin = Origin::Pool { type_index };
        let prototype = entity_type.builder(registry)?.finish(origin, None)?;
        let layout = prototype.properties.layout().clone();
        let schema = catalogue.add_schema(layout.properties.iter().copied());
        let size = wanted_size.min(MAX_SPARES);
        let mut spares = Vec::with_capacity(size);
        for _ in 0..size {
            let mut spare = entity_type.builder(registry)?.finish(origin, Some(&layout))?;
            if !Arc::ptr_eq(spare.properties.layout(), &layout) {
                return Err(KeyError::at(
                    "components",
                    "these components declare different properties each time that they are made; each must always declare the same ones",
                ));
            }
            spare.state.schema = schema;
            spares.push(spare);
        }
        Ok(Self {
            type_name: type_name.into(),
            entity_type,
            layout,
            schemas: vec![schema],
            blank_values: prototype.properties.values().into(),
            spares,
            size,
        })
    }
}
