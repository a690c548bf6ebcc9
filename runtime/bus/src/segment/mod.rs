//! A mapped segment, and typed views of its parts.

mod open;
mod ownership;

use std::fs::File;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ironbird_world::property::PropertyInfo;
use memmap2::MmapRaw;
pub(crate) use ownership::{Listing, Ownership};
use shared_memory::Shmem;
use zerocopy::FromBytes;

use crate::layout::{
    BULLETIN_BYTES, BlockHeader, Bulletin, EntrySpace, Header, Layout, MutexSpace, RingSpace, Seat,
    SettingsHeader, Shared, Standing, settings_words,
};
use crate::os::futex;
use crate::os::mutex::Lock;
use crate::protocol::barrier::Barrier;
use crate::protocol::log::Log;
use crate::protocol::pool::{Block, Pool};
use crate::protocol::ring::Ring;
use crate::protocol::settings::SettingsBlock;
use crate::protocol::signal::Signal;

/// The byte of the segment's file that a running backend keeps locked. Seat N locks byte N + 1.
pub(crate) const BACKEND_BYTE: usize = 0;

/// The memory itself. `shared_memory` would unlink it by name when dropped, perhaps a
/// successor's; that is switched off, and [`Ownership`] unlinks it under the lock.
enum Mapping {
    Created(Shmem),
    Opened(MmapRaw),
}

// SAFETY: a mapping belongs to the process, not to a thread, and is reached only through atomics
// or under the pool's protocol.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    fn as_ptr(&self) -> *mut u8 {
        match self {
            Self::Created(memory) => memory.as_ptr(),
            Self::Opened(memory) => memory.as_mut_ptr(),
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Created(memory) => memory.len(),
            Self::Opened(memory) => memory.len(),
        }
    }

    /// The address of `count` values of `T` at `offset`.
    fn address<T>(&self, offset: usize, count: usize) -> *mut T {
        assert!(offset + count * size_of::<T>() <= self.len());
        assert!(offset.is_multiple_of(align_of::<T>()));
        self.as_ptr().wrapping_add(offset).cast()
    }

    fn shared<T: Shared>(&self, offset: usize, count: usize) -> &[T] {
        // SAFETY: in bounds, aligned and mapped while `self` lives. Any bits are a valid `T`, and
        // its atomics allow others to write.
        unsafe { std::slice::from_raw_parts(self.address(offset, count), count) }
    }

    fn one<T: Shared>(&self, offset: usize) -> &T {
        &self.shared(offset, 1)[0]
    }

    fn mutexes(&self, layout: &Layout) -> impl Iterator<Item = &MutexSpace> {
        let blocks = (0..layout.block_count())
            .map(|index| &self.one::<BlockHeader>(layout.block(index)).mutex);
        let swarms = (0..layout.swarm_block_count())
            .map(|index| &self.one::<BlockHeader>(layout.swarm_block(index)).mutex);
        blocks
            .chain(layout.settings.map(|offset| &self.one::<SettingsHeader>(offset).mutex))
            .chain(swarms)
    }
}

pub(crate) struct Segment {
    /// The frame blocks' locks, then the settings blocks', then the swarm blocks'.
    locks: Vec<Lock>,
    mapping: Mapping,
    pub(crate) layout: Layout,
    /// This opening's own description of the segment's file, for its locks.
    pub(crate) file: File,
}

impl Segment {
    fn new(mapping: Mapping, layout: Layout, file: File) -> Self {
        // SAFETY: the creator initialises the mutexes before it is ready, and the mapping outlives
        // the handles because it is a later field.
        let locks = mapping.mutexes(&layout).map(|space| unsafe { Lock::adopt(space) }).collect();
        Self { locks, mapping, layout, file }
    }

    pub(crate) fn header(&self) -> &Header {
        self.mapping.one(0)
    }

    /// The start and length of the whole mapping.
    pub(crate) fn extent(&self) -> (*const u8, usize) {
        (self.mapping.as_ptr(), self.layout.size)
    }

    pub(crate) fn catalogue(&self) -> &[PropertyInfo] {
        // SAFETY: the catalogue is written only before the bus is ready.
        unsafe { self.plain(self.layout.catalogue, self.layout.shape.properties as usize) }
    }

    /// The message types, as JSON.
    pub(crate) fn types(&self) -> &[u8] {
        // SAFETY: they are written only before the bus is ready.
        unsafe { self.plain(self.layout.types, self.layout.shape.type_bytes as usize) }
    }

    pub(crate) fn visuals(&self) -> &[u8] {
        // SAFETY: they are written only before the bus is ready.
        unsafe { self.plain(self.layout.visuals, self.layout.shape.visual_bytes as usize) }
    }

