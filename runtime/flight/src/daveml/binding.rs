//! Ties a model's variables to an entity's values.

use indexmap::IndexMap;
use ironbird_world::config::{KeyError, number, unknown};
use ironbird_world::property::PropertyInfo;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Table;

use super::program::{Operation, Program};
use super::standard::{ALL, EFFECTORS, SUPPLIED};
use super::{Definition, Model, ModelError, Variable, units};
use crate::slot;

/// What a model is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It gives coefficients of force and moment.
    Aerodynamics,
    /// It gives thrust.
    Propulsion,
    /// It gives mass and inertia.
    Inertia,
    /// It moves surfaces, or writes any other property.
    ControlLaw,
}

/// Gives the slot and the description of a property, by its name and whether it is to be written.
pub type Find<'a> = &'a dyn Fn(&str, bool) -> Result<(usize, PropertyInfo), String>;

/// One `[daveml.NAME]` section.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ModelKeys {
    pub(crate) file: String,
    /// Each variable has a number in its own units, or the name of a property to follow.
    #[serde(default)]
    #[schemars(with = "ironbird_world::config::AnyTable")]
    set: Table,
    /// Each variable has the name of a property to write.
    #[serde(default)]
    #[schemars(with = "ironbird_world::config::AnyTable")]
    outputs: Table,
    /// Each variable has the standard name that it stands for.
    #[serde(default)]
    names: IndexMap<String, String>,
}

/// A model, and what a type says of it.
#[derive(Debug)]
pub struct Mounting {
    pub(crate) name: String,
    keys: ModelKeys,
    model: Model,
}

#[derive(Clone, Copy, Debug)]
struct Wire {
    register: usize,
    slot: usize,
    /// From the sending end's units to the receiving end's.
    factor: f64,
    /// What the slot can hold.
    range: [f64; 2],
}

/// A model that reads and writes an entity's values. It keeps nothing from one run to the next.
#[derive(Clone, Debug)]
pub struct BoundModel {
    program: Program,
    inputs: Vec<Wire>,
    outputs: Vec<Wire>,
}

impl Mounting {
    pub(crate) fn new(name: &str, keys: ModelKeys, model: Model) -> Result<Self, KeyError> {
        let mut mounting = Self { name: name.into(), keys, model };
        let standards = || ALL.into_iter().flatten().map(|standard| standard.0);
        for (own, standard) in &mounting.keys.names {
            if !standards().any(|known| known == standard) {
                let message = unknown("standard name", standard, standards());
                return Err(KeyError::at(own, message).within(&["names"]));
            }
            let register = mounting.variable("names", own)?;
            mounting.model.variables[register].name = standard.clone();
        }
        Ok(mounting)
    }

    /// What the file marks as outputs, and this role does not know.
    pub(crate) fn unread(&self, role: Role) -> Vec<&str> {
        let sent = |name: &String| self.keys.outputs.contains_key(name);
        let unread = self.model.variables.iter().filter(|variable| {
            variable.is_output
                && variable.among(role.results().0).is_none()
                && !sent(&variable.id)
                && !sent(&variable.name)
        });
        unread.map(|variable| variable.name.as_str()).collect()
    }

    /// The inputs that nothing feeds, and that keep their defaults.
    pub(crate) fn settings_left(&self) -> Vec<&str> {
        let is_set = |name: &String| self.keys.set.contains_key(name);
        let left = self.model.variables.iter().filter(|variable| {
            variable.is_setting()
                && !variable.computed
                && variable.standard().is_none()
                && !is_set(&variable.id)
                && !is_set(&variable.name)
        });
        left.map(|variable| variable.name.as_str()).collect()
    }

    /// Refuses a model that is not part of the dynamics, and could not be a control law either.
    pub(crate) fn check_is_law(&self) -> Result<(), KeyError> {
        let moves = |own: &Definition| own.computed && own.among(EFFECTORS).is_some();
        let is_law = !self.keys.outputs.is_empty() || self.model.variables.iter().any(moves);
        if is_law || self.model.is_recorded {
            return Ok(());
        }
        Err(KeyError::here(format!(
            "[daveml.{}] would not be flown. Name it `aerodynamics`, `propulsion` or `inertia`; or, if it is a control law, give it `outputs`",
            self.name
        )))
    }

