//! The `control_forces`: what the pilot must hold on controls that move their surfaces by cables.

use ironbird_flight::values::Output;
use ironbird_world::config::{KeyError, require, within};
use ironbird_world::entity::EntityKind;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::component::{Component, context::Context, setup::Setup};

/// This component gives `forces.roll_n`, `forces.pitch_n` and `forces.yaw_n`. Each is the force that
/// holds its control where it is, and has that control's sign. So a pull is positive.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    /// The force at the wheel's rim or at the stick.
    roll: Feel,
    /// The force at the column or at the stick.
    pitch: Feel,
    /// The force at a pedal.
    yaw: Feel,
}

/// The force grows with the dynamic pressure, and with how far the surface is from where it is trimmed.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Feel {
    /// The newtons for each degree of the surface and each pascal of dynamic pressure.
    hinge_m2: f64,
    /// The newtons for each degree that springs add, at any speed.
    #[serde(default)]
    spring_n: f64,
    /// Where the surface floats with the trim at 1. This is its actuator's `plus_gain`.
    #[serde(default)]
    trim_deg: f64,
}

pub(crate) struct ControlForces {
    keys: Keys,
    roll_n: Output,
    pitch_n: Output,
    yaw_n: Output,
}

impl Feel {
    fn check(&self) -> Result<(), KeyError> {
        require("hinge_m2", self.hinge_m2, 0.0..=100.0)?;
        require("spring_n", self.spring_n, 0.0..=1e4)?;
        require("trim_deg", self.trim_deg, -90.0..=90.0)
    }

    /// Each surface's deflection is negative for a positive control.
    #[inline]
    fn force_n(&self, surface_deg: f64, trim: f64, dynamic_pressure_pa: f64) -> f64 {
        (self.trim_deg * trim - surface_deg) * (self.hinge_m2 * dynamic_pressure_pa + self.spring_n)
    }
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<ControlForces, KeyError> {
    setup.require_kind(EntityKind::FixedWing)?;
    keys.roll.check().map_err(within(&["roll"]))?;
    keys.pitch.check().map_err(within(&["pitch"]))?;
    keys.yaw.check().map_err(within(&["yaw"]))?;
    let mut systems = setup.values.systems();
    let mut declare = |axis: &str, text| systems.gauge(&format!("forces.{axis}_n"), "n", text);
    Ok(ControlForces {
        keys,
        roll_n: declare("roll", "The force that holds the wheel where it is, with right positive")?,
        pitch_n: declare(
            "pitch",
            "The force that holds the column where it is, with a pull positive",
        )?,
        yaw_n: declare(
            "yaw",
            "The force that holds the pedals where they are, with right positive",
        )?,
    })
}

impl Component for ControlForces {
    fn sense(&mut self, context: &mut Context<'_>) {
        let signals = context.signals();
        let pressure_pa = signals.dynamic_pressure_pa;
        let roll_n = self.keys.roll.force_n(signals.aileron_deg, signals.roll_trim, pressure_pa);
        let pitch_n =
            self.keys.pitch.force_n(signals.elevator_deg, signals.pitch_trim, pressure_pa);
        let yaw_n = self.keys.yaw.force_n(signals.rudder_deg, signals.yaw_trim, pressure_pa);
        context.set(self.roll_n, roll_n);
        context.set(self.pitch_n, pitch_n);
        context.set(self.yaw_n, yaw_n);
    }
}
