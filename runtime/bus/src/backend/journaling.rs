//! What the loop puts in the journal besides the clients' messages, and which reader lags behind.

use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::message::{MAX_MESSAGE_BYTES, Outcome};
use zerocopy::IntoBytes;

use super::{Backend, BulkLogMark};
use crate::bulk_log::BulkLogRange;
use crate::client_id::ClientId;
use crate::frame::Frame;
use crate::journal::event::{BulkKind, FrameEnd, JournalEvent};
use crate::journal::reader::JournalPosition;
use crate::protocol::log::{Appender, Log};

impl Backend {
    /// Journals `event` as part of the frame with sequence `frame`.
    pub(crate) fn append(&mut self, frame: u64, event: JournalEvent<'_>) {
        self.segment.journal().append(&mut self.journal_appender, &event.to_record(frame));
    }

    /// Where the journal's next entry will be.
    pub fn journal_position(&self) -> JournalPosition {
        JournalPosition(self.journal_appender.end)
    }

    /// Sends an encoded message from the loop to one client, or to all, in the coming frame.
    pub fn raise(&mut self, to: Option<ClientId>, message: &[u8]) {
        assert!(message.len() <= MAX_MESSAGE_BYTES);
        self.append(self.sequence() + 1, JournalEvent::Raised { to, message });
    }

    /// Journals a message that the loop has given itself as an input to the coming frame.
    pub fn journal_input(&mut self, message: &[u8], outcome: Outcome) {
        let event = JournalEvent::Consumed { sender: ClientId::LOOP, read_ns: 0, outcome, message };
        self.append(self.sequence() + 1, event);
    }

    /// Journals all of `bytes` in chunks, as part of the newest frame.
    pub fn journal_bulk(&mut self, kind: BulkKind, bytes: &[u8]) {
        let sequence = self.sequence();
        append_chunks(&self.segment.journal(), &mut self.journal_appender, sequence, kind, bytes);
    }

    /// Journals the entities of the newest frame, and the first `value_count` of its values.
    pub fn journal_frame(&mut self, value_count: usize) {
        let Some(block) = self.newest_block else { return };
        // SAFETY: only `publish` writes a block, and it cannot run while `self` is borrowed.
        let frame = unsafe { Frame::pinned(&self.segment, block) };
        let entities = frame.entities.as_bytes();
        let values = frame.values[..value_count].as_bytes();

        let sequence = self.sequence();
        let journal = self.segment.journal();
        append_chunks(&journal, &mut self.journal_appender, sequence, BulkKind::Entities, entities);
        append_chunks(&journal, &mut self.journal_appender, sequence, BulkKind::Values, values);
    }

    /// Journals where some data of the newest frame lies in the bulk log.
    pub fn journal_bulk_log_range(&mut self, kind: BulkKind, range: &BulkLogRange) {
        self.append(self.sequence(), JournalEvent::BulkLogged { kind, range });

        let words_since_mark = range.end_position - self.latest_bulk_log_mark.bulk_log_position;
        if words_since_mark > self.segment.bulk_log().words.len() as u64 / 8 {
            self.previous_bulk_log_mark = self.latest_bulk_log_mark;
            self.latest_bulk_log_mark = BulkLogMark {
                journal_position: self.journal_appender.end.position,
                bulk_log_position: range.end_position,
            };
        }
    }

    /// Journals the end of the newest frame.
    pub fn journal_frame_end(&mut self, end: &FrameEnd) {
        self.append(self.sequence(), JournalEvent::FrameEnded(end));
    }

    /// Journals that the newest frame was the last of a recording.
    pub fn journal_recording_end(&mut self) {
        self.append(self.sequence(), JournalEvent::RecordingEnded);
    }

    /// The journal position of the slowest client that has asked an unpaced loop to wait for it, if
    /// the loop should wait now. It should when that client is behind by over a quarter of the
    /// journal, or by about as much of the bulk log.
    pub fn lagging_reader_position(&self) -> Option<u64> {
        let slots = self.segment.used_slots().iter();
        let slowest =
            slots.filter_map(|slot| slot.journal_hold.word.load(Relaxed).checked_sub(1)).min()?;
        let words_behind = self.journal_appender.end.position.saturating_sub(slowest);
        let lags_in_journal = words_behind > self.segment.journal().words.len() as u64 / 4;
        let lags_in_bulk_log = slowest < self.previous_bulk_log_mark.journal_position;
        (lags_in_journal || lags_in_bulk_log).then_some(slowest)
    }
}

/// Appends `data` in chunks. Empty data gets one empty chunk, so that a reader still sees its end.
fn append_chunks(
    journal: &Log<'_>,
    appender: &mut Appender,
    frame: u64,
    kind: BulkKind,
    mut data: &[u8],
) {
    loop {
        let (bytes, rest) = data.split_at(data.len().min(MAX_MESSAGE_BYTES));
        let chunk = JournalEvent::Chunk { kind, remaining: rest.len() as u64, bytes };
        journal.append(appender, &chunk.to_record(frame));
        if rest.is_empty() {
            return;
        }
        data = rest;
    }
}
