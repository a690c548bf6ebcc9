//! The `air_data` sensor: a pitot tube and a static port, and what the instruments make of them.

use std::ops::Range;

use ironbird_flight::atmosphere::{calibrated_airspeed_mps, pitot_ratio, pressure_altitude_m};
use ironbird_flight::values::{Memory, Output};
use ironbird_world::config::KeyError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::power::Power;
use crate::simulation::component::{Component, context::Context, setup::Setup};

/// A pitot tube is true up to this angle to the airflow, which is well past the stall. It feels
/// nothing from twice this angle on.
const MAX_TRUE_ANGLE_DEG: f64 = 45.0;
/// The alternate source is in the cabin, whose pressure is low by this share of the dynamic pressure.
const CABIN_SUCTION_SHARE: f64 = 0.05;
/// The time constant of the leak in a vertical-speed indicator.
const CLIMB_LAG_S: f64 = 1.0;
/// Ice forms on a tube that moves through air of these temperatures, if the air is nearly saturated.
const ICING_DEGC: Range<f64> = -25.0..0.0;
const MIN_ICING_HUMIDITY: f64 = 0.95;
const MIN_ICING_MPS: f64 = 15.0;
/// How long the ice takes to become complete, and to melt. Half of it blocks the tube.
const ICING_S: f64 = 180.0;
const MELTING_S: f64 = 40.0;
const BLOCKING_ICE: f64 = 0.5;

/// The air-data component gives the airspeed, the altitude and the rate of climb as the pitot and
/// static lines sense them. Each line can be blocked, and the static line has an alternate source.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AirDataKeys {
    /// The circuit that heats the pitot tube. By default the tube is always heated, and never ices.
    heat: Option<String>,
}

pub(crate) struct AirData {
    heat: Power,
    airspeed_mps: Output,
    pressure_altitude_m: Output,
    altitude_m: Output,
    climb_mps: Output,
    temperature_degc: Output,
    is_pitot_blocked: Output,
    is_static_blocked: Output,
    alternate_static: Output,
    ice: Output,
    /// The pressure in the tube, which a blockage traps.
    pitot_pa: Memory<1>,
    /// The pressure in the static line, which a blockage traps too.
    static_pa: Memory<1>,
    /// The pressure altitude of sea level, to which the altimeter is set.
    setting_m: Memory<1>,
}

pub(crate) fn build(keys: AirDataKeys, setup: &mut Setup<'_>) -> Result<AirData, KeyError> {
    setup.step_slowly();
    let heat = Power::find(setup, "heat", keys.heat.as_deref())?;
    let airspeed_mps = setup.declare_magnitude(
        "calibrated_airspeed_mps",
        "mps",
        "Calibrated airspeed, which is what the airspeed indicator shows",
    )?;
    let pressure_altitude_m = setup.declare_gauge(
        "pressure_altitude_m",
        "m",
        "Pressure altitude, which is what an altimeter shows when it is set to 1013.25 hPa",
    )?;
    let is_pitot_blocked = setup.declare_switch(
        "failures.pitot_blocked",
        "A failure that traps the pressure in the pitot tube",
    )?;
    let pitot_pa = setup.memory("air_data.pitot_pa")?;
    let static_pa = setup.memory("air_data.static_pa")?;
    let setting_m = setup.memory("air_data.setting_m")?;
    let mut systems = setup.values.systems();
    Ok(AirData {
        heat,
        airspeed_mps,
        pressure_altitude_m,
        altitude_m: systems.gauge(
            "indicated_altitude_m",
            "m",
            "What an altimeter shows when it is set to the day's pressure at sea level",
        )?,
        climb_mps: systems.gauge(
            "indicated_climb_mps",
            "mps",
            "What the vertical-speed indicator shows, with up positive",
        )?,
        temperature_degc: systems.gauge(
            "outside_air_degc",
            "degc",
            "The temperature of the surrounding air",
        )?,
        is_pitot_blocked,
        is_static_blocked: systems
            .failure("static_blocked", "A failure that traps the pressure in the static line")?,
        alternate_static: systems.switch(
            "switches.alternate_static",
            "Opens the static line to the cabin. Airspeed and altitude then read a little high",
            false,
        )?,
        ice: systems.lever(
            "pitot_ice",
            "The ice on the pitot tube, from 0 to 1. Half blocks it. An instructor may write it",
            0.0,
        )?,
        pitot_pa,
        static_pa,
        setting_m,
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

    fn measure_static_pressure(&self, context: &mut Context<'_>) {
        let signals = context.signals();
        let mut static_pa = signals.pressure_pa;
        if context.is_on(self.alternate_static) {
            let suction_pa = CABIN_SUCTION_SHARE * signals.dynamic_pressure_pa;
            static_pa = (static_pa - suction_pa).max(0.5 * static_pa);
        }
        *context.memory(self.static_pa) = [static_pa];
    }

    fn update_instruments(&self, context: &mut Context<'_>) {
        let [static_pa] = *context.memory(self.static_pa);
        let [pitot_pa] = *context.memory(self.pitot_pa);
        let [setting_m] = *context.memory(self.setting_m);
        let altitude_m = pressure_altitude_m(static_pa);
        // The indicator goes on as it was while the aeroplane is put elsewhere.
        if context.step_s > 0.0 {
            let climbed_m = altitude_m - context.get(self.pressure_altitude_m);
            let lagging_m = context.get(self.climb_mps) * CLIMB_LAG_S;
            let climb_mps = (lagging_m + climbed_m) / (CLIMB_LAG_S + context.step_s);
            // Left to fade for ever, the number would become so small that arithmetic on it is slow.
            context.set(self.climb_mps, if climb_mps.abs() < 1e-9 { 0.0 } else { climb_mps });
        }
        context.set(self.airspeed_mps, calibrated_airspeed_mps(pitot_pa - static_pa));
        context.set(self.pressure_altitude_m, altitude_m);
        context.set(self.altitude_m, altitude_m - setting_m);
    }
}

impl Component for AirData {
    fn step(&mut self, context: &mut Context<'_>) {
        let day = context.day();
        let temperature_degc = context.signals().air_temperature_degc();
        let is_icing = ICING_DEGC.contains(&temperature_degc)
            && day.humidity >= MIN_ICING_HUMIDITY
            && context.signals().airspeed_mps > MIN_ICING_MPS;
        let is_melting = self.heat.is_on(context) || temperature_degc > ICING_DEGC.end;
        let change_ps = if is_melting { -1.0 / MELTING_S } else { f64::from(is_icing) / ICING_S };
        context.set(self.ice, (context.get(self.ice) + change_ps * context.step_s).clamp(0.0, 1.0));
        context.set(self.temperature_degc, temperature_degc);
        *context.memory(self.setting_m) = [pressure_altitude_m(day.pressure_pa)];
    }

    fn sense(&mut self, context: &mut Context<'_>) {
        if !context.is_on(self.is_pitot_blocked) && context.get(self.ice) < BLOCKING_ICE {
            self.measure_pitot_pressure(context);
        }
        if !context.is_on(self.is_static_blocked) || context.is_on(self.alternate_static) {
            self.measure_static_pressure(context);
        }
        self.update_instruments(context);
    }

    /// Even a blocked line starts with the pressure of the new flight.
    fn settle(&mut self, context: &mut Context<'_>) {
        self.step(context);
        self.measure_pitot_pressure(context);
        self.measure_static_pressure(context);
        self.update_instruments(context);
        context.set(self.climb_mps, context.signals().vertical_speed_mps);
    }
}
