//! Bus clients for the outside world. Each is a [`Connection`](ironbird_bus::Connection) made from
//! its section of the scenario: a pure mapping or codec beside a thin layer that owns the device.
//!
//! This crate is internal: only what `ironbird` re-exports is promised.

pub mod cluster;
pub mod dis;
mod finest_step;
pub mod flightgear;
pub mod formation;
pub mod head_tracker;
pub mod joystick;
pub mod jsbsim;
mod liaison;
mod mapping;
mod readiness;
pub mod recording;
pub mod serial;
pub mod show;
mod target;
pub mod text_file;
mod udp;
mod usb;

pub use finest_step::FinestSteps;
pub use target::Wiring;
pub use usb::UsbId;