    pub(crate) fn barrier(&self) -> Barrier<'_> {
        let pictures = &self.header().pictures;
        Barrier {
            meetings: &pictures.meetings,
            arrivals: &pictures.arrivals[..self.layout.seat_count()],
        }
    }

    pub(crate) fn entry(&self, place: usize) -> SettingsBlock<'_> {
        let spaces = self.mapping.shared(self.layout.entries, self.layout.shape.entries as usize);
        let EntrySpace { commit, tickets, words } = &spaces[place];
        SettingsBlock { lock: None, commit, tickets, words }
    }

    /// One thread alone may write the store.
    pub(crate) fn write_entry(&self, place: usize, bytes: &[u8]) {
        self.entry(place).write_as_loop(bytes);
        self.header().entries_used.word.fetch_max(place as u64 + 1, Release);
    }

    /// One more than the highest place of the store ever written.
    pub(crate) fn entries_used(&self) -> usize {
        // Acquire: pairs with `write_entry`.
        self.header().entries_used.word.load(Acquire).min(self.layout.shape.entries.into()) as usize
    }

    pub(crate) fn bulletin(&self) -> SettingsBlock<'_> {
        let Bulletin { commit, tickets, words } = &self.header().bulletin;
        SettingsBlock { lock: None, commit, tickets, words }
    }

    /// One thread alone may write the bulletin.
    pub(crate) fn post(&self, text: &[u8]) -> bool {
        let mut padded = vec![0; BULLETIN_BYTES];
        let fits = padded.get_mut(..text.len()).map(|start| start.copy_from_slice(text));
        fits.map(|()| self.bulletin().write_as_loop(&padded)).is_some()
    }

    pub(crate) fn standing(&self) -> Standing {
        let all = [Standing::Original, Standing::Controlling, Standing::Watching];
        all.get(self.header().standing.word.load(Relaxed) as usize)
            .copied()
            .unwrap_or(Standing::Original)
    }

    /// Wakes the thread that deals with other hosts.
    pub(crate) fn ring_bell(&self) {
        let bell = &self.header().cues.bell;
        // Release: pairs with `Bell::wait`, so that thread finds what it was rung for.
        bell.fetch_add(1, Release);
        futex::wake(bell, u32::MAX);
    }

    pub(crate) fn instance(&self) -> u64 {
        self.header().instance.load(Relaxed)
    }

    pub(crate) fn seats(&self) -> &[Seat] {
        self.mapping.shared(self.layout.seats, self.layout.seat_count())
    }

    /// The seats that have ever been taken.
    pub(crate) fn used_seats(&self) -> &[Seat] {
        let used = self.header().seating.seats_used.load(Relaxed) as usize;
        &self.seats()[..used.min(self.layout.seat_count())]
    }

    pub(crate) fn signal(&self) -> Signal<'_> {
        let Header { pulse, seating, .. } = self.header();
        let due_ns = &seating.due_ns[..self.layout.seat_count()];
        Signal { generation: &pulse.generation, heartbeat_ns: &pulse.heartbeat_ns, due_ns }
    }

    pub(crate) fn log(&self) -> Log<'_> {
        let ends = &self.header().journal;
        let words =
            self.mapping.shared(self.layout.journal, self.layout.shape.journal_bytes as usize / 8);
        Log { head: &ends.head, oldest: &ends.oldest, words }
    }

    pub(crate) fn settings(&self, block: usize) -> SettingsBlock<'_> {
        let offset = self.layout.settings[block];
        let SettingsHeader { commit, tickets, .. } = self.mapping.one(offset);
        let words =
            self.mapping.shared(offset + size_of::<SettingsHeader>(), settings_words(block));
        SettingsBlock {
            lock: Some(&self.locks[self.layout.block_count() + block]),
            commit,
            tickets,
            words,
        }
    }

    pub(crate) fn pool<'a>(&'a self) -> Pool<'a, impl Fn(usize) -> Block<'a>> {
        let block = |index| {
            let BlockHeader { sequence, pins, .. } = self.mapping.one(self.layout.block(index));
            Block { lock: &self.locks[index], sequence, pins }
        };
        Pool { newest: &self.header().pulse.newest, blocks: self.layout.block_count(), block }
    }

    /// `newest` is the staged word or the adopted one. With no swarms it has no blocks.
    pub(crate) fn swarm_pool<'a>(
        &'a self,
        newest: &'a AtomicU64,
    ) -> Pool<'a, impl Fn(usize) -> Block<'a>> {
        let block = |index| {
            let BlockHeader { sequence, pins, .. } =
                self.mapping.one(self.layout.swarm_block(index));
            Block {
                lock: &self.locks[self.layout.block_count() + self.layout.settings.len() + index],
                sequence,
                pins,
            }
        };
        Pool { newest, blocks: self.layout.swarm_block_count(), block }
    }

    pub(crate) fn annex(&self) -> Log<'_> {
        let (ends, words) = (&self.header().annex, self.layout.shape.annex_bytes as usize / 8);
        Log {
            head: &ends.head,
            oldest: &ends.oldest,
            words: self.mapping.shared(self.layout.annex, words),
        }
    }

    /// Plain values, read in place.
    ///
    /// # Safety
    /// Nobody may write them while the slice lives.
    pub(crate) unsafe fn plain<T: FromBytes>(&self, offset: usize, count: usize) -> &[T] {
        // SAFETY: in bounds, aligned, valid for any bits, and unchanging by the caller's word.
        unsafe { std::slice::from_raw_parts(self.mapping.address(offset, count), count) }
    }

    /// Plain values, written in place.
    ///
    /// # Safety
    /// Nobody else may read or write them while the slice lives.
    #[expect(clippy::mut_from_ref, reason = "the caller holds the block's lock")]
    pub(crate) unsafe fn plain_mut<T: FromBytes>(&self, offset: usize, count: usize) -> &mut [T] {
        // SAFETY: in bounds, aligned, valid for any bits, and exclusive by the caller's word.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.address(offset, count), count) }
    }
}

impl RingSpace {
    pub(crate) fn ring(&self) -> Ring<'_> {
        Ring { head: &self.head.word, tail: &self.tail.word, words: &self.words }
    }
}
