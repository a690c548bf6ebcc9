//! Loads a rig's joysticks and serial boards for `bind` and `devices`, which fly nothing.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use ironbird_io::Wiring;
use ironbird_io::descriptor::{Descriptor, Section};
use ironbird_io::joystick::{self, Joysticks};
use ironbird_io::serial::{self, SerialBoard};
use ironbird_scenario::Document;
use ironbird_world::config::KeyError;
use ironbird_world::property::Directory;
use toml::{Table, Value};

use super::parsed::ParsedScenario;
use crate::failure::Failure;
use crate::plugins::Plugins;
use crate::rig::make_wiring;

pub(crate) struct Hardware {
    pub(crate) wiring: Arc<Wiring>,
    pub(crate) joysticks: Joysticks,
    /// The labels of the `[joystick]` sections, in the order in which `joysticks` numbers them.
    pub(crate) joystick_labels: Vec<String>,
    /// The serial boards, by the labels of their sections.
    pub(crate) boards: IndexMap<String, SerialBoard>,
    pub(crate) included_mappings: Vec<IncludedMapping>,
}

/// The mapping `SECTION.LABEL.TABLE.CONTROL`, of which some keys come from an included file.
pub(crate) struct IncludedMapping {
    pub(crate) file: String,
    pub(crate) section: &'static str,
    pub(crate) label: String,
    pub(crate) table: String,
    pub(crate) control: String,
    pub(crate) keys: Table,
}

impl Hardware {
    /// Loads the devices of a scenario, or of a rig file laid over the default scenario.
    pub(crate) fn load(
        path: &Path,
        overrides: &[String],
        plugins: &Plugins,
    ) -> Result<Self, Failure> {
        let parsed =
            ParsedScenario::new(Document::open(path, overrides)?.over_default_scenario()?)?;
        let directory = parsed.load_simulation(plugins)?.simulation.directory();
        Self::new(&parsed, directory, path).map_err(|error| parsed.locate(&error))
    }

    fn new(parsed: &ParsedScenario, directory: Directory, path: &Path) -> Result<Self, KeyError> {
        let wiring = Arc::new(make_wiring(&parsed.rig, &parsed.simulation.keys, directory)?);

        let section = own_sections(parsed, &joystick::DESCRIPTOR).next();
        let section = section.expect("every rig has the joysticks' connection");
        let joysticks = joystick::make(section.keys.clone(), &section.setup(&wiring));
        let joysticks = joysticks.map_err(|error| section.error(error))?;
        let mut joystick_labels: Vec<_> = section.keys.keys().cloned().collect();
        joystick_labels.sort();

        let mut boards = IndexMap::new();
        for section in own_sections(parsed, &serial::DESCRIPTOR) {
            let setup = section.setup(&wiring);
            let board = serial::make(section.keys.clone(), &setup);
            boards.insert(setup.label().into(), board.map_err(|error| section.error(error))?);
        }

        let document = parsed.simulation.document();
        let mut included_mappings = find_included(joystick::DESCRIPTOR.section, document, path);
        included_mappings.extend(find_included(serial::DESCRIPTOR.section, document, path));
        Ok(Self { wiring, joysticks, joystick_labels, boards, included_mappings })
    }
}

/// Returns the sections that stand under a kind's own name, and not under `connection`.
fn own_sections<'a>(
    parsed: &'a ParsedScenario,
    kind: &'a Descriptor,
) -> impl Iterator<Item = &'a Section> {
    parsed.rig.sections_of(kind).filter(|section| section.header[0] == kind.section)
}

/// Finds the mappings below `section` that have a key from another file than `top_file`.
fn find_included(
    section: &'static str,
    document: &Document,
    top_file: &Path,
) -> Vec<IncludedMapping> {
    let mut found = Vec::new();
    let Some(Value::Table(devices)) = document.table.get(section) else { return found };
    for (label, device) in child_tables(devices) {
        for (table, mappings) in child_tables(device) {
            for (control, keys) in child_tables(mappings) {
                let mut files =
                    keys.keys().map(|key| document.file_of(&[section, label, table, control, key]));
                if let Some(file) = files.find(|file| Path::new(file) != top_file) {
                    found.push(IncludedMapping {
                        file: file.into(),
                        section,
                        label: label.into(),
                        table: table.into(),
                        control: control.into(),
                        keys: keys.clone(),
                    });
                }
            }
        }
    }
    found
}

fn child_tables(parent: &Table) -> impl Iterator<Item = (&str, &Table)> {
    parent.iter().filter_map(|(key, value)| Some((key.as_str(), value.as_table()?)))
}
