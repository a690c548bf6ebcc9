//! A mapped segment, and typed views of its parts.

mod commit;
pub(crate) mod create;
mod mapping;
mod open;
pub(crate) mod ownership;

use std::fs::File;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use ironbird_world::property::PropertyInfo;
use ironbird_world::stage::Stage;
use ironbird_world::store::StoreEntry;
use mapping::Mapping;
use zerocopy::{FromBytes, FromZeros, IntoBytes};

use crate::histogram::{Histogram, bucket_index};
use crate::layout::offsets::{CACHE_LINE_BYTES, Layout, settings_words};
use crate::layout::shared::{
    BlockHeader, ClientSlot, Header, LogEnds, STATUS_BLOCK_BYTES, SettingsHeader, StatusBlock,
    StoreCell,
};
use crate::os::futex;
use crate::os::mutex::Lock;
use crate::os::prefetch::{Intent, prefetch};
use crate::protocol::barrier::Barrier;
use crate::protocol::log::Log;
use crate::protocol::pool::{Block, Pool};
use crate::protocol::settings::SettingsBlock;
use crate::protocol::signal::Signal;

/// The byte of the segment's file that a running backend keeps locked. The client in slot N locks
/// byte N + 1.
pub(crate) const BACKEND_LOCK_BYTE: usize = 0;
/// How many cache lines of a frame's values are prefetched. They hold most of `sim`.
const PREFETCHED_VALUE_LINES: usize = 4;

/// One mapping of a bus's shared memory.
pub(crate) struct Segment {
    /// A handle on each mutex, in the order of [`Mapping::mutexes`].
    locks: Vec<Lock>,
    mapping: Mapping,
    pub(crate) layout: Layout,
    /// An open file description of the segment that nobody else has, to hold file locks with.
    pub(crate) file: File,
    /// Whether the kernel has refused to lock some of the segment in memory.
    has_failed_to_lock: AtomicBool,
}

impl Segment {
    fn new(mapping: Mapping, layout: Layout, file: File) -> Self {
        // SAFETY: the creator initialises the mutexes before the bus is ready, and the mapping
        // outlives the handles because it is a later field.
        let locks = mapping.mutexes(&layout).map(|mutex| unsafe { Lock::adopt(mutex) }).collect();
        Self { locks, mapping, layout, file, has_failed_to_lock: AtomicBool::new(false) }
    }

    pub(crate) fn header(&self) -> &Header {
        self.mapping.shared(0)
    }

    /// A number that differs for every run.
    pub(crate) fn instance(&self) -> u64 {
        self.header().instance.load(Relaxed)
    }

    pub(crate) fn catalogue(&self) -> &[PropertyInfo] {
        // SAFETY: the catalogue is written only before the bus is ready.
        unsafe { self.plain(self.layout.catalogue, self.layout.shape.properties as usize) }
    }

    /// The message types, as JSON.
    pub(crate) fn message_types(&self) -> &[u8] {
        let length = self.layout.shape.message_type_bytes as usize;
        // SAFETY: the message types are written only before the bus is ready.
        unsafe { self.plain(self.layout.message_types, length) }
    }

    /// What displays need to know of the scenario, as JSON.
    pub(crate) fn visuals(&self) -> &[u8] {
        // SAFETY: the visuals are written only before the bus is ready.
        unsafe { self.plain(self.layout.visuals, self.layout.shape.visual_bytes as usize) }
    }

    pub(crate) fn slots(&self) -> &[ClientSlot] {
        self.mapping.shared_slice(self.layout.client_slots, self.layout.slot_count())
    }

    /// The client slots up to the highest that has ever been taken.
    pub(crate) fn used_slots(&self) -> &[ClientSlot] {
        let used = self.header().clients.slots_used.load(Relaxed) as usize;
        &self.slots()[..used.min(self.layout.slot_count())]
    }

