//! The timestamps of IEEE 1278.1: 31 bits of the time past the hour, and a last bit that says
//! whether that hour is UTC's.

use std::time::SystemTime;

use ironbird_bus::monotonic_ns;

pub(crate) const HOUR_NS: u64 = 3_600_000_000_000;
const FRACTION_BITS: u32 = 31;
const ABSOLUTE_BIT: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Timestamp(pub(crate) u32);

impl Timestamp {
    /// The timestamp of a time on any steady clock.
    pub(crate) fn relative(time_ns: u64) -> Self {
        let fraction = (u128::from(time_ns % HOUR_NS) << FRACTION_BITS) / u128::from(HOUR_NS);
        Self((fraction as u32) << 1)
    }

    /// The absolute timestamp of a time in nanoseconds since 1970.
    pub(crate) fn from_utc(utc_ns: u64) -> Self {
        let Self(bits) = Self::relative(utc_ns);
        Self(bits | ABSOLUTE_BIT)
    }

    /// The absolute timestamp of a time on this host's monotonic clock.
    pub(crate) fn absolute(time_ns: u64) -> Self {
        Self::from_utc((utc_now_ns() + time_ns).saturating_sub(monotonic_ns()))
    }

    /// The timestamp with which something that was true at a time on the monotonic clock is sent.
    pub(crate) fn for_sending(time_ns: u64, is_absolute: bool) -> Self {
        if is_absolute { Self::absolute(time_ns) } else { Self::relative(time_ns) }
    }

    pub(crate) fn is_absolute(self) -> bool {
        self.0 & ABSOLUTE_BIT != 0
    }

    pub(crate) fn past_hour_ns(self) -> u64 {
        ((u128::from(self.0 >> 1) * u128::from(HOUR_NS)) >> FRACTION_BITS) as u64
    }

    /// The result is within half an hour either way, so that the top of the hour is no jump.
    pub(crate) fn seconds_since(self, earlier: Self) -> f64 {
        const UNITS_PER_HOUR: f64 = 4_294_967_296.0;
        let units = (self.0 & !ABSOLUTE_BIT).wrapping_sub(earlier.0 & !ABSOLUTE_BIT) as i32;
        f64::from(units) * 3600.0 / UNITS_PER_HOUR
    }
}

/// The nanoseconds since 1970.
pub(super) fn utc_now_ns() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps_wrap_at_the_hour_and_differences_do_not() {
        assert_eq!(Timestamp::relative(HOUR_NS - 1), Timestamp(u32::MAX - 1));
        assert_eq!(Timestamp::relative(HOUR_NS * 3 / 2), Timestamp(1 << 31));

        let before = Timestamp::relative(HOUR_NS - 250_000_000);
        let after = Timestamp::relative(HOUR_NS + 500_000_000);
        assert!((after.seconds_since(before) - 0.75).abs() < 4e-6);
        assert!((before.seconds_since(after) + 0.75).abs() < 4e-6);
    }
}
