//! The structs that lie in the segment and that several processes write.
//!
//! Every field is an atomic, and every struct starts on a cache line. The order of the fields is
//! part of the layout.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use ironbird_world::store::StoreEntry;
use zerocopy::{FromBytes, transmute};

use super::shape::{MAX_SLOTS, Shape};
use crate::client_id::ClientName;
use crate::histogram::{BUCKETS, MAX_STAGES};
use crate::os::mutex::MutexStorage;
use crate::protocol::ring::Ring;
use crate::protocol::settings::LOOP_BUFFERS;

pub(crate) const STATUS_BLOCK_BYTES: usize = 32 << 10;
/// A ring has 32 KiB, which is some 300 inputs or 1,365 latency samples.
const RING_WORDS: usize = 1 << 12;
const NAME_WORDS: usize = size_of::<ClientName>() / 8;

/// A type that other processes may change while a reference to it is held.
///
/// # Safety
/// Every field must be an atomic.
pub(crate) unsafe trait Shared: FromBytes {}

/// Defines structs that are [`Shared`], which compiles only if all of their fields are.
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
// SAFETY: an array has nothing but its elements, which are shared.
unsafe impl<T: Shared, const N: usize> Shared for [T; N] {}

shared! {
    /// The start of the segment. Its first three words keep their meaning in every version.
    struct Header {
        magic: AtomicU64,
        version: AtomicU64,
        /// Becomes 1 once the first frame is published. It is written last.
        ready: AtomicU64,
        /// A number that differs for every run.
        instance: AtomicU64,
        /// The words of the bus's [`Shape`].
        shape: [AtomicU64; size_of::<Shape>() / 8],
        frame_signal: FrameSignal,
        clients: ClientSummary,
        journal: LogEnds,
        /// One more than the highest index of the store that was ever written.
        store_entries_used: PaddedWord,
        rendering: Rendering,
        latencies: Latencies,
        swarms: NewestSwarmBlocks,
        bulk_log: LogEnds,
        /// The number of the bus's [`BusRole`].
        role: PaddedWord,
        swap_lock: SwapLockMailbox,
        status: StatusBlock,
    }

    /// A settings block with a text about the run, padded with zeros. Only the backend's
    /// housekeeping writes it.
    struct StatusBlock {
        commit: AtomicU64,
        tickets: AtomicU64,
        words: [AtomicU64; STATUS_BLOCK_BYTES / 8 * LOOP_BUFFERS],
    }

    /// The requests of display channels to the swap lock, which is the thread that keeps them in
    /// step with the channels of other hosts, and its answers.
    struct SwapLockMailbox {
        /// Channels ask the swap lock until this time. After it they keep in step among themselves.
        active_until_ns: AtomicU64,
        /// A futex word that counts the calls for the swap lock's attention.
        doorbell: AtomicU32,
        /// A futex word that counts the swap lock's answers.
        answers: AtomicU32,
        /// For each word of [`Rendering::latest_starts`], one more than a value of it that a
        /// channel has found too old, or 0 if no channel is asking for a frame.
        frame_requests: [AtomicU64; 2],
        /// This host's arrival at the barrier among hosts, in the form of a client slot's, or 0.
        arrival: AtomicU64,
        /// How many hosts were dropped from the last round that is over, and then the number of
        /// that round, as 32 bits each.
        release: AtomicU64,
    }

    /// The swarm pool's word for its newest block, as its writer and its readers see it.
    struct NewestSwarmBlocks {
        /// The swarms' thread writes this word.
        staged: AtomicU64,
        /// The loop copies the staged word here, for readers.
        adopted: AtomicU64,
    }

    /// What display channels write among themselves. The loop never reads it.
    struct Rendering {
        /// For each render group, the rendered frame that one of its channels began last.
        latest_starts: [AtomicU64; 2],
        barrier_rounds: AtomicU32,
        barrier_arrivals: [AtomicU64; MAX_SLOTS],
    }

    /// The buckets of each stage's histogram.
    struct Latencies {
        counts: [[AtomicU64; BUCKETS]; MAX_STAGES],
    }

    /// All that a polling reader needs, on one cache line that only the loop writes.
    struct FrameSignal {
        /// The frame pool's word for its newest block.
        newest: AtomicU64,
        heartbeat_ns: AtomicU64,
        generation: AtomicU32,
    }

    /// What clients write and the loop reads in every frame.
    struct ClientSummary {
        /// One more than the highest client slot that was ever taken. The loop looks no further.
        slots_used: AtomicU64,
        /// How many messages have met a full ring.
        sends_refused: AtomicU64,
        /// How many latency samples have met a full ring, or had an input that had left the journal.
        samples_dropped: AtomicU64,
        /// For each client slot, the heartbeat that it sleeps until.
        due_ns: [AtomicU64; MAX_SLOTS],
    }

    /// The two ends of the journal or of the bulk log.
    struct LogEnds {
        head: AtomicU64,
        oldest: AtomicU64,
    }

    /// The start of a settings block. Its four buffers follow.
    struct SettingsHeader {
        mutex: MutexStorage,
        commit: AtomicU64,
        tickets: AtomicU64,
    }

    /// Holds one entry of the store. It is a settings block that only the loop writes.
    struct StoreCell {
        commit: AtomicU64,
        tickets: AtomicU64,
        words: [AtomicU64; size_of::<StoreEntry>() / 8 * LOOP_BUFFERS],
    }

    /// What readers write of a block of a pool. The block's contents lie apart from it, where
    /// clients cannot write.
    struct BlockHeader {
        mutex: MutexStorage,
        sequence: AtomicU64,
        pins: AtomicU64,
    }

    /// All that belongs to one attached client.
    struct ClientSlot {
        /// Counts the clients' arrivals and departures, so it is odd while the slot is occupied.
        turnover: AtomicU64,
        /// The loop's reply to the last request that it has answered.
        reply: AtomicU64,
        /// How far in the journal the client has shown inputs to the outside, or 0.
        shown: PaddedWord,
        /// One more than the journal position that an unpaced loop must not overwrite, or 0.
        journal_hold: PaddedWord,
        /// The words of the [`ClientName`] that the client has given itself.
        name: [AtomicU64; NAME_WORDS],
        activity: Activity,
        messages: RingStorage,
        samples: RingStorage,
    }

    /// What a client has done, for those who list the bus's clients. The loop never reads it.
    struct Activity {
        /// The sequence of the frame that the client read last, or 0.
        last_read_sequence: AtomicU64,
        /// The sequence of the newest frame when the client last sent a message, or 0.
        last_sent_sequence: AtomicU64,
        /// How many messages it has sent.
        messages: AtomicU64,
        /// How many of its messages and samples found no room, plus the journal entries it missed.
        drops: AtomicU64,
    }

    /// The memory of a [`Ring`].
    struct RingStorage {
        head: PaddedWord,
        tail: PaddedWord,
        words: [AtomicU64; RING_WORDS],
    }

    /// A word with a cache line to itself.
    struct PaddedWord {
        word: AtomicU64,
    }
}

