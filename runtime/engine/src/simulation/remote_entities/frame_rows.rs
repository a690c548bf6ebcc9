//! The remote entities as frames show them, and how far each frame block is up to date. Nothing here
//! changes what is simulated.
//!
//! When an entity leaves, every later row must move up, in every block. If those are many, the entity
//! keeps its row for a while, flagged as removed. If they are very many, some spare blocks are first
//! written in the closed-up order, and the frames then change over to those.

use std::ops::Range;

use ironbird_bus::FrameWriter;
use ironbird_world::entity::EntityState;

use super::FRAME_VALUES;
use super::cells::Cells;
use super::change_log::{Change, ChangeLog, Part};
use super::entity::Properties;
use super::row_order::RowOrder;

/// Writing a whole row takes about as long as copying this many changes.
const CHANGES_PER_ROW: usize = 3;

/// One of the two orders of the rows.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Order {
    /// The order that frames have now.
    #[default]
    Shown,
    /// The order that they will have once the holes have been closed.
    ClosedUp,
}

/// What a frame block holds.
#[derive(Clone, Copy, Default)]
struct BlockContents {
    order: Order,
    /// The rows before this one are right, apart from the changes that have not been copied.
    valid_rows: usize,
    /// The number of the first change that has not been copied.
    next_change: u64,
}

pub(super) struct FrameRows {
    shown: RowOrder,
    closed_up: RowOrder,
    /// While `closed_up` is being prepared, this is the first row in which the orders differ.
    closing_from: Option<usize>,
    /// The cells that `shown` has and `closed_up` lacks.
    leaving_cells: Vec<u32>,
    /// For each cell, whether its entity has left.
    removed: Vec<bool>,
    changes: ChangeLog,
    blocks: Vec<BlockContents>,
}

