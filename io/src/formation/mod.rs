//! The link between the nodes of a formation and their hub.
//!
//! Every party has one UDP socket, and sends its own UAVs' states to all the others. So neighbours
//! hear each other without the hub. To each, the others' UAVs are vehicles that an outside model moves.

mod beacon;
mod compact;
mod config;
mod estimate;
mod peer;
mod sequence;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::sync::mpsc;
use std::time::Duration;

use beacon::Beacon;
use config::Party;
pub use config::{HubConfig, NodeConfig};
use indexmap::IndexMap;
use ironbird_bus::{Client, Connection, Delivery, Link, monotonic_ns};
use ironbird_world::Text;
use ironbird_world::config::KeyError;
use ironbird_world::message::{
    FormationOrder, Handling, MAX_MESSAGE_BYTES, Message, NodeCounts, Packet, SetExternal,
    SetProperty,
};
use ironbird_world::settings::Site;
use ironbird_world::wgs84::Geodetic;
use peer::{Origin, Peer, state_message};
use tracing::{info, warn};

use crate::Wiring;
use crate::readiness::is_readable;
use crate::udp::{self, Port};

/// What starts a datagram that holds a message: an order from the hub, or what a node's battery has left.
const NOTE: &[u8] = b"IRBD";
const RESOURCES: &str = "resources.";
/// Orders are passed on between waits, so these are short.
const LONGEST_WAIT_NS: u64 = 2_000_000;
const CHORES_NS: u64 = 200_000_000;
const MOST_READS: usize = 256;
const PATIENCE: Duration = Duration::from_millis(20);

/// One party's end of it.
pub struct Mesh {
    own: Party,
    beacon: Beacon,
    peers: Vec<Peer>,
    period_ns: u64,
    origin: Origin,
    port: Port,
    orders: (mpsc::Sender<FormationOrder>, mpsc::Receiver<FormationOrder>),
    send_ns: u64,
    chores_ns: u64,
}

fn tell(link: &mut Link, message: &impl Message) {
    if link.client.send_input(message, monotonic_ns(), PATIENCE).is_err() {
        link.count("undelivered");
    }
}

fn now_ms() -> f64 {
    monotonic_ns() as f64 / 1e6
}

impl Mesh {
    /// For the node called `own`, or else for the hub, which flies the entities `at_hub`. The keys of
    /// its errors are the scenario's.
    pub fn new(
        own: Option<&str>,
        (hub, at_hub): (&HubConfig, &[&str]),
        nodes: &IndexMap<String, NodeConfig>,
        wiring: &Wiring,
    ) -> Result<Self, KeyError> {
        let mut parties = config::parties(hub, at_hub, nodes, wiring)?;
        let rank = parties.iter().position(|party| party.name.as_deref() == own).unwrap_or(0);
        if let Some(name) = own.filter(|_| parties[rank].address.port() == 0) {
            return Err(KeyError::at("address", "to be run by `ironbird node`, it needs a port")
                .within(&["node", name]));
        }
        let own = parties.remove(rank);
        Ok(Self {
            beacon: Beacon::new(own.protocol, rank as u16 + 1),
            own,
            peers: parties.into_iter().map(|party| Peer::new(party, hub.rate_hz)).collect(),
            period_ns: (1e9 / hub.rate_hz) as u64,
            origin: Origin::default(),
            port: Port::default(),
            orders: mpsc::channel(),
            send_ns: 0,
            chores_ns: 0,
        })
    }

    fn send(&self, link: &mut Link, datagram: &[u8], is_for: impl Fn(&Party) -> bool) {
        for party in self
            .peers
            .iter()
            .map(|peer| &peer.party)
            .filter(|party| party.address.port() != 0 && is_for(party))
        {
            if self
                .port
                .socket
                .as_ref()
                .is_none_or(|socket| socket.send_to(datagram, party.address).is_err())
            {
                link.count("unsent");
            }
        }
    }

    fn send_note(&self, link: &mut Link, message: &impl Message, is_for: impl Fn(&Party) -> bool) {
        if let Ok(bytes) = message.encode(&mut [0; MAX_MESSAGE_BYTES]) {
            self.send(link, &[NOTE, bytes].concat(), is_for);
        }
    }

    /// Of the newest frame, unless that has been sent.
    fn datagrams(&mut self, client: &mut Client) -> Option<Vec<Vec<u8>>> {
        let frame = client.frame().ok()?;
        let own: Vec<_> = self.own.uavs.iter().map(|&id| frame.entity(id)).collect();
        self.beacon.datagrams(&own, self.origin, frame.info.deadline_ns)
    }

