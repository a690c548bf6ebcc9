//! The day's temperature, pressure and humidity, as the `sim.atmosphere.*` properties.

use ironbird_flight::atmosphere::Day;
use ironbird_flight::values::LayoutBuilder;
use ironbird_world::config::KeyError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::setting::Setting;
use crate::simulation::properties::table::PropertyTable;

/// The scenario's `[atmosphere]` section.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AtmosphereConfig {
    /// The temperature at sea level, from -60 to 70. Every height is as far from its standard
    /// temperature as this is from the default of 15.
    temperature_degc: Option<f64>,
    /// The pressure at sea level, from 85,000 to 110,000. The default is 101,325.
    pressure_pa: Option<f64>,
    /// The relative humidity, from 0 to 1. Above 0.5 a carburettor can ice, and from 0.95 a pitot
    /// tube can. The default is 0.3.
    humidity: Option<f64>,
}

pub(crate) struct DayProperties {
    temperature_degc: Setting,
    pressure_pa: Setting,
    humidity: Setting,
}

impl DayProperties {
    pub(crate) fn declare(builder: &mut LayoutBuilder) -> Self {
        let mut declare = |key, unit, description, range, default| {
            Setting::declare(builder, "atmosphere", key, unit, description, range, default)
        };
        Self {
            temperature_degc: declare(
                "temperature_degc",
                "degc",
                "The temperature at sea level. Every height is as far from standard as this is from 15",
                Day::TEMPERATURES_DEGC,
                Day::STANDARD.temperature_degc,
            ),
            pressure_pa: declare(
                "pressure_pa",
                "pa",
                "The pressure at sea level",
                Day::PRESSURES_PA,
                Day::STANDARD.pressure_pa,
            ),
            humidity: declare(
                "humidity",
                "",
                "The relative humidity, which ices carburettors and pitot tubes",
                0.0..=1.0,
                Day::STANDARD.humidity,
            ),
        }
    }

    /// Sets the day's starting values, before the run.
    pub(super) fn configure(
        &self,
        sim: &mut PropertyTable,
        config: &AtmosphereConfig,
    ) -> Result<(), KeyError> {
        self.temperature_degc.configure(sim, config.temperature_degc)?;
        self.pressure_pa.configure(sim, config.pressure_pa)?;
        self.humidity.configure(sim, config.humidity)
    }

    pub(super) fn day(&self, sim: &PropertyTable) -> Day {
        Day {
            temperature_degc: sim.get(self.temperature_degc.handle),
            pressure_pa: sim.get(self.pressure_pa.handle),
            humidity: sim.get(self.humidity.handle),
        }
    }
}
