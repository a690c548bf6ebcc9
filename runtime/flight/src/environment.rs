//! The Earth, ground and air that all vehicles share.

use glam::DVec3;
use ironbird_world::terrain::Terrain;

use crate::earth::{Earth, LevelAxes};
use crate::wind::Weather;

/// What all vehicles move in.
#[derive(Clone, Debug)]
pub struct FlightEnvironment {
    /// The Earth's shape, rotation and gravity.
    pub earth: Earth,
    /// The ground.
    pub terrain: Terrain,
    /// The height of sea level above the ellipsoid.
    pub geoid_height_m: f64,
    /// The wind.
    pub weather: Weather,
}

impl FlightEnvironment {
    /// The wind, with its gusts and without turbulence, at a height above the ellipsoid.
    pub(crate) fn wind_ecef_mps(&self, altitude_m: f64, axes: LevelAxes) -> DVec3 {
        let wind_mps = self.weather.wind_mps(altitude_m - self.geoid_height_m);
        axes.north * wind_mps.x + axes.east * wind_mps.y
    }
}
