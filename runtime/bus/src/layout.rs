//! Where everything lies in the segment. Any change here needs a new [`VERSION`].

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU32, AtomicU64};

use ironbird_world::entity::EntityState;
use ironbird_world::property::PropertyInfo;
use ironbird_world::settings::BLOCK_SIZES;
use ironbird_world::store::StoreEntry;
use ironbird_world::swarm::{Drone, SwarmInfo};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::ClientName;
use crate::frame::FrameInfo;
use crate::histogram::{BUCKETS, STAGES};
use crate::protocol::pool::SPARE_BLOCKS;
use crate::protocol::settings::{BUFFERS, LOOP_BUFFERS};

pub(crate) const MAGIC: u64 = u64::from_le_bytes(*b"IRONBIRD");
pub(crate) const VERSION: u64 = 2;

/// A frame block has one pin bit for each.
pub(crate) const MAX_SEATS: usize = 64;
const CACHE_LINE: usize = 64;
/// The least is half a minute of an idle 1 kHz loop.
pub(crate) const JOURNAL_BYTES: RangeInclusive<u64> = 1 << 20..=1 << 30;
pub(crate) const BULLETIN_BYTES: usize = 32 << 10;
/// 32 KiB: some 300 inputs, or 1,365 timing samples.
const RING_WORDS: usize = 1 << 12;

/// Room for a `pthread_mutex_t`: 40 bytes on x86-64 and 48 on AArch64.
pub(crate) type MutexSpace = [AtomicU64; 6];
const _: () = assert!(size_of::<libc::pthread_mutex_t>() <= size_of::<MutexSpace>());

/// A type that other processes may change while a reference to it is held.
///
/// # Safety
/// Every field must be an atomic.
pub(crate) unsafe trait Shared: FromBytes {}

