//! Makes the connections of a rig. The built-in kinds and the plug-ins go through the same registry.

use std::sync::Arc;

use ironbird_bus::Factory;
use ironbird_io::descriptor::{Descriptor, Priority};
use ironbird_io::{CONNECTION_KINDS, Wiring};
use ironbird_world::config::{KeyError, take_type};

use super::keys::{ConnectionKeys, RigKeys};
use crate::plugins::Plugins;

/// A connection whose keys are right, and whose thread has not started.
pub(crate) struct PendingConnection {
    /// The name of its section, such as `serial.quadrant`.
    pub(crate) name: String,
    pub(crate) priority: Priority,
    pub(crate) factory: Factory,
}

/// Gives each section the shared keys that it leaves out and that another section has.
fn share_keys(connections: &mut [ConnectionKeys]) {
    let mut first_values = toml::Table::new();
    for ConnectionKeys { kind, section } in &*connections {
        for &key in kind.shared_keys {
            if let Some(value) = section.keys.get(key) {
                first_values.entry(key).or_insert_with(|| value.clone());
            }
        }
    }
    for ConnectionKeys { kind, section } in connections {
        for &key in kind.shared_keys {
            if let Some(value) = first_values.get(key) {
                section.keys.entry(key).or_insert_with(|| value.clone());
            }
        }
    }
}

/// Makes each connection that needs only its own section.
pub(crate) fn make_connections(
    keys: &RigKeys,
    wiring: &Arc<Wiring>,
    plugins: &Plugins,
) -> Result<Vec<PendingConnection>, KeyError> {
    let mut connections = keys.connections.clone();
    share_keys(&mut connections);
    for kind in CONNECTION_KINDS {
        let of_kind = connections.iter_mut().filter(|keys| keys.kind.section == kind.section);
        let mut sections: Vec<_> = of_kind.map(|keys| &mut keys.section).collect();
        (kind.prepare)(&mut sections)?;
    }
    let mut pending = Vec::new();
    for ConnectionKeys { kind, mut section } in connections {
        let make = if section.header[0] == Descriptor::DEFAULT.section {
            let registered = take_type(&mut section.keys, "type", &plugins.connections);
            registered.map_err(|error| section.error(error))?.entry.clone()
        } else if kind.connect.is_some() {
            plugins.connections[kind.section].clone()
        } else {
            continue;
        };
        // The first instance is made now, so that a wrong key is refused before the run. The factory
        // makes another only after a panic.
        let setup = section.setup(wiring);
        let first = make(section.keys.clone(), &setup).map_err(|error| section.error(error))?;
        let mut unused = Some(first);
        let name = section.name();
        let factory: Factory = Box::new(move || match unused.take() {
            Some(connection) => Ok(connection),
            None => Ok(make(section.keys.clone(), &setup)?),
        });
        pending.push(PendingConnection { name, priority: kind.priority, factory });
    }
    Ok(pending)
}
