//! The ring behind the journal and the bulk log. It has one writer, which never waits, and any
//! number of readers, which the writer may lap.
//!
//! The writer moves `oldest` past a record before it overwrites it. A reader copies a record and
//! then checks that `oldest` has not passed it. Records are numbered, so a gap has an exact size.

use super::sync::Ordering::{Acquire, Relaxed, Release};
use super::sync::{AtomicU64, fence};
use super::words::{CircularWords, words_for};

/// A record starts with its tag and length in one word, then its number, its frame and its stamp.
const HEADER_WORDS: u64 = 4;

/// Positions count words since the log was made, and never wrap.
pub(crate) struct Log<'a> {
    /// The position after the newest whole record.
    pub(crate) head: &'a AtomicU64,
    /// The position of the oldest record that has not been overwritten.
    pub(crate) oldest: &'a AtomicU64,
    pub(crate) words: &'a [AtomicU64],
}

/// A point between two records.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Cursor {
    pub(crate) position: u64,
    /// The number of the record that follows.
    pub(crate) number: u64,
}

/// The contents of a record. The log gives no meaning to any of the fields.
#[derive(Debug, PartialEq)]
pub(crate) struct Record<'a> {
    pub(crate) tag: u32,
    pub(crate) frame: u64,
    pub(crate) stamp: u64,
    pub(crate) bytes: &'a [u8],
}

/// The result of one read.
pub(crate) struct ReadRecord<'a> {
    /// How many records just before this one were overwritten unread.
    pub(crate) lost: u64,
    pub(crate) record: Record<'a>,
}

/// The writer's private copy of both ends of the log, which no other process can corrupt.
#[derive(Default)]
pub(crate) struct Appender {
    pub(crate) end: Cursor,
    oldest: u64,
}

impl Log<'_> {
    pub(crate) fn append(&self, appender: &mut Appender, record: &Record<'_>) {
        let words = CircularWords(self.words);
        let Cursor { position, number } = appender.end;
        let end = position + HEADER_WORDS + words_for(record.bytes.len());

        // Give up the oldest records until the new one has room.
        while end - appender.oldest > words.capacity() && appender.oldest < position {
            let length = words.at(appender.oldest).load(Relaxed) as u32 as usize;
            appender.oldest = (appender.oldest + HEADER_WORDS + words_for(length)).min(position);
        }
        self.oldest.store(appender.oldest, Release);
        // This pairs with the fence in `read`: whoever sees a word written below also sees `oldest`.
        fence(Release);

        let tag_and_length = u64::from(record.tag) << 32 | record.bytes.len() as u64;
        let header = [tag_and_length, number, record.frame, record.stamp];
        for (offset, word) in (0..).zip(header) {
            words.at(position + offset).store(word, Relaxed);
        }
        words.store(position + HEADER_WORDS, record.bytes);
        self.head.store(end, Release);
        appender.end = Cursor { position: end, number: number + 1 };
    }

    /// Copies the next record that starts before position `limit`, and moves `cursor` past it.
    pub(crate) fn read<'b>(
        &self,
        cursor: &mut Cursor,
        limit: u64,
        buffer: &'b mut [u8],
    ) -> Option<ReadRecord<'b>> {
        let words = CircularWords(self.words);
        loop {
            let position = cursor.position.max(self.oldest.load(Acquire));
            if position >= self.head.load(Acquire).min(limit) {
                return None;
            }
            let header_word = |offset| words.at(position.wrapping_add(offset)).load(Relaxed);
            let tag_and_length = header_word(0);
            let number = header_word(1);
            let frame = header_word(2);
            let stamp = header_word(3);
            let length = (tag_and_length as u32 as usize).min(buffer.len());
            words.load(position.wrapping_add(HEADER_WORDS), &mut buffer[..length]);

            // This pairs with the fence in `append`.
            fence(Acquire);
            let was_overwritten = self.oldest.load(Relaxed) > position;
            if was_overwritten {
                continue;
            }

            let lost = number.saturating_sub(cursor.number);
            *cursor = Cursor {
                position: position.saturating_add(HEADER_WORDS + words_for(length)),
                number: number.wrapping_add(1),
            };
            let tag = (tag_and_length >> 32) as u32;
            let record = Record { tag, frame, stamp, bytes: &buffer[..length] };
            return Some(ReadRecord { lost, record });
        }
    }
}
