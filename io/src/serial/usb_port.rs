//! The host's USB serial ports, as sysfs describes them.
//!
//! No port is opened here, because that would reset a board.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use rustix::io::Errno;

use super::holders::describe_lock_holder;
use super::port::explain_open_error;
use crate::usb::UsbId;

const SYSFS_TTY_FOLDER: &str = "/sys/class/tty";

/// A USB serial port.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UsbPort {
    /// The port's device node, whose number may change when it is plugged in again.
    pub path: PathBuf,
    /// The maker and the product, as the device names them.
    pub name: String,
    /// The device's maker and model.
    pub usb_id: UsbId,
    /// The device's serial number. It is empty if there is none, as on cheap adapters.
    pub serial: String,
    /// The USB port that the device is plugged into.
    pub usb_port: String,
    /// The number of the USB interface, which tells apart the serial ports of one adapter.
    interface: String,
}

/// The sysfs folder of the hardware behind the terminal called `tty_name`.
fn sysfs_folder(tty_name: &OsStr) -> Option<PathBuf> {
    Path::new(SYSFS_TTY_FOLDER).join(tty_name).join("device").canonicalize().ok()
}

/// Reads a sysfs attribute of `folder`, or of the nearest folder above it that has the attribute.
fn read_nearest_attribute(folder: &Path, attribute: &str) -> String {
    let text =
        folder.ancestors().find_map(|folder| fs::read_to_string(folder.join(attribute)).ok());
    text.unwrap_or_default().trim().to_string()
}

impl UsbPort {
    /// Lists every USB serial port that is plugged in now, in order of path.
    pub fn all() -> Vec<Self> {
        let Ok(entries) = fs::read_dir(SYSFS_TTY_FOLDER) else { return Vec::new() };
        let mut ports: Vec<_> = entries
            .flatten()
            .filter_map(|entry| Self::at(&Path::new("/dev").join(entry.file_name())))
            .collect();
        ports.sort_by(|a, b| a.path.cmp(&b.path));
        ports
    }

    /// The USB serial port that `path` is, or is a symbolic link to.
    pub(super) fn at(path: &Path) -> Option<Self> {
        let link_target = fs::read_link(path).unwrap_or_default();
        for candidate in [path, &link_target] {
            if let Some(tty_name) = candidate.file_name()
                && let Some(folder) = sysfs_folder(tty_name)
            {
                return Self::from_sysfs(tty_name, &folder);
            }
        }
        None
    }

    fn from_sysfs(tty_name: &OsStr, folder: &Path) -> Option<Self> {
        let read = |attribute: &str| read_nearest_attribute(folder, attribute);
        let usb_device = folder.ancestors().find(|folder| folder.join("idVendor").exists())?;
        // The folders further up are the hubs', whose names and serial numbers must not be taken.
        let read_optional = |attribute: &str| {
            if usb_device.join(attribute).exists() { read(attribute) } else { String::new() }
        };
        let name = format!("{} {}", read_optional("manufacturer"), read_optional("product"));
        Some(Self {
            path: Path::new("/dev").join(tty_name),
            name: name.trim().into(),
            usb_id: format!("{}:{}", read("idVendor"), read("idProduct")).try_into().ok()?,
            serial: read_optional("serial"),
            usb_port: usb_device.file_name()?.to_string_lossy().into(),
            interface: read("bInterfaceNumber"),
        })
    }

    /// Whether both are the same hardware, whatever its node is called now. A device with no serial
    /// number can only be recognised by its USB port.
    pub(super) fn is_same_device(&self, other: &Self) -> bool {
        self.usb_id == other.usb_id
            && self.serial == other.serial
            && self.interface == other.interface
            && (self.usb_port == other.usb_port || !self.serial.is_empty())
    }

    /// A path for the port that survives replugging, if udev has made one.
    pub fn persistent_path(&self) -> Option<PathBuf> {
        let folder =
            if self.serial.is_empty() { "/dev/serial/by-path" } else { "/dev/serial/by-id" };
        let mut links = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        links.find(|link| {
            fs::read_link(link).is_ok_and(|target| target.file_name() == self.path.file_name())
        })
    }

    /// If the port could not be opened now, says why and what to do about it.
    pub fn open_problem(&self) -> Option<String> {
        let error = match access(&self.path, Access::READ_OK | Access::WRITE_OK) {
            Err(error) => error,
            Ok(()) if describe_lock_holder(&self.path).is_some() => Errno::WOULDBLOCK,
            Ok(()) => return None,
        };
        Some(explain_open_error(&self.path, &error.into()))
    }
}
