//! Reads a scenario, and builds from it all that a run needs. Every mistake is found here, before
//! the bus exists.

mod builtin;
mod cluster;
mod connections;
mod document;
mod formations;
mod hardware;
mod recorded;
pub(crate) mod schema;
mod simulation;
mod types;

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use builtin::STARTER_RIG;
use cluster::Cluster;
pub(crate) use connections::Connections;
use document::Document;
pub(crate) use hardware::{Hardware, joysticks, panel};
use indexmap::IndexMap;
use ironbird_bus::{Backend, BusName};
use ironbird_display::{CameraConfig, ChannelConfig, Channels, Scenery};
use ironbird_engine::{
    Budget, CockpitConfig, EntityConfig, EventConfig, FormationConfig, RealtimeConfig,
    RecordConfig, ShowConfig, Simulation, SkyConfig, WorldConfig,
};
use ironbird_flight::WeatherConfig;
use ironbird_flight::safety::Limits;
use ironbird_io::Wiring;
use ironbird_io::formation::{HubConfig, NodeConfig};
use ironbird_io::recording::Header;
use ironbird_world::config::{KeyError, unknown, within};
use ironbird_world::entity::EntityId;
use ironbird_world::property::Directory;
use ironbird_world::settings::{Camera, Site};
use ironbird_world::swarm::Swarms;
pub(crate) use recorded::Standalone;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Table;
pub(crate) use types::Resolved;
use types::Types;

use crate::Plugins;
use crate::failure::Failure;

/// Unless `bus.remote_entities` says otherwise, for a run that listens to DIS.
const REMOTE_ENTITIES: u32 = 10_000;

/// The keys of a scenario. Each crate or plug-in owns the type of its section.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    /// Frames a second, 10 to 10,000; by default 1,000.
    rate_hz: Option<u32>,
    /// The origin, the Earth, the ground and the runway.
    world: WorldConfig,
    /// With its gusts and turbulence.
    wind: WeatherConfig,
    /// The time of day, the visibility and the cloud.
    sky: SkyConfig,
    /// Entity types, by name.
    #[serde(rename = "type")]
    #[schemars(with = "BTreeMap<String, schema::TypeKeys>")]
    types: Table,
    /// In the order of the file, which is the order of their ids.
    entity: IndexMap<String, EntityConfig>,
    /// Entities that keep their places around a leader.
    formation: IndexMap<String, FormationConfig>,
    /// Up to 200,000 drones, in patterns.
    swarm: IndexMap<String, FormationConfig>,
    /// A light show.
    show: Option<ShowConfig>,
    /// What gathers the nodes.
    hub: Option<HubConfig>,
    /// Processes or flight computers that fly a formation's UAVs.
    node: IndexMap<String, NodeConfig>,
    /// Switches, lamps and numbers of your own, below an entity or `sim`.
    #[schemars(with = "ironbird_engine::Declarations")]
    property: Table,
    /// What is set and sent at given times.
    event: IndexMap<String, EventConfig>,
    /// Who of the crew has which controls.
    role: IndexMap<String, simulation::RoleKeys>,
    /// Whether the hardware must agree with the simulation.
    cockpit: CockpitConfig,
    /// With no such section, every device flies by its profile.
    #[schemars(with = "BTreeMap<String, ironbird_io::joystick::Config>")]
    joystick: Table,
    /// Panels.
    #[schemars(with = "BTreeMap<String, ironbird_io::serial::Config>")]
    serial: IndexMap<String, Table>,
    /// An IEEE 1278.1 exercise.
    #[schemars(with = "ironbird_io::dis::Config")]
    dis: Option<Table>,
    /// Streams of native-fdm packets.
    #[schemars(with = "BTreeMap<String, ironbird_io::flightgear::Config>")]
    flightgear: IndexMap<String, Table>,
    /// JSBSim flies an entity.
    #[schemars(with = "ironbird_io::jsbsim::Config")]
    jsbsim: Option<Table>,
    /// opentrack moves the eye.
    #[schemars(with = "ironbird_io::head_tracker::Config")]
    head_tracker: Option<Table>,
    /// Plug-ins' connections, or more of the built-in ones, each by its `type`.
    #[schemars(with = "BTreeMap<String, ironbird_world::config::AnyTable>")]
    connection: IndexMap<String, Table>,
    /// Serves the bus to mirrors on other hosts.
    cluster: Option<ironbird_io::cluster::Config>,
    /// What the channels look at.
    camera: CameraConfig,
    /// Windows: each a field of view, or a physical screen.
    channel: BTreeMap<String, ChannelConfig>,
    /// What the run must hold, and what is done on a miss.
    budget: Budget,
    /// What the loop asks of the kernel.
    realtime: RealtimeConfig,
    /// The shared memory's capacities.
    bus: ironbird_bus::Config,
    /// What a recording samples.
    record: RecordConfig,
}

