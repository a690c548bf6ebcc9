//! The clients that act on the backend's bus for those of one mirror.
//!
//! Each client of a mirror that sends gets a proxy, with a client slot of its own. So the loop
//! treats it as it does any other client, and releases its controls when that slot is left.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use ironbird_bus::replica::BusTap;
use ironbird_bus::{BulkKind, BusName, Client, ClientId, JournalEntry, JournalEvent};
use ironbird_world::message::{
    AttributeConflict, Disagreement, MAX_MESSAGE_BYTES, Message, Outcome, Packet, TakeSnapshot,
};
use serde_bytes::ByteBuf;

use crate::wire::items::{ForwardedMessage, WireEvent};

/// On a mirror, a client of another host is known by its slot at the backend with this bit set. No
/// bus has a slot with so high a number.
const OTHER_HOST_BIT: u8 = 64;

struct Proxy {
    /// The id of the real client, on the mirror's bus.
    mirror_id: ClientId,
    /// The id of the proxy, on the backend's bus.
    backend_id: ClientId,
    /// The proxy's client. It is `None` from when the real client has left until the loop has
    /// consumed the notice of that.
    client: Option<Client>,
    /// The uplink's numbers of the relayed messages that the loop has not consumed yet.
    unconsumed: VecDeque<u64>,
}

#[derive(Default)]
pub(super) struct Proxies {
    proxies: Vec<Proxy>,
    /// The frames that took the first and the last unanswered request of these clients for a snapshot.
    /// Snapshots are large, and so go only to a mirror that has asked for one.
    snapshot_requests: Option<RangeInclusive<u64>>,
}

fn is_snapshot_request(message: &[u8]) -> bool {
    Packet::parse(message).is_ok_and(|packet| packet.name() == TakeSnapshot::NAME)
}

impl Proxies {
    /// Hands the loop a message from the mirror. If its sender has no proxy yet, one is attached
    /// under `proxy_name`. The error is the outcome with which the message is refused.
    pub(super) fn relay(
        &mut self,
        bus: &BusName,
        proxy_name: &str,
        forwarded: &ForwardedMessage,
    ) -> Result<(), Outcome> {
        let proxy = self.find_or_attach(bus, ClientId::from_bits(forwarded.sender), proxy_name)?;
        let is_relayed = proxy.client.as_ref().is_some_and(|client| {
            BusTap::relay_message(client, forwarded.read_ns, &forwarded.message)
        });
        if !is_relayed {
            return Err(Outcome::NoRoom);
        }
        proxy.unconsumed.push_back(forwarded.number);
        Ok(())
    }

    fn find_or_attach(
        &mut self,
        bus: &BusName,
        mirror_id: ClientId,
        name: &str,
    ) -> Result<&mut Proxy, Outcome> {
        let is_match = |proxy: &Proxy| proxy.mirror_id == mirror_id && proxy.client.is_some();
        if let Some(index) = self.proxies.iter().position(is_match) {
            return Ok(&mut self.proxies[index]);
        }
        let mut client = Client::attach(bus).map_err(|_| Outcome::NoSeat)?;
        client.introduce(name);
        let index = self.proxies.len();
        self.proxies.push(Proxy {
            mirror_id,
            backend_id: client.id(),
            client: Some(client),
            unconsumed: VecDeque::new(),
        });
        Ok(&mut self.proxies[index])
    }

    /// Frees the client slot of the proxy for a client that has left the mirror.
    pub(super) fn detach(&mut self, mirror_id: ClientId) {
        for proxy in &mut self.proxies {
            if proxy.mirror_id == mirror_id {
                proxy.client = None;
            }
        }
    }

