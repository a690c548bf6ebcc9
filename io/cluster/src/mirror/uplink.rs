//! Sends a mirror's items to its backend, and tracks the messages whose outcomes are still to come.

use std::collections::{BTreeMap, BTreeSet};

use ironbird_bus::replica::{OutgoingMessage, RequestTicket};
use ironbird_world::message::{ClientLeft, Message, Packet};
use zenoh::qos::CongestionControl;
use zenoh::{Session, Wait};

use crate::clock::ClockEstimate;
use crate::wire::items::{ForwardedMessage, UplinkItem};
use crate::wire::packet_sequence::PacketSequence;

/// How many bytes of messages may be in flight. That is well under the size of a client's ring, so
/// the backend always has room. A client that sends too fast finds its ring full on the mirror,
/// as it would on the backend's host.
const WINDOW_BYTES: usize = 12 << 10;
/// The most that a ring adds to the size of a message.
const RING_OVERHEAD_BYTES: usize = 24;
const PING_PERIOD_NS: u64 = 100_000_000;

/// A message that has been forwarded, and whose outcome has not come back.
struct InFlight {
    /// The ticket to answer with, if the sender is waiting.
    ticket: Option<RequestTicket>,
    /// How much of the window the message takes.
    bytes: usize,
}

pub(super) struct Uplink {
    session: Session,
    key: String,
    stream: PacketSequence,
    pub(super) clock: ClockEstimate,
    /// The items for the next packet.
    queued: Vec<UplinkItem>,
    /// The messages in flight, by their numbers.
    in_flight: BTreeMap<u64, InFlight>,
    in_flight_bytes: usize,
    last_message_number: u64,
    /// The clients that have sent a message, and so have a proxy at the backend.
    proxied_clients: BTreeSet<u16>,
    last_ping_ns: u64,
}

/// Whether `outgoing` is the bus's own notice that its sender has left.
pub(super) fn is_departure(outgoing: &OutgoingMessage) -> bool {
    outgoing.ticket.is_none()
        && Packet::parse(&outgoing.message).is_ok_and(|packet| packet.name() == ClientLeft::NAME)
}

impl Uplink {
    pub(super) fn new(
        session: Session,
        key: String,
        stream: PacketSequence,
        clock: ClockEstimate,
    ) -> Self {
        Self {
            session,
            key,
            stream,
            clock,
            queued: Vec::new(),
            in_flight: BTreeMap::new(),
            in_flight_bytes: 0,
            last_message_number: 0,
            proxied_clients: BTreeSet::new(),
            last_ping_ns: 0,
        }
    }

    /// Queues an item for the next [`Self::flush`].
    pub(super) fn queue(&mut self, item: UplinkItem) {
        self.queued.push(item);
    }

    pub(super) fn discard_queued(&mut self) {
        self.queued.clear();
    }

    /// Whether the window lets another message be forwarded.
    pub(super) fn has_room(&self) -> bool {
        self.in_flight_bytes < WINDOW_BYTES
    }

    /// Queues a message of one of the mirror's clients.
    pub(super) fn forward(&mut self, outgoing: OutgoingMessage) {
        let sender = outgoing.sender.to_bits();
        if is_departure(&outgoing) {
            let had_proxy = self.proxied_clients.remove(&sender);
            if had_proxy {
                self.queue(UplinkItem::ClientLeft { client: sender });
            }
            return;
        }
        self.last_message_number += 1;
        let number = self.last_message_number;
        let bytes = outgoing.message.len() + RING_OVERHEAD_BYTES;
        self.in_flight.insert(number, InFlight { ticket: outgoing.ticket, bytes });
        self.in_flight_bytes += bytes;
        self.proxied_clients.insert(sender);
        self.queue(UplinkItem::Message(ForwardedMessage {
            number,
            sender,
            sender_name: outgoing.sender_name.to_string(),
            read_ns: self.clock.backend_time_ns(outgoing.read_ns),
            message: outgoing.message.into(),
        }));
    }

    /// Notes that the outcome of message `number` has come. Returns the message's ticket, if its
    /// sender is waiting.
    pub(super) fn complete(&mut self, number: u64) -> Option<RequestTicket> {
        let InFlight { ticket, bytes } = self.in_flight.remove(&number)?;
        self.in_flight_bytes -= bytes;
        ticket
    }

    /// Sends the queued items as one packet.
    pub(super) fn flush(&mut self) {
        if !self.queued.is_empty() {
            let packet = self.stream.pack(&self.queued);
            self.send(packet);
            self.queued.clear();
        }
    }

    /// Asks for the backend's time, if that is due. A ping also shows that the mirror is alive.
    pub(super) fn ping_if_due(&mut self, now_ns: u64) {
        if now_ns >= self.last_ping_ns + PING_PERIOD_NS {
            self.last_ping_ns = now_ns;
            let ping = UplinkItem::Ping { mirror_sent_ns: now_ns, clock: self.clock.aged(now_ns) };
            let packet = self.stream.pack(&[ping]);
            self.send(packet);
        }
    }

    fn send(&self, packet: Vec<u8>) {
        let put = self.session.put(self.key.as_str(), packet);
        // A packet that cannot be sent leaves a gap in the stream, which the backend sees.
        let _ = put.congestion_control(CongestionControl::Block).express(true).wait();
    }
}
