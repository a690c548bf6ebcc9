//! Reads a show from a zip, and writes one.

use std::io::{self, Cursor, Read, Seek, Write};

use ironbird_world::show::Show;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::files::{FileEntry, MAX_FILES, is_hidden, read_show};
use super::rows;

pub(super) fn read_zip(
    zip: impl Read + Seek,
    progress: &mut dyn FnMut(f64),
) -> Result<Show, String> {
    let damaged = |why| format!("it is not a zip, or is damaged or cut short ({why})");
    let mut archive = ZipArchive::new(zip).map_err(damaged)?;
    let mut files = Vec::new();
    for zip_index in 0..archive.len() {
        let file = archive.by_index_raw(zip_index).map_err(damaged)?;
        let path = file.name().map_err(damaged)?.into_owned();
        if !file.is_dir() && !is_hidden(&path) {
            files.push(FileEntry { path, size_bytes: file.size(), zip_index });
        }
        if files.len() > MAX_FILES {
            break;
        }
    }
    let mut read_file = |file: &FileEntry, max_bytes, buffer: &mut Vec<u8>| {
        archive.by_index(file.zip_index)?.take(max_bytes).read_to_end(buffer)
    };
    read_show(files, &mut read_file, progress)
}

/// Reads a show from a zip in memory, such as one that [`to_zip`] wrote.
pub fn from_zip(bytes: &[u8]) -> Result<Show, String> {
    read_zip(Cursor::new(bytes), &mut |_| {})
}

/// Writes a show as Skybrush exports one. The zip reads back to the same bits.
pub fn to_zip(show: &Show) -> io::Result<Vec<u8>> {
    let options = SimpleFileOptions::default().compression_level(Some(1));
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut text = Vec::new();
    for track in &show.tracks {
        text.clear();
        rows::write(&track.keyframes, &mut text)?;
        zip.start_file(format!("{}.csv", track.name), options)?;
        zip.write_all(&text)?;
    }
    Ok(zip.finish()?.into_inner())
}
