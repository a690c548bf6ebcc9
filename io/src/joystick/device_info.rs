//! A device's identity, its controls and their positions.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use evdev::raw_stream::RawDevice;
use evdev::{AbsoluteAxisCode, KeyCode};

use super::controls::{ControlCode, ControlKey, axis_key};
use super::gamepads::GamepadLayout;
use crate::usb::UsbId;

/// The kernel has no button code beyond this one, and drops a larger device's other buttons.
pub(super) const LAST_BUTTON_CODE: u16 = 0x2ff;

/// The kernel's value for each control of a device.
pub(super) type Positions = BTreeMap<ControlCode, i32>;

/// The limits that the kernel gives for an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AxisRange {
    /// The axis's lowest value.
    pub min: i32,
    /// The axis's highest value.
    pub max: i32,
}

/// What is known of one joystick, set of pedals, switch box or gamepad.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The device's node in `/dev/input`.
    pub path: PathBuf,
    /// The name that the device gives itself.
    pub name: String,
    /// The device's maker and model.
    pub usb_id: UsbId,
    /// The device's serial number, which is empty if it has none.
    pub serial: String,
    /// The USB port that the device is plugged into.
    pub usb_port: String,
    /// The range of each axis, by the kernel's code.
    pub axes: BTreeMap<u16, AxisRange>,
    /// The kernel's codes of the buttons. They are in rising order, which is also the order in
    /// which rig files number the buttons.
    pub buttons: Vec<u16>,
    /// The kernel's value for each control.
    pub positions: Positions,
    /// The device's layout as a gamepad, if SDL's database has it.
    pub(super) gamepad: Option<GamepadLayout>,
}

/// Asks the kernel for the current position of every control of `device`.
pub(super) fn read_positions(device: &RawDevice) -> io::Result<Positions> {
    let mut positions = Positions::new();
    for (axis, state) in device.get_absinfo()? {
        positions.insert(ControlCode::Axis(axis.0), state.value());
    }
    if let Some(keys) = device.supported_keys() {
        let pressed = device.get_key_state()?;
        for key in keys {
            positions.insert(ControlCode::Button(key.0), pressed.contains(key).into());
        }
    }
    Ok(positions)
}

impl AxisRange {
    /// Whether 0 is the middle of the range.
    fn is_centred_on_zero(&self) -> bool {
        (i64::from(self.min) + i64::from(self.max)).abs() <= 1
    }
}

impl DeviceInfo {
    /// Asks the kernel about `device`, which is open at `path`.
    pub(super) fn query(
        path: &Path,
        device: &RawDevice,
        gamepad: Option<GamepadLayout>,
    ) -> io::Result<Self> {
        let mut axes = BTreeMap::new();
        for (axis, state) in device.get_absinfo()? {
            if state.maximum() > state.minimum() {
                axes.insert(axis.0, AxisRange { min: state.minimum(), max: state.maximum() });
            }
        }
        let id = device.input_id();
        Ok(Self {
            path: path.into(),
            name: device.name().unwrap_or_default().trim().into(),
            usb_id: UsbId { vendor: id.vendor(), product: id.product() },
            serial: device.unique_name().unwrap_or_default().into(),
            usb_port: device.physical_path().unwrap_or_default().into(),
            axes,
            buttons: device.supported_keys().into_iter().flatten().map(|key| key.0).collect(),
            positions: read_positions(device)?,
            gamepad,
        })
    }

    pub(super) fn has_axis(&self, code: u16) -> bool {
        self.axes.contains_key(&code)
    }

    pub(super) fn has_button(&self, button: KeyCode) -> bool {
        self.buttons.contains(&button.0)
    }

    /// Whether `other` is a second device that differs from this one in no more than its serial
    /// number and its port.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        self.path != other.path && self.name == other.name && self.usb_id == other.usb_id
    }

    /// Whether the positions can be trusted. Until a device sends its first report, the kernel
    /// holds 0 for all its controls, which for most axes is one end of the travel.
    pub fn has_reported(&self) -> bool {
        let x_range = self.axes.get(&AbsoluteAxisCode::ABS_X.0);
        // The axes of a gamepad that are not centred on 0 are its triggers, which do rest at 0.
        let is_gamepad_at_rest = self.has_button(KeyCode::BTN_SOUTH)
            && x_range.is_some_and(AxisRange::is_centred_on_zero);
        self.positions.values().any(|&value| value != 0)
            || self.axes.values().all(AxisRange::is_centred_on_zero)
            || is_gamepad_at_rest
    }

    /// How far along its travel the axis with `code` is, from 0 to 1.
    pub(super) fn travel_fraction(&self, code: u16) -> Option<f64> {
        let range = self.axes.get(&code)?;
        let position = f64::from(*self.positions.get(&ControlCode::Axis(code))?);
        let min = f64::from(range.min);
        let max = f64::from(range.max);
        Some((position - min) / (max - min))
    }

    /// The table and the key by which a rig file maps the control with `code`.
    pub fn key_of(&self, code: ControlCode) -> ControlKey {
        match code {
            ControlCode::Axis(code) => ControlKey { table: "axes", key: axis_key(code) },
            ControlCode::Button(code) => {
                let index = self.buttons.partition_point(|&button| button < code);
                ControlKey { table: "buttons", key: (index + 1).to_string() }
            }
        }
    }

    /// A warning for the user, if the device has used up the kernel's button codes.
    pub fn button_limit_warning(&self) -> Option<String> {
        if self.buttons.last() != Some(&LAST_BUTTON_CODE) {
            return None;
        }
        Some(format!(
            "Linux has codes for {} of its buttons, and never reports any others; the maker's tool \
             can renumber them",
            self.buttons.len()
        ))
    }
}
