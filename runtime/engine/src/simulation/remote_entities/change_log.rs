//! The recent changes to the remote entities, so that only those need be copied into a frame block
//! that was written some frames ago.

/// A block that is further behind than this is written afresh.
const MAX_CHANGES: usize = 1 << 16;

/// The parts of an entity that are copied apart from one another.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Motion,
    Values,
    /// The record, with the motion and the values.
    All,
}

#[derive(Clone, Copy)]
pub(super) struct Change {
    pub(super) cell: u32,
    pub(super) part: Part,
}

pub(super) struct ChangeLog {
    /// A ring, whose length is a power of two.
    changes: Box<[Change]>,
    count: u64,
}

impl ChangeLog {
    pub(super) fn new(max_entities: usize) -> Self {
        let length = (4 * max_entities).next_power_of_two().min(MAX_CHANGES);
        Self { changes: vec![Change { cell: 0, part: Part::All }; length].into(), count: 0 }
    }

    /// How many changes there have been, which is the number of the next.
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn push(&mut self, change: Change) {
        self.changes[self.count as usize & (self.changes.len() - 1)] = change;
        self.count += 1;
    }

    /// Whether the log still has every change from `number` on.
    pub(super) fn reaches_back_to(&self, number: u64) -> bool {
        self.count - number <= self.changes.len() as u64
    }

    pub(super) fn get(&self, number: u64) -> Change {
        self.changes[number as usize & (self.changes.len() - 1)]
    }
}
