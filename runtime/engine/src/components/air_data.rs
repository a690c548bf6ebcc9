//! The `air_data` sensor: a pitot tube and a static port, and what the instruments make of them.

use ironbird_flight::atmosphere::{calibrated_airspeed_mps, pitot_ratio, pressure_altitude_m};
use ironbird_flight::values::{Memory, Output};
use ironbird_world::config::KeyError;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::component::{Component, context::Context, setup::Setup};

/// A pitot tube is true up to this angle to the airflow, which is well past the stall. It feels
/// nothing from twice this angle on.
const MAX_TRUE_ANGLE_DEG: f64 = 45.0;

/// The air-data component gives `calibrated_airspeed_mps`, `pressure_altitude_m` and
/// `failures.pitot_blocked`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AirDataKeys {}

pub(crate) struct AirData {
    airspeed_mps: Output,
    altitude_m: Output,
    is_blocked: Output,
    /// The pressure in the tube, which a blockage traps.
    pitot_pa: Memory<1>,
}

pub(crate) fn build(_: AirDataKeys, setup: &mut Setup<'_>) -> Result<AirData, KeyError> {
    Ok(AirData {
        airspeed_mps: setup.declare_magnitude(
            "calibrated_airspeed_mps",
            "mps",
            "Calibrated airspeed, which is what the airspeed indicator shows",
        )?,
        altitude_m: setup.declare_gauge(
            "pressure_altitude_m",
            "m",
            "Pressure altitude, which is what an altimeter shows when it is set to 1013.25 hPa",
        )?,
        is_blocked: setup.declare_switch(
            "failures.pitot_blocked",
            "A failure that traps the pressure in the pitot tube",
        )?,
        pitot_pa: setup.memory("air_data.pitot_pa")?,
    })
}

impl AirData {
    fn measure_pitot_pressure(&self, context: &mut Context<'_>) {
        let signals = context.signals();
        let angle_deg = signals.alpha_deg.abs().max(signals.beta_deg.abs());
        let felt_share = (2.0 - angle_deg / MAX_TRUE_ANGLE_DEG).clamp(0.0, 1.0);
        let pitot_pa = signals.pressure_pa * pitot_ratio(signals.mach * felt_share);
        *context.memory(self.pitot_pa) = [pitot_pa];
    }

    fn update_instruments(&self, context: &mut Context<'_>) {
        let static_pa = context.signals().pressure_pa;
        let [pitot_pa] = *context.memory(self.pitot_pa);
        context.set(self.airspeed_mps, calibrated_airspeed_mps(pitot_pa - static_pa));
        context.set(self.altitude_m, pressure_altitude_m(static_pa));
    }
}

impl Component for AirData {
    fn sense(&mut self, context: &mut Context<'_>) {
        if !context.is_on(self.is_blocked) {
            self.measure_pitot_pressure(context);
        }
        self.update_instruments(context);
    }

    /// Even a blocked tube starts with the pressure of the new flight.
    fn settle(&mut self, context: &mut Context<'_>) {
        self.measure_pitot_pressure(context);
        self.update_instruments(context);
    }
}
