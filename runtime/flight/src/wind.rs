//! The wind that all entities share: steady, layered by height, and gusting.

use glam::DVec2;
use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::atmosphere::Atmosphere;
use crate::random::uniform;

const MAX_LAYERS: usize = 64;
/// There is one gust in each such interval.
const GUST_INTERVAL_S: f64 = 15.0;

/// The part of the weather that can be changed during a run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WindSettings {
    /// The true direction that the wind blows from.
    pub from_deg: f64,
    /// The steady speed, at every height.
    pub speed_mps: f64,
    /// The most that a gust adds.
    pub gust_mps: f64,
    /// The root mean square of the vertical turbulence.
    pub turbulence_mps: f64,
}

impl WindSettings {
    /// The greatest value that each setting may have.
    pub const MAX: Self =
        Self { from_deg: 360.0, speed_mps: 200.0, gust_mps: 100.0, turbulence_mps: 30.0 };
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LayerKeys {
    /// The layer's height above sea level.
    altitude_msl_m: f64,
    /// The true direction from which the layer's wind blows.
    from_deg: f64,
    /// The speed of the layer's wind.
    speed_mps: f64,
}

/// The scenario's `[wind]` section.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WeatherConfig {
    /// The true direction from which the steady wind blows, at every height.
    from_deg: f64,
    /// The speed of the steady wind, at every height.
    speed_mps: f64,
    /// The strength of gusts. Once in each 15 s, a gust of 2 to 8 s adds between half and all of
    /// this speed.
    gust_mps: f64,
    /// The root mean square of the vertical turbulence: 0.8 is light, 1.5 is moderate and 2.3 is
    /// severe.
    turbulence_mps: f64,
    /// The seed of the random numbers for gusts and turbulence.
    seed: u64,
    /// Up to 64 layers of wind, which are added to the steady wind. The wind changes linearly
    /// between two layers, and stays the same beyond the outer ones.
    layers: Vec<LayerKeys>,
}

/// The wind that is added at one height.
#[derive(Clone, Copy, Debug)]
struct Layer {
    altitude_msl_m: f64,
    wind_mps: DVec2,
}

/// The wind and the air at one moment. Vectors are towards the north and the east.
#[derive(Clone, Debug, Default)]
pub struct Weather {
    /// The air's temperature and pressure.
    pub atmosphere: Atmosphere,
    settings: WindSettings,
    pub(crate) seed: u64,
    /// The layers, from the lowest to the highest.
    layers: Vec<Layer>,
    /// The unit vector along which the steady wind blows.
    downwind: DVec2,
    /// The speed that the present gust adds.
    gust_now_mps: f64,
}

fn downwind(from_deg: f64) -> DVec2 {
    -DVec2::from_angle(from_deg.to_radians())
}

impl LayerKeys {
    fn to_layer(self, earlier_layers: &[Layer]) -> Result<Layer, KeyError> {
        require("altitude_msl_m", self.altitude_msl_m, -1000.0..=1e6)?;
        require("from_deg", self.from_deg, 0.0..=WindSettings::MAX.from_deg)?;
        require("speed_mps", self.speed_mps, 0.0..=WindSettings::MAX.speed_mps)?;
        if earlier_layers.iter().any(|layer| layer.altitude_msl_m == self.altitude_msl_m) {
            return Err(KeyError::here("two layers have this height"));
        }
        let wind_mps = downwind(self.from_deg) * self.speed_mps;
        Ok(Layer { altitude_msl_m: self.altitude_msl_m, wind_mps })
    }
}

impl Weather {
    /// The weather at the start of a run.
    pub fn new(config: &WeatherConfig) -> Result<Self, KeyError> {
        let &WeatherConfig { from_deg, speed_mps, gust_mps, turbulence_mps, seed, .. } = config;
        require("from_deg", from_deg, 0.0..=WindSettings::MAX.from_deg)?;
        require("speed_mps", speed_mps, 0.0..=WindSettings::MAX.speed_mps)?;
        require("gust_mps", gust_mps, 0.0..=WindSettings::MAX.gust_mps)?;
        require("turbulence_mps", turbulence_mps, 0.0..=WindSettings::MAX.turbulence_mps)?;
        if config.layers.len() > MAX_LAYERS {
            return Err(KeyError::at("layers", format!("there can be {MAX_LAYERS} layers")));
        }
        let mut layers = Vec::new();
        for (index, keys) in config.layers.iter().enumerate() {
            let layer = keys.to_layer(&layers);
            layers.push(layer.map_err(|error| error.within(&["layers", &format!("[{index}]")]))?);
        }
        layers.sort_by(|a, b| a.altitude_msl_m.total_cmp(&b.altitude_msl_m));
        let settings = WindSettings { from_deg, speed_mps, gust_mps, turbulence_mps };
        Ok(Self {
            atmosphere: Atmosphere::default(),
            settings,
            seed,
            layers,
            downwind: downwind(from_deg),
            gust_now_mps: 0.0,
        })
    }

