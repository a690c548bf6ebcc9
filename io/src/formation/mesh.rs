//! The connection of one party: its socket, and what it does in each turn.

use std::net::SocketAddr;
use std::time::Duration;

use indexmap::IndexMap;
use ironbird_bus::{Connection, Link, monotonic_ns};
use ironbird_world::Text;
use ironbird_world::config::KeyError;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::{
    FormationOrder, MAX_MESSAGE_BYTES, Message, NodeCounts, Packet, SetExternal, SetLocation,
    SetProperty, SetState,
};
use tracing::{info, warn};

use super::command_executor::CommandExecutor;
use super::command_queue::DueCommand;
use super::config::{HubConfig, NodeConfig};
use super::control_messages::{MESSAGE_PREFIX, NodeAnswer, NodeCommand, NodeStatus};
use super::origin::Origin;
use super::party::{ANY_PORT, Party, resolve_parties};
use super::peer::Peer;
use super::relay::{FormationMembers, Relay};
use super::state_encoder::StateEncoder;
use crate::Wiring;
use crate::readiness::is_readable;
use crate::udp::{self, RetryingSocket};

/// Nodes report to the hub the properties of their UAVs that start with this, such as the battery.
const RESOURCES_PREFIX: &str = "resources.";
/// Orders are passed on between waits, so the waits are short.
const MAX_WAIT_NS: u64 = 2_000_000;
const HOUSEKEEPING_PERIOD_NS: u64 = 200_000_000;
const MAX_READS_PER_TURN: usize = 256;
const SEND_TIMEOUT: Duration = Duration::from_millis(20);
/// This is a byte more than any party sends, so that a longer datagram is not cut to a right
/// length.
const RECEIVE_BUFFER_BYTES: usize = 8193;

/// The peers that a datagram is for.
#[derive(Clone, Copy)]
enum Recipients {
    All,
    Hub,
    OwnerOf(EntityId),
    At(SocketAddr),
}

impl Recipients {
    fn include(self, party: &Party) -> bool {
        match self {
            Self::All => true,
            Self::Hub => party.is_hub(),
            Self::OwnerOf(uav) => party.uavs.contains(&uav),
            Self::At(address) => party.address == address,
        }
    }
}

/// The connection of the hub, or of one node, to all the other parties.
pub struct Mesh {
    local: Party,
    encoder: StateEncoder,
    peers: Vec<Peer>,
    period_ns: u64,
    origin: Origin,
    socket: RetryingSocket,
    /// Only the hub has a relay.
    relay: Option<Relay>,
    executor: CommandExecutor,
    /// The status that this party sent last.
    status: Option<NodeStatus>,
    next_send_ns: u64,
    next_housekeeping_ns: u64,
}

fn send_to_loop(link: &mut Link, message: &impl Message) {
    if link.client.send_input(message, monotonic_ns(), SEND_TIMEOUT).is_err() {
        link.count("undelivered");
    }
}

fn now_ms() -> f64 {
    monotonic_ns() as f64 / 1e6
}

/// Gives the loop the counts of a peer's packets, if that peer is a node.
fn report_counts(link: &mut Link, peer: &Peer) {
    let Some(name) = &peer.party.name else { return };
    let counts = &peer.counts;
    let median_p99_and_max_ms = [0.5, 0.99, 1.0].map(|fraction| counts.delay_quantile_ms(fraction));
    let message = NodeCounts {
        node: Text::clipped(name),
        live: peer.is_live(),
        received: counts.received,
        lost: counts.lost,
        reordered: counts.reordered,
        errors: counts.errors,
        restarts: counts.restarts,
        latency_ms: median_p99_and_max_ms.into(),
        is_flight_computer: Some(peer.is_flight_computer(now_ms())),
    };
    send_to_loop(link, &message);
}

