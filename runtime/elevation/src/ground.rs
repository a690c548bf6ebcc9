//! The ground of one cell, whether a tile covers it or not.

use crate::cell::Offset;
use crate::gap::Gap;
use crate::grid::Grid;

/// The ground of a cell, or of one of its blocks.
pub(crate) enum Ground {
    /// The heights come from files that cover the cell.
    Tile(Grid),
    /// No readable file covers the cell, so the heights come from its neighbours' edges.
    Gap(Gap),
}

impl Ground {
    /// Returns the height above sea level.
    pub(crate) fn height_m(&self, offset: Offset) -> f64 {
        match self {
            Self::Tile(grid) => grid.height_m(offset),
            Self::Gap(gap) => gap.height_m(offset),
        }
    }

    /// Returns the memory that the ground's grid takes. A gap has no grid.
    pub(crate) fn grid_bytes(&self) -> usize {
        match self {
            Self::Tile(grid) => grid.bytes(),
            Self::Gap(_) => 0,
        }
    }
}
