//! The sizes that the HUD, the labels and the annunciations share, in the units of a full-frame
//! canvas.

pub(super) const TINY_TEXT: f64 = 0.026;
pub(super) const SMALL_TEXT: f64 = 0.033;
pub(super) const LARGE_TEXT: f64 = 0.048;
pub(super) const THIN_LINE: f64 = 0.0042;
