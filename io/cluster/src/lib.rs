//! A bus on several hosts, over Zenoh. The backend has a [`Server`], and each other host a [`Mirror`].
//!
//! Each mirror has a stream of its own in each direction. Frames go down it as differences, and only
//! when the mirror has taken the ones before, so a slow one just gets fewer. Messages ride with the
//! frames that hold their effects. `docs/cluster.md` has the keys.
//!
//! This crate is internal: only what `ironbird` re-exports is promised.

mod access;
mod clock;
mod delta;
mod mirror;
mod server;
mod session;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use mirror::{Ending, JoinError, Line, Mirror};
pub use server::Server;

/// A panic elsewhere leaves nothing here half done that a peer could not also have caused.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
