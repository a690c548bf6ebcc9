//! Lists the files of a folder of tiles.

use std::fs;
use std::path::{Path, PathBuf};

use crate::read_error::unreadable_message;

/// DTED and Copernicus keep their tiles up to two folders down.
const MAX_DEPTH: usize = 3;
const MAX_ENTRIES: usize = 500_000;

struct PendingFolder {
    path: PathBuf,
    depth: usize,
}

/// Returns the files in `root` and in the folders within it, sorted by path. Hidden files and
/// folders are left out.
pub(crate) fn list_files(root: &Path) -> Result<Vec<PathBuf>, String> {
    let mut files = Vec::new();
    let mut pending = vec![PendingFolder { path: root.to_owned(), depth: 0 }];
    let mut entry_count = 0;
    while let Some(folder) = pending.pop() {
        let entries = match fs::read_dir(&folder.path) {
            Ok(entries) => entries,
            // An inner folder may be closed to users, as a disk's `lost+found` is.
            Err(_) if folder.depth > 0 => continue,
            Err(why) => return Err(unreadable_message(&folder.path, why)),
        };
        for entry in entries.flatten() {
            entry_count += 1;
            if entry_count > MAX_ENTRIES {
                return Err(unreadable_message(root, format!("it has over {MAX_ENTRIES} files")));
            }
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            }
            let path = entry.path();
            if path.is_file() {
                files.push(path);
            } else if path.is_dir() && folder.depth < MAX_DEPTH {
                pending.push(PendingFolder { path, depth: folder.depth + 1 });
            }
        }
    }
    files.sort();
    Ok(files)
}
