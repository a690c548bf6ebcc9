//! An aeroplane's forces and moments from stability derivatives. Past the stall they fade to those
//! of a flat plate, so that they stay bounded in every attitude.

mod keys;
mod slipstream;
mod stall;

use glam::{DVec2, DVec3};
use ironbird_world::config::{KeyError, within};
use ironbird_world::entity::EntityKind::FixedWing;
use keys::{Aerodynamics, LateralDerivatives, LiftDerivatives};
use schemars::JsonSchema;
use serde::Deserialize;
use stall::{Stall, WingFlow, lost_suction};

use super::characteristics::{AlphaRange, Characteristics};
use super::context::LoadContext;
use super::descriptor::{Descriptor, KindRestriction, Sections, TypeFile};
use super::loads::Loads;
use super::model::LoadModel;
use super::setup::LoadSetup;
use crate::atmosphere::STANDARD_GRAVITY_MPS2;
use crate::signals::Signals;

/// The flow goes from attached to separated over this angle, from the stall angle on.
const STALL_WIDTH_RAD: f64 = 10.0_f64.to_radians();
/// The normal-force coefficient of a wing broadside to the flow.
const PLATE_NORMAL_FORCE: f64 = 1.3;
/// A stalled wing keeps some of its camber and suction, and so this much more lift than a plate.
const STALLED_EXTRA_LIFT: f64 = 0.6;
/// Past the stall, this times the sine of the angle of attack stands for the angle in pitch.
const STALLED_PITCH_GAIN: f64 = 1.5;
const MAX_WAVE_DRAG: f64 = 0.06;
/// Below this speed, rates are made non-dimensional as if at this speed.
const MIN_SPEED_MPS: f64 = 1.0;

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "aerodynamics",
    register: |registry, name| registry.add(name, Aerodynamics::build),
    entry_schema: Aerodynamics::json_schema,
    section_keys: &["aerodynamics"],
    sections_schema: AerodynamicsSections::json_schema,
    restrictions: &[KindRestriction { key: &["aerodynamics"], kinds: &[FixedWing] }],
    read_sections: |file| Ok(Box::new(file.parse::<AerodynamicsSections>(&["aerodynamics"])?)),
};

#[derive(Debug, Deserialize, JsonSchema)]
struct AerodynamicsSections {
    /// The aerodynamics of a fixed wing, as linear derivatives in stability axes. Derivatives are
    /// per radian. Rates are made dimensionless with half the chord or half the span, over the
    /// airspeed.
    aerodynamics: Option<Aerodynamics>,
}

/// What the lateral derivatives are multiplied by. The rates are non-dimensional.
struct LateralState {
    sin_beta: f64,
    p: f64,
    r: f64,
    aileron_rad: f64,
    rudder_rad: f64,
    /// The lift coefficient, which some of the derivatives grow with.
    lift: f64,
}

/// The load model.
struct Wing {
    keys: Aerodynamics,
    stall: Option<Stall>,
}

impl Sections for AerodynamicsSections {
    fn missing(&self, file: &TypeFile<'_>) -> Option<&'static str> {
        let has_model = self.aerodynamics.is_some() || file.has(&["daveml", "aerodynamics"]);
        if file.kind == FixedWing && !has_model && !file.lists_loads {
            return Some("[aerodynamics] or [daveml.aerodynamics]");
        }
        None
    }

    fn check(&self, _file: &TypeFile<'_>) -> Result<(), KeyError> {
        let Some(aerodynamics) = &self.aerodynamics else { return Ok(()) };
        aerodynamics.check().map_err(within(&["aerodynamics"]))
    }

    fn build(&self, setup: &mut LoadSetup<'_>) -> Result<Option<Box<dyn LoadModel>>, KeyError> {
        let Some(aerodynamics) = self.aerodynamics else { return Ok(None) };
        Ok(Some(Box::new(aerodynamics.build(setup).map_err(within(&["aerodynamics"]))?)))
    }
}

impl LiftDerivatives {
    /// What the flaps add to the lift coefficient.
    fn of_flaps(&self, flaps_rad: f64) -> f64 {
        (self.flaps + self.flaps_squared * flaps_rad) * flaps_rad
    }
}

/// The lift coefficient of a wing whose flow has separated.
fn stalled_lift(sin_alpha: f64, cos_alpha: f64) -> f64 {
    PLATE_NORMAL_FORCE * sin_alpha * cos_alpha
        + STALLED_EXTRA_LIFT * cos_alpha.max(0.0) * sin_alpha.signum()
}

/// The drag coefficient that comes with that lift.
fn stalled_drag(sin_alpha: f64) -> f64 {
    PLATE_NORMAL_FORCE * sin_alpha * sin_alpha
}

impl LateralDerivatives {
    fn coefficient(&self, state: &LateralState) -> f64 {
        self.beta * state.sin_beta
            + (self.p + self.p_lift * state.lift) * state.p
            + (self.r + self.r_lift * state.lift) * state.r
            + self.aileron * state.aileron_rad
            + self.rudder * state.rudder_rad
    }
}

/// The share of the dynamic pressure that the wing, the tail and their surfaces have. Derivatives are
/// measured against all of it, at small angles of sideslip. Beyond those it falls with the square of
/// the cosine, since air that flows along the span makes no lift.
fn chordwise_share(sin_beta: f64) -> f64 {
    const COS_SQUARED_OF_15_DEG: f64 = 0.933_012_701_892_219_3;
    ((1.0 - sin_beta * sin_beta) / COS_SQUARED_OF_15_DEG).clamp(0.0, 1.0)
}

impl Aerodynamics {
    fn build(self, setup: &mut LoadSetup<'_>) -> Result<Wing, KeyError> {
        self.check()?;
        let stall = self.stall.map(|keys| Stall::new(keys, setup));
        Ok(Wing { keys: self, stall: stall.transpose().map_err(within(&["stall"]))? })
    }

