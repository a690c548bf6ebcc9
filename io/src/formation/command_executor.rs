//! Carries out the hub's commands on a node.

use std::time::Duration;

use ironbird_bus::Client;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AddWaypoint, ClearRoute, Message, Outcome, Packet, SetApproach, SetDetails, SetLocation,
    SetProperty, Steer,
};

use super::control_messages::{NodeAnswer, NodeCommand};

/// This is enough for a loop that is just starting, and less than the hub waits for a node.
pub(super) const LOOP_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct CommandExecutor {
    /// The last answer is kept so that a command that the hub repeats is carried out only once.
    last_answer: Option<NodeAnswer>,
}

/// A datagram is not authenticated, so it may do no more than the hub has cause to ask.
fn is_permitted(packet: Packet<'_>, node_uavs: &[EntityId]) -> bool {
    match packet.name() {
        Steer::NAME => true,
        SetProperty::NAME if packet.entity() == Some(EntityId::SIM) => true,
        SetProperty::NAME
        | SetDetails::NAME
        | SetLocation::NAME
        | SetApproach::NAME
        | AddWaypoint::NAME
        | ClearRoute::NAME => packet.entity().is_some_and(|entity| node_uavs.contains(&entity)),
        _ => false,
    }
}

impl CommandExecutor {
    /// Hands a command to this node's loop, and waits for the outcome.
    pub(super) fn execute(
        &mut self,
        command: &NodeCommand,
        node_uavs: &[EntityId],
        client: &Client,
    ) -> NodeAnswer {
        if let Some(answer) = &self.last_answer
            && answer.number == command.number
        {
            return answer.clone();
        }
        let outcome = match hex::decode(command.hex.as_str()) {
            Ok(wire)
                if Packet::parse(&wire).is_ok_and(|packet| is_permitted(packet, node_uavs)) =>
            {
                client.request_encoded(&wire, LOOP_TIMEOUT).unwrap_or(Outcome::NodeSilent)
            }
            _ => Outcome::Malformed,
        };
        let answer = NodeAnswer { number: command.number, outcome };
        self.last_answer = Some(answer.clone());
        answer
    }
}
