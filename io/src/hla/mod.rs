//! The High Level Architecture, IEEE 1516-2010, with the RPR FOM 2.0.
//!
//! The user's RTI is called only by the [`bridge`], which is a process of its own and knows nothing of
//! any FOM. The codec is [`rpr`]. What does not depend on the protocol, such as dead reckoning and
//! the table of remote entities, is in [`crate::exercise`].

mod bridge;
mod config;
mod connection;
mod descriptor;
mod fom_modules;
mod logical_time;
mod monitor;
mod points;
mod receiver;
mod rpr;
mod sender;
mod session;
mod status;
mod supervisor;
#[cfg(test)]
mod tests;

pub(crate) use descriptor::DESCRIPTOR;
pub use monitor::Monitor;
pub use status::FederationStatus;
