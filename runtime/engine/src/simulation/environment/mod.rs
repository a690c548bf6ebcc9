//! The environment that all entities share: the Earth, the terrain, the wind, the air and the sky.
//!
//! Whatever can change during a run is a `sim.*` property, so events, snapshots and recordings have
//! it with no code of their own.

pub(crate) mod atmosphere;
pub(crate) mod config;
mod setting;
pub(crate) mod sky;
pub(crate) mod snapshot;

use atmosphere::{AtmosphereConfig, DayProperties};
use ironbird_flight::atmosphere::Day;
use ironbird_flight::values::LayoutBuilder;
use ironbird_flight::{Earth, FlightEnvironment, Weather, WindSettings};
use ironbird_world::config::KeyError;
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::terrain::Terrain;
use sky::Sky;

use super::clock::Clock;
use super::properties::table::PropertyTable;
use super::properties::typed_handle::TypedHandle;

/// The `sim.wind.*` properties.
pub(crate) struct WindProperties {
    from_deg: TypedHandle<f64>,
    speed_mps: TypedHandle<f64>,
    gust_mps: TypedHandle<f64>,
    turbulence_mps: TypedHandle<f64>,
}

impl WindProperties {
    pub(crate) fn declare(builder: &mut LayoutBuilder, initial: WindSettings) -> Self {
        let max = WindSettings::MAX;
        let mut declare = |name, unit, description, max, initial| {
            TypedHandle::declare(
                builder,
                PropertyInfo::new(name, Kind::Float, unit, description).writable(0.0, max),
                initial,
            )
        };
        Self {
            from_deg: declare(
                "wind.from_deg",
                "deg",
                "The true direction from which the steady wind blows",
                max.from_deg,
                initial.from_deg,
            ),
            speed_mps: declare(
                "wind.speed_mps",
                "mps",
                "The speed of the steady wind, at every height",
                max.speed_mps,
                initial.speed_mps,
            ),
            gust_mps: declare(
                "wind.gust_mps",
                "mps",
                "The most speed that a gust adds to the wind",
                max.gust_mps,
                initial.gust_mps,
            ),
            turbulence_mps: declare(
                "wind.turbulence_mps",
                "mps",
                "The root mean square of the vertical turbulence: 0.8 is light, 1.5 moderate and 2.3 severe",
                max.turbulence_mps,
                initial.turbulence_mps,
            ),
        }
    }
}

pub(crate) struct Environment {
    world: FlightEnvironment,
    /// The time that the weather in `world` was computed for.
    weather_time_s: f64,
    wind: WindProperties,
    day: DayProperties,
    sky: Sky,
}

impl Environment {
    pub(crate) fn new(
        terrain: Terrain,
        earth: Earth,
        weather: Weather,
        wind: WindProperties,
        day: DayProperties,
        sky: Sky,
    ) -> Self {
        let geoid_height_m = terrain.site().geoid_height_m;
        let world = FlightEnvironment { earth, terrain, geoid_height_m, weather };
        Self { world, weather_time_s: 0.0, wind, day, sky }
    }

    /// What vehicles move in.
    pub(crate) fn world(&self) -> &FlightEnvironment {
        &self.world
    }

    #[cfg(test)]
    pub(crate) fn terrain_mut(&mut self) -> &mut Terrain {
        &mut self.world.terrain
    }

    pub(crate) fn sky(&self) -> &Sky {
        &self.sky
    }

    /// The wind as its properties now set it.
    pub(crate) fn wind_settings(&self, sim: &PropertyTable) -> WindSettings {
        WindSettings {
            from_deg: sim.get(self.wind.from_deg),
            speed_mps: sim.get(self.wind.speed_mps),
            gust_mps: sim.get(self.wind.gust_mps),
            turbulence_mps: sim.get(self.wind.turbulence_mps),
        }
    }

    /// The day as its properties now set it.
    pub(crate) fn day(&self, sim: &PropertyTable) -> Day {
        self.day.day(sim)
    }

    /// Sets the day before the run, so that entities are trimmed in its air.
    pub(crate) fn configure_day(
        &mut self,
        sim: &mut PropertyTable,
        config: &AtmosphereConfig,
    ) -> Result<(), KeyError> {
        self.day.configure(sim, config)?;
        self.world.weather.atmosphere.set_day(self.day(sim));
        Ok(())
    }

    /// Brings the weather up to date, in each frame and after a reset or a restore. Gusts go by the
    /// time since the last reset, so that a reset brings the same ones again.
    pub(crate) fn update_weather(&mut self, sim: &PropertyTable, clock: &Clock) {
        self.set_weather(self.wind_settings(sim), self.day(sim), clock.elapsed_s());
    }

    fn set_weather(&mut self, wind: WindSettings, day: Day, time_s: f64) {
        self.world.weather.atmosphere.set_day(day);
        self.world.weather.update(wind, time_s);
        self.weather_time_s = time_s;
    }
}
