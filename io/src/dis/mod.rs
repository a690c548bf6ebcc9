//! IEEE 1278.1, versions 6 and 7, both ways.

mod cause;
mod clock;
mod config;
mod content;
mod datums;
mod decode;
mod encode;
mod herald;
mod inbound;
mod outbound;
mod parts;
pub(crate) mod plain;
mod receiver;
mod roster;
mod shots;
mod survey;
#[cfg(test)]
mod tests;

use std::net::{SocketAddr, UdpSocket};
use std::sync::mpsc;
use std::time::Duration;

use cause::Cause;
pub use cause::{CAUSES, Tally};
pub use config::Config;
use content::Happening;
use inbound::Inbound;
use ironbird_bus::{Client, Connection, Counts, Delivery, Link, monotonic_ns};
use ironbird_world::Text;
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    EntityDiscovered, EntityRemoved, Handling, Message, Packet, SetData, SetProperty,
};
use ironbird_world::remote::address_in;
use ironbird_world::stage::Stage;
use outbound::Outbound;
use receiver::Receiver;
pub use survey::{Seen, Survey, Surveyor};

use crate::Wiring;
use crate::readiness::is_readable;
use crate::udp::{self, Port};

/// Datagrams read in one turn, so that a flood does not keep the run's own entities from going out.
const MOST_READS: usize = 512;
/// Between reads while there is traffic. Being woken for each datagram would cost more than reading it.
const BREATH: Duration = Duration::from_micros(500);
const LONGEST_WAIT_NS: u64 = 20_000_000;
const CHORES_NS: u64 = 200_000_000;

/// The run's part in an exercise.
pub struct Exercise {
    config: Config,
    listen: Option<SocketAddr>,
    is_replay: bool,
    port: Port,
    buffer: Vec<u8>,
    receiver: Receiver,
    inbound: Inbound,
    outbound: Outbound,
    /// Messages from the client's handlers. They are taken after each dispatch, which the journal bounds.
    news: (mpsc::Sender<Vec<u8>>, mpsc::Receiver<Vec<u8>>),
    look_ns: u64,
    chores_ns: u64,
    published: Option<Survey>,
    counted: Counts,
}

/// Reads what is waiting, and gives how many datagrams that was.
fn read(socket: &UdpSocket, buffer: &mut [u8], receiver: &mut Receiver, config: &Config) -> usize {
    let one = |_| {
        let (length, source) = socket.recv_from(buffer).ok()?;
        receiver.hear(config, &buffer[..length], source, monotonic_ns());
        Some(())
    };
    (0..MOST_READS).map_while(one).count()
}

fn count_overflows(socket: &UdpSocket, receiver: &mut Receiver) {
    let counted = receiver.tally.ignored.get(Cause::Overflow.name()).copied().unwrap_or(0);
    if let Some(all) = udp::overflows(socket).filter(|&all| all > counted) {
        receiver.ignore(Cause::Overflow, all - counted);
    }
}

impl Exercise {
    /// Checks the section. The sockets are opened when the run starts.
    pub fn new(config: Config, wiring: &Wiring) -> Result<Self, KeyError> {
        config.check()?;
        let listen =
            config.listen.as_deref().map(|text| udp::address("listen", text)).transpose()?;
        let send = config.send.as_deref().or(listen.is_none().then_some("127.0.0.1:3000"));
        let mut outbound = Outbound::default();
        outbound.to = send.map(|text| udp::address("send", text)).transpose()?;
        Ok(Self {
            config,
            listen: listen.filter(|_| !wiring.is_replay),
            is_replay: wiring.is_replay,
            port: Port::default(),
            buffer: vec![0; 1 << 16],
            receiver: Receiver::new(wiring.remote_entities as usize),
            inbound: Inbound::default(),
            outbound,
            news: mpsc::channel(),
            look_ns: 0,
            chores_ns: 0,
            published: None,
            counted: Counts::new(),
        })
    }

    fn open(&mut self) {
        let (on, ttl) = (self.config.interface.as_deref(), self.config.ttl);
        if let Some(at) = self.listen {
            self.port.tend(|| format!("DIS: listening on {at}"), || udp::listener(at, on));
        }
        if let Some(to) = self.outbound.to {
            self.outbound
                .port
                .tend(|| format!("DIS: sending to {to}"), || udp::sender(to, on, ttl));
        }
        let local = self.outbound.port.socket.as_ref().and_then(|socket| socket.local_addr().ok());
        self.receiver.own_port = local.map(|local| local.port());
    }

