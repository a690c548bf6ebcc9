//! Times the round trip to a board and back.
//!
//! The round trip covers what the host cannot otherwise see: the USB adapter, the wire and the
//! firmware's loop.

use std::time::{Duration, Instant};

/// The name in an echo's line, as in `echo=7`.
pub(super) const ECHO_NAME: &str = "echo";
/// The period is chosen to be out of step with the usual rates of outputs and of boards' loops.
const PERIOD: Duration = Duration::from_millis(97);
/// A request that is not answered in this time counts as having taken this time.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Sends numbered requests, one at a time, and matches the board's answers to them.
#[derive(Default)]
pub(super) struct Echo {
    sequence_number: u8,
    sent_at: Option<Instant>,
    is_awaiting_answer: bool,
    /// When the request was sent whose round trip has just ended.
    finished_trip_start: Option<Instant>,
}

impl Echo {
    /// Returns the number to write now, if a request is due.
    pub(super) fn next_request(&mut self, now: Instant) -> Option<u8> {
        let wait = if self.is_awaiting_answer { TIMEOUT } else { PERIOD };
        if self.sent_at.is_some_and(|sent_at| now < sent_at + wait) {
            return None;
        }
        self.finished_trip_start = if self.is_awaiting_answer { self.sent_at } else { None };
        self.sent_at = Some(now);
        self.sequence_number = self.sequence_number.wrapping_add(1);
        self.is_awaiting_answer = true;
        Some(self.sequence_number)
    }

    pub(super) fn receive_answer(&mut self, number: f64) {
        if self.is_awaiting_answer && number == f64::from(self.sequence_number) {
            self.finished_trip_start = self.sent_at;
            self.is_awaiting_answer = false;
        }
    }

    /// If a request has just been answered or has timed out, returns when it was sent.
    pub(super) fn take_round_trip_start(&mut self) -> Option<Instant> {
        self.finished_trip_start.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timeout_counts_as_a_round_trip_and_a_late_answer_is_ignored() {
        let mut echo = Echo::default();
        let start = Instant::now();
        assert_eq!(echo.next_request(start), Some(1));
        assert_eq!(echo.next_request(start + TIMEOUT / 2), None);
        assert_eq!(echo.next_request(start + TIMEOUT), Some(2));
        assert_eq!(echo.take_round_trip_start(), Some(start));
        echo.receive_answer(1.0);
        assert_eq!(echo.take_round_trip_start(), None);
        echo.receive_answer(2.0);
        assert_eq!(echo.take_round_trip_start(), Some(start + TIMEOUT));
    }
}
