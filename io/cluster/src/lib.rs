//! A bus on several hosts, over Zenoh. The backend's host has a [`Server`], and each other host has
//! a [`Mirror`].
//!
//! Each mirror has two streams of its own: a downlink from the backend, and an uplink to it. Frames
//! go down as differences, and only when the mirror has acknowledged the earlier ones, so a slow
//! mirror just gets fewer. Messages travel with the frames that hold their effects.
//! `docs/cluster.md` lists the Zenoh keys.
//!
//! This crate is internal: only what `ironbird` re-exports is promised.

mod access;
mod clock;
mod delta;
mod mirror;
mod server;
mod sync;
mod wire;
mod zenoh_session;

pub use mirror::Mirror;
pub use mirror::error::{Disconnection, JoinError};
pub use mirror::join::JoinedBackend;
pub use server::Server;