    fn attached_alpha(&self) -> AlphaRange {
        AlphaRange {
            min_rad: self.negative_stall_alpha_deg.to_radians(),
            max_rad: self.stall_alpha_deg.to_radians(),
        }
    }

    /// How far the flow has separated: 0 when it is attached, and 1 when the wing is fully stalled.
    fn separation(&self, alpha_rad: f64) -> f64 {
        let AlphaRange { min_rad, max_rad } = self.attached_alpha();
        let past_stall_rad = (alpha_rad - max_rad).max(min_rad - alpha_rad);
        let t = (past_stall_rad / STALL_WIDTH_RAD).clamp(0.0, 1.0);
        t * t * (3.0 - 2.0 * t)
    }

    /// The coefficient of wave drag, by Lock's fourth-power rule and up to a plateau.
    fn wave_drag(&self, mach: f64) -> f64 {
        let excess = self.drag.critical_mach.map_or(0.0, |critical| (mach - critical).max(0.0));
        (20.0 * excess * excess * excess * excess).min(MAX_WAVE_DRAG)
    }

    /// The share of the induced drag that is left near the ground, by McCormick's formula.
    fn ground_effect(&self, height_m: f64) -> f64 {
        let scaled_height = 16.0 * height_m / self.span_m;
        scaled_height * scaled_height / (1.0 + scaled_height * scaled_height)
    }
}

impl LoadModel for Wing {
    fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads {
        let keys = &self.keys;
        let signals = context.signals();
        let velocity_mps = context.air_velocity_body_mps();
        let speed_mps = signals.airspeed_mps.max(MIN_SPEED_MPS);
        let alpha_rad = signals.alpha_deg.to_radians();
        let elevator_rad = signals.elevator_deg.to_radians();
        let flaps_rad = signals.flaps_deg.to_radians();
        let rudder_rad = signals.rudder_deg.to_radians();
        // The sine is the same as the angle where the derivatives hold, and is bounded beyond.
        let sin_beta = velocity_mps.y / speed_mps;
        let DVec2 { x: cos_alpha, y: sin_alpha } =
            DVec2::new(velocity_mps.x, velocity_mps.z).normalize_or(DVec2::X);

        // The stability axes give way to the body's as the angle of attack loses its meaning.
        let stability_x = DVec3::new(cos_alpha, 0.0, sin_alpha);
        let stability_z = DVec3::new(-sin_alpha, 0.0, cos_alpha);
        let chordwise = chordwise_share(sin_beta);
        let roll_axis = stability_x * chordwise + DVec3::X * (1.0 - chordwise);
        let yaw_axis = stability_z * chordwise + DVec3::Z * (1.0 - chordwise);

        // Rates are made non-dimensional by the time that the air takes to go half a span or chord.
        let half_span_s = keys.span_m / speed_mps / 2.0;
        let half_chord_s = keys.chord_m / speed_mps / 2.0;
        let rates_radps = signals.air_rates_radps;
        let q = rates_radps.y * half_chord_s;

        let separation = keys.separation(alpha_rad);
        let blend = |attached: f64, stalled: f64| attached + (stalled - attached) * separation;
        let Aerodynamics { lift, drag, pitch, .. } = keys;
        let linear_lift = lift.zero
            + lift.alpha * alpha_rad
            + lift.q * q
            + lift.elevator * elevator_rad
            + lift.of_flaps(flaps_rad);
        let lift_coefficient = blend(linear_lift, stalled_lift(sin_alpha, cos_alpha)) * chordwise;
        let induced_drag =
            drag.induced * linear_lift * linear_lift * keys.ground_effect(signals.height_m);
        let mut separated_drag = stalled_drag(sin_alpha);
        if self.stall.is_some() {
            separated_drag += lost_suction(sin_alpha, cos_alpha);
        }
        let drag_coefficient = drag.zero
            + drag.flaps * flaps_rad * flaps_rad
            + drag.rudder * rudder_rad * rudder_rad
            + drag.gear * signals.gear_extension
            + keys.wave_drag(signals.mach)
            + blend(induced_drag, separated_drag) * chordwise;
        let mut pitch_coefficient = pitch.zero
            + pitch.alpha * blend(alpha_rad, STALLED_PITCH_GAIN * sin_alpha)
            + pitch.q * q
            + pitch.elevator * elevator_rad
            + pitch.flaps * flaps_rad
            + pitch.gear * signals.gear_extension;

        let lateral = LateralState {
            sin_beta,
            p: rates_radps.dot(roll_axis) * half_span_s,
            r: rates_radps.dot(yaw_axis) * half_span_s,
            aileron_rad: signals.aileron_deg.to_radians() * chordwise,
            rudder_rad: rudder_rad * chordwise,
            lift: lift_coefficient,
        };
        let mut roll_coefficient = keys.roll.coefficient(&lateral);
        let mut yaw_coefficient = keys.yaw.coefficient(&lateral);
        if let Some(stall) = &self.stall {
            let flow = WingFlow {
                alpha_rad,
                direction: DVec2::new(cos_alpha, sin_alpha),
                separation,
                linear_lift,
                lateral: &lateral,
            };
            let added = stall.moment_coefficients(keys, &flow) * chordwise;
            roll_coefficient += added.x;
            pitch_coefficient += added.y;
            yaw_coefficient += added.z;
        }

        let force_coefficients = DVec3::Y * keys.side.coefficient(&lateral)
            - velocity_mps / speed_mps * drag_coefficient
            - stability_z * lift_coefficient;
        let lateral_moments = roll_axis * roll_coefficient + yaw_axis * yaw_coefficient;
        let moment_arms_m =
            lateral_moments * keys.span_m + DVec3::Y * pitch_coefficient * chordwise * keys.chord_m;
        let downwash_lag_ms = blend(pitch.alpha_dot, 0.0) * chordwise * half_chord_s * keys.chord_m;
        let pressure_area_n = signals.dynamic_pressure_pa * keys.wing_area_m2;
        let mut loads = Loads {
            force_body_n: force_coefficients * pressure_area_n,
            moment_body_nm: moment_arms_m * pressure_area_n,
            pitch_per_alpha_rate_nms: downwash_lag_ms * pressure_area_n,
        };
        if let Some(slipstream) = &keys.slipstream {
            loads += slipstream.loads(keys, signals, lift_coefficient * -stability_z);
        }
        if let Some(stall) = &self.stall {
            loads.force_body_n.z += stall.shake(context) * pressure_area_n;
        }
        loads.with_positive_zeros()
    }

    fn advance(&mut self, context: &mut LoadContext<'_>) {
        if let Some(stall) = &self.stall {
            stall.advance_buffet(&self.keys, context);
        }
    }

    fn settle(&mut self, context: &mut LoadContext<'_>) {
        self.stop(context);
    }

    fn stop(&mut self, context: &mut LoadContext<'_>) {
        if let Some(stall) = &self.stall {
            stall.end_buffet(context);
        }
    }

    fn describe(&self, characteristics: &mut Characteristics) {
        characteristics.attached_alpha.get_or_insert(self.keys.attached_alpha());
    }

    fn span_m(&self, _values: &[f64]) -> Option<f64> {
        Some(self.keys.span_m)
    }

    fn stalling_speed_mps(&self, signals: &Signals) -> Option<f64> {
        let Aerodynamics { lift, stall_alpha_deg, wing_area_m2, .. } = &self.keys;
        let max_lift = lift.zero
            + lift.alpha * stall_alpha_deg.to_radians()
            + lift.of_flaps(signals.flaps_deg.to_radians());
        let weight_n = signals.mass_kg * STANDARD_GRAVITY_MPS2;
        Some((2.0 * weight_n / (signals.density_kgpm3 * wing_area_m2 * max_lift)).sqrt())
    }
}
