//! Light shows in Skybrush's CSV form: a zip or a folder, with a file for each drone.

mod rows;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, Write};
use std::path::Path;

use ironbird_world::show::{Show, Track};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const MOST_DRONES: usize = 100_000;
const MOST_FILE_MIB: u64 = 64;
const MOST_UNPACKED_MIB: u64 = 2048;
/// A gigabyte of memory.
const MOST_ROWS: usize = 50_000_000;

/// One drone's file, not yet read.
struct Entry {
    /// In the zip or the folder.
    path: String,
    bytes: u64,
    /// In the zip.
    index: usize,
}

/// Whether a path in a zip or a folder is a drone's, and not what macOS or an open spreadsheet leaves there.
fn is_drone(path: &str) -> bool {
    let is_litter = |level: &str| {
        level == "__MACOSX" || level.starts_with("~$") || level.starts_with('.') && level != "."
    };
    path.to_ascii_lowercase().ends_with(".csv") && !path.split(['/', '\\']).any(is_litter)
}

/// Its folder, and its name without the ending.
fn split(path: &str) -> (&str, &str) {
    let stem = &path[..path.len() - ".csv".len()];
    stem.rsplit_once(['/', '\\']).unwrap_or(("", stem))
}

/// Sizes are checked before anything is read. `open` gives an entry's bytes, and `progress` is told the
/// share of them all that has been read.
fn gather(
    mut entries: Vec<Entry>,
    mut open: impl FnMut(&Entry, &mut Vec<u8>) -> io::Result<()>,
    progress: &mut dyn FnMut(f64),
) -> Result<Show, String> {
    entries.sort_by(|a, b| natord::compare_ignore_case(&a.path, &b.path).then(a.path.cmp(&b.path)));
    let (total, first) =
        (entries.iter().fold(0_u64, |sum, entry| sum.saturating_add(entry.bytes)), entries.first());
    let first = first.ok_or("the show is empty: it has no .csv file")?;
    if entries.len() > MOST_DRONES {
        return Err(format!("it has more than the limit of {MOST_DRONES} drones"));
    } else if total > MOST_UNPACKED_MIB << 20 {
        return Err(format!(
            "unpacked it is {} MiB, and the limit is {MOST_UNPACKED_MIB} MiB",
            total >> 20
        ));
    } else if let Some(large) = entries.iter().find(|entry| entry.bytes > MOST_FILE_MIB << 20) {
        return Err(format!(
            "{}: it is larger than the limit of {MOST_FILE_MIB} MiB for one drone",
            large.path.escape_debug()
        ));
    } else if let Some(other) =
        entries.iter().find(|entry| split(&entry.path).0 != split(&first.path).0)
    {
        let [one, two] = [first, other].map(|entry| entry.path.escape_debug());
        return Err(format!(
            "it has .csv files in more than one folder, such as {one} and {two}; a show's are all in one"
        ));
    }
    let (mut show, mut text, mut done, mut rows) = (Show::default(), Vec::new(), 0, 0);
    for entry in &entries {
        text.clear();
        let fault = |why: String| format!("{}: {why}", entry.path.escape_debug());
        open(entry, &mut text).map_err(|why| fault(format!("cannot read it: {why}")))?;
        let knots = rows::read(&text).map_err(fault)?;
        (done, rows) = (done + entry.bytes, rows + knots.len());
        if rows > MOST_ROWS {
            return Err(format!("it has more than the limit of {MOST_ROWS} rows"));
        }
        show.tracks.push(Track { name: split(&entry.path).1.into(), knots });
        progress(done as f64 / total as f64);
    }
    Ok(show)
}

/// A zip may understate a size.
fn read_up_to(file: impl Read, bytes: u64, into: &mut Vec<u8>) -> io::Result<()> {
    let length = file.take(bytes + 1).read_to_end(into)?;
    (length as u64 <= bytes)
        .then_some(())
        .ok_or(io::Error::other("it is longer than its stated size"))
}

fn unzip(file: impl Read + Seek, progress: &mut dyn FnMut(f64)) -> Result<Show, String> {
    let damaged = |why| format!("it is not a zip, or is damaged or cut short ({why})");
    let (mut archive, mut entries) = (ZipArchive::new(file).map_err(damaged)?, Vec::new());
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index).map_err(damaged)?;
        let path = file.name().map_err(damaged)?.into_owned();
        entries.extend(is_drone(&path).then(|| Entry { path, bytes: file.size(), index }));
        if entries.len() > MOST_DRONES {
            break;
        }
    }
    gather(
        entries,
        |entry, text| read_up_to(archive.by_index(entry.index)?, entry.bytes, text),
        progress,
    )
}

fn list(folder: &Path) -> io::Result<Vec<Entry>> {
    let paths =
        folder.read_dir()?.map(|found| Ok(found?.file_name().to_string_lossy().into_owned()));
    let drones = paths
        .filter(|path: &io::Result<String>| path.as_deref().map_or(true, is_drone))
        .take(MOST_DRONES + 1);
    drones.map(|path| entry_in(folder, path?)).collect()
}

fn entry_in(folder: &Path, path: String) -> io::Result<Entry> {
    let found = folder
        .join(&path)
        .metadata()
        .map_err(|why| io::Error::other(format!("{}: {why}", path.escape_debug())))?;
    Ok(Entry { bytes: found.len(), path, index: 0 })
}

/// Reads a zip, a folder, or one drone's file. An error names the file, the row and the cause.
/// `progress` is told the share that has been read.
pub fn read(path: &Path, progress: &mut dyn FnMut(f64)) -> Result<Show, String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (is_one, unreadable) =
        (is_drone(&name) && !path.is_dir(), |why| format!("cannot read it: {why}"));
    let folder = path.parent().filter(|_| is_one).unwrap_or(path);
    let open = |entry: &Entry, text: &mut _| {
        read_up_to(File::open(folder.join(&entry.path))?, entry.bytes, text)
    };
    let show = match path.is_dir() {
        true => list(path).map_err(unreadable).and_then(|entries| gather(entries, open, progress)),
        false if is_one => entry_in(folder, name.into())
            .map_err(unreadable)
            .and_then(|entry| gather(vec![entry], open, progress)),
        false => File::open(path)
            .map_err(unreadable)
            .and_then(|file| unzip(BufReader::new(file), progress)),
    };
    show.map_err(|why| if is_one { why } else { format!("{}: {why}", path.display()) })
}

/// Reads what [`to_zip`] wrote.
pub fn from_zip(bytes: &[u8]) -> Result<Show, String> {
    unzip(Cursor::new(bytes), &mut |_| {})
}

/// As Skybrush exports it. It reads back to the same bits.
pub fn to_zip(show: &Show) -> io::Result<Vec<u8>> {
    let (mut zip, mut text) = (ZipWriter::new(Cursor::new(Vec::new())), Vec::new());
    for track in &show.tracks {
        text.clear();
        rows::write(&track.knots, &mut text)?;
        zip.start_file(
            format!("{}.csv", track.name),
            SimpleFileOptions::default().compression_level(Some(1)),
        )?;
        zip.write_all(&text)?;
    }
    Ok(zip.finish()?.into_inner())
}
