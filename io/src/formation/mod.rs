//! The link between the nodes of a formation and their hub.
//!
//! The hub and each node are *parties*. Every party has one UDP socket, and sends the states of its
//! own UAVs to all the others, which are its *peers*. So neighbours receive each other's states
//! without the hub. To each party, its peers' UAVs are vehicles that an external model moves.

mod command_executor;
mod command_queue;
mod compact;
mod config;
mod control_messages;
mod descriptor;
mod mesh;
mod origin;
mod packet_counts;
mod party;
mod peer;
mod rate_estimator;
mod relay;
mod sequence;
mod state_encoder;
#[cfg(test)]
mod tests;
mod uav_update;

pub use config::{HubConfig, NodeConfig};
pub use descriptor::DESCRIPTOR;
pub use mesh::Mesh;
pub use relay::FormationMembers;
