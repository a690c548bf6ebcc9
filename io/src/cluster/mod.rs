//! The scenario keys of a cluster and its statistics, which every build can read and report.
//!
//! The server and the mirror are in the crate `ironbird-cluster`, since only they need Zenoh.

mod config;
mod descriptor;
mod endpoint;
mod host_table;

pub use config::{Config, Destination, Tls, check_name};
pub use descriptor::DESCRIPTOR;
pub use endpoint::check_endpoint;
pub use host_table::{HostStatistics, HostTable};
