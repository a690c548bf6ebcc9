//! A compact packet has no rates, so they are estimated from one pose to the next.

use glam::{DQuat, DVec3};
use ironbird_world::reckoning::Kinematics;

use super::compact::Pose;

/// The filter's bandwidth. It follows a multirotor's turns, and smooths a satellite receiver's steps.
const BANDWIDTH_PS: f64 = 20.0;
/// A UAV that has gone further than this allows has been put there, or its packet is wrong.
const FASTEST_MPS: f64 = 500.0;
const LEEWAY_M: f64 = 2.0;
/// After a longer gap, what it did before says nothing.
const LONGEST_GAP_S: f64 = 0.5;

/// An alpha-beta-gamma filter, in the axes of the packets.
#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    /// With its time, and how many came before it.
    last: Option<(Pose, f64, u32)>,
    /// The last pose, if it was too far from the one before.
    leap_m: Option<DVec3>,
    smoothed_m: DVec3,
    velocity_mps: DVec3,
    acceleration_mps2: DVec3,
}

impl Estimate {
    /// A leap is believed only once the next packet bears it out.
    pub(super) fn admits(&mut self, pose: &Pose, time_s: f64) -> bool {
        let Some((last, last_s, _)) = self.last else { return true };
        let is_near = |other_m: DVec3| {
            other_m.distance(pose.position_m)
                <= LEEWAY_M + FASTEST_MPS * (time_s - last_s).max(0.02)
        };
        if is_near(last.position_m) {
            self.leap_m = None;
        } else if self.leap_m.replace(pose.position_m).is_some_and(is_near) {
            *self = Self::default();
        }
        self.leap_m.is_none()
    }

    /// The pose is as it came; only the rates are filtered.
    pub(super) fn take(&mut self, pose: Pose, time_s: f64) -> Kinematics {
        let (attitude, mut rates_radps) = (pose.attitude.reference_from_body(), DVec3::ZERO);
        let before = self.last.filter(|last| (1e-4..LONGEST_GAP_S).contains(&(time_s - last.1)));
        match before.map(|(last, last_s, count)| (last, time_s - last_s, count)) {
            None => *self = Self { smoothed_m: pose.position_m, ..Self::default() },
            Some((last, gap_s, 0)) => {
                (self.smoothed_m, self.velocity_mps) =
                    (pose.position_m, (pose.position_m - last.position_m) / gap_s)
            }
            Some((last, gap_s, _)) => {
                let (kept, gained_mps) =
                    ((-BANDWIDTH_PS * gap_s).exp(), self.acceleration_mps2 * gap_s);
                let off_m = pose.position_m
                    - self.smoothed_m
                    - (self.velocity_mps + gained_mps / 2.0) * gap_s;
                self.smoothed_m = pose.position_m - off_m * kept.powi(3);
                self.velocity_mps +=
                    gained_mps + off_m * 1.5 * (1.0 - kept).powi(2) * (1.0 + kept) / gap_s;
                self.acceleration_mps2 += off_m * (1.0 - kept).powi(3) / (gap_s * gap_s);
                let turn: DQuat = last.attitude.reference_from_body().inverse() * attitude;
                rates_radps = (turn * turn.w.signum()).to_scaled_axis() / gap_s;
            }
        }
        self.last = Some((pose, time_s, before.map_or(0, |last| last.2.saturating_add(1))));
        Kinematics {
            position_ecef_m: pose.position_m,
            velocity_ecef_mps: self.velocity_mps,
            acceleration_ecef_mps2: self.acceleration_mps2.clamp_length_max(100.0),
            ecef_from_body: attitude,
            body_rates_radps: rates_radps.clamp_length_max(50.0),
        }
    }
}
