//! The check cases that a file carries: inputs, and the outputs that they must give.

use ironbird_world::config::unknown;
use roxmltree::Node;
use serde::Serialize;

use super::compiler::Compiler;
use super::program::{Program, Register};
use super::units;
use super::variable::VariableDef;
use super::xml::{NodeError, attribute, child, children, error_at, number, text};

/// Without a `<tol>`, an output must agree to this share of its value, or of 1 if that is more.
const DEFAULT_TOLERANCE: f64 = 1e-6;

/// One `<signal>` of a check case, in the units of its variable.
#[derive(Clone, Debug)]
struct CheckSignal {
    variable: Register,
    value: f64,
    tolerance: f64,
}

/// One `<staticShot>`.
#[derive(Clone, Debug)]
pub(super) struct CheckCase {
    name: String,
    inputs: Vec<CheckSignal>,
    outputs: Vec<CheckSignal>,
}

/// How one check case went.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct CaseResult {
    /// The case's name.
    pub name: String,
    /// The outputs that disagree. There are none if the case passed.
    pub mismatches: Vec<Mismatch>,
}

/// An output that is not what its case expects, in its variable's units.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// The variable's name.
    pub variable: String,
    /// What the model gives.
    pub found: f64,
    /// What the case says.
    pub expected: f64,
    /// By how much the two may differ.
    pub tolerance: f64,
}

/// Finds the variable that a `<signal>` names.
fn find_variable(signal: Node<'_, '_>, compiler: &Compiler) -> Result<Register, NodeError> {
    if let Ok(label) = child(signal, "signalName") {
        let name = text(label);
        if let Some(register) = compiler.find_by_name(&name) {
            return Ok(register);
        }
        let names = compiler.variables.iter().map(|variable| variable.name.as_str());
        return compiler
            .find(label, &name)
            .map_err(|_| error_at(label, unknown("signal", &name, names)));
    }
    match child(signal, "varID").or_else(|_| child(signal, "signalID")) {
        Ok(label) => compiler.find(label, &text(label)),
        Err(_) => Err(error_at(signal, "<signal> needs a <signalName> or a <varID>")),
    }
}

impl CheckSignal {
    fn read(node: Node<'_, '_>, compiler: &Compiler) -> Result<Self, NodeError> {
        let variable = find_variable(node, compiler)?;
        let factor = match child(node, "signalUnits") {
            Ok(units) => units::factor(&text(units), &compiler.variables[variable].units)
                .map_err(|reason| error_at(units, reason))?,
            Err(_) => 1.0,
        };
        let read_number = |element| number(element, &text(element)).map(|number| number * factor);
        let value = read_number(child(node, "signalValue")?)?;
        let tolerance = match child(node, "tol") {
            Ok(element) => read_number(element)?,
            Err(_) => DEFAULT_TOLERANCE * value.abs().max(1.0),
        };
        Ok(Self { variable, value, tolerance })
    }
}

impl CheckCase {
    pub(super) fn read_all(
        root: Node<'_, '_>,
        compiler: &Compiler,
    ) -> Result<Vec<Self>, NodeError> {
        let shots = children(root, "checkData").flat_map(|data| children(data, "staticShot"));
        shots.map(|shot| Self::read(shot, compiler)).collect()
    }

    fn read(shot: Node<'_, '_>, compiler: &Compiler) -> Result<Self, NodeError> {
        let output_nodes = children(child(shot, "checkOutputs")?, "signal");
        let mut inputs = Vec::new();
        for node in children(shot, "checkInputs").flat_map(|list| children(list, "signal")) {
            let input = CheckSignal::read(node, compiler)?;
            let variable = &compiler.variables[input.variable];
            if variable.is_computed {
                return Err(error_at(
                    node,
                    format!("`{}` is computed, so it is no input", variable.id),
                ));
            }
            inputs.push(input);
        }
        let outputs =
            output_nodes.map(|node| CheckSignal::read(node, compiler)).collect::<Result<_, _>>()?;
        Ok(Self { name: attribute(shot, "name").unwrap_or_default().into(), inputs, outputs })
    }

    /// Runs the case, with every other variable at its initial value.
    pub(super) fn run(&self, program: &mut Program, variables: &[VariableDef]) -> CaseResult {
        for (register, variable) in program.registers.iter_mut().zip(variables) {
            *register = variable.initial.unwrap_or(0.0);
        }
        for input in &self.inputs {
            program.registers[input.variable] = input.value;
        }
        program.run();
        let mut mismatches = Vec::new();
        for output in &self.outputs {
            let found = program.registers[output.variable];
            let agrees = (found - output.value).abs() <= output.tolerance;
            if !agrees {
                mismatches.push(Mismatch {
                    variable: variables[output.variable].name.clone(),
                    found,
                    expected: output.value,
                    tolerance: output.tolerance,
                });
            }
        }
        CaseResult { name: self.name.clone(), mismatches }
    }
}
