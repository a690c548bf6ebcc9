//! The tracking error that is not held against a member while it is on its way to where it has been
//! steered, or back from there.

use ironbird_flight::formation::Steering;

/// An error that grows by more than this in one step has come from a command, and was not flown.
const MIN_JUMP_M: f64 = 1.0;
/// The member must then close the distance at least this fast.
const MIN_CLOSING_MPS: f64 = 1.0;

/// The state as of the last step. It is no part of what is simulated.
#[derive(Clone, Copy, Default)]
pub(super) struct SteeringAllowance {
    time_s: f64,
    is_steered: bool,
    error_m: f64,
    allowed_m: f64,
}

impl SteeringAllowance {
    /// The part of a step's greatest error that counts.
    pub(super) fn excess_m(&mut self, error_m: f64, steerings: &[Steering], time_s: f64) -> f64 {
        let is_steered = steerings.iter().any(|steering| time_s < steering.until_s);
        let mut allowed_m = self.allowed_m - MIN_CLOSING_MPS * (time_s - self.time_s).abs();
        let jump_m = error_m - self.error_m;
        if (is_steered || self.is_steered) && jump_m > MIN_JUMP_M {
            allowed_m += jump_m;
        }
        allowed_m = allowed_m.min(error_m).max(0.0);
        *self = Self { time_s, is_steered, error_m, allowed_m };
        error_m - allowed_m
    }
}
