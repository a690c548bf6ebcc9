//! The files of `packaging/`, as udev and systemd read them.

use std::fs;

use crate::support::{IRONBIRD, Rig};

const PACKAGING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging");
/// The actions that udev gets when a device is plugged in, and from `udevadm trigger`.
const ACTIONS: [&str; 2] = ["add", "change"];
const INTERFACE: &str = "/devices/usb1/1-1/1-1:1.0";

/// Returns umockdev's record of a USB device and its interface.
fn usb_device(vendor: &str, driver: &str) -> String {
    format!(
        "P: {INTERFACE}\n\
         E: SUBSYSTEM=usb\n\
         L: driver=../../../../bus/usb/drivers/{driver}\n\n\
         P: /devices/usb1/1-1\n\
         E: SUBSYSTEM=usb\n\
         A: idVendor={vendor}\n\
         A: idProduct=0001\n"
    )
}

/// Returns what udev logs as it applies our rules and the system's to the first device of
/// `records`.
fn udev_log(records: &str, action: &str) -> String {
    let rig = Rig::new();
    rig.write("devices", records);
    let device = records.lines().next().unwrap().trim_start_matches("P: ");
    // udevadm writes its database and its links even in a test.
    let script = format!(
        "for folder in /dev /run /etc/udev; do mount -t tmpfs none $folder || exit; done; \
         install -D -t /etc/udev/rules.d \"$0/70-ironbird.rules\" && umockdev-run -d devices \
         -- udevadm test --action={action} /sys{device} 2>&1"
    );
    rig.output_of("unshare", &["--map-root-user", "--mount", "sh", "-c", &script, PACKAGING])
}

/// Returns whether udev has given the device to whoever is logged in at the machine's login seat.
fn is_given_to_the_seat(log: &str) -> bool {
    log.lines().any(|line| line.contains("TAGS=") && line.contains(":uaccess:"))
}

/// Returns umockdev's record of an input device. `axes` and `keys` are bitmaps, as sysfs shows
/// them.
fn input_device(axes: &str, keys: &str) -> String {
    // This is the bitmap of event types: SYN and ABS, and KEY too if the device has keys.
    let types = if keys == "0" { "9" } else { "b" };
    format!(
        "P: {INTERFACE}/input/input9/event9\n\
         E: SUBSYSTEM=input\n\
         E: DEVNAME=/dev/input/event9\n\
         E: MAJOR=13\n\
         E: MINOR=73\n\n\
         P: {INTERFACE}/input/input9\n\
         E: SUBSYSTEM=input\n\
         A: properties=0\n\
         A: capabilities/ev={types}\n\
         A: capabilities/abs={axes}\n\
         A: capabilities/key={keys}\n\
         A: capabilities/rel=0\n\n\
         {}",
        usb_device("068e", "usbhid")
    )
}

#[test]
#[ignore = "needs user namespaces"]
fn ftdi_latency_timer_is_set_on_plugging_in_and_on_a_trigger_in_namespaces() {
    let port = format!("P: {INTERFACE}/ttyUSB0\nE: SUBSYSTEM=usb-serial\nA: latency_timer=16\n");
    for action in ACTIONS {
        let log = udev_log(&format!("{port}\n{}", usb_device("0403", "ftdi_sio")), action);
        let is_set = |line: &str| line.contains("latency_timer") && line.contains("writing");
        assert!(log.lines().any(is_set), "{action}: {log}");
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn boards_are_given_to_the_seat_and_kept_from_modem_manager_but_a_modem_is_not_in_namespaces() {
    let port = format!("P: {INTERFACE}/tty/ttyACM0\nE: SUBSYSTEM=tty\n");
    for (vendor, is_board) in [("2341", true), ("2a03", true), ("1a86", true), ("12d1", false)] {
        for action in ACTIONS {
            let log = udev_log(&format!("{port}\n{}", usb_device(vendor, "cdc_acm")), action);
            assert_eq!(is_given_to_the_seat(&log), is_board, "{vendor} {action}: {log}");
            assert_eq!(log.contains("ID_MM_DEVICE_IGNORE=1"), is_board, "{vendor} {action}: {log}");
        }
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn any_pedals_are_given_to_the_seat_and_stay_in_the_group_input_but_no_keyboard_is_in_namespaces() {
    let rig = Rig::new();
    let group = rig.output_of("getent", &["group", "input"]);
    let input_id = group.split(':').nth(2).unwrap();
    for action in ACTIONS {
        let log = udev_log(&input_device("7", "0"), action);
        assert!(is_given_to_the_seat(&log), "{action}: {log}");
        let last_group = log.lines().rfind(|line| line.contains(" GROUP")).unwrap();
        assert!(last_group.contains(&format!(" {input_id}")), "{action}: {log}");
        let log = udev_log(&input_device("0", "fffffffffffffffe"), action);
        assert!(!is_given_to_the_seat(&log), "{action}: {log}");
    }
}

#[test]
fn service_is_valid_and_has_the_groups_of_joysticks_and_serial_ports() {
    let rig = Rig::new();
    let unit = fs::read_to_string(format!("{PACKAGING}/ironbird.service")).unwrap();
    rig.write("ironbird.service", unit.replace("/usr/bin/ironbird", IRONBIRD));
    let verified = rig.start_program("systemd-analyze", &["verify", "./ironbird.service"]).end();
    verified.assert_status(0);
    assert!(!verified.stderr.contains("ironbird.service"), "{verified:?}");
    let value = unit.lines().find_map(|line| line.strip_prefix("SupplementaryGroups=")).unwrap();
    let groups: Vec<_> = value.split(' ').collect();
    assert!(groups.contains(&"input"), "{groups:?}");
    assert!(groups.contains(&"dialout"), "{groups:?}");
}
