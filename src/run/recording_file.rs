//! Creates a recording's file, and protects the file that it replaces.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use ironbird_world::text_file::has_extension;
use tempfile::TempPath;
use tracing::warn;

use crate::failure::Failure;
use crate::output_file::{Destination, FileId, Replace};

/// A recording is written under its own name from the start, so that a killed run leaves it there.
/// The file that it replaces stays under a second name, and is deleted when this is dropped.
pub(super) struct RecordingFile {
    /// The path as the user gave it.
    pub(super) name: PathBuf,
    destination: Destination,
    replaced: Option<TempPath>,
    /// The file that had the name when the recording began.
    id: Option<FileId>,
}

impl RecordingFile {
    /// Creates the file, empty, and returns it open for writing too. A file that another run is
    /// writing is refused even with `force`.
    pub(super) fn create(name: &Path, force: bool) -> Result<(Self, File), Failure> {
        if !has_extension(name, "mcap") {
            return Err(cannot_record(name, "a recording's name must end in .mcap"));
        }
        let destination = Destination::new(name, Replace::Nothing.unless_forced(force))?;
        let mut recording =
            Self { name: name.into(), destination, replaced: None, id: FileId::of(name) };
        if recording.destination.is_pipe_or_device() {
            let opened = File::options().write(true).open(name);
            return Ok((recording, opened.map_err(|error| cannot_record(name, error))?));
        }
        if recording.destination.existing.is_some() {
            check_not_being_recorded(name)?;
            let moved = recording.move_aside("replaced");
            recording.replaced = Some(moved.map_err(|error| cannot_record(name, error))?);
        }
        let destination = &recording.destination;
        match destination.create_temporary().and_then(|file| destination.persist(file)) {
            Ok(file) => {
                // The lock tells another run to keep off. A file system may have no locks at all.
                let _ = file.try_lock();
                recording.id = FileId::of(name);
                Ok((recording, file))
            }
            Err(failure) => {
                recording.abandon();
                Err(failure)
            }
        }
    }

    pub(super) fn has_been_moved(&self) -> bool {
        FileId::of(&self.name) != self.id
    }

    /// Undoes [`Self::create`], for a recording that could not start.
    pub(super) fn abandon(mut self) {
        if let Some(replaced) = self.replaced.take() {
            self.restore(replaced);
        } else if !self.destination.is_pipe_or_device() {
            // The file may never have been created, which leaves the folder as it should be.
            let _ = fs::remove_file(&self.destination.path);
        }
    }

    /// Gives the replaced file its name back, because the new recording is not whole. Returns where
    /// the new recording then is, or `None` if it has not moved.
    pub(super) fn restore_replaced(mut self) -> Option<PathBuf> {
        let replaced = self.replaced.take()?;
        let partial = self.move_aside("partial").ok().and_then(|partial| partial.keep().ok());
        self.restore(replaced);
        partial
    }

    /// Renames the file at the destination, to a name such as `flight-replaced-x7Fq2a.mcap`.
    fn move_aside(&self, reason: &str) -> io::Result<TempPath> {
        let stem = self.destination.path.file_stem().unwrap_or_default().to_string_lossy();
        let prefix = format!("{stem}-{reason}-");
        let aside = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(".mcap")
            .tempfile_in(self.destination.folder())?;
        fs::rename(&self.destination.path, aside.path())?;
        Ok(aside.into_temp_path())
    }

    fn restore(&self, replaced: TempPath) {
        if let Err(failure) = replaced.persist(&self.destination.path) {
            let kept = failure.path.keep().unwrap_or_default();
            warn!("the old {} is now {}", self.name.display(), kept.display());
        }
    }
}

fn check_not_being_recorded(name: &Path) -> Result<(), Failure> {
    let file = File::open(name).map_err(|error| cannot_record(name, error))?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(cannot_record(name, "another run is recording to it"));
    }
    Ok(())
}

fn cannot_record(name: &Path, reason: impl Display) -> Failure {
    Failure::BadInput(format!("cannot record to {}: {reason}", name.display()))
}