/// The status of a party with these UAVs. A UAV that has been removed is `None`.
fn status_of(uavs: &[Option<&EntityState>], has_crashed: impl Fn(EntityId) -> bool) -> NodeStatus {
    let mut status = NodeStatus { crashed: 0, removed: 0 };
    for (index, uav) in uavs.iter().enumerate() {
        match uav {
            None => status.removed |= 1 << index,
            Some(entity) if has_crashed(entity.id) => status.crashed |= 1 << index,
            Some(_) => {}
        }
    }
    status
}

/// Being placed anew is what ends a wreck. The UAV's next state then says where it is.
fn restore_wreck(entity: EntityId) -> SetLocation {
    SetLocation {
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
    }
}

impl Mesh {
    /// Makes the connection of the node called `node_name`, or else of the hub, which flies the
    /// entities `hub_uavs`. An error's key is a path from the top of the scenario.
    pub fn new(
        node_name: Option<&str>,
        hub: &HubConfig,
        hub_uavs: &[String],
        nodes: &IndexMap<String, NodeConfig>,
        formations: &[FormationMembers],
        wiring: &Wiring,
    ) -> Result<Self, KeyError> {
        let mut parties = resolve_parties(hub, hub_uavs, nodes, wiring)?;
        let local_index =
            parties.iter().position(|party| party.name.as_deref() == node_name).unwrap_or(0);
        let local = parties.remove(local_index);
        if let Some(name) = node_name
            && local.address.port() == ANY_PORT
        {
            let error = KeyError::at("address", "to be run by `ironbird node`, it needs a port");
            return Err(error.within(&["node", name]));
        }
        Ok(Self {
            encoder: StateEncoder::new(local.protocol, local_index as u16 + 1),
            relay: if local.is_hub() { Some(Relay::new(formations.into())) } else { None },
            local,
            peers: parties.into_iter().map(|party| Peer::new(party, hub.rate_hz)).collect(),
            period_ns: (1e9 / hub.rate_hz) as u64,
            origin: Origin::default(),
            socket: RetryingSocket::default(),
            executor: CommandExecutor::default(),
            status: None,
            next_send_ns: 0,
            next_housekeeping_ns: 0,
        })
    }

    fn send_datagram(&self, link: &mut Link, datagram: &[u8], recipients: Recipients) {
        for Peer { party, .. } in &self.peers {
            if party.address.port() == ANY_PORT || !recipients.include(party) {
                continue;
            }
            let is_sent = self
                .socket
                .get()
                .is_some_and(|socket| socket.send_to(datagram, party.address).is_ok());
            if !is_sent {
                link.count("unsent");
            }
        }
    }

    fn send_message(&self, link: &mut Link, message: &impl Message, recipients: Recipients) {
        if let Ok(wire) = message.encode(&mut [0; MAX_MESSAGE_BYTES]) {
            self.send_datagram(link, &[MESSAGE_PREFIX, wire].concat(), recipients);
        }
    }

    /// Sends the newest frame's states, unless they have been sent, and the status if it has
    /// changed.
    fn send_states(&mut self, link: &mut Link) {
        let Ok(directory) = link.client.directory() else { return };
        let Ok(frame) = link.client.frame() else { return };
        // The draft from before frame 0 has no time.
        if frame.info.sequence <= 1 {
            return;
        }
        let uavs: Vec<_> = self.local.uavs.iter().map(|&id| frame.entity(id)).collect();
        let crashed = |id| frame.value(directory.of(id, "crashed")?);
        let status = status_of(&uavs, |id| crashed(id) == Some(1.0));
        let datagrams = self.encoder.encode(&uavs, self.origin, frame.info.deadline_ns);
        if self.status.as_ref() != Some(&status) {
            self.send_message(link, &status, Recipients::All);
            self.status = Some(status);
        }
        for datagram in datagrams {
            self.send_datagram(link, &datagram, Recipients::All);
        }
    }

