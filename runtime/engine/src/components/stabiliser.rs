//! The `stabiliser` is a multirotor's flight controller. The stick asks for a level velocity, the
//! throttle for a rate of climb and the pedals for a rate of turn, so with all three in the middle
//! it hovers. In a formation, a position loop asks for those three instead.
//!
//! Vectors here are north, east and up (NEU) unless their names say otherwise.

use glam::{DMat3, DVec2, DVec3};
use ironbird_flight::values::Memory;
use ironbird_flight::{LevelAxes, Signals};
use ironbird_world::config::{KeyError, require, require_positive};
use ironbird_world::entity::EntityKind;
use schemars::JsonSchema;
use serde::Deserialize;

use super::maths::{GRAVITY_MPS2, shortest_turn_deg};
use crate::simulation::component::{Component, context::Context, setup::Setup};

/// The bandwidths of the position and heading loops, which run only in a formation.
const POSITION_PS: f64 = 1.2;
const HEADING_PS: f64 = 1.5;
/// The bandwidths of the other loops, from the outermost in.
const VELOCITY_PS: DVec3 = DVec3::new(1.6, 1.6, 3.0);
const INTEGRAL_PS2: f64 = 0.6;
const TILT_PS: f64 = 6.0;
const BODY_RATE_PS: DVec3 = DVec3::new(18.0, 18.0, 6.0);
/// In a formation, the velocity loop and its integral are stiffer by this factor.
const FORMATION_STIFFNESS: f64 = 2.0;
/// In a formation, it meets the ground at this speed, and lifts off only for a climb of this rate.
const TOUCHDOWN_MPS: f64 = 0.3;
const MIN_LIFT_OFF_MPS: f64 = 0.2;
/// It always asks for this much upward force, so that it stays upright in a fast descent.
const MIN_UPWARD_MPS2: f64 = 0.3 * GRAVITY_MPS2;
/// The shares of the rotors' thrust that it uses for lift, and the most that it moves across them.
const MIN_THRUST: f64 = 0.05;
const MAX_THRUST: f64 = 0.9;
const MAX_DIFFERENTIAL_THRUST: f64 = 0.25;

/// A stabiliser flies a multirotor at the velocity that the sticks ask for.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    /// The level speed at full stick.
    speed_mps: f64,
    /// The rate of climb at full throttle.
    climb_mps: f64,
    /// The rate of turn at full pedal.
    turn_dps: f64,
    /// The steepest tilt that the stabiliser uses.
    tilt_deg: f64,
    /// Roughly the share of full thrust that holds the vehicle up.
    hover: f64,
    /// The angular accelerations in roll, pitch and yaw that a full demand on the rotors gives.
    authority_radps2: [f64; 3],
}

pub(crate) struct Stabiliser {
    keys: Keys,
    /// The integral term: the acceleration that it has learnt it must add.
    integral_mps2: Memory<3>,
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<Stabiliser, KeyError> {
    setup.require_kind(EntityKind::Multirotor)?;
    require("speed_mps", keys.speed_mps, 0.0..=200.0)?;
    require("climb_mps", keys.climb_mps, 0.0..=100.0)?;
    require("turn_dps", keys.turn_dps, 0.0..=3600.0)?;
    require("tilt_deg", keys.tilt_deg, 1.0..=70.0)?;
    require("hover", keys.hover, 0.01..=1.0)?;
    for authority_radps2 in keys.authority_radps2 {
        require_positive("authority_radps2", authority_radps2)?;
    }
    Ok(Stabiliser { keys, integral_mps2: setup.memory("stabiliser.learnt_mps2")? })
}

fn ecef_from_neu(signals: &Signals) -> DMat3 {
    let axes = LevelAxes::at(signals.up_ecef);
    DMat3::from_cols(axes.north, axes.east, signals.up_ecef)
}

/// What the velocity loop is asked to fly.
struct Demand {
    velocity_mps: DVec3,
    feed_forward_mps2: DVec3,
    turn_dps: f64,
    stiffness: f64,
    /// Whether the velocity has been cut to what the vehicle may fly.
    is_limited: bool,
}

impl Stabiliser {
    fn pilots_demand(&self, signals: &Signals) -> Demand {
        let heading = DVec2::from_angle(signals.heading_deg.to_radians());
        let stick = heading.rotate(DVec2::new(-signals.stick_pitch, signals.stick_roll));
        let climb_mps = (2.0 * signals.throttle - 1.0) * self.keys.climb_mps;
        Demand {
            velocity_mps: (stick * self.keys.speed_mps).extend(climb_mps),
            feed_forward_mps2: DVec3::ZERO,
            turn_dps: signals.pedals * self.keys.turn_dps,
            stiffness: 1.0,
            is_limited: false,
        }
    }

