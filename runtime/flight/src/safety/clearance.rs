//! Checks a show against the terrain under each drone, as it was designed and without flying it.

use glam::{DVec2, Vec3};
use ironbird_world::show::{Keyframe, Show};

use super::worst_case::WorstCase;
use crate::local_ground::LocalGround;
use crate::trajectory::forward_right_down;

/// A keyframe may be this far under the ground, or above it at the end, and still be on it.
const TOLERANCE_M: f32 = 0.1;
/// The ground is sampled this often along a leg.
const SAMPLE_SPACING_M: f32 = 5.0;
/// The ground is sampled no more often than this, however fast the drone is.
const MIN_SAMPLE_INTERVAL_MS: u32 = 100;

/// How a show lies to the ground.
#[derive(Clone, Debug, Default)]
pub struct Clearance {
    /// The furthest that any drone is sent under the ground.
    pub deepest: WorstCase,
    /// When the first drone is sent under the ground.
    pub first_time_s: Option<f64>,
    /// The drones that are sent under the ground.
    pub underground: Vec<usize>,
    /// The drones whose last keyframe is in the air.
    pub unlanded: Vec<usize>,
}

/// How far under the ground a drone is at one time.
#[derive(Clone, Copy)]
struct DepthSample {
    time_s: f64,
    depth_m: f32,
}

fn sample_count(from: &Keyframe, to: &Keyframe) -> u32 {
    let length_m = forward_right_down(from).truncate().distance(forward_right_down(to).truncate());
    let by_length = (length_m / SAMPLE_SPACING_M) as u32;
    by_length.min((to.time_ms - from.time_ms) / MIN_SAMPLE_INTERVAL_MS) + 1
}

impl Clearance {
    /// Checks the show up to `until_s`, with its x axis at `bearing_deg` and its origin at `ground`'s.
    pub fn of(show: &Show, bearing_deg: f64, ground: &LocalGround, until_s: f64) -> Self {
        let forward = DVec2::from_angle(bearing_deg.to_radians()).as_vec2();
        let depth_m = |point_m: Vec3| point_m.z - ground.down_m(forward.rotate(point_m.truncate()));
        let mut clearance = Self::default();
        for (drone, track) in show.tracks.iter().enumerate() {
            let mut from = &track.keyframes[0];
            let mut previous = DepthSample { time_s: from.time_s(), depth_m: 0.0 };
            for to in &track.keyframes {
                let count = sample_count(from, to);
                for number in 1..=count {
                    let fraction = number as f32 / count as f32;
                    let sample = DepthSample {
                        time_s: from.time_s() + (to.time_s() - from.time_s()) * f64::from(fraction),
                        depth_m: depth_m(
                            forward_right_down(from).lerp(forward_right_down(to), fraction),
                        ),
                    };
                    if sample.time_s <= until_s {
                        clearance.record(drone, previous, sample);
                    }
                    previous = sample;
                }
                from = to;
            }
            if depth_m(forward_right_down(from)) < -TOLERANCE_M {
                clearance.unlanded.push(drone);
            }
        }
        clearance.deepest.breaches = clearance.underground.len() as f64;
        clearance
    }

    fn record(&mut self, drone: usize, previous: DepthSample, sample: DepthSample) {
        let DepthSample { time_s, depth_m } = sample;
        if depth_m <= TOLERANCE_M {
            return;
        }
        if self.underground.last() != Some(&drone) {
            self.underground.push(drone);
            // The drone met the ground somewhere between the two samples.
            let previous_height_m = (-previous.depth_m).max(0.0);
            let fraction = f64::from(previous_height_m / (previous_height_m + depth_m));
            let contact_s = previous.time_s + (time_s - previous.time_s) * fraction;
            self.first_time_s =
                Some(self.first_time_s.map_or(contact_s, |first_s| first_s.min(contact_s)));
        }
        if f64::from(depth_m) > self.deepest.value {
            let members = [drone as f64; 2];
            self.deepest = WorstCase { value: depth_m.into(), time_s, members, breaches: 0.0 };
        }
    }
}
