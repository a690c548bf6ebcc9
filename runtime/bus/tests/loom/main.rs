//! Model checks of the bus's protocols. The files under test are the real ones; only `sync`, where
//! they find their atomics, lock and futex, is loom's.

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
use sync::{AtomicU32, AtomicU64, Lock, Ordering::Relaxed};

/// Tries every order of execution with up to `preemptions` forced switches, and every value that
/// the memory model lets each load see.
fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(model);
}

fn zeros<const N: usize>() -> [AtomicU64; N] {
    std::array::from_fn(|_| AtomicU64::new(0))
}

/// Runs `other` on a second thread beside `this`.
fn beside<S: Send + Sync + 'static>(
    shared: S,
    other: impl FnOnce(&S) + Send + 'static,
    this: impl FnOnce(&S),
) -> Arc<S> {
    let shared = Arc::new(shared);
    let theirs = shared.clone();
    let other = thread::spawn(move || other(&theirs));
    this(&shared);
    other.join().unwrap();
    shared
}

/// One seat's worth of frame blocks. loom fails the model if a cell is ever touched by two threads
/// with nothing to order them.
struct Frames {
    newest: AtomicU64,
    blocks: [(Lock, [AtomicU64; 2], loom::cell::Cell<u64>); 1 + pool::SPARE_BLOCKS],
}

// SAFETY: the cells are loom's, which check every access instead of trusting it.
#[allow(unsafe_code, reason = "a frame's data is plain memory, as in the real segment")]
unsafe impl Sync for Frames {}

impl Frames {
    fn pool<'a>(&'a self) -> pool::Pool<'a, impl Fn(usize) -> pool::Block<'a>> {
        let block = |index: usize| {
            let (lock, [sequence, pins], _) = &self.blocks[index];
            pool::Block { lock, sequence, pins }
        };
        pool::Pool { newest: &self.newest, blocks: self.blocks.len(), block }
    }

    fn publish(&self, publisher: &mut pool::Publisher) {
        let sequence = publisher.sequence + 1;
        let published = self.pool().publish(publisher, |block| self.blocks[block].2.set(sequence));
        assert!(published.is_some(), "a block is always free");
    }
}

#[test]
fn pinned_frame_is_whole_never_rewritten_and_never_older() {
    check(3, || {
        let blocks = std::array::from_fn(|_| (Lock::default(), zeros(), loom::cell::Cell::new(0)));
        let frames = Frames { newest: AtomicU64::new(0), blocks };
        let mut publisher = pool::Publisher::new(frames.blocks.len());
        frames.publish(&mut publisher);
        let read = |frames: &Frames| {
            let (mut pin, mut last) = (None, 0);
            for _ in 0..2 {
                frames.pool().pin_newest(0, &mut pin);
                if let Some(pool::Pin { block, sequence }) = pin {
                    assert_eq!(frames.blocks[block].2.get(), sequence);
                    assert!(std::mem::replace(&mut last, sequence) <= sequence);
                }
            }
        };
        // Enough frames to come round to the reader's block.
        beside(frames, read, |frames| (0..4).for_each(|_| frames.publish(&mut publisher)));
    });
}

fn ring_of(words: &[AtomicU64; 6]) -> ring::Ring<'_> {
    ring::Ring { head: &words[4], tail: &words[5], words: &words[..4] }
}

#[test]
fn ring_delivers_whole_records_in_order_as_it_wraps() {
    check(3, || {
        // It holds one record, so the second must reuse the words of the first.
        let produce = |words: &_| {
            for n in 1..=2 {
                while ring_of(words).push(n.into(), n.into(), &[n; 8]).is_none() {
                    thread::yield_now();
                }
            }
        };
        beside(zeros(), produce, |words| {
            let (mut cursor, mut next) = (0, 1_u8);
            while next <= 2 {
                match ring_of(words).pop(&mut cursor, &mut [0; 8]) {
                    ring::Popped::Empty => thread::yield_now(),
                    popped => {
                        assert_eq!(
                            popped,
                            ring::Popped::Record {
                                tag: next.into(),
                                stamp: next.into(),
                                bytes: &[next; 8]
                            }
                        );
                        next += 1;
                    }
                }
            }
        });
    });
}

