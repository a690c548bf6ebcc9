//! The remote entities' section of a keyframe. Only a rerun of a recording restores it.

use glam::DVec3;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Message, Reader, WireError, Writer};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{PartRates, Protocol, Report};
use ironbird_world::snapshot::REMOTE;
use zerocopy::{FromBytes, IntoBytes};

use super::entity::{RemoteEntity, Track};
use super::{MAX_NEAR_RADIUS_M, MIN_NEAR_RADIUS_M, Member, RemoteEntities};
use crate::simulation::digest::Digest;
use crate::simulation::snapshot::read::{
    MAX_EXACT_COUNT, Mismatch, ReadResult, ensure_well_formed, record, records, section,
};
use crate::simulation::snapshot::write::{MAX_RECORD_BYTES, WriteResult, write_record};

/// A [`Kinematics`] as its numbers.
type Motion = [f64; 16];

const REPORT_DIGITS: usize = 2 * size_of::<Report>();
const MOTION_DIGITS: usize = 2 * size_of::<Motion>();
const RATE_DIGITS: usize = 2 * size_of::<PartRates>();
/// The rest of a [`TrackRecord`], with the names of its fields, takes less than this.
const TRACK_OVERHEAD_BYTES: usize = 204;
/// The most that one entity takes in a keyframe.
pub(crate) const MAX_TRACK_BYTES: usize =
    REPORT_DIGITS + MOTION_DIGITS + RATE_DIGITS + TRACK_OVERHEAD_BYTES;

ironbird_world::message! {
    struct CountersRecord = "" {
        frame: u64,
        last_id: u32,
        /// The index of the entity at which the next slice starts.
        next: u32,
        /// The radius within which an entity is near.
        reach_m: f64,
        /// A bit for each client slot from which reports have come.
        reporting_slots: Option<u64>,
        /// How many entities the host had memory for, if it had run out.
        limit: Option<u32>,
    }

    /// One entity's [`Track`], and its motion as it was last shown. The texts are hexadecimal bytes.
    struct TrackRecord = "" {
        id: EntityId,
        /// The default is DIS.
        protocol: Option<Protocol>,
        near: bool,
        report: Text<REPORT_DIGITS>,
        motion: Text<MOTION_DIGITS>,
        /// The frame in which the report was received.
        heard: u64,
        /// The errors in position and in attitude that are being smoothed away.
        slip_m: DVec3,
        slip_turn: DVec3,
        /// Only an entity whose parts move has these two.
        part_rates: Option<Text<RATE_DIGITS>>,
        parts_frame: Option<u64>,
    }
}

fn to_hex<const N: usize>(bytes: &[u8]) -> Result<Text<N>, WireError> {
    let mut digits = [0; N];
    hex::encode_to_slice(bytes, &mut digits).map_err(|_| WireError::TooLong)?;
    Ok(Text::clipped(str::from_utf8(&digits).unwrap_or_default()))
}

fn from_hex<T: FromBytes + IntoBytes>(digits: &str) -> ReadResult<T> {
    let mut value = T::new_zeroed();
    hex::decode_to_slice(digits, value.as_mut_bytes()).map_err(|_| Mismatch::malformed())?;
    Ok(value)
}

/// Writes one item of the section's list of entities.
pub(super) fn write_track(
    writer: &mut Writer<'_>,
    entity: &RemoteEntity,
    motion: &Kinematics,
    is_near: bool,
) -> WriteResult {
    let track = &entity.track;
    let mut record = TrackRecord {
        id: entity.record.id,
        protocol: Some(track.protocol),
        near: is_near,
        report: to_hex(track.report.as_bytes())?,
        motion: to_hex(motion.to_array().as_bytes())?,
        heard: track.received_frame,
        slip_m: track.position_error_m,
        slip_turn: track.attitude_error,
        part_rates: None,
        parts_frame: None,
    };
    if track.articulated().has_moving_parts() {
        record.part_rates = Some(to_hex(track.part_rates.as_bytes())?);
        record.parts_frame = Some(track.parts_frame);
    }
    record.write_fields(writer)
}

