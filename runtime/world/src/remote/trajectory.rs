//! Applies the dead-reckoning algorithms of IEEE 1278.1 to a report.

use glam::{DQuat, DVec3};

use super::report::Report;
use crate::reckoning::Kinematics;

// The standard names each algorithm by three letters: fixed or rotating (F, R), steady velocity or
// steady acceleration (P, V), and world or body axes (W, B).
const FPW: u8 = 2;
const RPW: u8 = 3;
const RVW: u8 = 4;
const FVW: u8 = 5;
const FPB: u8 = 6;
const RPB: u8 = 7;
const RVB: u8 = 8;
const FVB: u8 = 9;

/// The motion that a report predicts, from the moment at which the report was true.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trajectory {
    start: Kinematics,
    /// How fast the velocity and the acceleration turn. It is zero unless they are in body axes.
    turn_rate_ecef_radps: DVec3,
}

impl Trajectory {
    /// Returns the motion `time_s` after the report was true.
    pub fn at(&self, time_s: f64) -> Kinematics {
        if self.turn_rate_ecef_radps == DVec3::ZERO {
            self.start.after(time_s)
        } else {
            self.start.after_turning(self.turn_rate_ecef_radps, time_s)
        }
    }

    /// Returns the speed at the start of the trajectory.
    pub fn speed_mps(&self) -> f64 {
        self.start.velocity_ecef_mps.length()
    }
}

impl Report {
    /// Returns the trajectory that the report's dead-reckoning algorithm predicts.
    pub fn trajectory(&self) -> Trajectory {
        let reported = self.reported_motion();
        if self.is_frozen() || !(FPW..=FVB).contains(&self.algorithm) {
            return Trajectory { start: reported.at_rest(), turn_rate_ecef_radps: DVec3::ZERO };
        }
        let accelerates = matches!(self.algorithm, RVW | FVW | RVB | FVB);
        let rotates = matches!(self.algorithm, RPW | RVW | RPB | RVB);
        let is_in_body_axes = matches!(self.algorithm, FPB | RPB | RVB | FVB);

        let ecef_from_axes =
            if is_in_body_axes { reported.ecef_from_body } else { DQuat::IDENTITY };
        let acceleration_mps2 =
            if accelerates { reported.acceleration_ecef_mps2 } else { DVec3::ZERO };
        let body_rates_radps = if rotates { reported.body_rates_radps } else { DVec3::ZERO };
        let turn_rate_radps = if is_in_body_axes { reported.body_rates_radps } else { DVec3::ZERO };
        let start = Kinematics {
            velocity_ecef_mps: ecef_from_axes * reported.velocity_ecef_mps,
            acceleration_ecef_mps2: ecef_from_axes * acceleration_mps2,
            body_rates_radps,
            ..reported
        };
        Trajectory { start, turn_rate_ecef_radps: ecef_from_axes * turn_rate_radps }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DURATION_S: f64 = 4.0;
    const STEPS: u32 = 20_000;

    fn turned_attitude(start: &Kinematics, time_s: f64) -> DQuat {
        start.ecef_from_body * DQuat::from_scaled_axis(start.body_rates_radps * time_s)
    }

    /// Returns the velocity that the three `letters` of an algorithm's name define.
    fn defined_velocity_ecef_mps(letters: &str, start: &Kinematics, time_s: f64) -> DVec3 {
        let mut velocity_mps = start.velocity_ecef_mps;
        if letters.contains('V') {
            velocity_mps += start.acceleration_ecef_mps2 * time_s;
        }
        if letters.ends_with('B') {
            turned_attitude(start, time_s) * velocity_mps
        } else {
            velocity_mps
        }
    }

    #[test]
    fn each_algorithm_agrees_with_stepping_its_definition() {
        let names = ["FPW", "RPW", "RVW", "FVW", "FPB", "RPB", "RVB", "FVB"];
        for (algorithm, name) in (2..).zip(names) {
            let report = Report {
                position_ecef_m: [4e6, 1e6, -4.9e6],
                velocity_mps: [80.0, -5.0, 9.0],
                acceleration_mps2: [2.0, 3.0, -1.0],
                angles_rad: [2.0, -0.7, 0.4],
                rates_radps: [0.3, -0.1, 0.2],
                algorithm,
                ..Report::default()
            };
            let start = report.reported_motion();
            let velocity = |time_s| defined_velocity_ecef_mps(name, &start, time_s);
            let found = report.trajectory().at(DURATION_S);

            let step_s = DURATION_S / f64::from(STEPS);
            let moved_m: DVec3 =
                (0..STEPS).map(|step| velocity((f64::from(step) + 0.5) * step_s) * step_s).sum();
            assert!(
                found.position_ecef_m.distance(start.position_ecef_m + moved_m) < 1e-5,
                "{name}"
            );
            assert!(found.velocity_ecef_mps.distance(velocity(DURATION_S)) < 1e-9, "{name}");

            let acceleration = (velocity(DURATION_S + 1e-5) - velocity(DURATION_S - 1e-5)) / 2e-5;
            assert!(found.acceleration_ecef_mps2.distance(acceleration) < 1e-5, "{name}");

            let turning_s = if name.starts_with('R') { DURATION_S } else { 0.0 };
            let attitude = turned_attitude(&start, turning_s);
            assert!(found.ecef_from_body.abs_diff_eq(attitude, 1e-12), "{name}");

            let stationary = Report { algorithm: 1, ..report };
            let frozen = Report { appearance: Report::FROZEN, ..report };
            for still in [stationary, frozen] {
                assert_eq!(
                    still.trajectory().at(DURATION_S).position_ecef_m,
                    start.position_ecef_m
                );
            }
        }
    }
}
