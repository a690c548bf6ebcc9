//! A show as it was designed, against its limits.

use glam::Vec3;
use ironbird_world::show::{Knot, Show};

use super::track::{
    forward_right_down, half_corner_s, is_dense, measured, position_m, position_rounding_m,
    velocity_mps,
};
use super::{Limits, Survey, Sweeps};

/// One drone during one span of the show.
#[derive(Clone, Copy, Default)]
struct Stretch {
    ends: [Vec3; 2],
    /// Its knots strictly within the span.
    inner: [usize; 2],
    /// The first knot after the span.
    next: usize,
    /// Its greatest height.
    peak_m: f32,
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
        let inner = &knots[self.inner[0]..self.inner[1]];
        let higher_end_m = -self.ends[0].z.min(self.ends[1].z);
        self.peak_m = inner.iter().map(|knot| knot.position_m[2]).fold(higher_end_m, f32::max);
        let off_m = |knot: &Knot| {
            let share = (knot.time_ms - start_ms) as f32 / (end_ms - start_ms) as f32;
            forward_right_down(knot).distance(self.ends[0].lerp(self.ends[1], share))
        };
        inner.iter().map(off_m).fold(0.0, f32::max)
    }
}

fn seconds(span_ms: [u32; 2]) -> [f64; 2] {
    span_ms.map(|time_ms| f64::from(time_ms) / 1000.0)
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
    let at = |knots: &[Knot], time_ms| {
        position_m(knots, knots.partition_point(|knot| knot.time_ms <= time_ms), time_ms)
    };
    for &piece_ms in times_ms.array_windows() {
        let legs = own.map(|(knots, _)| piece_ms.map(|time_ms| at(knots, time_ms)));
        survey.meet(pair, seconds(piece_ms), legs);
    }
}

fn check_separation(show: &Show, survey: &mut Survey, progress: &mut dyn FnMut(f64)) {
    // The spans are those of the drone with the most knots, and mostly all have the same.
    let finest = show.tracks.iter().map(|track| &track.knots).max_by_key(|knots| knots.len());
    let end_ms = (show.duration_s() * 1000.0).round() as u32;
    let mut times_ms: Vec<_> = finest.into_iter().flatten().map(|knot| knot.time_ms).collect();
    times_ms.extend((times_ms.last() != Some(&end_ms)).then_some(end_ms));

    let mut stretches = vec![Stretch::default(); show.tracks.len()];
    for (stretch, track) in stretches.iter_mut().zip(&show.tracks) {
        stretch.advance(&track.knots, [0, 0]);
    }
    let mut sweeps = Sweeps::default();
    let mut start_ms = 0;
    for time_ms in times_ms {
        let span_ms = [std::mem::replace(&mut start_ms, time_ms), time_ms];
        let each = stretches
            .iter_mut()
            .zip(&show.tracks)
            .map(|(own, track)| own.advance(&track.knots, span_ms));
        let slack_m = 2.0 * each.fold(0.0, f32::max);
        let meet = |survey: &mut Survey, pair: [usize; 2]| {
            let own = pair.map(|index| (&show.tracks[index].knots[..], stretches[index]));
            if own.iter().all(|(_, stretch)| stretch.inner[0] == stretch.inner[1]) {
                survey.meet(pair, seconds(span_ms), own.map(|(_, stretch)| stretch.ends));
            } else {
                piece_by_piece(survey, pair, own, span_ms);
            }
        };
        let ends = |index: usize| stretches[index].ends;
        survey.search(&mut sweeps, ends, |index| stretches[index].peak_m, slack_m, meet);
        progress(f64::from(time_ms) / 1000.0);
    }
}

fn check_motion(member: usize, knots: &[Knot], survey: &mut Survey) {
    let mut velocity = Vec3::ZERO;
    let mut rounding_m = None;
    for at in 0..knots.len() {
        let next = velocity_mps(knots, at + 1);
        let motion = if is_dense(knots, at) {
            measured(knots, at, *rounding_m.get_or_insert_with(|| position_rounding_m(knots)))
        } else {
            [velocity, (next - velocity) / (2.0 * half_corner_s(knots, at)) as f32]
        };
        let leg = [&knots[at.saturating_sub(1)], &knots[at]];
        survey.leg(member, leg.map(Knot::time_s), leg.map(forward_right_down), motion);
        velocity = next;
    }
}

/// Drones fly straight lines between their knots. `progress` is told the time that has been reached.
pub fn check(show: &Show, limits: &Limits, progress: &mut dyn FnMut(f64)) -> Survey {
    let mut survey = Survey::new(limits.turned(0.0), show.tracks.len());
    for (member, track) in show.tracks.iter().enumerate() {
        check_motion(member, &track.knots, &mut survey);
    }
    check_separation(show, &mut survey, progress);
    survey
}
