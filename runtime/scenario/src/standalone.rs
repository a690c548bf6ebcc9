//! Rewrites a scenario as a recording holds it: as one table, with its includes, overrides and types
//! resolved, and with the texts of its DAVE-ML models beside it.
//!
//! Files that are too large to hold, such as elevation tiles and glTF models, are named by their
//! absolute paths. A user's type that the run never uses is withheld, because a recording may be
//! given to people who should not see it.

use std::collections::BTreeMap;
use std::path::Path;

use ironbird_world::config::KeyError;
use toml::{Table, Value};

use crate::document::Document;
use crate::types::daveml_files;

/// The only key of a withheld type. Its value names the file that holds the type's real keys, which
/// the recording gains when the run first uses the type.
const WITHHELD: &str = "withheld";

/// A scenario that is being made independent of the files that it was read from.
pub struct StandaloneScenario {
    table: Table,
    /// The text of each DAVE-ML model, by the name that `table` gives it.
    models: BTreeMap<String, String>,
    /// The name of each of `models`, by the path from which it was read.
    model_names: BTreeMap<String, String>,
    /// The schemas of each type that is to be withheld, by the type's name.
    unused_types: BTreeMap<String, Vec<u32>>,
}

/// The texts with which a recording of a scenario starts.
pub struct RecordedScenario {
    /// The scenario itself, as TOML.
    pub text: String,
    /// The DAVE-ML models that `text` names, by name.
    pub files: BTreeMap<String, String>,
    /// The types that `text` only names.
    pub withheld_types: Vec<WithheldType>,
}

/// A type that goes into a recording only once the run has used it.
pub struct WithheldType {
    /// The name by which `entity.create` asks for the type.
    pub name: String,
    /// The numbers of the property schemas that its entities have.
    pub schemas: Vec<u32>,
    /// The type's keys and its DAVE-ML models, each under the name that the scenario gives it.
    pub files: BTreeMap<String, String>,
}

impl StandaloneScenario {
    /// Starts from the keys of `document`. Its types are left out, to be added once they are resolved.
    pub(crate) fn new(document: &Document) -> Self {
        let mut table = document.table.clone();
        table.insert("type".into(), Table::new().into());
        let mut scenario = Self {
            table,
            models: BTreeMap::new(),
            model_names: BTreeMap::new(),
            unused_types: BTreeMap::new(),
        };
        scenario.make_path_absolute(document, &["show", "file"]);
        scenario
    }

    /// Makes the path that `key` holds absolute, if the scenario has that key.
    pub fn make_path_absolute(&mut self, document: &Document, key: &[&str]) {
        if let Some((name, section)) = key.split_last()
            && let Ok(section) = self.section(section)
            && let Some(Value::String(path)) = section.get_mut(*name)
            && let Ok(absolute) = std::path::absolute(document.folder_of(key).join(&*path))
        {
            *path = absolute.to_string_lossy().into();
        }
    }

    /// Returns the text of the DAVE-ML model at `path`. `read` is called only the first time.
    pub(crate) fn model_text(
        &mut self,
        path: &str,
        read: impl FnOnce() -> Result<String, String>,
    ) -> Result<&str, String> {
        if !self.model_names.contains_key(path) {
            let file_name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
            let name = format!("models/{}/{file_name}", self.models.len() + 1);
            self.models.insert(name.clone(), read()?);
            self.model_names.insert(path.into(), name);
        }
        Ok(&self.models[&self.model_names[path]])
    }

    /// Adds a resolved type. Each of its models must have been read through [`Self::model_text`].
    pub(crate) fn add_type(&mut self, name: &str, mut keys: Table) {
        for (_, file) in daveml_files(&mut keys) {
            file.clone_from(&self.model_names[&*file]);
        }
        if let Ok(types) = self.section(&["type"]) {
            types.insert(name.into(), keys.into());
        }
    }

    /// Adds a type that was withheld from the recording that is being flown on from.
    pub(crate) fn add_missing_type(&mut self, name: &str) {
        self.add_type(name, withheld_marker(""));
    }

    /// Keeps a type out of recordings until an entity of that type is created.
    pub(crate) fn withhold_type(&mut self, name: &str, schemas: &[u32]) {
        self.unused_types.insert(name.into(), schemas.into());
    }

    pub(crate) fn set_terrain_folder(&mut self, folder: &Path) -> Result<(), KeyError> {
        let folder = Value::from(&*folder.to_string_lossy());
        self.section(&["world"])?.insert("terrain".into(), folder);
        Ok(())
    }

    /// Writes the capacity out, because its default depends on the rig, which a rerun lacks.
    pub(crate) fn set_remote_entity_capacity(&mut self, capacity: u32) {
        if let Value::Table(bus) = self.table.entry("bus").or_insert(Table::new().into()) {
            bus.insert("remote_entities".into(), capacity.into());
        }
    }

    pub(crate) fn set_entity_type(
        &mut self,
        entity: &str,
        type_name: &str,
    ) -> Result<(), KeyError> {
        self.section(&["entity", entity])?.insert("type".into(), type_name.into());
        Ok(())
    }

    /// serde also accepts a list for a struct, so a section that has parsed may still be no table.
    fn section(&mut self, key: &[&str]) -> Result<&mut Table, KeyError> {
        let mut table = &mut self.table;
        for &level in key {
            let Some(Value::Table(child)) = table.get_mut(level) else {
                return Err(KeyError::here(format!("write it as [{}]", key.join("."))).within(key));
            };
            table = child;
        }
        Ok(table)
    }

    /// Returns the DAVE-ML models that a type names.
    fn models_of(&self, type_keys: &mut Table) -> BTreeMap<String, String> {
        let mut models = BTreeMap::new();
        for (_, name) in daveml_files(type_keys) {
            if let Some(text) = self.models.get(name) {
                models.insert(name.clone(), text.clone());
            }
        }
        models
    }

    /// Writes the scenario out as texts.
    pub fn into_recorded(mut self) -> RecordedScenario {
        let mut types = self.section(&["type"]).map(std::mem::take).unwrap_or_default();
        let mut files = BTreeMap::new();
        let mut withheld_types = Vec::new();
        for (index, (name, keys)) in types.iter_mut().enumerate() {
            let Value::Table(keys) = keys else { continue };
            let mut type_files = self.models_of(keys);
            let Some(schemas) = self.unused_types.remove(name) else {
                files.append(&mut type_files);
                continue;
            };
            let file_name = format!("types/{}.toml", index + 1);
            type_files.insert(file_name.clone(), keys.to_string());
            *keys = withheld_marker(&file_name);
            withheld_types.push(WithheldType { name: name.clone(), schemas, files: type_files });
        }
        self.table["type"] = types.into();
        RecordedScenario { text: self.table.to_string(), files, withheld_types }
    }
}

fn withheld_marker(file_name: &str) -> Table {
    Table::from_iter([(WITHHELD.to_owned(), file_name.into())])
}

/// Returns whether a type's keys say only that a recording does not hold the type.
pub(crate) fn is_withheld(type_keys: &Value) -> bool {
    type_keys.get(WITHHELD).is_some()
}

/// Puts back each withheld type that came into use during a recording, and so is among its `files`.
pub(crate) fn restore_withheld_types(scenario: &mut Table, files: &BTreeMap<String, String>) {
    let Some(Value::Table(types)) = scenario.get_mut("type") else { return };
    for (_, keys) in types {
        if let Some(Value::String(file_name)) = keys.get(WITHHELD)
            && let Some(text) = files.get(file_name)
            && let Ok(table) = text.parse::<Table>()
        {
            *keys = table.into();
        }
    }
}
