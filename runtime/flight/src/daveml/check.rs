//! The check cases that a file carries.

use ironbird_world::config::unknown;
use roxmltree::Node;
use serde::Serialize;

use super::compile::Compiler;
use super::xml::{Fault, attribute, child, children, fault, number, text};
use super::{Model, units};

/// Without a `<tol>`, an output must agree to this share of its value, or of 1 if that is more.
const DEFAULT_TOLERANCE: f64 = 1e-6;

/// In the units of its variable.
#[derive(Clone, Debug)]
struct Signal {
    variable: usize,
    value: f64,
    tolerance: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Case {
    name: String,
    inputs: Vec<Signal>,
    outputs: Vec<Signal>,
}

/// How one check case went.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct CaseResult {
    /// The case's name.
    pub name: String,
    /// Empty if it passed.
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
    /// By how much they may differ.
    pub tolerance: f64,
}

fn signal(node: Node<'_, '_>, compiler: &Compiler) -> Result<Signal, Fault> {
    let label =
        ["signalName", "varID", "signalID"].into_iter().find_map(|key| child(node, key).ok());
    let label = label.ok_or_else(|| fault(node, "<signal> needs a <signalName> or a <varID>"))?;
    let (wanted, names) =
        (text(label), || compiler.variables.iter().map(|known| known.name.as_str()));
    let variable = match compiler.by_name.get(&wanted).copied() {
        Some(named) if label.has_tag_name("signalName") => named,
        _ if label.has_tag_name("signalName") => compiler
            .find(label, &wanted)
            .map_err(|_| fault(label, unknown("signal", &wanted, names())))?,
        _ => compiler.find(label, &wanted)?,
    };
    let convert = |units| {
        units::factor(&text(units), &compiler.variables[variable].units)
            .map_err(|why| fault(units, why))
    };
    let factor = child(node, "signalUnits").map_or(Ok(1.0), convert)?;
    let read = |part| number(part, &text(part)).map(|number| number * factor);
    let value = read(child(node, "signalValue")?)?;
    let tolerance =
        child(node, "tol").map_or(Ok(DEFAULT_TOLERANCE * value.abs().max(1.0)), read)?;
    Ok(Signal { variable, value, tolerance })
}

pub(super) fn read_cases(root: Node<'_, '_>, compiler: &Compiler) -> Result<Vec<Case>, Fault> {
    let case = |shot| {
        let input = |node| match signal(node, compiler)? {
            Signal { variable, .. } if compiler.variables[variable].computed => Err(fault(
                node,
                format!("`{}` is computed, so it is no input", compiler.variables[variable].id),
            )),
            input => Ok(input),
        };
        let inputs =
            children(shot, "checkInputs").flat_map(|list| children(list, "signal")).map(input);
        let outputs =
            children(child(shot, "checkOutputs")?, "signal").map(|node| signal(node, compiler));
        let name = attribute(shot, "name").unwrap_or_default().into();
        Ok(Case {
            name,
            inputs: inputs.collect::<Result<_, _>>()?,
            outputs: outputs.collect::<Result<_, _>>()?,
        })
    };
    children(root, "checkData").flat_map(|data| children(data, "staticShot")).map(case).collect()
}

impl Model {
    /// Runs the file's own check cases, each from the initial values. There may be none.
    pub fn check(&self) -> Vec<CaseResult> {
        let mut program = self.program.clone();
        let run = |case: &Case| {
            program
                .registers
                .iter_mut()
                .zip(&self.variables)
                .for_each(|(register, known)| *register = known.initial.unwrap_or(0.0));
            case.inputs.iter().for_each(|input| program.registers[input.variable] = input.value);
            program.run();
            let mismatches = case.outputs.iter().filter_map(
                |&Signal { variable, value: expected, tolerance }| {
                    let (found, variable) =
                        (program.registers[variable], &self.variables[variable].name);
                    let agrees = (found - expected).abs() <= tolerance;
                    (!agrees).then(|| Mismatch {
                        variable: variable.clone(),
                        found,
                        expected,
                        tolerance,
                    })
                },
            );
            CaseResult { name: case.name.clone(), mismatches: mismatches.collect() }
        };
        self.cases.iter().map(run).collect()
    }
}
