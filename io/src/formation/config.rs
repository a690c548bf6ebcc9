//! The scenario's `[hub]` and `[node.NAME]` sections.

use schemars::JsonSchema;
use serde::Deserialize;

/// How states travel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Protocol {
    #[default]
    Compact,
    Dis,
}

/// The scenario's `[hub]` section.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HubConfig {
    /// The address and port on which the hub listens.
    pub(super) address: String,
    /// How many times a second the hub and each node send their states, from 10 to 200.
    pub(super) rate_hz: f64,
    /// The protocol of the nodes that name none of their own. The default is `compact`.
    pub(super) protocol: Protocol,
}

impl Default for HubConfig {
    fn default() -> Self {
        Self { address: "127.0.0.1:14600".into(), rate_hz: 50.0, protocol: Protocol::default() }
    }
}

/// One `[node.NAME]` section.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeConfig {
    /// The address on which the node listens, and from which it sends. If the address has no port,
    /// the node may send from any port, and nothing is sent to it.
    pub(super) address: String,
    /// The 1 to 61 entities that the node flies, in the order in which its packets list them.
    pub uavs: Vec<String>,
    /// The protocol in which the node's states travel. The default is the hub's protocol.
    pub(super) protocol: Option<Protocol>,
}
