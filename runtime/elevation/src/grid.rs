//! Heights at even steps over a cell, or over one block of a cell.

use std::ops::RangeInclusive;

use crate::cell::{BLOCKS_PER_SIDE, Offset};

/// The number of steps from one edge of a cell to the other. Each axis has one post more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lattice {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

/// A position between two neighbouring posts on one axis.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    /// The index of the first of the two posts.
    pub(crate) index: usize,
    /// How far the position is from the first post to the second, from 0 to 1.
    fraction: f64,
}

impl Step {
    /// Finds the position that is a `share` of the way along an axis of `step_count` steps.
    pub(crate) fn at(share: f64, step_count: usize) -> Self {
        let position = share * step_count as f64;
        let index = (position as usize).min(step_count - 1);
        Self { index, fraction: position - index as f64 }
    }

    /// Interpolates between the values at the two posts.
    pub(crate) fn interpolate(self, first: f64, second: f64) -> f64 {
        first * (1.0 - self.fraction) + second * self.fraction
    }
}

/// The heights at a rectangle of a lattice's posts.
#[derive(Clone)]
pub(crate) struct Grid {
    pub(crate) lattice: Lattice,
    /// The row of the lattice at which the grid starts.
    first_row: usize,
    /// The column of the lattice at which the grid starts.
    first_column: usize,
    /// The number of posts in each row of the grid.
    pub(crate) width: usize,
    /// Heights above sea level, in rows from the north. While the grid is being made, a void is
    /// NaN.
    pub(crate) heights_m: Vec<f32>,
}

impl Grid {
    /// Makes the grid of a whole cell, in which every post is a void.
    pub(crate) fn of_voids(lattice: Lattice) -> Self {
        let width = lattice.columns + 1;
        let heights_m = vec![f32::NAN; width * (lattice.rows + 1)];
        Self { lattice, first_row: 0, first_column: 0, width, heights_m }
    }

    pub(crate) fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.heights_m[row * self.width..][..self.width]
    }

    /// Interpolates across the voids of each row, and then across rows that have only voids. A
    /// grid with no height at all is put at sea level.
    pub(crate) fn fill_voids(&mut self) {
        let mut void_rows = Vec::new();
        for (row, heights_m) in self.heights_m.chunks_mut(self.width).enumerate() {
            if heights_m.iter().all(|height_m| height_m.is_nan()) {
                void_rows.push(row);
            } else {
                fill_voids_in_row(heights_m);
            }
        }
        if void_rows.len() > self.lattice.rows {
            self.heights_m.fill(0.0);
            return;
        }
        for run in void_rows.chunk_by(|row, next| row + 1 == *next) {
            self.fill_void_rows(run);
        }
    }

    /// Fills consecutive rows from the rows on either side. At the grid's edge there is only one
    /// such row, which is repeated.
    fn fill_void_rows(&mut self, run: &[usize]) {
        let first_row = run[0];
        let last_row = run[run.len() - 1];
        let north_row = if first_row > 0 { first_row - 1 } else { last_row + 1 };
        let south_row = if last_row < self.lattice.rows { last_row + 1 } else { north_row };
        for (step, &row) in run.iter().enumerate() {
            let share = (step + 1) as f32 / (run.len() + 1) as f32;
            for column in 0..self.width {
                let north_m = self.heights_m[north_row * self.width + column];
                let south_m = self.heights_m[south_row * self.width + column];
                self.heights_m[row * self.width + column] = north_m + (south_m - north_m) * share;
            }
        }
    }

    /// Interpolates the height at a point, which must be in the part of the cell that the grid
    /// holds.
    pub(crate) fn height_m(&self, offset: Offset) -> f64 {
        let row_step = Step::at(1.0 - offset.north_deg, self.lattice.rows);
        let column_step = Step::at(offset.east_deg, self.lattice.columns);
        let height_in_row_m = |row: usize| {
            let start = (row - self.first_row) * self.width + column_step.index - self.first_column;
            let pair_m = &self.heights_m[start..][..2];
            column_step.interpolate(pair_m[0].into(), pair_m[1].into())
        };
        row_step.interpolate(height_in_row_m(row_step.index), height_in_row_m(row_step.index + 1))
    }

    /// Copies one block out of the grid of a whole cell.
    pub(crate) fn block(&self, block: usize) -> Self {
        // Blocks are counted from the south, and rows of posts from the north.
        let block_row = BLOCKS_PER_SIDE - 1 - block / BLOCKS_PER_SIDE;
        let rows = posts_of_block(block_row, self.lattice.rows);
        let columns = posts_of_block(block % BLOCKS_PER_SIDE, self.lattice.columns);
        let row_parts: Vec<_> =
            rows.clone().map(|row| &self.heights_m[row * self.width..][columns.clone()]).collect();
        Self {
            lattice: self.lattice,
            first_row: *rows.start(),
            first_column: *columns.start(),
            width: row_parts[0].len(),
            heights_m: row_parts.concat(),
        }
    }

    /// Resamples the grid of a whole cell, so that it has at most `max_rows` steps from north to
    /// south.
    pub(crate) fn downsampled(&self, max_rows: usize) -> Self {
        let stride = self.lattice.rows.div_ceil(max_rows);
        if stride == 1 {
            return self.clone();
        }
        let rows = self.lattice.rows.div_ceil(stride);
        let columns = self.lattice.columns.div_ceil(stride);
        let mut coarse = Self::of_voids(Lattice { rows, columns });
        for row in 0..=rows {
            let north_deg = 1.0 - row as f64 / rows as f64;
            for (column, height_m) in coarse.row_mut(row).iter_mut().enumerate() {
                let east_deg = column as f64 / columns as f64;
                *height_m = self.height_m(Offset { north_deg, east_deg }) as f32;
            }
        }
        coarse
    }

    /// Returns the memory that the heights take.
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.heights_m[..])
    }
}

