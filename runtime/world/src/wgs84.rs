//! The WGS-84 ellipsoid, and the frames on it.
//!
//! `ecef` is Earth-centred and Earth-fixed, and `ned` is north, east and down at a position.

use glam::{DMat3, DQuat, DVec2, DVec3, dvec2};
use libm::{atan2, sincos};

/// The equatorial radius.
pub const SEMI_MAJOR_AXIS_M: f64 = 6_378_137.0;
/// How fast the Earth turns against the stars.
pub const ROTATION_RADPS: f64 = 7.292_115e-5;

const FLATTENING: f64 = 1.0 / 298.257_223_563;
const SEMI_MINOR_AXIS_M: f64 = SEMI_MAJOR_AXIS_M * (1.0 - FLATTENING);
const ECCENTRICITY_SQUARED: f64 = FLATTENING * (2.0 - FLATTENING);
/// Two iterations are exact to a micrometre, from below the sea bed to beyond low orbit.
const BOWRING_ITERATIONS: usize = 2;

/// A position as latitude, longitude and height above the ellipsoid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geodetic {
    /// The geodetic latitude, north positive.
    pub latitude_rad: f64,
    /// The longitude, east positive.
    pub longitude_rad: f64,
    /// The height above the ellipsoid.
    pub altitude_m: f64,
}

impl Geodetic {
    /// Makes a position from a latitude and a longitude in degrees.
    pub fn from_degrees(latitude_deg: f64, longitude_deg: f64, altitude_m: f64) -> Self {
        Self {
            latitude_rad: latitude_deg.to_radians(),
            longitude_rad: longitude_deg.to_radians(),
            altitude_m,
        }
    }

    /// Converts from an Earth-centred position.
    pub fn from_ecef(position_ecef_m: DVec3) -> Self {
        let Vertical { up_ecef, altitude_m } = Vertical::through(position_ecef_m);
        Self {
            latitude_rad: atan2(up_ecef.z, up_ecef.truncate().length()),
            longitude_rad: atan2(position_ecef_m.y, position_ecef_m.x),
            altitude_m,
        }
    }

    /// Returns the local vertical through the position.
    #[doc(hidden)]
    pub fn vertical(&self) -> Vertical {
        let (sin_lat, cos_lat) = sincos(self.latitude_rad);
        let (sin_lon, cos_lon) = sincos(self.longitude_rad);
        Vertical {
            up_ecef: DVec3::new(cos_lat * cos_lon, cos_lat * sin_lon, sin_lat),
            altitude_m: self.altitude_m,
        }
    }

    /// Converts to an Earth-centred position.
    pub fn to_ecef(&self) -> DVec3 {
        self.vertical().to_ecef()
    }

    /// Returns the rotation from north, east and down at the position into Earth-centred axes.
    pub fn ecef_from_ned(&self) -> DQuat {
        let (sin_lon, cos_lon) = sincos(self.longitude_rad);
        let east = DVec3::new(-sin_lon, cos_lon, 0.0);
        let down = -self.vertical().up_ecef;
        DQuat::from_mat3(&DMat3::from_cols(east.cross(down), east, down))
    }
}

/// A position as the ellipsoid's normal and a height along it. This form needs no trigonometry, and
/// has no special case at the poles or the date line.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Vertical {
    /// The unit normal of the ellipsoid.
    pub up_ecef: DVec3,
    /// The height above the ellipsoid.
    pub altitude_m: f64,
}

impl Vertical {
    /// Finds the vertical through a position, by Bowring's iteration.
    pub fn through(position_ecef_m: DVec3) -> Self {
        const A: f64 = SEMI_MAJOR_AXIS_M;
        const B: f64 = SEMI_MINOR_AXIS_M;
        const FOCAL_SQUARED_M2: f64 = A * A - B * B;
        let axis_distance_m = position_ecef_m.truncate().length();
        let meridian_m = dvec2(axis_distance_m, position_ecef_m.z);
        // Each latitude is held as a vector along (cosine, sine), which is not yet of unit length.
        let mut reduced_latitude = meridian_m * dvec2(B, A);
        let mut geodetic_latitude = meridian_m;
        for _ in 0..BOWRING_ITERATIONS {
            let unit = reduced_latitude.normalize_or(DVec2::X);
            let evolute_m = dvec2(FOCAL_SQUARED_M2 / A, -FOCAL_SQUARED_M2 / B);
            geodetic_latitude = meridian_m - evolute_m * unit * unit * unit;
            reduced_latitude = geodetic_latitude * dvec2(A, B);
        }
        let latitude = geodetic_latitude.normalize_or(DVec2::X);
        let outward = position_ecef_m.truncate().normalize_or(DVec2::X);
        Self {
            up_ecef: (outward * latitude.x).extend(latitude.y),
            altitude_m: meridian_m.dot(latitude) - A * A / prime_vertical_radius_m(latitude.y),
        }
    }

    /// Converts to an Earth-centred position.
    pub fn to_ecef(&self) -> DVec3 {
        let radius_m = prime_vertical_radius_m(self.up_ecef.z);
        let polar_offset_m = DVec3::Z * (radius_m * ECCENTRICITY_SQUARED * self.up_ecef.z);
        self.up_ecef * (radius_m + self.altitude_m) - polar_offset_m
    }
}

/// Returns the ellipsoid's radius of curvature in the prime vertical.
fn prime_vertical_radius_m(sin_latitude: f64) -> f64 {
    SEMI_MAJOR_AXIS_M / (1.0 - ECCENTRICITY_SQUARED * sin_latitude * sin_latitude).sqrt()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn pole_lies_at_the_published_semi_minor_axis() {
        let pole = Geodetic::from_ecef(DVec3::Z * 6_356_752.314_245);
        assert!(pole.altitude_m.abs() < 1e-6);
        assert_eq!(pole.latitude_rad.to_degrees(), 90.0);
    }

    #[test]
    fn local_axes_point_north_east_and_down() {
        let ecef_from_ned = Geodetic::from_degrees(0.0, 90.0, 0.0).ecef_from_ned();
        assert!((ecef_from_ned * DVec3::X).abs_diff_eq(DVec3::Z, 1e-12));
        assert!((ecef_from_ned * DVec3::Y).abs_diff_eq(-DVec3::X, 1e-12));
        assert!((ecef_from_ned * DVec3::Z).abs_diff_eq(-DVec3::Y, 1e-12));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn place_survives_the_round_trip(
            latitude in -90.0..=90.0, longitude in -180.0..180.0, altitude in -1e4..2e6,
        ) {
            let place = Geodetic::from_degrees(latitude, longitude, altitude);
            let again = Geodetic::from_ecef(place.to_ecef());
            prop_assert!((again.altitude_m - altitude).abs() < 1e-6);
            prop_assert!(again.to_ecef().distance(place.to_ecef()) < 1e-6);
        }
    }
}
