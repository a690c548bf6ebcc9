//! What is not held against a member on its way to where it has been steered, or back from there.

use ironbird_flight::formation::Steering;

/// An error that grows by more than this in one step has come from an order, and was not flown.
const MIN_LEAP_M: f64 = 1.0;
/// The member must then close the distance at least this fast.
const MIN_CLOSING_MPS: f64 = 1.0;

/// As of the last step. It is no part of what is simulated.
#[derive(Clone, Copy, Default)]
pub(in crate::simulation) struct SteeringAllowance {
    time_s: f64,
    is_steered: bool,
    error_m: f64,
    allowed_m: f64,
}

impl SteeringAllowance {
    /// The part of a step's greatest error that counts.
    pub(in crate::simulation) fn excess_m(
        &mut self,
        error_m: f64,
        steerings: &[Steering],
        time_s: f64,
    ) -> f64 {
        let is_steered = steerings.iter().any(|own| time_s < own.until_s);
        let mut allowed_m = self.allowed_m - MIN_CLOSING_MPS * (time_s - self.time_s).abs();
        let leap_m = error_m - self.error_m;
        if (is_steered || self.is_steered) && leap_m > MIN_LEAP_M {
            allowed_m += leap_m;
        }
        allowed_m = allowed_m.min(error_m).max(0.0);
        *self = Self { time_s, is_steered, error_m, allowed_m };
        error_m - allowed_m
    }
}
