//! Builds what is connected to a run or a replay: its connections, camera, channels and cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironbird_bus::{Backend, BusName};
use ironbird_display::Channels;
use ironbird_io::Wiring;
use ironbird_world::config::{KeyError, within};
use ironbird_world::entity::EntityId;
use ironbird_world::property::Directory;
use ironbird_world::settings::{Camera, Site};
use ironbird_world::swarm::Swarms;

use super::cluster::Cluster;
use super::connections::Section;
use super::{Connections, Document, Keys};
use crate::Plugins;
use crate::failure::Failure;

/// What is connected to a run or a replay.
pub(crate) struct Rig {
    pub(crate) connections: Connections,
    camera: Camera,
    pub(crate) channels: Channels,
    /// Without `[channel]` sections it has one window, if there is a screen for that.
    pub(crate) names_channels: bool,
    pub(crate) cluster: Option<Cluster>,
    /// The sections of the panels and sockets that show the flight.
    pub(crate) outputs: Vec<String>,
    /// The kind of each connection, by its section.
    pub(crate) kinds: BTreeMap<String, String>,
    /// The sections that cannot fly unpaced.
    pub(crate) follows_the_clock: Vec<String>,
}

impl Default for Rig {
    /// One window, on the first entity.
    fn default() -> Self {
        let camera = Camera { entity: EntityId(1), ..Camera::default() };
        Self {
            connections: Vec::new(),
            camera,
            channels: Channels::default(),
            names_channels: false,
            cluster: None,
            outputs: Vec::new(),
            kinds: BTreeMap::new(),
            follows_the_clock: Vec::new(),
        }
    }
}

impl Rig {
    /// What the camera follows at the start.
    pub(crate) fn followed(&self) -> EntityId {
        self.camera.entity
    }

    /// Takes out the connections that are to start. Call it before the bus or any file is made,
    /// because a command that lacks the cluster starts again here.
    pub(crate) fn take_connections(&mut self, bus: &BusName) -> Result<Connections, Failure> {
        let mut connections = std::mem::take(&mut self.connections);
        if let Some(cluster) = &self.cluster {
            connections.push(("cluster".into(), crate::cluster::server(bus, cluster)?));
        }
        Ok(connections)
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

impl Keys {
    pub(super) fn wiring(&self, directory: Directory) -> Result<Wiring, KeyError> {
        let flown = self.flown().map_err(within(&["camera", "entity"]))?;
        let remote_entities = self.bus.remote_entities.unwrap_or(0);
        Ok(Wiring { directory, roles: self.roles()?, flown, remote_entities, ..Wiring::default() })
    }

    pub(super) fn rig(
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
        let clocked =
            self.sections().filter(Section::follows_the_clock).map(|section| section.name());
        Ok(Rig {
            camera,
            names_channels: !self.channel.is_empty(),
            connections,
            channels,
            cluster,
            outputs: self
                .sections()
                .filter(Section::is_output)
                .map(|section| section.name())
                .collect(),
            kinds: self.sections().map(|section| (section.name(), section.kind.into())).collect(),
            follows_the_clock: clocked.chain(self.hub.iter().map(|_| "hub".into())).collect(),
        })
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
