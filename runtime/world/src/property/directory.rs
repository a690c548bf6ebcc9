//! Finds the properties of a frame by their full paths, and reads their values.

use std::sync::OnceLock;

use super::catalogue::{Catalogue, SIM_SCHEMA};
use super::derived::{EULER_RATES, POSE, damage_info, euler_rate_values, pose_values};
use super::info::{PropertyInfo, PropertyName};
use crate::entity::{EntityId, EntityName, EntityState};
use crate::pattern::matches;
use crate::spelling::unknown;

/// Where a property's value comes from.
#[derive(Clone, Copy, Debug)]
enum Source {
    /// The value is worked out as the one at this index of [`POSE`].
    Pose(usize),
    /// The value is worked out as the one at this index of [`EULER_RATES`].
    EulerRate(usize),
    /// The value is the entity's damage state.
    Damage,
    /// The frame stores the value at this index among those of its owner.
    Stored(usize),
}

impl Source {
    fn read(self, entity: &EntityState, values: &[f64]) -> Option<f64> {
        match self {
            Self::Pose(index) => Some(pose_values(entity)[index]),
            Self::EulerRate(index) => Some(euler_rate_values(entity)[index]),
            Self::Damage => Some(entity.damage.into()),
            Self::Stored(index) => values.get(entity.first_value as usize + index).copied(),
        }
    }
}

/// One property of one entity, or of the simulation.
#[derive(Clone, Debug)]
pub struct Property {
    /// The full dotted path.
    pub path: String,
    /// The entity that has the property, or [`EntityId::SIM`].
    pub entity: EntityId,
    /// The property's name, unit, kind and range.
    pub info: PropertyInfo,
    /// The run in which the property was found. In another run it reads as nothing, and not as a
    /// wrong value.
    pub instance: u64,
    source: Source,
}

impl Property {
    /// Returns the property's value in a frame, unless its entity is no longer there.
    #[doc(hidden)]
    pub fn read(&self, entities: &[EntityState], values: &[f64]) -> Option<f64> {
        match self.source {
            Source::Stored(index) if self.entity == EntityId::SIM => values.get(index).copied(),
            source => {
                let index = entities.binary_search_by_key(&self.entity, |entity| entity.id).ok()?;
                let entity = &entities[index];
                if entity.is_removed() { None } else { source.read(entity, values) }
            }
        }
    }

    /// Returns the value at the property's path, finding the entity by name and not by id. This
    /// serves where the entity has been removed and another has taken its name. `records` are the
    /// catalogue's.
    #[doc(hidden)]
    pub fn read_by_path(
        &self,
        entities: &[EntityState],
        values: &[f64],
        records: &[PropertyInfo],
    ) -> Option<f64> {
        let (entity_name, _) = self.path.split_once('.')?;
        let mut local_entities = entities.iter().take_while(|entity| !entity.id.is_remote());
        let entity = local_entities.find(|entity| entity.name.as_str() == entity_name)?;
        let source = match self.source {
            // The new entity may be of another type, which stores the property at another index.
            Source::Stored(_) => {
                let mut schema = records.iter().filter(|info| info.schema == entity.schema);
                Source::Stored(schema.position(|info| info.name == self.info.name)?)
            }
            derived => derived,
        };
        source.read(entity, values)
    }
}

/// The simulation or an entity, with its properties. The lists are made when they are first asked
/// for, since an exercise may have thousands of entities that come and go without being read.
#[derive(Clone, Debug)]
struct Owner {
    id: EntityId,
    name: EntityName,
    schema: u32,
    properties: OnceLock<Vec<Property>>,
    euler_rates: OnceLock<Vec<Property>>,
}

impl Owner {
    fn new(id: EntityId, name: EntityName, schema: u32) -> Self {
        Self { id, name, schema, properties: OnceLock::new(), euler_rates: OnceLock::new() }
    }
}

/// Every property of one frame, by full path.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    catalogue: Catalogue,
    instance: u64,
    /// The simulation and then each entity, in rising order of id.
    owners: Vec<Owner>,
}

impl Catalogue {
    /// Returns the directory of the simulation and of `entities`, in the run called `instance`.
    /// The backend's own threads see no other run, and pass 0.
    pub fn directory(&self, entities: &[EntityState], instance: u64) -> Directory {
        let sim = Owner::new(EntityId::SIM, EntityName::clipped("sim"), SIM_SCHEMA);
        let present = entities.iter().filter(|entity| !entity.is_removed());
        let others = present.map(|entity| Owner::new(entity.id, entity.name, entity.schema));
        let owners = std::iter::once(sim).chain(others).collect();
        Directory { catalogue: self.clone(), instance, owners }
    }
}

