//! The bulk log: a second ring beside the journal, for the swarms' samples and state.
//!
//! What a recording needs of a swarm is too large for the loop to copy within a frame. So the
//! swarms' thread appends it to the bulk log, and the loop journals only where it lies.

use ironbird_world::message::MAX_MESSAGE_BYTES;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::protocol::log::{Appender, Cursor, Log, Record};

/// Where one piece of data lies in the bulk log.
#[derive(Clone, Copy, Debug, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct BulkLogRange {
    start_position: u64,
    /// The number of the data's first record, by which a reader tells that it is still there.
    start_number: u64,
    pub(crate) end_position: u64,
}

impl BulkLogRange {
    /// Stands for data that the log had no memory for. Reading it fails.
    pub(crate) const LOST: Self = Self { start_position: 1, start_number: 0, end_position: 0 };
}

fn chunks_of<'a>(parts: &[&'a [u8]]) -> impl Iterator<Item = &'a [u8]> {
    parts.iter().flat_map(|part| part.chunks(MAX_MESSAGE_BYTES))
}

/// How many words of the log `parts` will take.
pub(crate) fn words_for(parts: &[&[u8]]) -> u64 {
    chunks_of(parts).map(|chunk| Log::record_words(chunk.len())).sum()
}

/// Appends `parts` to `log` one after another, as one piece of data.
pub(crate) fn append(log: &Log<'_>, appender: &mut Appender, parts: &[&[u8]]) -> BulkLogRange {
    let start = appender.end;
    for bytes in chunks_of(parts) {
        log.append(appender, &Record { tag: 0, frame: 0, stamp: 0, bytes });
    }
    BulkLogRange {
        start_position: start.position,
        start_number: start.number,
        end_position: appender.end.position,
    }
}

/// Copies the data in `range`. Returns `None` if any of it has been overwritten.
pub(crate) fn read(log: &Log<'_>, range: BulkLogRange) -> Option<Vec<u8>> {
    if range == BulkLogRange::LOST {
        return None;
    }
    let mut cursor = Cursor { position: range.start_position, number: range.start_number };
    let mut data = Vec::new();
    let mut buffer = [0; MAX_MESSAGE_BYTES];
    while cursor.position < range.end_position {
        let chunk = log.read(&mut cursor, range.end_position, &mut buffer)?;
        if chunk.lost > 0 {
            return None;
        }
        data.extend(chunk.record.bytes);
    }
    Some(data)
}
