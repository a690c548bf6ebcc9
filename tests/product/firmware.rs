//! A whole cockpit on MobiFlight's real firmware, in simavr.

use std::fs::File;
use std::io::Write;
use std::thread::sleep;
use std::time::{Duration, Instant};

use ironbird_world::number_format;
use serde_json::Value;

use crate::support::{
    Process, REPOSITORY, Rig, Signal, assert_within, number_at, wait_for, wait_until,
};

/// A script that compiles the simulated board, given the repository's folder as `$0`.
const BUILD: &str =
    r#"cc -O2 "$0/tests/product/support/mega.c" -o mega -I/usr/include/simavr -lsimavr -lelf"#;
/// The board's list of devices, on the pins to which `support/mega.c` wires them.
const DEVICES: &str = "16.253.22.0.23.15.1.T0:16.253.24.0.25.15.1.T1:16.253.26.0.27.15.1.T2:\
    16.253.28.0.29.15.1.T3:16.0.37.36.35.15.8.M:7.39.20.4.Lcd:15.49.48.49.48.66.2.0.0.0.Needle:\
    3.47.Lamp:1.62.One:1.63.Other:8.64.65.0.Knob:11.54.5.Lever:";
const DEFAULT_SECONDS: u64 = 600;
/// A button changes this often.
const BUTTON_MS: u32 = 50;
/// One of the encoder's contacts changes this often. A click is four changes.
const ENCODER_MS: u32 = 15;
/// Each heading and height is held for this long.
const LEG: Duration = Duration::from_secs(15);

const SCENARIO: &str = r#"
    include = ["circuit"]
    cockpit.agreement = "off"
    [property.ownship]
    one.type = "integer"
    other.type = "integer"
    clicks.type = "integer"
    lever = { type = "float", min = 0, max = 1 }
    [serial.cockpit]
    protocol = "mobiflight"
    port = "board"
    inputs.One = { to = "ownship.one", step = 1 }
    inputs.Other = { to = "ownship.other", step = 1 }
    inputs.Knob = { to = "ownship.clicks", step = 1 }
    inputs.Lever.to = "ownship.lever"
    outputs.Lamp.from = "sim.frozen"
    outputs.Needle = { from = "ownship.heading_deg", scale = [[0, 0], [360, 3600]] }
    outputs.Lcd.text = ["{sim.time_s 20.2}", "{ownship.altitude_m 20.2}", "{ownship.one 20}", "{ownship.clicks 20}"]
"#;

/// A number that the cockpit shows.
struct Readout {
    property: &'static str,
    decimals: u8,
}

/// Each 7-segment display by its name, in the order of the board's report.
const DISPLAYS: [(&str, Readout); 12] = [
    ("T0", Readout { property: "ownship.altitude_m", decimals: 0 }),
    ("T1", Readout { property: "ownship.airspeed_mps", decimals: 1 }),
    ("T2", Readout { property: "ownship.heading_deg", decimals: 1 }),
    ("T3", Readout { property: "ownship.roll_deg", decimals: 1 }),
    ("M:0", Readout { property: "sim.time_s", decimals: 2 }),
    ("M:1", Readout { property: "ownship.latitude_deg", decimals: 5 }),
    ("M:2", Readout { property: "ownship.longitude_deg", decimals: 5 }),
    ("M:3", Readout { property: "ownship.pitch_deg", decimals: 2 }),
    ("M:4", Readout { property: "ownship.vertical_speed_mps", decimals: 2 }),
    ("M:5", Readout { property: "ownship.altitude_m", decimals: 1 }),
    ("M:6", Readout { property: "ownship.clicks", decimals: 0 }),
    ("M:7", Readout { property: "ownship.one", decimals: 0 }),
];

/// What [`SCENARIO`] puts in the rows of the LCD. The board reports them after its 7-segment
/// displays.
const LCD_ROWS: [Readout; 4] = [
    Readout { property: "sim.time_s", decimals: 2 },
    Readout { property: "ownship.altitude_m", decimals: 2 },
    Readout { property: "ownship.one", decimals: 0 },
    Readout { property: "ownship.clicks", decimals: 0 },
];

/// The running `support/mega.c`, and the pipe that carries commands to it.
struct Mega {
    process: Process,
    commands: File,
}

impl Mega {
    /// Builds and starts the board. `on_opening` is `resets` or `stays`: what it does when its port
    /// is opened.
    fn start(rig: &Rig, needle_steps: u32, on_opening: &str) -> Self {
        let image_variable = std::env::var("IRONBIRD_MOBIFLIGHT_FIRMWARE").unwrap();
        let image = std::path::absolute(image_variable).unwrap().display().to_string();
        rig.output_of("bash", &["-c", BUILD, REPOSITORY]);
        rig.make_named_pipe("commands");
        let run =
            format!("exec ./mega \"$0\" '{DEVICES}' board {needle_steps} {on_opening} <commands");
        let process = rig.start_program("bash", &["-c", &run, &image]);
        let commands = File::options().write(true).open(rig.path("commands")).unwrap();
        wait_until("the port", || rig.path("board").exists());
        Self { process, commands }
    }

    /// Asks the board for a report of its state, and waits for it.
    fn report(&mut self) -> Value {
        let reports = |process: &Process| -> Vec<Value> {
            process.stdout().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
        };
        let count = reports(&self.process).len();
        writeln!(self.commands, "report").unwrap();
        wait_for("a report", || reports(&self.process).into_iter().nth(count))
    }
}

