//! Models of what the protocols take from the system, in place of `src/protocol/sync.rs`.

pub(crate) use loom::hint::spin_loop;
use loom::sync::atomic::AtomicBool;
pub(crate) use loom::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};

/// More tries would only multiply the orders of execution that are checked.
pub(crate) const MAX_LOCK_TRIES: usize = 1;

/// Models `pthread_mutex_trylock`, which acquires and releases, and orders nothing more.
#[derive(Default)]
pub(crate) struct Lock {
    is_locked: AtomicBool,
}

pub(crate) struct Guard<'a>(&'a Lock);

impl Lock {
    pub(crate) fn try_lock(&self) -> Option<Guard<'_>> {
        self.is_locked.compare_exchange(false, true, Ordering::Acquire, Ordering::Relaxed).ok()?;
        Some(Guard(self))
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.is_locked.swap(false, Ordering::Release);
    }
}

/// Models the kernel's futex: the word is compared and the sleeper is queued under the same lock
/// that a wake takes. There are no time-outs.
pub(crate) mod futex {
    use loom::sync::{Condvar, Mutex};

    use super::{AtomicU32, Ordering};

    pub(crate) const ALL_BITS: u32 = u32::MAX;

    struct WaitQueue {
        lock: Mutex<()>,
        woken: Condvar,
    }

    loom::lazy_static! {
        static ref QUEUE: WaitQueue = WaitQueue { lock: Mutex::new(()), woken: Condvar::new() };
    }

    pub(crate) fn wait(word: &AtomicU32, expected: u32, _bits: u32, _deadline_ns: u64) -> bool {
        let guard = QUEUE.lock.lock().unwrap();
        if word.load(Ordering::Relaxed) == expected {
            drop(QUEUE.woken.wait(guard).unwrap());
        }
        true
    }

    pub(crate) fn wake(_word: &AtomicU32, _bits: u32) {
        let _guard = QUEUE.lock.lock().unwrap();
        QUEUE.woken.notify_all();
    }
}
