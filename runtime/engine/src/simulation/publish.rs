//! What the simulation puts on the bus, and the room that this takes there.

use ironbird_bus::{Backend, FrameWriter, Plan};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::MessageType;
use ironbird_world::property::Catalogue;

use super::Simulation;
use super::digest::Digest;
use super::rate_groups::rate_group::Capture;
use super::recorded_properties::RecordedProperties;
use super::remote_entities::FrameOffsets;
use crate::recording::config::RecordConfig;

impl Simulation {
    /// What a bus must hold in order to carry this simulation, to describe `message_types` to its
    /// clients, and to serve a recording: one that `is_recorded` from the start, or one that is asked
    /// for later. This takes the memory that snapshots need, so call it when all has been added.
    pub fn plan<'a>(
        &'a mut self,
        message_types: &'a [MessageType],
        record: &RecordConfig,
        is_recorded: bool,
    ) -> Plan<'a> {
        let snapshot_bytes = self.allocate_snapshot_buffers() as u64;
        let sample_bytes = self.entities.all().len() * size_of::<EntityState>()
            + self.published_value_count() * size_of::<f64>();
        let recording_bytes =
            record.journal_bytes(self.rate_hz(), sample_bytes as u64, snapshot_bytes, is_recorded);
        let mut plan = Plan {
            rate_hz: self.rate_hz(),
            client_slots: self.client_slots,
            entities: (self.entities.capacity() + self.remotes.capacity()) as u32,
            values: self.max_published_value_count() as u32,
            catalogue: &self.catalogue,
            store_entries: self.store.capacity() as u32,
            message_types,
            visuals: "",
            swarms: Default::default(),
            journal_bytes: self.remotes.journal_bytes(is_recorded) + recording_bytes,
        };
        for group in self.rate_groups.groups() {
            group.plan_bus(&mut plan);
        }
        plan
    }

    /// Has the rate groups write their results to this bus, and gives it their present ones.
    pub(crate) fn attach_rate_groups(&mut self, backend: &mut Backend, record: &RecordConfig) {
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
    }

    /// Does for a run with no bus what [`Self::flush`] does. Messages for clients and requests for a
    /// recording or a snapshot are dropped, since they are a bus's to serve.
    pub(crate) fn discard_output(&mut self) {
        self.outbox.drain(|_, _| {});
        self.snapshots.cancel_request();
        self.recording_requests.clear();
    }

    /// How many local and remote entities a frame holds now.
    pub(crate) fn published_entity_count(&self) -> usize {
        self.entities.all().len() + self.remotes.count()
    }

    /// How many values a frame holds now.
    pub(crate) fn published_value_count(&self) -> usize {
        self.properties.published_count()
            + self.entities.published_count()
            + self.remotes.published_count()
    }

    /// The most values that a frame can come to hold.
    pub(crate) fn max_published_value_count(&self) -> usize {
        self.properties.published_count()
            + self.entities.max_published_count()
            + self.remotes.max_published_count()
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
        let offsets =
            FrameOffsets { first_record: self.entities.all().len(), first_value: next_value };
        let of_remotes = self.remotes.write_frame(&mut frame, offsets);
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
