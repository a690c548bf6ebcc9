//! The governor of a constant-speed propeller, which turns the blades with the engine's oil.

use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;

/// On a propeller that feathers, this much of the lever's travel is the feather detent.
const FEATHER_TRAVEL: f64 = 0.05;
/// How fast the blades turn, for an error as large as the greatest governed speed.
const GAIN_DPS: f64 = 70.0;
/// The governor acts on the speed that the engine would have after this time, which damps it.
const LEAD_S: f64 = 0.25;
const MAX_RATE_DPS: f64 = 12.0;
/// Below this share of the greatest governed speed, pins keep the blades from feathering. So the
/// engine is not feathered when it is shut down on the ground.
const LATCH_SHARE: f64 = 0.25;

/// The governor of a constant-speed propeller.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Governor {
    /// The speeds that the governor holds with the lever back, and with it forward.
    rpm: [f64; 2],
    /// The coarsest pitch that the governor can set.
    pub(super) coarse_deg: f64,
    /// The pitch when feathered, which the last twentieth of the lever's travel asks for. Such a
    /// propeller also feathers when it loses its oil. By default a propeller cannot feather.
    pub(super) feather_deg: Option<f64>,
}

/// What a governor acts on.
pub(crate) struct GovernorInputs {
    pub(crate) lever: f64,
    pub(crate) rpm: f64,
    pub(crate) rpm_per_s: f64,
    /// Whether the governor works, and has oil under pressure.
    pub(crate) has_oil: bool,
}

impl Governor {
    pub(super) fn check(&self, fine_deg: f64, rated_rpm: f64) -> Result<(), KeyError> {
        let [min_rpm, max_rpm] = self.rpm;
        require("rpm", max_rpm, 0.5 * rated_rpm..=1.2 * rated_rpm)?;
        require("rpm", min_rpm, 0.3 * rated_rpm..=max_rpm)?;
        require("coarse_deg", self.coarse_deg, fine_deg + 1.0..=70.0)?;
        require("feather_deg", self.feather_deg.unwrap_or(90.0), 70.0..=95.0)
    }

    pub(super) fn max_rpm(&self) -> f64 {
        self.rpm[1]
    }

    /// The pitch of a feathered propeller, if the lever asks for it.
    pub(crate) fn feathered_deg(&self, lever: f64) -> Option<f64> {
        self.feather_deg.filter(|_| lever < FEATHER_TRAVEL)
    }

    pub(crate) fn wanted_rpm(&self, lever: f64) -> f64 {
        let [min_rpm, max_rpm] = self.rpm;
        min_rpm + (max_rpm - min_rpm) * lever
    }

    /// The blades' pitch one step after it was `pitch_deg`.
    #[inline]
    pub(super) fn next_pitch_deg(
        &self,
        pitch_deg: f64,
        fine_deg: f64,
        inputs: &GovernorInputs,
        step_s: f64,
    ) -> f64 {
        let max_move_deg = MAX_RATE_DPS * step_s;
        let is_past_coarse = pitch_deg > self.coarse_deg;
        if let Some(feather_deg) = self.feather_deg {
            let is_unlatched = is_past_coarse || inputs.rpm > LATCH_SHARE * self.max_rpm();
            let has_lost_oil = !inputs.has_oil && inputs.rpm > LATCH_SHARE * self.max_rpm();
            if (inputs.lever < FEATHER_TRAVEL && is_unlatched) || has_lost_oil {
                return (pitch_deg + max_move_deg).min(feather_deg);
            }
        }
        // An accumulator unfeathers the blades. Without oil, their own twisting moment makes them fine.
        if is_past_coarse || !inputs.has_oil {
            return (pitch_deg - max_move_deg).max(fine_deg);
        }
        let error_rpm = inputs.rpm + LEAD_S * inputs.rpm_per_s - self.wanted_rpm(inputs.lever);
        let move_deg = GAIN_DPS * error_rpm / self.max_rpm() * step_s;
        (pitch_deg + move_deg.clamp(-max_move_deg, max_move_deg)).clamp(fine_deg, self.coarse_deg)
    }
}
