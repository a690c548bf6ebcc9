//! The lamp test, which lights a board's outputs one at a time.

use std::time::{Duration, Instant};

/// Each output stays lit for at least this long.
const STEP_DURATION: Duration = Duration::from_millis(700);

/// Whether a lamp test is wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LampTest {
    /// The outputs are not being tested.
    Off,
    /// The outputs are lit one at a time, over and over.
    On,
}

/// The output that a running lamp test has reached.
#[derive(Clone, Copy)]
pub(super) struct LampTestStep {
    pub(super) lit_output: usize,
    started_at: Instant,
}

impl LampTestStep {
    pub(super) fn first() -> Self {
        Self { lit_output: 0, started_at: Instant::now() }
    }

    pub(super) fn has_elapsed(&self) -> bool {
        self.started_at.elapsed() > STEP_DURATION
    }

    /// The step after this one. The first output follows the last.
    pub(super) fn next(&self, output_count: usize) -> Self {
        Self { lit_output: (self.lit_output + 1) % output_count, started_at: Instant::now() }
    }
}
