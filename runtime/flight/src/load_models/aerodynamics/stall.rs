//! A wing near its stall and past it: the buffet, the wing drop and the spin.
//!
//! Each half of the wing has its own angle of attack. Past the stall, the half that goes down loses
//! lift and gains drag, so the rotation keeps itself going. That is autorotation.

use glam::{DVec2, DVec3};
use ironbird_world::config::KeyError;

use super::keys::{Aerodynamics, StallKeys};
use super::{LateralState, STALLED_EXTRA_LIFT, stalled_drag, stalled_lift};
use crate::load_models::context::LoadContext;
use crate::load_models::setup::LoadSetup;
use crate::values::{Memory, Output};

/// The lift of half a wing acts at this share of the half span, as far as rolling is concerned.
const STATION: f64 = 0.6;
/// The share of their power that the ailerons lose in the stall.
const AILERON_LOSS: f64 = 0.6;
/// The buffet is the sum of shaking at these rates, which beat against each other.
const BUFFET_HZ: [f64; 2] = [7.3, 11.9];
/// Both rates make a whole number of cycles in this time.
const BUFFET_PERIOD_S: f64 = 10.0;
/// Slower air than this shakes nothing that could be felt.
const MIN_BUFFET_MPS: f64 = 12.0;

/// The flow at the middle of the wing.
pub(super) struct WingFlow<'a> {
    pub(super) alpha_rad: f64,
    /// The cosine and the sine of that angle.
    pub(super) direction: DVec2,
    pub(super) separation: f64,
    /// The lift coefficient that the wing would have if its flow stayed attached.
    pub(super) linear_lift: f64,
    pub(super) lateral: &'a LateralState,
}

/// What separation adds to the coefficients of one half of the wing.
#[derive(Default)]
struct Increments {
    lift: f64,
    drag: f64,
}

pub(super) struct Stall {
    keys: StallKeys,
    buffet: Output,
    /// The time within the buffet's period, and what it now adds to the lift coefficient.
    shaking: Memory<2>,
}

/// What a stalled wing's drag coefficient has beyond a plate's. Without suction at its leading edge,
/// its extra lift leans back with the chord. A spin is slow because of this drag.
#[inline]
pub(super) fn lost_suction(sin_alpha: f64, cos_alpha: f64) -> f64 {
    STALLED_EXTRA_LIFT * sin_alpha.abs() * cos_alpha.max(0.0)
}

/// The increments of the half whose angle of attack is `offset_rad` above the middle's.
#[inline]
fn increments(wing: &Aerodynamics, flow: &WingFlow<'_>, offset_rad: f64) -> Increments {
    let alpha_rad = flow.alpha_rad + offset_rad;
    let separation = wing.separation(alpha_rad);
    if separation == 0.0 {
        return Increments::default();
    }
    let (sin_alpha, cos_alpha) = libm::sincos(alpha_rad);
    let linear_lift = flow.linear_lift + wing.lift.alpha * offset_rad;
    // The derivatives already hold what attached flow does to the drag of each half.
    let attached_drag = wing.drag.induced * flow.linear_lift * flow.linear_lift;
    let drag = stalled_drag(sin_alpha) + lost_suction(sin_alpha, cos_alpha);
    // This half meets the air from another direction than the middle, so some of its drag is lift there.
    let lift = stalled_lift(sin_alpha, cos_alpha) + drag * offset_rad;
    Increments {
        lift: separation * (lift - linear_lift),
        drag: separation * (drag - attached_drag),
    }
}

impl Stall {
    pub(super) fn new(keys: StallKeys, setup: &mut LoadSetup<'_>) -> Result<Self, KeyError> {
        let text = "How hard the airframe shakes near the stall, from 0 to 1";
        Ok(Self {
            keys,
            buffet: setup.values.systems().gauge("buffet", "", text)?,
            shaking: setup.memory("stall.shaking")?,
        })
    }

    /// What separation adds to the coefficients of roll, pitch and yaw, in stability axes.
    #[inline]
    pub(super) fn moment_coefficients(&self, wing: &Aerodynamics, flow: &WingFlow<'_>) -> DVec3 {
        let lateral = flow.lateral;
        // Beyond this, the air meets the two halves from opposite sides.
        let rolling_rad = (STATION * lateral.p).clamp(-1.0, 1.0);
        let left = increments(wing, flow, self.keys.asymmetry_deg.to_radians() - rolling_rad);
        let right = increments(wing, flow, rolling_rad);
        // With this arm, two halves with attached flow give just the wing's damping in roll.
        let arm = -wing.roll.p / (2.0 * STATION * wing.lift.alpha.max(1.0));
        let lost_aileron = AILERON_LOSS * wing.roll.aileron * lateral.aileron_rad;
        let DVec2 { x: cos_alpha, y: sin_alpha } = flow.direction;
        let body_r = lateral.p * sin_alpha + lateral.r * cos_alpha;
        let damping = flow.separation * self.keys.yaw_r * body_r;
        DVec3::new(
            arm * (left.lift - right.lift) - flow.separation * lost_aileron + damping * sin_alpha,
            flow.separation * self.keys.pitch * flow.alpha_rad.signum(),
            arm * (right.drag - left.drag) + damping * cos_alpha,
        )
    }

    /// What the buffet now adds to the lift coefficient.
    #[inline]
    pub(super) fn shake(&self, context: &LoadContext<'_>) -> f64 {
        let [_, lift] = context.values[self.shaking];
        lift
    }

    #[inline]
    pub(super) fn advance_buffet(&self, wing: &Aerodynamics, context: &mut LoadContext<'_>) {
        let signals = context.signals();
        let past_stall_deg = (signals.alpha_deg - wing.stall_alpha_deg)
            .max(wing.negative_stall_alpha_deg - signals.alpha_deg);
        let strength = (1.0 + past_stall_deg / self.keys.buffet_deg).min(1.0);
        let is_flying =
            signals.on_ground == 0.0 && signals.equivalent_airspeed_mps > MIN_BUFFET_MPS;
        if strength <= 0.0 || !is_flying {
            self.end_buffet(context);
            return;
        }
        let [time_s, _] = *context.memory(self.shaking);
        let time_s = (time_s + context.step_s) % BUFFET_PERIOD_S;
        let waves = BUFFET_HZ.map(|rate_hz| libm::sin(std::f64::consts::TAU * rate_hz * time_s));
        let mean_wave = waves.iter().sum::<f64>() / waves.len() as f64;
        *context.memory(self.shaking) = [time_s, strength * self.keys.buffet_lift * mean_wave];
        context.set(self.buffet, strength);
    }

    #[inline]
    pub(super) fn end_buffet(&self, context: &mut LoadContext<'_>) {
        *context.memory(self.shaking) = [0.0; 2];
        context.set(self.buffet, 0.0);
    }
}
