//! A scenario as a recording holds it: one table that names no other file but its models,
//! and by their whole paths its elevation tiles, its glTF files and its show.

use std::collections::BTreeMap;

use std::path::Path;
use std::sync::Arc;

use ironbird_io::recording::{Description, Header, WithheldType};
use ironbird_world::config::KeyError;
use ironbird_world::show::Show;
use toml::{Table, Value};

use super::Document;
use super::inheritance::model_files;

/// The sections that say what is connected, and not what is simulated.
pub(super) const RIG: [&str; 13] = [
    "joystick",
    "serial",
    "dis",
    "flightgear",
    "jsbsim",
    "hub",
    "head_tracker",
    "connection",
    "cluster",
    "camera",
    "channel",
    "budget",
    "realtime",
];

/// The one key of a type that a recording holds in a file of its own, if the run comes to use it.
const WITHHELD: &str = "withheld";

/// A scenario that stands alone.
#[derive(Default)]
pub(crate) struct Standalone {
    table: Table,
    /// Each text, by the name that the table gives it.
    models: BTreeMap<String, String>,
    /// The types that nothing uses at the start, each with its lists of properties.
    unused: Vec<(String, Vec<u32>)>,
    pub(crate) show: Option<Arc<Show>>,
    /// Those names, by the path that each was read from.
    names: BTreeMap<String, String>,
}

impl Standalone {
    /// With no types yet.
    pub(super) fn of(document: &Document) -> Self {
        let mut table = document.table.clone();
        table.insert("type".into(), Table::new().into());
        let panels = table.get_mut("serial").and_then(Value::as_table_mut).into_iter().flatten();
        for (name, keys) in panels {
            for key in ["port", "file"] {
                if let Some(Value::String(own)) = keys.get_mut(key)
                    && let Ok(path) =
                        std::path::absolute(document.folder(&["serial", name, key]).join(&*own))
                {
                    *own = path.to_string_lossy().into();
                }
            }
        }
        if let Some(Value::String(own)) =
            table.get_mut("show").and_then(|keys| keys.get_mut("file"))
            && let Ok(path) = std::path::absolute(document.folder(&["show", "file"]).join(&*own))
        {
            *own = path.to_string_lossy().into();
        }
        Self { table, ..Self::default() }
    }

    /// The text of a model, which `read` gives if it is new.
    pub(super) fn model(
        &mut self,
        path: &str,
        read: impl FnOnce() -> Result<String, String>,
    ) -> Result<&str, String> {
        if !self.names.contains_key(path) {
            let file = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
            let name = format!("models/{}/{file}", self.models.len() + 1);
            self.models.insert(name.clone(), read()?);
            self.names.insert(path.into(), name);
        }
        Ok(&self.models[&self.names[path]])
    }

    /// Adds a resolved type whose models have been read.
    pub(super) fn add_type(&mut self, name: &str, mut keys: Table) {
        for (_, file) in model_files(&mut keys) {
            file.clone_from(&self.names[&*file]);
        }
        self.table["type"].as_table_mut().map(|types| types.insert(name.into(), keys.into()));
    }

    /// Adds a type that a recording names and does not hold.
    pub(super) fn add_missing_type(&mut self, name: &str) {
        let marker = Table::from_iter([(WITHHELD.to_owned(), Value::from(""))]);
        self.add_type(name, marker);
    }

    /// Keeps a type out of recordings until an entity of it is created.
    pub(super) fn withhold(&mut self, name: &str, schemas: &[u32]) {
        self.unused.push((name.into(), schemas.into()));
    }

    /// serde also takes a list of values for a struct, so a section that parsed may be no table.
    fn section(&mut self, key: &[&str]) -> Result<&mut Table, KeyError> {
        key.iter()
            .try_fold(&mut self.table, |table, &level| table.get_mut(level)?.as_table_mut())
            .ok_or_else(|| KeyError::here(format!("write it as [{}]", key.join("."))).within(key))
    }

    pub(super) fn set_terrain(&mut self, folder: &Path) -> Result<(), KeyError> {
        let folder = Value::String(folder.to_string_lossy().into_owned());
        self.section(&["world"])?.insert("terrain".into(), folder);
        Ok(())
    }

    /// So that a rerun has the room, whatever its rig.
    pub(super) fn set_remote_entities(&mut self, most: u32) {
        let bus = self.table.entry("bus").or_insert(Table::new().into()).as_table_mut();
        bus.map(|bus| bus.insert("remote_entities".into(), most.into()));
    }

    pub(super) fn set_type(&mut self, entity: &str, name: &str) -> Result<(), KeyError> {
        self.section(&["entity", entity])?.insert("type".into(), name.into());
        Ok(())
    }

    /// The texts of the models that a type's keys name.
    fn models_of(&self, keys: &mut Table) -> BTreeMap<String, String> {
        let names = model_files(keys).map(|(_, file)| file.clone());
        names.filter_map(|name| Some((name.clone(), self.models.get(&name)?.clone()))).collect()
    }

    /// What a recording of it starts with, but for its show.
    pub(crate) fn into_header(mut self, description: Description) -> Header {
        let mut types = self.table["type"].as_table_mut().map(std::mem::take).unwrap_or_default();
        let mut models = BTreeMap::new();
        let mut withheld = Vec::new();
        for (rank, (name, keys)) in types.iter_mut().enumerate() {
            let Some(keys) = keys.as_table_mut() else { continue };
            let mut files = self.models_of(keys);
            let Some((_, schemas)) = self.unused.iter().find(|(unused, _)| unused == name) else {
                models.append(&mut files);
                continue;
            };
            let file = format!("types/{}.toml", rank + 1);
            files.insert(file.clone(), keys.to_string());
            *keys = Table::from_iter([(WITHHELD.to_owned(), file.into())]);
            withheld.push(WithheldType { name: name.clone(), schemas: schemas.clone(), files });
        }
        self.table["type"] = types.into();
        Header {
            description,
            scenario: self.table.to_string(),
            models,
            show: None,
            withheld,
            late_show: None,
        }
    }
}

/// Whether a type's keys only say that a recording does not hold it.
pub(super) fn is_withheld(keys: &Value) -> bool {
    keys.get(WITHHELD).is_some()
}

/// Puts in their places the types that came into use during a recording, and so are among its `files`.
pub(super) fn bring_in_types(scenario: &mut Table, files: &BTreeMap<String, String>) {
    let types = scenario.get_mut("type").and_then(Value::as_table_mut).into_iter().flatten();
    for (_, keys) in types {
        let text = keys.get(WITHHELD).and_then(|file| files.get(file.as_str()?));
        if let Some(table) = text.and_then(|text| text.parse::<Table>().ok()) {
            *keys = table.into();
        }
    }
}
