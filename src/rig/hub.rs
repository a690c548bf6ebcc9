//! Makes the connection between a hub and its nodes, which needs the formations as well as `[hub]`.

use std::sync::Arc;

use ironbird_io::Wiring;
use ironbird_io::formation::{self, FormationMembers, HubConfig, Mesh};
use ironbird_scenario::{Document, SimulationKeys};
use ironbird_world::config::{KeyError, parse_keys};
use toml::Table;

use super::connections::PendingConnection;
use super::keys::{ConnectionKeys, RigKeys, make_section};

impl RigKeys {
    /// A scenario that has nodes needs a hub, so it gets the default one if it describes none.
    pub(crate) fn add_hub_for_nodes(&mut self, document: &Document) {
        let kind = &formation::DESCRIPTOR;
        if !self.fixed.node.is_empty() && self.sections_of(kind).next().is_none() {
            let section = make_section(document, &[kind.section], Table::new());
            self.connections.push(ConnectionKeys { kind, section });
        }
    }
}

/// Makes the connection of the node `node_name`, or else of the hub. Returns `None` if there is no hub.
pub(super) fn make_connection(
    keys: &RigKeys,
    simulation: &SimulationKeys,
    node_name: Option<&str>,
    wiring: Arc<Wiring>,
) -> Result<Option<PendingConnection>, KeyError> {
    let Some(section) = keys.sections_of(&formation::DESCRIPTOR).next() else { return Ok(None) };
    let hub: HubConfig =
        parse_keys(section.keys.clone(), &[]).map_err(|error| section.error(error))?;
    if wiring.is_replay {
        return Ok(None);
    }
    let hub_uavs = uavs_flown_by_hub(keys, simulation);
    let nodes = keys.fixed.node.clone();
    let mut formations = Vec::new();
    for (name, formation) in &simulation.formation {
        let followers = simulation.entity_ids(&formation.followers);
        formations.push(FormationMembers { name: name.clone(), followers });
    }

    let name = if node_name.is_some() { "node" } else { "hub" };
    let node_name = node_name.map(String::from);
    let make =
        move || Mesh::new(node_name.as_deref(), &hub, &hub_uavs, &nodes, &formations, &wiring);
    // One is made and dropped now, so that a wrong key is refused before the run.
    make()?;
    Ok(Some(PendingConnection {
        name: name.into(),
        priority: formation::DESCRIPTOR.priority,
        factory: Box::new(move || Ok(Box::new(make()?))),
    }))
}

/// Returns the members of formations that no node flies.
fn uavs_flown_by_hub(keys: &RigKeys, simulation: &SimulationKeys) -> Vec<String> {
    let mut uavs = Vec::new();
    for name in simulation.entity.keys() {
        let is_member = simulation.formation.values().any(|formation| {
            formation.leader.as_ref() == Some(name) || formation.followers.contains(name)
        });
        let is_on_node = keys.fixed.node.values().any(|node| node.uavs.contains(name));
        if is_member && !is_on_node {
            uavs.push(name.clone());
        }
    }
    uavs
}
