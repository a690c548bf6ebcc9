//! Where each drone of a swarm should be: its place in a pattern, or its part in a show.

use std::sync::Arc;

use glam::{DVec2, Mat3, Vec2, Vec3};
use ironbird_world::show::{Knot, Show};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use super::dynamics::Aims;
use super::lanes::{LANES, Row, each_lane, get, put};
use crate::formation::{Palette, Placing};
use crate::safety::{forward_right_down, half_corner_s, is_dense, smoothed, velocity_mps};

/// Some members' offsets from the leader: before the last change, and how that moves them.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C, align(64))]
pub(super) struct Places {
    pub(super) start_m: [Row; 3],
    pub(super) move_m: [Row; 3],
}

/// A [`Placing`] and the lights, as the lanes take them.
#[derive(Clone, Copy)]
pub(super) struct Arrangement {
    common: [Vec3; 3],
    of_start: [Mat3; 3],
    of_move: [Mat3; 3],
    share: f32,
    palette: Palette,
}

/// For some drones, the piece of the path that each is on: a parabola, and a fade of the light.
#[derive(Clone, Copy, FromBytes)]
#[repr(C, align(64))]
struct Pieces {
    /// At the time of the knot, with the light and its rate after the three of motion.
    terms: [[Row; 3]; 5],
    knot_s: Row,
    until_s: Row<f64>,
    /// The first knot that is still to come.
    next: Row<u32>,
    /// The least of `until_s`.
    soonest_s: f64,
}

/// A show at its bearing.
pub(super) struct Script {
    show: Arc<Show>,
    forward: Vec2,
    pieces: Vec<Pieces>,
}

impl Arrangement {
    pub(super) fn new(placing: &Placing, share: f64, palette: Palette) -> Self {
        Self {
            common: placing.common.map(|vector| vector.as_vec3()),
            of_start: placing.of_start.map(|matrix| matrix.as_mat3()),
            of_move: placing.of_move.map(|matrix| matrix.as_mat3()),
            share: share as f32,
            palette,
        }
    }

    #[inline(always)]
    pub(super) fn aim<const VECTOR: bool>(&self, places: &Places, aims: &mut Aims) {
        for (order, motion) in aims.motion.iter_mut().enumerate() {
            let (common, of_start, of_move) =
                (self.common[order], self.of_start[order], self.of_move[order]);
            each_lane!(VECTOR, |lane| {
                put(
                    motion,
                    lane,
                    common
                        + of_start * get(&places.start_m, lane)
                        + of_move * get(&places.move_m, lane),
                );
            });
        }
        each_lane!(VECTOR, |lane| {
            put(
                &mut aims.light,
                lane,
                self.palette.colour(places.start_m[1][lane] + places.move_m[1][lane] * self.share),
            );
        });
    }
}

fn colour(knot: &Knot) -> Vec3 {
    Vec3::from(knot.light.map(f32::from)) / 255.0
}

impl Pieces {
    /// Legs are straight, and each corner is rounded at a steady acceleration.
    fn turn_to(&mut self, lane: usize, knots: &[Knot], time_s: f64, forward: Vec2) {
        let passed = &knots[self.next[lane] as usize..];
        let next = self.next[lane] as usize
            + passed.iter().take_while(|knot| knot.time_s() <= time_s).count();
        let (before, after) = (next.saturating_sub(1), next.min(knots.len() - 1));
        let (leaves_s, meets_s) = (
            knots[before].time_s() + half_corner_s(knots, before),
            knots[after].time_s() - half_corner_s(knots, after),
        );
        let (at, is_corner, until_s) = match () {
            () if next > 0 && time_s < leaves_s => (before, true, leaves_s),
            () if next == knots.len() => (before, false, f64::MAX),
            () if time_s < meets_s => (before, false, meets_s),
            () => (after, true, knots[after].time_s()),
        };
        let motion = if is_corner && is_dense(knots, at) {
            let [velocity, acceleration] = smoothed(knots, at);
            [forward_right_down(&knots[at]), velocity, acceleration]
        } else if is_corner {
            let (inward, outward, half_s) = (
                velocity_mps(knots, at),
                velocity_mps(knots, at + 1),
                half_corner_s(knots, at) as f32,
            );
            let gained = outward - inward;
            [
                forward_right_down(&knots[at]) + gained * half_s / 4.0,
                inward + gained / 2.0,
                gained / (2.0 * half_s),
            ]
        } else {
            [forward_right_down(&knots[at]), velocity_mps(knots, next), Vec3::ZERO]
        };
        let span_s = (knots[after].time_s() - knots[before].time_s()).max(1e-3) as f32;
        let light = [colour(&knots[at]), (colour(&knots[after]) - colour(&knots[before])) / span_s];
        let turned = motion.map(|vector| forward.rotate(vector.truncate()).extend(vector.z));
        self.terms
            .iter_mut()
            .zip(turned.into_iter().chain(light))
            .for_each(|(rows, term)| put(rows, lane, term));
        (self.knot_s[lane], self.until_s[lane], self.next[lane]) =
            (knots[at].time_s() as f32, until_s, next as u32);
    }
}

impl Script {
    pub(super) fn new(show: Arc<Show>, bearing_deg: f64) -> Self {
        let pieces = vec![Pieces::new_zeroed(); show.tracks.len().div_ceil(LANES)];
        Self { show, forward: DVec2::from_angle(bearing_deg.to_radians()).as_vec2(), pieces }
    }

    /// Time may then go back. A piece follows from the time alone, so no snapshot need hold it.
    pub(super) fn rewind(&mut self) {
        self.pieces.fill(Pieces::new_zeroed());
    }

    /// The corners of the box that the whole show is in.
    pub(super) fn bounds_m(&self) -> [Vec3; 2] {
        let all = self.show.tracks.iter().flat_map(|track| &track.knots).map(forward_right_down);
        let turned = all.map(|point| self.forward.rotate(point.truncate()).extend(point.z));
        turned.fold([Vec3::MAX, Vec3::MIN], |[low, high], point| [low.min(point), high.max(point)])
    }

    fn turn_pages(&mut self, block: usize, time_s: f64) {
        let pieces = &mut self.pieces[block];
        pieces.soonest_s = f64::MAX;
        for (lane, track) in self.show.tracks[block * LANES..].iter().take(LANES).enumerate() {
            if time_s >= pieces.until_s[lane] {
                pieces.turn_to(lane, &track.knots, time_s, self.forward);
            }
            pieces.soonest_s = pieces.soonest_s.min(pieces.until_s[lane]);
        }
    }

    #[inline(always)]
    pub(super) fn aim<const VECTOR: bool>(&mut self, block: usize, time_s: f64, aims: &mut Aims) {
        if time_s >= self.pieces[block].soonest_s {
            self.turn_pages(block, time_s);
        }
        let Pieces { terms: [at_m, at_mps, mps2, light, fade_ps], knot_s, .. } =
            &self.pieces[block];
        each_lane!(VECTOR, |lane| {
            let (since_s, acceleration) = (time_s as f32 - knot_s[lane], get(mps2, lane));
            let (velocity, gained) = (get(at_mps, lane), acceleration * since_s);
            put(&mut aims.motion[0], lane, get(at_m, lane) + (velocity + gained / 2.0) * since_s);
            put(&mut aims.motion[1], lane, velocity + gained);
            put(&mut aims.motion[2], lane, acceleration);
            put(&mut aims.light, lane, get(light, lane) + get(fade_ps, lane) * since_s);
        });
    }
}
