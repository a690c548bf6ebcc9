use std::io;

use ironbird_world::message::{Outcome, WireError};

use crate::BusName;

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
        /// The bus.
        name: BusName,
        /// The size of its segment.
        kib: usize,
    },
    /// The system refused.
    #[error("cannot create bus `{0}` in /dev/shm: {1}")]
    System(BusName, io::Error),
}

fn seat_remedy(seats: usize) -> &'static str {
    if seats < crate::layout::MAX_SEATS {
        "raise `bus.seats` in the scenario"
    } else {
        "no bus has more, so end another client, or attach to a mirror"
    }
}

/// Why a client could not join a bus.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AttachError {
    /// No backend is running, or it is not ready yet.
    #[error("no backend is running on bus `{0}`; start one with `ironbird run`")]
    NoBackend(BusName),
    /// The backend is of another release.
    #[error(
        "bus `{name}` has layout version {theirs}, and this client reads version {ours}; use the client library of the backend's release"
    )]
    Version {
        /// The bus.
        name: BusName,
        /// The backend's layout version.
        theirs: u64,
        /// This client's.
        ours: u64,
    },
    /// Every seat is taken.
    #[error("all {seats} seats of bus `{name}` are taken; {}", seat_remedy(*seats))]
    Full {
        /// The bus.
        name: BusName,
        /// How many it has.
        seats: usize,
    },
    /// The segment is another user's, or not a bus.
    #[error("{path} is not a bus of this user", path = .0.segment_path().display())]
    Foreign(BusName),
    /// The system refused.
    #[error("cannot open bus `{0}`: {1}")]
    System(BusName, io::Error),
}

/// No frame could be pinned: the backend has stopped, and stopped readers hold its last two.
#[derive(Debug, thiserror::Error)]
#[error("no frame can be read: the backend is not publishing")]
#[non_exhaustive]
pub struct FrameError;

/// Why a message was not delivered.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The loop has not yet taken the earlier messages.
    #[error("this client's ring is full: it is sending faster than the loop takes messages")]
    RingFull,
    /// There is nobody to send to.
    #[error("the backend has ended")]
    Gone,
    /// The message cannot be encoded.
    #[error(transparent)]
    Wire(#[from] WireError),
    /// The message is queued, and the loop has not answered.
    #[error("the loop did not answer; if it is only stopped, it will act when it resumes")]
    NoAnswer,
    /// The loop has forwarded the message, and whoever carries it out has not answered.
    #[error("the recorder or the node that must carry it out has not answered yet")]
    NotCarriedOut,
    /// The bus is a mirror's, and the scenario has not granted its host control.
    #[error("this mirror may only watch; see `cluster.control` in the scenario")]
    WatchOnly,
}

/// Why something asked for by name was not done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// A path, field or value is wrong. The text says which, and what would be right.
    #[error("{0}")]
    Invalid(String),
    /// The loop refused.
    #[error("`{what}` was refused: {}", outcome.refusal().unwrap_or_default())]
    Refused {
        /// The path, or the type of message.
        what: String,
        /// Why.
        outcome: Outcome,
    },

    /// It did not reach the loop.
    #[error(transparent)]
    Send(#[from] SendError),
    /// There is no frame to look in.
    #[error(transparent)]
    Frame(#[from] FrameError),
}