impl Drop for Mega {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the board last said {}", self.process.stdout().lines().last().unwrap_or(""));
        }
    }
}

/// Starts a backend for the cockpit, and returns once the lever has been read.
fn fly(rig: &Rig) -> Process {
    let mut scenario = SCENARIO.to_string();
    for (name, Readout { property, decimals }) in DISPLAYS {
        scenario +=
            &format!("outputs.'{name}' = {{ from = '{property}', decimals = {decimals} }}\n");
    }
    rig.write("rig.toml", scenario);
    let backend = rig.fly("run rig.toml --report r.json");
    rig.becomes("ownship.lever", |lever| lever > 0.0);
    backend
}

/// Freezes the flight, waits until every output shows it, and returns the board's report.
fn freeze_and_wait_for_outputs(rig: &Rig, mega: &mut Mega) -> Value {
    rig.succeed("set sim.frozen true");
    let readouts = DISPLAYS.into_iter().map(|(_, readout)| readout).chain(LCD_ROWS);
    let wanted: Vec<_> = readouts
        .map(|readout| number_format::fixed(rig.get(readout.property), readout.decimals))
        .collect();
    let needle = (10.0 * rig.get("ownship.heading_deg")).round();
    eprintln!("wanted: needle {needle}, displays {wanted:?}");

    wait_for("the right outputs", || {
        let report = mega.report();
        let displays =
            report["displays"].as_array()?.iter().map(|text| text.as_str().map(str::trim));
        let is_right = displays.eq(wanted.iter().map(|text| Some(text.as_str())))
            && (number_at(&report, "/needle") - needle).abs() <= 1.0
            && report["lamp"] == 1;
        if is_right { Some(report) } else { None }
    })
}

fn assert_unharmed(report: &Value) {
    assert_eq!(report["eeprom_changed"], false, "{report}");
    assert_eq!(report["overflows"], 0, "{report}");
    assert_eq!(report["steps_into_stops"], 0, "{report}");
}

#[test]
#[ignore = "needs IRONBIRD_MOBIFLIGHT_FIRMWARE, the path of a Mega's .hex; takes ten minutes"]
fn manoeuvring_loses_no_edge_and_harms_nothing_with_firmware() {
    let seconds = match std::env::var("IRONBIRD_MOBIFLIGHT_SECONDS") {
        Ok(text) => text.parse().unwrap(),
        Err(_) => DEFAULT_SECONDS,
    };
    let length = Duration::from_secs(seconds);
    let rig = Rig::new();
    let mut mega = Mega::start(&rig, 0, "resets");
    let backend = fly(&rig);
    assert_within(rig.get("ownship.lever"), 0.75, 0.005);
    rig.succeed("set ownship.autopilot.heading_hold true");
    rig.succeed("set ownship.autopilot.altitude_hold true");
    writeln!(mega.commands, "work {BUTTON_MS} {ENCODER_MS}").unwrap();

    let began = Instant::now();
    for (heading_deg, altitude_m) in [(170, 1600), (60, 1450)].into_iter().cycle() {
        let Some(time_left) = length.checked_sub(began.elapsed()) else { break };
        rig.succeed(&format!("set ownship.autopilot.heading_deg {heading_deg}"));
        rig.succeed(&format!("set ownship.autopilot.altitude_msl_m {altitude_m}"));
        sleep(time_left.min(LEG));
        // The host stalls, so that all its bytes and the board's bunch up.
        backend.signal(Signal::STOP);
        sleep(Duration::from_millis(300));
        backend.signal(Signal::CONT);
    }
    writeln!(mega.commands, "work 0 0").unwrap();
    let stopped_s = number_at(&mega.report(), "/board_s");
    wait_until("the last click", || number_at(&mega.report(), "/board_s") > stopped_s + 0.5);

    let report = freeze_and_wait_for_outputs(&rig, &mut mega);
    let counted = ["one", "other", "clicks"].map(|name| rig.get(&format!("ownship.{name}")));
    let stderr = backend.end_by(Signal::INT).stderr;
    let about_board: Vec<_> = stderr.lines().filter(|line| line.contains("serial")).collect();
    println!("{report}\ncounted: {counted:?}\n{}", about_board.join("\n"));
    let presses = number_at(&report, "/presses");
    let clicks = number_at(&report, "/clicks");
    let sent = number_at(&report, "/clicks_sent");
    let sent_right = number_at(&report, "/clicks_sent_right");
    assert!(presses > 0.0);
    assert!(clicks > 0.0);
    assert_eq!(sent, clicks);
    // Even with no host, the firmware reverses one click in 80 of a long spin.
    assert_eq!(counted, [presses, presses, sent_right - (sent - sent_right)]);
    wait_until("dark displays and a parked needle", || {
        let report = mega.report();
        let mut displays = report["displays"].as_array().unwrap().iter();
        displays.all(|text| text.as_str().unwrap().trim().is_empty()) && report["needle"] == 0
    });
    assert_unharmed(&mega.report());
}

#[test]
#[ignore = "needs IRONBIRD_MOBIFLIGHT_FIRMWARE, the path of a Mega's .hex"]
fn needle_is_homed_on_a_board_that_does_not_restart_with_firmware() {
    let rig = Rig::new();
    let mut mega = Mega::start(&rig, 500, "stays");
    wait_until("the firmware's own seek", || mega.report()["needle"] == 0);
    let _backend = fly(&rig);
    assert_unharmed(&freeze_and_wait_for_outputs(&rig, &mut mega));
}
