//! What a mirror sends its backend, and the messages of which it has not heard the outcome.

use std::collections::{BTreeMap, BTreeSet};

use ironbird_bus::replica::{Outgoing, Ticket};
use ironbird_world::message::{ClientLeft, Message, Packet};

use crate::clock::Clock;
use crate::wire::Up;

/// Of messages on their way. It is well under a seat's ring, so the backend always has room, and a
/// client that sends too fast finds its own ring full, as it would there.
const WINDOW_BYTES: usize = 12 << 10;
/// What a ring adds to a message, at most.
const RECORD_BYTES: usize = 24;
const PING_NS: u64 = 100_000_000;

type Send = Box<dyn FnMut(&[Up]) + std::marker::Send>;

pub(super) struct Uplink {
    pub(super) clock: Clock,
    send: Send,
    /// For the next packet.
    pub(super) items: Vec<Up>,
    /// By their numbers, each with its size.
    unanswered: BTreeMap<u64, (Option<Ticket>, usize)>,
    bytes: usize,
    numbers: u64,
    /// The clients that have a seat at the backend.
    senders: BTreeSet<u16>,
    pinged_ns: u64,
}

pub(super) fn is_departure(sent: &Outgoing) -> bool {
    sent.ticket.is_none()
        && Packet::parse(&sent.message).is_ok_and(|packet| packet.name() == ClientLeft::NAME)
}

impl Uplink {
    pub(super) fn new(clock: Clock, send: Send) -> Self {
        Self {
            clock,
            send,
            items: Vec::new(),
            unanswered: BTreeMap::new(),
            bytes: 0,
            numbers: 0,
            senders: BTreeSet::new(),
            pinged_ns: 0,
        }
    }

    pub(super) fn has_room(&self) -> bool {
        self.bytes < WINDOW_BYTES
    }

    pub(super) fn forward(&mut self, sent: Outgoing) {
        let sender = sent.sender.to_bits();
        if is_departure(&sent) {
            return self.items.extend(self.senders.remove(&sender).then_some(Up::Left(sender)));
        }
        let Outgoing { name, read_ns, message, ticket, .. } = sent;
        (self.numbers, self.bytes) = (self.numbers + 1, self.bytes + message.len() + RECORD_BYTES);
        self.unanswered.insert(self.numbers, (ticket, message.len() + RECORD_BYTES));
        self.senders.insert(sender);
        let (number, read_ns) = (self.numbers, self.clock.theirs(read_ns));
        self.items.push(Up::Message {
            number,
            sender,
            name: name.to_string(),
            read_ns,
            message: message.into(),
        });
    }

    /// Gives the ticket of that message, if its sender is waiting.
    pub(super) fn answered(&mut self, number: u64) -> Option<Ticket> {
        let (ticket, bytes) = self.unanswered.remove(&number)?;
        self.bytes -= bytes;
        ticket
    }

    pub(super) fn flush(&mut self) {
        if !self.items.is_empty() {
            (self.send)(&self.items);
            self.items.clear();
        }
    }

    /// Asks the time, if that is due. It also shows that the mirror is alive.
    pub(super) fn ping(&mut self, now_ns: u64) {
        if now_ns >= self.pinged_ns + PING_NS {
            self.pinged_ns = now_ns;
            (self.send)(&[Up::Ping { asked_ns: now_ns, clock: self.clock.aged(now_ns) }]);
        }
    }
}