impl RemoteEntities {
    /// Writes the section up to the first item of its list of entities.
    pub(super) fn write_section_head(&self, writer: &mut Writer<'_>) -> WriteResult {
        writer.fields(2)?;
        let counters = CountersRecord {
            frame: self.frame,
            last_id: self.last_id,
            next: self.next_slice as u32,
            reach_m: self.near_radius_m,
            reporting_slots: Some(self.reporting_slots),
            limit: self.memory_limit.map(|limit| limit as u32),
        };
        write_record(writer, "clock", &counters)?;
        writer.text("entities")?;
        writer.items(self.count())
    }

    /// The whole section at once. This allocates.
    pub(crate) fn whole_section(&self) -> Result<Vec<u8>, WireError> {
        let mut buffer = vec![0; MAX_RECORD_BYTES + self.count() * MAX_TRACK_BYTES];
        let mut writer = Writer::new(&mut buffer);
        self.write_section_head(&mut writer)?;
        for &Member { cell, .. } in &self.members {
            write_track(
                &mut writer,
                self.cells.entity(cell),
                self.cells.motion(cell),
                self.is_near(cell),
            )?;
        }
        Ok(writer.finish().into())
    }

    /// Removes every entity, with no announcement.
    fn clear(&mut self) {
        for member in self.members.drain(..) {
            self.frame_rows.note_removal(member.cell);
        }
        self.close_up_rows();
        self.cell_of_identity.clear();
        self.near.clear();
        self.digest = Digest::default();
    }

    /// This allocates.
    pub(crate) fn restore(&mut self, snapshot: &Reader<'_>) -> ReadResult {
        self.clear();
        let Ok(map) = section(snapshot, REMOTE) else { return Ok(()) };
        let counters: CountersRecord = record(&map, "clock")?;
        ensure_well_formed(counters.frame < MAX_EXACT_COUNT)?;
        ensure_well_formed(counters.last_id >= EntityId::FIRST_REMOTE.0 - 1)?;
        ensure_well_formed((MIN_NEAR_RADIUS_M..=MAX_NEAR_RADIUS_M).contains(&counters.reach_m))?;
        self.frame = counters.frame;
        self.last_id = counters.last_id;
        self.next_slice = counters.next as usize;
        self.near_radius_m = counters.reach_m;
        self.reporting_slots = counters.reporting_slots.unwrap_or(0);
        self.memory_limit = counters.limit.map(|limit| limit as usize);
        let mut tracks = records(&map, "entities")?.collect::<ReadResult<Vec<TrackRecord>>>()?;
        tracks.sort_by_key(|track| track.id);
        for track in &tracks {
            self.restore_entity(track)?;
        }
        Ok(())
    }

    fn restore_entity(&mut self, saved: &TrackRecord) -> ReadResult {
        let motion: Motion = from_hex(saved.motion.as_str())?;
        let track = Track {
            protocol: saved.protocol.unwrap_or_default(),
            report: from_hex(saved.report.as_str())?,
            received_frame: saved.heard,
            position_error_m: saved.slip_m,
            attitude_error: saved.slip_turn,
            part_rates: match &saved.part_rates {
                Some(digits) => from_hex(digits.as_str())?,
                None => PartRates::default(),
            },
            parts_frame: saved.parts_frame.unwrap_or(saved.heard),
        };
        ensure_well_formed(
            track.articulated().is_plausible()
                && saved.id.is_remote()
                && motion.iter().all(|number| number.is_finite()),
        )?;
        let member = self
            .add(saved.id, track, Kinematics::from_array(motion))
            .ok_or_else(Mismatch::malformed)?;
        self.set_near(member, saved.near);
        Ok(())
    }
}
