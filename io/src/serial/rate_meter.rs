//! Measures how often a board's outputs really change.
//!
//! The rate cannot be estimated in advance, because a display takes time for each digit that
//! differs.

use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(2);
/// A board that achieves this fraction of the wanted rate is fast enough.
const MIN_ACCEPTABLE_FRACTION: f64 = 0.8;

/// Counts the pacer's rounds in windows of time, and notices a board that is too slow.
pub(super) struct RateMeter {
    wanted_hz: f64,
    /// The end of the round before those that are counted. The first round is never counted,
    /// because it writes every output.
    window_start: Option<Instant>,
    rounds: u32,
    /// How many of the counted rounds had to wait for the board.
    delayed_rounds: u32,
    is_current_round_delayed: bool,
    has_reported: bool,
}

impl RateMeter {
    pub(super) fn new(wanted_hz: f64) -> Self {
        Self {
            wanted_hz,
            window_start: None,
            rounds: 0,
            delayed_rounds: 0,
            is_current_round_delayed: false,
            has_reported: false,
        }
    }

    /// Discards the current window.
    pub(super) fn restart(&mut self) {
        *self = Self { has_reported: self.has_reported, ..Self::new(self.wanted_hz) };
    }

    /// Records that the current round has had to wait for the board.
    pub(super) fn record_wait(&mut self) {
        self.is_current_round_delayed = true;
    }

    /// Counts a round. The first time that the board has kept the rate too low for a whole window,
    /// returns the measured rate in hertz.
    pub(super) fn end_round(&mut self, now: Instant) -> Option<f64> {
        let was_delayed = std::mem::take(&mut self.is_current_round_delayed);
        let Some(window_start) = self.window_start else {
            self.window_start = Some(now);
            return None;
        };
        self.rounds += 1;
        self.delayed_rounds += u32::from(was_delayed);
        if now < window_start + WINDOW {
            return None;
        }
        let measured_hz = f64::from(self.rounds) / (now - window_start).as_secs_f64();
        let is_too_slow = measured_hz < MIN_ACCEPTABLE_FRACTION * self.wanted_hz;
        let is_board_the_cause = 2 * self.delayed_rounds > self.rounds;
        let should_report = is_too_slow && is_board_the_cause && !self.has_reported;
        self.has_reported |= should_report;
        self.restart();
        self.window_start = Some(now);
        should_report.then_some(measured_hz)
    }
}
