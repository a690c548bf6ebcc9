//! Estimates where a stepper's needle is.
//!
//! The firmware never reports the position, and forgets it when it restarts.

use std::time::Instant;

/// A needle that is no further than this from its target is taken to have arrived.
const MAX_LAG_STEPS: f64 = 40.0;

/// What is known of one needle. Its positions are in the steps of the gauge's scale.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Needle {
    /// The newest target. A board that has stopped may never have been sent it.
    pub(super) target: f64,
    /// Whether the position is unknown, so that any move could run into a stop.
    pub(super) is_lost: bool,
    /// When the board was last known to be running.
    confirmed_at: Option<Instant>,
    /// The target that the board had at that time.
    confirmed_target: f64,
    /// The position that the needle had certainly reached by that time.
    confirmed_position: f64,
}

impl Needle {
    /// Advances the estimate to `running_at`, a time at which the board is known to have been
    /// running.
    pub(super) fn advance_to(&mut self, running_at: Instant, steps_per_s: f64) {
        let previous = self.confirmed_at.replace(running_at).unwrap_or(running_at);
        let max_steps = steps_per_s * running_at.duration_since(previous).as_secs_f64();
        let remaining_steps = self.confirmed_target - self.confirmed_position;
        self.confirmed_position += remaining_steps.clamp(-max_steps, max_steps);
        self.confirmed_target = self.target;
    }

    /// Records that the board has stopped driving the needle. Returns the needle's position, unless
    /// it was still moving.
    pub(super) fn halt(&mut self) -> Option<f64> {
        self.confirmed_at = None;
        self.target = self.confirmed_target;
        let has_arrived = (self.target - self.confirmed_position).abs() <= MAX_LAG_STEPS;
        has_arrived.then_some(self.target)
    }
}
