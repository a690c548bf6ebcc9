//! The drones of a recording at any moment, put on the bus as their own thread would.

use glam::{Quat, Vec3};
use ironbird_bus::{Staged, SwarmPublisher};
use ironbird_world::swarm::Drone;

use super::super::drones::Drones;
use super::super::{Cursor, Item, Recording};

/// Further ahead than this it seeks.
const LONGEST_RUN_S: f64 = 5.0;
/// Displays carry drones on by their velocities, so they need no block for each frame.
const PERIOD_S: f64 = 0.01;
/// A drone that ends up this far from where its velocities would take it, and half as far as it flew, was reset.
const JUMP_M: f32 = 1.0;

pub(super) struct Flypast<'a> {
    recording: &'a Recording,
    publisher: SwarmPublisher,
    cursor: Cursor<'a>,
    /// The samples on either side.
    behind: Option<Drones>,
    ahead: Option<Drones>,
    /// The position that was published last.
    shown: Option<f64>,
}

/// The share `t` of the way from one sample to the next, which is `span_s` later.
fn blend(from: &Drone, to: &Drone, t: f32, span_s: f32) -> Drone {
    let [start, end] = [from, to].map(|drone| Vec3::from(drone.velocity_ned_mps) * span_s);
    let moved = Vec3::from(to.position_ned_m) - Vec3::from(from.position_ned_m);
    if moved.distance(start.midpoint(end)) > JUMP_M + 0.25 * (start + end).length() {
        return *from;
    }
    // Hermite's cubic.
    let along = moved * t * t * (3.0 - 2.0 * t) + (start * (1.0 - t) - end * t) * t * (1.0 - t);
    Drone {
        position_ned_m: (Vec3::from(from.position_ned_m) + along).into(),
        velocity_ned_mps: Vec3::from(from.velocity_ned_mps)
            .lerp(to.velocity_ned_mps.into(), t)
            .into(),
        ned_from_body: Quat::from_array(from.ned_from_body)
            .lerp(Quat::from_array(to.ned_from_body), t)
            .into(),
        light: [0, 1, 2].map(|part| {
            (f32::from(from.light[part]) * (1.0 - t) + f32::from(to.light[part]) * t + 0.5) as u8
        }),
        ..*from
    }
}

impl<'a> Flypast<'a> {
    pub(super) fn new(recording: &'a Recording, publisher: SwarmPublisher) -> Self {
        Self {
            recording,
            publisher,
            cursor: Cursor::new(recording),
            behind: None,
            ahead: None,
            shown: None,
        }
    }

    fn wind(&mut self, frame: u64) {
        if let Some(reached) = self.ahead.take_if(|ahead| ahead.frame <= frame) {
            self.behind = Some(reached);
        }
        // Only the last of the samples that it passes is decoded.
        let mut passed = None;
        while self.ahead.is_none()
            && let Some(item) = self.cursor.next()
        {
            match item {
                Item::Drones(sample) if sample.frame <= frame => passed = Some(sample),
                Item::Drones(sample) => self.ahead = sample.unpack_in(self.recording),
                _ => {}
            }
        }
        self.behind =
            passed.and_then(|sample| sample.unpack_in(self.recording)).or(self.behind.take());
    }

    /// At `position`, in frames. `None` if what was last staged will do.
    pub(super) fn stage(&mut self, position: f64, is_playing: bool) -> Option<Staged> {
        let moved_s =
            self.shown.map_or(f64::MAX, |shown| self.recording.seconds(1) * (position - shown));
        if moved_s == 0.0 || is_playing && (0.0..PERIOD_S).contains(&moved_s) {
            return None;
        } else if !(0.0..LONGEST_RUN_S).contains(&moved_s) {
            (self.cursor, self.behind, self.ahead) =
                (Cursor::at_drones(self.recording, position as u64), None, None);
        }
        self.shown = Some(position);
        self.wind(position as u64);
        // With no sample at all, readers still need a block.
        let none = Drones::default();
        let from = self.behind.as_ref().or(self.ahead.as_ref()).unwrap_or(&none);
        let is_alike = |to: &&Drones| {
            to.infos.iter().zip(&from.infos).all(|(a, b)| a.origin_ecef_m == b.origin_ecef_m)
        };
        let to = self.ahead.as_ref().filter(is_alike).unwrap_or(from);
        let t = ((position - from.frame as f64)
            / to.frame.saturating_sub(from.frame).max(1) as f64)
            .clamp(0.0, 1.0);
        let span_s = to
            .infos
            .first()
            .zip(from.infos.first())
            .map_or(0.0, |(to, from)| to.time_s - from.time_s);
        self.publisher.stage(|infos, drones| {
            for (shown, (from, to)) in infos.iter_mut().zip(from.infos.iter().zip(&to.infos)) {
                *shown = *from;
                (shown.time_s, shown.radius_m) = (
                    from.time_s + span_s * t,
                    from.radius_m + (to.radius_m - from.radius_m) * t as f32,
                );
                shown.centre_ned_m =
                    Vec3::from(from.centre_ned_m).lerp(to.centre_ned_m.into(), t as f32).into();
            }
            for (shown, (from, to)) in drones.iter_mut().zip(from.drones.iter().zip(&to.drones)) {
                *shown = blend(from, to, t as f32, span_s as f32);
            }
        })
    }
}
