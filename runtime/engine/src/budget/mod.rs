//! The timing budget: the limits that a run must hold, and the judging of a run against them.

pub(crate) mod verdict;

use std::collections::BTreeMap;
use std::time::Duration;

use ironbird_world::config::{KeyError, require, unknown, within};
use ironbird_world::stage::Stage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use verdict::{Allowance, BudgetVerdict, JudgedSeries, Limit};

use crate::monitor::{PartTiming, TimingMonitor};
use crate::registry::Registry;

const DEFAULT_PERCENTILE: f64 = 99.0;
const DEFAULT_MISSED_PERCENT: f64 = 0.1;
const DEFAULT_WATCHDOG_S: f64 = 1.0;
/// The transport delay that 14 CFR Part 60 allows its best helicopter simulators.
const TRANSPORT_DELAY_US: f64 = 100_000.0;

/// The scenario's `[budget]` section. What it leaves out has a default that follows the rate.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// The percentage of deadlines that may be missed. It is judged at the end of the run. The
    /// default is 0.1.
    missed_percent: Option<f64>,
    /// How many deadlines may be missed in a row. If `on_miss` is `warn`, the default is the number
    /// of frames in 0.1 s. Otherwise the default is 0.
    consecutive_misses: Option<u64>,
    /// What the run does when too many deadlines are missed in a row, a frame hangs, or a latency
    /// limit is broken.
    pub on_miss: OnMiss,
    /// A frame that lasts this long is taken to have hung. The default is 1.
    watchdog_s: Option<f64>,
    /// The limit on the time from a frame's deadline to its start. The default is a quarter of a
    /// period.
    wake: LimitKeys,
    /// The limit on the time from a frame's start until its clients have been signalled. The
    /// default is half a period.
    work: LimitKeys,
    /// The limit on the time from reading an input to publishing the frame that it changed. The
    /// default is a period and 1 ms.
    input_to_state: LimitKeys,
    /// The limit on the time from reading an input to the end of the first buffer swap that shows
    /// it. The default is a period and 100 ms.
    input_to_display: LimitKeys,
    /// The limit on the time from reading an input until all outputs of a serial board have next
    /// been written. The default is a period and 100 ms.
    input_to_panel: LimitKeys,
    /// The limit on the time from reading an input to sending the next FlightGear or DIS packet.
    /// The default is a period and 100 ms.
    input_to_packet: LimitKeys,
    /// The limit on the time from reading an input to publishing an outside model's answer. The
    /// default is a period and 100 ms.
    input_to_model: LimitKeys,
    /// The limit on the time that the swarms' thread takes for one of its frames. The default is
    /// its period, which is 10 ms.
    swarms: LimitKeys,
    /// The limit on the time from beginning a rendered frame to the end of its buffer swap. The
    /// default is 250 ms.
    picture: LimitKeys,
    /// The limit on the time from writing to a serial board that echoes to reading its answer. The
    /// default is 50 ms.
    round_trip: LimitKeys,
    /// A limit for each type of component, on the time that all components of that type take in one
    /// frame. What it leaves out is taken from `work`.
    component: BTreeMap<String, LimitKeys>,
    /// A limit for each channel by name, which replaces `input_to_display` for that channel.
    channel: BTreeMap<String, LimitKeys>,
}

/// What a run does when it breaks its budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnMiss {
    /// The run prints a warning, and goes on.
    #[default]
    Warn,
    /// The run freezes the simulation.
    Freeze,
    /// The run ends, prints its report, and exits with status 3.
    Stop,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a table such as { percentile = 99, limit_us = 50 }"
)]
struct LimitKeys {
    /// The percentile of the samples that is judged. 100 judges the longest sample. The default is
    /// 99.
    percentile: Option<f64>,
    /// The longest time that this percentile may have.
    limit_us: Option<f64>,
}

impl LimitKeys {
    /// The limit, with whatever the scenario leaves out taken from `default`.
    fn with_defaults(self, default: Limit) -> Limit {
        Limit {
            percentile: self.percentile.unwrap_or(default.percentile),
            limit_us: self.limit_us.unwrap_or(default.limit_us),
        }
    }

    fn check(&self) -> Result<(), KeyError> {
        // The range starts at 1, because 0.99 is far more likely a slip for 99 than meant.
        require("percentile", self.percentile.unwrap_or(DEFAULT_PERCENTILE), 1.0..=100.0)?;
        require("limit_us", self.limit_us.unwrap_or(0.0), 0.0..=3.6e9)
    }
}

fn default_limit_us(stage: Stage, rate_hz: u32) -> f64 {
    let period_us = 1e6 / f64::from(rate_hz);
    match stage {
        Stage::Wake => period_us / 4.0,
        Stage::Work => period_us / 2.0,
        Stage::InputToState => period_us + 1000.0,
        Stage::Swarms => period_us * f64::from((rate_hz / ironbird_flight::swarm::RATE_HZ).max(1)),
        Stage::Picture => 250_000.0,
        Stage::RoundTrip => 50_000.0,
        _ => TRANSPORT_DELAY_US + period_us,
    }
}

