//! A compact packet has no rates, so they are estimated from one pose to the next.

use glam::{DQuat, DVec3};
use ironbird_world::reckoning::Kinematics;

use super::compact::Pose;

/// The filter's bandwidth follows a multirotor's turns, and smooths a satellite receiver's steps.
const BANDWIDTH_PER_S: f64 = 20.0;
/// A UAV that has moved further than this speed and this margin allow has jumped: it has been put
/// elsewhere, or its packet is wrong.
const MAX_SPEED_MPS: f64 = 500.0;
const JUMP_MARGIN_M: f64 = 2.0;
/// The test for a jump allows at least this much time, however close two packets are.
const MIN_JUMP_INTERVAL_S: f64 = 0.02;
/// Poses that are closer in time than this give no rate.
const MIN_INTERVAL_S: f64 = 1e-4;
/// After a longer interval, what the UAV did before says nothing.
const MAX_INTERVAL_S: f64 = 0.5;
const MAX_ACCELERATION_MPS2: f64 = 100.0;
const MAX_BODY_RATE_RADPS: f64 = 50.0;

#[derive(Clone, Copy)]
struct TimedPose {
    pose: Pose,
    time_s: f64,
    /// The filter started with this pose, so it has no velocity yet.
    is_first: bool,
}

/// An alpha-beta-gamma filter for one UAV, in the north, east and down axes of the packets.
#[derive(Clone, Copy, Default)]
pub(super) struct RateEstimator {
    last: Option<TimedPose>,
    /// The position in the last packet, if it was too far from the one before.
    unconfirmed_jump_m: Option<DVec3>,
    smoothed_position_m: DVec3,
    velocity_mps: DVec3,
    acceleration_mps2: DVec3,
}

impl RateEstimator {
    /// Returns whether `pose` is to be believed. A jump is believed only once the next packet
    /// confirms it, and the filter then starts again.
    pub(super) fn vet(&mut self, pose: &Pose, time_s: f64) -> bool {
        let Some(last) = self.last else { return true };
        let reach_m =
            JUMP_MARGIN_M + MAX_SPEED_MPS * (time_s - last.time_s).max(MIN_JUMP_INTERVAL_S);
        let is_within_reach = |from_m: DVec3| from_m.distance(pose.position_ned_m) <= reach_m;
        if is_within_reach(last.pose.position_ned_m) {
            self.unconfirmed_jump_m = None;
            true
        } else if self.unconfirmed_jump_m.is_some_and(is_within_reach) {
            *self = Self::default();
            true
        } else {
            self.unconfirmed_jump_m = Some(pose.position_ned_m);
            false
        }
    }

    /// Returns `pose` as it came, with filtered rates, in the axes of the packets.
    pub(super) fn update(&mut self, pose: Pose, time_s: f64) -> Kinematics {
        let attitude = pose.attitude.reference_from_body();
        let mut body_rates_radps = DVec3::ZERO;
        let previous = self
            .last
            .filter(|last| (MIN_INTERVAL_S..MAX_INTERVAL_S).contains(&(time_s - last.time_s)));
        match previous {
            None => *self = Self { smoothed_position_m: pose.position_ned_m, ..Self::default() },
            Some(previous) if previous.is_first => {
                let interval_s = time_s - previous.time_s;
                self.smoothed_position_m = pose.position_ned_m;
                self.velocity_mps =
                    (pose.position_ned_m - previous.pose.position_ned_m) / interval_s;
            }
            Some(previous) => {
                let interval_s = time_s - previous.time_s;
                self.filter(pose.position_ned_m, interval_s);
                let turn: DQuat = previous.pose.attitude.reference_from_body().inverse() * attitude;
                let shortest_turn = turn * turn.w.signum();
                body_rates_radps = shortest_turn.to_scaled_axis() / interval_s;
            }
        }
        self.last = Some(TimedPose { pose, time_s, is_first: previous.is_none() });
        Kinematics {
            position_ecef_m: pose.position_ned_m,
            velocity_ecef_mps: self.velocity_mps,
            acceleration_ecef_mps2: self.acceleration_mps2.clamp_length_max(MAX_ACCELERATION_MPS2),
            ecef_from_body: attitude,
            body_rates_radps: body_rates_radps.clamp_length_max(MAX_BODY_RATE_RADPS),
        }
    }

    /// Predicts the position after `interval_s`, and corrects the state by the residual.
    fn filter(&mut self, measured_m: DVec3, interval_s: f64) {
        let decay = (-BANDWIDTH_PER_S * interval_s).exp();
        let speed_gain_mps = self.acceleration_mps2 * interval_s;
        let residual_m = measured_m
            - self.smoothed_position_m
            - (self.velocity_mps + speed_gain_mps / 2.0) * interval_s;
        self.smoothed_position_m = measured_m - residual_m * decay.powi(3);
        self.velocity_mps +=
            speed_gain_mps + residual_m * 1.5 * (1.0 - decay).powi(2) * (1.0 + decay) / interval_s;
        self.acceleration_mps2 += residual_m * (1.0 - decay).powi(3) / (interval_s * interval_s);
    }
}
