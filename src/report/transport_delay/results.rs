//! Holds the steps of the transport-delay test, and derives the statistics and the verdict from them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::links::{LinkTimes, Links};

/// The controls that are stepped, in turn.
pub(crate) const AXES: [&str; 3] = ["pitch", "roll", "yaw"];

/// The simulation's own state counts as an output, under this name.
pub(crate) const STATE_OUTPUT: &str = "state";
pub(crate) const PHOTODIODE_OUTPUT: &str = "photodiode";

pub(crate) struct TransportDelay {
    /// The entity whose controls were stepped.
    pub(crate) entity: String,
    pub(crate) limit_ms: f64,
    pub(crate) steps: Vec<Step>,
    /// This is false if the run ended before the last step.
    pub(crate) is_complete: bool,
    /// The channels that were not opened.
    pub(crate) untested_channels: Vec<String>,
    pub(crate) photodiode_channel: Option<String>,
}

pub(crate) struct Step {
    /// The index of the control in [`AXES`].
    pub(crate) axis: usize,
    /// "day" or "night".
    pub(crate) sky: &'static str,
    /// The delay to each output by its name, or `None` for an output that did not answer.
    pub(crate) delays: BTreeMap<String, Option<Links>>,
}

/// The delays to one output, by day or by night.
pub(crate) struct OutputDelay {
    pub(super) output: String,
    pub(super) sky: &'static str,
    pub(crate) overall: DelayStatistics,
    pub(super) by_axis: [DelayStatistics; AXES.len()],
    pub(crate) passed: bool,
}

/// Statistics of some steps at one output. The times are those of the steps that it answered.
#[derive(Serialize)]
pub(crate) struct DelayStatistics {
    pub(super) steps: usize,
    pub(super) unanswered: usize,
    pub(super) min_ms: Option<f64>,
    pub(super) mean_ms: Option<f64>,
    pub(crate) max_ms: Option<f64>,
    #[serde(skip)]
    pub(crate) mean_links_ms: Option<LinkTimes>,
}

impl TransportDelay {
    /// Returns the delays to each output in each sky, with the state first and the photodiode last.
    pub(crate) fn outputs(&self) -> Vec<OutputDelay> {
        let mut skies_by_output = BTreeMap::<&str, BTreeSet<&'static str>>::new();
        for step in &self.steps {
            for output in step.delays.keys() {
                skies_by_output.entry(output).or_default().insert(step.sky);
            }
        }
        let mut outputs = Vec::new();
        for (output, skies) in skies_by_output {
            outputs.extend(skies.into_iter().map(|sky| self.output_delay(output, sky)));
        }
        outputs.sort_by_key(|delay| match delay.output.as_str() {
            STATE_OUTPUT => 0,
            PHOTODIODE_OUTPUT => 2,
            _ => 1,
        });
        outputs
    }

    fn output_delay(&self, output: &str, sky: &'static str) -> OutputDelay {
        let steps = || self.steps.iter().filter(|step| step.sky == sky);
        let overall = DelayStatistics::of(output, steps());
        let by_axis = std::array::from_fn(|axis| {
            DelayStatistics::of(output, steps().filter(|step| step.axis == axis))
        });
        let is_within_limit = overall.max_ms.is_some_and(|max_ms| max_ms <= self.limit_ms);
        let passed = overall.unanswered == 0 && is_within_limit;
        OutputDelay { output: output.into(), sky, overall, by_axis, passed }
    }

    /// Returns why the test has failed, if it has.
    pub(crate) fn failure(&self) -> Option<&'static str> {
        let outputs = self.outputs();
        if !self.is_complete {
            Some("the transport-delay test was cut short")
        } else if outputs.iter().any(|delay| delay.overall.unanswered > 0) {
            Some("an output did not answer every step")
        } else if outputs.iter().any(|delay| !delay.passed) {
            Some("the transport delay is over its limit")
        } else {
            None
        }
    }
}

impl DelayStatistics {
    fn of<'a>(output: &str, steps: impl Iterator<Item = &'a Step>) -> Self {
        let delays: Vec<_> = steps.filter_map(|step| step.delays.get(output)).collect();
        let answered: Vec<_> =
            delays.iter().copied().flatten().map(|links| links.to_array()).collect();
        let totals_ms = || answered.iter().map(total_ms);
        let mean_links_ms = mean_of(&answered);
        Self {
            steps: delays.len(),
            unanswered: delays.len() - answered.len(),
            min_ms: totals_ms().reduce(f64::min),
            mean_ms: mean_links_ms.as_ref().map(total_ms),
            max_ms: totals_ms().reduce(f64::max),
            mean_links_ms,
        }
    }
}

fn mean_of(chains: &[LinkTimes]) -> Option<LinkTimes> {
    if chains.is_empty() {
        return None;
    }
    Some(std::array::from_fn(|link| {
        let sum_ms: f64 = chains.iter().map(|chain| chain[link]).sum();
        round_to_microseconds(sum_ms / chains.len() as f64)
    }))
}

fn total_ms(chain: &LinkTimes) -> f64 {
    round_to_microseconds(chain.iter().sum())
}

fn round_to_microseconds(time_ms: f64) -> f64 {
    (time_ms * 1e3).round() / 1e3
}
