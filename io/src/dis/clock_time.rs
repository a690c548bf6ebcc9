//! Converts DIS's Clock Time record, which is the hours since 1970 and the time past the hour.

use dis_rs::model::ClockTime;

use crate::exercise::{HOUR_NS, Timestamp};

pub(super) fn from_utc_ns(utc_ns: u64) -> ClockTime {
    let Timestamp(time_past_hour) = Timestamp::from_utc(utc_ns);
    ClockTime { hour: (utc_ns / HOUR_NS) as i32, time_past_hour }
}

pub(super) fn to_utc_ns(time: ClockTime) -> u64 {
    let hours = u64::try_from(time.hour).unwrap_or(0);
    hours.saturating_mul(HOUR_NS).saturating_add(Timestamp(time.time_past_hour).past_hour_ns())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_comes_back_to_within_the_records_resolution() {
        let utc_ns = 1_800_000_000_123_456_789;
        assert!(to_utc_ns(from_utc_ns(utc_ns)).abs_diff(utc_ns) < 2000);
    }
}
