//! The range that a value is held to.

/// A closed range. An end that has no limit is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Limits {
    pub(super) min: f64,
    pub(super) max: f64,
}

impl Limits {
    /// The range of all finite numbers.
    pub(super) const FINITE: Self = Self { min: f64::MIN, max: f64::MAX };

    #[inline]
    pub(super) fn clamp(self, value: f64) -> f64 {
        value.clamp(self.min, self.max)
    }

    pub(super) fn has_finite_end(self) -> bool {
        self.min.is_finite() || self.max.is_finite()
    }
}
