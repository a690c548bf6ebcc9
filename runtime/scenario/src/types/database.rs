//! Finds the entity types that a scenario can name, and the parent of each.

use std::fs::File;
use std::path::Path;
use std::rc::Rc;

use ironbird_world::config::{KeyError, unknown};
use ironbird_world::text_file::has_extension;
use toml::{Table, Value};

use super::inheritance::ResolvedType;
use super::layer::{Layer, TypeSource};
use crate::builtin::{BuiltIn, NEWER_TYPES};
use crate::document::Document;
use crate::error::LoadError;

const MAX_GENERATIONS: usize = 32;

/// Returns whether a type's name is to be taken as the path of a file.
pub(crate) fn is_file_name(name: &str) -> bool {
    has_extension(name.as_ref(), "toml")
}

pub(crate) struct TypeDatabase {
    scenario: Rc<Document>,
    /// The scenario's `[type.NAME]` sections.
    sections: Table,
    builtin: &'static [BuiltIn],
}

impl TypeDatabase {
    pub(crate) fn new(
        scenario: Rc<Document>,
        sections: Table,
        builtin: &'static [BuiltIn],
    ) -> Self {
        Self { scenario, sections, builtin }
    }

    /// Returns the scenario's sections, and then the built-in types that no section replaces.
    pub(crate) fn named_types(&self) -> impl Iterator<Item = TypeSource> {
        let sections = self.sections.keys().cloned().map(TypeSource::Section);
        let builtin = self.builtin.iter().filter(|file| !self.sections.contains_key(file.name));
        sections.chain(builtin.copied().map(TypeSource::BuiltIn))
    }

    /// Returns whether a section names this type as its parent. Such a type need not be complete.
    pub(crate) fn is_parent(&self, name: &str) -> bool {
        self.sections.values().any(|keys| keys.get("parent").and_then(Value::as_str) == Some(name))
    }

    /// Finds a type by its name, or by a path that is relative to `folder`.
    pub(crate) fn find(&self, name: &str, folder: &Path) -> Result<TypeSource, String> {
        if is_file_name(name) {
            let path = folder.join(name);
            return match File::open(&path) {
                Ok(_) => Ok(TypeSource::File(path)),
                Err(error) => Err(format!("cannot read {}: {error}", path.display())),
            };
        }
        if let Some(source) = self.named_types().find(|source| source.name() == name) {
            return Ok(source);
        }
        if folder.join(format!("{name}.toml")).is_file() {
            let name = name.escape_debug();
            return Err(format!("unknown type `{name}`; did you mean `{name}.toml`?"));
        }
        let names: Vec<_> = self.named_types().map(|source| source.name()).collect();
        Err(unknown("type", name, names.iter().map(String::as_str)))
    }

    /// Reads a type and all its ancestors, and merges them.
    pub(crate) fn resolve(&self, source: TypeSource) -> Result<ResolvedType, LoadError> {
        let mut layers = vec![self.open(source)?];
        loop {
            let oldest = &layers[layers.len() - 1];
            let refuse = |message| oldest.locate(KeyError::at("parent", message));
            let Some(parent) = self.parent_of(oldest).map_err(refuse)? else { break };
            if let Some(start) = layers.iter().position(|layer| layer.source.is_same_as(&parent)) {
                let circle = layers[start..].iter().map(|layer| &layer.source).chain([&parent]);
                let names: Vec<_> = circle.map(TypeSource::name).collect();
                let names = names.join(" from ");
                return Err(refuse(format!("these types inherit in a circle: {names}")));
            }
            if layers.len() == MAX_GENERATIONS {
                return Err(refuse(format!("a type may have {MAX_GENERATIONS} generations")));
            }
            layers.push(self.open(parent)?);
        }
        ResolvedType::merge(layers)
    }

    fn open(&self, source: TypeSource) -> Result<Layer, LoadError> {
        let document = match &source {
            TypeSource::BuiltIn(file) => Document::from_builtin(*file)?,
            TypeSource::File(path) => Document::open_without_includes(path)?,
            TypeSource::Section(name) => return self.open_section(name),
        };
        let table = document.table.clone();
        Ok(Layer { source, document: Rc::new(document), prefix: Vec::new(), table })
    }

    fn open_section(&self, name: &str) -> Result<Layer, LoadError> {
        let prefix = vec!["type".into(), name.into()];
        let Value::Table(table) = &self.sections[name] else {
            let error = KeyError { key: prefix, message: "write it as [type.NAME]".into() };
            return Err(self.scenario.locate(&error));
        };
        Ok(Layer {
            source: TypeSource::Section(name.into()),
            document: self.scenario.clone(),
            prefix,
            table: table.clone(),
        })
    }

    /// A section that has the name of a built-in type inherits from that type, unless it names
    /// another parent.
    fn parent_of(&self, layer: &Layer) -> Result<Option<TypeSource>, String> {
        let namesake = match &layer.source {
            TypeSource::Section(name) => self.builtin.iter().find(|file| file.name == name),
            _ => None,
        };
        let Some(parent) = layer.table.get("parent") else {
            let is_whole = |file: &BuiltIn| {
                NEWER_TYPES.contains(&file.name) && layer.table.contains_key("kind")
            };
            return Ok(namesake.copied().filter(|file| !is_whole(file)).map(TypeSource::BuiltIn));
        };
        let name = parent.as_str().ok_or("`parent` must be a string: a type's name, or a file")?;
        match namesake {
            Some(&file) if file.name == name => Ok(Some(TypeSource::BuiltIn(file))),
            _ => self.find(name, &layer.folder_of(&["parent"])).map(Some),
        }
    }
}
