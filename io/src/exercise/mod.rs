//! What every protocol of a distributed exercise shares. It knows no packet format and no socket.
//!
//! A protocol, which is DIS or HLA, adds a codec, its scenario keys and its way to the network:
//!
//! - It turns its keys into `Settings`.
//! - It decodes what it receives into `EntityUpdate`s and `Event`s, and puts them into an `Inbox`.
//!   The inbox keeps the table of remote entities, with its limits and time-outs, and counts what
//!   is ignored.
//! - It implements `Transport`, which encodes and sends states and events.
//! - Its connection calls a `Participant`. That delivers the inbox to the loop, decides which local
//!   entities are due to be published, and translates between events and the bus's messages.
//!
//! Addresses, entity types, parts, datums and timestamps are those of IEEE 1278.1, which HLA's
//! RPR FOM uses too.

mod admission;
mod attributes;
mod clock_time;
mod counts;
mod datums;
mod delay;
mod event;
mod identity;
mod inbound;
mod inbox;
mod local_entities;
mod outbound;
mod part_records;
mod participant;
mod radio;
mod remote_table;
mod settings;
mod shot;
mod state;
mod summary;
#[cfg(test)]
mod tests;
mod timestamp;
mod transport;

pub(crate) use attributes::{
    AttributePublisher, attribute_text, insert_list, read_attributes, read_list,
};
pub(crate) use clock_time::ClockTime;
pub(crate) use counts::IgnoreReason;
pub use counts::{IgnoreReasonInfo, ignore_reasons};
pub(crate) use datums::{DatumRecords, FixedDatum, VariableDatum};
pub(crate) use event::{
    ALL_SIMULATORS, Acknowledgement, DataItem, Event, EventKind, NO_ADDRESS, RunCommand,
};
pub use identity::SharedIdentity;
pub(crate) use inbox::Inbox;
#[cfg(test)]
pub(crate) use local_entities::LocalEntities;
pub(crate) use part_records::PartRecord;
pub(crate) use participant::Participant;
pub(crate) use radio::Signal;
pub(crate) use settings::{Force, MunitionType, Settings};
pub(crate) use shot::{DEFAULT_DETONATION_RESULT, GENERIC_MUNITION, Shot};
pub(crate) use state::{
    EntityUpdate, OutgoingState, PartReadings, PartStates, check_address, check_motion, marking,
    motion_report,
};
pub use summary::EntitySummary;
#[cfg(test)]
pub(crate) use timestamp::HOUR_NS;
pub(crate) use timestamp::Timestamp;
pub(crate) use transport::Transport;
