//! All that the protocols take from the system. `tests/loom/sync.rs` is the model checker's version.

pub(super) use std::hint::spin_loop;
pub(super) use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};

pub(super) use crate::os::futex;
pub(super) use crate::os::mutex::Lock;

/// How many times a client tries a lock. Another client holds one for tens of nanoseconds.
pub(super) const MAX_LOCK_TRIES: usize = 100;
