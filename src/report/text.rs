//! Writes a report for the terminal. The web page reuses some of its sentences.

use std::fmt::{self, Formatter};

use ironbird_engine::{BudgetVerdict, Grants, JudgedSeries, NodeReport, Timing};
use ironbird_io::cluster::HostStatistics;

use super::contents::Report;
use crate::limit_check::LimitReport;
use crate::timing_text::{
    MissCount, PERCENTILE_COLUMNS, count_misses, describe_hang, describe_held, describe_limit,
    explain_stages, format_time, percentiles_us, stage_of,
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
                writeln!(f, "The loop ran {frames} frames unpaced, so it had no deadlines.")?;
            }
        }
        if !self.counts.is_empty() {
            writeln!(f, "These were counted during the run:")?;
        }
        for (name, count) in &self.counts {
            writeln!(f, "  {}: {count}", name.escape_debug())?;
        }
        if let Some(sentence) = self.describe_early_end() {
            writeln!(f, "{sentence}")?;
        }
        f.write_str(&self.verdict().to_text(&self.pass_line()))?;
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
            let member = if section.starts_with("formation.") { "follower" } else { "drone" };
            let plural = if count == 1 { "" } else { "s" };
            text += &format!(
                "This is how `{section}` flew, with {count} {member}{plural}. The run ended in {wind}.\n"
            );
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

    /// Returns sentences that say how many deadlines were missed, and how many the budget allows.
    pub(super) fn describe_deadlines(&self, budget: &BudgetVerdict<'_>) -> Vec<String> {
        let Timing { frames, missed, skipped, .. } = self.timing.timing;
        let opening = format!("The loop ran {frames} frames at {} Hz", self.rate_hz);
        if missed == 0 {
            return vec![format!("{opening}, and missed no deadline.")];
        }
        let deadlines = if missed == 1 { "deadline" } else { "deadlines" };
        let mut sentences = vec![format!("{opening}, and missed {missed} {deadlines}.")];
        if skipped > 0 {
            sentences
                .push(format!("It skipped {skipped} of those, so simulation time fell behind."));
        }
        let percent = &budget.missed_percent;
        sentences.push(format!(
            "The misses are {:.3} % of all deadlines, and the budget allows {} %: {}.",
            percent.measured,
            percent.allowed,
            describe_held(Some(percent.held()))
        ));
        let in_a_row = &budget.consecutive;
        sentences.push(format!(
            "The most misses in a row were {}, and the budget allows {}: {}.",
            in_a_row.measured,
            in_a_row.allowed,
            describe_held(Some(in_a_row.held()))
        ));
        sentences
    }

    /// Says what the kernel granted the loop.
    pub(super) fn describe_grants(&self, grants: &Grants) -> String {
        let priority = match grants.fifo_priority {
            Some(priority) => format!("real-time priority (SCHED_FIFO {priority})"),
            None => "ordinary priority".into(),
        };
        let cpu = grants.cpu.map_or("any processor".into(), |cpu| format!("processor {cpu}"));
        let awake = if grants.kept_awake { ", which was kept awake" } else { "" };
        let locked = if grants.memory_locked { "locked" } else { "not all locked" };
        let spin = format_time(self.timing.spin_us);
        format!(
            "The loop had {priority} on {cpu}{awake}. Its memory was {locked}. It spun for the last {spin} before each deadline."
        )
    }

    /// Says which hang or miss has cut the run short, if one has.
    pub(super) fn describe_early_end(&self) -> Option<String> {
        let reason = self.timing.hang.as_ref().map(describe_hang).or(self.stop_reason.clone())?;
        Some(format!("The run was ended because {reason}."))
    }

    /// Writes a row for each series that has a limit and samples, and names those that have no samples.
    fn write_latency_table(
        &self,
        f: &mut Formatter<'_>,
        budget: &BudgetVerdict<'_>,
    ) -> fmt::Result {
        // A stage that clients measure has a row for each client, and so needs none of its own.
        let has_client_rows = |judged: &JudgedSeries<'_>| {
            judged.stage.is_none()
                && budget.clients.iter().any(|client| client.stage == stage_of(judged))
        };
        let limited =
            budget.all().filter(|judged| judged.limit.is_some() && !has_client_rows(judged));
        let (measured, unmeasured): (Vec<&JudgedSeries<'_>>, Vec<_>) =
            limited.partition(|judged| judged.series.count() > 0);
        let title_of = |judged: &JudgedSeries<'_>| judged.title().escape_debug().to_string();
        let title_widths = measured.iter().map(|judged| title_of(judged).chars().count());
        let width = title_widths.fold(MIN_TITLE_WIDTH, usize::max);

        write!(f, "{:<width$} {:>9}", "stage", "samples")?;
        for column in PERCENTILE_COLUMNS {
            write!(f, " {:>9}", column.title)?;
        }
        writeln!(f, "   budget")?;
        for judged in &measured {
            write!(f, "{:<width$} {:>9}", title_of(judged), judged.series.count())?;
            for time_us in percentiles_us(judged.series) {
                write!(f, " {:>9}", format_time(time_us))?;
            }
            match judged.held {
                Some(_) => write!(
                    f,
                    "   {:<15} {}",
                    describe_limit(judged.limit),
                    describe_held(judged.held)
                )?,
                None => write!(f, "   not judged")?,
            }
            let uncertainty_us = self.uncertainty_us(judged.name);
            if uncertainty_us != 0.0 {
                write!(f, ", ± {}", format_time(uncertainty_us))?;
            }
            writeln!(f)?;
        }
        for sentence in explain_stages(&measured) {
            writeln!(f, "  {sentence}")?;
        }
        let names: Vec<_> = unmeasured.iter().map(|judged| judged.name).collect();
        if !names.is_empty() {
            writeln!(f, "  These stages had nothing to measure: {}.", names.join(", "))?;
        }
        Ok(())
    }

    fn write_misses(&self, f: &mut Formatter<'_>, budget: &BudgetVerdict<'_>) -> fmt::Result {
        let misses = &self.timing.misses;
        for sentence in self.describe_deadlines(budget) {
            writeln!(f, "{sentence}")?;
        }
        for MissCount { cause, deadlines, remedy } in
            count_misses(&misses.by_cause, &misses.by_part)
        {
            match remedy {
                Some(remedy) => writeln!(f, "{deadlines:>8} {cause}. {remedy}")?,
                None => writeln!(f, "{deadlines:>8} {cause}")?,
            }
        }
        if let Some(worst) = misses.worst.first() {
            writeln!(
                f,
                "The worst was frame {}, which ended {} after its deadline: {}.",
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
    let time_of = |key: &str| format_time(values[key].as_f64().unwrap_or_default() * 1e3);
    format!(
        "The packets of node `{name}`: {}. Above the least delay, they took {} at p50, {} at p99 and {} at most.\n",
        counts.join(", "),
        time_of("latency_ms"),
        time_of("latency_p99_ms"),
        time_of("latency_max_ms")
    )
}

fn describe_mirror(name: &str, host: &HostStatistics) -> String {
    let HostStatistics { joins, losses, frames, bytes, clock_uncertainty_us, .. } = host;
    let mib = *bytes as f64 / f64::from(1 << 20);
    let uncertainty = format_time(*clock_uncertainty_us);
    format!(
        "Mirror `{name}` was sent {frames} frames in {mib:.1} MiB. Joins: {joins}. Losses: {losses}. Its clock was known to ± {uncertainty}.\n"
    )
}
