//! The top-level keys of a scenario that say what is simulated.
//!
//! Editors show the doc comments of the fields to users, as the descriptions in the JSON Schema.

use indexmap::IndexMap;
use ironbird_engine::{
    AtmosphereConfig, CockpitConfig, EntityConfig, EventConfig, FormationConfig, RecordConfig,
    ShowConfig, SkyConfig, WorldConfig,
};
use ironbird_flight::WeatherConfig;
use ironbird_world::config::{KeyError, unknown, within};
use ironbird_world::entity::EntityId;
use ironbird_world::role::{Role, RoleName, Roles};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Table;

/// The keys of a scenario. Each crate or plug-in owns the type of its section.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SimulationKeys {
    /// How many frames the loop simulates in a second, from 10 to 10,000. The default is 1,000.
    pub(crate) rate_hz: Option<u32>,
    /// The world's origin, the Earth, the ground and the runway.
    pub(crate) world: WorldConfig,
    /// The wind, with its gusts and turbulence.
    pub(crate) wind: WeatherConfig,
    /// The day's temperature, pressure and humidity.
    pub(crate) atmosphere: AtmosphereConfig,
    /// The time of day, the visibility and the cloud.
    pub(crate) sky: SkyConfig,
    /// Entity types, by name.
    // The caller adds their schema, because a type also has keys for the display.
    #[serde(rename = "type")]
    #[schemars(skip)]
    pub(crate) types: Table,
    /// An aircraft or another vehicle. A scenario may have 1,000, and they get their ids in the
    /// order of the file.
    pub entity: IndexMap<String, EntityConfig>,
    /// A formation of entities that keep their slots around a leader. Its name is up to 16 bytes.
    pub formation: IndexMap<String, FormationConfig>,
    /// A swarm of drones that fly in patterns. A scenario may have 16 swarms, with 200,000 drones
    /// in all.
    pub(crate) swarm: IndexMap<String, FormationConfig>,
    /// A drone light show.
    pub show: Option<ShowConfig>,
    /// The caller parses these sections in full, and adds their schema.
    #[schemars(skip)]
    pub(crate) node: IndexMap<String, NodeKeys>,
    /// A switch, lamp or number of your own. Its path is below an entity or below `sim`, as in
    /// `[property.ownship.switches.beacon]`.
    #[schemars(with = "ironbird_engine::Declarations")]
    pub(crate) property: Table,
    /// Properties that are written, and messages that are sent, at a given time.
    pub(crate) event: IndexMap<String, EventConfig>,
    /// A member of the crew, and the controls that only this member's devices may move.
    pub(crate) role: IndexMap<String, RoleKeys>,
    /// How physical levers and switches are brought into agreement with the simulation.
    pub(crate) cockpit: CockpitConfig,
    /// The capacities of the shared memory.
    pub bus: ironbird_bus::Config,
    /// How often a recording samples the run.
    pub record: RecordConfig,
}

/// The part of a `[node.NAME]` section that concerns the simulation. Its other keys are the rig's.
#[derive(Deserialize)]
pub(crate) struct NodeKeys {
    /// The entities that the node flies.
    pub(crate) uavs: Vec<String>,
}

/// One `[role.NAME]` section.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RoleKeys {
    /// The name of the entity that this role is the crew of.
    entity: String,
    /// The function groups that take input only from this role's devices. A function group is the
    /// first level below the entity, such as `controls`.
    groups: Vec<String>,
}

impl SimulationKeys {
    pub(crate) fn check(&self) -> Result<(), KeyError> {
        self.cockpit.check().map_err(within(&["cockpit"]))?;
        self.bus.check().map_err(within(&["bus"]))?;
        self.record.check().map_err(within(&["record"]))
    }

    /// Returns the id that the entity `name` will have. Entities are numbered from 1, in the order of
    /// the file.
    pub fn entity_id(&self, name: &str) -> Result<EntityId, KeyError> {
        match self.entity.get_index_of(name) {
            Some(index) => Ok(EntityId(index as u32 + 1)),
            None => {
                Err(KeyError::here(unknown("entity", name, self.entity.keys().map(String::as_str))))
            }
        }
    }

    /// Returns the ids of those of `names` that are entities.
    pub fn entity_ids(&self, names: &[String]) -> Vec<EntityId> {
        names.iter().filter_map(|name| self.entity_id(name).ok()).collect()
    }

    /// Returns the names of the show and the swarms, in the order of their blocks on the bus.
    pub fn swarm_names(&self) -> impl Iterator<Item = &str> {
        let show = self.show.as_ref().map(|_| "show");
        show.into_iter().chain(self.swarm.keys().map(String::as_str))
    }

    /// Returns the type that the scenario names for the drones of a swarm or of the show.
    pub fn drone_type(&self, swarm_name: &str) -> Option<&str> {
        match self.swarm.get(swarm_name) {
            Some(swarm) => swarm.type_name.as_deref(),
            None => self.show.as_ref()?.type_name.as_deref(),
        }
    }

    /// Returns the crew's roles.
    pub fn roles(&self) -> Result<Roles, KeyError> {
        let mut roles = Vec::new();
        for (name, keys) in &self.role {
            roles.push(self.role(name, keys).map_err(within(&["role", name]))?);
        }
        Ok(Roles(roles))
    }

    fn role(&self, name: &str, keys: &RoleKeys) -> Result<Role, KeyError> {
        if keys.groups.iter().any(|group| group.contains(['.', '*'])) {
            let message = "a group is one level below the entity, such as \"controls\"";
            return Err(KeyError::at("groups", message));
        }
        let name =
            RoleName::new(name).map_err(|why| KeyError::here(format!("its name is {why}")))?;
        let entity = self.entity_id(&keys.entity).map_err(within(&["entity"]))?;
        Ok(Role { name, entity, groups: keys.groups.clone() })
    }
}
