//! Dryden's turbulence, with the scale lengths and intensities of MIL-F-8785C.
//!
//! The filters' states have unit variance, so a change of height or speed causes no transient.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use glam::{DVec2, DVec3};
use ironbird_world::units::METRES_PER_FOOT;
use libm::{cbrt, expm1, log, pow};

use crate::wind::uniform;

/// How many random numbers one step takes. Its first is at a multiple of this.
pub(crate) const DRAWS: f64 = 4.0;

/// The turbulence that one vehicle meets at one height.
pub(crate) struct Dryden {
    level_scale_m: f64,
    vertical_scale_m: f64,
    level_mps: f64,
    vertical_mps: f64,
    span_m: f64,
}

impl Dryden {
    pub(crate) fn new(vertical_mps: f64, height_m: f64, span_m: f64) -> Self {
        let height_ft = (height_m / METRES_PER_FOOT).clamp(10.0, 2000.0);
        // Low down, the ground flattens the eddies. From 1,000 to 2,000 ft they grow to 1,750 ft.
        let (vertical_ft, flattening) = match height_ft {
            ..1000.0 => (height_ft, pow(0.177 + 0.000_823 * height_ft, 0.4)),
            _ => (250.0 + 0.75 * height_ft, 1.0),
        };
        let vertical_scale_m = vertical_ft * METRES_PER_FOOT;
        Self {
            level_scale_m: vertical_scale_m / (flattening * flattening * flattening),
            vertical_scale_m,
            level_mps: vertical_mps / flattening,
            vertical_mps,
            span_m,
        }
    }

    /// North, east and down: the root mean square, and the share that is forgotten in `distance_m`.
    pub(crate) fn first_order(&self, distance_m: f64) -> [DVec3; 2] {
        let scales_m = DVec3::new(self.level_scale_m, self.level_scale_m, self.vertical_scale_m);
        let spread_mps = DVec3::new(self.level_mps, self.level_mps, self.vertical_mps);
        [spread_mps, scales_m.map(|scale_m| -expm1(-distance_m / scale_m))]
    }

    /// Moves the filters on through `distance_m` of air, with the stream's numbers from `index`.
    pub(crate) fn advance(&self, eddies: &mut [f64; 6], distance_m: f64, seed: u64, index: u64) {
        let normals = |index| {
            DVec2::from_angle(TAU * uniform(seed, index))
                * (-2.0 * log(uniform(seed, index ^ 1))).sqrt()
        };
        let (first, second) = (normals(index), normals(index ^ 2));
        let [along, across, across_lag, down, down_lag, roll] = eddies;
        let forgetting = |scale_m: f64| -expm1(-distance_m / scale_m);
        let shake = |state: &mut f64, share: f64, normal: f64| {
            *state += (share * (2.0 - share)).sqrt() * normal - share * *state;
        };
        let (level, vertical) = (forgetting(self.level_scale_m), forgetting(self.vertical_scale_m));
        *across_lag += level * (*across - *across_lag);
        *down_lag += vertical * (*down - *down_lag);
        shake(along, level, first.x);
        shake(across, level, first.y);
        shake(down, vertical, second.x);
        shake(roll, forgetting(4.0 * self.span_m.max(1.0) / PI), second.y);
    }

    /// The velocity along the path, to the right of it and downward.
    pub(crate) fn velocity_mps(&self, eddies: &[f64; 6]) -> DVec3 {
        let [along, across, across_lag, down, down_lag, _] = *eddies;
        let second_order =
            |state: f64, lag: f64| (lag + 3.0_f64.sqrt() * (state - lag)) * FRAC_1_SQRT_2;
        DVec3::new(
            self.level_mps * along,
            self.level_mps * second_order(across, across_lag),
            self.vertical_mps * second_order(down, down_lag),
        )
    }

    /// The roll rate that stands for the difference in updraught across the span.
    pub(crate) fn swirl_radps(&self, eddies: &[f64; 6]) -> f64 {
        let span_m = self.span_m.max(1.0);
        0.955 * self.vertical_mps / cbrt(self.vertical_scale_m * span_m * span_m) * eddies[5]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// At a distance of one scale length, Dryden's correlation is 1/e along the path and half
    /// that across it.
    #[test]
    fn intensity_and_correlation_are_drydens_high_up_and_low_down() {
        for (height_ft, level_ft, vertical_ft, level_mps) in
            [(5000.0, 1750.0, 1750.0, 2.0), (200.0, 725.8, 200.0, 3.073)]
        {
            let dryden = Dryden::new(2.0, height_ft * METRES_PER_FOOT, 11.0);
            let (mut eddies, step_ft) = ([0.0; 6], vertical_ft / 50.0);
            let samples: Vec<_> = (0..400_000)
                .map(|step| {
                    dryden.advance(&mut eddies, step_ft * METRES_PER_FOOT, 7, step * 4);
                    dryden.velocity_mps(&eddies)
                })
                .collect();
            let covariance = |lag: usize| {
                let products = samples.iter().zip(&samples[lag..]).map(|(a, b)| a * b);
                products.sum::<DVec3>() / (samples.len() - lag) as f64
            };
            let variance = covariance(0);
            let ratios = variance.map(f64::sqrt) / DVec3::new(level_mps, level_mps, 2.0);
            assert!(ratios.abs_diff_eq(DVec3::ONE, 0.05), "{ratios}");
            let level = covariance((level_ft / step_ft) as usize) / variance;
            let found = level.with_z(covariance(50).z / variance.z);
            assert!(found.abs_diff_eq(DVec3::new(0.368, 0.184, 0.184), 0.04), "{found}");
        }
    }
}
