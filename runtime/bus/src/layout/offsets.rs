//! Works out from a bus's shape where each part of its segment starts.

use ironbird_world::entity::EntityState;
use ironbird_world::property::PropertyInfo;
use ironbird_world::settings::BLOCK_SIZES;
use ironbird_world::swarm::{Drone, SwarmInfo};

use super::shape::Shape;
use super::shared::{BlockHeader, ClientSlot, Header, SettingsHeader, StoreCell};
use crate::frame_info::FrameInfo;
use crate::protocol::pool::SPARE_BLOCKS;
use crate::protocol::settings::BUFFERS;

const CACHE_LINE_BYTES: usize = 64;

/// The byte offsets of the segment's parts, each of which starts on a cache line.
#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) shape: Shape,
    pub(crate) catalogue: usize,
    pub(crate) message_types: usize,
    pub(crate) visuals: usize,
    pub(crate) store: usize,
    pub(crate) settings: [usize; BLOCK_SIZES.len()],
    pub(crate) journal: usize,
    pub(crate) client_slots: usize,
    frame_blocks: usize,
    frame_block_bytes: usize,
    pub(crate) bulk_log: usize,
    swarm_blocks: usize,
    swarm_block_bytes: usize,
    /// The size of the whole segment.
    pub(crate) total_bytes: usize,
}

/// The byte offsets of the parts of one frame block.
pub(crate) struct FrameOffsets {
    pub(crate) info: usize,
    pub(crate) entities: usize,
    pub(crate) values: usize,
}

/// The byte offsets of the parts of one swarm block.
pub(crate) struct SwarmOffsets {
    pub(crate) infos: usize,
    pub(crate) drones: usize,
}

impl Layout {
    /// Lays out a segment. Returns `None` if no bus can have this shape.
    pub(crate) fn new(shape: Shape) -> Option<Self> {
        if !shape.is_valid() {
            return None;
        }
        let slot_count = shape.client_slots as usize;
        let frame_block_bytes = frame_block_bytes(&shape);
        let swarm_block_bytes = swarm_block_bytes(&shape);

        // The parts lie in the order in which they are reserved below.
        let mut end = size_of::<Header>();
        let mut reserve = |bytes: usize| {
            let start = end;
            end += bytes.next_multiple_of(CACHE_LINE_BYTES);
            start
        };
        Some(Self {
            shape,
            catalogue: reserve(shape.properties as usize * size_of::<PropertyInfo>()),
            message_types: reserve(shape.message_type_bytes as usize),
            visuals: reserve(shape.visual_bytes as usize),
            store: reserve(shape.store_entries as usize * size_of::<StoreCell>()),
            settings: std::array::from_fn(|block| {
                reserve(size_of::<SettingsHeader>() + settings_words(block) * size_of::<u64>())
            }),
            journal: reserve(shape.journal_bytes as usize),
            client_slots: reserve(slot_count * size_of::<ClientSlot>()),
            frame_blocks: reserve((slot_count + SPARE_BLOCKS) * frame_block_bytes),
            frame_block_bytes,
            bulk_log: reserve(shape.bulk_log_bytes as usize),
            swarm_blocks: reserve(swarm_block_count(&shape) * swarm_block_bytes),
            swarm_block_bytes,
            total_bytes: end,
        })
    }

    pub(crate) fn slot_count(&self) -> usize {
        self.shape.client_slots as usize
    }

    pub(crate) fn frame_block_count(&self) -> usize {
        self.slot_count() + SPARE_BLOCKS
    }

    pub(crate) fn swarm_block_count(&self) -> usize {
        swarm_block_count(&self.shape)
    }

    /// The offset of the [`BlockHeader`] of a frame block.
    pub(crate) fn frame_block(&self, index: usize) -> usize {
        assert!(index < self.frame_block_count());
        self.frame_blocks + index * self.frame_block_bytes
    }

    /// The offset of the [`BlockHeader`] of a swarm block.
    pub(crate) fn swarm_block(&self, index: usize) -> usize {
        assert!(index < self.swarm_block_count());
        self.swarm_blocks + index * self.swarm_block_bytes
    }

    pub(crate) fn frame_offsets(&self, block: usize) -> FrameOffsets {
        let info = self.frame_block(block) + size_of::<BlockHeader>();
        let entities = info + size_of::<FrameInfo>();
        let values = entities + self.shape.entities as usize * size_of::<EntityState>();
        FrameOffsets { info, entities, values }
    }

    pub(crate) fn swarm_offsets(&self, block: usize) -> SwarmOffsets {
        let infos = self.swarm_block(block) + size_of::<BlockHeader>();
        SwarmOffsets { infos, drones: infos + swarm_info_bytes(&self.shape) }
    }
}

/// How many words the buffers of one settings block have together.
pub(crate) fn settings_words(block: usize) -> usize {
    BLOCK_SIZES[block].div_ceil(size_of::<u64>()) * BUFFERS
}

fn frame_block_bytes(shape: &Shape) -> usize {
    let bytes = size_of::<BlockHeader>()
        + size_of::<FrameInfo>()
        + shape.entities as usize * size_of::<EntityState>()
        + shape.values as usize * size_of::<f64>();
    bytes.next_multiple_of(CACHE_LINE_BYTES)
}

fn swarm_block_count(shape: &Shape) -> usize {
    if shape.swarms == 0 { 0 } else { shape.client_slots as usize + SPARE_BLOCKS }
}

/// The distance from a swarm block's infos to its drones.
fn swarm_info_bytes(shape: &Shape) -> usize {
    (shape.swarms as usize * size_of::<SwarmInfo>()).next_multiple_of(CACHE_LINE_BYTES)
}

fn swarm_block_bytes(shape: &Shape) -> usize {
    let drone_bytes = shape.drones as usize * size_of::<Drone>();
    let bytes = size_of::<BlockHeader>() + swarm_info_bytes(shape) + drone_bytes;
    bytes.next_multiple_of(CACHE_LINE_BYTES)
}
