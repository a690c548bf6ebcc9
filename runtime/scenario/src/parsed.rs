//! A simulation whose keys have been read and checked, and of which nothing has been built yet.

use std::collections::BTreeMap;
use std::rc::Rc;

use ironbird_world::config::{KeyError, unknown};
use ironbird_world::message::{LoadFile, Message};
use toml::Value;

use crate::builtin::TYPES;
use crate::document::Document;
use crate::error::LoadError;
use crate::keys::SimulationKeys;
use crate::standalone::restore_withheld_types;
use crate::types::TypeDatabase;

/// The simulation's half of a scenario. It can be loaded any number of times.
pub struct ParsedSimulation {
    pub(crate) document: Rc<Document>,
    /// The caller may change these before it loads the simulation.
    pub keys: SimulationKeys,
    /// If the scenario is a recording's, the files that it names come from here and not from the disk.
    pub(crate) recorded: Option<RecordedFiles>,
    /// The `[node.NAME]` that this process is, if it is a node.
    pub(crate) node: Option<String>,
}

/// The files that a recording holds beside its scenario.
#[derive(Clone)]
pub struct RecordedFiles {
    /// The DAVE-ML models, and the withheld types that came into use, by name.
    pub texts: BTreeMap<String, String>,
    /// The show as a zip, unless there was none or it was too large to hold.
    pub show: Option<Vec<u8>>,
}

impl RecordedFiles {
    /// Parses the scenario that goes with these files. Error messages call it `label`.
    pub fn open_scenario(&self, label: String, text: &str) -> Result<Document, LoadError> {
        let mut document = Document::from_text(label, text)?;
        restore_withheld_types(&mut document.table, &self.texts);
        Ok(document)
    }
}

impl ParsedSimulation {
    /// Reads every section of `document` that is not the rig's.
    pub fn new(mut document: Document) -> Result<Self, LoadError> {
        resolve_loaded_files(&mut document);
        let mut keys: SimulationKeys = document.parse_simulation()?;
        keys.check().map_err(|error| document.locate(&error))?;
        prepare_followers(&mut keys).map_err(|error| document.locate(&error))?;
        Ok(Self { document: Rc::new(document), keys, recorded: None, node: None })
    }

    /// Marks the scenario as a recording's, which takes its types, models and show from `files`.
    pub fn use_recorded_files(&mut self, files: RecordedFiles) {
        self.recorded = Some(files);
    }

    /// Makes this the simulation of the node `name`, and not of the hub.
    pub fn become_node(&mut self, name: &str) -> Result<(), LoadError> {
        if !self.keys.node.contains_key(name) {
            let names = self.keys.node.keys().map(String::as_str);
            return Err(LoadError(unknown("[node.NAME]", name, names)));
        }
        // The hub records every node, so a node starts no recording of its own.
        self.keys.event.retain(|_, event| event.remove_recording_commands());
        self.node = Some(name.into());
        Ok(())
    }

    /// Returns the whole scenario, the rig's sections included.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// Returns whether the scenario is a recording's.
    pub fn is_recorded(&self) -> bool {
        self.recorded.is_some()
    }

    /// Returns the name of the node that this process is, if it is one.
    pub fn node(&self) -> Option<&str> {
        self.node.as_deref()
    }

    pub(crate) fn type_database(&self) -> TypeDatabase {
        // A recording has its own copies of the built-in types, which may differ from this build's.
        let builtin = if self.is_recorded() { &[] } else { TYPES };
        TypeDatabase::new(self.document.clone(), self.keys.types.clone(), builtin)
    }
}

/// Gives each entity that a formation names as a follower the component that follows.
fn prepare_followers(keys: &mut SimulationKeys) -> Result<(), KeyError> {
    for (name, formation) in &keys.formation {
        for follower in &formation.followers {
            if let Some(entity) = keys.entity.get_mut(follower)
                && !entity.make_follower()
            {
                let message = format!("`{follower}` is a follower already");
                return Err(KeyError::at("followers", message).within(&["formation", name]));
            }
        }
    }
    Ok(())
}

/// Makes the path of each file that an event has displays load absolute. Displays do not know which
/// file the event came from.
fn resolve_loaded_files(document: &mut Document) {
    let Some(Value::Table(mut events)) = document.table.get("event").cloned() else { return };
    for (name, event) in &mut events {
        let Some(Value::Array(messages)) = event.get_mut("send") else { continue };
        for message in messages {
            if message.get("message").and_then(Value::as_str) == Some(LoadFile::NAME)
                && let Some(Value::String(file)) = message.get_mut("file")
                && let folder = document.folder_of(&["event", name, "send"])
                && let Ok(absolute) = std::path::absolute(folder.join(&*file))
            {
                *file = absolute.to_string_lossy().into();
            }
        }
    }
    document.table.insert("event".into(), events.into());
}
