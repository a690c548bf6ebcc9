//! The monotonic clock, which every process on the host shares.

use std::time::Duration;

use rustix::io::Errno;
use rustix::thread::clock_nanosleep_absolute;
use rustix::time::{ClockId, Timespec, clock_gettime};

pub(crate) const NS_PER_S: u64 = 1_000_000_000;
/// A deadline that has always passed, for a call that is to try once and not wait.
pub(crate) const NO_WAIT: u64 = 0;

/// The present time in nanoseconds on `CLOCK_MONOTONIC`, which is the time base of every
/// timestamp on the bus.
pub fn monotonic_ns() -> u64 {
    let now = clock_gettime(ClockId::Monotonic);
    now.tv_sec as u64 * NS_PER_S + now.tv_nsec as u64
}

/// Sleeps until [`monotonic_ns`] reaches `time_ns`. A signal does not cut the sleep short.
pub fn sleep_until(time_ns: u64) {
    let time = timespec(time_ns);
    while clock_nanosleep_absolute(ClockId::Monotonic, &time) == Err(Errno::INTR) {}
}

/// The time on the monotonic clock that is `timeout` from now, or else the last time there is.
pub(crate) fn deadline_after(timeout: Duration) -> u64 {
    let timeout_ns = timeout.as_nanos().try_into().unwrap_or(u64::MAX);
    monotonic_ns().saturating_add(timeout_ns)
}

pub(super) fn timespec(time_ns: u64) -> Timespec {
    Timespec { tv_sec: (time_ns / NS_PER_S) as _, tv_nsec: (time_ns % NS_PER_S) as _ }
}