/// Returns the posts of a block on an axis of `step_count` steps. There is one to spare at each
/// end, since rounding may put a point of the block just outside it.
fn posts_of_block(block_index: usize, step_count: usize) -> RangeInclusive<usize> {
    let first = block_index * step_count / BLOCKS_PER_SIDE;
    let last = ((block_index + 1) * step_count).div_ceil(BLOCKS_PER_SIDE);
    first.saturating_sub(1)..=(last + 1).min(step_count)
}

/// Interpolates across each run of voids. A run at an end of the row repeats the nearest height.
fn fill_voids_in_row(row_m: &mut [f32]) {
    let mut previous_known: Option<usize> = None;
    for known in 0..row_m.len() {
        if row_m[known].is_nan() {
            continue;
        }
        let first_void = previous_known.map_or(0, |previous| previous + 1);
        if first_void < known {
            let from_m = row_m[previous_known.unwrap_or(known)];
            let rise_per_step_m = (row_m[known] - from_m) / (known - first_void + 1) as f32;
            for (step, height_m) in row_m[first_void..known].iter_mut().enumerate() {
                *height_m = from_m + rise_per_step_m * (step + 1) as f32;
            }
        }
        previous_known = Some(known);
    }
    if let Some(last_known) = previous_known {
        let last_m = row_m[last_known];
        row_m[last_known..].fill(last_m);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn voids_are_interpolated_and_ends_are_extended() {
        const VOID: f32 = f32::NAN;
        let mut grid = Grid::of_voids(Lattice { rows: 3, columns: 5 });
        grid.row_mut(1).copy_from_slice(&[VOID, 10.0, VOID, VOID, 40.0, VOID]);
        grid.row_mut(3).fill(50.0);
        grid.fill_voids();
        assert_eq!(grid.row_mut(0), [10.0, 10.0, 20.0, 30.0, 40.0, 40.0]);
        assert_eq!(grid.row_mut(2), [30.0, 30.0, 35.0, 40.0, 45.0, 45.0]);
    }
}
