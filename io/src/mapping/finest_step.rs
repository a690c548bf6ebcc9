//! The finest step that any of a rig's controls takes on a property.
//!
//! A coarse knob snaps to this step, and so keeps what the fine knob has set. The two knobs may be
//! on different devices, which is why the steps are shared.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

/// How far the ratio of two steps may be from a whole number, and still count as whole.
const RATIO_TOLERANCE: f64 = 1e-6;

/// The finest step of one property. It is held as the bits of a positive `f64`, which sort in the
/// same order as the numbers, so that an atomic minimum works on them.
#[derive(Clone, Debug)]
pub(crate) struct FinestStep(Arc<AtomicU64>);

/// The finest step of each property, by path. Each mapping adds its step as it is built.
#[derive(Clone, Debug, Default)]
pub struct FinestSteps(Arc<Mutex<HashMap<String, FinestStep>>>);

impl FinestSteps {
    /// The shared finest step of the property at `path`.
    pub(crate) fn of(&self, path: &str) -> FinestStep {
        let mut steps = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        steps.entry(path.into()).or_insert_with(FinestStep::infinite).clone()
    }
}

impl FinestStep {
    fn infinite() -> Self {
        Self(Arc::new(AtomicU64::new(f64::INFINITY.to_bits())))
    }

    /// Records that a control takes steps of this size.
    pub(super) fn include(&self, size: f64) {
        self.0.fetch_min(size.abs().to_bits(), Relaxed);
    }

    /// Returns the finest step if `size`, which must have been included, is a whole multiple of it.
    pub(super) fn divisor_of(&self, size: f64) -> Option<f64> {
        let finest = f64::from_bits(self.0.load(Relaxed));
        let ratio = size / finest;
        let is_whole = (ratio - ratio.round()).abs() < RATIO_TOLERANCE;
        is_whole.then_some(finest)
    }
}
