//! What the loop puts in the journal of its own accord, and who is behind in reading it.

use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::message::{MAX_MESSAGE_BYTES, Outcome};
use zerocopy::IntoBytes;

use super::Backend;
use crate::protocol::log::Appender;
use crate::segment::Segment;
use crate::{Annexed, Bulk, ClientId, Event, Frame, FrameEnd, JournalPlace};

impl Backend {
    /// Journals `event` as part of the frame of this sequence.
    pub(super) fn append(&mut self, frame: u64, event: Event<'_>) {
        self.segment.log().append(&mut self.appender, &event.to_record(frame));
    }

    /// Where the next entry will be.
    pub fn journal_place(&self) -> JournalPlace {
        JournalPlace(self.appender.end)
    }

    /// Sends an encoded message from the loop to one client, or to all.
    pub fn raise(&mut self, to: Option<ClientId>, message: &[u8]) {
        assert!(message.len() <= MAX_MESSAGE_BYTES);
        self.append(self.sequence() + 1, Event::Raised { to, message });
    }

    /// Journals a message that the loop has given itself as an input to the coming frame.
    pub fn journal_input(&mut self, message: &[u8], outcome: Outcome) {
        let event = Event::Consumed { sender: ClientId::LOOP, read_ns: 0, outcome, message };
        self.append(self.sequence() + 1, event);
    }

    /// Journals all of `bytes`, as part of the newest frame.
    pub fn journal_bulk(&mut self, of: Bulk, bytes: &[u8]) {
        append_bulk(&self.segment, &mut self.appender, self.publisher.sequence, of, bytes);
    }

    /// Journals the newest frame's entities, and the first `values` of its values.
    pub fn journal_frame(&mut self, values: usize) {
        let Some(block) = self.newest else { return };
        // SAFETY: only `publish` writes a block, and it cannot run while `self` is borrowed.
        let frame = unsafe { Frame::pinned(&self.segment, block) };
        let parts = [
            (Bulk::Entities, frame.entities.as_bytes()),
            (Bulk::Values, frame.values[..values].as_bytes()),
        ];
        for (of, bytes) in parts {
            append_bulk(&self.segment, &mut self.appender, self.publisher.sequence, of, bytes);
        }
    }

    /// Journals where something of the newest frame lies in the annex.
    pub fn journal_annexed(&mut self, of: Bulk, place: &Annexed) {
        self.append(self.sequence(), Event::Annexed { of, place });
        if place.end - self.annex_marks[1].1 > self.segment.annex().words.len() as u64 / 8 {
            self.annex_marks = [self.annex_marks[1], (self.appender.end.position, place.end)];
        }
    }

    /// Journals the end of the newest frame.
    pub fn journal_end(&mut self, end: &FrameEnd) {
        self.append(self.sequence(), Event::Ended(end));
    }

    /// Journals that the newest frame was a recording's last.
    pub fn journal_cut(&mut self) {
        self.append(self.sequence(), Event::Cut);
    }

    /// The journal position of the slowest client that an unpaced loop is to wait for, if that is
    /// over a quarter of the journal behind, or about as much of the annex.
    pub fn straggler(&self) -> Option<u64> {
        let awaited = self.segment.used_seats().iter();
        let slowest =
            awaited.filter_map(|seat| seat.awaited.word.load(Relaxed).checked_sub(1)).min()?;
        let behind = self.appender.end.position.saturating_sub(slowest);
        (behind > self.segment.log().words.len() as u64 / 4 || slowest < self.annex_marks[0].0)
            .then_some(slowest)
    }
}

fn append_bulk(segment: &Segment, appender: &mut Appender, frame: u64, of: Bulk, mut rest: &[u8]) {
    loop {
        let bytes;
        (bytes, rest) = rest.split_at(rest.len().min(MAX_MESSAGE_BYTES));
        let piece = Event::Piece { of, remaining: rest.len() as u64, bytes };
        segment.log().append(appender, &piece.to_record(frame));
        if rest.is_empty() {
            return;
        }
    }
}
