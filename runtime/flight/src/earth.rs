//! The shape, rotation and gravity of the Earth.

use glam::DVec3;
use ironbird_world::wgs84::{ROTATION_RADPS, SEMI_MAJOR_AXIS_M, Vertical};
use schemars::JsonSchema;
use serde::Deserialize;

/// The gravitational constant times the Earth's mass.
const GM_M3PS2: f64 = 3.986_004_418e14;
/// The coefficient of the part of gravity that is due to the equatorial bulge.
const J2: f64 = 1.082_629_82e-3;
/// The radius of the sphere that has the area of WGS-84.
const SPHERE_RADIUS_M: f64 = 6_371_007.181;

/// The Earth on which entities move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Earth {
    /// The rotating WGS-84 ellipsoid, with J2 gravity.
    #[default]
    Wgs84,
    /// A rotating sphere, with inverse-square gravity.
    Round,
    /// A sphere that does not rotate, with inverse-square gravity.
    RoundFixed,
}

impl Earth {
    /// The name by which the key `world.earth` selects this Earth.
    pub fn name(self) -> &'static str {
        match self {
            Self::Wgs84 => "wgs84",
            Self::Round => "round",
            Self::RoundFixed => "round-fixed",
        }
    }

    pub(crate) fn rate_ecef_radps(self) -> DVec3 {
        if self == Self::RoundFixed { DVec3::ZERO } else { DVec3::Z * ROTATION_RADPS }
    }

    pub(crate) fn vertical(self, position_ecef_m: DVec3) -> Vertical {
        if self == Self::Wgs84 {
            return Vertical::through(position_ecef_m);
        }
        let (up_ecef, radius_m) = position_ecef_m.normalize_and_length();
        Vertical { up_ecef, altitude_m: radius_m - SPHERE_RADIUS_M }
    }

    pub(crate) fn position_ecef_m(self, vertical: Vertical) -> DVec3 {
        match self {
            Self::Wgs84 => vertical.to_ecef(),
            _ => vertical.up_ecef * (SPHERE_RADIUS_M + vertical.altitude_m),
        }
    }

    /// The point of WGS-84 that has the same latitude, longitude and height. The local axes there
    /// are the same too, so velocities and attitudes need no change.
    pub fn on_wgs84(self, position_ecef_m: DVec3) -> DVec3 {
        if self == Self::Wgs84 { position_ecef_m } else { self.vertical(position_ecef_m).to_ecef() }
    }

    /// The acceleration relative to the Earth with no force but gravity.
    pub fn free_fall_ecef_mps2(self, position_m: DVec3, velocity_mps: DVec3) -> DVec3 {
        let inverse_square_pm2 = 1.0 / position_m.length_squared();
        let j2 = if self == Self::Wgs84 { J2 } else { 0.0 };
        let bulge = 1.5 * j2 * SEMI_MAJOR_AXIS_M * SEMI_MAJOR_AXIS_M * inverse_square_pm2;
        let polar = 5.0 * position_m.z * position_m.z * inverse_square_pm2;
        let j2_scale = 1.0 + bulge * (DVec3::new(1.0, 1.0, 3.0) - polar);
        let gravitation_mps2 =
            position_m * j2_scale * (-GM_M3PS2 * inverse_square_pm2 * inverse_square_pm2.sqrt());
        let rate_radps = self.rate_ecef_radps();
        let coriolis_and_centripetal_mps2 =
            rate_radps.cross(2.0 * velocity_mps + rate_radps.cross(position_m));
        gravitation_mps2 - coriolis_and_centripetal_mps2
    }
}

/// The two level directions at one point, as unit vectors in Earth-centred axes.
#[derive(Clone, Copy, Debug)]
pub struct LevelAxes {
    /// Towards the north.
    pub north: DVec3,
    /// Towards the east.
    pub east: DVec3,
}

impl LevelAxes {
    /// The axes where the vertical is `up_ecef`. At a pole itself they are those of longitude 0.
    #[inline]
    pub fn at(up_ecef: DVec3) -> Self {
        let east = DVec3::Z.cross(up_ecef).normalize_or(DVec3::Y);
        Self { north: up_ecef.cross(east), east }
    }
}
