//! Joysticks, pedals, gamepads and switch boxes: their mappings, and what happens when one is
//! unplugged.

use crate::support::joystick::Action::{ButtonDown, ButtonUp, MoveAxis};
use crate::support::joystick::{
    ABS_HAT0Y, ABS_RX, ABS_RY, ABS_RZ, ABS_THROTTLE, ABS_X, ABS_Y, ABS_Z, Axis, Stick, button,
    extra_button,
};
use crate::support::{Rig, Signal, assert_within, wait_until};

#[test]
fn stick_flies_with_no_configuration_and_its_untouched_throttle_is_not_at_half() {
    let rig = Rig::new();
    let _backend = Stick::t16000m(51).fly(
        &rig,
        "run",
        &[MoveAxis(ABS_X, 0), MoveAxis(ABS_Y, 16383), MoveAxis(ABS_RZ, 255)],
    );
    rig.becomes("sim.frame", |frame| frame > 0.0);
    assert_within(rig.get("ownship.controls.throttle"), 0.8, 1e-9);
    rig.becomes("ownship.controls.yaw", |yaw| yaw == 1.0);
    assert_eq!(rig.get("ownship.controls.roll"), -1.0);
    assert_eq!(rig.get("ownship.controls.pitch"), 1.0);
}

#[test]
fn throttle_has_no_dead_zone_in_its_middle() {
    let rig = Rig::new();
    let _backend = Stick::t16000m(128).fly(&rig, "run", &[MoveAxis(ABS_THROTTLE, 127)]);
    rig.becomes("ownship.controls.throttle", |throttle| (throttle - 128.0 / 255.0).abs() < 1e-9);
}

#[test]
fn gamepad_flies_with_no_configuration() {
    const BTN_GAMEPAD: u16 = 304;
    const BTN_START: u16 = 315;
    const BTN_THUMBR: u16 = 318;

    // The thumbsticks rest a little off centre, as worn ones do.
    let thumbstick = |code| Axis::new(code, 900, -32768..=32767);
    let trigger = |code| Axis::new(code, 0, 0..=255);
    let pad = Stick {
        name: "X-Box 360 pad",
        vendor_id: 0x045e,
        product_id: 0x028e,
        axes: vec![
            thumbstick(ABS_X),
            thumbstick(ABS_Y),
            trigger(ABS_Z),
            thumbstick(ABS_RX),
            thumbstick(ABS_RY),
            trigger(ABS_RZ),
        ],
        buttons: BTN_GAMEPAD..BTN_THUMBR + 1,
        ..Stick::default()
    };
    let rig = Rig::new();
    let actions = [
        MoveAxis(ABS_X, 32767),
        MoveAxis(ABS_RY, -32768),
        ButtonDown(BTN_START),
        ButtonUp(BTN_START),
    ];
    let _backend = pad.fly(&rig, "run", &actions);
    rig.becomes("sim.frozen", |frozen| frozen == 1.0);
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 1.0);
    assert_eq!(rig.get("ownship.controls.roll"), 1.0);
    assert_eq!(rig.get("ownship.controls.pitch"), 0.0);
    assert_eq!(rig.get("ownship.controls.yaw"), 0.0);
}

#[test]
fn section_picks_its_device_and_a_missing_one_is_only_a_warning() {
    let rig = Rig::new();
    let scenario = r#"
        include = ["circuit"]
        [joystick.pedals]
        usb_id = "044f:b679"
        axes.x = { to = "ownship.controls.yaw" }
        [joystick.stick]
        usb_id = "044F:B10A"
        axes.x = { to = "ownship.controls.pitch", invert = true }
        axes.rx = { to = "ownship.controls.roll" }
        buttons.2 = { to = "ownship.controls.gear_down", toggle = true }
    "#;
    rig.write("rig.toml", scenario);
    let actions = [MoveAxis(ABS_X, 0), ButtonDown(button(2)), ButtonUp(button(2))];
    let backend = Stick::t16000m(0).fly(&rig, "run rig.toml", &actions);
    rig.becomes("ownship.controls.gear_down", |down| down == 0.0);
    assert_eq!(rig.get("ownship.controls.pitch"), 1.0);
    assert_eq!(rig.get("ownship.controls.yaw"), 0.0);
    let ended = backend.end_by(Signal::TERM);
    ended.assert_stderr_contains("warning: joystick `pedals` is missing");
    ended.assert_stderr_contains("warning: joystick `stick` has no axis `rx`");
}

