//! The Earth as six quadtrees on the faces of a cube, which has no pole and no date line.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use glam::{DVec2, DVec3};
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::{SEMI_MAJOR_AXIS_M, Vertical};

const FACE_M: f64 = SEMI_MAJOR_AXIS_M * FRAC_PI_2;

/// One square of a quadtree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    face: u8,
    /// 0 is a whole face, and each level halves the side.
    pub level: u8,
    x: u32,
    y: u32,
}

/// A sphere around a tile.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// On the ground, in the middle of the tile.
    pub centre_ecef_m: DVec3,
    /// It takes in the tile's peaks.
    pub radius_m: f64,
}

impl Tile {
    /// The roots of the six quadtrees.
    pub fn faces() -> [Self; 6] {
        std::array::from_fn(|face| Self { face: face as u8, level: 0, x: 0, y: 0 })
    }

    /// Its four quarters.
    pub fn children(self) -> [Self; 4] {
        let level = self.level + 1;
        [0, 1, 2, 3].map(|n| Self { level, x: self.x * 2 + n % 2, y: self.y * 2 + n / 2, ..self })
    }

    /// About how long its side is.
    pub fn size_m(self) -> f64 {
        FACE_M / f64::from(1 << self.level)
    }

    /// From a point of this tile, from 0 to 1, to one of its face, in something like metres.
    pub fn on_face_m(self, point: DVec2) -> DVec2 {
        (DVec2::new(self.x.into(), self.y.into()) + point) * self.size_m()
    }

    /// Where a line of the tile meets the cube. The tangent spaces the lines evenly in angle.
    pub(crate) fn on_cube(self, point: DVec2) -> DVec2 {
        (self.on_face_m(point) / FACE_M * 2.0 - 1.0).map(|along| (along * FRAC_PI_4).tan())
    }

    pub(crate) fn ground(self, on_cube: DVec2, terrain: &Terrain) -> Vertical {
        let axis = |turn: u8| DVec3::AXES[usize::from((self.face + turn) % 3)];
        let sign = if self.face < 3 { 1.0 } else { -1.0 };
        let up_ecef = ((axis(0) + axis(1) * on_cube.x) * sign + axis(2) * on_cube.y).normalize();
        Vertical { up_ecef, altitude_m: terrain.height_m(up_ecef) }
    }

    /// The sphere that holds it.
    pub fn bounds(self, terrain: &Terrain) -> Bounds {
        let at = |x, y| self.ground(self.on_cube(DVec2::new(x, y)), terrain).to_ecef();
        let (centre_ecef_m, [lowest_m, highest_m]) = (at(0.5, 0.5), terrain.range_m());
        let corners = [at(0.0, 0.0), at(1.0, 0.0), at(0.0, 1.0), at(1.0, 1.0)];
        let reach_m =
            corners.into_iter().map(|corner| corner.distance(centre_ecef_m)).fold(0.0, f64::max);
        // A peak may stand between the points that were looked at.
        Bounds { centre_ecef_m, radius_m: reach_m.hypot(reach_m.min(highest_m - lowest_m)) }
    }
}
