//! Comparisons that compile to one vector instruction each, for loops that must vectorise.
//!
//! The standard library's `min`, `max` and `clamp` take more, because of how they treat NaN.

use glam::Vec3;

#[inline(always)]
pub(crate) fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
pub(crate) fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
pub(crate) fn clamp(value: f32, low: f32, high: f32) -> f32 {
    min(max(value, low), high)
}

/// Chooses between two vectors one coordinate at a time, so that each choice is a blend.
#[inline(always)]
pub(crate) fn select(condition: bool, if_true: Vec3, if_false: Vec3) -> Vec3 {
    let part = |if_true: f32, if_false: f32| if condition { if_true } else { if_false };
    Vec3::new(part(if_true.x, if_false.x), part(if_true.y, if_false.y), part(if_true.z, if_false.z))
}
