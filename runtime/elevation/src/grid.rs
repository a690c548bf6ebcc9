//! Heights at even steps over a cell, or over a part of one.

use std::ops::RangeInclusive;

use crate::cell::{BLOCKS_ACROSS, Offset};

/// How many steps there are from one edge of a cell to the other. There is one post more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lattice {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

/// Metres above sea level, in rows from the north. While it is being made, a void is NaN.
#[derive(Clone)]
pub(crate) struct Grid {
    pub(crate) lattice: Lattice,
    /// The posts of the lattice that it holds.
    first_row: usize,
    first_column: usize,
    pub(crate) width: usize,
    pub(crate) heights_m: Vec<f32>,
}

/// The step that a share of the way falls in, and how far through that step it is.
pub(crate) fn step_at(share: f64, steps: usize) -> (usize, f64) {
    let along = share * steps as f64;
    let step = (along as usize).min(steps - 1);
    (step, along - step as f64)
}

/// Joins the heights on either side of each void, and carries on those at the ends. False if the
/// row has only voids.
fn bridge_voids(row: &mut [f32]) -> bool {
    let mut before: Option<usize> = None;
    for after in 0..row.len() {
        if row[after].is_nan() {
            continue;
        }
        let first = before.map_or(0, |before| before + 1);
        if first < after {
            let from_m = row[before.unwrap_or(after)];
            let rise_m = (row[after] - from_m) / (after - first + 1) as f32;
            for (step, height_m) in row[first..after].iter_mut().enumerate() {
                *height_m = from_m + rise_m * (step + 1) as f32;
            }
        }
        before = Some(after);
    }
    let Some(last) = before else { return false };
    let last_m = row[last];
    row[last..].fill(last_m);
    true
}

impl Grid {
    /// A whole cell of voids.
    pub(crate) fn void(lattice: Lattice) -> Self {
        let width = lattice.columns + 1;
        let heights_m = vec![f32::NAN; width * (lattice.rows + 1)];
        Self { lattice, first_row: 0, first_column: 0, width, heights_m }
    }

    pub(crate) fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.heights_m[row * self.width..][..self.width]
    }

    /// Bridges voids along each row, and then rows of voids along each column.
    pub(crate) fn fill_voids(&mut self) {
        let filled = self.heights_m.chunks_mut(self.width).map(bridge_voids);
        let empty_rows: Vec<_> =
            filled.enumerate().filter(|(_, is_filled)| !is_filled).map(|(row, _)| row).collect();
        if empty_rows.len() > self.lattice.rows {
            return self.heights_m.fill(0.0);
        }
        for run in empty_rows.chunk_by(|one, next| one + 1 == *next) {
            let after = Some(run[run.len() - 1] + 1).filter(|&row| row <= self.lattice.rows);
            let before = run[0].checked_sub(1);
            let (Some(from), Some(to)) = (before.or(after), after.or(before)) else { continue };
            for (step, &row) in run.iter().enumerate() {
                let share = (step + 1) as f32 / (run.len() + 1) as f32;
                for column in 0..self.width {
                    let [from_m, to_m] =
                        [from, to].map(|row| self.heights_m[row * self.width + column]);
                    self.heights_m[row * self.width + column] = from_m + (to_m - from_m) * share;
                }
            }
        }
    }

    /// The point must be in the part that it holds.
    pub(crate) fn height_m(&self, offset: Offset) -> f64 {
        let (row, down) = step_at(1.0 - offset.north_deg, self.lattice.rows);
        let (column, right) = step_at(offset.east_deg, self.lattice.columns);
        let across = |row: usize| {
            let first = (row - self.first_row) * self.width + column - self.first_column;
            let pair = &self.heights_m[first..][..2];
            f64::from(pair[0]) * (1.0 - right) + f64::from(pair[1]) * right
        };
        across(row) * (1.0 - down) + across(row + 1) * down
    }

    /// One block of a whole cell. It has a post to spare all round, for rounding errors.
    pub(crate) fn block(&self, block: usize) -> Self {
        let posts = |index: usize, steps: usize| -> RangeInclusive<usize> {
            let last = ((index + 1) * steps).div_ceil(BLOCKS_ACROSS) + 1;
            (index * steps / BLOCKS_ACROSS).saturating_sub(1)..=last.min(steps)
        };
        let rows = posts(BLOCKS_ACROSS - 1 - block / BLOCKS_ACROSS, self.lattice.rows);
        let columns = posts(block % BLOCKS_ACROSS, self.lattice.columns);
        let parts: Vec<_> =
            rows.clone().map(|row| &self.heights_m[row * self.width..][columns.clone()]).collect();
        Self {
            lattice: self.lattice,
            first_row: *rows.start(),
            first_column: *columns.start(),
            width: parts[0].len(),
            heights_m: parts.concat(),
        }
    }

    /// A whole cell with no more than `most_rows` steps from north to south.
    pub(crate) fn thinned(&self, most_rows: usize) -> Self {
        let stride = self.lattice.rows.div_ceil(most_rows);
        if stride == 1 {
            return self.clone();
        }
        let rows = self.lattice.rows.div_ceil(stride);
        let columns = self.lattice.columns.div_ceil(stride);
        let mut thinned = Self::void(Lattice { rows, columns });
        for row in 0..=rows {
            let north_deg = 1.0 - row as f64 / rows as f64;
            for (column, height_m) in thinned.row_mut(row).iter_mut().enumerate() {
                let east_deg = column as f64 / columns as f64;
                *height_m = self.height_m(Offset { north_deg, east_deg }) as f32;
            }
        }
        thinned
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.heights_m[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn voids_are_bridged_and_ends_are_carried_on() {
        const VOID: f32 = f32::NAN;
        let mut grid = Grid::void(Lattice { rows: 3, columns: 5 });
        grid.row_mut(1).copy_from_slice(&[VOID, 10.0, VOID, VOID, 40.0, VOID]);
        grid.row_mut(3).fill(50.0);
        grid.fill_voids();
        assert_eq!(grid.row_mut(0), [10.0, 10.0, 20.0, 30.0, 40.0, 40.0]);
        assert_eq!(grid.row_mut(2), [30.0, 30.0, 35.0, 40.0, 45.0, 45.0]);
    }
}
