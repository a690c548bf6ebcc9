//! The wind that all entities share: steady, layered by height, and gusting.

use glam::DVec2;
use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;

const MOST_LAYERS: usize = 64;
/// There is one gust in each such interval.
const GUST_INTERVAL_S: f64 = 15.0;

/// The part of the weather that can be changed during a run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WindSettings {
    /// Where it blows from, true.
    pub from_deg: f64,
    /// The steady speed, at every height.
    pub speed_mps: f64,
    /// The most that a gust adds.
    pub gust_mps: f64,
    /// The root mean square of the vertical turbulence.
    pub turbulence_mps: f64,
}

impl WindSettings {
    /// The most that each may be, in the order of the fields.
    pub const LIMITS: [f64; 4] = [360.0, 200.0, 100.0, 30.0];
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Layer {
    altitude_msl_m: f64,
    from_deg: f64,
    speed_mps: f64,
}

/// The scenario's `[wind]` section.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WeatherConfig {
    /// The steady wind, at every height.
    from_deg: f64,
    /// The steady wind, at every height.
    speed_mps: f64,
    /// A gust in each 15 s adds half to all of this.
    gust_mps: f64,
    /// The root mean square of the updraught: 0.8 is light, 1.5 moderate and 2.3 severe.
    turbulence_mps: f64,
    /// For gusts and turbulence.
    seed: u64,
    /// Up to 64, added to the steady wind.
    layers: Vec<Layer>,
}

/// The wind at one moment. Vectors are towards the north and the east.
#[derive(Clone, Debug, Default)]
pub struct Weather {
    settings: WindSettings,
    pub(crate) seed: u64,
    /// By rising height.
    layers: Vec<(f64, DVec2)>,
    downwind: DVec2,
    gust_now_mps: f64,
}

fn downwind(from_deg: f64) -> DVec2 {
    -DVec2::from_angle(from_deg.to_radians())
}

/// The number at `index` of the stream called `seed`: above 0, and at most 1. This is SplitMix64.
pub(crate) fn uniform(seed: u64, index: u64) -> f64 {
    let mix = |word: u64| {
        let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        word ^ word >> 31
    };
    let word =
        mix(mix(seed).wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    ((word >> 11) + 1) as f64 / (1_u64 << 53) as f64
}

impl Weather {
    /// The weather at the start of a run.
    pub fn new(config: &WeatherConfig) -> Result<Self, KeyError> {
        let &WeatherConfig { from_deg, speed_mps, gust_mps, turbulence_mps, seed, .. } = config;
        let [most_deg, most_mps, most_gust_mps, most_turbulence_mps] = WindSettings::LIMITS;
        require("from_deg", from_deg, 0.0..=most_deg)?;
        require("speed_mps", speed_mps, 0.0..=most_mps)?;
        require("gust_mps", gust_mps, 0.0..=most_gust_mps)?;
        require("turbulence_mps", turbulence_mps, 0.0..=most_turbulence_mps)?;
        if config.layers.len() > MOST_LAYERS {
            return Err(KeyError::at("layers", format!("there can be {MOST_LAYERS} layers")));
        }
        let mut layers = Vec::<(f64, DVec2)>::new();
        for (index, layer) in config.layers.iter().enumerate() {
            let checked = require("altitude_msl_m", layer.altitude_msl_m, -1000.0..=1e6)
                .and(require("from_deg", layer.from_deg, 0.0..=most_deg))
                .and(require("speed_mps", layer.speed_mps, 0.0..=most_mps));
            let twice = layers.iter().any(|known| known.0 == layer.altitude_msl_m);
            let single =
                if twice { Err(KeyError::here("two layers have this height")) } else { Ok(()) };
            checked
                .and(single)
                .map_err(|error| error.within(&["layers", &format!("[{index}]")]))?;
            layers.push((layer.altitude_msl_m, downwind(layer.from_deg) * layer.speed_mps));
        }
        layers.sort_by(|a, b| a.0.total_cmp(&b.0));
        let settings = WindSettings { from_deg, speed_mps, gust_mps, turbulence_mps };
        Ok(Self { settings, seed, layers, downwind: downwind(from_deg), gust_now_mps: 0.0 })
    }

    /// As they were last given.
    pub fn settings(&self) -> WindSettings {
        self.settings
    }

    /// Brings the weather to a time. It depends on nothing that came before.
    pub fn update(&mut self, settings: WindSettings, time_s: f64) {
        if settings.from_deg != self.settings.from_deg {
            self.downwind = downwind(settings.from_deg);
        }
        self.settings = settings;
        self.gust_now_mps =
            if settings.gust_mps > 0.0 { settings.gust_mps * self.gust(time_s) } else { 0.0 };
    }

    /// One minus cosine, 2 to 8 s long and 0.5 to 1 high, somewhere in its interval.
    fn gust(&self, time_s: f64) -> f64 {
        let interval = (time_s / GUST_INTERVAL_S) as u64;
        let [length, start, height] = [0, 1, 2].map(|n| uniform(!self.seed, 3 * interval + n));
        let length_s = 2.0 + 6.0 * length;
        let start_s = GUST_INTERVAL_S * interval as f64 + start * (GUST_INTERVAL_S - length_s);
        let phase = ((time_s - start_s) / length_s).clamp(0.0, 1.0);
        (0.5 + 0.5 * height) * (0.5 - 0.5 * libm::cos(std::f64::consts::TAU * phase))
    }

    /// Without turbulence. Layers are joined by straight lines, and the outer ones go on for ever.
    pub(crate) fn wind_mps(&self, altitude_msl_m: f64) -> DVec2 {
        let above = self.layers.partition_point(|layer| layer.0 <= altitude_msl_m);
        let layered = match (self.layers[..above].last(), self.layers.get(above)) {
            (Some(low), Some(high)) => {
                low.1.lerp(high.1, (altitude_msl_m - low.0) / (high.0 - low.0))
            }
            (low, high) => low.or(high).map_or(DVec2::ZERO, |layer| layer.1),
        };
        let steady = layered + self.downwind * self.settings.speed_mps;
        if self.gust_now_mps == 0.0 {
            return steady;
        }
        steady + steady.normalize_or(self.downwind) * self.gust_now_mps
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
        let speeds: Vec<_> = (0..30_000)
            .map(|step| {
                weather.update(weather.settings(), f64::from(step) / 100.0);
                weather.wind_mps(0.0).y
            })
            .collect();
        assert!(speeds.iter().all(|speed| (5.0..=9.0).contains(speed)));
        assert!(speeds.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 0.07));
        assert_eq!(speeds.windows(2).filter(|pair| pair[0] < 6.0 && pair[1] >= 6.0).count(), 20);
    }
}
