//! Typed messages, each declared once with [`message!`](crate::message!).
//!
//! ```
//! use ironbird_world::message::{Message, Packet};
//!
//! ironbird_world::message! {
//!     /// Asks the motion platform to park.
//!     pub struct Park = "motion.park" {
//!         /// How long it may take.
//!         within_s: f64,
//!         /// Added later: older senders leave it out, older receivers skip it.
//!         reason: Option<String>,
//!     }
//! }
//!
//! let mut buffer = [0; 64];
//! let bytes = Park { within_s: 2.0, reason: None }.encode(&mut buffer).unwrap();
//! let packet = Packet::parse(bytes).unwrap();
//! assert_eq!(packet.name(), "motion.park");
//! assert_eq!(packet.decode::<Park>().unwrap().within_s, 2.0);
//! ```
//!
//! On the wire a message is CBOR: an array of its name and a map from field name to value. It
//! describes itself, so any client can show it. Neither direction allocates, unless a field's
//! own type does.

mod answer;
mod builtin;
mod clients;
mod display;
mod entities;
mod exercise;
mod federation;
mod formation;
mod input;
mod json;
mod node_names;
mod outcome;
mod radio;
mod recording;
mod sensors;

pub use answer::EventRefused;
#[doc(hidden)]
pub use answer::{Answer, SnapshotMismatch};
pub use clients::{AttributeChanged, AttributeConflict, ClientLeft, ComponentFailed, SetAttribute};
pub use display::{
    Audience, DISPLAY_COMMANDS, LoadFile, MoveCamera, ResetDisplays, SequenceNodes, ShowPatch,
    SwitchNode, TransformNode,
};
#[doc(hidden)]
pub use display::{CommandKey, DisplayAddress};
pub use entities::{
    AddWaypoint, ClearRoute, CreateEntity, DetailedState, EntityChanged, EntityCrashed,
    EntityDiscovered, EntityDiverged, EntityRemoved, RemoveEntity, RequestState, SetApproach,
    SetData, SetDetails, SetLocation,
};
pub use exercise::{
    Comment, Detonation, Fire, SetAirData, SetEngine, SetExternal, SetState, Start, Stop,
};
#[doc(hidden)]
pub use exercise::{RemoteArticulatedReports, RemoteLimit, RemoteReports};
pub use federation::{AchievePoint, PointAnnounced, PointLabel, PointSynchronised, RegisterPoint};
pub use formation::{DroneCrashed, LeaderChanged, Lights, SetFormation, Steer, SwarmsLate};
#[doc(hidden)]
pub use formation::{FormationOrder, NodeCounts};
pub use input::{DeviceAwaited, DeviceLost, Disagreement, Joystick, Motion, SetProperty};
#[doc(hidden)]
pub use json::encode_json;
pub use node_names::{NodeName, NodeNames};
pub use outcome::{Handling, Outcome};
pub use radio::{RadioSignal, RadioTransmitter, SignalDigits, TransmitState};
#[doc(hidden)]
pub use recording::{RestoreSnapshot, SnapshotPart, TakeSnapshot};
pub use recording::{StartRecording, StopRecording};
pub use sensors::{ContactGained, ContactLost, ContactUpdated, SensorName};

pub use crate::wire::codec::{MAX_MESSAGE_BYTES, Reader, WireError, Writer};
pub use crate::wire::description::{FieldInfo, FieldType, MessageType};
pub use crate::wire::field::Field;
pub use crate::wire::packet::{Message, Packet};

/// The names of the messages that state a fact which the loop owns.
const ANNOUNCEMENTS: [&str; 19] = [
    EntityDiscovered::NAME,
    EntityChanged::NAME,
    EntityRemoved::NAME,
    EntityCrashed::NAME,
    EntityDiverged::NAME,
    AttributeChanged::NAME,
    AttributeConflict::NAME,
    ComponentFailed::NAME,
    DetailedState::NAME,
    Disagreement::NAME,
    DroneCrashed::NAME,
    EventRefused::NAME,
    SnapshotMismatch::NAME,
    LeaderChanged::NAME,
    SwarmsLate::NAME,
    RemoteLimit::NAME,
    ContactGained::NAME,
    ContactUpdated::NAME,
    ContactLost::NAME,
];

/// Returns the description of every built-in message.
#[doc(hidden)]
pub fn builtin_types() -> Vec<MessageType> {
    [
        input::types(),
        clients::types(),
        entities::types(),
        recording::types(),
        display::types(),
        exercise::types(),
        radio::types(),
        federation::types(),
        sensors::types(),
        formation::types(),
        answer::types(),
    ]
    .concat()
}

/// Whether a message of this name is an announcement, which only the loop may send.
#[doc(hidden)]
pub fn is_announcement(name: &str) -> bool {
    ANNOUNCEMENTS.contains(&name)
}
