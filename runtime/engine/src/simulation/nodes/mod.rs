//! The hub's nodes: what has been received from each, and which commands are theirs to carry out.
//! A node is another backend, or a flight computer, that flies some of the hub's UAVs.

mod status;

use ironbird_bus::ClientId;
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AddWaypoint, ClearRoute, Joystick, Message, NodeCounts, Outcome, RemoveEntity, RestoreSnapshot,
    SetApproach, SetLocation, SetProperty, Steer,
};
use ironbird_world::swarm::GroupName;
use status::NodeStatus;

use super::clock::Clock;
use super::entities::Entities;
use super::formations::Formations;
use super::formations::config::checked_name;
use super::incoming::{Handled, Incoming};
use super::properties::block::Block;
use super::properties::table::PropertyTable;

/// The first levels of the `sim` properties that change the flight on every node.
const SHARED_PROPERTIES: [&str; 4] = ["frozen", "step", "reset", "wind"];

/// What a run has received from one node.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NodeReport {
    /// The `NAME` of its `[node.NAME]` section.
    pub name: String,
    /// Its properties by the last levels of their names, and `first_heard_s`.
    pub values: serde_json::Map<String, serde_json::Value>,
}

/// Who acts on a message.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Routing {
    /// The loop acts on it, and it is no business of the nodes.
    Loop,
    /// The loop acts on it, and so must the nodes.
    LoopAndNodes,
    /// The loop does not act on it, and gives it this outcome.
    NotLoop(Outcome),
}

/// One `[node.NAME]`.
struct Node {
    name: GroupName,
    status: Block<NodeStatus>,
    /// The entities that the node flies. Only the hub lists any.
    uavs: Vec<EntityId>,
    /// When the node was first live in this run. This is no part of what is simulated.
    first_live_s: Option<f64>,
}

impl Node {
    fn is_flying(&self, sim: &PropertyTable) -> bool {
        !self.uavs.is_empty() && self.status.get(sim.values()).is_live()
    }

    fn is_flight_computer(&self, sim: &PropertyTable) -> bool {
        self.status.get(sim.values()).is_flight_computer()
    }

    /// The initial values are set too, because a reset does not change what has been received.
    fn set_status(&self, sim: &mut PropertyTable, status: NodeStatus) {
        *self.status.get_mut(sim.values_mut()) = status;
        *self.status.get_mut(sim.initial_mut()) = status;
    }
}

#[derive(Default)]
pub(crate) struct Nodes {
    nodes: Vec<Node>,
}

impl Nodes {
    pub(crate) fn add(
        &mut self,
        name: &str,
        uavs: Vec<EntityId>,
        sim: &mut PropertyTable,
    ) -> Result<(), KeyError> {
        let name = checked_name(name)?;
        let status = sim.extend(|table| NodeStatus::declare(name.as_str(), table));
        self.nodes.push(Node { name, status, uavs, first_live_s: None });
        Ok(())
    }

    pub(crate) fn handle(
        &mut self,
        message: Incoming<'_>,
        clock: &Clock,
        sim: &mut PropertyTable,
    ) -> Handled {
        if message.name() != NodeCounts::NAME {
            return Ok(None);
        }
        let counts: NodeCounts = message.decode()?;
        let node = self
            .nodes
            .iter_mut()
            .find(|node| node.name == counts.node)
            .ok_or(Outcome::NoSuchTarget)?;
        if counts.live {
            node.first_live_s.get_or_insert(clock.run_time_s());
        }
        node.set_status(sim, NodeStatus::new(&counts));
        Ok(Some(Outcome::Tracked))
    }

    /// For a run that is flown on from a recording, and so has received nothing yet.
    pub(crate) fn forget_all_clients(&mut self, sim: &mut PropertyTable) {
        for node in &mut self.nodes {
            node.first_live_s = None;
            node.set_status(sim, NodeStatus::default());
        }
    }

