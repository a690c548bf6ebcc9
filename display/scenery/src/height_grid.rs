//! Samples the ground of a tile on a square grid, and interpolates in such grids.

use std::ops::{Add, Mul};

use glam::{DVec2, DVec3};
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;

use crate::tile::Tile;

/// The ground of a tile at even steps. There is a margin of one point beyond each edge, so that
/// every point of the tile has four neighbours.
pub(crate) struct HeightGrid {
    /// The number of points from edge to edge, without the margin.
    pub(crate) side: usize,
    ground: Vec<Vertical>,
    /// The same points in Earth-centred axes, from the origin that the grid was sampled with.
    positions_m: Vec<DVec3>,
}

impl HeightGrid {
    pub(crate) fn sample(tile: Tile, terrain: &Terrain, side: usize, origin_ecef_m: DVec3) -> Self {
        // A point on the diagonal gives the coordinates of a whole column and a whole row, which
        // saves two tangents for each other point.
        let diagonal: Vec<_> = (0..side + 2)
            .map(|step| tile.on_cube(DVec2::splat((step as f64 - 1.0) / (side - 1) as f64)))
            .collect();
        let mut ground = Vec::with_capacity(diagonal.len() * diagonal.len());
        for row in &diagonal {
            for column in &diagonal {
                ground.push(tile.ground(DVec2::new(column.x, row.y), terrain));
            }
        }
        let positions_m = ground.iter().map(|point| point.to_ecef() - origin_ecef_m).collect();
        Self { side, ground, positions_m }
    }

    #[inline]
    fn index(&self, x: usize, y: usize) -> usize {
        index_within_border(self.side, x, y)
    }

    #[inline]
    pub(crate) fn ground(&self, x: usize, y: usize) -> Vertical {
        self.ground[self.index(x, y)]
    }

    #[inline]
    pub(crate) fn position_m(&self, x: usize, y: usize) -> DVec3 {
        self.positions_m[self.index(x, y)]
    }

    /// Returns the ground's unit normal, by central differences.
    #[inline]
    pub(crate) fn normal_ecef(&self, x: usize, y: usize) -> DVec3 {
        let index = self.index(x, y);
        let row_length = self.side + 2;
        let along_x_m = self.positions_m[index + 1] - self.positions_m[index - 1];
        let along_y_m = self.positions_m[index + row_length] - self.positions_m[index - row_length];
        along_x_m.cross(along_y_m).normalize()
    }

    /// Returns the mean altitude of a point's four neighbours.
    #[inline]
    pub(crate) fn mean_neighbour_altitude_m(&self, x: usize, y: usize) -> f64 {
        let index = self.index(x, y);
        let row_length = self.side + 2;
        let neighbours = [index - 1, index + 1, index - row_length, index + row_length];
        neighbours.iter().map(|&neighbour| self.ground[neighbour].altitude_m).sum::<f64>() / 4.0
    }

    /// Returns how far the highest point is above the lowest, including the margin.
    pub(crate) fn relief_m(&self) -> f64 {
        let altitudes_m = || self.ground.iter().map(|point| point.altitude_m);
        altitudes_m().fold(f64::MIN, f64::max) - altitudes_m().fold(f64::MAX, f64::min)
    }
}

/// Returns the index of a point in a square grid that has `side` points and a border of one more.
#[inline]
pub(crate) fn index_within_border(side: usize, x: usize, y: usize) -> usize {
    (y + 1) * (side + 2) + x + 1
}

/// Converts a point of a square grid that has `side` points into coordinates from 0 to 1.
#[inline]
pub(crate) fn unit_point(side: usize, x: usize, y: usize) -> DVec2 {
    DVec2::new(x as f64, y as f64) / (side - 1) as f64
}

/// Interpolates in a square grid that has `side` points, at coordinates from 0 to 1.
#[inline]
pub(crate) fn bilinear<T>(side: usize, point: DVec2, value_at: impl Fn(usize, usize) -> T) -> T
where
    T: Copy + Mul<f64, Output = T> + Add<Output = T>,
{
    let position = point * (side - 1) as f64;
    let x = (position.x as usize).min(side - 2);
    let y = (position.y as usize).min(side - 2);
    let x_share = position.x - x as f64;
    let y_share = position.y - y as f64;
    let along_row = |row| value_at(x, row) * (1.0 - x_share) + value_at(x + 1, row) * x_share;
    along_row(y) * (1.0 - y_share) + along_row(y + 1) * y_share
}
