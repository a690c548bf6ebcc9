//! One wheel or foot on the ground.
//!
//! A contact is a spring and a damper. Its tyre is a second spring, along the ground, which slips
//! when friction cannot hold it: so a parked vehicle stands quite still. A rolling tyre relaxes its
//! sideways deflection as it goes, which makes its side force proportional to its slip angle.

use glam::{DVec2, DVec3};
use ironbird_world::config::{KeyError, require, require_positive};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::rigid_body::RigidBody;
use crate::signals::Signals;

/// Side force over load, for a radian of slip.
const CORNERING_STIFFNESS: f64 = 9.0;
/// Steered tyres are softer, so that the vehicle understeers.
const STEERED_CORNERING_STIFFNESS: f64 = 6.0;
const MIN_RELAXATION_LENGTH_M: f64 = 0.05;
/// The share of a tyre's grip that full braking uses. The rest keeps the vehicle straight.
const BRAKING_SHARE: f64 = 0.7;
/// Damping comes in over this much compression, so that touching down is no blow.
pub(super) const DAMPING_ONSET_M: f64 = 0.01;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Brake {
    #[default]
    None,
    Left,
    Right,
    /// The contact is always braked, as a foot or a skid is.
    Always,
}

/// One `[contact.NAME]` section.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Contact {
    /// The place at which the contact meets the ground when it bears no load: forward, right and
    /// down from the centre of gravity.
    position_m: [f64; 3],
    /// The stiffness of the contact's spring, in newtons a metre.
    stiffness_npm: f64,
    /// The damping of the contact's strut, in newton-seconds a metre.
    damping_nspm: f64,
    /// How far the strut can be pressed in. Pressing it further is a crash.
    pub(super) travel_m: f64,
    /// Which brake acts on the contact. The default is `none`.
    #[serde(default)]
    brake: Brake,
    /// The greatest force with which the brake holds the wheel back. By default only the tyre's
    /// grip limits it.
    brake_n: Option<f64>,
    /// Whether the wheel is steered.
    #[serde(default)]
    steered: bool,
    /// Whether the type's `drive` turns the wheel.
    #[serde(default)]
    pub(super) driven: bool,
    /// Whether the contact retracts with the gear.
    #[serde(default)]
    pub(super) retracts: bool,
}

/// One `[friction.SURFACE]` section: shares of the load.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Friction {
    /// The greatest friction force, as a share of the load.
    grip: f64,
    /// The rolling resistance, as a share of the load.
    rolling: f64,
}

/// The ground under one contact, as a plane that holds for one step.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    pub(super) normal_ecef: DVec3,
    /// Where the centre of gravity was when the ground was surveyed.
    pub(super) origin_ecef_m: DVec3,
    /// How far that origin is above the plane.
    pub(super) origin_height_m: f64,
    pub(super) friction: Friction,
}

/// What all of a vehicle's contacts depend on at one moment.
pub(super) struct ContactInputs<'a> {
    pub(super) body: &'a RigidBody,
    /// The roll, pitch and yaw rates relative to the Earth.
    pub(super) rates_body_radps: DVec3,
    /// The forward force at each driven wheel.
    pub(super) drive_n: f64,
    pub(super) signals: &'a Signals,
}

/// The state of a contact that bears a load. Level vectors are along the wheel and to its right.
pub(super) struct LoadedContact {
    pub(super) force_ecef_n: DVec3,
    /// How fast the tyre is deflected, before any of that relaxes.
    slip_mps: DVec2,
    /// The rate at which the deflection relaxes.
    relaxation_ps: DVec2,
    /// The deflection at which the tyre slides.
    max_deflection_m: DVec2,
}

impl Friction {
    pub(super) fn check(&self) -> Result<(), KeyError> {
        require("grip", self.grip, 0.0..=10.0)?;
        require("rolling", self.rolling, 0.0..=self.grip)
    }
}

impl Contact {
    pub(super) fn check(&self) -> Result<(), KeyError> {
        require_positive("stiffness_npm", self.stiffness_npm)?;
        require_positive("damping_nspm", self.damping_nspm)?;
        require_positive("brake_n", self.brake_n.unwrap_or(1.0))?;
        require_positive("travel_m", self.travel_m)
    }

