//! Loads entity types: all those of a scenario into its simulation, or one alone to check it.

use std::path::Path;

use ironbird_engine::{Registry, Simulation, TypeIndex};
use ironbird_flight::daveml::Model;
use ironbird_world::config::KeyError;

use crate::builtin::{self, TYPES, without_builtin_prefix};
use crate::daveml_file::{self, load_daveml};
use crate::error::LoadError;
use crate::extensions::Extensions;
use crate::overrides::refuse_overrides;
use crate::parsed::ParsedSimulation;
use crate::standalone::{StandaloneScenario, is_withheld};
use crate::types::{ResolvedType, TypeDatabase, TypeSource, is_file_name};

/// This leaves room for 64 types beside the built-in ones.
const MAX_TYPES: usize = 64 + TYPES.len();

/// The type of the drones of a swarm or a show that names none.
const DEFAULT_DRONE_TYPE: &str = "quadcopter";

/// An entity type that has been added to a simulation.
pub struct LoadedType {
    /// The name by which `entity.create` asks for it.
    pub name: String,
    /// The simulation's handle for it.
    pub index: TypeIndex,
    /// Its keys, among which are those that only a display reads.
    pub resolved: ResolvedType,
    source: TypeSource,
}

pub(crate) struct LoadedTypes {
    pub(crate) all: Vec<LoadedType>,
    /// For each of the scenario's entities, the index of its type in `all`.
    entity_types: Vec<usize>,
}

impl LoadedTypes {
    /// Returns the type of each of the scenario's entities, in the order of the entities.
    pub(crate) fn of_entities(&self) -> impl Iterator<Item = &LoadedType> {
        self.entity_types.iter().map(|&index| &self.all[index])
    }
}

/// Adds a scenario's types to its simulation, and to the copy of the scenario that recordings hold.
pub(crate) struct TypeLoader<'a> {
    parsed: &'a ParsedSimulation,
    registry: &'a Registry,
    database: TypeDatabase,
    simulation: &'a mut Simulation,
    standalone: &'a mut StandaloneScenario,
    loaded: Vec<LoadedType>,
}

impl<'a> TypeLoader<'a> {
    pub(crate) fn new(
        parsed: &'a ParsedSimulation,
        extensions: &Extensions<'a>,
        simulation: &'a mut Simulation,
        standalone: &'a mut StandaloneScenario,
    ) -> Self {
        let database = parsed.type_database();
        let registry = extensions.registry;
        Self { parsed, registry, database, simulation, standalone, loaded: Vec::new() }
    }

    /// Loads the types of the scenario's entities, and then the others that a message could create.
    pub(crate) fn load(mut self) -> Result<LoadedTypes, LoadError> {
        let mut entity_types = Vec::new();
        for source in self.sources_of_entities()? {
            entity_types.push(self.load_entity_type(source)?);
        }
        let other_sources: Vec<_> = self.database.named_types().collect();
        for source in other_sources {
            self.load_other_type(source)?;
        }
        Ok(LoadedTypes { all: self.loaded, entity_types })
    }

    fn sources_of_entities(&self) -> Result<Vec<TypeSource>, LoadError> {
        let document = &self.parsed.document;
        let mut sources = Vec::new();
        for (name, config) in &self.parsed.keys.entity {
            let key = ["entity", name, "type"];
            let found = self.database.find(&config.type_name, &document.folder_of(&key));
            sources.push(found.map_err(|why| document.locate(&KeyError::here(why).within(&key)))?);
        }
        Ok(sources)
    }

    /// Returns the index of the type in `self.loaded`.
    fn load_entity_type(&mut self, source: TypeSource) -> Result<usize, LoadError> {
        if let Some(index) = self.position_of(&source) {
            return Ok(index);
        }
        let name = self.allocate_name(&source)?;
        let resolved = self.database.resolve(source.clone())?;
        let index = self.add_to_simulation(&name, &resolved)?;
        self.keep(LoadedType { name, index, resolved, source });
        Ok(self.loaded.len() - 1)
    }

    /// Loads a type that the scenario offers, unless one of its entities has brought that in already.
    fn load_other_type(&mut self, source: TypeSource) -> Result<(), LoadError> {
        if self.position_of(&source).is_some() {
            return Ok(());
        }
        let name = self.allocate_name(&source)?;
        if self.parsed.is_recorded() && self.parsed.keys.types.get(&name).is_some_and(is_withheld) {
            // Its schemas keep their numbers, so that those of later types stay as they were recorded.
            self.simulation.skip_type();
            self.standalone.add_missing_type(&name);
            return Ok(());
        }
        let resolved = self.database.resolve(source.clone())?;
        let index = match self.add_to_simulation(&name, &resolved) {
            Ok(index) => index,
            // A type that only serves as a parent need not be complete.
            Err(_) if self.database.is_parent(&name) => return Ok(()),
            Err(error) => return Err(error),
        };
        if !self.is_used_without_an_entity(&name) && !is_public(&name, &resolved) {
            self.standalone.withhold_type(&name, self.simulation.schemas_of(index));
        }
        self.keep(LoadedType { name, index, resolved, source });
        Ok(())
    }

