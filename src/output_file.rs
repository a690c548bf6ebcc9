//! The one way in which a file is written. It appears whole or not at all, it keeps the mode of the
//! file that it replaces, and unless the user insists it replaces only a file of its own kind.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::failure::Failure;

/// Enough of a file to tell its kind.
const PROBED_BYTES: u64 = 4096;

/// Which file of the same name may be replaced.
#[derive(Clone, Copy)]
pub(crate) enum Replace {
    Nothing,
    /// An empty one, or one whose start shows that it is of this kind.
    SameKind(FileKind),
    Anything,
}

#[derive(Clone, Copy)]
pub(crate) struct FileKind {
    /// Such as "a report".
    pub(crate) name: &'static str,
    /// Every file of the kind has one of these near its start.
    pub(crate) marks: &'static [&'static str],
}

impl Replace {
    /// Anything if the user has given `--force`.
    pub(crate) fn unless_forced(self, force: bool) -> Self {
        if force { Self::Anything } else { self }
    }
}

impl FileKind {
    fn is_that_of(self, path: &Path) -> io::Result<bool> {
        let mut start = Vec::new();
        File::open(path)?.take(PROBED_BYTES).read_to_end(&mut start)?;
        let text = String::from_utf8_lossy(&start);
        Ok(start.is_empty() || self.marks.iter().any(|mark| text.contains(mark)))
    }
}

fn cannot_write(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot write {}: {why}", path.display())
}

/// Where a file is to go, and what is there now.
pub(crate) struct Destination {
    /// At the end of any link, so that the link stays one.
    pub(crate) path: PathBuf,
    pub(crate) old: Option<Metadata>,
}

impl Destination {
    /// Refuses to replace what must not be.
    pub(crate) fn new(path: &Path, replace: Replace) -> Result<Self, Failure> {
        let bad = |why: io::Error| Failure::BadInput(cannot_write(path, why));
        let Ok(old) = path.metadata() else { return Ok(Self { path: path.into(), old: None }) };
        if old.is_dir() {
            return Err(bad(io::ErrorKind::IsADirectory.into()));
        } else if !old.is_file() {
            // A pipe or a device holds nothing that could be lost.
            return Ok(Self { path: path.into(), old: Some(old) });
        }
        match replace {
            Replace::Nothing => return Err(exists(path)),
            Replace::SameKind(kind) if !kind.is_that_of(path).map_err(bad)? => {
                let (path, kind) = (path.display(), kind.name);
                return Err(Failure::BadInput(format!(
                    "{path} exists, and is not {kind}; --force overwrites it"
                )));
            }
            _ => {}
        }
        // Renaming would replace even a file that is write-protected.
        File::options().write(true).open(path).map_err(bad)?;
        Ok(Self { path: path.canonicalize().map_err(bad)?, old: Some(old) })
    }

    pub(crate) fn is_pipe_or_device(&self) -> bool {
        self.old.as_ref().is_some_and(|old| !old.is_file())
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
    }

    /// An empty file beside it, with the old one's mode.
    pub(crate) fn temporary(&self) -> Result<NamedTempFile, Failure> {
        let bad = |why: io::Error| {
            let why = if self.folder().is_dir() {
                why.kind().to_string()
            } else {
                "there is no such folder".into()
            };
            Failure::BadInput(cannot_write(&self.path, why))
        };
        let mode = if self.old.is_some() { 0o600 } else { 0o666 };
        let mut builder = tempfile::Builder::new();
        let file = builder
            .prefix(".ironbird-")
            .permissions(PermissionsExt::from_mode(mode))
            .tempfile_in(self.folder())
            .map_err(bad)?;
        if let Some(old) = &self.old {
            fs::set_permissions(file.path(), old.permissions()).map_err(bad)?;
        }
        Ok(file)
    }

    /// Gives `file` the name. It replaces nothing that has come there meanwhile, where nothing was.
    pub(crate) fn put(&self, file: NamedTempFile) -> Result<File, Failure> {
        let kept = if self.old.is_some() {
            file.persist(&self.path)
        } else {
            file.persist_noclobber(&self.path)
        };
        kept.map_err(|refusal| match refusal.error.kind() {
            io::ErrorKind::AlreadyExists => exists(&self.path),
            _ => Failure::Failed(cannot_write(&self.path, refusal.error)),
        })
    }
}

/// Fails now as [`write`] would later, and leaves the place as it was.
pub(crate) fn check(path: &Path, replace: Replace) -> Result<(), Failure> {
    let destination = Destination::new(path, replace)?;
    if !destination.is_pipe_or_device() {
        destination.temporary()?;
    }
    Ok(())
}

/// Lets `write` fill a file beside `path`, which takes that name only once it is whole.
pub(crate) fn write(
    path: &Path,
    replace: Replace,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    crate::run::survive_file_size_limit()?;
    let failed = |why: io::Error| Failure::Failed(cannot_write(path, why));
    let fill = |file: &File| {
        let mut buffered = BufWriter::new(file);
        write(&mut buffered)?;
        buffered.flush()
    };
    let destination = Destination::new(path, replace)?;
    if destination.is_pipe_or_device() {
        return File::options().write(true).open(path).and_then(|file| fill(&file)).map_err(failed);
    }
    let file = destination.temporary()?;
    // Some file systems tell of a full disk only when they are synchronised.
    fill(file.as_file()).and_then(|()| file.as_file().sync_data()).map_err(failed)?;
    destination.put(file).map(drop)
}

fn exists(path: &Path) -> Failure {
    Failure::BadInput(format!("{} exists; --force overwrites it", path.display()))
}

/// In upper or lower case.
pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
