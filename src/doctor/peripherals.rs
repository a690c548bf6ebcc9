//! Checks that the joysticks and serial ports can be opened, and that they pass input on at once.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use ironbird_io::serial::UsbPort;
use rustix::fs::{Access, access};

use super::finding::Finding;
use super::kernel::Kernel;
use crate::devices::Sticks;

const ROOT_GROUP_ID: u32 = 0;

pub(super) fn joysticks() -> Vec<Finding> {
    let topic = "joystick";
    let Ok(sticks) = Sticks::open() else { return Vec::new() };
    let mut findings = Vec::new();
    for stick in sticks.present.values() {
        let name = device_name(&stick.path, &stick.name);
        findings.push(Finding::good(topic, format!("{name} can be read")));
    }
    for stick in &sticks.refused {
        let name = device_name(&stick.path, &stick.name);
        let found = format!("{name} cannot be opened. Run this command, and log in again:");
        findings.push(Finding::problem(topic, found, join_group_command(&stick.path, "input")));
    }
    if findings.is_empty() {
        findings.push(Finding::good(topic, "no joystick is plugged in"));
    }
    findings
}

pub(super) fn serial_ports() -> Vec<Finding> {
    let topic = "serial port";
    let mut findings = Vec::new();
    for port in UsbPort::all() {
        let name = device_name(&port.path, &port.name);
        findings.push(match access(&port.path, Access::READ_OK | Access::WRITE_OK) {
            Ok(()) => Finding::good(topic, format!("{name} can be read and written")),
            Err(error) => Finding::problem(
                topic,
                format!("{name} cannot be opened: {error}. Run this command, and log in again:"),
                join_group_command(&port.path, "dialout"),
            ),
        });
    }
    if findings.is_empty() {
        findings.push(Finding::good(topic, "no USB serial port is plugged in"));
    }
    findings
}

/// An FTDI adapter holds a short message back until its latency timer runs out.
pub(super) fn latency_timers(kernel: &Kernel<'_>) -> Vec<Finding> {
    let topic = "latency timer";
    let mut findings = Vec::new();
    for port in kernel.list("sys/bus/usb-serial/devices") {
        let file = format!("sys/bus/usb-serial/devices/{port}/latency_timer");
        let Ok(timer_ms) = kernel.read(&file).parse::<u32>() else { continue };
        if timer_ms <= 1 {
            findings.push(Finding::good(topic, format!("{port} passes input on within 1 ms")));
            continue;
        }
        let found = format!(
            "{port} holds input back for up to {timer_ms} ms. The udev rules in `70-ironbird.rules` cure that for good. To cure it until the adapter is unplugged, run:"
        );
        findings.push(Finding::problem(topic, found, format!("echo 1 | sudo tee /{file}")));
    }
    findings
}

fn device_name(path: &Path, name: &str) -> String {
    format!("{} \"{name}\"", path.display())
}

/// Returns the command that adds the user to the group of a device. A distribution or a udev rule may
/// have given the device another group than the usual one.
fn join_group_command(device: &Path, usual_group: &str) -> String {
    let groups = fs::read_to_string("/etc/group").unwrap_or_default();
    let group = match device.metadata() {
        Ok(node) if node.gid() != ROOT_GROUP_ID => group_name(&groups, node.gid()),
        _ => None,
    };
    format!("sudo usermod -aG {} $USER", group.unwrap_or(usual_group))
}

/// Looks a group up in `groups`, which is the text of `/etc/group`.
fn group_name(groups: &str, group_id: u32) -> Option<&str> {
    let line = groups.lines().find(|line| {
        let id = line.split(':').nth(2);
        id.is_some_and(|id| id.parse() == Ok(group_id))
    })?;
    line.split(':').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_group_is_named_as_this_host_names_it() {
        let groups = "root:x:0:\nbroken\nuucp:x:986:pilot\nplugdev:x:46:\n";
        assert_eq!(group_name(groups, 986), Some("uucp"));
        assert_eq!(group_name(groups, 20), None);
    }
}
