//! The aims of drones that fly a show. Legs are straight, and each corner is rounded at a steady
//! acceleration, so a path is a chain of segments that are each a parabola.

use std::sync::Arc;

use glam::{DVec2, Vec2, Vec3};
use ironbird_world::show::{Keyframe, Show};
use zerocopy::{FromBytes, FromZeros};

use super::aims::{ACCELERATION, Aims, POSITION, VELOCITY};
use super::lanes::{LANES, Row, VectorRows, each_lane, load, store};
use crate::bounds::Bounds;
use crate::trajectory::{
    Rates, forward_right_down, half_corner_s, is_dense, leg_velocity_mps, smoothed_rates,
};

/// A show that has been turned to its bearing, with the segment that each drone is on.
pub(super) struct ShowAims {
    show: Arc<Show>,
    /// The show's x axis, in north and east.
    forward: Vec2,
    blocks: Vec<BlockSegments>,
}

/// For the drones of one block, the segment that each is on. The motion and the light are those at
/// the time of the segment's keyframe.
#[derive(Clone, Copy, FromBytes)]
#[repr(C, align(64))]
struct BlockSegments {
    position_m: VectorRows,
    velocity_mps: VectorRows,
    acceleration_mps2: VectorRows,
    light: VectorRows,
    light_rate_ps: VectorRows,
    keyframe_s: Row,
    end_s: Row<f64>,
    /// The first keyframe that is still to come.
    next_keyframe: Row<u32>,
    /// The least of `end_s`.
    earliest_end_s: f64,
}

/// One drone's parabola, in the show's own forward, right and down.
struct Segment {
    /// The keyframe at whose time the position and the rates hold.
    keyframe: usize,
    position_m: Vec3,
    rates: Rates,
    end_s: f64,
}

fn colour(keyframe: &Keyframe) -> Vec3 {
    Vec3::from(keyframe.light.map(f32::from)) / 255.0
}

/// Turns a vector from forward, right and down to north, east and down.
fn to_ned(forward: Vec2, vector: Vec3) -> Vec3 {
    forward.rotate(vector.truncate()).extend(vector.z)
}

impl Segment {
    /// The segment that a drone is on at `time_s`. `next` is the first keyframe after that time.
    fn at(keyframes: &[Keyframe], next: usize, time_s: f64) -> Self {
        let previous = next.saturating_sub(1);
        let leaves_corner_s = keyframes[previous].time_s() + half_corner_s(keyframes, previous);
        if next > 0 && time_s < leaves_corner_s {
            return Self::corner(keyframes, previous, leaves_corner_s);
        }
        let leg_until = |end_s| Self {
            keyframe: previous,
            position_m: forward_right_down(&keyframes[previous]),
            rates: Rates {
                velocity_mps: leg_velocity_mps(keyframes, next),
                acceleration_mps2: Vec3::ZERO,
            },
            end_s,
        };
        let Some(coming) = keyframes.get(next) else { return leg_until(f64::MAX) };
        let enters_corner_s = coming.time_s() - half_corner_s(keyframes, next);
        if time_s < enters_corner_s {
            leg_until(enters_corner_s)
        } else {
            Self::corner(keyframes, next, coming.time_s())
        }
    }

    fn corner(keyframes: &[Keyframe], keyframe: usize, end_s: f64) -> Self {
        let vertex_m = forward_right_down(&keyframes[keyframe]);
        if is_dense(keyframes, keyframe) {
            return Self {
                keyframe,
                position_m: vertex_m,
                rates: smoothed_rates(keyframes, keyframe),
                end_s,
            };
        }
        let incoming_mps = leg_velocity_mps(keyframes, keyframe);
        let change_mps = leg_velocity_mps(keyframes, keyframe + 1) - incoming_mps;
        let half_s = half_corner_s(keyframes, keyframe) as f32;
        let rates = Rates {
            velocity_mps: incoming_mps + change_mps / 2.0,
            acceleration_mps2: change_mps / (2.0 * half_s),
        };
        Self { keyframe, position_m: vertex_m + change_mps * half_s / 4.0, rates, end_s }
    }
}

