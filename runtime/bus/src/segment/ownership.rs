//! The right to a bus's name, and the two files in `/dev/shm` by which clients find the bus.
//!
//! systemd removes a user's files there at logout. A file that has no name cannot be given one
//! again, so the segment then comes back as a symbolic link to the backend's open descriptor.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{BusName, CreateError};

/// A file lock, which the kernel takes back from a dead backend.
pub(crate) struct Ownership {
    pub(super) name: BusName,
    /// `None` once the name has been given up.
    lock: Mutex<Option<File>>,
}

/// Whether a bus can be found by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Listing {
    /// Its files are in place.
    Listed,
    /// Something had removed them, and they have just been put back.
    Restored,
    /// Something has removed them, and they cannot be put back now: another backend has the name.
    Lost,
}

/// Whether `path` still names `file`.
pub(super) fn is_at(file: &File, path: &Path) -> bool {
    let identity = |found: fs::Metadata| (found.dev(), found.ino());
    matches!((file.metadata().map(identity), fs::metadata(path).map(identity)), (Ok(a), Ok(b)) if a == b)
}

fn lock(name: &BusName) -> Result<File, CreateError> {
    let system = |error| CreateError::System(name.clone(), error);
    loop {
        let lock = options().create(true).open(name.lock_path()).map_err(system)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(CreateError::Taken(name.clone())),
            Err(TryLockError::Error(error)) => return Err(system(error)),
            Ok(()) if is_at(&lock, &name.lock_path()) => return Ok(lock),
            // The last owner removed the file between the open and the lock.
            Ok(()) => {}
        }
    }
}

impl Ownership {
    pub(crate) fn take(name: &BusName) -> Result<Self, CreateError> {
        Ok(Self { name: name.clone(), lock: Mutex::new(Some(lock(name)?)) })
    }

    fn held(&self) -> MutexGuard<'_, Option<File>> {
        self.lock.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Puts back whichever of the files is missing. `segment` is the backend's own descriptor.
    pub(crate) fn keep_listed(&self, segment: &File) -> Listing {
        let mut held = self.held();
        let Some(held) = held.as_mut() else { return Listing::Listed };
        let mut listing = Listing::Listed;
        if !is_at(held, &self.name.lock_path()) {
            let Ok(new) = lock(&self.name) else { return Listing::Lost };
            *held = new;
            listing = Listing::Restored;
        }

        let path = self.name.segment_path();
        if !is_at(segment, &path) {
            // With the lock held, whatever is there is a leftover.
            let _ = fs::remove_file(&path);
            let descriptor = format!("/proc/{}/fd/{}", std::process::id(), segment.as_raw_fd());
            listing = symlink(descriptor, &path).map_or(Listing::Lost, |()| Listing::Restored);
        }
        listing
    }

    /// Removes the files, unless they are another backend's by now.
    pub(crate) fn give_up(&self) {
        if let Some(lock) = self.held().take()
            && is_at(&lock, &self.name.lock_path())
        {
            let _ = fs::remove_file(self.name.segment_path());
            let _ = fs::remove_file(self.name.lock_path());
        }
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        self.give_up();
    }
}

pub(super) fn options() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options
}
