//! Opens Zenoh sessions, with no feature switched on that was not asked for.

use std::any::TypeId;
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
        if config.tls.is_some() {
            check_tls_link()?;
        }
        let mut settings = common_settings(config.tls.as_ref());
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
        let mut settings = common_settings(tls);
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

/// Refuses TLS in a build that has Zenoh's own link, which is not safe to use. Cargo obeys only the
/// `[patch]` of the crate that is being built, so a user's own command can lack ours.
pub(crate) fn check_tls_link() -> Result<(), String> {
    let link_in_use = TypeId::of::<zenoh_link::tls::LinkManagerUnicastTls>();
    if link_in_use == TypeId::of::<ironbird_tls::LinkManager>() {
        return Ok(());
    }
    Err("this command was built without Ironbird's TLS link, so it cannot use tls/; add \
         `zenoh-link-tls = { path = \"../ironbird/io/cluster/tls/patch\" }` under \
         `[patch.crates-io]` in its Cargo.toml, and build it again"
        .into())
}

/// The settings that `ironbird_tls` reads, for listening and for dialling.
fn tls_settings(tls: Option<&Tls>) -> Value {
    let Some(Tls { authority, certificate, key }) = tls else { return json!({}) };
    json!({
        "root_ca_certificate": authority.to_string_lossy(),
        "connect_certificate": certificate.as_ref().map(|path| path.to_string_lossy()),
        "connect_private_key": key.as_ref().map(|path| path.to_string_lossy()),
    })
}

/// The settings that a server's session and a mirror's have in common.
fn common_settings(tls: Option<&Tls>) -> Value {
    json!({
        "scouting": { "multicast": { "enabled": false }, "gossip": { "enabled": false } },
        "open": { "return_conditions": { "connect_scouted": false, "declares": false } },
        "transport": {
            "unicast": { "open_timeout": CONNECT_TIMEOUT.as_millis() as u64 },
            "link": { "tls": tls_settings(tls), "rx": { "max_message_size": MAX_MESSAGE_BYTES } },
        },
    })
}
