//! A device moves a control only when the product knows what it is, and has read it.

use crate::support::joystick::Action::{ButtonDown, ButtonUp, MoveAxis, Overflow};
use crate::support::joystick::{ABS_RZ, ABS_X, ABS_Y, ABS_Z, Axis, Stick, button, extra_button};
use crate::support::{Rig, Signal, number_at};

/// Returns a device with nine buttons. Its axes, from X on, go from 0 to 1023 and stand at
/// `positions`.
fn device(name: &'static str, vendor_id: u16, product_id: u16, positions: &[i32]) -> Stick {
    let axes = (ABS_X..)
        .zip(positions)
        .map(|(code, &position)| Axis::new(code, position, 0..=1023))
        .collect();
    Stick { name, vendor_id, product_id, axes, buttons: button(1)..button(10), ..Stick::default() }
}

/// How a flight has started.
struct Start<const N: usize> {
    /// The values of some controls in frame 0, rounded to hundredths.
    controls: [f64; N],
    stderr: String,
}

/// Flies briefly with these devices plugged in, and reads the controls that have these names.
fn at_start<const N: usize>(sticks: &[Stick], names: [&str; N]) -> Start<N> {
    let rig = Rig::new();
    let ended = rig.start_with(sticks, "run --unpaced --duration 0.1 --record flight.mcap").end();
    ended.assert_status(0);
    let table = rig.table("flight.mcap");
    let value = |name| (table.number(0, &format!("controls.{name}")) * 100.0).round() / 100.0;
    Start { controls: names.map(value), stderr: ended.stderr }
}

#[test]
fn saitek_quadrant_is_a_throttle_and_does_not_roll_the_aircraft_beside_a_stick() {
    let quadrant = |levers| device("Saitek Pro Flight Quadrant", 0x06a3, 0x0c2d, levers);
    assert_eq!(at_start(&[quadrant(&[1023, 0, 0])], ["throttle", "roll"]).controls, [0.0, 0.0]);
    let both = [Stick::t16000m(255), quadrant(&[307, 307, 307])];
    assert_eq!(at_start(&both, ["throttle", "roll", "pitch"]).controls, [0.7, 0.0, 0.0]);
}

#[test]
fn bravo_works_its_flaps_and_gear_and_leaves_its_throttles_to_bind() {
    let controls = ["throttle", "roll", "pitch", "yaw", "flaps", "gear_down"];
    let [trimmed_throttle, ..] = at_start(&[], controls).controls;
    let gear_up = extra_button(31);
    for (levers, flaps) in [([0; 6], 1.0), ([716, 716, 1023, 716, 716, 716], 0.0)] {
        let bravo = device("Honeycomb Bravo Throttle Quadrant", 0x294b, 0x1901, &levers);
        let bravo =
            Stick { buttons: extra_button(1)..extra_button(49), pressed: vec![gear_up], ..bravo };
        let Start { controls: values, stderr } = at_start(&[bravo], controls);
        assert_eq!(values, [trimmed_throttle, 0.0, 0.0, 0.0, flaps, 0.0]);
        assert!(stderr.contains("the handles that are fitted; run `ironbird bind`"), "{stderr}");
    }
}

#[test]
fn led_controller_and_an_unknown_quadrant_drive_nothing_and_bind_is_offered() {
    let controls = ["throttle", "roll", "pitch", "yaw"];
    let untouched = at_start(&[], controls).controls;
    let others = [
        device("ASRock LED Controller", 0x26ce, 0x01a2, &[512, 512, 0, 0, 0, 0, 0, 0, 0, 0]),
        device("Acme TQ3", 0x1234, 0x0001, &[716, 716, 0]),
    ];
    let Start { controls: values, stderr } = at_start(&others, controls);
    assert_eq!(values, untouched);
    assert_eq!(
        stderr.matches("so it drives nothing; run `ironbird bind` to map it").count(),
        2,
        "{stderr}"
    );
}

#[test]
fn trim_wheel_trims_and_ch_pedals_brake() {
    let buttonless = |stick| Stick { buttons: 0..0, ..stick };
    let wheel = buttonless(device("Cessna Trim Wheel", 0x06a3, 0x0bd4, &[767]));
    assert_eq!(at_start(&[wheel], ["pitch_trim", "yaw"]).controls, [0.5, 0.0]);

    let rig = Rig::new();
    let pedals = buttonless(device("CH PRO PEDALS USB", 0x068e, 0x00f2, &[0, 0, 512]));
    let _backend = pedals.fly(&rig, "run", &[MoveAxis(ABS_Z, 1023), MoveAxis(ABS_X, 1023)]);
    rig.becomes("ownship.controls.brake_left", |brake| brake == 1.0);
    assert_eq!(rig.get("ownship.controls.brake_right"), 0.0);
    assert_eq!(rig.get("ownship.controls.yaw"), 1.0);
}

