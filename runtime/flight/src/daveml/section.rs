//! One `[daveml.NAME]` section of a type, with the model that its file holds.

use indexmap::IndexMap;
use ironbird_world::config::{KeyError, unknown};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Table;

use super::error::ModelError;
use super::model::{Model, Variable};
use super::program::Register;
use super::standard_names::{ALL_TABLES, EFFECTORS, Role};
use super::variable::VariableDef;

/// One `[daveml.NAME]` section.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ModelKeys {
    /// The path of the DAVE-ML file.
    pub(super) file: String,
    /// Values for the model's variables, by name or id. Each is a number in the variable's own
    /// units, or the name of a property for the variable to follow.
    #[serde(default)]
    #[schemars(with = "ironbird_world::config::AnyTable")]
    pub(super) set: Table,
    /// The variables that are written to properties. Each key names a variable, and its value names
    /// the property to write.
    #[serde(default)]
    #[schemars(with = "ironbird_world::config::AnyTable")]
    pub(super) outputs: Table,
    /// The variables that stand for a standard variable of S-119. Each key names a variable, and
    /// its value is that variable's standard name.
    #[serde(default)]
    names: IndexMap<String, String>,
}

/// A model, and what a type says of it. The keys of its errors start inside the section.
#[derive(Debug)]
pub(crate) struct ModelSection {
    pub(super) name: String,
    pub(super) keys: ModelKeys,
    pub(super) model: Model,
}

/// Whether `table` has a key that is the variable's id or its name.
fn mentions(table: &Table, variable: &VariableDef) -> bool {
    table.contains_key(&variable.id) || table.contains_key(&variable.name)
}

impl ModelSection {
    /// Gives the model's variables the standard names that the section maps them to.
    pub(super) fn new(name: &str, keys: ModelKeys, model: Model) -> Result<Self, KeyError> {
        let mut section = Self { name: name.into(), keys, model };
        let standard_names = || ALL_TABLES.into_iter().flatten().map(|standard| standard.name);
        for (variable, standard) in &section.keys.names {
            if !standard_names().any(|known| known == standard) {
                let message = unknown("standard name", standard, standard_names());
                return Err(KeyError::at(variable, message).within(&["names"]));
            }
            let register = section.find_variable("names", variable)?;
            section.model.variables[register].name = standard.clone();
        }
        Ok(section)
    }

    /// The variables that the file marks as outputs, and that nothing takes in this role.
    pub(super) fn unread_outputs(&self, role: Role) -> Vec<&str> {
        self.variable_names(|variable| {
            variable.is_output
                && variable.find_in(role.results()).is_none()
                && !mentions(&self.keys.outputs, variable)
        })
    }

    /// The inputs that nothing feeds, and that therefore keep their defaults.
    pub(super) fn inputs_left_at_defaults(&self) -> Vec<&str> {
        self.variable_names(|variable| {
            variable.has_usable_default()
                && !variable.is_computed
                && variable.standard_name().is_none()
                && !mentions(&self.keys.set, variable)
        })
    }

    /// Refuses a model that is not part of the dynamics, and could not be a control law either.
    pub(super) fn check_can_be_control_law(&self) -> Result<(), KeyError> {
        let mut variables = self.model.variables.iter();
        let moves_effector =
            variables.any(|variable| variable.is_computed && variable.find_in(EFFECTORS).is_some());
        if moves_effector || !self.keys.outputs.is_empty() || self.model.is_recorded() {
            return Ok(());
        }
        Err(KeyError::here(format!(
            "[daveml.{}] would not be flown. Name it `aerodynamics`, `propulsion` or `inertia`; or, if it is a control law, give it `outputs`",
            self.name
        )))
    }

    /// Finds the variable that a key of the section's table `table` names.
    pub(super) fn find_variable(&self, table: &str, name: &str) -> Result<Register, KeyError> {
        if let Some(Variable(register)) = self.model.variable(name) {
            return Ok(register);
        }
        let known = self.model.variables.iter().flat_map(|known| [&*known.id, &*known.name]);
        Err(KeyError::at(name, unknown("variable", name, known)).within(&[table]))
    }

    /// Reports an error in the model's file at the key that names the file.
    pub(super) fn error_in_file(&self, error: ModelError) -> KeyError {
        KeyError::at("file", format!("{}:{error}", self.keys.file))
    }

    fn variable_names(&self, is_wanted: impl Fn(&VariableDef) -> bool) -> Vec<&str> {
        let wanted = self.model.variables.iter().filter(|variable| is_wanted(variable));
        wanted.map(|variable| variable.name.as_str()).collect()
    }
}