    pub(crate) fn signal(&self) -> Signal<'_> {
        let Header { frame_signal, clients, .. } = self.header();
        Signal {
            generation: &frame_signal.generation,
            heartbeat_ns: &frame_signal.heartbeat_ns,
            due_ns: &clients.due_ns[..self.layout.slot_count()],
        }
    }

    pub(crate) fn barrier(&self) -> Barrier<'_> {
        let rendering = &self.header().rendering;
        Barrier {
            rounds: &rendering.barrier_rounds,
            arrivals: &rendering.barrier_arrivals[..self.layout.slot_count()],
        }
    }

    /// Wakes the thread that deals with other hosts.
    pub(crate) fn ring_doorbell(&self) {
        let doorbell = &self.header().swap_lock.doorbell;
        // Release pairs with the load in `Doorbell::wait`, so that thread finds what it was woken for.
        doorbell.fetch_add(1, Release);
        futex::wake(doorbell, futex::ALL_BITS);
    }

    pub(crate) fn journal(&self) -> Log<'_> {
        self.log(&self.header().journal, self.layout.journal, self.layout.shape.journal_bytes)
    }

    pub(crate) fn bulk_log(&self) -> Log<'_> {
        self.log(&self.header().bulk_log, self.layout.bulk_log, self.layout.shape.bulk_log_bytes)
    }

    fn log<'a>(&'a self, ends: &'a LogEnds, offset: usize, bytes: u64) -> Log<'a> {
        let words = self.mapping.shared_slice(offset, bytes as usize / size_of::<u64>());
        Log { head: &ends.head, oldest: &ends.oldest, words }
    }

    pub(crate) fn settings(&self, block: usize) -> SettingsBlock<'_> {
        let offset = self.layout.settings[block];
        let SettingsHeader { commit, tickets, .. } = self.mapping.shared(offset);
        let words =
            self.mapping.shared_slice(offset + size_of::<SettingsHeader>(), settings_words(block));
        let lock = &self.locks[self.locks.len() - self.layout.settings.len() + block];
        SettingsBlock { lock: Some(lock), commit, tickets, words }
    }

    pub(crate) fn store_cell(&self, index: usize) -> SettingsBlock<'_> {
        let count = self.layout.shape.store_entries as usize;
        let StoreCell { commit, tickets, words } =
            &self.mapping.shared_slice(self.layout.store, count)[index];
        SettingsBlock { lock: None, commit, tickets, words }
    }

    /// Writes the bytes of a [`StoreEntry`]. Only one thread may write the store.
    pub(crate) fn write_store_entry(&self, index: usize, bytes: &[u8]) {
        self.store_cell(index).write_as_loop(bytes);
        self.header().store_entries_used.word.fetch_max(index as u64 + 1, Release);
    }

    /// One more than the highest index of the store that was ever written.
    pub(crate) fn store_entries_used(&self) -> usize {
        // Acquire pairs with `write_store_entry`.
        let used = self.header().store_entries_used.word.load(Acquire);
        used.min(self.layout.shape.store_entries.into()) as usize
    }

    /// A copy of each entry of the store that is in use.
    pub(crate) fn store_entries(&self) -> impl Iterator<Item = StoreEntry> {
        let entries = (0..self.store_entries_used()).map(|index| {
            let mut entry = StoreEntry::new_zeroed();
            self.store_cell(index).read(entry.as_mut_bytes());
            entry
        });
        entries.filter(|entry| !entry.key.as_str().is_empty())
    }

    pub(crate) fn status_block(&self) -> SettingsBlock<'_> {
        let StatusBlock { commit, tickets, words } = &self.header().status;
        SettingsBlock { lock: None, commit, tickets, words }
    }

    /// Replaces the text of the status block, or returns false if `text` is too long. Only one
    /// thread may write the status block.
    pub(crate) fn write_status(&self, text: &[u8]) -> bool {
        if text.len() > STATUS_BLOCK_BYTES {
            return false;
        }
        let mut padded = vec![0; STATUS_BLOCK_BYTES];
        padded[..text.len()].copy_from_slice(text);
        self.status_block().write_as_loop(&padded);
        true
    }

    /// Adds `count` samples to the histogram of `stage`.
    pub(crate) fn record_latency(&self, stage: Stage, duration_ns: u64, count: u64) {
        let buckets = &self.header().latencies.counts[stage as usize];
        buckets[bucket_index(duration_ns)].fetch_add(count, Relaxed);
    }

    pub(crate) fn histogram(&self, stage: Stage) -> Histogram {
        Histogram::load(&self.header().latencies.counts[stage as usize])
    }

    pub(crate) fn frame_pool<'a>(&'a self) -> Pool<'a, impl Fn(usize) -> Block<'a>> {
        Pool {
            newest: &self.header().frame_signal.newest,
            block_count: self.layout.frame_block_count(),
            block_at: |index| self.block(index),
        }
    }

    /// The pool of swarm blocks, as the swarms' thread sees it.
    pub(crate) fn staged_swarm_pool<'a>(&'a self) -> Pool<'a, impl Fn(usize) -> Block<'a>> {
        self.swarm_pool(&self.header().swarms.staged)
    }

    /// The pool of swarm blocks, as readers see it. It has no blocks if there are no swarms.
    pub(crate) fn adopted_swarm_pool<'a>(&'a self) -> Pool<'a, impl Fn(usize) -> Block<'a>> {
        self.swarm_pool(&self.header().swarms.adopted)
    }

    fn swarm_pool<'a>(&'a self, newest: &'a AtomicU64) -> Pool<'a, impl Fn(usize) -> Block<'a>> {
        Pool {
            newest,
            block_count: self.layout.swarm_block_count(),
            block_at: |index| self.block(self.layout.frame_block_count() + index),
        }
    }

    /// The block at `index` among the frame blocks and then the swarm blocks.
    #[inline]
    fn block(&self, index: usize) -> Block<'_> {
        let BlockHeader { sequence, pins, .. } = &self.mapping.block_headers(&self.layout)[index];
        Block { lock: &self.locks[index], sequence, pins }
    }

    /// Starts to fetch the header and the first lines of a frame block into the processor's caches.
    /// The misses then overlap, where each would otherwise wait for the block's lock.
    #[inline]
    pub(crate) fn prefetch_frame(&self, block: usize, intent: Intent) {
        if block >= self.layout.frame_block_count() {
            return;
        }
        prefetch(std::ptr::from_ref(self.block(block).sequence).cast(), Intent::Write);
        let offsets = self.layout.frame_offsets(block);
        let base = self.mapping.as_ptr();
        prefetch(base.wrapping_add(offsets.info), intent);
        for line in 0..PREFETCHED_VALUE_LINES {
            prefetch(base.wrapping_add(offsets.values + line * CACHE_LINE_BYTES), intent);
        }
    }

    /// Lends out values that are not atomics, to be read in place.
    ///
    /// # Safety
    /// Nobody may write them while the slice lives.
    pub(crate) unsafe fn plain<T: FromBytes>(&self, offset: usize, count: usize) -> &[T] {
        // SAFETY: the values are in bounds, aligned and valid for any bits, and the caller
        // guarantees that they do not change.
        unsafe { std::slice::from_raw_parts(self.mapping.address(offset, count), count) }
    }

    /// Lends out values that are not atomics, to be written in place.
    ///
    /// # Safety
    /// Nobody else may read or write them while the slice lives.
    #[expect(clippy::mut_from_ref, reason = "the caller holds the block's lock")]
    pub(crate) unsafe fn plain_mut<T: FromBytes>(&self, offset: usize, count: usize) -> &mut [T] {
        // SAFETY: the values are in bounds, aligned and valid for any bits, and the caller
        // guarantees that it has them to itself.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.address(offset, count), count) }
    }
}