    fn take_news(&mut self, client: &mut Client) {
        for bytes in self.news.1.try_iter() {
            let Ok(packet) = Packet::parse(&bytes) else { continue };
            if let Ok(EntityDiscovered { entity, name, .. }) = packet.decode() {
                self.inbound.ids.extend(address_in(name.as_str()).map(|address| (address, entity)));
            } else if let Ok(EntityRemoved { entity, name }) = packet.decode() {
                self.inbound.forget(entity, address_in(name.as_str()));
            } else if let Some(event) = self.outbound.event_for(&self.config, &packet, client) {
                self.outbound.tell(&self.config, &event);
                // To freeze a replay would be to pause it.
                if let (Happening::Order { stop, .. }, false) = (event.what, self.is_replay) {
                    self.inbound.order = Some((0, stop.is_some()));
                }
            }
        }
        if let Some((_, is_stop)) =
            self.inbound.order.take_if(|(at_ns, _)| *at_ns <= clock::utc_ns() && client.has_room())
        {
            let _ = client.send(&SetProperty {
                entity: EntityId::SIM,
                property: Text::clipped("frozen"),
                value: is_stop.into(),
            });
        }
    }

    fn do_chores(&mut self, client: &Client, now_ns: u64) {
        self.open();
        self.receiver.roster.sweep(now_ns);
        self.outbound.share_data(&self.config, client, now_ns);
        if let Some(socket) = &self.port.socket {
            count_overflows(socket, &mut self.receiver);
            Survey::counts_of(&self.receiver).publish(&mut self.published, client);
        }
    }

    /// Brings the link's counts up to its own.
    fn count(&mut self, link: &mut Link) {
        let Tally { accepted, ignored, .. } = &self.receiver.tally;
        let ignored = CAUSES.iter().filter_map(|&(name, _)| Some((name, *ignored.get(name)?)));
        // An event that is still queued may yet be ignored, and a link's count cannot fall.
        let settled = *accepted - self.receiver.events.len() as u64;
        let counts = ignored.chain([
            ("accepted", settled),
            ("unsent", self.outbound.unsent),
            ("doubtful_shots", self.outbound.doubtful),
        ]);
        for (name, count) in counts.filter(|count| count.1 > 0) {
            link.count_many(name, count - self.counted.insert(name, count).unwrap_or(0));
        }
    }

    /// Until there is a datagram, or the next look is due.
    fn wait(&mut self) {
        let timeout =
            Duration::from_nanos(self.look_ns.saturating_sub(monotonic_ns()).min(LONGEST_WAIT_NS));
        let Some(socket) = &self.port.socket else { return std::thread::sleep(timeout) };
        let is_busy = self.receiver.roster.has_pending() || !self.receiver.events.is_empty();
        if is_readable(socket, if is_busy { BREATH } else { timeout }) {
            read(socket, &mut self.buffer, &mut self.receiver, &self.config);
        }
    }
}

impl Connection for Exercise {
    fn start(&mut self, link: &mut Link) {
        self.do_chores(&link.client, monotonic_ns());
        for pattern in ["simulation.*", SetData::NAME, EntityDiscovered::NAME, EntityRemoved::NAME]
        {
            let news = self.news.0.clone();
            let handler = move |_: &Client, delivery: &Delivery<'_>| {
                // What this connection itself puts on the bus has no frame yet.
                delivery.frame.map(|_| news.send(delivery.packet.bytes().to_vec()));
                Handling::Ignored
            };
            let _ = link.client.subscribe(pattern, handler);
        }
    }

    fn turn(&mut self, link: &mut Link) {
        // Nothing goes out before the first frame, in which the cockpit's switches are right.
        if self.look_ns == 0 && !link.client.wait(Duration::from_millis(100)) {
            return;
        }
        let (client, now_ns) = (&mut link.client, monotonic_ns());
        if now_ns >= self.look_ns {
            self.look_ns = (self.look_ns + (1e9 / self.config.rate_hz) as u64).max(now_ns + 1);
            self.outbound.look(&self.config, client, false);
            if self.outbound.port.socket.is_some() {
                client.shown(Stage::InputToPacket);
            }
        }
        self.take_news(client);
        client.let_go();
        if now_ns >= self.chores_ns {
            self.chores_ns = now_ns + CHORES_NS;
            self.do_chores(client, now_ns);
            self.count(link);
        }
        let accepted = self.receiver.tally.accepted;
        self.wait();
        let is_few = (1..MOST_READS as u64).contains(&(self.receiver.tally.accepted - accepted));
        self.inbound.deliver(
            &self.config,
            &mut self.receiver,
            &mut self.outbound,
            &link.client,
            monotonic_ns(),
        );
        if is_few {
            std::thread::sleep(BREATH);
        }
    }

    fn stop(&mut self, link: &mut Link) {
        self.take_news(&mut link.client);
        self.outbound.look(&self.config, &mut link.client, true);
        self.port.socket.iter().for_each(|socket| count_overflows(socket, &mut self.receiver));
        self.count(link);
    }
}
