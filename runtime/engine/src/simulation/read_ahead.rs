//! Has real ground read before the simulation needs it.
//!
//! Nothing here changes a result. The terrain gives the same heights whenever they are read, and
//! makes whoever asks too early wait. A paced loop must not wait, so it asks [`Simulation::has_ground`]
//! before a frame and [`Simulation::has_ground_for`] before a message.

use std::time::Duration;

use glam::DVec3;
use ironbird_flight::Signals;
use ironbird_world::elevation::{Elevation, Location, Urgency};
use ironbird_world::message::{
    CreateEntity, Message, Packet, RestoreSnapshot, SetLocation, SetState,
};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Vertical;

use super::Simulation;
use super::entity::Entity;

/// Every entity's way ahead is requested this often. The entities take turns, to spread the work.
const ROUNDS_HZ: u32 = 10;
/// In one frame, a vehicle looks at no ground further off than this and its own motion.
const REACH_M: f64 = 300.0;
/// The same for a message that places one. An outside model's state may be carried on for a while.
const PLACING_M: f64 = 1000.0;
/// The ground is read this far to either side of a track.
const CORRIDOR_M: f64 = 3000.0;
/// And this far along it.
const AHEAD_S: f64 = 60.0;
const FARTHEST_AHEAD_M: f64 = 60_000.0;

fn location_of(signals: &Signals) -> Location {
    Location { latitude_deg: signals.latitude_deg, longitude_deg: signals.longitude_deg }
}

fn location_under(position_ecef_m: DVec3) -> Location {
    Location::under(Vertical::through(position_ecef_m).up_ecef)
}

/// Requests the corridor along which something is heading.
fn request_track(elevation: &dyn Elevation, motion: &Kinematics) {
    let (direction, speed_mps) = motion.velocity_ecef_mps.normalize_and_length();
    let steps = ((speed_mps * AHEAD_S).min(FARTHEST_AHEAD_M) / CORRIDOR_M).ceil() as u32;
    for step in 0..=steps {
        let position_ecef_m = motion.position_ecef_m + direction * CORRIDOR_M * f64::from(step);
        elevation.request(location_under(position_ecef_m), CORRIDOR_M, Urgency::Ahead);
    }
}

impl Simulation {
    fn vehicles(&self) -> impl Iterator<Item = &Entity> {
        self.entities.iter().filter(|entity| entity.vehicle.is_some())
    }

    /// One frame's share of a round.
    pub(super) fn read_ahead(&mut self) {
        let Some(elevation) = self.world.terrain.elevation() else { return };
        let frames = (self.rate_hz / ROUNDS_HZ).max(1) as usize;
        self.read_ahead_turn = (self.read_ahead_turn + 1) % frames;
        for entity in self.entities.iter().skip(self.read_ahead_turn).step_by(frames) {
            if entity.vehicle.is_some() {
                request_track(elevation, &Kinematics::of(&entity.state));
                // For a reset.
                let start = location_of(Signals::of(&entity.board.initial));
                elevation.request(start, PLACING_M, Urgency::Ahead);
            }
        }
        if self.read_ahead_turn > 0 {
            return;
        }
        for anchor in self.swarm_anchors(&self.board.values) {
            request_track(elevation, &anchor);
        }
        for start in self.swarm_anchors(&self.board.initial) {
            elevation.request(location_under(start.position_ecef_m), PLACING_M, Urgency::Ahead);
        }
        for message in self.event_messages_within((AHEAD_S * f64::from(self.rate_hz)) as u64) {
            self.request_for(message, elevation, Urgency::Ahead);
        }
        elevation.end_round();
    }

    /// Whether the next frame would find all the ground that it needs. If not, that is requested.
    pub(crate) fn has_ground(&self) -> bool {
        let Some(elevation) = self.world.terrain.elevation() else { return true };
        let mut is_ready = true;
        let mut require = |location, velocity_mps: DVec3| {
            let radius_m = REACH_M + velocity_mps.length() * self.step_s();
            is_ready &= elevation.request(location, radius_m, Urgency::Now);
        };
        for entity in self.vehicles() {
            let signals = Signals::of(&entity.board.values);
            require(location_of(signals), signals.body.velocity_ecef_mps);
        }
        for anchor in self.swarm_anchors(&self.board.values) {
            require(location_under(anchor.position_ecef_m), anchor.velocity_ecef_mps);
        }
        for message in self.event_messages_within(0) {
            is_ready &= self.request_for(message, elevation, Urgency::Now);
        }
        is_ready
    }

    /// Waits for the ground of the first frame.
    pub(crate) fn await_ground(&self) {
        while !self.has_ground() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Whether a message would find all the ground that it needs. If not, that is requested.
    pub(crate) fn has_ground_for(&self, message: &[u8]) -> bool {
        let elevation = self.world.terrain.elevation();
        elevation.is_none_or(|elevation| self.request_for(message, elevation, Urgency::Now))
    }

    fn request_for(&self, message: &[u8], elevation: &dyn Elevation, urgency: Urgency) -> bool {
        let Ok(packet) = Packet::parse(message) else { return true };
        let mut is_ready = true;
        let mut require = |location| is_ready &= elevation.request(location, PLACING_M, urgency);
        if packet.name() == RestoreSnapshot::NAME {
            self.snapshots.visit_incoming_locations(require);
        } else if let Some(location) = self.destination(&packet) {
            require(location);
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
                let was = location_under(self.record_of(request.entity).ok()?.position());
                Some(Location {
                    latitude_deg: request.latitude_deg.unwrap_or(was.latitude_deg),
                    longitude_deg: request.longitude_deg.unwrap_or(was.longitude_deg),
                })
            }
            _ => None,
        }
    }
}
