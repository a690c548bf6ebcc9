//! Merges an entity type with its ancestors, and can still say which of them gave each key.

use std::rc::Rc;

use ironbird_display::ModelConfig;
use ironbird_engine::EntityType;
use ironbird_flight::VehicleType;
use ironbird_flight::daveml::Model;
use ironbird_world::config::{KeyError, leaves, parse_keys};
use toml::{Table, Value};

use super::document::Document;
use super::types::Home;
use crate::failure::Failure;

/// One type's own keys.
pub(super) struct Layer {
    pub(super) home: Home,
    pub(super) document: Rc<Document>,
    /// Where those keys are in the document.
    pub(super) prefix: Vec<String>,
    pub(super) table: Table,
}

impl Layer {
    pub(super) fn key(&self, key: &[impl ToString]) -> Vec<String> {
        self.prefix.iter().cloned().chain(key.iter().map(ToString::to_string)).collect()
    }

    pub(super) fn fault(&self, error: KeyError) -> Failure {
        self.document.fault(&KeyError { key: self.key(&error.key), ..error })
    }

    /// Its keys, with its models' files as seen from the working folder.
    fn located(&self) -> Table {
        let mut table = self.table.clone();
        for (name, file) in model_files(&mut table) {
            let folder = self.document.folder(&self.key(&["daveml", name, "file"]));
            *file = folder.join(&*file).to_string_lossy().into();
        }
        if let Some(Value::String(file)) =
            table.get_mut("model").and_then(|model| model.get_mut("file"))
        {
            // Whole, as a display or a replay may have another working folder.
            let path = self.document.folder(&self.key(&["model", "file"])).join(&*file);
            *file = std::path::absolute(&path).unwrap_or(path).to_string_lossy().into();
        }
        table
    }

    /// How many levels of `key` it has. A list is one value, so its items are no levels.
    fn depth(&self, key: &[impl AsRef<str>]) -> usize {
        let mut table = Some(&self.table);
        let mut has = |level: &str| {
            let value = table.and_then(|table| table.get(level));
            table = value.and_then(Value::as_table);
            value.is_some()
        };
        key.iter().take_while(|level| has(level.as_ref())).count()
    }
}

/// A type with all that it inherits.
pub(crate) struct Resolved {
    /// The type itself, then its parent, and so on.
    layers: Vec<Layer>,
    pub(super) table: Table,
}

/// The name and the `file` of each `[daveml.NAME]` of a type.
pub(super) fn model_files(table: &mut Table) -> impl Iterator<Item = (&str, &mut String)> {
    let models = table.get_mut("daveml").and_then(Value::as_table_mut).into_iter().flatten();
    models.filter_map(|(name, keys)| match keys.get_mut("file") {
        Some(Value::String(file)) => Some((name.as_str(), file)),
        _ => None,
    })
}

/// Tables merge entry by entry, and `false` removes one. Any other value is replaced.
fn inherit(under: &mut Table, over: Table) {
    for (key, value) in over {
        match (under.get_mut(&key), value) {
            (Some(Value::Table(under)), Value::Table(over)) => inherit(under, over),
            (Some(Value::Table(_) | Value::Array(_)), Value::Boolean(false)) => {
                _ = under.remove(&key)
            }
            (_, value) => _ = under.insert(key, value),
        }
    }
}

/// TOML has `nan` and `inf`, and no parameter has a use for them.
fn check_finite(table: &Table) -> Result<(), KeyError> {
    fn is_finite(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().all(is_finite),
            Value::Table(table) => table.values().all(is_finite),
            _ => value.as_float().is_none_or(f64::is_finite),
        }
    }
    leaves(table).into_iter().find(|(_, value)| !is_finite(value)).map_or(Ok(()), |(key, _)| {
        Err(KeyError::here(format!("`{}` has a number that is not finite", key.join(".")))
            .within(&key))
    })
}

impl Resolved {
    /// `layers` are the type itself, then its parent, and so on.
    pub(super) fn of(layers: Vec<Layer>) -> Result<Self, Failure> {
        let mut table = Table::new();
        for layer in layers.iter().rev() {
            if let (Some(theirs), Some(own)) = (table.get("kind"), layer.table.get("kind"))
                && theirs != own
            {
                let message = format!("its kind is {own}, and it inherits from the kind {theirs}");
                return Err(layer.fault(KeyError::at("kind", message)));
            }
            check_finite(&layer.table).map_err(|error| layer.fault(error))?;
            let mut own = layer.located();
            for (model, replaced) in VehicleType::REPLACED {
                let section = own.get("daveml").and_then(|models| models.get(model));
                let is_modelled = section.is_some_and(Value::is_table);
                for &key in replaced {
                    // `false` asks for none, whether or not there is one to remove.
                    let is_refused = own.get(key) == Some(&Value::Boolean(false));
                    if is_refused {
                        own.remove(key);
                    }
                    if is_refused || is_modelled {
                        table.remove(key);
                    }
                }
            }
            inherit(&mut table, own);
        }
        table.remove("parent");
        Ok(Self { layers, table })
    }

    /// The nearest of the layers that have most of `key`.
    fn layer_of(&self, key: &[impl AsRef<str>]) -> &Layer {
        self.layers.iter().rev().max_by_key(|layer| layer.depth(key)).expect("a type has a layer")
    }

    pub(super) fn fault(&self, error: KeyError) -> Failure {
        self.layer_of(&error.key).fault(error)
    }

    /// Each value with its key, and the file and line that gave it.
    pub(crate) fn values(&self) -> impl Iterator<Item = (Vec<&str>, &Value, String)> {
        leaves(&self.table).into_iter().map(|(key, value)| {
            let layer = self.layer_of(&key);
            let place = layer.document.place(&layer.key(&key));
            (key, value, place)
        })
    }

    /// Whether the scenario's `[type.NAME]` of this name is the type, or one of its ancestors.
    pub(super) fn has_section(&self, name: &str) -> bool {
        self.layers.iter().any(|layer| matches!(&layer.home, Home::Section(own) if own == name))
    }

    /// Its `[model]`.
    pub(super) fn model(&self) -> Result<ModelConfig, Failure> {
        let keys = match self.table.get("model") {
            None => Ok(Table::new()),
            Some(Value::Table(keys)) => Ok(keys.clone()),
            Some(_) => {
                Err(KeyError::here("`model` is a table, such as { file = \"aircraft.glb\" }"))
            }
        };
        keys.and_then(|keys| parse_keys(keys, &[]))
            .map_err(|error| self.fault(error.within(&["model"])))
    }

    /// Reads its parameters. `read` gives the model in a file.
    pub(super) fn build(
        &self,
        read: impl FnMut(&str) -> Result<Model, String>,
    ) -> Result<EntityType, Failure> {
        let kind = EntityType::new(self.table.clone(), read).map_err(|error| self.fault(error))?;
        for KeyError { key, message } in kind.doubts() {
            let layer = self.layer_of(&key);
            tracing::warn!("{}: {message}", layer.document.place(&layer.key(&key)));
        }
        Ok(kind)
    }
}
