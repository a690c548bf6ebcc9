//! Draws every drone of a swarm as a light, and finds those that are near enough to be models too.

use glam::{DQuat, DVec3, Mat3, Vec3};
use ironbird_world::swarm::Swarm;

use super::lights::{DOT_LIGHT_SHARE, DOT_OPACITY};
use crate::outside::atmosphere::Atmosphere;
use crate::outside::unlit::LightPoint;
use crate::scene::Frustum;

/// At night a drone's light seems about this wide, with its halo.
const NIGHT_HALO_M: f32 = 3.4;
const MIN_SIZE_PX: f32 = 3.0;
const MAX_SIZE_PX: f32 = 26.0;
/// Large halos are costly in software, so those of one swarm together cover no more than this.
const MAX_HALO_AREA_PX2: f32 = 400_000.0;
const CULLING_RADIUS_M: f64 = 1.0;

pub(super) struct NearDrone {
    /// The drone's index in its swarm.
    pub(super) index: usize,
    distance_m: f32,
}

/// Adds a light for each drone that is in view at `time_s`. Gives those of them that are within
/// `model_range_m`, with the nearest first.
pub(super) fn add_lights(
    lights: &mut Vec<LightPoint>,
    swarm: &Swarm<'_>,
    time_s: f64,
    frustum: &Frustum,
    atmosphere: &Atmosphere,
    model_range_m: f32,
) -> Vec<NearDrone> {
    let ecef_from_ned = Mat3::from_quat(DQuat::from_array(swarm.info.ecef_from_ned).as_quat());
    let origin_from_eye_m = (DVec3::from(swarm.info.origin_ecef_m) - frustum.eye_ecef_m).as_vec3();
    let extrapolation_s = (time_s - swarm.info.time_s) as f32;
    let halo_m = NIGHT_HALO_M * (0.4 + 0.6 * atmosphere.night);
    let size_px_at_1_m = halo_m * frustum.focal_px as f32;
    let max_size_px =
        (MAX_HALO_AREA_PX2 / swarm.drones.len() as f32).sqrt().clamp(MIN_SIZE_PX, MAX_SIZE_PX);
    // A drone whose light is off is a dark dot by day, and cannot be seen at night.
    let dot_colour =
        (atmosphere.sky_light * DOT_LIGHT_SHARE).extend(DOT_OPACITY * (1.0 - atmosphere.night));

    let mut near_drones = Vec::new();
    for (index, drone) in swarm.drones.iter().enumerate() {
        let position_ned_m =
            Vec3::from(drone.position_ned_m) + Vec3::from(drone.velocity_ned_mps) * extrapolation_s;
        let from_eye_m = origin_from_eye_m + ecef_from_ned * position_ned_m;
        if !frustum.intersects_sphere(frustum.eye_ecef_m + from_eye_m.as_dvec3(), CULLING_RADIUS_M)
        {
            continue;
        }
        let distance_m = from_eye_m.length_squared().sqrt();
        if distance_m < model_range_m {
            near_drones.push(NearDrone { index, distance_m });
        }

        let colour = Vec3::from(drone.light.map(f32::from)) / 255.0;
        let brightness = colour.max_element();
        if brightness > 0.0 {
            lights.push(LightPoint {
                position: from_eye_m.into(),
                colour: (colour / brightness).extend(brightness).into(),
                size_px: (size_px_at_1_m / distance_m).clamp(MIN_SIZE_PX, max_size_px),
            });
        } else if dot_colour.w > 0.0 {
            lights.push(LightPoint {
                position: from_eye_m.into(),
                colour: dot_colour.into(),
                size_px: MIN_SIZE_PX,
            });
        }
    }
    near_drones.sort_by(|one, other| one.distance_m.total_cmp(&other.distance_m));
    near_drones
}
