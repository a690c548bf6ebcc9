//! What the simulation puts on the bus, and the room that this takes there.

use ironbird_bus::{Backend, EntityCount, FrameWriter, Plan, RemotePlan};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::MessageType;
use ironbird_world::property::Catalogue;

use super::Simulation;
use super::digest::Digest;
use super::rate_groups::rate_group::Capture;
use super::recorded_properties::RecordedProperties;
use super::remote_entities::FRAME_VALUES;
use crate::recording::config::{RecordConfig, remote_journal_bytes};

impl Simulation {
    /// What a bus must hold in order to carry this simulation, to describe `message_types` to its
    /// clients, and to serve a recording: one that `is_recorded` from the start, or one that is asked
    /// for later. Call this when all has been added.
    pub fn plan<'a>(
        &'a self,
        message_types: &'a [MessageType],
        record: &RecordConfig,
        is_recorded: bool,
    ) -> Plan<'a> {
        let snapshot_bytes = self.draft_size().bytes as u64;
        let sample_bytes = self.entities.all().len() * size_of::<EntityState>()
            + self.local_value_count() * size_of::<f64>();
        let remote_capacity = self.remotes.row_capacity();
        let journal_bytes =
            record.journal_bytes(self.rate_hz(), sample_bytes as u64, snapshot_bytes, is_recorded);
        let mut plan = Plan {
            rate_hz: self.rate_hz(),
            client_slots: self.client_slots,
            entities: (self.entities.capacity() + remote_capacity) as u32,
            values: (self.max_local_value_count() + remote_capacity * FRAME_VALUES) as u32,
            catalogue: &self.catalogue,
            store_entries: self.store.capacity() as u32,
            message_types,
            visuals: "",
            swarms: Default::default(),
            journal_bytes,
            remote: RemotePlan {
                entities: remote_capacity as u32,
                values_each: FRAME_VALUES as u32,
                journal_bytes: remote_journal_bytes(remote_capacity, true) as u64,
            },
        };
        for group in self.rate_groups.groups() {
            group.plan_bus(&mut plan);
        }
        plan
    }

    /// Takes the memory that a run on this bus needs. It has the rate groups write their results
    /// there, and gives the bus their present ones.
    pub(crate) fn attach_to_bus(&mut self, backend: &mut Backend, record: &RecordConfig) {
        self.prepare_for_saving();
        self.prepare_for_uploads();
        self.remotes.forget_blocks(backend.memory().block_count());
        self.rate_groups.attach_to_bus(backend, record);
        self.refresh_rate_groups(Capture::default());
        for group in self.rate_groups.with_new_results() {
            group.publish_result(backend);
        }
    }

    /// Hands the bus the changes to the store, and the messages, that have gathered.
    pub(crate) fn flush(&mut self, backend: &mut Backend) {
        self.store.drain_changes(|index, entry| backend.write_store_entry(index, entry));
        self.outbox.drain(|recipient, message| backend.raise(recipient, message));
        self.journal_keyframe_part(backend);
    }

    /// Does for a run with no bus what [`Self::flush`] does. Messages for clients and requests for a
    /// recording or a snapshot are dropped, since they are a bus's to serve.
    pub(crate) fn discard_output(&mut self) {
        self.outbox.drain(|_, _| {});
        self.saving.requests.is_requested = false;
        self.recording_requests.clear();
    }

    /// How many local and remote entities a frame holds now.
    pub(crate) fn published_entity_count(&self) -> EntityCount {
        EntityCount::Split { local: self.entities.all().len(), remote: self.remotes.shown_count() }
    }

    /// How many values the simulation itself and its local entities have in a frame now.
    pub(crate) fn local_value_count(&self) -> usize {
        self.properties.published_count() + self.entities.published_count()
    }

    /// The most that those can come to be. The remote entities' values start there.
    pub(crate) fn max_local_value_count(&self) -> usize {
        self.properties.published_count() + self.entities.max_published_count()
    }

    /// Writes the frame in place: the simulation's own values, the local entities, and the remote ones.
    pub(crate) fn write_frame(&mut self, mut frame: FrameWriter<'_>) -> Digest {
        let of_sim = Digest::of(EntityId::SIM.0, &[], self.properties.publish(frame.values));
        let mut next_value = self.properties.published_count();
        let of_entities = self.entities.write_frame(
            &mut frame,
            &mut next_value,
            self.clock.is_frozen(&self.properties),
        );
        let of_remotes = self.remotes.write_frame(&mut frame);
        of_sim + of_entities + of_remotes + self.rate_groups.digest()
    }

    /// How this simulation's lists of properties were in a recording, if they were different.
    pub(crate) fn recorded_properties(&self, recorded: &Catalogue) -> Option<RecordedProperties> {
        RecordedProperties::new(recorded, &self.catalogue, |schema| {
            self.entities.type_schema(schema)
        })
    }

    /// The digest that a build with just the `recorded` properties would give the frame which has just
    /// been written into `entities` and `values`.
    pub(crate) fn digest_as_recorded(
        &self,
        recorded: &RecordedProperties,
        entities: &[EntityState],
        values: &[f64],
    ) -> Digest {
        let local = &entities[..self.entities.all().len()];
        let schema = self.remotes.schema();
        let of_remotes = if recorded.is_unchanged(schema) {
            self.remotes.digest()
        } else {
            self.remotes
                .digest_of_selected(|values, selected| recorded.select(schema, values, selected))
        };
        recorded.local_digest(local, values) + of_remotes + self.rate_groups.digest()
    }
}
