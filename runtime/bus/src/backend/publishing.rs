//! Publishes frames, and lets the loop prepare the blocks that they will go into.

use super::Backend;
use crate::frame::{EntityCount, FrameWriter};
use crate::frame_info::FrameInfo;
use crate::journal::event::JournalEvent;
use crate::protocol::pool::Need;

impl Backend {
    /// Publishes a frame of `entity_count` entities. `write` fills it in place, and returns its
    /// state hash. Polling clients see the frame at once, and [`Self::signal`] wakes the others.
    pub fn publish(
        &mut self,
        deadline_ns: u64,
        entity_count: usize,
        write: impl FnOnce(FrameWriter<'_>) -> u64,
    ) {
        self.publish_entities(deadline_ns, EntityCount::Any(entity_count), write);
    }

    /// Works as [`Self::publish`], for a writer that may care where in the block the entities lie.
    pub fn publish_entities(
        &mut self,
        deadline_ns: u64,
        count: EntityCount,
        write: impl FnOnce(FrameWriter<'_>) -> u64,
    ) {
        // Sleepers are due by heartbeat, so no two frames may share one.
        self.heartbeat_ns = deadline_ns.max(self.heartbeat_ns + 1);
        let segment = &*self.segment;
        let shape = &segment.layout.shape;
        let records = count.records(shape);
        let remote_room = count.remote_room(shape);
        let info = FrameInfo {
            sequence: self.publisher.sequence + 1,
            deadline_ns: self.heartbeat_ns,
            journal_position: self.journal_appender.end.position,
            journal_number: self.journal_appender.end.number,
            first_entity: records.start as u64,
            entity_count: records.len() as u64,
            value_count: shape.value_count(remote_room) as u64,
        };
        let has_memory = |block, need| {
            self.memory.block_holds(block, remote_room)
                || need == Need::LastResort && self.memory.grow_block(block, remote_room).is_ok()
        };
        let state_hash = segment.frame_pool().publish(&mut self.publisher, has_memory, |block| {
            self.newest_block = Some(block);
            // SAFETY: the pool calls this with the block locked and unpinned.
            unsafe { segment.plain_mut(segment.layout.frame_offsets(block).info, 1)[0] = info };
            // SAFETY: the block is still locked and unpinned.
            write(unsafe { FrameWriter::locked(segment, block, count) })
        });
        match state_hash {
            Some(state_hash) => self.append(info.sequence, JournalEvent::Published { state_hash }),
            None => self.losses.unpublished += 1,
        }
        self.renew_quotas();
    }

    /// The blocks that the next frame could go into, if it has `remote_count` remote entities.
    pub fn spare_blocks(&self, remote_count: usize) -> impl Iterator<Item = usize> {
        let pool = self.segment.frame_pool();
        self.publisher.candidates().filter(move |&block| {
            self.memory.block_holds(block, remote_count) && (pool.block_at)(block).is_unpinned()
        })
    }

    /// How many blocks the next frame cannot go into, because they are being read or may be.
    pub fn busy_block_count(&self) -> usize {
        let pool = self.segment.frame_pool();
        let free =
            self.publisher.candidates().filter(|&block| (pool.block_at)(block).is_unpinned());
        pool.block_count - free.count()
    }

    /// Whether more memory would give more [`Self::spare_blocks`].
    pub fn has_blocks_without_memory(&self, remote_count: usize) -> bool {
        self.publisher.candidates().any(|block| !self.memory.block_holds(block, remote_count))
    }

    /// Lets `write` fill in the remote entities of one of the [`Self::spare_blocks`] ahead of its
    /// frame. Returns `None` if a reader has taken the block meanwhile.
    pub fn prepare_block<T>(
        &mut self,
        block: usize,
        remote_count: usize,
        write: impl FnOnce(FrameWriter<'_>) -> T,
    ) -> Option<T> {
        assert!(self.publisher.candidates().any(|candidate| candidate == block));
        assert!(self.memory.block_holds(block, remote_count));
        let count = EntityCount::Split { local: 0, remote: remote_count };
        self.segment.frame_pool().prepare(block, || {
            // SAFETY: the pool calls this with the block locked and unpinned.
            write(unsafe { FrameWriter::locked(&self.segment, block, count) })
        })
    }

    /// Has the next frame go into one of the [`Self::spare_blocks`], unless a reader takes it first.
    pub fn prefer_block(&mut self, block: usize) {
        self.publisher.prefer(block);
    }
}
