//! The `[cluster]` section, and the devices of a mirror's host.

use std::path::Path;
use std::sync::Arc;

use ironbird_bus::{BusName, Factory};
use ironbird_display::Channels;
use ironbird_io::Wiring;
use ironbird_io::cluster::{Config, Roster, Server, check_name};
use ironbird_world::config::{KeyError, within};

use super::{Connections, Document, Keys, Plot};
use crate::Plugins;
use crate::failure::Failure;

/// The sections of a rig file that a mirror opens.
const DEVICES: [&str; 5] = ["joystick", "serial", "head_tracker", "flightgear", "connection"];
/// The server takes four, the backend's own threads up to three, and each remote sender one.
const LEAST_SEATS: u32 = 8;

/// A cluster that is to be served.
pub(crate) struct Cluster {
    config: Config,
    wiring: Arc<Wiring>,
    pub(crate) roster: Roster,
}

impl Cluster {
    pub(crate) fn connection(&self, bus: &BusName) -> (String, Factory) {
        let (bus, config, wiring, roster) =
            (bus.clone(), self.config.clone(), self.wiring.clone(), self.roster.clone());
        (
            "cluster".into(),
            Box::new(move || Ok(Box::new(Server::open(&bus, &config, &wiring, &roster)?))),
        )
    }
}

impl Keys {
    pub(super) fn cluster(
        &self,
        wiring: &Arc<Wiring>,
        channels: &Channels,
        document: &Document,
    ) -> Result<Option<Cluster>, KeyError> {
        for (channel, host) in channels.hosts() {
            host.into_iter()
                .try_for_each(check_name)
                .map_err(|why| KeyError::at("host", why).within(&["channel", channel]))?;
        }
        let Some(mut config) = self.cluster.clone() else { return Ok(None) };
        if let Some(tls) = &mut config.tls {
            for (key, path) in [
                ("authority", Some(&mut tls.authority)),
                ("certificate", tls.certificate.as_mut()),
                ("key", tls.key.as_mut()),
            ] {
                path.into_iter().for_each(|path| {
                    *path = document.folder(&["cluster", "tls", key]).join(&*path)
                });
            }
        }
        config.check().map_err(within(&["cluster"]))?;
        if self.bus.seats < LEAST_SEATS {
            return Err(KeyError::at(
                "seats",
                format!("a cluster needs at least {LEAST_SEATS} seats"),
            )
            .within(&["bus"]));
        }
        Ok(Some(Cluster { config, wiring: wiring.clone(), roster: Roster::default() }))
    }
}

impl Plot {
    /// Of a rig file or a scenario, only what a mirror opens.
    pub(crate) fn of_devices(path: &Path) -> Result<Self, Failure> {
        let mut document = Document::load(path, &[])?;
        document.parse::<Keys>()?;
        document.table.retain(|key, _| DEVICES.contains(&key));
        Self::of(document)
    }

    pub(crate) fn devices(
        &self,
        wiring: Wiring,
        plugins: &Plugins,
    ) -> Result<Connections, Failure> {
        self.keys
            .connections(&Arc::new(wiring), &self.document, plugins)
            .map_err(|error| self.document.fault(&error))
    }
}
