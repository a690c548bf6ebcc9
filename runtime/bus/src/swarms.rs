//! The swarms' rate group, which has a pool of blocks apart from the frames'.
//!
//! The swarms' thread fills a block in place and *stages* it. Readers see that block only once the
//! loop has *adopted* it, which takes the loop one store.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::swarm::{Drone, SwarmInfo, Swarms};
use zerocopy::IntoBytes;

use crate::bulk_log::{self, BulkLogRange};
use crate::protocol::log::Appender;
use crate::protocol::pool::{Newest, Publisher};
use crate::segment::Segment;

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
    bulk_log_appender: Appender,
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
    pub(crate) fn new(segment: Arc<Segment>) -> Self {
        Self {
            publisher: Publisher::new(segment.layout.swarm_block_count()),
            bulk_log_appender: Appender::default(),
            segment,
        }
    }

    /// Lets `write` fill a block in place. The block that was staged before must have been adopted.
    ///
    /// If a client has broken the protocol so that no block is free, `write` is not called and
    /// this returns `None`.
    pub fn stage(
        &mut self,
        write: impl FnOnce(&mut [SwarmInfo], &mut [Drone]),
    ) -> Option<StagedBlock> {
        let segment = &*self.segment;
        let shape = segment.layout.shape;
        let pool = segment.staged_swarm_pool();
        pool.publish(&mut self.publisher, |block| {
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
        bulk_log::append(&self.segment.bulk_log(), &mut self.bulk_log_appender, parts)
    }

    /// Appends the infos and the drones of a block to the bulk log. The block must be the one that
    /// was staged last, or the one before.
    pub fn log_block(&mut self, staged: StagedBlock) -> BulkLogRange {
        let block = Newest::from_word(staged.0).block;
        // SAFETY: only `stage` writes a block, and it cannot run while `self` is borrowed.
        let Swarms { infos, drones } = unsafe { read_block(&self.segment, block) };
        let parts = [infos.as_bytes(), drones.as_bytes()];
        bulk_log::append(&self.segment.bulk_log(), &mut self.bulk_log_appender, &parts)
    }
}
