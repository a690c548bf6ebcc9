//! Distributed Interactive Simulation, IEEE 1278.1: versions 5 to 7 in, and 6 or 7 out.
//!
//! This module has the codec, the scenario's keys and the sockets. What does not depend on the
//! protocol, such as dead reckoning and the table of remote entities, is in [`crate::exercise`].

mod application;
mod config;
mod connection;
mod counts;
mod decode;
mod descriptor;
mod encode;
mod monitor;
mod pdu;
mod radio;
mod receiver;
mod sender;
pub(crate) mod standalone;
mod status;
#[cfg(test)]
mod tests;

pub use application::Application;
pub use config::Config;
pub use connection::Exercise;
pub use counts::PduCounts;
pub(crate) use descriptor::DESCRIPTOR;
pub use monitor::Monitor;
pub use status::ExerciseStatus;
