//! Compiles `<function>` elements, each of which looks a variable up in a table.

use std::sync::Arc;

use ironbird_world::config::unknown;
use roxmltree::Node;

use super::compiler::{Compiler, Provenance};
use super::gridded::{AxisSpec, Grid, Interpolation};
use super::limits::Limits;
use super::program::{Operation, Register, UngriddedLookup};
use super::tables::Tables;
use super::ungridded::UngriddedTable;
use super::xml::{
    NodeError, attribute, child, children, decimal_comma_advice, elements, error_at, limits, tag,
    wrong_count,
};

/// This bounds the memory that a load can take, which grows with the square of the count.
const MAX_SPLINE_POINTS: usize = 256;
const MAX_DIMENSIONS: usize = 32;

/// A word that an attribute may have, and what it means.
struct Choice<T> {
    word: &'static str,
    meaning: T,
}

/// The ends of a table beyond which its values go on changing.
#[derive(Clone, Copy, PartialEq)]
enum Extrapolation {
    Neither,
    Min,
    Max,
    Both,
}

const INTERPOLATIONS: [Choice<Interpolation>; 6] = [
    Choice { word: "linear", meaning: Interpolation::Linear },
    Choice { word: "discrete", meaning: Interpolation::Discrete },
    Choice { word: "floor", meaning: Interpolation::Floor },
    Choice { word: "ceiling", meaning: Interpolation::Ceiling },
    Choice { word: "quadraticSpline", meaning: Interpolation::Quadratic },
    Choice { word: "cubicSpline", meaning: Interpolation::Cubic },
];

const EXTRAPOLATIONS: [Choice<Extrapolation>; 4] = [
    Choice { word: "neither", meaning: Extrapolation::Neither },
    Choice { word: "min", meaning: Extrapolation::Min },
    Choice { word: "max", meaning: Extrapolation::Max },
    Choice { word: "both", meaning: Extrapolation::Both },
];

/// A function whose steps have been emitted.
pub(super) struct CompiledFunction {
    /// The variable that the function computes.
    pub(super) variable: Register,
    /// The register that holds the value from the table.
    pub(super) result: Register,
}

/// The meaning of an attribute that is one of some words. The first is the default.
fn choose<T: Copy>(node: Node<'_, '_>, key: &str, choices: &[Choice<T>]) -> Result<T, NodeError> {
    let word = attribute(node, key).unwrap_or(choices[0].word);
    if let Some(choice) = choices.iter().find(|choice| choice.word == word) {
        return Ok(choice.meaning);
    }
    let words = choices.iter().map(|choice| choice.word);
    Err(error_at(node, unknown(&format!("`{key}`:"), word, words)))
}

impl Extrapolation {
    /// The inputs over which a table with these breakpoints changes.
    fn range(self, breakpoints: &[f64]) -> Limits {
        let extends_below = matches!(self, Self::Min | Self::Both);
        let extends_above = matches!(self, Self::Max | Self::Both);
        Limits {
            min: if extends_below { f64::NEG_INFINITY } else { breakpoints[0] },
            max: if extends_above { f64::INFINITY } else { breakpoints[breakpoints.len() - 1] },
        }
    }
}

impl Compiler {
    pub(super) fn function<'a, 'input>(
        &mut self,
        node: Node<'a, 'input>,
        tables: &mut Tables<'a, 'input>,
    ) -> Result<CompiledFunction, NodeError> {
        let inputs: Vec<_> =
            elements(node).filter(|&part| tag(part).starts_with("independentVar")).collect();
        if !(1..=MAX_DIMENSIONS).contains(&inputs.len()) {
            let message = format!("a function has 1 to {MAX_DIMENSIONS} independent variables");
            return Err(error_at(node, message));
        }
        // In the simple form, each input holds its own breakpoints and the output holds the values.
        if let Ok(output) = child(node, "dependentVarPts") {
            let variable = self.find(output, attribute(output, "varID")?)?;
            let result = self.gridded_lookup(&inputs, &inputs, output, tables)?;
            return Ok(CompiledFunction { variable, result });
        }

        let output = child(node, "dependentVarRef")?;
        let definition = child(node, "functionDefn")?;
        let Some(table_or_reference) = elements(definition).next() else {
            return Err(error_at(definition, "<functionDefn> needs a table"));
        };
        let table = tables.resolve(table_or_reference)?;
        let result = if tag(table).starts_with("ungridded") {
            self.ungridded_lookup(&inputs, tables.ungridded(table, inputs.len())?)?
        } else {
            let mut breakpoint_sets = Vec::new();
            for reference in children(child(table, "breakpointRefs")?, "bpRef") {
                breakpoint_sets.push(child(tables.resolve(reference)?, "bpVals")?);
            }
            if breakpoint_sets.len() != inputs.len() {
                let message = format!(
                    "it has {} inputs, and its table {} dimensions",
                    inputs.len(),
                    breakpoint_sets.len()
                );
                return Err(error_at(node, message));
            }
            self.gridded_lookup(&inputs, &breakpoint_sets, child(table, "dataTable")?, tables)?
        };
        Ok(CompiledFunction { variable: self.find(output, attribute(output, "varID")?)?, result })
    }

