//! A futex that works across processes.
//!
//! It keeps no state about its waiters, so a dead waiter cannot block it. `raw_sync`'s events hang
//! in that case.

use std::num::NonZeroU32;
use std::sync::atomic::AtomicU32;

use rustix::thread::futex::{Flags, wait_bitset, wake_bitset};

use super::clock::{monotonic_ns, timespec};

/// The bitset that matches every wake and every waiter.
pub(crate) const ALL_BITS: u32 = u32::MAX;

/// Without `PRIVATE` the futex is shared between processes, and without `CLOCK_REALTIME` a
/// time-out is on the monotonic clock.
const FLAGS: Flags = Flags::empty();

/// The kernel reads the number of waiters to wake as a signed integer.
const ALL_WAITERS: u32 = i32::MAX as u32;

/// Sleeps while `word` is `expected`, until a wake that shares a bit with `bits`, or until
/// `deadline_ns` on the monotonic clock. Returns false once the deadline has passed.
///
/// It may return early, for example on a signal, so the caller must check its condition again.
pub(crate) fn wait(word: &AtomicU32, expected: u32, bits: u32, deadline_ns: u64) -> bool {
    let bits = NonZeroU32::new(bits).expect("a waiter has at least one bit");
    let deadline = timespec(deadline_ns);
    let was_woken = wait_bitset(word, FLAGS, expected, Some(&deadline), bits).is_ok();
    was_woken || monotonic_ns() < deadline_ns
}

/// Wakes every waiter that shares a bit with `bits`, in one system call. With no bits it makes no
/// call.
pub(crate) fn wake(word: &AtomicU32, bits: u32) {
    if let Some(bits) = NonZeroU32::new(bits) {
        // A wake fails only for a bad address, which a reference cannot be.
        let _ = wake_bitset(word, FLAGS, ALL_WAITERS, bits);
    }
}
