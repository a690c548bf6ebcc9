//! The motor that pushes a ground vehicle through its wheels.

use ironbird_world::config::{KeyError, require_positive};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::signals::Signals;

/// In reverse, the force fades to nothing at this speed.
const MAX_REVERSE_MPS: f64 = 8.0;

/// A motor with as many gears as it needs.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Drive {
    /// The motor's power.
    power_w: f64,
    /// The greatest force with which the driven wheels push.
    force_n: f64,
}

impl Drive {
    pub(super) fn check(&self) -> Result<(), KeyError> {
        require_positive("power_w", self.power_w)?;
        require_positive("force_n", self.force_n)
    }

    /// The forward force at all the driven wheels together, when the vehicle goes over the ground
    /// at `forward_mps`.
    pub(super) fn total_force_n(&self, signals: &Signals, forward_mps: f64) -> f64 {
        let direction = if signals.reverse == 0.0 {
            1.0
        } else {
            -(1.0 + forward_mps / MAX_REVERSE_MPS).clamp(0.0, 1.0)
        };
        let available_n = self.force_n.min(self.power_w / signals.ground_speed_mps);
        let throttled_n = signals.engine_throttle.clamp(0.0, 1.0) * available_n;
        signals.engine_running * direction * throttled_n
    }
}
