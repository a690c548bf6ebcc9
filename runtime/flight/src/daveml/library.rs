//! All the `[daveml.NAME]` sections of one type, and what each of them is for.

use std::sync::Arc;

use indexmap::IndexMap;
use ironbird_world::config::{KeyError, unknown};
use ironbird_world::entity::EntityKind;
use toml::{Table, Value};

use super::bound_model::ControlLaw;
use super::model::Model;
use super::section::{ModelKeys, ModelSection};
use super::standard_names::Role;
use crate::values::LayoutBuilder;

/// A `[daveml.NAME]` that is part of the dynamics by its name alone.
#[derive(Clone, Copy, Debug)]
pub struct Replacement {
    /// The section's `NAME`.
    pub model: &'static str,
    /// The keys of a type whose place the model takes.
    pub keys: &'static [&'static str],
    role: Role,
}

/// The models that take the place of a type's parameters.
pub const REPLACEMENTS: [Replacement; 3] = [
    Replacement {
        model: "aerodynamics",
        keys: &["aerodynamics", "drag_area_m2"],
        role: Role::Aerodynamics,
    },
    Replacement { model: "propulsion", keys: &["engine"], role: Role::Propulsion },
    Replacement {
        model: "inertia",
        keys: &["mass_kg", "inertia_kgm2", "products_kgm2"],
        role: Role::Inertia,
    },
];

/// The DAVE-ML models of one type.
#[derive(Debug)]
pub struct Library {
    entries: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    section: Arc<ModelSection>,
    role: Role,
}

fn replacement_named(name: &str) -> Option<Replacement> {
    REPLACEMENTS.into_iter().find(|replacement| replacement.model == name)
}

/// The role of `[daveml.NAME]` follows from its name, or from an entry of `[[loads]]` that names it.
fn role_of(name: &str, listed_loads: &[Table]) -> Role {
    if let Some(replacement) = replacement_named(name) {
        return replacement.role;
    }
    for entry in listed_loads {
        let says = |key: &str, text: &str| entry.get(key).and_then(Value::as_str) == Some(text);
        if says("type", "daveml") && says("aerodynamics", name) {
            return Role::Aerodynamics;
        }
        if says("type", "daveml") && says("propulsion", name) {
            return Role::Propulsion;
        }
    }
    Role::ControlLaw
}

fn quoted_list(names: &[&str]) -> String {
    format!("`{}`", names.join("`, `").escape_debug())
}

impl Entry {
    fn load(
        name: &str,
        keys: ModelKeys,
        role: Role,
        read: impl FnOnce(&str) -> Result<Model, String>,
    ) -> Result<Self, KeyError> {
        let model = read(&keys.file).map_err(|reason| KeyError::at("file", reason))?;
        let section = ModelSection::new(name, keys, model)?;
        if role == Role::ControlLaw {
            section.check_can_be_control_law()?;
        }
        Ok(Self { section: Arc::new(section), role })
    }

    fn warning(&self, message: String) -> KeyError {
        KeyError::here(message).within(&["daveml", &self.section.name])
    }
}

impl Library {
    /// Reads each section's file. `read` gives the model in the file at a path.
    pub(crate) fn load(
        sections: IndexMap<String, ModelKeys>,
        listed_loads: &[Table],
        mut read: impl FnMut(&str) -> Result<Model, String>,
    ) -> Result<Self, KeyError> {
        let mut entries = Vec::new();
        for (name, keys) in sections {
            let entry = Entry::load(&name, keys, role_of(&name, listed_loads), &mut read);
            entries.push(entry.map_err(|error| error.within(&["daveml", &name]))?);
        }
        Ok(Self { entries })
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Arc<ModelSection>> {
        self.entries.iter().map(|entry| &entry.section).find(|section| section.name == name)
    }

    /// The model that an entry of `[[loads]]` names.
    pub(crate) fn listed(&self, name: &str) -> Result<Arc<ModelSection>, KeyError> {
        let Some(section) = self.get(name) else {
            let names = self.entries.iter().map(|entry| entry.section.name.as_str());
            return Err(KeyError::here(unknown("[daveml.NAME]", name, names)));
        };
        if replacement_named(name).is_some() {
            return Err(KeyError::here(format!("[daveml.{name}] is flown without being listed")));
        }
        Ok(section.clone())
    }

    /// Makes a control law of the model called `name`, for an entity of this kind. The error for an
    /// unknown name is at the key `model`.
    pub fn bind_control_law(
        &self,
        name: &str,
        kind: EntityKind,
        values: &LayoutBuilder,
    ) -> Result<ControlLaw, KeyError> {
        let Some(section) = self.get(name) else {
            let names = self.control_laws().map(|entry| entry.section.name.as_str());
            return Err(KeyError::at("model", unknown("[daveml.NAME]", name, names)));
        };
        let model = section.bind(Role::ControlLaw, values, &|_| {
            unreachable!("every standard input and result of a control law is a signal")
        })?;
        let mut outputs = Vec::new();
        for connection in &model.outputs {
            let Some(output) = values.output_at(connection.handle) else {
                let signal = values.layout().name_of(connection.handle).unwrap_or_default();
                return Err(KeyError::here(format!("the kind {} has no `{signal}`", kind.name())));
            };
            outputs.push(output);
        }
        Ok(ControlLaw { model, outputs })
    }

    /// What is allowed, and is probably not what was meant. `is_run` says whether a component runs
    /// the control law of a name.
    pub fn warnings(&self, is_run: impl Fn(&str) -> bool) -> Vec<KeyError> {
        let mut warnings = Vec::new();
        for entry in self.control_laws().filter(|entry| !is_run(&entry.section.name)) {
            let reason = "it is not `aerodynamics`, `propulsion` or `inertia`";
            warnings.push(entry.warning(format!(
                "this model is not flown: {reason}, and no `control_law` names it"
            )));
        }
        for replacement in REPLACEMENTS {
            for entry in self.entries.iter().filter(|entry| entry.role == replacement.role) {
                let outputs = entry.section.unread_outputs(entry.role);
                if !outputs.is_empty() {
                    warnings.push(entry.warning(format!(
                        "nothing reads the outputs {}; `names` gives them standard names",
                        quoted_list(&outputs)
                    )));
                }
            }
        }
        for entry in &self.entries {
            let inputs = entry.section.inputs_left_at_defaults();
            if !inputs.is_empty() {
                warnings.push(entry.warning(format!(
                    "the inputs {} keep their `initialValue`; `set` gives them others",
                    quoted_list(&inputs)
                )));
            }
        }
        warnings
    }

    fn control_laws(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.role == Role::ControlLaw)
    }
}
