//! A bounded queue of records from one client to one consumer in the backend.
//!
//! A record becomes visible by one store to `head`. So a producer that dies at any instruction
//! leaves only whole records, and the next client in its slot carries on from there.

use super::sync::AtomicU64;
use super::sync::Ordering::{Acquire, Relaxed, Release};
use super::words::{CircularWords, words_for};

/// A record starts with its tag and length in one word, and its stamp in another.
const HEADER_WORDS: u64 = 2;

/// Positions count words since the ring was made.
pub(crate) struct Ring<'a> {
    /// The position after the last record that the producer has finished.
    pub(crate) head: &'a AtomicU64,
    /// The position after the last record that the consumer has copied out.
    pub(crate) tail: &'a AtomicU64,
    pub(crate) words: &'a [AtomicU64],
}

/// What the consumer has found at the front of the ring.
#[derive(Debug, PartialEq)]
pub(crate) enum Popped<'a> {
    Empty,
    Record {
        tag: u32,
        stamp: u64,
        bytes: &'a [u8],
    },
    /// The producer has broken the format. All that it had queued is dropped.
    Malformed,
}

impl Ring<'_> {
    /// Whether a record with `length` bytes can be pushed now.
    pub(crate) fn has_room(&self, length: usize) -> bool {
        // Acquire pairs with the store in `pop_if`, so the words that are reused have been read.
        let used = self.head.load(Relaxed).wrapping_sub(self.tail.load(Acquire));
        used.saturating_add(HEADER_WORDS + words_for(length)) <= self.words.len() as u64
    }

    /// Queues a record and returns the position after it, which identifies it. Returns `None` if
    /// the ring is full.
    pub(crate) fn push(&self, tag: u32, stamp: u64, bytes: &[u8]) -> Option<u64> {
        let words = CircularWords(self.words);
        let head = self.head.load(Relaxed);
        if !self.has_room(bytes.len()) {
            return None;
        }
        words.at(head).store(u64::from(tag) << 32 | bytes.len() as u64, Relaxed);
        words.at(head.wrapping_add(1)).store(stamp, Relaxed);
        words.store(head.wrapping_add(HEADER_WORDS), bytes);
        let end = head.wrapping_add(HEADER_WORDS + words_for(bytes.len()));
        // Release pairs with the load in `pop_if`.
        self.head.store(end, Release);
        Some(end)
    }

    /// Copies out the record at `cursor`, which is the consumer's private copy of `tail`.
    pub(crate) fn pop<'b>(&self, cursor: &mut u64, buffer: &'b mut [u8]) -> Popped<'b> {
        self.pop_if(cursor, buffer, |_, _, _| true)
    }

    /// Works as [`Self::pop`], except that a record for which `is_ready` is false stays at the
    /// front of the ring, which then appears empty. `is_ready` is given the tag, the stamp and the bytes.
    pub(crate) fn pop_if<'b>(
        &self,
        cursor: &mut u64,
        buffer: &'b mut [u8],
        is_ready: impl FnOnce(u32, u64, &[u8]) -> bool,
    ) -> Popped<'b> {
        let head = self.head.load(Acquire);
        let start = *cursor;
        let popped =
            if head == start { Popped::Empty } else { self.copy_record(head, cursor, buffer) };
        if let Popped::Record { tag, stamp, bytes } = popped
            && !is_ready(tag, stamp, bytes)
        {
            *cursor = start;
            return Popped::Empty;
        }
        // Comparing first spares an idle ring a write, and still repairs a corrupted `tail`.
        if self.tail.load(Relaxed) != *cursor {
            self.tail.store(*cursor, Release);
        }
        popped
    }

    /// Validates and copies the record at `cursor`, and moves `cursor` past it.
    fn copy_record<'b>(&self, head: u64, cursor: &mut u64, buffer: &'b mut [u8]) -> Popped<'b> {
        let words = CircularWords(self.words);
        let start = *cursor;
        let tag_and_length = words.at(start).load(Relaxed);
        let length = tag_and_length as u32 as usize;
        let record_words = HEADER_WORDS + words_for(length);
        let queued_words = head.wrapping_sub(start);
        if length > buffer.len() || !(record_words..=words.capacity()).contains(&queued_words) {
            *cursor = head;
            return Popped::Malformed;
        }
        let stamp = words.at(start.wrapping_add(1)).load(Relaxed);
        words.load(start.wrapping_add(HEADER_WORDS), &mut buffer[..length]);
        *cursor = start.wrapping_add(record_words);
        Popped::Record { tag: (tag_and_length >> 32) as u32, stamp, bytes: &buffer[..length] }
    }
}
