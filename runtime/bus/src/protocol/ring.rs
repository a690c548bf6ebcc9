//! A bounded queue of records from one client to one reader in the backend.
//!
//! A record becomes visible by one store to `head`, so a producer that dies at any instruction
//! leaves only whole records, and the seat's next holder carries on from there.

use super::sync::AtomicU64;
use super::sync::Ordering::{Acquire, Relaxed, Release};
use super::words::{Circle, words_for};

/// The length and tag, then the stamp.
const HEADER_WORDS: u64 = 2;

pub(crate) struct Ring<'a> {
    pub(crate) head: &'a AtomicU64,
    pub(crate) tail: &'a AtomicU64,
    pub(crate) words: &'a [AtomicU64],
}

#[derive(Debug, PartialEq)]
pub(crate) enum Popped<'a> {
    Empty,
    Record {
        tag: u32,
        stamp: u64,
        bytes: &'a [u8],
    },
    /// The producer broke the format. All that it had queued is dropped.
    Rubbish,
}

impl Ring<'_> {
    pub(crate) fn has_room(&self, bytes: usize) -> bool {
        // Acquire: pairs with `pop`'s store, so the words that are reused have been read.
        let used = self.head.load(Relaxed).wrapping_sub(self.tail.load(Acquire));
        used.saturating_add(HEADER_WORDS + words_for(bytes)) <= self.words.len() as u64
    }

    /// Queues a record, and gives the position after it, which names it. `None` when full.
    pub(crate) fn push(&self, tag: u32, stamp: u64, bytes: &[u8]) -> Option<u64> {
        let circle = Circle(self.words);
        let head = self.head.load(Relaxed);
        let size = HEADER_WORDS + words_for(bytes.len());
        if !self.has_room(bytes.len()) {
            return None;
        }
        circle.word(head).store(u64::from(tag) << 32 | bytes.len() as u64, Relaxed);
        circle.word(head.wrapping_add(1)).store(stamp, Relaxed);
        circle.store(head.wrapping_add(HEADER_WORDS), bytes);
        let end = head.wrapping_add(size);
        // Release: pairs with `pop`'s load.
        self.head.store(end, Release);
        Some(end)
    }

    /// Copies out the record at `cursor`, the consumer's private copy of `tail`.
    pub(crate) fn pop<'b>(&self, cursor: &mut u64, buffer: &'b mut [u8]) -> Popped<'b> {
        self.pop_if(cursor, buffer, |_| true)
    }

    /// As [`Self::pop`], but a record for which `is_ready` is false stays first in the ring.
    pub(crate) fn pop_if<'b>(
        &self,
        cursor: &mut u64,
        buffer: &'b mut [u8],
        is_ready: impl FnOnce(&[u8]) -> bool,
    ) -> Popped<'b> {
        let head = self.head.load(Acquire);
        let start = *cursor;
        let popped = if head == start { Popped::Empty } else { self.take(head, cursor, buffer) };
        if matches!(popped, Popped::Record { bytes, .. } if !is_ready(bytes)) {
            *cursor = start;
            return Popped::Empty;
        }
        // Comparing first spares an idle ring a write, and mends a `tail` that was scribbled on.
        if self.tail.load(Relaxed) != *cursor {
            self.tail.store(*cursor, Release);
        }
        popped
    }

    fn take<'b>(&self, head: u64, cursor: &mut u64, buffer: &'b mut [u8]) -> Popped<'b> {
        let circle = Circle(self.words);
        let start = *cursor;
        let header = circle.word(start).load(Relaxed);
        let length = header as u32 as usize;
        let size = HEADER_WORDS + words_for(length);
        if length > buffer.len() || !(size..=circle.capacity()).contains(&head.wrapping_sub(start))
        {
            *cursor = head;
            return Popped::Rubbish;
        }
        let stamp = circle.word(start.wrapping_add(1)).load(Relaxed);
        circle.load(start.wrapping_add(HEADER_WORDS), &mut buffer[..length]);
        *cursor = start.wrapping_add(size);
        Popped::Record { tag: (header >> 32) as u32, stamp, bytes: &buffer[..length] }
    }
}
