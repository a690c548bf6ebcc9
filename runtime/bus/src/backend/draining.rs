//! Takes in what clients have sent: the messages in their rings, and the settings they have written.

use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::message::Outcome;
use ironbird_world::settings::BLOCK_SIZES;

use super::Backend;
use crate::client_id::ClientId;
use crate::journal::event::JournalEvent;
use crate::os::clock::monotonic_ns;
use crate::protocol::ring::Popped;
use crate::ring_record::{RecordKind, encode_reply, sender_of};

/// A message that has been taken from a client's ring.
#[derive(Clone, Copy, Debug)]
pub struct Inbound<'a> {
    /// The client that sent the message.
    pub sender: ClientId,
    /// When the input behind the message was read, according to the sender.
    pub read_ns: u64,
    /// The encoded message, which has not been validated yet.
    pub bytes: &'a [u8],
}

impl Backend {
    /// Hands `handle` up to `quota` messages from each client slot, and journals them with their
    /// outcomes. Then it journals any settings that have changed.
    pub fn drain(&mut self, quota: usize, mut handle: impl FnMut(Inbound<'_>) -> Outcome) {
        self.drain_into(&mut (), quota, |(), _| true, |(), inbound| handle(inbound), |(), _| {});
    }

    /// Works as [`Self::drain`], with three callbacks that share one `receiver`.
    ///
    /// A message for which `is_ready` is false is left for a later call, and so are those behind
    /// it. Its latency then counts from the call that takes it. `after_each` runs once a message
    /// has been journalled, to raise the messages that follow from it.
    pub fn drain_into<R>(
        &mut self,
        receiver: &mut R,
        quota: usize,
        is_ready: impl Fn(&R, &[u8]) -> bool,
        mut handle: impl FnMut(&mut R, Inbound<'_>) -> Outcome,
        mut after_each: impl FnMut(&mut R, &mut Self),
    ) {
        for slot in 0..self.segment.used_slots().len() {
            for _ in 0..quota {
                if !self.consume_record(slot, receiver, &is_ready, &mut handle) {
                    break;
                }
                after_each(receiver, self);
            }
        }
        self.adopt_settings();
    }

    /// Takes one record from the ring of `slot` and acts on it. Returns false if there is none.
    fn consume_record<R>(
        &mut self,
        slot: usize,
        receiver: &mut R,
        is_ready: impl FnOnce(&R, &[u8]) -> bool,
        handle: impl FnOnce(&mut R, Inbound<'_>) -> Outcome,
    ) -> bool {
        let state = &mut self.slots[slot];
        let ring = self.segment.slots()[slot].messages.ring();
        let was_deferred = std::mem::take(&mut state.has_deferred_message);
        let popped = ring.pop_if(&mut state.ring_cursor, &mut self.buffer, |bytes| {
            state.has_deferred_message = !is_ready(receiver, bytes);
            !state.has_deferred_message
        });
        let Popped::Record { tag, stamp, bytes } = popped else {
            if popped == Popped::Malformed {
                self.losses.malformed += 1;
            }
            return false;
        };

        match RecordKind::from_tag(tag, bytes.len()) {
            Some(kind @ (RecordKind::Message | RecordKind::Request)) => {
                let sender = sender_of(slot, tag);
                let read_ns = if was_deferred { monotonic_ns() } else { stamp };
                let outcome = handle(receiver, Inbound { sender, read_ns, bytes });
                let event = JournalEvent::Consumed { sender, read_ns, outcome, message: bytes };
                let record = event.to_record(self.publisher.sequence + 1);
                self.segment.journal().append(&mut self.journal_appender, &record);
                if kind == RecordKind::Request {
                    state.pending_reply = Some(encode_reply(state.ring_cursor, outcome));
                }
            }
            Some(RecordKind::Setting { block }) => {
                self.segment.settings(block).write_as_loop(bytes);
            }
            None => self.losses.malformed += 1,
        }
        true
    }

    /// Journals each settings block that has changed. One that is being rewritten just now is
    /// adopted in the next frame.
    fn adopt_settings(&mut self) {
        for (block, adopted_commit) in self.adopted_commits.iter_mut().enumerate() {
            let settings = self.segment.settings(block);
            let value = &mut self.buffer[..BLOCK_SIZES[block]];
            if settings.commit.load(Relaxed) != *adopted_commit
                && let Some(commit) = settings.try_read(value)
            {
                *adopted_commit = commit;
                let event = JournalEvent::SettingAdopted { block: block as u8, value };
                let record = event.to_record(self.publisher.sequence + 1);
                self.segment.journal().append(&mut self.journal_appender, &record);
            }
        }
    }
}
