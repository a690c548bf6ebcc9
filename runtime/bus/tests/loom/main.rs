//! Model checks of the bus's protocols.
//!
//! The files under test are the real ones. Only `sync`, where they find their atomics, their lock
//! and their futex, is replaced by loom's.

#![allow(dead_code, reason = "the models use only part of each protocol")]

#[path = "../../src/protocol/barrier.rs"]
mod barrier;
#[path = "../../src/protocol/log.rs"]
mod log;
#[path = "../../src/protocol/pool.rs"]
mod pool;
#[path = "../../src/protocol/ring.rs"]
mod ring;
#[path = "../../src/protocol/settings.rs"]
mod settings;
#[path = "../../src/protocol/signal.rs"]
mod signal;
mod sync;
#[path = "../../src/protocol/words.rs"]
mod words;

use std::sync::Arc;

use loom::thread;
use sync::Ordering::Relaxed;
use sync::{AtomicU32, AtomicU64, Lock};

const NO_DEADLINE: u64 = u64::MAX;

/// Tries every order of execution with up to `preemptions` forced switches, and every value that
/// the memory model lets each load see.
fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(model);
}

/// Runs `spawned` on a second thread while `local` runs on this one, and returns what they shared.
fn run_concurrently<S: Send + Sync + 'static>(
    state: S,
    spawned: impl FnOnce(&S) + Send + 'static,
    local: impl FnOnce(&S),
) -> Arc<S> {
    let shared = Arc::new(state);
    let for_thread = shared.clone();
    let thread = thread::spawn(move || spawned(&for_thread));
    local(&shared);
    thread.join().unwrap();
    shared
}

struct BlockMemory {
    lock: Lock,
    sequence: AtomicU64,
    pins: AtomicU64,
    /// Stands for the frame's data. loom fails the model if two threads ever touch a cell with
    /// nothing to order them.
    data: loom::cell::Cell<u64>,
}

/// The frame blocks of a bus with one client slot.
struct PoolMemory {
    newest: AtomicU64,
    blocks: [BlockMemory; 1 + pool::SPARE_BLOCKS],
}

// SAFETY: the cells are loom's, which check every access instead of trusting it.
#[allow(unsafe_code, reason = "a frame's data is plain memory, as in the real segment")]
unsafe impl Sync for PoolMemory {}

impl PoolMemory {
    fn new() -> Self {
        let blocks = std::array::from_fn(|_| BlockMemory {
            lock: Lock::default(),
            sequence: AtomicU64::new(0),
            pins: AtomicU64::new(0),
            data: loom::cell::Cell::new(0),
        });
        Self { newest: AtomicU64::new(0), blocks }
    }

    fn pool<'a>(&'a self) -> pool::Pool<'a, impl Fn(usize) -> pool::Block<'a>> {
        let block_at = |index: usize| {
            let BlockMemory { lock, sequence, pins, .. } = &self.blocks[index];
            pool::Block { lock, sequence, pins }
        };
        pool::Pool { newest: &self.newest, block_count: self.blocks.len(), block_at }
    }

    /// Publishes a frame whose data is its sequence.
    fn publish(&self, publisher: &mut pool::Publisher) {
        let sequence = publisher.sequence + 1;
        let published = self.pool().publish(
            publisher,
            |_, _| true,
            |block| self.blocks[block].data.set(sequence),
        );
        assert!(published.is_some(), "a block is always free");
    }

    fn read_twice(&self) {
        let mut pin = None;
        let mut last_sequence = 0;
        for _ in 0..2 {
            self.pool().pin_newest(0, &mut pin);
            if let Some(pool::Pin { block, sequence }) = pin {
                assert_eq!(self.blocks[block].data.get(), sequence);
                assert!(last_sequence <= sequence);
                last_sequence = sequence;
            }
        }
    }
}

#[test]
fn pinned_frame_is_whole_never_rewritten_and_never_older() {
    check(3, || {
        let memory = PoolMemory::new();
        let mut publisher = pool::Publisher::new(memory.blocks.len());
        memory.publish(&mut publisher);
        run_concurrently(memory, PoolMemory::read_twice, |memory| {
            // Four frames are enough to come round to the reader's block.
            for _ in 0..4 {
                memory.publish(&mut publisher);
            }
        });
    });
}

/// A ring with room for one record, so that the second must reuse the words of the first.
#[derive(Default)]
struct RingMemory {
    words: [AtomicU64; 4],
    head: AtomicU64,
    tail: AtomicU64,
}

impl RingMemory {
    fn ring(&self) -> ring::Ring<'_> {
        ring::Ring { head: &self.head, tail: &self.tail, words: &self.words }
    }

    fn produce_two(&self) {
        for number in 1..=2 {
            while self.ring().push(number.into(), number.into(), &[number; 8]).is_none() {
                thread::yield_now();
            }
        }
    }

    fn consume_two(&self) {
        let mut cursor = 0;
        let mut number = 1_u8;
        while number <= 2 {
            let mut buffer = [0; 8];
            let popped = self.ring().pop(&mut cursor, &mut buffer);
            if popped == ring::Popped::Empty {
                thread::yield_now();
                continue;
            }
            let bytes = &[number; 8];
            assert_eq!(
                popped,
                ring::Popped::Record { tag: number.into(), stamp: number.into(), bytes }
            );
            number += 1;
        }
    }
}

#[test]
fn ring_delivers_whole_records_in_order_as_it_wraps() {
    check(3, || {
        run_concurrently(RingMemory::default(), RingMemory::produce_two, RingMemory::consume_two);
    });
}

