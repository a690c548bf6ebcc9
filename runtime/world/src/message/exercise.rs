//! The built-in messages for flying with other simulators and other models.

use glam::DVec3;

use super::builtin::builtin;
use crate::entity::EntityId;
use crate::remote::{ArticulatedReports, Protocol, Reports};
use crate::text::Text;

builtin! {
    /// An entity has fired or released something. If it has stores of that name, they are used up.
    /// The loop models no weapons.
    pub struct Fire = "simulation.fire" {
        /// The entity that fired, or `sim` if that is not known.
        entity: EntityId,
        /// The entity that was fired at.
        target: Option<EntityId>,
        /// What was fired: a name, or a DIS type such as `2:9:225:1:0:0:0`.
        munition: Text<48>,
        /// How many were fired. The default is 1.
        quantity: Option<u32>,
        /// The munition's velocity as it left, in Earth-centred axes.
        velocity_ecef_mps: Option<DVec3>,
        /// The place from which the munition left, in Earth-centred axes. The default is the
        /// entity's position.
        position_ecef_m: Option<DVec3>,
        /// The sender's number for this shot, which its detonation repeats.
        event: Option<u16>,
    }

    /// Something has exploded or struck. It damages the local entities that are near it, by the
    /// `[damage]` sections of their types.
    pub struct Detonation = "simulation.detonation" {
        /// The entity that fired the munition, or `sim` if that is not known.
        entity: EntityId,
        /// The entity that the munition was aimed at, or hit.
        target: Option<EntityId>,
        /// What was fired: a name, or a DIS type such as `2:9:225:1:0:0:0`.
        munition: Text<48>,
        /// How many detonated. The default is 1.
        quantity: Option<u32>,
        /// The munition's velocity as it arrived, in Earth-centred axes.
        velocity_ecef_mps: Option<DVec3>,
        /// The place of the detonation, in Earth-centred axes.
        position_ecef_m: DVec3,
        /// The number that the shot had in its `simulation.fire`.
        event: Option<u16>,
        /// The result, as SISO-REF-010 numbers it: 1 hit an entity, 3 hit the ground, and 6 was a
        /// dud. The default is 5, a detonation.
        result: Option<u8>,
    }

    /// The exercise is to start or resume. A DIS or HLA connection passes it on, and
    /// unfreezes this run.
    pub struct Start = "simulation.start" {
        /// The site and application that the message came from, if it came over DIS or HLA.
        from: Option<Text<24>>,
    }

    /// The exercise is to stop or freeze. A DIS or HLA connection passes it on, and
    /// freezes this run.
    pub struct Stop = "simulation.stop" {
        /// The site and application that the message came from, if it came over DIS or HLA.
        from: Option<Text<24>>,
        /// The reason, as SISO-REF-010 numbers it. The default is 1, a recess, and 2 is the end of
        /// the exercise.
        reason: Option<u8>,
    }

    /// Sends a line of text to everyone in the exercise.
    pub struct Comment = "simulation.comment" {
        /// The text, of up to 1,024 bytes.
        text: Text<1024>,
        /// The site and application that the message came from, if it came over DIS or HLA.
        from: Option<Text<24>>,
    }

    /// Carries what has been received about remote entities. Only the loop gets it.
    pub struct RemoteReports = "system.remote.reports" {
        /// The reports, of 144 bytes each.
        reports: Reports,
        /// The protocol over which the reports came. The default is `dis`.
        protocol: Option<Protocol>,
    }

    /// Carries what has been received about remote entities whose parts are moving. Only the loop
    /// gets it.
    pub struct RemoteArticulatedReports = "system.remote.articulated" {
        /// The reports with the rates of the parts, of 176 bytes each.
        reports: ArticulatedReports,
        /// The protocol over which the reports came. The default is `dis`.
        protocol: Option<Protocol>,
    }

    /// The host has no memory for more entities of other simulators, so further ones are refused.
    pub struct RemoteLimit = "system.remote.limit" {
        /// How many there is memory for.
        entities: u32,
    }

    /// Moves a vehicle in place of its own dynamics. The first client to send this owns the vehicle
    /// until that client leaves.
    pub struct SetState = "entity.set.state" {
        /// The vehicle to move.
        entity: EntityId,
        /// The geodetic latitude, with north positive.
        latitude_deg: f64,
        /// The longitude, with east positive.
        longitude_deg: f64,
        /// The height above the ellipsoid.
        altitude_m: f64,
        /// The true heading.
        heading_deg: f64,
        /// The pitch, with nose up positive.
        pitch_deg: f64,
        /// The bank, with right wing down positive.
        roll_deg: f64,
        /// The velocity north, east and down, relative to the Earth. The default is 0.
        velocity_ned_mps: Option<DVec3>,
        /// The acceleration north, east and down, relative to the Earth. The default is 0.
        acceleration_ned_mps2: Option<DVec3>,
        /// What an accelerometer reads, in body axes. Give this instead of `acceleration_ned_mps2`.
        specific_force_mps2: Option<DVec3>,
        /// The roll, pitch and yaw rates. The default is 0.
        body_rates_dps: Option<DVec3>,
        /// The `sim.time_s` at which the state was true. The default is now.
        time_s: Option<f64>,
        /// The sequence of the frame whose controls this state answers. With it, the report has
        /// `input_to_model`.
        sequence: Option<u64>,
        /// The `external.placement` from which the model started. The state is ignored if that
        /// property has since changed.
        placement: Option<u32>,
        /// Whether a wheel bears weight.
        on_ground: Option<bool>,
        /// Whether the vehicle has crashed. It then stays a wreck until it is reset or moved.
        crashed: Option<bool>,
        /// Whether the vehicle's engine runs.
        engine_running: Option<bool>,
        /// The value for `surfaces.aileron_deg`. If it is left out, the type's own actuator moves
        /// the ailerons.
        aileron_deg: Option<f64>,
        /// The value for `surfaces.elevator_deg`. If it is left out, the type's own actuator moves
        /// the elevator.
        elevator_deg: Option<f64>,
        /// The value for `surfaces.rudder_deg`. If it is left out, the type's own actuator moves
        /// the rudder.
        rudder_deg: Option<f64>,
        /// The value for `surfaces.flaps_deg`. If it is left out, the type's own actuator moves the
        /// flaps.
        flaps_deg: Option<f64>,
        /// The value for `gear.extension`. If it is left out, the type's own actuator moves the
        /// gear.
        gear_extension: Option<f64>,
        /// Whether this is the last state that is known. The vehicle is then stale at once, until
        /// the next state comes.
        lost: Option<bool>,
    }

    /// Gives the air data of the outside model that moves a vehicle. It holds until the next such
    /// message, a reset or a move.
    pub struct SetAirData = "entity.set.air_data" {
        /// The vehicle that the air data belongs to.
        entity: EntityId,
        /// The calibrated airspeed. If it is left out, all air data again follows from the
        /// vehicle's motion and this run's wind.
        calibrated_airspeed_mps: Option<f64>,
        /// The angle of attack. The default is 0.
        alpha_deg: Option<f64>,
        /// The sideslip, which is positive with the air from the right. The default is 0.
        beta_deg: Option<f64>,
    }

    /// Gives the state of one piston engine of the outside model that moves a vehicle. Each field is
    /// shown in the engine's property of the same name. One that is left out stays as it is.
    pub struct SetEngine = "entity.set.engine" {
        /// The vehicle that the engine belongs to.
        entity: EntityId,
        /// Which of the type's piston engines this is, counted from 0. The default is 0.
        index: Option<u32>,
        /// Whether the engine runs.
        running: Option<bool>,
        /// The speed of the engine.
        rpm: Option<f64>,
        /// The absolute pressure in the intake manifold.
        manifold_pressure_pa: Option<f64>,
        /// The fuel that the engine takes.
        fuel_flow_kgps: Option<f64>,
        /// The temperature of the exhaust gas.
        exhaust_degc: Option<f64>,
        /// The temperature of the cylinder heads.
        cylinder_degc: Option<f64>,
        /// The temperature of the oil.
        oil_degc: Option<f64>,
        /// The pressure of the oil.
        oil_pressure_pa: Option<f64>,
        /// The power at the shaft.
        power_w: Option<f64>,
    }

    /// Holds a vehicle still for an outside model, or gives it back to its own dynamics.
    pub struct SetExternal = "entity.set.external" {
        /// The vehicle to hold or to give back.
        entity: EntityId,
        /// Whether an outside model is to move the vehicle.
        external: bool,
    }
}