    /// The settings that were given last.
    pub fn settings(&self) -> WindSettings {
        self.settings
    }

    /// Brings the weather to a time. The result depends on nothing that came before.
    pub fn update(&mut self, settings: WindSettings, time_s: f64) {
        if settings.from_deg != self.settings.from_deg {
            self.downwind = downwind(settings.from_deg);
        }
        self.settings = settings;
        self.gust_now_mps =
            if settings.gust_mps > 0.0 { settings.gust_mps * self.gust_share(time_s) } else { 0.0 };
    }

    /// The share of the greatest gust that blows at `time_s`. A gust has the shape of one minus a
    /// cosine. It is 2 to 8 s long and 0.5 to 1 high, and lies somewhere in its interval.
    fn gust_share(&self, time_s: f64) -> f64 {
        let interval = (time_s / GUST_INTERVAL_S) as u64;
        // The seed is inverted so that gusts and turbulence draw from different streams.
        let random = |draw: u64| uniform(!self.seed, 3 * interval + draw);
        let length_s = 2.0 + 6.0 * random(0);
        let start_s = GUST_INTERVAL_S * interval as f64 + random(1) * (GUST_INTERVAL_S - length_s);
        let peak = 0.5 + 0.5 * random(2);
        let phase = ((time_s - start_s) / length_s).clamp(0.0, 1.0);
        peak * (0.5 - 0.5 * libm::cos(std::f64::consts::TAU * phase))
    }

    /// The wind at a height, with its gust and without turbulence.
    pub fn wind_mps(&self, altitude_msl_m: f64) -> DVec2 {
        let steady_mps = self.layered_mps(altitude_msl_m) + self.downwind * self.settings.speed_mps;
        if self.gust_now_mps == 0.0 {
            return steady_mps;
        }
        steady_mps + steady_mps.normalize_or(self.downwind) * self.gust_now_mps
    }

    /// What the layers add. They are joined by straight lines, and the outer ones go on for ever.
    fn layered_mps(&self, altitude_msl_m: f64) -> DVec2 {
        let next = self.layers.partition_point(|layer| layer.altitude_msl_m <= altitude_msl_m);
        match (self.layers[..next].last(), self.layers.get(next)) {
            (Some(below), Some(above)) => {
                let thickness_m = above.altitude_msl_m - below.altitude_msl_m;
                let share = (altitude_msl_m - below.altitude_msl_m) / thickness_m;
                below.wind_mps.lerp(above.wind_mps, share)
            }
            (Some(outermost), None) | (None, Some(outermost)) => outermost.wind_mps,
            (None, None) => DVec2::ZERO,
        }
    }
}

#[cfg(test)]
mod tests {
    use ironbird_world::config::parse_text;

    use super::*;

    fn weather(keys: &str) -> Weather {
        Weather::new(&parse_text(keys).unwrap()).unwrap()
    }

    #[test]
    fn layers_in_any_order_are_joined_held_and_added_to_the_steady_wind() {
        let weather = weather(
            "speed_mps = 1\nlayers = [{ altitude_msl_m = 1000, from_deg = 270, speed_mps = 20 },
             { altitude_msl_m = 0, from_deg = 90, speed_mps = 4 }]",
        );
        for (altitude_m, east_mps) in [(-9.0, -4.0), (250.0, 2.0), (1000.0, 20.0), (5e4, 20.0)] {
            assert!(weather.wind_mps(altitude_m).abs_diff_eq(DVec2::new(-1.0, east_mps), 1e-9));
        }
    }

    #[test]
    fn gusts_come_smoothly_along_the_wind_and_stay_within_their_setting() {
        let mut weather = weather("from_deg = 270\nspeed_mps = 5\ngust_mps = 4");
        let mut speeds = Vec::new();
        for step in 0..30_000 {
            weather.update(weather.settings(), f64::from(step) / 100.0);
            speeds.push(weather.wind_mps(0.0).y);
        }
        assert!(speeds.iter().all(|speed| (5.0..=9.0).contains(speed)));
        assert!(speeds.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 0.07));
        assert_eq!(speeds.windows(2).filter(|pair| pair[0] < 6.0 && pair[1] >= 6.0).count(), 20);
    }
}
