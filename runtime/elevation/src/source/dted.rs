//! DTED of levels 0 to 2: three headers of text, and then a record for each meridian.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use super::{Contents, Format, Layout, ReadError, Source, height_or_void};
use crate::resample::Resampler;

/// The user header label, which says where the posts are.
const LABEL_BYTES: usize = 80;
/// With the data set identification and the accuracy record.
const HEADER_BYTES: u64 = 3428;
/// A sentinel, and the record's number and position.
const PREFIX_BYTES: usize = 8;
const CHECKSUM_BYTES: usize = 4;
const MAX_POSTS: usize = 3601;

fn number(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// From `DDDMMSSH`.
fn degrees(field: &[u8]) -> Option<f64> {
    let seconds = number(&field[..3])? * 3600 + number(&field[3..5])? * 60 + number(&field[5..7])?;
    match field[7] {
        b'N' | b'E' => Some(seconds as f64 / 3600.0),
        b'S' | b'W' => Some(seconds as f64 / -3600.0),
        _ => None,
    }
}

fn layout_in(label: &[u8; LABEL_BYTES]) -> Option<Layout> {
    // Steps are in tenths of an arc-second.
    let step_deg = |field: &[u8]| Some(number(field)? as f64 / 36_000.0);
    let posts = |field: &[u8]| number(field).filter(|posts| (2..=MAX_POSTS).contains(posts));
    let row_step_deg = step_deg(&label[24..28])?;
    let rows = posts(&label[51..55])?;
    label.starts_with(b"UHL").then_some(Layout {
        north_deg: degrees(&label[12..20])? + (rows - 1) as f64 * row_step_deg,
        west_deg: degrees(&label[4..12])?,
        row_step_deg,
        column_step_deg: step_deg(&label[20..24])?,
        rows,
        columns: posts(&label[47..51])?,
    })
}

fn record_bytes(layout: &Layout) -> usize {
    PREFIX_BYTES + 2 * layout.rows + CHECKSUM_BYTES
}

pub(super) fn identify(path: &Path) -> Result<Contents, ReadError> {
    let mut file = File::open(path)?;
    let mut label = [0; LABEL_BYTES];
    let layout = file.read_exact(&mut label).ok().and_then(|()| layout_in(&label));
    let layout = layout.ok_or("it does not begin with DTED's user header label")?;
    let bytes = file.metadata()?.len();
    let needed = HEADER_BYTES + (layout.columns * record_bytes(&layout)) as u64;
    if bytes < needed {
        return Err(format!("it is cut short: it has {bytes} bytes of {needed}").into());
    }
    Ok(Contents::Heights(vec![Source { path: path.into(), layout, format: Format::Dted }]))
}

/// A height is a sign and a magnitude. Some writers use two's complement, which read that way
/// would be deeper than any sea.
fn height_m(pair: [u8; 2]) -> f32 {
    let word = i16::from_be_bytes(pair);
    let magnitude = word & i16::MAX;
    let metres = match word {
        0.. => word,
        _ if magnitude > 16_000 && magnitude != i16::MAX => word,
        _ => -magnitude,
    };
    height_or_void(metres.into())
}

pub(super) fn read(source: &Source, into: &mut Resampler<'_>) -> Result<(), ReadError> {
    let length = record_bytes(&source.layout);
    let columns = into.columns();
    let mut file = BufReader::new(File::open(&source.path)?);
    file.seek(SeekFrom::Start(HEADER_BYTES + (columns.start * length) as u64))?;
    let mut records = vec![0; columns.len() * length];
    file.read_exact(&mut records)?;
    for (column, record) in columns.zip(records.chunks(length)) {
        let (summed, checksum) = record.split_at(length - CHECKSUM_BYTES);
        let sum: u32 = summed.iter().map(|&byte| u32::from(byte)).sum();
        if sum.to_be_bytes() != checksum {
            return Err(format!("it is damaged: record {column} fails its checksum").into());
        }
    }
    let mut heights_m = Vec::new();
    for row in into.rows() {
        // A record runs from the south.
        let at = PREFIX_BYTES + 2 * (source.layout.rows - 1 - row);
        heights_m.clear();
        heights_m.extend(records.chunks(length).map(|own| height_m([own[at], own[at + 1]])));
        into.take_row(row, &heights_m);
    }
    Ok(())
}
