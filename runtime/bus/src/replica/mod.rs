//! What it takes to rebuild a bus on another host. It is for Ironbird's cluster, and is no part of
//! the interface that releases keep.
//!
//! On the backend's host, a [`BusTap`] copies the bus as a [`BusDescriptor`] and a series of
//! [`BusImage`]s. On a mirror, a [`Replica`] publishes those on a bus of its own. On both, a
//! [`SwapLock`] keeps the host's display channels in step with those of the other hosts.

mod image;
mod publisher;
mod swap_lock;
mod tap;

pub use image::{BusDescriptor, BusImage};
pub use publisher::{MirrorAccess, OutgoingMessage, Replica, RequestTicket, WrittenSetting};
pub use swap_lock::{Doorbell, SwapLock, SwapLockRequest};
pub use tap::BusTap;

pub use crate::render_start::RenderGroup;
