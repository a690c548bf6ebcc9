//! Finds out which process has a port open or locked.
//!
//! The port itself is never opened for this, because that would reset a board.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{major, minor};

use super::terminals::is_pseudo_terminal;

/// The description of a port's holder when that is this process.
pub(super) const THIS_RIG: &str = "another [serial] section of this rig";
/// How many of a holder's arguments its description shows.
const MAX_SHOWN_ARGUMENTS: usize = 8;

/// The id of the process that has a kernel lock on `path`. `/proc/locks` lists every user's locks.
fn kernel_lock_owner(path: &Path) -> Option<u32> {
    let node = fs::metadata(path).ok()?;
    let wanted_file = format!("{:02x}:{:02x}:{}", major(node.dev()), minor(node.dev()), node.ino());
    for line in fs::read_to_string("/proc/locks").ok()?.lines() {
        let fields: Vec<_> = line.split_whitespace().collect();
        if let [_number, _kind, _mode, _access, owner, file, ..] = fields[..]
            && file == wanted_file
            && let Ok(pid) = owner.parse()
        {
            return Some(pid);
        }
    }
    None
}

/// The id of the running process that has a lock file for `path`, as minicom and Qt programs make.
fn lock_file_owner(path: &Path) -> Option<u32> {
    let node = fs::read_link(path).unwrap_or_else(|_| path.into());
    let lock_file = format!("/run/lock/LCK..{}", node.file_name()?.to_str()?);
    let contents = fs::read_to_string(lock_file).ok()?;
    let pid = contents.split_whitespace().next()?.parse().ok()?;
    Path::new(&format!("/proc/{pid}")).exists().then_some(pid)
}

fn open_files(pid: u32) -> Vec<PathBuf> {
    let Ok(descriptors) = fs::read_dir(format!("/proc/{pid}/fd")) else { return Vec::new() };
    descriptors.flatten().filter_map(|descriptor| fs::read_link(descriptor.path()).ok()).collect()
}

/// Whether process `pid` is using the port with the device number `device`.
fn has_port_open(pid: u32, device: u64) -> bool {
    let files = open_files(pid);
    // The program behind a pseudo-terminal plays the board, and may keep both its ends open.
    if is_pseudo_terminal(device) && files.iter().any(|file| file.ends_with("ptmx")) {
        return false;
    }
    files.iter().any(|file| {
        file.starts_with("/dev") && fs::metadata(file).is_ok_and(|node| node.rdev() == device)
    })
}

/// The id of a process that has `path` open. Only root can see the processes of other users.
fn process_with_port_open(path: &Path) -> Option<u32> {
    let device = fs::metadata(path).ok()?.rdev();
    let entries = fs::read_dir("/proc").ok()?.flatten();
    let mut pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.find(|&pid| has_port_open(pid, device))
}

fn describe_process(pid: u32) -> String {
    if pid == std::process::id() {
        return THIS_RIG.into();
    }
    let read = |file: &str| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let program = read("comm");
    let command_line = read("cmdline");
    let mut words = vec![program.trim()];
    words.extend(command_line.split_terminator('\0').skip(1).take(MAX_SHOWN_ARGUMENTS));
    let command = words.join(" ").replace(char::is_control, "?");
    let kind = if program.trim() == "ironbird" { "another Ironbird" } else { "another program" };
    format!("{kind} (process {pid}, `{command}`)")
}

/// Describes the process that has locked the port at `path`, if there is one.
pub(super) fn describe_lock_holder(path: &Path) -> Option<String> {
    kernel_lock_owner(path).map(describe_process)
}

/// Describes a process that is using the port at `path`, with a lock or without one. This is
/// costly, because it may inspect every process.
pub(super) fn describe_any_holder(path: &Path) -> Option<String> {
    kernel_lock_owner(path)
        .or_else(|| lock_file_owner(path))
        .or_else(|| process_with_port_open(path))
        .map(describe_process)
}
