//! Describes each kind of connection to the command, so that the command knows none of them by name.
//!
//! A new kind is a module with a [`Connection`] and a [`Descriptor`], and one line in
//! [`CONNECTION_KINDS`](crate::CONNECTION_KINDS).

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ironbird_bus::Connection;
use ironbird_world::config::{AnyTable, KeyError};
use ironbird_world::property::Directory;
use schemars::{Schema, SchemaGenerator};
use toml::Table;

use crate::wiring::Wiring;

/// Makes a connection from the keys of its section.
pub type Connect = fn(Table, &ConnectionSetup) -> Result<Box<dyn Connection>, KeyError>;

/// Answers a question about one section from its keys, before they have been parsed.
pub type SectionTest = fn(&Table) -> bool;

/// All that the command needs to know about one kind of connection.
pub struct Descriptor {
    /// The name of its section. It is also its `type` in a `[connection.NAME]`.
    pub section: &'static str,
    /// How many connections that section makes.
    pub layout: SectionLayout,
    /// What an editor says about the section.
    pub summary: &'static str,
    /// Gives the JSON Schema of the section.
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    /// The keys that hold paths which a replay may use again. A recording stores these as absolute paths.
    pub path_keys: &'static [&'static str],
    /// The scheduling priority of its thread.
    pub priority: Priority,
    /// Whether it shows the flight to someone, so that its latency is to be measured.
    pub is_output: SectionTest,
    /// Whether it brings in other simulators' entities, so that the bus needs room for them.
    pub receives_entities: SectionTest,
    /// Whether its peer follows the wall clock, so that an unpaced run must refuse it.
    pub needs_pacing: SectionTest,
    /// What becomes of the section when it comes from a recording.
    pub in_replay: ReplayPolicy,
    /// Whether `ironbird mirror --rig` opens it on the mirror's host.
    pub runs_on_mirror: bool,
    /// The `KEY=VALUE` overrides with which it passes on each step of `ironbird qualify` at once.
    pub qualify_overrides: &'static [&'static str],
    /// Checks one section as soon as the scenario is read. A kind that has `connect` needs none, because
    /// making its connection checks its keys.
    pub check_keys: fn(&Table) -> Result<(), KeyError>,
    /// A section that leaves out one of these keys takes it from the first section that has it, among
    /// those of every kind that lists the key here.
    pub shared_keys: &'static [&'static str],
    /// Checks or completes all the sections of this kind together, before any connection is made.
    pub prepare: fn(&mut [&mut Section]) -> Result<(), KeyError>,
    /// This is `None` for a kind that needs more of the scenario than its own section. The command
    /// builds such a connection itself.
    pub connect: Option<Connect>,
}

/// How a kind's top-level section is divided into connections.
#[derive(Clone, Copy, PartialEq)]
pub enum SectionLayout {
    /// `[SECTION]` is one connection.
    Single,
    /// Each `[SECTION.LABEL]` is one connection.
    Labelled,
    /// There is always one connection, even when the scenario has no such section.
    Implicit,
}

/// Which of the scenario's `[realtime]` priorities a connection's thread asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    /// It runs as an ordinary thread.
    Normal,
    /// It reads a pilot's controls, so it runs just below the loop.
    Device,
    /// It serves other hosts, at `realtime.cluster_priority`.
    Cluster,
}

/// A recording may be someone else's, so it must open no port and reach no address merely by saying so.
#[derive(Clone, Copy, PartialEq)]
pub enum ReplayPolicy {
    /// The section names nothing outside, and is used as it was recorded.
    Keep,
    /// The section is used only if the user sets one of its address keys, and loses the others.
    KeepIfAddressed {
        /// The keys that name a port or a network address.
        address_keys: &'static [&'static str],
    },
    /// The section is never used.
    Remove {
        /// What the user is told.
        notice: &'static str,
    },
}

impl Descriptor {
    /// What holds for a plug-in's connection. A built-in kind states only how it differs from this.
    pub const DEFAULT: Self = Self {
        section: "connection",
        layout: SectionLayout::Labelled,
        summary: "A plug-in's connection, or one more of a built-in kind. Its key `type` names the kind, and that kind's own keys stand beside it.",
        schema: SchemaGenerator::subschema_for::<BTreeMap<String, AnyTable>>,
        path_keys: &[],
        priority: Priority::Normal,
        is_output: |_| false,
        receives_entities: |_| false,
        needs_pacing: |_| false,
        in_replay: ReplayPolicy::Remove {
            notice: "the run had [connection] sections; they are left out, unless --rig gives them again",
        },
        runs_on_mirror: true,
        qualify_overrides: &[],
        check_keys: |_| Ok(()),
        shared_keys: &[],
        prepare: |_| Ok(()),
        connect: None,
    };

    /// Returns whether it reads the pilot's controls. A file that has such a section is a rig file.
    pub fn is_cockpit_hardware(&self) -> bool {
        self.priority == Priority::Device
    }
}

/// The section of a scenario that makes one connection.
#[derive(Clone)]
pub struct Section {
    /// The levels of its header, such as `serial` and `quadrant`.
    pub header: Vec<String>,
    /// Its keys, not yet parsed.
    pub keys: Table,
    /// For each of its keys, the folder of the file that gives that key.
    pub folders: BTreeMap<String, PathBuf>,
}

impl Section {
    /// Returns its header as it is written, such as `serial.quadrant`. Reports name it by this.
    pub fn name(&self) -> String {
        self.header.join(".")
    }

    /// Turns an error about one of its keys into one that is relative to the whole scenario.
    pub fn error(&self, error: KeyError) -> KeyError {
        KeyError { key: [self.header.clone(), error.key].concat(), ..error }
    }

    /// Returns what its connection is given when it is made.
    pub fn setup(&self, wiring: &Arc<Wiring>) -> ConnectionSetup {
        let label = self.header.last().cloned().unwrap_or_default();
        ConnectionSetup { label, wiring: wiring.clone(), folders: self.folders.clone() }
    }
}

/// What a connection may want to know when it is made.
pub struct ConnectionSetup {
    label: String,
    pub(crate) wiring: Arc<Wiring>,
    folders: BTreeMap<String, PathBuf>,
}

impl ConnectionSetup {
    /// Returns the last level of the name of its section: `motion` for `[connection.motion]`.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Lists every property of the scenario.
    pub fn directory(&self) -> &Directory {
        &self.wiring.directory
    }

    /// Resolves `path`, which is the value of the key `key`, against the folder of the file that gives
    /// that key. For a key that is not at the top level of the section, `path` is returned as it is.
    pub fn path(&self, key: &str, path: &Path) -> PathBuf {
        self.folders.get(key).map_or(path.into(), |folder| folder.join(path))
    }
}
