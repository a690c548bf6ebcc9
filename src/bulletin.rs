//! What a backend says of its run twice a second, on its bus, for `ironbird top`.

use std::collections::BTreeMap;

use ironbird_bus::monotonic_ns;
use ironbird_engine::{Budget, Cause, Judged, Miss, Review};
use serde::{Deserialize, Serialize};

use crate::report::{describe_hang, describe_limit, percentiles_us};

const LATEST: usize = 8;

/// One series of times.
#[derive(Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) name: String,
    /// What a client has measured.
    pub(crate) stage: Option<String>,
    pub(crate) count: u64,
    /// p50, p99, p99.9 and the maximum.
    pub(crate) percentiles_us: [f64; 4],
    pub(crate) limit: String,
    pub(crate) held: Option<bool>,
    /// Of a client's last sample.
    pub(crate) age_us: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Bulletin {
    /// `None` from a backend that has no budget, as in a replay.
    pub(crate) passed: Option<bool>,
    pub(crate) frames: u64,
    pub(crate) missed: u64,
    pub(crate) skipped: u64,
    pub(crate) most_consecutive: u64,
    pub(crate) spin_us: f64,
    pub(crate) hang: Option<String>,
    pub(crate) by_cause: BTreeMap<Cause, u64>,
    pub(crate) by_part: BTreeMap<String, u64>,
    /// The newest first.
    pub(crate) latest: Vec<Miss>,
    pub(crate) stages: Vec<Row>,
    pub(crate) parts: Vec<Row>,
    pub(crate) outputs: Vec<Row>,
    pub(crate) counts: BTreeMap<String, u64>,
}

impl Bulletin {
    pub(crate) fn new(review: &Review, budget: &Budget, counts: BTreeMap<String, u64>) -> Self {
        let (verdict, now_ns) = (budget.judge(review), monotonic_ns());
        let row = |judged: &Judged<'_>| Row {
            name: judged.name.into(),
            stage: judged.stage.map(|stage| stage.name().into()),
            count: judged.series.count(),
            percentiles_us: percentiles_us(judged.series),
            limit: describe_limit(judged.limit),
            held: judged.held,
            age_us: judged
                .stage
                .and(review.outlets.get(judged.name))
                .map(|own| now_ns.saturating_sub(own.last_ns) as f64 / 1e3),
        };
        let rows =
            |all: &[Judged<'_>]| all.iter().filter(|own| own.series.count() > 0).map(row).collect();
        Self {
            passed: Some(verdict.passed()),
            frames: review.timing.frames,
            missed: review.timing.missed,
            skipped: review.timing.skipped,
            most_consecutive: review.misses.most_consecutive,
            spin_us: review.spin_us,
            hang: review.hang.as_ref().map(describe_hang),
            by_cause: review.misses.by_cause.clone(),
            by_part: review.misses.by_part.clone(),
            latest: review.misses.timeline.iter().rev().take(LATEST).cloned().collect(),
            stages: rows(&verdict.stages),
            parts: rows(&verdict.parts),
            outputs: rows(&verdict.outlets),
            counts,
        }
    }

    /// Leaves out one detail, for want of room. False if there are none left.
    pub(crate) fn shorten(&mut self) -> bool {
        self.outputs.pop().is_some() || self.counts.pop_last().is_some()
    }
}
