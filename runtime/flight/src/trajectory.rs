//! How a drone of a show moves through its keyframes. Vectors are forward, right and down.
//!
//! A file rounds times to the millisecond, and positions to the millimetre or the centimetre. Between
//! keyframes that are close in time, that rounding would read as violent motion. There the motion is
//! taken over a longer baseline.

use glam::Vec3;
use ironbird_world::show::Keyframe;

/// A corner between two legs is flown in at most twice this.
const MAX_HALF_CORNER_S: f64 = 0.5;
/// Rounding does not matter on a leg that lasts at least this long.
const SPARSE_MS: u32 = 200;
/// Over this baseline, rounding adds under 0.1 m/s² at 10 m/s.
const CHECK_BASELINE_MS: u32 = 500;
/// The first of these reaches no further than the next keyframe on each side.
const SHORTER_BASELINES_MS: [u32; 4] = [1, 50, 100, 200];
const TIME_ROUNDING_S: f32 = 0.0005;

/// The first two derivatives of a position.
#[derive(Clone, Copy)]
pub(crate) struct Rates {
    pub(crate) velocity_mps: Vec3,
    pub(crate) acceleration_mps2: Vec3,
}

/// A stretch of the path that starts or ends at a keyframe, as a straight line.
#[derive(Clone, Copy)]
struct Chord {
    duration_s: f32,
    velocity_mps: Vec3,
}

/// The chords on either side of a keyframe.
#[derive(Clone, Copy)]
struct Corner {
    before: Chord,
    after: Chord,
}

/// A keyframe's position. A show's own axes are forward, left and up.
pub(crate) fn forward_right_down(keyframe: &Keyframe) -> Vec3 {
    Vec3::from(keyframe.position_m) * Vec3::new(1.0, -1.0, -1.0)
}

/// The velocity on the leg that ends at the keyframe `end`. A drone is at rest before its first
/// keyframe and after its last.
pub(crate) fn leg_velocity_mps(keyframes: &[Keyframe], end: usize) -> Vec3 {
    if end == 0 || end >= keyframes.len() {
        return Vec3::ZERO;
    }
    let from = &keyframes[end - 1];
    let to = &keyframes[end];
    (forward_right_down(to) - forward_right_down(from))
        * (1000.0 / (to.time_ms - from.time_ms) as f32)
}

fn legs_around(keyframes: &[Keyframe], index: usize) -> impl Iterator<Item = &[Keyframe; 2]> {
    keyframes[index.saturating_sub(1)..keyframes.len().min(index + 2)].array_windows()
}

/// The velocity changes from this long before a keyframe until as long after. With close keyframes
/// that is from the middle of one leg to the middle of the next.
pub(crate) fn half_corner_s(keyframes: &[Keyframe], index: usize) -> f64 {
    legs_around(keyframes, index)
        .map(|[from, to]| (to.time_s() - from.time_s()) / 2.0)
        .fold(MAX_HALF_CORNER_S, f64::min)
}

/// Whether a leg beside this keyframe is so short that rounding matters.
pub(crate) fn is_dense(keyframes: &[Keyframe], index: usize) -> bool {
    legs_around(keyframes, index).any(|[from, to]| to.time_ms - from.time_ms < SPARSE_MS)
}

/// The position on the straight legs at `time_ms`. `next` is the first keyframe after that time.
pub(crate) fn position_m(keyframes: &[Keyframe], next: usize, time_ms: u32) -> Vec3 {
    let last = &keyframes[next.saturating_sub(1)];
    let elapsed_ms = time_ms.saturating_sub(last.time_ms);
    if elapsed_ms == 0 {
        return forward_right_down(last);
    }
    forward_right_down(last) + leg_velocity_mps(keyframes, next) * (elapsed_ms as f32 / 1000.0)
}

