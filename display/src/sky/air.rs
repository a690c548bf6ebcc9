//! The sun, and the light and haze that follow from it and from the weather.

use glam::{DMat3, DVec3, Vec3, vec3};
use glium::uniforms::UniformValue;
use ironbird_scenery::noise::ramp;
use ironbird_world::settings::Site;

use super::clouds::{Layer, THICKNESS_M};
use crate::scene::Scene;
use crate::view::View;

/// By the sun's elevation in degrees: the beam, the sky's light, the horizon, the zenith, and the
/// glow on the sun's side. They were chosen by eye. Below -5° the beam is the moon's.
const HOURS: [(f32, [Vec3; 5]); 8] = [
    (
        -14.0,
        [
            vec3(0.10, 0.12, 0.17),
            vec3(0.07, 0.085, 0.14),
            vec3(0.045, 0.06, 0.11),
            vec3(0.008, 0.012, 0.04),
            Vec3::ZERO,
        ],
    ),
    (
        -8.0,
        [
            vec3(0.05, 0.06, 0.09),
            vec3(0.11, 0.13, 0.21),
            vec3(0.09, 0.11, 0.21),
            vec3(0.02, 0.04, 0.12),
            vec3(0.20, 0.09, 0.02),
        ],
    ),
    (
        -5.0,
        [
            Vec3::ZERO,
            vec3(0.19, 0.21, 0.32),
            vec3(0.19, 0.20, 0.33),
            vec3(0.04, 0.08, 0.21),
            vec3(0.48, 0.19, 0.0),
        ],
    ),
    (
        -1.0,
        [
            vec3(0.10, 0.03, 0.01),
            vec3(0.32, 0.32, 0.43),
            vec3(0.42, 0.38, 0.49),
            vec3(0.09, 0.16, 0.36),
            vec3(0.58, 0.20, -0.14),
        ],
    ),
    (
        2.0,
        [
            vec3(1.00, 0.46, 0.18),
            vec3(0.40, 0.39, 0.48),
            vec3(0.58, 0.53, 0.59),
            vec3(0.13, 0.24, 0.48),
            vec3(0.46, 0.20, -0.14),
        ],
    ),
    (
        8.0,
        [
            vec3(1.05, 0.72, 0.40),
            vec3(0.45, 0.47, 0.56),
            vec3(0.68, 0.69, 0.75),
            vec3(0.14, 0.30, 0.62),
            vec3(0.32, 0.18, -0.04),
        ],
    ),
    (
        20.0,
        [
            vec3(0.92, 0.80, 0.60),
            vec3(0.46, 0.51, 0.60),
            vec3(0.69, 0.78, 0.88),
            vec3(0.12, 0.32, 0.72),
            vec3(0.17, 0.12, 0.04),
        ],
    ),
    (
        45.0,
        [
            vec3(0.76, 0.70, 0.57),
            vec3(0.46, 0.51, 0.60),
            vec3(0.69, 0.79, 0.90),
            vec3(0.11, 0.32, 0.74),
            vec3(0.12, 0.09, 0.04),
        ],
    ),
];
/// A dark hill is made out until its contrast has fallen to 5 %, which is e to the minus this.
const CONTRAST: f32 = 3.0;
const IN_CLOUD_VISIBILITY_M: f32 = 80.0;

pub(crate) struct Air {
    pub(crate) sun: Vec3,
    pub(crate) beam: Vec3,
    pub(crate) beam_light: Vec3,
    pub(crate) sky_light: Vec3,
    /// From 0 by day to 1 at night.
    pub(crate) night: f32,
    pub(crate) clouds: Layer,
    /// Columns: north, east and up.
    pub(super) level: DMat3,
    pub(super) zenith_colour: Vec3,
    /// How far the horizon lies below the level.
    pub(super) dip_rad: f64,
    /// The share of the light from straight above that gets through the haze.
    pub(super) clear_above: f32,
    pub(super) horizon_colour: Vec3,
    sun_glow: Vec3,
    haze: [f32; 4],
}

/// Towards the sun, in Earth-centred axes. It is due south or north of the origin at 12.
fn sun_ecef(site: &Site, day: f64, time_h: f64) -> DVec3 {
    let declination_rad =
        -23.44_f64.to_radians() * (std::f64::consts::TAU * (day + 10.0) / 365.25).cos();
    let longitude_rad = (site.longitude_deg - 15.0 * (time_h - 12.0)).to_radians();
    (glam::DVec2::from_angle(longitude_rad) * declination_rad.cos()).extend(declination_rad.sin())
}

fn colours(elevation_deg: f32) -> [Vec3; 5] {
    let later = HOURS.partition_point(|hour| hour.0 < elevation_deg).clamp(1, HOURS.len() - 1);
    let ((from_deg, from), (to_deg, to)) = (HOURS[later - 1], HOURS[later]);
    std::array::from_fn(|part| from[part].lerp(to[part], ramp(elevation_deg, from_deg, to_deg)))
}

