//! Caches the ground that a simulation is using, and reads it ahead on a thread of its own.
//!
//! A height never depends on what is in the cache: whoever asks for one that is not there waits for
//! it. A real-time loop therefore calls `request` first, which only touches atomics. The reading
//! thread does all the allocating and freeing.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64};
use std::sync::{Arc, PoisonError, RwLock};
use std::thread::{self, Thread};
use std::time::Duration;
use std::{fmt, io};

use ironbird_world::elevation::{Elevation, HeightRange, Location, Urgency};

use crate::cell::{BLOCKS_PER_CELL, BlockSet, Cell, CellBlocks, CellPoint, is_finite};
use crate::ground::Ground;
use crate::reader_thread::start_reader;
use crate::source::VALID_HEIGHTS_M;
use crate::tile_index::TileIndex;

/// Blocks that are no longer in use are kept up to this size, in case a vehicle turns back.
const MAX_UNUSED_BYTES: usize = 16 << 20;
/// A block of a gap is counted at this size, because it keeps its neighbours' rims alive.
const GAP_BLOCK_BYTES: usize = 64 << 10;
/// Whoever waits for a block checks for it this often.
const POLL_PERIOD: Duration = Duration::from_micros(200);

/// The cache's entry for one block.
#[derive(Default)]
struct BlockEntry {
    /// Only the reading thread writes this: to fill it, or to empty it when it is not in use.
    ground: RwLock<Option<Box<Ground>>>,
    /// The round of requests in which the block was last used or requested.
    last_used_round: AtomicU64,
}

impl BlockEntry {
    /// Marks the block as in use, and calls `read` on its ground if that is loaded. It never waits.
    fn try_use<T>(&self, round: u64, read: impl FnOnce(&Ground) -> T) -> Option<T> {
        // This store comes before the lock: `try_evict` takes the lock, and then checks it again.
        self.last_used_round.store(round, Relaxed);
        self.ground.try_read().ok()?.as_deref().map(read)
    }

    fn is_loaded(&self) -> bool {
        self.ground.read().unwrap_or_else(PoisonError::into_inner).is_some()
    }

    fn fill(&self, ground: Ground, round: u64) {
        // Allocating comes before the lock, which readers must be able to take again quickly.
        let boxed = Box::new(ground);
        self.last_used_round.store(round, Relaxed);
        *self.ground.write().unwrap_or_else(PoisonError::into_inner) = Some(boxed);
    }

    /// Whether the block was used neither in `round` nor in the round before.
    fn is_unused(&self, round: u64) -> bool {
        self.last_used_round.load(Relaxed) + 1 < round
    }

    /// Takes the ground out, unless the block has just come into use again. The caller frees the
    /// ground, by which time the lock has been released.
    fn try_evict(&self, round: u64) -> Option<Box<Ground>> {
        let mut ground = self.ground.try_write().ok()?;
        if self.is_unused(round) { ground.take() } else { None }
    }
}

/// The cache's entry for one cell.
#[derive(Default)]
struct CellEntry {
    blocks: [BlockEntry; BLOCKS_PER_CELL],
    /// The bits of the blocks that something is waiting for.
    requested_now: AtomicU16,
    /// The bits of the blocks that something is heading for.
    requested_ahead: AtomicU16,
}

impl CellEntry {
    fn requested(&self, urgency: Urgency) -> &AtomicU16 {
        match urgency {
            Urgency::Now => &self.requested_now,
            Urgency::Ahead => &self.requested_ahead,
        }
    }

    fn take_requests(&self) -> BlockSet {
        BlockSet(self.requested_now.swap(0, Relaxed) | self.requested_ahead.swap(0, Relaxed))
    }
}

/// What the cache and its reading thread share.
struct Shared {
    index: TileIndex,
    /// There is an entry for every cell near a tile from the start, so the map needs no lock.
    cells: BTreeMap<Cell, CellEntry>,
    /// The number of the current round of requests.
    round: AtomicU64,
    is_closed: AtomicBool,
}

/// A block whose ground is in memory.
struct LoadedBlock<'a> {
    entry: &'a BlockEntry,
    bytes: usize,
}

/// The state of the reading thread.
struct Loader<'a> {
    shared: &'a Shared,
    loaded: Vec<LoadedBlock<'a>>,
}

impl<'a> Loader<'a> {
    fn run(shared: &'a Shared) {
        let mut loader = Self { shared, loaded: Vec::new() };
        while !shared.is_closed.load(Relaxed) {
            if let Some(cell) = loader.next_requested_cell() {
                loader.load_requested_blocks(cell);
                loader.evict_unused_blocks();
            } else {
                // This pairs with `unpark` in `request_block`, which also publishes the request.
                thread::park();
            }
        }
    }

    /// Returns a cell with requested blocks. One that something is waiting for comes first.
    fn next_requested_cell(&self) -> Option<Cell> {
        for urgency in [Urgency::Now, Urgency::Ahead] {
            for (&cell, entry) in &self.shared.cells {
                if entry.requested(urgency).load(Relaxed) != 0 {
                    return Some(cell);
                }
            }
        }
        None
    }

