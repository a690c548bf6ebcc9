//! The keys that one entity type gives itself, before it inherits any.

use std::path::PathBuf;
use std::rc::Rc;

use ironbird_world::config::KeyError;
use toml::{Table, Value};

use crate::builtin::BuiltIn;
use crate::document::{Document, owned_key};
use crate::error::LoadError;

/// Where a type is written.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TypeSource {
    BuiltIn(BuiltIn),
    /// The scenario's `[type.NAME]` section of this name.
    Section(String),
    File(PathBuf),
}

impl TypeSource {
    /// Returns the name by which the message `entity.create` asks for this type.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::BuiltIn(file) => file.name.into(),
            Self::Section(name) => name.clone(),
            Self::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into(),
        }
    }

    /// Returns whether both are one type. Two different paths can lead to the same file.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        if self == other {
            return true;
        }
        let (Self::File(path), Self::File(other_path)) = (self, other) else { return false };
        match (path.canonicalize(), other_path.canonicalize()) {
            (Ok(path), Ok(other_path)) => path == other_path,
            _ => false,
        }
    }
}

/// One generation of a type.
pub(super) struct Layer {
    pub(super) source: TypeSource,
    pub(super) document: Rc<Document>,
    /// The key of the table in `document` that holds this layer. It is empty for a type's own file.
    pub(super) prefix: Vec<String>,
    pub(super) table: Table,
}

impl Layer {
    /// Returns the key in the document of one of this layer's keys.
    fn document_key(&self, key: &[impl ToString]) -> Vec<String> {
        [self.prefix.clone(), owned_key(key)].concat()
    }

    pub(super) fn locate(&self, error: KeyError) -> LoadError {
        self.document.locate(&KeyError { key: self.document_key(&error.key), ..error })
    }

    pub(super) fn location(&self, key: &[impl ToString]) -> String {
        self.document.location(&self.document_key(key))
    }

    pub(super) fn folder_of(&self, key: &[&str]) -> PathBuf {
        self.document.folder_of(&self.document_key(key))
    }

    /// Returns the layer's keys, with each path changed so that it no longer depends on the file
    /// that gave it.
    pub(super) fn with_paths_resolved(&self) -> Table {
        let mut table = self.table.clone();
        for (name, file) in daveml_files(&mut table) {
            let path = self.folder_of(&["daveml", name, "file"]).join(&*file);
            *file = path.to_string_lossy().into();
        }
        let visual_model = table.get_mut("model").and_then(|model| model.get_mut("file"));
        if let Some(Value::String(file)) = visual_model {
            // This path is made absolute, because a display or a replay may run in another folder.
            let path = self.folder_of(&["model", "file"]).join(&*file);
            *file = std::path::absolute(&path).unwrap_or(path).to_string_lossy().into();
        }
        table
    }

    /// Counts the leading levels of `key` that this layer has. A list counts as one value.
    pub(super) fn depth_of(&self, key: &[impl AsRef<str>]) -> usize {
        let mut table = Some(&self.table);
        let mut depth = 0;
        for level in key {
            let Some(value) = table.and_then(|table| table.get(level.as_ref())) else { break };
            table = value.as_table();
            depth += 1;
        }
        depth
    }
}

/// Returns the name and the `file` of each `[daveml.NAME]` section of a type.
pub(crate) fn daveml_files(type_keys: &mut Table) -> Vec<(&str, &mut String)> {
    let mut files = Vec::new();
    if let Some(Value::Table(models)) = type_keys.get_mut("daveml") {
        for (name, model_keys) in models {
            if let Some(Value::String(file)) = model_keys.get_mut("file") {
                files.push((name.as_str(), file));
            }
        }
    }
    files
}
