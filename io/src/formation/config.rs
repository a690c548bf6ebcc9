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
    /// Where the hub listens.
    pub(super) address: String,
    /// How often everyone sends, 10 to 200.
    pub(super) rate_hz: f64,
    /// Of the nodes that name none.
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
    /// Where it listens and sends from. With no port it is sent nothing.
    pub(super) address: String,
    /// The entities that it flies, in the order of its packets.
    pub uavs: Vec<String>,
    /// By default the hub's.
    pub(super) protocol: Option<Protocol>,
}
