//! The shared-memory bus: one backend publishes frames, and every other thread or process is a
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
//! # What releases keep
//!
//! What this documentation shows is promised. Hidden items are internal, and may change in any
//! release; so are the `ironbird-*` crates other than this and `ironbird-world`. A built-in
//! message's struct gains no field, so it is safe to write or match one in full.

// `protocol` holds the lock-free algorithms, `layout` says where their words lie, and `os` has the
// system calls. `docs/bus.md` describes all three.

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

pub use client::{Client, Delivery, Health, Peer, Subscription};
pub use connection::{Accessory, Connection, Link, QueueError, Remote};
pub use error::{AttachError, FrameError, RequestError, SendError};
pub use frame::{Frame, FrameInfo};
pub use histogram::Histogram;
pub use name::BusName;
pub use os::clock::monotonic_ns;
pub use seat::{ClientId, ClientName};

// For Ironbird's own crates.
#[doc(hidden)]
pub use self::{
    backend::{Backend, Config, Inbound, Losses, Plan},
    client::{HeldFrame, Mapped, Picture},
    connection::{Counts, Factory, Worker},
    error::CreateError,
    frame::FrameWriter,
    journal::{Bulk, Entry, Event, FrameEnd, JournalPlace, JournalReader},
    os::clock::sleep_until,
    steward::{Sample, Steward},
    swarms::{Annexed, Staged, SwarmPlan, SwarmPublisher},
};
