//! Works out which cells a file covers, and which of several files is the best for a cell.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::cell::Cell;
use crate::grid::Lattice;
use crate::layout::Layout;
use crate::source::Source;

/// This many steps to a degree are one arc-second each. Finer files are sampled at that spacing.
const MAX_STEPS_PER_DEGREE: usize = 3600;
/// Nearer to a pole than this latitude, columns are thinned until they are about as far apart as
/// rows.
const POLAR_LATITUDE_DEG: i32 = 85;
/// Tiles overlap their neighbours by up to this much, and do not thereby cover them.
const MAX_OVERLAP_DEG: f64 = 0.002;

/// A file, as it lies on one cell.
pub(crate) struct Placement {
    pub(crate) cell: Cell,
    pub(crate) source: Arc<Source>,
    /// The file's layout, moved by whole turns to the cell's longitude.
    pub(crate) layout: Layout,
    /// The share of the cell that the file covers. It is 0 if the file only meets the cell's edge.
    coverage: f64,
}

/// How good a file is for a cell. The fields are compared in order, and greater is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    covers_cell: bool,
    rows_per_degree: usize,
    coverage_percent: u8,
}

impl Placement {
    /// Returns a placement for each cell that `source` covers or meets.
    pub(crate) fn all_of(source: Source) -> Vec<Self> {
        let layout = source.layout;
        let source = Arc::new(source);
        let column_overlaps = overlaps(layout.longitudes_deg(), layout.column_step_deg);
        let mut placements = Vec::new();
        for row in overlaps(layout.latitudes_deg(), layout.row_step_deg) {
            for column in &column_overlaps {
                let cell = Cell::new(row.cell_edge_deg, column.cell_edge_deg);
                let whole_turns_deg = f64::from(cell.west_deg - column.cell_edge_deg);
                placements.push(Self {
                    cell,
                    source: source.clone(),
                    layout: Layout { west_deg: layout.west_deg + whole_turns_deg, ..layout },
                    coverage: row.covered_deg * column.covered_deg,
                });
            }
        }
        placements
    }

    /// Whether the file covers some of the cell, and does not only meet its edge.
    pub(crate) fn covers_cell(&self) -> bool {
        self.coverage > 0.0
    }

    pub(crate) fn rank(&self) -> Rank {
        Rank {
            covers_cell: self.covers_cell(),
            rows_per_degree: steps_per_degree(self.layout.row_step_deg),
            coverage_percent: (self.coverage * 100.0).round() as u8,
        }
    }

    /// Returns the lattice that the cell has if this file is its best.
    pub(crate) fn lattice(&self) -> Lattice {
        let rows = steps_per_degree(self.layout.row_step_deg);
        let mut columns = steps_per_degree(self.layout.column_step_deg);
        let lower_latitude_deg = self.cell.south_deg.abs().min(self.cell.north_deg().abs());
        if lower_latitude_deg >= POLAR_LATITUDE_DEG {
            let width_over_height = libm::cos(f64::from(lower_latitude_deg).to_radians());
            columns = columns.min((rows as f64 * width_over_height).ceil() as usize);
        }
        Lattice { rows, columns }
    }
}

/// How much of one row or one column of cells a file covers.
struct Overlap {
    /// The south edge of the row, or the west edge of the column.
    cell_edge_deg: i32,
    covered_deg: f64,
}

/// Returns the overlap with each row or column of cells that a file's posts meet along one axis.
fn overlaps(posts_deg: RangeInclusive<f64>, step_deg: f64) -> Vec<Overlap> {
    let first_deg = *posts_deg.start();
    let last_deg = *posts_deg.end();
    let min_covered_deg = MAX_OVERLAP_DEG.min((last_deg - first_deg) / 2.0);
    // A post stands for half a step on either side of it.
    let margin_deg = (step_deg / 2.0).min(1.0);
    let first_edge_deg = (first_deg - margin_deg).floor() as i32;
    let last_edge_deg = (last_deg + margin_deg).floor() as i32;

    let mut overlaps = Vec::new();
    for cell_edge_deg in first_edge_deg..=last_edge_deg {
        let shared_deg =
            last_deg.min(f64::from(cell_edge_deg + 1)) - first_deg.max(f64::from(cell_edge_deg));
        let covered_deg = if shared_deg < min_covered_deg { 0.0 } else { shared_deg };
        overlaps.push(Overlap { cell_edge_deg, covered_deg });
    }
    overlaps
}

fn steps_per_degree(step_deg: f64) -> usize {
    ((1.0 / step_deg).round() as usize).clamp(1, MAX_STEPS_PER_DEGREE)
}
