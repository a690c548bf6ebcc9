//! Has elevation tiles read before the simulation needs them.
//!
//! Nothing here changes a result. The terrain gives the same heights whenever they are read, and makes
//! whoever asks too early wait. A paced loop must not wait, so it asks whether the ground is ready
//! before each frame and before each message.

use glam::DVec3;
use ironbird_flight::Signals;
use ironbird_world::elevation::{Elevation, Location, Urgency};
use ironbird_world::message::{
    CreateEntity, Message, Packet, RestoreSnapshot, SetLocation, SetState,
};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Vertical;

use super::clock::Clock;
use super::component::setup::DEFAULT_TERRAIN_REACH_M;
use super::entities::Entities;
use super::events::Events;
use super::formations::Formations;
use super::properties::table::PropertyTable;
use super::remote_entities::RemoteEntities;
use super::snapshot::upload::Uploads;

/// The way ahead of every entity is requested this often. The entities take turns, to spread the work.
const ROUNDS_HZ: u32 = 10;
/// In one frame, a vehicle looks at no ground further off than this and its own motion.
const FRAME_RADIUS_M: f64 = 300.0;
/// A message that places a vehicle needs the ground this far around, because an outside model's state
/// may be dead-reckoned for a while.
const PLACEMENT_RADIUS_M: f64 = 1000.0;
/// The ground is read this far to either side of a track.
const CORRIDOR_RADIUS_M: f64 = 3000.0;
/// It is read for this long along the track, but no further than this.
const LOOK_AHEAD_S: f64 = 60.0;
const MAX_LOOK_AHEAD_M: f64 = 60_000.0;

fn location_of(signals: &Signals) -> Location {
    Location { latitude_deg: signals.latitude_deg, longitude_deg: signals.longitude_deg }
}

fn location_under(position_ecef_m: DVec3) -> Location {
    Location::under(Vertical::through(position_ecef_m).up_ecef)
}

/// How much more ground than a vehicle's own is needed for components that reach this far.
fn margin_m(terrain_reach_m: f64) -> f64 {
    (terrain_reach_m - DEFAULT_TERRAIN_REACH_M).max(0.0)
}

/// The tiles, and every part of the simulation that can put something over new ground.
pub(super) struct ReadAhead<'a> {
    pub(super) elevation: &'a dyn Elevation,
    pub(super) clock: &'a Clock,
    pub(super) sim: &'a PropertyTable,
    pub(super) entities: &'a Entities,
    pub(super) remotes: &'a RemoteEntities,
    pub(super) formations: &'a Formations,
    pub(super) events: &'a Events,
    pub(super) uploads: Option<&'a Uploads>,
}