impl FrameRows {
    /// There is one block until [`Self::forget_blocks`] says otherwise.
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            shown: RowOrder::new(capacity),
            closed_up: RowOrder::new(capacity),
            closing_from: None,
            leaving_cells: Vec::with_capacity(capacity),
            removed: vec![false; capacity],
            changes: ChangeLog::new(capacity),
            blocks: vec![BlockContents::default()],
        }
    }

    /// From now on there are `block_count` blocks, of which none holds anything.
    pub(super) fn forget_blocks(&mut self, block_count: usize) {
        self.blocks.clear();
        self.blocks.resize(block_count, BlockContents::default());
    }

    /// How many rows a frame has, including those of entities that have left.
    pub(super) fn count(&self) -> usize {
        self.shown.cells().len()
    }

    pub(super) fn is_removed(&self, cell: u32) -> bool {
        self.removed[cell as usize]
    }

    pub(super) fn push(&mut self, cell: u32) {
        self.removed[cell as usize] = false;
        self.shown.push(cell);
        if self.is_closing_up() {
            self.closed_up.push(cell);
        }
    }

    pub(super) fn note_change(&mut self, cell: u32, part: Part) {
        self.changes.push(Change { cell, part });
    }

    pub(super) fn note_removal(&mut self, cell: u32) {
        self.removed[cell as usize] = true;
        self.note_change(cell, Part::All);
        self.shown.note_hole(cell);
        if self.is_closing_up() {
            self.closed_up.note_hole(cell);
        }
    }

    /// How many rows closing up would go through. It is `None` if there is no hole.
    pub(super) fn rows_to_close_up(&self) -> Option<usize> {
        Some(self.count() - self.shown.first_hole()?)
    }

    /// Whether blocks can be written in the order [`Order::ClosedUp`].
    pub(super) fn is_closing_up(&self) -> bool {
        self.closing_from.is_some()
    }

    /// Works out the order [`Order::ClosedUp`].
    pub(super) fn begin_closing_up(&mut self) {
        self.closed_up.copy_from(&self.shown);
        let first_row =
            self.closed_up.close_up(&self.removed, |cell| self.leaving_cells.push(cell));
        self.closing_from = Some(first_row);
    }

    /// Makes that order the one that is shown, if there is one.
    pub(super) fn finish_closing_up(&mut self, cells: &mut Cells) {
        let Some(first_row) = self.closing_from.take() else { return };
        std::mem::swap(&mut self.shown, &mut self.closed_up);
        for block in &mut self.blocks {
            if std::mem::take(&mut block.order) == Order::Shown {
                block.valid_rows = block.valid_rows.min(first_row);
            }
        }
        for cell in self.leaving_cells.drain(..) {
            cells.give_back(cell);
        }
    }

    /// Closes every hole now, whatever that leaves to be written.
    pub(super) fn close_up(&mut self, cells: &mut Cells) {
        self.finish_closing_up(cells);
        if self.shown.first_hole().is_none() {
            return;
        }
        let first_row = self.shown.close_up(&self.removed, |cell| cells.give_back(cell));
        for block in &mut self.blocks {
            block.valid_rows = block.valid_rows.min(first_row);
        }
    }

    fn rows_in(&self, order: Order) -> &RowOrder {
        match order {
            Order::Shown => &self.shown,
            Order::ClosedUp => &self.closed_up,
        }
    }

    /// What of a block's contents is worth keeping, if the block is to have the rows in `order`.
    fn usable_contents(&self, block: usize, order: Order) -> BlockContents {
        let mut contents = self.blocks[block];
        if contents.order != order {
            contents.order = order;
            contents.valid_rows = contents.valid_rows.min(self.closing_from.unwrap_or(0));
        }
        let change_count = (self.changes.count() - contents.next_change) as usize;
        if !self.changes.reaches_back_to(contents.next_change)
            || change_count > contents.valid_rows * CHANGES_PER_ROW
        {
            contents.valid_rows = 0;
            contents.next_change = self.changes.count();
        }
        contents
    }

    /// How much work it would be to bring a block up to date, as a number of changes.
    pub(super) fn backlog(&self, block: usize, order: Order) -> usize {
        let contents = self.usable_contents(block, order);
        let missing_rows = self.rows_in(order).cells().len() - contents.valid_rows;
        (self.changes.count() - contents.next_change) as usize + missing_rows * CHANGES_PER_ROW
    }

    /// Does up to `max_work` of the [`Self::backlog`] of the frame's block, whose last entities and
    /// values are the rows'.
    pub(super) fn write(
        &mut self,
        frame: &mut FrameWriter<'_>,
        order: Order,
        cells: &Cells,
        max_work: usize,
    ) {
        let mut contents = self.usable_contents(frame.block, order);
        let first_record = frame.entities.len() - self.count();
        let mut target = RowWriter {
            first_value: frame.values.len() - self.count() * FRAME_VALUES,
            records: &mut frame.entities[first_record..],
            values: frame.values,
            cells,
        };
        let rows = self.rows_in(order);

        let change_count = ((self.changes.count() - contents.next_change) as usize).min(max_work);
        for number in contents.next_change..contents.next_change + change_count as u64 {
            let Change { cell, part } = self.changes.get(number);
            if let Some(row) = rows.row_of(cell).filter(|&row| row < contents.valid_rows) {
                target.write(row, cell, part);
            }
        }
        contents.next_change += change_count as u64;

        let missing_cells = &rows.cells()[contents.valid_rows..];
        for &cell in missing_cells.iter().take((max_work - change_count) / CHANGES_PER_ROW) {
            target.write(contents.valid_rows, cell, Part::All);
            contents.valid_rows += 1;
        }
        self.blocks[frame.block] = contents;
    }
}

/// Copies from cells into the rows of one block.
struct RowWriter<'a> {
    records: &'a mut [EntityState],
    /// All the frame's values, of which the rows' begin at `first_value`.
    values: &'a mut [f64],
    first_value: usize,
    cells: &'a Cells,
}

impl RowWriter<'_> {
    fn values_of(&self, row: usize) -> Range<usize> {
        let start = self.first_value + row * FRAME_VALUES;
        start..start + Properties::COUNT
    }

    fn write(&mut self, row: usize, cell: u32, part: Part) {
        match part {
            Part::Motion => self.cells.motion(cell).write_to(&mut self.records[row]),
            Part::Values => {
                let values = self.values_of(row);
                self.values[values].copy_from_slice(self.cells.entity(cell).properties.as_array());
            }
            Part::All => {
                let entity = self.cells.entity(cell);
                let values = self.values_of(row);
                self.records[row] =
                    EntityState { first_value: values.start as u32, ..entity.record };
                self.values[values.end] = entity.identity().to_frame_value();
                self.write(row, cell, Part::Motion);
                self.write(row, cell, Part::Values);
            }
        }
    }
}
