//! Describes the `[serial.NAME]` sections to the command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ironbird_world::config::{KeyError, parse_keys};
use ironbird_world::text_file;
use schemars::SchemaGenerator;
use toml::{Table, Value};

use super::config::Config;
use super::connection::SerialBoard;
use super::protocol_file::Definition;
use crate::descriptor::{
    ConnectionSetup, Descriptor, Priority, ReplayPolicy, Section, SectionLayout,
};

const MAX_PROTOCOL_FILE_MIB: u64 = 1;

/// Each section is one board.
pub const DESCRIPTOR: Descriptor = Descriptor {
    section: "serial",
    layout: SectionLayout::Labelled,
    summary: "A serial board, such as an Arduino that reads switches and drives lamps, gauges and displays.",
    schema: SchemaGenerator::subschema_for::<BTreeMap<String, Config>>,
    path_keys: &["port", "file"],
    priority: Priority::Device,
    is_output: |keys| matches!(keys.get("outputs"), Some(Value::Table(all)) if !all.is_empty()),
    in_replay: ReplayPolicy::KeepIfAddressed { address_keys: &["port"] },
    prepare: refuse_shared_ports,
    connect: Some(|keys, setup| Ok(Box::new(make(keys, setup)?))),
    ..Descriptor::DEFAULT
};

/// Makes the connection of one section, and reads the protocol file that it names.
pub fn make(keys: Table, setup: &ConnectionSetup) -> Result<SerialBoard, KeyError> {
    let mut config: Config = parse_keys(keys, &[])?;
    config.port = config.port.map(|port| setup.path("port", &port));
    let mut definition = None;
    if let Some(file) = &config.file {
        let read = read_definition(&setup.path("file", file));
        definition = Some(read.map_err(|reason| KeyError::at("file", reason))?);
    }
    SerialBoard::new(setup.label(), &config, definition, &setup.wiring)
}

fn read_definition(path: &Path) -> Result<Definition, String> {
    let text = text_file::read_xml(path, MAX_PROTOCOL_FILE_MIB)
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Definition::parse(&text).map_err(|error| format!("{}:{error}", path.display()))
}

/// A port is locked while it is in use, so a second section would wait for it all flight.
fn refuse_shared_ports(sections: &mut [&mut Section]) -> Result<(), KeyError> {
    let mut owners = BTreeMap::new();
    for section in sections {
        if let Some(port) = fixed_port(section)
            && let Some(owner) = owners.insert(port, section.name())
        {
            let message = format!("`{owner}` has this port too; give a board one section");
            return Err(section.error(KeyError::at("port", message)));
        }
    }
    Ok(())
}

/// Returns the one port that a section names. A pattern can match a port for each of several sections.
fn fixed_port(section: &Section) -> Option<PathBuf> {
    let port = section.keys.get("port")?.as_str()?;
    if port.contains(['*', '?', '[']) {
        return None;
    }
    Some(section.folders.get("port")?.join(port))
}
