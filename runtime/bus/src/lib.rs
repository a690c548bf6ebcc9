//! The shared-memory bus: one [`Backend`] publishes frames, and every other thread or process is a
//! [`Client`].
//!
//! ```no_run
//! use std::time::Duration;
//! use ironbird_bus::{BusName, Client};
//!
//! let mut client = Client::attach(&BusName::default())?;
//! client.set_rate(50.0);
//! while client.wait(Duration::from_secs(1)) {
//!     println!("{} m/s", client.number("ownship.airspeed_mps")?);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `protocol` holds the lock-free algorithms, `layout` says where their words lie, and `os` has the
//! system calls. `docs/bus.md` describes all three.

#![allow(unsafe_code, reason = "shared memory and system calls")]

mod backend;
mod client;
mod connection;
mod error;
mod frame;
mod histogram;
mod journal;
mod layout;
mod name;
mod os;
mod protocol;
#[doc(hidden)]
pub mod replica;
mod seat;
mod segment;
mod steward;
mod swarms;
#[cfg(test)]
mod tests;

pub use backend::{Backend, Config, Inbound, Losses, Plan};
pub use client::{Client, Delivery, Health, HeldFrame, Mapped, Peer, Picture, Subscription};
pub use connection::{Accessory, Connection, Counts, Factory, Link, QueueError, Remote, Worker};
pub use error::{AttachError, CreateError, FrameError, RequestError, SendError};
pub use frame::{Frame, FrameInfo, FrameWriter};
pub use histogram::Histogram;
pub use journal::{Bulk, Entry, Event, FrameEnd, JournalReader};
pub use name::BusName;
pub use os::clock::{monotonic_ns, sleep_until};
pub use seat::{ClientId, ClientName};
pub use steward::{Sample, Steward};
pub use swarms::{Annexed, Staged, SwarmPlan, SwarmPublisher};
