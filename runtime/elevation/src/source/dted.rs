//! Reads DTED of levels 0 to 2: three headers of text, and then a record for each meridian.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use super::raster::{Contents, Format, Source, height_or_void};
use crate::layout::Layout;
use crate::read_error::{ReadError, truncated_error};
use crate::resample::Resampler;

/// The size of the user header label, which says where the posts are.
const LABEL_BYTES: usize = 80;
/// The size of that label together with the data set identification and the accuracy record.
const HEADER_BYTES: u64 = 3428;

// These are the fields of the user header label.
const WEST_LONGITUDE_FIELD: Range<usize> = 4..12;
const SOUTH_LATITUDE_FIELD: Range<usize> = 12..20;
const COLUMN_STEP_FIELD: Range<usize> = 20..24;
const ROW_STEP_FIELD: Range<usize> = 24..28;
const COLUMN_COUNT_FIELD: Range<usize> = 47..51;
const ROW_COUNT_FIELD: Range<usize> = 51..55;

/// A record starts with a sentinel, its number and its position.
const RECORD_PREFIX_BYTES: usize = 8;
const HEIGHT_BYTES: usize = 2;
const CHECKSUM_BYTES: usize = 4;
const MAX_POSTS_PER_SIDE: usize = 3601;
/// The label gives steps in tenths of an arc-second.
const STEP_UNITS_PER_DEGREE: f64 = 36_000.0;
/// No sea is this deep.
const MAX_DEPTH_M: i16 = 16_000;

pub(super) fn identify(path: &Path) -> Result<Contents, ReadError> {
    let mut file = File::open(path)?;
    let layout = read_label(&mut file).ok_or("it does not begin with DTED's user header label")?;
    let file_bytes = file.metadata()?.len();
    let needed_bytes = HEADER_BYTES + (layout.columns * record_bytes(&layout)) as u64;
    if file_bytes < needed_bytes {
        return Err(truncated_error(file_bytes, needed_bytes));
    }
    Ok(Contents::Heights(vec![Source::new(path, layout, Dted)]))
}

fn read_label(file: &mut File) -> Option<Layout> {
    let mut label = [0; LABEL_BYTES];
    file.read_exact(&mut label).ok()?;
    if !label.starts_with(b"UHL") {
        return None;
    }
    let south_deg = parse_angle_deg(&label[SOUTH_LATITUDE_FIELD])?;
    let row_step_deg = parse_step_deg(&label[ROW_STEP_FIELD])?;
    let rows = parse_post_count(&label[ROW_COUNT_FIELD])?;
    Some(Layout {
        north_deg: south_deg + (rows - 1) as f64 * row_step_deg,
        west_deg: parse_angle_deg(&label[WEST_LONGITUDE_FIELD])?,
        row_step_deg,
        column_step_deg: parse_step_deg(&label[COLUMN_STEP_FIELD])?,
        rows,
        columns: parse_post_count(&label[COLUMN_COUNT_FIELD])?,
    })
}

fn parse_number(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits).ok()?.parse().ok()
}

fn parse_step_deg(field: &[u8]) -> Option<f64> {
    Some(parse_number(field)? as f64 / STEP_UNITS_PER_DEGREE)
}

fn parse_post_count(field: &[u8]) -> Option<usize> {
    parse_number(field).filter(|count| (2..=MAX_POSTS_PER_SIDE).contains(count))
}

/// Parses `DDDMMSSH`: degrees, minutes, seconds and the hemisphere's letter.
fn parse_angle_deg(field: &[u8]) -> Option<f64> {
    let degrees = parse_number(&field[..3])?;
    let minutes = parse_number(&field[3..5])?;
    let seconds = parse_number(&field[5..7])?;
    let magnitude_deg = (degrees * 3600 + minutes * 60 + seconds) as f64 / 3600.0;
    match field[7] {
        b'N' | b'E' => Some(magnitude_deg),
        b'S' | b'W' => Some(-magnitude_deg),
        _ => None,
    }
}

fn record_bytes(layout: &Layout) -> usize {
    RECORD_PREFIX_BYTES + HEIGHT_BYTES * layout.rows + CHECKSUM_BYTES
}

struct Dted;

impl Format for Dted {
    fn read(
        &self,
        path: &Path,
        layout: &Layout,
        resampler: &mut Resampler<'_>,
    ) -> Result<(), ReadError> {
        let record_bytes = record_bytes(layout);
        let columns = resampler.needed_columns();
        let mut file = BufReader::new(File::open(path)?);
        file.seek(SeekFrom::Start(HEADER_BYTES + (columns.start * record_bytes) as u64))?;
        let mut records = vec![0; columns.len() * record_bytes];
        file.read_exact(&mut records)?;
        for (column, record) in columns.zip(records.chunks(record_bytes)) {
            if !has_valid_checksum(record) {
                return Err(format!("it is damaged: record {column} fails its checksum").into());
            }
        }

        let mut heights_m = Vec::new();
        for row in resampler.needed_rows() {
            // A record runs from the south, and rows are counted from the north.
            let offset = RECORD_PREFIX_BYTES + HEIGHT_BYTES * (layout.rows - 1 - row);
            let posts =
                records.chunks(record_bytes).map(|record| [record[offset], record[offset + 1]]);
            heights_m.clear();
            heights_m.extend(posts.map(decode_height_m));
            resampler.push_row(row, &heights_m);
        }
        Ok(())
    }
}

fn has_valid_checksum(record: &[u8]) -> bool {
    let (summed, checksum) = record.split_at(record.len() - CHECKSUM_BYTES);
    let sum: u32 = summed.iter().map(|&byte| u32::from(byte)).sum();
    sum.to_be_bytes() == checksum
}

/// Decodes a sign and a magnitude. Some writers use two's complement instead, which shows because
/// it would be deeper than any sea. The greatest magnitude is DTED's void.
fn decode_height_m(bytes: [u8; HEIGHT_BYTES]) -> f32 {
    let word = i16::from_be_bytes(bytes);
    let magnitude = word & i16::MAX;
    let is_twos_complement = magnitude > MAX_DEPTH_M && magnitude != i16::MAX;
    let height_m = if word >= 0 || is_twos_complement { word } else { -magnitude };
    height_or_void(height_m.into())
}
