//! Fetches the data that an entry of the journal has promised.
//!
//! The loop journals a sample or a keyframe a little at a time, among the entries of later frames. A
//! recording has it with its own frame, so the recorder reads ahead for it.

use std::thread;
use std::time::Duration;

use ironbird_bus::{BulkKind, JournalEvent, JournalReader};

const POLL_PERIOD: Duration = Duration::from_millis(1);

/// The data of `kind` that was promised in the frame with sequence `frame`. `ahead` must be just past
/// the promise. Returns `None` if some of the data is lost, or if the loop `has_ended` without it.
pub(super) fn fetch(
    mut ahead: JournalReader,
    frame: u64,
    kind: BulkKind,
    has_ended: impl Fn() -> bool,
) -> Option<Vec<u8>> {
    let mut data = Vec::new();
    loop {
        // This is asked before the journal is read, so that no chunk from before the end is missed.
        let is_last_look = has_ended();
        while let Some(entry) = ahead.read() {
            if entry.lost > 0 {
                return None;
            }
            if let JournalEvent::Chunk { kind: chunks_kind, is_last, bytes } = entry.event
                && chunks_kind == kind
                && entry.frame == frame
            {
                data.extend_from_slice(bytes);
                if is_last {
                    return Some(data);
                }
            }
        }
        if is_last_look {
            return None;
        }
        thread::sleep(POLL_PERIOD);
    }
}
