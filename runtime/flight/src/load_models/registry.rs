//! Makes load models by the names that a type's `[[loads]]` gives.

use std::collections::BTreeMap;

use ironbird_world::config::{KeyError, parse_keys, take_type};
use serde::de::DeserializeOwned;
use toml::Table;

use super::model::LoadModel;
use super::set::LoadModelSet;
use super::setup::LoadSetup;

type Build = dyn Fn(Table, &mut LoadSetup<'_>) -> Result<Box<dyn LoadModel>, KeyError>;

struct Builder {
    build: Box<Build>,
    is_built_in: bool,
}

/// Types of load model, by name. The default has the built-in ones.
pub struct LoadModelRegistry {
    builders: BTreeMap<String, Builder>,
}

impl LoadModelRegistry {
    pub(super) fn empty() -> Self {
        Self { builders: BTreeMap::new() }
    }

    /// Notes that all the types which have been added so far are built in.
    pub(super) fn mark_as_built_in(&mut self) {
        for builder in self.builders.values_mut() {
            builder.is_built_in = true;
        }
    }

    /// Adds a type of load model, in the place of any other of that name. `build` is called once
    /// for each vehicle, with the keys that stand beside the `type` in an entry of `[[loads]]`.
    pub fn add<Keys: DeserializeOwned, M: LoadModel + 'static>(
        &mut self,
        name: &str,
        build: impl Fn(Keys, &mut LoadSetup<'_>) -> Result<M, KeyError> + 'static,
    ) {
        self.add_boxed(name, move |keys, setup| Ok(Box::new(build(keys, setup)?)));
    }

    /// Adds a type whose keys decide which of several models it is.
    pub(super) fn add_boxed<Keys: DeserializeOwned>(
        &mut self,
        name: &str,
        build: impl Fn(Keys, &mut LoadSetup<'_>) -> Result<Box<dyn LoadModel>, KeyError> + 'static,
    ) {
        let boxed: Box<Build> =
            Box::new(move |keys, setup| build(parse_keys(keys, &["type"])?, setup));
        self.builders.insert(name.into(), Builder { build: boxed, is_built_in: false });
    }

    /// The names of the types, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.builders.keys().map(String::as_str)
    }

    /// Makes the model that one entry of `[[loads]]` describes, and adds it to `models`.
    pub(crate) fn build_into(
        &self,
        models: &mut LoadModelSet,
        mut entry: Table,
        setup: &mut LoadSetup<'_>,
    ) -> Result<(), KeyError> {
        let builder = take_type(&mut entry, "load model", &self.builders)?.entry;
        models.push((builder.build)(entry, setup)?);
        models.has_plug_in_model |= !builder.is_built_in;
        Ok(())
    }
}
