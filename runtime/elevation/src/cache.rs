//! The ground that a simulation is using, read ahead by a thread of its own.
//!
//! A height never depends on what is in the cache: whoever asks for one that is not there waits for
//! it. A real-time loop therefore calls `request` first, which only touches atomics. The reading
//! thread does all the allocating and freeing.

use crate::reader_thread::start_reader;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64};
use std::sync::{Arc, PoisonError, RwLock};
use std::thread::{self, Thread};
use std::time::Duration;

use ironbird_world::elevation::{Elevation, Location, Urgency};

use crate::catalogue::{Catalogue, Ground};
use crate::cell::{BLOCKS, Blocks, Cell};
use crate::source::HEIGHTS_M;

/// Blocks that are no longer in use are kept up to this size, in case something turns back.
const SPARE_BYTES: usize = 16 << 20;
/// A gap's block keeps its neighbours' rims alive.
const GAP_BYTES: usize = 64 << 10;
const WAIT_STEP: Duration = Duration::from_micros(200);

#[derive(Default)]
struct Slot {
    /// Only the reading thread writes it: to fill it, or to empty one that is not in use.
    ground: RwLock<Option<Box<Ground>>>,
    /// The round in which it was last used or requested.
    used: AtomicU64,
}

#[derive(Default)]
struct Entry {
    slots: [Slot; BLOCKS],
    /// The blocks that have been requested and not read, by [`Urgency`].
    wanted: [AtomicU16; 2],
}

struct Shared {
    catalogue: Catalogue,
    entries: BTreeMap<Cell, Entry>,
    round: AtomicU64,
    is_closed: AtomicBool,
}

/// The reading thread ends when this is dropped.
pub struct Cache {
    shared: Arc<Shared>,
    reader: Thread,
}

impl Slot {
    /// Marks it as in use, and gives what `look` makes of it if it has been read.
    fn visit<T>(&self, round: u64, look: impl FnOnce(&Ground) -> T) -> Option<T> {
        // Before the lock: `evict` takes that, and then looks at this again.
        self.used.store(round, Relaxed);
        self.ground.try_read().ok()?.as_deref().map(look)
    }
}

struct Resident<'a> {
    slot: &'a Slot,
    bytes: usize,
}

impl Shared {
    fn next_wanted(&self) -> Option<(Cell, &Entry)> {
        [Urgency::Now, Urgency::Ahead].into_iter().find_map(|urgency| {
            let mut entries = self.entries.iter();
            let found =
                entries.find(|(_, entry)| entry.wanted[urgency as usize].load(Relaxed) != 0);
            found.map(|(cell, entry)| (*cell, entry))
        })
    }

    fn load<'a>(&self, cell: Cell, entry: &'a Entry, residents: &mut Vec<Resident<'a>>) {
        let is_empty = |&block: &usize| {
            entry.slots[block].ground.read().unwrap_or_else(PoisonError::into_inner).is_none()
        };
        let take_wanted =
            || entry.wanted.iter().fold(0, |all, wanted| all | wanted.swap(0, Relaxed));
        let wanted = take_wanted();
        if !Blocks(wanted).iter().any(|block| is_empty(&block)) {
            return;
        }
        let whole = self.catalogue.read(cell);
        // More may have been requested while it was read.
        for block in Blocks(wanted | take_wanted()).iter().filter(is_empty) {
            let (ground, bytes) = match &whole {
                Ground::Tile(grid) => {
                    let part = grid.block(block);
                    let bytes = part.bytes();
                    (Ground::Tile(part), bytes)
                }
                Ground::Gap(gap) => (Ground::Gap(gap.clone()), GAP_BYTES),
            };
            let ground = Some(Box::new(ground));
            let slot = &entry.slots[block];
            slot.used.store(self.round.load(Relaxed), Relaxed);
            *slot.ground.write().unwrap_or_else(PoisonError::into_inner) = ground;
            residents.push(Resident { slot, bytes });
        }
    }

    /// Drops the blocks that have been out of use for longest.
    fn evict(&self, residents: &mut Vec<Resident<'_>>) {
        let round = self.round.load(Relaxed);
        let is_spare = |slot: &Slot| slot.used.load(Relaxed) + 1 < round;
        residents.sort_by_cached_key(|own| std::cmp::Reverse(own.slot.used.load(Relaxed)));
        let mut spare_bytes = 0;
        residents.retain(|&Resident { slot, bytes }| {
            if !is_spare(slot) {
                return true;
            }
            spare_bytes += bytes;
            if spare_bytes <= SPARE_BYTES {
                return true;
            }
            let dropped = match slot.ground.try_write() {
                Ok(mut ground) if is_spare(slot) => ground.take(),
                _ => None,
            };
            dropped.is_none()
        });
    }

    fn serve(&self) {
        let mut residents = Vec::new();
        while !self.is_closed.load(Relaxed) {
            match self.next_wanted() {
                Some((cell, entry)) => {
                    self.load(cell, entry, &mut residents);
                    self.evict(&mut residents);
                }
                // Pairs with `unpark` in `want`, which also publishes what is wanted.
                None => thread::park(),
            }
        }
    }
}

