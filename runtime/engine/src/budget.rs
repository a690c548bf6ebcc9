//! What a run must hold, and whether it did.

use std::collections::BTreeMap;
use std::time::Duration;

use ironbird_world::config::{KeyError, require, unknown, within};
use ironbird_world::stage::Stage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Registry, Review, Series};

/// While the run goes on, a percentile is not called broken for as few samples over its limit as this.
const FLUKES: u64 = 10;

/// The scenario's `[budget]` section. What it leaves out has a default that follows the rate.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// The share of deadlines that may be missed.
    missed_percent: Option<f64>,
    /// How many may be missed in a row.
    consecutive_misses: Option<u64>,
    /// What is done when more are, or a limit is broken.
    pub on_miss: OnMiss,
    /// A frame that lasts this long is taken to have hung.
    watchdog_s: Option<f64>,
    /// From the deadline to the frame's start.
    wake: LimitKeys,
    /// From the frame's start to the end of signalling.
    work: LimitKeys,
    /// From reading an input to publishing the frame that it changed.
    input_to_state: LimitKeys,
    /// To the end of the first buffer swap that shows it.
    input_to_display: LimitKeys,
    /// To the end of a panel's next whole round of outputs.
    input_to_panel: LimitKeys,
    /// To the next packet.
    input_to_packet: LimitKeys,
    /// To publishing an outside model's answer.
    input_to_model: LimitKeys,
    /// A frame of the swarms' thread.
    swarms: LimitKeys,
    /// From beginning a picture to the end of its swap.
    picture: LimitKeys,
    /// From writing to a board that echoes to reading its answer.
    round_trip: LimitKeys,
    /// For all that the components of one type take in a frame. What it leaves out is as for `work`.
    component: BTreeMap<String, LimitKeys>,
    /// For one channel, in place of `input_to_display`.
    channel: BTreeMap<String, LimitKeys>,
}

/// What a run does when it breaks its budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnMiss {
    /// It says so, and goes on.
    #[default]
    Warn,
    /// It freezes the simulation.
    Freeze,
    /// It ends, with its report.
    Stop,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a table such as { percentile = 99, limit_us = 50 }"
)]
struct LimitKeys {
    /// By default 99; 100 is the maximum.
    percentile: Option<f64>,
    /// The most that it may be.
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

/// One series of times against its limit.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Judged<'a> {
    /// Of the stage, the part of the frame, or the client.
    pub name: &'a str,
    /// What a client has measured.
    pub stage: Option<Stage>,
    /// The times.
    pub series: &'a Series,
    /// What it had to hold, if anything.
    pub limit: Option<Limit>,
    /// Whether it did; `None` if it has no samples or no limit.
    pub held: Option<bool>,
}

/// A run against its budget.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict<'a> {
    /// Every stage.
    pub stages: Vec<Judged<'a>>,
    /// Each part of the frame that has run.
    pub parts: Vec<Judged<'a>>,
    /// Each stage that each client has measured.
    pub outlets: Vec<Judged<'a>>,
    /// The share of deadlines that were missed, and the most that were allowed.
    pub missed_percent: [f64; 2],
    /// The most that were missed in a row, and the most that were allowed.
    pub consecutive: [u64; 2],
    is_hung: bool,
}

impl LimitKeys {
    fn or(self, default: Limit) -> Limit {
        Limit {
            percentile: self.percentile.unwrap_or(default.percentile),
            limit_us: self.limit_us.unwrap_or(default.limit_us),
        }
    }

    fn check(&self) -> Result<(), KeyError> {
        // From 1, because 0.99 is far likelier a slip for 99 than a wish.
        require("percentile", self.percentile.unwrap_or(99.0), 1.0..=100.0)?;
        require("limit_us", self.limit_us.unwrap_or(0.0), 0.0..=3.6e9)
    }
}

impl<'a> Judged<'a> {
    fn new(name: &'a str, series: &'a Series, limit: Option<Limit>) -> Self {
        let held = limit
            .filter(|_| series.count() > 0)
            .map(|own| series.percentile_us(own.percentile) <= own.limit_us);
        Self { name, stage: None, series, limit, held }
    }

    /// Its name, and its stage if it is a client's.
    pub fn title(&self) -> String {
        self.stage.map_or(self.name.into(), |stage| format!("{} {}", self.name, stage.name()))
    }

