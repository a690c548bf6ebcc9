//! The one verdict of a run, a check or a verification.
//!
//! The word PASSED or FAILED and the exit status come from what is collected here, and from nothing else.

#[derive(Default)]
pub(crate) struct Verdict {
    /// Each kind of failure, in words that can follow "FAILED:".
    reasons: Vec<&'static str>,
    /// The name of each limit that a measurement has exceeded.
    breaches: Vec<String>,
    /// The scenario's section for each formation, swarm or show in which a vehicle has crashed.
    crashed_sections: Vec<String>,
    /// A sentence for each thing that was asked for and then skipped, refused or never heard from.
    not_done: Vec<String>,
    /// A sentence for each thing that the user left out, or that had no cause to happen. These are
    /// shown, and fail nothing.
    warnings: Vec<String>,
    /// A sentence for each thing that the user can do about a failure.
    advice: Vec<String>,
}

impl Verdict {
    /// Records a failure. `breaches` are the limits that were exceeded, if the failure has any.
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

    /// Records that a member of the formation, swarm or show in `section` has crashed.
    pub(crate) fn add_crash(&mut self, section: &str) {
        self.fail("a vehicle crashed", []);
        self.crashed_sections.push(section.into());
    }

    /// Records something that was asked for and not done, which is a failure too.
    pub(crate) fn add_not_done(&mut self, sentence: String) {
        self.fail("not all that was asked for was done", []);
        self.not_done.push(sentence);
    }

    pub(crate) fn add_warning(&mut self, sentence: String) {
        self.warnings.push(sentence);
    }

    pub(crate) fn add_advice(&mut self, sentence: String) {
        if !self.advice.contains(&sentence) {
            self.advice.push(sentence);
        }
    }

    pub(crate) fn passed(&self) -> bool {
        self.reasons.is_empty()
    }

    /// Returns why the verdict is a failure, if it is one.
    pub(crate) fn failure(&self) -> Option<String> {
        if self.passed() {
            return None;
        }
        Some(self.reasons.join(", and "))
    }

    /// Returns the names of the broken limits, and then `SECTION crashed` for each section with a crash.
    pub(crate) fn breaches(&self) -> Vec<String> {
        let crashes = self.crashed_sections.iter().map(|section| format!("{section} crashed"));
        self.breaches.iter().cloned().chain(crashes).collect()
    }

    pub(crate) fn not_done(&self) -> &[String] {
        &self.not_done
    }

    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn advice(&self) -> &[String] {
        &self.advice
    }

    /// Returns the last line that the user reads. For a pass, that is `pass_line`.
    pub(crate) fn conclusion(&self, pass_line: &str) -> String {
        let Some(reasons) = self.failure() else { return pass_line.into() };
        match &self.breaches[..] {
            [] => format!("FAILED: {reasons}."),
            [breach] => format!("FAILED: {reasons}. This limit was broken: {breach}."),
            all => format!("FAILED: {reasons}. These limits were broken: {}.", all.join(", ")),
        }
    }

    /// Returns the warnings, what was not done, the advice and the conclusion, each on a line of its own.
    pub(crate) fn to_text(&self, pass_line: &str) -> String {
        let mut lines = self.warnings.clone();
        lines.extend(self.not_done.iter().map(|sentence| format!("NOT DONE: {sentence}")));
        lines.extend(self.advice.iter().map(|sentence| format!("What to do: {sentence}")));
        lines.push(self.conclusion(pass_line));
        lines.join("\n")
    }
}
