//! The U.S. Standard Atmosphere, 1976, from 5 km below sea level to 86 km above; days that differ
//! from it; and the instruments that are calibrated to it.

use std::ops::RangeInclusive;

use libm::{exp, log};

pub(crate) const SEA_LEVEL_DENSITY_KGPM3: f64 = 1.225;
pub(crate) const SEA_LEVEL_PRESSURE_PA: f64 = 101_325.0;
pub(crate) const SEA_LEVEL_TEMPERATURE_K: f64 = 288.15;
pub(crate) const SEA_LEVEL_SOUND_MPS: f64 = 340.294;
pub(crate) const ZERO_CELSIUS_K: f64 = 273.15;
pub(crate) const STANDARD_GRAVITY_MPS2: f64 = 9.806_65;
const MIN_ALTITUDE_M: f64 = -5000.0;
/// The constant of Rayleigh's pitot formula: 1.2 to the power 3.5, times 6 to the power 2.5.
const RAYLEIGH: f64 = 166.921_580;
const EARTH_RADIUS_M: f64 = 6_356_766.0;
const GAS_CONSTANT_JPKGK: f64 = 8314.32 / 28.9644;
const HEAT_CAPACITY_RATIO: f64 = 1.4;
const HYDROSTATIC_KPM: f64 = STANDARD_GRAVITY_MPS2 / GAS_CONSTANT_JPKGK;

/// A range of heights in which the temperature changes at one rate.
#[derive(Clone, Copy, Debug)]
struct Layer {
    /// The geopotential height at which the layer starts.
    base_m: f64,
    lapse_kpm: f64,
    base_k: f64,
    base_pa: f64,
}

const LAYERS: [Layer; 8] = [
    Layer { base_m: 0.0, lapse_kpm: -0.0065, base_k: 288.15, base_pa: SEA_LEVEL_PRESSURE_PA },
    Layer { base_m: 11_000.0, lapse_kpm: 0.0, base_k: 216.65, base_pa: 22_632.064 },
    Layer { base_m: 20_000.0, lapse_kpm: 0.001, base_k: 216.65, base_pa: 5_474.888_7 },
    Layer { base_m: 32_000.0, lapse_kpm: 0.0028, base_k: 228.65, base_pa: 868.018_68 },
    Layer { base_m: 47_000.0, lapse_kpm: 0.0, base_k: 270.65, base_pa: 110.906_31 },
    Layer { base_m: 51_000.0, lapse_kpm: -0.0028, base_k: 270.65, base_pa: 66.938_873 },
    Layer { base_m: 71_000.0, lapse_kpm: -0.002, base_k: 214.65, base_pa: 3.956_420_4 },
    // The standard ends here. The air goes on thinning at its last temperature.
    Layer { base_m: 84_852.0, lapse_kpm: 0.0, base_k: 186.946, base_pa: 0.373_383_59 },
];

/// Still air at one height.
#[derive(Clone, Copy, Debug)]
pub struct Air {
    /// The static pressure.
    pub pressure_pa: f64,
    /// The density.
    pub density_kgpm3: f64,
    /// The speed of sound.
    pub sound_mps: f64,
    /// The share of the density that is lost in a metre's climb.
    pub density_lapse_pm: f64,
}

/// How a day's air differs from the standard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Day {
    /// The temperature at sea level. Every height is as far from its standard as this is from 15.
    pub temperature_degc: f64,
    /// The pressure at sea level.
    pub pressure_pa: f64,
    /// The relative humidity at every height. It makes ice, and does not change the density.
    pub humidity: f64,
}

impl Day {
    /// The standard day, which is too dry for ice.
    pub const STANDARD: Self =
        Self { temperature_degc: 15.0, pressure_pa: SEA_LEVEL_PRESSURE_PA, humidity: 0.3 };
    /// The temperatures that sea level may have.
    pub const TEMPERATURES_DEGC: RangeInclusive<f64> = -60.0..=70.0;
    /// The pressures that sea level may have.
    pub const PRESSURES_PA: RangeInclusive<f64> = 85_000.0..=110_000.0;
}

impl Default for Day {
    fn default() -> Self {
        Self::STANDARD
    }
}

/// The air of one day, at every height. The default is the standard atmosphere.
#[derive(Clone, Debug)]
pub struct Atmosphere {
    day: Day,
    layers: [Layer; LAYERS.len()],
}

impl Default for Atmosphere {
    fn default() -> Self {
        Self { day: Day::STANDARD, layers: LAYERS }
    }
}