    /// Whether it is broken by more than the few samples that a run's start can give.
    pub fn is_surely_broken(&self) -> bool {
        let is_sure =
            |own: Limit| own.percentile == 100.0 || self.series.count_over(own.limit_us) > FLUKES;
        self.held == Some(false) && self.limit.is_some_and(is_sure)
    }
}

impl<'a> Verdict<'a> {
    /// The stages, the parts and the clients'.
    pub fn all(&self) -> impl Iterator<Item = &Judged<'a>> {
        self.stages.iter().chain(&self.parts).chain(&self.outlets)
    }

    /// The same with the most particular first, and without the stages that clients have measured
    /// under their own names.
    pub fn each_once(&self) -> impl Iterator<Item = &Judged<'a>> {
        let is_clients = |own: &Judged<'_>| {
            self.outlets.iter().any(|outlet| outlet.stage.map(Stage::name) == Some(own.name))
        };
        let stages = self.stages.iter().filter(move |own| !is_clients(own));
        self.parts.iter().chain(&self.outlets).chain(stages)
    }

    /// Whether few enough deadlines were missed, and whether few enough in a row.
    pub fn deadlines_held(&self) -> [bool; 2] {
        [
            self.missed_percent[0] <= self.missed_percent[1],
            self.consecutive[0] <= self.consecutive[1],
        ]
    }

    /// Whether all that was measured held.
    pub fn passed(&self) -> bool {
        !self.is_hung
            && self.deadlines_held() == [true; 2]
            && self.all().all(|own| own.held != Some(false))
    }
}

impl Budget {
    /// Its keys, and its default limit.
    fn of_stage(&self, stage: Stage, rate_hz: u32) -> (LimitKeys, f64) {
        let period_us = 1e6 / f64::from(rate_hz);
        // The transport delay that 14 CFR Part 60 allows its best helicopter simulators.
        let outside_us = 100_000.0 + period_us;
        match stage {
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
            Stage::Picture => (self.picture, 250_000.0),
            Stage::RoundTrip => (self.round_trip, 50_000.0),
            _ => (LimitKeys::default(), outside_us),
        }
    }

    fn limit(&self, stage: Stage, rate_hz: u32) -> Limit {
        let (keys, default_us) = self.of_stage(stage, rate_hz);
        keys.or(Limit { percentile: 99.0, limit_us: default_us.round() })
    }

    /// How many deadlines may be missed in a row: by default none if that is acted on, or else those of 0.1 s.
    pub fn consecutive_misses(&self, rate_hz: u32) -> u64 {
        self.consecutive_misses.unwrap_or(if self.on_miss == OnMiss::Warn {
            (rate_hz / 10).into()
        } else {
            0
        })
    }

    /// How long a frame may last before it is taken to have hung.
    pub fn watchdog(&self) -> Duration {
        Duration::from_secs_f64(self.watchdog_s.unwrap_or(1.0))
    }

    /// Refuses percentiles and limits that mean nothing.
    pub fn check(&self) -> Result<(), KeyError> {
        require("missed_percent", self.missed_percent.unwrap_or(0.0), 0.0..=100.0)?;
        require("watchdog_s", self.watchdog_s.unwrap_or(1.0), 0.1..=3600.0)?;
        for &stage in Stage::ALL {
            self.of_stage(stage, 1000).0.check().map_err(within(&[stage.name()]))?;
        }
        for (table, limits) in [("component", &self.component), ("channel", &self.channel)] {
            limits
                .iter()
                .try_for_each(|(name, keys)| keys.check().map_err(within(&[table, name])))?;
        }
        Ok(())
    }

    /// Refuses a limit for something that is not there, which would hold whatever happened.
    pub fn check_names(&self, registry: &Registry, channels: &[&str]) -> Result<(), KeyError> {
        let components: Vec<_> = registry.names().collect();
        for (table, limits, known) in
            [("component", &self.component, &components[..]), ("channel", &self.channel, channels)]
        {
            if let Some(name) = limits.keys().find(|name| !known.contains(&name.as_str())) {
                return Err(KeyError::at(name, unknown(table, name, known.iter().copied()))
                    .within(&[table]));
            }
        }
        Ok(())
    }

