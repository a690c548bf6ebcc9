//! The commands that set a cockpit up: `init`, `devices` and `bind`.

use serde_json::{Value, json};

use crate::support::joystick::Action::{ButtonDown, ButtonUp, MoveAxis, PauseMs};
use crate::support::joystick::{ABS_RZ, ABS_THROTTLE, ABS_X, ABS_Y, ABS_Z, Stick, button};
use crate::support::mobiflight::{Mega, Release};
use crate::support::serial_board::Board;
use crate::support::{Rig, wait_until};

#[test]
fn init_writes_a_rig_that_flies_and_whose_examples_are_valid() {
    let rig = Rig::new();
    rig.succeed("init");
    rig.succeed("run cockpit.toml --unpaced --duration 0.1");
    rig.run("init").assert_stderr_contains("cockpit.toml exists; --force");
    let text = rig.read_text("cockpit.toml");
    let commented_blocks = text.split("\n\n").filter(|block| block.starts_with("# ["));
    let examples: String =
        commented_blocks.map(|block| format!("\n{block}").replace("\n# ", "\n")).collect();
    assert_eq!(examples.matches("\n[").count(), 3);
    rig.write("all.toml", text + &examples);
    rig.succeed("check all.toml");
}

#[test]
fn devices_lists_sticks_with_live_values_and_their_sections() {
    let rig = Rig::new();
    rig.write("rig.toml", "joystick.feet.usb_id = '044f:b679'");
    let odd_stick =
        Stick { pressed: vec![button(3)], name: "Odd\x1b[2J stick", ..Stick::t16000m(51) };
    let sticks = [odd_stick, Stick::pedals(512).doing(&[MoveAxis(ABS_Z, 77)])];

    let ended = rig.start_with(&sticks, "devices rig.toml --json").end();
    let listed: Value = serde_json::from_str(&ended.stdout).unwrap();
    let stick = &listed["joysticks"][0];
    let pedals = &listed["joysticks"][1];
    assert_eq!(stick["axes"]["throttle"], json!({ "value": 51, "min": 0, "max": 255 }));
    assert_eq!(stick["pressed"], json!([3]));
    assert_eq!(stick["section"], Value::Null);
    assert_eq!(pedals["section"], json!("feet"));
    let watching = rig.start_with(&sticks, "devices --watch");
    watching.wait_for_stdout("z   77 (0 to 1023)");
    assert!(watching.stdout().contains("Odd?[2J stick"));
    assert!(watching.stdout().contains("16; pressed: 3"));
}

#[test]
fn devices_says_why_a_port_cannot_be_opened() {
    let rig = Rig::new();
    rig.write("plain", "");
    assert!(
        rig.succeed("devices --port plain").contains("cannot open plain: it is not a serial port")
    );
    assert!(
        rig.succeed("devices --port absent").contains("there is no such port. Plug the board in")
    );
}

#[test]
fn bind_ignores_what_rests_or_jitters_calibrates_and_keeps_every_comment() {
    let before = "# Mon cockpit\r\n\
        include = [\"circuit\"] # here\r\n\r\n\
        [joystick.hand] # left\r\n\
        name = \"T.16000M\"\r\n\
        # Soft.\r\n\
        axes.x = { to = \"ownship.controls.roll\", curve = 0.4, invert = true } # tuned\r\n\
        # The old lever.\r\n\
        axes.rz = { to = \"ownship.controls.throttle\" } # worn\r\n\r\n\
        # The end.\r\n";
    let rig = Rig::new();
    rig.write("rig.toml", before);
    let pause = PauseMs(3000);
    // The small moves of other axes are jitter, and the button is pressed by accident.
    let roll = [
        MoveAxis(ABS_RZ, 130),
        MoveAxis(ABS_X, 16000),
        MoveAxis(ABS_Y, 9000),
        ButtonDown(button(1)),
        ButtonUp(button(1)),
        MoveAxis(ABS_X, 300),
        MoveAxis(ABS_X, 8100),
        pause,
    ];
    let throttle = [
        MoveAxis(ABS_THROTTLE, 4),
        MoveAxis(ABS_RZ, 127),
        MoveAxis(ABS_THROTTLE, 250),
        pause,
        ButtonDown(button(4)),
        ButtonUp(button(4)),
    ];
    let sticks = [
        Stick::t16000m(255).doing(&[&roll[..], &throttle].concat()),
        Stick::pedals(512).doing(&[PauseMs(9000), MoveAxis(ABS_Y, 10), MoveAxis(ABS_Y, 1020)]),
    ];
    let only = "controls.roll,controls.throttle,controls.gear_down,controls.brake_left";
    let ended = rig.start_with(&sticks, &format!("bind rig.toml --only {only}")).end();
    ended.assert_status(0);
    let after = "# Mon cockpit\n\
        include = [\"circuit\"] # here\n\n\
        [joystick.hand] # left\n\
        name = \"T.16000M\"\n\
        # Soft.\n\
        axes.x = { to = \"ownship.controls.roll\", curve = 0.4, range = [300, 16000], \
        centre = 8100, dead_zone = 0.02 } # tuned\n\
        # The old lever.\n\
        # worn\n\
        axes.throttle = { to = \"ownship.controls.throttle\", range = [4, 255], \
        dead_zone = 0.02, invert = true }\n\
        buttons.4 = { to = \"ownship.controls.gear_down\", toggle = true }\n\n\
        # The end.\n\n\
        [joystick.t_rudder]\n\
        name = \"Thrustmaster T-Rudder\"\n\
        usb_id = \"044f:b679\"\n\
        profile = true\n\
        axes.y = { to = \"ownship.controls.brake_left\", range = [10, 1023], dead_zone = 0.02, \
        invert = true }\n";
    assert_eq!(rig.read_text("rig.toml"), after.replace('\n', "\r\n"));
}

