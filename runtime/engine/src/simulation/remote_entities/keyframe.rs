//! Writes the remote entities of one frame for a recording's keyframe, a few at a time, while later
//! frames run. An entity that is about to change is written first, so the list is in no order.

use ironbird_world::message::Writer;

use super::RemoteEntities;
use super::snapshot::{MAX_TRACK_BYTES, write_track};
use crate::simulation::snapshot::write::{MAX_RECORD_BYTES, WriteResult};

/// One slice goes through this many cells, which takes some 20 µs.
const CELLS_PER_SLICE: u32 = 32;
/// Between two calls of `take_keyframe_part` no more entities than this are written: those that one
/// frame moves, and those that a full outbox can report.
const MAX_UNTAKEN_ENTITIES: usize = 384;

pub(super) struct Keyframe {
    /// Counts the keyframes that have begun.
    number: u32,
    /// Whether the last part has yet to be taken.
    is_open: bool,
    /// How many entities have yet to be written.
    unsaved_count: usize,
    next_cell: u32,
    /// What has been written and not yet taken is the first `length` bytes.
    buffer: Box<[u8]>,
    length: usize,
}

/// The bytes that have been written since the last part.
pub(crate) struct KeyframePart<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) is_last: bool,
}

impl Keyframe {
    pub(super) fn new(capacity: usize) -> Self {
        let buffer_bytes = MAX_RECORD_BYTES + capacity.min(MAX_UNTAKEN_ENTITIES) * MAX_TRACK_BYTES;
        Self {
            number: 0,
            is_open: false,
            unsaved_count: 0,
            next_cell: 0,
            buffer: vec![0; buffer_bytes].into(),
            length: 0,
        }
    }

    pub(super) fn number(&self) -> u32 {
        self.number
    }

    /// If there is no room, the keyframe ends short, and so is refused by whoever reads it.
    fn append(&mut self, write: impl FnOnce(&mut Writer<'_>) -> WriteResult) {
        let mut writer = Writer::new(&mut self.buffer[self.length..]);
        match write(&mut writer) {
            Ok(()) => self.length += writer.position(),
            Err(_) => self.unsaved_count = 0,
        }
    }
}

impl RemoteEntities {
    /// Whether a keyframe has begun, and its last part has not been taken.
    pub(crate) fn is_writing_keyframe(&self) -> bool {
        self.keyframe.is_open
    }

    /// Begins a keyframe of the entities as they are now.
    pub(crate) fn begin_keyframe(&mut self) {
        let mut buffer = std::mem::take(&mut self.keyframe.buffer);
        let mut writer = Writer::new(&mut buffer);
        let length = self.write_section_head(&mut writer).map_or(0, |()| writer.position());
        self.keyframe = Keyframe {
            number: self.keyframe.number.wrapping_add(1),
            is_open: true,
            unsaved_count: self.count(),
            next_cell: 0,
            buffer,
            length,
        };
    }

    /// Writes the entity in `cell`, if a keyframe still lacks it. Call this before changing it.
    #[inline]
    pub(super) fn save_for_keyframe(&mut self, cell: u32) {
        if self.keyframe.unsaved_count > 0 {
            self.save_unless_saved(cell);
        }
    }

    fn save_unless_saved(&mut self, cell: u32) {
        let number = self.keyframe.number;
        if std::mem::replace(&mut self.cells.entity_mut(cell).saved_keyframe, number) == number {
            return;
        }
        let is_near = self.is_near(cell);
        self.keyframe.unsaved_count -= 1;
        self.keyframe.append(|writer| {
            write_track(writer, self.cells.entity(cell), self.cells.motion(cell), is_near)
        });
    }

    /// Writes the entities that the next frame will move, to spare that frame the work.
    pub(crate) fn save_next_frames_entities(&mut self) {
        for index in self.slice() {
            self.save_for_keyframe(self.members[index].cell);
        }
        for index in 0..self.near.len() {
            self.save_for_keyframe(self.near[index].cell);
        }
    }

    /// Writes a slice of the keyframe.
    pub(crate) fn continue_keyframe(&mut self) {
        let start = self.keyframe.next_cell;
        self.keyframe.next_cell = self.cells.used_count().min(start + CELLS_PER_SLICE);
        for cell in start..self.keyframe.next_cell {
            if !self.frame_rows.is_removed(cell) {
                self.save_for_keyframe(cell);
            }
        }
    }

    /// Takes what has been written of a keyframe, if there is anything new.
    pub(crate) fn take_keyframe_part(&mut self) -> Option<KeyframePart<'_>> {
        let keyframe = &mut self.keyframe;
        let is_last = keyframe.unsaved_count == 0;
        if !keyframe.is_open || keyframe.length == 0 && !is_last {
            return None;
        }
        keyframe.is_open = !is_last;
        Some(KeyframePart {
            bytes: &keyframe.buffer[..std::mem::take(&mut keyframe.length)],
            is_last,
        })
    }
}
