//! The keys of a cluster and its figures, which every build can read and report.
//!
//! The server and the mirror are in the crate `ironbird-cluster`, since only they need Zenoh.

mod config;
mod roster;

pub use config::{Config, Destination, Tls, check_endpoint, check_name};
pub use roster::{HostFigures, Roster};
