//! One entity of another simulator: where its last report takes it, and how it gets there smoothly.

use glam::{DQuat, DVec3};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{
    ArticulatedReport, PARTS, PartRates, Protocol, RemoteId, Report, Trajectory,
};
use zerocopy::{Immutable, IntoBytes};

use crate::simulation::digest::Digest;

/// An entity that is further than this from where it was expected has been put there, so it jumps.
const MAX_SMOOTHED_ERROR_M: f64 = 100.0;

/// A remote entity's properties, as a frame holds them.
#[derive(Clone, Copy, Default, PartialEq, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Properties {
    speed_mps: f64,
    force: f64,
    appearance: f64,
    engine_running: f64,
    parts: [f64; PARTS.len()],
}

impl Properties {
    pub(super) const COUNT: usize = size_of::<Self>() / size_of::<f64>();

    /// The description of each field, in order.
    pub(super) fn infos() -> impl Iterator<Item = PropertyInfo> {
        let status = [
            PropertyInfo::new(
                "speed_mps",
                Kind::Float,
                "mps",
                "Speed relative to the Earth, as it was last reported",
            ),
            PropertyInfo::new(
                "dis.force",
                Kind::Integer,
                "",
                "The entity's side: 1 is friendly, 2 opposing and 3 neutral",
            ),
            PropertyInfo::new(
                "dis.appearance",
                Kind::Integer,
                "",
                "The entity's appearance, as the bits that SISO-REF-010 defines",
            ),
            PropertyInfo::new(
                "engine.running",
                Kind::Bool,
                "",
                "Whether the entity's power plant is on",
            ),
        ];
        let parts = PARTS.map(|part| {
            PropertyInfo::new(
                part.name,
                Kind::Float,
                part.unit,
                "The position of this articulated part, as the entity's simulator reports it",
            )
        });
        status.into_iter().chain(parts)
    }

    pub(super) fn as_array(&self) -> &[f64; Self::COUNT] {
        zerocopy::transmute_ref!(self)
    }
}

/// All that a remote entity's record follows from.
#[derive(Clone, Copy, Default)]
pub(super) struct Track {
    pub(super) protocol: Protocol,
    pub(super) report: Report,
    /// The frame in which the report was received.
    pub(super) received_frame: u64,
    /// How far the entity then was from the report's trajectory. Smoothing takes this away.
    pub(super) position_error_m: DVec3,
    /// How far it then was turned from the report's attitude, as the vector part of a quaternion.
    pub(super) attitude_error: DVec3,
    pub(super) part_rates: PartRates,
    /// The frame to which the articulated parts have been reckoned.
    pub(super) parts_frame: u64,
}

impl Track {
    /// The track of a report that is received in `frame`.
    pub(super) fn new(protocol: Protocol, received: &ArticulatedReport, frame: u64) -> Self {
        Self {
            protocol,
            report: received.report,
            received_frame: frame,
            part_rates: received.part_rates,
            parts_frame: frame,
            ..Self::default()
        }
    }

    pub(super) fn identity(&self) -> RemoteId {
        RemoteId { protocol: self.protocol, address: self.report.address }
    }

    pub(super) fn articulated(&self) -> ArticulatedReport {
        ArticulatedReport::new(self.report, self.part_rates)
    }

    fn seconds_since_report(&self, frame: u64, step_s: f64) -> f64 {
        frame.saturating_sub(self.received_frame) as f64 * step_s
    }
}

/// What a new report has done to an entity.
pub(super) struct Update {
    /// The motion to show in the frame of the report.
    pub(super) motion: Kinematics,
    /// Whether the record has changed in more than its motion.
    pub(super) is_record_changed: bool,
}

/// The fields keep this order in memory, so that those which dead reckoning reads share cache lines.
#[derive(Clone, Default)]
#[repr(C)]
pub(super) struct RemoteEntity {
    /// What this entity adds to the frame's digest.
    pub(super) digest: Digest,
    /// The hash of all but its motion, which changes far less often.
    description_hash: u64,
    has_moving_parts: bool,
    /// The number of the last keyframe that has this entity, or that began before it came.
    pub(super) saved_keyframe: u32,
    trajectory: Trajectory,
    pub(super) track: Track,
    pub(super) properties: Properties,
    /// The entity's record, without its motion.
    pub(super) record: EntityState,
}

impl RemoteEntity {
    pub(super) fn new(id: EntityId, schema: u32, track: Track, step_s: f64) -> Self {
        let mut record =
            EntityState { id, name: track.identity().name(), schema, ..EntityState::default() };
        track.report.describe(&mut record);
        let mut entity = Self { record, ..Self::default() };
        entity.set_track(track, step_s);
        entity
    }

    pub(super) fn identity(&self) -> RemoteId {
        self.track.identity()
    }

    /// A copy of all that a frame reads of the entity. Making it brings those into the caches.
    pub(super) fn hot_fields(&self) -> (Digest, Trajectory, Track) {
        (self.digest, self.trajectory, self.track)
    }

