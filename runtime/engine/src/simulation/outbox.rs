//! Holds the messages that the loop and its components send in one frame, and counts what is lost.

use std::ops::Range;

use ironbird_bus::ClientId;
use ironbird_world::message::{MAX_MESSAGE_BYTES, Message};

/// The room for components' messages.
const BASE_BYTES: usize = 32 << 10;
/// Besides that, there is this much room for announcements about every entity at once.
const BYTES_PER_ENTITY: usize = 512;
const MIN_MESSAGE_BYTES: usize = 8;

/// Counts of what the simulation itself has lost or refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    /// The loop's own messages that found no room in their frame.
    pub messages_dropped: u64,
    /// The values and the commands from components and load models that were refused.
    pub writes_refused: u64,
}

struct Envelope {
    /// A message with no recipient is for every client.
    recipient: Option<ClientId>,
    bytes: Range<usize>,
    is_withheld: bool,
    /// The index of the scenario's event that has sent the message.
    event: Option<u32>,
}

/// A message from the outbox that the simulation's own handlers have yet to see.
pub(crate) struct Undispatched<'a> {
    /// The message's index in the outbox, for [`Outbox::withhold`].
    pub(crate) index: usize,
    pub(crate) bytes: &'a [u8],
    /// The index of the scenario's event that has sent the message.
    pub(crate) event: Option<usize>,
}

/// The outbox has a fixed size, which also bounds components that answer one another without end.
pub(crate) struct Outbox {
    bytes: Vec<u8>,
    envelopes: Vec<Envelope>,
    /// How many of the messages the simulation's own handlers have seen.
    dispatched: usize,
    faults: Faults,
}

impl Outbox {
    pub(crate) fn new(max_entities: usize) -> Self {
        let mut outbox = Self {
            bytes: Vec::new(),
            envelopes: Vec::new(),
            dispatched: 0,
            faults: Faults::default(),
        };
        outbox.clear_and_reserve(max_entities);
        outbox
    }

    /// Empties the outbox, and makes room for announcements about this many entities. It allocates,
    /// so call it before the run.
    pub(crate) fn clear_and_reserve(&mut self, max_entities: usize) {
        self.drain(|_, _| {});
        self.bytes.resize(BASE_BYTES + max_entities * BYTES_PER_ENTITY, 0);
        self.envelopes.reserve(self.max_messages());
    }

    fn max_messages(&self) -> usize {
        self.bytes.len() / MIN_MESSAGE_BYTES
    }

    /// Sends a message to every client. Returns false, and counts that, if there is no room.
    pub(crate) fn send(&mut self, message: &impl Message) -> bool {
        self.push(None, None, |room| Some(message.encode(room).ok()?.len()))
    }

    /// Sends a message to one client.
    pub(crate) fn send_to(&mut self, recipient: ClientId, message: &impl Message) -> bool {
        self.push(Some(recipient), None, |room| Some(message.encode(room).ok()?.len()))
    }

    /// Sends an encoded message on behalf of the scenario's event with this index.
    pub(crate) fn send_for_event(&mut self, event: usize, message: &[u8]) -> bool {
        self.push(None, Some(event as u32), |room| {
            room.get_mut(..message.len())?.copy_from_slice(message);
            Some(message.len())
        })
    }

    /// `encode` returns how many bytes it wrote, or `None` if they did not fit.
    fn push(
        &mut self,
        recipient: Option<ClientId>,
        event: Option<u32>,
        encode: impl FnOnce(&mut [u8]) -> Option<usize>,
    ) -> bool {
        let start = self.envelopes.last().map_or(0, |last| last.bytes.end);
        let end = self.bytes.len().min(start + MAX_MESSAGE_BYTES);
        if self.envelopes.len() < self.max_messages()
            && let Some(length) = encode(&mut self.bytes[start..end])
        {
            self.envelopes.push(Envelope {
                recipient,
                bytes: start..start + length,
                is_withheld: false,
                event,
            });
            return true;
        }
        self.count_dropped_message();
        false
    }

    pub(crate) fn has_undispatched(&self) -> bool {
        self.dispatched < self.envelopes.len()
    }

    /// The next message that is for the simulation's own handlers. It is copied into `buffer`, so that
    /// those handlers can send more.
    pub(crate) fn next_undispatched<'a>(
        &mut self,
        buffer: &'a mut [u8],
    ) -> Option<Undispatched<'a>> {
        while let Some(envelope) = self.envelopes.get(self.dispatched) {
            let index = self.dispatched;
            self.dispatched += 1;
            if envelope.recipient.is_none_or(|recipient| recipient == ClientId::LOOP) {
                let bytes = &mut buffer[..envelope.bytes.len()];
                bytes.copy_from_slice(&self.bytes[envelope.bytes.clone()]);
                return Some(Undispatched {
                    index,
                    bytes,
                    event: envelope.event.map(|event| event as usize),
                });
            }
        }
        None
    }

    /// Keeps a message from the clients.
    pub(crate) fn withhold(&mut self, index: usize) {
        self.envelopes[index].is_withheld = true;
    }

    /// Empties the outbox, and gives `deliver` each message that is for clients, with its recipient.
    pub(crate) fn drain(&mut self, mut deliver: impl FnMut(Option<ClientId>, &[u8])) {
        self.dispatched = 0;
        for envelope in self.envelopes.drain(..) {
            if !envelope.is_withheld {
                deliver(envelope.recipient, &self.bytes[envelope.bytes]);
            }
        }
    }

    pub(crate) fn faults(&self) -> Faults {
        self.faults
    }

    pub(crate) fn count_dropped_message(&mut self) {
        self.faults.messages_dropped += 1;
    }

    pub(crate) fn count_refused_writes(&mut self, count: u64) {
        self.faults.writes_refused += count;
    }
}
