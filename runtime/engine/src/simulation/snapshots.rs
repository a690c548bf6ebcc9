//! Writes, checks and restores a whole snapshot, by asking each part for its section. A snapshot is
//! checked right through before it is restored, so one that is refused changes nothing.

use ironbird_bus::{Backend, BulkKind, ClientId};
use ironbird_world::Text;
use ironbird_world::message::{Outcome, Reader, SnapshotMismatch, WireError, Writer};
use ironbird_world::property::Kind;
use ironbird_world::snapshot::{FORMAT, VERSION};

use super::Simulation;
use super::clock::ClockState;
use super::cockpit::CockpitState;
use super::entities::Entities;
use super::environment::snapshot::WorldIdentity;
use super::incoming::{Reply, refuse};
use super::properties::snapshot::{
    MAX_HOLDS_BYTES, TABLE_FIELDS, check_holds, max_values_bytes, read_values,
};
use super::rate_groups::SavedState;
use super::rate_groups::rate_group::Capture;
use super::services::borrow_services;
use super::snapshot::read::{ReadResult, RestoreScope, ensure, record, section};
use super::snapshot::write::{MAX_RECORD_BYTES, write_record};

/// The fields `format`, `version`, `clock`, `sim`, `weather` and `stored`.
const COMMON_FIELDS: usize = 6;

ironbird_world::message! {
    /// The section `clock`, which has the few numbers that several parts keep outside any table.
    struct Header = "" {
        rate_hz: u32,
        earth: Option<Text<16>>,
        latitude_deg: Option<f64>,
        longitude_deg: Option<f64>,
        show_checksum: Option<u32>,
        frame: u64,
        elapsed_frames: u64,
        next_event: u32,
        last_id: u32,
        awaited_seats: Option<u64>,
        stays_frozen: Option<bool>,

    }
}

impl Header {
    fn clock(&self) -> ClockState {
        ClockState { rate_hz: self.rate_hz, frame: self.frame, elapsed_frames: self.elapsed_frames }
    }

    fn world(&self) -> WorldIdentity {
        WorldIdentity {
            earth: self.earth,
            origin_latitude_deg: self.latitude_deg,
            origin_longitude_deg: self.longitude_deg,
        }
    }

    fn cockpit(&self) -> CockpitState {
        CockpitState { awaited_slots: self.awaited_seats, stays_frozen: self.stays_frozen }
    }
}

impl Simulation {
    /// Takes the memory for the largest snapshot that there can be. Returns how long that is without
    /// the rate groups' state, which does not go through the journal.
    pub(crate) fn allocate_snapshot_buffers(&mut self) -> usize {
        let of_parts = self.environment.max_snapshot_bytes()
            + self.entities.max_snapshot_bytes()
            + self.remotes.max_snapshot_bytes()
            + self.store.max_snapshot_bytes();
        let bytes = MAX_RECORD_BYTES
            + max_values_bytes(self.properties.layout())
            + MAX_HOLDS_BYTES
            + of_parts;
        self.snapshots.allocate(
            bytes,
            bytes + self.rate_groups.snapshot_digits(),
            self.properties.values().len(),
        );
        bytes
    }

    pub(crate) fn request_keyframe(&mut self) {
        self.snapshots.request_keyframe();
    }

    pub(crate) fn wants_snapshot(&self) -> bool {
        self.snapshots.is_wanted()
    }

    /// Journals a snapshot of the frame that has just been written, if one is wanted and would be whole.
    /// The rate groups' state goes beside it, through the bulk log.
    pub(crate) fn journal_wanted_snapshot(&mut self, backend: &mut Backend) {
        if !self.snapshots.is_wanted() || !self.rate_groups.have_captured_state() {
            return;
        }
        let mut buffer = self.snapshots.take_outgoing();
        if let Ok(snapshot) = self.write_snapshot(&mut buffer, &[]) {
            for group in self.rate_groups.groups() {
                group.journal_state(backend);
            }
            backend.journal_bulk(BulkKind::Snapshot, snapshot);
        } else {
            self.outbox.count_dropped_message();
        }
        self.snapshots.return_outgoing(buffer);
    }

    /// A snapshot with the rate groups' state in it, if they have just adopted a result. This allocates.
    pub(crate) fn whole_snapshot(&self) -> Option<Vec<u8>> {
        let states = self.rate_groups.copy_states()?;
        let mut buffer = vec![0; self.snapshots.max_whole_bytes()];
        self.write_snapshot(&mut buffer, &states).ok().map(<[u8]>::to_vec)
    }

    fn header(&self) -> Header {
        let clock = self.clock.snapshot();
        let world = self.environment.identity();
        let cockpit = self.cockpit.snapshot(&self.properties);
        Header {
            rate_hz: clock.rate_hz,
            earth: world.earth,
            latitude_deg: world.origin_latitude_deg,
            longitude_deg: world.origin_longitude_deg,
            show_checksum: self.formations.show_checksum(),
            frame: clock.frame,
            elapsed_frames: clock.elapsed_frames,
            next_event: self.events.snapshot(),
            last_id: self.entities.last_id(),
            awaited_seats: cockpit.awaited_slots,
            stays_frozen: cockpit.stays_frozen,
        }
    }

