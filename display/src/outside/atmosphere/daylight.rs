//! Where the sun is, and the colours of the light for each of its elevations.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Vec3, vec3};
use ironbird_scenery::noise::ramp;
use ironbird_world::settings::Site;

/// With the sun below this elevation, the key light is the moon's.
pub(super) const MOONLIGHT_BELOW_DEG: f32 = -5.0;

const AXIAL_TILT_DEG: f64 = 23.44;
/// The winter solstice is this many days before the year begins.
const SOLSTICE_LEAD_DAYS: f64 = 10.0;
const DAYS_PER_YEAR: f64 = 365.25;
const LONGITUDE_DEG_PER_HOUR: f64 = 15.0;

/// The colours of a clear sky, and of the light that comes from it.
#[derive(Clone, Copy)]
pub(super) struct Daylight {
    sun_elevation_deg: f32,
    /// The direct light of the sun or the moon.
    pub(super) key_light: Vec3,
    /// The diffuse light of the whole sky.
    pub(super) sky_light: Vec3,
    pub(super) horizon: Vec3,
    pub(super) zenith: Vec3,
    /// What is added to the horizon on the sun's side.
    pub(super) sun_glow: Vec3,
}

/// The daylight at rising elevations of the sun. The colours were chosen by eye.
const DAYLIGHT_TABLE: [Daylight; 8] = [
    Daylight {
        sun_elevation_deg: -14.0,
        key_light: vec3(0.10, 0.12, 0.17),
        sky_light: vec3(0.07, 0.085, 0.14),
        horizon: vec3(0.045, 0.06, 0.11),
        zenith: vec3(0.008, 0.012, 0.04),
        sun_glow: Vec3::ZERO,
    },
    Daylight {
        sun_elevation_deg: -8.0,
        key_light: vec3(0.05, 0.06, 0.09),
        sky_light: vec3(0.11, 0.13, 0.21),
        horizon: vec3(0.09, 0.11, 0.21),
        zenith: vec3(0.02, 0.04, 0.12),
        sun_glow: vec3(0.20, 0.09, 0.02),
    },
    Daylight {
        sun_elevation_deg: MOONLIGHT_BELOW_DEG,
        key_light: Vec3::ZERO,
        sky_light: vec3(0.19, 0.21, 0.32),
        horizon: vec3(0.19, 0.20, 0.33),
        zenith: vec3(0.04, 0.08, 0.21),
        sun_glow: vec3(0.48, 0.19, 0.0),
    },
    Daylight {
        sun_elevation_deg: -1.0,
        key_light: vec3(0.10, 0.03, 0.01),
        sky_light: vec3(0.32, 0.32, 0.43),
        horizon: vec3(0.42, 0.38, 0.49),
        zenith: vec3(0.09, 0.16, 0.36),
        sun_glow: vec3(0.58, 0.20, -0.14),
    },
    Daylight {
        sun_elevation_deg: 2.0,
        key_light: vec3(1.00, 0.46, 0.18),
        sky_light: vec3(0.40, 0.39, 0.48),
        horizon: vec3(0.58, 0.53, 0.59),
        zenith: vec3(0.13, 0.24, 0.48),
        sun_glow: vec3(0.46, 0.20, -0.14),
    },
    Daylight {
        sun_elevation_deg: 8.0,
        key_light: vec3(1.05, 0.72, 0.40),
        sky_light: vec3(0.45, 0.47, 0.56),
        horizon: vec3(0.68, 0.69, 0.75),
        zenith: vec3(0.14, 0.30, 0.62),
        sun_glow: vec3(0.32, 0.18, -0.04),
    },
    Daylight {
        sun_elevation_deg: 20.0,
        key_light: vec3(0.92, 0.80, 0.60),
        sky_light: vec3(0.46, 0.51, 0.60),
        horizon: vec3(0.69, 0.78, 0.88),
        zenith: vec3(0.12, 0.32, 0.72),
        sun_glow: vec3(0.17, 0.12, 0.04),
    },
    Daylight {
        sun_elevation_deg: 45.0,
        key_light: vec3(0.76, 0.70, 0.57),
        sky_light: vec3(0.46, 0.51, 0.60),
        horizon: vec3(0.69, 0.79, 0.90),
        zenith: vec3(0.11, 0.32, 0.74),
        sun_glow: vec3(0.12, 0.09, 0.04),
    },
];

impl Daylight {
    /// Interpolates in the table, and holds its first and last rows beyond its ends.
    pub(super) fn at(sun_elevation_deg: f32) -> Self {
        let upper_index = DAYLIGHT_TABLE
            .partition_point(|row| row.sun_elevation_deg < sun_elevation_deg)
            .clamp(1, DAYLIGHT_TABLE.len() - 1);
        let lower = &DAYLIGHT_TABLE[upper_index - 1];
        let upper = &DAYLIGHT_TABLE[upper_index];
        let share = ramp(sun_elevation_deg, lower.sun_elevation_deg, upper.sun_elevation_deg);
        Self {
            sun_elevation_deg,
            key_light: lower.key_light.lerp(upper.key_light, share),
            sky_light: lower.sky_light.lerp(upper.sky_light, share),
            horizon: lower.horizon.lerp(upper.horizon, share),
            zenith: lower.zenith.lerp(upper.zenith, share),
            sun_glow: lower.sun_glow.lerp(upper.sun_glow, share),
        }
    }
}

/// The direction of the sun in Earth-centred axes. At 12 h it is due south or north of the site.
pub(super) fn sun_direction_ecef(site: &Site, day_of_year: f64, time_h: f64) -> DVec3 {
    let season_rad = TAU * (day_of_year + SOLSTICE_LEAD_DAYS) / DAYS_PER_YEAR;
    let declination_rad = -AXIAL_TILT_DEG.to_radians() * season_rad.cos();
    let longitude_rad =
        (site.longitude_deg - LONGITUDE_DEG_PER_HOUR * (time_h - 12.0)).to_radians();
    (DVec2::from_angle(longitude_rad) * declination_rad.cos()).extend(declination_rad.sin())
}

#[cfg(test)]
mod tests {
    use ironbird_world::wgs84::Geodetic;

    use super::*;

    fn sun_direction_ned(day_of_year: f64, time_h: f64) -> DVec3 {
        let site = Site { latitude_deg: 47.0, longitude_deg: -100.0, ..Site::default() };
        let location = Geodetic::from_degrees(site.latitude_deg, site.longitude_deg, 0.0);
        location.ecef_from_ned().inverse() * sun_direction_ecef(&site, day_of_year, time_h)
    }

    #[test]
    fn sun_stands_where_the_almanac_has_it_at_the_solstice_and_the_equinox() {
        let midsummer_noon = sun_direction_ned(172.0, 12.0);
        let elevation_deg = (-midsummer_noon.z).asin().to_degrees();
        assert!((elevation_deg - 66.44).abs() < 0.1, "{midsummer_noon}");
        assert!(midsummer_noon.x < 0.0, "{midsummer_noon} is not in the south");

        let equinox_sunrise = sun_direction_ned(80.0, 6.0);
        assert!(equinox_sunrise.distance(DVec3::Y) < 0.02, "{equinox_sunrise} is not due east");
    }
}
