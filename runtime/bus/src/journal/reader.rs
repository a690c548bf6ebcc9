//! A client's cursor in the journal.

use std::sync::Arc;

use ironbird_world::message::MAX_MESSAGE_BYTES;

use super::event::JournalEvent;
use crate::protocol::log::{Cursor, ReadRecord};
use crate::segment::Segment;

/// An event, as a reader finds it in the journal.
#[derive(Debug)]
#[non_exhaustive]
pub struct JournalEntry<'a> {
    /// The sequence of the frame in which the event happened.
    pub frame: u64,
    /// How many entries just before this one were overwritten unread.
    pub lost: u64,
    /// What happened.
    pub event: JournalEvent<'a>,
}

/// A point between two entries of the journal.
#[derive(Clone, Copy, Debug)]
pub struct JournalPosition(pub(crate) Cursor);

/// Reads the journal in order. A paced loop never waits for a reader, so a slow one loses entries.
#[derive(Clone)]
pub struct JournalReader {
    segment: Arc<Segment>,
    cursor: Cursor,
    /// Holds the bytes of the entry that was read last.
    buffer: Box<[u8; MAX_MESSAGE_BYTES]>,
}

impl JournalReader {
    pub(crate) fn new(segment: Arc<Segment>, cursor: Cursor) -> Self {
        Self { segment, cursor, buffer: Box::new([0; _]) }
    }

    /// Starts at a position whose entry's number is not known, so the `lost` of the first entry
    /// means nothing.
    pub(crate) fn at_position(segment: Arc<Segment>, position: u64) -> Self {
        Self::new(segment, Cursor { position, number: 0 })
    }

    pub(crate) fn position(&self) -> u64 {
        self.cursor.position
    }

    /// The next entry, if the loop has written one.
    pub fn read(&mut self) -> Option<JournalEntry<'_>> {
        self.read_before(u64::MAX)
    }

    /// The next entry, if it starts before position `limit`.
    pub(crate) fn read_before(&mut self, limit: u64) -> Option<JournalEntry<'_>> {
        let ReadRecord { lost, record } =
            self.segment.journal().read(&mut self.cursor, limit, &mut *self.buffer)?;
        Some(JournalEntry { frame: record.frame, lost, event: JournalEvent::from_record(&record)? })
    }
}