fn log_of(words: &[AtomicU64; 10]) -> log::Log<'_> {
    log::Log { head: &words[8], oldest: &words[9], words: &words[..8] }
}

#[test]
fn lapped_journal_reader_gets_whole_records_and_an_exact_gap() {
    check(2, || {
        let append = |words: &_, appender: &mut log::Appender| {
            let n = appender.end.number;
            log_of(words)
                .append(appender, &log::Record { tag: n as u32, frame: n, stamp: n, bytes: &[] });
        };
        let (words, mut appender) = (zeros(), log::Appender::default());
        (0..2).for_each(|_| append(&words, &mut appender));
        let read = |words: &_| {
            if let Some((lost, record)) =
                log_of(words).read(&mut log::Cursor::default(), u64::MAX, &mut [])
            {
                assert_eq!(
                    record,
                    log::Record { tag: lost as u32, frame: lost, stamp: lost, bytes: &[] }
                );
            }
        };
        beside(words, read, |words| append(words, &mut appender));
    });
}

type Setting = (Lock, [AtomicU64; 2 + 2 * settings::BUFFERS]);

fn settings_of((lock, words): &Setting) -> settings::SettingsBlock<'_> {
    settings::SettingsBlock {
        lock: Some(lock),
        commit: &words[0],
        tickets: &words[1],
        words: &words[2..],
    }
}

fn assert_whole(setting: &Setting) {
    let mut value = [0; 16];
    if settings_of(setting).try_read(&mut value).is_some() {
        assert_eq!(value, [value[0]; 16]);
    }
}

#[test]
fn setting_is_never_torn_by_a_writer_that_comes_round_to_its_buffer() {
    check(3, || {
        let write = |setting: &Setting| {
            (1..=2).for_each(|n| _ = settings_of(setting).write_as_loop(&[n; 16]))
        };
        beside((Lock::default(), zeros()), write, assert_whole);
    });
}

#[test]
fn setting_is_never_torn_by_the_loop_and_a_client_writing_at_once() {
    check(2, || {
        let as_client = |setting: &Setting| {
            (1..=2).for_each(|n| assert!(settings_of(setting).try_write_as_client(&[n; 16])));
        };
        let setting = beside((Lock::default(), zeros()), as_client, |setting| {
            settings_of(setting).write_as_loop(&[3; 16]);
            assert_whole(setting);
        });
        assert_whole(&setting);
    });
}

fn signal_of((generation, words): &(AtomicU32, [AtomicU64; 2])) -> signal::Signal<'_> {
    signal::Signal { generation, heartbeat_ns: &words[0], due_ns: &words[1..] }
}

/// The model's futex has no time-out, so a lost wake is a deadlock, which loom reports.
#[test]
fn sleeper_never_misses_its_wake_and_is_never_let_go_early() {
    check(4, || {
        let sleep = |shared: &_| assert_eq!(signal_of(shared).wait(0, 2, u64::MAX), Some(2));
        let shared = beside((AtomicU32::new(0), zeros()), sleep, |shared| {
            (1..=2).for_each(|beat| signal_of(shared).raise(beat))
        });
        assert_eq!(shared.1[1].load(Relaxed), 0, "nobody is left due");
    });
}

type Meetings = (AtomicU32, [AtomicU64; 2], [AtomicU64; 2]);

#[test]
fn members_of_the_barrier_wait_for_each_other_and_never_for_ever() {
    check(3, || {
        let member = |seat: usize| {
            move |(meetings, arrivals, drawn): &Meetings| {
                for picture in 1..=2 {
                    drawn[seat].fetch_add(1, Relaxed);
                    let dropped = barrier::Barrier { meetings, arrivals }.meet(seat, 1, u64::MAX);
                    // Nothing but the meeting orders this load, so it is made to see the newest.
                    assert!(dropped == 0 && drawn[1 - seat].fetch_add(0, Relaxed) >= picture);
                }
            }
        };
        // Both came to the first meeting, which is over.
        let arrivals = std::array::from_fn(|_| AtomicU64::new(1 << 32 | 1));
        beside((AtomicU32::new(1), arrivals, zeros()), member(1), member(0));
    });
}