/// Refuses a name in the table of `limits` that is not among the `known` ones.
fn check_known(
    table: &str,
    limits: &BTreeMap<String, LimitKeys>,
    known: &[&str],
) -> Result<(), KeyError> {
    match limits.keys().find(|name| !known.contains(&name.as_str())) {
        Some(name) => {
            Err(KeyError::at(name, unknown(table, name, known.iter().copied())).within(&[table]))
        }
        None => Ok(()),
    }
}

impl Budget {
    fn stage_keys(&self, stage: Stage) -> LimitKeys {
        match stage {
            Stage::Wake => self.wake,
            Stage::Work => self.work,
            Stage::InputToState => self.input_to_state,
            Stage::InputToDisplay => self.input_to_display,
            Stage::InputToPanel => self.input_to_panel,
            Stage::InputToPacket => self.input_to_packet,
            Stage::InputToModel => self.input_to_model,
            Stage::Swarms => self.swarms,
            Stage::Picture => self.picture,
            Stage::RoundTrip => self.round_trip,
            _ => LimitKeys::default(),
        }
    }

    fn stage_limit(&self, stage: Stage, rate_hz: u32) -> Limit {
        let limit_us = default_limit_us(stage, rate_hz).round();
        self.stage_keys(stage).with_defaults(Limit { percentile: DEFAULT_PERCENTILE, limit_us })
    }

    /// The keys that the scenario gives for the client called `client`, if that is a channel.
    fn channel_keys(&self, client: &str) -> Option<&LimitKeys> {
        let channel = client.strip_prefix("channel.")?;
        if let Some(keys) = self.channel.get(channel) {
            return Some(keys);
        }
        // A channel on a mirror has its host after its name.
        let (name, _host) = channel.rsplit_once('@')?;
        self.channel.get(name)
    }

    /// How many deadlines may be missed in a row. By default none may if a miss is acted on, and
    /// otherwise those of 0.1 s may.
    pub fn consecutive_misses(&self, rate_hz: u32) -> u64 {
        let default = if self.on_miss == OnMiss::Warn { (rate_hz / 10).into() } else { 0 };
        self.consecutive_misses.unwrap_or(default)
    }

    /// How long a frame may last before it is taken to have hung.
    pub fn watchdog(&self) -> Duration {
        Duration::from_secs_f64(self.watchdog_s.unwrap_or(DEFAULT_WATCHDOG_S))
    }

    /// Refuses percentiles and limits that mean nothing.
    pub fn check(&self) -> Result<(), KeyError> {
        require("missed_percent", self.missed_percent.unwrap_or(0.0), 0.0..=100.0)?;
        require("watchdog_s", self.watchdog_s.unwrap_or(DEFAULT_WATCHDOG_S), 0.1..=3600.0)?;
        for &stage in Stage::ALL {
            self.stage_keys(stage).check().map_err(within(&[stage.name()]))?;
        }
        for (name, keys) in &self.component {
            keys.check().map_err(within(&["component", name]))?;
        }
        for (name, keys) in &self.channel {
            keys.check().map_err(within(&["channel", name]))?;
        }
        Ok(())
    }

    /// Refuses a limit for a component or a channel that is not there, which would hold whatever happened.
    pub fn check_names(&self, registry: &Registry, channels: &[&str]) -> Result<(), KeyError> {
        let components: Vec<_> = registry.component_names().collect();
        check_known("component", &self.component, &components)?;
        check_known("channel", &self.channel, channels)
    }