    /// On the hub, passes on what the loop has ordered or forwarded, and the nodes' answers.
    fn relay_commands(&mut self, link: &mut Link) {
        let Some(relay) = &mut self.relay else { return };
        let orders = relay.follow_loop(&mut link.client, &self.peers);
        let commands = relay.commands.take_due(monotonic_ns());
        relay.answer_clients(link);
        for order in orders {
            self.send_message(link, &order, Recipients::OwnerOf(order.entity));
        }
        for DueCommand { peer_index, command } in commands {
            let address = self.peers[peer_index].party.address;
            self.send_message(link, &command, Recipients::At(address));
        }
    }

    /// Sends the hub what this party's UAVs have left of fuel, charge and the like.
    fn send_resources(&self, link: &mut Link) {
        let Ok(directory) = link.client.directory() else { return };
        let Ok(frame) = link.client.frame() else { return };
        let mut resources = Vec::new();
        for property in self.local.uavs.iter().flat_map(|&id| directory.all_of(id)) {
            if property.info.name.as_str().starts_with(RESOURCES_PREFIX)
                && let Some(value) = frame.value(property)
            {
                resources.push(SetProperty {
                    entity: property.entity,
                    property: property.info.name,
                    value,
                });
            }
        }
        for resource in &resources {
            self.send_message(link, resource, Recipients::Hub);
        }
    }

    fn do_housekeeping(&mut self, link: &mut Link) {
        let address = self.local.address;
        self.socket.ensure_open(
            || format!("{}: listening on {address}", self.local.title()),
            || udp::open_receiver(address, None),
        );
        self.socket.report_to(link);
        for peer in &self.peers {
            report_counts(link, peer);
        }
        if let Some(status) = &self.status {
            self.send_message(link, status, Recipients::All);
        }
        self.send_resources(link);
    }

    fn receive_waiting_datagrams(&mut self, link: &mut Link) {
        let mut buffer = [0; RECEIVE_BUFFER_BYTES];
        for _ in 0..MAX_READS_PER_TURN {
            let Some(socket) = self.socket.get() else { return };
            let Ok((length, source)) = socket.recv_from(&mut buffer) else { return };
            self.receive_datagram(link, &buffer[..length], source);
        }
    }

    fn find_peer(&self, source: SocketAddr) -> Option<usize> {
        let with_port = |port| {
            let address = SocketAddr::new(source.ip(), port);
            self.peers.iter().position(|peer| peer.party.address == address)
        };
        with_port(source.port()).or_else(|| with_port(ANY_PORT))
    }

    fn receive_datagram(&mut self, link: &mut Link, datagram: &[u8], source: SocketAddr) {
        let Some(peer_index) = self.find_peer(source) else {
            if link.count("strangers") == 1 {
                warn!(
                    "packets come from {source}, which is no node's `address`. They are ignored and counted"
                );
            }
            return;
        };
        // A compact packet may start with the prefix by chance, so the rest is tried as states.
        if let Some(wire) = datagram.strip_prefix(MESSAGE_PREFIX)
            && let Ok(packet) = Packet::parse(wire)
            && self.receive_message(link, peer_index, &packet)
        {
            return;
        }
        self.receive_states(link, peer_index, datagram);
    }

    /// Acts on a message, and returns false if this party does not accept it from that peer.
    fn receive_message(&mut self, link: &mut Link, peer_index: usize, packet: &Packet<'_>) -> bool {
        let sender = &self.peers[peer_index].party;
        if sender.is_hub()
            && let Ok(order) = packet.decode::<FormationOrder>()
        {
            send_to_loop(link, &order);
        } else if let Ok(resource) = packet.decode::<SetProperty>()
            && sender.uavs.contains(&resource.entity)
            && resource.property.as_str().starts_with(RESOURCES_PREFIX)
        {
            send_to_loop(link, &resource);
        } else if sender.is_hub()
            && let Ok(command) = packet.decode::<NodeCommand>()
        {
            let answer = self.executor.execute(&command, &self.local.uavs, &link.client);
            self.send_message(link, &answer, Recipients::Hub);
        } else if let Some(relay) = &mut self.relay
            && let Ok(answer) = packet.decode::<NodeAnswer>()
        {
            relay.commands.receive_answer(peer_index, answer);
        } else if let Ok(status) = packet.decode::<NodeStatus>() {
            self.receive_status(link, peer_index, status);
        } else {
            return false;
        }
        true
    }

