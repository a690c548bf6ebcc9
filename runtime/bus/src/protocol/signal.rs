//! The frame signal: a generation counter, a futex, and the due time of each client slot.
//!
//! A wake is the most expensive thing in a frame. So the loop makes the system call only when a
//! sleeper is due, and then once for all of them.

use super::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use super::sync::{AtomicU32, AtomicU64, fence, futex};

/// The heartbeat of a bus whose backend has shut down. It makes every sleeper due.
pub(crate) const CLOSED: u64 = u64::MAX;

pub(crate) struct Signal<'a> {
    /// The futex word, which counts the times that the signal has been raised.
    pub(crate) generation: &'a AtomicU32,
    /// The deadline of the newest frame.
    pub(crate) heartbeat_ns: &'a AtomicU64,
    /// For each client slot, the heartbeat that it sleeps until, or 0 if it is awake.
    pub(crate) due_ns: &'a [AtomicU64],
}

/// The bit that wakes `slot`. Slots that are 32 apart share one, and whichever of them is not due
/// goes back to sleep.
fn futex_bit(slot: usize) -> u32 {
    1 << (slot % 32)
}

impl Signal<'_> {
    /// Publishes the heartbeat, and wakes the sleepers that it makes due.
    pub(crate) fn raise(&self, heartbeat_ns: u64) {
        self.heartbeat_ns.store(heartbeat_ns, Release);
        self.generation.fetch_add(1, Release);
        // This pairs with the fence in `wait`: either the sleeper sees the heartbeat, or the loop
        // below sees the sleeper's due time.
        fence(SeqCst);

        let mut due_bits = 0;
        for (slot, due_word) in self.due_ns.iter().enumerate() {
            let due_ns = due_word.load(Relaxed);
            // The due time is cleared, so that a stopped or dead sleeper costs one wake in all and
            // not one in each frame.
            if (1..=heartbeat_ns).contains(&due_ns)
                && due_word.compare_exchange(due_ns, 0, Relaxed, Relaxed).is_ok()
            {
                due_bits |= futex_bit(slot);
            }
        }
        if due_bits != 0 {
            futex::wake(self.generation, due_bits);
        }
    }

    /// Sleeps until the heartbeat reaches `due_ns`, and returns the heartbeat. Returns `None` if
    /// the monotonic clock reaches `deadline_ns` first.
    pub(crate) fn wait(&self, slot: usize, due_ns: u64, deadline_ns: u64) -> Option<u64> {
        if let Some(heartbeat_ns) = self.heartbeat_if_due(due_ns) {
            return Some(heartbeat_ns);
        }
        loop {
            let generation = self.generation.load(Acquire);
            self.due_ns[slot].store(due_ns, Relaxed);
            // This pairs with the fence in `raise`.
            fence(SeqCst);
            let has_timed_out = self.heartbeat_if_due(due_ns).is_none()
                && !futex::wait(self.generation, generation, futex_bit(slot), deadline_ns);
            let heartbeat_ns = self.heartbeat_if_due(due_ns);
            if heartbeat_ns.is_some() || has_timed_out {
                self.due_ns[slot].store(0, Relaxed);
                return heartbeat_ns;
            }
        }
    }

    fn heartbeat_if_due(&self, due_ns: u64) -> Option<u64> {
        let heartbeat_ns = self.heartbeat_ns.load(Acquire);
        (heartbeat_ns >= due_ns).then_some(heartbeat_ns)
    }
}
