//! One mirror, as the backend's host knows it. Each of its clients that sends has a seat here, so
//! the loop treats it as it does any other, and lets go of its controls when that seat is left.

use std::collections::VecDeque;
use std::thread::JoinHandle;

use ironbird_bus::replica::Tap;
use ironbird_bus::{Bulk, BusName, Client, ClientId, Entry, Event};
use ironbird_world::message::{
    AttributeConflict, Disagreement, MAX_MESSAGE_BYTES, Message, Outcome, Packet, TakeSnapshot,
};
use serde_bytes::ByteBuf;

use super::outbox::Outbox;
use crate::wire::{News, Stream};

/// On a mirror, a client of another host has its seat at the backend plus this, which no bus has.
const FOREIGN_SEATS: u8 = 64;

struct Proxy {
    /// Who it is on the mirror.
    own: ClientId,
    /// Who it is here.
    id: ClientId,
    /// `None` once it has left, until the loop has heard that.
    client: Option<Client>,
    /// The numbers of its messages that the loop has not taken.
    unanswered: VecDeque<u64>,
}

pub(super) struct Guest {
    pub(super) host: String,
    pub(super) process: u64,
    pub(super) has_control: bool,
    pub(super) stream: Stream,
    pub(super) outbox: Outbox,
    pub(super) sender: JoinHandle<()>,
    pub(super) heard_ns: u64,
    /// It is lost if nothing comes from it by then.
    pub(super) expires_ns: u64,
    /// For its next frame.
    pub(super) news: Vec<(u64, News)>,
    pub(super) settings_taken: u64,
    pub(super) proxies: Proxies,
}

#[derive(Default)]
pub(super) struct Proxies {
    all: Vec<Proxy>,
    /// Snapshots are large, and go only to a mirror that has asked for one.
    wants_snapshot: bool,
}

impl Proxies {
    /// Hands the loop a message of the mirror's client `own`, which is called `name`.
    pub(super) fn relay(
        &mut self,
        bus: &BusName,
        (own, name): (ClientId, &str),
        number: u64,
        read_ns: u64,
        message: &[u8],
    ) -> Result<(), Outcome> {
        let place =
            match self.all.iter().position(|proxy| proxy.own == own && proxy.client.is_some()) {
                Some(place) => place,
                None => {
                    let mut client = Client::attach(bus).map_err(|_| Outcome::NoSeat)?;
                    client.introduce(name);
                    self.all.push(Proxy {
                        own,
                        id: client.id(),
                        client: Some(client),
                        unanswered: VecDeque::new(),
                    });
                    self.all.len() - 1
                }
            };
        let Proxy { client, unanswered, .. } = &mut self.all[place];
        client
            .iter()
            .any(|client| Tap::relay_message(client, read_ns, message))
            .then(|| unanswered.push_back(number))
            .ok_or(Outcome::NoRoom)
    }

    pub(super) fn leave(&mut self, own: ClientId) {
        self.all.iter_mut().filter(|proxy| proxy.own == own).for_each(|proxy| proxy.client = None);
    }

    fn translate(&self, id: ClientId) -> ClientId {
        let foreign = if id == ClientId::LOOP {
            id
        } else {
            ClientId::from_bits(id.to_bits() | u16::from(FOREIGN_SEATS))
        };
        self.all.iter().find(|proxy| proxy.id == id).map_or(foreign, |proxy| proxy.own)
    }

    /// Two of the loop's messages name seats in their fields.
    fn translate_seats(&self, message: &[u8]) -> ByteBuf {
        let seat = |seat| {
            self.all
                .iter()
                .find(|proxy| proxy.id.seat() == seat)
                .map_or(seat | FOREIGN_SEATS, |proxy| proxy.own.seat())
        };
        let mut buffer = [0; MAX_MESSAGE_BYTES];
        let translated =
            Packet::parse(message).and_then(|packet| match packet.decode::<Disagreement>() {
                Ok(news) => Disagreement { seat: seat(news.seat), ..news }.encode(&mut buffer),
                Err(_) => {
                    let AttributeConflict { key, owner, writer } = packet.decode()?;
                    AttributeConflict { key, owner: seat(owner), writer: seat(writer) }
                        .encode(&mut buffer)
                }
            });
        ByteBuf::from(translated.unwrap_or(message))
    }

    /// What the mirror is to hear of an entry of the journal that `reader` has.
    pub(super) fn news(&mut self, entry: &Entry<'_>, reader: &Client) -> Option<News> {
        Some(match entry.event {
            Event::Consumed { sender: id, read_ns, outcome, message } => {
                let (sender, place) = (
                    self.translate(id).to_bits(),
                    self.all.iter().position(|proxy| proxy.id == id),
                );
                let number = place.and_then(|place| self.all[place].unanswered.pop_front());
                match (place, number) {
                    // The one message of its own that it did not send says that it has left.
                    (Some(place), None) => _ = self.all.remove(place),
                    (Some(_), _) => {
                        self.wants_snapshot |= outcome == Outcome::Applied
                            && Packet::parse(message)
                                .is_ok_and(|own| own.name() == TakeSnapshot::NAME);
                    }
                    // The frames have that already.
                    (None, _) if outcome == Outcome::Tracked => return None,
                    (None, _) => {}
                }
                News::Consumed {
                    sender,
                    read_ns,
                    outcome: outcome as u8,
                    message: ByteBuf::from(message),
                    number,
                }
            }
            Event::Raised { to, message }
                if to.is_none_or(|to| self.all.iter().any(|proxy| proxy.id == to)) =>
            {
                News::Raised {
                    to: to.map(|to| self.translate(to).to_bits()),
                    message: self.translate_seats(message),
                }
            }
            Event::Annexed { of: Bulk::SwarmState, place } if self.wants_snapshot => {
                News::SwarmState(reader.annexed(*place)?.into())
            }
            Event::Piece { of: Bulk::Snapshot, remaining, bytes } if self.wants_snapshot => {
                self.wants_snapshot = remaining > 0;
                News::Snapshot { remaining, piece: ByteBuf::from(bytes) }
            }
            _ => return None,
        })
    }
}
