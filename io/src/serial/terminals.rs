//! Tells a user's terminal from a serial port, without opening either.

use std::fs::{self, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use rustix::fs::{major, minor};

/// The kernel's numbers for devices. Virtual consoles have this one, up to the first serial port.
const TTY_MAJOR: u32 = 4;
const FIRST_SERIAL_MINOR: u32 = 64;
/// `/dev/tty` and `/dev/console`, which stand for other terminals, are the first two of this one.
const ALIAS_MAJOR: u32 = 5;
const PSEUDO_TERMINAL_MAJOR: u32 = 136;

/// The device that controls the session of the process with this folder in `/proc`.
fn controlling_terminal(process: &Path) -> Option<u64> {
    let stat = fs::read(process.join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (_, fields) = stat.rsplit_once(") ")?;
    let device: i32 = fields.split(' ').nth(4)?.parse().ok()?;
    (device != 0).then_some(device.cast_unsigned().into())
}

fn controls_a_session(node: &Metadata) -> bool {
    // Each container numbers its pseudo-terminals by itself.
    let is_elsewhere = |process: &Path| {
        major(node.rdev()) == PSEUDO_TERMINAL_MAJOR
            && fs::metadata(process.join("root/dev/pts")).is_ok_and(|own| own.dev() != node.dev())
    };
    let mut processes = fs::read_dir("/proc").into_iter().flatten().flatten().map(|own| own.path());
    processes.any(|own| controlling_terminal(&own) == Some(node.rdev()) && !is_elsewhere(&own))
}

/// Whether someone may be typing at `path`: it is a console, or it controls a session.
pub(super) fn is_login_terminal(path: &Path) -> bool {
    let Ok(node) = fs::metadata(path) else { return false };
    if !node.file_type().is_char_device() {
        return false;
    }
    match (major(node.rdev()), minor(node.rdev())) {
        (ALIAS_MAJOR, 0 | 1) | (TTY_MAJOR, ..FIRST_SERIAL_MINOR) => true,
        _ => controls_a_session(&node),
    }
}
