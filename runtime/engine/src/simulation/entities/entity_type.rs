//! An entity type, and the building of an entity from it.

use std::sync::Arc;

use ironbird_flight::daveml::Model;
use ironbird_flight::swarm::{Airframe, FlightEnvelope};
use ironbird_flight::values::Layout;
use ironbird_flight::{VehicleBuilder, VehicleType};
use ironbird_world::config::{KeyError, number, parse_keys};
use ironbird_world::entity::EntityState;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::{Table, Value};

use super::damage::{DamageKeys, DamageModel};
use super::entity::{Entity, Origin};
use crate::registry::Registry;
use crate::simulation::component::mounted::MountedComponent;
use crate::simulation::component::setup::Setup;
use crate::simulation::properties::declarations::Declarations;
use crate::simulation::properties::table::PropertyTable;

const MAX_COMPONENTS: usize = 256;
/// The keys of a type that are not the dynamics' business.
const NON_PHYSICAL_KEYS: [&str; 5] = ["parent", "components", "property", "damage", "model"];

/// The keys of a type that are not physics.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Keys {
    /// The type's components, in the order in which they run. The list is inherited whole or
    /// replaced whole.
    #[schemars(schema_with = "crate::registry::component_list_schema")]
    components: Vec<Table>,
    /// Properties of your own that each entity of this type has, by their paths below the entity.
    #[schemars(with = "Declarations")]
    property: Table,
    /// How detonations damage the entity, and which failures each damage state sets. Without this
    /// section, no detonation does.
    damage: DamageKeys,
}

/// A type whose inheritance has been resolved.
#[derive(JsonSchema)]
#[schemars(with = "Keys")]
pub struct EntityType {
    vehicle_type: Arc<VehicleType>,
    components: Vec<Table>,
    declarations: Declarations,
    damage: DamageKeys,
}

impl EntityType {
    /// Reads a type's keys. `read_model` gives the model in the `file` of a `[daveml.NAME]`.
    pub fn new(
        mut table: Table,
        read_model: impl FnMut(&str) -> Result<Model, String>,
    ) -> Result<Self, KeyError> {
        let non_physical =
            NON_PHYSICAL_KEYS.into_iter().filter_map(|key| table.remove_entry(key)).collect();
        let Keys { components, property, damage } = parse_keys(non_physical, &[])?;
        Ok(Self {
            vehicle_type: Arc::new(VehicleType::new(table, &NON_PHYSICAL_KEYS, read_model)?),
            components,
            declarations: Declarations::new(&property)?,
            damage,
        })
    }

    pub(super) fn vehicle_type(&self) -> &VehicleType {
        &self.vehicle_type
    }

    /// The keys of the first component whose `key` has this `value`.
    fn component_with(&self, key: &str, value: &str) -> Option<&Table> {
        self.components.iter().find(|keys| keys.get(key).and_then(Value::as_str) == Some(value))
    }

    /// What the type's keys allow, and is probably not what was meant.
    pub fn warnings(&self) -> Vec<KeyError> {
        self.vehicle_type.daveml.warnings(|name| self.component_with("model", name).is_some())
    }

    /// Builds the type's components and load models once, to find what is wrong with them.
    pub fn check(&self, registry: &Registry) -> Result<(), KeyError> {
        self.builder(registry)?.finish(Origin::Object, None)?;
        Ok(())
    }

    /// The type as a swarm flies it.
    pub(crate) fn airframe(&self) -> Result<Airframe, KeyError> {
        let stabiliser = self.component_with("type", "stabiliser");
        let limit = |key| {
            let limit = stabiliser.and_then(|keys| number(keys.get(key)?));
            limit.ok_or(KeyError::at("type", "a swarm needs a multirotor that has a `stabiliser`"))
        };
        let envelope = FlightEnvelope {
            speed_mps: limit("speed_mps")?,
            climb_mps: limit("climb_mps")?,
            tilt_deg: limit("tilt_deg")?,
        };
        Airframe::new(&self.vehicle_type, envelope)
    }

    /// Starts an entity with this type's load models, properties and components.
    pub(super) fn builder<'a>(
        &'a self,
        registry: &'a Registry,
    ) -> Result<EntityBuilder<'a>, KeyError> {
        let vehicle = VehicleBuilder::new(&self.vehicle_type, registry.load_models())?;
        let mut builder = EntityBuilder {
            vehicle,
            components: Vec::new(),
            vehicle_type: &self.vehicle_type,
            damage: &self.damage,
            registry,
        };
        builder.declare(&self.declarations)?;
        builder.add_components(&self.components)?;
        Ok(builder)
    }
}

/// An entity that is being put together.
pub(super) struct EntityBuilder<'a> {
    vehicle: VehicleBuilder,
    components: Vec<MountedComponent>,
    vehicle_type: &'a VehicleType,
    damage: &'a DamageKeys,
    registry: &'a Registry,
}

impl EntityBuilder<'_> {
    pub(super) fn declare(&mut self, declarations: &Declarations) -> Result<(), KeyError> {
        declarations.add_to(&mut self.vehicle.values)
    }

    pub(super) fn add_components(&mut self, list: &[Table]) -> Result<(), KeyError> {
        if list.len() > MAX_COMPONENTS {
            return Err(KeyError::at(
                "components",
                format!("a list may have at most {MAX_COMPONENTS} components"),
            ));
        }
        for (index, keys) in list.iter().enumerate() {
            let setup = Setup::new(&mut self.vehicle.values, self.vehicle_type);
            match self.registry.build_component(keys.clone(), setup) {
                Ok(mut component) => {
                    if let Some(turn) = &mut component.slow_turn {
                        let slow_ones = self.components.iter().filter_map(|known| known.slow_turn);
                        *turn = slow_ones.count() as u32;
                    }
                    self.components.push(component);
                }
                // What is wrong with a control law's model is wrong in that model's own section.
                Err(error) if error.key.first().is_some_and(|level| level == "daveml") => {
                    return Err(error);
                }
                Err(error) => return Err(error.within(&["components", &format!("[{index}]")])),
            }
        }
        Ok(())
    }

    /// The entity, which has no name or position yet. It shares `type_layout` if its own is the same.
    pub(super) fn finish(
        mut self,
        origin: Origin,
        type_layout: Option<&Arc<Layout>>,
    ) -> Result<Entity, KeyError> {
        let damage_model = DamageModel::new(self.damage, &mut self.vehicle.values)?;
        let built = self.vehicle.finish()?;
        let layout = match type_layout {
            Some(type_layout) if type_layout.is_same_as(&built.layout) => type_layout.clone(),
            _ => Arc::new(built.layout),
        };
        let dis_type = &self.vehicle_type.dis_type;
        let mut state =
            EntityState { kind: self.vehicle_type.kind as u16, ..EntityState::default() };
        state.dis_type[..dis_type.len()].copy_from_slice(dis_type);
        Ok(Entity {
            state,
            properties: PropertyTable::new(layout, &built.initial_values),
            components: self.components.into(),
            vehicle: Some(Box::new(built.vehicle)),
            damage_model: Some(Box::new(damage_model)),
            origin,
            external: None,
        })
    }
}
