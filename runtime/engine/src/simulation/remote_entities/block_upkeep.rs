//! Keeps spare frame blocks up to date between frames, so that a frame has only its own changes to
//! write, whichever blocks the readers are keeping.

use ironbird_bus::Backend;

use super::RemoteEntities;
use super::frame_rows::Order;

/// One slice copies this many changes, which takes some 20 µs.
const SLICE_WORK: usize = 512;
/// A block can be written afresh between two frames if it has no more rows than this. With more, some
/// standby blocks are kept up to date, for when a reader takes the block that was to be next.
const MAX_ROWS_WITHOUT_STANDBY: usize = 2048;
/// There is one for each block that readers have had at once, within these limits.
pub(super) const MIN_STANDBY_BLOCKS: usize = 3;
const MAX_STANDBY_BLOCKS: usize = 6;
/// The newest two frames are busy even with no reader.
const NEWEST_BLOCKS: usize = 2;
/// Rows are closed up at most once in a frame for each so many of them. That bounds the work when
/// entities keep leaving.
const ROWS_CLOSED_UP_PER_FRAME: usize = 128;

/// A set of frame blocks.
#[derive(Clone, Copy, Default)]
struct BlockSet(u128);

impl BlockSet {
    fn insert(&mut self, block: usize) {
        self.0 |= 1 << block;
    }

    fn contains(self, block: usize) -> bool {
        self.0 & 1 << block != 0
    }
}

impl RemoteEntities {
    /// How many spare blocks the upkeep can use.
    pub(crate) fn wanted_spare_blocks(&self) -> usize {
        let closed_up_blocks =
            if self.frame_rows.is_closing_up() { self.closed_up_blocks() } else { 0 };
        1 + self.standby_blocks + closed_up_blocks
    }

    /// Before many rows are closed up, this many blocks are written in the new order. That is enough for
    /// the frames to go round, and for the standby blocks.
    fn closed_up_blocks(&self) -> usize {
        NEWEST_BLOCKS + 1 + self.standby_blocks
    }

    /// Works on the standby blocks for as long as it `has_time`.
    pub(crate) fn keep_standby_blocks(
        &mut self,
        backend: &mut Backend,
        has_time: impl Fn() -> bool,
    ) {
        if self.frame_rows.count() <= MAX_ROWS_WITHOUT_STANDBY {
            return;
        }
        let read_blocks = backend.busy_block_count().saturating_sub(NEWEST_BLOCKS);
        self.standby_blocks = read_blocks.clamp(self.standby_blocks, MAX_STANDBY_BLOCKS);

        // The best block is the next frame's own.
        let mut taken = BlockSet::default();
        self.take_best_block(backend, Order::Shown, &mut taken);
        for _ in 0..self.standby_blocks {
            if let Some(block) = self.take_best_block(backend, Order::Shown, &mut taken) {
                self.update_block(backend, block, Order::Shown, &has_time);
            }
        }
    }

    /// Closes up the rows, or goes on preparing for that for as long as it `has_time`. Call
    /// [`Self::prepare_next_block`] afterwards.
    pub(crate) fn work_on_closing_up(
        &mut self,
        backend: &mut Backend,
        has_time: impl Fn() -> bool,
    ) {
        self.begin_closing_up_if_due();
        if !self.frame_rows.is_closing_up() {
            return;
        }
        // These are the next frame's own block and the standby blocks.
        let mut taken = BlockSet::default();
        for _ in 0..=self.standby_blocks {
            self.take_best_block(backend, Order::Shown, &mut taken);
        }
        let are_all_ready = (0..self.closed_up_blocks()).all(|_| {
            match self.take_best_block(backend, Order::ClosedUp, &mut taken) {
                Some(block) => self.update_block(backend, block, Order::ClosedUp, &has_time),
                None => {
                    !backend.has_blocks_without_memory(self.frame_rows.count()) || self.is_limited()
                }
            }
        });
        if are_all_ready {
            self.frame_rows.finish_closing_up(&mut self.cells);
            self.closed_up_frame = self.frame;
        }
    }

    /// Chooses the next frame's block, and works on it for as long as it `has_time`.
    pub(crate) fn prepare_next_block(
        &mut self,
        backend: &mut Backend,
        has_time: impl Fn() -> bool,
    ) {
        if self.frame_rows.count() > 0
            && let Some(block) =
                self.take_best_block(backend, Order::Shown, &mut BlockSet::default())
        {
            backend.prefer_block(block);
            self.update_block(backend, block, Order::Shown, has_time);
        }
    }

    fn begin_closing_up_if_due(&mut self) {
        let Some(row_count) = self.frame_rows.rows_to_close_up() else { return };
        let frames_since = self.frame.saturating_sub(self.closed_up_frame) as usize;
        let is_due = frames_since >= row_count / ROWS_CLOSED_UP_PER_FRAME || self.is_nearly_full();
        if self.frame_rows.is_closing_up() || !is_due {
            return;
        }
        if row_count <= MAX_ROWS_WITHOUT_STANDBY {
            self.frame_rows.close_up(&mut self.cells);
            self.closed_up_frame = self.frame;
        } else {
            self.frame_rows.begin_closing_up();
        }
    }

    /// The spare block that has the least backlog, among those that are not yet `taken`.
    fn take_best_block(
        &self,
        backend: &Backend,
        order: Order,
        taken: &mut BlockSet,
    ) -> Option<usize> {
        let spare_blocks = backend.spare_blocks(self.frame_rows.count());
        let best = spare_blocks
            .filter(|&block| !taken.contains(block))
            .min_by_key(|&block| self.frame_rows.backlog(block, order))?;
        taken.insert(best);
        Some(best)
    }

    /// Does one slice of a block's backlog, and more for as long as it `has_time`. Returns whether the
    /// block is then up to date.
    fn update_block(
        &mut self,
        backend: &mut Backend,
        block: usize,
        order: Order,
        has_time: impl Fn() -> bool,
    ) -> bool {
        let rows = &mut self.frame_rows;
        backend.prepare_block(block, rows.count(), |mut frame| {
            rows.write(&mut frame, order, &self.cells, SLICE_WORK);
            while rows.backlog(block, order) > 0 && has_time() {
                rows.write(&mut frame, order, &self.cells, SLICE_WORK);
            }
        });
        rows.backlog(block, order) == 0
    }
}
