//! On the hub, passes to the nodes what the loop has forwarded, and brings back their answers.

use ironbird_bus::{Client, JournalEvent, JournalReader, Link, monotonic_ns};
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    Answer, EntityChanged, FormationOrder, Joystick, MAX_MESSAGE_BYTES, Message, Motion, Outcome,
    Packet, SetDetails, SetProperty, Steer,
};

use super::command_executor::LOOP_TIMEOUT;
use super::command_queue::{CommandQueue, FinishedCommand, Purpose};
use super::peer::Peer;

/// The simulation's properties that have the same values on every node as on the hub.
const SHARED_PROPERTIES: [&str; 5] =
    ["frozen", "wind.from_deg", "wind.speed_mps", "wind.gust_mps", "wind.turbulence_mps"];

type SharedValues = [f64; SHARED_PROPERTIES.len()];

/// A formation's followers, by which the hub finds the UAV that a command steers.
#[derive(Clone, Debug)]
pub struct FormationMembers {
    /// The formation's name.
    pub name: String,
    /// The followers in the scenario's order. The first is member 1.
    pub followers: Vec<EntityId>,
}

#[derive(Default)]
pub(super) struct Relay {
    journal: Option<JournalReader>,
    pub(super) commands: CommandQueue,
    /// The values of [`SHARED_PROPERTIES`] that the nodes were last sent.
    shared_values: Option<SharedValues>,
    formations: Vec<FormationMembers>,
}

/// Encodes the message that sets one of the simulation's properties.
fn encode_set_property(property: &str, value: f64) -> Vec<u8> {
    let message = SetProperty { entity: EntityId::SIM, property: Text::clipped(property), value };
    message.encode(&mut [0; MAX_MESSAGE_BYTES]).map(<[u8]>::to_vec).unwrap_or_default()
}

fn read_shared_values(client: &mut Client) -> Option<SharedValues> {
    let directory = client.directory().ok()?;
    let frame = client.frame().ok()?;
    Some(SHARED_PROPERTIES.map(|name| {
        directory.of(EntityId::SIM, name).and_then(|property| frame.value(property)).unwrap_or(0.0)
    }))
}

/// The indices of the peers that accept commands.
fn commandable(peers: &[Peer]) -> Vec<usize> {
    (0..peers.len()).filter(|&index| peers[index].accepts_commands()).collect()
}

/// The entity that a message is about.
fn subject_of(packet: &Packet<'_>, formations: &[FormationMembers]) -> Option<EntityId> {
    let Ok(steer) = packet.decode::<Steer>() else { return packet.entity() };
    let formation = formations
        .iter()
        .find(|formation| steer.formation.is_none_or(|name| name.as_str() == formation.name))?;
    let follower_index = (steer.member as usize).checked_sub(1)?;
    formation.followers.get(follower_index).copied()
}

fn presses_reset(input: &Joystick) -> bool {
    let is_reset = input.function.as_str() == "reset" && input.repeat != Some(true);
    let is_press = input.value != 0.0 || input.motion == Some(Motion::Toggle);
    is_reset && is_press
}

/// Queues a message that the loop has forwarded, for the nodes that it concerns.
fn queue_forwarded(
    commands: &mut CommandQueue,
    packet: &Packet<'_>,
    subject: EntityId,
    peers: &[Peer],
    now_ns: u64,
) {
    let wire = packet.bytes();
    if subject != EntityId::SIM {
        let owner = peers.iter().position(|peer| peer.party.uavs.contains(&subject));
        commands.push(wire, Purpose::UavRequest, owner.as_slice().to_vec(), now_ns);
    } else if let Ok(input) = packet.decode::<Joystick>() {
        // A switch may flip its property, so only its result can be passed on. The input itself
        // goes to no node, and is queued only so that its sender is answered.
        if presses_reset(&input) {
            let reset = encode_set_property("reset", 1.0);
            commands.push(&reset, Purpose::Synchronisation, commandable(peers), now_ns);
        }
        commands.push(wire, Purpose::RunRequest, Vec::new(), now_ns);
    } else {
        commands.push(wire, Purpose::RunRequest, commandable(peers), now_ns);
    }
}

