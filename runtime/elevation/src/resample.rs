//! Puts the rows of a file onto a cell's lattice, as they are decoded.

use std::ops::Range;

use crate::cell::Cell;
use crate::grid::Grid;
use crate::source::Layout;

/// A post of the lattice that is this close to one of the file's, in steps, is that post. Writers
/// round their coordinates.
const SNAP: f64 = 2e-3;

/// Where a post of the lattice falls between two of the file's.
#[derive(Clone, Copy)]
struct Between {
    post: usize,
    before: usize,
    /// The same as `before`, if it falls on that.
    after: usize,
    share: f32,
}

impl Between {
    /// For those of the lattice's `steps + 1` posts that the file covers. The cell's edge is
    /// `start_deg` past the first of the file's `count` posts. Each of those stands for half a step
    /// on either side.
    fn all(steps: usize, start_deg: f64, step_deg: f64, count: usize) -> Vec<Self> {
        let last = (count - 1) as f64;
        let place = |post: usize| {
            let along = (start_deg + post as f64 / steps as f64) / step_deg;
            if !(-0.5 - SNAP..=last + 0.5 + SNAP).contains(&along) {
                return None;
            }
            let is_on_post = (along - along.round()).abs() < SNAP;
            let along = if is_on_post { along.round() } else { along }.clamp(0.0, last);
            let share = along.fract() as f32;
            Some(Self { post, before: along as usize, after: along.ceil() as usize, share })
        };
        (0..=steps).filter_map(place).collect()
    }

    fn span(all: &[Self]) -> Range<usize> {
        all.first().map_or(0, |first| first.before)..all.last().map_or(0, |last| last.after + 1)
    }

    fn mix(&self, before_m: f32, after_m: f32) -> f32 {
        before_m + (after_m - before_m) * self.share
    }
}

/// Fills those voids of a grid that one file covers.
pub(crate) struct Resampler<'a> {
    grid: &'a mut Grid,
    rows: Vec<Between>,
    columns: Vec<Between>,
    /// How many of `rows` have been filled.
    done: usize,
    /// The file's last two rows, at the lattice's columns.
    previous_m: Vec<f32>,
    current_m: Vec<f32>,
}

impl<'a> Resampler<'a> {
    /// `None` if the file covers no void.
    pub(crate) fn new(grid: &'a mut Grid, cell: Cell, layout: &Layout) -> Option<Self> {
        let down_deg = layout.north_deg - f64::from(cell.south_deg + 1);
        let rows = Between::all(grid.lattice.rows, down_deg, layout.row_step_deg, layout.rows);
        let right_deg = f64::from(cell.west_deg) - layout.west_deg;
        let columns =
            Between::all(grid.lattice.columns, right_deg, layout.column_step_deg, layout.columns);
        let covers_void = rows.iter().any(|row| {
            let heights_m = grid.row_mut(row.post);
            columns.iter().any(|column| heights_m[column.post].is_nan())
        });
        let blank = vec![f32::NAN; columns.len()];
        covers_void.then(|| Self {
            grid,
            rows,
            columns,
            done: 0,
            previous_m: blank.clone(),
            current_m: blank,
        })
    }

    /// Those of the file's rows that it needs.
    pub(crate) fn rows(&self) -> Range<usize> {
        Between::span(&self.rows)
    }

    /// Those of the file's columns that it needs.
    pub(crate) fn columns(&self) -> Range<usize> {
        Between::span(&self.columns)
    }

    /// Takes [`Self::columns`] of each of [`Self::rows`], in order.
    pub(crate) fn take_row(&mut self, row: usize, heights_m: &[f32]) {
        if self.rows.get(self.done).is_none_or(|next| row < next.before) {
            return;
        }
        let first = self.columns().start;
        std::mem::swap(&mut self.previous_m, &mut self.current_m);
        for (height_m, column) in self.current_m.iter_mut().zip(&self.columns) {
            *height_m =
                column.mix(heights_m[column.before - first], heights_m[column.after - first]);
        }
        while let Some(next) = self.rows.get(self.done).filter(|next| next.after == row) {
            let above_m = if next.before == row { &self.current_m } else { &self.previous_m };
            let posts_m = &mut self.grid.row_mut(next.post)[self.columns[0].post..];
            for ((post_m, above_m), below_m) in posts_m.iter_mut().zip(above_m).zip(&self.current_m)
            {
                if post_m.is_nan() {
                    *post_m = next.mix(*above_m, *below_m);
                }
            }
            self.done += 1;
        }
    }
}