    /// Refuses a variable that is needed, and that nothing computes or supplies, unless it is a constant.
    fn check_constant(&self, variable: &Definition) -> Result<(), KeyError> {
        let is_input = (variable.is_input || variable.indexes_table) && !variable.is_setting();
        let should_vary = (is_input || variable.is_state) && !self.model.is_recorded;
        if variable.initial.is_some() && !should_vary {
            return Ok(());
        }
        let name = variable.name.escape_debug();
        let cause = if variable.is_state {
            format!("`{name}` is a state, and a model's states are not integrated")
        } else {
            format!("nothing supplies `{name}`")
        };
        let section = &self.name;
        let message = format!(
            "{cause}; give it a number or a property in [daveml.{section}.set], or a standard name in [daveml.{section}.names]"
        );
        Err(self.fault(ModelError { line: variable.line, message }))
    }

    fn variable(&self, section: &str, name: &str) -> Result<usize, KeyError> {
        let all = self.model.variables.iter().flat_map(|known| [&*known.id, &*known.name]);
        let missing = || KeyError::at(name, unknown("variable", name, all)).within(&[section]);
        self.model.variable(name).map(|Variable(register)| register).ok_or_else(missing)
    }

    fn fault(&self, error: ModelError) -> KeyError {
        KeyError::at("file", format!("{}:{error}", self.keys.file))
    }

    /// From `units` to a variable's own units and sign.
    fn wire(&self, register: usize, slot: usize, units: &str) -> Result<Wire, KeyError> {
        let variable = &self.model.variables[register];
        let factor = variable.factor_from(units).map_err(|error| self.fault(error))?;
        let direction = match variable.direction() {
            Err(_) if self.model.is_recorded => 1.0,
            direction => direction.map_err(|error| self.fault(error))?,
        };
        Ok(Wire { register, slot, factor: factor * direction, range: [f64::MIN, f64::MAX] })
    }

    fn wire_to(
        &self,
        register: usize,
        slot: usize,
        property: &PropertyInfo,
    ) -> Result<Wire, KeyError> {
        let mut wire = self.wire(register, slot, units::of_property(property.unit.as_str()));
        if let (Err(error), "") = (&mut wire, property.unit.as_str()) {
            error.message += &format!("; `{}` has no `unit`", property.name);
        }
        Ok(Wire { range: [property.min, property.max], ..wire? })
    }

    /// Makes an instance of the model for one entity.
    pub fn bind(&self, role: Role, find: Find<'_>) -> Result<BoundModel, KeyError> {
        self.try_bind(role, find).map_err(|error| error.within(&["daveml", &self.name]))
    }

    fn try_bind(&self, role: Role, find: Find<'_>) -> Result<BoundModel, KeyError> {
        let variables = &self.model.variables;
        let (mut program, mut inputs) = (self.model.program.clone(), Vec::new());
        let mut given = vec![false; variables.len()];
        for (name, value) in &self.keys.set {
            let register = self.variable("set", name)?;
            let refuse = |why: String| KeyError::at(name, why).within(&["set"]);
            match (value.as_str(), number(value)) {
                (Some(property), _) => {
                    let (slot, info) = find(property, false).map_err(refuse)?;
                    inputs.push(self.wire_to(register, slot, &info)?);
                }
                (_, Some(constant)) => program.registers[register] = constant,
                _ => return Err(refuse(format!("`{name}` must be a number or a property's name"))),
            }
            // A property is held to the variable's limits. A number stands as it was written.
            program.steps.retain(|step| {
                let limits = matches!(step.operation, Operation::Limit(own, _) if own == register);
                step.into != register || limits && value.is_str()
            });
            given[register] = true;
        }

        let outputs = self.outputs(role, find)?;
        let needed = program.keep_for(outputs.iter().map(|wire| wire.register));
        inputs.retain(|wire| needed[wire.register]);
        for (register, variable) in variables.iter().enumerate() {
            if !needed[register] || given[register] || variable.computed {
                continue;
            }
            let supplied = variable.among(SUPPLIED).or(variable.among(EFFECTORS));
            match supplied.filter(|_| variable.among(role.results().0).is_none()) {
                Some(&(_, slot, units)) => inputs.push(self.wire(register, slot, units)?),
                None if variable.among(role.results().0).is_some()
                    && variable.initial.is_some() => {}
                None => self.check_constant(variable)?,
            }
        }
        program.fold_constants(inputs.iter().map(|wire| wire.register));
        program.schedule();
        Ok(BoundModel { program, inputs, outputs })
    }

