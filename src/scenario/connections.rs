//! Builds the connections, the built-in ones and users' alike, through the registry.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironbird_bus::Factory;
use ironbird_io::Wiring;
use ironbird_world::config::{KeyError, take_type, within};
use toml::{Table, Value};

use super::{Document, Keys};
use crate::{ConnectionSetup, Plugins};

/// Connections that have not started yet, each with the name of its section.
pub(crate) type Connections = Vec<(String, Factory)>;

pub(super) fn setup(
    section: &[&str],
    keys: &Table,
    wiring: &Arc<Wiring>,
    document: &Document,
) -> ConnectionSetup {
    let folder = |key: &String| (key.clone(), document.folder(&[section, &[key]].concat()));
    let label = section[section.len() - 1].into();
    ConnectionSetup { label, wiring: wiring.clone(), folders: keys.keys().map(folder).collect() }
}

impl Keys {
    /// The sections that write to a panel or a socket.
    pub(super) fn outputs(&self) -> Vec<String> {
        let has_outputs = |keys: &Table| {
            keys.get("outputs").and_then(|own| own.as_table()).is_some_and(|own| !own.is_empty())
        };
        let panels = self
            .serial
            .iter()
            .filter(|own| has_outputs(own.1))
            .map(|own| format!("serial.{}", own.0));
        let viewers = self
            .flightgear
            .iter()
            .filter(|own| own.1.contains_key("send"))
            .map(|own| format!("flightgear.{}", own.0));
        let dis =
            self.dis.iter().filter(|own| own.contains_key("send") || !own.contains_key("listen"));
        panels.chain(viewers).chain(dis.map(|_| "dis".into())).collect()
    }

    /// A port is locked while in use, so the second section would wait for it all flight.
    fn check_ports(&self, document: &Document) -> Result<(), KeyError> {
        let mut owners = BTreeMap::new();
        for (name, keys) in &self.serial {
            let (key, port) = (["serial", name, "port"], keys.get("port").and_then(Value::as_str));
            if let Some(port) = port.filter(|port| !port.contains(['*', '?', '[']))
                && let Some(owner) = owners.insert(document.folder(&key).join(port), name)
            {
                let why = format!("`serial.{owner}` has this port too; give a board one section");
                return Err(KeyError::here(why).within(&key));
            }
        }
        Ok(())
    }

    pub(super) fn connections(
        &self,
        wiring: &Arc<Wiring>,
        document: &Document,
        plugins: &Plugins,
    ) -> Result<Connections, KeyError> {
        self.check_ports(document)?;
        let build = |(section, keys): (Vec<&str>, &Table)| {
            let mut keys = keys.clone();
            let make =
                match plugins.connections.get(section[0]).filter(|_| section[0] != "connection") {
                    Some(built_in) => built_in.clone(),
                    None => take_type(&mut keys, "type", &plugins.connections)
                        .map_err(within(&section))?
                        .1
                        .clone(),
                };
            let setup = setup(&section, &keys, wiring, document);
            let mut first = Some(make(keys.clone(), &setup).map_err(within(&section))?);
            let factory: Factory =
                Box::new(move || first.take().map_or_else(|| Ok(make(keys.clone(), &setup)?), Ok));
            Ok((section.join("."), factory))
        };
        let sections = std::iter::once((vec!["joystick"], &self.joystick))
            .chain(self.serial.iter().map(|(label, keys)| (vec!["serial", label], keys)))
            .chain(self.dis.iter().map(|keys| (vec!["dis"], keys)))
            .chain(self.flightgear.iter().map(|(label, keys)| (vec!["flightgear", label], keys)))
            .chain(self.jsbsim.iter().map(|keys| (vec!["jsbsim"], keys)))
            .chain(self.head_tracker.iter().map(|keys| (vec!["head_tracker"], keys)))
            .chain(self.connection.iter().map(|(label, keys)| (vec!["connection", label], keys)));
        sections.map(build).collect()
    }
}
