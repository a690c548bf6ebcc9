//! Follows a line of sight over the terrain, one step at a time, so that a long line can be spread
//! over many frames.

use glam::DVec3;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;

use crate::simulation::component::setup::MAX_TERRAIN_REACH_M;

/// Elevation tiles have no finer detail than this.
const MIN_STEP_M: f64 = 30.0;
/// Near the ground, a step is at least this share of the distance from the sensor. That bounds the
/// steps of a line that grazes the ground all the way.
const MIN_STEP_SHARE: f64 = 0.005;
/// A step is this share of the line's clearance. No ground that rises at under 45° towards a line
/// that falls at under 45° is then stepped over.
const CLEARANCE_SHARE: f64 = 0.5;
/// Ground this near to either end hides nothing, since a vehicle stands on it.
const END_MARGIN_M: f64 = 30.0;

/// What one step along a line has found.
pub(super) enum Sight {
    Clear,
    Blocked,
    /// The line is clear so far, and is next to be looked at this far from the sensor.
    ClearUpTo {
        distance_m: f64,
    },
}

pub(super) struct LineOfSight<'a> {
    terrain: &'a Terrain,
    start_ecef_m: DVec3,
    direction_ecef: DVec3,
    length_m: f64,
    /// No ground is higher than this.
    highest_ground_m: f64,
}

impl<'a> LineOfSight<'a> {
    pub(super) fn new(terrain: &'a Terrain, start_ecef_m: DVec3, end_ecef_m: DVec3) -> Self {
        let (direction_ecef, length_m) = (end_ecef_m - start_ecef_m).normalize_and_length();
        let highest_ground_m = terrain.range_m().max_m.max(terrain.site().geoid_height_m);
        Self { terrain, start_ecef_m, direction_ecef, length_m, highest_ground_m }
    }

    /// Looks at the line at `distance_m` from the sensor.
    pub(super) fn step(&self, distance_m: f64) -> Sight {
        let distance_m = distance_m.max(END_MARGIN_M);
        if distance_m >= self.length_m - END_MARGIN_M || !self.terrain.is_solid() {
            return Sight::Clear;
        }
        let point = Vertical::through(self.start_ecef_m + self.direction_ecef * distance_m);
        let descent = -self.direction_ecef.dot(point.up_ecef);
        let above_all_m = point.altitude_m - self.highest_ground_m;
        // The Earth curves away, so a straight line falls ever more slowly, and then only rises.
        let mut step_m = MIN_STEP_M.max(distance_m * MIN_STEP_SHARE);
        if above_all_m > 0.0 {
            if descent <= 0.0 {
                return Sight::Clear;
            }
            step_m = step_m.max(above_all_m / descent);
        }
        let clearance_m = point.altitude_m - self.ground_height_m(point, distance_m);
        if clearance_m < 0.0 {
            return Sight::Blocked;
        }
        Sight::ClearUpTo { distance_m: distance_m + step_m.max(clearance_m * CLEARANCE_SHARE) }
    }

    /// Tiles are not read beyond a component's reach, so the ground there counts as the sea.
    fn ground_height_m(&self, point: Vertical, distance_m: f64) -> f64 {
        if distance_m <= MAX_TERRAIN_REACH_M || self.terrain.elevation().is_none() {
            self.terrain.height_m(point.up_ecef)
        } else {
            self.terrain.site().geoid_height_m
        }
    }
}
