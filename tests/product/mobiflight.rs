//! MobiFlight boards, against the model of their firmware.
//!
//! An input or an output of the model is named as in the protocol. `2,13` is the pin 13, `3,0` the
//! first stepper, `4,0` the first servo, `1,0,1` a 7-segment display, `25,0` the LCD and `27,0,7` a
//! bit of a shift register.

use std::time::Duration;

use crate::support::mobiflight::{Mega, Release};
use crate::support::{Rig, Signal, wait_until};

const SCENARIO: &str = r#"
    include = ["circuit"]
    [property.ownship]
    clicks.type = "integer"
    presses.type = "integer"
    [serial.panel]
    protocol = "mobiflight"
    port = "tty*"
    serial = "SN-1A2-3B4"
    inputs.Gear = { to = "ownship.controls.gear_down" }
    inputs."AP hold" = { to = "ownship.failures.engine", toggle = true }
    inputs.Hdg = { to = "ownship.clicks", step = 1, fast = 10 }
    inputs.Thr = { to = "ownship.controls.throttle", safe = 0.25 }
    inputs."Keys:3" = { to = "ownship.presses", step = 1 }
    inputs."Mux:15" = { to = "ownship.controls.parking_brake" }
    inputs.Gera = { to = "ownship.controls.brake" }
    outputs.Warn = { from = "ownship.controls.parking_brake" }
    outputs."Lamps:7" = { from = "ownship.controls.throttle", above = 0.5 }
    outputs.Flap = { from = "ownship.controls.flaps", scale = [[0, 20], [1, 160]] }
    outputs.Card = { from = "ownship.autopilot.heading_deg", scale = [[0, 0], [360, 720]], wrap = true }
    outputs.Needle = { from = "ownship.controls.throttle", scale = [[0, 0], [1, 100]], home_s = 0.1 }
    outputs."Radio:1" = { from = "ownship.controls.throttle", unit = "percent", decimals = 1, digits = 5 }
    outputs.Screen.text = ["{ownship.presses 04}; 1,2/3", "{sim.time_s 9.3}"]
"#;

/// Makes a rig that has [`SCENARIO`] in `rig.toml`.
fn cockpit_rig() -> Rig {
    let rig = Rig::new();
    rig.write("rig.toml", SCENARIO);
    rig
}

#[test]
fn both_firmwares_are_read_and_driven_by_name_lose_no_click_and_go_dark() {
    struct Case {
        release: Release,
        /// The output of the lamp `Warn`, which older firmware addresses by pin and newer by index.
        warning_lamp: &'static str,
        bootloader_ms: u64,
    }
    for Case { release, warning_lamp, bootloader_ms } in [
        Case { release: Release::V2_4_1, warning_lamp: "2,13", bootloader_ms: 100 },
        Case { release: Release::V3_1_1, warning_lamp: "2,1", bootloader_ms: 3000 },
    ] {
        let rig = cockpit_rig();
        let board = Mega::plug_in(&rig.path("tty0"), "SN-1A2-3B4", release, bootloader_ms);
        let backend = rig.fly("run rig.toml --report r.json");
        board.wait_for_output(warning_lamp, "255");
        assert_eq!(rig.get("ownship.controls.gear_down"), 0.0);
        assert_eq!(rig.get("ownship.controls.throttle"), 1.0);
        assert_eq!(rig.get("ownship.failures.engine"), 0.0);
        for _ in 0..100 {
            // The encoder turns fast to the right and then slowly to the left, while a key is
            // pressed once.
            board.move_input("6,Hdg", 3);
            board.move_input("29,Keys,3", 0);
            board.move_input("6,Hdg", 0);
            board.move_input("29,Keys,3", 1);
        }
        wait_until("the LCD", || {
            board
                .firmware()
                .outputs
                .get("25,0")
                .is_some_and(|text| text.starts_with("0100; 1,2/3         ") && text.len() == 80)
        });
        assert_eq!(rig.get("ownship.clicks"), 900.0);
        for (heading, steps) in [(170, "340"), (340, "680"), (20, "760")] {
            rig.succeed(&format!("set ownship.autopilot.heading_deg {heading}"));
            board.wait_for_output("3,0", steps);
        }
        for (output, value) in [("27,0,7", "1"), ("4,0", "20"), ("1,0,1", "100.0"), ("3,1", "100")]
        {
            board.wait_for_output(output, value);
        }

        let ended = backend.end_by(Signal::INT);
        let blank = " ".repeat(80);
        for (output, value) in [
            (warning_lamp, "0"),
            ("27,0,7", "0"),
            ("25,0", &blank),
            ("1,0,1", ""),
            ("3,0", "720"),
            ("3,1", "1"),
        ] {
            board.wait_for_output(output, value);
        }
        ended.assert_stderr_contains("unknown input `Gera`; did you mean `Gear`?");
        let firmware = board.firmware();
        assert!(firmware.log.iter().any(|command| command == "18,0"));
        assert_eq!(firmware.outputs.len(), 7, "what has no mapping is left alone");
        assert!(rig.json("r.json")["latency_us"]["input_to_panel"]["count"].as_u64().unwrap() > 0);
    }
}

