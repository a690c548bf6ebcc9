//! What the hub has received from one node. It lies among the simulation's own values.

use ironbird_world::message::NodeCounts;
use ironbird_world::property::{Kind, PropertyInfo};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::simulation::properties::block::Block;
use crate::simulation::properties::table::TableExtension;

/// The fields are those of [`Self::infos`] in order, and then one that frames do not show.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(super) struct NodeStatus {
    live: f64,
    received: f64,
    lost: f64,
    reordered: f64,
    errors: f64,
    restarts: f64,
    latency_ms: f64,
    latency_p99_ms: f64,
    latency_max_ms: f64,
    is_flight_computer: f64,
}

impl NodeStatus {
    /// The properties, with `prefix` before each name.
    fn infos(prefix: &str) -> [PropertyInfo; 9] {
        let info = |name, kind, unit, description| {
            PropertyInfo::new(&format!("{prefix}{name}"), kind, unit, description)
        };
        [
            info("live", Kind::Bool, "", "Whether the node's states or its status are arriving"),
            info(
                "received",
                Kind::Integer,
                "",
                "How many good packets have come from the node. With DIS, this counts PDUs",
            ),
            info("lost", Kind::Integer, "", "How many of the node's packets never came"),
            info(
                "reordered",
                Kind::Integer,
                "",
                "How many packets came after a later one, or came twice. They are not used",
            ),
            info(
                "errors",
                Kind::Integer,
                "",
                "How many packets had a wrong length or an implausible value",
            ),
            info("restarts", Kind::Integer, "", "How often the node has started again"),
            info(
                "latency_ms",
                Kind::Float,
                "ms",
                "The median delay of the node's packets, above the least delay of the last 30 to 60 s",
            ),
            info(
                "latency_p99_ms",
                Kind::Float,
                "ms",
                "The 99th percentile of the packets' delay, above the least delay of the last 30 to 60 s",
            ),
            info(
                "latency_max_ms",
                Kind::Float,
                "ms",
                "The longest delay of a packet, above the least delay of the last 30 to 60 s",
            ),
        ]
    }

    /// Adds the `sim.node.NAME.*` properties of one node.
    pub(super) fn declare(node_name: &str, table: &mut TableExtension) -> Block<Self> {
        let block = Block::at(table.next_index());
        let prefix = format!("node.{node_name}.");
        for info in Self::infos(&prefix) {
            table.add_property(info);
        }
        table.add_inner(&format!("{prefix}is_flight_computer"), 1);
        block
    }

    pub(super) fn new(counts: &NodeCounts) -> Self {
        Self {
            live: counts.live.into(),
            received: counts.received as f64,
            lost: counts.lost as f64,
            reordered: counts.reordered as f64,
            errors: counts.errors as f64,
            restarts: counts.restarts as f64,
            latency_ms: counts.latency_ms.x,
            latency_p99_ms: counts.latency_ms.y,
            latency_max_ms: counts.latency_ms.z,
            is_flight_computer: (counts.is_flight_computer == Some(true)).into(),
        }
    }

    pub(super) fn is_live(&self) -> bool {
        self.live != 0.0
    }

    /// A flight computer only sends states, and can carry out no command.
    pub(super) fn is_flight_computer(&self) -> bool {
        self.is_flight_computer != 0.0
    }

    /// The properties, by the last levels of their names.
    pub(super) fn to_json(self) -> serde_json::Map<String, serde_json::Value> {
        let values: [f64; size_of::<Self>() / size_of::<f64>()] = zerocopy::transmute!(self);
        Self::infos("")
            .iter()
            .zip(values)
            .map(|(info, value)| (info.name.to_string(), info.to_json(value)))
            .collect()
    }
}
