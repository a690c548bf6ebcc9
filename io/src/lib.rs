//! Bus clients that connect a run to the outside world.
//!
//! Each client is a [`Connection`](ironbird_bus::Connection) that is built from its section of the
//! scenario. It consists of a pure mapping or codec, and a thin layer that owns the device or
//! socket. Its [`Descriptor`](descriptor::Descriptor) tells the command how to treat that section.
//!
//! This crate is internal: only what `ironbird` re-exports is promised.

mod board_identity;
pub mod cluster;
mod cockpit_warnings;
mod connection_kinds;
pub mod descriptor;
mod device_reporter;
pub mod dis;
mod exercise;
mod flightgear;
pub mod formation;
mod head_tracker;
pub mod hla;
pub mod joystick;
mod jsbsim;
mod mapping;
mod readiness;
pub mod recording;
pub mod serial;
pub mod show;
mod sightings;
pub mod sound;
mod udp;
mod usb;
mod wiring;

pub use connection_kinds::CONNECTION_KINDS;
pub use exercise::{EntitySummary, IgnoreReasonInfo, SharedIdentity, ignore_reasons};
pub use mapping::FinestSteps;
pub use sightings::Sightings;
pub use usb::UsbId;
pub use wiring::Wiring;
