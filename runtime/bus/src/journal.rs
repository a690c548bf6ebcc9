//! What the journal's records mean, and how a client reads them.

use std::sync::Arc;

use ironbird_world::message::{MAX_MESSAGE_BYTES, Outcome};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::protocol::log::{Cursor, Record};
use crate::segment::Segment;
use crate::{Annexed, ClientId};

/// One thing that happened in the loop.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The loop took a message from a client.
    Consumed {
        /// Who sent it.
        sender: ClientId,
        /// When the input behind it was read, on the monotonic clock.
        read_ns: u64,
        /// What became of it.
        outcome: Outcome,
        /// Its wire form.
        message: &'a [u8],
    },
    /// The loop sent a message of its own.
    Raised {
        /// The one client that it is for, if not for all.
        to: Option<ClientId>,
        /// Its wire form.
        message: &'a [u8],
    },
    /// The loop saw a settings block change.
    Adopted {
        /// Which block.
        block: u8,
        /// The new value.
        value: &'a [u8],
    },
    /// A frame was published.
    Published {
        /// A hash of its entities and values.
        state_hash: u64,
    },
    /// A piece of something too large for one entry. Its pieces follow one another.
    Piece {
        /// What it is a piece of.
        of: Bulk,
        /// How many bytes of that are still to come.
        remaining: u64,
        /// This piece.
        bytes: &'a [u8],
    },
    /// A frame of a recorded run is over. This is its last entry.
    Ended(&'a FrameEnd),
    /// The frame that has just ended was a recording's last.
    Cut,
    /// Something of the swarms', which [`Client::annexed`](crate::Client::annexed) reads.
    Annexed {
        /// [`Bulk::Drones`] or [`Bulk::SwarmState`].
        of: Bulk,
        /// Where it lies.
        place: &'a Annexed,
    },
}

/// What is too large for one entry, and so is journalled in pieces or lies in the annex.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bulk {
    /// The entities of the frame, as it holds them.
    Entities,
    /// Its values. These follow its entities.
    Values,
    /// A [snapshot](ironbird_world::snapshot).
    Snapshot,
    /// The swarms' infos and then their drones, as a block holds them.
    Drones,
    /// What the snapshot that follows in this frame lacks.
    SwarmState,
}

const BULKS: [Bulk; 5] =
    [Bulk::Entities, Bulk::Values, Bulk::Snapshot, Bulk::Drones, Bulk::SwarmState];

/// What a recording keeps of every frame, besides its hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct FrameEnd {
    /// From the deadline to the frame's start.
    pub wake_ns: u64,
    /// From there through signalling.
    pub work_ns: u64,
    /// The deadlines missed by this frame, and skipped before it.
    pub missed: u32,
    /// With the state hash, it tells which entity differs when one does.
    pub locator: u32,
}

impl<'a> Event<'a> {
    pub(crate) fn to_record(self, frame: u64) -> Record<'a> {
        let (tag, stamp, bytes) = match self {
            Self::Consumed { sender, read_ns, outcome, message } => {
                ([1, sender.seat, sender.generation, outcome as u8], read_ns, message)
            }
            Self::Raised { to: None, message } => ([2, 0, 0, 0], 0, message),
            Self::Raised { to: Some(to), message } => ([2, to.seat, to.generation, 1], 0, message),
            Self::Adopted { block, value } => ([3, block, 0, 0], 0, value),
            Self::Published { state_hash } => ([4, 0, 0, 0], state_hash, &[][..]),
            Self::Piece { of, remaining, bytes } => ([5, of as u8, 0, 0], remaining, bytes),
            Self::Ended(end) => ([6, 0, 0, 0], 0, end.as_bytes()),
            Self::Cut => ([8, 0, 0, 0], 0, &[][..]),
            Self::Annexed { of, place } => ([7, of as u8, 0, 0], 0, place.as_bytes()),
        };
        Record { tag: u32::from_le_bytes(tag), frame, stamp, bytes }
    }

    fn from_record(&Record { tag, stamp, bytes, .. }: &Record<'a>) -> Option<Self> {
        Some(match tag.to_le_bytes() {
            [1, seat, generation, outcome] => {
                let outcome = *Outcome::ALL.get(usize::from(outcome))?;
                Self::Consumed {
                    sender: ClientId { seat, generation },
                    read_ns: stamp,
                    outcome,
                    message: bytes,
                }
            }
            [2, seat, generation, addressed] => Self::Raised {
                to: (addressed != 0).then_some(ClientId { seat, generation }),
                message: bytes,
            },
            [3, block, ..] => Self::Adopted { block, value: bytes },
            [4, ..] => Self::Published { state_hash: stamp },
            [5, of, ..] => {
                let of = *BULKS.get(usize::from(of))?;
                Self::Piece { of, remaining: stamp, bytes }
            }
            [6, ..] => Self::Ended(FrameEnd::ref_from_bytes(bytes).ok()?),
            [7, of, ..] => Self::Annexed {
                of: *BULKS.get(usize::from(of))?,
                place: Annexed::ref_from_bytes(bytes).ok()?,
            },
            [8, ..] => Self::Cut,
            _ => return None,
        })
    }
}

/// An event, and its place in the journal.
#[derive(Debug)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// The sequence of the frame in which it happened.
    pub frame: u64,
    /// How many entries just before this one were overwritten unread.
    pub lost: u64,
    /// What happened.
    pub event: Event<'a>,
}

/// A place between two entries of the journal.
#[derive(Clone, Copy, Debug)]
pub struct JournalPlace(pub(crate) Cursor);

/// One reader's cursor in the journal. The loop never waits for it.
pub struct JournalReader {
    segment: Arc<Segment>,
    cursor: Cursor,
    buffer: Box<[u8; MAX_MESSAGE_BYTES]>,
}

impl JournalReader {
    pub(crate) fn new(segment: Arc<Segment>, cursor: Cursor) -> Self {
        Self { segment, cursor, buffer: Box::new([0; _]) }
    }

    pub(crate) fn position(&self) -> u64 {
        self.cursor.position
    }

    /// The next entry, if the loop has written one.
    pub fn read(&mut self) -> Option<Entry<'_>> {
        self.read_before(u64::MAX)
    }

    pub(crate) fn read_before(&mut self, position: u64) -> Option<Entry<'_>> {
        let (lost, record) =
            self.segment.log().read(&mut self.cursor, position, &mut *self.buffer)?;
        Some(Entry { frame: record.frame, lost, event: Event::from_record(&record)? })
    }
}
