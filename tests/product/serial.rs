//! Serial boards that speak the `lines` protocol, and the search for a board's port.

use crate::support::serial_board::Board;
use crate::support::{IRONBIRD, Rig, Signal, wait_until};

const SCENARIO: &str = r#"
    include = ["circuit"]
    cockpit.agreement = "off"
    [serial.panel]
    port = "board"
    inputs.thr = { to = "ownship.controls.throttle", unit = "percent" }
    inputs.roll = { to = "ownship.controls.roll", range = [1000, 0] }
    inputs.gear = { to = "ownship.controls.gear_down" }
    outputs.gear = { from = "ownship.controls.gear_down" }
    outputs.alt = { from = "ownship.altitude_msl_m", unit = "ft", decimals = 0 }
"#;

#[test]
fn noise_is_counted_and_skipped_and_every_switch_edge_arrives() {
    let rig = Rig::new();
    rig.write("rig.toml", SCENARIO);
    let mut board = Board::plug_in(&rig.path("board"));
    let backend = rig.fly("run rig.toml --report r.json");
    board.wait_for_value("alt", |feet| feet == "4921");
    board.send(b"\xff\x00\x1b[2Jboot\r\nthr=nan\nthr=101\nroll=10001000\nthrr=5\n");
    board.send("x".repeat(100_000) + "\n");
    board.send("gear=0\ngear=1\n".repeat(500) + "thr=25\n");
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 0.25);

    let ended = backend.end_by(Signal::INT);
    board.wait_for_value("alt", |feet| feet == "0");
    ended.assert_stderr_contains("unknown input `thrr`; did you mean `thr`?");
    assert!(!ended.stderr.contains('\x1b'));
    let report = rig.json("r.json");
    let counts = &report["counts"];
    assert_eq!(counts["serial.panel.noise_lines"], 2);
    assert_eq!(counts["serial.panel.endless_lines"], 1);
    assert_eq!(counts["serial.panel.out_of_range"], 2);
    assert_eq!(counts["serial.panel.unknown_names"], 1);
    assert_eq!(report["latency_us"]["input_to_state"]["count"], 1001);
}

#[test]
fn board_may_be_missing_come_go_and_return() {
    let rig = Rig::new();
    rig.write("cockpit é/rig.toml", SCENARIO);
    rig.write("top.toml", "include = ['cockpit é/rig.toml']");
    let backend = rig.fly("run top.toml");
    backend.wait_for_stderr("warning: serial `panel`: cannot open cockpit é/board");
    for _ in 0..2 {
        let mut board = Board::plug_in(&rig.path("cockpit é/board"));
        board.wait_for_value("gear", |down| down == "1");
        board.send("roll=450\n");
        rig.becomes("ownship.controls.roll", |roll| (roll - 0.1).abs() < 1e-9);
        drop(board);
        rig.becomes("ownship.controls.roll", |roll| roll == 0.0);
    }
    backend.wait_for_stderr("warning: serial `panel` was lost");
    rig.wait_for_frames();
}

#[test]
fn port_is_not_shared_with_a_second_backend() {
    let first = Rig::new();
    let second = Rig::new();
    first.write("rig.toml", SCENARIO);
    let _board = Board::plug_in(&first.path("board"));
    let _holder = first.fly("run rig.toml");
    let refused = second.fly(&format!("run {}", first.path("rig.toml").display()));
    refused.wait_for_stderr("board: another Ironbird (process ");
    refused.wait_for_stderr(", `ironbird run rig.toml`) holds it");
}

#[test]
fn wrong_baud_rate_and_a_broken_line_are_named_and_recovered_from() {
    let rig = Rig::new();
    rig.write("rig.toml", SCENARIO);
    let mut board = Board::plug_in(&rig.path("board"));
    let backend = rig.fly("run rig.toml");
    board.send(b"\x80\x00\xf8\x80\x78\xfe".repeat(50));
    backend.wait_for_stderr("as at a wrong baud rate; check that the board runs at 115200 baud");
    board.send("\nthr=9");
    backend.wait_for_stderr("`thr=9` was never finished (partial_lines: 1)");
    board.send("thr=25\r\n");
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 0.25);
}

#[test]
fn frozen_start_waits_for_the_board_and_its_levers_and_so_does_a_reset() {
    let rig = Rig::new();
    rig.write(
        "rig.toml",
        SCENARIO.replace("\"off\"", "'freeze'\nentity.ownship.set.controls.throttle = 0.6"),
    );
    let mut board = Board::plug_in(&rig.path("board"));
    let backend = rig.start("run rig.toml --record flight.mcap");
    backend.wait_for_stderr("frozen until it says where `gear` stands");
    board.send("gear=0\nthr=10\n");
    backend.wait_for_stderr(
        "`thr` disagrees: it is 10%, and `ownship.controls.throttle` is 60%; \
         frozen until they match",
    );
    wait_until("the warning", || {
        rig.run("get attribute.warning.*").stdout.contains("set gear down: on")
    });
    board.send("thr=62\n");
    backend.wait_for_stderr("`thr` now agrees");
    assert_eq!(rig.get("sim.frame"), 0.0);
    backend.wait_for_stderr("frozen until every device is there and agrees");
    board.send("gear=1\n");
    rig.wait_for_frames();
    board.send("thr=100\n");
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 1.0);
    rig.succeed("set sim.reset true");
    assert_eq!(rig.get("sim.frozen"), 1.0);
    assert_eq!(rig.get("ownship.controls.throttle"), 0.6);
    board.send("thr=60\n");
    rig.wait_for_frames();
    backend.end_by(Signal::INT);
    rig.succeed("replay flight.mcap --verify");
}

