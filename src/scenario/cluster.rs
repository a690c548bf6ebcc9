//! The `[cluster]` section.

use std::sync::Arc;

use ironbird_display::Channels;
use ironbird_io::Wiring;
use ironbird_io::cluster::{Config, Roster, check_name};
use ironbird_world::config::{KeyError, within};

use super::{Document, Keys};

/// The server takes four, the backend's own threads up to three, and each remote sender one.
const LEAST_SEATS: u32 = 8;

/// A cluster that is to be served.
#[derive(Clone)]
#[cfg_attr(not(feature = "cluster"), expect(dead_code, reason = "only the server reads it all"))]
pub(crate) struct Cluster {
    pub(crate) config: Config,
    pub(crate) wiring: Arc<Wiring>,
    pub(crate) roster: Roster,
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
