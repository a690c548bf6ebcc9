//! Kernel joysticks, mocked by umockdev under the real evdev and gilrs.

use std::fmt::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::process::Process;
use super::rig::{IRONBIRD, Rig};

// The types of events and the codes of axes have the names and values of
// `linux/input-event-codes.h`.
const EV_SYN: u16 = 0;
const EV_KEY: u16 = 1;
const EV_ABS: u16 = 3;
const SYN_REPORT: u16 = 0;
const SYN_DROPPED: u16 = 3;
pub(crate) const ABS_X: u16 = 0;
pub(crate) const ABS_Y: u16 = 1;
pub(crate) const ABS_Z: u16 = 2;
pub(crate) const ABS_RX: u16 = 3;
pub(crate) const ABS_RY: u16 = 4;
pub(crate) const ABS_RZ: u16 = 5;
pub(crate) const ABS_THROTTLE: u16 = 6;
pub(crate) const ABS_HAT0X: u16 = 16;
pub(crate) const ABS_HAT0Y: u16 = 17;

const BUS_USB: u16 = 3;
const USB_HID_VERSION: u16 = 0x111;
/// The first mocked device is `/dev/input/event9`, and any others follow it.
const FIRST_EVENT_NODE: usize = 9;

/// Returns the key code of a joystick's button. Buttons are numbered from 1, as in a scenario.
pub(crate) const fn button(number: u16) -> u16 {
    const BTN_JOYSTICK: u16 = 288;
    BTN_JOYSTICK + number - 1
}

/// Returns the key code of a button in Linux's block of 64 extra ones, which switch boxes use.
/// Those are numbered from 1 too.
pub(crate) const fn extra_button(number: u16) -> u16 {
    const BTN_TRIGGER_HAPPY1: u16 = 704;
    BTN_TRIGGER_HAPPY1 + number - 1
}

/// One step of what a mocked joystick does.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    /// The axis with this code moves to this position.
    MoveAxis(u16, i32),
    /// The button with this key code goes down.
    ButtonDown(u16),
    /// The button with this key code comes up.
    ButtonUp(u16),
    /// The kernel reports that its queue of events has overflowed.
    Overflow,
    PauseMs(u32),
}

/// An absolute axis, as the kernel describes it when the device is opened.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    code: u16,
    pub(crate) position: i32,
    min: i32,
    max: i32,
}

impl Axis {
    pub(crate) fn new(code: u16, position: i32, range: std::ops::RangeInclusive<i32>) -> Self {
        Self { code, position, min: *range.start(), max: *range.end() }
    }

    /// Returns the two axes of a centred hat switch.
    pub(crate) fn hat() -> [Self; 2] {
        [Self::new(ABS_HAT0X, 0, -1..=1), Self::new(ABS_HAT0Y, 0, -1..=1)]
    }
}

/// A mocked input device of any kind: a stick, pedals, a quadrant, a gamepad or a switch box.
#[derive(Clone, Default)]
pub(crate) struct Stick {
    pub(crate) name: &'static str,
    pub(crate) vendor_id: u16,
    pub(crate) product_id: u16,
    pub(crate) axes: Vec<Axis>,
    /// The key codes of all its buttons.
    pub(crate) buttons: Range<u16>,
    /// The key codes of the buttons that are down whenever the device is asked.
    pub(crate) pressed: Vec<u16>,
    pub(crate) serial: &'static str,
    pub(crate) usb_port: &'static str,
    /// What the device does once it is opened, at one action every 20 ms.
    pub(crate) actions: Vec<Action>,
}

fn hex(bytes: impl IntoIterator<Item = u8>) -> String {
    bytes.into_iter().map(|byte| format!("{byte:02X}")).collect()
}

/// Returns a bitmap of `length` bytes in which the bits of these codes are set, in hexadecimal.
fn hex_bitmap(codes: impl IntoIterator<Item = u16>, length: usize) -> String {
    let mut bitmap = vec![0; length];
    for code in codes {
        bitmap[usize::from(code / 8)] |= 1 << (code % 8);
    }
    hex(bitmap)
}

