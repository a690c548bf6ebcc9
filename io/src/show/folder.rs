//! Reads a show from the file system: a folder, a zip, or the file of a single drone.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use ironbird_world::show::Show;
use walkdir::WalkDir;

use super::archive::read_zip;
use super::files::{
    COMPILED_SHOW_ERROR, FileEntry, MAX_FILES, has_extension, is_hidden, read_show,
};

/// Reads a zip, a folder, or one drone's file. An error names the file, the row and the cause.
/// `progress` is given the fraction that has been read.
pub fn read(path: &Path, progress: &mut dyn FnMut(f64)) -> Result<Show, String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let show = if path.is_dir() {
        list_files(path).map_err(unreadable).and_then(|files| read_files(path, files, progress))
    } else if has_extension(&name, ".csv") {
        // The errors of a single drone's file name that file already.
        let folder = path.parent().unwrap_or(path);
        let file = file_entry(folder, name.into()).map_err(unreadable)?;
        return read_files(folder, vec![file], progress);
    } else if has_extension(&name, ".skyc") {
        Err(COMPILED_SHOW_ERROR.into())
    } else {
        File::open(path).map_err(unreadable).and_then(|zip| read_zip(BufReader::new(zip), progress))
    };
    show.map_err(|why| format!("{}: {why}", path.display()))
}

fn unreadable(why: io::Error) -> String {
    format!("cannot read it: {why}")
}

fn read_files(
    folder: &Path,
    files: Vec<FileEntry>,
    progress: &mut dyn FnMut(f64),
) -> Result<Show, String> {
    let mut read_file = |file: &FileEntry, max_bytes, buffer: &mut Vec<u8>| {
        File::open(folder.join(&file.path))?.take(max_bytes).read_to_end(buffer)
    };
    read_show(files, &mut read_file, progress)
}

/// Lists the files in a folder and below it.
fn list_files(folder: &Path) -> io::Result<Vec<FileEntry>> {
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| !is_hidden(&entry.file_name().to_string_lossy())) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
            files.push(file_entry(folder, path.to_string_lossy().into_owned())?);
        }
        if files.len() > MAX_FILES {
            break;
        }
    }
    Ok(files)
}

fn file_entry(folder: &Path, path: String) -> io::Result<FileEntry> {
    let metadata = folder
        .join(&path)
        .metadata()
        .map_err(|why| io::Error::other(format!("{}: {why}", path.escape_debug())))?;
    Ok(FileEntry { path, size_bytes: metadata.len(), zip_index: 0 })
}
