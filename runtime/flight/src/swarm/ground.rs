//! The terrain as a swarm has it: how far it lies below the level of the swarm's origin.

use glam::{DVec3, Vec2};
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;

use crate::formation::Local;

/// The vertical turns evenly over a swarm's reach, so two points this far off give its rate.
const BASELINE_M: f64 = 1000.0;

/// The ground around one origin. Level ground is flat here, as a show's designer takes it to be.
#[derive(Clone)]
pub struct LocalGround {
    terrain: Terrain,
    up_ecef: DVec3,
    /// How the vertical changes in a metre to the north, and to the east.
    turn_pm: [DVec3; 2],
    origin_height_m: f64,
}

impl LocalGround {
    /// `origin_ecef_m` is on the ground.
    pub fn new(terrain: &Terrain, origin_ecef_m: DVec3) -> Self {
        let up_ecef = Vertical::through(origin_ecef_m).up_ecef;
        let ecef_from_ned = Local::at(origin_ecef_m).ned_from_ecef.inverse();
        let turn_pm = [DVec3::X, DVec3::Y].map(|axis| {
            let there = Vertical::through(origin_ecef_m + ecef_from_ned * axis * BASELINE_M);
            (there.up_ecef - up_ecef) / BASELINE_M
        });
        Self {
            terrain: terrain.clone(),
            up_ecef,
            turn_pm,
            origin_height_m: terrain.height_m(up_ecef),
        }
    }

    /// The same terrain around another origin.
    #[must_use]
    pub fn around(&self, origin_ecef_m: DVec3) -> Self {
        Self::new(&self.terrain, origin_ecef_m)
    }

    /// At a place that is north and east of the origin.
    pub fn down_m(&self, place_m: Vec2) -> f32 {
        let [north_pm, east_pm] = self.turn_pm;
        let up = self.up_ecef + north_pm * f64::from(place_m.x) + east_pm * f64::from(place_m.y);
        (self.origin_height_m - self.terrain.height_m(up.normalize_or(self.up_ecef))) as f32
    }
}
