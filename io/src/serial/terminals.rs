//! Tells a user's terminal from a serial port, without opening either.

use std::fs::{self, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use rustix::fs::{major, minor};

/// The major device number that virtual consoles share with built-in serial ports.
const TTY_MAJOR: u32 = 4;
/// The minor numbers of [`TTY_MAJOR`] below this one are virtual consoles.
const FIRST_SERIAL_MINOR: u32 = 64;
/// The major number of `/dev/tty` and `/dev/console`, which stand for other terminals. Their minor
/// numbers are 0 and 1.
const ALIAS_MAJOR: u32 = 5;
const PSEUDO_TERMINAL_MAJOR: u32 = 136;
/// The index of `tty_nr` in `/proc/PID/stat`, among the fields that follow the program's name.
const STAT_TERMINAL_FIELD: usize = 4;

pub(super) fn is_pseudo_terminal(device: u64) -> bool {
    major(device) == PSEUDO_TERMINAL_MAJOR
}

/// The device number of the controlling terminal of the process with this folder in `/proc`.
fn controlling_terminal(process_folder: &Path) -> Option<u64> {
    let bytes = fs::read(process_folder.join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&bytes);
    let (_, fields) = stat.rsplit_once(") ")?;
    let device: i32 = fields.split(' ').nth(STAT_TERMINAL_FIELD)?.parse().ok()?;
    (device != 0).then_some(device.cast_unsigned().into())
}

/// Whether a process's pseudo-terminal only has the same number as `node`. That can happen because
/// each container numbers its pseudo-terminals by itself.
fn is_in_another_container(process_folder: &Path, node: &Metadata) -> bool {
    is_pseudo_terminal(node.rdev())
        && fs::metadata(process_folder.join("root/dev/pts"))
            .is_ok_and(|pts| pts.dev() != node.dev())
}

fn controls_a_session(node: &Metadata) -> bool {
    let Ok(entries) = fs::read_dir("/proc") else { return false };
    entries.flatten().map(|entry| entry.path()).any(|process_folder| {
        controlling_terminal(&process_folder) == Some(node.rdev())
            && !is_in_another_container(&process_folder, node)
    })
}

/// Whether someone may be typing at `path`, because it is a console or it controls a session.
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
