//! The `[joystick]` and `[serial]` sections, with the files that they need.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use ironbird_io::Wiring;
use ironbird_io::joystick::{self, Joysticks};
use ironbird_io::serial::{self, Definition, Panel};
use ironbird_world::config::{KeyError, parse_keys, parse_text, within};

use super::builtin::PROFILES;
use super::connections::setup;
use super::{Document, Plot};
use crate::failure::Failure;
use crate::{ConnectionSetup, Plugins};

const MAX_PROTOCOL_MIB: u64 = 1;

/// A rig's devices, for a command that flies nothing.
pub(crate) struct Hardware {
    pub(crate) wiring: Arc<Wiring>,
    pub(crate) joysticks: Joysticks,
    /// The names of its sections, in the order in which it counts them.
    pub(crate) sticks: Vec<String>,
    pub(crate) panels: Vec<(String, Panel)>,
    pub(crate) included: Vec<Included>,
}

/// A mapping that has keys in an included file.
pub(crate) struct Included {
    pub(crate) file: String,
    /// Its path, such as `joystick.left.axes.x`.
    pub(crate) place: [String; 4],
    pub(crate) mapping: toml::Table,
}

/// `sections` are those of the `group` `joystick` or `serial`.
fn included(group: &str, sections: &toml::Table, document: &Document, top: &Path) -> Vec<Included> {
    let tables = |parent: &toml::Table| -> Vec<(String, toml::Table)> {
        parent
            .iter()
            .filter_map(|(key, own)| Some((key.clone(), own.as_table()?.clone())))
            .collect()
    };
    let mut found = Vec::new();
    for (label, section) in tables(sections) {
        for (kind, controls) in tables(&section) {
            for (key, mapping) in tables(&controls) {
                let mut files =
                    mapping.keys().map(|own| document.file(&[group, &label, &kind, &key, own]));
                if let Some(file) = files.find(|file| Path::new(file) != top).map(String::from) {
                    let place = [group.into(), label.clone(), kind.clone(), key];
                    found.push(Included { file, place, mapping });
                }
            }
        }
    }
    found
}

pub(crate) fn joysticks(
    sections: &BTreeMap<String, joystick::Config>,
    setup: &ConnectionSetup,
) -> Result<Joysticks, KeyError> {
    let profiles = parse_text(PROFILES).expect("the built-in profiles are valid");
    Joysticks::new(sections, profiles, &setup.wiring)
}

pub(crate) fn panel(
    mut config: serial::Config,
    setup: &ConnectionSetup,
) -> Result<Panel, KeyError> {
    config.port = config.port.map(|port| setup.path("port", &port));
    let definition = config.file.as_ref().map(|file| {
        let path = setup.path("file", file);
        let text = ironbird_io::text_file::read_xml(&path, MAX_PROTOCOL_MIB)
            .map_err(|why| format!("cannot read {}: {why}", path.display()))?;
        Definition::parse(&text).map_err(|why| format!("{}:{why}", path.display()))
    });
    let definition = definition.transpose().map_err(|why| KeyError::at("file", why))?;
    Panel::new(setup.label(), &config, definition, &setup.wiring)
}

impl Hardware {
    /// Of a scenario; or of a rig file, which is then taken with the default scenario.
    pub(crate) fn load(
        name: &Path,
        overrides: &[String],
        plugins: &Plugins,
    ) -> Result<Self, Failure> {
        let plot = Plot::of(Document::load(name, overrides)?.with_an_entity()?)?;
        let (keys, document) = (&plot.keys, &plot.document);
        let directory = plot.simulation(plugins)?.0.directory();
        let build = || {
            let wiring = Arc::new(keys.wiring(directory)?);
            let panel = |(label, table): (&String, &toml::Table)| {
                let (section, table) = (["serial", label], table.clone());
                let setup = setup(&section, &table, &wiring, document);
                let made = parse_keys(table, &[]).and_then(|config| panel(config, &setup));
                Ok((label.clone(), made.map_err(within(&section))?))
            };
            let sections = parse_keys(keys.joystick.clone(), &[]).map_err(within(&["joystick"]))?;
            let joysticks =
                joysticks(&sections, &setup(&["joystick"], &keys.joystick, &wiring, document));
            let boards =
                keys.serial.iter().map(|(label, table)| (label.clone(), table.clone().into()));
            let mut mappings = included("joystick", &keys.joystick, document, name);
            mappings.extend(included("serial", &boards.collect(), document, name));
            Ok(Self {
                joysticks: joysticks.map_err(within(&["joystick"]))?,
                sticks: sections.into_keys().collect(),
                panels: keys.serial.iter().map(panel).collect::<Result<_, KeyError>>()?,
                included: mappings,
                wiring,
            })
        };
        build().map_err(|error| document.fault(&error))
    }
}