impl Chord {
    /// The chord from the keyframe `index` to about `offset_ms` from it. It ends at a keyframe, if
    /// one is near there.
    fn new(keyframes: &[Keyframe], index: usize, offset_ms: i64) -> Self {
        let start_ms = i64::from(keyframes[index].time_ms);
        let wanted_ms = start_ms + offset_ms;
        // Keyframes are at least a millisecond apart, which bounds the search.
        let max_distance = offset_ms.unsigned_abs() as usize;
        let first = index.saturating_sub(max_distance);
        let nearby = &keyframes[first..keyframes.len().min(index + max_distance + 1)];
        let next =
            first + nearby.partition_point(|keyframe| i64::from(keyframe.time_ms) <= wanted_ms);

        let previous = keyframes[..next].last();
        let is_on_keyframe =
            previous.is_some_and(|keyframe| i64::from(keyframe.time_ms) == wanted_ms);
        let outer = if offset_ms < 0 || is_on_keyframe { previous } else { keyframes.get(next) };
        let chord_to = |end_ms: i64, end_m: Vec3| {
            let signed_s = (end_ms - start_ms) as f32 / 1000.0;
            let velocity_mps = (end_m - forward_right_down(&keyframes[index])) / signed_s;
            Self { duration_s: signed_s.abs(), velocity_mps }
        };
        match outer {
            Some(end) if i64::from(end.time_ms).abs_diff(wanted_ms) < SPARSE_MS.into() => {
                chord_to(end.time_ms.into(), forward_right_down(end))
            }
            _ => chord_to(wanted_ms, position_m(keyframes, next, wanted_ms.max(0) as u32)),
        }
    }
}

impl Corner {
    fn new(keyframes: &[Keyframe], index: usize, baseline_ms: u32) -> Self {
        Self {
            before: Chord::new(keyframes, index, -i64::from(baseline_ms)),
            after: Chord::new(keyframes, index, i64::from(baseline_ms)),
        }
    }

    fn acceleration_mps2(self) -> Vec3 {
        let Self { before, after } = self;
        (after.velocity_mps - before.velocity_mps) * (2.0 / (before.duration_s + after.duration_s))
    }
}

/// The velocity and the acceleration that a drone is to have at a keyframe that [`is_dense`].
pub(crate) fn smoothed_rates(keyframes: &[Keyframe], index: usize) -> Rates {
    let corner = Corner::new(keyframes, index, SPARSE_MS);
    let acceleration_mps2 = corner.acceleration_mps2();
    let velocity_mps =
        corner.before.velocity_mps + acceleration_mps2 * (corner.before.duration_s / 2.0);
    Rates { velocity_mps, acceleration_mps2 }
}

/// How far rounding can have moved any of these keyframes.
pub(crate) fn position_rounding_m(keyframes: &[Keyframe]) -> f32 {
    let is_in_centimetres = |coordinate_m: f32| {
        let centimetres = f64::from(coordinate_m) * 100.0;
        (centimetres - centimetres.round()).abs() < 0.02
    };
    let is_coarse =
        keyframes.iter().flat_map(|keyframe| keyframe.position_m).all(is_in_centimetres);
    let along_each_axis_m = if is_coarse { 0.005 } else { 0.0005 };
    along_each_axis_m * 3.0_f32.sqrt()
}

/// Replaces `known` by `seen`, shortened by its uncertainty, if that is still the longer.
fn keep_greater(known: &mut Vec3, seen: Vec3, uncertainty: f32) {
    let certain_length = seen.length() - uncertainty;
    if certain_length > known.length() {
        *known = seen * (certain_length / seen.length());
    }
}

/// The velocity into a keyframe that [`is_dense`], and the acceleration there. Each is that over a
/// long baseline, or as much of that over a shorter one as rounding cannot explain.
pub(crate) fn measured_rates(keyframes: &[Keyframe], index: usize, rounding_m: f32) -> Rates {
    let wide = Corner::new(keyframes, index, CHECK_BASELINE_MS);
    let mut velocity_mps = wide.before.velocity_mps;
    let mut acceleration_mps2 = wide.acceleration_mps2();
    for baseline_ms in SHORTER_BASELINES_MS {
        let corner = Corner::new(keyframes, index, baseline_ms);
        let Corner { before, after } = corner;
        let speed_mps = before.velocity_mps.length().max(after.velocity_mps.length());
        let timing_error_m = speed_mps * TIME_ROUNDING_S;
        let uncertainty_mps = 2.0 * (rounding_m + timing_error_m) / before.duration_s;
        keep_greater(&mut velocity_mps, before.velocity_mps, uncertainty_mps);

        // The rounding of two equal times makes no change of speed.
        let are_equally_long = before.duration_s == after.duration_s;
        let error_m = rounding_m + if are_equally_long { 0.0 } else { timing_error_m };
        let uncertainty_mps2 = 4.0 * error_m / (before.duration_s * after.duration_s);
        keep_greater(&mut acceleration_mps2, corner.acceleration_mps2(), uncertainty_mps2);
    }
    Rates { velocity_mps, acceleration_mps2 }
}
