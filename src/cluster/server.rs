//! The connection that serves a scenario's `[cluster]`.

use ironbird_bus::{BusName, Factory};
use ironbird_cluster::Server;

use crate::failure::Failure;
use crate::scenario::Cluster;

pub(crate) fn server(bus: &BusName, cluster: &Cluster) -> Result<Factory, Failure> {
    let bus = bus.clone();
    let Cluster { config, wiring, roster } = cluster.clone();
    Ok(Box::new(move || Ok(Box::new(Server::open(&bus, &config, &wiring, &roster)?))))
}
