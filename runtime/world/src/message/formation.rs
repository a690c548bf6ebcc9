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
    /// Changes a formation or a swarm. What is left out stays. A change of pattern waits for the one before.
    pub struct SetFormation = "formation.set" {
        /// Which; it may be left out if there is only one.
        formation: Option<GroupName>,
        /// `line`, `wedge`, `grid`, `circle`, `sphere`, or one of its own `points`.
        pattern: Option<Text<32>>,
        /// Between neighbours. It does not scale `points`.
        spacing_m: Option<f64>,
        /// What the lights do.
        lights: Option<Lights>,
        /// Red, green and blue, from 0 to 1.
        colour: Option<DVec3>,
    }

    /// Takes one member out of its pattern for a while. With neither vector, it goes back now.
    pub struct Steer = "formation.steer" {
        /// Which; it may be left out if there is only one.
        formation: Option<GroupName>,
        /// Counted from 1.
        member: u32,
        /// To fly at.
        velocity_ned_mps: Option<DVec3>,
        /// Instead of that: a place forward, right and down of the leader.
        offset_m: Option<DVec3>,
        /// For how long; by default 0.5 s.
        hold_s: Option<f64>,
    }

    /// A formation has lost its leader, or has it again.
    pub struct LeaderChanged = "formation.leader" {
        /// Which.
        formation: GroupName,
        /// Whether it is lost.
        lost: bool,
    }

    /// A drone of a swarm or of the show has hit the ground, and stays there until a reset.
    pub struct DroneCrashed = "drone.crashed" {
        /// Its name, such as `show-5`.
        drone: EntityName,
        /// Since the start or the last reset.
        time_s: f64,
        /// Geodetic.
        latitude_deg: f64,
        /// East is positive.
        longitude_deg: f64,
    }

    /// All that a node must know to keep one of its UAVs in place. The hub repeats it.
    pub struct FormationOrder = "system.formation.order" {
        /// The UAV.
        entity: EntityId,
        /// The number of the pattern that it is going to.
        pattern: u32,
        /// Of that pattern.
        spacing_m: f64,
        /// From the leader to the farthest place.
        radius_m: f64,
        /// Its place before the change: forward, right and down of the leader.
        from_m: DVec3,
        /// Its place after it.
        to_m: DVec3,
        /// How far all paths are bent at their middles.
        bow_m: DVec3,
        /// By what share the whole is larger there.
        swell: f64,
        /// How long the change takes.
        duration_s: f64,
        /// How long ago it began.
        elapsed_s: f64,
        /// What the lights do.
        lights: Lights,
        /// Red, green and blue.
        colour: DVec3,
        /// For a formation with no leader: where its origin is.
        position_ecef_m: DVec3,
        /// How that moves.
        velocity_ecef_mps: DVec3,
        /// And its acceleration.
        acceleration_ecef_mps2: DVec3,
        /// Its attitude, as an axis times an angle.
        attitude_rad: DVec3,
        /// How that turns, about its own axes.
        rates_radps: DVec3,
    }

    /// What has been heard of one node so far. Only the loop gets it.
    pub struct NodeCounts = "system.node.counts" {
        /// Which.
        node: GroupName,
        /// Whether its states are arriving.
        live: bool,
        /// Good packets.
        received: u64,
        /// Those that never came.
        lost: u64,
        /// Those that came after a later one, or twice.
        reordered: u64,
        /// Those of a wrong length, or with an implausible value.
        errors: u64,
        /// How often it has started again.
        restarts: u64,
        /// The median, the 99th percentile and the most, above the least seen.
        latency_ms: DVec3,
        /// It sends states, and takes no commands.
        is_flight_computer: Option<bool>,
    }

    /// The swarms' result was not ready in its frame, or now has been adopted.
    pub struct SwarmsLate = "system.swarms.late" {
        /// Which of the two.
        late: bool,
    }
}
