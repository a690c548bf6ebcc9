//! The built-in messages of formations, swarms and nodes.

use glam::DVec3;

use super::builtin::builtin;
use crate::entity::{EntityId, EntityName};
use crate::swarm::GroupName;
use crate::text::Text;

crate::message_enum! {
    /// What a formation's lights do.
    #[non_exhaustive]
    pub enum Lights {
        /// All lights have the formation's colour.
        Solid = "solid",
        /// A wave of the formation's colour runs across it.
        Wave = "wave",
        /// A rainbow runs across the formation.
        Rainbow = "rainbow",
        /// All lights are dark.
        Off = "off",
    }
}

builtin! {
    /// Changes a formation or a swarm. Each field that is left out keeps its present value. A
    /// change of pattern waits until the one before it has ended.
    pub struct SetFormation = "formation.set" {
        /// The name of the formation or swarm. It may be left out if the run has only one.
        formation: Option<GroupName>,
        /// The new pattern: `line`, `wedge`, `grid`, `circle`, `sphere`, or a name under the
        /// section's `points`.
        pattern: Option<Text<32>>,
        /// The distance between neighbours. It does not scale a pattern of `points`.
        spacing_m: Option<f64>,
        /// What the lights do.
        lights: Option<Lights>,
        /// The red, green and blue of the lights, each from 0 to 1.
        colour: Option<DVec3>,
    }

    /// Takes one member out of its pattern for a while. With neither `velocity_ned_mps` nor
    /// `offset_m`, the member returns to its slot at once.
    pub struct Steer = "formation.steer" {
        /// The name of the formation or swarm. It may be left out if the run has only one.
        formation: Option<GroupName>,
        /// The member's number, counted from 1.
        member: u32,
        /// The velocity north, east and down at which the member is to fly.
        velocity_ned_mps: Option<DVec3>,
        /// A place forward, right and down of the leader, to which the member is to fly. Give this
        /// instead of `velocity_ned_mps`.
        offset_m: Option<DVec3>,
        /// How long the command holds. The default is 0.5.
        hold_s: Option<f64>,
    }

    /// A formation has lost its leader, or has it again.
    pub struct LeaderChanged = "formation.leader" {
        /// The name of the formation.
        formation: GroupName,
        /// Whether the leader is lost.
        lost: bool,
    }

    /// A drone of a swarm or of the show has hit the ground, and stays there until a reset.
    pub struct DroneCrashed = "drone.crashed" {
        /// The drone's name, such as `show-5`.
        drone: EntityName,
        /// The time of the crash, since the start or the last reset.
        time_s: f64,
        /// The geodetic latitude of the crash, with north positive.
        latitude_deg: f64,
        /// The longitude of the crash, with east positive.
        longitude_deg: f64,
    }

    /// Carries all that a node must know to keep one of its UAVs in its slot. The hub repeats it.
    pub struct FormationOrder = "system.formation.order" {
        /// The UAV that the order is for.
        entity: EntityId,
        /// The number of the pattern that the UAV is going to.
        pattern: u32,
        /// The distance between neighbours in that pattern.
        spacing_m: f64,
        /// The distance from the leader to the furthest slot.
        radius_m: f64,
        /// The UAV's slot before the change: forward, right and down of the leader.
        from_m: DVec3,
        /// The UAV's slot after the change: forward, right and down of the leader.
        to_m: DVec3,
        /// How far the paths of all members are bent at their middles.
        bow_m: DVec3,
        /// The share by which the whole pattern is enlarged in the middle of the change.
        swell: f64,
        /// How long the change takes.
        duration_s: f64,
        /// How long ago the change began.
        elapsed_s: f64,
        /// What the lights do.
        lights: Lights,
        /// The red, green and blue of the lights, each from 0 to 1.
        colour: DVec3,
        /// For a formation with no leader, the position of the pattern's origin.
        position_ecef_m: DVec3,
        /// The velocity of the pattern's origin.
        velocity_ecef_mps: DVec3,
        /// The acceleration of the pattern's origin.
        acceleration_ecef_mps2: DVec3,
        /// The pattern's attitude, as an axis times an angle.
        attitude_rad: DVec3,
        /// The rates at which the pattern turns about its own axes.
        rates_radps: DVec3,
    }

    /// Carries the counts of what has been received from one node. Only the loop gets it.
    pub struct NodeCounts = "system.node.counts" {
        /// The name of the node.
        node: GroupName,
        /// Whether the node's states are arriving.
        live: bool,
        /// How many good packets have come.
        received: u64,
        /// How many packets never came.
        lost: u64,
        /// How many packets came after a later one, or came twice.
        reordered: u64,
        /// How many packets had a wrong length or an implausible value.
        errors: u64,
        /// How often the node has started again.
        restarts: u64,
        /// The median, the 99th percentile and the longest of the packets' delays, above the least
        /// delay that has been seen.
        latency_ms: DVec3,
        /// Whether the node only sends states, and takes no commands.
        is_flight_computer: Option<bool>,
    }

    /// The swarms' result was not ready in its frame, or a late result has now been adopted.
    pub struct SwarmsLate = "system.swarms.late" {
        /// Whether the result is still late.
        late: bool,
    }
}
