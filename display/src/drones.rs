//! How swarms appear: every drone as a light, and the nearest as models too.

use glam::{DQuat, DVec3, Mat3, Vec3};
use ironbird_world::swarm::Swarm;

use crate::gl::Glow;
use crate::sky::Air;
use crate::view::View;

/// At night a light seems about this wide, halo and all.
const HALO_M: f32 = 3.4;
const SIZES_PX: [f32; 2] = [3.0, 26.0];
/// Large halos are what software pays for, so together they cover no more than this.
const MOST_HALOS_PX2: f32 = 400_000.0;
/// A block is never further than this from its picture's moment, unless the swarms have fallen behind.
const MOST_CARRIED_S: f64 = 0.05;

/// The moment at which a swarm is drawn in a picture of `time_s`.
pub(crate) fn moment_s(swarm: &Swarm<'_>, time_s: f64) -> f64 {
    swarm.info.time_s + (time_s - swarm.info.time_s).clamp(-MOST_CARRIED_S, MOST_CARRIED_S)
}

/// Adds a glow for each drone on the screen, and gives those that are within `near_m`, nearest first.
pub(crate) fn light(
    swarm: &Swarm<'_>,
    time_s: f64,
    (view, air): (&View, &Air),
    near_m: f32,
    glows: &mut Vec<Glow>,
) -> Vec<usize> {
    let axes = Mat3::from_quat(DQuat::from_array(swarm.info.ecef_from_ned).as_quat());
    let origin_m = (DVec3::from(swarm.info.origin_ecef_m) - view.eye_ecef_m).as_vec3();
    let (carried_s, width_px_m) = (
        (moment_s(swarm, time_s) - swarm.info.time_s) as f32,
        HALO_M * (0.4 + 0.6 * air.night) * view.focal_px as f32,
    );
    let widest_px =
        (MOST_HALOS_PX2 / swarm.drones.len() as f32).sqrt().clamp(SIZES_PX[0], SIZES_PX[1]);
    let (unlit, mut near) = ((air.sky_light * 0.25).extend(0.9 * (1.0 - air.night)), Vec::new());
    for (index, drone) in swarm.drones.iter().enumerate() {
        let position = origin_m
            + axes
                * (Vec3::from(drone.position_ned_m)
                    + Vec3::from(drone.velocity_ned_mps) * carried_s);
        if !view.sees(view.eye_ecef_m + position.as_dvec3(), 1.0) {
            continue;
        }
        let (distance_m, colour) =
            (position.length_squared().sqrt(), Vec3::from(drone.light.map(f32::from)) / 255.0);
        near.extend((distance_m < near_m).then_some((distance_m, index)));
        let (colour, size_px) = match colour.max_element() {
            0.0 => (unlit, SIZES_PX[0]),
            brightness => (
                (colour / brightness).extend(brightness),
                (width_px_m / distance_m).clamp(SIZES_PX[0], widest_px),
            ),
        };
        glows.extend((colour.w > 0.0).then_some(Glow {
            position: position.into(),
            colour: colour.into(),
            size_px,
        }));
    }
    near.sort_by(|one, other| one.0.total_cmp(&other.0));
    near.into_iter().map(|own| own.1).collect()
}
