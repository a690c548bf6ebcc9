//! The state of a compilation: the variables, the registers, and the steps being written.

use std::collections::HashMap;

use ironbird_world::config::unknown;
use roxmltree::Node;

use super::gridded::{Axis, AxisSpec};
use super::program::{Operation, Program, Register, Step};
use super::variable::VariableDef;
use super::xml::{NodeError, attribute, children, error_at, number_attribute};

/// Where the text of a model has come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Provenance {
    File,
    /// The model has been flown already, so what is only doubtful in it is not refused.
    Recording,
}

/// The steps that compute one variable.
#[derive(Default)]
pub(super) struct Calculation {
    pub(super) steps: Vec<Step>,
    /// The variables that the steps read.
    pub(super) dependencies: Vec<Register>,
}

pub(super) struct Compiler {
    pub(super) program: Program,
    /// A variable's index is also its register.
    pub(super) variables: Vec<VariableDef>,
    pub(super) provenance: Provenance,
    by_id: HashMap<String, Register>,
    /// The first variable of each name.
    by_name: HashMap<String, Register>,
    /// The index of each of the program's axes, by [`AxisSpec::key`].
    axis_indices: HashMap<Vec<u64>, usize>,
    /// The calculation that is being written.
    current: Calculation,
}

impl Compiler {
    pub(super) fn new(provenance: Provenance) -> Self {
        Self {
            program: Program::default(),
            variables: Vec::new(),
            provenance,
            by_id: HashMap::new(),
            by_name: HashMap::new(),
            axis_indices: HashMap::new(),
            current: Calculation::default(),
        }
    }

    /// Adds the variable of a `<variableDef>`. All must be declared before any other register is.
    pub(super) fn declare(&mut self, node: Node<'_, '_>, line: u32) -> Result<(), NodeError> {
        let register = self.variables.len();
        let id = attribute(node, "varID")?;
        if self.by_id.insert(id.into(), register).is_some() {
            let message = format!("there is already a variable `{}`", id.escape_debug());
            return Err(error_at(node, message));
        }
        let name = attribute(node, "name").unwrap_or(id);
        let initial = number_attribute(node, "initialValue")?;
        let has = |marker| children(node, marker).next().is_some();
        self.by_name.entry(name.into()).or_insert(register);
        self.variables.push(VariableDef {
            id: id.into(),
            name: name.into(),
            units: attribute(node, "units").unwrap_or_default().into(),
            initial,
            sign: attribute(node, "sign").unwrap_or_default().into(),
            axis_system: attribute(node, "axisSystem").unwrap_or_default().into(),
            is_computed: false,
            is_input: has("isInput") || has("isControl") || has("isDisturbance"),
            is_state: has("isState"),
            is_output: has("isOutput"),
            indexes_table: false,
            line,
        });
        self.add_register(initial.unwrap_or(0.0));
        Ok(())
    }

    /// The variable that has this `varID`. The error is reported at `node`.
    pub(super) fn find(&self, node: Node<'_, '_>, id: &str) -> Result<Register, NodeError> {
        self.by_id.get(id).copied().ok_or_else(|| {
            let ids = self.variables.iter().map(|variable| variable.id.as_str());
            error_at(node, unknown("variable", id, ids))
        })
    }

    pub(super) fn find_by_name(&self, name: &str) -> Option<Register> {
        self.by_name.get(name).copied()
    }

    /// Finds a variable, and notes that the current calculation reads it.
    pub(super) fn read_variable(
        &mut self,
        node: Node<'_, '_>,
        id: &str,
    ) -> Result<Register, NodeError> {
        let variable = self.find(node, id)?;
        self.current.dependencies.push(variable);
        Ok(variable)
    }

    pub(super) fn add_register(&mut self, initial: f64) -> Register {
        self.program.registers.push(initial);
        self.program.registers.len() - 1
    }

    /// Whether a register is this number, written out in the file. The number must not be zero,
    /// since the register of a step starts at zero.
    pub(super) fn is_literal(&self, register: Register, number: f64) -> bool {
        register >= self.variables.len() && self.program.registers[register] == number
    }

    /// The index of the axis that does this lookup. Tables that agree on it share one axis.
    pub(super) fn intern_axis(&mut self, spec: AxisSpec) -> usize {
        *self.axis_indices.entry(spec.key()).or_insert_with(|| {
            self.program.axes.push(Axis::new(spec));
            self.program.axes.len() - 1
        })
    }

    /// Adds a step to the current calculation, and returns the register of its result.
    pub(super) fn emit(&mut self, operation: Operation) -> Register {
        let target = self.add_register(0.0);
        self.current.steps.push(Step { target, operation });
        target
    }

    /// Ends the current calculation, by putting `result` into `variable`.
    pub(super) fn finish_calculation(
        &mut self,
        variable: Register,
        result: Register,
    ) -> Calculation {
        let steps = &mut self.current.steps;
        match steps.last_mut() {
            Some(last) if last.target == result => last.target = variable,
            _ => steps.push(Step { target: variable, operation: Operation::Copy(result) }),
        }
        std::mem::take(&mut self.current)
    }
}
