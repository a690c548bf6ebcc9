use crate::support::pty::Board;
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
    board.hears("alt", |feet| feet == "4921");
    board.say(b"\xff\x00\x1b[2Jboot\r\nthr=nan\nthr=101\nroll=10001000\nthrr=5\n");
    board.say("x".repeat(100_000) + "\n");
    board.say("gear=0\ngear=1\n".repeat(500) + "thr=25\n");
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 0.25);

    let ended = backend.end_by(Signal::INT);
    board.hears("alt", |feet| feet == "0");
    assert!(ended.err.contains("unknown input `thrr`; did you mean `thr`?"), "{ended:?}");
    assert!(!ended.err.contains('\x1b'));
    let report = rig.json("r.json");
    let counts = ["noise_lines", "endless_lines", "out_of_range", "unknown_names"];
    assert_eq!(
        counts.map(|what| report["counts"][format!("serial.panel.{what}")].clone()),
        [2, 1, 2, 1]
    );
    assert_eq!(report["latency_us"]["input_to_state"]["count"], 1001);
}

#[test]
fn board_may_be_missing_come_go_and_return() {
    let rig = Rig::new();
    rig.write("cockpit é/rig.toml", SCENARIO);
    rig.write("top.toml", "include = ['cockpit é/rig.toml']");
    let backend = rig.fly("run top.toml");
    backend.expect("warning: serial `panel`: cannot open cockpit é/board");
    for _ in 0..2 {
        let mut board = Board::plug_in(&rig.path("cockpit é/board"));
        board.hears("gear", |down| down == "1");
        board.say("roll=450\n");
        rig.becomes("ownship.controls.roll", |roll| (roll - 0.1).abs() < 1e-9);
        drop(board);
        rig.becomes("ownship.controls.roll", |roll| roll == 0.0);
    }
    backend.expect("warning: serial `panel` was lost");
    rig.frames_advance();
}

#[test]
fn port_is_not_shared_with_a_second_backend() {
    let (first, second) = (Rig::new(), Rig::new());
    first.write("rig.toml", SCENARIO);
    let _board = Board::plug_in(&first.path("board"));
    let _holder = first.fly("run rig.toml");
    let refused = second.fly(&format!("run {}", first.path("rig.toml").display()));
    refused.expect("board: another Ironbird (process ");
    refused.expect(", `ironbird run rig.toml`) holds it");
}

#[test]
fn wrong_baud_rate_and_a_broken_line_are_named_and_recovered_from() {
    let rig = Rig::new();
    rig.write("rig.toml", SCENARIO);
    let mut board = Board::plug_in(&rig.path("board"));
    let backend = rig.fly("run rig.toml");
    board.say(b"\x80\x00\xf8\x80\x78\xfe".repeat(50));
    backend.expect("as at a wrong baud rate; is the board at 115200?");
    board.say("\nthr=9");
    backend.expect("`thr=9` was never finished (partial_lines: 1)");
    board.say("thr=25\r\n");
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
    backend.expect("frozen until it says where `gear` stands");
    board.say("gear=0\nthr=10\n");
    backend.expect("`thr` disagrees: it is 10%, and `ownship.controls.throttle` is 60%; frozen until they match");
    wait_until("the warning", || {
        rig.run("get attribute.warning.*").out.contains("set gear down: on")
    });
    board.say("thr=62\n");
    backend.expect("`thr` now agrees");
    assert_eq!(rig.get("sim.frame"), 0.0);
    backend.expect("frozen until every device is there and agrees");
    board.say("gear=1\n");
    rig.frames_advance();
    board.say("thr=100\n");
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 1.0);
    rig.succeed("set sim.reset true");
    assert_eq!([rig.get("sim.frozen"), rig.get("ownship.controls.throttle")], [1.0, 0.6]);
    board.say("thr=60\n");
    rig.frames_advance();
    backend.end_by(Signal::INT);
    rig.succeed("replay flight.mcap --verify");
}

#[test]
fn check_warns_of_a_panel_that_asks_for_more_than_its_line_carries() {
    let rig = Rig::new();
    // With no scenario, as a rig file that others include.
    let alone = SCENARIO.replace("include", "# include");
    rig.write("fast.toml", &alone);
    rig.write("slow.toml", alone + "baud = 1200");
    let (fast, slow) = (rig.run("check fast.toml"), rig.run("check slow.toml"));
    assert!(
        fast.code == Some(0) && !fast.err.contains("warning") && fast.err.contains("`circuit`"),
        "{fast:?}"
    );
    assert!(slow.code == Some(0) && slow.err.contains("and 1200 baud carries 114"), "{slow:?}");
}

