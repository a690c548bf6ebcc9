//! Joysticks, pedals, switch boxes and gamepads, through evdev and gilrs.
//!
//! The [`DeviceMonitor`] finds the host's devices, and reads each on a thread of its own. The
//! [`Joysticks`] connection receives the monitor's events, gives each device its section of the
//! scenario or a built-in profile, and sends the mapped inputs to the loop.

mod active_device;
mod config;
mod connection;
mod controls;
mod descriptor;
mod detection;
mod device_info;
mod event;
mod gamepads;
mod monitor;
mod profile;
mod reader;
mod recognition;

pub use config::Config;
pub use connection::Joysticks;
pub use controls::{ControlCode, ControlKey, same_control};
pub use descriptor::{DESCRIPTOR, make};
pub use detection::OpenFailure;
pub use device_info::{AxisRange, DeviceInfo};
pub use event::DeviceEvent;
pub use monitor::DeviceMonitor;
pub use profile::Profiles;
