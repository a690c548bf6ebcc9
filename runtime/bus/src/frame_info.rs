//! The record at the start of every frame.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::protocol::log::Cursor;

/// What a frame says about itself.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct FrameInfo {
    /// The number of the frame among those published, from 1. Unlike `sim.frame`, it keeps rising
    /// while the simulation is frozen.
    pub sequence: u64,
    /// When the frame was due, on the monotonic clock.
    pub deadline_ns: u64,
    /// Where the journal ended once this frame's inputs were in it.
    pub(crate) journal_position: u64,
    /// The number of the journal's next entry at that time.
    pub(crate) journal_number: u64,
    /// The index in the block of the first entity's record.
    pub(crate) first_entity: u64,
    pub(crate) entity_count: u64,
    pub(crate) value_count: u64,
}

impl FrameInfo {
    /// A cursor just past this frame's inputs in the journal.
    pub(crate) fn journal_end(&self) -> Cursor {
        Cursor { position: self.journal_position, number: self.journal_number }
    }
}