impl ReadAhead<'_> {
    /// Requests the ground around a location at which any entity may be put. Returns whether it has
    /// been read.
    fn request_for_placement(&self, location: Location, urgency: Urgency) -> bool {
        let radius_m = PLACEMENT_RADIUS_M + margin_m(self.entities.terrain_reach_m());
        self.elevation.request(location, radius_m, urgency)
    }

    /// Requests the corridor along which something is heading, widened by `margin_m`.
    fn request_corridor(&self, motion: &Kinematics, margin_m: f64) {
        let (direction, speed_mps) = motion.velocity_ecef_mps.normalize_and_length();
        let length_m = (speed_mps * LOOK_AHEAD_S).min(MAX_LOOK_AHEAD_M);
        // A wide circle takes long to request, and hardly differs from its neighbour.
        let step_m = CORRIDOR_RADIUS_M.max(length_m.min(margin_m / 4.0));
        for step in 0..=(length_m / step_m).ceil() as u32 {
            let position_ecef_m = motion.position_ecef_m + direction * step_m * f64::from(step);
            let location = location_under(position_ecef_m);
            self.elevation.request(location, CORRIDOR_RADIUS_M + margin_m, Urgency::Ahead);
        }
    }

    /// Makes one frame's share of a round of requests. `frame_count` goes up by one with each call.
    pub(super) fn request_ahead(&self, frame_count: u64) {
        let frames_per_round = self.clock.frames_per_period(ROUNDS_HZ) as usize;
        let turn = (frame_count % frames_per_round as u64) as usize;
        for entity in self.entities.all().iter().skip(turn).step_by(frames_per_round) {
            if entity.is_vehicle() {
                let margin_m = margin_m(entity.terrain_reach_m());
                self.request_corridor(&Kinematics::of(entity.state()), margin_m);
                // A reset needs the ground at the start.
                let start = location_of(Signals::of(entity.properties().initial()));
                self.elevation.request(start, PLACEMENT_RADIUS_M + margin_m, Urgency::Ahead);
            }
        }
        if turn > 0 {
            return;
        }
        for anchor in self.formations.drone_anchors(self.sim.values()) {
            self.request_corridor(&anchor, 0.0);
        }
        for start in self.formations.drone_anchors(self.sim.initial()) {
            self.elevation.request(
                location_under(start.position_ecef_m),
                PLACEMENT_RADIUS_M,
                Urgency::Ahead,
            );
        }
        let look_ahead_frames = (LOOK_AHEAD_S * f64::from(self.clock.rate_hz())) as u64;
        for message in self.events.messages_until(self.clock.elapsed_frames() + look_ahead_frames) {
            self.request_for_message(message, Urgency::Ahead);
        }
        self.elevation.end_round();
    }

    /// Requests all the ground that the next frame needs, and returns whether it has been read.
    pub(super) fn request_for_frame(&self) -> bool {
        let radius_m =
            |velocity_mps: DVec3| FRAME_RADIUS_M + velocity_mps.length() * self.clock.step_s();
        let mut is_ready = true;
        for entity in self.entities.all() {
            let Some(signals) = entity.signals() else { continue };
            is_ready &= self.elevation.request(
                location_of(signals),
                radius_m(signals.body.velocity_ecef_mps) + margin_m(entity.terrain_reach_m()),
                Urgency::Now,
            );
        }
        for anchor in self.formations.drone_anchors(self.sim.values()) {
            is_ready &= self.elevation.request(
                location_under(anchor.position_ecef_m),
                radius_m(anchor.velocity_ecef_mps),
                Urgency::Now,
            );
        }
        for message in self.events.messages_until(self.clock.elapsed_frames()) {
            is_ready &= self.request_for_message(message, Urgency::Now);
        }
        is_ready
    }

    /// Requests all the ground that a message needs, and returns whether it has been read.
    pub(super) fn request_for_message(&self, message: &[u8], urgency: Urgency) -> bool {
        let Ok(packet) = Packet::parse(message) else { return true };
        if packet.name() != RestoreSnapshot::NAME {
            return self
                .destination(&packet)
                .is_none_or(|location| self.request_for_placement(location, urgency));
        }
        let mut is_ready = true;
        if let Some(checked) = self.uploads.and_then(Uploads::checked)
            && let Ok(contents) = &checked.contents
        {
            for location in contents.entities.locations() {
                is_ready &= self.request_for_placement(location, urgency);
            }
        }
        is_ready
    }

    /// Where a message puts an entity.
    fn destination(&self, packet: &Packet<'_>) -> Option<Location> {
        match packet.name() {
            CreateEntity::NAME => {
                let CreateEntity { latitude_deg, longitude_deg, .. } = packet.decode().ok()?;
                Some(Location { latitude_deg, longitude_deg })
            }
            SetState::NAME => {
                let SetState { latitude_deg, longitude_deg, .. } = packet.decode().ok()?;
                Some(Location { latitude_deg, longitude_deg })
            }
            SetLocation::NAME => {
                let request: SetLocation = packet.decode().ok()?;
                let present = location_under(
                    self.entities.state_of(request.entity, self.remotes)?.position(),
                );
                Some(Location {
                    latitude_deg: request.latitude_deg.unwrap_or(present.latitude_deg),
                    longitude_deg: request.longitude_deg.unwrap_or(present.longitude_deg),
                })
            }
            _ => None,
        }
    }
}
