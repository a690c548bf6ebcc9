//! Tells flight controls from the host's other input devices, even when they cannot be opened.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::{fs, io};

use evdev::raw_stream::RawDevice;
use evdev::{AbsoluteAxisCode, BusType, KeyCode, PropType};

use super::device_info::LAST_BUTTON_CODE;

/// The kernel's `BTN_MISC` codes, which switch boxes use.
const GENERIC_BUTTONS: RangeInclusive<u16> = 0x100..=0x10f;
/// The kernel's `BTN_JOYSTICK` and `BTN_GAMEPAD` codes.
const JOYSTICK_BUTTONS: RangeInclusive<u16> = 0x120..=0x13f;
/// The kernel's `BTN_DIGI` codes, which tablets and touchpads use.
const DIGITISER_BUTTONS: RangeInclusive<u16> = 0x140..=0x14f;
/// The kernel's `BTN_TRIGGER_HAPPY` codes, which devices with many buttons use.
const EXTRA_BUTTONS: RangeInclusive<u16> = 0x2c0..=0x2e7;
/// The buses of hardware that is built into the computer.
const INTERNAL_BUSES: [BusType; 4] =
    [BusType::BUS_HOST, BusType::BUS_I2C, BusType::BUS_SPI, BusType::BUS_ISA];

/// What the kernel says that an input device has.
struct Capabilities {
    bus: BusType,
    is_accelerometer: bool,
    axes: Vec<u16>,
    keys: Vec<u16>,
}

/// A flight control that is plugged in but cannot be opened.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpenFailure {
    /// The device's node in `/dev/input`.
    pub path: PathBuf,
    /// The device's name, which is empty if the kernel does not give one.
    pub name: String,
    /// Why the device cannot be opened, and what to do about it.
    pub reason: String,
}

/// A device's folder in sysfs, which every user may read.
struct SysfsFolder(PathBuf);

impl SysfsFolder {
    /// Reads an attribute, which is empty if it cannot be read.
    fn read(&self, attribute: &str) -> String {
        fs::read_to_string(self.0.join(attribute)).unwrap_or_default().trim().to_string()
    }

    /// Reads a bitmap, and returns the numbers of the bits that are set. The kernel writes a bitmap
    /// as words in hexadecimal, with the highest first.
    fn read_bitmap(&self, attribute: &str) -> Vec<u16> {
        let text = self.read(attribute);
        let words = text.rsplit(' ').map(|word| usize::from_str_radix(word, 16).unwrap_or(0));
        let bits = words.flat_map(|word| (0..usize::BITS).map(move |bit| (word >> bit) & 1 == 1));
        let numbered = (0..=LAST_BUTTON_CODE).zip(bits);
        numbered.filter(|&(_, is_set)| is_set).map(|(number, _)| number).collect()
    }
}

impl Capabilities {
    fn of_open_device(device: &RawDevice) -> Self {
        let axes = device.supported_absolute_axes().into_iter().flatten();
        let keys = device.supported_keys().into_iter().flatten();
        Self {
            bus: device.input_id().bus_type(),
            is_accelerometer: device.properties().contains(PropType::ACCELEROMETER),
            axes: axes.map(|axis| axis.0).collect(),
            keys: keys.map(|key| key.0).collect(),
        }
    }

    fn from_sysfs(folder: &SysfsFolder) -> Self {
        Self {
            bus: BusType(u16::from_str_radix(&folder.read("id/bustype"), 16).unwrap_or(0)),
            is_accelerometer: folder.read_bitmap("properties").contains(&PropType::ACCELEROMETER.0),
            axes: folder.read_bitmap("capabilities/abs"),
            keys: folder.read_bitmap("capabilities/key"),
        }
    }

    fn has_key_in(&self, codes: RangeInclusive<u16>) -> bool {
        self.keys.iter().any(|key| codes.contains(key))
    }

    /// Tells flight controls from keyboards, mice, touchpads and a laptop's accelerometer. udev's
    /// classification is no use here, because it takes pedals for an accelerometer.
    fn is_controller(&self) -> bool {
        if self.has_key_in(JOYSTICK_BUTTONS) {
            return true;
        }
        let is_pointer =
            self.keys.contains(&KeyCode::BTN_LEFT.0) || self.has_key_in(DIGITISER_BUTTONS);
        let has_levers = self.axes.iter().any(|&axis| axis <= AbsoluteAxisCode::ABS_BRAKE.0)
            && !self.is_accelerometer
            && !INTERNAL_BUSES.contains(&self.bus);
        let has_switches = self.has_key_in(GENERIC_BUTTONS) || self.has_key_in(EXTRA_BUTTONS);
        !is_pointer && (has_levers || has_switches)
    }
}

/// Whether `device` is a joystick, pedals, a switch box or a gamepad.
pub(super) fn is_controller(device: &RawDevice) -> bool {
    Capabilities::of_open_device(device).is_controller()
}

impl OpenFailure {
    /// Explains why the node at `path` could not be opened. Returns `None` if sysfs shows that the
    /// device is not a controller.
    pub(super) fn new(path: &Path, error: &io::Error) -> Option<Self> {
        let folder =
            SysfsFolder(Path::new("/sys/class/input").join(path.file_name()?).join("device"));
        if !Capabilities::from_sysfs(&folder).is_controller() && folder.0.exists() {
            return None;
        }
        let reason = match error.kind() {
            io::ErrorKind::PermissionDenied => format!(
                "permission denied. Run `sudo usermod -aG input $USER` and log in again; or put \
                 SUBSYSTEM==\"input\", ATTRS{{idVendor}}==\"{}\", ATTRS{{idProduct}}==\"{}\", TAG+=\"uaccess\" \
                 in /etc/udev/rules.d/70-cockpit.rules and plug it in again",
                folder.read("id/vendor"),
                folder.read("id/product")
            ),
            _ => format!("{error}. Plug it in again, and look at `sudo dmesg`"),
        };
        Some(Self { path: path.into(), name: folder.read("name"), reason })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usb_device(axes: &[u16], keys: &[u16]) -> Capabilities {
        Capabilities {
            bus: BusType::BUS_USB,
            is_accelerometer: false,
            axes: axes.into(),
            keys: keys.into(),
        }
    }

    #[test]
    fn pedals_and_switch_boxes_are_controllers_and_a_desktop_is_not() {
        assert!(usb_device(&[0, 1, 2], &[]).is_controller(), "pedals");
        assert!(usb_device(&[], &[288, 289]).is_controller(), "joystick buttons");
        assert!(usb_device(&[], &[256]).is_controller(), "switch box");
        assert!(usb_device(&[6], &[]).is_controller(), "throttle");
        assert!(!usb_device(&[32], &[1, 30]).is_controller(), "keyboard");
        assert!(!usb_device(&[0, 1], &[272]).is_controller(), "mouse");
        assert!(!usb_device(&[0, 1], &[330]).is_controller(), "touchpad");
        let sensor = Capabilities { bus: BusType::BUS_HOST, ..usb_device(&[0, 1, 2], &[]) };
        assert!(!sensor.is_controller(), "built-in sensor");
    }
}
