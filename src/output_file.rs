//! The one way in which a command writes a file.
//!
//! The file appears whole or not at all, and it keeps the mode of the file that it replaces. Unless
//! the user gives `--force`, it replaces at most a file of its own kind.

use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::failure::Failure;
use crate::process;

/// How much of the start of a file is read to find its kind.
const PROBED_BYTES: u64 = 4096;

/// Which existing file of the same name may be replaced.
#[derive(Clone, Copy)]
pub(crate) enum Replace {
    Nothing,
    /// A file that is empty, or whose start shows that it is of this kind.
    SameKind(FileKind),
    Anything,
}

#[derive(Clone, Copy)]
pub(crate) struct FileKind {
    /// What messages call such a file, such as "a report".
    pub(crate) name: &'static str,
    /// Every file of the kind has one of these texts near its start.
    pub(crate) signatures: &'static [&'static str],
}

/// The device and the inode of a file, which are the same under each of its names.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct FileId {
    device: u64,
    inode: u64,
}

/// Where a file is to go, and what is there now.
pub(crate) struct Destination {
    /// The path with its links followed, so that a link stays a link.
    pub(crate) path: PathBuf,
    pub(crate) existing: Option<Metadata>,
}

/// Fails now in the way that [`write`] would fail later, and changes nothing.
pub(crate) fn check(path: &Path, replace: Replace) -> Result<(), Failure> {
    let destination = Destination::new(path, replace)?;
    if !destination.is_pipe_or_device() {
        destination.create_temporary()?;
    }
    Ok(())
}

/// Lets `fill` write a temporary file beside `path`, which takes that name only once it is whole.
pub(crate) fn write(
    path: &Path,
    replace: Replace,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    process::survive_file_size_limit()?;
    let failed = |error: io::Error| Failure::Failed(cannot_write(path, error));
    let destination = Destination::new(path, replace)?;
    if destination.is_pipe_or_device() {
        let file = File::options().write(true).open(path).map_err(failed)?;
        return fill_buffered(&file, fill).map_err(failed);
    }
    let file = destination.create_temporary()?;
    fill_buffered(file.as_file(), fill).map_err(failed)?;
    // Some file systems report a full disk only when they are synchronised.
    file.as_file().sync_data().map_err(failed)?;
    destination.persist(file)?;
    Ok(())
}

fn fill_buffered(
    file: &File,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffered = BufWriter::new(file);
    fill(&mut buffered)?;
    buffered.flush()
}

impl Replace {
    /// Allows anything to be replaced if the user has given `--force`.
    pub(crate) fn unless_forced(self, force: bool) -> Self {
        if force { Self::Anything } else { self }
    }
}

impl FileKind {
    fn matches(self, path: &Path) -> io::Result<bool> {
        let mut start = Vec::new();
        File::open(path)?.take(PROBED_BYTES).read_to_end(&mut start)?;
        let text = String::from_utf8_lossy(&start);
        Ok(start.is_empty() || self.signatures.iter().any(|signature| text.contains(signature)))
    }
}

impl FileId {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self { device: metadata.dev(), inode: metadata.ino() })
    }
}

impl Destination {
    /// Fails if `path` holds something that must not be replaced.
    pub(crate) fn new(path: &Path, replace: Replace) -> Result<Self, Failure> {
        let bad_input = |error: io::Error| Failure::BadInput(cannot_write(path, error));
        let Ok(existing) = path.metadata() else {
            return Ok(Self { path: path.into(), existing: None });
        };
        if existing.is_dir() {
            return Err(bad_input(io::ErrorKind::IsADirectory.into()));
        }
        if !existing.is_file() {
            // A pipe or a device holds nothing that could be lost.
            return Ok(Self { path: path.into(), existing: Some(existing) });
        }
        match replace {
            Replace::Nothing => return Err(already_exists(path)),
            Replace::SameKind(kind) if !kind.matches(path).map_err(bad_input)? => {
                return Err(Failure::BadInput(format!(
                    "{} exists, and is not {}; --force overwrites it",
                    path.display(),
                    kind.name
                )));
            }
            Replace::SameKind(_) | Replace::Anything => {}
        }
        // Renaming would replace even a write-protected file, so the permission is tested here.
        File::options().write(true).open(path).map_err(bad_input)?;
        Ok(Self { path: path.canonicalize().map_err(bad_input)?, existing: Some(existing) })
    }

    pub(crate) fn is_pipe_or_device(&self) -> bool {
        self.existing.as_ref().is_some_and(|existing| !existing.is_file())
    }

    pub(crate) fn folder(&self) -> &Path {
        match self.path.parent() {
            Some(folder) if folder != Path::new("") => folder,
            _ => Path::new("."),
        }
    }

    /// Creates an empty file in the same folder, with the mode of the existing file.
    pub(crate) fn create_temporary(&self) -> Result<NamedTempFile, Failure> {
        let bad_input = |error: io::Error| {
            let reason = if self.folder().is_dir() {
                error.kind().to_string()
            } else {
                "there is no such folder".into()
            };
            Failure::BadInput(cannot_write(&self.path, reason))
        };
        // The existing file may be private, so its replacement starts private too.
        let mode = if self.existing.is_some() { 0o600 } else { 0o666 };
        let file = tempfile::Builder::new()
            .prefix(".ironbird-")
            .permissions(PermissionsExt::from_mode(mode))
            .tempfile_in(self.folder())
            .map_err(bad_input)?;
        if let Some(existing) = &self.existing {
            fs::set_permissions(file.path(), existing.permissions()).map_err(bad_input)?;
        }
        Ok(file)
    }

    /// Gives `file` the destination's name. Where there was no file, one that has appeared meanwhile
    /// is not replaced.
    pub(crate) fn persist(&self, file: NamedTempFile) -> Result<File, Failure> {
        let persisted = if self.existing.is_some() {
            file.persist(&self.path)
        } else {
            file.persist_noclobber(&self.path)
        };
        persisted.map_err(|failure| match failure.error.kind() {
            io::ErrorKind::AlreadyExists => already_exists(&self.path),
            _ => Failure::Failed(cannot_write(&self.path, failure.error)),
        })
    }
}

fn cannot_write(path: &Path, reason: impl Display) -> String {
    format!("cannot write {}: {reason}", path.display())
}

fn already_exists(path: &Path) -> Failure {
    Failure::BadInput(format!("{} exists; --force overwrites it", path.display()))
}
