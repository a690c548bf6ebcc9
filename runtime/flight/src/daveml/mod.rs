//! DAVE-ML (ANSI/AIAA S-119) models, compiled to a flat program that does not allocate.
//!
//! ```
//! use ironbird_flight::daveml::Model;
//!
//! let mut model = Model::compile(r#"<DAVEfunc>
//!   <variableDef name="alpha" varID="a" units="deg"/>
//!   <variableDef name="lift" varID="cl" units="nd"/>
//!   <function name="lift">
//!     <independentVarPts varID="a">0, 10</independentVarPts>
//!     <dependentVarPts varID="cl">0.25, 1.25</dependentVarPts>
//!   </function>
//! </DAVEfunc>"#)?;
//! let (alpha, lift) = (model.variable("alpha").unwrap(), model.variable("cl").unwrap());
//! model.set(alpha, 5.0);
//! model.evaluate();
//! assert_eq!(model.get(lift), 0.75);
//! # Ok::<(), ironbird_flight::daveml::ModelError>(())
//! ```

mod binding;
mod check;
mod compile;
mod function;
mod gridded;
mod mathml;
mod program;
mod prune;
mod sign;
mod standard;
#[cfg(test)]
mod tests;
mod ungridded;
mod units;
mod xml;

pub(crate) use binding::ModelKeys;
pub use binding::{BoundModel, Find, Mounting, Role};
use check::Case;
pub use check::{CaseResult, Mismatch};
use program::Program;

/// What is wrong with a file, and where.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{line}: {message}")]
#[non_exhaustive]
pub struct ModelError {
    /// Counted from 1.
    pub line: u32,
    /// The cause.
    pub message: String,
}

/// One of a model's variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable(usize);

#[derive(Clone, Debug)]
struct Definition {
    id: String,
    name: String,
    units: String,
    initial: Option<f64>,
    /// Whether the model works it out.
    computed: bool,
    /// Which way is positive, and in which axes, in the file's own words. Either may be empty.
    sign: String,
    axis_system: String,
    /// Whether the file says that it comes from outside, or from an integrator.
    is_input: bool,
    is_state: bool,
    /// Whether a table is looked up by it.
    indexes_table: bool,
    /// Whether the file says that it is for others to read.
    is_output: bool,
    line: u32,
}

/// A compiled model, with the present values of its variables.
#[derive(Clone, Debug)]
pub struct Model {
    /// A variable's number is also its register.
    variables: Vec<Definition>,
    program: Program,
    cases: Vec<Case>,
    is_recorded: bool,
}

impl Model {
    /// Compiles the text of a file. Nothing that it refers to, such as its DTD, is fetched.
    pub fn compile(text: &str) -> Result<Self, ModelError> {
        Self::from_text(text, false)
    }

    /// The same for a model that a recording holds. It has been flown, perhaps by a release that
    /// checked less, so what is only doubtful in it is not refused.
    pub fn compile_recorded(text: &str) -> Result<Self, ModelError> {
        Self::from_text(text, true)
    }

    fn from_text(text: &str, is_recorded: bool) -> Result<Self, ModelError> {
        let document = xml::parse(text)?;
        compile::compile(&document, is_recorded).map_err(|fault| fault.locate(&document))
    }

    /// The variable with this `varID`, or else with this name.
    pub fn variable(&self, name: &str) -> Option<Variable> {
        let by = |key: fn(&Definition) -> &str| {
            self.variables.iter().position(|known| key(known) == name)
        };
        by(|known| &known.id).or_else(|| by(|known| &known.name)).map(Variable)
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
}
