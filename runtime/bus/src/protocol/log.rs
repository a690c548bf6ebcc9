//! The ring behind the journal and the bulk log. It has one writer, which never waits, and any
//! number of readers, which the writer may lap.
//!
//! The writer moves `oldest` past a record before it overwrites it. A reader copies a record and
//! then checks that `oldest` has not passed it. Records are numbered, so a gap has an exact size.
//!
//! The writer may use only the start of the ring, and more of it later. It then ends each lap with a
//! padding record that covers the rest, which nobody touches.

use super::sync::Ordering::{Acquire, Relaxed, Release};
use super::sync::{AtomicU64, fence};
use super::words::{CircularWords, words_for};

/// A record starts with its tag and length in one word, then its number, its frame and its stamp.
const HEADER_WORDS: u64 = 4;
/// The tag of a padding record, which has only the first word of a header, and no number.
const PADDING: u32 = u32::MAX;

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
    /// How many words at the end of the ring are not to be used.
    pub(crate) unused_words: u64,
}

impl Log<'_> {
    /// How many words a record of `length` bytes takes.
    pub(crate) fn record_words(length: usize) -> u64 {
        HEADER_WORDS + words_for(length)
    }

    /// How many words of records lie between `position` and the end. It may count too many if less of
    /// the ring was in use when the last lap ended.
    pub(crate) fn words_since(&self, appender: &Appender, position: u64) -> u64 {
        let capacity = self.words.len() as u64;
        let laps = (appender.end.position / capacity).saturating_sub(position / capacity);
        appender.end.position.saturating_sub(position).saturating_sub(laps * appender.unused_words)
    }

    pub(crate) fn append(&self, appender: &mut Appender, record: &Record<'_>) {
        let words = CircularWords(self.words);
        let Cursor { position: old_end, number } = appender.end;
        let record_words = Self::record_words(record.bytes.len());
        let words_left_in_lap = words.capacity() - (old_end & (words.capacity() - 1));
        // Each record leaves room for the padding after it.
        let needs_padding = appender.unused_words > 0
            && appender.unused_words + record_words + HEADER_WORDS > words_left_in_lap;
        let position = if needs_padding { old_end + words_left_in_lap } else { old_end };
        let end = position + record_words;

        // Give up the oldest records until the new one has room.
        while end - appender.oldest > words.capacity() && appender.oldest < old_end {
            let length = words.at(appender.oldest).load(Relaxed) as u32 as usize;
            appender.oldest = (appender.oldest + Self::record_words(length)).min(old_end);
        }
        if end - appender.oldest > words.capacity() {
            // The record is so long that it goes over the padding too.
            appender.oldest = position;
        }
        self.oldest.store(appender.oldest, Release);
        // This pairs with the fence in `read`: whoever sees a word written below also sees `oldest`.
        fence(Release);

        if needs_padding {
            let length = (words_left_in_lap - HEADER_WORDS) * size_of::<u64>() as u64;
            words.at(old_end).store(u64::from(PADDING) << 32 | length, Relaxed);
        }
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
            let tag = (tag_and_length >> 32) as u32;
            let stated_length = if tag == PADDING { 0 } else { tag_and_length as u32 as usize };
            let length = stated_length.min(buffer.len());
            words.load(position.wrapping_add(HEADER_WORDS), &mut buffer[..length]);

            // This pairs with the fence in `append`.
            fence(Acquire);
            let was_overwritten = self.oldest.load(Relaxed) > position;
            if was_overwritten {
                continue;
            }
            if tag == PADDING {
                cursor.position = (position | (words.capacity() - 1)).saturating_add(1);
                continue;
            }

            let lost = number.saturating_sub(cursor.number);
            *cursor = Cursor {
                position: position.saturating_add(Self::record_words(length)),
                number: number.wrapping_add(1),
            };
            let record = Record { tag, frame, stamp, bytes: &buffer[..length] };
            return Some(ReadRecord { lost, record });
        }
    }
}
