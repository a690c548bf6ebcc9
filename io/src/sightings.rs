//! Remembers what has answered on each serial port.
//!
//! Opening a port resets most devices that can be on it. All of a rig's `[serial]` sections
//! therefore share this record, so that their searches try each port only once.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use crate::board_identity::BoardIdentity;

const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;

/// A port's device node and the time at which it was created. The same hardware is plugged in for
/// as long as these do not change.
#[derive(Clone, Copy, Debug, PartialEq)]
struct DeviceNode {
    device: u64,
    inode: u64,
    created_ns: i128,
}

/// The result of asking whatever is on a port to identify itself.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Sighting {
    Board(BoardIdentity),
    NoAnswer,
}

#[derive(Debug)]
struct Entry {
    node: DeviceNode,
    sighting: Sighting,
}

/// What has been found on each serial port. Clones share one record, so that a rig's boards are
/// each reset once in a search, and not once for every section.
#[derive(Clone, Debug, Default)]
pub struct Sightings(Arc<Mutex<HashMap<PathBuf, Entry>>>);

impl DeviceNode {
    fn at(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let created_ns = i128::from(metadata.ctime()) * NANOSECONDS_PER_SECOND
            + i128::from(metadata.ctime_nsec());
        Some(Self { device: metadata.rdev(), inode: metadata.ino(), created_ns })
    }

    /// The path of an empty file that tells later runs that nothing answered at this baud rate.
    fn no_answer_marker(self, baud: u32) -> PathBuf {
        let Self { device, inode, created_ns } = self;
        let folder = env::var_os("XDG_RUNTIME_DIR").map_or_else(env::temp_dir, PathBuf::from);
        folder.join(format!("ironbird-silent-port-{device}-{inode}-{created_ns}-{baud}"))
    }
}

impl Sightings {
    fn entries(&self) -> MutexGuard<'_, HashMap<PathBuf, Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What was found on the port at `path`, if it has been tried since it was plugged in.
    pub(crate) fn at(&self, path: &Path, baud: u32) -> Option<Sighting> {
        let node = DeviceNode::at(path)?;
        match self.entries().get(path) {
            Some(entry) if entry.node == node => Some(entry.sighting.clone()),
            _ if node.no_answer_marker(baud).exists() => Some(Sighting::NoAnswer),
            _ => None,
        }
    }

    /// Records what was found on the port at `path`, and forgets the ports that have been
    /// unplugged.
    pub(crate) fn record(&self, path: &Path, baud: u32, sighting: Sighting) {
        let Some(node) = DeviceNode::at(path) else { return };
        let marker = node.no_answer_marker(baud);
        // A failure is ignored. Without the marker, the port is still left alone for this run.
        let _ = match sighting {
            Sighting::NoAnswer => fs::File::create_new(marker).map(drop),
            Sighting::Board(_) => fs::remove_file(marker),
        };
        let mut entries = self.entries();
        entries.retain(|path, entry| Some(entry.node) == DeviceNode::at(path));
        entries.insert(path.into(), Entry { node, sighting });
    }
}
