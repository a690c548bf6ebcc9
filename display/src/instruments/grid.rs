//! Lays out the dials of an instrument channel in rows and columns.

use glam::{DVec2, dvec2};

/// The first dials keep this block, which is the usual layout of the six flight instruments.
const BLOCK_COLUMNS: usize = 3;
const BLOCK_ROWS: usize = 2;
/// The radius of a dial over the distance between two centres, which leaves a gap between dials.
const RADIUS_PER_PITCH: f64 = 0.475;

/// Where some dials of one size go.
pub(super) struct Grid {
    pub(super) centres: Vec<DVec2>,
    pub(super) radius: f64,
}

impl Grid {
    /// Lays out `count` dials between two corners, as large as they can be. The first six keep
    /// their three columns and two rows, and the rest go beside or below them.
    pub(super) fn fill(count: usize, top_left: DVec2, bottom_right: DVec2) -> Self {
        let room = (bottom_right - top_left).abs();
        let shape =
            |columns: usize| dvec2(columns as f64, count.div_ceil(columns).max(BLOCK_ROWS) as f64);
        let pitch = |columns: usize| (room / shape(columns)).min_element();
        // Of equal candidates `max_by` takes the last, which here has the fewest columns.
        let candidates = (BLOCK_COLUMNS..=count).rev();
        let columns = candidates
            .max_by(|&one, &other| pitch(one).total_cmp(&pitch(other)))
            .unwrap_or(BLOCK_COLUMNS);

        let mut centres = Vec::new();
        let mut outside_block = Vec::new();
        for row in 0..count.div_ceil(columns).max(BLOCK_ROWS) {
            for column in 0..columns {
                let cells_from_middle =
                    dvec2(column as f64, row as f64) + 0.5 - shape(columns) / 2.0;
                let centre = top_left.midpoint(bottom_right)
                    + cells_from_middle * dvec2(1.0, -1.0) * pitch(columns);
                if column < BLOCK_COLUMNS && row < BLOCK_ROWS {
                    centres.push(centre);
                } else {
                    outside_block.push(centre);
                }
            }
        }
        centres.append(&mut outside_block);
        centres.truncate(count);
        Self { centres, radius: pitch(columns) * RADIUS_PER_PITCH }
    }

    /// Lays out `count` dials in a row along the bottom, which ends at the right edge. `corner` is
    /// the top right corner of the rendered frame.
    pub(super) fn bottom_row(count: usize, radius: f64, corner: DVec2) -> Self {
        let centre = |from_right: usize| {
            dvec2(corner.x - radius * (1.1 + 2.1 * from_right as f64), 1.1 * radius - corner.y)
        };
        Self { centres: (0..count).rev().map(centre).collect(), radius }
    }
}
