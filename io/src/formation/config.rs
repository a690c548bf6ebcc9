//! The scenario's `[hub]` and `[node.NAME]` sections.

use std::net::{IpAddr, SocketAddr};

use indexmap::IndexMap;
use ironbird_world::config::{KeyError, require, within};
use ironbird_world::entity::EntityId;
use schemars::JsonSchema;
use serde::Deserialize;

use super::compact::MOST_UAVS;
use crate::{Wiring, udp};

const MOST_NODES: usize = 64;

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
    address: String,
    /// How often everyone sends, 10 to 200.
    pub(super) rate_hz: f64,
    /// Of the nodes that name none.
    protocol: Protocol,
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
    address: String,
    /// The entities that it flies, in the order of its packets.
    pub uavs: Vec<String>,
    /// By default the hub's.
    protocol: Option<Protocol>,
}

/// The hub or a node.
#[derive(Clone, Debug)]
pub(super) struct Party {
    /// The hub has none.
    pub(super) name: Option<String>,
    /// With the port 0 it may send from any, and is sent nothing.
    pub(super) address: SocketAddr,
    pub(super) uavs: Vec<EntityId>,
    pub(super) protocol: Protocol,
}

impl Party {
    pub(super) fn title(&self) -> String {
        self.name
            .as_ref()
            .map_or("the hub".into(), |name| format!("node `{}`", name.escape_debug()))
    }
}

/// The hub, and then each node. The keys of its errors are the scenario's.
pub(super) fn parties(
    hub: &HubConfig,
    at_hub: &[&str],
    nodes: &IndexMap<String, NodeConfig>,
    wiring: &Wiring,
) -> Result<Vec<Party>, KeyError> {
    let find = |names: &mut dyn Iterator<Item = &str>| {
        names.map(|name| wiring.entity(Some(name))).collect::<Result<Vec<_>, _>>()
    };
    require("rate_hz", hub.rate_hz, 10.0..=200.0).map_err(within(&["hub"]))?;
    let address = udp::address("address", &hub.address).map_err(within(&["hub"]))?;
    if nodes.len() > MOST_NODES || at_hub.len() > MOST_UAVS {
        return Err(KeyError::at(
            "node",
            format!(
                "there can be {MOST_NODES} nodes, and the hub can fly {MOST_UAVS} of the formations' members"
            ),
        ));
    }
    let mut all = vec![Party {
        name: None,
        address,
        uavs: find(&mut at_hub.iter().copied())?,
        protocol: hub.protocol,
    }];
    for (name, node) in nodes {
        let fault = |key, why: String| KeyError::at(key, why).within(&["node", name]);
        let any_port = node.address.trim().parse().map(|ip: IpAddr| SocketAddr::new(ip, 0));
        let address = any_port
            .or_else(|_| udp::address("address", &node.address))
            .map_err(within(&["node", name]))?;
        let uavs = find(&mut node.uavs.iter().map(String::as_str))
            .map_err(|why| fault("uavs", why.message))?;
        let is_twice = |(index, id): &(usize, &EntityId)| {
            uavs[..*index].contains(id) || all.iter().any(|party| party.uavs.contains(id))
        };
        if !(1..=MOST_UAVS).contains(&uavs.len()) {
            return Err(fault(
                "uavs",
                format!("a node has 1 to {MOST_UAVS} UAVs, which is what one packet holds"),
            ));
        } else if let Some((index, _)) = uavs.iter().enumerate().find(is_twice) {
            return Err(fault(
                "uavs",
                format!("`{}` is flown by a node already", node.uavs[index]),
            ));
        } else if all.iter().any(|party| party.address == address) {
            return Err(fault("address", "the hub or another node has this address".into()));
        }
        all.push(Party {
            name: Some(name.clone()),
            address,
            uavs,
            protocol: node.protocol.unwrap_or(hub.protocol),
        });
    }
    Ok(all)
}