    fn judge_outlets<'a>(&self, review: &'a Review) -> Vec<Judged<'a>> {
        let each = review
            .outlets
            .iter()
            .flat_map(|(name, own)| own.series.iter().map(move |series| (name, series)));
        let judge = |(name, (&stage, series)): (&'a String, (&Stage, &'a Series))| {
            // One on a mirror has its host after its name.
            let channel = name.strip_prefix("channel.").filter(|_| stage == Stage::InputToDisplay);
            let keys = channel.and_then(|own| {
                self.channel.get(own).or_else(|| self.channel.get(own.rsplit_once('@')?.0))
            });
            let limit = keys.copied().unwrap_or_default().or(self.limit(stage, review.rate_hz));
            Judged { stage: Some(stage), ..Judged::new(name, series, Some(limit)) }
        };
        each.map(judge).collect()
    }

    /// Holds what has been measured against the budget.
    pub fn judge<'a>(&self, review: &'a Review) -> Verdict<'a> {
        let (timing, rate_hz, outlets) =
            (&review.timing, review.rate_hz, self.judge_outlets(review));
        let stage = |&stage: &Stage| {
            let whole =
                Judged::new(stage.name(), timing.of(stage), Some(self.limit(stage, rate_hz)));
            // Each client is held to its own limit, so that a slow one cannot hide among quick ones.
            let each =
                outlets.iter().filter(|own| own.stage == Some(stage) && !stage.is_timed_by_loop());
            Judged { held: each.filter_map(|own| own.held).min().or(whole.held), ..whole }
        };
        let part = |(name, series): (&'a str, &'a Series)| {
            let keys = name.strip_prefix("component.").and_then(|own| self.component.get(own));
            Judged::new(name, series, keys.map(|keys| keys.or(self.limit(Stage::Work, rate_hz))))
        };
        let deadlines = (timing.frames + timing.skipped).max(1);
        Verdict {
            stages: Stage::ALL.iter().map(stage).collect(),
            parts: review.parts().map(part).collect(),
            outlets,
            missed_percent: [
                100.0 * timing.missed as f64 / deadlines as f64,
                self.missed_percent.unwrap_or(0.1),
            ],
            consecutive: [review.misses.most_consecutive, self.consecutive_misses(rate_hz)],
            is_hung: review.hang.is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    use ironbird_bus::Sample;
    use ironbird_world::config::parse_text;

    use super::*;

    fn passes(budget: &str, change: impl FnOnce(&mut Review)) -> bool {
        let mut review =
            Review::new(1000, Vec::new(), crate::trace::channel(1000).1, Default::default());
        (1..=1000).for_each(|sample| review.timing.record(Stage::Work, sample * 100));
        review.timing.frames = 1000;
        change(&mut review);
        parse_text::<Budget>(budget).unwrap().judge(&review).passed()
    }

    #[test]
    fn stage_is_judged_at_its_own_percentile() {
        assert!(passes("work = { percentile = 50, limit_us = 51 }", |_| {}));
        assert!(!passes("work = { percentile = 52, limit_us = 51 }", |_| {}));
        assert!(!passes("work.limit_us = 98", |_| {}));
    }

    #[test]
    fn missed_deadlines_fail_a_run_whose_stages_held() {
        assert!(passes("", |review| review.timing.missed = 1));
        assert!(!passes("", |review| review.timing.missed = 2));
        assert!(!passes("missed_percent = 0", |review| review.timing.missed = 1));
        assert!(passes("consecutive_misses = 3", |review| review.misses.most_consecutive = 3));
        assert!(!passes("consecutive_misses = 3", |review| review.misses.most_consecutive = 4));
    }

    #[test]
    fn slow_channel_cannot_hide_among_quick_ones_and_may_have_its_own_limit() {
        let draw = |review: &mut Review| {
            let shown = |name, took_ms: u64| {
                Sample::new(name, Stage::InputToDisplay, 0, took_ms * 1_000_000)
            };
            (0..1000).for_each(|_| review.record(shown("channel.front", 20)));
            review.record(shown("channel.map@desk", 300));
        };
        assert!(!passes("", draw));
        assert!(passes("channel.map.limit_us = 400e3", draw));
        assert!(!passes("channel.map.limit_us = 400e3\nchannel.front.limit_us = 19e3", draw));
    }
}