/// What is connected to a run or a replay.
pub(crate) struct Rig {
    pub(crate) connections: Connections,
    camera: Camera,
    pub(crate) channels: Channels,
    pub(crate) cluster: Option<Cluster>,
    /// The sections of the panels and sockets that show the flight.
    pub(crate) outputs: Vec<String>,
}

impl Default for Rig {
    /// One window, on the first entity.
    fn default() -> Self {
        let camera = Camera { entity: EntityId(1), ..Camera::default() };
        Self {
            connections: Vec::new(),
            camera,
            channels: Channels::default(),
            cluster: None,
            outputs: Vec::new(),
        }
    }
}

impl Rig {
    /// What the camera follows at the start.
    pub(crate) fn followed(&self) -> EntityId {
        self.camera.entity
    }

    /// Takes out the connections that are to start.
    pub(crate) fn take_connections(&mut self, bus: &BusName) -> Connections {
        self.connections
            .drain(..)
            .chain(self.cluster.as_ref().map(|cluster| cluster.connection(bus)))
            .collect()
    }

    /// The channels that the backend's own host draws: with no cluster, all of them.
    pub(crate) fn own_channels(&self) -> Vec<String> {
        self.channels
            .hosts()
            .filter(|own| own.1.is_none() || self.cluster.is_none())
            .map(|own| own.0.into())
            .collect()
    }

    pub(crate) fn write_settings(&self, backend: &mut Backend, site: &Site) {
        backend.write_setting(site);
        backend.write_setting(&self.camera);
        backend.write_setting(&self.channels.setting);
    }
}

/// A scenario, checked and ready to run.
pub(crate) struct Scenario {
    pub(crate) simulation: Simulation,
    pub(crate) standalone: Standalone,
    pub(crate) rig: Rig,
    pub(crate) scenery: Scenery,
    pub(crate) budget: Budget,
    pub(crate) realtime: RealtimeConfig,
    pub(crate) record: RecordConfig,
}

/// A scenario that has been read, and of which nothing has been built.
pub(crate) struct Plot {
    document: Rc<Document>,
    keys: Keys,
    /// If it is a recording's, that recording's models.
    models: Option<BTreeMap<String, String>>,
    recorded_show: Option<Vec<u8>>,
    /// The node that this process is to be.
    node: Option<String>,
    remarks: Vec<String>,
}

impl Plot {
    fn of(document: Document) -> Result<Self, Failure> {
        let mut keys: Keys = document.parse()?;
        let listens = keys.dis.as_ref().is_some_and(|dis| dis.contains_key("listen"));
        keys.bus.remote_entities = keys.bus.remote_entities.or(listens.then_some(REMOTE_ENTITIES));
        keys.check().and(keys.enlist()).map_err(|error| document.fault(&error))?;
        Ok(Self {
            document: document.into(),
            keys,
            models: None,
            recorded_show: None,
            node: None,
            remarks: Vec::new(),
        })
    }

    pub(crate) fn load(name: &Path, overrides: &[String]) -> Result<Self, Failure> {
        let document = if formations::is_show(name) {
            Document::of_show(name)?.overridden(overrides)
        } else {
            Document::load(name, overrides)
        };
        let mut plot = Self::of(document?)?;
        plot.keys.hub =
            plot.keys.hub.take().or((!plot.keys.node.is_empty()).then(HubConfig::default));
        if plot.keys.entity.is_empty() && plot.keys.swarm_names().next().is_none() {
            tracing::warn!(
                "{} has no [entity.NAME] section: there is nothing to fly",
                name.display()
            );
        }
        Ok(plot)
    }

