//! The events that the journal holds, and their encoding as records of a log.

use ironbird_world::message::Outcome;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::bulk_log::BulkLogRange;
use crate::client_id::ClientId;
use crate::protocol::log::Record;

// The first byte of a record's tag says which event it is. The other three belong to the event.
const CONSUMED: u8 = 1;
const RAISED: u8 = 2;
const SETTING_ADOPTED: u8 = 3;
const PUBLISHED: u8 = 4;
const CHUNK: u8 = 5;
const FRAME_ENDED: u8 = 6;
const BULK_LOGGED: u8 = 7;
const RECORDING_ENDED: u8 = 8;
const PROMISED: u8 = 9;

/// One thing that happened in the loop.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum JournalEvent<'a> {
    /// The loop took a message from a client.
    Consumed {
        /// The client that sent the message.
        sender: ClientId,
        /// When the input behind the message was read, on the monotonic clock.
        read_ns: u64,
        /// What the loop did with the message.
        outcome: Outcome,
        /// The encoded message.
        message: &'a [u8],
    },
    /// The loop itself sent a message.
    Raised {
        /// The one client that the message is for, or `None` if it is for all.
        to: Option<ClientId>,
        /// The encoded message.
        message: &'a [u8],
    },
    /// The loop saw a settings block change.
    SettingAdopted {
        /// The number of the block.
        block: u8,
        /// The block's new value.
        value: &'a [u8],
    },
    /// A frame was published.
    Published {
        /// A hash of the frame's entities and values.
        state_hash: u64,
    },
    /// A recording needs data of this frame, whose chunks come later.
    Promised {
        /// What the data is.
        kind: BulkKind,
    },
    /// A chunk of data that is too large for one entry. It is journalled under the frame that the
    /// data is of, but among the entries of later frames.
    Chunk {
        /// What the whole data is.
        kind: BulkKind,
        /// Whether the data ends with this chunk.
        is_last: bool,
        /// The bytes of this chunk.
        bytes: &'a [u8],
    },
    /// A frame of a recorded run is over. Only its chunks come after this entry.
    FrameEnded(&'a FrameEnd),
    /// The frame that has just ended was the last of a recording.
    RecordingEnded,
    /// Data of the swarms lies in the bulk log, where
    /// [`Client::read_bulk_log`](crate::Client::read_bulk_log) reads it.
    BulkLogged {
        /// What the data is: [`BulkKind::Drones`] or [`BulkKind::SwarmState`].
        kind: BulkKind,
        /// Where the data lies.
        range: &'a BulkLogRange,
    },
}

/// The kinds of data that are too large for one entry of the journal. Such data is journalled in
/// chunks, or lies in the bulk log.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum BulkKind {
    /// A [sample](crate::FrameSample) of a frame.
    Sample,
    /// A [snapshot](ironbird_world::snapshot), without the remote entities and the swarms.
    Snapshot,
    /// The remote entities' section of a keyframe, which is promised before the rest of it.
    RemoteState,
    /// The swarms' infos and then their drones, as a block holds them.
    Drones,
    /// The state of the swarms, which completes the snapshot that follows in the same frame.
    SwarmState,
}

impl BulkKind {
    /// The reverse of `kind as u8`.
    fn from_code(code: u8) -> Option<Self> {
        let all = [Self::Sample, Self::Snapshot, Self::RemoteState, Self::Drones, Self::SwarmState];
        all.get(usize::from(code)).copied()
    }
}

/// What a recording keeps of every frame, besides its hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct FrameEnd {
    /// The time from the frame's deadline to its start.
    pub wake_ns: u64,
    /// The time from the frame's start to the end of its signalling.
    pub work_ns: u64,
    /// How many deadlines this frame missed, plus those that were skipped before it.
    pub missed: u32,
    /// Together with the state hash, this tells which entity differs when only one does.
    pub locator: u32,
}

impl<'a> JournalEvent<'a> {
    /// Encodes the event, as part of the frame with sequence `frame`.
    pub(crate) fn to_record(self, frame: u64) -> Record<'a> {
        let record = |tag: [u8; 4], stamp: u64, bytes: &'a [u8]| Record {
            tag: u32::from_le_bytes(tag),
            frame,
            stamp,
            bytes,
        };
        match self {
            Self::Consumed { sender, read_ns, outcome, message } => {
                record([CONSUMED, sender.slot, sender.generation, outcome as u8], read_ns, message)
            }
            Self::Raised { to: None, message } => record([RAISED, 0, 0, 0], 0, message),
            Self::Raised { to: Some(to), message } => {
                record([RAISED, to.slot, to.generation, 1], 0, message)
            }
            Self::SettingAdopted { block, value } => {
                record([SETTING_ADOPTED, block, 0, 0], 0, value)
            }
            Self::Published { state_hash } => record([PUBLISHED, 0, 0, 0], state_hash, &[]),
            Self::Promised { kind } => record([PROMISED, kind as u8, 0, 0], 0, &[]),
            Self::Chunk { kind, is_last, bytes } => {
                record([CHUNK, kind as u8, is_last.into(), 0], 0, bytes)
            }
            Self::FrameEnded(end) => record([FRAME_ENDED, 0, 0, 0], 0, end.as_bytes()),
            Self::RecordingEnded => record([RECORDING_ENDED, 0, 0, 0], 0, &[]),
            Self::BulkLogged { kind, range } => {
                record([BULK_LOGGED, kind as u8, 0, 0], 0, range.as_bytes())
            }
        }
    }

    /// The reverse of [`Self::to_record`]. Returns `None` if the record is malformed.
    pub(super) fn from_record(record: &Record<'a>) -> Option<Self> {
        let Record { tag, stamp, bytes, .. } = *record;
        Some(match tag.to_le_bytes() {
            [CONSUMED, slot, generation, outcome] => Self::Consumed {
                sender: ClientId { slot, generation },
                read_ns: stamp,
                outcome: *Outcome::ALL.get(usize::from(outcome))?,
                message: bytes,
            },
            [RAISED, _, _, 0] => Self::Raised { to: None, message: bytes },
            [RAISED, slot, generation, _] => {
                Self::Raised { to: Some(ClientId { slot, generation }), message: bytes }
            }
            [SETTING_ADOPTED, block, ..] => Self::SettingAdopted { block, value: bytes },
            [PUBLISHED, ..] => Self::Published { state_hash: stamp },
            [PROMISED, kind, ..] => Self::Promised { kind: BulkKind::from_code(kind)? },
            [CHUNK, kind, is_last, _] => {
                Self::Chunk { kind: BulkKind::from_code(kind)?, is_last: is_last != 0, bytes }
            }
            [FRAME_ENDED, ..] => Self::FrameEnded(FrameEnd::ref_from_bytes(bytes).ok()?),
            [BULK_LOGGED, kind, ..] => Self::BulkLogged {
                kind: BulkKind::from_code(kind)?,
                range: BulkLogRange::ref_from_bytes(bytes).ok()?,
            },
            [RECORDING_ENDED, ..] => Self::RecordingEnded,
            _ => return None,
        })
    }
}
