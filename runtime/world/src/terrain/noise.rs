//! The noise from which generated terrain is made.

use glam::DVec3;

const RIDGE_OCTAVES: u64 = 7;
/// With [`AMPLITUDE_GAIN`], this keeps the sum of all octaves under 1.
const FIRST_AMPLITUDE: f64 = 0.55;
/// Each octave has this share of the amplitude of the one before.
const AMPLITUDE_GAIN: f64 = 0.45;
/// Each octave has this many times the frequency of the one before.
const LACUNARITY: f64 = 2.03;
/// A crest lies where the noise is zero, and falls off to either side at this rate.
const CREST_SHARPNESS: f64 = 1.4;
/// An octave is weighted by this many times the height of the one before, up to 1.
const WEIGHT_GAIN: f64 = 1.6;
/// This is 2^64 divided by the golden ratio, as in Fibonacci hashing.
const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Returns ridged multifractal noise, from 0 to 1. Each octave is weighted by the one before, which
/// gives sharp crests and smooth valleys.
pub(super) fn ridged_noise(mut point: DVec3) -> f64 {
    let mut sum = 0.0;
    let mut amplitude = FIRST_AMPLITUDE;
    let mut weight = 1.0;
    for octave in 1..=RIDGE_OCTAVES {
        let crest = (1.0 - CREST_SHARPNESS * gradient_noise(point, octave).abs()).max(0.0);
        let height = crest * crest * weight;
        sum += height * amplitude;
        weight = (height * WEIGHT_GAIN).min(1.0);
        amplitude *= AMPLITUDE_GAIN;
        point *= LACUNARITY;
    }
    sum
}

/// Returns Perlin's gradient noise, which is within about -1 to 1.
pub(super) fn gradient_noise(point: DVec3, seed: u64) -> f64 {
    let cell = point.floor();
    let in_cell = point - cell;
    // This is Perlin's quintic fade curve, 6t⁵ - 15t⁴ + 10t³.
    let fade = in_cell * in_cell * in_cell * (in_cell * (in_cell * 6.0 - 15.0) + 10.0);
    let corner = |x: f64, y: f64, z: f64| {
        let offset = DVec3::new(x, y, z);
        gradient(cell + offset, seed).dot(in_cell - offset)
    };
    let edge = |y, z| lerp(corner(0.0, y, z), corner(1.0, y, z), fade.x);
    let face = |z| lerp(edge(0.0, z), edge(1.0, z), fade.y);
    lerp(face(0.0), face(1.0), fade.z)
}

/// Returns the pseudo-random gradient at a corner of the lattice. Each component is from -1 to 1.
fn gradient(corner: DVec3, seed: u64) -> DVec3 {
    let hash = corner.to_array().iter().fold(seed, |hash, &coordinate| {
        let mixed = (hash ^ coordinate as i64 as u64).wrapping_mul(HASH_MULTIPLIER);
        mixed ^ (mixed >> 29)
    });
    let component = |shift: u32| f64::from((hash >> shift) as i16) / 32768.0;
    DVec3::new(component(0), component(16), component(32))
}

fn lerp(from: f64, to: f64, share: f64) -> f64 {
    from + (to - from) * share
}