    /// The register of the variable that a table is looked up by.
    fn table_input(&mut self, input: Node<'_, '_>) -> Result<Register, NodeError> {
        let variable = self.read_variable(input, attribute(input, "varID")?)?;
        self.variables[variable].indexes_table = true;
        Ok(variable)
    }

    fn ungridded_lookup(
        &mut self,
        input_nodes: &[Node<'_, '_>],
        table: UngriddedTable,
    ) -> Result<Register, NodeError> {
        let mut inputs = Vec::new();
        for &node in input_nodes {
            if choose(node, "interpolate", &INTERPOLATIONS)? != Interpolation::Linear
                || choose(node, "extrapolate", &EXTRAPOLATIONS)? != Extrapolation::Neither
            {
                let message =
                    "an ungridded table is only interpolated linearly, and is not extrapolated";
                return Err(error_at(node, message));
            }
            let variable = self.table_input(node)?;
            inputs.push(self.emit(Operation::Limit(variable, limits(node, "min", "max")?)));
        }
        let lookup = self.program.ungridded_lookups.len();
        self.program.ungridded_lookups.push(UngriddedLookup { table, inputs });
        Ok(self.emit(Operation::Ungridded { lookup }))
    }

    fn gridded_lookup(
        &mut self,
        inputs: &[Node<'_, '_>],
        breakpoint_sets: &[Node<'_, '_>],
        data: Node<'_, '_>,
        tables: &mut Tables<'_, '_>,
    ) -> Result<Register, NodeError> {
        let mut axes = Vec::new();
        for (&input, &set) in inputs.iter().zip(breakpoint_sets) {
            axes.push(self.axis(input, set, tables.numbers(set)?)?);
        }
        let values = tables.numbers(data)?;
        let sizes = || axes.iter().map(|&axis| self.program.axes[axis].spec.breakpoints.len());
        if sizes().try_fold(1, usize::checked_mul) != Some(values.len()) {
            let shape: Vec<_> = sizes().map(|size| size.to_string()).collect();
            let message = format!(
                "the table has {} values, and its breakpoints need {}",
                values.len(),
                shape.join(" × ")
            );
            return Err(wrong_count(data, message));
        }

        // Most tables are linear in one or two inputs, and those have quicker operations.
        let grid = self.program.grids.len();
        let is_linear = axes.iter().all(|&axis| self.program.axes[axis].uses_two_breakpoints());
        let operation = match axes[..] {
            [axis] if is_linear => Operation::Linear { grid, axis },
            [rows, columns] if is_linear => Operation::Bilinear { grid, rows, columns },
            _ => Operation::Gridded { grid },
        };
        self.program.grids.push(Grid { axes, values });
        Ok(self.emit(operation))
    }

    /// Emits the search of one input among the breakpoints of `set`. Returns the index of its axis.
    fn axis(
        &mut self,
        input: Node<'_, '_>,
        set: Node<'_, '_>,
        breakpoints: Arc<[f64]>,
    ) -> Result<usize, NodeError> {
        let interpolation = choose(input, "interpolate", &INTERPOLATIONS)?;
        // Nothing else fixes how many breakpoints there are, so a misreading could pass.
        if self.provenance == Provenance::File
            && let Some(advice) = decimal_comma_advice(set)
        {
            return Err(error_at(set, advice));
        }
        if breakpoints.is_empty() || !breakpoints.is_sorted_by(|a, b| a < b) {
            return Err(error_at(set, "there must be breakpoints, each above the one before"));
        }
        if interpolation.is_spline() && breakpoints.len() > MAX_SPLINE_POINTS {
            return Err(error_at(
                set,
                format!("a spline may have {MAX_SPLINE_POINTS} breakpoints"),
            ));
        }
        let range = choose(input, "extrapolate", &EXTRAPOLATIONS)?.range(&breakpoints);
        let given = limits(input, "min", "max")?;
        let limits = Limits { min: range.clamp(given.min), max: range.clamp(given.max) };
        let input = self.table_input(input)?;
        let axis = self.intern_axis(AxisSpec { input, breakpoints, limits, interpolation });
        self.emit(Operation::Locate { axis });
        Ok(axis)
    }
}