impl Air {
    /// `density` gives the clouds' at a place in their pattern.
    pub(super) fn new(scene: &Scene<'_>, view: &View, density: impl Fn([f32; 2]) -> f32) -> Self {
        // A recording from before there was a sky has a clear afternoon.
        let setting = |name, usual| scene.sim(name).unwrap_or(usual);
        let (terrain, ned) = (&scene.world.terrain, DMat3::from_quat(view.place.ecef_from_ned()));
        let sun = sun_ecef(terrain.site(), setting("sky.day", 240.0), setting("sky.time_h", 15.0));
        let elevation_deg = sun.dot(view.vertical.up_ecef).asin().to_degrees() as f32;
        let [beam_light, sky_light, horizon, zenith, sun_glow] = colours(elevation_deg);
        let beam = if elevation_deg < -5.0 { -sun } else { sun };

        let height_m = (view.vertical.altitude_m - terrain.floor_m()) as f32;
        let (cover, base_m) =
            (setting("sky.cloud_cover", 0.0) as f32, setting("sky.cloud_base_m", 0.0) as f32);
        let clouds =
            Layer::new(scene, view, (cover, base_m - height_m), beam, [beam_light, sky_light]);
        let into_m = (height_m - base_m).min(base_m + THICKNESS_M - height_m);
        let mist =
            ramp(into_m, 0.0, 40.0) * ramp(density(clouds.overhead()) - clouds.threshold, 0.0, 0.2);
        let visibility_m = setting("sky.visibility_m", 130e3) as f32;
        // Fog is shallow, and haze is deep.
        let depth_m = (0.2 * visibility_m).clamp(300.0, 5000.0);
        let above = CONTRAST / visibility_m * depth_m * (-height_m.max(0.0) / depth_m).exp();
        let under = ramp(height_m - base_m, THICKNESS_M, 0.0) * ramp(cover, 0.5, 0.95);
        let gloom = under.max(mist).max(ramp(above, 0.5, 2.5));
        let grey = |colour: Vec3, by: f32| {
            colour.lerp(vec3(0.97, 1.0, 1.05) * colour.element_sum() / 3.0 * by, gloom)
        };
        Self {
            sun: sun.as_vec3(),
            beam: beam.as_vec3(),
            beam_light: beam_light * (1.0 - 0.85 * gloom),
            sky_light: grey(sky_light, 1.35),
            night: ramp(elevation_deg, 3.0, -7.0),
            clouds,
            level: DMat3::from_cols(ned.x_axis, ned.y_axis, -ned.z_axis),
            zenith_colour: zenith * (-height_m.max(0.0) / 22_000.0).exp(),
            dip_rad: view.dip_rad(terrain),
            clear_above: (-above).exp() * (1.0 - mist),
            horizon_colour: grey(horizon, 0.92),
            sun_glow: sun_glow * (1.0 - 0.85 * gloom),
            haze: [
                CONTRAST / visibility_m,
                depth_m,
                height_m,
                mist * CONTRAST / IN_CLOUD_VISIBILITY_M,
            ],
        }
    }

    /// What falls on level ground.
    pub(crate) fn ground_light(&self) -> Vec3 {
        self.sky_light + self.beam_light * self.beam.dot(self.level.z_axis.as_vec3()).max(0.0)
    }

    /// Those of `air.glsl`.
    pub(crate) fn uniforms(&self) -> [(&'static str, UniformValue<'static>); 8] {
        let three = |vector: Vec3| UniformValue::Vec3(vector.into());
        [
            ("up", three(self.level.z_axis.as_vec3())),
            ("sun", three(self.sun)),
            ("beam", three(self.beam)),
            ("beam_light", three(self.beam_light)),
            ("sky_light", three(self.sky_light)),
            ("horizon_colour", three(self.horizon_colour)),
            ("sun_glow", three(self.sun_glow)),
            ("haze", UniformValue::Vec4(self.haze)),
        ]
    }
}

#[cfg(test)]
mod tests {
    use ironbird_world::wgs84::Geodetic;

    use super::*;

    #[test]
    fn sun_stands_where_the_almanac_has_it_at_the_solstice_and_the_equinox() {
        let site = Site { latitude_deg: 47.0, longitude_deg: -100.0, ..Site::default() };
        let ned = |day, time_h| {
            Geodetic::from_degrees(47.0, -100.0, 0.0).ecef_from_ned().inverse()
                * sun_ecef(&site, day, time_h)
        };
        let noon = ned(172.0, 12.0);
        assert!(((-noon.z).asin().to_degrees() - 66.44).abs() < 0.1 && noon.x < 0.0, "{noon}");
        assert!(ned(80.0, 6.0).distance(DVec3::Y) < 0.02);
    }
}
