//! The status block: what a backend publishes about its run twice a second, as JSON, for `ironbird top`.

use std::collections::BTreeMap;

use ironbird_bus::monotonic_ns;
use ironbird_engine::{Budget, Cause, JudgedSeries, Miss, TimingMonitor};
use serde::{Deserialize, Serialize};

use crate::timing_text::{PERCENTILE_COLUMNS, describe_hang, describe_limit, percentiles_us};

const MAX_LATEST_MISSES: usize = 8;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StatusBlock {
    /// Whether the budget holds so far. This is `None` from a backend with no budget, as in a replay.
    pub(crate) passed: Option<bool>,
    pub(crate) frames: u64,
    pub(crate) missed: u64,
    pub(crate) skipped: u64,
    #[serde(rename = "most_consecutive")]
    pub(crate) max_consecutive: u64,
    pub(crate) spin_us: f64,
    pub(crate) hang: Option<String>,
    pub(crate) by_cause: BTreeMap<Cause, u64>,
    pub(crate) by_part: BTreeMap<String, u64>,
    /// The latest misses, with the newest first.
    pub(crate) latest: Vec<Miss>,
    pub(crate) stages: Vec<SeriesStatus>,
    pub(crate) parts: Vec<SeriesStatus>,
    /// What the clients have measured, with an entry for each client and stage.
    pub(crate) outputs: Vec<SeriesStatus>,
    pub(crate) counts: BTreeMap<String, u64>,
}

/// The figures of one series of times.
#[derive(Serialize, Deserialize)]
pub(crate) struct SeriesStatus {
    /// The name of the stage, of the part of the frame, or of the client.
    pub(crate) name: String,
    /// For a client's series, the stage that it has measured.
    pub(crate) stage: Option<String>,
    pub(crate) count: u64,
    /// The figure for each of [`PERCENTILE_COLUMNS`].
    pub(crate) percentiles_us: [f64; PERCENTILE_COLUMNS.len()],
    pub(crate) limit: String,
    pub(crate) held: Option<bool>,
    /// For a client's series, the age of that client's last sample.
    pub(crate) age_us: Option<f64>,
}

impl StatusBlock {
    pub(crate) fn new(
        monitor: &TimingMonitor,
        budget: &Budget,
        counts: BTreeMap<String, u64>,
    ) -> Self {
        let verdict = budget.judge(monitor);
        let misses = &monitor.misses;
        let statuses = |all: &[JudgedSeries<'_>]| {
            let measured = all.iter().filter(|judged| judged.series.count() > 0);
            measured.map(|judged| SeriesStatus::new(judged, monitor)).collect()
        };
        Self {
            passed: Some(verdict.passed()),
            frames: monitor.timing.frames,
            missed: monitor.timing.missed,
            skipped: monitor.timing.skipped,
            max_consecutive: misses.max_consecutive,
            spin_us: monitor.spin_us,
            hang: monitor.hang.as_ref().map(describe_hang),
            by_cause: misses.by_cause.clone(),
            by_part: misses.by_part.clone(),
            latest: misses.timeline.iter().rev().take(MAX_LATEST_MISSES).cloned().collect(),
            stages: statuses(&verdict.stages),
            parts: statuses(&verdict.parts),
            outputs: statuses(&verdict.clients),
            counts,
        }
    }

    /// Makes the block smaller by one client's series or one count. Returns false if it has none left.
    pub(crate) fn drop_a_detail(&mut self) -> bool {
        self.outputs.pop().is_some() || self.counts.pop_last().is_some()
    }
}

impl SeriesStatus {
    fn new(judged: &JudgedSeries<'_>, monitor: &TimingMonitor) -> Self {
        let mut age_us = None;
        if judged.stage.is_some()
            && let Some(client) = monitor.clients.get(judged.name)
        {
            age_us = Some(monotonic_ns().saturating_sub(client.last_ns) as f64 / 1e3);
        }
        Self {
            name: judged.name.into(),
            stage: judged.stage.map(|stage| stage.name().into()),
            count: judged.series.count(),
            percentiles_us: percentiles_us(judged.series),
            limit: describe_limit(judged.limit),
            held: judged.held,
            age_us,
        }
    }

    pub(crate) fn p99_us(&self) -> f64 {
        let [_p50, p99, ..] = self.percentiles_us;
        p99
    }
}
