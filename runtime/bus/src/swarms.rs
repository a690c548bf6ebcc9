//! The swarms' rate group, which has a pool of blocks apart from the frames'.
//!
//! The swarms' thread fills a block in place and *stages* it. Readers see that block only once the
//! loop has *adopted* it, which takes the loop one store.
//!
//! Blocks and the bulk log get their memory on that thread, when they are first used.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::swarm::{Drone, SwarmInfo, Swarms};
use zerocopy::IntoBytes;

use crate::bulk_log::{self, BulkLogRange};
use crate::layout::offsets::Layout;
use crate::protocol::log::Appender;
use crate::protocol::pool::{Need, Newest, Publisher, SPARE_BLOCKS};
use crate::segment::Segment;

/// From the start, as many blocks have memory as fit in this much, and no fewer than one reader needs.
const FIRST_BLOCKS_BYTES: usize = 8 << 20;

/// What a bus must hold for swarms. The default is for a run that has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct SwarmPlan {
    /// How many swarms there are.
    pub swarms: u32,
    /// How many drones all the swarms have together.
    pub drones: u32,
    /// The most that is appended to the bulk log for one of the swarms' frames.
    pub bulk_log_bytes_per_frame: u64,
}

/// A swarm block that has been filled, for the loop to adopt. It holds the pool's word for its
/// newest block.
#[derive(Clone, Copy, Debug)]
pub struct StagedBlock(pub(crate) u64);

/// The side of the bus that belongs to the swarms' thread. A bus has only one.
pub struct SwarmPublisher {
    segment: Arc<Segment>,
    publisher: Publisher,
    /// The blocks before this one have memory.
    committed_blocks: usize,
    bulk_log_appender: Appender,
    /// How much of the bulk log has memory.
    committed_log_bytes: usize,
}

/// How many blocks have memory from the start.
fn first_block_count(layout: &Layout) -> usize {
    let affordable = FIRST_BLOCKS_BYTES.checked_div(layout.swarm_block_bytes).unwrap_or(0);
    affordable.max(SPARE_BLOCKS + 1).min(layout.swarm_block_count())
}

/// Commits memory to the block after the `committed_blocks`, and counts it.
fn commit_next_block(segment: &Segment, committed_blocks: &mut usize) -> io::Result<()> {
    let start = segment.layout.swarm_offsets(*committed_blocks).infos;
    // SAFETY: a block that has no memory has never been staged, so nobody has it.
    unsafe { segment.commit(start..start + segment.layout.swarm_block_bytes) }?;
    *committed_blocks += 1;
    Ok(())
}

/// Reads the swarms in `block` in place.
///
/// # Safety
/// `block` must not be written while the result lives.
pub(crate) unsafe fn read_block(segment: &Segment, block: usize) -> Swarms<'_> {
    let shape = segment.layout.shape;
    let offsets = segment.layout.swarm_offsets(block);
    // SAFETY: the caller guarantees that the block does not change.
    unsafe {
        Swarms {
            infos: segment.plain(offsets.infos, shape.swarms as usize),
            drones: segment.plain(offsets.drones, shape.drones as usize),
        }
    }
}

impl SwarmPublisher {
    /// The memory that [`Self::new`] commits.
    pub(crate) fn first_bytes(layout: &Layout) -> usize {
        first_block_count(layout) * layout.swarm_block_bytes
    }

    /// Returns `None` for a bus that has no swarms.
    pub(crate) fn new(segment: &Arc<Segment>) -> io::Result<Option<Self>> {
        if segment.layout.shape.swarms == 0 {
            return Ok(None);
        }
        let mut committed_blocks = 0;
        while committed_blocks < first_block_count(&segment.layout) {
            commit_next_block(segment, &mut committed_blocks)?;
        }
        Ok(Some(Self {
            segment: segment.clone(),
            publisher: Publisher::new(segment.layout.swarm_block_count()),
            committed_blocks,
            bulk_log_appender: Appender::default(),
            committed_log_bytes: 0,
        }))
    }

    /// Lets `write` fill a block in place. The block that was staged before must have been adopted.
    ///
    /// If no block is free, because a client has broken the protocol or `/dev/shm` is full, `write`
    /// is not called and this returns `None`.
    pub fn stage(
        &mut self,
        write: impl FnOnce(&mut [SwarmInfo], &mut [Drone]),
    ) -> Option<StagedBlock> {
        let segment = &*self.segment;
        let shape = segment.layout.shape;
        let pool = segment.staged_swarm_pool();
        let committed_blocks = &mut self.committed_blocks;
        let has_memory = |block, need| {
            if block == *committed_blocks && need == Need::LastResort {
                return commit_next_block(segment, committed_blocks).is_ok();
            }
            block < *committed_blocks
        };
        pool.publish(&mut self.publisher, has_memory, |block| {
            let offsets = segment.layout.swarm_offsets(block);
            // SAFETY: the pool calls this with the block locked and unpinned.
            let infos = unsafe { segment.plain_mut(offsets.infos, shape.swarms as usize) };
            // SAFETY: the block is locked and unpinned, and its drones do not overlap its infos.
            let drones = unsafe { segment.plain_mut(offsets.drones, shape.drones as usize) };
            write(infos, drones);
        })?;
        Some(StagedBlock(pool.newest.load(Relaxed)))
    }

    /// Appends `parts` to the bulk log, as one piece of data.
    pub fn log_bulk(&mut self, parts: &[&[u8]]) -> BulkLogRange {
        let layout = &self.segment.layout;
        let end_position = self.bulk_log_appender.end.position + bulk_log::words_for(parts);
        let needed_bytes =
            (end_position * size_of::<u64>() as u64).min(layout.shape.bulk_log_bytes);
        let new_part =
            layout.bulk_log + self.committed_log_bytes..layout.bulk_log + needed_bytes as usize;
        // SAFETY: the log has not reached that part yet.
        if unsafe { self.segment.commit(new_part) }.is_err() {
            return BulkLogRange::LOST;
        }
        self.committed_log_bytes = needed_bytes as usize;
        bulk_log::append(&self.segment.bulk_log(), &mut self.bulk_log_appender, parts)
    }

    /// Appends the infos and the drones of a block to the bulk log. The block must be the one that
    /// was staged last, or the one before.
    pub fn log_block(&mut self, staged: StagedBlock) -> BulkLogRange {
        let block = Newest::from_word(staged.0).block;
        let segment = self.segment.clone();
        // SAFETY: only `stage` writes a block, and it cannot run while `self` is borrowed.
        let Swarms { infos, drones } = unsafe { read_block(&segment, block) };
        self.log_bulk(&[infos.as_bytes(), drones.as_bytes()])
    }
}
