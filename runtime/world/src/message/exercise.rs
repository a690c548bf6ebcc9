//! The built-in messages for flying with other simulators and other models.

use glam::DVec3;

use super::builtin::builtin;
use crate::entity::EntityId;
use crate::remote::{ArticulatedReports, Reports};
use crate::text::Text;

builtin! {
    /// An entity has fired or released something. It uses up its stores of that name, if it has such.
    pub struct Fire = "simulation.fire" {
        /// Who fired; `sim` if that is not known.
        entity: EntityId,
        /// What at.
        target: Option<EntityId>,
        /// What was fired: a name, or its DIS type as `2:9:225:1:0:0:0`.
        munition: Text<48>,
        /// How many; by default 1.
        quantity: Option<u32>,
        /// As it left.
        velocity_ecef_mps: Option<DVec3>,
        /// Where it left from; by default the entity's place.
        position_ecef_m: Option<DVec3>,
        /// The sender's number for this shot, which its detonation repeats.
        event: Option<u16>,
    }

    /// Something has exploded or struck. The loop does no damage for it.
    pub struct Detonation = "simulation.detonation" {
        /// Who fired it; `sim` if that is not known.
        entity: EntityId,
        /// What it was aimed at, or hit.
        target: Option<EntityId>,
        /// As in `simulation.fire`.
        munition: Text<48>,
        /// How many; by default 1.
        quantity: Option<u32>,
        /// As it arrived.
        velocity_ecef_mps: Option<DVec3>,
        /// Where.
        position_ecef_m: DVec3,
        /// As in its `simulation.fire`.
        event: Option<u16>,
        /// SISO-REF-010's number: 1 hit an entity, 3 hit the ground, and by default 5, a detonation.
        result: Option<u8>,
    }

    /// The exercise is to start or resume. The DIS connection passes it on, and unfreezes this run.
    pub struct Start = "simulation.start" {
        /// The site and application that it came from, if it came over DIS.
        from: Option<Text<24>>,
    }

    /// The exercise is to stop or freeze. The DIS connection passes it on, and freezes this run.
    pub struct Stop = "simulation.stop" {
        /// As in `simulation.start`.
        from: Option<Text<24>>,
        /// SISO-REF-010's number: by default 1, a recess; 2 is the end.
        reason: Option<u8>,
    }

    /// Words for everyone in the exercise.
    pub struct Comment = "simulation.comment" {
        /// The words.
        text: Text<1024>,
        /// As in `simulation.start`.
        from: Option<Text<24>>,
    }

    /// What has been heard of remote entities. Only the loop gets it.
    pub struct RemoteReports = "system.remote.reports" {
        /// 144 bytes for each.
        reports: Reports,
    }

    /// What has been heard of remote entities, some of whose parts are moving. Only the loop gets it.
    pub struct RemoteArticulatedReports = "system.remote.articulated" {
        /// 176 bytes for each.
        reports: ArticulatedReports,
    }

    /// Moves a vehicle in place of its own dynamics. The first client to do so owns it until it leaves.
    pub struct SetState = "entity.set.state" {
        /// Which.
        entity: EntityId,
        /// Geodetic.
        latitude_deg: f64,
        /// East is positive.
        longitude_deg: f64,
        /// Above the ellipsoid.
        altitude_m: f64,
        /// True.
        heading_deg: f64,
        /// Nose up is positive.
        pitch_deg: f64,
        /// Right wing down is positive.
        roll_deg: f64,
        /// Relative to the Earth; by default none.
        velocity_ned_mps: Option<DVec3>,
        /// Relative to the Earth; by default none.
        acceleration_ned_mps2: Option<DVec3>,
        /// Instead of that: what an accelerometer reads, in body axes.
        specific_force_mps2: Option<DVec3>,
        /// Roll, pitch and yaw rates; by default none.
        body_rates_dps: Option<DVec3>,
        /// The `sim.time_s` at which this was so; by default now.
        time_s: Option<f64>,
        /// The sequence of the frame whose controls it answers, for the latency report.
        sequence: Option<u64>,
        /// The `external.placement` that it follows from. It is passed over if that has changed.
        placement: Option<u32>,
        /// A wheel bears weight.
        on_ground: Option<bool>,
        /// It is a wreck, until it is reset or moved.
        crashed: Option<bool>,
        /// Its engine runs.
        engine_running: Option<bool>,
        /// As the property. What is left out here is moved by the type's own actuators.
        aileron_deg: Option<f64>,
        /// As the property.
        elevator_deg: Option<f64>,
        /// As the property.
        rudder_deg: Option<f64>,
        /// As the property.
        flaps_deg: Option<f64>,
        /// As the property.
        gear_extension: Option<f64>,
        /// This is the last that is known of it: it is stale at once, until the next.
        lost: Option<bool>,
    }

    /// The air data of the outside model that moves a vehicle. It holds until the next, a reset or a move.
    pub struct SetAirData = "entity.set.air_data" {
        /// Which.
        entity: EntityId,
        /// Without it, all air data follows from the vehicle's motion and this run's wind again.
        calibrated_airspeed_mps: Option<f64>,
        /// The angle of attack; by default 0.
        alpha_deg: Option<f64>,
        /// The sideslip, positive with the air from the right; by default 0.
        beta_deg: Option<f64>,
    }

    /// Holds a vehicle still for an outside model, or gives it back to its own dynamics.
    pub struct SetExternal = "entity.set.external" {
        /// Which.
        entity: EntityId,
        /// Whether an outside model is to move it.
        external: bool,
    }
}
