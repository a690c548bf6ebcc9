//! The remote entities' section of a snapshot. Only a rerun of a recording restores it.

use glam::DVec3;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Message, Reader, WireError, Writer};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{PartRates, Protocol, Report};
use zerocopy::{FromBytes, IntoBytes};

use super::entity::Track;
use super::{MAX_NEAR_RADIUS_M, MIN_NEAR_RADIUS_M, RemoteEntities, Row};
use crate::simulation::digest::Digest;
use crate::simulation::snapshot::read::{
    MAX_EXACT_COUNT, Mismatch, ReadResult, ensure_well_formed, record, records, section,
};
use crate::simulation::snapshot::write::{WriteResult, write_record};

/// A [`Kinematics`] as its numbers.
type Motion = [f64; 16];

const REPORT_DIGITS: usize = 2 * size_of::<Report>();
const MOTION_DIGITS: usize = 2 * size_of::<Motion>();
const RATE_DIGITS: usize = 2 * size_of::<PartRates>();
/// The rest of a [`TrackRecord`], with the names of its fields, takes less than this.
const TRACK_OVERHEAD_BYTES: usize = 204;

ironbird_world::message! {
    struct CountersRecord = "" {
        frame: u64,
        last_id: u32,
        /// The row at which the next slice starts.
        next: u32,
        /// The radius within which an entity is near.
        reach_m: f64,
        /// A bit for each client slot from which reports have come.
        reporting_slots: Option<u64>,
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

impl RemoteEntities {
    /// How many fields [`Self::write_snapshot`] writes. A run with no room for remote entities has none.
    pub(crate) fn snapshot_fields(&self) -> usize {
        usize::from(self.capacity() > 0)
    }

    pub(crate) fn max_snapshot_bytes(&self) -> usize {
        self.capacity() * (REPORT_DIGITS + MOTION_DIGITS + RATE_DIGITS + TRACK_OVERHEAD_BYTES)
    }

    pub(crate) fn write_snapshot(&self, writer: &mut Writer<'_>) -> WriteResult {
        if self.snapshot_fields() == 0 {
            return Ok(());
        }
        writer.text("remote")?;
        writer.fields(2)?;
        let counters = CountersRecord {
            frame: self.frame,
            last_id: self.last_id,
            next: self.next_slice_row as u32,
            reach_m: self.near_radius_m,
            reporting_slots: Some(self.reporting_slots),
        };
        write_record(writer, "clock", &counters)?;
        writer.text("entities")?;
        writer.items(self.count())?;
        for &row in &self.rows {
            self.track_record(row)?.write_fields(writer)?;
        }
        Ok(())
    }

    fn track_record(&self, row: Row) -> Result<TrackRecord, WireError> {
        let cell = usize::from(row.cell);
        let track = &self.entities[cell].track;
        let mut record = TrackRecord {
            id: row.id,
            protocol: Some(track.protocol),
            near: self.near_cells.contains(&row.cell),
            report: to_hex(track.report.as_bytes())?,
            motion: to_hex(self.motions[cell].to_array().as_bytes())?,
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
        Ok(record)
    }

    /// Removes every entity, with no announcement.
    fn clear(&mut self) {
        self.free_cells.extend(self.rows.drain(..).map(|row| row.cell));
        self.cell_of_identity.clear();
        self.near_cells.clear();
        self.digest = Digest::default();
    }

    pub(crate) fn restore(&mut self, snapshot: &Reader<'_>) -> ReadResult {
        self.clear();
        let Ok(map) = section(snapshot, "remote") else { return Ok(()) };
        let counters: CountersRecord = record(&map, "clock")?;
        ensure_well_formed(counters.frame < MAX_EXACT_COUNT)?;
        ensure_well_formed(counters.last_id >= EntityId::FIRST_REMOTE.0 - 1)?;
        ensure_well_formed((MIN_NEAR_RADIUS_M..=MAX_NEAR_RADIUS_M).contains(&counters.reach_m))?;
        self.frame = counters.frame;
        self.last_id = counters.last_id;
        self.next_slice_row = counters.next as usize;
        self.near_radius_m = counters.reach_m;
        self.reporting_slots = counters.reporting_slots.unwrap_or(0);
        for saved in records(&map, "entities")? {
            self.restore_entity(&saved?)?;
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
        let cell = self
            .add(saved.id, track, Kinematics::from_array(motion))
            .ok_or_else(Mismatch::malformed)?;
        self.set_near(cell, saved.near);
        Ok(())
    }
}
