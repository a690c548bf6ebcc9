//! The ground of a cell that has no tile. It extends the edges of the tiles around it.

use std::sync::Arc;

use crate::cell::{Cell, Offset};
use crate::grid::{Grid, Step};

/// A neighbour's edge is extended this far at its full height. One degree out, it has blended into
/// the fallback height.
const EXTENDED_DEG: f64 = 0.5;
/// Distances are kept above this, so that a point on a neighbour's edge has a finite weight.
const MIN_DISTANCE_DEG: f64 = 1e-12;

/// The way from a cell to one of the eight around it. Each part is -1, 0 or 1.
#[derive(Clone, Copy)]
struct Direction {
    north: i32,
    east: i32,
}

const SIDES: [Direction; 4] = [
    Direction { north: 1, east: 0 },
    Direction { north: -1, east: 0 },
    Direction { north: 0, east: 1 },
    Direction { north: 0, east: -1 },
];
const CORNERS: [Direction; 4] = [
    Direction { north: 1, east: 1 },
    Direction { north: 1, east: -1 },
    Direction { north: -1, east: 1 },
    Direction { north: -1, east: -1 },
];

/// The heights round the edge of a tile. The north and south edges run from the west, and the west
/// and east edges run from the south.
pub(crate) struct Rim {
    north_m: Vec<f32>,
    south_m: Vec<f32>,
    west_m: Vec<f32>,
    east_m: Vec<f32>,
}

impl Rim {
    pub(crate) fn of(grid: &Grid) -> Self {
        let rows_from_south = || grid.heights_m.chunks(grid.width).rev();
        Self {
            north_m: grid.heights_m[..grid.width].to_vec(),
            south_m: grid.heights_m[grid.heights_m.len() - grid.width..].to_vec(),
            west_m: rows_from_south().map(|row| row[0]).collect(),
            east_m: rows_from_south().map(|row| row[grid.width - 1]).collect(),
        }
    }
}

/// A tile beside a gap, or at one of its corners.
#[derive(Clone)]
struct Neighbour {
    direction: Direction,
    rim: Arc<Rim>,
}

impl Neighbour {
    /// Returns the distance from a point of the gap to the nearest point of the tile.
    fn distance_deg(&self, offset: Offset) -> f64 {
        let along_axis = |direction: i32, offset_deg: f64| match direction {
            0 => 0.0,
            1 => 1.0 - offset_deg,
            _ => offset_deg,
        };
        let north_deg = along_axis(self.direction.north, offset.north_deg);
        let east_deg = along_axis(self.direction.east, offset.east_deg);
        libm::hypot(north_deg, east_deg)
    }

    /// Returns the tile's height at its nearest point to a point of the gap.
    fn nearest_height_m(&self, offset: Offset) -> f64 {
        let share_from_west = (offset.east_deg - f64::from(self.direction.east)).clamp(0.0, 1.0);
        match self.direction {
            Direction { north: 1, .. } => height_along_m(&self.rim.south_m, share_from_west),
            Direction { north: -1, .. } => height_along_m(&self.rim.north_m, share_from_west),
            Direction { east: 1, .. } => height_along_m(&self.rim.west_m, offset.north_deg),
            _ => height_along_m(&self.rim.east_m, offset.north_deg),
        }
    }
}

/// Interpolates the height at a `share` of the way along an edge.
fn height_along_m(edge_m: &[f32], share: f64) -> f64 {
    let step = Step::at(share, edge_m.len() - 1);
    step.interpolate(edge_m[step.index].into(), edge_m[step.index + 1].into())
}

/// A cell with no tile.
#[derive(Clone)]
pub(crate) struct Gap {
    neighbours: Vec<Neighbour>,
    /// The ground's height above sea level, far from any tile.
    fallback_height_m: f64,
}

impl Gap {
    /// Makes the ground of `cell`. `rim_of` returns the rim of another cell, if that has a tile.
    pub(crate) fn new(
        cell: Cell,
        fallback_height_m: f64,
        rim_of: impl Fn(Cell) -> Option<Arc<Rim>>,
    ) -> Self {
        let neighbour_towards = |direction: Direction| {
            let rim = rim_of(cell.moved(direction.north, direction.east))?;
            Some(Neighbour { direction, rim })
        };
        let mut neighbours: Vec<_> = SIDES.into_iter().filter_map(neighbour_towards).collect();
        let side_count = neighbours.len();
        for corner in CORNERS {
            // The edge of a tile at an adjoining side ends at this corner, and so stands for it.
            let adjoins_side = neighbours[..side_count].iter().any(|side| {
                side.direction.north == corner.north || side.direction.east == corner.east
            });
            if !adjoins_side && let Some(neighbour) = neighbour_towards(corner) {
                neighbours.push(neighbour);
            }
        }
        Self { neighbours, fallback_height_m }
    }

    /// Returns the mean of the neighbours' heights, weighted by inverse distance. A weight is zero
    /// one degree out, so the ground has no step between two gaps either.
    pub(crate) fn height_m(&self, offset: Offset) -> f64 {
        let mut nearest_deg = 1.0_f64;
        let mut weight_sum = 0.0;
        let mut weighted_sum_m = 0.0;
        for neighbour in &self.neighbours {
            let distance_deg = neighbour.distance_deg(offset).clamp(MIN_DISTANCE_DEG, 1.0);
            let nearness = (1.0 - distance_deg) / distance_deg;
            let weight = (nearness * nearness) * (nearness * nearness);
            nearest_deg = nearest_deg.min(distance_deg);
            weight_sum += weight;
            weighted_sum_m += weight * neighbour.nearest_height_m(offset);
        }
        if weight_sum == 0.0 {
            return self.fallback_height_m;
        }
        let linear_share = ((nearest_deg - EXTENDED_DEG) / (1.0 - EXTENDED_DEG)).max(0.0);
        let fallback_share = linear_share * linear_share * (3.0 - 2.0 * linear_share);
        weighted_sum_m / weight_sum * (1.0 - fallback_share)
            + self.fallback_height_m * fallback_share
    }
}
