//! The one verdict of a run, a check or a verification. Its word and its exit status come from what
//! is collected here, and from nothing else.

use std::fmt;

#[derive(Default)]
pub(crate) struct Verdict {
    /// Each kind of failure, in words that follow "FAILED:".
    reasons: Vec<&'static str>,
    /// What was measured and is beyond its limit, by name.
    breaches: Vec<String>,
    /// What was asked for, and was skipped, refused or never heard from.
    not_done: Vec<String>,
    /// What the user left out, or had no cause to happen. It is named, and fails nothing.
    remarks: Vec<String>,
}

impl Verdict {
    /// Something has failed for `reason`. `breaches` name the limits, if it has any.
    pub(crate) fn fail(
        &mut self,
        reason: &'static str,
        breaches: impl IntoIterator<Item = String>,
    ) {
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
        self.breaches.extend(breaches);
    }

    pub(crate) fn fall_short(&mut self, sentence: String) {
        self.fail("not all that was asked for was done", []);
        self.not_done.push(sentence);
    }

    pub(crate) fn remark(&mut self, sentence: String) {
        self.remarks.push(sentence);
    }

    pub(crate) fn passed(&self) -> bool {
        self.reasons.is_empty()
    }

    /// Why it has not passed.
    pub(crate) fn failure(&self) -> Option<String> {
        (!self.passed()).then(|| self.reasons.join(", and "))
    }

    pub(crate) fn breaches(&self) -> &[String] {
        &self.breaches
    }

    pub(crate) fn not_done(&self) -> &[String] {
        &self.not_done
    }

    pub(crate) fn remarks(&self) -> &[String] {
        &self.remarks
    }

    /// The remarks, and then what was not done.
    pub(crate) fn lines(&self) -> impl Iterator<Item = String> {
        let not_done = self.not_done.iter().map(|sentence| format!("NOT DONE: {sentence}"));
        self.remarks.iter().cloned().chain(not_done)
    }

    /// The last line, which is `if_passed` if it has.
    pub(crate) fn conclusion(&self, if_passed: &str) -> String {
        match self.failure() {
            None => if_passed.into(),
            Some(why) if self.breaches.is_empty() => format!("FAILED: {why}"),
            Some(why) => format!("FAILED: {why}: {}", self.breaches.join(", ")),
        }
    }

    /// Its lines and its conclusion.
    pub(crate) fn display(&self, if_passed: &str) -> impl fmt::Display {
        self.lines().chain([self.conclusion(if_passed)]).collect::<Vec<_>>().join("\n")
    }
}
