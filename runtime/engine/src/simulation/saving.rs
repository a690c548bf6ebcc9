//! Takes a whole snapshot, by asking each part for its section.
//!
//! On a bus, the frame only decides that a snapshot is of it. The draft is made straight after that
//! frame, before anything has changed, and is journalled a slice at a time.

use ironbird_bus::{Backend, BulkKind};
use ironbird_world::Text;
use ironbird_world::message::Writer;
use ironbird_world::snapshot::{FORMAT, REMOTE, VERSION};

use super::Simulation;
use super::entities::Entities;
use super::properties::snapshot::{MAX_HOLDS_BYTES, TABLE_FIELDS, max_values_bytes};
use super::snapshot::draft::{Draft, DraftSize, DraftWriter};
use super::snapshot::header::Header;
use super::snapshot::requests::SnapshotRequests;
use super::snapshot::write::{MAX_RECORD_BYTES, WriteResult, write_record};

/// The fields `format`, `version`, `clock`, `sim`, `weather` and `stored`.
const COMMON_FIELDS: usize = 6;

/// How far the snapshot in hand has come.
#[derive(Clone, Copy, Default, PartialEq)]
enum Step {
    #[default]
    Done,
    ToBeDrafted,
    ToBeEncoded,
}

/// The snapshots that go into the journal.
#[derive(Default)]
pub(super) struct Saving {
    pub(super) requests: SnapshotRequests,
    step: Step,
    /// The sequence of the frame that the snapshot in hand is of.
    sequence: u64,
    draft: Draft,
}

impl Simulation {
    /// The most that a snapshot can take, apart from the remote entities and the rate groups.
    pub(super) fn draft_size(&self) -> DraftSize {
        let of_entities = self.entities.draft_size();
        let sim_set_bytes = max_values_bytes(self.properties.layout());
        let of_other_parts =
            self.environment.max_snapshot_bytes() + self.store.max_snapshot_bytes();
        DraftSize {
            bytes: MAX_RECORD_BYTES
                + sim_set_bytes
                + MAX_HOLDS_BYTES
                + of_other_parts
                + of_entities.bytes,
            set_bytes: MAX_RECORD_BYTES + sim_set_bytes.max(of_entities.set_bytes),
            sets: 1 + of_entities.sets,
            values: self.properties.values().len() + of_entities.values,
        }
    }

    /// Takes the memory for the largest snapshot that there can be.
    pub(super) fn prepare_for_saving(&mut self) {
        self.saving.draft = Draft::with_room_for(self.draft_size());
    }

    pub(crate) fn request_keyframe(&mut self) {
        self.saving.requests.is_keyframe_due = true;
    }

    /// Whether the last snapshot is finished, and long enough ago.
    pub(crate) fn can_take_snapshot(&self) -> bool {
        !self.is_saving() && !self.saving.requests.is_resting()
    }

    /// Whether some of a snapshot has yet to be journalled.
    pub(crate) fn is_saving(&self) -> bool {
        self.saving.step != Step::Done || self.remotes.is_writing_keyframe()
    }

    /// A keyframe waits for the end of an upload, since it would not hold the pieces that have come.
    fn wants_keyframe(&self) -> bool {
        self.saving.requests.is_keyframe_due && !self.is_upload_in_progress()
    }

    pub(crate) fn wants_snapshot(&self) -> bool {
        (self.saving.requests.is_requested || self.wants_keyframe()) && self.can_take_snapshot()
    }

    /// Begins a snapshot of the frame that has just been written, if one is wanted and would be whole.
    /// Call [`Self::continue_saving`] before the simulation is changed again.
    pub(crate) fn begin_wanted_snapshot(&mut self, backend: &mut Backend, is_recorded: bool) {
        self.saving.requests.is_keyframe_due &= is_recorded;
        if !self.wants_snapshot() || !self.rate_groups.have_captured_state() {
            return;
        }
        for group in self.rate_groups.groups() {
            group.journal_state(backend);
        }
        if self.wants_keyframe() {
            self.saving.requests.is_keyframe_due = false;
            if self.remotes.capacity() > 0 {
                backend.promise(BulkKind::RemoteState);
                self.remotes.begin_keyframe();
            }
            backend.promise(BulkKind::Snapshot);
        }
        self.saving.requests.is_requested = false;
        self.saving.requests.begin_rest(self.rate_groups.state_bytes());
        self.saving.sequence = backend.sequence();
        self.saving.step = Step::ToBeDrafted;
    }