    /// Decides who acts on a message. The scenario's events are not forwarded, since each node runs them too.
    pub(crate) fn route(
        &self,
        message: Incoming<'_>,
        clock: &Clock,
        sim: &PropertyTable,
        entities: &Entities,
        formations: &Formations,
    ) -> Routing {
        if self.nodes.is_empty() || message.sender == ClientId::LOOP {
            return Routing::Loop;
        }
        let route_for = |target| self.route_to_uav(message.sender, target, sim, entities);
        let packet = message.packet;
        match message.name() {
            RestoreSnapshot::NAME if self.nodes.iter().any(|node| node.is_flying(sim)) => {
                Routing::NotLoop(Outcome::NodesAreFlying)
            }
            SetProperty::NAME | Joystick::NAME if packet.entity() == Some(EntityId::SIM) => {
                self.route_to_sim(message, clock, sim)
            }
            SetProperty::NAME
            | SetLocation::NAME
            | SetApproach::NAME
            | AddWaypoint::NAME
            | ClearRoute::NAME => route_for(packet.entity()),
            RemoveEntity::NAME
                if route_for(packet.entity()) == Routing::NotLoop(Outcome::Forwarded) =>
            {
                Routing::NotLoop(Outcome::OnANode)
            }
            Steer::NAME => route_for(
                packet.decode().ok().and_then(|request| formations.steered_entity(&request)),
            ),
            // A stream of inputs is not passed on, because a node could not tell when its device is lost.
            Joystick::NAME if route_for(packet.entity()) != Routing::Loop => {
                Routing::NotLoop(Outcome::NotOwner)
            }
            _ => Routing::Loop,
        }
    }

    fn route_to_sim(&self, message: Incoming<'_>, clock: &Clock, sim: &PropertyTable) -> Routing {
        let mut flying = self.nodes.iter().filter(|node| node.is_flying(sim)).peekable();
        if !self.changes_every_flight(message, clock, sim) || flying.peek().is_none() {
            Routing::Loop
        } else if flying.any(|node| node.is_flight_computer(sim)) {
            Routing::NotLoop(Outcome::NodeCannotObey)
        } else {
            Routing::LoopAndNodes
        }
    }

    /// Whether a message to `sim` freezes, steps or resets the run, or changes its wind.
    fn changes_every_flight(
        &self,
        message: Incoming<'_>,
        clock: &Clock,
        sim: &PropertyTable,
    ) -> bool {
        if let Ok(SetProperty { property, value, .. }) = message.decode() {
            let name = property.as_str();
            // To fly on is never refused, although a flight computer cannot obey.
            if name == "frozen"
                && value == 0.0
                && self.nodes.iter().any(|node| node.is_flight_computer(sim))
            {
                return false;
            }
            let first_level = name.split('.').next().unwrap_or(name);
            SHARED_PROPERTIES.contains(&first_level) && sim.value_named(name) != Some(value)
        } else if let Ok(Joystick { group, function, .. }) = message.decode() {
            let first_level = if group.as_str().is_empty() { function } else { group };
            SHARED_PROPERTIES.contains(&first_level.as_str()) && !clock.is_frozen(sim)
        } else {
            false
        }
    }

    /// A command for a node's UAV goes to that node. The connection to the node owns the UAV, and
    /// repeats the command here once the node has carried it out.
    fn route_to_uav(
        &self,
        sender: ClientId,
        target: Option<EntityId>,
        sim: &PropertyTable,
        entities: &Entities,
    ) -> Routing {
        let Some(id) = target else { return Routing::Loop };
        let Some(node) = self.nodes.iter().find(|node| node.uavs.contains(&id)) else {
            return Routing::Loop;
        };
        let Some(uav) = entities.get(id) else { return Routing::Loop };
        if !uav.is_external() || uav.external_owner() == Some(sender) {
            Routing::Loop
        } else if !node.is_flying(sim) {
            Routing::NotLoop(Outcome::NodeSilent)
        } else if node.is_flight_computer(sim) {
            Routing::NotLoop(Outcome::NodeCannotObey)
        } else {
            Routing::NotLoop(Outcome::Forwarded)
        }
    }

    /// Why an event for `target` is not carried out, if that is a UAV whose node cannot do it.
    pub(crate) fn refusal_of_event(
        &self,
        target: Option<EntityId>,
        clock: &Clock,
        sim: &PropertyTable,
        entities: &Entities,
    ) -> Option<Outcome> {
        let Routing::NotLoop(outcome) = self.route_to_uav(ClientId::LOOP, target, sim, entities)
        else {
            return None;
        };
        // Nothing may have come yet, in the first second, from a node that starts with its hub.
        let may_be_starting =
            outcome == Outcome::NodeSilent && clock.frame() < clock.rate_hz().into();
        if may_be_starting || outcome.refusal().is_none() { None } else { Some(outcome) }
    }

    pub(crate) fn reports(&self, sim: &PropertyTable) -> impl Iterator<Item = NodeReport> {
        self.nodes.iter().map(|node| {
            let mut values = node.status.get(sim.values()).to_json();
            values.insert("first_heard_s".into(), node.first_live_s.into());
            NodeReport { name: node.name.to_string(), values }
        })
    }
}