/// Detonations reach only the hub, so it tells each node of the damage that its UAVs have taken.
fn queue_damage(commands: &mut CommandQueue, change: &EntityChanged, peers: &[Peer], now_ns: u64) {
    let EntityChanged { entity, damage, .. } = *change;
    let is_owner = |peer: &Peer| peer.party.uavs.contains(&entity) && peer.accepts_commands();
    let details = SetDetails { entity, display_name: None, parent: None, damage: Some(damage) };
    if let Some(owner) = peers.iter().position(is_owner)
        && let Ok(wire) = details.encode(&mut [0; MAX_MESSAGE_BYTES])
    {
        commands.push(wire, Purpose::Synchronisation, vec![owner], now_ns);
    }
}

impl Relay {
    pub(super) fn new(formations: Vec<FormationMembers>) -> Self {
        Self { formations, ..Self::default() }
    }

    pub(super) fn start(&mut self, client: &Client) {
        self.journal = client.journal().ok();
    }

    /// Sends the shared properties to a node that has just joined.
    pub(super) fn synchronise_new_node(&mut self, peer_index: usize) {
        let Some(values) = self.shared_values else { return };
        for (name, value) in SHARED_PROPERTIES.into_iter().zip(values) {
            let wire = encode_set_property(name, value);
            self.commands.push(&wire, Purpose::Synchronisation, vec![peer_index], monotonic_ns());
        }
    }

    /// Queues commands for what the loop has done since the last call, and returns the formation
    /// orders that the loop has raised.
    pub(super) fn follow_loop(
        &mut self,
        client: &mut Client,
        peers: &[Peer],
    ) -> Vec<FormationOrder> {
        let now_ns = monotonic_ns();
        let mut orders = Vec::new();
        while let Some(entry) = self.journal.as_mut().and_then(JournalReader::read) {
            match entry.event {
                JournalEvent::Raised { message, .. } => {
                    let Ok(packet) = Packet::parse(message) else { continue };
                    if let Ok(order) = packet.decode() {
                        orders.push(order);
                    } else if let Ok(change) = packet.decode() {
                        queue_damage(&mut self.commands, &change, peers, now_ns);
                    }
                }
                JournalEvent::Consumed { message, outcome: Outcome::Forwarded, .. } => {
                    if let Ok(packet) = Packet::parse(message)
                        && let Some(subject) = subject_of(&packet, &self.formations)
                    {
                        queue_forwarded(&mut self.commands, &packet, subject, peers, now_ns);
                    }
                }
                _ => {}
            }
        }
        self.queue_changed_properties(client, peers, now_ns);
        orders
    }

    /// Changes are found by comparing values, since a client, a switch, an event or a wait for the
    /// cockpit may have made them.
    fn queue_changed_properties(&mut self, client: &mut Client, peers: &[Peer], now_ns: u64) {
        let Some(values) = read_shared_values(client) else { return };
        let previous = self.shared_values.replace(values).unwrap_or(values);
        for (index, name) in SHARED_PROPERTIES.into_iter().enumerate() {
            if values[index] != previous[index] {
                let wire = encode_set_property(name, values[index]);
                self.commands.push(&wire, Purpose::Synchronisation, commandable(peers), now_ns);
            }
        }
    }

    /// Answers the clients whose commands have finished.
    pub(super) fn answer_clients(&mut self, link: &mut Link) {
        for FinishedCommand { wire, purpose, outcome } in
            self.commands.take_finished(monotonic_ns())
        {
            let was_carried_out = outcome.refusal().is_none();
            if purpose == Purpose::Synchronisation {
                if !was_carried_out {
                    link.count("unanswered");
                }
                continue;
            }
            let mut is_delivered = true;
            if purpose == Purpose::UavRequest && was_carried_out {
                is_delivered = link.client.send_encoded(&wire, LOOP_TIMEOUT).is_ok();
            }
            let answer = Answer::to(&wire, outcome);
            is_delivered &= link.client.send_input(&answer, monotonic_ns(), LOOP_TIMEOUT).is_ok();
            if !is_delivered {
                link.count("undelivered");
            }
        }
    }
}
