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

pub(crate) const CACHE_LINE_BYTES: usize = 64;
/// The largest page of any processor that Ironbird runs on.
const MAX_PAGE_BYTES: usize = 64 << 10;

/// The byte offsets of the segment's parts, each of which starts on a cache line.
#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) shape: Shape,
    pub(crate) settings: [usize; BLOCK_SIZES.len()],
    pub(crate) client_slots: usize,
    /// The frame blocks' headers, and then the swarm blocks'.
    pub(crate) block_headers: usize,
    /// Clients map all from here on read-only. It is the start of a page.
    pub(crate) read_only: usize,
    pub(crate) catalogue: usize,
    pub(crate) message_types: usize,
    pub(crate) visuals: usize,
    pub(crate) store: usize,
    /// All before the journal has memory from the start. The rest gets it as it comes into use.
    pub(crate) journal: usize,
    frame_blocks: usize,
    frame_block_bytes: usize,
    pub(crate) bulk_log: usize,
    swarm_blocks: usize,
    pub(crate) swarm_block_bytes: usize,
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
        let frame_block_bytes = FRAME_INFO_BYTES + entity_bytes(&shape) + value_bytes(&shape);
        let swarm_block_bytes = swarm_info_bytes(&shape) + drone_bytes(&shape);
        let block_count = frame_block_count(&shape) + swarm_block_count(&shape);

        // The parts lie in the order in which they are reserved below.
        let mut parts = Parts { end: size_of::<Header>() };
        Some(Self {
            shape,
            settings: std::array::from_fn(|block| {
                parts
                    .reserve(size_of::<SettingsHeader>() + settings_words(block) * size_of::<u64>())
            }),
            client_slots: parts.reserve(shape.client_slots as usize * size_of::<ClientSlot>()),
            block_headers: parts.reserve(block_count * size_of::<BlockHeader>()),
            read_only: parts.start_page(),
            catalogue: parts.reserve(shape.properties as usize * size_of::<PropertyInfo>()),
            message_types: parts.reserve(shape.message_type_bytes as usize),
            visuals: parts.reserve(shape.visual_bytes as usize),
            store: parts.reserve(shape.store_entries as usize * size_of::<StoreCell>()),
            journal: parts.reserve(shape.journal_bytes as usize),
            frame_blocks: parts.reserve(frame_block_count(&shape) * frame_block_bytes),
            frame_block_bytes,
            bulk_log: parts.reserve(shape.bulk_log_bytes as usize),
            swarm_blocks: parts.reserve(swarm_block_count(&shape) * swarm_block_bytes),
            swarm_block_bytes,
            total_bytes: parts.end,
        })
    }

    pub(crate) fn slot_count(&self) -> usize {
        self.shape.client_slots as usize
    }

    pub(crate) fn frame_block_count(&self) -> usize {
        frame_block_count(&self.shape)
    }

    pub(crate) fn swarm_block_count(&self) -> usize {
        swarm_block_count(&self.shape)
    }

    pub(crate) fn frame_offsets(&self, block: usize) -> FrameOffsets {
        assert!(block < self.frame_block_count());
        let info = self.frame_blocks + block * self.frame_block_bytes;
        let entities = info + FRAME_INFO_BYTES;
        FrameOffsets { info, entities, values: entities + entity_bytes(&self.shape) }
    }

    pub(crate) fn swarm_offsets(&self, block: usize) -> SwarmOffsets {
        assert!(block < self.swarm_block_count());
        let infos = self.swarm_blocks + block * self.swarm_block_bytes;
        SwarmOffsets { infos, drones: infos + swarm_info_bytes(&self.shape) }
    }
}

/// The parts that have been laid out so far.
struct Parts {
    end: usize,
}

impl Parts {
    /// Adds a part, and returns its offset.
    fn reserve(&mut self, bytes: usize) -> usize {
        let start = self.end;
        self.end += whole_lines(bytes);
        start
    }

    /// Makes the next part start a page, and returns its offset.
    fn start_page(&mut self) -> usize {
        self.end = self.end.next_multiple_of(MAX_PAGE_BYTES);
        self.end
    }
}

const FRAME_INFO_BYTES: usize = whole_lines(size_of::<FrameInfo>());

const fn whole_lines(bytes: usize) -> usize {
    bytes.next_multiple_of(CACHE_LINE_BYTES)
}

/// How many words the buffers of one settings block have together.
pub(crate) fn settings_words(block: usize) -> usize {
    BLOCK_SIZES[block].div_ceil(size_of::<u64>()) * BUFFERS
}

/// The loop itself keeps one block while it journals a sample of it.
fn frame_block_count(shape: &Shape) -> usize {
    shape.client_slots as usize + SPARE_BLOCKS + 1
}

fn entity_bytes(shape: &Shape) -> usize {
    whole_lines(shape.entities as usize * size_of::<EntityState>())
}

fn value_bytes(shape: &Shape) -> usize {
    whole_lines(shape.values as usize * size_of::<f64>())
}

fn swarm_block_count(shape: &Shape) -> usize {
    if shape.swarms == 0 { 0 } else { shape.client_slots as usize + SPARE_BLOCKS }
}

fn swarm_info_bytes(shape: &Shape) -> usize {
    whole_lines(shape.swarms as usize * size_of::<SwarmInfo>())
}

fn drone_bytes(shape: &Shape) -> usize {
    whole_lines(shape.drones as usize * size_of::<Drone>())
}
