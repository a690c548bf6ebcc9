//! The commands' way into the cluster, which is the feature `cluster`.
//!
//! The feature is on by default. Only `scripts/build` leaves it out, because Zenoh would nearly
//! double a first build. That command has `on_demand` in its place.

#[cfg(feature = "cluster")]
mod mirror;
#[cfg(not(feature = "cluster"))]
mod on_demand;
#[cfg(feature = "cluster")]
mod server;

#[cfg(not(feature = "cluster"))]
pub(crate) use on_demand::{mirror, server};
#[cfg(feature = "cluster")]
pub(crate) use {mirror::mirror, server::server};