impl BlockSegments {
    /// Moves the drone in `lane` on to the segment that it is on at `time_s`.
    fn advance(&mut self, lane: usize, keyframes: &[Keyframe], time_s: f64, forward: Vec2) {
        let mut next = self.next_keyframe[lane] as usize;
        next += keyframes[next..].iter().take_while(|keyframe| keyframe.time_s() <= time_s).count();
        let segment = Segment::at(keyframes, next, time_s);
        store(&mut self.position_m, lane, to_ned(forward, segment.position_m));
        store(&mut self.velocity_mps, lane, to_ned(forward, segment.rates.velocity_mps));
        store(&mut self.acceleration_mps2, lane, to_ned(forward, segment.rates.acceleration_mps2));

        // The light fades evenly from one keyframe to the next.
        let from = &keyframes[next.saturating_sub(1)];
        let to = &keyframes[next.min(keyframes.len() - 1)];
        let fade_s = (to.time_s() - from.time_s()).max(1e-3) as f32;
        store(&mut self.light, lane, colour(&keyframes[segment.keyframe]));
        store(&mut self.light_rate_ps, lane, (colour(to) - colour(from)) / fade_s);

        self.keyframe_s[lane] = keyframes[segment.keyframe].time_s() as f32;
        self.end_s[lane] = segment.end_s;
        self.next_keyframe[lane] = next as u32;
    }
}

impl ShowAims {
    pub(super) fn new(show: Arc<Show>, bearing_deg: f64) -> Self {
        let blocks = vec![BlockSegments::new_zeroed(); show.tracks.len().div_ceil(LANES)];
        Self { show, forward: DVec2::from_angle(bearing_deg.to_radians()).as_vec2(), blocks }
    }

    /// Lets time go back. A segment follows from the time alone, so no snapshot need hold it.
    pub(super) fn rewind(&mut self) {
        self.blocks.fill(BlockSegments::new_zeroed());
    }

    /// The box that the whole show is in, in north, east and down.
    pub(super) fn bounds_m(&self) -> Bounds {
        let keyframes = self.show.tracks.iter().flat_map(|track| &track.keyframes);
        Bounds::around(keyframes.map(|keyframe| to_ned(self.forward, forward_right_down(keyframe))))
    }

    /// Writes the motion and the light of each drone of one block.
    #[inline(always)]
    pub(super) fn write<const VECTOR: bool>(&mut self, block: usize, time_s: f64, aims: &mut Aims) {
        if time_s >= self.blocks[block].earliest_end_s {
            self.advance_block(block, time_s);
        }
        let segments = &self.blocks[block];
        each_lane!(VECTOR, |lane| {
            let elapsed_s = time_s as f32 - segments.keyframe_s[lane];
            let acceleration_mps2 = load(&segments.acceleration_mps2, lane);
            let velocity_mps = load(&segments.velocity_mps, lane);
            let gained_mps = acceleration_mps2 * elapsed_s;
            let travelled_m = (velocity_mps + gained_mps / 2.0) * elapsed_s;
            let faded = load(&segments.light_rate_ps, lane) * elapsed_s;
            store(&mut aims.motion[POSITION], lane, load(&segments.position_m, lane) + travelled_m);
            store(&mut aims.motion[VELOCITY], lane, velocity_mps + gained_mps);
            store(&mut aims.motion[ACCELERATION], lane, acceleration_mps2);
            store(&mut aims.light, lane, load(&segments.light, lane) + faded);
        });
    }

    /// Advances each drone of a block whose segment has ended.
    fn advance_block(&mut self, block: usize, time_s: f64) {
        let segments = &mut self.blocks[block];
        segments.earliest_end_s = f64::MAX;
        for (lane, track) in self.show.tracks[block * LANES..].iter().take(LANES).enumerate() {
            if time_s >= segments.end_s[lane] {
                segments.advance(lane, &track.keyframes, time_s, self.forward);
            }
            segments.earliest_end_s = segments.earliest_end_s.min(segments.end_s[lane]);
        }
    }
}
