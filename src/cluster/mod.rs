//! The commands' way into the cluster, which is the feature `cluster`.
//!
//! The feature is on by default. Only `scripts/build` leaves it out, because Zenoh would nearly
//! double a first build. A command that is built so has `on_demand` in its place.

#[cfg(feature = "cluster")]
mod mirror;
#[cfg(not(feature = "cluster"))]
mod on_demand;
#[cfg(feature = "cluster")]
mod server;

use ironbird_bus::BusName;
use ironbird_io::cluster::DESCRIPTOR;
#[cfg(feature = "cluster")]
pub(crate) use mirror::mirror;
#[cfg(not(feature = "cluster"))]
pub(crate) use on_demand::mirror;
#[cfg(not(feature = "cluster"))]
use on_demand::server_factory;
#[cfg(feature = "cluster")]
use server::server_factory;

use crate::failure::Failure;
use crate::rig::{PendingConnection, Rig};

/// Takes the connections that are to start out of `rig`, with the cluster's server among them.
///
/// Call this before the bus or any file is made, because a command that lacks the cluster starts again here.
pub(crate) fn take_connections(
    rig: &mut Rig,
    bus: &BusName,
) -> Result<Vec<PendingConnection>, Failure> {
    let mut connections = std::mem::take(&mut rig.connections);
    if let Some(cluster) = &rig.cluster {
        connections.push(PendingConnection {
            name: DESCRIPTOR.section.into(),
            priority: DESCRIPTOR.priority,
            factory: server_factory(bus, cluster)?,
        });
    }
    Ok(connections)
}
