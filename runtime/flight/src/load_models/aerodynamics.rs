//! An aeroplane's forces and moments from stability derivatives. Past the stall they fade to those
//! of a flat plate, so that they stay bounded in every attitude.

use glam::{DVec2, DVec3};
use ironbird_world::config::{KeyError, require, require_positive, within};
use ironbird_world::entity::EntityKind::FixedWing;
use schemars::JsonSchema;
use serde::Deserialize;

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

/// The aerodynamics of a fixed wing, as linear derivatives in stability axes.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Aerodynamics {
    /// The wing's reference area.
    wing_area_m2: f64,
    /// The wing's span.
    span_m: f64,
    /// The wing's mean aerodynamic chord.
    chord_m: f64,
    /// The angle of attack at which the wing stalls.
    stall_alpha_deg: f64,
    /// The negative angle of attack at which the wing stalls.
    negative_stall_alpha_deg: f64,
    /// The derivatives of the lift coefficient.
    lift: LiftDerivatives,
    /// The terms of the drag coefficient.
    drag: DragPolar,
    /// The derivatives of the pitching-moment coefficient.
    pitch: PitchDerivatives,
    /// The derivatives of the side-force coefficient.
    side: LateralDerivatives,
    /// The derivatives of the rolling-moment coefficient.
    roll: LateralDerivatives,
    /// The derivatives of the yawing-moment coefficient.
    yaw: LateralDerivatives,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LiftDerivatives {
    /// The lift coefficient at an angle of attack of 0.
    zero: f64,
    /// The change of the lift coefficient with the angle of attack.
    alpha: f64,
    /// The change of the lift coefficient with the pitch rate.
    q: f64,
    /// The change of the lift coefficient with the elevator's deflection.
    elevator: f64,
    /// The change of the lift coefficient with the flaps' deflection.
    #[serde(default)]
    flaps: f64,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DragPolar {
    /// The drag coefficient with no lift.
    zero: f64,
    /// The factor by which the square of the lift coefficient adds to the drag coefficient.
    induced: f64,
    /// The factor by which the square of the flaps' deflection, in radians, adds to the drag
    /// coefficient.
    #[serde(default)]
    flaps: f64,
    /// What the extended gear adds to the drag coefficient.
    #[serde(default)]
    gear: f64,
    /// The Mach number above which shock waves add to the drag. By default they add nothing.
    critical_mach: Option<f64>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PitchDerivatives {
    /// The pitching-moment coefficient at an angle of attack of 0.
    zero: f64,
    /// The change of the pitching-moment coefficient with the angle of attack.
    alpha: f64,
    /// The change of the pitching-moment coefficient with the rate of the angle of attack.
    alpha_dot: f64,
    /// The change of the pitching-moment coefficient with the pitch rate.
    q: f64,
    /// The change of the pitching-moment coefficient with the elevator's deflection.
    elevator: f64,
    /// The change of the pitching-moment coefficient with the flaps' deflection.
    #[serde(default)]
    flaps: f64,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LateralDerivatives {
    /// The change of the coefficient with the angle of sideslip.
    beta: f64,
    /// The change of the coefficient with the roll rate.
    p: f64,
    /// The change of the coefficient with the yaw rate.
    r: f64,
    /// The change of the coefficient with the ailerons' deflection.
    aileron: f64,
    /// The change of the coefficient with the rudder's deflection.
    rudder: f64,
}

/// What the lateral derivatives are multiplied by. The rates are non-dimensional.
struct LateralState {
    sin_beta: f64,
    p: f64,
    r: f64,
    aileron_rad: f64,
    rudder_rad: f64,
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

    fn build(&self, _setup: &mut LoadSetup<'_>) -> Result<Option<Box<dyn LoadModel>>, KeyError> {
        let Some(aerodynamics) = self.aerodynamics else { return Ok(None) };
        Ok(Some(Box::new(aerodynamics)))
    }
}

impl LateralDerivatives {
    fn coefficient(&self, state: &LateralState) -> f64 {
        self.beta * state.sin_beta
            + self.p * state.p
            + self.r * state.r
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
    fn build(self, _setup: &mut LoadSetup<'_>) -> Result<Self, KeyError> {
        self.check()?;
        Ok(self)
    }

    fn check(&self) -> Result<(), KeyError> {
        require_positive("wing_area_m2", self.wing_area_m2)?;
        require_positive("span_m", self.span_m)?;
        require_positive("chord_m", self.chord_m)?;
        require("stall_alpha_deg", self.stall_alpha_deg, 1.0..=60.0)?;
        require("negative_stall_alpha_deg", self.negative_stall_alpha_deg, -60.0..=-1.0)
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

impl LoadModel for Aerodynamics {
    fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads {
        let signals = context.signals();
        let velocity_mps = context.air_velocity_body_mps();
        let speed_mps = signals.airspeed_mps.max(MIN_SPEED_MPS);
        let alpha_rad = signals.alpha_deg.to_radians();
        let elevator_rad = signals.elevator_deg.to_radians();
        let flaps_rad = signals.flaps_deg.to_radians();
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
        let half_span_s = self.span_m / speed_mps / 2.0;
        let half_chord_s = self.chord_m / speed_mps / 2.0;
        let rates_radps = signals.air_rates_radps;
        let q = rates_radps.y * half_chord_s;
        let lateral = LateralState {
            sin_beta,
            p: rates_radps.dot(roll_axis) * half_span_s,
            r: rates_radps.dot(yaw_axis) * half_span_s,
            aileron_rad: signals.aileron_deg.to_radians() * chordwise,
            rudder_rad: signals.rudder_deg.to_radians() * chordwise,
        };

        let separation = self.separation(alpha_rad);
        let blend = |attached: f64, stalled: f64| attached + (stalled - attached) * separation;
        let Self { lift, drag, pitch, .. } = &*self;
        let linear_lift = lift.zero
            + lift.alpha * alpha_rad
            + lift.q * q
            + lift.elevator * elevator_rad
            + lift.flaps * flaps_rad;
        let plate_normal = PLATE_NORMAL_FORCE * sin_alpha;
        let stalled_lift =
            plate_normal * cos_alpha + STALLED_EXTRA_LIFT * cos_alpha.max(0.0) * sin_alpha.signum();
        let lift_coefficient = blend(linear_lift, stalled_lift) * chordwise;
        let induced_drag =
            drag.induced * linear_lift * linear_lift * self.ground_effect(signals.height_m);
        let drag_coefficient = drag.zero
            + drag.flaps * flaps_rad * flaps_rad
            + drag.gear * signals.gear_extension
            + self.wave_drag(signals.mach)
            + blend(induced_drag, plate_normal * sin_alpha) * chordwise;
        let pitch_coefficient = pitch.zero
            + pitch.alpha * blend(alpha_rad, STALLED_PITCH_GAIN * sin_alpha)
            + pitch.q * q
            + pitch.elevator * elevator_rad
            + pitch.flaps * flaps_rad;

        let force_coefficients = DVec3::Y * self.side.coefficient(&lateral)
            - velocity_mps / speed_mps * drag_coefficient
            - stability_z * lift_coefficient;
        let lateral_moments =
            roll_axis * self.roll.coefficient(&lateral) + yaw_axis * self.yaw.coefficient(&lateral);
        let moment_arms_m =
            lateral_moments * self.span_m + DVec3::Y * pitch_coefficient * chordwise * self.chord_m;
        let downwash_lag_ms = blend(pitch.alpha_dot, 0.0) * chordwise * half_chord_s * self.chord_m;
        let pressure_area_n = signals.dynamic_pressure_pa * self.wing_area_m2;
        let loads = Loads {
            force_body_n: force_coefficients * pressure_area_n,
            moment_body_nm: moment_arms_m * pressure_area_n,
            pitch_per_alpha_rate_nms: downwash_lag_ms * pressure_area_n,
        };
        loads.with_positive_zeros()
    }

    fn describe(&self, characteristics: &mut Characteristics) {
        characteristics.attached_alpha.get_or_insert(self.attached_alpha());
    }

    fn span_m(&self, _values: &[f64]) -> Option<f64> {
        Some(self.span_m)
    }

    fn stalling_speed_mps(&self, signals: &Signals) -> Option<f64> {
        let max_lift = self.lift.zero
            + self.lift.alpha * self.stall_alpha_deg.to_radians()
            + self.lift.flaps * signals.flaps_deg.to_radians();
        let weight_n = signals.mass_kg * STANDARD_GRAVITY_MPS2;
        Some((2.0 * weight_n / (signals.density_kgpm3 * self.wing_area_m2 * max_lift)).sqrt())
    }
}
