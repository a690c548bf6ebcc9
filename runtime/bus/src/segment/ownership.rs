//! The right to a bus's name, and the two files in `/dev/shm` by which clients find the bus.
//!
//! systemd removes a user's files there at logout. A file that has no name cannot be given one
//! again, so the segment then comes back as a symbolic link to the backend's open descriptor.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::CreateError;
use crate::name::BusName;

/// A backend's hold on the name of a bus. It is a file lock, which the kernel takes back from a
/// dead backend.
pub(crate) struct Ownership {
    pub(super) name: BusName,
    /// The locked file, or `None` once the name has been released.
    lock_file: Mutex<Option<File>>,
}

/// Whether the files by which clients find a bus are there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileStatus {
    /// The files are in place.
    Present,
    /// Something had removed the files, and they have just been put back.
    Restored,
    /// Something has removed the files, and they cannot be put back now, because another backend
    /// has the name.
    Lost,
}

impl Ownership {
    pub(crate) fn acquire(name: &BusName) -> Result<Self, CreateError> {
        let lock_file = lock_name(name)?;
        Ok(Self { name: name.clone(), lock_file: Mutex::new(Some(lock_file)) })
    }

    fn lock_file(&self) -> MutexGuard<'_, Option<File>> {
        self.lock_file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Puts back whichever of the two files is missing. `segment_file` is the backend's descriptor
    /// of the segment.
    pub(crate) fn restore_files(&self, segment_file: &File) -> FileStatus {
        let mut guard = self.lock_file();
        let Some(lock_file) = guard.as_mut() else { return FileStatus::Present };
        let mut status = FileStatus::Present;

        if !is_file_at(lock_file, &self.name.lock_path()) {
            let Ok(new_lock_file) = lock_name(&self.name) else { return FileStatus::Lost };
            *lock_file = new_lock_file;
            status = FileStatus::Restored;
        }

        let path = self.name.segment_path();
        if !is_file_at(segment_file, &path) {
            // With the lock held, whatever is at that path is a leftover.
            let _ = fs::remove_file(&path);
            let target = format!("/proc/{}/fd/{}", std::process::id(), segment_file.as_raw_fd());
            status = match symlink(target, &path) {
                Ok(()) => FileStatus::Restored,
                Err(_) => FileStatus::Lost,
            };
        }
        status
    }

    /// Gives up the name and removes the files, unless they are another backend's by now.
    pub(crate) fn release(&self) {
        if let Some(lock_file) = self.lock_file().take()
            && is_file_at(&lock_file, &self.name.lock_path())
        {
            let _ = fs::remove_file(self.name.segment_path());
            let _ = fs::remove_file(self.name.lock_path());
        }
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        self.release();
    }
}

/// Opens and locks the lock file of the bus.
fn lock_name(name: &BusName) -> Result<File, CreateError> {
    let system_error = |error| CreateError::System(name.clone(), error);
    loop {
        let file =
            private_file_options().create(true).open(name.lock_path()).map_err(system_error)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(CreateError::Taken(name.clone())),
            Err(TryLockError::Error(error)) => return Err(system_error(error)),
            Ok(()) if is_file_at(&file, &name.lock_path()) => return Ok(file),
            // The last owner removed the file between the open and the lock, so try again.
            Ok(()) => {}
        }
    }
}

/// Whether `path` still names `file`.
pub(super) fn is_file_at(file: &File, path: &Path) -> bool {
    let Ok(opened) = file.metadata() else { return false };
    let Ok(named) = fs::metadata(path) else { return false };
    opened.dev() == named.dev() && opened.ino() == named.ino()
}

/// The options for a file that only this user may open, and that is not reached through a link.
pub(super) fn private_file_options() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options
}