#[test]
fn check_warns_of_a_board_that_asks_for_more_than_its_line_carries() {
    let rig = Rig::new();
    // These files include no scenario, like a rig file that other files include.
    let alone = SCENARIO.replace("include", "# include");
    rig.write("fast.toml", &alone);
    rig.write("slow.toml", alone + "baud = 1200");
    let fast = rig.run("check fast.toml");
    let slow = rig.run("check slow.toml");
    fast.assert_status(0);
    assert!(!fast.stderr.contains("warning"), "{fast:?}");
    fast.assert_stderr_contains("`circuit`");
    slow.assert_status(0);
    slow.assert_stderr_contains("and 1200 baud carries 114");
}

/// Returns umockdev's record of the USB serial port `/dev/ttyACMNUMBER`.
fn usb_port(number: usize, vendor: &str, serial: &str) -> String {
    format!(
        "P: /devices/usb1/1-{number}/1-{number}:1.0/tty/ttyACM{number}\n\
         N: ttyACM{number}\n\
         E: DEVNAME=/dev/ttyACM{number}\n\
         E: SUBSYSTEM=tty\n\
         A: dev=166:{number}\n\
         L: device=../../../1-{number}:1.0\n\n\
         P: /devices/usb1/1-{number}/1-{number}:1.0\n\
         E: SUBSYSTEM=usb\n\
         A: bInterfaceNumber=00\n\n\
         P: /devices/usb1/1-{number}\n\
         E: SUBSYSTEM=usb\n\
         A: idVendor={vendor}\n\
         A: idProduct=0042\n\
         A: product=Mega\n\
         A: serial={serial}\n\n"
    )
}

/// Returns what `ironbird devices rig.toml` prints on a host that has the ports of these umockdev
/// records.
fn list_devices(rig: &Rig, ports: &str) -> String {
    rig.write("ports.udev", ports);
    let arguments = ["-d", "ports.udev", "--", IRONBIRD, "devices", "rig.toml"];
    rig.start_program("umockdev-run", &arguments).end().stdout
}

#[test]
fn devices_shows_usb_ports_and_a_section_picks_one_by_its_serial_number() {
    let rig = Rig::new();
    rig.write("rig.toml", "serial.radio = { serial = 'BBB', boot_s = 0 }");
    let listing = list_devices(&rig, &(usb_port(1, "2341", "AAA") + &usb_port(2, "2341", "BBB")));
    let (ports, boards) = listing.split_once("[serial.radio]").unwrap();
    let first = "/dev/ttyACM1  Mega\n    keys    usb_id = \"2341:0042\"   serial = \"AAA\"";
    assert!(ports.contains(first), "{listing}");
    assert!(boards.contains("/dev/ttyACM2"), "{listing}");
}

#[test]
fn search_tries_a_mega_of_any_maker_and_before_a_bare_adapter() {
    let rig = Rig::new();
    rig.write("rig.toml", "serial.radio = { protocol = 'mobiflight', serial = 'SN-1' }");
    // A mocked port cannot be set up, and the listing names the last port on which that failed.
    let last_tried = |ports: String| {
        let listing = list_devices(&rig, &ports);
        let (_, reason) = listing.split_once("problem cannot open /dev/")?;
        Some(reason.split(':').next()?.to_string())
    };
    for vendor in ["2a03", "3343", "04d9"] {
        assert_eq!(last_tried(usb_port(2, vendor, "")).as_deref(), Some("ttyACM2"), "{vendor}");
    }
    let both = usb_port(1, "1a86", "") + &usb_port(2, "2341", "");
    assert_eq!(last_tried(both).as_deref(), Some("ttyACM1"));
    assert_eq!(last_tried(usb_port(1, "1199", "")), None, "a modem is left alone");
}

