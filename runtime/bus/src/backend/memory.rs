//! The memory of the journal and of the frame blocks, which is committed as it comes into use.
//!
//! A bus has addresses for all the remote entities that it can hold, in every block. A run has memory
//! only for those that there are, in as many blocks as its readers need.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, PoisonError};

use ironbird_world::entity::EntityState;

use crate::segment::Segment;

/// The parts of a bus whose memory can grow. Any thread may make it grow, which takes system calls.
pub struct BusMemory {
    segment: Arc<Segment>,
    /// Held while memory is committed.
    growing: Mutex<()>,
    /// For each frame block, one more than the remote entities that it has memory for, or 0 if it
    /// has no memory at all.
    block_extents: Box<[AtomicUsize]>,
    journal_bytes: AtomicUsize,
}

impl BusMemory {
    pub(super) fn new(segment: Arc<Segment>) -> Self {
        Self {
            block_extents: (0..segment.layout.frame_block_count()).map(|_| 0.into()).collect(),
            segment,
            growing: Mutex::new(()),
            journal_bytes: AtomicUsize::new(0),
        }
    }

    /// How many frame blocks the bus has.
    pub fn block_count(&self) -> usize {
        self.block_extents.len()
    }

    /// The memory that one frame block takes with this many remote entities.
    pub fn block_bytes(&self, remote_count: usize) -> usize {
        self.parts_of(0, remote_count).iter().map(Range::len).sum()
    }

    /// Whether a frame block has memory for this many remote entities.
    pub(super) fn block_holds(&self, block: usize, remote_count: usize) -> bool {
        // Acquire pairs with the store in `grow_block`, whose writes must not meet the caller's.
        self.block_extents[block].load(Acquire) > remote_count
    }

    /// Commits memory for `remote_count` remote entities to a frame block, unless it has that.
    pub fn grow_block(&self, block: usize, remote_count: usize) -> io::Result<()> {
        let _growing = self.growing.lock().unwrap_or_else(PoisonError::into_inner);
        if self.block_holds(block, remote_count) {
            return Ok(());
        }
        let old_count = self.block_extents[block].load(Acquire).checked_sub(1);
        for (index, part) in self.parts_of(block, remote_count).into_iter().enumerate() {
            let start =
                old_count.map_or(part.start, |count| self.parts_of(block, count)[index].end);
            // SAFETY: a block is written and read only as far as its extent, which ends here.
            unsafe { self.segment.commit(start..part.end) }?;
        }
        self.block_extents[block].store(remote_count + 1, Release);
        Ok(())
    }

    /// The bytes of a frame block that its records take, and those that its values take.
    fn parts_of(&self, block: usize, remote_count: usize) -> [Range<usize>; 2] {
        let shape = &self.segment.layout.shape;
        let offsets = self.segment.layout.frame_offsets(block);
        let record_count = shape.first_remote_entity() + remote_count;
        [
            offsets.info..offsets.entities + record_count * size_of::<EntityState>(),
            offsets.values..offsets.values + shape.value_count(remote_count) * size_of::<f64>(),
        ]
    }

    /// How much of the journal has memory, and so is in use.
    pub fn journal_bytes(&self) -> usize {
        // Acquire pairs with the store in `grow_journal`.
        self.journal_bytes.load(Acquire)
    }

    /// Commits memory to the first `bytes` of the journal, or to all of it if it is shorter.
    pub fn grow_journal(&self, bytes: usize) -> io::Result<()> {
        let _growing = self.growing.lock().unwrap_or_else(PoisonError::into_inner);
        let layout = &self.segment.layout;
        let old_bytes = self.journal_bytes();
        let new_bytes = bytes.clamp(old_bytes, layout.shape.journal_bytes as usize);
        // SAFETY: the journal is written and read only as far as `journal_bytes`.
        unsafe { self.segment.commit(layout.journal + old_bytes..layout.journal + new_bytes) }?;
        self.journal_bytes.store(new_bytes, Release);
        Ok(())
    }
}
