//! What the two transports have in common: the cases that are measured, and the interface that
//! each implements.

use anyhow::Result;

/// Publishes one payload, each of whose words holds the given time.
pub(super) type Publish = Box<dyn FnMut(u64) -> Result<()>>;
/// Takes one payload, and returns false if it ends the round.
pub(super) type OnPayload<'a> = &'a mut dyn FnMut(&[f64]) -> bool;

/// A way to pass payloads between processes. Both functions take the name of the channel.
#[derive(Clone, Copy)]
pub(super) struct Transport {
    pub(super) name: &'static str,
    /// Creates the channel.
    pub(super) open_writer: fn(&str, Case) -> Result<Publish>,
    /// Opens the channel, prints a line when it is ready, and reads until the round ends.
    pub(super) read: fn(&str, Case, OnPayload<'_>) -> Result<()>,
}

/// A size of payload and a number of readers.
#[derive(Clone, Copy)]
pub(super) struct Case {
    pub(super) bytes: usize,
    /// How many readers sleep until they are signalled. 0 stands for one reader that polls.
    pub(super) waiting_readers: usize,
}

impl Case {
    pub(super) fn words(self) -> usize {
        self.bytes / size_of::<f64>()
    }

    pub(super) fn is_polled(self) -> bool {
        self.waiting_readers == 0
    }

    pub(super) fn reader_count(self) -> usize {
        self.waiting_readers.max(1)
    }

    /// Returns the time between payloads. It is long enough for every reader to finish, so that
    /// queueing is not measured.
    pub(super) fn period_ns(self) -> u64 {
        const READ_BYTES_PER_NS: usize = 4;
        let base_ns = if self.is_polled() { 20_000 } else { 300_000 };
        base_ns + (self.bytes * self.reader_count() / READ_BYTES_PER_NS) as u64
    }

    /// Returns how many payloads of a round are measured.
    pub(super) fn sample_count(self) -> usize {
        const ROUND_NS: u64 = 400_000_000;
        const MIN_SAMPLES: u64 = 400;
        (ROUND_NS / self.period_ns()).max(MIN_SAMPLES) as usize
    }
}