    fn formations_demand(&self, signals: &Signals, neu_from_ecef: DMat3) -> Demand {
        let keys = &self.keys;
        let aim = signals.aim.map(|vector| neu_from_ecef * vector);
        let wanted_mps = aim.velocity_mps + aim.position_m * POSITION_PS;
        // It meets the ground gently, wherever its slot is, and stays there until the slot has risen.
        let min_climb_mps = -TOUCHDOWN_MPS - POSITION_PS * signals.height_m;
        let mut climb_mps = wanted_mps.z.max(min_climb_mps).clamp(-keys.climb_mps, keys.climb_mps);
        if signals.on_ground != 0.0 && climb_mps < MIN_LIFT_OFF_MPS {
            climb_mps = 0.0;
        }
        let turn_dps = shortest_turn_deg(signals.heading_deg, signals.aim_heading_deg) * HEADING_PS;
        Demand {
            velocity_mps: wanted_mps.truncate().clamp_length_max(keys.speed_mps).extend(climb_mps),
            feed_forward_mps2: aim.acceleration_mps2,
            turn_dps: turn_dps.clamp(-keys.turn_dps, keys.turn_dps),
            stiffness: FORMATION_STIFFNESS,
            is_limited: wanted_mps.truncate().length() > keys.speed_mps
                || wanted_mps.z.abs() > keys.climb_mps,
        }
    }
}

impl Component for Stabiliser {
    fn control(&mut self, context: &mut Context<'_>) {
        let keys = &self.keys;
        let step_s = context.step_s;
        let mut integral_mps2 = DVec3::from(*context.memory(self.integral_mps2));
        let signals = context.signals_mut();
        let body = signals.body;
        let ecef_from_neu = ecef_from_neu(signals);
        let neu_from_ecef = ecef_from_neu.transpose();
        let demand = if signals.is_guided != 0.0 {
            self.formations_demand(signals, neu_from_ecef)
        } else {
            self.pilots_demand(signals)
        };

        // The velocity loop gives the force, within the limit of tilt.
        let error_mps =
            (demand.velocity_mps - neu_from_ecef * body.velocity_ecef_mps) * demand.stiffness;
        let wanted_mps2 = integral_mps2 + error_mps * VELOCITY_PS + demand.feed_forward_mps2;
        let upward_mps2 = (GRAVITY_MPS2 + wanted_mps2.z).max(MIN_UPWARD_MPS2);
        let level_mps2 = wanted_mps2
            .truncate()
            .clamp_length_max(upward_mps2 * libm::tan(keys.tilt_deg.to_radians()));
        let is_tilt_limited = level_mps2 != wanted_mps2.truncate();
        let force_body_mps2 =
            body.ecef_from_body.inverse() * (ecef_from_neu * level_mps2.extend(upward_mps2));
        // The integral learns only from what the vehicle was able to do.
        if !is_tilt_limited {
            integral_mps2 += error_mps * INTEGRAL_PS2 * step_s;
        }

        // The attitude loops turn the thrust towards that force.
        let mut rates_radps = DVec3::NEG_Z.cross(force_body_mps2.normalize()) * TILT_PS;
        rates_radps.z = demand.turn_dps.to_radians();
        let mut differential = (rates_radps - body.inertial_rates_body_radps) * BODY_RATE_PS
            / DVec3::from(keys.authority_radps2);
        let mut thrust =
            (keys.hover * -force_body_mps2.z / GRAVITY_MPS2).clamp(MIN_THRUST, MAX_THRUST);
        let has_landed = signals.on_ground != 0.0 && demand.velocity_mps.z <= 0.0;
        if has_landed || signals.engine_running == 0.0 {
            thrust = 0.0;
            differential = DVec3::ZERO;
            integral_mps2 = DVec3::ZERO;
        }

        let max_differential = DVec3::splat(MAX_DIFFERENTIAL_THRUST);
        differential = differential.clamp(-max_differential, max_differential);
        signals.is_saturated = (thrust > 0.0 && (demand.is_limited || is_tilt_limited)).into();
        signals.engine_throttle = thrust;
        signals.rotors_roll = differential.x;
        signals.rotors_pitch = differential.y;
        signals.rotors_yaw = differential.z;
        *context.memory(self.integral_mps2) = integral_mps2.clamp_length_max(GRAVITY_MPS2).into();
    }

    /// The integral starts so that the stabiliser asks for the thrust which the trim has found.
    fn settle(&mut self, context: &mut Context<'_>) {
        let signals = context.signals();
        let thrust_ecef = signals.body.ecef_from_body * DVec3::NEG_Z * signals.engine_throttle;
        let force_mps2 =
            ecef_from_neu(signals).transpose() * thrust_ecef * GRAVITY_MPS2 / self.keys.hover;
        let integral_mps2 = if thrust_ecef == DVec3::ZERO {
            thrust_ecef
        } else {
            force_mps2 - DVec3::Z * GRAVITY_MPS2
        };
        *context.memory(self.integral_mps2) = integral_mps2.into();
    }
}
