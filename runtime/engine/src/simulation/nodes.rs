//! The hub's nodes: what has been heard of each, and which commands are theirs to carry out.

use ironbird_bus::ClientId;
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AddWaypoint, ClearRoute, Joystick, Message, NodeCounts, Outcome, Packet, RemoveEntity,
    RestoreSnapshot, SetApproach, SetLocation, SetProperty, Steer,
};
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::swarm::GroupName;

use super::Simulation;
use super::formations::group_name;

const COUNTS: [(&str, Kind, &str, &str); 9] = [
    ("live", Kind::Bool, "", "Its states are arriving"),
    ("received", Kind::Integer, "", "Good packets"),
    ("lost", Kind::Integer, "", "Packets that never came"),
    ("reordered", Kind::Integer, "", "Packets that came after a later one, or twice"),
    ("errors", Kind::Integer, "", "Packets of a wrong length, or with an implausible value"),
    ("restarts", Kind::Integer, "", "How often its sender has started again"),
    ("latency_ms", Kind::Float, "ms", "The median delay, above the least seen"),
    ("latency_p99_ms", Kind::Float, "ms", "The 99th percentile of the same"),
    ("latency_max_ms", Kind::Float, "ms", "The most of the same"),
];
/// The slot after the counts says whether it is a flight computer.
const SLOTS: usize = COUNTS.len() + 1;

/// One `[node.NAME]`.
pub(super) struct Node {
    name: GroupName,
    /// Of its first property.
    slot: usize,
    /// What it flies. Only the hub lists any.
    uavs: Vec<EntityId>,
    /// In this run. It is no part of what is simulated.
    first_heard_s: Option<f64>,
}

/// What nodes have to do with a message.
pub(super) enum NodesPart {
    None,
    /// The loop acts on it, and so must they.
    Too,
    /// The loop does not act on it, and this is its outcome there.
    Instead(Outcome),
}

impl Node {
    fn is_live(&self, values: &[f64]) -> bool {
        !self.uavs.is_empty() && values[self.slot] != 0.0
    }

    fn is_flight_computer(&self, values: &[f64]) -> bool {
        values[self.slot + COUNTS.len()] != 0.0
    }
}

impl Simulation {
    /// Adds a `[node.NAME]`, before the run. On the hub, `uavs` are those that it flies.
    pub fn add_node(&mut self, name: &str, uavs: Vec<EntityId>) -> Result<(), KeyError> {
        let name = group_name(name)?;
        let slot = self.grow_board(|properties| {
            for (count, kind, unit, about) in COUNTS {
                let info = PropertyInfo::new(&format!("node.{name}.{count}"), kind, unit, about);
                properties.push_unless_declared(info);
            }
            properties.reserve(&format!("node.{name}.is_flight_computer"), 1).end - SLOTS
        });
        self.nodes.push(Node { name, slot, uavs, first_heard_s: None });
        Ok(())
    }

    pub(super) fn count_node(&mut self, counts: &NodeCounts) -> Result<Outcome, Outcome> {
        let &NodeCounts { live, received, lost, reordered, errors, restarts, latency_ms, .. } =
            counts;
        let time_s = self.frame as f64 / f64::from(self.rate_hz);
        let node = self
            .nodes
            .iter_mut()
            .find(|node| node.name == counts.node)
            .ok_or(Outcome::NoSuchTarget)?;
        node.first_heard_s = node.first_heard_s.or(live.then_some(time_s));
        let whole =
            [live.into(), received, lost, reordered, errors, restarts].map(|count| count as f64);
        let is_flight_computer = f64::from(counts.is_flight_computer == Some(true));
        let all = whole.into_iter().chain(latency_ms.to_array()).chain([is_flight_computer]);
        for (slot, value) in (node.slot..).zip(all) {
            // A reset does not change what has been heard.
            self.board.values[slot] = value;
            self.board.initial[slot] = value;
        }
        Ok(Outcome::Tracked)
    }

    /// For a run that is flown on from a recording, which has heard nothing yet.
    pub(super) fn forget_nodes(&mut self) {
        for node in &mut self.nodes {
            node.first_heard_s = None;
            self.board.values[node.slot..][..SLOTS].fill(0.0);
            self.board.initial[node.slot..][..SLOTS].fill(0.0);
        }
    }