    /// Dead-reckons the entity to `frame`, with what is left of the error that is being smoothed away.
    pub(super) fn motion_at(&self, frame: u64, step_s: f64) -> Kinematics {
        let track = &self.track;
        let since_s = track.seconds_since_report(frame, step_s);
        let smoothing_s = f64::from(track.report.smoothing_s);
        let mut motion = self.trajectory.at(since_s + f64::from(track.report.age_s));
        if since_s < smoothing_s {
            let share_left = 1.0 - since_s / smoothing_s;
            motion.position_ecef_m += track.position_error_m * share_left;
            let vector = track.attitude_error * share_left;
            let scalar = libm::sqrt((1.0 - vector.length_squared()).max(0.0));
            motion.ecef_from_body = DQuat::from_vec4(vector.extend(scalar)) * motion.ecef_from_body;
        }
        motion
    }

    /// Whether the entity has been deactivated, or has timed out by `frame`.
    pub(super) fn has_expired(&self, frame: u64, step_s: f64) -> bool {
        let report = &self.track.report;
        report.appearance & Report::DEACTIVATED != 0
            || self.track.seconds_since_report(frame, step_s) > f64::from(report.lifetime_s)
    }

    fn set_track(&mut self, track: Track, step_s: f64) {
        let Report { force, appearance, .. } = track.report;
        self.track = track;
        self.trajectory = track.report.trajectory();
        self.has_moving_parts = track.part_rates != PartRates::default();
        self.properties.speed_mps = self.trajectory.speed_mps();
        self.properties.force = force.into();
        self.properties.appearance = appearance.into();
        self.properties.engine_running = (appearance & Report::POWERED != 0).into();
        self.update_parts(step_s);
    }

    /// Moves the articulated parts on to `frame`. Returns whether any of them moves.
    pub(super) fn reckon_parts(&mut self, frame: u64, step_s: f64) -> bool {
        if self.has_moving_parts {
            self.track.parts_frame = frame;
            self.update_parts(step_s);
        }
        self.has_moving_parts
    }

    fn update_parts(&mut self, step_s: f64) {
        let track = &self.track;
        self.properties.parts = if self.has_moving_parts {
            let since_s = track.seconds_since_report(track.parts_frame, step_s);
            track.articulated().parts_at(since_s + f64::from(track.report.age_s))
        } else {
            track.report.parts.map(f64::from)
        };
        self.description_hash = self.hash_description(self.properties.as_array());
    }

    /// The hash of the entity's marking, type and identity, with these values of its properties.
    /// Recordings hold its results, so the layout of these bytes cannot change.
    fn hash_description(&self, values: &[f64]) -> u64 {
        let report = &self.track.report;
        let mut bytes = [0; 32];
        bytes[..12].copy_from_slice(report.marking.as_bytes());
        bytes[12..20].copy_from_slice(&report.dis_type);
        bytes[20..26].copy_from_slice(report.address.as_bytes());
        bytes[26] = self.track.protocol as u8;
        Digest::of(Digest::NO_ENTITY, &bytes, values).hash
    }

    /// Takes a report that is received in `frame`.
    pub(super) fn update(
        &mut self,
        received: &ArticulatedReport,
        frame: u64,
        step_s: f64,
    ) -> Update {
        let report = &received.report;
        let old = &self.track.report;
        let is_record_changed = report.appearance != old.appearance
            || report.marking != old.marking
            || report.dis_type != old.dis_type;
        let expected = self.motion_at(frame, step_s);
        if is_record_changed {
            report.describe(&mut self.record);
        }
        self.set_track(Track::new(self.track.protocol, received, frame), step_s);

        let mut motion = self.trajectory.at(report.age_s.into());
        let position_error_m = expected.position_ecef_m - motion.position_ecef_m;
        if position_error_m.length() < MAX_SMOOTHED_ERROR_M && report.smoothing_s > 0.0 {
            let turn = expected.ecef_from_body * motion.ecef_from_body.inverse();
            self.track.position_error_m = position_error_m;
            self.track.attitude_error = turn.xyz() * turn.w.signum();
            motion.position_ecef_m = expected.position_ecef_m;
            motion.ecef_from_body = expected.ecef_from_body;
        }
        Update { motion, is_record_changed }
    }

    /// Hashes the entity with a new motion. Returns by how much that changes the frame's digest. The
    /// caller gives the `id`, so that the record need not be brought into the cache.
    pub(super) fn rehash(&mut self, id: EntityId, motion: &Kinematics) -> Digest {
        let old = self.digest;
        self.digest = digest_of(id, self.description_hash, motion);
        self.digest - old
    }

    /// What the entity would add to the frame's digest if its properties were just these `values`.
    pub(super) fn digest_with_values(&self, values: &[f64], motion: &Kinematics) -> Digest {
        digest_of(self.record.id, self.hash_description(values), motion)
    }
}

fn digest_of(id: EntityId, description_hash: u64, motion: &Kinematics) -> Digest {
    Digest::of(id.0, description_hash.as_bytes(), &motion.to_array())
}
