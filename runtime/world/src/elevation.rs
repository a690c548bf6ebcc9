//! The interface through which the terrain gets real elevation. The crate `ironbird-elevation`
//! implements it by reading tiles.

use std::fmt::Debug;
use std::path::PathBuf;

use glam::DVec3;

/// The folder that holds a run's elevation tiles.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct TileFolder {
    /// The absolute path of the folder.
    pub path: PathBuf,
    /// Displays draw real ground this far around the eye.
    pub radius_m: f64,
}

impl TileFolder {
    /// The greatest `radius_m` that a scenario may ask for.
    pub const MAX_RADIUS_M: f64 = 500_000.0;
}

/// A point on a map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location {
    /// The geodetic latitude, north positive.
    pub latitude_deg: f64,
    /// The longitude, east of Greenwich.
    pub longitude_deg: f64,
}

impl Location {
    /// Returns the location at which the ellipsoid's normal is `up_ecef`.
    pub fn under(up_ecef: DVec3) -> Self {
        Self {
            latitude_deg: libm::atan2(up_ecef.z, libm::hypot(up_ecef.x, up_ecef.y)).to_degrees(),
            longitude_deg: libm::atan2(up_ecef.y, up_ecef.x).to_degrees(),
        }
    }
}

/// Bounds on the height of the ground. The function that returns them says above what.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HeightRange {
    /// No ground is lower than this.
    pub min_m: f64,
    /// No ground is higher than this.
    pub max_m: f64,
}

/// A source of real ground heights, over the whole Earth.
pub trait Elevation: Debug + Send + Sync {
    /// Returns the ground's height above sea level. It may wait until that ground has been read.
    fn height_msl_m(&self, location: Location) -> f64;

    /// Returns bounds on every height above sea level.
    fn range_msl_m(&self) -> HeightRange;

    /// Asks for the ground within `radius_m` of `centre`, and never waits. Returns true once
    /// [`Self::height_msl_m`] would not wait there.
    fn request(&self, _centre: Location, _radius_m: f64, _urgency: Urgency) -> bool {
        true
    }

    /// Ends a round of requests. The caller has requested all the ground that is in use since the
    /// last call, so the rest may be dropped.
    fn end_round(&self) {}

    /// Returns an error message for each file that turned out to be unreadable. The ground of such
    /// a file counts as missing.
    fn read_errors(&self) -> Vec<String> {
        Vec::new()
    }
}

/// How soon requested ground is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// Something is held up until the ground has been read.
    Now,
    /// Something is heading for the ground, and will need it later.
    Ahead,
}
