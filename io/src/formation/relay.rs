//! Takes to the nodes what the hub's loop has left to them, and brings back their answers.

use std::time::Duration;

use ironbird_bus::{Client, Event, JournalReader, Link, monotonic_ns};
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AddWaypoint, Answer, ClearRoute, FormationOrder, Joystick, MAX_MESSAGE_BYTES, Message, Motion,
    Outcome, Packet, SetApproach, SetLocation, SetProperty, Steer,
};

use super::commands::{Commands, Purpose, Settled};
use super::notes::{NodeAnswer, NodeCommand};
use super::peer::Peer;

/// The simulation's properties that every node has as the hub does.
const SHARED: [&str; 5] =
    ["frozen", "wind.from_deg", "wind.speed_mps", "wind.gust_mps", "wind.turbulence_mps"];
/// Enough for a loop that is just starting, and less than the hub waits for a node.
const LOOP_TIMEOUT: Duration = Duration::from_secs(1);

/// The hub's side.
#[derive(Default)]
pub(super) struct Relay {
    journal: Option<JournalReader>,
    pub(super) commands: Commands,
    /// The values of [`SHARED`] as the nodes were last told them.
    shared: Option<[f64; SHARED.len()]>,
    /// Each formation's name and its followers.
    formations: Vec<(String, Vec<EntityId>)>,
}

fn set_sim(property: &str, value: f64) -> Vec<u8> {
    let message = SetProperty { entity: EntityId::SIM, property: Text::clipped(property), value };
    message.encode(&mut [0; MAX_MESSAGE_BYTES]).map(<[u8]>::to_vec).unwrap_or_default()
}

fn shared_values(client: &mut Client) -> Option<[f64; SHARED.len()]> {
    let directory = client.directory().ok()?;
    let frame = client.frame().ok()?;
    Some(SHARED.map(|name| {
        directory.of(EntityId::SIM, name).and_then(|own| frame.value(own)).unwrap_or(0.0)
    }))
}

impl Relay {
    pub(super) fn new(formations: Vec<(String, Vec<EntityId>)>) -> Self {
        Self { formations, ..Self::default() }
    }

    pub(super) fn start(&mut self, client: &Client) {
        self.journal = client.journal().ok();
    }

    /// Tells a node that has just come how the run stands.
    pub(super) fn greet(&mut self, peer: usize) {
        for (name, value) in SHARED.into_iter().zip(self.shared.into_iter().flatten()) {
            self.commands.add(
                &set_sim(name, value),
                Purpose::KeepingUp,
                vec![peer],
                monotonic_ns(),
            );
        }
    }

    fn subject(formations: &[(String, Vec<EntityId>)], packet: &Packet<'_>) -> Option<EntityId> {
        let Ok(Steer { formation, member, .. }) = packet.decode() else { return packet.entity() };
        let (_, followers) =
            formations.iter().find(|(name, _)| formation.is_none_or(|own| own.as_str() == name))?;
        followers.get((member as usize).checked_sub(1)?).copied()
    }

