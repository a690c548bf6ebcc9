//! Forces and moments from stability derivatives, fading to a flat plate past the stall so that
//! they stay bounded in every attitude.

use glam::{DVec2, DVec3};
use ironbird_world::config::{KeyError, require, require_positive};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Signals;

/// The flow goes from attached to separated over this angle, from the stall angle on.
const STALL_WIDTH_RAD: f64 = 10.0_f64.to_radians();
/// The normal-force coefficient of a wing broadside to the flow.
const PLATE_NORMAL_FORCE: f64 = 1.3;
/// Below this speed, rates are made non-dimensional as if at this speed.
const LEAST_SPEED_MPS: f64 = 1.0;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Aerodynamics {
    wing_area_m2: f64,
    pub(crate) span_m: f64,
    chord_m: f64,
    stall_alpha_deg: f64,
    negative_stall_alpha_deg: f64,
    lift: Lift,
    drag: Drag,
    pitch: Pitch,
    side: Lateral,
    roll: Lateral,
    yaw: Lateral,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Lift {
    zero: f64,
    alpha: f64,
    q: f64,
    elevator: f64,
    #[serde(default)]
    flaps: f64,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Drag {
    zero: f64,
    induced: f64,
    #[serde(default)]
    flaps: f64,
    /// With the gear down.
    #[serde(default)]
    gear: f64,
    /// Where shock waves start to add to it.
    critical_mach: Option<f64>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pitch {
    zero: f64,
    alpha: f64,
    alpha_dot: f64,
    q: f64,
    elevator: f64,
    #[serde(default)]
    flaps: f64,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Lateral {
    beta: f64,
    p: f64,
    r: f64,
    aileron: f64,
    rudder: f64,
}

pub(crate) struct Loads {
    pub(crate) force_body_n: DVec3,
    pub(crate) moment_body_nm: DVec3,
    /// More pitching moment for each rad/s at which the angle of attack grows. That rate follows
    /// from the force, so the caller adds this once it knows it.
    pub(crate) downwash_lag_nms: f64,
}

/// The share of the dynamic pressure that the wing, the tail and their surfaces have. Derivatives are
/// measured against all of it, at small angles of sideslip. Beyond those it falls with the square of
/// the cosine, since air that flows along the span makes no lift.
fn chordwise_share(sin_beta: f64) -> f64 {
    const COS_SQUARED_OF_15_DEG: f64 = 0.933_012_701_892_219_3;
    ((1.0 - sin_beta * sin_beta) / COS_SQUARED_OF_15_DEG).clamp(0.0, 1.0)
}

impl Aerodynamics {
    pub(crate) fn check(&self) -> Result<(), KeyError> {
        require_positive("wing_area_m2", self.wing_area_m2)?;
        require_positive("span_m", self.span_m)?;
        require_positive("chord_m", self.chord_m)?;
        require("stall_alpha_deg", self.stall_alpha_deg, 1.0..=60.0)?;
        require("negative_stall_alpha_deg", self.negative_stall_alpha_deg, -60.0..=-1.0)
    }

    /// The angles of attack between which the flow is fully attached.
    pub(crate) fn attached_alpha_rad(&self) -> (f64, f64) {
        (self.negative_stall_alpha_deg.to_radians(), self.stall_alpha_deg.to_radians())
    }

    /// The true airspeed at which the wing stalls in level flight, with the flaps where they are.
    pub(crate) fn stalling_speed_mps(&self, signals: &Signals) -> f64 {
        const GRAVITY_MPS2: f64 = 9.806_65;
        let most_lift = self.lift.zero
            + self.lift.alpha * self.stall_alpha_deg.to_radians()
            + self.lift.flaps * signals.flaps_deg.to_radians();
        let weight_n = signals.mass_kg * GRAVITY_MPS2;
        (2.0 * weight_n / (signals.density_kgpm3 * self.wing_area_m2 * most_lift)).sqrt()
    }

    /// 0 in attached flow, 1 when fully stalled.
    fn separation(&self, alpha_rad: f64) -> f64 {
        let (least_rad, most_rad) = self.attached_alpha_rad();
        let t =
            ((alpha_rad - most_rad).max(least_rad - alpha_rad) / STALL_WIDTH_RAD).clamp(0.0, 1.0);
        t * t * (3.0 - 2.0 * t)
    }

    /// Lock's fourth-power rise, up to a plateau.
    fn wave_drag(&self, mach: f64) -> f64 {
        let excess = self.drag.critical_mach.map_or(0.0, |critical| (mach - critical).max(0.0));
        (20.0 * excess * excess * excess * excess).min(0.06)
    }

    /// The share of the induced drag that is left near the ground, by McCormick's formula.
    fn ground_effect(&self, height_m: f64) -> f64 {
        let spans = 16.0 * height_m / self.span_m;
        spans * spans / (1.0 + spans * spans)
    }

    /// `velocity` is through the air, in body axes.
    pub(crate) fn loads(&self, velocity: DVec3, signals: &Signals) -> Loads {
        let speed_mps = signals.airspeed_mps.max(LEAST_SPEED_MPS);
        let [alpha, aileron, elevator, rudder, flaps] = [
            signals.alpha_deg,
            signals.aileron_deg,
            signals.elevator_deg,
            signals.rudder_deg,
            signals.flaps_deg,
        ]
        .map(f64::to_radians);
        // The sine: the same as the angle where the derivatives hold, and bounded beyond.
        let beta = velocity.y / speed_mps;
        let [cos_alpha, sin_alpha] =
            DVec2::new(velocity.x, velocity.z).normalize_or(DVec2::X).into();
        let forward = DVec3::new(cos_alpha, 0.0, sin_alpha);
        let downward = DVec3::new(-sin_alpha, 0.0, cos_alpha);
        // The stability axes give way to the body's as the angle of attack loses its meaning.
        let chordwise = chordwise_share(beta);
        let roll_axis = forward * chordwise + DVec3::X * (1.0 - chordwise);
        let yaw_axis = downward * chordwise + DVec3::Z * (1.0 - chordwise);

        let (span_s, chord_s) = (self.span_m / speed_mps / 2.0, self.chord_m / speed_mps / 2.0);
        let rates = signals.air_rates_radps;
        let (p, q, r) =
            (rates.dot(roll_axis) * span_s, rates.y * chord_s, rates.dot(yaw_axis) * span_s);
        let (aileron, rudder) = (aileron * chordwise, rudder * chordwise);
        let lateral = |of: &Lateral| {
            of.beta * beta + of.p * p + of.r * r + of.aileron * aileron + of.rudder * rudder
        };

        let separated = self.separation(alpha);
        let blend = |attached: f64, stalled: f64| attached + (stalled - attached) * separated;
        let Self { lift, drag, pitch, .. } = self;
        let linear_lift = lift.zero
            + lift.alpha * alpha
            + lift.q * q
            + lift.elevator * elevator
            + lift.flaps * flaps;
        let plate = PLATE_NORMAL_FORCE * sin_alpha;
        // A stalled wing keeps some of its camber and suction, and so more lift than a bare plate.
        let stalled_lift = plate * cos_alpha + 0.6 * cos_alpha.max(0.0) * sin_alpha.signum();
        let lift = blend(linear_lift, stalled_lift) * chordwise;
        let induced =
            drag.induced * linear_lift * linear_lift * self.ground_effect(signals.height_m);
        let drag = drag.zero
            + drag.flaps * flaps * flaps
            + drag.gear * signals.gear_extension
            + self.wave_drag(signals.mach)
            + blend(induced, plate * sin_alpha) * chordwise;
        let pitching = pitch.zero
            + pitch.alpha * blend(alpha, 1.5 * sin_alpha)
            + pitch.q * q
            + pitch.elevator * elevator
            + pitch.flaps * flaps;

        let pressure_area_n = signals.dynamic_pressure_pa * self.wing_area_m2;
        let force = DVec3::Y * lateral(&self.side) - velocity / speed_mps * drag - downward * lift;
        let moment_m = (roll_axis * lateral(&self.roll) + yaw_axis * lateral(&self.yaw))
            * self.span_m
            + DVec3::Y * pitching * chordwise * self.chord_m;
        let downwash_lag_ms = blend(pitch.alpha_dot, 0.0) * chordwise * chord_s * self.chord_m;
        Loads {
            force_body_n: force * pressure_area_n,
            moment_body_nm: moment_m * pressure_area_n,
            downwash_lag_nms: downwash_lag_ms * pressure_area_n,
        }
    }
}
