//! Adds a scenario's formations, nodes, show and swarms to its simulation.

use std::sync::Arc;

use ironbird_engine::{NodeRole, Simulation};
use ironbird_flight::firebird;
use ironbird_world::config::{KeyError, within};
use ironbird_world::show::Show;

use crate::error::LoadError;
use crate::extensions::{Extensions, ShowSource};
use crate::parsed::ParsedSimulation;

/// Returns the show that a recording holds, or the one in the scenario's file, or the built-in one.
pub(crate) fn read_show(
    parsed: &ParsedSimulation,
    extensions: &Extensions<'_>,
) -> Result<Option<Arc<Show>>, LoadError> {
    let Some(config) = &parsed.keys.show else { return Ok(None) };
    let recorded_zip = parsed.recorded.as_ref().and_then(|files| files.show.as_deref());
    let source = if let Some(zip) = recorded_zip {
        ShowSource::Recorded(zip)
    } else if let Some(file) = &config.file {
        ShowSource::Path(parsed.document.folder_of(&["show", "file"]).join(file))
    } else {
        return Ok(Some(Arc::new(firebird())));
    };
    let show = (extensions.read_show)(source).map_err(LoadError)?;
    Ok(Some(Arc::new(show)))
}

pub(crate) fn add_all(
    parsed: &ParsedSimulation,
    show: Option<Arc<Show>>,
    simulation: &mut Simulation,
    extensions: &Extensions<'_>,
) -> Result<(), KeyError> {
    let keys = &parsed.keys;
    let is_node = parsed.node.is_some();
    let flown_by_nodes: Vec<_> =
        keys.node.values().flat_map(|node| keys.entity_ids(&node.uavs)).collect();
    let role = if is_node { NodeRole::Node } else { NodeRole::Hub { ordered: &flown_by_nodes } };

    for (name, config) in &keys.formation {
        let has_position = |follower: &str| keys.entity[follower].has_position();
        let added = simulation.add_formation(name, config, has_position, role, extensions.registry);
        added.map_err(within(&["formation", name]))?;
    }
    for (name, node) in &keys.node {
        // Only the hub forwards commands to the node that flies a UAV.
        let uavs = if is_node { Vec::new() } else { keys.entity_ids(&node.uavs) };
        simulation.add_node(name, uavs).map_err(within(&["node", name]))?;
    }
    if let Some(config) = &keys.show
        && let Some(show) = show
    {
        simulation.add_show(config, show).map_err(within(&["show"]))?;
    }
    for (name, config) in &keys.swarm {
        simulation
            .add_swarm(name, config, extensions.registry)
            .map_err(within(&["swarm", name]))?;
    }
    Ok(())
}
