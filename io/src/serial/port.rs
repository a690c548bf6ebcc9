//! An open serial port that never blocks without limit.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;
use serial2::SerialPort;

use super::holders::lock_holder;
use super::terminals::is_login_terminal;
use crate::readiness::is_readable;

pub(super) struct Port {
    port: SerialPort,
    /// Raising it resets most Arduinos. A pseudo-terminal has no such line.
    pub(super) has_dtr: bool,
}

/// Why a port cannot be opened, and what to do about it.
pub(super) fn explain(path: &Path, error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::PermissionDenied => {
            "permission denied. Run `sudo usermod -aG dialout $USER` and log in again".into()
        }
        ErrorKind::NotFound => {
            "there is no such port. Plug it in; `ironbird devices` lists those that there are"
                .into()
        }
        ErrorKind::WouldBlock | ErrorKind::ResourceBusy => {
            let holder = lock_holder(path).unwrap_or("another program".into());
            format!("{holder} holds it. End that first")
        }
        _ if error.raw_os_error() == Some(Errno::NOTTY.raw_os_error()) => {
            "it is not a serial port".into()
        }
        _ => error.to_string(),
    }
}

/// For how long a port has been there.
pub(super) fn age(path: &Path) -> Duration {
    let made = fs::metadata(path).ok().and_then(|node| {
        let since_epoch = Duration::new(node.ctime().try_into().ok()?, node.ctime_nsec() as u32);
        UNIX_EPOCH.checked_add(since_epoch)
    });
    made.and_then(|made| made.elapsed().ok()).unwrap_or_default()
}

impl Port {
    pub(super) fn open(path: &Path, baud: u32) -> io::Result<Self> {
        if is_login_terminal(path) {
            return Err(io::Error::other(
                "it is a login terminal, which is never used as a panel. Name the board's own port",
            ));
        }
        // Opening is not exclusive. Lock first, so as not to change another holder's settings.
        let port = SerialPort::open(path, serial2::KeepSettings)?;
        flock(&port, FlockOperation::NonBlockingLockExclusive)?;
        let mut settings = port.get_configuration()?;
        settings.set_raw();
        settings.set_baud_rate(baud)?;
        port.set_configuration(&settings)?;
        // serial2's time-outs are whole milliseconds, and cost a system call each, so they are not used.
        rustix::io::ioctl_fionbio(&port, true)?;
        // Boards with native USB stay silent until it is raised.
        Ok(Self { has_dtr: port.set_dtr(true).is_ok(), port })
    }

    /// Whatever arrives within `timeout`, perhaps nothing. An error means that the device has gone.
    pub(super) fn read(&self, buffer: &mut [u8], timeout: Duration) -> io::Result<usize> {
        match is_readable(&self.port, timeout).then(|| rustix::io::read(&self.port, buffer)) {
            None => Ok(0),
            Some(Ok(0)) => Err(io::Error::other("it hung up")),
            Some(other) => nothing_if_busy(other),
        }
    }

    /// Writes as much as the kernel takes at once.
    pub(super) fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        nothing_if_busy(rustix::io::write(&self.port, bytes))
    }
}

impl Drop for Port {
    /// Closing a real port waits for unsent output, for up to 30 s if the board is not taking it.
    fn drop(&mut self) {
        if self.has_dtr {
            let _ = self.port.discard_output_buffer();
        }
    }
}

fn nothing_if_busy(result: Result<usize, Errno>) -> io::Result<usize> {
    Ok(result
        .or_else(|error| matches!(error, Errno::AGAIN | Errno::INTR).then_some(0).ok_or(error))?)
}
