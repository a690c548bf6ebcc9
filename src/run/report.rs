//! The closing report: a table for people, and JSON for programs.

use std::collections::BTreeMap;
use std::fmt;

use ironbird_engine::{Findings, Grants, Timing, Verdict};
use serde_json::{Map, Value, json};

use crate::findings::Assessment;

const COLUMNS: [(&str, f64); 4] = [("p50", 50.0), ("p99", 99.0), ("p99.9", 99.9), ("max", 100.0)];

pub(crate) struct Report {
    pub(super) rate_hz: u32,
    /// `None` if the run was unpaced.
    pub(super) grants: Option<Grants>,
    pub(super) timing: Timing,
    pub(super) verdict: Verdict,
    /// What was dropped, refused or skipped. None of these is zero.
    pub(super) counts: BTreeMap<String, u64>,
    pub(super) state_hash: u64,
    pub(super) memory_mib: Option<f64>,
    pub(super) findings: Vec<Findings>,
    /// Each node's name and properties.
    pub(super) nodes: Vec<(String, Map<String, Value>)>,
}

fn assess(findings: &Findings) -> Assessment<'_> {
    Assessment {
        names: &findings.names,
        survey: &findings.survey,
        tracking: Some(&findings.tracking),
    }
}

/// This process's proportional set size.
pub(super) fn memory_mib() -> Option<f64> {
    let rollup = std::fs::read_to_string("/proc/self/smaps_rollup").ok()?;
    let kib = rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.strip_suffix("kB"))?;
    Some((kib.trim().parse::<f64>().ok()? / 102.4).round() / 10.0)
}

impl Report {
    /// Why it has not passed.
    pub(super) fn failure(&self) -> Option<&'static str> {
        match (
            self.verdict.passed(),
            self.findings.iter().all(|findings| assess(findings).passed()),
        ) {
            (true, true) => None,
            (false, true) => Some("the run missed its real-time budget"),
            (true, false) => Some("what was flown broke a limit, or crashed"),
            (false, false) => Some(
                "the run missed its real-time budget, and what was flown broke a limit or crashed",
            ),
        }
    }

    fn write_formations(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for findings in &self.findings {
            writeln!(
                f,
                "{}, as its {} were flown\n{}",
                findings.section,
                findings.names.len(),
                assess(findings)
            )?;
        }
        for (name, own) in &self.nodes {
            let [received, lost, reordered, errors, restarts, p50, p99, max] = [
                "received",
                "lost",
                "reordered",
                "errors",
                "restarts",
                "latency_ms",
                "latency_p99_ms",
                "latency_max_ms",
            ]
            .map(|key| &own[key]);
            write!(
                f,
                "node {name}: {received} received, {lost} lost, {reordered} reordered, {errors} errors, {restarts} restarts; "
            )?;
            writeln!(f, "latency above the least: p50 {p50}, p99 {p99}, max {max} ms")?;
        }
        Ok(())
    }

    pub(super) fn to_json(&self) -> Value {
        let (mut latency_us, mut budget) = (json!({}), json!({}));
        for judged in &self.verdict.stages {
            let name = judged.stage.name();
            latency_us[name]["count"] = self.timing.count(judged.stage).into();
            for (column, percentile) in COLUMNS {
                latency_us[name][column] =
                    self.timing.percentile_us(judged.stage, percentile).into();
            }
            budget[name] = json!(judged.limit);
            budget[name]["held"] = judged.held.into();
        }
        budget["missed_percent"] = self.verdict.missed_limit_percent.into();
        let mut all = json!({
            "passed": self.failure().is_none(),
            "frames": self.timing.frames,
            "missed": self.timing.missed,
            "skipped": self.timing.skipped,
            "rate_hz": self.rate_hz,
            "paced": self.grants.is_some(),
            "latency_us": latency_us,
            "budget": budget,
            "realtime": self.grants,
            "counts": self.counts,
            "memory_mib": self.memory_mib,
            "state_hash": format!("{:016x}", self.state_hash),
        });
        for findings in &self.findings {
            *findings.section.split('.').fold(&mut all, |outer, level| &mut outer[level]) =
                assess(findings).to_json();
        }
        self.nodes.iter().for_each(|(name, own)| all["node"][name] = own.clone().into());
        all
    }

    fn write_stages(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<17}{:>9}", "stage (µs)", "count")?;
        COLUMNS.iter().try_for_each(|(column, _)| write!(f, " {column:>9}"))?;
        writeln!(f, "   budget")?;
        for judged in &self.verdict.stages {
            write!(f, "{:<17}{:>9}", judged.stage.name(), self.timing.count(judged.stage))?;
            for (_, percentile) in COLUMNS {
                match judged.held {
                    Some(_) => {
                        write!(f, " {:>9.1}", self.timing.percentile_us(judged.stage, percentile))?
                    }
                    None => write!(f, " {:>9}", "-")?,
                }
            }
            let limit = format!("p{} ≤ {}", judged.limit.percentile, judged.limit.limit_us);
            writeln!(f, "   {limit:<14} {}", judged.held.map_or("no samples", held))?;
        }
        Ok(())
    }

    fn write_deadlines(&self, f: &mut fmt::Formatter<'_>, grants: &Grants) -> fmt::Result {
        let Timing { frames, missed, skipped, .. } = self.timing;
        let Verdict { missed_percent, missed_limit_percent, .. } = self.verdict;
        write!(f, "{frames} frames at {} Hz; {missed} deadlines missed", self.rate_hz)?;
        if skipped > 0 {
            write!(f, ", {skipped} of them skipped")?;
        }
        let word = held(self.verdict.deadlines_held());
        writeln!(f, ": {missed_percent:.3} % against {missed_limit_percent} %, {word}")?;
        let priority =
            grants.fifo_priority.map_or("ordinary priority".into(), |p| format!("SCHED_FIFO {p}"));
        let cpu = grants.cpu.map_or("any processor".into(), |cpu| format!("processor {cpu}"));
        let locked = if grants.memory_locked { "locked" } else { "not all locked" };
        writeln!(f, "{priority}, {cpu}, memory {locked}")
    }
}

fn held(held: bool) -> &'static str {
    if held { "held" } else { "MISSED" }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f)?;
        self.write_formations(f)?;
        self.write_stages(f)?;
        writeln!(f)?;
        match &self.grants {
            Some(grants) => self.write_deadlines(f, grants)?,
            None => writeln!(f, "{} frames, unpaced: there were no deadlines", self.timing.frames)?,
        }
        self.counts
            .iter()
            .try_for_each(|(what, count)| writeln!(f, "{}: {count}", what.escape_debug()))?;
        match (self.failure(), self.grants.is_some()) {
            (None, true) => f.write_str("PASSED: the run held its real-time budget"),
            (None, false) => f.write_str(
                "PASSED what an unpaced run can show, which is not that it is real-time",
            ),
            (Some(why), _) => write!(f, "FAILED: {why}"),
        }
    }
}
