//! A pool of blocks in shared memory, with one writer and a reader for each client slot.
//!
//! A bus has two pools. The loop or a mirror writes frames into one, and the swarms' thread writes
//! drones into the other. This file calls the contents of either kind of block a frame.
//!
//! The writer fills a block under its lock. A reader takes the lock only to set its pin, and then
//! reads for as long as it likes, since the writer skips pinned blocks. A reader drops its pin before
//! it takes a lock, so whatever happens to it, it keeps at most one block from the writer.

use super::sync::Ordering::{Acquire, Relaxed, Release};
use super::sync::{AtomicU64, Lock, MAX_LOCK_TRIES, spin_loop};

/// The writer leaves the last two blocks alone. A reader falls back on the older one if it cannot pin
/// the newest, and readers of drones use the older one until the loop has adopted the newest.
const READABLE_BLOCKS: usize = 2;
/// A pool has a block for each client slot, the readable blocks, and one that is being written.
pub(crate) const SPARE_BLOCKS: usize = READABLE_BLOCKS + 1;
/// The largest sequence that a [`Newest`] can hold in its 48 bits.
pub(crate) const MAX_SEQUENCE: u64 = (1 << 48) - 1;

pub(crate) struct Block<'a> {
    /// A robust, process-shared mutex. It is only ever tried, so nobody waits for it.
    pub(crate) lock: &'a Lock,
    /// The sequence of the frame that the block holds, or 0 while that frame is incomplete.
    pub(crate) sequence: &'a AtomicU64,
    /// One bit for each client slot that is reading the block.
    pub(crate) pins: &'a AtomicU64,
}

impl Block<'_> {
    /// Whether no reader has the block. That stays so only while the block is locked.
    pub(crate) fn is_unpinned(&self) -> bool {
        // Acquire pairs with `unpin`, so the last reader has finished.
        self.pins.load(Acquire) == 0
    }
}

pub(crate) struct Pool<'a, F> {
    /// The word that holds a [`Newest`].
    pub(crate) newest: &'a AtomicU64,
    pub(crate) block_count: usize,
    /// Finds a block by its index.
    pub(crate) block_at: F,
}

/// Which blocks hold the last two frames.
#[derive(Clone, Copy)]
pub(crate) struct Newest {
    pub(crate) sequence: u64,
    pub(crate) block: usize,
    previous_block: usize,
}

impl Newest {
    /// Packs the fields as 48, 8 and 8 bits, so that one store publishes them all.
    #[inline]
    fn to_word(self) -> u64 {
        self.sequence << 16 | (self.block << 8 | self.previous_block) as u64
    }

    #[inline]
    pub(crate) fn from_word(word: u64) -> Self {
        Self {
            sequence: word >> 16,
            block: usize::from((word >> 8) as u8),
            previous_block: usize::from(word as u8),
        }
    }
}

/// A reader's hold on one frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pin {
    pub(crate) block: usize,
    pub(crate) sequence: u64,
}

/// The writer's private state.
pub(crate) struct Publisher {
    /// Every block, with the most recently written first. A search in this order keeps the blocks
    /// that are in use few, and so in the processor's caches.
    by_recency: Vec<usize>,
    /// The sequence of the newest frame. A mirror sets this forward over the frames that it skips.
    pub(crate) sequence: u64,
    /// A block that the writer is reading itself, and so must not write.
    pub(crate) kept_block: Option<usize>,
}

/// How far the writer will go to have a block.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    /// It takes only a block that can be written at once.
    Ordinary,
    /// It has found no such block.
    LastResort,
}

impl Publisher {
    pub(crate) fn new(block_count: usize) -> Self {
        Self { by_recency: (0..block_count).collect(), sequence: 0, kept_block: None }
    }

    /// The block that the next frame goes into, unless a reader has it.
    pub(crate) fn likely_next_block(&self) -> usize {
        self.by_recency[READABLE_BLOCKS]
    }

    /// The blocks that the next frame can go into unless a reader has them, in the order of trying.
    pub(crate) fn candidates(&self) -> impl Iterator<Item = usize> {
        let unreadable = self.by_recency[READABLE_BLOCKS..].iter().copied();
        unreadable.filter(|&block| Some(block) != self.kept_block)
    }

    /// Makes one of the candidates the first.
    pub(crate) fn prefer(&mut self, block: usize) {
        let unreadable = &mut self.by_recency[READABLE_BLOCKS..];
        if let Some(rank) = unreadable.iter().position(|&other| other == block) {
            unreadable[..=rank].rotate_right(1);
        }
    }
}

