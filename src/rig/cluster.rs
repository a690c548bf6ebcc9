//! Reads the `[cluster]` section, which needs the channels and the bus as well as its own keys.

use std::path::PathBuf;
use std::sync::Arc;

use ironbird_display::Channels;
use ironbird_io::Wiring;
use ironbird_io::cluster::{self, Config, HostTable, check_name};
use ironbird_scenario::Document;
use ironbird_world::config::{KeyError, parse_keys};

use super::keys::RigKeys;

/// The server takes four slots, the backend's own threads up to three, and each remote sender one.
const MIN_CLIENT_SLOTS: u32 = 8;

/// A cluster that is to be served.
#[derive(Clone)]
#[cfg_attr(not(feature = "cluster"), expect(dead_code, reason = "only the server reads it all"))]
pub(crate) struct Cluster {
    pub(crate) config: Config,
    pub(crate) wiring: Arc<Wiring>,
    /// The server fills this with what it learns of each mirror, for the report.
    pub(crate) hosts: HostTable,
}

impl Cluster {
    /// Returns `None` if the scenario has no cluster.
    pub(super) fn new(
        keys: &RigKeys,
        document: &Document,
        wiring: &Arc<Wiring>,
        channels: &Channels,
        client_slots: u32,
    ) -> Result<Option<Self>, KeyError> {
        check_host_names(channels)?;
        let Some(section) = keys.sections_of(&cluster::DESCRIPTOR).next() else { return Ok(None) };
        let mut config: Config =
            parse_keys(section.keys.clone(), &[]).map_err(|error| section.error(error))?;
        resolve_tls_paths(&mut config, document);
        config.check().map_err(|error| section.error(error))?;
        if client_slots < MIN_CLIENT_SLOTS {
            let message = format!(
                "a cluster needs at least {MIN_CLIENT_SLOTS} client slots; raise `bus.seats`"
            );
            return Err(KeyError::at("seats", message).within(&["bus"]));
        }
        Ok(Some(Self { config, wiring: wiring.clone(), hosts: HostTable::default() }))
    }
}

fn check_host_names(channels: &Channels) -> Result<(), KeyError> {
    for placement in channels.hosts() {
        if let Some(host) = placement.host {
            let key = ["channel", placement.channel];
            check_name(host).map_err(|reason| KeyError::at("host", reason).within(&key))?;
        }
    }
    Ok(())
}

fn resolve_tls_paths(config: &mut Config, document: &Document) {
    let Some(tls) = &mut config.tls else { return };
    let resolve = |key: &str, path: &mut PathBuf| {
        *path = document.folder_of(&["cluster", "tls", key]).join(&*path);
    };
    resolve("authority", &mut tls.authority);
    if let Some(path) = &mut tls.certificate {
        resolve("certificate", path);
    }
    if let Some(path) = &mut tls.key {
        resolve("key", path);
    }
}
