//! Writes a file whole or not at all, and tells files by their extensions.

use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::failure::Failure;

/// Lets `write` fill a file beside `path`, which takes that name only once it is whole.
pub(crate) fn write(
    path: &Path,
    overwrite: bool,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    let cannot = |why: io::Error| format!("cannot write {}: {why}", path.display());
    let mut builder = tempfile::Builder::new();
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let file = builder
        .prefix(".ironbird-")
        .permissions(PermissionsExt::from_mode(0o666))
        .tempfile_in(folder);
    let file = file.map_err(|why| {
        Failure::BadInput(cannot(if folder.is_dir() {
            why.kind().into()
        } else {
            io::Error::other("there is no such folder")
        }))
    })?;
    let mut buffered = BufWriter::new(file.as_file());
    write(&mut buffered)
        .and_then(|()| buffered.flush())
        .map_err(|why| Failure::Failed(cannot(why)))?;
    drop(buffered);
    let kept = if overwrite { file.persist(path) } else { file.persist_noclobber(path) };
    kept.map(drop).map_err(|refusal| match refusal.error.kind() {
        io::ErrorKind::AlreadyExists => exists(path),
        _ => Failure::Failed(cannot(refusal.error)),
    })
}

pub(crate) fn exists(path: &Path) -> Failure {
    Failure::BadInput(format!("{} exists; --force overwrites it", path.display()))
}

/// In upper or lower case.
pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
