//! Zenoh sessions, with nothing on that was not asked for.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use ironbird_io::cluster::{Config, Tls};
use serde_json::{Value, json};
use zenoh::qos::CongestionControl;
use zenoh::{Session, Wait};

use crate::access;

/// More than the first frame of the largest bus, or a snapshot of the largest swarm.
const MOST_MESSAGE_BYTES: usize = 256 << 20;
/// How long a peer has to answer when a session is opened.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
/// Zenoh would wait ten seconds to say goodbye to a peer that is cut off.
const CLOSING: Duration = Duration::from_millis(300);

/// A session that is closed when this is dropped, whoever still has a handle to it.
pub(super) struct Open(pub(super) Session);

/// Each of `sides` is `listen` or `connect`.
fn tls_keys(tls: Option<&Tls>, sides: &[&str]) -> Value {
    let Some(Tls { authority, certificate, key }) = tls else { return json!({}) };
    let mut keys = json!({ "root_ca_certificate": authority.to_string_lossy(), "enable_mtls": certificate.is_some() });
    for side in sides {
        keys[format!("{side}_certificate")] =
            certificate.as_ref().map(|path| path.to_string_lossy()).into();
        keys[format!("{side}_private_key")] =
            key.as_ref().map(|path| path.to_string_lossy()).into();
    }
    keys
}

/// Zenoh ends each reason with the place in its own source.
pub(super) fn reason(error: &dyn std::fmt::Display) -> String {
    let text = error.to_string();
    text.split(" at /").next().unwrap_or_default().trim_end_matches('!').into()
}

/// The keys that every session has.
fn common_keys(tls: Value) -> Value {
    json!({
        "scouting": { "multicast": { "enabled": false }, "gossip": { "enabled": false } },
        "open": { "return_conditions": { "connect_scouted": false, "declares": false } },
        "transport": {
            "unicast": { "open_timeout": PATIENCE.as_millis() as u64 },
            "link": { "tls": tls, "rx": { "max_message_size": MOST_MESSAGE_BYTES } },
        },
    })
}

impl Open {
    fn new(keys: &Value) -> Result<Self, String> {
        let opened = zenoh::Config::from_json5(&keys.to_string())
            .and_then(|config| zenoh::open(config).wait());
        opened.map(Self).map_err(|why| reason(&why))
    }

    pub(super) fn for_server(config: &Config) -> Result<Self, String> {
        let mut keys = common_keys(tls_keys(config.tls.as_ref(), &["listen", "connect"]));
        keys["mode"] = "peer".into();
        keys["listen"] = json!({ "endpoints": config.listen() });
        keys["connect"] = json!({ "endpoints": config.connect() });
        // It answers scouts. By default it would also dial every Zenoh program that it hears of.
        keys["scouting"]["multicast"] = json!({ "enabled": config.scouting, "autoconnect": [] });
        keys["access_control"] = access::rules(&config.name);
        Self::new(&keys)
    }

    pub(super) fn for_mirror(endpoint: &str, tls: Option<&Tls>) -> Result<Self, String> {
        let mut keys = common_keys(tls_keys(tls, &["connect"]));
        keys["mode"] = "client".into();
        keys["listen"] = json!({ "endpoints": [] });
        keys["connect"] = json!({ "endpoints": [endpoint] });
        Self::new(&keys)
    }
}

/// Sends it at once. One that cannot be sent leaves a gap in its stream, which the other side sees.
pub(super) fn put(session: &Session, key: &str, packet: Vec<u8>) {
    let _ =
        session.put(key, packet).congestion_control(CongestionControl::Block).express(true).wait();
}

impl Drop for Open {
    fn drop(&mut self) {
        let (session, (closed, is_closed)) = (self.0.clone(), mpsc::channel());
        if thread::Builder::new().spawn(move || closed.send(session.close().wait().is_ok())).is_ok()
        {
            let _ = is_closed.recv_timeout(CLOSING);
        }
    }
}
