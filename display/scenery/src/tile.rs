//! Divides the Earth into six quadtrees on the faces of a cube, which has no pole and no date line.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use glam::{DVec2, DVec3};
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::{SEMI_MAJOR_AXIS_M, Vertical};

/// The side of a face spans a quarter of the Earth's circumference.
const FACE_SIZE_M: f64 = SEMI_MAJOR_AXIS_M * FRAC_PI_2;

/// One square of a quadtree. A point in a tile has coordinates from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    /// Faces 0 to 2 are on the positive Earth-centred axes, and 3 to 5 on the negative ones.
    face: u8,
    /// The depth in the quadtree. Level 0 is a whole face, and each level halves the side.
    pub level: u8,
    column: u32,
    row: u32,
}

/// A sphere around a tile.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The point on the ground in the middle of the tile.
    pub centre_ecef_m: DVec3,
    /// A radius that takes in the tile's corners and peaks.
    pub radius_m: f64,
}

impl Tile {
    /// Returns the roots of the six quadtrees.
    pub fn faces() -> [Self; 6] {
        std::array::from_fn(|face| Self { face: face as u8, level: 0, column: 0, row: 0 })
    }

    /// Returns the tile's four quarters.
    pub fn children(self) -> [Self; 4] {
        [0, 1, 2, 3].map(|quarter| Self {
            face: self.face,
            level: self.level + 1,
            column: self.column * 2 + quarter % 2,
            row: self.row * 2 + quarter / 2,
        })
    }

    /// Returns about how long the tile's side is.
    pub fn size_m(self) -> f64 {
        FACE_SIZE_M / f64::from(1 << self.level)
    }

    /// Converts a point in the tile into coordinates on its face, which are roughly in metres.
    pub fn on_face_m(self, point: DVec2) -> DVec2 {
        (DVec2::new(self.column.into(), self.row.into()) + point) * self.size_m()
    }

    /// Converts a point in the tile into coordinates from -1 to 1 on the cube's face. The tangent
    /// spaces points evenly in angle. Each coordinate of the result depends on only one of `point`.
    pub(crate) fn on_cube(self, point: DVec2) -> DVec2 {
        let even_in_angle = self.on_face_m(point) / FACE_SIZE_M * 2.0 - 1.0;
        even_in_angle.map(|coordinate| (coordinate * FRAC_PI_4).tan())
    }

    /// Returns the ground under a point from [`Self::on_cube`].
    pub(crate) fn ground(self, on_cube: DVec2, terrain: &Terrain) -> Vertical {
        let axis = |offset: u8| DVec3::AXES[usize::from((self.face + offset) % 3)];
        let sign = if self.face < 3 { 1.0 } else { -1.0 };
        let up_ecef = ((axis(0) + axis(1) * on_cube.x) * sign + axis(2) * on_cube.y).normalize();
        Vertical { up_ecef, altitude_m: terrain.height_m(up_ecef) }
    }

    /// Returns a sphere that holds the tile.
    pub fn bounds(self, terrain: &Terrain) -> Bounds {
        let ground_ecef_m = |point| self.ground(self.on_cube(point), terrain).to_ecef();
        let centre_ecef_m = ground_ecef_m(DVec2::splat(0.5));
        let corners_ecef_m = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE].map(ground_ecef_m);
        let farthest_corner_m =
            corners_ecef_m.iter().map(|corner| corner.distance(centre_ecef_m)).fold(0.0, f64::max);
        // A peak may stand between the points that were sampled.
        let heights = terrain.range_m();
        let max_peak_m = farthest_corner_m.min(heights.max_m - heights.min_m);
        Bounds { centre_ecef_m, radius_m: farthest_corner_m.hypot(max_peak_m) }
    }
}
