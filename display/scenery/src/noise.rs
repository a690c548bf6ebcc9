//! Pseudo-random patterns. They depend only on position, so they are the same in every channel.

use glam::DVec2;

/// Mixes a point of an integer lattice and a seed into 32 bits.
#[inline]
pub(crate) fn hash(x: i64, y: i64, seed: u32) -> u32 {
    let mut bits = (x as u32).wrapping_mul(0x85eb_ca6b);
    bits ^= (y as u32).wrapping_mul(0xc2b2_ae35).rotate_left(13);
    bits ^= seed.wrapping_mul(0x27d4_eb2f);
    bits = bits.wrapping_mul(0x9e37_79b1);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x2c1b_3c6d);
    bits ^ (bits >> 13)
}

/// Returns a pseudo-random number from 0 to 1 for a point of an integer lattice.
#[inline]
pub fn white_noise(x: i64, y: i64, seed: u32) -> f32 {
    // An `f32` holds 24 bits exactly.
    (hash(x, y, seed) >> 8) as f32 / (1 << 24) as f32
}

/// A coordinate, split into the lattice cell that holds it and the rest.
#[derive(Clone, Copy)]
pub(crate) struct LatticeCoordinate {
    pub(crate) cell: i64,
    /// How far the coordinate is across its cell, from 0 to 1.
    pub(crate) fraction: f32,
}

impl LatticeCoordinate {
    #[inline]
    pub(crate) fn of(coordinate: f64) -> Self {
        // This avoids `floor`, which would be a call into the C library.
        let cell = coordinate as i64 - i64::from(coordinate < 0.0);
        Self { cell, fraction: (coordinate - cell as f64) as f32 }
    }
}

/// Turns a share from 0 to 1 into one that starts and ends gently.
pub(crate) fn smoothstep(share: f32) -> f32 {
    share * share * (3.0 - 2.0 * share)
}

/// Interpolates linearly, from `from` where `share` is 0 to `to` where it is 1.
#[inline]
pub(crate) fn mix(from: f32, to: f32, share: f32) -> f32 {
    from * (1.0 - share) + to * share
}

/// Returns smooth value noise from 0 to 1, with features about 1 across.
pub(crate) fn value_noise(point: DVec2, seed: u32) -> f32 {
    let x = LatticeCoordinate::of(point.x);
    let y = LatticeCoordinate::of(point.y);
    let x_share = smoothstep(x.fraction);
    let along_row = |row| {
        mix(white_noise(x.cell, row, seed), white_noise(x.cell.wrapping_add(1), row, seed), x_share)
    };
    mix(along_row(y.cell), along_row(y.cell.wrapping_add(1)), smoothstep(y.fraction))
}

/// Returns 0 where `value` is at `from`, 1 where it is at `to`, and a straight line between them.
/// `from` may be the greater.
#[inline]
pub fn ramp(value: f32, from: f32, to: f32) -> f32 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}