    /// Translates an event of the backend's journal for the mirror. Returns `None` if the mirror
    /// does not need it. `reader` is any client of the backend's bus.
    pub(super) fn translate_event(
        &mut self,
        entry: &JournalEntry<'_>,
        reader: &Client,
    ) -> Option<WireEvent> {
        // A snapshot of an earlier frame may still be coming.
        let is_snapshot_wanted =
            self.snapshot_requests.as_ref().is_some_and(|frames| entry.frame >= *frames.start());
        match entry.event {
            JournalEvent::Consumed { sender, read_ns, outcome, message } => {
                let is_from_proxy = self.index_of(sender).is_some();
                if is_from_proxy && outcome == Outcome::Applied && is_snapshot_request(message) {
                    self.note_snapshot_request(entry.frame);
                }
                self.translate_consumed(sender, read_ns, outcome, message)
            }
            JournalEvent::Raised { to, message } => {
                let is_for_another_host = to.is_some_and(|id| self.index_of(id).is_none());
                if is_for_another_host {
                    return None;
                }
                Some(WireEvent::Raised {
                    to: to.map(|id| self.id_on_mirror(id).to_bits()),
                    message: self.translate_slots_in(message),
                })
            }
            JournalEvent::BulkLogged { kind: BulkKind::SwarmState, range }
                if is_snapshot_wanted =>
            {
                Some(WireEvent::SwarmState(reader.read_bulk_log(*range)?.into()))
            }
            JournalEvent::Chunk { kind: BulkKind::Snapshot, is_last, bytes }
                if is_snapshot_wanted =>
            {
                if is_last {
                    self.note_snapshot_sent(entry.frame);
                }
                Some(WireEvent::SnapshotChunk { is_last, bytes: ByteBuf::from(bytes) })
            }
            _ => None,
        }
    }

    fn note_snapshot_request(&mut self, frame: u64) {
        let first = self.snapshot_requests.as_ref().map_or(frame, |frames| *frames.start());
        self.snapshot_requests = Some(first..=frame);
    }

    /// A snapshot of `frame` answers the requests up to that frame.
    fn note_snapshot_sent(&mut self, frame: u64) {
        let unanswered = self.snapshot_requests.take().map(|frames| frame + 1..=*frames.end());
        self.snapshot_requests = unanswered.filter(|frames| !frames.is_empty());
    }

    fn translate_consumed(
        &mut self,
        backend_id: ClientId,
        read_ns: u64,
        outcome: Outcome,
        message: &[u8],
    ) -> Option<WireEvent> {
        let sender = self.id_on_mirror(backend_id).to_bits();
        let number = match self.index_of(backend_id) {
            Some(index) => self.note_consumed(index),
            // The frames already show all that a tracked message says.
            None if outcome == Outcome::Tracked => return None,
            None => None,
        };
        let message = ByteBuf::from(message);
        Some(WireEvent::Consumed { sender, read_ns, outcome: outcome as u8, message, number })
    }

    /// Notes that the loop has consumed a message from the proxy at `index`. Returns the uplink's
    /// number for that message.
    fn note_consumed(&mut self, index: usize) -> Option<u64> {
        let Some(number) = self.proxies[index].unconsumed.pop_front() else {
            // The only message from a proxy that was not relayed is the notice that it has left.
            self.proxies.remove(index);
            return None;
        };
        Some(number)
    }

    fn index_of(&self, backend_id: ClientId) -> Option<usize> {
        self.proxies.iter().position(|proxy| proxy.backend_id == backend_id)
    }

    /// The id by which the mirror knows a client of the backend's bus.
    fn id_on_mirror(&self, backend_id: ClientId) -> ClientId {
        match self.index_of(backend_id) {
            Some(index) => self.proxies[index].mirror_id,
            None if backend_id == ClientId::LOOP => backend_id,
            None => ClientId::from_bits(backend_id.to_bits() | u16::from(OTHER_HOST_BIT)),
        }
    }

    /// The number by which the mirror knows a client slot of the backend's bus.
    fn slot_on_mirror(&self, backend_slot: u8) -> u8 {
        match self.proxies.iter().find(|proxy| proxy.backend_id.seat() == backend_slot) {
            Some(proxy) => proxy.mirror_id.seat(),
            None => backend_slot | OTHER_HOST_BIT,
        }
    }

    /// Two of the loop's messages name client slots in their fields, and are rewritten with the
    /// mirror's numbers. Any other message is copied as it is.
    fn translate_slots_in(&self, message: &[u8]) -> ByteBuf {
        let mut buffer = [0; MAX_MESSAGE_BYTES];
        let translated = Packet::parse(message).and_then(|packet| {
            if let Ok(mut disagreement) = packet.decode::<Disagreement>() {
                disagreement.seat = self.slot_on_mirror(disagreement.seat);
                return disagreement.encode(&mut buffer);
            }
            let mut conflict: AttributeConflict = packet.decode()?;
            conflict.owner = self.slot_on_mirror(conflict.owner);
            conflict.writer = self.slot_on_mirror(conflict.writer);
            conflict.encode(&mut buffer)
        });
        ByteBuf::from(translated.unwrap_or(message))
    }
}
