//! Puts the drones of a recording on the bus at any moment, as the swarms' own thread would.

use glam::{Quat, Vec3};
use ironbird_bus::{StagedBlock, SwarmPublisher};
use ironbird_world::swarm::{Drone, SwarmInfo};

use crate::recording::drones::SwarmBlock;
use crate::recording::reader::{Cursor, Item, Recording};
use crate::recording::topic::Topic;

/// To go further ahead than this, the cursor seeks.
const MAX_ADVANCE_S: f64 = 5.0;
/// Displays extrapolate drones by their velocities, so they need no block for each frame.
const PUBLISH_PERIOD_S: f64 = 0.01;
/// A drone has been reset if it ends up further from where its velocities would have taken it than
/// this distance, plus half the distance that it flew.
const JUMP_M: f32 = 1.0;

pub(super) struct SwarmPlayback<'a> {
    recording: &'a Recording,
    publisher: SwarmPublisher,
    items: Cursor<'a>,
    /// The last sample at or before the present position.
    previous: Option<SwarmBlock>,
    /// The first sample after the present position.
    next: Option<SwarmBlock>,
    /// The position that was staged last, in frames.
    staged_position: Option<f64>,
}

/// The drone at the fraction `t` of the way from one sample to the next, which is `span_s` later.
fn interpolate_drone(from: &Drone, to: &Drone, t: f32, span_s: f32) -> Drone {
    let start_tangent_m = Vec3::from(from.velocity_ned_mps) * span_s;
    let end_tangent_m = Vec3::from(to.velocity_ned_mps) * span_s;
    let moved_m = Vec3::from(to.position_ned_m) - Vec3::from(from.position_ned_m);
    let half_flown_m = 0.25 * (start_tangent_m + end_tangent_m).length();
    if moved_m.distance(start_tangent_m.midpoint(end_tangent_m)) > JUMP_M + half_flown_m {
        return *from;
    }
    // This is a cubic Hermite spline.
    let offset_m = moved_m * t * t * (3.0 - 2.0 * t)
        + (start_tangent_m * (1.0 - t) - end_tangent_m * t) * t * (1.0 - t);
    let mix_light = |channel: usize| {
        f32::from(from.light[channel]) * (1.0 - t) + f32::from(to.light[channel]) * t
    };
    Drone {
        position_ned_m: (Vec3::from(from.position_ned_m) + offset_m).into(),
        velocity_ned_mps: Vec3::from(from.velocity_ned_mps)
            .lerp(to.velocity_ned_mps.into(), t)
            .into(),
        ned_from_body: Quat::from_array(from.ned_from_body)
            .lerp(Quat::from_array(to.ned_from_body), t)
            .into(),
        light: std::array::from_fn(|channel| (mix_light(channel) + 0.5) as u8),
        ..*from
    }
}

fn interpolate_info(from: &SwarmInfo, to: &SwarmInfo, t: f64, span_s: f64) -> SwarmInfo {
    SwarmInfo {
        time_s: from.time_s + span_s * t,
        radius_m: from.radius_m + (to.radius_m - from.radius_m) * t as f32,
        centre_ned_m: Vec3::from(from.centre_ned_m).lerp(to.centre_ned_m.into(), t as f32).into(),
        ..*from
    }
}

/// Drones' positions can be interpolated only if they are measured from the same origins.
fn have_same_origins(first: &SwarmBlock, second: &SwarmBlock) -> bool {
    first.infos.iter().zip(&second.infos).all(|(a, b)| a.origin_ecef_m == b.origin_ecef_m)
}

impl<'a> SwarmPlayback<'a> {
    pub(super) fn new(recording: &'a Recording, publisher: SwarmPublisher) -> Self {
        Self {
            recording,
            publisher,
            items: Cursor::new(recording),
            previous: None,
            next: None,
            staged_position: None,
        }
    }

    /// Stages the swarms at `position`, which is in frames. It returns `None` if what was staged
    /// last will do.
    pub(super) fn stage(&mut self, position: f64, is_playing: bool) -> Option<StagedBlock> {
        let advance_s = match self.staged_position {
            Some(staged) => self.recording.seconds(1) * (position - staged),
            None => f64::MAX,
        };
        if advance_s == 0.0 || (is_playing && (0.0..PUBLISH_PERIOD_S).contains(&advance_s)) {
            return None;
        }
        if !(0.0..MAX_ADVANCE_S).contains(&advance_s) {
            self.items = Cursor::at_last(self.recording, Topic::Drones, position as u64);
            self.previous = None;
            self.next = None;
        }
        self.staged_position = Some(position);
        self.read_through(position as u64);
        self.stage_interpolated(position)
    }

    /// Finds the samples on either side of `frame`.
    fn read_through(&mut self, frame: u64) {
        if let Some(reached) = self.next.take_if(|next| next.frame <= frame) {
            self.previous = Some(reached);
        }
        // Of the samples that are passed, only the last is decoded.
        let mut last_passed = None;
        while self.next.is_none()
            && let Some(item) = self.items.next()
        {
            match item {
                Item::Drones(drones) if drones.frame <= frame => last_passed = Some(drones),
                Item::Drones(drones) => self.next = drones.decode_in(self.recording),
                _ => {}
            }
        }
        if let Some(block) = last_passed.and_then(|drones| drones.decode_in(self.recording)) {
            self.previous = Some(block);
        }
    }

    fn stage_interpolated(&mut self, position: f64) -> Option<StagedBlock> {
        // Readers need a block even if there is no sample at all.
        let empty = SwarmBlock::default();
        let from = self.previous.as_ref().or(self.next.as_ref()).unwrap_or(&empty);
        let to = self.next.as_ref().filter(|next| have_same_origins(from, next)).unwrap_or(from);
        let span_frames = to.frame.saturating_sub(from.frame).max(1);
        let t = ((position - from.frame as f64) / span_frames as f64).clamp(0.0, 1.0);
        let span_s = to.time_s() - from.time_s();
        self.publisher.stage(|infos, drones| {
            for (info, (from, to)) in infos.iter_mut().zip(from.infos.iter().zip(&to.infos)) {
                *info = interpolate_info(from, to, t, span_s);
            }
            for (drone, (from, to)) in drones.iter_mut().zip(from.drones.iter().zip(&to.drones)) {
                *drone = interpolate_drone(from, to, t as f32, span_s as f32);
            }
        })
    }
}
