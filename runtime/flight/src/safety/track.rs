//! How a drone moves along its rows.
//!
//! A file rounds times to the millisecond, and positions to the millimetre or the centimetre. Between
//! rows that are close in time, that rounding would read as violent motion. There the motion is taken
//! over a longer baseline.

use glam::Vec3;
use ironbird_world::show::Knot;

/// A corner between two legs is flown in at most twice this.
const LONGEST_HALF_CORNER_S: f64 = 0.5;
/// Rounding does not matter on a leg that lasts at least this long.
const SPARSE_MS: u32 = 200;
/// Over this, rounding adds under 0.1 m/s² at 10 m/s.
const CHECK_BASELINE_MS: u32 = 500;
const TIME_ROUNDING_S: f32 = 0.0005;

pub(crate) fn forward_right_down(knot: &Knot) -> Vec3 {
    Vec3::from(knot.position_m) * Vec3::new(1.0, -1.0, -1.0)
}

/// On the leg that ends at the knot `end`. It is at rest before the first and after the last.
pub(crate) fn velocity_mps(knots: &[Knot], end: usize) -> Vec3 {
    match knots.get(end.wrapping_sub(1)).zip(knots.get(end)) {
        Some((from, to)) => {
            (forward_right_down(to) - forward_right_down(from))
                * (1000.0 / (to.time_ms - from.time_ms) as f32)
        }
        None => Vec3::ZERO,
    }
}

fn legs_around(knots: &[Knot], at: usize) -> impl Iterator<Item = &[Knot]> {
    knots[at.saturating_sub(1)..knots.len().min(at + 2)].windows(2)
}

/// The velocity changes from this long before a knot until as long after. With close samples that is
/// from the middle of one leg to the middle of the next.
pub(crate) fn half_corner_s(knots: &[Knot], at: usize) -> f64 {
    legs_around(knots, at)
        .map(|leg| (leg[1].time_s() - leg[0].time_s()) / 2.0)
        .fold(LONGEST_HALF_CORNER_S, f64::min)
}

/// Whether a leg beside this knot is so short that rounding matters.
pub(crate) fn is_dense(knots: &[Knot], at: usize) -> bool {
    legs_around(knots, at).any(|leg| leg[1].time_ms - leg[0].time_ms < SPARSE_MS)
}

/// `next` is the first knot after `time_ms`.
pub(super) fn position_m(knots: &[Knot], next: usize, time_ms: u32) -> Vec3 {
    let last = &knots[next.saturating_sub(1)];
    match time_ms.saturating_sub(last.time_ms) {
        0 => forward_right_down(last),
        since_ms => {
            forward_right_down(last) + velocity_mps(knots, next) * (since_ms as f32 / 1000.0)
        }
    }
}

/// A stretch of the path that starts or ends at a knot, as a straight line.
#[derive(Clone, Copy)]
struct Chord {
    duration_s: f32,
    velocity_mps: Vec3,
}

impl Chord {
    /// From the knot `at` to about `offset_ms` from it. It ends at a knot, if one is near there.
    fn new(knots: &[Knot], at: usize, offset_ms: i64) -> Self {
        let own_ms = i64::from(knots[at].time_ms);
        let wanted_ms = own_ms + offset_ms;
        // Knots are at least a millisecond apart.
        let reach = offset_ms.unsigned_abs() as usize;
        let first = at.saturating_sub(reach);
        let near = &knots[first..knots.len().min(at + reach + 1)];
        let next = first + near.partition_point(|knot| i64::from(knot.time_ms) <= wanted_ms);

        let behind = next.checked_sub(1).map(|index| &knots[index]);
        let is_on_knot = behind.is_some_and(|knot| i64::from(knot.time_ms) == wanted_ms);
        let beyond = if offset_ms < 0 || is_on_knot { behind } else { knots.get(next) };
        let is_near = |knot: &&Knot| i64::from(knot.time_ms).abs_diff(wanted_ms) < SPARSE_MS.into();
        let (end_ms, end_m) = match beyond.filter(is_near) {
            Some(knot) => (knot.time_ms.into(), forward_right_down(knot)),
            None => (wanted_ms, position_m(knots, next, wanted_ms.max(0) as u32)),
        };
        let signed_s = (end_ms - own_ms) as f32 / 1000.0;
        let velocity_mps = (end_m - forward_right_down(&knots[at])) / signed_s;
        Self { duration_s: signed_s.abs(), velocity_mps }
    }

    /// The two on either side of a knot.
    fn around(knots: &[Knot], at: usize, baseline_ms: u32) -> [Self; 2] {
        [-1, 1].map(|side| Self::new(knots, at, side * i64::from(baseline_ms)))
    }
}

fn acceleration_mps2([before, after]: [Chord; 2]) -> Vec3 {
    (after.velocity_mps - before.velocity_mps) * (2.0 / (before.duration_s + after.duration_s))
}

/// The velocity and the acceleration that a drone is to have at a knot that [`is_dense`].
pub(crate) fn smoothed(knots: &[Knot], at: usize) -> [Vec3; 2] {
    let chords = Chord::around(knots, at, SPARSE_MS);
    let acceleration = acceleration_mps2(chords);
    [chords[0].velocity_mps + acceleration * (chords[0].duration_s / 2.0), acceleration]
}

/// How far rounding can have moved a row of these.
pub(super) fn position_rounding_m(knots: &[Knot]) -> f32 {
    let is_in_centimetres = |part_m: &f32| {
        let centimetres = f64::from(*part_m) * 100.0;
        (centimetres - centimetres.round()).abs() < 0.02
    };
    let is_coarse = knots.iter().all(|knot| knot.position_m.iter().all(is_in_centimetres));
    let along_each_axis_m = if is_coarse { 0.005 } else { 0.0005 };
    along_each_axis_m * 3.0_f32.sqrt()
}

/// The velocity into a knot that [`is_dense`], and the acceleration there. Each is that over a long
/// baseline, or as much of that over a shorter one as rounding cannot explain.
pub(super) fn measured(knots: &[Knot], at: usize, rounding_m: f32) -> [Vec3; 2] {
    let wide = Chord::around(knots, at, CHECK_BASELINE_MS);
    let mut motion = [wide[0].velocity_mps, acceleration_mps2(wide)];
    let keep_greater = |known: &mut Vec3, seen: Vec3, doubt: f32| {
        let certain = seen.length() - doubt;
        if certain > known.length() {
            *known = seen * (certain / seen.length());
        }
    };

    // The first reaches no further than the next knot on each side.
    for baseline_ms in [1, 50, 100, 200] {
        let chords @ [before, after] = Chord::around(knots, at, baseline_ms);
        let speed_mps = before.velocity_mps.length().max(after.velocity_mps.length());
        let timing_m = speed_mps * TIME_ROUNDING_S;
        keep_greater(
            &mut motion[0],
            before.velocity_mps,
            2.0 * (rounding_m + timing_m) / before.duration_s,
        );

        // The rounding of two equal times makes no change of speed.
        let error_m =
            rounding_m + if before.duration_s == after.duration_s { 0.0 } else { timing_m };
        let doubt_mps2 = 4.0 * error_m / (before.duration_s * after.duration_s);
        keep_greater(&mut motion[1], acceleration_mps2(chords), doubt_mps2);
    }
    motion
}