    fn load_requested_blocks(&mut self, cell: Cell) {
        let cell_entry = &self.shared.cells[&cell];
        let requested = cell_entry.take_requests();
        if requested.iter().all(|block| cell_entry.blocks[block].is_loaded()) {
            return;
        }
        let whole_cell = self.shared.index.read_cell(cell);
        // More blocks may have been requested while the cell was being read.
        for block in requested.union(cell_entry.take_requests()).iter() {
            let entry = &cell_entry.blocks[block];
            if entry.is_loaded() {
                continue;
            }
            let ground = match &whole_cell {
                Ground::Tile(grid) => Ground::Tile(grid.block(block)),
                Ground::Gap(gap) => Ground::Gap(gap.clone()),
            };
            let is_gap = matches!(ground, Ground::Gap(_));
            let bytes = if is_gap { GAP_BLOCK_BYTES } else { ground.grid_bytes() };
            entry.fill(ground, self.shared.round.load(Relaxed));
            self.loaded.push(LoadedBlock { entry, bytes });
        }
    }

    /// Drops the blocks that have been out of use for longest, beyond [`MAX_UNUSED_BYTES`].
    fn evict_unused_blocks(&mut self) {
        let round = self.shared.round.load(Relaxed);
        // The keys are cached because other threads change them during the sort.
        self.loaded.sort_by_cached_key(|block| Reverse(block.entry.last_used_round.load(Relaxed)));
        let mut unused_bytes = 0;
        self.loaded.retain(|block| {
            if !block.entry.is_unused(round) {
                return true;
            }
            unused_bytes += block.bytes;
            if unused_bytes <= MAX_UNUSED_BYTES {
                return true;
            }
            let evicted = block.entry.try_evict(round);
            evicted.is_none()
        });
    }
}

/// Real elevation for a simulation. The reading thread ends when the cache is dropped.
pub struct Cache {
    shared: Arc<Shared>,
    reader: Thread,
}

impl Cache {
    /// Starts the reading thread, with the priority and the processors of the calling thread.
    pub fn new(index: TileIndex) -> io::Result<Self> {
        let cells =
            index.cells_near_tiles().into_iter().map(|cell| (cell, CellEntry::default())).collect();
        let shared = Arc::new(Shared {
            index,
            cells,
            round: AtomicU64::new(0),
            is_closed: AtomicBool::new(false),
        });
        let shared_with_reader = shared.clone();
        let reader = start_reader(move || Loader::run(&shared_with_reader))?;
        Ok(Self { shared, reader: reader.thread().clone() })
    }

    fn request_block(&self, cell_entry: &CellEntry, block: usize, urgency: Urgency) {
        let bit = 1 << block;
        let was_requested = cell_entry.requested(urgency).fetch_or(bit, Relaxed) & bit != 0;
        if !was_requested {
            self.reader.unpark();
        }
    }

    /// Returns the memory that the loaded blocks' grids take.
    #[cfg(test)]
    pub(crate) fn loaded_bytes(&self) -> usize {
        let blocks = self.shared.cells.values().flat_map(|cell_entry| &cell_entry.blocks);
        blocks
            .map(|block| block.ground.read().unwrap().as_deref().map_or(0, Ground::grid_bytes))
            .sum()
    }
}

impl Elevation for Cache {
    fn height_msl_m(&self, location: Location) -> f64 {
        let CellPoint { cell, offset } = CellPoint::at(location);
        let cell_entry = match self.shared.cells.get(&cell) {
            Some(cell_entry) if is_finite(location) => cell_entry,
            _ => return self.shared.index.fallback_height_m(),
        };
        let block = offset.block();
        loop {
            let round = self.shared.round.load(Relaxed);
            if let Some(height_m) =
                cell_entry.blocks[block].try_use(round, |ground| ground.height_m(offset))
            {
                return height_m;
            }
            self.request_block(cell_entry, block, Urgency::Now);
            thread::sleep(POLL_PERIOD);
        }
    }

    /// Returns the range of all valid heights, since the cache cannot know what it has not read.
    fn range_msl_m(&self) -> HeightRange {
        HeightRange {
            min_m: f64::from(*VALID_HEIGHTS_M.start()),
            max_m: f64::from(*VALID_HEIGHTS_M.end()),
        }
    }

    fn request(&self, centre: Location, radius_m: f64, urgency: Urgency) -> bool {
        let round = self.shared.round.load(Relaxed);
        let mut is_ready = true;
        for CellBlocks { cell, blocks } in Cell::blocks_around(centre, radius_m) {
            let Some(cell_entry) = self.shared.cells.get(&cell) else { continue };
            for block in blocks.iter() {
                let is_loaded = cell_entry.blocks[block].try_use(round, |_| ()).is_some();
                if !is_loaded {
                    self.request_block(cell_entry, block, urgency);
                    is_ready = false;
                }
            }
        }
        is_ready
    }

    fn end_round(&self) {
        self.shared.round.fetch_add(1, Relaxed);
    }

    fn read_errors(&self) -> Vec<String> {
        self.shared.index.read_errors()
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Relaxed);
        self.reader.unpark();
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache").field("cells", &self.shared.cells.len()).finish_non_exhaustive()
    }
}
