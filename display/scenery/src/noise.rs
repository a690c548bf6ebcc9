//! Patterns that are the same in every channel.

use glam::DVec2;

#[inline]
pub(crate) fn hash(x: i64, y: i64, seed: u32) -> u32 {
    let mixed =
        (x as u32).wrapping_mul(0x85eb_ca6b) ^ (y as u32).wrapping_mul(0xc2b2_ae35).rotate_left(13);
    let mixed = (mixed ^ seed.wrapping_mul(0x27d4_eb2f)).wrapping_mul(0x9e37_79b1);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x2c1b_3c6d);
    mixed ^ mixed >> 13
}

/// From 0 to 1.
#[inline]
pub fn chance(x: i64, y: i64, seed: u32) -> f32 {
    (hash(x, y, seed) >> 8) as f32 / (1 << 24) as f32
}

/// The whole part of each coordinate, and the rest. `floor` would be a call into the C library.
pub(crate) fn split(point: DVec2) -> ([i64; 2], [f32; 2]) {
    let cell = point.to_array().map(|along| along as i64 - i64::from(along < 0.0));
    (cell, [(point.x - cell[0] as f64) as f32, (point.y - cell[1] as f64) as f32])
}

/// Turns a share of the way across a cell into one that starts and ends gently.
pub(crate) fn ease(share: f32) -> f32 {
    share * share * (3.0 - 2.0 * share)
}

/// From 0 to 1, with features about 1 across.
pub(crate) fn smooth(point: DVec2, seed: u32) -> f32 {
    let ([x, y], inside) = split(point);
    let [across, up] = inside.map(ease);
    let row = |y| chance(x, y, seed) * (1.0 - across) + chance(x.wrapping_add(1), y, seed) * across;
    row(y) * (1.0 - up) + row(y.wrapping_add(1)) * up
}

/// From 0 at `from` to 1 at `to`.
#[inline]
pub fn ramp(value: f32, from: f32, to: f32) -> f32 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}