impl Stick {
    /// Returns a centred Thrustmaster T.16000M. Its `throttle` goes from 0, fully forward, to 255.
    pub(crate) fn t16000m(throttle: i32) -> Self {
        Self {
            name: "Thrustmaster T.16000M",
            vendor_id: 0x044f,
            product_id: 0xb10a,
            axes: vec![
                Axis::new(ABS_X, 8192, 0..=16383),
                Axis::new(ABS_Y, 8192, 0..=16383),
                Axis::new(ABS_RZ, 128, 0..=255),
                Axis::new(ABS_THROTTLE, throttle, 0..=255),
            ],
            buttons: button(1)..button(17),
            ..Self::default()
        }
    }

    /// Returns pedals that have no buttons, with both feet off the brakes. `rudder` goes from 0 to
    /// 1023.
    pub(crate) fn pedals(rudder: i32) -> Self {
        Self {
            name: "Thrustmaster T-Rudder",
            vendor_id: 0x044f,
            product_id: 0xb679,
            axes: vec![
                Axis::new(ABS_X, 1023, 0..=1023),
                Axis::new(ABS_Y, 1023, 0..=1023),
                Axis::new(ABS_Z, rudder, 0..=1023),
            ],
            ..Self::default()
        }
    }

    pub(crate) fn doing(self, actions: &[Action]) -> Self {
        Self { actions: actions.into(), ..self }
    }

    /// Starts a backend with this device plugged in and doing `actions`, and waits until it is
    /// ready.
    pub(crate) fn fly(&self, rig: &Rig, arguments: &str, actions: &[Action]) -> Process {
        let backend = rig.start_with(&[self.clone().doing(actions)], arguments);
        backend.wait_for_stderr("Ctrl-C ends the run");
        backend
    }

    /// Returns umockdev's record of the answers that the device gives to ioctls.
    fn ioctl_record(&self, node: &str) -> String {
        let mut record = format!("@DEV {node}\nEVIOCGVERSION 0 01000100\n");
        let mut answer = |request: &str, result: usize, data: String| {
            writeln!(record, "{request} {result} {data}").unwrap();
        };
        let input_id = [BUS_USB, self.vendor_id, self.product_id, USB_HID_VERSION];
        answer("EVIOCGID", 0, hex(input_id.into_iter().flat_map(u16::to_ne_bytes)));

        // An answer matches only a request of its own size, and gilrs and evdev ask with different
        // sizes.
        for size in [128, 256] {
            for (request, text) in [
                ("EVIOCGNAME", self.name),
                ("EVIOCGPHYS", self.usb_port),
                ("EVIOCGUNIQ", self.serial),
            ] {
                let padded = text.bytes().chain(std::iter::repeat(0)).take(size);
                answer(request, text.len() + 1, hex(padded));
            }
        }

        let mut event_types = vec![EV_SYN];
        if !self.buttons.is_empty() {
            event_types.push(EV_KEY);
        }
        if !self.axes.is_empty() {
            event_types.push(EV_ABS);
        }
        answer("EVIOCGPROP", 4, hex_bitmap([], 4));
        answer("EVIOCGKEY", 96, hex_bitmap(self.pressed.clone(), 96));
        answer("EVIOCGBIT", 4, hex_bitmap(event_types, 4));
        answer("EVIOCGBIT(1)", 96, hex_bitmap(self.buttons.clone(), 96));
        answer("EVIOCGBIT(3)", 8, hex_bitmap(self.axes.iter().map(|axis| axis.code), 8));
        for axis in &self.axes {
            // The last three fields of `input_absinfo` are the fuzz, the flat zone and the
            // resolution.
            let absinfo = [axis.position, axis.min, axis.max, 0, 0, 0];
            answer(
                &format!("EVIOCGABS({})", axis.code),
                0,
                hex(absinfo.into_iter().flat_map(i32::to_ne_bytes)),
            );
        }
        record
    }