impl Directory {
    /// Returns the id and the name of `sim`, and then of each entity.
    pub fn names(&self) -> impl Iterator<Item = (EntityId, &str)> {
        self.owners.iter().map(|owner| (owner.id, owner.name.as_str()))
    }

    /// Returns every property: the simulation's, and then each entity's.
    pub fn iter(&self) -> impl Iterator<Item = &Property> {
        self.owners.iter().flat_map(|owner| self.properties_of(owner))
    }

    /// Returns the properties whose paths match `pattern`.
    pub fn matching(&self, pattern: &str) -> impl Iterator<Item = &Property> {
        // Choosing the owners first spares making the lists of all the others.
        let first_level = pattern.split('.').next().unwrap_or_default();
        let owner_name = EntityName::clipped(first_level);
        self.owners
            .iter()
            .filter(move |owner| first_level == "*" || owner.name == owner_name)
            .flat_map(|owner| self.properties_of(owner))
            .filter(|property| matches(pattern, &property.path))
    }

    /// Returns the property at `path`, or a message that suggests the nearest path.
    pub fn find(&self, path: &str) -> Result<&Property, String> {
        self.matching(path).find(|property| property.path == path).ok_or_else(|| {
            unknown("property", path, self.iter().map(|property| property.path.as_str()))
        })
    }

    /// Finds a property as [`Self::find`] does, and refuses one that is read-only.
    pub fn find_writable(&self, path: &str) -> Result<&Property, String> {
        let property = self.find(path)?;
        if !property.info.is_writable() {
            return Err(format!("`{path}` is read-only"));
        }
        Ok(property)
    }

    /// Returns the property of `entity` that is called `name`.
    pub fn of(&self, entity: EntityId, name: &str) -> Option<&Property> {
        let name = PropertyName::new(name).ok()?;
        self.all_of(entity).iter().find(|property| property.info.name == name)
    }

    /// Returns the properties of `entity`. There are none if it is not in the frame.
    pub fn all_of(&self, entity: EntityId) -> &[Property] {
        self.owner(entity).map_or(&[], |owner| self.properties_of(owner))
    }

    /// Returns the rates of the Euler angles of `entity`, for protocols that carry them. They are
    /// in no other list, so no path finds them.
    #[doc(hidden)]
    pub fn euler_rates(&self, entity: EntityId) -> &[Property] {
        let Some(owner) = self.owner(entity) else { return &[] };
        owner.euler_rates.get_or_init(|| {
            let rates = EULER_RATES.iter().enumerate();
            rates
                .map(|(axis, rate)| self.make_property(owner, Source::EulerRate(axis), rate.info()))
                .collect()
        })
    }

    fn owner(&self, id: EntityId) -> Option<&Owner> {
        let index = self.owners.binary_search_by_key(&id, |owner| owner.id).ok()?;
        Some(&self.owners[index])
    }

    fn properties_of<'a>(&self, owner: &'a Owner) -> &'a [Property] {
        owner.properties.get_or_init(|| self.make_properties(owner))
    }

    fn make_properties(&self, owner: &Owner) -> Vec<Property> {
        let pose: &[_] = if owner.id == EntityId::SIM { &[] } else { &POSE };
        let stored = self.catalogue.schema(owner.schema);
        let mut properties = Vec::with_capacity(pose.len() + stored.len() + 1);
        for (index, derived) in pose.iter().enumerate() {
            properties.push(self.make_property(owner, Source::Pose(index), derived.info()));
        }
        for (index, &info) in stored.iter().enumerate() {
            properties.push(self.make_property(owner, Source::Stored(index), info));
        }
        // A user's own property of the same name is the one that the path leads to.
        let damage = damage_info();
        if owner.id != EntityId::SIM && stored.iter().all(|info| info.name != damage.name) {
            properties.push(self.make_property(owner, Source::Damage, damage));
        }
        properties
    }

    fn make_property(&self, owner: &Owner, source: Source, info: PropertyInfo) -> Property {
        let path = format!("{}.{}", owner.name, info.name);
        Property { path, entity: owner.id, info, instance: self.instance, source }
    }
}
