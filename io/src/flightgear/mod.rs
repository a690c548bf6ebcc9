//! FlightGear's native-fdm protocol over UDP.
//!
//! Packets go out to a viewer, and come in from an external model, which then moves an entity.

mod config;
mod connection;
mod decode;
mod descriptor;
mod encode;
mod layout;
#[cfg(test)]
mod tests;

pub(crate) use descriptor::DESCRIPTOR;
