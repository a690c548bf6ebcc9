//! A model that has been tied to one entity's values.

use super::limits::Limits;
use super::program::{Program, Register};
use crate::values::{Handle, Output};

/// The link between one of a model's variables and one of an entity's values.
#[derive(Clone, Copy, Debug)]
pub(super) struct Connection {
    pub(super) register: Register,
    pub(super) handle: Handle,
    /// This turns the sending end's units and sign into those of the receiving end.
    pub(super) factor: f64,
    /// What the entity's value can hold.
    pub(super) limits: Limits,
}

/// A model that reads and writes an entity's values. It keeps nothing from one run to the next.
#[derive(Clone, Debug)]
pub(crate) struct BoundModel {
    pub(super) program: Program,
    pub(super) inputs: Vec<Connection>,
    pub(super) outputs: Vec<Connection>,
}

/// A model that a component runs as a controller.
#[derive(Clone, Debug)]
pub struct ControlLaw {
    pub(super) model: BoundModel,
    /// The property that each of the model's outputs goes to.
    pub(super) outputs: Vec<Output>,
}

/// One value that a control law has computed.
#[derive(Clone, Copy, Debug)]
pub struct ControlLawResult {
    /// The property that is to be written.
    pub output: Output,
    /// The value, in the property's units.
    pub value: f64,
}

impl Connection {
    #[inline]
    fn result(&self, program: &Program) -> f64 {
        self.limits.clamp(program.registers[self.register] * self.factor)
    }
}

impl BoundModel {
    /// Computes the model from `values`, and writes its results back to them.
    pub(crate) fn run(&mut self, values: &mut [f64]) {
        self.evaluate(values);
        for output in &self.outputs {
            values[output.handle] = output.result(&self.program);
        }
    }

    fn evaluate(&mut self, values: &[f64]) {
        for input in &self.inputs {
            self.program.registers[input.register] = values[input.handle] * input.factor;
        }
        self.program.run();
    }
}

impl ControlLaw {
    /// Computes the law from `values`. The caller writes the results.
    pub fn evaluate(&mut self, values: &[f64]) -> impl Iterator<Item = ControlLawResult> + use<'_> {
        self.model.evaluate(values);
        let program = &self.model.program;
        self.model.outputs.iter().zip(&self.outputs).map(|(connection, &output)| ControlLawResult {
            output,
            value: connection.result(program),
        })
    }
}
