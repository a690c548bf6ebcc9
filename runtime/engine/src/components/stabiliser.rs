//! A multirotor's flight controller. The stick asks for a level velocity, the throttle for a rate
//! of climb and the pedals for a rate of turn, so with all three in the middle it holds its place.
//! In a formation, a position loop asks for those three instead.

use glam::{DVec2, DVec3};
use ironbird_flight::{Signals, north_and_east};
use ironbird_world::config::{KeyError, require, require_positive};
use ironbird_world::entity::EntityKind;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{GRAVITY_MPS2, turn_deg};
use crate::{Component, Context, Memory, Setup};

/// The bandwidths of the loops, from the outermost in.
const VELOCITY_PS: f64 = 1.6;
const CLIMB_PS: f64 = 3.0;
const INTEGRAL_PS2: f64 = 0.6;
/// In a formation. The velocity loop and its integral are then stiffer, by this factor.
const POSITION_PS: f64 = 1.2;
const HEADING_PS: f64 = 1.5;
const GUIDED_STIFFNESS: f64 = 2.0;
const TILT_PS: f64 = 6.0;
const RATE_PS: DVec3 = DVec3::new(18.0, 18.0, 6.0);

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Keys {
    speed_mps: f64,
    climb_mps: f64,
    turn_dps: f64,
    tilt_deg: f64,
    /// About the share of its thrust that holds it up.
    hover: f64,
    /// What a demand of 1 gives, in roll, pitch and yaw.
    authority_radps2: [f64; 3],
}

pub(super) struct Stabiliser {
    keys: Keys,
    /// The accelerations that it has learnt it must add: north, east and up.
    learnt_mps2: Memory<3>,
}

impl Keys {
    pub(super) fn build(self, setup: &mut Setup<'_>) -> Result<Stabiliser, KeyError> {
        setup.require_kind(EntityKind::Multirotor)?;
        require("speed_mps", self.speed_mps, 0.0..=200.0)?;
        require("climb_mps", self.climb_mps, 0.0..=100.0)?;
        require("turn_dps", self.turn_dps, 0.0..=3600.0)?;
        require("tilt_deg", self.tilt_deg, 1.0..=70.0)?;
        require("hover", self.hover, 0.01..=1.0)?;
        self.authority_radps2
            .into_iter()
            .try_for_each(|one| require_positive("authority_radps2", one))?;
        Ok(Stabiliser { keys: self, learnt_mps2: setup.memory("stabiliser.learnt_mps2")? })
    }
}

/// Takes north, east and up to Earth-centred axes.
fn local_axes(signals: &Signals) -> glam::DMat3 {
    let (north, east) = north_and_east(signals.up_ecef);
    glam::DMat3::from_cols(north, east, signals.up_ecef)
}

/// North, east and up.
struct Demand {
    velocity_mps: DVec3,
    acceleration_mps2: DVec3,
    turn_dps: f64,
    stiffness: f64,
    /// It is less than was wanted.
    is_cut: bool,
}

impl Keys {
    fn of_pilot(&self, signals: &Signals) -> Demand {
        let heading = DVec2::from_angle(signals.heading_deg.to_radians());
        let stick = heading.rotate(DVec2::new(-signals.stick_pitch, signals.stick_roll));
        let velocity_mps =
            (stick * self.speed_mps).extend((2.0 * signals.throttle - 1.0) * self.climb_mps);
        Demand {
            velocity_mps,
            acceleration_mps2: DVec3::ZERO,
            turn_dps: signals.pedals * self.turn_dps,
            stiffness: 1.0,
            is_cut: false,
        }
    }

    fn of_formation(&self, signals: &Signals, axes: glam::DMat3) -> Demand {
        let [error_m, aim_mps, acceleration_mps2] =
            signals.aim.to_array().map(|vector| axes.transpose() * vector);
        let wanted_mps = aim_mps + error_m * POSITION_PS;
        // It meets the ground gently, wherever its place is, and stays there until that has risen.
        let climb_mps = wanted_mps
            .z
            .max(-0.3 - POSITION_PS * signals.height_m)
            .clamp(-self.climb_mps, self.climb_mps);
        let climb_mps = if signals.on_ground != 0.0 && climb_mps < 0.2 { 0.0 } else { climb_mps };
        let turn_dps = (turn_deg(signals.heading_deg, signals.aim_heading_deg) * HEADING_PS)
            .clamp(-self.turn_dps, self.turn_dps);
        let velocity_mps = wanted_mps.truncate().clamp_length_max(self.speed_mps).extend(climb_mps);
        let is_cut =
            wanted_mps.truncate().length() > self.speed_mps || wanted_mps.z.abs() > self.climb_mps;
        Demand { velocity_mps, acceleration_mps2, turn_dps, stiffness: GUIDED_STIFFNESS, is_cut }
    }
}

impl Component for Stabiliser {
    fn control(&mut self, context: &mut Context<'_>) {
        let (keys, step_s) = (&self.keys, context.step_s);
        let mut learnt = DVec3::from(*context.memory(self.learnt_mps2));
        let signals = Signals::of_mut(context.values);
        let (axes, body) = (local_axes(signals), signals.body);
        let demand = if signals.is_guided != 0.0 {
            keys.of_formation(signals, axes)
        } else {
            keys.of_pilot(signals)
        };
        let error_mps =
            (demand.velocity_mps - axes.transpose() * body.velocity_ecef_mps) * demand.stiffness;
        let asked = learnt
            + error_mps * DVec3::new(VELOCITY_PS, VELOCITY_PS, CLIMB_PS)
            + demand.acceleration_mps2;
        let upward = (GRAVITY_MPS2 + asked.z).max(0.3 * GRAVITY_MPS2);
        let level =
            asked.truncate().clamp_length_max(upward * libm::tan(keys.tilt_deg.to_radians()));
        let force = body.ecef_from_body.inverse() * (axes * level.extend(upward));
        let mut rates = DVec3::NEG_Z.cross(force.normalize()) * TILT_PS;
        rates.z = demand.turn_dps.to_radians();
        let mut turning =
            (rates - body.inertial_rates_body_radps) * RATE_PS / DVec3::from(keys.authority_radps2);
        let mut thrust = (keys.hover * -force.z / GRAVITY_MPS2).clamp(0.05, 0.9);
        // It learns only from what it was able to do.
        if level == asked.truncate() {
            learnt += error_mps * INTEGRAL_PS2 * step_s;
        }
        if signals.on_ground != 0.0 && demand.velocity_mps.z <= 0.0 || signals.engine_running == 0.0
        {
            (thrust, turning, learnt) = Default::default();
        }
        signals.is_saturated =
            (thrust > 0.0 && (demand.is_cut || level != asked.truncate())).into();
        signals.engine_throttle = thrust;
        [signals.rotors_roll, signals.rotors_pitch, signals.rotors_yaw] =
            turning.clamp(DVec3::splat(-0.25), DVec3::splat(0.25)).into();
        *context.memory(self.learnt_mps2) = learnt.clamp_length_max(GRAVITY_MPS2).into();
    }

    /// It starts by asking for the thrust that the trim has found.
    fn settle(&mut self, context: &mut Context<'_>) {
        let signals = context.signals();
        let thrust = signals.body.ecef_from_body * DVec3::NEG_Z * signals.engine_throttle;
        let force = local_axes(signals).transpose() * thrust * GRAVITY_MPS2 / self.keys.hover;
        let learnt = if thrust == DVec3::ZERO { thrust } else { force - DVec3::Z * GRAVITY_MPS2 };
        *context.memory(self.learnt_mps2) = learnt.into();
    }
}
