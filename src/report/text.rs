//! Writes a report for the terminal. The web page reuses some of its sentences.

use std::fmt::{self, Formatter};

use ironbird_engine::{BudgetVerdict, Grants, JudgedSeries, NodeReport, Timing};
use ironbird_io::cluster::HostStatistics;

use super::contents::Report;
use crate::limit_check::LimitReport;
use crate::timing_text::{
    MissCount, PERCENTILE_COLUMNS, count_misses, describe_hang, describe_held, describe_limit,
    format_time, percentiles_us,
};

const MIN_TITLE_WIDTH: usize = 16;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let budget = self.judge_budget();
        writeln!(f)?;
        f.write_str(&self.describe_formations())?;
        f.write_str(&self.describe_hosts())?;
        self.write_latency_table(f, &budget)?;
        writeln!(f)?;
        match &self.grants {
            Some(grants) => {
                self.write_misses(f, &budget)?;
                writeln!(f, "{}", self.describe_grants(grants))?;
            }
            None => {
                let frames = self.timing.timing.frames;
                writeln!(f, "{frames} frames, unpaced: there were no deadlines")?;
            }
        }
        for (name, count) in &self.counts {
            writeln!(f, "{}: {count}", name.escape_debug())?;
        }
        if let Some(sentence) = self.describe_early_end() {
            writeln!(f, "{sentence}")?;
        }
        f.write_str(&self.verdict().to_text(self.pass_line()))?;
        if let Some(delay) = &self.transport_delay {
            write!(f, "\n\n{delay}")?;
        }
        Ok(())
    }
}

impl Report {
    /// Returns a table for the show, and for each formation and swarm.
    pub(super) fn describe_formations(&self) -> String {
        let wind = self.final_state.wind.describe();
        let mut text = String::new();
        for formation in &self.final_state.formations {
            let section = &formation.section;
            let count = formation.limit_check.member_count();
            text += &format!("{section}, as its {count} were flown, ending in {wind}\n");
            text += &format!("{}\n", LimitReport::of_flight(formation));
        }
        text
    }

    /// Returns a line for each node and each mirror.
    pub(super) fn describe_hosts(&self) -> String {
        let nodes = self.final_state.nodes.iter().map(describe_node);
        let mirrors = self.hosts.iter().map(|(name, host)| describe_mirror(name, host));
        nodes.chain(mirrors).collect()
    }

    /// Says how many deadlines were missed, beside how many the budget allows.
    pub(super) fn describe_deadlines(&self, budget: &BudgetVerdict<'_>) -> String {
        let Timing { frames, missed, skipped, .. } = self.timing.timing;
        let deadlines = if missed == 1 { "deadline" } else { "deadlines" };
        let mut text =
            format!("{frames} frames at {} Hz; {missed} {deadlines} missed", self.rate_hz);
        if skipped > 0 {
            text += &format!(", {skipped} of them skipped");
        }
        let percent = &budget.missed_percent;
        let held = describe_held(Some(percent.held()));
        text += &format!(": {:.3} % against {} %, {held}", percent.measured, percent.allowed);
        let in_a_row = &budget.consecutive;
        let held = describe_held(Some(in_a_row.held()));
        text + &format!("; {} in a row against {}, {held}", in_a_row.measured, in_a_row.allowed)
    }

    pub(super) fn describe_grants(&self, grants: &Grants) -> String {
        let priority = match grants.fifo_priority {
            Some(priority) => format!("SCHED_FIFO {priority}"),
            None => "ordinary priority".into(),
        };
        let cpu = grants.cpu.map_or("any processor".into(), |cpu| format!("processor {cpu}"));
        let awake = if grants.kept_awake { " kept awake" } else { "" };
        let locked = if grants.memory_locked { "locked" } else { "not all locked" };
        let spin_us = self.timing.spin_us;
        format!("{priority}, {cpu}{awake}, memory {locked}, spinning for the last {spin_us:.0} µs")
    }

    /// Says which hang or miss has cut the run short, if one has.
    pub(super) fn describe_early_end(&self) -> Option<String> {
        let reason = self.timing.hang.as_ref().map(describe_hang).or(self.stop_reason.clone())?;
        Some(format!("the run was ended because {reason}"))
    }

    /// Writes a row for each series that has a limit and samples, and names those that have no samples.
    fn write_latency_table(
        &self,
        f: &mut Formatter<'_>,
        budget: &BudgetVerdict<'_>,
    ) -> fmt::Result {
        let limited = budget.all().filter(|judged| judged.limit.is_some());
        let (measured, unmeasured): (Vec<_>, Vec<_>) =
            limited.partition(|judged| judged.series.count() > 0);
        let title_of = |judged: &JudgedSeries<'_>| judged.title().escape_debug().to_string();
        let title_widths = measured.iter().map(|judged| title_of(judged).chars().count());
        let width = title_widths.fold(MIN_TITLE_WIDTH, usize::max);

        write!(f, "{:<width$} {:>9}", "stage (µs)", "count")?;
        for column in PERCENTILE_COLUMNS {
            write!(f, " {:>9}", column.title)?;
        }
        writeln!(f, "   budget")?;
        for judged in measured {
            write!(f, "{:<width$} {:>9}", title_of(&judged), judged.series.count())?;
            for time_us in percentiles_us(judged.series) {
                write!(f, " {time_us:>9.1}")?;
            }
            write!(f, "   {:<15} {}", describe_limit(judged.limit), describe_held(judged.held))?;
            let uncertainty_us = self.uncertainty_us(judged.name);
            if uncertainty_us != 0.0 {
                write!(f, ", ± {uncertainty_us:.0}")?;
            }
            writeln!(f)?;
        }
        let names: Vec<_> = unmeasured.iter().map(|judged| judged.name).collect();
        writeln!(f, "no samples: {}", names.join(", "))
    }

    fn write_misses(&self, f: &mut Formatter<'_>, budget: &BudgetVerdict<'_>) -> fmt::Result {
        let misses = &self.timing.misses;
        writeln!(f, "{}", self.describe_deadlines(budget))?;
        for MissCount { cause, deadlines } in count_misses(&misses.by_cause, &misses.by_part) {
            writeln!(f, "{deadlines:>8} {cause}")?;
        }
        if let Some(worst) = misses.worst.first() {
            writeln!(
                f,
                "the worst: frame {} ended {} after its deadline: {}",
                worst.miss.frame,
                format_time(worst.miss.late_us),
                worst.miss.describe_cause()
            )?;
        }
        Ok(())
    }
}

fn describe_node(NodeReport { name, values, .. }: &NodeReport) -> String {
    let counts = ["received", "lost", "reordered", "errors", "restarts"]
        .map(|key| format!("{} {key}", values[key]));
    format!(
        "node {name}: {}; latency above the least: p50 {}, p99 {}, max {} ms\n",
        counts.join(", "),
        values["latency_ms"],
        values["latency_p99_ms"],
        values["latency_max_ms"]
    )
}

fn describe_mirror(name: &str, host: &HostStatistics) -> String {
    let HostStatistics { joins, losses, frames, bytes, clock_uncertainty_us, .. } = host;
    let mib = *bytes as f64 / f64::from(1 << 20);
    format!(
        "mirror {name}: joined {joins}, lost {losses}, {frames} frames in {mib:.1} MiB, clock known to ± {clock_uncertainty_us:.0} µs\n"
    )
}