impl Cache {
    /// Starts the reading thread, with the priority and the processors of the calling one.
    pub fn new(catalogue: Catalogue) -> std::io::Result<Self> {
        let entries = catalogue.cells().into_iter().map(|cell| (cell, Entry::default())).collect();
        let shared = Arc::new(Shared {
            catalogue,
            entries,
            round: AtomicU64::new(0),
            is_closed: AtomicBool::new(false),
        });
        let served = shared.clone();
        let reader = start_reader(move || served.serve())?;
        Ok(Self { shared, reader: reader.thread().clone() })
    }

    fn want(&self, entry: &Entry, block: usize, urgency: Urgency) {
        let bit = 1 << block;
        if entry.wanted[urgency as usize].fetch_or(bit, Relaxed) & bit == 0 {
            self.reader.unpark();
        }
    }

    #[cfg(test)]
    pub(crate) fn resident_bytes(&self) -> usize {
        let slots = self.shared.entries.values().flat_map(|entry| &entry.slots);
        let bytes = |slot: &Slot| match slot.ground.read().unwrap().as_deref() {
            Some(Ground::Tile(grid)) => grid.bytes(),
            _ => 0,
        };
        slots.map(bytes).sum()
    }
}

impl Elevation for Cache {
    fn height_msl_m(&self, location: Location) -> f64 {
        let (cell, offset) = Cell::locate(location);
        let is_finite = (location.latitude_deg + location.longitude_deg).is_finite();
        let Some(entry) = self.shared.entries.get(&cell).filter(|_| is_finite) else {
            return self.shared.catalogue.far_m();
        };
        let block = offset.block();
        loop {
            let round = self.shared.round.load(Relaxed);
            if let Some(height_m) = entry.slots[block].visit(round, |own| own.height_m(offset)) {
                return height_m;
            }
            self.want(entry, block, Urgency::Now);
            thread::sleep(WAIT_STEP);
        }
    }

    /// It cannot know what it has not read.
    fn range_msl_m(&self) -> [f64; 2] {
        [f64::from(*HEIGHTS_M.start()), f64::from(*HEIGHTS_M.end())]
    }

    fn request(&self, centre: Location, radius_m: f64, urgency: Urgency) -> bool {
        let round = self.shared.round.load(Relaxed);
        let mut is_ready = true;
        for (cell, blocks) in Cell::around(centre, radius_m) {
            let Some(entry) = self.shared.entries.get(&cell) else { continue };
            for block in blocks.iter() {
                if entry.slots[block].visit(round, |_| ()).is_none() {
                    self.want(entry, block, urgency);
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
        self.shared.catalogue.read_errors()
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Relaxed);
        self.reader.unpark();
    }
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cache").field("cells", &self.shared.entries.len()).finish_non_exhaustive()
    }
}