/// Whether a bus is a backend's or a mirror's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BusRole {
    /// The bus of a backend, which has a loop.
    Original = 0,
    /// The bus of a mirror whose clients may send.
    ControllingMirror = 1,
    /// The bus of a mirror whose clients may only read.
    WatchingMirror = 2,
}

impl Header {
    pub(crate) fn role(&self) -> BusRole {
        match self.role.word.load(Relaxed) {
            1 => BusRole::ControllingMirror,
            2 => BusRole::WatchingMirror,
            _ => BusRole::Original,
        }
    }

    pub(crate) fn set_role(&self, role: BusRole) {
        self.role.word.store(role as u64, Relaxed);
    }
}

impl ClientSlot {
    pub(crate) fn is_occupied(&self) -> bool {
        self.turnover.load(Relaxed) % 2 == 1
    }

    pub(crate) fn name(&self) -> ClientName {
        transmute!(self.name.each_ref().map(|word| word.load(Relaxed)))
    }

    pub(crate) fn set_name(&self, name: &str) {
        let values: [u64; NAME_WORDS] = transmute!(ClientName::clipped(name));
        for (word, value) in self.name.iter().zip(values) {
            word.store(value, Relaxed);
        }
    }
}

impl Activity {
    pub(crate) fn clear(&self) {
        self.last_read_sequence.store(0, Relaxed);
        self.last_sent_sequence.store(0, Relaxed);
        self.messages.store(0, Relaxed);
        self.drops.store(0, Relaxed);
    }
}

impl RingStorage {
    pub(crate) fn ring(&self) -> Ring<'_> {
        Ring { head: &self.head.word, tail: &self.tail.word, words: &self.words }
    }
}
