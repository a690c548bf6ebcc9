//! What the simulation puts on the bus, and the room that this takes there.

use ironbird_bus::{Backend, FrameWriter, Plan};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::MessageType;
use zerocopy::IntoBytes;

use super::{Digest, Simulation, Swarms, remote};
use crate::RecordConfig;

impl Simulation {
    /// What a bus must hold to carry this simulation, to describe `types` to its clients, and for
    /// a recording: one that `is_recorded` from the start, or one that is asked for later. It takes the memory that snapshots need, so call it last.
    pub fn plan<'a>(
        &'a mut self,
        types: &'a [MessageType],
        record: &RecordConfig,
        is_recorded: bool,
    ) -> Plan<'a> {
        let snapshot_bytes = self.make_room_for_snapshots() as u64;
        let sample_bytes =
            (self.entities.len() * size_of::<EntityState>() + self.shown_values() * 8) as u64;
        let remote_bytes = self.remotes.journal_bytes(is_recorded);
        Plan {
            rate_hz: self.rate_hz,
            seats: self.bus.seats,
            entities: (self.most_entities + self.remotes.most()) as u32,
            values: self.most_values() as u32,
            catalogue: &self.catalogue,
            entries: self.shared.store.places() as u32,
            types,
            visuals: "",
            swarms: self.swarms.as_ref().map(Swarms::plan).unwrap_or_default(),
            journal_bytes: remote_bytes
                + record.journal_bytes(self.rate_hz, sample_bytes, snapshot_bytes, is_recorded),
        }
    }

    /// Hands the bus the messages and the changes to the store that have gathered.
    pub(crate) fn flush(&mut self, backend: &mut Backend) {
        self.shared.store.drain_changes(|place, entry| backend.write_entry(place, entry));
        self.shared.outbox.drain(|to, message| backend.raise(to, message));
    }

    /// How many values a frame holds now.
    pub(crate) fn shown_values(&self) -> usize {
        let boards = self.entities.iter().map(|entity| &entity.board).chain([&self.board]);
        boards.map(|board| board.layout.slots.len()).sum::<usize>()
            + self.remotes.count() * remote::VALUES
    }

    /// Writes the frame in place.
    pub(crate) fn write(&mut self, mut frame: FrameWriter<'_>) -> Digest {
        let (digest, used) = self.write_own(&mut frame);
        let digest = self
            .swarms
            .iter()
            .fold(digest, |sum, own| sum.with(EntityId::FIRST_DRONE.0, own.hash().as_bytes(), &[]));
        digest + self.remotes.write(frame, [self.entities.len(), used])
    }

    /// With how many values that took.
    pub(super) fn write_own(&self, frame: &mut FrameWriter<'_>) -> (Digest, usize) {
        let mut used = self.board.publish(frame.values);
        let mut digest = Digest::default().with(0, &[], &frame.values[..used]);
        for (record, entity) in frame.entities.iter_mut().zip(&self.entities) {
            let is_still = self.is_frozen() || entity.is_halted() || entity.is_stale();
            let flags = if is_still { EntityState::HALTED } else { 0 };
            *record = EntityState { flags, first_value: used as u32, ..entity.state };
            let count = entity.board.publish(&mut frame.values[used..]);
            digest = digest.with(record.id.0, record.as_bytes(), &frame.values[used..][..count]);
            used += count;
        }
        (digest, used)
    }
}
