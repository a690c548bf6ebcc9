//! Resamples the rows of a file onto a cell's lattice, as they are decoded.

use std::ops::Range;

use crate::cell::Cell;
use crate::grid::Grid;
use crate::layout::Layout;

/// A post of the lattice that is within this share of a step from one of the file's posts takes
/// that post's height, because writers round their coordinates.
const SNAP_STEPS: f64 = 2e-3;

/// Says how one post of the lattice is interpolated from two of the file's, on one axis.
#[derive(Clone, Copy)]
struct Sample {
    lattice_post: usize,
    file_post_before: usize,
    /// This is the same as `file_post_before` if the lattice's post falls on that one.
    file_post_after: usize,
    /// How far the lattice's post is from the one before to the one after, from 0 to 1.
    fraction: f32,
}

impl Sample {
    fn interpolate(&self, before_m: f32, after_m: f32) -> f32 {
        before_m + (after_m - before_m) * self.fraction
    }
}

/// A file's posts along one axis, and where a cell starts among them.
struct FileAxis {
    post_count: usize,
    step_deg: f64,
    /// How far the cell's edge is past the file's first post.
    cell_edge_deg: f64,
}

impl FileAxis {
    /// Returns a sample for each of the lattice's `lattice_steps + 1` posts that the file covers.
    /// Each of the file's posts covers half a step on either side.
    fn samples(&self, lattice_steps: usize) -> Vec<Sample> {
        let last_post = (self.post_count - 1) as f64;
        let covered = -0.5 - SNAP_STEPS..=last_post + 0.5 + SNAP_STEPS;
        let mut samples = Vec::new();
        for lattice_post in 0..=lattice_steps {
            let from_first_post_deg =
                self.cell_edge_deg + lattice_post as f64 / lattice_steps as f64;
            let exact_position = from_first_post_deg / self.step_deg;
            if !covered.contains(&exact_position) {
                continue;
            }
            let position = snap_to_post(exact_position).clamp(0.0, last_post);
            samples.push(Sample {
                lattice_post,
                file_post_before: position as usize,
                file_post_after: position.ceil() as usize,
                fraction: position.fract() as f32,
            });
        }
        samples
    }
}

fn snap_to_post(position: f64) -> f64 {
    let nearest_post = position.round();
    if (position - nearest_post).abs() < SNAP_STEPS { nearest_post } else { position }
}

/// Returns the file's posts that `samples` read.
fn file_posts(samples: &[Sample]) -> Range<usize> {
    let start = samples.first().map_or(0, |first| first.file_post_before);
    let end = samples.last().map_or(0, |last| last.file_post_after + 1);
    start..end
}

/// Fills those voids of a grid that one file covers.
pub(crate) struct Resampler<'a> {
    grid: &'a mut Grid,
    row_samples: Vec<Sample>,
    column_samples: Vec<Sample>,
    /// How many of `row_samples` have been filled.
    filled_row_count: usize,
    /// The file's row before `current_row_m`, at the lattice's columns.
    previous_row_m: Vec<f32>,
    /// The file's latest row, at the lattice's columns.
    current_row_m: Vec<f32>,
}

impl<'a> Resampler<'a> {
    /// Returns `None` if the file covers no void, and so need not be read.
    pub(crate) fn new(grid: &'a mut Grid, cell: Cell, layout: &Layout) -> Option<Self> {
        let southward = FileAxis {
            post_count: layout.rows,
            step_deg: layout.row_step_deg,
            cell_edge_deg: layout.north_deg - f64::from(cell.north_deg()),
        };
        let eastward = FileAxis {
            post_count: layout.columns,
            step_deg: layout.column_step_deg,
            cell_edge_deg: f64::from(cell.west_deg) - layout.west_deg,
        };
        let row_samples = southward.samples(grid.lattice.rows);
        let column_samples = eastward.samples(grid.lattice.columns);
        let covers_void = row_samples.iter().any(|row| {
            let heights_m = grid.row_mut(row.lattice_post);
            column_samples.iter().any(|column| heights_m[column.lattice_post].is_nan())
        });
        if !covers_void {
            return None;
        }
        let void_row_m = vec![f32::NAN; column_samples.len()];
        Some(Self {
            grid,
            row_samples,
            column_samples,
            filled_row_count: 0,
            previous_row_m: void_row_m.clone(),
            current_row_m: void_row_m,
        })
    }

    /// Returns the file's rows that the resampler needs.
    pub(crate) fn needed_rows(&self) -> Range<usize> {
        file_posts(&self.row_samples)
    }

    /// Returns the file's columns that the resampler needs.
    pub(crate) fn needed_columns(&self) -> Range<usize> {
        file_posts(&self.column_samples)
    }

    /// Takes the needed columns of one of the file's rows. Every needed row must come, in order.
    /// Other rows are ignored.
    pub(crate) fn push_row(&mut self, file_row: usize, heights_m: &[f32]) {
        let Some(next_sample) = self.row_samples.get(self.filled_row_count) else { return };
        if file_row < next_sample.file_post_before {
            return;
        }
        std::mem::swap(&mut self.previous_row_m, &mut self.current_row_m);
        let first_column = self.needed_columns().start;
        for (height_m, column) in self.current_row_m.iter_mut().zip(&self.column_samples) {
            let west_m = heights_m[column.file_post_before - first_column];
            let east_m = heights_m[column.file_post_after - first_column];
            *height_m = column.interpolate(west_m, east_m);
        }
        while let Some(&row) = self.row_samples.get(self.filled_row_count)
            && row.file_post_after == file_row
        {
            self.fill_lattice_row(row);
            self.filled_row_count += 1;
        }
    }

    /// Fills the voids of a row of the lattice that lies on the file's latest row, or just before
    /// it.
    fn fill_lattice_row(&mut self, row: Sample) {
        let is_on_file_row = row.file_post_before == row.file_post_after;
        let north_row_m = if is_on_file_row { &self.current_row_m } else { &self.previous_row_m };
        let first_post = self.column_samples[0].lattice_post;
        let posts_m = &mut self.grid.row_mut(row.lattice_post)[first_post..];
        let file_heights_m = north_row_m.iter().zip(&self.current_row_m);
        for (post_m, (&north_m, &south_m)) in posts_m.iter_mut().zip(file_heights_m) {
            if post_m.is_nan() {
                *post_m = row.interpolate(north_m, south_m);
            }
        }
    }
}
