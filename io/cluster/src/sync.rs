//! Locks that ignore poisoning.
//!
//! A panic on another thread can leave nothing half done here that a faulty peer could not also
//! have caused, so the other threads carry on.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A value under a mutex, with a condition variable for waiting until it changes.
#[derive(Default)]
pub(crate) struct Monitor<T> {
    value: Mutex<T>,
    changed: Condvar,
}

impl<T> Monitor<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { value: Mutex::new(value), changed: Condvar::new() }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        lock(&self.value)
    }

    /// Makes the waiting thread check its condition again.
    pub(crate) fn notify(&self) {
        self.changed.notify_one();
    }

    /// Locks the value once `is_ready` is true of it.
    pub(crate) fn lock_when(&self, is_ready: impl Fn(&T) -> bool) -> MutexGuard<'_, T> {
        self.changed
            .wait_while(self.lock(), |value| !is_ready(value))
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks the value once `is_ready` is true of it, or else after `timeout`.
    pub(crate) fn lock_when_or_after(
        &self,
        timeout: Duration,
        is_ready: impl Fn(&T) -> bool,
    ) -> MutexGuard<'_, T> {
        let (guard, _timed_out) = self
            .changed
            .wait_timeout_while(self.lock(), timeout, |value| !is_ready(value))
            .unwrap_or_else(PoisonError::into_inner);
        guard
    }
}
