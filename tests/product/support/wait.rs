//! Waits for conditions by polling.

use std::time::{Duration, Instant};

/// How long any wait may last. It is generous, because its only job is to turn a hang into a
/// failure.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);
const MIN_POLL_PERIOD: Duration = Duration::from_millis(10);
const MAX_POLL_PERIOD: Duration = Duration::from_millis(100);

/// Polls until `check` returns a value. `what` names the awaited thing in the message of a failure.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(began.elapsed() < TIMEOUT, "never happened: {what}");
        // Many checks start a process, so a long wait polls less often.
        std::thread::sleep((began.elapsed() / 2).clamp(MIN_POLL_PERIOD, MAX_POLL_PERIOD));
    }
}

/// Polls until `check` returns true. `what` names the awaited thing in the message of a failure.
#[track_caller]
pub(crate) fn wait_until(what: &str, mut check: impl FnMut() -> bool) {
    wait_for(what, || check().then_some(()));
}