#[test]
fn board_that_reboots_or_returns_under_another_name_is_found_read_and_written_afresh() {
    let rig = cockpit_rig();
    let stranger = Mega::plug_in(&rig.path("tty0"), "SN-OTH-ERS", Release::V3_1_1, 50);
    let board = Mega::plug_in(&rig.path("tty1"), "SN-1A2-3B4", Release::V3_1_1, 300);
    let backend = rig.fly("run rig.toml");
    board.wait_for_output("2,1", "255");

    board.firmware().reset(Duration::from_millis(300));
    board.move_input("7,Gear", 0);
    board.wait_for_output("2,1", "255");
    rig.becomes("ownship.controls.gear_down", |down| down == 1.0);
    backend.wait_for_stderr("serial `panel` has restarted");

    drop(board);
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 0.25);
    wait_until("the warning", || rig.run("get attribute.warning.*").stdout.contains("panel "));
    let board = Mega::plug_in(&rig.path("tty7"), "SN-1A2-3B4", Release::V2_4_1, 50);
    board.wait_for_output("2,13", "255");
    assert_eq!(rig.get("ownship.controls.throttle"), 1.0);
    assert_eq!(rig.get("ownship.controls.gear_down"), 0.0);
    assert!(stranger.firmware().log.iter().all(|command| command == "9"));
    assert!(stranger.firmware().outputs.is_empty());
}

#[test]
fn lamp_test_lights_one_output_at_a_time_in_flight_and_every_one_without_a_backend() {
    let rig = cockpit_rig();
    let board = Mega::plug_in(&rig.path("tty0"), "SN-1A2-3B4", Release::V3_1_1, 50);
    let backend = rig.fly("run rig.toml");
    board.wait_for_output("2,1", "255");
    rig.succeed("set sim.cockpit.lamp_test true");
    board.wait_for_output("2,0", "255");
    board.wait_for_output("4,0", "160");
    rig.succeed("set sim.cockpit.lamp_test false");
    board.wait_for_output("27,0,7", "1");
    board.wait_for_output("2,0", "0");
    backend.end_by(Signal::INT);

    drop(board);
    let board = Mega::plug_in(&rig.path("tty0"), "SN-1A2-3B4", Release::V2_4_1, 50);
    let listing = rig.succeed("devices --port tty0 --protocol mobiflight --lamp-test");
    for text in [
        "MobiFlight Mega \"Panel\", serial SN-1A2-3B4, firmware 2.4.1",
        "Gear 0   \"AP hold\" 1   Hdg -   Thr 1023",
        "Radio:1",
    ] {
        assert!(listing.contains(text), "{listing}");
    }
    let lit = [
        "2,12,255",
        "2,13,255",
        "1,0,0,88888888,255,255",
        "1,0,1,88888888,255,255",
        "27,0,0,1",
        "27,0,7,1",
    ];
    board.wait_for_output("2,12", "0");
    for command in lit {
        assert!(board.firmware().log.iter().any(|received| received == command), "{command}");
    }
}

#[test]
fn lever_and_multiplexer_of_old_firmware_are_unread_until_they_move() {
    let rig = cockpit_rig();
    let board = Mega::plug_in(&rig.path("tty0"), "SN-1A2-3B4", Release::V2_2_0, 50);
    let backend = rig.start("run rig.toml --set cockpit.agreement=freeze");
    backend.wait_for_stderr("its firmware does not say where `Mux:15` stands");
    board.move_input("7,Gear", 0);
    board.move_input("30,Mux,15", 1);
    backend.wait_for_stderr("frozen until it says where `Thr` stands");
    assert_eq!(rig.get("sim.cockpit.waiting"), 1.0);
    board.move_input("28,Thr", (1023.0 * rig.get("ownship.controls.throttle")) as u32);
    rig.becomes("sim.cockpit.waiting", |waiting| waiting == 0.0);
}

#[test]
fn check_counts_a_whole_lcd_against_the_line() {
    let rig = Rig::new();
    let section = "[serial.panel]\n\
        protocol = 'mobiflight'\n\
        port = 'none'\n\
        rate_hz = 200";
    let lcd = "outputs.Screen.text = ['{sim.time_s}', 'a', 'b', 'c']";
    rig.write("rig.toml", format!("{section}\n{lcd}"));
    let ended = rig.run("check rig.toml");
    ended.assert_stderr_contains("asks for about 17200 bytes a second");
}