    fn receive_status(&mut self, link: &mut Link, peer_index: usize, status: NodeStatus) {
        let changes = self.peers[peer_index].receive_status(status, now_ms());
        for wreck in changes.crashed {
            send_to_loop(link, &SetState { crashed: Some(true), ..wreck.to_message() });
        }
        for entity in changes.restored {
            send_to_loop(link, &restore_wreck(entity));
        }
        if changes.has_joined
            && let Some(relay) = &mut self.relay
        {
            relay.synchronise_new_node(peer_index);
        }
    }

    fn receive_states(&mut self, link: &mut Link, peer_index: usize, datagram: &[u8]) {
        let peer = &mut self.peers[peer_index];
        let was_flying = peer.is_flying();
        let had_received = peer.counts.received > 0;
        let had_errors = peer.counts.errors > 0;
        for update in peer.receive_states(datagram, self.origin, now_ms()) {
            send_to_loop(link, &update.to_message());
        }
        if peer.is_flying() && !was_flying {
            // Whoever reads the line below may send the node a command at once, so the loop must
            // already know that it is live.
            report_counts(link, peer);
            info!("{} is heard", peer.party.title());
        }
        if peer.counts.received > 0 && !had_received {
            link.make_good(&peer.party.title());
        }
        if peer.counts.errors > 0 && !had_errors {
            warn!(
                "{} has sent {} bytes that are not the plausible states of its {} UAVs. Such packets are ignored and counted; check the node's `uavs` and `protocol`",
                peer.party.title(),
                datagram.len(),
                peer.party.uavs.len()
            );
        }
    }

    fn hold_silent_uavs(&mut self, link: &mut Link) {
        for peer in &mut self.peers {
            let held = peer.expire(now_ms());
            if held.iter().any(|update| peer.expects_states_of(update.entity)) {
                let title = peer.party.title();
                warn!("{title} has gone silent; its last good state is held");
                if self.local.is_hub() {
                    let why =
                        format!("{title} went silent, so its UAVs were not watched throughout");
                    link.fall_short(&title, &why);
                }
            }
            for update in held {
                send_to_loop(link, &update.to_message());
            }
        }
    }
}

impl Connection for Mesh {
    fn start(&mut self, link: &mut Link) {
        self.origin = Origin::at(&link.client.setting());
        for &entity in self.peers.iter().flat_map(|peer| &peer.party.uavs) {
            send_to_loop(link, &SetExternal { entity, external: true });
        }
        if let Some(relay) = &mut self.relay {
            relay.start(&link.client);
            for peer in &self.peers {
                let title = peer.party.title();
                link.fall_short(&title, &format!("{title} was never heard"));
            }
        }
        self.do_housekeeping(link);
    }

    fn turn(&mut self, link: &mut Link) {
        let now_ns = monotonic_ns();
        if now_ns >= self.next_send_ns {
            self.next_send_ns = (now_ns + 1).next_multiple_of(self.period_ns);
            self.send_states(link);
        }
        self.relay_commands(link);
        if now_ns >= self.next_housekeeping_ns {
            self.next_housekeeping_ns = now_ns + HOUSEKEEPING_PERIOD_NS;
            self.do_housekeeping(link);
        }

        let until_send_ns = self.next_send_ns.saturating_sub(monotonic_ns());
        let timeout = Duration::from_nanos(until_send_ns.min(MAX_WAIT_NS));
        let Some(socket) = self.socket.get() else {
            std::thread::sleep(timeout);
            return;
        };
        if is_readable(socket, timeout) {
            self.receive_waiting_datagrams(link);
        }
        self.hold_silent_uavs(link);
    }
}
