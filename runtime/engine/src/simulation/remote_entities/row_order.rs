//! The order of the remote entities in a frame. An entity's *row* is its place in that order.

/// The row of a cell that has none.
const NO_ROW: u32 = u32::MAX;

pub(super) struct RowOrder {
    /// The cell of each row. The entities' ids rise with their rows.
    cells: Vec<u32>,
    /// The row of each cell that has been used.
    rows: Vec<u32>,
    /// The first row whose entity has left.
    first_hole: Option<usize>,
}

impl RowOrder {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            cells: Vec::with_capacity(capacity),
            rows: Vec::with_capacity(capacity),
            first_hole: None,
        }
    }

    pub(super) fn cells(&self) -> &[u32] {
        &self.cells
    }

    pub(super) fn row_of(&self, cell: u32) -> Option<usize> {
        let row = *self.rows.get(cell as usize)?;
        if row == NO_ROW { None } else { Some(row as usize) }
    }

    pub(super) fn first_hole(&self) -> Option<usize> {
        self.first_hole
    }

    /// Becomes the same as `other`, without allocating.
    pub(super) fn copy_from(&mut self, other: &Self) {
        self.cells.clone_from(&other.cells);
        self.rows.clone_from(&other.rows);
        self.first_hole = other.first_hole;
    }

    pub(super) fn push(&mut self, cell: u32) {
        if self.rows.len() <= cell as usize {
            self.rows.resize(cell as usize + 1, NO_ROW);
        }
        self.rows[cell as usize] = self.cells.len() as u32;
        self.cells.push(cell);
    }

    /// Notes that the entity in `cell` has left. It keeps its row until [`Self::close_up`].
    pub(super) fn note_hole(&mut self, cell: u32) {
        if let Some(row) = self.row_of(cell) {
            self.first_hole = Some(self.first_hole.map_or(row, |first| first.min(row)));
        }
    }

    /// Takes out the rows whose cells are `removed`, and gives those cells to `on_dropped`. Returns the
    /// first row that has changed.
    pub(super) fn close_up(&mut self, removed: &[bool], mut on_dropped: impl FnMut(u32)) -> usize {
        let first_hole = self.first_hole.take().unwrap_or(self.cells.len());
        let mut next_row = first_hole;
        for old_row in first_hole..self.cells.len() {
            let cell = self.cells[old_row];
            if removed[cell as usize] {
                self.rows[cell as usize] = NO_ROW;
                on_dropped(cell);
            } else {
                self.cells[next_row] = cell;
                self.rows[cell as usize] = next_row as u32;
                next_row += 1;
            }
        }
        self.cells.truncate(next_row);
        first_hole
    }
}
