//! Merges an entity type with its ancestors, and remembers which of them gave each key.

use ironbird_engine::EntityType;
use ironbird_flight::daveml::{Model, REPLACEMENTS, Replacement};
use ironbird_world::config::{KeyError, Leaf, leaves};
use toml::{Table, Value};

use super::layer::{Layer, TypeSource};
use crate::error::LoadError;

/// An entity type with all that it inherits.
pub struct ResolvedType {
    /// The type itself, then its parent, and so on.
    layers: Vec<Layer>,
    table: Table,
}

/// One value of a [`ResolvedType`].
pub struct ResolvedValue<'a> {
    /// The levels of its key.
    pub key: Vec<&'a str>,
    /// The value that counts.
    pub value: &'a Value,
    /// The `FILE:LINE` that gave that value.
    pub location: String,
}

impl ResolvedType {
    /// Merges `layers`, which are the type itself, then its parent, and so on.
    pub(super) fn merge(layers: Vec<Layer>) -> Result<Self, LoadError> {
        let mut table = Table::new();
        for layer in layers.iter().rev() {
            check_kind(&table, &layer.table).map_err(|error| layer.locate(error))?;
            check_finite(&layer.table).map_err(|error| layer.locate(error))?;
            let mut child = layer.with_paths_resolved();
            remove_replaced_sections(&mut table, &mut child);
            inherit(&mut table, child);
        }
        table.remove("parent");
        Ok(Self { layers, table })
    }

    /// Returns the merged keys.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// Returns every value that is not itself a table.
    pub fn values(&self) -> impl Iterator<Item = ResolvedValue<'_>> {
        leaves(&self.table).into_iter().map(|Leaf { key, value }| {
            let location = self.layer_of(&key).location(&key);
            ResolvedValue { key, value, location }
        })
    }

    /// Turns an error about one of the type's keys into one that gives the key's file and line.
    pub fn locate(&self, error: KeyError) -> LoadError {
        self.layer_of(&error.key).locate(error)
    }

    /// Returns the youngest of the layers that have the most levels of `key`.
    fn layer_of(&self, key: &[impl AsRef<str>]) -> &Layer {
        let layer = self.layers.iter().rev().max_by_key(|layer| layer.depth_of(key));
        layer.expect("a type has at least one layer")
    }

    /// Returns whether the scenario's `[type.NAME]` of this name is the type or one of its ancestors.
    pub(crate) fn has_section(&self, name: &str) -> bool {
        let section = TypeSource::Section(name.into());
        self.layers.iter().any(|layer| layer.source == section)
    }

    /// Parses the type's parameters, and logs those that look implausible. `load_daveml` is given
    /// the path of each DAVE-ML model that the type names.
    pub(crate) fn parse(
        &self,

        load_daveml: impl FnMut(&str) -> Result<Model, String>,
    ) -> Result<EntityType, LoadError> {
        let entity_type =
            EntityType::new(self.table.clone(), load_daveml).map_err(|error| self.locate(error))?;
        for KeyError { key, message } in entity_type.warnings() {
            tracing::warn!("{}: {message}", self.layer_of(&key).location(&key));
        }
        Ok(entity_type)
    }
}

fn check_kind(inherited: &Table, child: &Table) -> Result<(), KeyError> {
    if let Some(inherited_kind) = inherited.get("kind")
        && let Some(kind) = child.get("kind")
        && kind != inherited_kind
    {
        let message = format!("its kind is {kind}, and it inherits from the kind {inherited_kind}");
        return Err(KeyError::at("kind", message));
    }
    Ok(())
}

/// TOML has `nan` and `inf`, and no parameter of a type has a use for them.
fn check_finite(table: &Table) -> Result<(), KeyError> {
    for Leaf { key, value } in leaves(table) {
        if !is_finite(value) {
            let message = format!("`{}` has a number that is not finite", key.join("."));
            return Err(KeyError::here(message).within(&key));
        }
    }
    Ok(())
}

fn is_finite(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_finite),
        Value::Table(table) => table.values().all(is_finite),
        Value::Float(number) => number.is_finite(),
        _ => true,
    }
}

/// A child's DAVE-ML model takes the place of the inherited sections that model the same thing.
fn remove_replaced_sections(inherited: &mut Table, child: &mut Table) {
    for Replacement { model, keys: replaced_keys, .. } in REPLACEMENTS {
        let section = child.get("daveml").and_then(|models| models.get(model));
        let child_has_model = section.is_some_and(Value::is_table);
        for &key in replaced_keys {
            // `false` asks for no such section, whether or not there is one to remove.
            let is_switched_off = child.get(key) == Some(&Value::Boolean(false));
            if is_switched_off {
                child.remove(key);
            }
            if is_switched_off || child_has_model {
                inherited.remove(key);
            }
        }
    }
}

/// Merges tables key by key. `false` removes an inherited table or list, and any other value in
/// `child` replaces the inherited one.
fn inherit(inherited: &mut Table, child: Table) {
    for (key, value) in child {
        match (inherited.get_mut(&key), value) {
            (Some(Value::Table(inherited)), Value::Table(child)) => inherit(inherited, child),
            (Some(Value::Table(_) | Value::Array(_)), Value::Boolean(false)) => {
                inherited.remove(&key);
            }
            (_, value) => {
                inherited.insert(key, value);
            }
        }
    }
}
