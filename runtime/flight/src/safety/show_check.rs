//! Checks a show against its limits as it was designed, without flying it.

use std::ops::Range;

use glam::Vec3;
use ironbird_world::show::{Keyframe, Show};

use super::limit_check::{Interval, LimitCheck, PairIndexes};
use super::limits::Limits;
use crate::pair_index::Leg;
use crate::trajectory::{
    Rates, forward_right_down, half_corner_s, is_dense, leg_velocity_mps, measured_rates,
    position_m, position_rounding_m,
};

/// A stretch of the show's time, in the milliseconds that keyframes have.
#[derive(Clone, Copy)]
struct Span {
    start_ms: u32,
    end_ms: u32,
}

/// One drone, during the span of the show that is being checked.
struct Cursor<'a> {
    keyframes: &'a [Keyframe],
    /// The straight line from where the drone starts the span to where it ends it.
    leg: Leg,
    /// The keyframes that are strictly within the span.
    inner: Range<usize>,
    /// The first keyframe after the span.
    next: usize,
    peak_height_m: f32,
}

impl Span {
    fn interval(self) -> Interval {
        Interval {
            start_s: f64::from(self.start_ms) / 1000.0,
            end_s: f64::from(self.end_ms) / 1000.0,
        }
    }
}

impl<'a> Cursor<'a> {
    fn at_start(keyframes: &'a [Keyframe]) -> Self {
        let mut cursor =
            Self { keyframes, leg: Leg::default(), inner: 0..0, next: 0, peak_height_m: 0.0 };
        cursor.advance(Span { start_ms: 0, end_ms: 0 });
        cursor
    }

    /// Moves on to the next span. Returns how far its keyframes there lie from the straight line.
    fn advance(&mut self, span: Span) -> f32 {
        let coming = || self.keyframes[self.next..].iter().map(|keyframe| keyframe.time_ms);
        let inner_count = coming().take_while(|&time_ms| time_ms < span.end_ms).count();
        let passed_count = coming().take_while(|&time_ms| time_ms <= span.end_ms).count();
        self.inner = self.next..self.next + inner_count;
        self.next += passed_count;
        let end_m = position_m(self.keyframes, self.next, span.end_ms);
        self.leg = Leg { start_m: self.leg.end_m, end_m };

        self.peak_height_m = -self.leg.start_m.z.min(self.leg.end_m.z);
        let mut deviation_m = 0.0_f32;
        for keyframe in self.inner_keyframes() {
            let position_m = forward_right_down(keyframe);
            let fraction =
                (keyframe.time_ms - span.start_ms) as f32 / (span.end_ms - span.start_ms) as f32;
            self.peak_height_m = self.peak_height_m.max(-position_m.z);
            deviation_m = deviation_m.max(position_m.distance(self.leg.at(fraction)));
        }
        deviation_m
    }

    fn inner_keyframes(&self) -> &'a [Keyframe] {
        &self.keyframes[self.inner.clone()]
    }

    /// The straight line between the drone's positions at the ends of any span.
    fn leg_during(&self, span: Span) -> Leg {
        let position_at_m = |time_ms| {
            let next = self.keyframes.partition_point(|keyframe| keyframe.time_ms <= time_ms);
            position_m(self.keyframes, next, time_ms)
        };
        Leg { start_m: position_at_m(span.start_ms), end_m: position_at_m(span.end_ms) }
    }
}

/// Checks a show whose drones fly straight lines between their keyframes. `report_progress` is given
/// the time that has been reached.
pub fn check_show(
    show: &Show,
    limits: &Limits,
    report_progress: &mut dyn FnMut(f64),
) -> LimitCheck {
    let mut check = LimitCheck::new(limits.rotated(0.0), show.tracks.len());
    for (drone, track) in show.tracks.iter().enumerate() {
        check_motion(&mut check, drone, &track.keyframes);
    }
    check_separation(&mut check, show, report_progress);
    check
}

fn check_motion(check: &mut LimitCheck, drone: usize, keyframes: &[Keyframe]) {
    let mut incoming_mps = Vec3::ZERO;
    let mut known_rounding_m = None;
    for (index, keyframe) in keyframes.iter().enumerate() {
        let outgoing_mps = leg_velocity_mps(keyframes, index + 1);
        let rates = if is_dense(keyframes, index) {
            let rounding_m =
                *known_rounding_m.get_or_insert_with(|| position_rounding_m(keyframes));
            measured_rates(keyframes, index, rounding_m)
        } else {
            let corner_s = (2.0 * half_corner_s(keyframes, index)) as f32;
            Rates {
                velocity_mps: incoming_mps,
                acceleration_mps2: (outgoing_mps - incoming_mps) / corner_s,
            }
        };
        let previous = &keyframes[index.saturating_sub(1)];
        let interval = Interval { start_s: previous.time_s(), end_s: keyframe.time_s() };
        let leg =
            Leg { start_m: forward_right_down(previous), end_m: forward_right_down(keyframe) };
        check.check_leg(drone, interval, leg, rates);
        incoming_mps = outgoing_mps;
    }
}

/// The times at which the spans end. They are those of the drone that has the most keyframes, and
/// in most shows all drones have the same.
fn span_ends_ms(show: &Show) -> Vec<u32> {
    let finest = show.tracks.iter().max_by_key(|track| track.keyframes.len());
    let keyframes = finest.map_or(&[][..], |track| &track.keyframes);
    let mut ends_ms: Vec<_> = keyframes.iter().map(|keyframe| keyframe.time_ms).collect();
    let show_end_ms = (show.duration_s() * 1000.0).round() as u32;
    if ends_ms.last() != Some(&show_end_ms) {
        ends_ms.push(show_end_ms);
    }
    ends_ms
}

fn check_separation(check: &mut LimitCheck, show: &Show, report_progress: &mut dyn FnMut(f64)) {
    let mut cursors: Vec<_> =
        show.tracks.iter().map(|track| Cursor::at_start(&track.keyframes)).collect();
    let mut indexes = PairIndexes::default();
    let mut start_ms = 0;
    for end_ms in span_ends_ms(show) {
        let span = Span { start_ms, end_ms };
        let mut max_deviation_m = 0.0_f32;
        for cursor in &mut cursors {
            max_deviation_m = max_deviation_m.max(cursor.advance(span));
        }
        check.visit_close_pairs(
            &mut indexes,
            |drone| cursors[drone].leg,
            |drone| cursors[drone].peak_height_m,
            2.0 * max_deviation_m,
            |check, pair| check_pair_during(check, &cursors, pair, span),
        );
        report_progress(span.interval().end_s);
        start_ms = end_ms;
    }
}

/// Checks two drones. If either has keyframes within the span, each piece between is checked alone.
fn check_pair_during(check: &mut LimitCheck, all: &[Cursor<'_>], pair: [usize; 2], span: Span) {
    let cursors = pair.map(|drone| &all[drone]);
    if cursors.iter().all(|cursor| cursor.inner.is_empty()) {
        check.check_pair(pair, span.interval(), cursors.map(|cursor| cursor.leg));
        return;
    }
    let inner_keyframes = cursors.iter().flat_map(|cursor| cursor.inner_keyframes());
    let mut times_ms: Vec<_> = inner_keyframes.map(|keyframe| keyframe.time_ms).collect();
    times_ms.extend([span.start_ms, span.end_ms]);
    times_ms.sort_unstable();
    for &[start_ms, end_ms] in times_ms.array_windows() {
        let piece = Span { start_ms, end_ms };
        check.check_pair(pair, piece.interval(), cursors.map(|cursor| cursor.leg_during(piece)));
    }
}
