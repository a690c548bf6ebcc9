//! A sample of a frame, for a recording. The loop keeps the frame's block, and copies it into the
//! journal a little at a time while later frames run.
//!
//! The data is a [`SampleHeader`], the entities, the local values, and the remote entities' values.

use ironbird_world::entity::EntityState;
use ironbird_world::message::MAX_MESSAGE_BYTES;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::Backend;
use crate::frame::Frame;
use crate::journal::event::{BulkKind, JournalEvent};

/// One call of [`Backend::continue_sample`] journals at most this many chunks.
const CHUNKS_PER_SLICE: usize = 16;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct SampleHeader {
    entity_count: u32,
    /// How many values of the block are left out between the local ones and the remote ones.
    skipped_values: u32,
}

/// How far a sample has been copied.
pub(super) struct SampleCopy {
    block: usize,
    /// How many values the simulation and its local entities have.
    local_value_count: usize,
    copied_bytes: usize,
}

impl Backend {
    /// Promises a sample of the newest frame in the journal. The frame has `local_value_count` values
    /// apart from the remote entities'. An earlier sample that is not finished is finished now.
    pub fn begin_sample(&mut self, local_value_count: usize) {
        while self.continue_sample() {}
        let Some(block) = self.newest_block else { return };
        self.promise(BulkKind::Sample);
        self.publisher.kept_block = Some(block);
        self.sample = Some(SampleCopy { block, local_value_count, copied_bytes: 0 });
    }

    /// Journals a slice of the sample that has been promised. Returns whether more is to come.
    pub fn continue_sample(&mut self) -> bool {
        let Some(copy) = &mut self.sample else { return false };
        // SAFETY: the publisher keeps the block from being written.
        let frame = unsafe { Frame::pinned(&self.segment, copy.block) };
        let first_remote_value = self.segment.layout.shape.value_count(0);
        let header = SampleHeader {
            entity_count: frame.entities.len() as u32,
            skipped_values: (first_remote_value - copy.local_value_count) as u32,
        };
        let parts = [
            header.as_bytes(),
            frame.entities.as_bytes(),
            frame.values[..copy.local_value_count].as_bytes(),
            frame.values[first_remote_value..].as_bytes(),
        ];
        let total_bytes: usize = parts.iter().map(|part| part.len()).sum();

        let mut bytes_to_skip = copy.copied_bytes;
        let uncopied_parts = parts.into_iter().map(|part| {
            let skipped = bytes_to_skip.min(part.len());
            bytes_to_skip -= skipped;
            &part[skipped..]
        });
        for bytes in
            uncopied_parts.flat_map(|part| part.chunks(MAX_MESSAGE_BYTES)).take(CHUNKS_PER_SLICE)
        {
            copy.copied_bytes += bytes.len();
            let is_last = copy.copied_bytes == total_bytes;
            let chunk = JournalEvent::Chunk { kind: BulkKind::Sample, is_last, bytes };
            let record = chunk.to_record(frame.info.sequence);
            self.segment.journal().append(&mut self.journal_appender, &record);
        }
        if copy.copied_bytes == total_bytes {
            self.sample = None;
            self.publisher.kept_block = None;
        }
        self.sample.is_some()
    }
}

/// The entities and the values of a frame, as a reader of the journal finds them.
pub struct FrameSample {
    /// The entities that were there, in rising order of id.
    pub entities: Vec<EntityState>,
    /// The simulation's values, and each entity's from its `first_value`.
    pub values: Vec<f64>,
}

impl FrameSample {
    /// Decodes the data of a [`BulkKind::Sample`]. Returns `None` if it is malformed.
    pub fn decode(data: &[u8]) -> Option<Self> {
        let (header, rest) = SampleHeader::read_from_prefix(data).ok()?;
        let (records, values) =
            rest.split_at_checked(header.entity_count as usize * size_of::<EntityState>())?;
        let mut entities: Vec<_> = records
            .chunks(size_of::<EntityState>())
            .flat_map(EntityState::read_from_bytes)
            .filter(|entity| !entity.is_removed())
            .collect();
        for entity in entities.iter_mut().filter(|entity| entity.id.is_remote()) {
            entity.first_value = entity.first_value.checked_sub(header.skipped_values)?;
        }
        let (words, _) = values.as_chunks();
        Some(Self {
            entities,
            values: words.iter().map(|&word| f64::from_ne_bytes(word)).collect(),
        })
    }
}
