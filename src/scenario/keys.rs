//! The top-level keys of a scenario. Their doc comments are the JSON Schema's descriptions.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use ironbird_display::{CameraConfig, ChannelConfig};
use ironbird_engine::{
    Budget, CockpitConfig, EntityConfig, EventConfig, FormationConfig, RealtimeConfig,
    RecordConfig, ShowConfig, SkyConfig, WorldConfig,
};
use ironbird_flight::WeatherConfig;
use ironbird_io::formation::{HubConfig, NodeConfig};
use ironbird_world::config::{KeyError, unknown, within};
use ironbird_world::entity::EntityId;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Table;

use super::schema;
use super::simulation::RoleKeys;

/// The keys of a scenario. Each crate or plug-in owns the type of its section.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Keys {
    /// Frames a second, 10 to 10,000; by default 1,000.
    pub(super) rate_hz: Option<u32>,
    /// The origin, the Earth, the ground and the runway.
    pub(super) world: WorldConfig,
    /// With its gusts and turbulence.
    pub(super) wind: WeatherConfig,
    /// The time of day, the visibility and the cloud.
    pub(super) sky: SkyConfig,
    /// Entity types, by name.
    #[serde(rename = "type")]
    #[schemars(with = "BTreeMap<String, schema::TypeKeys>")]
    pub(super) types: Table,
    /// In the order of the file, which is the order of their ids.
    pub(super) entity: IndexMap<String, EntityConfig>,
    /// Entities that keep their places around a leader.
    pub(super) formation: IndexMap<String, FormationConfig>,
    /// Up to 200,000 drones, in patterns.
    pub(super) swarm: IndexMap<String, FormationConfig>,
    /// A light show.
    pub(super) show: Option<ShowConfig>,
    /// What gathers the nodes.
    pub(super) hub: Option<HubConfig>,
    /// Processes or flight computers that fly a formation's UAVs.
    pub(super) node: IndexMap<String, NodeConfig>,
    /// Switches, lamps and numbers of your own, below an entity or `sim`.
    #[schemars(with = "ironbird_engine::Declarations")]
    pub(super) property: Table,
    /// What is set and sent at given times.
    pub(super) event: IndexMap<String, EventConfig>,
    /// Who of the crew has which controls.
    pub(super) role: IndexMap<String, RoleKeys>,
    /// Whether the hardware must agree with the simulation.
    pub(super) cockpit: CockpitConfig,
    /// With no such section, every device flies by its profile.
    #[schemars(with = "BTreeMap<String, ironbird_io::joystick::Config>")]
    pub(super) joystick: Table,
    /// Panels.
    #[schemars(with = "BTreeMap<String, ironbird_io::serial::Config>")]
    pub(super) serial: IndexMap<String, Table>,
    /// An IEEE 1278.1 exercise.
    #[schemars(with = "ironbird_io::dis::Config")]
    pub(super) dis: Option<Table>,
    /// Streams of native-fdm packets.
    #[schemars(with = "BTreeMap<String, ironbird_io::flightgear::Config>")]
    pub(super) flightgear: IndexMap<String, Table>,
    /// JSBSim flies an entity.
    #[schemars(with = "ironbird_io::jsbsim::Config")]
    pub(super) jsbsim: Option<Table>,
    /// opentrack moves the eye.
    #[schemars(with = "ironbird_io::head_tracker::Config")]
    pub(super) head_tracker: Option<Table>,
    /// Plug-ins' connections, or more of the built-in ones, each by its `type`.
    #[schemars(with = "BTreeMap<String, ironbird_world::config::AnyTable>")]
    pub(super) connection: IndexMap<String, Table>,
    /// Serves the bus to mirrors on other hosts.
    pub(super) cluster: Option<ironbird_io::cluster::Config>,
    /// What the channels look at.
    pub(super) camera: CameraConfig,
    /// Windows: each a field of view, or a physical screen.
    pub(super) channel: BTreeMap<String, ChannelConfig>,
    /// What the run must hold, and what is done on a miss.
    pub(super) budget: Budget,
    /// What the loop asks of the kernel.
    pub(super) realtime: RealtimeConfig,
    /// The shared memory's capacities.
    pub(super) bus: ironbird_bus::Config,
    /// What a recording samples.
    pub(super) record: RecordConfig,
}

impl Keys {
    pub(super) fn check(&self) -> Result<(), KeyError> {
        self.budget.check().map_err(within(&["budget"]))?;
        self.realtime.check().map_err(within(&["realtime"]))?;
        self.cockpit.check().map_err(within(&["cockpit"]))?;
        self.bus.check().map_err(within(&["bus"]))?;
        self.record.check().map_err(within(&["record"]))
    }

    /// Entities are numbered from 1 in the order in which they are added.
    pub(super) fn id_of(&self, name: &str) -> Result<EntityId, KeyError> {
        let missing =
            || KeyError::here(unknown("entity", name, self.entity.keys().map(String::as_str)));
        self.entity.get_index_of(name).map(|index| EntityId(index as u32 + 1)).ok_or_else(missing)
    }
}
