//! The report for the terminal.

use std::fmt::{self, Write};

use ironbird_engine::{Grants, Judged, Timing, Verdict};
use ironbird_io::cluster::HostFigures;

use super::{
    COLUMNS, Report, assess, describe_causes, describe_hang, describe_held, describe_limit,
    percentiles_us, spoken,
};

impl Report {
    /// What the show, the formations and the swarms flew.
    pub(super) fn write_flights(&self, f: &mut impl Write) -> fmt::Result {
        let wind = self.ending.describe_wind();
        self.ending.findings.iter().try_for_each(|own| {
            let (section, count) = (&own.section, own.survey.broken.len());
            writeln!(f, "{section}, as its {count} were flown, ending in {wind}\n{}", assess(own))
        })
    }

    /// What was heard of nodes and mirrors.
    pub(super) fn write_hosts(&self, f: &mut impl Write) -> fmt::Result {
        for (name, own) in &self.ending.nodes {
            let keys = [
                "received",
                "lost",
                "reordered",
                "errors",
                "restarts",
                "latency_ms",
                "latency_p99_ms",
                "latency_max_ms",
            ];
            let [received, lost, reordered, errors, restarts, p50, p99, max] =
                keys.map(|key| &own[key]);
            write!(
                f,
                "node {name}: {received} received, {lost} lost, {reordered} reordered, {errors} errors, {restarts} restarts; "
            )?;
            writeln!(f, "latency above the least: p50 {p50}, p99 {p99}, max {max} ms")?;
        }
        for (name, HostFigures { joins, losses, frames, bytes, clock_uncertainty_us, .. }) in
            &self.hosts
        {
            let mib = *bytes as f64 / f64::from(1 << 20);
            write!(
                f,
                "mirror {name}: joined {joins}, lost {losses}, {frames} frames in {mib:.1} MiB, "
            )?;
            writeln!(f, "clock known to ± {clock_uncertainty_us:.0} µs")?;
        }
        Ok(())
    }

    /// The stages, the parts that have a limit, and each client's stages.
    fn write_times(&self, f: &mut fmt::Formatter<'_>, verdict: &Verdict<'_>) -> fmt::Result {
        let (rows, empty): (Vec<&Judged<'_>>, Vec<_>) =
            verdict.all().filter(|own| own.limit.is_some()).partition(|own| own.series.count() > 0);
        let titles: Vec<_> =
            rows.iter().map(|own| own.title().escape_debug().to_string()).collect();
        let width = titles.iter().map(|title| title.chars().count()).fold(16, usize::max);
        write!(f, "{:<width$} {:>9}", "stage (µs)", "count")?;
        COLUMNS.iter().try_for_each(|(column, _)| write!(f, " {column:>9}"))?;
        writeln!(f, "   budget")?;
        for (judged, title) in rows.iter().zip(titles) {
            write!(f, "{title:<width$} {:>9}", judged.series.count())?;
            percentiles_us(judged.series)
                .iter()
                .try_for_each(|figure| write!(f, " {figure:>9.1}"))?;
            write!(f, "   {:<15} {}", describe_limit(judged.limit), describe_held(judged.held))?;
            match self.uncertainty_us(judged.name) {
                0.0 => writeln!(f),
                uncertainty_us => writeln!(f, ", ± {uncertainty_us:.0}"),
            }?;
        }
        writeln!(
            f,
            "no samples: {}",
            empty.iter().map(|own| own.name).collect::<Vec<_>>().join(", ")
        )
    }

    /// How many deadlines were missed, against the limits.
    pub(super) fn describe_deadlines(&self, verdict: &Verdict<'_>) -> String {
        let Timing { frames, missed, skipped, .. } = self.review.timing;
        let ([percent, most_percent], [consecutive, most_consecutive]) =
            (verdict.missed_percent, verdict.consecutive);
        let [share, run] = verdict.deadlines_held().map(|held| describe_held(Some(held)));
        let skipped =
            if skipped > 0 { format!(", {skipped} of them skipped") } else { String::new() };
        let deadlines = if missed == 1 { "deadline" } else { "deadlines" };
        let all =
            format!("{frames} frames at {} Hz; {missed} {deadlines} missed{skipped}", self.rate_hz);
        format!(
            "{all}: {percent:.3} % against {most_percent} %, {share}; {consecutive} in a row against {most_consecutive}, {run}"
        )
    }

    pub(super) fn describe_grants(&self, grants: &Grants) -> String {
        let priority = grants
            .fifo_priority
            .map_or("ordinary priority".into(), |own| format!("SCHED_FIFO {own}"));
        let cpu = grants.cpu.map_or("any processor".into(), |cpu| format!("processor {cpu}"));
        let (awake, locked) = (
            if grants.kept_awake { " kept awake" } else { "" },
            if grants.memory_locked { "locked" } else { "not all locked" },
        );
        format!(
            "{priority}, {cpu}{awake}, memory {locked}, spinning for the last {:.0} µs",
            self.review.spin_us
        )
    }

    /// What has cut the run short.
    pub(super) fn describe_end(&self) -> Option<String> {
        let why = self.review.hang.as_ref().map(describe_hang).or(self.stopped.clone())?;
        Some(format!("the run was ended because {why}"))
    }

    fn write_deadlines(
        &self,
        f: &mut fmt::Formatter<'_>,
        verdict: &Verdict<'_>,
        grants: &Grants,
    ) -> fmt::Result {
        writeln!(f, "{}", self.describe_deadlines(verdict))?;
        describe_causes(&self.review.misses.by_cause, &self.review.misses.by_part)
            .try_for_each(|(why, count)| writeln!(f, "{count:>8} {why}"))?;
        if let Some(miss) = self.review.misses.worst.first().map(|own| &own.miss) {
            writeln!(
                f,
                "the worst: frame {} ended {} after its deadline: {}",
                miss.frame,
                spoken(miss.late_us),
                miss.why()
            )?;
        }
        writeln!(f, "{}", self.describe_grants(grants))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = self.verdict();
        writeln!(f)?;
        self.write_flights(f)?;
        self.write_hosts(f)?;
        self.write_times(f, &verdict)?;
        writeln!(f)?;
        match &self.grants {
            Some(grants) => self.write_deadlines(f, &verdict, grants)?,
            None => writeln!(
                f,
                "{} frames, unpaced: there were no deadlines",
                self.review.timing.frames
            )?,
        }
        self.counts
            .iter()
            .try_for_each(|(what, count)| writeln!(f, "{}: {count}", what.escape_debug()))?;
        self.describe_end().iter().try_for_each(|end| writeln!(f, "{end}"))?;
        write!(f, "{}", self.judge().display(self.if_passed()))?;
        self.delay.iter().try_for_each(|delay| write!(f, "\n\n{delay}"))
    }
}