#[test]
fn unplugged_stick_centres_and_the_flight_goes_on() {
    let rig = Rig::new();
    let backend = Stick::t16000m(0).fly(&rig, "run", &[MoveAxis(ABS_X, 9000)]);
    rig.becomes("ownship.controls.roll", |roll| roll > 0.0);
    backend.unplug_first_stick();
    backend.wait_for_stderr("was unplugged");
    rig.becomes("ownship.controls.roll", |roll| roll == 0.0);
    assert_eq!(rig.get("ownship.controls.throttle"), 1.0);
    rig.wait_for_frames();
}

#[test]
fn unplugging_releases_held_buttons_and_leaves_switches() {
    let scenario = r#"
        include = ["circuit"]
        property.ownship.horn.type = "bool"
        property.ownship.beacon.type = "bool"
        [joystick.stick]
        buttons.1.to = "ownship.controls.brake"
        buttons.2.to = "ownship.horn"
        buttons.3.to = "ownship.beacon"
        buttons.4.to = "ownship.controls.gear_down"
    "#;
    let rig = Rig::new();
    rig.write("rig.toml", scenario);
    let stick = Stick { pressed: vec![button(3)], ..Stick::t16000m(0) };
    let backend = stick.fly(
        &rig,
        "run rig.toml",
        &[ButtonDown(button(4)), ButtonDown(button(2)), ButtonDown(button(1))],
    );
    rig.becomes("ownship.controls.brake", |brake| brake == 1.0);
    backend.unplug_first_stick();
    rig.becomes("ownship.controls.brake", |brake| brake == 0.0);
    assert_eq!(rig.get("ownship.horn"), 0.0);
    assert_eq!(rig.get("ownship.beacon"), 1.0);
    assert_eq!(rig.get("ownship.controls.gear_down"), 1.0);
}

#[test]
fn unplugging_centres_the_throttle_of_a_multirotor() {
    let rig = Rig::new();
    rig.write("rig.toml", "[entity.ownship]\ntype = 'quadcopter'\naltitude_m = 1500");
    let backend = Stick::t16000m(0).fly(&rig, "run rig.toml", &[]);
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 1.0);
    backend.unplug_first_stick();
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 0.5);
}

#[test]
fn inverted_rate_button_moves_the_other_way_while_it_is_held() {
    let rig = Rig::new();
    let down = "buttons.1 = { to = 'ownship.controls.pitch_trim', rate_per_s = 5, invert = true }";
    rig.write("rig.toml", format!("include = ['circuit']\n[joystick.stick]\n{down}"));
    let _backend = Stick::t16000m(0).fly(&rig, "run rig.toml", &[ButtonDown(button(1))]);
    rig.becomes("ownship.controls.pitch_trim", |trim| trim == -1.0);
}

/// The values of some of the ownship's controls at both ends of a recording.
struct RecordedControls<const N: usize> {
    first: [f64; N],
    last: [f64; N],
}

/// Reads the controls with these names from `flight.mcap`, whose first sample must be of frame 0.
fn recorded_controls<const N: usize>(rig: &Rig, names: [&str; N]) -> RecordedControls<N> {
    let table = rig.table("flight.mcap");
    assert_eq!(table.cell(0, "time_s"), "0.0");
    let controls_in = |row| names.map(|name| table.number(row, &format!("controls.{name}")));
    RecordedControls { first: controls_in(0), last: controls_in(table.last_row()) }
}

#[test]
fn pedals_and_a_switch_box_are_right_in_frame_0_and_the_flight_verifies() {
    let scenario = r#"
        include = ["circuit"]
        [joystick.pedals]
        usb_id = "044f:b679"
        [joystick.box]
        name = "switch box"
        buttons.1 = { to = "ownship.controls.gear_down" }
        buttons.64 = { to = "ownship.controls.parking_brake" }
        buttons.65 = { to = "sim.frozen" }
        switches.flaps = { to = "ownship.controls.flaps", positions = { 2 = 0, 3 = 1 }, otherwise = 0.5 }
    "#;
    let rig = Rig::new();
    rig.write("rig.toml", scenario);
    let switches = Stick {
        name: "Switch Box",
        buttons: extra_button(1)..extra_button(65),
        pressed: vec![extra_button(3), extra_button(64)],
        ..Stick::default()
    };
    let sticks = [
        Stick::pedals(1023).doing(&[MoveAxis(ABS_Z, 0), MoveAxis(ABS_Y, 0)]),
        switches.doing(&[ButtonUp(extra_button(3)), ButtonUp(extra_button(64))]),
    ];
    let backend = rig.start_with(&sticks, "run rig.toml --record flight.mcap");
    backend.wait_for_stderr("Ctrl-C ends the run");
    rig.becomes("ownship.controls.brake_left", |brake| brake == 1.0);
    rig.becomes("ownship.controls.parking_brake", |on| on == 0.0);
    let ended = backend.end_by(Signal::INT);
    for warning in [
        "joystick `box`: `buttons.1` disagrees: it is off, \
         and `ownship.controls.gear_down` was on",
        "`switches.flaps` disagrees: it is 100%",
        "joystick `box` has no button 65: Linux has codes for 64 of its buttons",
    ] {
        ended.assert_stderr_contains(warning);
    }
    let names = ["yaw", "brake_left", "brake_right", "gear_down", "parking_brake", "flaps"];
    let controls = recorded_controls(&rig, names);
    assert_eq!(controls.first, [1.0, 0.0, 0.0, 0.0, 1.0, 1.0]);
    assert_eq!(controls.last, [-1.0, 1.0, 0.0, 0.0, 0.0, 0.5]);
    rig.succeed("replay flight.mcap --verify");
}

