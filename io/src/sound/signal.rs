//! The parts that the voices are made of. Each is advanced once for every sample.

use std::f32::consts::TAU;

/// Numbers below this are taken as 0. Smaller ones would end up subnormal, and slow.
const INAUDIBLE: f32 = 1e-12;

/// A first-order low-pass filter. At a few hertz it smooths a setting that comes in steps.
#[derive(Clone, Copy, Default)]
pub(super) struct LowPass(f32);

impl LowPass {
    pub(super) fn next(&mut self, input: f32, corner_hz: f32, step_s: f32) -> f32 {
        self.0 += (input - self.0) * (TAU * corner_hz * step_s).min(1.0);
        if self.0.abs() < INAUDIBLE {
            self.0 = 0.0;
        }
        self.0
    }

    pub(super) fn set(&mut self, value: f32) {
        self.0 = value;
    }
}

/// The phase of a tone, in turns.
#[derive(Clone, Copy, Default)]
pub(super) struct Oscillator(f32);

impl Oscillator {
    pub(super) fn next_phase(&mut self, frequency_hz: f32, step_s: f32) -> f32 {
        self.0 = (self.0 + frequency_hz * step_s).fract();
        self.0
    }

    pub(super) fn next_sine(&mut self, frequency_hz: f32, step_s: f32) -> f32 {
        (TAU * self.next_phase(frequency_hz, step_s)).sin()
    }
}

/// White noise from -1 to 1. It is seeded, so that an export is the same each time.
pub(super) struct Noise(fastrand::Rng);

impl Default for Noise {
    fn default() -> Self {
        Self(fastrand::Rng::with_seed(1))
    }
}

impl Noise {
    pub(super) fn next(&mut self) -> f32 {
        2.0 * self.0.f32() - 1.0
    }
}