#[test]
fn bind_copes_with_every_form_of_table_and_refuses_what_an_included_file_would_spoil() {
    let rig = Rig::new();
    let roll = "to = 'ownship.controls.roll'";
    rig.write("inner.toml", format!("joystick.s.axes.x = {{ {roll}, invert = true }}"));
    let forms = [
        format!("# c1\n[joystick.s.axes.rz] # c2\n# c3\n{roll} # c4\n"),
        format!("# c1\naxes.rz.{roll} # c2\n# c3\naxes.rz.curve = 0.1 # c4\n"),
        format!("axes.0 = {{ # c1\n  {roll}, # c2\n  # c3\n  invert = true, # c4\n}}\n"),
    ];
    let file_name = |number: usize| format!("rig{number}.toml");
    let start_bind = |file: &str, first_line: &str, form: &str| {
        rig.write(file, format!("{first_line}\n[joystick.s]\nname = 'T.16000M'\n{form}"));
        let stick = Stick::t16000m(0).doing(&[
            MoveAxis(ABS_X, 16000),
            MoveAxis(ABS_X, 300),
            MoveAxis(ABS_X, 8100),
        ]);
        rig.start_with(&[stick], &format!("bind {file} --only controls.roll"))
    };
    // They all run at once, since each waits for the stick to come to rest.
    let mut processes = Vec::new();
    for (number, form) in forms.iter().enumerate() {
        processes.push(start_bind(&file_name(number), "", form));
    }

    let refused = start_bind("outer.toml", "include = ['inner.toml']", "").end();
    refused.assert_status(2);
    refused.assert_stderr_contains("bind inner.toml");

    for (number, process) in processes.into_iter().enumerate() {
        let ended = process.end();
        let text = rig.read_text(&file_name(number));
        ended.assert_status(0);
        assert_eq!(ended.stdout.lines().count(), 1, "{ended:?}");
        for comment in ["# c1", "# c2", "# c3", "# c4"] {
            assert_eq!(text.matches(comment).count(), 1, "{text}");
        }
        assert_eq!(text.matches("controls.roll").count(), 1, "{text}");
        assert!(!text.contains("invert"), "{text}");
    }
}

#[test]
fn bind_leaves_other_devices_flying_and_moves_safe_and_detents_with_the_property() {
    let rig = Rig::new();
    let sweep = |axis| Stick::t16000m(255).doing(&[MoveAxis(axis, 0), MoveAxis(axis, 255)]);
    let bind = |stick| {
        let sticks = [stick, Stick::pedals(0)];
        let ended = rig.start_with(&sticks, "bind rig.toml --only controls.throttle").end();
        ended.assert_status(0);
        ended.stdout
    };
    bind(sweep(ABS_THROTTLE));
    let text = rig.read_text("rig.toml");
    let users_keys = "safe = 0.2, detents = [{ at = 0.0, value = 0 }]";
    let (start, end) = text.rsplit_once("dead_zone = 0.02").unwrap();
    rig.write("rig.toml", format!("{start}{users_keys}{end}"));
    let line = bind(sweep(ABS_RZ));
    assert!(line.contains("axes.rz"), "{line}");
    assert!(line.contains(users_keys), "{line}");

    let _backend = rig.start_with(&[Stick::t16000m(0), Stick::pedals(0)], "run rig.toml");
    wait_until("the pedals", || rig.run("get ownship.controls.yaw").stdout.contains("-1"));
}

