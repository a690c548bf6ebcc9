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

/// What the messages are given to.
pub trait MessageReceiver {
    /// Whether a message can be taken now. If not, it is left for a later call, and so are those
    /// behind it. Its latency then counts from the call that takes it.
    fn is_ready(&mut self, message: Inbound<'_>) -> bool;

    /// Acts on a message.
    fn handle(&mut self, message: Inbound<'_>) -> Outcome;

    /// Runs once a message has been journalled, to raise the messages that follow from it. Returns
    /// whether there is time for another.
    fn finish(&mut self, backend: &mut Backend) -> bool;
}

/// Which client slot is next, from one call of [`Backend::drain_into`] to another.
#[derive(Default)]
pub struct Turn {
    next_slot: usize,
}

/// Takes every message at once.
struct Handler<F>(F);

impl<F: FnMut(Inbound<'_>) -> Outcome> MessageReceiver for Handler<F> {
    fn is_ready(&mut self, _: Inbound<'_>) -> bool {
        true
    }

    fn handle(&mut self, message: Inbound<'_>) -> Outcome {
        (self.0)(message)
    }

    fn finish(&mut self, _: &mut Backend) -> bool {
        true
    }
}

impl Backend {
    /// Hands `handle` up to `quota` messages from each client slot, and journals them with their
    /// outcomes. Then it journals any settings that have changed.
    pub fn drain(&mut self, quota: usize, handle: impl FnMut(Inbound<'_>) -> Outcome) {
        self.renew_quotas();
        self.drain_into(&mut Handler(handle), quota, &mut Turn::default());
        self.adopt_settings();
    }

    /// Gives `receiver` messages and journals them, for as long as it has time. The client slots take
    /// turns, one message at a time. All calls for one frame together take up to `quota` from each.
    pub fn drain_into(
        &mut self,
        receiver: &mut impl MessageReceiver,
        quota: usize,
        turn: &mut Turn,
    ) {
        let slot_count = self.segment.used_slots().len();
        let mut finished_slots = 0_u64;
        let mut unfinished_count = slot_count;
        while unfinished_count > 0 {
            let slot = if turn.next_slot < slot_count { turn.next_slot } else { 0 };
            turn.next_slot = slot + 1;
            if finished_slots & 1 << slot != 0 {
                continue;
            }
            if self.slots[slot].taken >= quota || !self.consume_record(slot, receiver) {
                finished_slots |= 1 << slot;
                unfinished_count -= 1;
            } else if !receiver.finish(self) {
                return;
            }
        }
    }

    /// Gives each client slot its whole quota again. Publishing a frame does this.
    pub fn renew_quotas(&mut self) {
        for state in &mut self.slots[..self.segment.used_slots().len()] {
            state.taken = 0;
        }
    }

    /// Takes one record from the ring of `slot` and acts on it. Returns false if there is none.
    fn consume_record(&mut self, slot: usize, receiver: &mut impl MessageReceiver) -> bool {
        let state = &mut self.slots[slot];
        let ring = self.segment.slots()[slot].messages.ring();
        let was_deferred = std::mem::take(&mut state.has_deferred_message);
        let popped =
            ring.pop_if(&mut state.ring_cursor, &mut self.buffer, |tag, read_ns, bytes| {
                let message = Inbound { sender: sender_of(slot, tag), read_ns, bytes };
                state.has_deferred_message = !receiver.is_ready(message);
                !state.has_deferred_message
            });
        let Popped::Record { tag, stamp, bytes } = popped else {
            if popped == Popped::Malformed {
                self.losses.malformed += 1;
            }
            return false;
        };

        state.taken += 1;
        match RecordKind::from_tag(tag, bytes.len()) {
            Some(kind @ (RecordKind::Message | RecordKind::Request)) => {
                let sender = sender_of(slot, tag);
                let read_ns = if was_deferred { monotonic_ns() } else { stamp };
                let outcome = receiver.handle(Inbound { sender, read_ns, bytes });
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
    pub fn adopt_settings(&mut self) {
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
