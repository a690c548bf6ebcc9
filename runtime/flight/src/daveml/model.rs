//! A compiled file, whose variables can be set, computed and read.

use super::check_cases::{CaseResult, CheckCase};
use super::compile::{Compiled, compile};
use super::compiler::Provenance;
use super::error::ModelError;
use super::program::{Program, Register};
use super::variable::VariableDef;
use super::xml;

/// One of a model's variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable(pub(super) Register);

/// A compiled model, with the present values of its variables.
#[derive(Clone, Debug)]
pub struct Model {
    /// A variable's index is also its register.
    pub(super) variables: Vec<VariableDef>,
    pub(super) program: Program,
    check_cases: Vec<CheckCase>,
    provenance: Provenance,
}

impl Model {
    /// Compiles the text of a file. Nothing that it refers to, such as its DTD, is fetched.
    pub fn compile(text: &str) -> Result<Self, ModelError> {
        Self::from_text(text, Provenance::File)
    }

    /// Compiles a model that a recording holds. It has been flown, perhaps by a release that
    /// checked less, so what is only doubtful in it is not refused.
    pub fn compile_recorded(text: &str) -> Result<Self, ModelError> {
        Self::from_text(text, Provenance::Recording)
    }

    fn from_text(text: &str, provenance: Provenance) -> Result<Self, ModelError> {
        let document = xml::parse(text)?;
        let Compiled { variables, program, check_cases } =
            compile(&document, provenance).map_err(|error| error.locate(&document))?;
        Ok(Self { variables, program, check_cases, provenance })
    }

    /// The variable with this `varID`, or else with this name.
    pub fn variable(&self, name: &str) -> Option<Variable> {
        let by_id = self.variables.iter().position(|variable| variable.id == name);
        let by_name = || self.variables.iter().position(|variable| variable.name == name);
        by_id.or_else(by_name).map(Variable)
    }

    /// Sets an input or a constant, in the file's own units.
    pub fn set(&mut self, Variable(register): Variable, value: f64) {
        self.program.registers[register] = value;
    }

    /// Computes every other variable.
    pub fn evaluate(&mut self) {
        self.program.run();
    }

    /// A variable's value, in the file's own units.
    pub fn get(&self, Variable(register): Variable) -> f64 {
        self.program.registers[register]
    }

    /// Runs the file's own check cases, each from the initial values. There may be none.
    pub fn check(&self) -> Vec<CaseResult> {
        let mut program = self.program.clone();
        self.check_cases.iter().map(|case| case.run(&mut program, &self.variables)).collect()
    }

    /// Refuses a variable that has a standard name, and units or a sign that do not suit it.
    pub fn check_units(&self) -> Result<(), ModelError> {
        for variable in &self.variables {
            if let Some(standard) = variable.standard_name() {
                variable.factor_from(standard.units)?;
                variable.direction()?;
            }
        }
        Ok(())
    }

    pub(super) fn is_recorded(&self) -> bool {
        self.provenance == Provenance::Recording
    }
}
