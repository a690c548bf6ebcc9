//! Cuts a program down to the steps that one use of it needs, and puts them in a quick order.

use super::program::{Operation, Program, Step};

impl Program {
    /// What a step writes. An axis counts as a register beyond the real ones.
    fn result(&self, step: &Step) -> usize {
        match step.operation {
            Operation::Locate(axis) => self.registers.len() + axis,
            _ => step.into,
        }
    }

    fn operands(&self, step: &Step) -> Vec<usize> {
        use Operation::*;
        match step.operation {
            Copy(a) | Unary(_, a) | Limit(a, _) => vec![a],
            Add(a, b) | Subtract(a, b) | Multiply(a, b) | Divide(a, b) | Binary(_, a, b) => {
                vec![a, b]
            }
            Select(a, b, c) => vec![a, b, c],
            Locate(axis) => vec![self.axes[axis].lookup.input],
            Grid(grid) | Line(grid, _) | Plane(grid, ..) => {
                self.grids[grid].axes.iter().map(|axis| self.registers.len() + axis).collect()
            }
            Cloud(cloud) => self.clouds[cloud].1.clone(),
        }
    }

    fn marks(&self, registers: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut marks = vec![false; self.registers.len() + self.axes.len()];
        registers.for_each(|register| marks[register] = true);
        marks
    }

    /// Drops the steps that no output needs. Says of each register whether it is needed.
    pub(super) fn keep_for(&mut self, outputs: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut needed = self.marks(outputs);
        for step in std::mem::take(&mut self.steps).into_iter().rev() {
            if needed[self.result(&step)] {
                self.operands(&step).into_iter().for_each(|operand| needed[operand] = true);
                self.steps.push(step);
            }
        }
        self.steps.reverse();
        needed
    }

    /// Runs now, and then drops, the steps that depend on none of `inputs`.
    pub(super) fn fold_constants(&mut self, inputs: impl Iterator<Item = usize>) {
        let (mut varies, mut kept) = (self.marks(inputs), Vec::new());
        for step in std::mem::take(&mut self.steps) {
            if self.operands(&step).into_iter().any(|operand| varies[operand]) {
                varies[self.result(&step)] = true;
                kept.push(step);
            } else {
                self.steps.push(step);
            }
        }
        self.run();
        self.steps = kept;
    }

    /// Puts steps that do not depend on each other side by side, so that the processor overlaps
    /// them. Each step has the same operands as before, so no result changes.
    pub(super) fn schedule(&mut self) {
        // For each register: the level of the step that last wrote it, and the highest that has used it.
        let mut written = vec![0; self.registers.len() + self.axes.len()];
        let mut used = written.clone();
        let mut levelled = Vec::new();
        for step in std::mem::take(&mut self.steps) {
            let (operands, result) = (self.operands(&step), self.result(&step));
            let after = operands.iter().map(|&operand| written[operand]);
            let level = 1 + after.fold(used[result], usize::max);
            for operand in operands {
                used[operand] = used[operand].max(level);
            }
            (written[result], used[result]) = (level, level);
            levelled.push((level, step));
        }
        levelled.sort_by_key(|&(level, _)| level);
        self.steps = levelled.into_iter().map(|(_, step)| step).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schedule_moves_no_write_ahead_of_a_step_that_reads_the_old_value() {
        use Operation::{Add, Limit, Multiply};
        let steps = [
            (1, Multiply(0, 0)),
            (2, Add(1, 0)),
            (0, Limit(0, [0.0, 1.0])),
            (3, Add(0, 0)),
            (5, Add(4, 4)),
        ];
        let mut program = Program {
            registers: vec![3.0, 0.0, 0.0, 0.0, 5.0, 0.0],
            steps: steps.map(|(into, operation)| Step { into, operation }).into(),
            ..Program::default()
        };
        program.schedule();
        program.run();
        let order: Vec<_> = program.steps.iter().map(|step| step.into).collect();
        assert_eq!(order, [1, 5, 2, 0, 3]);
        assert_eq!(program.registers, [1.0, 9.0, 12.0, 2.0, 5.0, 10.0]);
    }
}
