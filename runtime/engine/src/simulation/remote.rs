//! One entity of another simulator: where its last report takes it, and how it gets there smoothly.

use glam::{DQuat, DVec3};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{ArticulatedReport, PARTS, PartRates, Path, Report, name_of};
use zerocopy::IntoBytes;

use super::Digest;

/// One that is further than this from where it was expected has been put there.
const JUMP_M: f64 = 100.0;
pub(super) const VALUES: usize = 4 + PARTS.len();

pub(super) fn properties() -> impl Iterator<Item = PropertyInfo> {
    let own = [
        PropertyInfo::new(
            "speed_mps",
            Kind::Float,
            "mps",
            "Relative to the Earth, as last reported",
        ),
        PropertyInfo::new(
            "dis.force",
            Kind::Integer,
            "",
            "1 is friendly, 2 opposing and 3 neutral",
        ),
        PropertyInfo::new("dis.appearance", Kind::Integer, "", "The bits of SISO-REF-010"),
        PropertyInfo::new("engine.running", Kind::Bool, "", "Its power plant is on"),
    ];
    let part = |(name, unit)| PropertyInfo::new(name, Kind::Float, unit, "An articulated part");
    own.into_iter().chain(PARTS.map(part))
}

/// All that a remote entity's record follows from.
#[derive(Clone, Copy, Default)]
pub(super) struct Track {
    pub(super) report: Report,
    /// The frame in which it was last heard.
    pub(super) heard: u64,
    /// How far off the new path it was then: a distance, and the vector part of a quaternion.
    pub(super) slip_m: DVec3,
    pub(super) slip_turn: DVec3,
    pub(super) part_rates: PartRates,
    /// The frame to which its parts have been reckoned.
    pub(super) parts_frame: u64,
}

impl Track {
    /// Of a report that is heard in `frame`.
    pub(super) fn new(heard: &ArticulatedReport, frame: u64) -> Self {
        Self {
            report: heard.report,
            heard: frame,
            part_rates: heard.part_rates,
            parts_frame: frame,
            ..Self::default()
        }
    }

    pub(super) fn articulated(&self) -> ArticulatedReport {
        ArticulatedReport::new(self.report, self.part_rates)
    }
}

#[derive(Clone, Default)]
#[repr(C)]
pub(super) struct Remote {
    pub(super) digest: Digest,
    /// Of all but its motion.
    described: u64,
    has_moving_parts: bool,
    path: Path,
    pub(super) track: Track,
    pub(super) values: [f64; VALUES],
    /// With no motion.
    pub(super) record: EntityState,
}

/// What an entity's record shows of a report, other than motion.
fn looks(report: &Report) -> impl PartialEq + use<> {
    (report.appearance, report.marking, report.dis_type)
}

impl Remote {
    pub(super) fn new(id: EntityId, schema: u32, track: Track, step_s: f64) -> Self {
        let record = EntityState {
            id,
            name: name_of(track.report.address),
            schema,
            ..EntityState::default()
        };
        let mut own = Self { record, ..Self::default() };
        track.report.describe(&mut own.record);
        own.take(track, step_s);
        own
    }

    pub(super) fn at(&self, frame: u64, step_s: f64) -> Kinematics {
        let Track { report, heard, slip_m, slip_turn, .. } = &self.track;
        let since_s = frame.saturating_sub(*heard) as f64 * step_s;
        let mut motion = self.path.at(since_s + f64::from(report.age_s));
        if since_s < f64::from(report.smoothing_s) {
            let left = 1.0 - since_s / f64::from(report.smoothing_s);
            let turn = slip_turn * left;
            motion.position_ecef_m += slip_m * left;
            let turn =
                DQuat::from_vec4(turn.extend(libm::sqrt((1.0 - turn.length_squared()).max(0.0))));
            motion.ecef_from_body = turn * motion.ecef_from_body;
        }
        motion
    }

    pub(super) fn is_over(&self, frame: u64, step_s: f64) -> bool {
        let Track { report, heard, .. } = &self.track;
        report.appearance & Report::DEACTIVATED != 0
            || frame.saturating_sub(*heard) as f64 * step_s > f64::from(report.lifetime_s)
    }

    fn take(&mut self, track: Track, step_s: f64) {
        let Report { force, appearance, .. } = track.report;
        self.track = track;
        self.path = track.report.path();
        self.has_moving_parts = track.part_rates != PartRates::default();
        let is_powered = appearance & Report::POWERED != 0;
        self.values[..4].copy_from_slice(&[
            self.path.speed_mps(),
            force.into(),
            appearance.into(),
            is_powered.into(),
        ]);
        self.show_parts(step_s);
    }

    /// Moves its parts on to `frame`. Gives whether it has any that move.
    pub(super) fn reckon_parts(&mut self, frame: u64, step_s: f64) -> bool {
        if self.has_moving_parts {
            self.track.parts_frame = frame;
            self.show_parts(step_s);
        }
        self.has_moving_parts
    }

    fn show_parts(&mut self, step_s: f64) {
        let track = &self.track;
        let Report { parts, marking, dis_type, age_s, .. } = track.report;
        let parts = if self.has_moving_parts {
            let since_s = track.parts_frame.saturating_sub(track.heard) as f64 * step_s;
            track.articulated().parts_at(since_s + f64::from(age_s))
        } else {
            parts.map(f64::from)
        };
        self.values[4..].copy_from_slice(&parts);
        let mut words = [0; 32];
        words[..12].copy_from_slice(marking.as_bytes());
        words[12..20].copy_from_slice(&dis_type);
        words[20..26].copy_from_slice(track.report.address.as_bytes());
        self.described = Digest::default().with(0, &words, &self.values).hash;
    }

    /// Takes a report in `frame`. Gives its motion there, and whether the rest of its record has changed.
    pub(super) fn hear(
        &mut self,
        heard: &ArticulatedReport,
        frame: u64,
        step_s: f64,
    ) -> (Kinematics, bool) {
        let report = &heard.report;
        let was = self.at(frame, step_s);
        let is_changed = looks(report) != looks(&self.track.report);
        if is_changed {
            report.describe(&mut self.record);
        }
        self.take(Track::new(heard, frame), step_s);
        let is = self.path.at(report.age_s.into());
        let (slip_m, turn) = (
            was.position_ecef_m - is.position_ecef_m,
            was.ecef_from_body * is.ecef_from_body.inverse(),
        );
        if slip_m.length() < JUMP_M && report.smoothing_s > 0.0 {
            (self.track.slip_m, self.track.slip_turn) = (slip_m, turn.xyz() * turn.w.signum());
            return (
                Kinematics {
                    position_ecef_m: was.position_ecef_m,
                    ecef_from_body: was.ecef_from_body,
                    ..is
                },
                is_changed,
            );
        }
        (is, is_changed)
    }

    /// Gives by how much the frame's digest changes when it is shown so.
    pub(super) fn show(&mut self, id: EntityId, motion: &Kinematics) -> Digest {
        let digest = Digest::default().with(id.0, self.described.as_bytes(), &motion.to_array());
        digest - std::mem::replace(&mut self.digest, digest)
    }
}
