//! Reaches a run's verdict from what was asked for, what was measured, and what was left out.

use indexmap::IndexSet;
use ironbird_engine::{EventRecord, ShowReport};

use super::contents::Report;
use super::transport_delay::TransportDelay;
use crate::advice::remedy_for_stage;
use crate::limit_check::LimitReport;
use crate::timing_text::stage_of;
use crate::verdict::Verdict;

/// A count that shows that something was asked for and not done.
struct FailingCount {
    /// The end of the count's name. The start is the section of a connection.
    suffix: &'static str,
    meaning: &'static str,
}

const FAILING_COUNTS: [FailingCount; 4] = [
    FailingCount { suffix: "components.failed", meaning: "a component panicked" },
    FailingCount { suffix: ".failures", meaning: "a connection panicked, or could not start" },
    FailingCount { suffix: ".hung", meaning: "a connection did not stop" },
    FailingCount { suffix: ".unplugged", meaning: "a device was lost during the run" },
];

/// A part of the frame has a limit only if the scenario gives it one.
const PART_REMEDY: &str = "Make it quicker, or raise its limit in [budget].";

/// The first packet of a node that starts together with its hub arrives sooner than this.
const LATE_NODE_S: f64 = 1.0;

impl Report {
    pub(super) fn verdict(&self) -> Verdict {
        let mut verdict = Verdict::default();
        self.judge_timing(&mut verdict);
        self.judge_formations(&mut verdict);
        self.judge_events(&mut verdict);
        self.warn_of_late_nodes(&mut verdict);
        self.judge_counts(&mut verdict);
        for sentence in &self.not_done {
            verdict.add_not_done(sentence.clone());
        }
        for sentence in &self.warnings {
            verdict.add_warning(sentence.clone());
        }
        verdict
    }

    /// Returns the last line that a run prints if it has passed.
    pub(super) fn pass_line(&self) -> String {
        let formations = &self.final_state.formations;
        let limits_kept = match &formations[..] {
            [] => None,
            [only] if only.show.is_some() => Some("the show kept its limits"),
            _ => Some("every formation, swarm and show kept its limits"),
        };
        match (self.is_paced(), limits_kept) {
            (true, None) => "PASSED: the run held its real-time budget.".into(),
            (true, Some(kept)) => format!("PASSED: the run held its real-time budget, and {kept}."),
            (false, kept) => format!(
                "PASSED: {}. Timing was not measured, because the run was unpaced.",
                kept.unwrap_or("all that was asked for was done")
            ),
        }
    }

    /// Returns why the command is to exit with status 3. Without `--enforce`, it does so only for the
    /// transport delay, or for a run that a miss or a hang has cut short.
    pub(crate) fn binding_failure(&self, enforce: bool) -> Option<String> {
        if let Some(reason) = self.transport_delay.as_ref().and_then(TransportDelay::failure) {
            return Some(reason.into());
        }
        let was_cut_short = self.stop_reason.is_some() || self.timing.hang.is_some();
        if enforce || was_cut_short { self.verdict().failure() } else { None }
    }

    /// Returns the outputs to which no input was timed. Their limits held only for want of samples.
    pub(super) fn unmeasured_outputs(&self) -> Vec<&str> {
        self.outputs.iter().map(String::as_str).filter(|name| !self.was_measured(name)).collect()
    }

    fn was_measured(&self, output: &str) -> bool {
        self.timing.clients.iter().any(|(client, timing)| {
            // A client on a mirror has `@HOST` after its name.
            let is_remote_output = client.rsplit_once('@').is_some_and(|(name, _)| name == output);
            let has_output_samples = timing.series.keys().any(|stage| stage.is_output());
            (client == output || is_remote_output) && has_output_samples
        })
    }

    fn judge_timing(&self, verdict: &mut Verdict) {
        let budget = self.judge_budget();
        if !budget.passed() || self.stop_reason.is_some() {
            let mut breaches = Vec::new();
            if !budget.missed_percent.held() {
                breaches.push("missed_percent".into());
            }
            if !budget.consecutive.held() {
                breaches.push("consecutive_misses".into());
            }
            for judged in budget.most_specific_first() {
                if judged.held == Some(false) {
                    let title = judged.title().escape_debug().to_string();
                    let remedy = stage_of(judged).map_or(PART_REMEDY, remedy_for_stage);
                    verdict.add_advice(format!("{title} took too long. {remedy}"));
                    breaches.push(title);
                }
            }
            verdict.fail("the run missed its real-time budget", breaches);
        }
        let unmeasured = self.unmeasured_outputs();
        if self.is_paced() && !unmeasured.is_empty() {
            let names = unmeasured.join(", ");
            verdict.add_warning(format!(
                "not measured: no input reached {}. An output's latency is measured only while it is open and a control is being moved.",
                names.escape_debug()
            ));
        }
    }

    fn judge_formations(&self, verdict: &mut Verdict) {
        for formation in &self.final_state.formations {
            let reason = match formation.show {
                Some(_) => "the show did not keep its limits",
                None => "a formation or a swarm did not keep its limits",
            };
            LimitReport::of_flight(formation).judge(&formation.section, reason, verdict);
            if let Some(ShowReport { flown_s, duration_s, .. }) = &formation.show
                && flown_s < duration_s
            {
                verdict.add_not_done(format!(
                    "the run ended {flown_s:.1} s into a show of {duration_s} s"
                ));
            }
        }
    }

    fn judge_events(&self, verdict: &mut Verdict) {
        let records = &self.final_state.events;
        for EventRecord { event, command, at_s, refusal, .. } in records {
            if let Some(reason) = refusal.and_then(|outcome| outcome.refusal()) {
                verdict.add_not_done(format!(
                    "event `{event}` at {at_s} s: `{command}` was refused: {reason}"
                ));
            }
        }
        // An event has a record for each of its commands, so its name can come several times.
        let pending = records.iter().filter(|record| !record.has_run);
        let pending_events: IndexSet<_> = pending.map(|record| &*record.event).collect();
        if let Some(first) = pending_events.first() {
            let mut warning = format!("not reached: the run ended before event `{first}`");
            if pending_events.len() > 1 {
                warning += &format!(" and {} more", pending_events.len() - 1);
            }
            verdict.add_warning(warning);
        }
    }

    fn warn_of_late_nodes(&self, verdict: &mut Verdict) {
        for node in &self.final_state.nodes {
            if let Some(time_s) = node.values["first_heard_s"].as_f64()
                && time_s > LATE_NODE_S
            {
                let name = &node.name;
                verdict.add_warning(format!(
                    "not watched: node `{name}` was first heard at {time_s:.1} s"
                ));
            }
        }
    }

    fn judge_counts(&self, verdict: &mut Verdict) {
        for (name, count) in &self.counts {
            if let Some(failing) =
                FAILING_COUNTS.iter().find(|failing| name.ends_with(failing.suffix))
            {
                verdict.add_not_done(format!("{} ({name}: {count})", failing.meaning));
            }
        }
    }
}
