//! Property tests of the ring and the log on one thread. `tests/loom` checks them on two.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::log::{Appender, Cursor, Log, ReadRecord, Record};
use super::ring::{Popped, Ring};

const CAPACITY_WORDS: usize = 32;

/// The memory of a small ring or log.
#[derive(Default)]
struct Memory {
    words: [AtomicU64; CAPACITY_WORDS],
    head: AtomicU64,
    tail: AtomicU64,
}

impl Memory {
    fn ring(&self) -> Ring<'_> {
        Ring { head: &self.head, tail: &self.tail, words: &self.words }
    }

    fn log(&self) -> Log<'_> {
        Log { head: &self.head, oldest: &self.tail, words: &self.words }
    }
}

/// A list of steps, each of which is a write of some bytes or, if it is `None`, a read.
fn steps() -> impl Strategy<Value = Vec<Option<Vec<u8>>>> {
    vec(proptest::option::weighted(0.6, vec(any::<u8>(), 0..60)), 0..200)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn ring_delivers_in_order_all_that_it_accepted(steps in steps()) {
        let memory = Memory::default();
        let ring = memory.ring();
        let mut cursor = 0;
        let mut queued = VecDeque::new();
        let mut buffer = [0; 64];
        for step in steps {
            match step {
                Some(bytes) if ring.push(7, 9, &bytes).is_some() => queued.push_back(bytes),
                Some(_) => prop_assert!(queued.len() >= 3, "full too early"),
                None => {
                    let oldest = queued.pop_front();
                    let expected = match &oldest {
                        Some(bytes) => Popped::Record { tag: 7, stamp: 9, bytes },
                        None => Popped::Empty,
                    };
                    prop_assert_eq!(ring.pop(&mut cursor, &mut buffer), expected);
                }
            }
        }
    }

    #[test]
    fn ring_works_again_after_its_words_were_corrupted(
        corrupt_words in vec(prop_oneof![any::<u64>(), 0..40_u64], CAPACITY_WORDS + 2),
    ) {
        let memory = Memory::default();
        let all_words = memory.words.iter().chain([&memory.head, &memory.tail]);
        for (word, value) in all_words.zip(corrupt_words) {
            word.store(value, Relaxed);
        }
        let ring = memory.ring();
        let mut cursor = 0;
        let mut buffer = [0; 64];
        prop_assert!((0..20).any(|_| ring.pop(&mut cursor, &mut buffer) == Popped::Empty));

        ring.push(1, 2, b"three");
        let expected = Popped::Record { tag: 1, stamp: 2, bytes: b"three" };
        prop_assert_eq!(ring.pop(&mut cursor, &mut buffer), expected);
    }

    #[test]
    fn lapped_reader_learns_exactly_what_it_lost_while_the_journal_grows(
        steps in steps(),
        unused_words in 0..=16_u64,
    ) {
        let memory = Memory::default();
        let log = memory.log();
        let mut appender = Appender::default();
        appender.unused_words = unused_words;
        let mut cursor = Cursor::default();
        let mut written = Vec::new();
        let mut next_frame = 0;
        let mut buffer = [0; 64];
        for step in steps {
            if let Some(bytes) = step {
                let frame = written.len() as u64;
                log.append(&mut appender, &Record { tag: 0, frame, stamp: 0, bytes: &bytes });
                written.push(bytes);
                let unused = &memory.words[CAPACITY_WORDS - appender.unused_words as usize..];
                prop_assert!(unused.iter().all(|word| word.load(Relaxed) == 0));
                if written.len() % 16 == 0 {
                    appender.unused_words /= 2;
                }
            } else if let Some(ReadRecord { lost, record }) =
                log.read(&mut cursor, u64::MAX, &mut buffer)
            {
                prop_assert_eq!(record.frame, next_frame + lost);
                prop_assert_eq!(record.bytes, &written[record.frame as usize]);
                next_frame = record.frame + 1;
            } else {
                prop_assert_eq!(next_frame, written.len() as u64);
            }
        }
    }
}
