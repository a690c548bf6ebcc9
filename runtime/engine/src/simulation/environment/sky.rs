//! The time of day and the weather that is seen. No vehicle feels them. They are properties so that
//! events, snapshots and recordings have them.

use ironbird_flight::values::LayoutBuilder;
use ironbird_world::config::KeyError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::setting::Setting;
use crate::simulation::properties::table::PropertyTable;

const SECONDS_PER_HOUR: f64 = 3600.0;
const HOURS_PER_DAY: f64 = 24.0;
const DAYS_PER_YEAR: f64 = 365.0;

/// The scenario's `[sky]` section.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SkyConfig {
    /// The solar time at the origin when the run starts, in hours. It then runs with the
    /// simulation. The default is 15.
    time_h: Option<f64>,
    /// The day of the year. It goes on at midnight, and from 365 to 1. The default is 240.
    day: Option<f64>,
    /// The visibility at the airfield, from 50 m to 500 km. The default is 130,000.
    visibility_m: Option<f64>,
    /// The share of the sky that cloud covers, from 0 to 1. The default is 0.3.
    cloud_cover: Option<f64>,
    /// The height of the cloud above the airfield. The default is 3,000.
    cloud_base_m: Option<f64>,
}

pub(crate) struct Sky {
    time_h: Setting,
    day: Setting,
    visibility_m: Setting,
    cloud_cover: Setting,
    cloud_base_m: Setting,
}

impl Sky {
    pub(crate) fn declare(builder: &mut LayoutBuilder) -> Self {
        let mut declare = |key, unit, description, range, default| {
            Setting::declare(builder, "sky", key, unit, description, range, default)
        };
        Self {
            time_h: declare(
                "time_h",
                "h",
                "Solar time at the origin, which runs with the simulation",
                0.0..=HOURS_PER_DAY,
                15.0,
            ),
            day: declare(
                "day",
                "",
                "The day of the year, counted from 1. It sets the height of the sun",
                1.0..=366.0,
                240.0,
            ),
            visibility_m: declare(
                "visibility_m",
                "m",
                "The visibility at the airfield, which is how far away a dark hill can be made out",
                50.0..=500e3,
                130e3,
            ),
            cloud_cover: declare(
                "cloud_cover",
                "",
                "The share of the sky that the cloud layer covers",
                0.0..=1.0,
                0.3,
            ),
            cloud_base_m: declare(
                "cloud_base_m",
                "m",
                "The height of the cloud layer above the airfield",
                0.0..=15_000.0,
                3000.0,
            ),
        }
    }

    /// Sets the sky's starting values, before the run.
    pub(crate) fn configure(
        &self,
        sim: &mut PropertyTable,
        config: &SkyConfig,
    ) -> Result<(), KeyError> {
        self.time_h.configure(sim, config.time_h)?;
        self.day.configure(sim, config.day)?;
        self.visibility_m.configure(sim, config.visibility_m)?;
        self.cloud_cover.configure(sim, config.cloud_cover)?;
        self.cloud_base_m.configure(sim, config.cloud_base_m)
    }

    /// Moves the time of day on by one frame.
    pub(crate) fn advance(&self, sim: &mut PropertyTable, step_s: f64) {
        let mut time_h = sim.get(self.time_h.handle) + step_s / SECONDS_PER_HOUR;
        if time_h >= HOURS_PER_DAY {
            time_h -= HOURS_PER_DAY;
            let day = sim.get(self.day.handle);
            sim.set(self.day.handle, if day >= DAYS_PER_YEAR { 1.0 } else { day + 1.0 });
        }
        sim.set(self.time_h.handle, time_h);
    }
}