    /// Makes the draft of a snapshot that has just begun.
    pub(crate) fn draft_snapshot(&mut self) {
        if self.saving.step != Step::ToBeDrafted {
            return;
        }
        let mut draft = std::mem::take(&mut self.saving.draft);
        if draft.fill(|draft| self.write_draft(draft, 0)).is_err() {
            self.outbox.count_dropped_message();
        }
        self.saving.draft = draft;
        self.saving.step = Step::ToBeEncoded;
    }

    /// Journals a slice of the snapshot in hand. Returns whether more is to come.
    pub(crate) fn continue_saving(&mut self, backend: &mut Backend) -> bool {
        self.draft_snapshot();
        let Saving { step, sequence, draft, .. } = &mut self.saving;
        if *step == Step::ToBeEncoded {
            let journal = |bytes: &[u8], is_last| {
                backend.journal_chunks(*sequence, BulkKind::Snapshot, bytes, is_last);
            };
            if !draft.encode_slice(journal) {
                *step = Step::Done;
            }
        } else if self.remotes.is_writing_keyframe() {
            self.remotes.continue_keyframe();
            self.journal_keyframe_part(backend);
        }
        self.is_saving()
    }

    /// Journals the remote entities that the next frame will move, if a keyframe still lacks them.
    pub(crate) fn save_next_frames_remotes(&mut self, backend: &mut Backend) {
        if self.remotes.is_writing_keyframe() {
            self.remotes.save_next_frames_entities();
            self.journal_keyframe_part(backend);
        }
    }

    /// Journals the remote entities that have been written for a keyframe since the last call.
    pub(super) fn journal_keyframe_part(&mut self, backend: &mut Backend) {
        if let Some(part) = self.remotes.take_keyframe_part() {
            backend.journal_chunks(
                self.saving.sequence,
                BulkKind::RemoteState,
                part.bytes,
                part.is_last,
            );
        }
    }

    /// A snapshot with the remote entities and the rate groups' state in it, if those have just adopted
    /// a result. This allocates.
    pub(crate) fn whole_snapshot(&self) -> Option<Vec<u8>> {
        let states = self.rate_groups.copy_states()?;
        let has_remotes = self.remotes.capacity() > 0;
        let mut draft = Draft::with_room_for(self.draft_size());
        draft
            .fill(|draft| self.write_draft(draft, states.len() + usize::from(has_remotes)))
            .ok()?;
        let mut snapshot = Vec::new();
        while draft.encode_slice(|bytes, _| snapshot.extend(bytes)) {}

        if has_remotes {
            append_text(&mut snapshot, REMOTE);
            snapshot.extend(self.remotes.whole_section().ok()?);
        }
        for state in states {
            append_text(&mut snapshot, state.key);
            append_text(&mut snapshot, &state.digits);
        }
        Some(snapshot)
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

    /// The caller appends `later_fields` to the snapshot's map.
    fn write_draft(&self, draft: &mut DraftWriter<'_>, later_fields: usize) -> WriteResult {
        let writer = &mut draft.writer;
        writer.fields(COMMON_FIELDS + Entities::SNAPSHOT_FIELDS + later_fields)?;
        writer.field("format", &Text::<32>::clipped(FORMAT))?;
        writer.field("version", &VERSION)?;
        write_record(writer, "clock", &self.header())?;
        writer.text("sim")?;
        writer.fields(TABLE_FIELDS)?;
        self.properties.write_snapshot(draft)?;
        self.environment.write_snapshot(&mut draft.writer)?;
        self.store.write_snapshot(&mut draft.writer)?;
        self.entities.write_snapshot(draft)
    }
}

fn append_text(snapshot: &mut Vec<u8>, text: &str) {
    let mut buffer = vec![0; MAX_RECORD_BYTES + text.len()];
    let mut writer = Writer::new(&mut buffer);
    writer.text(text).expect("the buffer has room for the text");
    snapshot.extend(writer.finish());
}
