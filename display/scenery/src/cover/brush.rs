//! Patterns that are filtered to the size of a texel, so that distant ground does not shimmer.

use glam::{DVec2, Vec3};

use crate::noise::{ramp, value_noise};

/// A pattern starts to show when it is this many texels across.
const FAINT_AT_TEXELS: f32 = 0.8;
/// A pattern shows in full when it is this many texels across.
const SHARP_AT_TEXELS: f32 = 2.5;

/// What one texel shows.
#[derive(Clone, Copy)]
pub(crate) struct Paint {
    pub(crate) colour: Vec3,
    /// How brightly the texel's lamps shine at night.
    pub(crate) lamp_brightness: f32,
}

impl Paint {
    pub(super) fn unlit(colour: Vec3) -> Self {
        Self { colour, lamp_brightness: 0.0 }
    }
}

/// Draws patterns for texels of one size.
#[derive(Clone, Copy)]
pub(super) struct Brush {
    pub(super) texel_m: f32,
}

impl Brush {
    /// Returns how much of a pattern of this size a texel can hold, from 0 to 1. Finer patterns
    /// give way to their mean.
    pub(super) fn sharpness(self, size_m: f64) -> f32 {
        ramp(size_m as f32 / self.texel_m, FAINT_AT_TEXELS, SHARP_AT_TEXELS)
    }

    /// Returns noise from -0.5 to 0.5, with features of about `size_m`. The size is also the seed,
    /// so that patterns of different sizes are unrelated.
    pub(super) fn noise(self, point_m: DVec2, size_m: f64) -> f32 {
        let sharpness = self.sharpness(size_m);
        if sharpness == 0.0 {
            return 0.0;
        }
        (value_noise(point_m / size_m, size_m as u32) - 0.5) * sharpness
    }

    /// Returns the share of a texel that a line covers, when its middle passes at `distance_m`.
    pub(super) fn line_coverage(self, distance_m: f32, width_m: f32) -> f32 {
        let max_coverage = (width_m / self.texel_m).min(1.0);
        ((width_m / 2.0 - distance_m) / self.texel_m + 0.5).clamp(0.0, max_coverage)
    }
}
