//! The link between the nodes of a formation and their hub.
//!
//! Every party has one UDP socket, and sends its own UAVs' states to all the others. So neighbours
//! hear each other without the hub. To each, the others' UAVs are vehicles that an outside model moves.

mod beacon;
mod commands;
mod compact;
mod config;
mod estimate;
mod notes;
mod peer;
mod relay;
mod sequence;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;

use std::time::Duration;

use beacon::Beacon;
use config::Party;
pub use config::{HubConfig, NodeConfig};
use indexmap::IndexMap;
use ironbird_bus::{Connection, Link, monotonic_ns};
use ironbird_world::Text;
use ironbird_world::config::KeyError;
use ironbird_world::entity::{Damage, EntityId};
use ironbird_world::message::{
    FormationOrder, MAX_MESSAGE_BYTES, Message, NodeCounts, Packet, SetExternal, SetLocation,
    SetProperty, SetState,
};
use ironbird_world::settings::Site;
use ironbird_world::wgs84::Geodetic;
use notes::{NOTE, NodeAnswer, NodeCommand, NodeStatus};
use peer::{Origin, Peer, state_message};
use relay::{Obedience, Relay};
use tracing::{info, warn};

use crate::Wiring;
use crate::readiness::is_readable;
use crate::udp::{self, Port};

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
    /// Only the hub has one.
    relay: Option<Relay>,
    obedience: Obedience,
    /// What it last said of itself.
    status: Option<NodeStatus>,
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
    /// its errors are the scenario's. `formations` has each one's name and followers.
    pub fn new(
        own: Option<&str>,
        (hub, at_hub): (&HubConfig, &[&str]),
        nodes: &IndexMap<String, NodeConfig>,
        formations: &[(String, Vec<EntityId>)],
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
            relay: own.name.is_none().then(|| Relay::new(formations.into())),
            own,
            peers: parties.into_iter().map(|party| Peer::new(party, hub.rate_hz)).collect(),
            period_ns: (1e9 / hub.rate_hz) as u64,
            origin: Origin::default(),
            port: Port::default(),
            obedience: Obedience::default(),
            status: None,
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

    /// Sends the newest frame's states, unless that has been done, and its status if that is news.
    fn send_states(&mut self, link: &mut Link) {
        let Ok(frame) = link.client.frame() else { return };
        // The draft from before frame 0 has no time.
        if frame.info.sequence <= 1 {
            return;
        }
        let own: Vec<_> = self.own.uavs.iter().map(|&id| frame.entity(id)).collect();
        let mut status = NodeStatus { crashed: 0, removed: 0 };
        for (index, uav) in own.iter().enumerate() {
            status.crashed |=
                u64::from(uav.is_some_and(|uav| uav.damage() == Damage::Destroyed)) << index;
            status.removed |= u64::from(uav.is_none()) << index;
        }
        let datagrams = self.beacon.datagrams(&own, self.origin, frame.info.deadline_ns);
        if self.status.replace(status.clone()).as_ref() != Some(&status) {
            self.send_note(link, &status, |_| true);
        }
        for datagram in datagrams.into_iter().flatten() {
            self.send(link, &datagram, |_| true);
        }
    }

    fn take_status(&mut self, link: &mut Link, rank: usize, status: NodeStatus) {
        let changes = self.peers[rank].take_status(status, now_ms());
        for (entity, motion) in changes.crashed {
            tell(link, &SetState { crashed: Some(true), ..state_message((entity, motion, false)) });
        }
        for entity in changes.mended {
            // To be placed anew is what ends a wreck. Its next state then says where it is.
            let placed = SetLocation {
                entity,
                latitude_deg: None,
                longitude_deg: None,
                altitude_m: None,
                heading_deg: None,
                pitch_deg: None,
                roll_deg: None,
                airspeed_mps: None,
                trim: None,
                on_ground: None,
            };
            tell(link, &placed);
        }
        if let Some(relay) = self.relay.as_mut().filter(|_| changes.is_new) {
            relay.greet(rank);
        }
    }

    /// False if it is none that this party takes from that peer.
    fn take_note(&mut self, link: &mut Link, rank: usize, note: &Packet<'_>) -> bool {
        let party = &self.peers[rank].party;
        let is_from_hub = party.name.is_none();
        let is_its_own = |left: &SetProperty| {
            party.uavs.contains(&left.entity) && left.property.as_str().starts_with(RESOURCES)
        };
        if let Some(order) = note.decode::<FormationOrder>().ok().filter(|_| is_from_hub) {
            tell(link, &order);
        } else if let Some(left) = note.decode().ok().filter(is_its_own) {
            tell(link, &left);
        } else if let Some(command) = note.decode::<NodeCommand>().ok().filter(|_| is_from_hub) {
            let answer = self.obedience.carry_out(&command, &self.own.uavs, &link.client);
            self.send_note(link, &answer, |party| party.name.is_none());
        } else if let Some((answer, relay)) =
            note.decode::<NodeAnswer>().ok().zip(self.relay.as_mut())
        {
            relay.commands.take_answer(rank, answer);
        } else if let Ok(status) = note.decode() {
            self.take_status(link, rank, status);
        } else {
            return false;
        }
        true
    }

    /// On the hub: passes on what its loop has ordered or forwarded, and the nodes' answers.
    fn relay(&mut self, link: &mut Link) {
        let Some(relay) = &mut self.relay else { return };
        let orders = relay.follow_loop(&mut link.client, &self.peers);
        let commands = relay.commands.due(monotonic_ns());
        relay.answer(link);
        for order in orders {
            self.send_note(link, &order, |party| party.uavs.contains(&order.entity));
        }
        for (rank, command) in commands {
            self.send_note(link, &command, |party| party.address == self.peers[rank].party.address);
        }
    }

    /// Tells the loop what has been heard of a peer, if that is a node.
    fn count(link: &mut Link, peer: &Peer) {
        let Some(name) = &peer.party.name else { return };
        let sequence::Counts { received, lost, reordered, errors, restarts, .. } = peer.counts;
        let counts = NodeCounts {
            node: Text::clipped(name),
            live: peer.is_live(),
            received,
            lost,
            reordered,
            errors,
            restarts,
            latency_ms: peer.counts.latency_ms().into(),
            is_flight_computer: Some(peer.is_flight_computer(now_ms())),
        };
        tell(link, &counts);
    }

    fn hear(&mut self, link: &mut Link, datagram: &[u8], source: SocketAddr) {
        let at = |port| {
            self.peers
                .iter()
                .position(|peer| peer.party.address == SocketAddr::new(source.ip(), port))
        };
        let Some(rank) = at(source.port()).or(at(0)) else {
            if link.count("strangers") == 1 {
                warn!("packets come from {source}, which is no node's `address`; such are counted");
            }
            return;
        };
        let note = datagram.strip_prefix(NOTE).and_then(|bytes| Packet::parse(bytes).ok());
        if note.is_some_and(|note| self.take_note(link, rank, &note)) {
            return;
        }
        let peer = &mut self.peers[rank];
        let was_live = peer.is_flying();
        let was_heard = peer.counts.received > 0;
        let had_errors = peer.counts.errors > 0;
        peer.hear(datagram, self.origin, now_ms())
            .into_iter()
            .for_each(|news| tell(link, &state_message(news)));
        if peer.is_flying() && !was_live {
            // Whoever reads this line may send it a command at once.
            Self::count(link, peer);
            info!("{} is heard", peer.party.title());
        }
        if peer.counts.received > 0 && !was_heard {
            link.make_good(&peer.party.title());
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
        self.port.report_to(link);
        self.peers.iter().for_each(|peer| Self::count(link, peer));
        if let Some(status) = &self.status {
            self.send_note(link, status, |_| true);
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
        if let Some(relay) = &mut self.relay {
            relay.start(&link.client);
            for title in self.peers.iter().map(|peer| peer.party.title()) {
                link.fall_short(&title, &format!("{title} was never heard"));
            }
        }
        self.do_chores(link);
    }

    fn turn(&mut self, link: &mut Link) {
        let now_ns = monotonic_ns();
        if now_ns >= self.send_ns {
            self.send_ns = (now_ns + 1).next_multiple_of(self.period_ns);
            self.send_states(link);
        }
        self.relay(link);
        if now_ns >= self.chores_ns {
            self.chores_ns = now_ns + CHORES_NS;
            self.do_chores(link);
        }
        let timeout =
            Duration::from_nanos(self.send_ns.saturating_sub(monotonic_ns()).min(LONGEST_WAIT_NS));
        let Some(socket) = &self.port.socket else { return std::thread::sleep(timeout) };
        // One byte more than any party sends, so that a longer datagram is not taken for a right one.
        let mut buffer = [0; 8193];
        for _ in 0..MOST_READS * usize::from(is_readable(socket, timeout)) {
            let received = self.port.socket.as_ref().map(|socket| socket.recv_from(&mut buffer));
            let Some(Ok((length, source))) = received else { break };
            self.hear(link, &buffer[..length], source);
        }
        for peer in &mut self.peers {
            let silent = peer.silent(now_ms());
            if silent.iter().any(|&(uav, ..)| peer.is_expected(uav)) {
                let title = peer.party.title();
                warn!("{title} has gone silent; its last good state is held");
                if self.relay.is_some() {
                    link.fall_short(
                        &title,
                        &format!("{title} went silent, so its UAVs were not watched throughout"),
                    );
                }
            }
            silent.into_iter().for_each(|news| tell(link, &state_message(news)));
        }
    }
}
