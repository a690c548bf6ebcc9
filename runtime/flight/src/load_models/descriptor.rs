//! How a built-in load model is registered, and how it reads its own sections of a type file.

use std::fmt::Debug;

use ironbird_world::config::{KeyError, parse_keys};
use ironbird_world::entity::EntityKind;
use schemars::{Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use toml::Table;

use super::model::LoadModel;
use super::registry::LoadModelRegistry;
use super::setup::LoadSetup;

type ReadSections = fn(&TypeFile<'_>) -> Result<Box<dyn Sections>, KeyError>;

/// All that the rest of the crate knows of one built-in load model.
pub(crate) struct Descriptor {
    /// The `type` that names the model in `[[loads]]`.
    pub(super) name: &'static str,
    /// Adds the model to a registry under that name, as a plug-in would.
    pub(super) register: fn(&mut LoadModelRegistry, &str),
    /// The JSON Schema of the keys of an entry in `[[loads]]`.
    pub(super) entry_schema: fn(&mut SchemaGenerator) -> Schema,
    /// The top-level keys of a type file that belong to the model.
    pub(crate) section_keys: &'static [&'static str],
    /// The JSON Schema of a table that has those keys.
    pub(crate) sections_schema: fn(&mut SchemaGenerator) -> Schema,
    /// The model's keys that not every kind of entity may have.
    pub(crate) restrictions: &'static [KindRestriction],
    /// Reads the model's sections, whether or not the type has any of them.
    pub(crate) read_sections: ReadSections,
}

/// A key of a type file that only some kinds of entity may have.
pub(crate) struct KindRestriction {
    /// The levels of the key, outermost first.
    pub(crate) key: &'static [&'static str],
    pub(crate) kinds: &'static [EntityKind],
}

/// A type file whose inheritance has been resolved.
pub(crate) struct TypeFile<'a> {
    pub(crate) table: &'a Table,
    pub(crate) kind: EntityKind,
    /// Whether it has `[[loads]]`, which may stand in for any section that its kind needs.
    pub(crate) lists_loads: bool,
}

/// What a type file says of one built-in load model, outside `[[loads]]`.
pub(crate) trait Sections: Debug + Send + Sync {
    /// What the type must have, and has not, in words that follow "needs".
    fn missing(&self, _file: &TypeFile<'_>) -> Option<&'static str> {
        None
    }

    /// Whether the model computes the vehicle's mass and inertia, so that the type need not say them.
    fn computes_mass(&self) -> bool {
        false
    }

    /// Refuses values that cannot work.
    fn check(&self, file: &TypeFile<'_>) -> Result<(), KeyError>;

    /// Makes the model for one vehicle, if the type has it.
    fn build(&self, setup: &mut LoadSetup<'_>) -> Result<Option<Box<dyn LoadModel>>, KeyError>;
}

impl TypeFile<'_> {
    /// Whether the file has a key, which is given by its levels.
    pub(crate) fn has(&self, key: &[&str]) -> bool {
        let top = self.table.get(key[0]);
        key[1..].iter().fold(top, |outer, level| outer?.get(level)).is_some()
    }

    /// Reads the top-level `keys` as the fields of a `T`.
    pub(super) fn parse<T: DeserializeOwned>(&self, keys: &[&str]) -> Result<T, KeyError> {
        let mut table = self.table.clone();
        table.retain(|key, _| keys.contains(&key));
        parse_keys(table, &[])
    }
}

impl KindRestriction {
    pub(crate) fn check(&self, file: &TypeFile<'_>) -> Result<(), KeyError> {
        if self.kinds.contains(&file.kind) || !file.has(self.key) {
            return Ok(());
        }
        let allowed: Vec<_> = self.kinds.iter().map(|kind| kind.name()).collect();
        let message = format!(
            "`{}` is for the kind {}, and this type's is {}",
            self.key.join("."),
            allowed.join(" or "),
            file.kind.name()
        );
        Err(KeyError::here(message).within(self.key))
    }
}
