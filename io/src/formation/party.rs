//! The hub and the nodes, with their addresses and UAVs resolved from the scenario.

use std::net::{IpAddr, SocketAddr};

use indexmap::IndexMap;
use ironbird_world::config::{KeyError, require, within};
use ironbird_world::entity::EntityId;

use super::compact::MAX_UAVS;
use super::config::{HubConfig, NodeConfig, Protocol};
use crate::{Wiring, udp};

const MAX_NODES: usize = 64;
/// A party with this port may send from any port, and is sent nothing.
pub(super) const ANY_PORT: u16 = 0;

/// The hub or a node.
#[derive(Clone, Debug)]
pub(super) struct Party {
    /// The node's name. The hub has none.
    pub(super) name: Option<String>,
    pub(super) address: SocketAddr,
    pub(super) uavs: Vec<EntityId>,
    pub(super) protocol: Protocol,
}

impl Party {
    pub(super) fn is_hub(&self) -> bool {
        self.name.is_none()
    }

    /// What messages to the user call this party.
    pub(super) fn title(&self) -> String {
        match &self.name {
            Some(name) => format!("node `{}`", name.escape_debug()),
            None => "the hub".into(),
        }
    }
}

/// Returns the hub, which flies `hub_uavs`, and then each node. An error's key is a path from the
/// top of the scenario.
pub(super) fn resolve_parties(
    hub: &HubConfig,
    hub_uavs: &[String],
    nodes: &IndexMap<String, NodeConfig>,
    wiring: &Wiring,
) -> Result<Vec<Party>, KeyError> {
    require("rate_hz", hub.rate_hz, 10.0..=200.0).map_err(within(&["hub"]))?;
    let address = udp::resolve_address("address", &hub.address).map_err(within(&["hub"]))?;
    if nodes.len() > MAX_NODES || hub_uavs.len() > MAX_UAVS {
        let why = format!(
            "there can be {MAX_NODES} nodes, and the hub can fly {MAX_UAVS} of the formations' members"
        );
        return Err(KeyError::at("node", why));
    }
    let uavs = find_uavs(hub_uavs, wiring)?;
    let mut parties = vec![Party { name: None, address, uavs, protocol: hub.protocol }];
    for (name, node) in nodes {
        let party = resolve_node(name, node, hub.protocol, &parties, wiring)
            .map_err(within(&["node", name]))?;
        parties.push(party);
    }
    Ok(parties)
}

fn find_uavs(names: &[String], wiring: &Wiring) -> Result<Vec<EntityId>, KeyError> {
    names.iter().map(|name| wiring.entity(Some(name))).collect()
}

/// Resolves one node, which may share neither an address nor a UAV with the `earlier` parties.
fn resolve_node(
    name: &str,
    node: &NodeConfig,
    default_protocol: Protocol,
    earlier: &[Party],
    wiring: &Wiring,
) -> Result<Party, KeyError> {
    let address = match node.address.trim().parse::<IpAddr>() {
        Ok(ip) => SocketAddr::new(ip, ANY_PORT),
        Err(_) => udp::resolve_address("address", &node.address)?,
    };
    let uavs = find_uavs(&node.uavs, wiring).map_err(|why| KeyError::at("uavs", why.message))?;
    if !(1..=MAX_UAVS).contains(&uavs.len()) {
        let why = format!("a node has 1 to {MAX_UAVS} UAVs, which is what one packet holds");
        return Err(KeyError::at("uavs", why));
    }
    for (index, uav) in uavs.iter().enumerate() {
        if uavs[..index].contains(uav) || earlier.iter().any(|party| party.uavs.contains(uav)) {
            let why = format!("`{}` is flown by a node already", node.uavs[index]);
            return Err(KeyError::at("uavs", why));
        }
    }
    if earlier.iter().any(|party| party.address == address) {
        return Err(KeyError::at("address", "the hub or another node has this address"));
    }
    Ok(Party {
        name: Some(name.into()),
        address,
        uavs,
        protocol: node.protocol.unwrap_or(default_protocol),
    })
}
