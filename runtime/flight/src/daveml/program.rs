//! A model as a list of steps over registers, with no jumps and no allocation.

use super::gridded::{Axis, Grid};
use super::limits::Limits;
use super::ungridded::UngriddedTable;

/// An index into [`Program::registers`].
pub(super) type Register = usize;

/// What a step computes. Arithmetic has variants of its own, since it is most of a model.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    Copy(Register),
    Add(Register, Register),
    Subtract(Register, Register),
    Multiply(Register, Register),
    Divide(Register, Register),
    Unary(fn(f64) -> f64, Register),
    Binary(fn(f64, f64) -> f64, Register, Register),
    Select {
        condition: Register,
        if_true: Register,
        if_false: Register,
    },
    Limit(Register, Limits),
    /// Finds an axis's input among its breakpoints, for every grid that has that axis. The step
    /// writes no register.
    Locate {
        axis: usize,
    },
    /// Looks up any grid.
    Gridded {
        grid: usize,
    },
    /// Looks up a grid whose one axis uses two breakpoints.
    Linear {
        grid: usize,
        axis: usize,
    },
    /// Looks up a grid whose two axes each use two breakpoints.
    Bilinear {
        grid: usize,
        rows: usize,
        columns: usize,
    },
    Ungridded {
        lookup: usize,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) target: Register,
    pub(super) operation: Operation,
}

/// One use of an ungridded table.
#[derive(Clone, Debug)]
pub(super) struct UngriddedLookup {
    pub(super) table: UngriddedTable,
    pub(super) inputs: Vec<Register>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    /// The variables come first, and then the literals and the intermediate results.
    pub(super) registers: Vec<f64>,
    pub(super) steps: Vec<Step>,
    pub(super) axes: Vec<Axis>,
    pub(super) grids: Vec<Grid>,
    pub(super) ungridded_lookups: Vec<UngriddedLookup>,
}

impl UngriddedLookup {
    fn value(&self, registers: &[f64]) -> f64 {
        let coordinate = |axis| self.inputs.get(axis).map_or(0.0, |&input| registers[input]);
        self.table.value(std::array::from_fn(coordinate).into())
    }
}

impl Program {
    pub(super) fn run(&mut self) {
        let registers = &mut self.registers[..];
        for &Step { target, operation } in &self.steps {
            registers[target] = match operation {
                Operation::Copy(a) => registers[a],
                Operation::Add(a, b) => registers[a] + registers[b],
                Operation::Subtract(a, b) => registers[a] - registers[b],
                Operation::Multiply(a, b) => registers[a] * registers[b],
                Operation::Divide(a, b) => registers[a] / registers[b],
                Operation::Unary(function, a) => function(registers[a]),
                Operation::Binary(function, a, b) => function(registers[a], registers[b]),
                Operation::Select { condition, if_true, if_false } => {
                    registers[if registers[condition] != 0.0 { if_true } else { if_false }]
                }
                Operation::Limit(a, limits) => limits.clamp(registers[a]),
                Operation::Locate { axis } => {
                    self.axes[axis].locate(registers);
                    continue;
                }
                Operation::Gridded { grid } => self.grids[grid].value(&self.axes),
                Operation::Linear { grid, axis } => self.grids[grid].linear(0, &self.axes[axis]),
                Operation::Bilinear { grid, rows, columns } => {
                    self.grids[grid].bilinear(&self.axes[rows], &self.axes[columns])
                }
                Operation::Ungridded { lookup } => self.ungridded_lookups[lookup].value(registers),
            };
        }
    }
}
