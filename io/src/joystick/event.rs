//! The events that the scanning and reading threads send to the monitor, and their shared channel.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::SyncSender;

use super::controls::ControlCode;
use super::detection::OpenFailure;
use super::device_info::{DeviceInfo, Positions};

/// Something that has happened to a device. A device keeps its number until it is disconnected.
#[derive(Debug)]
pub enum DeviceEvent {
    /// A device has been found.
    Connected {
        /// The number that the device has been given.
        device: u16,
        /// The device's identity, and the positions of its controls.
        info: Box<DeviceInfo>,
    },
    /// A control has a new value.
    Moved {
        /// The number of the device.
        device: u16,
        /// The control that has moved.
        code: ControlCode,
        /// The kernel's value for the control.
        value: i32,
        /// The monotonic time at which the value was read.
        read_ns: u64,
    },
    /// A device that had not reported when it was connected has now done so.
    FirstReport {
        /// The number of the device.
        device: u16,
        /// The positions of all the device's controls.
        positions: Positions,
    },
    /// The kernel has dropped some of a device's events, so its controls have been read again.
    Overflowed {
        /// The number of the device.
        device: u16,
        /// The positions of all the device's controls.
        positions: Positions,
    },
    /// A device has gone. This may be sent twice for one device.
    Disconnected {
        /// The number that the device had.
        device: u16,
    },
    /// A device is plugged in but cannot be opened.
    OpenFailed(OpenFailure),
}

/// The sending end of the monitor's queue, which all its threads share.
pub(super) struct EventSender {
    sender: SyncSender<DeviceEvent>,
    is_closed: AtomicBool,
}

impl EventSender {
    pub(super) fn new(sender: SyncSender<DeviceEvent>) -> Self {
        Self { sender, is_closed: AtomicBool::new(false) }
    }

    /// Queues an event, and waits if the queue is full.
    pub(super) fn send(&self, event: DeviceEvent) {
        // Sending fails only after the monitor has been dropped, when nobody wants the event.
        let _ = self.sender.send(event);
    }

    /// Tells every thread that the monitor has been dropped, so that it stops.
    pub(super) fn close(&self) {
        self.is_closed.store(true, Relaxed);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }
}
