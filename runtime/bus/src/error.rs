//! The errors of the bus, with one type for each kind of operation.

use std::io;

use ironbird_world::message::{Outcome, WireError};

use crate::layout::shape::MAX_SLOTS;
use crate::name::BusName;

/// Why a backend could not make its bus.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CreateError {
    /// Another backend holds the name.
    #[error("bus `{0}` already has a running backend; stop it, or choose another with --bus")]
    Taken(BusName),
    /// The memory file system cannot hold the segment.
    #[error("/dev/shm has no room for the {kib} KiB that bus `{name}` needs; free or enlarge it")]
    NoRoom {
        /// The name of the bus.
        name: BusName,
        /// The size of its segment.
        kib: usize,
    },
    /// A system call failed.
    #[error("cannot create bus `{0}` in /dev/shm: {1}")]
    System(BusName, io::Error),
}

/// What a user can do when all `slot_count` client slots are taken.
fn full_bus_remedy(slot_count: usize) -> &'static str {
    if slot_count < MAX_SLOTS {
        "raise `bus.seats` in the scenario"
    } else {
        "a bus cannot have more, so end another client, or attach to a mirror"
    }
}

/// Why a client could not attach to a bus.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AttachError {
    /// No backend is running, or it is not ready yet.
    #[error("no backend is running on bus `{0}`; start one with `ironbird run`")]
    NoBackend(BusName),
    /// The backend is of a release with another layout.
    #[error(
        "bus `{name}` has layout version {theirs}, and this client reads version {ours}; use the client library of the backend's release"
    )]
    Version {
        /// The name of the bus.
        name: BusName,
        /// The backend's layout version.
        theirs: u64,
        /// This client's layout version.
        ours: u64,
    },
    /// Every client slot is taken.
    #[error("all {seats} client slots of bus `{name}` are taken; {}", full_bus_remedy(*seats))]
    Full {
        /// The name of the bus.
        name: BusName,
        /// How many client slots the bus has.
        seats: usize,
    },
    /// The segment belongs to another user, or is not a bus.
    #[error("{path} is not a bus of this user", path = .0.segment_path().display())]
    Foreign(BusName),
    /// A system call failed.
    #[error("cannot open bus `{0}`: {1}")]
    System(BusName, io::Error),
}

/// No frame could be pinned. This happens when the backend has stopped publishing, and stopped
/// readers hold the locks of its last two frames.
#[derive(Debug, thiserror::Error)]
#[error("no frame can be read: the backend is not publishing")]
#[non_exhaustive]
pub struct FrameError;

/// Why a message was not delivered.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The loop has not yet taken this client's earlier messages.
    #[error(
        "this client's ring is full: it is sending faster than the loop takes messages; send less often"
    )]
    RingFull,
    /// The backend has ended or died, so there is nobody to send to.
    #[error("the backend has ended")]
    Gone,
    /// The message cannot be encoded.
    #[error(transparent)]
    Wire(#[from] WireError),
    /// The message is queued, and the loop has not answered in time.
    #[error("the loop did not answer; if it is only stopped, it will act when it resumes")]
    NoAnswer,
    /// The loop has forwarded the message, and whoever carries it out has not answered in time.
    #[error("the recorder or the node that must carry it out has not answered yet")]
    NotCarriedOut,
    /// The bus is a mirror's, and the scenario has not granted its host control.
    #[error(
        "this mirror may only watch; to let it send, name its host in the scenario's `cluster.control`"
    )]
    WatchOnly,
}

/// Why something that was asked for by name was not done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// A path, field or value is wrong. The text says which, and what would be right.
    #[error("{0}")]
    Invalid(String),
    /// The loop refused the request.
    #[error("`{what}` was refused: {}", outcome.refusal().unwrap_or_default())]
    Refused {
        /// The path that was to be set, or the type of the message.
        what: String,
        /// The loop's reason.
        outcome: Outcome,
    },
    /// The request did not reach the loop, or was not answered.
    #[error(transparent)]
    Send(#[from] SendError),
    /// There is no frame in which to look up the name.
    #[error(transparent)]
    Frame(#[from] FrameError),
}

impl CreateError {
    /// The error of a bus for which `bytes` of memory could not be committed.
    pub(crate) fn of_commit(name: &BusName, error: std::io::Error, bytes: usize) -> Self {
        match error.kind() {
            std::io::ErrorKind::StorageFull => {
                Self::NoRoom { name: name.clone(), kib: bytes.div_ceil(1024) }
            }
            _ => Self::System(name.clone(), error),
        }
    }
}
