//! Ties a model's variables to an entity's values, by their standard names and by the keys of the
//! model's section.

use ironbird_world::config::{KeyError, number};

use super::bound_model::{BoundModel, Connection};
use super::error::ModelError;
use super::limits::Limits;
use super::program::{Operation, Program, Register};
use super::section::ModelSection;
use super::standard_names::{EFFECTORS, LoadResult, Quantity, Role, SUPPLIED, StandardName};
use super::units;
use super::variable::VariableDef;
use crate::values::{Access, FoundProperty, Handle, LayoutBuilder};

/// Gives the value in which a load model keeps one of its results.
type LocateResult<'a> = &'a dyn Fn(LoadResult) -> Handle;

/// One model, while it is being bound to one entity.
struct Binder<'a> {
    section: &'a ModelSection,
    role: Role,
    values: &'a LayoutBuilder,
    locate_result: LocateResult<'a>,
}

/// A result that has been connected by its standard name.
struct StandardOutput {
    quantity: Quantity,
    connection: Connection,
    /// Whether the result is computed, and so is no constant.
    is_computed: bool,
}

/// The standard results that a model has.
struct StandardOutputs(Vec<StandardOutput>);

impl ModelSection {
    /// Makes an instance of the model for one entity.
    pub(crate) fn bind(
        &self,
        role: Role,
        values: &LayoutBuilder,
        locate_result: LocateResult<'_>,
    ) -> Result<BoundModel, KeyError> {
        let binder = Binder { section: self, role, values, locate_result };
        binder.bind().map_err(|error| error.within(&["daveml", &self.name]))
    }
}

impl StandardOutputs {
    fn has(&self, quantity: Quantity) -> bool {
        self.0.iter().any(|output| output.quantity == quantity)
    }

    fn has_result(&self, result: LoadResult) -> bool {
        self.has(Quantity::Result(result))
    }

    fn computes_moment(&self, axis: usize) -> bool {
        let moment = Quantity::Result(LoadResult::MomentCoefficient(axis));
        self.0.iter().any(|output| output.quantity == moment && output.is_computed)
    }

    /// Whether a model with these results must have `standard` too. A moment needs its length.
    fn needs(&self, standard: &StandardName) -> bool {
        match standard.quantity {
            Quantity::Result(LoadResult::ReferenceSpan) => {
                self.computes_moment(0) || self.computes_moment(2)
            }
            Quantity::Result(LoadResult::ReferenceChord) => self.computes_moment(1),
            _ => standard.is_required,
        }
    }

    /// A model that has the forces in body axes and also lift and drag works one pair out from the
    /// other, so only the body axes are kept.
    fn drop_duplicate_forces(&mut self) {
        if self.has_result(LoadResult::ForceCoefficient(0))
            && self.has_result(LoadResult::ForceCoefficient(2))
        {
            self.0.retain(|output| {
                !matches!(
                    output.quantity,
                    Quantity::Result(LoadResult::LiftCoefficient | LoadResult::DragCoefficient)
                )
            });
        }
    }
}

