//! All that one formation has flown in this run. The log is no part of what is simulated, so a reset
//! or a restore takes nothing from the run's verdict.

use glam::DVec3;
use ironbird_flight::formation::Steering;
use ironbird_flight::safety::{LimitCheck, Limits};
use ironbird_world::entity::EntityName;
use ironbird_world::wgs84::Geodetic;

use super::steering_allowance::SteeringAllowance;
use super::tracking::{StepErrors, Tracking};

/// A member of a formation has hit the ground.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Crash {
    /// Which member it was, counted from 0.
    pub member: usize,
    /// What commands and recordings call the member.
    pub name: EntityName,
    /// The time since the start or the last reset.
    pub time_s: f64,
    /// The geodetic latitude of the wreck.
    pub latitude_deg: f64,
    /// The longitude of the wreck. East is positive.
    pub longitude_deg: f64,
}

impl Crash {
    pub(crate) fn new(
        member: usize,
        name: EntityName,
        time_s: f64,
        position_ecef_m: DVec3,
    ) -> Self {
        let position = Geodetic::from_ecef(position_ecef_m);
        Self {
            member,
            name,
            time_s,
            latitude_deg: position.latitude_rad.to_degrees(),
            longitude_deg: position.longitude_rad.to_degrees(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct FlightLog {
    pub(crate) limit_check: LimitCheck,
    pub(crate) tracking: Tracking,
    pub(crate) crashes: Vec<Crash>,
    /// The crashes after this many are counted, and not listed.
    max_listed_crashes: usize,
    steering_allowance: SteeringAllowance,
}

impl FlightLog {
    pub(crate) fn new(limits: Limits, member_count: usize, max_listed_crashes: usize) -> Self {
        let mut tracking = Tracking::default();
        tracking.battery = 1.0;
        Self {
            limit_check: LimitCheck::new(limits, member_count),
            tracking,
            crashes: Vec::new(),
            max_listed_crashes,
            steering_allowance: SteeringAllowance::default(),
        }
    }

    /// Logs a step's errors, less what is allowed for members that are being steered.
    pub(crate) fn add_step(&mut self, time_s: f64, errors: StepErrors, steerings: &[Steering]) {
        let max_error_m = self.steering_allowance.excess_m(errors.max_error_m, steerings, time_s);
        self.tracking.add_step(time_s, StepErrors { max_error_m, ..errors });
    }

    pub(crate) fn add_crash(&mut self, crash: Crash) {
        self.tracking.crashed += 1.0;
        if self.crashes.len() < self.max_listed_crashes {
            self.crashes.push(crash);
        }
    }
}
