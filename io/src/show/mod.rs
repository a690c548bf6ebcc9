//! Light shows in Skybrush's CSV form: a zip or a folder, with a file for each drone.

mod rows;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, Write};
use std::path::Path;

use ironbird_world::show::{Show, Track};
use tracing::info;
use walkdir::WalkDir;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const MOST_DRONES: usize = 100_000;
const MAX_FILE_MIB: u64 = 64;
const MOST_UNPACKED_MIB: u64 = 2048;
/// A gigabyte of memory.
const MOST_ROWS: usize = 50_000_000;

/// Of a file that is not a `.csv`, this much is read to see whether it is a drone's.
const PROBED_BYTES: u64 = 16 << 10;
const MAX_OTHER_FILES: usize = 1000;
const MAX_NAMED: usize = 8;
const COMPILED: &str = "it is a compiled Skybrush show, which Ironbird does not read; \
                        export the show from Skybrush Studio as \"Skybrush CSV\"";

/// One file, not yet read.
struct Entry {
    /// In the zip or the folder.
    path: String,
    bytes: u64,
    /// In the zip.
    index: usize,
}

/// Whether a path in a zip or a folder is what macOS or an open spreadsheet leaves there.
fn is_litter(path: &str) -> bool {
    path.split(['/', '\\']).any(|level| {
        level == "__MACOSX" || level.starts_with("~$") || level.starts_with('.') && level != "."
    })
}

fn has_ending(path: &str, ending: &str) -> bool {
    path.to_ascii_lowercase().ends_with(ending)
}

/// Refuses a drone that would be left out for its file's name, and tells of the other files.
fn pass_over(others: &[Entry], open: &mut Open<'_>) -> Result<(), String> {
    if others.len() > MAX_OTHER_FILES {
        return Err(format!(
            "it has over {MAX_OTHER_FILES} files that are not .csv; give a show a folder of its own"
        ));
    }
    for entry in others {
        let mut start = Vec::new();
        let path = entry.path.escape_debug();
        open(entry, PROBED_BYTES, &mut start)
            .map_err(|why| format!("{path}: cannot read it: {why}"))?;
        if rows::are_in(&start) {
            return Err(format!(
                "{path} holds a drone's rows; make its name end in .csv, or take it out"
            ));
        }
    }
    if !others.is_empty() {
        let names: Vec<_> = others.iter().take(MAX_NAMED).map(|entry| &*entry.path).collect();
        let more = others.len() - names.len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        info!("passed over, as no drone's: {}{more}", names.join(", "));
    }
    Ok(())
}

/// Appends up to so many of an entry's bytes.
type Open<'a> = dyn FnMut(&Entry, u64, &mut Vec<u8>) -> io::Result<usize> + 'a;

/// Its folder, and its name without the ending.
fn split(path: &str) -> (&str, &str) {
    let stem = &path[..path.len() - ".csv".len()];
    stem.rsplit_once(['/', '\\']).unwrap_or(("", stem))
}

/// Sizes are checked before any drone is read. `progress` is told the share of them all that has been.
fn gather(
    mut entries: Vec<Entry>,
    open: &mut Open<'_>,
    progress: &mut dyn FnMut(f64),
) -> Result<Show, String> {
    entries.sort_by(|a, b| natord::compare_ignore_case(&a.path, &b.path).then(a.path.cmp(&b.path)));
    let (entries, others): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| has_ending(&entry.path, ".csv"));
    if entries.is_empty() && others.iter().any(|entry| entry.path == "show.json") {
        return Err(COMPILED.into());
    }
    pass_over(&others, open)?;
    let total = entries.iter().fold(0_u64, |sum, entry| sum.saturating_add(entry.bytes));
    let first = entries.first().ok_or("the show is empty: it has no .csv file")?;
    if entries.len() > MOST_DRONES {
        return Err(format!("it has more than the limit of {MOST_DRONES} drones"));
    } else if total > MOST_UNPACKED_MIB << 20 {
        return Err(format!(
            "unpacked it is {} MiB, and the limit is {MOST_UNPACKED_MIB} MiB",
            total >> 20
        ));
    } else if let Some(large) = entries.iter().find(|entry| entry.bytes > MAX_FILE_MIB << 20) {
        return Err(format!(
            "{}: it is larger than the limit of {MAX_FILE_MIB} MiB for one drone",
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
        let length = open(entry, entry.bytes + 1, &mut text)
            .map_err(|why| fault(format!("cannot read it: {why}")))?;
        // A zip may understate a size.
        if length as u64 > entry.bytes {
            return Err(fault("cannot read it: it is longer than its stated size".into()));
        }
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

fn unzip(file: impl Read + Seek, progress: &mut dyn FnMut(f64)) -> Result<Show, String> {
    let damaged = |why| format!("it is not a zip, or is damaged or cut short ({why})");
    let (mut archive, mut entries) = (ZipArchive::new(file).map_err(damaged)?, Vec::new());
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index).map_err(damaged)?;
        let path = file.name().map_err(damaged)?.into_owned();
        if !file.is_dir() && !is_litter(&path) {
            entries.push(Entry { path, bytes: file.size(), index });
        }
        if entries.len() > MOST_DRONES + MAX_OTHER_FILES {
            break;
        }
    }
    gather(
        entries,
        &mut |entry, most, text| archive.by_index(entry.index)?.take(most).read_to_end(text),
        progress,
    )
}

/// Every file in a folder and below it.
fn list(folder: &Path) -> io::Result<Vec<Entry>> {
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    let mut entries = Vec::new();
    for found in walk.filter_entry(|found| !is_litter(&found.file_name().to_string_lossy())) {
        let found = found?;
        if found.file_type().is_file() {
            let path = found.path().strip_prefix(folder).unwrap_or(found.path());
            entries.push(entry_in(folder, path.to_string_lossy().into_owned())?);
        }
        if entries.len() > MOST_DRONES + MAX_OTHER_FILES {
            break;
        }
    }
    Ok(entries)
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
    let is_one = has_ending(&name, ".csv") && !path.is_dir();
    let unreadable = |why| format!("cannot read it: {why}");
    let folder = path.parent().filter(|_| is_one).unwrap_or(path);
    let open = &mut |entry: &Entry, most, text: &mut _| {
        File::open(folder.join(&entry.path))?.take(most).read_to_end(text)
    };
    let show = match path.is_dir() {
        true => list(path).map_err(unreadable).and_then(|entries| gather(entries, open, progress)),
        false if has_ending(&name, ".skyc") => Err(COMPILED.into()),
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
