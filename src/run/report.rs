//! The closing report: a table for people, and JSON for programs.

use std::collections::BTreeMap;
use std::fmt;

use ironbird_engine::{Findings, Grants, Series, Timing, Verdict};
use ironbird_io::cluster::HostFigures;
use serde_json::{Map, Value, json};

use super::outputs::Outputs;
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
    pub(super) outputs: Outputs,
    pub(super) hosts: BTreeMap<String, HostFigures>,
}

fn assess(findings: &Findings) -> Assessment<'_> {
    Assessment {
        names: &findings.names,
        survey: &findings.survey,
        tracking: Some(&findings.tracking),
    }
}

fn figures(series: &Series) -> Value {
    let columns =
        COLUMNS.map(|(column, percentile)| (column, series.percentile_us(percentile).into()));
    [("count", Value::from(series.count()))].into_iter().chain(columns).collect()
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
            latency_us[name] = figures(self.timing.of(judged.stage));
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
        for (name, stage, series) in self.outputs.iter() {
            let own = &mut all["outputs"][name];
            *own = figures(series);
            (own["stage"], own["uncertainty_us"]) =
                (stage.name().into(), self.uncertainty_us(name).into());
        }
        self.hosts.iter().for_each(|(name, own)| all["cluster"][name] = json!(own));
        all
    }

    /// How far an output's latency can be wrong for its host's clock.
    fn uncertainty_us(&self, output: &str) -> f64 {
        output
            .rsplit_once('@')
            .and_then(|(_, host)| self.hosts.get(host))
            .map_or(0.0, |host| host.latency_uncertainty_us)
    }

    fn write_outputs(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, stage, series) in self.outputs.iter() {
            let [p50, p99, max] =
                [50.0, 99.0, 100.0].map(|percentile| series.percentile_us(percentile) / 1000.0);
            write!(
                f,
                "{}: {} p50 {p50:.1}, p99 {p99:.1}, max {max:.1} ms",
                name.escape_debug(),
                stage.name()
            )?;
            match self.uncertainty_us(name) {
                0.0 => writeln!(f),
                uncertainty_us => writeln!(f, ", ± {:.2}", uncertainty_us / 1000.0),
            }?;
        }
        self.hosts.iter().try_for_each(|(name, HostFigures { joins, losses, frames, bytes, clock_uncertainty_us, .. })| {
            let mib = *bytes as f64 / f64::from(1 << 20);
            writeln!(f, "mirror {name}: joined {joins}, lost {losses}, {frames} frames in {mib:.1} MiB, clock known to ± {clock_uncertainty_us:.0} µs")
        })
    }

    fn write_stages(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<17}{:>9}", "stage (µs)", "count")?;
        COLUMNS.iter().try_for_each(|(column, _)| write!(f, " {column:>9}"))?;
        writeln!(f, "   budget")?;
        for judged in &self.verdict.stages {
            write!(f, "{:<17}{:>9}", judged.stage.name(), self.timing.of(judged.stage).count())?;
            for (_, percentile) in COLUMNS {
                match judged.held {
                    Some(_) => write!(
                        f,
                        " {:>9.1}",
                        self.timing.of(judged.stage).percentile_us(percentile)
                    )?,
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
        self.write_outputs(f)?;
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