/// A log with room for two records that have no bytes.
#[derive(Default)]
struct LogMemory {
    words: [AtomicU64; 8],
    head: AtomicU64,
    oldest: AtomicU64,
}

/// A record in which every field is its number.
fn numbered_record(number: u64) -> log::Record<'static> {
    log::Record { tag: number as u32, frame: number, stamp: number, bytes: &[] }
}

impl LogMemory {
    fn log(&self) -> log::Log<'_> {
        log::Log { head: &self.head, oldest: &self.oldest, words: &self.words }
    }

    fn append(&self, appender: &mut log::Appender) {
        let record = numbered_record(appender.end.number);
        self.log().append(appender, &record);
    }

    fn read_first(&self) {
        if let Some(read) = self.log().read(&mut log::Cursor::default(), u64::MAX, &mut []) {
            assert_eq!(read.record, numbered_record(read.lost));
        }
    }
}

#[test]
fn lapped_journal_reader_gets_whole_records_and_an_exact_gap() {
    check(2, || {
        let memory = LogMemory::default();
        let mut appender = log::Appender::default();
        memory.append(&mut appender);
        memory.append(&mut appender);
        run_concurrently(memory, LogMemory::read_first, |memory| memory.append(&mut appender));
    });
}

/// A value has two words, so that it can be torn.
const SETTING_BYTES: usize = 16;

#[derive(Default)]
struct SettingsMemory {
    lock: Lock,
    commit: AtomicU64,
    tickets: AtomicU64,
    words: [AtomicU64; SETTING_BYTES / 8 * settings::BUFFERS],
}

impl SettingsMemory {
    fn block(&self) -> settings::SettingsBlock<'_> {
        let Self { lock, commit, tickets, words } = self;
        settings::SettingsBlock { lock: Some(lock), commit, tickets, words }
    }

    /// Every write fills the value with one byte, so a torn value has two different ones.
    fn assert_whole(&self) {
        let mut value = [0; SETTING_BYTES];
        if self.block().try_read(&mut value).is_some() {
            assert_eq!(value, [value[0]; SETTING_BYTES]);
        }
    }
}

#[test]
fn setting_is_never_torn_by_a_writer_that_comes_round_to_its_buffer() {
    check(3, || {
        let write_twice = |memory: &SettingsMemory| {
            memory.block().write_as_loop(&[1; SETTING_BYTES]);
            memory.block().write_as_loop(&[2; SETTING_BYTES]);
        };
        run_concurrently(SettingsMemory::default(), write_twice, SettingsMemory::assert_whole);
    });
}

#[test]
fn setting_is_never_torn_by_the_loop_and_a_client_writing_at_once() {
    check(2, || {
        let write_as_client = |memory: &SettingsMemory| {
            assert!(memory.block().try_write_as_client(&[1; SETTING_BYTES]));
            assert!(memory.block().try_write_as_client(&[2; SETTING_BYTES]));
        };
        let memory = run_concurrently(SettingsMemory::default(), write_as_client, |memory| {
            memory.block().write_as_loop(&[3; SETTING_BYTES]);
            memory.assert_whole();
        });
        memory.assert_whole();
    });
}

#[derive(Default)]
struct SignalMemory {
    generation: AtomicU32,
    heartbeat_ns: AtomicU64,
    due_ns: [AtomicU64; 1],
}

impl SignalMemory {
    fn signal(&self) -> signal::Signal<'_> {
        let Self { generation, heartbeat_ns, due_ns } = self;
        signal::Signal { generation, heartbeat_ns, due_ns }
    }
}

/// The model's futex has no time-out, so a lost wake is a deadlock, which loom reports.
#[test]
fn sleeper_never_misses_its_wake_and_never_wakes_early() {
    check(4, || {
        let sleep = |memory: &SignalMemory| {
            assert_eq!(memory.signal().wait(0, 2, NO_DEADLINE), Some(2));
        };
        let memory = run_concurrently(SignalMemory::default(), sleep, |memory| {
            memory.signal().raise(1);
            memory.signal().raise(2);
        });
        assert_eq!(memory.due_ns[0].load(Relaxed), 0, "nobody is left due");
    });
}

/// The swap barrier of two channels.
struct BarrierMemory {
    rounds: AtomicU32,
    arrivals: [AtomicU64; 2],
    rendered_frames: [AtomicU64; 2],
}

impl BarrierMemory {
    /// Both channels have arrived in the first round, which is over.
    fn after_first_round() -> Self {
        let arrival = barrier::Arrival { render_time_us: 1, next_round: 1 };
        Self {
            rounds: AtomicU32::new(1),
            arrivals: std::array::from_fn(|_| AtomicU64::new(arrival.to_word())),
            rendered_frames: Default::default(),
        }
    }

    fn render_two_frames(&self, slot: usize) {
        let barrier = barrier::Barrier { rounds: &self.rounds, arrivals: &self.arrivals };
        for frame in 1..=2 {
            self.rendered_frames[slot].fetch_add(1, Relaxed);
            let dropped = barrier.arrive_and_wait(slot, 1, NO_DEADLINE);
            assert_eq!(dropped, 0);
            // Nothing but the barrier orders this read, so it adds 0 in order to see the newest value.
            assert!(self.rendered_frames[1 - slot].fetch_add(0, Relaxed) >= frame);
        }
    }
}

#[test]
fn members_of_the_barrier_wait_for_each_other_and_never_for_ever() {
    check(3, || {
        run_concurrently(
            BarrierMemory::after_first_round(),
            |memory| memory.render_two_frames(1),
            |memory| memory.render_two_frames(0),
        );
    });
}
