//! The part of a scenario that the backend passes to displays, as JSON on the bus.

use std::collections::BTreeMap;

use ironbird_bus::Client;
use serde::{Deserialize, Serialize};

use super::channel::ChannelConfig;
use super::scenery::Scenery;

/// All that a display needs of the scenario, other than what the settings blocks hold.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Visuals {
    pub(crate) scenery: Scenery,
    pub(crate) channels: BTreeMap<String, ChannelConfig>,
}

impl Visuals {
    /// Reads the visuals on `client`'s bus. Gives the default if this build cannot parse them.
    pub(crate) fn read(client: &Client) -> Self {
        serde_json::from_str(client.visuals()).unwrap_or_default()
    }
}