impl Atmosphere {
    /// The day that was set last.
    pub fn day(&self) -> Day {
        self.day
    }

    /// Makes this the air of `day`. The pressure falls from sea level by the weight of the day's air.
    pub fn set_day(&mut self, day: Day) {
        if day == self.day {
            return;
        }
        self.day = day;
        self.layers = LAYERS;
        let warming_k = day.temperature_degc - Day::STANDARD.temperature_degc;
        if warming_k == 0.0 && day.pressure_pa == SEA_LEVEL_PRESSURE_PA {
            return;
        }
        let mut below: Option<Layer> = None;
        for layer in &mut self.layers {
            layer.base_k += warming_k;
            layer.base_pa = below.map_or(day.pressure_pa, |below| below.pressure_pa(layer.base_m));
            below = Some(*layer);
        }
    }

    /// The air at a height above sea level.
    pub fn at(&self, altitude_msl_m: f64) -> Air {
        Air::in_layers(&self.layers, altitude_msl_m)
    }
}

impl Layer {
    fn temperature_k(&self, geopotential_m: f64) -> f64 {
        self.base_k + self.lapse_kpm * (geopotential_m - self.base_m)
    }

    #[inline]
    fn pressure_pa(&self, geopotential_m: f64) -> f64 {
        let scale_heights = if self.lapse_kpm == 0.0 {
            HYDROSTATIC_KPM * (geopotential_m - self.base_m) / self.base_k
        } else {
            HYDROSTATIC_KPM / self.lapse_kpm * log(self.temperature_k(geopotential_m) / self.base_k)
        };
        self.base_pa * exp(-scale_heights)
    }
}

impl Air {
    /// The standard air at a height above sea level.
    pub fn at(altitude_msl_m: f64) -> Self {
        Self::in_layers(&LAYERS, altitude_msl_m)
    }

    fn in_layers(layers: &[Layer; LAYERS.len()], altitude_msl_m: f64) -> Self {
        let geometric_m = altitude_msl_m.max(MIN_ALTITUDE_M);
        let radius_ratio = EARTH_RADIUS_M / (EARTH_RADIUS_M + geometric_m);
        let geopotential_m = geometric_m * radius_ratio;
        let index = layers[1..].iter().take_while(|layer| layer.base_m <= geopotential_m).count();
        let layer = &layers[index];
        let temperature_k = layer.temperature_k(geopotential_m);
        let pressure_pa = layer.pressure_pa(geopotential_m);
        let geopotential_lapse_pm = (HYDROSTATIC_KPM + layer.lapse_kpm) / temperature_k;
        Self {
            pressure_pa,
            density_kgpm3: pressure_pa / (GAS_CONSTANT_JPKGK * temperature_k),
            sound_mps: (HEAT_CAPACITY_RATIO * GAS_CONSTANT_JPKGK * temperature_k).sqrt(),
            density_lapse_pm: geopotential_lapse_pm * radius_ratio * radius_ratio,
        }
    }
}

/// The temperature of air in which sound has this speed.
#[inline]
pub(crate) fn temperature_k(sound_mps: f64) -> f64 {
    sound_mps * sound_mps * (1.0 / (HEAT_CAPACITY_RATIO * GAS_CONSTANT_JPKGK))
}

/// The density of air that has this pressure and this temperature.
pub(crate) fn density_kgpm3(pressure_pa: f64, temperature_k: f64) -> f64 {
    pressure_pa / (GAS_CONSTANT_JPKGK * temperature_k)
}

/// What an altimeter set to 1013.25 hPa shows at this pressure.
pub fn pressure_altitude_m(pressure_pa: f64) -> f64 {
    let index = LAYERS[1..].iter().take_while(|layer| layer.base_pa >= pressure_pa).count();
    let Layer { base_m, lapse_kpm, base_k, base_pa } = LAYERS[index];
    // The floor keeps the result finite in a vacuum.
    let scale_heights = log(base_pa / pressure_pa.max(1e-100));
    if lapse_kpm == 0.0 {
        return base_m + scale_heights * base_k / HYDROSTATIC_KPM;
    }
    base_m + base_k / lapse_kpm * (exp(scale_heights * lapse_kpm / HYDROSTATIC_KPM) - 1.0)
}

