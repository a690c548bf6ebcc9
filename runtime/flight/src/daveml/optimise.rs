//! Cuts a program down to the steps that one use of it needs, and puts them in a quick order.
//!
//! Each step reads some locations and writes one. A location is a register, or the search result of
//! an axis. The axes are numbered after the registers.

use super::program::{Operation, Program, Register, Step};

struct ScheduledStep {
    /// The step depends only on steps of lower levels.
    level: usize,
    step: Step,
}

impl Program {
    /// Drops the steps that no output needs. Says of each register whether it is needed.
    pub(super) fn prune(&mut self, outputs: impl Iterator<Item = Register>) -> Vec<bool> {
        let mut is_needed = self.location_flags(outputs);
        for step in std::mem::take(&mut self.steps).into_iter().rev() {
            if is_needed[self.written_by(&step)] {
                for location in self.read_by(&step) {
                    is_needed[location] = true;
                }
                self.steps.push(step);
            }
        }
        self.steps.reverse();
        is_needed
    }

    /// Runs now, and then drops, the steps that depend on none of `inputs`.
    pub(super) fn fold_constants(&mut self, inputs: impl Iterator<Item = Register>) {
        let mut varies = self.location_flags(inputs);
        let mut constant_steps = Vec::new();
        let mut varying_steps = Vec::new();
        for &step in &self.steps {
            if self.read_by(&step).into_iter().any(|location| varies[location]) {
                varies[self.written_by(&step)] = true;
                varying_steps.push(step);
            } else {
                constant_steps.push(step);
            }
        }
        self.steps = constant_steps;
        self.run();
        self.steps = varying_steps;
    }

    /// Puts steps that do not depend on each other side by side, so that the processor overlaps
    /// them. Each step has the same operands as before, so no result changes.
    pub(super) fn schedule(&mut self) {
        // For each location, these are the level that last wrote it and the highest that has used it.
        let mut write_levels = vec![0; self.location_count()];
        let mut use_levels = vec![0; self.location_count()];
        let mut scheduled = Vec::new();
        for &step in &self.steps {
            let read = self.read_by(&step);
            let written = self.written_by(&step);
            let operand_levels = read.iter().map(|&location| write_levels[location]);
            let level = 1 + operand_levels.fold(use_levels[written], usize::max);
            for location in read {
                use_levels[location] = use_levels[location].max(level);
            }
            write_levels[written] = level;
            use_levels[written] = level;
            scheduled.push(ScheduledStep { level, step });
        }
        scheduled.sort_by_key(|entry| entry.level);
        self.steps = scheduled.into_iter().map(|entry| entry.step).collect();
    }

    fn location_count(&self) -> usize {
        self.registers.len() + self.axes.len()
    }

    fn axis_location(&self, axis: usize) -> usize {
        self.registers.len() + axis
    }

    /// A flag for each location, which is set for these registers.
    fn location_flags(&self, registers: impl Iterator<Item = Register>) -> Vec<bool> {
        let mut flags = vec![false; self.location_count()];
        for register in registers {
            flags[register] = true;
        }
        flags
    }

    fn written_by(&self, step: &Step) -> usize {
        match step.operation {
            Operation::Locate { axis } => self.axis_location(axis),
            _ => step.target,
        }
    }

    fn read_by(&self, step: &Step) -> Vec<usize> {
        use Operation::*;
        match step.operation {
            Copy(a) | Unary(_, a) | Limit(a, _) => vec![a],
            Add(a, b) | Subtract(a, b) | Multiply(a, b) | Divide(a, b) | Binary(_, a, b) => {
                vec![a, b]
            }
            Select { condition, if_true, if_false } => vec![condition, if_true, if_false],
            Locate { axis } => vec![self.axes[axis].spec.input],
            Gridded { grid } | Linear { grid, .. } | Bilinear { grid, .. } => {
                self.grids[grid].axes.iter().map(|&axis| self.axis_location(axis)).collect()
            }
            Ungridded { lookup } => self.ungridded_lookups[lookup].inputs.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::daveml::limits::Limits;

    #[test]
    fn schedule_moves_no_write_ahead_of_a_step_that_reads_the_old_value() {
        use Operation::{Add, Limit, Multiply};
        let mut program = Program {
            registers: vec![3.0, 0.0, 0.0, 0.0, 5.0, 0.0],
            steps: vec![
                Step { target: 1, operation: Multiply(0, 0) },
                Step { target: 2, operation: Add(1, 0) },
                Step { target: 0, operation: Limit(0, Limits { min: 0.0, max: 1.0 }) },
                Step { target: 3, operation: Add(0, 0) },
                Step { target: 5, operation: Add(4, 4) },
            ],
            ..Program::default()
        };
        program.schedule();
        program.run();
        let order: Vec<_> = program.steps.iter().map(|step| step.target).collect();
        assert_eq!(order, [1, 5, 2, 0, 3]);
        assert_eq!(program.registers, [1.0, 9.0, 12.0, 2.0, 5.0, 10.0]);
    }
}
