//! A show as it was designed, against its limits.

use glam::Vec3;
use ironbird_world::show::{Knot, Show};

use super::sweep::approach;
use super::{Limits, Survey, Sweep};

/// A corner between two legs is flown in at most twice this.
const LONGEST_HALF_CORNER_S: f64 = 0.5;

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

/// The velocity changes from this long before a knot until as long after. With close samples that is
/// from the middle of one leg to the middle of the next.
pub(crate) fn half_corner_s(knots: &[Knot], at: usize) -> f64 {
    let around = &knots[at.saturating_sub(1)..knots.len().min(at + 2)];
    around
        .windows(2)
        .map(|leg| (leg[1].time_s() - leg[0].time_s()) / 2.0)
        .fold(LONGEST_HALF_CORNER_S, f64::min)
}

/// One drone during one span of the show.
#[derive(Clone, Copy, Default)]
struct Stretch {
    ends: [Vec3; 2],
    /// Its knots strictly within the span.
    inner: [usize; 2],
    /// The first knot after the span.
    next: usize,
}

/// `next` is the first knot after `time_ms`.
fn position_m(knots: &[Knot], next: usize, time_ms: u32) -> Vec3 {
    let last = &knots[next.saturating_sub(1)];
    match time_ms.saturating_sub(last.time_ms) {
        0 => forward_right_down(last),
        since_ms => {
            forward_right_down(last) + velocity_mps(knots, next) * (since_ms as f32 / 1000.0)
        }
    }
}

impl Stretch {
    /// Moves on to the next span. Gives how far its knots there lie from the straight line.
    fn advance(&mut self, knots: &[Knot], [start_ms, end_ms]: [u32; 2]) -> f32 {
        let passed = |rule: &dyn Fn(u32) -> bool| {
            self.next + knots[self.next..].iter().take_while(|knot| rule(knot.time_ms)).count()
        };
        (self.inner, self.next) = (
            [self.next, passed(&|time_ms| time_ms < end_ms)],
            passed(&|time_ms| time_ms <= end_ms),
        );
        self.ends = [self.ends[1], position_m(knots, self.next, end_ms)];
        let off_m = |knot: &Knot| {
            let share = (knot.time_ms - start_ms) as f32 / (end_ms - start_ms) as f32;
            forward_right_down(knot).distance(self.ends[0].lerp(self.ends[1], share))
        };
        knots[self.inner[0]..self.inner[1]].iter().map(off_m).fold(0.0, f32::max)
    }
}

/// For two drones of which one has knots within the span: their nearest on each piece between.
fn piece_by_piece(
    survey: &mut Survey,
    pair: [usize; 2],
    own: [(&[Knot], Stretch); 2],
    span_ms: [u32; 2],
) {
    let inner = own.iter().flat_map(|(knots, stretch)| &knots[stretch.inner[0]..stretch.inner[1]]);
    let mut times_ms: Vec<_> = inner.map(|knot| knot.time_ms).chain(span_ms).collect();
    times_ms.sort_unstable();
    let apart = |time_ms| {
        let [a, b] = own.map(|(knots, _)| {
            position_m(knots, knots.partition_point(|knot| knot.time_ms <= time_ms), time_ms)
        });
        b - a
    };
    for piece in times_ms.windows(2) {
        let (square, share) = approach(apart(piece[0]), apart(piece[1]) - apart(piece[0]));
        survey.encounter(pair, seconds([piece[0], piece[1]], share), square.sqrt());
    }
}

fn seconds([start_ms, end_ms]: [u32; 2], share: f32) -> f64 {
    (f64::from(start_ms) + f64::from(end_ms - start_ms) * f64::from(share)) / 1000.0
}

fn check_separation(show: &Show, survey: &mut Survey, progress: &mut dyn FnMut(f64)) {
    // The spans are those of the drone with the most knots, and mostly all have the same.
    let finest = show.tracks.iter().map(|track| &track.knots).max_by_key(|knots| knots.len());
    let end_ms = (show.duration_s() * 1000.0).round() as u32;
    let mut times_ms: Vec<_> = finest.into_iter().flatten().map(|knot| knot.time_ms).collect();
    times_ms.extend((times_ms.last() != Some(&end_ms)).then_some(end_ms));
    let (mut stretches, mut sweep, mut start_ms) =
        (vec![Stretch::default(); show.tracks.len()], Sweep::default(), 0);
    stretches
        .iter_mut()
        .zip(&show.tracks)
        .for_each(|(own, track)| _ = own.advance(&track.knots, [0, 0]));
    for time_ms in times_ms {
        let span_ms = [std::mem::replace(&mut start_ms, time_ms), time_ms];
        let each = stretches
            .iter_mut()
            .zip(&show.tracks)
            .map(|(own, track)| own.advance(&track.knots, span_ms));
        let slack_m = 2.0 * each.fold(0.0, f32::max);
        sweep.load(stretches.len(), |index| stretches[index].ends, |_| true);
        sweep.search(survey.reach_m() + slack_m, |met| {
            let own = met.pair.map(|index| (&show.tracks[index].knots[..], stretches[index]));
            if own.iter().all(|(_, stretch)| stretch.inner[0] == stretch.inner[1]) {
                survey.encounter(met.pair, seconds(span_ms, met.share), met.distance_m);
            } else {
                piece_by_piece(survey, met.pair, own, span_ms);
            }
            survey.reach_m() + slack_m
        });
        progress(f64::from(time_ms) / 1000.0);
    }
}

/// Drones fly straight lines between their knots. `progress` is told the time that has been reached.
pub fn check(show: &Show, limits: &Limits, progress: &mut dyn FnMut(f64)) -> Survey {
    let mut survey = Survey::new(limits.turned(0.0), show.tracks.len());
    for (member, knots) in show.tracks.iter().map(|track| &track.knots).enumerate() {
        let mut velocity = Vec3::ZERO;
        for at in 0..knots.len() {
            let (leg, next) =
                ([&knots[at.saturating_sub(1)], &knots[at]], velocity_mps(knots, at + 1));
            let acceleration = (next - velocity) / (2.0 * half_corner_s(knots, at)) as f32;
            survey.leg(
                member,
                leg.map(Knot::time_s),
                leg.map(forward_right_down),
                [velocity, acceleration],
            );
            velocity = next;
        }
    }
    check_separation(show, &mut survey, progress);
    survey
}
