//! The columns of a drone's file: how a header names them, and how a row's cells become a keyframe.

use csv::StringRecord;
use ironbird_world::show::Keyframe;

const MAX_TIME_MS: f64 = 7_200_000.0;
const MAX_DISTANCE_M: f64 = 10_000.0;
/// An error quotes this much of a cell.
const MAX_QUOTED_BYTES: usize = 40;
/// A row that names this many of the columns is meant as the header.
const MIN_NAMED_COLUMNS: usize = 3;

struct ColumnKind {
    /// What Skybrush writes in the header.
    title: &'static str,
    /// The first words by which a header may name the column.
    names: &'static [&'static str],
    /// The units that may follow the name. A colour has none, and anything may follow its name.
    units: &'static [&'static str],
}

const COLUMNS: [ColumnKind; 7] = [
    ColumnKind {
        title: "Time [msec]",
        names: &["time", "t"],
        units: &["msec", "ms", "milliseconds"],
    },
    ColumnKind { title: "x [m]", names: &["x"], units: &["m"] },
    ColumnKind { title: "y [m]", names: &["y"], units: &["m"] },
    ColumnKind { title: "z [m]", names: &["z"], units: &["m"] },
    ColumnKind { title: "Red", names: &["red", "r"], units: &[] },
    ColumnKind { title: "Green", names: &["green", "g"], units: &[] },
    ColumnKind { title: "Blue", names: &["blue", "b"], units: &[] },
];

// These are indices into `COLUMNS`. The columns before `RED` are required.
const TIME: usize = 0;
const X: usize = 1;
const Y: usize = 2;
const Z: usize = 3;
const RED: usize = 4;
const GREEN: usize = 5;
const BLUE: usize = 6;

/// The header as Skybrush writes it.
pub(super) fn standard_header() -> String {
    COLUMNS.map(|column| column.title).join(",")
}

/// The characters that may be a number's decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DecimalMark {
    Point,
    PointOrComma,
}

pub(super) fn parse_number(cell: &str, decimal_mark: DecimalMark) -> Option<f64> {
    // Nearly every cell is a plain number, which needs no trimming and no copy.
    if let Ok(number) = cell.parse() {
        return Some(number);
    }
    match decimal_mark {
        DecimalMark::Point => cell.trim().parse().ok(),
        DecimalMark::PointOrComma => cell.trim().replacen(',', ".", 1).parse().ok(),
    }
}

fn lowercase_words(cell: &str) -> Vec<String> {
    cell.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// Which cell of a row holds each column.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    cell_indices: [usize; COLUMNS.len()],
    /// A file may leave the colours out, and the light is then white.
    has_colour: bool,
}

impl Columns {
    /// The columns of a file that has no header, if its rows may have this many cells. An eighth
    /// cell is ignored.
    pub(super) fn without_header(cell_count: usize) -> Option<Self> {
        let columns =
            Self { cell_indices: [TIME, X, Y, Z, RED, GREEN, BLUE], has_colour: cell_count > RED };
        matches!(cell_count, 4 | 7 | 8).then_some(columns)
    }

    /// Reads a header. It returns `None` for a row that is not meant as the header, and an error
    /// for a header that is wrong.
    pub(super) fn from_header(row: &StringRecord) -> Result<Option<Self>, String> {
        let cells: Vec<_> = row.iter().map(lowercase_words).collect();
        let found = COLUMNS.map(|column| {
            cells.iter().position(|words| {
                words.first().is_some_and(|first| column.names.contains(&first.as_str()))
            })
        });
        if found.iter().flatten().count() < MIN_NAMED_COLUMNS {
            return Ok(None);
        }
        let has_colour = found[RED..].iter().any(Option::is_some);
        let mut cell_indices = [0; COLUMNS.len()];
        for (column, kind) in COLUMNS.iter().enumerate() {
            let is_colour = column >= RED;
            if is_colour && !has_colour {
                break;
            }
            let Some(cell_index) = found[column] else {
                return Err(format!("the header lacks the column `{}`", kind.title));
            };
            if !is_colour
                && let Some(unit) = cells[cell_index].get(1)
                && !kind.units.contains(&unit.as_str())
            {
                let cell = row[cell_index].escape_debug();
                return Err(format!("the column `{cell}` is not in the unit of `{}`", kind.title));
            }
            cell_indices[column] = cell_index;
        }
        Ok(Some(Self { cell_indices, has_colour }))
    }

    fn cell<'a>(&self, row: &'a StringRecord, column: usize) -> &'a str {
        row.get(self.cell_indices[column]).unwrap_or("")
    }

    pub(super) fn time_cell<'a>(&self, row: &'a StringRecord) -> &'a str {
        self.cell(row, TIME)
    }

    /// The cells of a row that its keyframe is read from.
    pub(super) fn used_cells<'a>(&self, row: &'a StringRecord) -> impl Iterator<Item = &'a str> {
        let count = if self.has_colour { COLUMNS.len() } else { RED };
        (0..count).map(move |column| self.cell(row, column))
    }

    pub(super) fn read_keyframe(
        &self,
        row: &StringRecord,
        decimal_mark: DecimalMark,
    ) -> Result<Keyframe, String> {
        let number = |column: usize, min, max| {
            read_cell(self.cell(row, column), column, min, max, decimal_mark)
        };
        let coordinate_m =
            |column| number(column, -MAX_DISTANCE_M, MAX_DISTANCE_M).map(|metres| metres as f32);
        let colour = |column| number(column, 0.0, 255.0).map(|level| (level + 0.5) as u8);
        let time_ms = (number(TIME, 0.0, MAX_TIME_MS)? + 0.5) as u32;
        let position_m = [coordinate_m(X)?, coordinate_m(Y)?, coordinate_m(Z)?];
        let light = if self.has_colour {
            [colour(RED)?, colour(GREEN)?, colour(BLUE)?]
        } else {
            [u8::MAX; 3]
        };
        Ok(Keyframe { time_ms, position_m, light })
    }
}

fn read_cell(
    cell: &str,
    column: usize,
    min: f64,
    max: f64,
    decimal_mark: DecimalMark,
) -> Result<f64, String> {
    let number = parse_number(cell, decimal_mark);
    if let Some(number) = number
        && (min..=max).contains(&number)
    {
        return Ok(number);
    }
    let title = COLUMNS[column].title;
    let quoted = cell[..cell.floor_char_boundary(MAX_QUOTED_BYTES)].escape_debug();
    Err(match number {
        Some(number) if number.is_finite() => {
            format!("`{title}` is {quoted}, and must be from {min} to {max}")
        }
        None if cell.trim().is_empty() => format!("`{title}` is missing"),
        None if cell.contains(',') => format!(
            "`{title}` is `{quoted}`; save it with a decimal point, and no mark between thousands"
        ),
        _ => format!("`{title}` is `{quoted}`, which is not a finite number"),
    })
}
