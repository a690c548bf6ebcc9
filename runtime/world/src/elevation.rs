//! Real ground, as the terrain sees it. The crate `ironbird-elevation` reads it from tiles.

use std::fmt::Debug;
use std::path::PathBuf;

use glam::DVec3;

/// Where the tiles are.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct TileFolder {
    /// Absolute.
    pub path: PathBuf,
    /// Displays draw real ground this far around the eye.
    pub radius_m: f64,
}

impl TileFolder {
    /// The greatest `radius_m`.
    pub const MAX_RADIUS_M: f64 = 500_000.0;
}

/// A point on a map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location {
    /// Geodetic.
    pub latitude_deg: f64,
    /// East of Greenwich.
    pub longitude_deg: f64,
}

impl Location {
    /// Where the ellipsoid's normal is `up_ecef`.
    pub fn under(up_ecef: DVec3) -> Self {
        Self {
            latitude_deg: libm::atan2(up_ecef.z, libm::hypot(up_ecef.x, up_ecef.y)).to_degrees(),
            longitude_deg: libm::atan2(up_ecef.y, up_ecef.x).to_degrees(),
        }
    }
}

/// Heights from tiles, over the whole Earth.
pub trait Elevation: Debug + Send + Sync {
    /// Above sea level. It may wait until the ground there has been read.
    fn height_msl_m(&self, location: Location) -> f64;

    /// No height is lower than the first, or higher than the second.
    fn range_msl_m(&self) -> [f64; 2];

    /// Asks for the ground within `radius_m`, and never waits. It is true once
    /// [`Self::height_msl_m`] would not wait there.
    fn request(&self, _centre: Location, _radius_m: f64, _urgency: Urgency) -> bool {
        true
    }

    /// Says that all the ground which is in use has been requested since the last call. The rest
    /// may then be dropped.
    fn end_round(&self) {}

    /// Why each file that turned out to be unreadable was so. Its ground counts as missing.
    fn read_errors(&self) -> Vec<String> {
        Vec::new()
    }
}

/// How soon ground is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// Something is held up until it has been read.
    Now,
    /// Something is heading for it.
    Ahead,
}