    fn hear(&mut self, link: &mut Link, datagram: &[u8], source: SocketAddr) {
        let at = |port| {
            self.peers
                .iter()
                .position(|peer| peer.party.address == SocketAddr::new(source.ip(), port))
        };
        let Some(peer) = at(source.port()).or(at(0)).map(|rank| &mut self.peers[rank]) else {
            if link.count("strangers") == 1 {
                warn!("packets come from {source}, which is no node's `address`; such are counted");
            }
            return;
        };
        let note = datagram.strip_prefix(NOTE).and_then(|bytes| Packet::parse(bytes).ok());
        if let Some(order) = note
            .and_then(|note| note.decode::<FormationOrder>().ok())
            .filter(|_| peer.party.name.is_none())
        {
            return tell(link, &order);
        }
        let is_its_own = |left: &SetProperty| {
            peer.party.uavs.contains(&left.entity) && left.property.as_str().starts_with(RESOURCES)
        };
        if let Some(left) = note.and_then(|note| note.decode().ok()).filter(is_its_own) {
            return tell(link, &left);
        }
        let (was_live, had_errors) = (peer.is_live(), peer.counts.errors > 0);
        peer.hear(datagram, self.origin, now_ms())
            .into_iter()
            .for_each(|news| tell(link, &state_message(news)));
        if peer.is_live() && !was_live {
            info!("{} is heard", peer.party.title());
        }
        if peer.counts.errors > 0 && !had_errors {
            let (title, bytes, uavs) = (peer.party.title(), datagram.len(), peer.party.uavs.len());
            warn!(
                "{title} has sent {bytes} bytes that are not the plausible states of its {uavs} UAVs; such are counted"
            );
        }
    }

    fn do_chores(&mut self, link: &mut Link) {
        let at = self.own.address;
        self.port.tend(
            || format!("{}: listening on {at}", self.own.title()),
            || udp::listener(at, None),
        );
        for (peer, name) in
            self.peers.iter().filter_map(|peer| Some((peer, peer.party.name.as_ref()?)))
        {
            let sequence::Counts { received, lost, reordered, errors, restarts, .. } = peer.counts;
            let (node, live, latency_ms) =
                (Text::clipped(name), peer.is_live(), peer.counts.latency_ms().into());
            tell(
                link,
                &NodeCounts { node, live, received, lost, reordered, errors, restarts, latency_ms },
            );
        }
        let (Ok(directory), Ok(frame)) = (link.client.directory(), link.client.frame()) else {
            return;
        };
        let own = self
            .own
            .uavs
            .iter()
            .flat_map(|&id| directory.all_of(id))
            .filter(|own| own.info.name.as_str().starts_with(RESOURCES));
        let left: Vec<_> = own
            .filter_map(|own| {
                Some(SetProperty {
                    entity: own.entity,
                    property: own.info.name,
                    value: frame.value(own)?,
                })
            })
            .collect();
        left.iter().for_each(|left| self.send_note(link, left, |party| party.name.is_none()));
    }
}

impl Connection for Mesh {
    fn start(&mut self, link: &mut Link) {
        let Site { latitude_deg, longitude_deg, elevation_m, geoid_height_m, .. } =
            link.client.setting();
        let origin =
            Geodetic::from_degrees(latitude_deg, longitude_deg, elevation_m + geoid_height_m);
        self.origin = Origin { ecef_m: origin.to_ecef(), ecef_from_ned: origin.ecef_from_ned() };
        for &entity in self.peers.iter().flat_map(|peer| &peer.party.uavs) {
            tell(link, &SetExternal { entity, external: true });
        }
        let orders = self.orders.0.clone();
        let pass_on = move |_: &Client, delivery: &Delivery<'_>| {
            if let Ok(order) = delivery.packet.decode() {
                let _ = orders.send(order);
            }
            Handling::Ignored
        };
        let _ =
            self.own.name.is_none().then(|| link.client.subscribe(FormationOrder::NAME, pass_on));
        self.do_chores(link);
    }

    fn turn(&mut self, link: &mut Link) {
        let now_ns = monotonic_ns();
        if now_ns >= self.send_ns {
            self.send_ns = (now_ns + 1).next_multiple_of(self.period_ns);
            self.datagrams(&mut link.client)
                .iter()
                .flatten()
                .for_each(|datagram| self.send(link, datagram, |_| true));
        }
        for order in self.orders.1.try_iter() {
            self.send_note(link, &order, |party| party.uavs.contains(&order.entity));
        }
        if now_ns >= self.chores_ns {
            self.chores_ns = now_ns + CHORES_NS;
            self.do_chores(link);
        }
        let timeout =
            Duration::from_nanos(self.send_ns.saturating_sub(monotonic_ns()).min(LONGEST_WAIT_NS));
        let Some(socket) = self.port.socket.take() else { return std::thread::sleep(timeout) };
        // One byte more than any party sends, so that a longer datagram is not taken for a right one.
        let mut buffer = [0; 8193];
        for _ in 0..MOST_READS * usize::from(is_readable(&socket, timeout)) {
            let Ok((length, source)) = socket.recv_from(&mut buffer) else { break };
            self.hear(link, &buffer[..length], source);
        }
        self.port.socket = Some(socket);
        for peer in &mut self.peers {
            let silent = peer.silent(now_ms());
            (!silent.is_empty()).then(|| {
                warn!("{} has gone silent; its last good state is held", peer.party.title())
            });
            silent.into_iter().for_each(|news| tell(link, &state_message(news)));
        }
    }
}