    fn write_snapshot<'a>(
        &self,
        buffer: &'a mut [u8],
        rate_group_states: &[SavedState],
    ) -> Result<&'a [u8], WireError> {
        let mut writer = Writer::new(buffer);
        writer.fields(
            COMMON_FIELDS
                + Entities::SNAPSHOT_FIELDS
                + self.remotes.snapshot_fields()
                + rate_group_states.len(),
        )?;
        writer.field("format", &Text::<32>::clipped(FORMAT))?;
        writer.field("version", &VERSION)?;
        write_record(&mut writer, "clock", &self.header())?;
        writer.text("sim")?;
        writer.fields(TABLE_FIELDS)?;
        self.properties.write_snapshot(&mut writer)?;
        self.environment.write_snapshot(&mut writer)?;
        self.store.write_snapshot(&mut writer)?;
        self.entities.write_snapshot(&mut writer)?;
        self.remotes.write_snapshot(&mut writer)?;
        for state in rate_group_states {
            writer.text(state.key)?;
            writer.text(&state.digits)?;
        }
        Ok(writer.finish())
    }

    /// Restores a snapshot in the loop's own encoding, or refuses it whole.
    pub fn restore(
        &mut self,
        snapshot: &[u8],
        scope: RestoreScope,
    ) -> Result<(), SnapshotMismatch> {
        let snapshot = Reader::new(snapshot);
        let header: Header = record(&snapshot, "clock")?;
        self.check_snapshot(&snapshot, &header, scope)?;
        Ok(self.apply_snapshot(&snapshot, &header, scope)?)
    }

    /// Restores the world between two frames, and handles the messages that this raises.
    pub(crate) fn restore_world(&mut self, snapshot: &[u8]) -> Result<(), SnapshotMismatch> {
        self.restore(snapshot, RestoreScope::World)?;
        self.dispatch_outbox();
        self.publish_entity_count();
        Ok(())
    }

    /// Restores the world from the snapshot that `sender` has uploaded.
    pub(super) fn restore_uploaded(&mut self, sender: ClientId) -> Reply {
        let upload = self.snapshots.take_upload(sender).ok_or(Outcome::Mismatch)?;
        let restored = self.restore(upload.bytes(), RestoreScope::World);
        self.snapshots.return_upload(upload);
        if let Err(mismatch) = restored {
            self.outbox.send_to(sender, &mismatch);
            return refuse(Outcome::Mismatch);
        }
        // A replay takes its extended data from keyframes.
        self.snapshots.request_keyframe();
        Ok(Outcome::Applied)
    }

    fn check_snapshot(
        &mut self,
        snapshot: &Reader<'_>,
        header: &Header,
        scope: RestoreScope,
    ) -> ReadResult {
        self.clock.check_snapshot(header.clock())?;
        self.environment.check_snapshot(snapshot, &header.world())?;
        self.formations.check_show_checksum(header.show_checksum)?;
        self.check_sim_section(&section(snapshot, "sim")?, scope)?;
        self.entities.check_snapshot(snapshot, header.last_id, self.environment.world(), scope)?;
        self.store.check_snapshot(snapshot, scope)?;
        Entities::check_saved_streams(snapshot)?;
        self.rate_groups.check_snapshot(snapshot)
    }

    fn check_sim_section(&mut self, sim_section: &Reader<'_>, scope: RestoreScope) -> ReadResult {
        check_holds(sim_section)?;
        let layout = self.properties.layout();
        let values = self.snapshots.scratch_copy(self.properties.initial());
        read_values(sim_section, "now", layout, values, scope)?;
        for (info, &handle) in layout.properties.iter().zip(&layout.handles) {
            // The built-in whole numbers that have no range are counts.
            let is_count = info.kind() == Kind::Integer && info.min == f64::MIN;
            ensure(info.name.as_str(), !is_count || values[handle] >= 0.0)?;
        }
        self.formations.check_snapshot(values, &self.properties)
    }

    fn apply_snapshot(
        &mut self,
        snapshot: &Reader<'_>,
        header: &Header,
        scope: RestoreScope,
    ) -> ReadResult {
        self.formations.finish_limit_check(&self.clock, &mut self.properties, &self.entities);
        self.entities.restore(snapshot, header.last_id, scope, borrow_services!(self))?;
        self.restore_sim_section(&section(snapshot, "sim")?, scope)?;
        if scope == RestoreScope::Everything {
            self.remotes.restore(snapshot)?;
        }
        self.publish_entity_count();
        self.formations.restore(&self.properties);
        self.clock.restore(header.clock(), scope, &mut self.properties);
        self.events.restore(header.next_event, &self.clock);
        self.environment.restore(snapshot, scope, &self.properties, &self.clock)?;
        self.rate_groups.restore(snapshot)?;
        self.store.restore(snapshot, scope, |id| self.entities.get(id).is_some())?;
        match scope {
            RestoreScope::World => self.cockpit.require_agreement(
                &mut self.properties,
                &mut self.entities,
                &mut self.outbox,
            ),
            RestoreScope::Everything => {
                self.cockpit.restore(&header.cockpit());
                self.refresh_rate_groups(Capture::default());
                self.snapshots.abandon_upload(|_| true);
            }
        }
        Ok(())
    }

    /// In the scope of the world, the properties that say how the run is going keep their values.
    fn restore_sim_section(&mut self, sim_section: &Reader<'_>, scope: RestoreScope) -> ReadResult {
        let present = self.snapshots.scratch_copy(self.properties.values());
        self.properties.restore(sim_section, scope)?;
        if scope == RestoreScope::World {
            for handle in
                self.clock.handles_kept_by_restore().chain(self.cockpit.handles_kept_by_restore())
            {
                self.properties.values_mut()[handle] = present[handle];
            }
        }
        Ok(())
    }
}
