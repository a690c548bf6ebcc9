//! IEEE 1278.1, both ways. Versions 5 to 7 are received, and 6 or 7 is sent.

mod application;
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
mod pace;
mod parts;
pub(crate) mod plain;
mod presence;
mod receiver;
mod roster;
mod shots;
mod survey;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::sync::mpsc;
use std::time::Duration;

pub use application::Application;
use cause::Cause;
pub use cause::{CAUSES, Tally};
pub use config::Config;
use content::{Event, Happening};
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
use crate::udp::{self, Listener, Port};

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
    application: Application,
    port: Port<Listener>,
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
fn read(listener: &Listener, buffer: &mut [u8], receiver: &mut Receiver, config: &Config) -> usize {
    let one = |_| {
        let (length, source) = listener.receive(buffer)?;
        receiver.hear(config, &buffer[..length], source, monotonic_ns());
        Some(())
    };
    (0..MOST_READS).map_while(one).count()
}

fn count_overflows(listener: &Listener, receiver: &mut Receiver) {
    let counted = receiver.tally.ignored.get(Cause::Overflow.name()).copied().unwrap_or(0);
    let all = listener.overflows();
    if all > counted {
        receiver.ignore(Cause::Overflow, all - counted);
    }
}

/// What a replay sends of an event. It shows what happened, and asks nothing of a live simulator.
fn for_replay(config: &Config, event: Event) -> Option<Event> {
    match event.what {
        Happening::Order { .. } | Happening::Data { is_set: true, .. } => None,
        // The target's owner would take the hit.
        Happening::Shot(_) if !config.is_own(event.to) => Some(Event { to: [0; 3], ..event }),
        _ => Some(event),
    }
}

impl Exercise {
    /// Checks the section. The sockets are opened when the run starts.
    pub fn new(config: Config, wiring: &Wiring) -> Result<Self, KeyError> {
        config.check()?;
        let listen =
            config.listen.as_deref().map(|text| udp::address("listen", text)).transpose()?;
        let outbound = Outbound::new(config.destinations()?, wiring.dis.clone());
        Ok(Self {
            config,
            listen: listen.filter(|_| !wiring.is_replay),
            is_replay: wiring.is_replay,
            application: wiring.dis.clone(),
            port: Port::default(),
            buffer: vec![0; 1 << 16],
            receiver: Receiver::new(wiring.remote_entities as usize),
            inbound: Inbound::new(wiring.remote_entities as usize),
            outbound,
            news: mpsc::channel(),
            look_ns: 0,
            chores_ns: 0,
            published: None,
            counted: Counts::new(),
        })
    }

    fn open(&mut self, link: &Link) {
        if let Some(at) = self.listen {
            self.port.listen("DIS", at, self.config.interface.as_deref());
            self.port.report_to(link);
        }
        self.outbound.open(&self.config, &self.application, link);
        self.receiver.own_ports = self.application.ports();
    }

    fn take_news(&mut self, client: &mut Client) {
        for bytes in self.news.1.try_iter() {
            let Ok(packet) = Packet::parse(&bytes) else { continue };
            if let Ok(EntityDiscovered { entity, name, .. }) = packet.decode() {
                if let Some(address) = address_in(name.as_str()) {
                    self.inbound.presence.insert(address, entity);
                }
            } else if let Ok(EntityRemoved { entity, name }) = packet.decode() {
                self.inbound.forget(entity, address_in(name.as_str()));
            } else if let Some(event) = self.outbound.event_for(&self.config, &packet, client) {
                let event =
                    if self.is_replay { for_replay(&self.config, event) } else { Some(event) };
                let Some(event) = event else { continue };
                self.outbound.tell(&self.config, &event);
                if let Happening::Order { stop, .. } = event.what {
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

    fn do_chores(&mut self, link: &mut Link, now_ns: u64) {
        self.open(link);
        let client = &mut link.client;
        self.outbound.share_data(&self.config, client, now_ns);
        if let Some(listener) = &self.port.socket {
            count_overflows(listener, &mut self.receiver);
            Survey::counts_of(&self.receiver).publish(&mut self.published, client);
        }
        if self.listen.is_some() {
            self.tend_roster(client, now_ns);
        }
    }

    /// Keeps the roster and the loop in step.
    fn tend_roster(&mut self, client: &mut Client, now_ns: u64) {
        if let Ok(frame) = client.frame() {
            self.inbound.presence.reconcile(frame.entities);
        }
        client.let_go();
        let never_shown = self.receiver.roster.sweep(now_ns);
        if never_shown > 0 {
            self.receiver.ignore(Cause::OverCap, never_shown as u64);
        }
        for address in self.inbound.presence.take_unanswered(now_ns) {
            self.receiver.roster.resend(address);
        }
        // Another connection may have brought some of them into the loop.
        self.receiver.roster.retry_waiting(usize::MAX);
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
        let Some(listener) = &self.port.socket else { return std::thread::sleep(timeout) };
        let is_busy = self.receiver.roster.has_pending() || !self.receiver.events.is_empty();
        if listener.wait(if is_busy { BREATH } else { timeout }) {
            read(listener, &mut self.buffer, &mut self.receiver, &self.config);
        }
    }
}

impl Connection for Exercise {
    fn start(&mut self, link: &mut Link) {
        self.application.add_client(link.client.id());
        self.do_chores(link, monotonic_ns());
        for pattern in ["simulation.*", SetData::NAME, EntityDiscovered::NAME, EntityRemoved::NAME]
        {
            let news = self.news.0.clone();
            let application = self.application.clone();
            let is_replay = self.is_replay;
            let handler = move |_: &Client, delivery: &Delivery<'_>| {
                // What came in over any of the run's DIS connections is not sent out as its own.
                if is_replay || !application.has_client(delivery.sender) {
                    let _ = news.send(delivery.packet.bytes().to_vec());
                }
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
            if self.outbound.is_open() {
                client.shown(Stage::InputToPacket);
            }
        }
        self.take_news(client);
        client.let_go();
        if now_ns >= self.chores_ns {
            self.chores_ns = now_ns + CHORES_NS;
            self.do_chores(link, now_ns);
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
        if let Some(listener) = &self.port.socket {
            count_overflows(listener, &mut self.receiver);
        }
        self.count(link);
    }
}