#[test]
fn bind_takes_the_names_of_inputs_from_a_mobiflight_board() {
    let rig = Rig::new();
    let board = Mega::plug_in(&rig.path("tty0"), "SN-1A2-3B4", Release::V3_1_1, 50);
    let only = "controls.throttle,autopilot.heading_deg,controls.gear_down";
    let binding = rig.start(&format!("bind --port tty0 --protocol mobiflight --only {only}"));
    let answer = |property: &str, input: &str, values: &[u32]| {
        binding.wait_for_stderr(&format!("{property}: "));
        for &value in values {
            board.move_input(input, value);
        }
    };
    answer("throttle", "28,Thr", &[10, 1000]);
    answer("heading_deg", "6,Hdg", &[0, 0, 2]);
    answer("gear_down", "29,Keys,3", &[0]);
    binding.end().assert_status(0);
    let section = "[serial.panel]\n\
        port = \"tty0\"\n\
        protocol = \"mobiflight\"\n\
        inputs.Thr = { to = \"ownship.controls.throttle\", range = [10, 1023], dead_zone = 0.02, \
        invert = true }\n\
        inputs.Hdg = { to = \"ownship.autopilot.heading_deg\", step = 1, wrap = true, \
        invert = true }\n\
        inputs.\"Keys:3\" = { to = \"ownship.controls.gear_down\" }\n";
    let text = rig.read_text("cockpit.toml");
    assert!(text.ends_with(section), "{text}");
}

#[test]
fn bind_steps_an_altitude_in_feet_and_gives_a_new_lever_no_unit_of_the_old_one() {
    let rig = Rig::new();
    let old = "inputs.old = { to = 'ownship.controls.throttle', unit = 'percent', safe = 25 }";
    rig.write("rig.toml", format!("[serial.own]\nport = 'board'\n{old}\n"));
    let mut board = Board::plug_in(&rig.path("board"));
    let binding = rig.start("bind rig.toml --only controls.throttle,autopilot.altitude_msl_m");
    wait_until("the first question", || {
        board.send("thr=12\n");
        binding.stderr().contains("throttle: ")
    });
    board.send("thr=400\nthr=990\nthr=8\n");
    binding.wait_for_stderr("altitude_msl_m: ");
    board.send("alt=1\nalt=1\nalt=-1\n");
    let lines = binding.end().stdout;
    assert!(lines.contains("throttle\", safe = 0.25, range = [8, 990]"), "{lines}");
    assert!(lines.contains("altitude_msl_m\", unit = \"ft\", step = 100 }"), "{lines}");
}

#[test]
fn bind_distinguishes_the_lever_knob_and_button_of_a_sketch() {
    let rig = Rig::new();
    rig.write("rig.toml", "[serial.own]\nport = 'board'\n");
    let mut board = Board::plug_in(&rig.path("board"));
    let only = "controls.throttle,controls.pitch_trim,controls.parking_brake";
    let binding = rig.start(&format!("bind rig.toml --only {only}"));
    wait_until("the first question", || {
        board.send("thr=12\nnoisy=500\ngear=1\n");
        binding.stderr().contains("throttle: ")
    });
    for (property, lines) in [
        ("throttle", "noisy=520\nthr=400\ngear=1\nthr=990\nnoisy=490\nthr=8\n"),
        ("pitch_trim", "trim=1\ntrim=1\ntrim=2\ngear=1\ntrim=-1\n"),
        ("parking_brake", "gear=1\npark=1\npark=0\n"),
    ] {
        binding.wait_for_stderr(&format!("{property}: "));
        board.send(lines);
    }
    binding.end().assert_status(0);
    let after = "[serial.own]\n\
        port = 'board'\n\
        inputs.thr = { to = \"ownship.controls.throttle\", range = [8, 990], dead_zone = 0.02 }\n\
        inputs.trim = { to = \"ownship.controls.pitch_trim\", step = 0.01 }\n\
        inputs.park = { to = \"ownship.controls.parking_brake\", toggle = true }\n";
    assert_eq!(rig.read_text("rig.toml"), after);
}
