//! Dryden's turbulence, with the scale lengths and intensities of MIL-F-8785C.
//!
//! The filters' states have unit variance, so a change of height or speed causes no transient.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use glam::{DVec2, DVec3};
use ironbird_world::units::METRES_PER_FOOT;
use libm::{cbrt, expm1, log, pow};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::random::uniform;

/// How many random numbers one step takes. The index of its first is a multiple of this.
pub(crate) const DRAWS_PER_STEP: f64 = 4.0;
/// A vehicle with no wing is rolled by the air as if it had this span.
const MIN_SPAN_M: f64 = 1.0;

/// The turbulence that one vehicle meets at one height.
pub(crate) struct Dryden {
    level_scale_m: f64,
    vertical_scale_m: f64,
    level_rms_mps: f64,
    vertical_rms_mps: f64,
    span_m: f64,
}

/// The states of the filters that shape white noise into turbulence. The filters across the path
/// and downward are of the second order, so each has a lagged state too.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(crate) struct DrydenState {
    along: f64,
    across: f64,
    across_lagged: f64,
    down: f64,
    down_lagged: f64,
    roll: f64,
}

/// The share of a filter's state that is lost over `distance_m` of air.
fn decay(distance_m: f64, scale_m: f64) -> f64 {
    -expm1(-distance_m / scale_m)
}

/// Two independent normal numbers, by Box and Muller's method.
fn normal_pair(seed: u64, index: u64) -> DVec2 {
    DVec2::from_angle(TAU * uniform(seed, index)) * (-2.0 * log(uniform(seed, index ^ 1))).sqrt()
}

/// Steps a first-order filter, with as much noise as keeps its variance at 1.
fn excite(state: &mut f64, decay: f64, noise: f64) {
    *state += (decay * (2.0 - decay)).sqrt() * noise - decay * *state;
}

fn second_order_output(state: f64, lagged: f64) -> f64 {
    (lagged + 3.0_f64.sqrt() * (state - lagged)) * FRAC_1_SQRT_2
}

impl Dryden {
    pub(crate) fn new(vertical_rms_mps: f64, height_m: f64, span_m: f64) -> Self {
        let height_ft = (height_m / METRES_PER_FOOT).clamp(10.0, 2000.0);
        // Below 1,000 ft the ground flattens the turbulence. From there to 2,000 ft its scale
        // length grows to 1,750 ft.
        let is_low = height_ft < 1000.0;
        let vertical_scale_ft = if is_low { height_ft } else { 250.0 + 0.75 * height_ft };
        let flattening = if is_low { pow(0.177 + 0.000_823 * height_ft, 0.4) } else { 1.0 };
        let vertical_scale_m = vertical_scale_ft * METRES_PER_FOOT;
        Self {
            level_scale_m: vertical_scale_m / (flattening * flattening * flattening),
            vertical_scale_m,
            level_rms_mps: vertical_rms_mps / flattening,
            vertical_rms_mps,
            span_m: span_m.max(MIN_SPAN_M),
        }
    }

    /// The root mean square of the velocity to the north, to the east and downward.
    pub(crate) fn rms_mps(&self) -> DVec3 {
        DVec3::new(self.level_rms_mps, self.level_rms_mps, self.vertical_rms_mps)
    }

    /// For first-order filters to the north, to the east and downward: the share of each state that
    /// is lost over `distance_m` of air.
    pub(crate) fn first_order_decay(&self, distance_m: f64) -> DVec3 {
        let scales_m = DVec3::new(self.level_scale_m, self.level_scale_m, self.vertical_scale_m);
        scales_m.map(|scale_m| decay(distance_m, scale_m))
    }

    /// Moves the filters on through `distance_m` of air, with the random numbers from `index` on.
    pub(crate) fn advance(&self, state: &mut DrydenState, distance_m: f64, seed: u64, index: u64) {
        let level_noise = normal_pair(seed, index);
        let other_noise = normal_pair(seed, index ^ 2);
        let level_decay = decay(distance_m, self.level_scale_m);
        let vertical_decay = decay(distance_m, self.vertical_scale_m);
        let roll_decay = decay(distance_m, 4.0 * self.span_m / PI);
        state.across_lagged += level_decay * (state.across - state.across_lagged);
        state.down_lagged += vertical_decay * (state.down - state.down_lagged);
        excite(&mut state.along, level_decay, level_noise.x);
        excite(&mut state.across, level_decay, level_noise.y);
        excite(&mut state.down, vertical_decay, other_noise.x);
        excite(&mut state.roll, roll_decay, other_noise.y);
    }

    /// The velocity of the air along the path, to the right of it and downward.
    pub(crate) fn velocity_mps(&self, state: &DrydenState) -> DVec3 {
        DVec3::new(
            self.level_rms_mps * state.along,
            self.level_rms_mps * second_order_output(state.across, state.across_lagged),
            self.vertical_rms_mps * second_order_output(state.down, state.down_lagged),
        )
    }

    /// The roll rate of the air, which stands for the difference in updraught across the span.
    pub(crate) fn roll_rate_radps(&self, state: &DrydenState) -> f64 {
        let length_m = cbrt(self.vertical_scale_m * self.span_m * self.span_m);
        0.955 * self.vertical_rms_mps / length_m * state.roll
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// At a distance of one scale length, Dryden's correlation is 1/e along the path and half
    /// that across it.
    #[test]
    fn intensity_and_correlation_are_drydens_high_up_and_low_down() {
        const STEPS_PER_VERTICAL_SCALE: usize = 50;

        for (height_ft, level_scale_ft, vertical_scale_ft, level_rms_mps) in
            [(5000.0, 1750.0, 1750.0, 2.0), (200.0, 725.8, 200.0, 3.073)]
        {
            let dryden = Dryden::new(2.0, height_ft * METRES_PER_FOOT, 11.0);
            let step_ft = vertical_scale_ft / STEPS_PER_VERTICAL_SCALE as f64;
            let mut state = DrydenState::default();
            let mut samples = Vec::new();
            for step in 0..400_000 {
                dryden.advance(&mut state, step_ft * METRES_PER_FOOT, 7, step * 4);
                samples.push(dryden.velocity_mps(&state));
            }
            let covariance = |lag: usize| {
                let products = samples.iter().zip(&samples[lag..]).map(|(a, b)| a * b);
                products.sum::<DVec3>() / (samples.len() - lag) as f64
            };
            let variance = covariance(0);
            let ratios = variance.map(f64::sqrt) / DVec3::new(level_rms_mps, level_rms_mps, 2.0);
            assert!(ratios.abs_diff_eq(DVec3::ONE, 0.05), "{ratios}");

            let level = covariance((level_scale_ft / step_ft) as usize) / variance;
            let correlation = level.with_z(covariance(STEPS_PER_VERTICAL_SCALE).z / variance.z);
            let expected = DVec3::new(0.368, 0.184, 0.184);
            assert!(correlation.abs_diff_eq(expected, 0.04), "{correlation}");
        }
    }
}
