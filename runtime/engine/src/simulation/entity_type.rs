//! An entity type, and the making of an entity from it.

use std::sync::Arc;

use ironbird_flight::daveml::Model;
use ironbird_flight::swarm::Airframe;
use ironbird_flight::{Vehicle, VehicleType};
use ironbird_world::config::{KeyError, number, parse_keys, within};
use ironbird_world::entity::EntityState;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Table;

use super::board::Board;
use super::component::Mounted;
use super::entity::Entity;
use super::properties::{Declarations, Layout, Properties};
use crate::Registry;

const MOST_COMPONENTS: usize = 256;

/// The keys of a type that are not physics.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Keys {
    /// In the order in which they run. The list is inherited or replaced whole.
    #[schemars(schema_with = "crate::components::schema")]
    components: Vec<Table>,
    /// Properties of its own, by their paths.
    #[schemars(with = "Declarations")]
    property: Table,
}

/// A type whose inheritance has been resolved.
#[derive(JsonSchema)]
#[schemars(with = "Keys")]
pub struct EntityType {
    pub(super) vehicle: Arc<VehicleType>,
    components: Vec<Table>,
    declarations: Declarations,
}

/// An entity that is being put together.
pub(super) struct Assembly<'a> {
    pub(super) properties: Properties,
    components: Vec<Mounted>,
    vehicle: &'a Arc<VehicleType>,
}

impl EntityType {
    /// `read` gives the model in the `file` of a `[daveml.NAME]`.
    pub fn new(
        mut table: Table,
        read: impl FnMut(&str) -> Result<Model, String>,
    ) -> Result<Self, KeyError> {
        const TAKEN: [&str; 4] = ["parent", "components", "property", "model"];
        let own = TAKEN.into_iter().filter_map(|key| table.remove_entry(key)).collect();
        let Keys { components, property } = parse_keys(own, &[])?;
        Ok(Self {
            vehicle: Arc::new(VehicleType::new(table, &TAKEN, read)?),
            components,
            declarations: Declarations::new(&property)?,
        })
    }

    /// What is allowed, and is probably not what was meant.
    pub fn doubts(&self) -> impl Iterator<Item = KeyError> {
        let named = |name| {
            self.components
                .iter()
                .any(|keys| keys.get("model").is_some_and(|m| m.as_str() == Some(name)))
        };
        let idle = self.vehicle.control_laws().filter(move |&name| !named(name)).map(|name| {
            let parts = "it is not `aerodynamics`, `propulsion` or `inertia`";
            (name, format!("this model is not flown: {parts}, and no `control_law` names it"))
        });
        let unread = self.vehicle.unread_outputs().map(|(name, outputs)| {
            let outputs = outputs.join("`, `").escape_debug().to_string();
            (
                name,
                format!("nothing reads the outputs `{outputs}`; `names` gives them standard names"),
            )
        });
        let left = self.vehicle.settings_left().map(|(name, inputs)| {
            let inputs = inputs.join("`, `").escape_debug().to_string();
            (
                name,
                format!("the inputs `{inputs}` keep their `initialValue`; `set` gives them others"),
            )
        });
        idle.chain(unread)
            .chain(left)
            .map(|(name, doubt)| KeyError::here(doubt).within(&["daveml", name]))
    }

    /// Makes its components and binds its models, to find what is wrong with them.
    pub fn check(&self, registry: &Registry) -> Result<(), KeyError> {
        self.assemble(registry)?.finish(None).map(drop)
    }

    /// As a swarm flies it.
    pub(super) fn airframe(&self) -> Result<Airframe, KeyError> {
        let stabiliser = self
            .components
            .iter()
            .find(|keys| keys.get("type").and_then(toml::Value::as_str) == Some("stabiliser"));
        let limit = |key| {
            stabiliser
                .and_then(|keys| number(keys.get(key)?))
                .ok_or(KeyError::at("type", "a swarm needs a multirotor that has a `stabiliser`"))
        };
        Airframe::new(&self.vehicle, [limit("speed_mps")?, limit("climb_mps")?, limit("tilt_deg")?])
    }

    pub(super) fn assemble(&self, registry: &Registry) -> Result<Assembly<'_>, KeyError> {
        let mut properties = Properties::of_vehicle(&self.vehicle);
        properties.declare(&self.declarations)?;
        let mut assembly = Assembly { properties, components: Vec::new(), vehicle: &self.vehicle };
        assembly.mount(&self.components, registry)?;
        Ok(assembly)
    }
}

impl Assembly<'_> {
    pub(super) fn mount(&mut self, list: &[Table], registry: &Registry) -> Result<(), KeyError> {
        if list.len() > MOST_COMPONENTS {
            return Err(KeyError::at("components", format!("a list may have {MOST_COMPONENTS}")));
        }
        for (index, keys) in list.iter().enumerate() {
            let place = ["components", &format!("[{index}]")];
            // What is wrong with a control law's model is wrong in that model's own section.
            let locate = |error: KeyError| match error.key.first().map(String::as_str) {
                Some("daveml") => error,
                _ => within(&place)(error),
            };
            let mounted = registry.mount(keys.clone(), &mut self.properties, self.vehicle);
            self.components.push(mounted.map_err(locate)?);
        }
        Ok(())
    }

    /// The entity, with no name or place yet. It shares `usual` if that is its layout.
    pub(super) fn finish(self, usual: Option<&Arc<Layout>>) -> Result<Entity, KeyError> {
        let Self { mut properties, components, vehicle: kind } = self;
        let mut values = std::mem::take(&mut properties.values);
        let vehicle = Vehicle::new(kind, &|name, write| properties.find(name, write), &mut values)?;
        let usual = usual.filter(|usual| usual.is_like(&properties.layout)).cloned();
        let mut state = EntityState { kind: kind.kind as u16, ..EntityState::default() };
        state.dis_type[..7].copy_from_slice(&kind.dis_type);
        Ok(Entity {
            state,
            board: Board::new(usual.unwrap_or_else(|| Arc::new(properties.layout)), &values),
            components: components.into(),
            vehicle: Some(Box::new(vehicle)),
            stock: None,
            of_type: None,
            external: None,
        })
    }
}
