//! The time of day and the weather that is seen. No vehicle feels them; they are properties so that
//! events, snapshots and recordings have them.

use ironbird_world::config::{KeyError, require};
use ironbird_world::property::{Kind, PropertyInfo};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{SKY, Simulation};

const DAYS_IN_A_YEAR: f64 = 365.0;

/// Name, unit, description, range and default.
const SETTINGS: [(&str, &str, &str, [f64; 2], f64); 5] = [
    ("time_h", "h", "Solar time at the origin; it runs with the simulation", [0.0, 24.0], 15.0),
    ("day", "", "Of the year, from 1; it sets the height of the sun", [1.0, 366.0], 240.0),
    (
        "visibility_m",
        "m",
        "How far a dark hill can be made out, at the airfield",
        [50.0, 500e3],
        130e3,
    ),
    ("cloud_cover", "", "The share of the sky that the cloud layer covers", [0.0, 1.0], 0.3),
    ("cloud_base_m", "m", "Of the layer, above the airfield", [0.0, 15_000.0], 3000.0),
];

/// The scenario's `[sky]` section.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SkyConfig {
    /// Solar time at the origin; by default 15.
    time_h: Option<f64>,
    /// Of the year; by default 240.
    day: Option<f64>,
    /// At the airfield; by default 130,000.
    visibility_m: Option<f64>,
    /// 0 to 1; by default 0.3.
    cloud_cover: Option<f64>,
    /// Above the airfield; by default 3,000.
    cloud_base_m: Option<f64>,
}

/// Each with its default.
pub(super) fn properties() -> [(PropertyInfo, f64); SETTINGS.len()] {
    SETTINGS.map(|(name, unit, about, [least, most], default)| {
        let info = PropertyInfo::new(&format!("sky.{name}"), Kind::Float, unit, about);
        (info.writable(least, most), default)
    })
}

impl Simulation {
    /// Sets the sky, before the run.
    pub fn configure_sky(&mut self, config: &SkyConfig) -> Result<(), KeyError> {
        let &SkyConfig { time_h, day, visibility_m, cloud_cover, cloud_base_m } = config;
        let given = [time_h, day, visibility_m, cloud_cover, cloud_base_m];
        for (slot, (given, (name, _, _, [least, most], default))) in
            (SKY..).zip(given.into_iter().zip(SETTINGS))
        {
            self.board.values[slot] = given.unwrap_or(default);
            self.board.initial[slot] = self.board.values[slot];
            require(name, self.board.values[slot], least..=most)?;
        }
        Ok(())
    }

    pub(super) fn advance_day(&mut self, step_s: f64) {
        let time_h = self.board.values[SKY] + step_s / 3600.0;
        self.board.values[SKY] = time_h;
        if time_h >= 24.0 {
            self.board.values[SKY] -= 24.0;
            let day = &mut self.board.values[SKY + 1];
            *day = if *day >= DAYS_IN_A_YEAR { 1.0 } else { *day + 1.0 };
        }
    }
}
