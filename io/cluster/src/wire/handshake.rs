//! A mirror's request to join, and the backend's first reply. Both are JSON, so that a mirror and a
//! backend of different releases can still tell each other so.

use std::fmt;

use ironbird_world::Text;
use serde::{Deserialize, Serialize};

/// The version of the streams that follow the handshake.
const PROTOCOL: u32 = 3;

/// The release of Ironbird that a host runs. A mirror's must be the same as its backend's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Release {
    version: String,
    protocol: u32,
}

impl Release {
    pub(crate) fn ours() -> Self {
        Self { version: env!("CARGO_PKG_VERSION").into(), protocol: PROTOCOL }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The version may have come from the network, and may be shown on a terminal.
        let version = Text::<32>::clipped(&self.version);
        write!(
            formatter,
            "Ironbird {} (protocol {})",
            version.as_str().escape_debug(),
            self.protocol
        )
    }
}

/// A mirror's query to join. The downlink consists of further replies to this query, which Zenoh
/// gives to nobody else.
#[derive(Serialize, Deserialize)]
pub(crate) struct Hello {
    #[serde(flatten)]
    pub(crate) release: Release,
    /// The name of the mirror's host.
    pub(crate) host: String,
    /// A random number that is the same in each attempt of one mirror process.
    #[serde(default)]
    pub(crate) process: u64,
    /// A random number that identifies the session, and ends the key of its uplink.
    #[serde(default)]
    pub(crate) token: u64,
    /// A random number with which each packet of either stream starts, so that nothing else is
    /// taken for such a packet.
    #[serde(default, rename = "mark")]
    pub(crate) stream_id: u64,
}

/// The backend's first reply to a [`Hello`].
#[derive(Serialize, Deserialize)]
pub(crate) struct HelloReply {
    #[serde(flatten)]
    pub(crate) release: Release,
    /// Why the mirror is not admitted, if it is not.
    #[serde(default, rename = "refused")]
    pub(crate) refusal: Option<String>,
    /// If another mirror has the host's name, when the backend last received anything from that one.
    #[serde(default, rename = "holder_heard_ns", skip_serializing_if = "Option::is_none")]
    pub(crate) name_holder_seen_ns: Option<u64>,
    /// The time on the backend's clock.
    #[serde(default)]
    pub(crate) now_ns: u64,
}