    fn position_of(&self, source: &TypeSource) -> Option<usize> {
        self.loaded.iter().position(|loaded| loaded.source.is_same_as(source))
    }

    /// Files in different folders may share a name. The first keeps it, and later ones get `+` added.
    fn allocate_name(&self, source: &TypeSource) -> Result<String, LoadError> {
        if self.loaded.len() == MAX_TYPES {
            let error = KeyError::at("type", format!("there can be {MAX_TYPES} types"));
            return Err(self.parsed.document.locate(&error));
        }
        let mut name = source.name();
        while self.loaded.iter().any(|loaded| loaded.name == name) || is_file_name(&name) {
            name.push('+');
        }
        Ok(name)
    }

    fn add_to_simulation(
        &mut self,
        name: &str,
        resolved: &ResolvedType,
    ) -> Result<TypeIndex, LoadError> {
        let entity_type = resolved.parse(|file| self.load_model(file))?;
        let added = self.simulation.add_type(name, entity_type, self.registry);
        added.map_err(|error| resolved.locate(error))
    }

    /// Compiles a DAVE-ML model, and keeps its text for recordings.
    fn load_model(&mut self, file: &str) -> Result<Model, String> {
        let Some(recorded) = &self.parsed.recorded else {
            let text = self.standalone.model_text(file, || daveml_file::read(file.as_ref()))?;
            return daveml_file::compile(file.as_ref(), text);
        };
        let read =
            || recorded.texts.get(file).cloned().ok_or(format!("the recording lacks {file}"));
        let text = self.standalone.model_text(file, read)?;
        Model::compile_recorded(text).map_err(|error| format!("{file}:{error}"))
    }

    fn keep(&mut self, loaded: LoadedType) {
        self.standalone.add_type(&loaded.name, loaded.resolved.table().clone());
        self.loaded.push(loaded);
    }

    /// Returns whether drones are of this type, or an event creates an entity of it.
    fn is_used_without_an_entity(&self, name: &str) -> bool {
        let keys = &self.parsed.keys;
        let show_type = keys.show.as_ref().map(|show| &show.type_name);
        let mut drone_types = keys.swarm.values().map(|swarm| &swarm.type_name).chain(show_type);
        drone_types.any(|drone_type| drone_type.as_deref().unwrap_or(DEFAULT_DRONE_TYPE) == name)
            || keys.event.values().any(|event| event.creates(name))
    }
}

/// A built-in type is no secret, unless the user has given it DAVE-ML models.
fn is_public(name: &str, resolved: &ResolvedType) -> bool {
    TYPES.iter().any(|file| file.name == name) && !resolved.table().contains_key("daveml")
}

/// The name of a type that is to be checked.
#[derive(Clone, Copy)]
pub enum TypeName<'a> {
    /// A name as an entity of the scenario would give it.
    InScenario(&'a str),
    /// An argument of a command: the path of any file, or else the name of a built-in type.
    Argument(&'a Path),
}

/// Resolves and checks one type, as the scenario `parsed` sees it. `overrides` are those with which
/// `parsed` was opened, and each of them must act on this type.
pub fn check_type(
    name: TypeName<'_>,
    parsed: &ParsedSimulation,
    overrides: &[String],
    registry: &Registry,
) -> Result<ResolvedType, LoadError> {
    let database = parsed.type_database();
    let path = match name {
        TypeName::InScenario(name) => Path::new(name),
        TypeName::Argument(path) => path,
    };
    let is_file = matches!(name, TypeName::Argument(_)) && path.is_file();
    let name = path.to_string_lossy();
    let source = if is_file {
        builtin::log_if_shadowed(path);
        TypeSource::File(path.into())
    } else {
        // A type's file is relative to the file of the entity that names it.
        let user = parsed.keys.entity.iter().find(|(_, config)| config.type_name == name);
        let folder = user.map(|(entity, _)| parsed.document.folder_of(&["entity", entity, "type"]));
        let plain_name = without_builtin_prefix(path).to_string_lossy();
        database.find(&plain_name, &folder.unwrap_or_default()).map_err(LoadError)?
    };
    let resolved = database.resolve(source)?;
    refuse_overrides(overrides, |key| match key {
        ["type", section, ..] if resolved.has_section(section) => None,
        _ => Some(format!(
            "that is no key of the type `{name}`; those of a named type are set as type.NAME.KEY"
        )),
    })?;
    let entity_type = resolved.parse(|file| load_daveml(file.as_ref()))?;
    entity_type.check(registry).map_err(|error| resolved.locate(error))?;
    Ok(resolved)
}
