//! Remembers when each row of the frame last changed, so that only those rows need be copied into a
//! frame block that was written some frames ago.

/// The stamps of this many rows are compared at once, which the compiler vectorises.
const ROWS_PER_CHUNK: usize = 32;

/// The parts of a row that are copied apart from one another.
#[derive(Clone, Copy)]
pub(super) enum RowPart {
    Record,
    Values,
    Motion,
}

pub(super) struct ChangeLog {
    /// For each [`RowPart`] and each row, the low bits of `frames_written` when it last changed.
    stamps: [Vec<u16>; 3],
    frames_written: u64,
}

impl ChangeLog {
    pub(super) fn new(capacity: usize) -> Self {
        Self { stamps: std::array::from_fn(|_| vec![0; capacity]), frames_written: 0 }
    }

    pub(super) fn frames_written(&self) -> u64 {
        self.frames_written
    }

    pub(super) fn count_frame(&mut self) {
        self.frames_written += 1;
    }

    pub(super) fn mark(&mut self, row: usize, part: RowPart) {
        self.stamps[part as usize][row] = self.frames_written as u16;
    }

    /// Marks every part of these rows.
    pub(super) fn mark_rows(&mut self, rows: std::ops::Range<usize>) {
        for stamps in &mut self.stamps {
            stamps[rows.clone()].fill(self.frames_written as u16);
        }
    }

    /// Calls `visit` with each of the first `row_count` rows whose `part` has changed within the last
    /// `age` frames. Stamps wrap, so now and then it visits a row that has not.
    pub(super) fn visit_changed(
        &self,
        part: RowPart,
        row_count: usize,
        age: u64,
        mut visit: impl FnMut(usize),
    ) {
        let now = self.frames_written as u16;
        let max_stamp_age = age.saturating_sub(1).try_into().unwrap_or(u16::MAX);
        let is_changed = |stamp: u16| now.wrapping_sub(stamp) <= max_stamp_age;
        for (chunk_index, chunk) in
            self.stamps[part as usize][..row_count].chunks(ROWS_PER_CHUNK).enumerate()
        {
            // `any` would stop at the first match, and so would not be vectorised.
            if !chunk.iter().fold(false, |any, &stamp| any | is_changed(stamp)) {
                continue;
            }
            for (offset, &stamp) in chunk.iter().enumerate() {
                if is_changed(stamp) {
                    visit(chunk_index * ROWS_PER_CHUNK + offset);
                }
            }
        }
    }
}