impl Binder<'_> {
    fn bind(&self) -> Result<BoundModel, KeyError> {
        let variables = &self.section.model.variables;
        let mut program = self.section.model.program.clone();
        let mut inputs = Vec::new();
        let mut is_set = vec![false; variables.len()];
        for (name, value) in &self.section.keys.set {
            let register = self.section.find_variable("set", name)?;
            inputs.extend(self.apply_setting(&mut program, register, name, value)?);
            is_set[register] = true;
        }

        let outputs = self.connect_outputs()?;
        let is_needed = program.prune(outputs.iter().map(|output| output.register));
        inputs.retain(|input| is_needed[input.register]);
        for (register, variable) in variables.iter().enumerate() {
            if is_needed[register] && !is_set[register] && !variable.is_computed {
                inputs.extend(self.supply(register, variable)?);
            }
        }
        program.fold_constants(inputs.iter().map(|input| input.register));
        program.schedule();
        Ok(BoundModel { program, inputs, outputs })
    }

    /// Applies one key of `set`. Returns the input, if the variable is to follow a property.
    fn apply_setting(
        &self,
        program: &mut Program,
        register: Register,
        name: &str,
        value: &toml::Value,
    ) -> Result<Option<Connection>, KeyError> {
        let refuse = |message: String| KeyError::at(name, message).within(&["set"]);
        if let Some(property) = value.as_str() {
            let property = self.values.find(property, Access::Read).map_err(refuse)?;
            // A property is held to the variable's limits.
            program.steps.retain(|step| {
                let is_limit = matches!(step.operation, Operation::Limit(of, _) if of == register);
                step.target != register || is_limit
            });
            return Ok(Some(self.connect_property(register, &property)?));
        }
        let Some(constant) = number(value) else {
            return Err(refuse(format!("`{name}` must be a number or a property's name")));
        };
        // A number stands as it was written.
        program.registers[register] = constant;
        program.steps.retain(|step| step.target != register);
        Ok(None)
    }

    /// Finds the input for a variable that is needed, and that is neither computed nor set. A
    /// constant has none.
    fn supply(
        &self,
        register: Register,
        variable: &VariableDef,
    ) -> Result<Option<Connection>, KeyError> {
        if variable.find_in(self.role.results()).is_some() {
            if variable.initial.is_some() {
                return Ok(None);
            }
        } else if let Some(standard) = variable.find_in(SUPPLIED).or(variable.find_in(EFFECTORS)) {
            return Ok(Some(self.connect_standard(register, standard)?));
        }
        self.check_is_constant(variable)?;
        Ok(None)
    }

    /// Refuses a variable that nothing computes or supplies, unless it is meant to be a constant.
    fn check_is_constant(&self, variable: &VariableDef) -> Result<(), KeyError> {
        let is_input =
            (variable.is_input || variable.indexes_table) && !variable.has_usable_default();
        let should_vary = (is_input || variable.is_state) && !self.section.model.is_recorded();
        if variable.initial.is_some() && !should_vary {
            return Ok(());
        }
        let name = variable.name.escape_debug();
        let cause = if variable.is_state {
            format!("`{name}` is a state, and a model's states are not integrated")
        } else {
            format!("nothing supplies `{name}`")
        };
        let section = &self.section.name;
        let message = format!(
            "{cause}; give it a number or a property in [daveml.{section}.set], or a standard name in [daveml.{section}.names]"
        );
        Err(self.section.error_in_file(ModelError { line: variable.line, message }))
    }

    /// Connects the keys of `outputs`, and then the standard results of the model's role.
    fn connect_outputs(&self) -> Result<Vec<Connection>, KeyError> {
        let mut outputs = Vec::new();
        for (name, property) in &self.section.keys.outputs {
            let refuse = |message: String| KeyError::at(name, message).within(&["outputs"]);
            let Some(property) = property.as_str() else {
                return Err(refuse(format!("`{name}` must be a property's name")));
            };
            let property = self.values.find(property, Access::Write).map_err(refuse)?;
            let register = self.section.find_variable("outputs", name)?;
            outputs.push(self.connect_property(register, &property)?);
        }

        let mut standard_outputs = self.connect_standard_outputs(&outputs)?;
        self.check_results_are_complete(&standard_outputs)?;
        standard_outputs.drop_duplicate_forces();
        outputs.extend(standard_outputs.0.iter().map(|output| output.connection));
        if outputs.is_empty() {
            let message = "it computes no surface by its standard name, so it needs `outputs`";
            return Err(KeyError::at("file", format!("{}: {message}", self.section.keys.file)));
        }
        // The factors were worked out towards the model, and an output goes the other way.
        for output in &mut outputs {
            output.factor = 1.0 / output.factor;
        }
        Ok(outputs)
    }

    /// `redirected` are the outputs that the section sends to properties.
    fn connect_standard_outputs(
        &self,
        redirected: &[Connection],
    ) -> Result<StandardOutputs, KeyError> {
        let mut outputs = Vec::new();
        for (register, variable) in self.section.model.variables.iter().enumerate() {
            let Some(standard) = variable.find_in(self.role.results()) else { continue };
            // A control law may only read a surface, or may send its demand to an actuator instead.
            let is_redirected = redirected.iter().any(|output| output.register == register);
            if self.role == Role::ControlLaw && (!variable.is_computed || is_redirected) {
                continue;
            }
            outputs.push(StandardOutput {
                quantity: standard.quantity,
                connection: self.connect_standard(register, standard)?,
                is_computed: variable.is_computed,
            });
        }
        Ok(StandardOutputs(outputs))
    }

    fn check_results_are_complete(&self, outputs: &StandardOutputs) -> Result<(), KeyError> {
        let file = &self.section.keys.file;
        for standard in self.role.results() {
            if outputs.needs(standard) && !outputs.has(standard.quantity) {
                let message = format!("{file} has no variable named `{}`", standard.name);
                return Err(KeyError::at("file", message));
            }
        }
        let has_drag = outputs.has_result(LoadResult::DragCoefficient)
            || outputs.has_result(LoadResult::ForceCoefficient(0));
        if self.role == Role::Aerodynamics && !has_drag {
            let message = "has no `totalCoefficientOfDrag` or `aeroBodyForceCoefficient_X`; `names` maps its own";
            return Err(KeyError::at("file", format!("{file} {message}")));
        }
        Ok(())
    }

    fn connect_standard(
        &self,
        register: Register,
        standard: &StandardName,
    ) -> Result<Connection, KeyError> {
        let handle = match standard.quantity {
            Quantity::Signal(handle) => handle,
            Quantity::Result(result) => (self.locate_result)(result),
        };
        let factor = self.factor_from(register, standard.units)?;
        Ok(Connection { register, handle, factor, limits: Limits::FINITE })
    }

    fn connect_property(
        &self,
        register: Register,
        property: &FoundProperty,
    ) -> Result<Connection, KeyError> {
        let FoundProperty { handle, info } = property;
        let unit = info.unit.as_str();
        let factor =
            self.factor_from(register, units::of_property(unit)).map_err(|mut error| {
                if unit.is_empty() {
                    error.message += &format!("; `{}` has no `unit`", info.name);
                }
                error
            })?;
        let limits = Limits { min: info.min, max: info.max };
        Ok(Connection { register, handle: *handle, factor, limits })
    }

    /// The factor from `units` to a variable's own units and sign.
    fn factor_from(&self, register: Register, units: &str) -> Result<f64, KeyError> {
        let model = &self.section.model;
        let variable = &model.variables[register];
        let factor =
            variable.factor_from(units).map_err(|error| self.section.error_in_file(error))?;
        let direction = match variable.direction() {
            Ok(direction) => direction,
            Err(_) if model.is_recorded() => 1.0,
            Err(error) => return Err(self.section.error_in_file(error)),
        };
        Ok(factor * direction)
    }
}
