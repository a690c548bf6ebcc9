//! Opens Zenoh sessions, with no feature switched on that was not asked for.

use std::fmt::Display;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use ironbird_io::cluster::{Config, Tls};
use serde_json::{Value, json};
use zenoh::{Session, Wait};

use crate::access::access_control;

/// This is more than the first frame of the largest bus, or a snapshot of the largest swarm.
const MAX_MESSAGE_BYTES: usize = 256 << 20;
/// How long a peer has to answer while a connection is being made.
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long closing may take. Zenoh would wait ten seconds for a peer that is cut off.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(300);

/// A Zenoh session that is closed when this is dropped, even if other handles to it remain.
pub(crate) struct ZenohSession {
    pub(crate) handle: Session,
}

impl ZenohSession {
    pub(crate) fn for_server(config: &Config) -> Result<Self, String> {
        let mut settings =
            common_settings(tls_settings(config.tls.as_ref(), &["listen", "connect"]));
        settings["mode"] = "peer".into();
        settings["listen"] = json!({ "endpoints": config.listen() });
        settings["connect"] = json!({ "endpoints": config.connect() });
        // The server only answers scouts. By default it would also connect to every Zenoh program
        // that it learns of.
        settings["scouting"]["multicast"] =
            json!({ "enabled": config.scouting, "autoconnect": [] });
        settings["access_control"] = access_control(&config.name);
        Self::open(&settings)
    }

    pub(crate) fn for_mirror(endpoint: &str, tls: Option<&Tls>) -> Result<Self, String> {
        let mut settings = common_settings(tls_settings(tls, &["connect"]));
        settings["mode"] = "client".into();
        settings["listen"] = json!({ "endpoints": [] });
        settings["connect"] = json!({ "endpoints": [endpoint] });
        Self::open(&settings)
    }

    fn open(settings: &Value) -> Result<Self, String> {
        let config =
            zenoh::Config::from_json5(&settings.to_string()).map_err(|error| error_text(&error))?;
        let handle = zenoh::open(config).wait().map_err(|error| error_text(&error))?;
        Ok(Self { handle })
    }
}

impl Drop for ZenohSession {
    fn drop(&mut self) {
        // Another thread does the closing, so that this one can give up waiting for it.
        let session = self.handle.clone();
        let (sender, closed) = mpsc::channel();
        let spawned =
            thread::Builder::new().spawn(move || sender.send(session.close().wait().is_ok()));
        if spawned.is_ok() {
            let _ = closed.recv_timeout(CLOSE_TIMEOUT);
        }
    }
}

/// The text of one of Zenoh's errors, without the location in Zenoh's source that ends it.
pub(crate) fn error_text(error: &dyn Display) -> String {
    let text = error.to_string();
    text.split(" at /").next().unwrap_or_default().trim_end_matches('!').into()
}

/// Zenoh's settings for TLS. Each of `sides` is `listen` or `connect`.
fn tls_settings(tls: Option<&Tls>, sides: &[&str]) -> Value {
    let Some(Tls { authority, certificate, key }) = tls else { return json!({}) };
    let mut settings = json!({
        "root_ca_certificate": authority.to_string_lossy(),
        "enable_mtls": certificate.is_some(),
    });
    for side in sides {
        settings[format!("{side}_certificate")] =
            certificate.as_ref().map(|path| path.to_string_lossy()).into();
        settings[format!("{side}_private_key")] =
            key.as_ref().map(|path| path.to_string_lossy()).into();
    }
    settings
}

/// The settings that a server's session and a mirror's have in common.
fn common_settings(tls: Value) -> Value {
    json!({
        "scouting": { "multicast": { "enabled": false }, "gossip": { "enabled": false } },
        "open": { "return_conditions": { "connect_scouted": false, "declares": false } },
        "transport": {
            "unicast": { "open_timeout": CONNECT_TIMEOUT.as_millis() as u64 },
            "link": { "tls": tls, "rx": { "max_message_size": MAX_MESSAGE_BYTES } },
        },
    })
}