#[test]
fn gamepad_that_looks_like_a_stick_is_known_from_the_database() {
    let mut pad = device("Logitech Dual Action", 0x046d, 0xc216, &[512, 512, 512]);
    pad.axes.push(Axis::new(ABS_RZ, 512, 0..=1023));
    pad.axes.extend(Axis::hat());
    pad.buttons = button(1)..button(13);
    let rig = Rig::new();
    let _backend = pad.fly(&rig, "run", &[MoveAxis(ABS_Z, 1023), MoveAxis(ABS_RZ, 0)]);
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 1.0);
    assert_eq!(rig.get("ownship.controls.yaw"), 1.0);
}

#[test]
fn stick_that_has_not_reported_drives_nothing_until_its_first_event() {
    let mut silent = Stick::t16000m(0);
    // The kernel gives 0 for every axis of a device that has not yet reported.
    for axis in &mut silent.axes {
        axis.position = 0;
    }
    let controls = ["throttle", "roll", "pitch", "yaw"];
    let Start { controls: values, stderr } = at_start(std::slice::from_ref(&silent), controls);
    assert_eq!(values, at_start(&[], controls).controls);
    assert!(stderr.contains("has not yet reported"), "{stderr}");

    // The throttle is fully forward, where it reads 0, and so has no event of its own.
    let rig = Rig::new();
    let _backend = silent.fly(&rig, "run", &[MoveAxis(ABS_X, 8192)]);
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 1.0);
    assert_eq!(rig.get("ownship.controls.roll"), 0.0);
}

#[test]
fn unknown_yoke_that_had_not_reported_steers_once_it_has() {
    let rig = Rig::new();
    let yoke = device("Acme Yoke", 0x1234, 0x0002, &[0, 0]);
    let _backend =
        yoke.fly(&rig, "run", &[MoveAxis(ABS_X, 512), MoveAxis(ABS_Y, 512), MoveAxis(ABS_X, 1023)]);
    rig.becomes("ownship.controls.roll", |roll| roll == 1.0);
    assert_eq!(rig.get("ownship.controls.pitch"), 0.0);
}

#[test]
fn first_press_on_a_box_whose_axes_are_not_wired_counts() {
    let rig = Rig::new();
    let keys = "buttons.1 = { to = 'ownship.failures.engine', toggle = true }";
    rig.write("rig.toml", format!("include = ['circuit']\n[joystick.box]\n{keys}"));
    let buttons = device("Acme Box", 0x1234, 0x0003, &[0, 0]);
    let _backend = buttons.fly(&rig, "run rig.toml", &[ButtonDown(button(1))]);
    rig.becomes("ownship.failures.engine", |failed| failed == 1.0);
}

#[test]
fn axis_that_leaves_its_declared_range_is_named_and_moves_nothing() {
    let rig = Rig::new();
    let backend = Stick::t16000m(0).fly(&rig, "run", &[MoveAxis(ABS_X, 99_999)]);
    backend.wait_for_stderr("`axes.x` cannot take 99999 (out_of_range: 1)");
    assert_eq!(rig.get("ownship.controls.roll"), 0.0);
}

#[test]
fn overflow_of_the_kernel_queue_is_counted_and_leaves_no_button_stuck() {
    let rig = Rig::new();
    let keys = "buttons.1.to = 'ownship.controls.brake'\nbuttons.2.to = 'ownship.controls.flaps'";
    rig.write("rig.toml", format!("include = ['circuit']\n[joystick.stick]\n{keys}"));
    // The mock's answers are fixed: button 1 is up, and button 2 is down.
    let stick = Stick { pressed: vec![button(2)], ..Stick::t16000m(0) };
    let actions = [ButtonDown(button(1)), ButtonUp(button(2)), Overflow];
    let backend = stick.fly(&rig, "run rig.toml --report r.json", &actions);
    backend.wait_for_stderr("the kernel dropped some of its events");
    rig.becomes("ownship.controls.flaps", |flaps| flaps == 1.0);
    assert_eq!(rig.get("ownship.controls.brake"), 0.0);
    backend.end_by(Signal::INT);
    assert_eq!(number_at(&rig.json("r.json"), "/counts/joystick.overflows"), 1.0);
}
