//! The properties that show a piston engine's state, whether its own model or an outside one gives it.

use ironbird_world::config::KeyError;

use super::names::EngineNames;
use crate::load_models::setup::LoadSetup;
use crate::values::{Handle, Output};

/// What an outside model reports of one engine. A gauge for which it gives nothing stays as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct EngineReadings {
    /// Whether the engine runs.
    pub is_running: Option<bool>,
    /// The speed of the engine.
    pub rpm: Option<f64>,
    /// The absolute pressure in the intake manifold.
    pub manifold_pressure_pa: Option<f64>,
    /// The fuel that the engine takes.
    pub fuel_flow_kgps: Option<f64>,
    /// The temperature of the exhaust gas.
    pub exhaust_degc: Option<f64>,
    /// The temperature of the cylinder heads.
    pub cylinder_degc: Option<f64>,
    /// The temperature of the oil.
    pub oil_degc: Option<f64>,
    /// The pressure of the oil.
    pub oil_pressure_pa: Option<f64>,
    /// The power at the shaft.
    pub power_w: Option<f64>,
}

impl EngineReadings {
    /// Whether an engine could show these. Its own model goes on from them when the outside one ends.
    pub fn is_plausible(&self) -> bool {
        let is_within = |reading: Option<f64>, min: f64, max: f64| {
            reading.is_none_or(|value| (min..=max).contains(&value))
        };
        let temperatures = [self.exhaust_degc, self.cylinder_degc, self.oil_degc];
        is_within(self.rpm, 0.0, 1e5)
            && is_within(self.manifold_pressure_pa, 0.0, 1e7)
            && is_within(self.fuel_flow_kgps, 0.0, 1e3)
            && is_within(self.oil_pressure_pa, 0.0, 1e8)
            && is_within(self.power_w, -1e9, 1e9)
            && temperatures.into_iter().all(|reading| is_within(reading, -273.0, 5000.0))
    }
}

/// The properties that show a piston engine's state.
#[derive(Clone, Copy)]
pub struct PistonGauges {
    /// For an engine with no name this is an inner value, from which `engine.running` is made.
    pub(super) running: Handle,
    pub(super) rpm: Output,
    pub(super) manifold_pressure_pa: Output,
    pub(super) fuel_flow_kgps: Output,
    pub(super) exhaust_degc: Output,
    pub(super) cylinder_degc: Output,
    pub(super) oil_degc: Output,
    pub(super) oil_pressure_pa: Output,
    pub(super) power_w: Output,
    pub(super) thrust_n: Output,
    pub(super) pitch_deg: Output,
}

impl PistonGauges {
    pub(super) fn new(names: EngineNames<'_>, setup: &mut LoadSetup<'_>) -> Result<Self, KeyError> {
        let running = if names.0.is_some() {
            let name = names.path("engine.running");
            setup.values.systems().flag(&name, "Whether this engine runs", false)?.handle()
        } else {
            setup.memory::<1>("engine.fires")?.handle()
        };
        let mut systems = setup.values.systems();
        let mut gauge = |name: &str, unit: &str, text: &str| {
            systems.gauge(&names.path(&format!("engine.{name}")), unit, text)
        };
        Ok(Self {
            running,
            rpm: gauge("rpm", "rpm", "The speed of the engine and its propeller")?,
            manifold_pressure_pa: gauge(
                "manifold_pressure_pa",
                "pa",
                "The absolute pressure in the intake manifold",
            )?,
            fuel_flow_kgps: gauge("fuel_flow_kgps", "kgps", "The fuel that the engine takes")?,
            exhaust_degc: gauge("exhaust_degc", "degc", "The temperature of the exhaust gas")?,
            cylinder_degc: gauge("cylinder_degc", "degc", "The temperature of the cylinder heads")?,
            oil_degc: gauge("oil_degc", "degc", "The temperature of the oil")?,
            oil_pressure_pa: gauge("oil_pressure_pa", "pa", "The pressure of the oil")?,
            power_w: gauge(
                "power_w",
                "w",
                "The power at the shaft. It is negative while the propeller drives the engine",
            )?,
            thrust_n: gauge("thrust_n", "n", "The propeller's thrust, or if negative its drag")?,
            pitch_deg: gauge("propeller_pitch_deg", "deg", "The pitch of the propeller's blades")?,
        })
    }

    #[inline]
    pub(crate) fn is_running(&self, values: &[f64]) -> bool {
        values[self.running] != 0.0
    }

    pub(crate) fn show(&self, values: &mut [f64], readings: &EngineReadings) {
        if let Some(is_running) = readings.is_running {
            values[self.running] = is_running.into();
        }
        for (gauge, reading) in [
            (self.rpm, readings.rpm),
            (self.manifold_pressure_pa, readings.manifold_pressure_pa),
            (self.fuel_flow_kgps, readings.fuel_flow_kgps),
            (self.exhaust_degc, readings.exhaust_degc),
            (self.cylinder_degc, readings.cylinder_degc),
            (self.oil_degc, readings.oil_degc),
            (self.oil_pressure_pa, readings.oil_pressure_pa),
            (self.power_w, readings.power_w),
        ] {
            if let Some(value) = reading {
                values[gauge] = value;
            }
        }
    }
}
