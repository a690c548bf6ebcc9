//! An open serial port, on which no call blocks without a limit.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;
use serial2::SerialPort;

use super::holders::describe_lock_holder;
use super::terminals::is_login_terminal;
use crate::readiness::is_readable;

/// A serial port in raw, non-blocking mode, which is locked against other users.
pub(super) struct Port {
    port: SerialPort,
    /// Whether the port has a DTR line, whose raising resets most Arduinos. A pseudo-terminal has
    /// none.
    pub(super) has_dtr: bool,
}

/// Says why the port at `path` cannot be opened, and what to do about it.
pub(super) fn explain_open_error(path: &Path, error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::PermissionDenied => {
            "permission denied. Run `sudo usermod -aG dialout $USER` and log in again".into()
        }
        ErrorKind::NotFound => {
            "there is no such port. Plug the board in, or run `ironbird devices` to list the ports"
                .into()
        }
        ErrorKind::WouldBlock | ErrorKind::ResourceBusy => {
            let holder = describe_lock_holder(path).unwrap_or("another program".into());
            format!("{holder} holds it. End that first")
        }
        _ if error.raw_os_error() == Some(Errno::NOTTY.raw_os_error()) => {
            "it is not a serial port".into()
        }
        _ => error.to_string(),
    }
}

/// When the device node at `path` was created, which is when its device was plugged in.
fn created_at(path: &Path) -> Option<SystemTime> {
    let metadata = fs::metadata(path).ok()?;
    let seconds = metadata.ctime().try_into().ok()?;
    UNIX_EPOCH.checked_add(Duration::new(seconds, metadata.ctime_nsec() as u32))
}

/// How long the port at `path` has existed. It is zero if that cannot be told.
pub(super) fn port_age(path: &Path) -> Duration {
    created_at(path).and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// Treats a call that would block, or that was interrupted, as having transferred no bytes.
fn zero_if_not_ready(result: Result<usize, Errno>) -> io::Result<usize> {
    match result {
        Ok(length) => Ok(length),
        Err(Errno::AGAIN | Errno::INTR) => Ok(0),
        Err(error) => Err(error.into()),
    }
}

impl Port {
    pub(super) fn open(path: &Path, baud: u32) -> io::Result<Self> {
        if is_login_terminal(path) {
            return Err(io::Error::other(
                "it is a login terminal, which is never opened as a serial board. Name the board's own port",
            ));
        }
        // Opening is not exclusive. The lock is taken first, so that another holder's settings are
        // not changed.
        let port = SerialPort::open(path, serial2::KeepSettings)?;
        flock(&port, FlockOperation::NonBlockingLockExclusive)?;
        let mut settings = port.get_configuration()?;
        settings.set_raw();
        settings.set_baud_rate(baud)?;
        port.set_configuration(&settings)?;
        // serial2's timeouts are whole milliseconds and cost a system call each, so they are not
        // used.
        rustix::io::ioctl_fionbio(&port, true)?;
        // Boards with native USB stay silent until DTR is raised.
        let has_dtr = port.set_dtr(true).is_ok();
        Ok(Self { port, has_dtr })
    }

    /// Reads whatever arrives within `timeout`, which may be nothing. An error means that the
    /// device has gone.
    pub(super) fn read(&self, buffer: &mut [u8], timeout: Duration) -> io::Result<usize> {
        if !is_readable(&self.port, timeout) {
            return Ok(0);
        }
        match rustix::io::read(&self.port, buffer) {
            Ok(0) => Err(io::Error::other("it hung up")),
            result => zero_if_not_ready(result),
        }
    }

    /// Writes as many bytes as the kernel takes without waiting, and returns their number.
    pub(super) fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        zero_if_not_ready(rustix::io::write(&self.port, bytes))
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        // Closing a real port waits for unsent output, for up to 30 s if the board is not taking
        // it.
        if self.has_dtr {
            let _ = self.port.discard_output_buffer();
        }
    }
}