    /// Takes what the loop has done since the last call. Gives the orders that it has raised.
    pub(super) fn follow_loop(
        &mut self,
        client: &mut Client,
        peers: &[Peer],
    ) -> Vec<FormationOrder> {
        let now_ns = monotonic_ns();
        let obeying = || (0..peers.len()).filter(|&rank| peers[rank].obeys()).collect::<Vec<_>>();
        let mut orders = Vec::new();
        while let Some(entry) = self.journal.as_mut().and_then(JournalReader::read) {
            let (message, outcome) = match entry.event {
                Event::Consumed { message, outcome, .. } => (message, Some(outcome)),
                Event::Raised { message, .. } => (message, None),
                _ => continue,
            };
            let Ok(packet) = Packet::parse(message) else { continue };
            if outcome.is_none() {
                orders.extend(packet.decode().ok());
            }
            if outcome != Some(Outcome::Forwarded) {
                continue;
            }
            match (Self::subject(&self.formations, &packet), packet.decode::<Joystick>()) {
                // A switch may flip the property, so only its result can be passed on.
                (Some(EntityId::SIM), Ok(input)) => {
                    let is_reset = input.function.as_str() == "reset" && input.repeat != Some(true);
                    let is_press = input.value != 0.0 || input.motion == Some(Motion::Toggle);
                    if is_reset && is_press {
                        self.commands.add(
                            &set_sim("reset", 1.0),
                            Purpose::KeepingUp,
                            obeying(),
                            now_ns,
                        );
                    }
                    self.commands.add(message, Purpose::ForAll, Vec::new(), now_ns);
                }
                (Some(EntityId::SIM), Err(_)) => {
                    self.commands.add(message, Purpose::ForAll, obeying(), now_ns)
                }
                (Some(uav), _) => {
                    let owner = peers.iter().position(|peer| peer.party.uavs.contains(&uav));
                    self.commands.add(
                        message,
                        Purpose::ForUav,
                        owner.into_iter().collect(),
                        now_ns,
                    );
                }
                (None, _) => {}
            }
        }

        // Whatever has changed them: a client, a switch, an event or a wait for the cockpit.
        if let Some(values) = shared_values(client) {
            let before = self.shared.replace(values).unwrap_or(values);
            for rank in (0..SHARED.len()).filter(|&rank| values[rank] != before[rank]) {
                self.commands.add(
                    &set_sim(SHARED[rank], values[rank]),
                    Purpose::KeepingUp,
                    obeying(),
                    now_ns,
                );
            }
        }
        orders
    }

    /// Answers the clients whose commands have been settled.
    pub(super) fn answer(&mut self, link: &mut Link) {
        for Settled { wire, purpose, outcome } in self.commands.settled(monotonic_ns()) {
            let is_done = outcome.refusal().is_none();
            let mut sent = Ok(());
            if purpose == Purpose::ForUav && is_done {
                sent = link.client.send_encoded(&wire, LOOP_TIMEOUT);
            }
            if purpose != Purpose::KeepingUp {
                sent = sent.and(link.client.send_input(
                    &Answer::to(&wire, outcome),
                    monotonic_ns(),
                    LOOP_TIMEOUT,
                ));
            } else if !is_done {
                link.count("unanswered");
            }
            if sent.is_err() {
                link.count("undelivered");
            }
        }
    }
}

/// A node's side.
#[derive(Default)]
pub(super) struct Obedience {
    /// For when the hub repeats its command.
    last: Option<NodeAnswer>,
}

impl Obedience {
    /// `uavs` are the node's own.
    pub(super) fn carry_out(
        &mut self,
        command: &NodeCommand,
        uavs: &[EntityId],
        client: &Client,
    ) -> NodeAnswer {
        if let Some(last) = self.last.clone().filter(|last| last.number == command.number) {
            return last;
        }
        // A packet is not authenticated, so it can do no more than the hub has cause to ask.
        let is_ours = |packet: Packet<'_>| match packet.name() {
            Steer::NAME => true,
            SetProperty::NAME if packet.entity() == Some(EntityId::SIM) => true,
            SetProperty::NAME
            | SetLocation::NAME
            | SetApproach::NAME
            | AddWaypoint::NAME
            | ClearRoute::NAME => packet.entity().is_some_and(|entity| uavs.contains(&entity)),
            _ => false,
        };
        let wire = hex::decode(command.hex.as_str())
            .ok()
            .filter(|wire| Packet::parse(wire).is_ok_and(is_ours));
        let outcome = wire.map_or(Outcome::Malformed, |wire| {
            client.request_encoded(&wire, LOOP_TIMEOUT).unwrap_or(Outcome::NodeSilent)
        });
        self.last.insert(NodeAnswer { number: command.number, outcome }).clone()
    }
}