    fn judge_clients<'a>(&self, monitor: &'a TimingMonitor) -> Vec<JudgedSeries<'a>> {
        let mut judged = Vec::new();
        for (name, client) in &monitor.clients {
            for (&stage, series) in &client.series {
                let mut limit = self.stage_limit(stage, monitor.rate_hz());
                if stage == Stage::InputToDisplay
                    && let Some(keys) = self.channel_keys(name)
                {
                    limit = keys.with_defaults(limit);
                }
                judged.push(JudgedSeries {
                    stage: Some(stage),
                    ..JudgedSeries::new(name, series, Some(limit))
                });
            }
        }
        judged
    }

    fn judge_stage<'a>(
        &self,
        stage: Stage,
        monitor: &'a TimingMonitor,
        clients: &[JudgedSeries<'_>],
    ) -> JudgedSeries<'a> {
        let limit = self.stage_limit(stage, monitor.rate_hz());
        let mut judged = JudgedSeries::new(stage.name(), monitor.timing.of(stage), Some(limit));
        if !stage.is_timed_by_loop() {
            // Each client is held to its own limit, so that a slow one cannot hide among quick ones.
            let of_stage = clients.iter().filter(|client| client.stage == Some(stage));
            let all_held = of_stage.filter_map(|client| client.held).min();
            judged.held = all_held.or(judged.held);
        }
        judged
    }

    fn judge_part<'a>(&self, part: PartTiming<'a>, rate_hz: u32) -> JudgedSeries<'a> {
        let keys = part.name.strip_prefix("component.").and_then(|name| self.component.get(name));
        let limit = keys.map(|keys| keys.with_defaults(self.stage_limit(Stage::Work, rate_hz)));
        JudgedSeries::new(part.name, part.series, limit)
    }

    /// Works as [`Self::judge`] for a run that did not keep to the clock. Such a run shows nothing
    /// about real time, so it is held only to the limits that the scenario gives by name.
    pub fn judge_unpaced<'a>(&self, monitor: &'a TimingMonitor) -> BudgetVerdict<'a> {
        let mut verdict = self.judge(monitor);
        let is_default = |stage| self.stage_keys(stage) == LimitKeys::default();
        for (&stage, judged) in Stage::ALL.iter().zip(&mut verdict.stages) {
            if is_default(stage) {
                judged.held = None;
            }
        }
        for judged in &mut verdict.clients {
            if judged.stage.is_some_and(is_default) && self.channel_keys(judged.name).is_none() {
                judged.held = None;
            }
        }
        verdict
    }

    /// Compares what has been measured with the budget.
    pub fn judge<'a>(&self, monitor: &'a TimingMonitor) -> BudgetVerdict<'a> {
        let timing = &monitor.timing;
        let rate_hz = monitor.rate_hz();
        let clients = self.judge_clients(monitor);
        let deadlines = (timing.frames + timing.skipped).max(1);
        BudgetVerdict {
            stages: Stage::ALL
                .iter()
                .map(|&stage| self.judge_stage(stage, monitor, &clients))
                .collect(),
            parts: monitor.parts().map(|part| self.judge_part(part, rate_hz)).collect(),
            clients,
            missed_percent: Allowance {
                measured: 100.0 * timing.missed as f64 / deadlines as f64,
                allowed: self.missed_percent.unwrap_or(DEFAULT_MISSED_PERCENT),
            },
            consecutive: Allowance {
                measured: monitor.misses.max_consecutive,
                allowed: self.consecutive_misses(rate_hz),
            },
            is_hung: monitor.hang.is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    use ironbird_bus::LatencySample;
    use ironbird_world::config::parse_text;

    use super::*;
    use crate::timing::trace;

    /// Whether a run of 1,000 frames, whose work takes from 0.1 to 100 µs, passes after `change`.
    fn passes(budget: &str, change: impl FnOnce(&mut TimingMonitor)) -> bool {
        let (_, traces) = trace::channel(1000);
        let mut monitor = TimingMonitor::new(1000, Vec::new(), traces, Default::default());
        for sample in 1..=1000 {
            monitor.timing.record(Stage::Work, sample * 100);
        }
        monitor.timing.frames = 1000;
        change(&mut monitor);
        parse_text::<Budget>(budget).unwrap().judge(&monitor).passed()
    }

    #[test]
    fn stage_is_judged_at_its_own_percentile() {
        assert!(passes("work = { percentile = 50, limit_us = 51 }", |_| {}));
        assert!(!passes("work = { percentile = 52, limit_us = 51 }", |_| {}));
        assert!(!passes("work.limit_us = 98", |_| {}));
    }

    #[test]
    fn missed_deadlines_fail_a_run_whose_stages_held() {
        assert!(passes("", |monitor| monitor.timing.missed = 1));
        assert!(!passes("", |monitor| monitor.timing.missed = 2));
        assert!(!passes("missed_percent = 0", |monitor| monitor.timing.missed = 1));
        assert!(passes("consecutive_misses = 3", |monitor| monitor.misses.max_consecutive = 3));
        assert!(!passes("consecutive_misses = 3", |monitor| monitor.misses.max_consecutive = 4));
    }

    fn add_a_quick_and_a_slow_channel(monitor: &mut TimingMonitor) {
        let sample = |name, took_ms: u64| {
            LatencySample::new(name, Stage::InputToDisplay, 0, took_ms * 1_000_000)
        };
        for _ in 0..1000 {
            monitor.record_client_sample(sample("channel.front", 20));
        }
        monitor.record_client_sample(sample("channel.map@desk", 300));
    }

    #[test]
    fn slow_channel_cannot_hide_among_quick_ones_and_may_have_its_own_limit() {
        assert!(!passes("", add_a_quick_and_a_slow_channel));
        assert!(passes("channel.map.limit_us = 400e3", add_a_quick_and_a_slow_channel));
        let both = "channel.map.limit_us = 400e3\nchannel.front.limit_us = 19e3";
        assert!(!passes(both, add_a_quick_and_a_slow_channel));
    }
}
