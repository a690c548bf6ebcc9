//! SRTM's `.hgt`: one cell of big-endian metres, in rows from the north, named after its south-west
//! corner. It may be plain, gzipped or in a zip archive.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::{Contents, Format, Layout, ReadError, Source, height_or_void};
use crate::cell::Cell;
use crate::resample::Resampler;

/// Along a side, at three arc-seconds and at one.
const POSTS: [usize; 2] = [1201, 3601];
const MISNAMED: &str = "a .hgt tile must be named after its corner, as N47E011.hgt is";

#[derive(Debug)]
pub(super) enum Packing {
    Plain,
    Gzip,
    Zip { entry: String },
}

fn bytes_of(posts: usize) -> u64 {
    2 * (posts * posts) as u64
}

fn source(path: &Path, cell: Cell, bytes: u64, packing: Packing) -> Result<Source, ReadError> {
    let Some(posts) = POSTS.into_iter().find(|&posts| bytes_of(posts) == bytes) else {
        let subject = match &packing {
            Packing::Plain => "it",
            Packing::Gzip => "unpacked, it",
            Packing::Zip { entry } => entry,
        };
        let [coarse, fine] = POSTS.map(bytes_of);
        let sizes = format!("{subject} has {bytes} bytes, and a tile has {coarse} or {fine}");
        return Err(
            format!("{sizes}; it may be cut short, or be an archive under another name").into()
        );
    };
    let step_deg = 1.0 / (posts - 1) as f64;
    let layout = Layout {
        north_deg: f64::from(cell.south_deg + 1),
        west_deg: f64::from(cell.west_deg),
        row_step_deg: step_deg,
        column_step_deg: step_deg,
        rows: posts,
        columns: posts,
    };
    Ok(Source { path: path.into(), layout, format: Format::Hgt(packing) })
}

pub(super) fn identify_plain(path: &Path, name: &str) -> Result<Contents, ReadError> {
    let Some(cell) = Cell::named(name) else { return Ok(Contents::Unusable(MISNAMED)) };
    Ok(Contents::Heights(vec![source(path, cell, path.metadata()?.len(), Packing::Plain)?]))
}

pub(super) fn identify_gzip(path: &Path, name: &str) -> Result<Contents, ReadError> {
    let Some(cell) = Cell::named(name) else { return Ok(Contents::Unusable(MISNAMED)) };
    let file = File::open(path)?;
    // The file ends with the size of its last member, which is nearly always its only one.
    let mut trailer = [0; 4];
    file.read_exact_at(&mut trailer, file.metadata()?.len().saturating_sub(4))?;
    let mut bytes = u64::from(u32::from_le_bytes(trailer));
    if !POSTS.map(bytes_of).contains(&bytes) {
        let mut unpacked = MultiGzDecoder::new(file).take(bytes_of(POSTS[1]) + 1);
        bytes = io::copy(&mut unpacked, &mut io::sink())
            .map_err(|why| format!("it is cut short, or is not gzip ({why})"))?;
    }
    Ok(Contents::Heights(vec![source(path, cell, bytes, Packing::Gzip)?]))
}

pub(super) fn identify_zip(path: &Path) -> Result<Contents, ReadError> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(path)?))?;
    let mut sources = Vec::new();
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index)?;
        let entry = file.name()?.to_string();
        let name = entry.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
        if let Some(cell) = Cell::named(&name).filter(|_| name.ends_with(".hgt")) {
            sources.push(source(path, cell, file.size(), Packing::Zip { entry })?);
        }
    }
    if sources.is_empty() {
        return Ok(Contents::Unusable("only .hgt tiles are read from an archive, so unpack it"));
    }
    Ok(Contents::Heights(sources))
}

fn decode(mut reader: impl Read, posts: usize, into: &mut Resampler<'_>) -> Result<(), ReadError> {
    let mut bytes = vec![0; 2 * posts];
    let mut heights_m = Vec::new();
    for row in 0..posts {
        reader.read_exact(&mut bytes)?;
        let pairs = bytes.as_chunks().0[into.columns()].iter();
        heights_m.clear();
        heights_m.extend(pairs.map(|&pair| height_or_void(i16::from_be_bytes(pair).into())));
        into.take_row(row, &heights_m);
    }
    // An archive's checksum is only compared at its end.
    if reader.read(&mut bytes)? > 0 { Err("it is longer than a tile".into()) } else { Ok(()) }
}

pub(super) fn read(
    source: &Source,
    packing: &Packing,
    into: &mut Resampler<'_>,
) -> Result<(), ReadError> {
    let file = BufReader::new(File::open(&source.path)?);
    let posts = source.layout.rows;
    match packing {
        Packing::Plain => decode(file, posts, into),
        Packing::Gzip => decode(MultiGzDecoder::new(file), posts, into),
        Packing::Zip { entry } => decode(ZipArchive::new(file)?.by_name(entry)?, posts, into),
    }
}