    pub(super) fn position_body_m(&self) -> DVec3 {
        self.position_m.into()
    }

    /// The share of its load with which the contact resists rolling, with its brake.
    fn rolling_resistance(&self, friction: Friction, load_n: f64, signals: &Signals) -> f64 {
        let Friction { grip, rolling } = friction;
        let mut braking = BRAKING_SHARE * grip;
        if let Some(brake_n) = self.brake_n {
            braking = braking.min(brake_n / load_n);
        }
        let both_brakes = signals.brake.max(signals.parking_brake);
        match self.brake {
            Brake::None => rolling,
            Brake::Left => rolling + braking * both_brakes.max(signals.brake_left),
            Brake::Right => rolling + braking * both_brakes.max(signals.brake_right),
            Brake::Always => grip,
        }
    }

    /// The contact's state when its tyre has this deflection. It is `None` clear of the ground.
    pub(super) fn evaluate(
        &self,
        patch: &Patch,
        deflection_m: DVec2,
        inputs: &ContactInputs<'_>,
    ) -> Option<LoadedContact> {
        let ContactInputs { body, rates_body_radps, drive_n, signals } = *inputs;
        let normal = patch.normal_ecef;
        let position_m = self.position_body_m();
        let offset_m =
            body.position_ecef_m - patch.origin_ecef_m + body.ecef_from_body * position_m;
        let compression_m = -patch.origin_height_m - normal.dot(offset_m);
        let is_compressed = compression_m > 0.0;
        if !is_compressed {
            return None;
        }

        let velocity_mps =
            body.velocity_ecef_mps + body.ecef_from_body * rates_body_radps.cross(position_m);
        let damping_share = (compression_m / DAMPING_ONSET_M).min(1.0);
        let damper_n = self.damping_nspm * damping_share * velocity_mps.dot(normal);
        let load_n = (self.stiffness_npm * compression_m - damper_n).max(0.0);

        let steering_deg = if self.steered { signals.steering_deg } else { 0.0 };
        let wheel_body = DVec2::from_angle(steering_deg.to_radians()).extend(0.0);
        let forward =
            (body.ecef_from_body * wheel_body).reject_from_normalized(normal).normalize_or_zero();
        let right = forward.cross(normal);
        let slip_mps = DVec2::new(velocity_mps.dot(forward), velocity_mps.dot(right));

        let cornering =
            if self.steered { STEERED_CORNERING_STIFFNESS } else { CORNERING_STIFFNESS };
        let relaxation_m = (cornering * load_n / self.stiffness_npm).max(MIN_RELAXATION_LENGTH_M);
        let relaxation_ps = DVec2::Y * slip_mps.x.abs() / relaxation_m;
        let tyre_n = -self.stiffness_npm * deflection_m
            - self.damping_nspm * (slip_mps - relaxation_ps * deflection_m);

        let resistance = self.rolling_resistance(patch.friction, load_n, signals);
        let max_friction_n = DVec2::new(resistance, patch.friction.grip) * load_n;
        let friction_n = tyre_n.min(max_friction_n).max(-max_friction_n);
        let traction_n = DVec2::X * if self.driven { drive_n } else { 0.0 };
        let level_n = (friction_n + traction_n).clamp_length_max(max_friction_n.y);
        Some(LoadedContact {
            force_ecef_n: normal * load_n + forward * level_n.x + right * level_n.y,
            slip_mps,
            relaxation_ps,
            max_deflection_m: max_friction_n / self.stiffness_npm,
        })
    }
}

impl LoadedContact {
    /// The tyre's deflection one step after it was `deflection_m`.
    pub(super) fn next_deflection_m(&self, deflection_m: DVec2, step_s: f64) -> DVec2 {
        let unlimited_m =
            (deflection_m + self.slip_mps * step_s) / (1.0 + self.relaxation_ps * step_s);
        unlimited_m.min(self.max_deflection_m).max(-self.max_deflection_m)
    }
}
