//! The system calls that the bus needs.
//!
//! They go through `rustix`, except for those that it lacks: robust mutexes, which belong to the C
//! library, and open-file-description locks.

pub(crate) mod clock;
pub(crate) mod file_lock;
pub(crate) mod futex;
pub(crate) mod mutex;
pub(crate) mod prefetch;

/// The effective user id of this process.
pub(crate) fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}
