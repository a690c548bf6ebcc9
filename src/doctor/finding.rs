//! One thing that `ironbird doctor` has found out about the host.

use serde::Serialize;

pub(super) const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Good,
    /// The host works, and could be better.
    Advice,
    /// Something will not work, or will not work in real time.
    Problem,
}

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    pub(crate) topic: &'static str,
    pub(crate) status: Status,
    /// What was found, in words.
    pub(crate) found: String,
    /// The shell command that cures it. A good finding has none.
    pub(crate) fix: Option<String>,
}

impl Status {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Advice => "advice",
            Self::Problem => "problem",
        }
    }
}

impl Finding {
    pub(super) fn good(topic: &'static str, found: impl Into<String>) -> Self {
        Self { topic, status: Status::Good, found: found.into(), fix: None }
    }

    pub(super) fn advice(
        topic: &'static str,
        found: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { topic, status: Status::Advice, found: found.into(), fix: Some(fix.into()) }
    }

    pub(super) fn problem(
        topic: &'static str,
        found: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { status: Status::Problem, ..Self::advice(topic, found, fix) }
    }
}
