//! The arithmetic that the built-in controllers share.

pub(super) const GRAVITY_MPS2: f64 = 9.806_65;

/// The shorter turn from `from_deg` to `to_deg`. A turn to the right is positive.
pub(super) fn shortest_turn_deg(from_deg: f64, to_deg: f64) -> f64 {
    (to_deg - from_deg + 180.0).rem_euclid(360.0) - 180.0
}
