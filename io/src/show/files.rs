//! Turns a list of files into a show, whether they are in a zip or in a folder.

use std::io;

use ironbird_world::show::{Show, Track};
use tracing::info;

use super::rows;

pub(super) const MAX_DRONES: usize = 100_000;
const MAX_OTHER_FILES: usize = 1000;
/// A list of more files than this is sure to be refused, so listing can stop there.
pub(super) const MAX_FILES: usize = MAX_DRONES + MAX_OTHER_FILES;
const MAX_FILE_MIB: u64 = 64;
const MAX_UNPACKED_MIB: u64 = 2048;
/// This many rows take a gigabyte of memory.
const MAX_ROWS: usize = 50_000_000;
/// This much of a file that is not a `.csv` is read, to see whether it is a drone's.
const PROBED_BYTES: u64 = 16 << 10;
/// The message about skipped files names this many of them.
const MAX_NAMED_FILES: usize = 8;

pub(super) const COMPILED_SHOW_ERROR: &str = "it is a compiled Skybrush show, which Ironbird does \
    not read; export the show from Skybrush Studio as \"Skybrush CSV\"";

/// A file that has not been read yet.
pub(super) struct FileEntry {
    /// The file's path within the zip or the folder.
    pub(super) path: String,
    pub(super) size_bytes: u64,
    /// The file's index in the zip. A folder's files have 0.
    pub(super) zip_index: usize,
}

/// Appends up to the given number of a file's bytes to a buffer, and returns how many it appended.
pub(super) type ReadFile<'a> = dyn FnMut(&FileEntry, u64, &mut Vec<u8>) -> io::Result<usize> + 'a;

impl FileEntry {
    fn folder(&self) -> &str {
        self.path.rsplit_once(['/', '\\']).map_or("", |(folder, _)| folder)
    }

    /// The name of a `.csv` file, without its folder and its extension.
    fn drone_name(&self) -> &str {
        let stem = &self.path[..self.path.len() - ".csv".len()];
        stem.rsplit_once(['/', '\\']).map_or(stem, |(_, name)| name)
    }

    fn error(&self, why: &str) -> String {
        format!("{}: {why}", self.path.escape_debug())
    }
}

/// Whether a path in a zip or a folder is one that macOS or an open spreadsheet leaves there.
pub(super) fn is_hidden(path: &str) -> bool {
    path.split(['/', '\\']).any(|component| {
        let is_dot_file = component.starts_with('.') && component != ".";
        component == "__MACOSX" || component.starts_with("~$") || is_dot_file
    })
}

pub(super) fn has_extension(path: &str, dot_and_extension: &str) -> bool {
    path.to_ascii_lowercase().ends_with(dot_and_extension)
}

/// Refuses a drone that would be left out because of its file's name, and logs the other files.
fn skip_other_files(others: &[FileEntry], read_file: &mut ReadFile<'_>) -> Result<(), String> {
    if others.len() > MAX_OTHER_FILES {
        return Err(format!(
            "it has over {MAX_OTHER_FILES} files that are not .csv; give a show a folder of its own"
        ));
    }
    for file in others {
        let mut start = Vec::new();
        read_file(file, PROBED_BYTES, &mut start)
            .map_err(|why| file.error(&format!("cannot read it: {why}")))?;
        if rows::starts_with_rows(&start) {
            let path = file.path.escape_debug();
            return Err(format!(
                "{path} holds a drone's rows; make its name end in .csv, or take it out"
            ));
        }
    }
    if !others.is_empty() {
        let names: Vec<_> =
            others.iter().take(MAX_NAMED_FILES).map(|file| file.path.as_str()).collect();
        let unnamed = others.len() - names.len();
        let and_more = if unnamed > 0 { format!(" and {unnamed} more") } else { String::new() };
        info!("these files hold no drone's rows, and are ignored: {}{and_more}", names.join(", "));
    }
    Ok(())
}

/// Checks what can be known of the drones' files without reading them.
fn check_drone_files(files: &[FileEntry], total_bytes: u64) -> Result<(), String> {
    let first = files.first().ok_or("the show is empty: it has no .csv file")?;
    if files.len() > MAX_DRONES {
        return Err(format!("it has more than the limit of {MAX_DRONES} drones"));
    }
    if total_bytes > MAX_UNPACKED_MIB << 20 {
        let total_mib = total_bytes >> 20;
        return Err(format!(
            "unpacked it is {total_mib} MiB, and the limit is {MAX_UNPACKED_MIB} MiB"
        ));
    }
    if let Some(large) = files.iter().find(|file| file.size_bytes > MAX_FILE_MIB << 20) {
        return Err(large
            .error(&format!("it is larger than the limit of {MAX_FILE_MIB} MiB for one drone")));
    }
    if let Some(stray) = files.iter().find(|file| file.folder() != first.folder()) {
        return Err(format!(
            "it has .csv files in more than one folder, such as {} and {}; a show's are all in one",
            first.path.escape_debug(),
            stray.path.escape_debug()
        ));
    }
    Ok(())
}

/// Reads a drone from each `.csv` file, in the natural order of their names. Sizes are checked
/// before any drone is read. `progress` is given the fraction of the bytes that has been read.
pub(super) fn read_show(
    mut files: Vec<FileEntry>,
    read_file: &mut ReadFile<'_>,
    progress: &mut dyn FnMut(f64),
) -> Result<Show, String> {
    files.sort_by(|a, b| natord::compare_ignore_case(&a.path, &b.path).then(a.path.cmp(&b.path)));
    let (drones, others): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| has_extension(&file.path, ".csv"));
    if drones.is_empty() && others.iter().any(|file| file.path == "show.json") {
        return Err(COMPILED_SHOW_ERROR.into());
    }
    skip_other_files(&others, read_file)?;
    let total_bytes = drones.iter().fold(0_u64, |sum, file| sum.saturating_add(file.size_bytes));
    check_drone_files(&drones, total_bytes)?;

    let mut show = Show::default();
    let mut text = Vec::new();
    let mut bytes_read = 0;
    let mut row_count = 0;
    for file in &drones {
        text.clear();
        // A zip may understate a size, which reading one byte more will reveal.
        let length = read_file(file, file.size_bytes + 1, &mut text)
            .map_err(|why| file.error(&format!("cannot read it: {why}")))?;
        if length as u64 > file.size_bytes {
            return Err(file.error("cannot read it: it is longer than its stated size"));
        }
        let keyframes = rows::read(&text).map_err(|why| file.error(&why))?;
        row_count += keyframes.len();
        if row_count > MAX_ROWS {
            return Err(format!("it has more than the limit of {MAX_ROWS} rows"));
        }
        show.tracks.push(Track { name: file.drone_name().into(), keyframes });
        bytes_read += file.size_bytes;
        progress(bytes_read as f64 / total_bytes as f64);
    }
    Ok(show)
}
