//! Finds from the first rows of a drone's file where its numbers start, and what its columns are.

use csv::StringRecord;

use super::columns::{Columns, DecimalMark, parse_number, standard_header};

/// The header or the numbers must start after at most this many rows of titles.
pub(super) const MAX_TITLE_ROWS: usize = 20;
const AXES: usize = 3;
/// The words that other programs have for the axes of a position.
const AXIS_WORDS: [&str; 14] = [
    "x",
    "y",
    "z",
    "north",
    "east",
    "up",
    "down",
    "height",
    "altitude",
    "alt",
    "latitude",
    "lat",
    "longitude",
    "lon",
];

/// Why a row is wrong, and where it starts in the file.
pub(super) struct RowError {
    pub(super) byte_offset: usize,
    pub(super) reason: String,
}

impl RowError {
    pub(super) fn new(row: &StringRecord, reason: String) -> Self {
        let byte_offset = row.position().map_or(0, |position| position.byte() as usize);
        Self { byte_offset, reason }
    }
}

/// Counts the cells of a row, without the empty ones at its end.
pub(super) fn cell_count(row: &StringRecord) -> usize {
    let trailing_blanks = row.iter().rev().take_while(|cell| cell.trim().is_empty()).count();
    row.len() - trailing_blanks
}

fn is_row_of_numbers(row: &StringRecord) -> bool {
    let count = cell_count(row);
    count >= AXES
        && row
            .iter()
            .take(count)
            .all(|cell| parse_number(cell, DecimalMark::PointOrComma).is_some())
}

/// Whether a row has a cell, or a word, for each axis of a position.
fn could_be_a_header(row: &StringRecord) -> bool {
    let filled_cells = row.iter().filter(|cell| !cell.trim().is_empty());
    let words = row.iter().flat_map(|cell| cell.split(|c: char| !c.is_alphabetic()));
    let axis_words = words.filter(|word| AXIS_WORDS.contains(&word.to_lowercase().as_str()));
    filled_cells.count() >= AXES || axis_words.count() >= AXES
}

fn error_with_columns(row: &StringRecord, reason: &str) -> RowError {
    RowError::new(row, format!("{reason}; the columns are {}", standard_header()))
}

/// What the first rows of a file say of the rest.
pub(super) struct Layout {
    pub(super) columns: Columns,
    /// How many cells the header has, or else the first row of numbers.
    pub(super) cell_count: usize,
    /// How many rows come before the numbers.
    pub(super) leading_rows: usize,
}

impl Layout {
    /// Returns `None` if there is neither a header nor a row of numbers. `first_rows` has no blank
    /// rows.
    pub(super) fn detect(first_rows: &[StringRecord]) -> Result<Option<Self>, RowError> {
        for (index, row) in first_rows.iter().enumerate() {
            let Ok(Some(columns)) = Columns::from_header(row) else { continue };
            let header_cells = cell_count(row);
            for earlier in &first_rows[..index] {
                if is_row_of_numbers(earlier) && cell_count(earlier) == header_cells {
                    let reason = "it is a row of numbers above the header".into();
                    return Err(RowError::new(earlier, reason));
                }
            }
            return Ok(Some(Self { columns, cell_count: header_cells, leading_rows: index + 1 }));
        }
        Self::detect_without_header(first_rows)
    }

    fn detect_without_header(first_rows: &[StringRecord]) -> Result<Option<Self>, RowError> {
        let leading_rows =
            first_rows.iter().position(is_row_of_numbers).unwrap_or(first_rows.len());
        let titles = &first_rows[..leading_rows];
        // A row that could be a header is never skipped as a title, or its columns would be
        // guessed.
        for row in titles {
            Columns::from_header(row).map_err(|reason| RowError::new(row, reason))?;
        }
        if let Some(row) = titles.iter().rfind(|row| could_be_a_header(row)) {
            let reason = "it is neither a header that is understood nor a row of numbers";
            return Err(error_with_columns(row, reason));
        }

        let Some(row) = first_rows.get(leading_rows) else {
            if titles.len() > MAX_TITLE_ROWS
                && let Some(last) = titles.last()
            {
                let reason = "there is still no header, and no row of numbers";
                return Err(error_with_columns(last, reason));
            }
            return Ok(None);
        };
        let cell_count = cell_count(row);
        let Some(columns) = Columns::without_header(cell_count) else {
            return Err(error_with_columns(
                row,
                &format!("it has {cell_count} cells and no header"),
            ));
        };
        Ok(Some(Self { columns, cell_count, leading_rows }))
    }
}
