//! What a run must hold, and whether it did.

use ironbird_world::config::{KeyError, require};
use ironbird_world::stage::Stage;
use serde::{Deserialize, Serialize};

use crate::Timing;

/// The scenario's `[budget]` section. What it leaves out has a default that follows the rate.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    missed_percent: Option<f64>,
    wake: LimitKeys,
    work: LimitKeys,
    input_to_state: LimitKeys,
    input_to_display: LimitKeys,
    input_to_panel: LimitKeys,
    input_to_packet: LimitKeys,
    input_to_model: LimitKeys,
    swarms: LimitKeys,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a table such as { percentile = 99, limit_us = 50 }"
)]
struct LimitKeys {
    percentile: Option<f64>,
    limit_us: Option<f64>,
}

/// "This percentile of a stage is at most this long."
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Limit {
    /// Up to 100, which is the maximum.
    pub percentile: f64,
    /// The most that it may be.
    pub limit_us: f64,
}

/// One stage against its limit.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StageVerdict {
    /// Which.
    pub stage: Stage,
    /// What it had to hold.
    pub limit: Limit,
    /// Whether it did; `None` if it has no samples.
    pub held: Option<bool>,
}

/// A run against its budget.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// Every stage.
    pub stages: Vec<StageVerdict>,
    /// The share of deadlines that were missed.
    pub missed_percent: f64,
    /// The most that were allowed.
    pub missed_limit_percent: f64,
}

impl Verdict {
    /// Whether few enough deadlines were missed.
    pub fn deadlines_held(&self) -> bool {
        self.missed_percent <= self.missed_limit_percent
    }

    /// Whether all that was measured held.
    pub fn passed(&self) -> bool {
        self.deadlines_held() && self.stages.iter().all(|stage| stage.held != Some(false))
    }
}

impl Budget {
    fn limit(&self, stage: Stage, rate_hz: u32) -> Limit {
        let period_us = 1e6 / f64::from(rate_hz);
        // The transport delay that 14 CFR Part 60 allows its best helicopter simulators.
        let outside_us = 100_000.0 + period_us;
        let (keys, default_us) = match stage {
            Stage::Wake => (self.wake, period_us / 4.0),
            Stage::Work => (self.work, period_us / 2.0),
            Stage::InputToState => (self.input_to_state, period_us + 1000.0),
            Stage::InputToDisplay => (self.input_to_display, outside_us),
            Stage::InputToPanel => (self.input_to_panel, outside_us),
            Stage::InputToPacket => (self.input_to_packet, outside_us),
            Stage::InputToModel => (self.input_to_model, outside_us),
            Stage::Swarms => (
                self.swarms,
                period_us * f64::from((rate_hz / ironbird_flight::swarm::RATE_HZ).max(1)),
            ),
            _ => (LimitKeys::default(), outside_us),
        };
        Limit {
            percentile: keys.percentile.unwrap_or(99.0),
            limit_us: keys.limit_us.unwrap_or(default_us.round()),
        }
    }

    /// Refuses percentiles and limits that mean nothing.
    pub fn check(&self) -> Result<(), KeyError> {
        require("missed_percent", self.missed_percent.unwrap_or(0.0), 0.0..=100.0)?;
        Stage::ALL.iter().try_for_each(|&stage| {
            let limit = self.limit(stage, 1000);
            // From 1, because 0.99 is far likelier a slip for 99 than a wish.
            require("percentile", limit.percentile, 1.0..=100.0)
                .and(require("limit_us", limit.limit_us, 0.0..=3.6e9))
                .map_err(|error| error.within(&[stage.name()]))
        })
    }

    /// Holds `timing` against the budget.
    pub fn judge(&self, timing: &Timing, rate_hz: u32) -> Verdict {
        let judge = |&stage| {
            let limit = self.limit(stage, rate_hz);
            let within = timing.of(stage).percentile_us(limit.percentile) <= limit.limit_us;
            StageVerdict { stage, limit, held: (timing.of(stage).count() > 0).then_some(within) }
        };
        let deadlines = (timing.frames + timing.skipped).max(1);
        Verdict {
            stages: Stage::ALL.iter().map(judge).collect(),
            missed_percent: 100.0 * timing.missed as f64 / deadlines as f64,
            missed_limit_percent: self.missed_percent.unwrap_or(0.1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(budget: &str, missed: u64) -> bool {
        let mut timing = Timing::default();
        (1..=1000).for_each(|sample| timing.record(Stage::Work, sample * 100));
        (timing.frames, timing.missed) = (1000, missed);
        toml::from_str::<Budget>(budget).unwrap().judge(&timing, 1000).passed()
    }

    #[test]
    fn stage_is_judged_at_its_own_percentile() {
        assert!(passes("work = { percentile = 50, limit_us = 51 }", 0));
        assert!(!passes("work = { percentile = 52, limit_us = 51 }", 0));
        assert!(!passes("work.limit_us = 98", 0));
    }

    #[test]
    fn missed_deadlines_fail_a_run_whose_stages_held() {
        assert!(passes("", 1));
        assert!(!passes("", 2));
        assert!(!passes("missed_percent = 0", 1));
    }
}