#[test]
fn search_tries_a_silent_port_once_even_in_later_runs_and_leaves_one_that_is_in_use() {
    let rig = Rig::new();
    let mut printer = Board::plug_in(&rig.path("tty0"));
    let mut busy_printer = Board::plug_in(&rig.path("busy"));
    let user = rig.start_program("bash", &["-c", "exec <busy; echo open; exec sleep 600"]);
    user.wait_for_stdout("open");
    let section = |port| format!("protocol = 'mobiflight'\nserial = 'SN-1'\nport = '{port}'");
    rig.write("rig.toml", format!("include = ['circuit']\n[serial.radio]\n{}", section("tty*")));
    rig.write("busy.toml", format!("[serial.radio]\n{}", section("bus?")));
    let listing = rig.succeed("devices busy.toml");
    assert!(listing.contains("busy is left alone: another program (process"), "{listing}");

    let backend = rig.fly("run rig.toml");
    printer.wait_for_text("9;");
    backend.wait_for_stderr("tty0 did not answer when it was tried, and is left alone");
    backend.end_by(Signal::INT);
    printer.take_received();
    assert!(rig.succeed("devices rig.toml").contains("tty0 did not answer when it was tried"));
    assert_eq!(printer.take_received(), "");
    assert_eq!(busy_printer.take_received(), "");

    // A port that was silent may belong to the sketch of another section.
    let sketch = "[serial.sketch]\n\
        port = 'tty*'\n\
        outputs.frozen.from = 'sim.frozen'";
    rig.write("sketch.toml", format!("include = ['rig.toml']\n{sketch}"));
    let _backend = rig.fly("run sketch.toml");
    printer.wait_for_text("frozen=0");
}

#[test]
fn knobs_reach_round_numbers_and_both_ends_and_north_has_one_reading() {
    let scenario = r#"
        include = ["circuit"]
        property.ownship.com_mhz = { type = "float", min = 118, max = 136.975, value = 136.95 }
        [serial.knobs]
        port = "board"
        inputs.com = { to = "ownship.com_mhz", step = 0.025, wrap = true }
        inputs.alt = { to = "ownship.autopilot.altitude_msl_m", step = 100, unit = "ft" }
        outputs.com = { from = "ownship.com_mhz", decimals = 3 }
        outputs.alt = { from = "ownship.autopilot.altitude_msl_m", unit = "ft", decimals = 1 }
        outputs.hdg = { from = "ownship.autopilot.heading_deg", decimals = 0 }
    "#;
    let rig = Rig::new();
    rig.write("rig.toml", scenario);
    let mut board = Board::plug_in(&rig.path("board"));
    let backend = rig.fly("run rig.toml --record flight.mcap");
    rig.succeed("set ownship.autopilot.altitude_msl_m 1500");
    for (click, shown) in
        [("com=1", "com=136.975"), ("com=1", "com=118.000"), ("alt=1", "alt=5000.0")]
    {
        board.send(format!("{click}\n"));
        board.wait_for_text(shown);
    }
    for (heading, shown) in [(359.4, "hdg=359\n"), (359.6, "hdg=0\n")] {
        rig.succeed(&format!("set ownship.autopilot.heading_deg {heading}"));
        board.wait_for_text(shown);
    }
    backend.end_by(Signal::INT);
    rig.succeed("replay flight.mcap --verify");
}

#[test]
fn coarse_knob_keeps_what_a_fine_one_on_another_board_has_set() {
    let scenario = r#"
        include = ["circuit"]
        property.ownship.com_mhz = { type = "float", min = 118, max = 136.975, value = 135.25 }
        [serial.coarse]
        port = "board"
        inputs.mhz = { to = "ownship.com_mhz", step = 1, wrap = true }
        inputs.odd = { to = "ownship.com_mhz", step = 0.03 }
        outputs.com = { from = "ownship.com_mhz", decimals = 3 }
        [serial.fine]
        port = "other"
        inputs.khz = { to = "ownship.com_mhz", step = 0.025 }
    "#;
    let rig = Rig::new();
    rig.write("rig.toml", scenario);
    let mut board = Board::plug_in(&rig.path("board"));
    let _backend = rig.fly("run rig.toml");
    for (click, shown) in [
        ("mhz=1", "com=136.250"),
        ("mhz=1", "com=118.250"),
        ("odd=1", "com=118.280"),
        ("odd=1", "com=118.310"),
        ("mhz=1", "com=119.300"),
    ] {
        board.send(format!("{click}\n"));
        board.wait_for_text(shown);
    }
}

#[test]
fn terminal_of_a_login_session_is_never_taken_for_a_board() {
    let rig = Rig::new();
    let mut terminal = Board::plug_in(&rig.path("board"));
    let login = "exec setsid --ctty sh -c 'echo ready; exec sleep 300' <board";
    let session = rig.start_program("sh", &["-c", login]);
    session.wait_for_stdout("ready");
    rig.write(
        "rig.toml",
        format!(
            "{SCENARIO}\n\
             [serial.own]\n\
             port = '/dev/tty'\n\
             outputs.a.text = '?'"
        ),
    );
    let backend = rig.fly("run rig.toml --headless");
    backend.wait_for_stderr("cannot open board: it is a login terminal");
    backend.wait_for_stderr("cannot open /dev/tty: it is a login terminal");
    assert_eq!(terminal.take_received(), "");
    drop(session);
    terminal.wait_for_value("gear", |down| down == "1");
}
