//! What a backend and a mirror say to each other.
//!
//! The `handshake` is JSON, and keeps its form in every version. After it, each direction is a
//! `stream` of packets, which carry `items`. Any change to those needs a new protocol number in
//! `handshake`.

pub(crate) mod handshake;
pub(crate) mod items;
pub(crate) mod packet_sequence;

use std::fmt::Display;

/// The Zenoh key of `topic` in `cluster`.
pub(crate) fn key(cluster: &str, topic: impl Display) -> String {
    format!("ironbird/{cluster}/{topic}")
}
