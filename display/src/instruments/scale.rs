//! The scale of a gauge.

/// A gauge's scale reaches this far to each side of the top.
const HALF_SWEEP_DEG: f64 = 135.0;
/// A needle stops at this share of the half sweep, which is just beyond the end of the scale.
const NEEDLE_STOP: f64 = 1.02;
/// A scale has at most ten numbered intervals, with a little allowed for rounding.
const MAX_INTERVALS: f64 = 10.001;

/// The values at the two ends of a gauge's scale, which runs clockwise over three quarters of a
/// circle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// The value at the lower left.
    pub low: f64,
    /// The value at the lower right, which must be above `low`.
    pub high: f64,
}

impl Scale {
    /// The angle of a value, clockwise from the top. It stops just beyond each end of the scale.
    pub fn angle_deg(&self, value: f64) -> f64 {
        let from_middle = (value - self.low) / self.span() * 2.0 - 1.0;
        from_middle.clamp(-NEEDLE_STOP, NEEDLE_STOP) * HALF_SWEEP_DEG
    }

    /// Whether the scale rises, and has ends and a span that can be marked with numbers.
    pub(super) fn can_be_drawn(&self) -> bool {
        (1e-6..1e12).contains(&self.span()) && self.low.abs() < 1e12
    }

    /// The interval between numbered marks, which is 1, 2 or 5 times a power of ten.
    pub(super) fn major_step(&self) -> f64 {
        let decade = 10_f64.powf((self.span() / 10.0).log10().floor());
        let steps = [1.0, 2.0, 5.0, 10.0].map(|multiple| multiple * decade);
        steps.into_iter().find(|step| self.span() / step <= MAX_INTERVALS).unwrap_or(self.span())
    }

    fn span(&self) -> f64 {
        self.high - self.low
    }
}
