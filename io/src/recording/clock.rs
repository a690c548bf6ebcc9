//! Converts between a recording's frames and MCAP's times, which are nanoseconds since 1970.

use std::time::{Duration, UNIX_EPOCH};

const NS_PER_S: u128 = 1_000_000_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct FrameClock {
    start_ns: u64,
    rate_hz: u128,
}

impl FrameClock {
    pub(super) fn new(start_ns: u64, rate_hz: u32) -> Self {
        Self { start_ns, rate_hz: rate_hz.into() }
    }

    pub(super) fn time_ns(self, frame: u64) -> u64 {
        self.start_ns + (u128::from(frame) * NS_PER_S / self.rate_hz) as u64
    }

    /// This rounds up, because [`Self::time_ns`] rounds down.
    pub(super) fn frame_at(self, time_ns: u64) -> u64 {
        let since_start_ns = u128::from(time_ns.saturating_sub(self.start_ns));
        (since_start_ns * self.rate_hz).div_ceil(NS_PER_S) as u64
    }

    /// The date and time that is `seconds` before the first frame, as RFC 3339 writes it.
    pub(super) fn date_before_start(self, seconds: f64) -> String {
        let time_ns = self.start_ns.saturating_sub((seconds * 1e9) as u64);
        humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_nanos(time_ns)).to_string()
    }
}
