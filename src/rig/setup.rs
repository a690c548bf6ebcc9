//! Builds a rig from its keys, once the simulation's properties are known.

use std::sync::Arc;

use ironbird_bus::Backend;
use ironbird_display::Channels;
use ironbird_io::Wiring;
use ironbird_scenario::{ParsedSimulation, SimulationKeys};
use ironbird_world::config::{KeyError, within};
use ironbird_world::entity::EntityId;
use ironbird_world::property::Directory;
use ironbird_world::settings::{Camera, Site};
use ironbird_world::swarm::Swarms;

use super::cluster::Cluster;
use super::connections::{PendingConnection, make_connections};
use super::hub;
use super::keys::RigKeys;
use super::sound::SoundConfig;
use crate::plugins::Plugins;

const FIRST_ENTITY: EntityId = EntityId(1);

/// What a rig is connected to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RunMode<'a> {
    Live,
    /// A recording that is being played. Nothing from outside can move its entities.
    Replay,
    /// The simulation of the node of this name, which has none of the hub's devices or networks.
    Node(&'a str),
}

/// All that is connected to a run or a replay, checked and ready to start.
pub(crate) struct Rig {
    pub(crate) connections: Vec<PendingConnection>,
    camera: Camera,
    pub(crate) channels: Channels,
    /// Without `[channel]` sections, a rig has one window if there is a screen, and none is missed.
    pub(crate) has_named_channels: bool,
    pub(crate) sound: SoundConfig,
    pub(crate) cluster: Option<Cluster>,
    /// The sections of the boards and sockets that show the flight.
    pub(crate) output_sections: Vec<String>,
    /// The sections that an unpaced run must refuse.
    pub(crate) paced_sections: Vec<String>,
}

impl Default for Rig {
    /// One window, which follows the first entity.
    fn default() -> Self {
        Self {
            connections: Vec::new(),
            camera: Camera { entity: FIRST_ENTITY, ..Camera::default() },
            channels: Channels::default(),
            has_named_channels: false,
            sound: SoundConfig::default(),
            cluster: None,
            output_sections: Vec::new(),
            paced_sections: Vec::new(),
        }
    }
}

impl Rig {
    /// `directory` lists the properties that devices and instruments can name.
    pub(crate) fn new(
        keys: &RigKeys,
        simulation: &ParsedSimulation,
        directory: Directory,
        mode: RunMode<'_>,
        plugins: &Plugins,
    ) -> Result<Self, KeyError> {
        let instruments = &plugins.display.instruments;
        let channels = Channels::new(keys.fixed.channel.clone(), &directory, instruments);
        let channels = channels.map_err(within(&["channel"]))?;
        let mut wiring = make_wiring(keys, &simulation.keys, directory)?;
        wiring.is_replay = mode == RunMode::Replay;
        let wiring = Arc::new(wiring);
        let target = camera_target(keys, &simulation.keys, wiring.flown);
        let camera = keys.fixed.camera.setting(target).map_err(within(&["camera"]))?;

        let mut connections = Vec::new();
        let mut cluster = None;
        let mut node_name = None;
        if let RunMode::Node(name) = mode {
            node_name = Some(name);
        } else {
            connections = make_connections(keys, &wiring, plugins)?;
            let client_slots = simulation.keys.bus.seats;
            cluster = Cluster::new(keys, simulation.document(), &wiring, &channels, client_slots)?;
        }
        connections.extend(hub::make_connection(keys, &simulation.keys, node_name, wiring)?);

        Ok(Self {
            connections,
            camera,
            channels,
            has_named_channels: !keys.fixed.channel.is_empty(),
            // A node has none of the hub's devices.
            sound: if node_name.is_some() { SoundConfig::default() } else { keys.fixed.sound },
            cluster,
            output_sections: keys.names_where(|kind, keys| (kind.is_output)(keys)),
            paced_sections: keys.names_where(|kind, keys| (kind.needs_pacing)(keys)),
        })
    }

    /// Returns the entity that the camera follows at the start.
    pub(crate) fn followed_entity(&self) -> EntityId {
        self.camera.entity
    }

    pub(crate) fn channel_names(&self) -> Vec<String> {
        self.channels.hosts().map(|placement| placement.channel.into()).collect()
    }

    /// Returns the channels that the backend's own host draws. With no cluster, that is all of them.
    pub(crate) fn local_channels(&self) -> Vec<String> {
        let placements = self.channels.hosts();
        let local =
            placements.filter(|placement| placement.host.is_none() || self.cluster.is_none());
        local.map(|placement| placement.channel.into()).collect()
    }

    /// Writes the settings that displays read, before the first frame.
    pub(crate) fn write_settings(&self, backend: &mut Backend, site: &Site) {
        backend.write_setting(site);
        backend.write_setting(&self.camera);
        backend.write_setting(&self.channels.setting);
    }
}

/// Gathers what a live run offers its connections.
pub(crate) fn make_wiring(
    keys: &RigKeys,
    simulation: &SimulationKeys,
    directory: Directory,
) -> Result<Wiring, KeyError> {
    let flown = flown_entity(keys, simulation).map_err(within(&["camera", "entity"]))?;
    Ok(Wiring {
        directory,
        roles: simulation.roles()?,
        flown,
        remote_entities: simulation.bus.remote_entities.unwrap_or(0),
        ..Wiring::default()
    })
}

/// Returns the entity that a stick with no mappings flies: the camera's, or `ownship`, or the first.
fn flown_entity(keys: &RigKeys, simulation: &SimulationKeys) -> Result<Option<EntityId>, KeyError> {
    if let Some(name) = &keys.fixed.camera.entity
        && swarm_index(simulation, name).is_none()
    {
        return simulation.entity_id(name).map(Some);
    }
    if simulation.entity.is_empty() {
        return Ok(None);
    }
    Ok(Some(simulation.entity_id("ownship").unwrap_or(FIRST_ENTITY)))
}

/// The camera follows the swarm that it names, or else the flown entity, or else the first swarm.
fn camera_target(keys: &RigKeys, simulation: &SimulationKeys, flown: Option<EntityId>) -> EntityId {
    if let Some(name) = &keys.fixed.camera.entity
        && let Some(index) = swarm_index(simulation, name)
    {
        return Swarms::whole_swarm_id(index);
    }
    match flown {
        Some(entity) => entity,
        None if simulation.swarm_names().next().is_some() => Swarms::whole_swarm_id(0),
        None => EntityId::SIM,
    }
}

fn swarm_index(simulation: &SimulationKeys, name: &str) -> Option<usize> {
    simulation.swarm_names().position(|swarm| swarm == name)
}
