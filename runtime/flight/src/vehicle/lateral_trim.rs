//! Balances the roll and the yaw that a propeller makes, as a pilot does with the trims.

use glam::DVec3;

use super::newton::solve;
use super::trim::TrimProblem;
use crate::signals::Signals;
use crate::values::Handle;

/// With an engine out, a twin is banked by less than this.
const MAX_BANK_RAD: f64 = 0.2;

/// The controls for roll and for yaw, in the order in which they are tried. A type whose trims move
/// nothing, or move too little, is held with the stick and the pedals.
const CONTROL_PAIRS: [[Handle; 2]; 2] = [
    [Signals::HANDLES.roll_trim, Signals::HANDLES.yaw_trim],
    [Signals::HANDLES.stick_roll, Signals::HANDLES.pedals],
];

impl TrimProblem<'_> {
    /// Sets the controls for straight flight with no sideslip, and returns the bank that this needs.
    /// Returns `None`, and changes nothing, if the vehicle has no propeller or cannot be balanced.
    pub(super) fn trim_lateral(&mut self, velocity_ecef_mps: DVec3, pitch_rad: f64) -> Option<f64> {
        if !self.vehicle.load_models.characteristics().has_piston_engine {
            return None;
        }
        let right = self.level_attitude() * DVec3::Y;
        let max = DVec3::new(MAX_BANK_RAD, 1.0, 1.0);
        for [roll_control, yaw_control] in CONTROL_PAIRS {
            let given = DVec3::new(0.0, self.values[roll_control], self.values[yaw_control]);
            let mut residual = |guess: DVec3| {
                self.values[roll_control] = guess.y;
                self.values[yaw_control] = guess.z;
                let imbalance =
                    self.imbalance(velocity_ecef_mps, self.attitude(pitch_rad, guess.x));
                DVec3::new(
                    imbalance.acceleration_ecef_mps2.dot(right),
                    imbalance.angular_acceleration_radps2.x,
                    imbalance.angular_acceleration_radps2.z,
                )
            };
            if let Ok(solution) = solve(given, -max, max, &mut residual) {
                return Some(solution.x);
            }
            residual(given);
        }
        None
    }
}