    /// The scenario's events are not forwarded, since each node runs them too.
    pub(super) fn part_of_nodes(&self, sender: ClientId, packet: &Packet<'_>) -> NodesPart {
        if self.nodes.is_empty() || sender == ClientId::LOOP {
            return NodesPart::None;
        }
        let values = &self.board.values;
        let mut live = self.nodes.iter().filter(|node| node.is_live(values));
        match packet.name() {
            RestoreSnapshot::NAME if live.next().is_some() => {
                NodesPart::Instead(Outcome::NodesAreFlying)
            }
            SetProperty::NAME | Joystick::NAME if packet.entity() == Some(EntityId::SIM) => {
                if !self.changes_every_flight(packet) || live.clone().next().is_none() {
                    NodesPart::None
                } else if live.any(|node| node.is_flight_computer(values)) {
                    NodesPart::Instead(Outcome::NodeCannotObey)
                } else {
                    NodesPart::Too
                }
            }
            SetProperty::NAME
            | SetLocation::NAME
            | SetApproach::NAME
            | AddWaypoint::NAME
            | ClearRoute::NAME => self.part_of_owner(sender, packet.entity()),
            RemoveEntity::NAME => match self.part_of_owner(sender, packet.entity()) {
                NodesPart::Instead(Outcome::Forwarded) => NodesPart::Instead(Outcome::OnANode),
                _ => NodesPart::None,
            },
            Steer::NAME => {
                let member = packet.decode().ok().and_then(|request| self.steered_entity(&request));
                self.part_of_owner(sender, member)
            }
            // A stream of inputs is not passed on, as a node could not tell when its device is lost.
            Joystick::NAME => match self.part_of_owner(sender, packet.entity()) {
                NodesPart::None => NodesPart::None,
                _ => NodesPart::Instead(Outcome::NotOwner),
            },
            _ => NodesPart::None,
        }
    }

    /// Whether a message to `sim` freezes, steps or resets the run, or changes its wind.
    fn changes_every_flight(&self, packet: &Packet<'_>) -> bool {
        let is_shared =
            |first_level: &str| ["frozen", "step", "reset", "wind"].contains(&first_level);
        if let Ok(SetProperty { property, value, .. }) = packet.decode() {
            let name = property.as_str();
            // To fly on is never refused.
            let has_flight_computer =
                self.nodes.iter().any(|node| node.is_flight_computer(&self.board.values));
            let is_unfreezing = name == "frozen" && value == 0.0 && has_flight_computer;
            is_shared(name.split('.').next().unwrap_or(name))
                && self.value(name) != Some(value)
                && !is_unfreezing
        } else if let Ok(Joystick { group, function, .. }) = packet.decode() {
            let first_level = if group.as_str().is_empty() { function } else { group };
            is_shared(first_level.as_str()) && !self.is_frozen()
        } else {
            false
        }
    }

    /// Why an event for `entity` is not carried out, if that is for a node which cannot.
    pub(super) fn refusal_of_node(&self, entity: Option<EntityId>) -> Option<Outcome> {
        match self.part_of_owner(ClientId::LOOP, entity) {
            // A node that starts with its hub may not have been heard yet.
            NodesPart::Instead(Outcome::NodeSilent) if self.frame < self.rate_hz.into() => None,
            NodesPart::Instead(outcome) if outcome.refusal().is_some() => Some(outcome),
            _ => None,
        }
    }

    /// The connection that hears a node owns its UAVs. It repeats a command here once the node has
    /// carried that out.
    fn part_of_owner(&self, sender: ClientId, entity: Option<EntityId>) -> NodesPart {
        let flown = entity.and_then(|id| {
            let node = self.nodes.iter().find(|node| node.uavs.contains(&id))?;
            Some((node, self.entities[self.place_of(id)?].external?))
        });
        let values = &self.board.values;
        match flown {
            None => NodesPart::None,
            Some((_, external)) if external.owner == Some(sender) => NodesPart::None,
            Some((node, _)) if !node.is_live(values) => NodesPart::Instead(Outcome::NodeSilent),
            Some((node, _)) if node.is_flight_computer(values) => {
                NodesPart::Instead(Outcome::NodeCannotObey)
            }
            Some(_) => NodesPart::Instead(Outcome::Forwarded),
        }
    }

    /// Each node's name, and its properties by their last levels.
    pub fn nodes(
        &self,
    ) -> impl Iterator<Item = (&str, serde_json::Map<String, serde_json::Value>)> {
        self.nodes.iter().map(|node| {
            let each = COUNTS.into_iter().zip(&self.board.values[node.slot..]);
            let counts = each.map(|((count, kind, ..), &value)| {
                (count.into(), PropertyInfo::new("", kind, "", "").to_json(value))
            });
            let first_heard = ("first_heard_s".into(), node.first_heard_s.into());
            (node.name.as_str(), counts.chain([first_heard]).collect())
        })
    }
}
