//! The Clock Time record of IEEE 1278.1, which is the hours since 1970 and the time past the hour.

use super::timestamp::{HOUR_NS, Timestamp};

#[derive(Clone, Copy)]
pub(crate) struct ClockTime {
    pub(crate) hours: i32,
    pub(crate) past_hour: Timestamp,
}

impl ClockTime {
    pub(crate) fn from_utc_ns(utc_ns: u64) -> Self {
        Self { hours: (utc_ns / HOUR_NS) as i32, past_hour: Timestamp::from_utc(utc_ns) }
    }

    pub(crate) fn to_utc_ns(self) -> u64 {
        let hours = u64::try_from(self.hours).unwrap_or(0);
        hours.saturating_mul(HOUR_NS).saturating_add(self.past_hour.past_hour_ns())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_comes_back_to_within_the_records_resolution() {
        let utc_ns = 1_800_000_000_123_456_789;
        assert!(ClockTime::from_utc_ns(utc_ns).to_utc_ns().abs_diff(utc_ns) < 2000);
    }
}
