//! Open-file-description locks on single bytes of a file.
//!
//! The kernel releases such a lock when its holder dies. Unlike a process id, it tells threads
//! apart and is never reused.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

/// Takes the lock on `byte`. Returns false if another open file description holds it.
pub(crate) fn try_lock(file: &File, byte: usize) -> io::Result<bool> {
    match fcntl_lock(file, libc::F_OFD_SETLK, libc::F_WRLCK, byte) {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
            Ok(false)
        }
        Err(error) => Err(error),
    }
}

pub(crate) fn unlock(file: &File, byte: usize) {
    // Unlocking a whole lock on an open file has no way to fail.
    let _ = fcntl_lock(file, libc::F_OFD_SETLK, libc::F_UNLCK, byte);
}

/// Whether another open file description holds the lock on `byte`.
pub(crate) fn is_held(file: &File, byte: usize) -> bool {
    fcntl_lock(file, libc::F_OFD_GETLK, libc::F_WRLCK, byte)
        .is_ok_and(|lock_type| lock_type != libc::F_UNLCK)
}

/// Runs a locking command on one byte, and returns the lock's type as the kernel has left it.
fn fcntl_lock(file: &File, command: i32, lock_type: i32, byte: usize) -> io::Result<i32> {
    let mut lock = libc::flock {
        l_type: lock_type as _,
        l_whence: libc::SEEK_SET as _,
        l_start: byte as _,
        l_len: 1,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and these commands take a pointer to one `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock.l_type.into()),
    }
}
