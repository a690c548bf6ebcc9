//! The sun, the moon and the stars.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3, vec3};
use ironbird_scenery::noise::{ramp, white_noise};

use crate::gl::grid_indices;
use crate::outside::atmosphere::Atmosphere;
use crate::outside::unlit::{ColouredVertex, LightPoint};
use crate::scene::Frustum;

/// This distance is beyond any horizon, and still within the far pass.
const CELESTIAL_DISTANCE_M: f32 = 1e7;
const STAR_COUNT: i64 = 2500;
const MIN_STAR_BRIGHTNESS: f32 = 0.01;
const DISC_SPOKES: usize = 24;

const BLUE_STAR: Vec3 = vec3(0.8, 0.87, 1.0);
const YELLOW_STAR: Vec3 = vec3(1.0, 0.9, 0.75);
const LOW_SUN: Vec3 = vec3(1.0, 0.72, 0.4);
const HIGH_SUN: Vec3 = vec3(1.0, 0.99, 0.93);
const MOON: Vec3 = vec3(0.93, 0.94, 0.9);

/// The opacity of a disc and its halo at some angle from its centre.
struct Ring {
    angle_rad: f32,
    opacity: f32,
}

const SUN_RINGS: [Ring; 6] = [
    Ring { angle_rad: 0.0, opacity: 1.0 },
    Ring { angle_rad: 0.0075, opacity: 1.0 },
    Ring { angle_rad: 0.011, opacity: 0.62 },
    Ring { angle_rad: 0.024, opacity: 0.3 },
    Ring { angle_rad: 0.055, opacity: 0.11 },
    Ring { angle_rad: 0.13, opacity: 0.0 },
];
const MOON_RINGS: [Ring; 5] = [
    Ring { angle_rad: 0.0, opacity: 1.0 },
    Ring { angle_rad: 0.007, opacity: 1.0 },
    Ring { angle_rad: 0.0085, opacity: 0.16 },
    Ring { angle_rad: 0.03, opacity: 0.04 },
    Ring { angle_rad: 0.08, opacity: 0.0 },
];

/// The triangles of the sun, and of the moon opposite it.
pub(super) fn sun_and_moon(atmosphere: &Atmosphere) -> Vec<ColouredVertex> {
    let sun_sine = atmosphere.sun_direction.dot(atmosphere.up());
    let sun_risen = ramp(sun_sine + atmosphere.horizon_dip_rad as f32, -0.03, 0.0);
    let sun_visibility = slant_transmittance(atmosphere, sun_sine) * sun_risen;
    let sun_colour = LOW_SUN.lerp(HIGH_SUN, ramp(sun_sine, 0.0, 0.2));
    let sun_rings = SUN_RINGS.map(|ring| Ring { opacity: ring.opacity * sun_visibility, ..ring });

    let moon_transmittance = slant_transmittance(atmosphere, -sun_sine);
    let moon_rings = MOON_RINGS
        .map(|ring| Ring { opacity: ring.opacity * atmosphere.night * moon_transmittance, ..ring });

    let mut triangles = Vec::new();
    add_disc(&mut triangles, atmosphere.sun_direction, sun_colour, &sun_rings);
    add_disc(&mut triangles, -atmosphere.sun_direction, MOON, &moon_rings);
    triangles
}

/// How much of the sun or the moon shows through the haze, by the sine of its elevation.
fn slant_transmittance(atmosphere: &Atmosphere, elevation_sine: f32) -> f32 {
    atmosphere.zenith_transmittance.powf(0.12 / (elevation_sine.max(0.0) + 0.1))
}

fn add_disc(triangles: &mut Vec<ColouredVertex>, direction: Vec3, colour: Vec3, rings: &[Ring]) {
    let (across, up) = direction.any_orthonormal_pair();
    // The first spoke comes again at the end, to close the circle.
    let columns = DISC_SPOKES + 1;
    for index in grid_indices(columns, rings.len()) {
        let ring = &rings[usize::from(index) / columns];
        let spoke = usize::from(index) % columns;
        let aside = Vec2::from_angle(spoke as f32 / DISC_SPOKES as f32 * TAU) * ring.angle_rad;
        triangles.push(ColouredVertex {
            position: ((direction + across * aside.x + up * aside.y) * CELESTIAL_DISTANCE_M).into(),
            colour: colour.extend(ring.opacity).into(),
        });
    }
}

/// The stars that are in view. They are not the real ones, and they turn with the sun.
pub(super) fn stars(atmosphere: &Atmosphere, frustum: &Frustum) -> Vec<LightPoint> {
    let brightness = ramp(atmosphere.night, 0.75, 1.0) * atmosphere.zenith_transmittance;
    let star_count = if brightness > MIN_STAR_BRIGHTNESS { STAR_COUNT } else { 0 };
    let sky_rotation_rad = atmosphere.sun_direction.y.atan2(atmosphere.sun_direction.x);

    let mut stars = Vec::new();
    for star in 0..star_count {
        let declination_sine = 2.0 * white_noise(star, 0, 1) - 1.0;
        let longitude_rad = white_noise(star, 0, 3) * TAU + sky_rotation_rad;
        let equatorial =
            Vec2::from_angle(longitude_rad) * (1.0 - declination_sine * declination_sine).sqrt();
        let direction = equatorial.extend(declination_sine);
        let risen =
            ramp(direction.dot(atmosphere.up()) + atmosphere.horizon_dip_rad as f32, 0.0, 0.25);
        if risen > 0.0 && frustum.contains_direction(direction.as_dvec3()) {
            // The power makes most stars faint.
            let intensity = white_noise(star, 0, 2).powi(5);
            let colour = BLUE_STAR.lerp(YELLOW_STAR, white_noise(star, 0, 4));
            stars.push(LightPoint {
                position: (direction * CELESTIAL_DISTANCE_M).into(),
                colour: colour.extend(brightness * risen * (0.25 + 0.75 * intensity)).into(),
                size_px: 3.0 + 2.0 * intensity,
            });
        }
    }
    stars
}