macro_rules! shared {
    ($($(#[$meta:meta])* struct $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)+ })+) => {$(
        $(#[$meta])*
        #[derive(FromBytes)]
        #[repr(C, align(64))]
        pub(crate) struct $name { $($(#[$doc])* pub(crate) $field: $type,)+ }

        // SAFETY: the bounds make every field atomic in turn.
        unsafe impl Shared for $name where $($type: Shared),+ {}
    )+};
}

// SAFETY: it is an atomic.
unsafe impl Shared for AtomicU32 {}
// SAFETY: it is an atomic.
unsafe impl Shared for AtomicU64 {}
// SAFETY: its elements are all that it has.
unsafe impl<T: Shared, const N: usize> Shared for [T; N] {}

shared! {
    /// At offset 0. The first three words keep their meaning in every version.
    struct Header {
        magic: AtomicU64,
        version: AtomicU64,
        /// Written last, once the first frame is published.
        ready: AtomicU64,
        /// Differs for every run.
        instance: AtomicU64,
        /// A [`Shape`].
        shape: [AtomicU64; size_of::<Shape>() / 8],
        pulse: Pulse,
        seating: Seating,
        journal: JournalEnds,
        /// One more than the highest place of the store ever written.
        entries_used: Line,
        pictures: Pictures,
        latencies: Latencies,
        swarms: SwarmPulse,
        annex: JournalEnds,
        /// A [`Standing`].
        standing: Line,
        cues: Cues,
        bulletin: Bulletin,
    }

    /// A settings block that only the backend's housekeeping writes. Its text is padded with zeros.
    struct Bulletin {
        commit: AtomicU64,
        tickets: AtomicU64,
        words: [AtomicU64; BULLETIN_BYTES / 8 * LOOP_BUFFERS],
    }

    /// How channels reach the thread that keeps them in step with other hosts', and its answers.
    struct Cues {
        /// Channels ask that thread until this time. After it they keep step among themselves.
        conducted_until_ns: AtomicU64,
        /// Counts calls for its attention.
        bell: AtomicU32,
        /// Counts its answers.
        answers: AtomicU32,
        /// For each word of [`Pictures::begun`]: one more than a value that has been found old, or 0.
        asked: [AtomicU64; 2],
        /// This host's arrival at the barrier, in the form of a seat's; or 0.
        arrived: AtomicU64,
        /// How many hosts were dropped from the last meeting that is over, then that meeting, as 32 bits each.
        released: AtomicU64,
    }

    /// Each is a pool's word for its newest block.
    struct SwarmPulse {
        /// The swarms' thread writes it.
        staged: AtomicU64,
        /// The loop copies that here, for readers.
        adopted: AtomicU64,
    }

    /// What display channels write among themselves. The loop never looks at it.
    struct Pictures {
        /// The last picture of those that swap freely, and of those that hold their swaps.
        begun: [AtomicU64; 2],
        meetings: AtomicU32,
        arrivals: [AtomicU64; MAX_SEATS],
    }

    struct Latencies {
        counts: [[AtomicU64; BUCKETS]; STAGES],
    }

    /// All that a polling reader needs, on one cache line that only the loop writes.
    struct Pulse {
        newest: AtomicU64,
        heartbeat_ns: AtomicU64,
        generation: AtomicU32,
    }

    /// What clients write and the loop reads in every frame.
    struct Seating {
        /// One more than the highest seat ever taken. The loop looks no further.
        seats_used: AtomicU64,
        /// Messages that met a full ring.
        sends_refused: AtomicU64,
        /// Latency samples that met a full ring, or whose input had left the journal.
        samples_dropped: AtomicU64,
        due_ns: [AtomicU64; MAX_SEATS],
    }

    struct JournalEnds {
        head: AtomicU64,
        oldest: AtomicU64,
    }

    /// Four buffers follow it.
    struct SettingsHeader {
        mutex: MutexSpace,
        commit: AtomicU64,
        tickets: AtomicU64,
    }

    /// One place of the store: a settings block that only the loop writes.
    struct EntrySpace {
        commit: AtomicU64,
        tickets: AtomicU64,
        words: [AtomicU64; size_of::<StoreEntry>() / 8 * LOOP_BUFFERS],
    }

    /// A [`FrameInfo`], the entities and the values follow it; or the swarms' infos and their drones.
    struct BlockHeader {
        mutex: MutexSpace,
        sequence: AtomicU64,
        pins: AtomicU64,
    }

    struct Seat {
        /// Counts arrivals and farewells, so it is odd while the seat is occupied.
        turnover: AtomicU64,
        /// The ring position of the last request that was answered, then 8 bits of outcome.
        reply: AtomicU64,
        /// The journal position up to which it has shown inputs, then 8 bits of stage plus 1; or 0.
        shown: Line,
        /// One more than the journal position that an unpaced loop must not overrun; or 0.
        awaited: Line,
        /// What its holder calls itself.
        name: [AtomicU64; size_of::<ClientName>() / 8],
        activity: Activity,
        messages: RingSpace,
        samples: RingSpace,
    }

    /// What a seat's holder has done, for those who ask who is there. The loop never looks at it.
    struct Activity {
        /// The sequence of the frame that it last read; or 0.
        read: AtomicU64,
        /// Of the newest frame when it last sent a message; or 0.
        sent: AtomicU64,
        messages: AtomicU64,
        /// Messages and samples that found no room, and entries of the journal that it missed.
        drops: AtomicU64,
    }

    struct RingSpace {
        head: Line,
        tail: Line,
        words: [AtomicU64; RING_WORDS],
    }

    /// A word with a cache line to itself.
    struct Line {
        word: AtomicU64,
    }
}

/// Whose bus it is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    Original,
    /// A mirror's, whose clients may send.
    Controlling,
    Watching,
}

/// The numbers from which the whole layout follows.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct Shape {
    pub(crate) rate_hz: u32,
    pub(crate) seats: u32,
    pub(crate) entities: u32,
    pub(crate) values: u32,
    pub(crate) properties: u32,
    pub(crate) entries: u32,
    /// Of the message types, as JSON.
    pub(crate) type_bytes: u32,
    /// Of what displays need to know, as JSON.
    pub(crate) visual_bytes: u32,
    /// A power of two.
    pub(crate) journal_bytes: u64,
    pub(crate) swarms: u32,
    pub(crate) drones: u32,
    /// A power of two, or 0 with no swarms.
    pub(crate) annex_bytes: u64,
}

/// Byte offsets into the segment, each on a cache line.
#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) shape: Shape,
    pub(crate) catalogue: usize,
    pub(crate) types: usize,
    pub(crate) visuals: usize,
    pub(crate) entries: usize,
    pub(crate) settings: [usize; BLOCK_SIZES.len()],
    pub(crate) journal: usize,
    pub(crate) seats: usize,
    pub(crate) blocks: usize,
    pub(crate) block_size: usize,
    pub(crate) annex: usize,
    swarm_blocks: usize,
    pub(crate) size: usize,
}

impl Shape {
    fn swarm_block_count(&self) -> usize {
        if self.swarms == 0 { 0 } else { self.seats as usize + SPARE_BLOCKS }
    }

    fn info_bytes(&self) -> usize {
        (self.swarms as usize * size_of::<SwarmInfo>()).next_multiple_of(CACHE_LINE)
    }

    fn swarm_block_size(&self) -> usize {
        (size_of::<BlockHeader>() + self.info_bytes() + self.drones as usize * size_of::<Drone>())
            .next_multiple_of(CACHE_LINE)
    }
}

impl Layout {
    /// `None` if no bus can have this shape.
    pub(crate) fn of(shape: Shape) -> Option<Self> {
        let seats = shape.seats as usize;
        if !(1..=MAX_SEATS).contains(&seats)
            || shape.rate_hz == 0
            || !JOURNAL_BYTES.contains(&shape.journal_bytes)
            || !shape.journal_bytes.is_power_of_two()
            || shape.swarms > 0
                && !(JOURNAL_BYTES.contains(&shape.annex_bytes)
                    && shape.annex_bytes.is_power_of_two())
            || shape.swarms == 0 && shape.annex_bytes > 0
        {
            return None;
        }
        let block_size = (size_of::<BlockHeader>()
            + size_of::<FrameInfo>()
            + shape.entities as usize * size_of::<EntityState>()
            + shape.values as usize * size_of::<f64>())
        .next_multiple_of(CACHE_LINE);
        let mut size = size_of::<Header>();
        let mut place = |bytes: usize| {
            let start = size;
            size += bytes.next_multiple_of(CACHE_LINE);
            start
        };
        Some(Self {
            shape,
            catalogue: place(shape.properties as usize * size_of::<PropertyInfo>()),
            types: place(shape.type_bytes as usize),
            visuals: place(shape.visual_bytes as usize),
            entries: place(shape.entries as usize * size_of::<EntrySpace>()),
            settings: std::array::from_fn(|block| {
                place(size_of::<SettingsHeader>() + settings_words(block) * 8)
            }),
            journal: place(shape.journal_bytes as usize),
            seats: place(seats * size_of::<Seat>()),
            blocks: place((seats + SPARE_BLOCKS) * block_size),
            block_size,
            annex: place(shape.annex_bytes as usize),
            swarm_blocks: place(shape.swarm_block_count() * shape.swarm_block_size()),
            size,
        })
    }

    pub(crate) fn seat_count(&self) -> usize {
        self.shape.seats as usize
    }

    pub(crate) fn block_count(&self) -> usize {
        self.seat_count() + SPARE_BLOCKS
    }

    pub(crate) fn swarm_block_count(&self) -> usize {
        self.shape.swarm_block_count()
    }

    pub(crate) fn swarm_block(&self, index: usize) -> usize {
        assert!(index < self.swarm_block_count());
        self.swarm_blocks + index * self.shape.swarm_block_size()
    }

    /// From a swarm block's infos to its drones.
    pub(crate) fn info_bytes(&self) -> usize {
        self.shape.info_bytes()
    }

    pub(crate) fn block(&self, index: usize) -> usize {
        assert!(index < self.block_count());
        self.blocks + index * self.block_size
    }
}

/// The words of all the buffers of one settings block.
pub(crate) fn settings_words(block: usize) -> usize {
    BLOCK_SIZES[block].div_ceil(8) * BUFFERS
}
