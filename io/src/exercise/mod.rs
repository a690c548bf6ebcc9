//! What every protocol of a distributed exercise shares. It knows no packet format and no socket.
//!
//! A protocol, such as DIS, adds a codec, its scenario keys and its sockets:
//!
//! - It turns its keys into `Settings`.
//! - It decodes what it receives into `EntityUpdate`s and `Event`s, and puts them into an `Inbox`.
//!   The inbox keeps the table of remote entities, with its limits and time-outs, and counts what
//!   is ignored.
//! - It implements `Transport`, which encodes and sends states and events.
//! - Its connection calls a `Participant`. That delivers the inbox to the loop, decides which local
//!   entities are due to be published, and translates between events and the bus's messages.
//!
//! Addresses, entity types and timestamps are those of IEEE 1278.1, which HLA's RPR FOM uses too.

mod admission;
mod counts;
mod delay;
mod event;
mod identity;
mod inbound;
mod inbox;
mod local_entities;
mod outbound;
mod participant;
mod remote_table;
mod settings;
mod shot;
mod state;
#[cfg(test)]
mod tests;
mod timestamp;
mod transport;

pub(crate) use counts::IgnoreReason;
pub(crate) use event::{Acknowledgement, DataItem, Event, EventKind, NO_ADDRESS, RunCommand};
pub(crate) use identity::{MAX_ADDRESS_NUMBER, SharedIdentity};
pub(crate) use inbox::Inbox;
#[cfg(test)]
pub(crate) use local_entities::LocalEntities;
pub(crate) use participant::Participant;
pub(crate) use settings::{MunitionType, Settings};
pub(crate) use shot::Shot;
pub(crate) use state::{
    EntityUpdate, OutgoingState, PartReadings, PartStates, marking, motion_report,
};
pub(crate) use timestamp::{HOUR_NS, Timestamp};
pub(crate) use transport::Transport;
