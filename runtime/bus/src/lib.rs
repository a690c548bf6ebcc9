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
//! Each client occupies one *client slot* of the bus. The scenario's key `bus.seats` sets how many
//! there are, and wherever this interface says `seat`, it means a client slot.
//!
//! # What releases keep
//!
//! What this documentation shows is promised. Hidden items are internal, and may change in any
//! release; so are the `ironbird-*` crates other than this and `ironbird-world`. A built-in
//! message's struct gains no field, so it is safe to write or match one in full.

// From the bottom up: `os` has the system calls, `protocol` the lock-free algorithms, and `layout`
// says where their words lie. `segment` maps the memory and gives typed views of it. `backend` is
// the loop's side and `client` everyone else's. `docs/bus.md` describes the layout and protocols.

#![allow(unsafe_code, reason = "shared memory, its mutexes and its file locks")]

mod backend;
mod bulk_log;
mod client;
mod client_id;
mod connection;
mod error;
mod frame;
mod frame_info;
mod histogram;
mod housekeeping;
mod journal;
mod latency_sample;
mod layout;
mod name;
mod os;
mod protocol;
mod render_start;
#[doc(hidden)]
pub mod replica;
mod ring_record;
mod segment;
mod slot;
mod swarms;
#[cfg(test)]
mod tests;

pub use client::handlers::{Delivery, Subscription};
pub use client::peers::Peer;
pub use client::{Client, Health};
pub use client_id::{ClientId, ClientName};
pub use connection::link::{Link, QueueError, Remote};
pub use connection::{Accessory, Connection};
pub use error::{AttachError, FrameError, RequestError, SendError};
pub use frame::Frame;
pub use frame_info::FrameInfo;
pub use histogram::Histogram;
pub use name::BusName;
pub use os::clock::monotonic_ns;

// These are for Ironbird's own crates.
#[doc(hidden)]
pub use self::{
    backend::draining::{Inbound, MessageReceiver, Turn},
    backend::memory::BusMemory,
    backend::plan::{Config, Plan, RemotePlan},
    backend::sample::FrameSample,
    backend::{Backend, Losses},
    bulk_log::BulkLogRange,
    client::frames::{HeldFrame, MappingGuard},
    client::rendering::RenderInputs,
    connection::Factory,
    connection::link::Counts,
    connection::worker::Worker,
    error::CreateError,
    frame::{EntityCount, FrameWriter},
    housekeeping::Housekeeper,
    journal::event::{BulkKind, FrameEnd, JournalEvent},
    journal::reader::{JournalEntry, JournalPosition, JournalReader},
    latency_sample::LatencySample,
    os::clock::sleep_until,
    swarms::{StagedBlock, SwarmPlan, SwarmPublisher},
};
