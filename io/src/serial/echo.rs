//! Times the way to a board and back, which takes in what the host cannot otherwise see: the USB
//! adapter, the wire and the firmware's loop.

use std::time::{Duration, Instant};

pub(super) const NAME: &str = "echo";
/// Out of step with the usual rates of outputs and of boards' loops.
const PERIOD: Duration = Duration::from_millis(97);
/// A call that is not answered in this time counts as having taken it.
const PATIENCE: Duration = Duration::from_secs(1);

/// One call is on its way at a time.
#[derive(Default)]
pub(super) struct Echo {
    number: u8,
    called: Option<Instant>,
    is_awaited: bool,
    /// When the call was made whose trip has just ended.
    pub(super) ended: Option<Instant>,
}

impl Echo {
    /// The number to write now, if one is due.
    pub(super) fn call(&mut self, now: Instant) -> Option<u8> {
        if self
            .called
            .is_some_and(|called| now < called + if self.is_awaited { PATIENCE } else { PERIOD })
        {
            return None;
        }
        self.ended = self.called.replace(now).filter(|_| self.is_awaited);
        (self.number, self.is_awaited) = (self.number.wrapping_add(1), true);
        Some(self.number)
    }

    pub(super) fn hear(&mut self, number: f64) {
        if self.is_awaited && number == f64::from(self.number) {
            (self.ended, self.is_awaited) = (self.called, false);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn late_answer_is_not_taken_for_the_next_calls_and_silence_is_charged() {
        let (mut echo, start) = (Echo::default(), Instant::now());
        assert_eq!([echo.call(start), echo.call(start + PATIENCE / 2)], [Some(1), None]);
        assert_eq!((echo.call(start + PATIENCE), echo.ended.take()), (Some(2), Some(start)));
        echo.hear(1.0);
        assert_eq!(echo.ended, None);
        echo.hear(2.0);
        assert_eq!(echo.ended, Some(start + PATIENCE));
    }
}
