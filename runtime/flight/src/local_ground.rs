//! The terrain as a swarm has it: how far it lies below the level of the swarm's origin.

use glam::{DVec3, Vec2};
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::{Geodetic, Vertical};

/// The vertical turns evenly over a swarm's extent, so a point this far off gives its rate.
const BASELINE_M: f64 = 1000.0;

/// The ground around one origin. Level ground is flat here, as a show's designer takes it to be.
#[derive(Clone)]
pub struct LocalGround {
    terrain: Terrain,
    up_ecef: DVec3,
    /// How the vertical changes in a metre to the north.
    up_change_north_pm: DVec3,
    /// How the vertical changes in a metre to the east.
    up_change_east_pm: DVec3,
    origin_height_m: f64,
}

impl LocalGround {
    /// The ground around `origin_ecef_m`, which is a point on it.
    pub fn new(terrain: &Terrain, origin_ecef_m: DVec3) -> Self {
        let up_ecef = Vertical::through(origin_ecef_m).up_ecef;
        let ecef_from_ned = Geodetic::from_ecef(origin_ecef_m).ecef_from_ned();
        let up_change_pm = |axis_ned: DVec3| {
            let far = Vertical::through(origin_ecef_m + ecef_from_ned * axis_ned * BASELINE_M);
            (far.up_ecef - up_ecef) / BASELINE_M
        };
        Self {
            terrain: terrain.clone(),
            up_ecef,
            up_change_north_pm: up_change_pm(DVec3::X),
            up_change_east_pm: up_change_pm(DVec3::Y),
            origin_height_m: terrain.height_m(up_ecef),
        }
    }

    /// The same terrain around another origin.
    #[must_use]
    pub fn around(&self, origin_ecef_m: DVec3) -> Self {
        Self::new(&self.terrain, origin_ecef_m)
    }

    /// How far below the origin the ground is, at a position that is north and east of the origin.
    pub fn down_m(&self, position_m: Vec2) -> f32 {
        let up = self.up_ecef
            + self.up_change_north_pm * f64::from(position_m.x)
            + self.up_change_east_pm * f64::from(position_m.y);
        (self.origin_height_m - self.terrain.height_m(up.normalize_or(self.up_ecef))) as f32
    }
}
