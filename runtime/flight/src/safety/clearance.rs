//! A show as it was designed, against the terrain under each drone.

use glam::{DVec2, Vec3};
use ironbird_world::show::Show;

use super::Worst;
use super::track::forward_right_down;
use crate::swarm::LocalGround;

/// A row may be this far under the ground, or above it at the end, and still be on it.
const TOLERANCE_M: f32 = 0.1;
/// The ground is looked at this often along a leg, and at most ten times in a second of flight.
const STRIDE_M: f32 = 5.0;
const MIN_STRIDE_MS: u32 = 100;

/// How a show lies to the ground.
#[derive(Clone, Debug, Default)]
pub struct Clearance {
    /// How far under the ground a drone is sent.
    pub deepest: Worst,
    /// When the first is sent there.
    pub first_time_s: Option<f64>,
    /// The drones that are sent under the ground.
    pub underground: Vec<usize>,
    /// Those whose last row is in the air.
    pub unlanded: Vec<usize>,
}

/// How far under the ground a drone is at one time.
#[derive(Clone, Copy)]
struct Sounding {
    time_s: f64,
    depth_m: f32,
}

impl Clearance {
    /// Of the show up to `until_s`, with its x axis at `bearing_deg` and its origin at `ground`'s.
    pub fn of(show: &Show, bearing_deg: f64, ground: &LocalGround, until_s: f64) -> Self {
        let forward = DVec2::from_angle(bearing_deg.to_radians()).as_vec2();
        let depth_m = |point: Vec3| point.z - ground.down_m(forward.rotate(point.truncate()));
        let mut clearance = Self::default();
        for (member, track) in show.tracks.iter().enumerate() {
            let mut before = &track.knots[0];
            let mut last = Sounding { time_s: before.time_s(), depth_m: 0.0 };
            for knot in &track.knots {
                let [start, end] = [before, knot].map(forward_right_down);
                let strides = (start.truncate().distance(end.truncate()) / STRIDE_M) as u32;
                let strides = strides.min((knot.time_ms - before.time_ms) / MIN_STRIDE_MS) + 1;
                for stride in 1..=strides {
                    let share = stride as f32 / strides as f32;
                    let time_s =
                        before.time_s() + (knot.time_s() - before.time_s()) * f64::from(share);
                    let sounding = Sounding { time_s, depth_m: depth_m(start.lerp(end, share)) };
                    if time_s <= until_s {
                        clearance.note(member, last, sounding);
                    }
                    last = sounding;
                }
                before = knot;
            }
            if depth_m(forward_right_down(before)) < -TOLERANCE_M {
                clearance.unlanded.push(member);
            }
        }
        clearance.deepest.breaches = clearance.underground.len() as f64;
        clearance
    }

    fn note(&mut self, member: usize, last: Sounding, Sounding { time_s, depth_m }: Sounding) {
        if depth_m <= TOLERANCE_M {
            return;
        }
        if self.underground.last() != Some(&member) {
            self.underground.push(member);
            let above_m = (-last.depth_m).max(0.0);
            let share = f64::from(above_m / (above_m + depth_m));
            let contact_s = last.time_s + (time_s - last.time_s) * share;
            self.first_time_s =
                Some(self.first_time_s.map_or(contact_s, |first_s| first_s.min(contact_s)));
        }
        if f64::from(depth_m) > self.deepest.value {
            let who = [member as f64; 2];
            self.deepest = Worst { value: depth_m.into(), time_s, who, breaches: 0.0 };
        }
    }
}
