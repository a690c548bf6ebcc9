//! A cell as a display keeps it: in full near the eye, and downsampled further off.

use std::collections::BTreeMap;

use ironbird_world::elevation::{HeightRange, Location};

use crate::cell::{BlockSet, Cell, Offset};
use crate::grid::Grid;
use crate::ground::Ground;

/// Within this distance of the eye, every post is kept.
pub(crate) const EXACT_RADIUS_M: f64 = 12_000.0;
/// A cell within this distance of the eye keeps [`NEAR_ROWS`], and any other keeps [`FAR_ROWS`].
const NEAR_RADIUS_M: f64 = 40_000.0;
const NEAR_ROWS: usize = 1200;
const FAR_ROWS: usize = 400;

/// How much of a cell is kept.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct LevelOfDetail {
    /// The whole cell is downsampled to at most this many steps from north to south.
    max_rows: usize,
    /// These blocks keep every post as well.
    exact_blocks: BlockSet,
}

impl LevelOfDetail {
    pub(crate) fn seen_from(eye: Location, cell: Cell) -> Self {
        let max_rows = if cell.distance_m(eye) < NEAR_RADIUS_M { NEAR_ROWS } else { FAR_ROWS };
        // Near a pole, one cell may be listed twice.
        let exact_blocks = Cell::blocks_around(eye, EXACT_RADIUS_M)
            .filter(|near| near.cell == cell)
            .map(|near| near.blocks)
            .fold(BlockSet::default(), BlockSet::union);
        Self { max_rows, exact_blocks }
    }
}

/// The ground of one cell, at one level of detail.
pub(crate) struct VisibleCell {
    detail: LevelOfDetail,
    /// The whole cell, which may be downsampled.
    whole: Ground,
    /// Whether `whole` has every post that the files have.
    is_whole_exact: bool,
    /// The grids of the blocks near the eye, if `whole` is downsampled.
    exact_blocks: BTreeMap<usize, Grid>,
    /// Bounds on the cell's heights, which also take in sea level.
    pub(crate) range: HeightRange,
}

impl VisibleCell {
    pub(crate) fn new(ground: Ground, detail: LevelOfDetail) -> Self {
        let Ground::Tile(grid) = ground else {
            return Self {
                detail,
                whole: ground,
                is_whole_exact: true,
                exact_blocks: BTreeMap::new(),
                // A gap needs no range, as it is no higher or lower than the tiles beside it.
                range: HeightRange::default(),
            };
        };
        let is_whole_exact = grid.lattice.rows <= detail.max_rows;
        let blocks_to_keep = if is_whole_exact { BlockSet::default() } else { detail.exact_blocks };
        Self {
            detail,
            is_whole_exact,
            exact_blocks: blocks_to_keep.iter().map(|block| (block, grid.block(block))).collect(),
            range: range_with_sea_level(&grid),
            whole: Ground::Tile(grid.downsampled(detail.max_rows)),
        }
    }

    /// Whether reading the cell again at the `wanted` detail would add nothing and free nothing.
    pub(crate) fn satisfies(&self, wanted: LevelOfDetail) -> bool {
        if matches!(self.whole, Ground::Gap(_)) {
            return true;
        }
        let has_exact_blocks =
            self.is_whole_exact || self.detail.exact_blocks.contains_all(wanted.exact_blocks);
        has_exact_blocks && self.detail.max_rows == wanted.max_rows
    }

    pub(crate) fn height_m(&self, offset: Offset) -> f64 {
        match self.exact_blocks.get(&offset.block()) {
            Some(grid) => grid.height_m(offset),
            None => self.whole.height_m(offset),
        }
    }

    /// Returns the memory that the cell's grids take.
    pub(crate) fn bytes(&self) -> usize {
        self.whole.grid_bytes() + self.exact_blocks.values().map(Grid::bytes).sum::<usize>()
    }
}

fn range_with_sea_level(grid: &Grid) -> HeightRange {
    let mut min_m = 0.0_f32;
    let mut max_m = 0.0_f32;
    for &height_m in &grid.heights_m {
        min_m = min_m.min(height_m);
        max_m = max_m.max(height_m);
    }
    HeightRange { min_m: min_m.into(), max_m: max_m.into() }
}