    /// As [`Self::load`]; but a rig file by itself is taken with the default scenario.
    pub(crate) fn load_or_rig(name: &Path, overrides: &[String]) -> Result<Self, Failure> {
        let has = |document: &Document, keys: &[&str]| {
            keys.iter().any(|key| document.table.contains_key(*key))
        };
        let is_rig = |document: &Document| {
            has(document, &["joystick", "serial"]) && !has(document, &["entity", "swarm", "show"])
        };
        match Document::load(name, overrides).ok().filter(is_rig) {
            Some(document) => Self::of(document.with_an_entity()?),
            None => Self::load(name, overrides),
        }
    }

    /// For the node called `name`, which has none of the hub's devices or network.
    pub(crate) fn on_node(mut self, name: &str) -> Result<Self, Failure> {
        if !self.keys.node.contains_key(name) {
            return Err(Failure::BadInput(unknown(
                "[node.NAME]",
                name,
                self.keys.node.keys().map(String::as_str),
            )));
        }
        self.node = Some(name.into());
        Ok(self)
    }

    pub(crate) fn show_limits(&self) -> Option<&Limits> {
        self.keys.show.as_ref().map(|show| &show.limits)
    }

    /// The scenario of the recording at `path`, with the rig of the file `rig` if there is one.
    pub(crate) fn of_recording(
        path: &Path,
        header: &Header,
        rig: Option<&Path>,
        overrides: &[String],
    ) -> Result<Self, Failure> {
        let mut document =
            Document::embedded(format!("{}: scenario.toml", path.display()), &header.scenario)?;
        let mut remarks = Vec::new();
        overrides.iter().try_for_each(|argument| recorded::check_override(argument))?;
        match rig {
            Some(rig) => document.graft(Document::load(rig, &[])?, &recorded::RIG),
            None => remarks = recorded::disarm(&mut document.table, overrides),
        }
        Ok(Self {
            models: Some(header.models.clone()),
            recorded_show: header.show.clone(),
            remarks,
            ..Self::of(document.overridden(overrides)?)?
        })
    }

    /// What of a recording's rig has been left out, for the user.
    pub(crate) fn remarks(&self) -> &[String] {
        &self.remarks
    }

    pub(crate) fn has_dis(&self) -> bool {
        self.keys.dis.is_some()
    }

    pub(crate) fn seats(&self) -> u32 {
        self.keys.bus.seats
    }

    /// `directory` has the properties that devices can name.
    pub(crate) fn rig(
        &self,
        directory: Directory,
        is_replay: bool,
        plugins: &Plugins,
    ) -> Result<Rig, Failure> {
        self.keys
            .rig(directory, (is_replay, self.node.as_deref()), &self.document, plugins)
            .map_err(|error| self.document.fault(&error))
    }

    pub(crate) fn build(&self, plugins: &Plugins) -> Result<Scenario, Failure> {
        let (simulation, standalone, scenery) = self.simulation(plugins)?;
        let Keys { budget, realtime, record, .. } = &self.keys;
        let rig = self.rig(simulation.directory(), false, plugins)?;
        // A recording may be flown on with other channels than its budget knew.
        if self.models.is_none() {
            let channels: Vec<_> = rig.channels.hosts().map(|own| own.0).collect();
            budget
                .check_names(&plugins.components, &channels)
                .map_err(|error| self.document.fault(&error.within(&["budget"])))?;
        }
        Ok(Scenario {
            rig,
            simulation,
            standalone,
            scenery,
            budget: budget.clone(),
            realtime: realtime.clone(),
            record: *record,
        })
    }
}

