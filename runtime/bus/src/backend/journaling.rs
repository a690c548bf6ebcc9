//! What the loop puts in the journal besides the clients' messages, and which reader lags behind.

use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::message::{MAX_MESSAGE_BYTES, Outcome};

use super::{Backend, BulkLogMark};
use crate::bulk_log::BulkLogRange;
use crate::client_id::ClientId;
use crate::journal::event::{BulkKind, FrameEnd, JournalEvent};
use crate::journal::reader::JournalPosition;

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

    /// Tells a recorder that data of the newest frame will follow in chunks, during later frames.
    pub fn promise(&mut self, kind: BulkKind) {
        self.append(self.sequence(), JournalEvent::Promised { kind });
    }

    /// Journals a part of some data of the frame with sequence `frame`. Even an empty part that
    /// `ends_data` gets a chunk, so that a reader sees the end.
    pub fn journal_chunks(&mut self, frame: u64, kind: BulkKind, mut part: &[u8], ends_data: bool) {
        loop {
            let (bytes, rest) = part.split_at(part.len().min(MAX_MESSAGE_BYTES));
            let is_last = ends_data && rest.is_empty();
            self.append(frame, JournalEvent::Chunk { kind, is_last, bytes });
            if rest.is_empty() {
                return;
            }
            part = rest;
        }
    }

    /// Starts to use all of the journal that has memory by now.
    pub fn adopt_journal_growth(&mut self) {
        let mut unused_bytes =
            self.segment.layout.shape.journal_bytes - self.memory.journal_bytes() as u64;
        if unused_bytes > 0 {
            // A reader that is being overtaken may copy a whole message from beyond the last record.
            unused_bytes += 2 * MAX_MESSAGE_BYTES as u64;
        }
        self.journal_appender.unused_words = unused_bytes.div_ceil(size_of::<u64>() as u64);
    }

    /// Journals where some data of the newest frame lies in the bulk log.
    pub fn journal_bulk_log_range(&mut self, kind: BulkKind, range: &BulkLogRange) {
        self.append(self.sequence(), JournalEvent::BulkLogged { kind, range });

        let words_since_mark =
            range.end_position.saturating_sub(self.latest_bulk_log_mark.bulk_log_position);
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
        let journal = self.segment.journal();
        let used_words = journal.words.len() as u64 - self.journal_appender.unused_words;
        let lags_in_journal = journal.words_since(&self.journal_appender, slowest) > used_words / 4;
        let lags_in_bulk_log = slowest < self.previous_bulk_log_mark.journal_position;
        (lags_in_journal || lags_in_bulk_log).then_some(slowest)
    }
}
