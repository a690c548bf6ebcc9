//! The messages that the loop and its components send in one frame.

use std::ops::Range;

use ironbird_bus::ClientId;
use ironbird_world::message::{MAX_MESSAGE_BYTES, Message};

/// Room for components' messages, and besides that for this much news of every entity at once.
const BASE_BYTES: usize = 32 << 10;
const BYTES_PER_ENTITY: usize = 512;
/// No message is shorter.
const LEAST_BYTES: usize = 8;

struct Letter {
    to: Option<ClientId>,
    bytes: Range<usize>,
    eaten: bool,
    /// The rank of the scenario's event that has sent it.
    event: Option<u32>,
}

/// Its size is fixed, which also bounds components that answer one another without end.
pub(super) struct Outbox {
    bytes: Vec<u8>,
    letters: Vec<Letter>,
    /// How many letters the loop's own handlers have had.
    dispatched: usize,
    pub(super) dropped: u64,
}

impl Outbox {
    pub(super) fn new(entities: usize) -> Self {
        let mut outbox = Self { bytes: Vec::new(), letters: Vec::new(), dispatched: 0, dropped: 0 };
        outbox.make_room(entities);
        outbox
    }

    /// Empties it, and makes room for the news of this many entities. Call it before the run.
    pub(super) fn make_room(&mut self, entities: usize) {
        self.drain(|_, _| {});
        self.bytes.resize(BASE_BYTES + entities * BYTES_PER_ENTITY, 0);
        self.letters.reserve(self.most_letters());
    }

    fn most_letters(&self) -> usize {
        self.bytes.len() / LEAST_BYTES
    }

    pub(super) fn send(&mut self, message: &impl Message) -> bool {
        self.send_to(None, message)
    }

    pub(super) fn send_to(&mut self, to: Option<ClientId>, message: &impl Message) -> bool {
        self.add(to, None, |room| message.encode(room).ok().map(<[u8]>::len))
    }

    pub(super) fn send_for_event(&mut self, event: usize, message: &[u8]) -> bool {
        self.add(None, Some(event as u32), |room| {
            room.get_mut(..message.len())
                .map(|room| room.copy_from_slice(message))
                .map(|()| message.len())
        })
    }

    /// `write` gives how many bytes it took, if they fitted.
    fn add(
        &mut self,
        to: Option<ClientId>,
        event: Option<u32>,
        write: impl FnOnce(&mut [u8]) -> Option<usize>,
    ) -> bool {
        let start = self.letters.last().map_or(0, |letter| letter.bytes.end);
        let end = self.bytes.len().min(start + MAX_MESSAGE_BYTES);
        let room = self.letters.len() < self.most_letters();
        let length = write(&mut self.bytes[start..end]).filter(|_| room);
        match length {
            Some(length) => {
                self.letters.push(Letter { to, bytes: start..start + length, eaten: false, event })
            }
            None => self.dropped += 1,
        }
        length.is_some()
    }

    pub(super) fn has_undispatched(&self) -> bool {
        self.dispatched < self.letters.len()
    }

    /// Copies out the next letter that is for the loop's handlers, with its number.
    pub(super) fn next_undispatched<'a>(
        &mut self,
        buffer: &'a mut [u8],
    ) -> Option<(usize, &'a [u8])> {
        let found = (self.dispatched..self.letters.len())
            .find(|&n| self.letters[n].to.is_none_or(|to| to == ClientId::LOOP));
        self.dispatched = found.map_or(self.letters.len(), |number| number + 1);
        let bytes = &self.bytes[self.letters[found?].bytes.clone()];
        buffer[..bytes.len()].copy_from_slice(bytes);
        Some((found?, &buffer[..bytes.len()]))
    }

    /// The rank of the event that has sent a letter, if one has.
    pub(super) fn event_of(&self, number: usize) -> Option<usize> {
        self.letters[number].event.map(|rank| rank as usize)
    }

    /// Keeps a letter from the clients.
    pub(super) fn withhold(&mut self, number: usize) {
        self.letters[number].eaten = true;
    }

    pub(super) fn drain(&mut self, mut deliver: impl FnMut(Option<ClientId>, &[u8])) {
        self.dispatched = 0;
        for letter in self.letters.drain(..).filter(|letter| !letter.eaten) {
            deliver(letter.to, &self.bytes[letter.bytes]);
        }
    }
}
