//! Finds every device, starts a reader for each, and merges their events into one queue.
//!
//! `/dev/input` is taken as the true list of devices, and evdev reads them all. gilrs is not used
//! for reading, because it hides an overflow of the kernel's queue, after which a button can stick.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, io, thread};

use evdev::raw_stream::RawDevice;

use super::detection::{OpenFailure, is_controller};
use super::device_info::{DeviceInfo, Positions};
use super::event::{DeviceEvent, EventSender};
use super::gamepads::{GamepadLayout, known_gamepads};
use super::reader::{ReadMode, Reader, spawn_thread};

const SCAN_PERIOD: Duration = Duration::from_millis(100);
/// A new node is not opened for this many scans, to give udev time to set it up.
const SCANS_BEFORE_OPENING: u32 = 3;
/// A node that still cannot be opened after this many scans is reported, once.
const SCANS_BEFORE_FAILURE: u32 = 15;
/// How long to wait between opening a device and reading its positions. The kernel polls a device
/// only while it is open, and drops its reports for the first 50 ms, so they are stale until then.
const FIRST_REPORT_DELAY: Duration = Duration::from_millis(75);
const MAX_QUEUED_EVENTS: usize = 1024;

/// Watches every joystick of the host. Dropping it stops its threads.
pub struct DeviceMonitor {
    receiver: Receiver<DeviceEvent>,
    sender: Arc<EventSender>,
}

enum NodeState {
    /// The node has not been opened yet.
    Unopened { age_in_scans: u32 },
    /// The node is not a controller, or could not be queried.
    Ignored,
    /// A thread is reading the node, until `is_gone` is set.
    Reading { device: u16, is_gone: Arc<AtomicBool> },
}

/// One `event*` node in `/dev/input`.
struct Node {
    /// A new device that takes over a node's name has another inode.
    inode: u64,
    state: NodeState,
}

/// A controller that has just been opened, and has no reader yet.
struct OpenedNode {
    path: PathBuf,
    inode: u64,
    device: RawDevice,
}

struct Scanner {
    events: Arc<EventSender>,
    nodes: BTreeMap<PathBuf, Node>,
    last_device_number: u16,
}

/// The inode of every event node that exists now, by path.
fn list_event_nodes() -> BTreeMap<PathBuf, u64> {
    let mut inodes = BTreeMap::new();
    let Ok(entries) = fs::read_dir("/dev/input") else { return inodes };
    for entry in entries.flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(b"event")
            && let Ok(metadata) = fs::metadata(entry.path())
        {
            inodes.insert(entry.path(), metadata.ino());
        }
    }
    inodes
}

impl DeviceMonitor {
    /// Starts watching. The first events describe the devices that are already plugged in.
    pub fn open() -> io::Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(MAX_QUEUED_EVENTS);
        let monitor = Self { receiver, sender: Arc::new(EventSender::new(sender)) };
        let mut scanner = Scanner {
            events: monitor.sender.clone(),
            nodes: BTreeMap::new(),
            last_device_number: 0,
        };
        // The nodes that exist already are not new to udev, so they are opened or reported at once.
        scanner.scan(SCANS_BEFORE_FAILURE);
        spawn_thread("joystick-scan", move || {
            while !scanner.events.is_closed() {
                thread::sleep(SCAN_PERIOD);
                scanner.scan(0);
            }
        })?;
        Ok(monitor)
    }

    /// Returns the next event, if there is one within `timeout`.
    pub fn next_event(&self, timeout: Duration) -> Option<DeviceEvent> {
        self.receiver.recv_timeout(timeout).ok()
    }
}

impl Drop for DeviceMonitor {
    fn drop(&mut self) {
        self.sender.close();
    }
}

impl OpenedNode {
    /// Sorts devices into an order that does not change from one start to the next.
    fn sort_key(&self) -> impl Ord + use<> {
        let serial = self.device.unique_name().map(String::from);
        let usb_port = self.device.physical_path().map(String::from);
        // The length of the path puts `event9` before `event10`.
        (serial, usb_port, self.path.as_os_str().len())
    }
}

impl Scanner {
    /// Looks for devices that have come or gone. A node that has not been seen before is taken to
    /// have existed for `initial_age` scans.
    fn scan(&mut self, initial_age: u32) {
        let present = list_event_nodes();
        self.forget_removed_nodes(&present);
        let mut opened = self.open_new_nodes(present, initial_age);
        if opened.is_empty() {
            return;
        }
        let gamepads = known_gamepads();
        thread::sleep(FIRST_REPORT_DELAY);
        opened.sort_by_key(OpenedNode::sort_key);
        for OpenedNode { path, inode, device } in opened {
            let gamepad = gamepads.get(&path).copied();
            let state = match self.start_reader(&path, gamepad, device) {
                Ok(state) => state,
                Err(error) => {
                    self.report_failure(&path, &error);
                    NodeState::Ignored
                }
            };
            self.nodes.insert(path, Node { inode, state });
        }
    }

    fn forget_removed_nodes(&mut self, present: &BTreeMap<PathBuf, u64>) {
        self.nodes.retain(|path, node| {
            let is_present = present.get(path) == Some(&node.inode);
            let NodeState::Reading { device, is_gone } = &node.state else { return is_present };
            if !is_present || is_gone.load(Relaxed) {
                is_gone.store(true, Relaxed);
                self.events.send(DeviceEvent::Disconnected { device: *device });
            }
            !is_gone.load(Relaxed)
        });
    }

    /// Tries to open each unopened node that is old enough, and returns the controllers among them.
    fn open_new_nodes(
        &mut self,
        present: BTreeMap<PathBuf, u64>,
        initial_age: u32,
    ) -> Vec<OpenedNode> {
        let mut opened = Vec::new();
        for (path, inode) in present {
            let new_node = Node { inode, state: NodeState::Unopened { age_in_scans: initial_age } };
            let node = self.nodes.entry(path.clone()).or_insert(new_node);
            let NodeState::Unopened { age_in_scans } = node.state else { continue };
            node.state = NodeState::Unopened { age_in_scans: age_in_scans.saturating_add(1) };
            if age_in_scans < SCANS_BEFORE_OPENING {
                continue;
            }
            match RawDevice::open(&path) {
                Ok(device) if is_controller(&device) => {
                    opened.push(OpenedNode { path, inode, device });
                }
                Ok(_) => node.state = NodeState::Ignored,
                Err(error) if age_in_scans == SCANS_BEFORE_FAILURE => {
                    self.report_failure(&path, &error);
                }
                Err(_) => {}
            }
        }
        opened
    }

    fn report_failure(&self, path: &Path, error: &io::Error) {
        if let Some(failure) = OpenFailure::new(path, error) {
            self.events.send(DeviceEvent::OpenFailed(failure));
        }
    }

    /// Gives a device its number, announces it, and starts the thread that reads it.
    fn start_reader(
        &mut self,
        path: &Path,
        gamepad: Option<GamepadLayout>,
        device: RawDevice,
    ) -> io::Result<NodeState> {
        self.last_device_number = self.last_device_number.wrapping_add(1);
        let number = self.last_device_number;
        let info = DeviceInfo::query(path, &device, gamepad)?;
        let mode = if info.has_reported() {
            ReadMode::Forward
        } else {
            ReadMode::CollectFirstReport(Positions::new())
        };
        self.events.send(DeviceEvent::Connected { device: number, info: Box::new(info) });
        let is_gone = Arc::new(AtomicBool::new(false));
        let reader = Reader { device, number, mode, events: self.events.clone() };
        reader.spawn(is_gone.clone())?;
        Ok(NodeState::Reading { device: number, is_gone })
    }
}