impl<'a, F: Fn(usize) -> Block<'a>> Pool<'a, F> {
    /// Lets `write` fill a block that no reader can reach, and makes that block the newest. It passes
    /// over a block for which `has_memory` is false. Apart from that, it returns `None` only if a
    /// client has broken the protocol and holds more than its one block.
    pub(crate) fn publish<T>(
        &self,
        publisher: &mut Publisher,
        mut has_memory: impl FnMut(usize, Need) -> bool,
        write: impl FnOnce(usize) -> T,
    ) -> Option<T> {
        // A reader that moves during a search can be met twice, and so seem to hold two blocks. A search
        // fails only because of such a move. Before a reader reads `newest` again it can be on at most
        // three old blocks: the one that it held, and the two that were readable when it last looked.
        // That is two moves for each reader, and there are fewer readers than blocks. A second search is
        // needed only on a bus where nearly every client slot is on a different old frame.
        for search in 0..=2 * self.block_count {
            let need = if search == 0 { Need::Ordinary } else { Need::LastResort };
            for rank in READABLE_BLOCKS..self.block_count {
                let index = publisher.by_recency[rank];
                let block = (self.block_at)(index);
                let Some(guard) = block.lock.try_lock() else { continue };
                if !block.is_unpinned() || Some(index) == publisher.kept_block {
                    continue;
                }
                if !has_memory(index, need) {
                    continue;
                }

                publisher.by_recency[..=rank].rotate_right(1);
                publisher.sequence += 1;
                let written = fill(&block, publisher.sequence, || write(index));
                drop(guard);

                let newest = Newest {
                    sequence: publisher.sequence,
                    block: index,
                    previous_block: publisher.by_recency[1],
                };
                self.newest.store(newest.to_word(), Release);
                return Some(written);
            }
            spin_loop();
        }
        None
    }

    /// Lets `write` change one of the publisher's candidates, which then holds no frame. Returns
    /// `None` if a reader has the block.
    pub(crate) fn prepare<T>(&self, index: usize, write: impl FnOnce() -> T) -> Option<T> {
        let block = (self.block_at)(index);
        let _guard = block.lock.try_lock()?;
        block.is_unpinned().then(|| fill(&block, 0, write))
    }

    /// The block that holds the newest frame.
    #[inline]
    pub(crate) fn newest_block(&self) -> usize {
        Newest::from_word(self.newest.load(Relaxed)).block
    }

    pub(crate) fn newest_sequence(&self) -> u64 {
        Newest::from_word(self.newest.load(Relaxed)).sequence
    }

    /// Moves the pin of `slot` to the newest frame, or else to the one before. A pin never moves
    /// back in time. `pin` is left empty if neither frame could be had, and the caller may try again.
    pub(crate) fn pin_newest(&self, slot: usize, pin: &mut Option<Pin>) {
        let newest = Newest::from_word(self.newest.load(Acquire));
        if pin.is_some_and(|held| held.sequence >= newest.sequence) {
            return;
        }
        if let Some(held) = pin.take() {
            self.unpin(slot, held.block);
        }
        let latest = Pin { block: newest.block, sequence: newest.sequence };
        let previous =
            Pin { block: newest.previous_block, sequence: newest.sequence.saturating_sub(1) };
        if self.try_pin(slot, latest) {
            *pin = Some(latest);
        } else if self.try_pin(slot, previous) {
            *pin = Some(previous);
        }
    }

    /// Moves the pin of `slot` to a frame that another slot has pinned, unless that would be back
    /// in time. Returns whether the pin is now on that frame. If the frame has been overwritten
    /// meanwhile, `pin` is left empty.
    pub(crate) fn pin_exactly(&self, slot: usize, pin: &mut Option<Pin>, wanted: Pin) -> bool {
        if let Some(held) = *pin {
            if held.sequence >= wanted.sequence {
                return held.sequence == wanted.sequence;
            }
            self.unpin(slot, held.block);
        }
        let is_pinned = self.try_pin(slot, wanted);
        *pin = if is_pinned { Some(wanted) } else { None };
        is_pinned
    }

    fn try_pin(&self, slot: usize, wanted: Pin) -> bool {
        if wanted.sequence == 0 || wanted.block >= self.block_count {
            return false;
        }
        let block = (self.block_at)(wanted.block);
        for _ in 0..MAX_LOCK_TRIES {
            if let Some(_guard) = block.lock.try_lock() {
                // The block may have been reused since `newest` was read.
                let is_intact = block.sequence.load(Acquire) == wanted.sequence;
                if is_intact {
                    block.pins.fetch_or(1 << slot, Relaxed);
                }
                return is_intact;
            }
            spin_loop();
        }
        false
    }

    pub(crate) fn unpin(&self, slot: usize, block: usize) {
        // Release pairs with the load in `is_unpinned`.
        (self.block_at)(block).pins.fetch_and(!(1 << slot), Release);
    }

    /// Clears the bit of `slot` in every block. It is for a reader whose pin is not known.
    pub(crate) fn unpin_all(&self, slot: usize) {
        for block in 0..self.block_count {
            self.unpin(slot, block);
        }
    }
}

/// Runs `write` while the locked `block` is marked as incomplete, so that a writer which is killed
/// there leaves nothing to misread.
fn fill<T>(block: &Block<'_>, sequence: u64, write: impl FnOnce() -> T) -> T {
    block.sequence.store(0, Relaxed);
    // The compiler must not move a write above that store, as the writer may be killed between them.
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    let written = write();
    block.sequence.store(sequence, Release);
    written
}
