//! Puts times, limits and misses into words, in the same way for reports, warnings and `ironbird top`.

use std::collections::{BTreeMap, BTreeSet};

use ironbird_engine::{Cause, Hang, JudgedSeries, Limit, Series};
use ironbird_world::stage::Stage;

use crate::advice::{meaning_of, remedy_for_cause};

/// A percentile that every table of times has a column for.
pub(crate) struct PercentileColumn {
    pub(crate) title: &'static str,
    pub(crate) percentile: f64,
}

pub(crate) const PERCENTILE_COLUMNS: [PercentileColumn; 4] = [
    PercentileColumn { title: "p50", percentile: 50.0 },
    PercentileColumn { title: "p99", percentile: 99.0 },
    PercentileColumn { title: "p99.9", percentile: 99.9 },
    PercentileColumn { title: "max", percentile: 100.0 },
];

/// A number of missed deadlines that have one cause.
pub(crate) struct MissCount {
    pub(crate) cause: String,
    pub(crate) deadlines: u64,
    /// What the user can do about the cause. A count of one part of the frame has none.
    pub(crate) remedy: Option<&'static str>,
}

/// Returns the figure of `series` for each of [`PERCENTILE_COLUMNS`].
pub(crate) fn percentiles_us(series: &Series) -> [f64; PERCENTILE_COLUMNS.len()] {
    PERCENTILE_COLUMNS.map(|column| series.percentile_us(column.percentile))
}

/// Formats a time to three significant digits, in the unit that suits it.
pub(crate) fn format_time(time_us: f64) -> String {
    // The thresholds are where a figure would round up to four digits.
    match time_us {
        ..999.5 => with_three_digits(time_us, "µs"),
        ..999_500.0 => with_three_digits(time_us / 1e3, "ms"),
        _ => with_three_digits(time_us / 1e6, "s"),
    }
}

fn with_three_digits(figure: f64, unit: &str) -> String {
    let decimals = match figure {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{figure:.decimals$} {unit}")
}

/// Returns a text such as `p99 ≤ 200 µs`, or an empty one if there is no limit.
pub(crate) fn describe_limit(limit: Option<Limit>) -> String {
    match limit {
        Some(limit) => format!("p{} ≤ {}", limit.percentile, format_time(limit.limit_us)),
        None => String::new(),
    }
}

/// Says whether a limit has held. `None` stands for a series with no limit or no samples.
pub(crate) fn describe_held(held: Option<bool>) -> &'static str {
    match held {
        Some(true) => "held",
        Some(false) => "MISSED",
        None => "",
    }
}

/// Returns the stage that a series measures. A part of the frame has none.
pub(crate) fn stage_of(judged: &JudgedSeries<'_>) -> Option<Stage> {
    judged.stage.or_else(|| Stage::ALL.iter().copied().find(|stage| stage.name() == judged.name))
}

/// Returns a sentence that explains each stage among some series.
pub(crate) fn explain_stages(all: &[&JudgedSeries<'_>]) -> Vec<String> {
    let stages: BTreeSet<_> = all.iter().copied().filter_map(stage_of).collect();
    let explain = |stage: Stage| format!("`{}` is the time {}.", stage.name(), meaning_of(stage));
    stages.into_iter().map(explain).collect()
}

/// Lists the missed deadlines by their causes, and then by the part of the frame that was to blame.
pub(crate) fn count_misses(
    by_cause: &BTreeMap<Cause, u64>,
    by_part: &BTreeMap<String, u64>,
) -> Vec<MissCount> {
    let mut counts = Vec::new();
    for (cause, &deadlines) in by_cause {
        let remedy = Some(remedy_for_cause(*cause));
        counts.push(MissCount { cause: cause.label().into(), deadlines, remedy });
    }
    for (part, &deadlines) in by_part {
        counts.push(MissCount { cause: format!("of these, in {part}"), deadlines, remedy: None });
    }
    counts
}

pub(crate) fn describe_hang(hang: &Hang) -> String {
    let Hang { part, entity, seconds, .. } = hang;
    let of_entity = entity.as_ref().map_or(String::new(), |name| format!(" of `{name}`"));
    format!("a frame has not ended in {seconds:.1} s: it is in {part}{of_entity}")
}
