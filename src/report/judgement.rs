//! Collects a run's verdict: what was asked for, what was measured, and what was left out.

use indexmap::IndexSet;
use ironbird_engine::{EventRecord, ShowFindings};

use super::{Report, assess};
use crate::qualify::TransportDelay;
use crate::verdict::Verdict;

/// The endings of the counts of things that were asked for and not done, each with what it means.
const SHORTFALLS: [(&str, &str); 4] = [
    ("components.failed", "a component panicked"),
    (".failures", "a connection panicked, or could not start"),
    (".hung", "a connection did not stop"),
    (".unplugged", "a device was lost during the run"),
];

/// A node that starts with its hub is heard sooner than this.
const LATE_NODE_S: f64 = 1.0;

impl Report {
    pub(super) fn judge(&self) -> Verdict {
        let mut verdict = Verdict::default();
        self.judge_timing(&mut verdict);
        self.judge_flights(&mut verdict);
        self.judge_events(&mut verdict);
        self.remark_on_late_nodes(&mut verdict);
        for (what, count) in &self.counts {
            if let Some((_, meaning)) = SHORTFALLS.iter().find(|(ending, _)| what.ends_with(ending))
            {
                verdict.fall_short(format!("{meaning} ({what}: {count})"));
            }
        }
        self.not_done.iter().cloned().for_each(|sentence| verdict.fall_short(sentence));
        self.remarks.iter().cloned().for_each(|sentence| verdict.remark(sentence));
        verdict
    }

    /// The last line of a run that has passed.
    pub(super) fn if_passed(&self) -> &'static str {
        match self.grants {
            Some(_) => "PASSED: the run held its real-time budget",
            None => "PASSED. Timing was not measured, because the run was unpaced",
        }
    }

    /// Why the command is to exit with status 3. A run that was cut short does so unasked.
    pub(crate) fn refusal(&self, enforce: bool) -> Option<String> {
        let is_binding = enforce || self.stopped.is_some() || self.review.hang.is_some();
        let of_delay = self.delay.as_ref().and_then(TransportDelay::failure).map(String::from);
        of_delay.or_else(|| self.judge().failure().filter(|_| is_binding))
    }

    fn judge_timing(&self, verdict: &mut Verdict) {
        let timing = self.verdict();
        if !timing.passed() || self.stopped.is_some() {
            let deadlines =
                ["missed_percent", "consecutive_misses"].into_iter().zip(timing.deadlines_held());
            let deadlines = deadlines.filter(|(_, held)| !held).map(|(key, _)| key.to_owned());
            let times = timing.each_once().filter(|own| own.held == Some(false));
            let times = times.map(|own| own.title().escape_debug().to_string());
            verdict.fail("the run missed its real-time budget", deadlines.chain(times));
        }
        let unmeasured = self.unmeasured();
        if self.grants.is_some() && !unmeasured.is_empty() {
            verdict.remark(format!(
                "not measured: no input reached {}",
                unmeasured.join(", ").escape_debug()
            ));
        }
    }

    fn judge_flights(&self, verdict: &mut Verdict) {
        for findings in &self.ending.findings {
            assess(findings).judge(
                &findings.section,
                "what was flown broke a limit or crashed",
                verdict,
            );
            if let Some(ShowFindings { flown_s, duration_s, .. }) = &findings.show
                && flown_s < duration_s
            {
                verdict.fall_short(format!(
                    "the run ended {flown_s:.1} s into a show of {duration_s} s"
                ));
            }
        }
    }

    fn remark_on_late_nodes(&self, verdict: &mut Verdict) {
        for (name, figures) in &self.ending.nodes {
            if let Some(time_s) =
                figures["first_heard_s"].as_f64().filter(|&time_s| time_s > LATE_NODE_S)
            {
                verdict
                    .remark(format!("not watched: node `{name}` was first heard at {time_s:.1} s"));
            }
        }
    }

    fn judge_events(&self, verdict: &mut Verdict) {
        for EventRecord { event, command, at_s, refusal, .. } in &self.ending.events {
            if let Some(why) = refusal.and_then(|outcome| outcome.refusal()) {
                verdict.fall_short(format!(
                    "event `{event}` at {at_s} s: `{command}` was refused: {why}"
                ));
            }
        }
        let to_come = self.ending.events.iter().filter(|record| !record.has_come);
        let to_come: IndexSet<_> = to_come.map(|record| &*record.event).collect();
        if let Some(first) = to_come.first() {
            let others = match to_come.len() - 1 {
                0 => String::new(),
                more => format!(" and {more} more"),
            };
            verdict.remark(format!("not reached: the run ended before event `{first}`{others}"));
        }
    }

    /// The outputs to which no input was timed, so that their limits held for want of samples.
    pub(super) fn unmeasured(&self) -> Vec<&str> {
        let is_timed = |output: &str| {
            self.review.outlets.iter().any(|(name, own)| {
                (name == output || name.rsplit_once('@').is_some_and(|own| own.0 == output))
                    && own.series.keys().any(|stage| stage.is_output())
            })
        };
        self.outputs.iter().map(String::as_str).filter(|output| !is_timed(output)).collect()
    }
}
