//! Builds the connections, the built-in ones and users' alike, through the registry.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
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

const DIS_IDENTITY: [&str; 5] = ["exercise", "site", "application", "force", "munitions"];

/// The section of one connection.
pub(super) struct Section<'a> {
    key: Vec<&'a str>,
    /// The name under which its type is registered.
    pub(super) kind: &'a str,
    pub(super) keys: &'a Table,
}

impl Section<'_> {
    pub(super) fn name(&self) -> String {
        self.key.join(".")
    }

    /// Whether it writes to a panel or a socket.
    pub(super) fn is_output(&self) -> bool {
        let has = |key| self.keys.contains_key(key);
        match self.kind {
            "serial" => self
                .keys
                .get("outputs")
                .and_then(Value::as_table)
                .is_some_and(|own| !own.is_empty()),
            "flightgear" => has("send"),
            "dis" => has("send") || !has("listen"),
            _ => false,
        }
    }

    /// Whether what is at its other end goes by the wall clock.
    pub(super) fn follows_the_clock(&self) -> bool {
        self.kind == "jsbsim" || self.kind == "dis" && self.is_output()
    }
}

impl Keys {
    /// Every section that is a connection, whether it stands under its kind or under `connection`.
    pub(super) fn sections(&self) -> impl Iterator<Item = Section<'_>> {
        let single = |kind, keys| Section { key: vec![kind], kind, keys };
        let labelled = |kind: &'static str, all| {
            IndexMap::iter(all).map(move |(label, keys): (&String, &Table)| Section {
                key: vec![kind, label],
                kind,
                keys,
            })
        };
        let typed = labelled("connection", &self.connection).map(|own| Section {
            kind: own.keys.get("type").and_then(Value::as_str).unwrap_or_default(),
            ..own
        });
        std::iter::once(single("joystick", &self.joystick))
            .chain(labelled("serial", &self.serial))
            .chain(self.dis.iter().map(move |keys| single("dis", keys)))
            .chain(labelled("flightgear", &self.flightgear))
            .chain(self.jsbsim.iter().map(move |keys| single("jsbsim", keys)))
            .chain(self.head_tracker.iter().map(move |keys| single("head_tracker", keys)))
            .chain(typed)
    }

    /// A run is one simulator to an exercise, however many connections it has. So those that leave out
    /// a key of its identity get it from the one that has it.
    fn dis_identity(&self) -> Table {
        let mut identity = Table::new();
        for section in self.sections().filter(|section| section.kind == "dis") {
            for (key, value) in
                DIS_IDENTITY.into_iter().filter_map(|key| section.keys.get_key_value(key))
            {
                identity.entry(key).or_insert_with(|| value.clone());
            }
        }
        identity
    }

    /// A port is locked while in use, so the second section would wait for it all flight.
    fn check_ports(&self, document: &Document) -> Result<(), KeyError> {
        let mut owners = BTreeMap::new();
        for section in self.sections().filter(|section| section.kind == "serial") {
            let key = [&section.key[..], &["port"]].concat();
            let port = section.keys.get("port").and_then(Value::as_str);
            if let Some(port) = port.filter(|port| !port.contains(['*', '?', '[']))
                && let Some(owner) = owners.insert(document.folder(&key).join(port), section.name())
            {
                let why = format!("`{owner}` has this port too; give a board one section");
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
        let dis_identity = self.dis_identity();
        let build = |Section { key: section, kind, keys }| {
            let mut keys = keys.clone();
            for (key, value) in dis_identity.iter().filter(|_| kind == "dis") {
                keys.entry(key).or_insert_with(|| value.clone());
            }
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
        self.sections().map(build).collect()
    }
}
