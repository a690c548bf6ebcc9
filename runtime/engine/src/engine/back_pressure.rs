//! Makes an unpaced loop wait for the readers of the journal, so that they lose nothing. A paced loop
//! never waits.

use std::sync::atomic::{AtomicBool, Ordering};

use ironbird_bus::{Backend, monotonic_ns, sleep_until};

use crate::recording::journal_writer::JournalWriter;

/// The loop gives up on a reader that has not moved for this long.
const READER_TIMEOUT_NS: u64 = 30_000_000_000;
const POLL_PERIOD_NS: u64 = 500_000;

#[derive(Default)]
pub(super) struct BackPressure {
    /// The position in the journal of a reader that has been given up on.
    abandoned_position: Option<u64>,
}

impl BackPressure {
    /// Waits until a recording's file has been opened or closed, and until no reader lags too far.
    pub(super) fn wait(&mut self, journal: &JournalWriter, backend: &Backend, stop: &AtomicBool) {
        if journal.has_pending_order() {
            let give_up_ns = monotonic_ns() + READER_TIMEOUT_NS;
            while journal.has_pending_order() && monotonic_ns() < give_up_ns {
                sleep_until(monotonic_ns() + POLL_PERIOD_NS);
            }
        }

        let mut last_position = None;
        let mut last_moved_ns = 0;
        while let Some(position) = backend.lagging_reader_position()
            && Some(position) != self.abandoned_position
            && !stop.load(Ordering::Relaxed)
        {
            let now_ns = monotonic_ns();
            if last_position != Some(position) {
                last_position = Some(position);
                last_moved_ns = now_ns;
            }
            if now_ns - last_moved_ns > READER_TIMEOUT_NS {
                self.abandoned_position = Some(position);
            }
            sleep_until(now_ns + POLL_PERIOD_NS);
        }
    }
}
