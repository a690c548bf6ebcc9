//! Keeps track of the joysticks that are plugged in, and of where their controls stand.

use std::time::Duration;

use indexmap::IndexMap;
use ironbird_io::joystick::{ControlCode, DeviceEvent, DeviceInfo, DeviceMonitor, OpenFailure};

use crate::failure::Failure;

pub(crate) struct Sticks {
    monitor: DeviceMonitor,
    /// The open devices by their numbers, in the order in which they appeared.
    pub(crate) present: IndexMap<u16, DeviceInfo>,
    /// The devices that are plugged in and cannot be opened.
    pub(crate) refused: Vec<OpenFailure>,
}

/// A change in the raw value of one control.
#[derive(Clone, Copy)]
pub(crate) struct StickMovement {
    pub(crate) device: u16,
    pub(crate) code: ControlCode,
    pub(crate) from: i32,
    pub(crate) to: i32,
}

impl Sticks {
    pub(crate) fn open() -> Result<Self, Failure> {
        let monitor = DeviceMonitor::open().map_err(Failure::failed)?;
        let mut sticks = Self { monitor, present: IndexMap::new(), refused: Vec::new() };
        sticks.next_movement(Duration::ZERO);
        Ok(sticks)
    }

    /// Applies the devices' events up to the next movement. Returns `None` if no event comes within
    /// `timeout`.
    pub(crate) fn next_movement(&mut self, timeout: Duration) -> Option<StickMovement> {
        self.refused.retain(|failure| failure.path.exists());
        loop {
            match self.monitor.next_event(timeout)? {
                DeviceEvent::Connected { device, info } => {
                    self.refused.retain(|failure| failure.path != info.path);
                    self.present.insert(device, *info);
                }
                DeviceEvent::Moved { device, code, value, .. } => {
                    let from = self.present.get_mut(&device)?.positions.insert(code, value)?;
                    return Some(StickMovement { device, code, from, to: value });
                }
                DeviceEvent::Disconnected { device } => {
                    self.present.shift_remove(&device);
                }
                DeviceEvent::OpenFailed(failure) => self.refused.push(failure),
                DeviceEvent::FirstReport { device, positions }
                | DeviceEvent::Overflowed { device, positions } => {
                    if let Some(info) = self.present.get_mut(&device) {
                        info.positions = positions;
                    }
                }
            }
        }
    }
}
