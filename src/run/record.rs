//! A recording's file, and the name of the build that writes it.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tempfile::TempPath;
use tracing::warn;

use crate::failure::Failure;
use crate::output_file::{Destination, Replace, has_extension};

/// The version, and a checksum of the running program.
pub(crate) fn build() -> String {
    static CHECKSUM: LazyLock<u32> = LazyLock::new(|| checksum().unwrap_or(0));
    format!("{}+{:08x}", env!("CARGO_PKG_VERSION"), *CHECKSUM)
}

fn checksum() -> io::Result<u32> {
    let mut program = BufReader::new(File::open("/proc/self/exe")?);
    let mut hasher = crc32fast::Hasher::new();
    while let bytes @ [_, ..] = program.fill_buf()? {
        let length = bytes.len();
        hasher.update(bytes);
        program.consume(length);
    }
    Ok(hasher.finalize())
}

/// A recording is written under its own name, so that a killed run leaves it there. The file that it
/// replaces stays under a second name until the new one is whole.
pub(super) struct RecordingFile {
    /// As the user gave it.
    pub(super) name: PathBuf,
    destination: Destination,
    replaced: Option<TempPath>,
    /// The device and the inode that had its name when it was made.
    identity: Option<(u64, u64)>,
}

impl RecordingFile {
    /// Makes the file, empty. One that another run is writing is refused even with `force`.
    pub(super) fn create(name: &Path, force: bool) -> Result<(Self, File), Failure> {
        let bad = |why: &dyn std::fmt::Display| {
            Failure::BadInput(format!("cannot record to {}: {why}", name.display()))
        };
        if !has_extension(name, "mcap") {
            return Err(bad(&"a recording's name must end in .mcap"));
        }
        let destination = Destination::new(name, Replace::Nothing.unless_forced(force))?;
        let mut own = Self {
            name: name.into(),
            destination,
            replaced: None,
            identity: super::identity(name),
        };
        if own.destination.is_pipe_or_device() {
            return Ok((own, File::options().write(true).open(name).map_err(|why| bad(&why))?));
        }

        if own.destination.old.is_some() {
            if let Err(TryLockError::WouldBlock) =
                File::open(name).map_err(|why| bad(&why))?.try_lock()
            {
                return Err(bad(&"another run is recording to it"));
            }
            own.replaced = Some(own.move_aside("replaced").map_err(|why| bad(&why))?);
        }
        let made = own.destination.temporary().and_then(|file| own.destination.put(file));
        match made {
            Ok(file) => {
                // Where the file system has no locks, nothing can tell another run.
                let _ = file.try_lock();
                own.identity = super::identity(name);
                Ok((own, file))
            }
            Err(failure) => {
                own.abandon();
                Err(failure)
            }
        }
    }

    pub(super) fn has_been_moved(&self) -> bool {
        super::identity(&self.name) != self.identity
    }

    /// Gives the file that has the name another one, such as `flight-replaced-x7Fq2a.mcap`.
    fn move_aside(&self, word: &str) -> io::Result<TempPath> {
        let stem = self.destination.path.file_stem().unwrap_or_default().to_string_lossy();
        let prefix = format!("{stem}-{word}-");
        let aside = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(".mcap")
            .tempfile_in(self.destination.folder())?;
        fs::rename(&self.destination.path, aside.path())?;
        Ok(aside.into_temp_path())
    }

    fn put_back(&self, replaced: TempPath) {
        if let Err(refusal) = replaced.persist(&self.destination.path) {
            let kept = refusal.path.keep().unwrap_or_default();
            warn!("the old {} is now {}", self.name.display(), kept.display());
        }
    }

    /// For a recording that has not started: leaves the place as it was.
    pub(super) fn abandon(mut self) {
        match self.replaced.take() {
            Some(replaced) => self.put_back(replaced),
            None if self.destination.is_pipe_or_device() => {}
            // If it is not there, that is as it should be.
            None => _ = fs::remove_file(&self.destination.path),
        }
    }

    /// For one that is not whole: the old file gets its name back. Says where the new one then is.
    pub(super) fn give_way(mut self) -> Option<PathBuf> {
        let replaced = self.replaced.take()?;
        let partial = self.move_aside("partial").ok().and_then(|partial| partial.keep().ok());
        self.put_back(replaced);
        partial
    }
}