/// The pressure in a pitot tube over the static pressure. Past Mach 1 a shock stands before the
/// tube, and the formula is Rayleigh's.
pub fn pitot_ratio(mach: f64) -> f64 {
    let mach_squared = mach * mach;
    if mach <= 1.0 {
        let temperature_ratio = 1.0 + 0.2 * mach_squared;
        return temperature_ratio
            * temperature_ratio
            * temperature_ratio
            * temperature_ratio.sqrt();
    }
    let shock = 7.0 - 1.0 / mach_squared;
    RAYLEIGH * mach_squared / (shock * shock * shock.sqrt())
}

/// What an airspeed indicator shows when the pitot's pressure is this much above the static.
pub fn calibrated_airspeed_mps(impact_pa: f64) -> f64 {
    /// Rayleigh's formula has no inverse. Each iteration takes off at least half of the error.
    const SUPERSONIC_ITERATIONS: usize = 24;

    let ratio = 1.0 + impact_pa.max(0.0) / SEA_LEVEL_PRESSURE_PA;
    let mut mach = (5.0 * (exp(log(ratio) / 3.5) - 1.0)).sqrt();
    if mach > 1.0 {
        for _ in 0..SUPERSONIC_ITERATIONS {
            mach *= (ratio / pitot_ratio(mach)).sqrt();
        }
    }
    mach * SEA_LEVEL_SOUND_MPS
}

/// The speed that gives this dynamic pressure at sea level.
#[inline]
pub(crate) fn equivalent_airspeed_mps(dynamic_pressure_pa: f64) -> f64 {
    (dynamic_pressure_pa * (2.0 / SEA_LEVEL_DENSITY_KGPM3)).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn density_matches_the_standards_table() {
        let table = [
            (-1000.0, 1.3470),
            (0.0, 1.2250),
            (5000.0, 0.73643),
            (15_000.0, 0.19476),
            (30_000.0, 1.8410e-2),
            (40_000.0, 3.9957e-3),
            (50_000.0, 1.0269e-3),
            (60_000.0, 3.0968e-4),
            (80_000.0, 1.8458e-5),
            (86_000.0, 6.958e-6),
        ];
        for (altitude_m, expected) in table {
            let error = Air::at(altitude_m).density_kgpm3 / expected - 1.0;
            assert!(error.abs() < 1e-4, "{altitude_m} m is off by {error}");
        }
    }

    /// The yardstick sums the weight of the air, a metre at a time.
    #[test]
    fn pressure_of_any_day_falls_by_the_weight_of_its_air() {
        for (temperature_degc, mut pressure_pa) in [(45.0, 98_000.0), (-30.0, 104_000.0)] {
            let mut atmosphere = Atmosphere::default();
            atmosphere.set_day(Day { temperature_degc, pressure_pa, humidity: 0.0 });
            for metre in 0..25_000 {
                let height_m = f64::from(metre) + 0.5;
                let gravity_mps2 = 9.806_65 / (1.0 + height_m / EARTH_RADIUS_M).powi(2);
                pressure_pa -= atmosphere.at(height_m).density_kgpm3 * gravity_mps2;
            }
            let air = atmosphere.at(25_000.0);
            assert!((air.pressure_pa / pressure_pa - 1.0).abs() < 1e-4);
            let warming_k = temperature_k(air.sound_mps) - 221.552;
            assert!((warming_k - (temperature_degc - 15.0)).abs() < 0.01);
        }
    }

    #[test]
    fn altimeter_shows_geopotential_height_in_every_layer() {
        for altitude_m in (-2..=86).map(|km| f64::from(km) * 1000.0) {
            let geopotential_m = altitude_m * EARTH_RADIUS_M / (EARTH_RADIUS_M + altitude_m);
            let shown_m = pressure_altitude_m(Air::at(altitude_m).pressure_pa);
            assert!((shown_m - geopotential_m).abs() < 0.01, "{altitude_m}");
        }
    }

    /// The ratios are from the tables of NACA Report 1135.
    #[test]
    fn pitot_matches_the_flow_tables_and_shows_true_speed_at_sea_level() {
        for (mach, ratio) in [(0.5, 1.186), (1.0, 1.893), (1.1, 2.133), (2.0, 5.640), (3.0, 12.06)]
        {
            assert!((pitot_ratio(mach) / ratio - 1.0).abs() < 5e-4, "Mach {mach}");
            let shown_mps = calibrated_airspeed_mps(101_325.0 * (pitot_ratio(mach) - 1.0));
            assert!((shown_mps - mach * Air::at(0.0).sound_mps).abs() < 0.01, "Mach {mach}");
        }
    }
}
