//! Makes the connection that serves a scenario's `[cluster]`.

use ironbird_bus::{BusName, Factory};
use ironbird_cluster::Server;

use crate::failure::Failure;
use crate::rig::Cluster;

pub(super) fn server_factory(bus: &BusName, cluster: &Cluster) -> Result<Factory, Failure> {
    let bus = bus.clone();
    let Cluster { config, wiring, hosts } = cluster.clone();
    Ok(Box::new(move || Ok(Box::new(Server::open(&bus, &config, &wiring, &hosts)?))))
}