    /// Returns the device's actions as events in evemu's format, which umockdev plays.
    fn event_script(&self) -> String {
        const FIRST_ACTION_S: f64 = 0.5;
        const ACTION_PERIOD_S: f64 = 0.02;

        let mut script = String::new();
        let mut add_event = |time_s: f64, event_type: u16, code: u16, value: i32| {
            writeln!(script, "E: {time_s:.6} {event_type:04x} {code:04x} {value}").unwrap();
        };
        // umockdev counts time from the first event, so an empty report comes first.
        add_event(0.0, EV_SYN, SYN_REPORT, 0);
        let mut time_s = FIRST_ACTION_S;
        for &action in &self.actions {
            time_s += match action {
                Action::PauseMs(pause_ms) => f64::from(pause_ms) / 1000.0,
                _ => ACTION_PERIOD_S,
            };
            match action {
                Action::MoveAxis(code, position) => add_event(time_s, EV_ABS, code, position),
                Action::ButtonDown(code) => add_event(time_s, EV_KEY, code, 1),
                Action::ButtonUp(code) => add_event(time_s, EV_KEY, code, 0),
                Action::Overflow => add_event(time_s, EV_SYN, SYN_DROPPED, 0),
                Action::PauseMs(_) => {}
            }
            add_event(time_s, EV_SYN, SYN_REPORT, 0);
        }
        script
    }

    /// Writes the files that mock `/dev/input/eventNUMBER`, and returns umockdev's arguments for
    /// them.
    fn write_mock(&self, rig: &Rig, number: usize) -> String {
        let node = format!("/dev/input/event{number}");
        // udev takes a device with no buttons for an accelerometer.
        let tag = if self.buttons.is_empty() { "ACCELEROMETER" } else { "JOYSTICK" };
        let minor_number = 64 + number;
        let udev_record = format!(
            "P: /devices/virtual/input/input{number}/event{number}\n\
             N: input/event{number}\n\
             E: DEVNAME={node}\n\
             E: SUBSYSTEM=input\n\
             E: ID_INPUT=1\n\
             E: ID_INPUT_{tag}=1\n\
             A: dev=13:{minor_number}\n"
        );
        // Each mock has files of its own, since an earlier command may still be reading its own.
        static MOCK_COUNT: AtomicUsize = AtomicUsize::new(0);
        let stem = format!("mock{}", MOCK_COUNT.fetch_add(1, Ordering::Relaxed));
        rig.write(&format!("{stem}.udev"), udev_record);
        rig.write(&format!("{stem}.ioctl"), self.ioctl_record(&node));
        rig.write(&format!("{stem}.events"), self.event_script());
        format!("-d {stem}.udev -i {node}={stem}.ioctl -e {node}={stem}.events ")
    }
}

impl Rig {
    /// Starts `ironbird` with `sticks` plugged in.
    pub(crate) fn start_with(&self, sticks: &[Stick], arguments: &str) -> Process {
        let mut mocks = String::new();
        for (index, stick) in sticks.iter().enumerate() {
            mocks += &stick.write_mock(self, FIRST_EVENT_NODE + index);
        }
        let mut words: Vec<_> = mocks.split_whitespace().collect();
        words.extend(["--", IRONBIRD]);
        words.extend(arguments.split(' '));
        self.start_program("umockdev-run", &words)
    }
}

impl Process {
    /// Unplugs the first device of a command that [`Rig::start_with`] has started.
    pub(crate) fn unplug_first_stick(&self) {
        // The command's environment says where its mocked `/dev` really is.
        let command_id = self.children()[0];
        let environment = std::fs::read_to_string(format!("/proc/{command_id}/environ")).unwrap();
        let testbed =
            environment.split('\0').find_map(|entry| entry.strip_prefix("UMOCKDEV_DIR=")).unwrap();
        std::fs::remove_file(format!("{testbed}/dev/input/event{FIRST_EVENT_NODE}")).unwrap();
    }
}