#[test]
fn pedals_have_the_rudder_before_a_twist_grip_with_no_configuration() {
    let rig = Rig::new();
    let sticks = [Stick::pedals(0), Stick::t16000m(0)];
    let ended = rig.start_with(&sticks, "run --unpaced --duration 0.1 --record flight.mcap").end();
    let controls = recorded_controls(&rig, ["yaw", "throttle", "roll"]);
    assert_eq!(controls.first, [-1.0, 1.0, 0.0], "{ended:?}");
}

#[test]
fn twins_keep_their_roles_whichever_comes_first() {
    let one = Stick { serial: "A", usb_port: "usb-0000:00:14.0-1/input0", ..Stick::t16000m(0) };
    let other =
        Stick { serial: "B", usb_port: "usb-0000:00:14.0-1.2/input0", ..Stick::t16000m(204) };
    let section = |label: &str, key: &str, control: &str| {
        format!(
            "[joystick.{label}]\n\
             name = 'T.16000M'\n\
             {key}\n\
             axes.throttle.to = 'ownship.controls.{control}'\n"
        )
    };
    for (left_key, right_key) in [
        ("serial = 'A'", "serial = 'B'"),
        ("usb_port = '14.0-1'", "usb_port = '14.0-1.2'"),
        ("", "serial = 'B'"),
        ("", ""),
    ] {
        let sections =
            section("left", left_key, "throttle") + &section("right", right_key, "flaps");
        for sticks in [[one.clone(), other.clone()], [other.clone(), one.clone()]] {
            let rig = Rig::new();
            rig.write("rig.toml", format!("include = ['circuit']\n{sections}"));
            let run = "run rig.toml --unpaced --duration 0.1 --record flight.mcap";
            let ended = rig.start_with(&sticks, run).end();

            let controls = recorded_controls(&rig, ["throttle", "flaps"]);
            assert_eq!(controls.first, [0.0, 0.8], "{sections} {ended:?}");
            if left_key.is_empty() && right_key.is_empty() {
                ended.assert_stderr_contains("has an identical twin");
            }
        }
    }
}

#[test]
fn shift_button_and_hat_work_and_a_lost_lever_goes_safe_and_is_shown() {
    let scenario = r#"
        include = ["circuit"]
        [joystick.stick]
        shift = 16
        axes.throttle = { to = "ownship.controls.throttle", invert = true, safe = 0.3 }
        buttons.1 = { to = "ownship.controls.flaps", step = 0.25, shifted = { to = "ownship.controls.gear_down", value = false } }
        buttons.hat0_up = { to = "ownship.controls.brake", step = 0.1, repeat_hz = 50 }
    "#;
    let rig = Rig::new();
    let mut stick = Stick::t16000m(0);
    rig.write("rig.toml", scenario);
    stick.axes.extend(Axis::hat());
    let tap = [ButtonDown(button(1)), ButtonUp(button(1))];
    let shift = button(16);
    let hat_up = MoveAxis(ABS_HAT0Y, -1);
    let actions =
        [&tap[..], &[ButtonDown(shift)], &tap, &[ButtonUp(shift)], &tap, &[hat_up]].concat();
    let backend = stick.fly(&rig, "run rig.toml", &actions);
    rig.becomes("ownship.controls.brake", |brake| brake == 1.0);
    assert_eq!(rig.get("ownship.controls.flaps"), 0.5);
    assert_eq!(rig.get("ownship.controls.gear_down"), 0.0);
    backend.unplug_first_stick();
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 0.3);
    wait_until("the warning", || {
        rig.run("get attribute.warning.*").stdout.contains("stick unplugged")
    });
}