    fn outputs(&self, role: Role, find: Find<'_>) -> Result<Vec<Wire>, KeyError> {
        let (results, required) = role.results();
        let mut outputs = Vec::new();
        for (name, property) in &self.keys.outputs {
            let refuse = |why: String| KeyError::at(name, why).within(&["outputs"]);
            let property = property.as_str().ok_or(format!("`{name}` must be a property's name"));
            let (slot, info) = property.and_then(|name| find(name, true)).map_err(refuse)?;
            let register = self.variable("outputs", name)?;
            outputs.push(self.wire_to(register, slot, &info)?);
        }
        let redirected: Vec<_> = outputs.iter().map(|wire| wire.register).collect();
        for (register, variable) in self.model.variables.iter().enumerate() {
            // A control law may read a surface, and may send its demand to an actuator instead.
            let moves = variable.computed && !redirected.contains(&register);
            if let Some(&(_, slot, units)) = variable.among(results)
                && (role != Role::ControlLaw || moves)
            {
                outputs.push(self.wire(register, slot, units)?);
            }
        }
        let has = |slot| outputs.iter().any(|wire| wire.slot == slot);
        let varies = |slot| {
            outputs
                .iter()
                .any(|wire| wire.slot == slot && self.model.variables[wire.register].computed)
        };
        let moments = slot!(moment_coefficients);
        let is_needed = |&(number, &(_, slot, _)): &(usize, &_)| {
            number < required
                || slot == slot!(reference_span_m) && (varies(moments) || varies(moments + 2))
                || slot == slot!(reference_chord_m) && varies(moments + 1)
        };
        let lacking = results.iter().enumerate().filter(is_needed).find(|(_, all)| !has(all.1));
        if let Some((_, (name, ..))) = lacking {
            return Err(KeyError::at(
                "file",
                format!("{} has no variable named `{name}`", self.keys.file),
            ));
        } else if role == Role::Aerodynamics
            && ![slot!(drag_coefficient), slot!(force_coefficients)].into_iter().any(has)
        {
            let message = "has no `totalCoefficientOfDrag` or `aeroBodyForceCoefficient_X`; `names` maps its own";
            return Err(KeyError::at("file", format!("{} {message}", self.keys.file)));
        } else if outputs.is_empty() {
            let message = "it computes no surface by its standard name, so it needs `outputs`";
            return Err(KeyError::at("file", format!("{}: {message}", self.keys.file)));
        }
        // A model that has both kinds of coefficient works one out from the other.
        if has(slot!(force_coefficients)) && has(slot!(force_coefficients) + 2) {
            let wind_axes = [slot!(lift_coefficient), slot!(drag_coefficient)];
            outputs.retain(|wire| !wind_axes.contains(&wire.slot));
        }
        Ok(outputs.into_iter().map(|wire| Wire { factor: 1.0 / wire.factor, ..wire }).collect())
    }
}

impl BoundModel {
    /// Reads `values`, and gives each result with its slot.
    pub fn evaluate(&mut self, values: &[f64]) -> impl Iterator<Item = (usize, f64)> + use<'_> {
        for wire in &self.inputs {
            self.program.registers[wire.register] = values[wire.slot] * wire.factor;
        }
        self.program.run();
        let registers = &self.program.registers;
        self.outputs.iter().map(|wire| {
            (
                wire.slot,
                (registers[wire.register] * wire.factor).clamp(wire.range[0], wire.range[1]),
            )
        })
    }

    pub(crate) fn run(&mut self, values: &mut [f64]) {
        self.evaluate(values).for_each(|(slot, value)| values[slot] = value);
    }
}
