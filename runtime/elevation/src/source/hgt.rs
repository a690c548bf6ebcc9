//! Reads SRTM's `.hgt`: one cell of big-endian metres, in rows from the north, named after its
//! south-west corner. The file may be plain, gzipped or in a zip archive.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::raster::{Contents, Format, Source, height_or_void};
use crate::cell::Cell;
use crate::layout::Layout;
use crate::read_error::ReadError;
use crate::resample::Resampler;

const HEIGHT_BYTES: usize = 2;
/// The number of posts along the side of a tile of three arc-seconds.
const COARSE_POSTS: usize = 1201;
/// The number of posts along the side of a tile of one arc-second.
const FINE_POSTS: usize = 3601;
const COARSE_BYTES: u64 = (HEIGHT_BYTES * COARSE_POSTS * COARSE_POSTS) as u64;
const FINE_BYTES: u64 = (HEIGHT_BYTES * FINE_POSTS * FINE_POSTS) as u64;
const MISNAMED: &str = "a .hgt tile must be named after its corner, as N47E011.hgt is";

/// How a tile is stored in its file.
enum Hgt {
    Plain,
    Gzip,
    Zip { entry_name: String },
}

pub(super) fn identify_plain(path: &Path, stem: &str) -> Result<Contents, ReadError> {
    let Some(cell) = Cell::from_file_name(stem) else { return Ok(Contents::Unusable(MISNAMED)) };
    let tile_bytes = path.metadata()?.len();
    Ok(Contents::Heights(vec![make_source(path, cell, tile_bytes, Hgt::Plain)?]))
}

pub(super) fn identify_gzip(path: &Path, stem: &str) -> Result<Contents, ReadError> {
    let Some(cell) = Cell::from_file_name(stem) else { return Ok(Contents::Unusable(MISNAMED)) };
    let tile_bytes = unpacked_gzip_bytes(File::open(path)?)?;
    Ok(Contents::Heights(vec![make_source(path, cell, tile_bytes, Hgt::Gzip)?]))
}

pub(super) fn identify_zip(path: &Path) -> Result<Contents, ReadError> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(path)?))?;
    let mut sources = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index)?;
        let entry_name = entry.name()?.to_string();
        let file_name = entry_name.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
        if file_name.ends_with(".hgt")
            && let Some(cell) = Cell::from_file_name(&file_name)
        {
            sources.push(make_source(path, cell, entry.size(), Hgt::Zip { entry_name })?);
        }
    }
    if sources.is_empty() {
        return Ok(Contents::Unusable("only .hgt tiles are read from an archive, so unpack it"));
    }
    Ok(Contents::Heights(sources))
}

/// Returns the size of a gzip file's contents, counting no further than just past a tile's size.
fn unpacked_gzip_bytes(file: File) -> Result<u64, ReadError> {
    // The file ends with the size of its last member, which is nearly always its only one.
    let mut trailer = [0; 4];
    let trailer_offset = file.metadata()?.len().saturating_sub(trailer.len() as u64);
    file.read_exact_at(&mut trailer, trailer_offset)?;
    let last_member_bytes = u64::from(u32::from_le_bytes(trailer));
    if posts_per_side(last_member_bytes).is_some() {
        return Ok(last_member_bytes);
    }
    let mut unpacked = MultiGzDecoder::new(file).take(FINE_BYTES + 1);
    io::copy(&mut unpacked, &mut io::sink())
        .map_err(|why| format!("it is cut short, or is not gzip ({why})").into())
}

/// A tile has no header, so only its size says how many posts it has.
fn posts_per_side(tile_bytes: u64) -> Option<usize> {
    match tile_bytes {
        COARSE_BYTES => Some(COARSE_POSTS),
        FINE_BYTES => Some(FINE_POSTS),
        _ => None,
    }
}

fn make_source(path: &Path, cell: Cell, tile_bytes: u64, format: Hgt) -> Result<Source, ReadError> {
    let Some(posts) = posts_per_side(tile_bytes) else {
        let subject = match &format {
            Hgt::Plain => "it",
            Hgt::Gzip => "unpacked, it",
            Hgt::Zip { entry_name } => entry_name,
        };
        let message = format!(
            "{subject} has {tile_bytes} bytes, and a tile has {COARSE_BYTES} or {FINE_BYTES}; \
             it may be cut short, or be an archive under another name"
        );
        return Err(message.into());
    };
    let step_deg = 1.0 / (posts - 1) as f64;
    let layout = Layout {
        north_deg: f64::from(cell.north_deg()),
        west_deg: f64::from(cell.west_deg),
        row_step_deg: step_deg,
        column_step_deg: step_deg,
        rows: posts,
        columns: posts,
    };
    Ok(Source::new(path, layout, format))
}

impl Format for Hgt {
    fn read(
        &self,
        path: &Path,
        layout: &Layout,
        resampler: &mut Resampler<'_>,
    ) -> Result<(), ReadError> {
        let file = BufReader::new(File::open(path)?);
        match self {
            Self::Plain => decode(file, layout, resampler),
            Self::Gzip => decode(MultiGzDecoder::new(file), layout, resampler),
            Self::Zip { entry_name } => {
                decode(ZipArchive::new(file)?.by_name(entry_name)?, layout, resampler)
            }
        }
    }
}

fn decode(
    mut reader: impl Read,
    layout: &Layout,
    resampler: &mut Resampler<'_>,
) -> Result<(), ReadError> {
    let mut row_bytes = vec![0; HEIGHT_BYTES * layout.columns];
    let mut heights_m = Vec::new();
    for row in 0..layout.rows {
        reader.read_exact(&mut row_bytes)?;
        let (posts, _) = row_bytes.as_chunks();
        let values = posts[resampler.needed_columns()].iter().map(|&post| i16::from_be_bytes(post));
        heights_m.clear();
        heights_m.extend(values.map(|value| height_or_void(value.into())));
        resampler.push_row(row, &heights_m);
    }
    // An archive's checksum is only compared when a read reaches its end.
    if reader.read(&mut row_bytes)? > 0 {
        return Err("it is longer than a tile".into());
    }
    Ok(())
}
