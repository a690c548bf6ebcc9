//! The ground of a cell that has no tile. It carries on the edges of the tiles around it.

use std::sync::Arc;

use crate::cell::Offset;
use crate::grid::{Grid, step_at};

/// A neighbour's edge is carried on this far. It has sunk to the far level one degree out.
const CARRIED_DEG: f64 = 0.5;

/// The heights round the edge of a tile.
pub(crate) struct Rim {
    /// From the west.
    north_m: Vec<f32>,
    south_m: Vec<f32>,
    /// From the south.
    west_m: Vec<f32>,
    east_m: Vec<f32>,
}

impl Rim {
    pub(crate) fn of(grid: &Grid) -> Self {
        let rows = || grid.heights_m.chunks(grid.width);
        Self {
            north_m: grid.heights_m[..grid.width].to_vec(),
            south_m: grid.heights_m[grid.heights_m.len() - grid.width..].to_vec(),
            west_m: rows().rev().map(|row| row[0]).collect(),
            east_m: rows().rev().map(|row| row[grid.width - 1]).collect(),
        }
    }
}

/// A tile beside the cell, or at one of its corners.
#[derive(Clone)]
pub(crate) struct Neighbour {
    /// Which way it lies: each is -1, 0 or 1.
    pub(crate) north: i32,
    pub(crate) east: i32,
    pub(crate) rim: Arc<Rim>,
}

impl Neighbour {
    fn distance_deg(&self, offset: Offset) -> f64 {
        let apart = |way: i32, deg: f64| match way {
            0 => 0.0,
            1 => 1.0 - deg,
            _ => deg,
        };
        libm::hypot(apart(self.north, offset.north_deg), apart(self.east, offset.east_deg))
    }

    /// At its nearest point.
    fn height_m(&self, offset: Offset) -> f64 {
        let along = (offset.east_deg - f64::from(self.east)).clamp(0.0, 1.0);
        let (edge_m, share) = match (self.north, self.east) {
            (1, _) => (&self.rim.south_m, along),
            (-1, _) => (&self.rim.north_m, along),
            (_, 1) => (&self.rim.west_m, offset.north_deg),
            _ => (&self.rim.east_m, offset.north_deg),
        };
        let (post, past) = step_at(share, edge_m.len() - 1);
        f64::from(edge_m[post]) * (1.0 - past) + f64::from(edge_m[post + 1]) * past
    }
}

/// A cell with no tile.
#[derive(Clone)]
pub(crate) struct Gap {
    /// One at a corner is left out if it adjoins one at a side, whose edge ends at that corner.
    pub(crate) neighbours: Vec<Neighbour>,
    /// The height far from any tile.
    pub(crate) far_m: f64,
}

impl Gap {
    /// The neighbours' heights, weighted by inverse distance. A weight is nothing one degree out,
    /// so the ground has no step between two such cells either.
    pub(crate) fn height_m(&self, offset: Offset) -> f64 {
        let mut nearest_deg = 1.0_f64;
        let mut weights = 0.0;
        let mut sum_m = 0.0;
        for neighbour in &self.neighbours {
            let distance_deg = neighbour.distance_deg(offset).clamp(1e-12, 1.0);
            let nearness = (1.0 - distance_deg) / distance_deg;
            let weight = (nearness * nearness) * (nearness * nearness);
            nearest_deg = nearest_deg.min(distance_deg);
            weights += weight;
            sum_m += weight * neighbour.height_m(offset);
        }
        if weights == 0.0 {
            return self.far_m;
        }
        let out = ((nearest_deg - CARRIED_DEG) / (1.0 - CARRIED_DEG)).max(0.0);
        let sunk = out * out * (3.0 - 2.0 * out);
        sum_m / weights * (1.0 - sunk) + self.far_m * sunk
    }
}
