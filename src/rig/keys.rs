//! Reads the sections of a scenario that say what is connected to the simulation.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use ironbird_display::{CameraConfig, ChannelConfig};
use ironbird_engine::{Budget, RealtimeConfig};
use ironbird_io::CONNECTION_KINDS;
use ironbird_io::descriptor::{Descriptor, Section, SectionLayout};
use ironbird_io::formation::NodeConfig;
use ironbird_scenario::{Document, LoadError};
use ironbird_world::config::{KeyError, within};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::sound::SoundConfig;

/// The sections of [`FixedKeys`] that belong to the rig alone. `[node]` is the simulation's too.
const FIXED_SECTIONS: [&str; 5] = ["camera", "channel", "sound", "budget", "realtime"];

/// The rig's sections that are not connections. Editors show the doc comments of the fields to users.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct FixedKeys {
    /// A process or a flight computer that flies some of a formation's UAVs.
    pub(super) node: IndexMap<String, NodeConfig>,
    /// The camera that all channels share.
    pub(super) camera: CameraConfig,
    /// A display channel, which is one window. It is described as a field of view, or as a physical
    /// screen. A scenario may have 16.
    pub(super) channel: BTreeMap<String, ChannelConfig>,
    /// The sound of the entity that the camera follows.
    pub(super) sound: SoundConfig,
    /// The timing that the run must hold in order to pass, and what the run does on a miss.
    pub(crate) budget: Budget,
    /// What the loop asks of the kernel.
    pub(crate) realtime: RealtimeConfig,
}

/// The section of one connection, and its kind.
#[derive(Clone)]
pub(crate) struct ConnectionKeys {
    /// For a `[connection.NAME]`, this is the built-in kind that its `type` names, or else the default.
    pub(crate) kind: &'static Descriptor,
    pub(crate) section: Section,
}

pub(crate) struct RigKeys {
    pub(crate) fixed: FixedKeys,
    /// These are in the order in which the connections start.
    pub(crate) connections: Vec<ConnectionKeys>,
}

/// Returns every top-level section that has no part in what is simulated.
pub(crate) fn section_names() -> Vec<&'static str> {
    CONNECTION_KINDS.iter().map(|kind| kind.section).chain(FIXED_SECTIONS).collect()
}

impl RigKeys {
    pub(crate) fn parse(document: &Document) -> Result<Self, LoadError> {
        let fixed: FixedKeys =
            document.parse_sections(&[&FIXED_SECTIONS[..], &["node"]].concat())?;
        fixed.check().map_err(|error| document.locate(&error))?;
        let mut connections = Vec::new();
        for kind in CONNECTION_KINDS {
            for section in read_sections(document, kind)? {
                let checked = (kind.check_keys)(&section.keys);
                checked.map_err(|error| document.locate(&section.error(error)))?;
                connections.push(ConnectionKeys { kind: kind_of(&section, kind), section });
            }
        }
        Ok(Self { fixed, connections })
    }

    /// Returns the sections of one kind, whether they stand under its own name or under `connection`.
    pub(crate) fn sections_of(&self, kind: &Descriptor) -> impl Iterator<Item = &Section> {
        let of_kind = self.connections.iter().filter(|keys| keys.kind.section == kind.section);
        of_kind.map(|keys| &keys.section)
    }

    /// Returns the names of the sections for which their kind's `test` holds.
    pub(super) fn names_where(&self, test: impl Fn(&Descriptor, &Table) -> bool) -> Vec<String> {
        let chosen = self.connections.iter().filter(|keys| test(keys.kind, &keys.section.keys));
        chosen.map(|keys| keys.section.name()).collect()
    }

    pub(crate) fn receives_entities(&self) -> bool {
        self.connections.iter().any(|keys| (keys.kind.receives_entities)(&keys.section.keys))
    }
}

impl FixedKeys {
    fn check(&self) -> Result<(), KeyError> {
        self.sound.check().map_err(within(&["sound"]))?;
        self.budget.check().map_err(within(&["budget"]))?;
        self.realtime.check().map_err(within(&["realtime"]))
    }
}

/// Splits the top-level section of one kind into a section for each connection.
fn read_sections(document: &Document, kind: &Descriptor) -> Result<Vec<Section>, LoadError> {
    let name = kind.section;
    let mut sections = Vec::new();
    if kind.layout == SectionLayout::Labelled {
        let labelled: Option<IndexMap<String, Table>> = parse_section(document, name)?;
        for (label, keys) in labelled.unwrap_or_default() {
            sections.push(make_section(document, &[name, &label], keys));
        }
    } else if let Some(keys) = parse_section(document, name)? {
        sections.push(make_section(document, &[name], keys));
    } else if kind.layout == SectionLayout::Implicit {
        sections.push(make_section(document, &[name], Table::new()));
    }
    Ok(sections)
}

fn parse_section<T: DeserializeOwned>(
    document: &Document,
    name: &str,
) -> Result<Option<T>, LoadError> {
    let mut parsed: BTreeMap<String, T> = document.parse_sections(&[name])?;
    Ok(parsed.remove(name))
}

pub(super) fn make_section(document: &Document, header: &[&str], keys: Table) -> Section {
    let mut folders = BTreeMap::new();
    for key in keys.keys() {
        folders.insert(key.clone(), document.folder_of(&[header, &[key]].concat()));
    }
    Section { header: header.iter().map(ToString::to_string).collect(), keys, folders }
}

/// A `[connection.NAME]` whose `type` is a built-in kind behaves as that kind's own section does.
fn kind_of(section: &Section, top_level_kind: &'static Descriptor) -> &'static Descriptor {
    if top_level_kind.section != Descriptor::DEFAULT.section {
        return top_level_kind;
    }
    let type_name = section.keys.get("type").and_then(Value::as_str);
    let mut connectable = CONNECTION_KINDS.iter().copied().filter(|kind| kind.connect.is_some());
    connectable.find(|kind| Some(kind.section) == type_name).unwrap_or(top_level_kind)
}
