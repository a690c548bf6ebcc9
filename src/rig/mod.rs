//! The rig: all that is connected to a simulation, such as devices, networks, channels and a cluster.
//!
//! [`RigKeys`] are read from the scenario, and a [`Rig`] is built from them once the simulation's
//! properties are known. [`Workers`] and [`Displays`] then run it. What differs between the kinds of
//! connection comes from their descriptors in `ironbird-io`.

mod cluster;
mod connections;
mod displays;
mod hub;
mod keys;
mod setup;
mod sound;
mod workers;

pub(crate) use cluster::Cluster;
pub(crate) use connections::PendingConnection;
#[cfg(feature = "cluster")]
pub(crate) use connections::make_connections;
pub(crate) use displays::Displays;
pub(crate) use keys::{FixedKeys, RigKeys, section_names};
pub(crate) use setup::{Rig, RunMode, make_wiring};
pub(crate) use workers::Workers;
