//! Reads and writes the rows of one drone's file.

use std::io::{self, Write};

use csv::StringRecord;
use ironbird_world::show::Keyframe;

use super::columns::{Columns, DecimalMark, standard_header};
use super::layout::{Layout, MAX_TITLE_ROWS, RowError, cell_count};
use ironbird_world::text_file::decode_leniently;

/// The delimiter is found from this much of a file.
const DELIMITER_SAMPLE_BYTES: usize = 1 << 16;

/// A spreadsheet that has the comma for its decimal mark saves with semicolons.
fn detect_delimiter(text: &str) -> u8 {
    let count =
        |wanted| text.bytes().take(DELIMITER_SAMPLE_BYTES).filter(|&byte| byte == wanted).count();
    [b';', b'\t'].into_iter().find(|&other| 2 * count(other) > count(b',')).unwrap_or(b',')
}

/// Refuses numbers that may have a mark between their thousands. Where a comma may be the decimal
/// mark, a point may be such a mark, and would otherwise be read as a decimal one.
#[derive(Default)]
struct ThousandsCheck {
    has_comma: bool,
    has_point: bool,
    has_unmarked_time: bool,
    /// Some time looks like `12.000`.
    has_grouped_time: bool,
}

impl ThousandsCheck {
    fn check_row(&mut self, row: &StringRecord, columns: &Columns) -> Result<(), &'static str> {
        for cell in columns.used_cells(row) {
            self.has_comma |= cell.contains(',');
            self.has_point |= cell.contains('.');
        }
        match columns.time_cell(row).trim().split_once(['.', ',']) {
            Some((before, after)) => {
                self.has_grouped_time |=
                    (1..=3).contains(&before.len()) && before != "0" && after.len() == 3
            }
            None => self.has_unmarked_time = true,
        }
        if self.has_comma && self.has_point {
            return Err(
                "the numbers have both commas and points, so one of those may stand between thousands; save them with no such mark",
            );
        }
        if self.has_unmarked_time && self.has_grouped_time {
            return Err(
                "a time has a mark before its last three digits, which may stand between thousands; save times as whole milliseconds, with no such mark",
            );
        }
        Ok(())
    }
}

/// Collects the keyframes of the rows of numbers.
struct KeyframeCollector {
    layout: Layout,
    decimal_mark: DecimalMark,
    thousands: ThousandsCheck,
    keyframes: Vec<Keyframe>,
}

impl KeyframeCollector {
    fn add_row(&mut self, row: &StringRecord) -> Result<(), String> {
        let cells = cell_count(row);
        if cells == 0 {
            return Ok(());
        }
        if cells > self.layout.cell_count {
            return Err(format!(
                "it has {cells} cells, and the first row has {}; is a comma used as the decimal point?",
                self.layout.cell_count
            ));
        }
        if self.decimal_mark == DecimalMark::PointOrComma {
            self.thousands.check_row(row, &self.layout.columns)?;
        }
        let keyframe = self.layout.columns.read_keyframe(row, self.decimal_mark)?;
        if let Some(last) = self.keyframes.last() {
            if *last == keyframe {
                return Ok(());
            }
            check_time_advances(last.time_ms, keyframe.time_ms)?;
        }
        self.keyframes.push(keyframe);
        Ok(())
    }
}

fn check_time_advances(last_ms: u32, time_ms: u32) -> Result<(), String> {
    if time_ms < last_ms {
        Err(format!("time runs backwards, from {last_ms} ms to {time_ms} ms"))
    } else if time_ms == last_ms {
        Err(format!("the time {time_ms} ms comes twice; times are in milliseconds"))
    } else {
        Ok(())
    }
}

fn parse_keyframes(text: &str) -> Result<Vec<Keyframe>, RowError> {
    let delimiter = detect_delimiter(text);
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let mut read_next = |row: &mut StringRecord| {
        reader.read_record(row).map_err(|why| RowError::new(row, why.to_string()))
    };

    let mut row = StringRecord::new();
    let mut first_rows = Vec::new();
    while first_rows.len() <= MAX_TITLE_ROWS && read_next(&mut row)? {
        if cell_count(&row) > 0 {
            first_rows.push(row.clone());
        }
    }
    let Some(layout) = Layout::detect(&first_rows)? else { return Ok(Vec::new()) };

    let first_numbers = &first_rows[layout.leading_rows..];
    let mut collector = KeyframeCollector {
        layout,
        decimal_mark: if delimiter == b',' {
            DecimalMark::Point
        } else {
            DecimalMark::PointOrComma
        },
        thousands: ThousandsCheck::default(),
        keyframes: Vec::new(),
    };
    for row in first_numbers {
        collector.add_row(row).map_err(|why| RowError::new(row, why))?;
    }
    while read_next(&mut row)? {
        collector.add_row(&row).map_err(|why| RowError::new(&row, why))?;
    }
    collector.keyframes.shrink_to_fit();
    Ok(collector.keyframes)
}

/// Rows are numbered as a spreadsheet numbers them: from 1, and with the blank ones.
fn row_number(text: &str, byte_offset: usize) -> usize {
    let from_row = text[byte_offset..].trim_start_matches(['\r', '\n']);
    let before = &text[..text.len() - from_row.len()];
    1 + before.matches('\n').count().max(before.matches('\r').count())
}

/// Reads a drone's file. An error names the row and the cause.
pub(super) fn read(bytes: &[u8]) -> Result<Vec<Keyframe>, String> {
    let text = decode_leniently(bytes);
    if text.contains('\0') {
        return Err("it is not UTF-8 text; save it as \"CSV UTF-8\"".into());
    }
    let keyframes = parse_keyframes(&text).map_err(|error| {
        format!("row {}: {}", row_number(&text, error.byte_offset), error.reason)
    })?;
    if keyframes.is_empty() {
        return Err("it is empty: it has no row of numbers".into());
    }
    Ok(keyframes)
}

/// Whether the start of a file, which may end within a row, reads as a drone's rows.
pub(super) fn starts_with_rows(start: &[u8]) -> bool {
    let text = decode_leniently(start);
    let whole_rows_end = text.rfind(['\r', '\n']).unwrap_or(text.len());
    parse_keyframes(&text[..whole_rows_end]).is_ok_and(|keyframes| !keyframes.is_empty())
}

pub(super) fn write(keyframes: &[Keyframe], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", standard_header())?;
    for keyframe in keyframes {
        let [x, y, z] = keyframe.position_m;
        let [red, green, blue] = keyframe.light;
        writeln!(out, "{},{x},{y},{z},{red},{green},{blue}", keyframe.time_ms)?;
    }
    Ok(())
}