/// Whether `name` is an entity type rather than a scenario.
pub(crate) fn is_type(name: &Path) -> bool {
    let built_in = builtin::TYPES.iter().any(|(known, _)| name == Path::new(known));
    let has_lineage =
        |file: Document| ["kind", "parent"].iter().any(|key| file.table.contains_key(*key));
    Document::lone(name).map_or(built_in, has_lineage)
}

/// Resolves and checks the type called `name`, as `scenario` would see it.
pub(crate) fn resolve_type(
    name: &str,
    scenario: Option<&Path>,
    plugins: &Plugins,
) -> Result<Resolved, Failure> {
    let load = |scenario| Document::load(scenario, &[]);
    let document = Rc::new(scenario.map_or_else(|| Document::embedded(String::new(), ""), load)?);
    let keys: Keys = document.parse()?;
    let types = Types::new(document.clone(), keys.types, false);
    let entity = keys.entity.iter().find(|(_, config)| config.type_name == name);
    let folder = entity.map(|(entity, _)| document.folder(&["entity", entity, "type"]));
    let home = types.find(name, &folder.unwrap_or_default()).map_err(Failure::BadInput)?;
    let resolved = types.resolve(home)?;
    resolved
        .build(|file| crate::model_file::load(file.as_ref()))?
        .check(&plugins.components)
        .map_err(|error| resolved.fault(error))?;
    resolved.model()?;
    Ok(resolved)
}

impl Keys {
    fn check(&self) -> Result<(), KeyError> {
        self.budget.check().map_err(within(&["budget"]))?;
        self.realtime.check().map_err(within(&["realtime"]))?;
        self.cockpit.check().map_err(within(&["cockpit"]))?;
        self.bus.check().map_err(within(&["bus"]))?;
        self.record.check().map_err(within(&["record"]))
    }

    fn wiring(&self, directory: Directory) -> Result<Wiring, KeyError> {
        let flown = self.flown().map_err(within(&["camera", "entity"]))?;
        let remote_entities = self.bus.remote_entities.unwrap_or(0);
        Ok(Wiring { directory, roles: self.roles()?, flown, remote_entities, ..Wiring::default() })
    }

    fn rig(
        &self,
        directory: Directory,
        (is_replay, node): (bool, Option<&str>),
        document: &Document,
        plugins: &Plugins,
    ) -> Result<Rig, KeyError> {
        let channels =
            Channels::new(self.channel.clone(), &directory).map_err(within(&["channel"]))?;
        let wiring = Arc::new(Wiring { is_replay, ..self.wiring(directory)? });
        let followed = self
            .staged()
            .or(wiring.flown)
            .or(self.swarm_names().next().map(|_| Swarms::stage_id(0)));
        let camera =
            self.camera.setting(followed.unwrap_or(EntityId::SIM)).map_err(within(&["camera"]))?;
        let mut connections =
            if node.is_none() { self.connections(&wiring, document, plugins)? } else { Vec::new() };
        let cluster =
            if node.is_none() { self.cluster(&wiring, &channels, document)? } else { None };
        connections.extend(self.mesh(node, wiring)?);
        Ok(Rig { camera, connections, channels, cluster, outputs: self.outputs() })
    }

    /// Entities are numbered from 1 in the order in which they are added.
    fn id_of(&self, name: &str) -> Result<EntityId, KeyError> {
        let missing =
            || KeyError::here(unknown("entity", name, self.entity.keys().map(String::as_str)));
        self.entity.get_index_of(name).map(|index| EntityId(index as u32 + 1)).ok_or_else(missing)
    }

    /// The swarm that the camera is told to show.
    fn staged(&self) -> Option<EntityId> {
        self.swarm_names()
            .position(|name| Some(name) == self.camera.entity.as_deref())
            .map(Swarms::stage_id)
    }

    /// Which entity the camera follows and unmapped sticks fly: `ownship`, or else the first.
    fn flown(&self) -> Result<Option<EntityId>, KeyError> {
        match self.camera.entity.as_ref().filter(|_| self.staged().is_none()) {
            Some(name) => self.id_of(name).map(Some),
            None => Ok(self.id_of("ownship").ok().or(self.entity.first().map(|_| EntityId(1)))),
        }
    }
}