/// umockdev's record of `/dev/ttyACMNUMBER`.
fn usb_port(number: usize, vendor: &str, serial: &str) -> String {
    format!(
        "P: /devices/usb1/1-{number}/1-{number}:1.0/tty/ttyACM{number}\nN: ttyACM{number}\nE: DEVNAME=/dev/ttyACM{number}\n\
         E: SUBSYSTEM=tty\nA: dev=166:{number}\nL: device=../../../1-{number}:1.0\n\n\
         P: /devices/usb1/1-{number}/1-{number}:1.0\nE: SUBSYSTEM=usb\nA: bInterfaceNumber=00\n\n\
         P: /devices/usb1/1-{number}\nE: SUBSYSTEM=usb\nA: idVendor={vendor}\nA: idProduct=0042\nA: product=Mega\nA: serial={serial}\n\n"
    )
}

#[test]
fn devices_shows_usb_ports_and_a_section_picks_one_by_its_serial_number() {
    let rig = Rig::new();
    rig.write("ports.udev", usb_port(1, "2341", "AAA") + &usb_port(2, "2341", "BBB"));
    rig.write("rig.toml", "serial.radio = { serial = 'BBB', boot_s = 0 }");
    let arguments = ["-d", "ports.udev", "--", IRONBIRD, "devices", "rig.toml"];
    let listing = rig.start_program("umockdev-run", &arguments).end().out;
    let (ports, boards) = listing.split_once("[serial.radio]").unwrap();
    let first = "/dev/ttyACM1  Mega\n    keys    usb_id = \"2341:0042\"   serial = \"AAA\"";
    assert!(ports.contains(first) && boards.contains("/dev/ttyACM2"), "{listing}");
}

#[test]
fn search_tries_a_mega_of_any_maker_and_before_a_bare_adapter() {
    let rig = Rig::new();
    rig.write("rig.toml", "serial.radio = { protocol = 'mobiflight', serial = 'SN-1' }");
    // A mocked port cannot be set up, and the last that was tried is named for that.
    let last_tried = |ports: String| {
        rig.write("ports.udev", ports);
        let arguments = ["-d", "ports.udev", "--", IRONBIRD, "devices", "rig.toml"];
        let listing = rig.start_program("umockdev-run", &arguments).end().out;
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
    user.prints("open");
    let section = |port| format!("protocol = 'mobiflight'\nserial = 'SN-1'\nport = '{port}'");
    rig.write("rig.toml", format!("include = ['circuit']\n[serial.radio]\n{}", section("tty*")));
    rig.write("busy.toml", format!("[serial.radio]\n{}", section("bus?")));
    let listing = rig.succeed("devices busy.toml");
    assert!(listing.contains("busy is left alone: another program (process"), "{listing}");

    let backend = rig.fly("run rig.toml");
    printer.is_sent("9;");
    backend.expect("tty0 did not answer when it was tried, and is left alone");
    backend.end_by(Signal::INT);
    printer.take_all();
    assert!(rig.succeed("devices rig.toml").contains("tty0 did not answer when it was tried"));
    assert_eq!([printer.take_all(), busy_printer.take_all()], ["", ""]);

    // What was silent may be the sketch of another section.
    let sketch = "[serial.sketch]\nport = 'tty*'\noutputs.frozen.from = 'sim.frozen'";
    rig.write("sketch.toml", format!("include = ['rig.toml']\n{sketch}"));
    let _backend = rig.fly("run sketch.toml");
    printer.is_sent("frozen=0");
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
        board.say(format!("{click}\n"));
        board.is_sent(shown);
    }
    for (heading, shown) in [(359.4, "hdg=359\n"), (359.6, "hdg=0\n")] {
        rig.succeed(&format!("set ownship.autopilot.heading_deg {heading}"));
        board.is_sent(shown);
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
        board.say(format!("{click}\n"));
        board.is_sent(shown);
    }
}

#[test]
fn terminal_of_a_session_is_never_a_panel() {
    let rig = Rig::new();
    let mut terminal = Board::plug_in(&rig.path("board"));
    let login = "exec setsid --ctty sh -c 'echo ready; exec sleep 300' <board";
    let session = rig.start_program("sh", &["-c", login]);
    session.prints("ready");
    rig.write(
        "rig.toml",
        format!("{SCENARIO}\n[serial.own]\nport = '/dev/tty'\noutputs.a.text = '?'"),
    );
    let backend = rig.fly("run rig.toml --headless");
    backend.expect("cannot open board: it is a login terminal");
    backend.expect("cannot open /dev/tty: it is a login terminal");
    assert_eq!(terminal.take_all(), "");
    drop(session);
    terminal.hears("gear", |down| down == "1");
}
