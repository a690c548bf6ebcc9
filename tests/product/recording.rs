//! Writing recordings, through every fault, and simulating them again.

use std::fs::{self, File};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::support::fixtures::{DRAG_MODEL, SHELL_TYPE};
use crate::support::recording::flood_journal;
use crate::support::serial_board::Board;
use crate::support::{IRONBIRD, Process, Rig, Signal, wait_until};

const WINDY: &str = "include = ['circuit']\nrecord.snapshot_s = 0.3
    wind = { speed_mps = 5, gust_mps = 3, turbulence_mps = 1 }
    entity.second = { type = 'jet', trim = true, altitude_m = 2000 }\n";

#[test]
fn live_flight_with_a_board_an_instructor_and_a_stall_verifies_on_another_kind_of_processor() {
    let rig = Rig::new();
    let mut board = Board::plug_in(&rig.path("port"));
    let board_section = "[serial.panel]\n\
        port = 'port'\n\
        protocol = 'lines'\n\
        inputs.x = { to = 'ownship.controls.roll' }";
    rig.write("windy.toml", format!("{WINDY}{board_section}"));
    let backend = rig.fly("run windy.toml --record flight.mcap --report run.json");
    wait_until("the board", || {
        board.send("x=0.25\n");
        rig.get("ownship.controls.roll") == 0.25
    });
    backend.signal(Signal::STOP);
    std::thread::sleep(Duration::from_millis(60));
    backend.signal(Signal::CONT);
    for command in [
        "send entity.create name=drone type=quadcopter latitude_deg=47 longitude_deg=11 \
         altitude_m=2500",
        "set second.autopilot.heading_hold true",
        "set drone.data.mark 1.5",
        "snapshot save saved.json",
        "send entity.remove entity=second",
        "set sim.step 7",
        "send entity.set.location entity=ownship on_ground=true",
        "set sim.frozen false",
        "snapshot restore saved.json",
        "set second.controls.pitch 0.1",
        "set sim.reset true",
    ] {
        rig.succeed(command);
    }
    rig.run("send entity.remove entity=99").assert_status(2);
    rig.wait_for_frames();
    backend.end_by(Signal::INT).assert_status(0);

    let report = rig.json("run.json");
    let frames = report["frames"].as_u64().unwrap();
    let batches = rig.messages("flight.mcap", "/frames");
    let missed: u64 = batches.iter().map(|batch| batch["missed"].as_u64().unwrap()).sum();
    assert!(missed > 0);
    assert_eq!(report["missed"], missed);
    let last_hashes = batches.last().unwrap()["state_hash"].as_array().unwrap();
    assert_eq!(last_hashes.last(), Some(&report["state_hash"]));
    let inputs = rig.messages("flight.mcap", "/input");
    assert!(
        inputs
            .iter()
            .any(|input| input["fields"]["entity"] == 99 && input["outcome"] == "no_such_target")
    );

    let without_fma = "GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-AVX2";
    let verified = rig
        .start_program("env", &[without_fma, IRONBIRD, "replay", "flight.mcap", "--verify"])
        .end();
    assert_eq!(
        verified.stdout,
        format!("VERIFIED: {} frames are the same to the bit\n", frames + 1),
        "{verified:?}"
    );
}

#[test]
fn recording_stands_alone_when_its_scenario_types_and_models_are_gone() {
    let rig = Rig::new();
    rig.write("rig/drag.dml", DRAG_MODEL);
    rig.write("rig/ball.toml", SHELL_TYPE);
    rig.write("rig/drop.toml", "entity.shell.type = 'ball.toml'\nentity.plain.type = 'ball'");
    rig.succeed(
        "run rig/drop.toml --unpaced --duration 2 --set type.ball.mass_kg=5 --record drop.mcap",
    );
    fs::remove_dir_all(rig.path("rig")).unwrap();
    assert!(rig.succeed("replay drop.mcap --verify").starts_with("VERIFIED: 2001 frames"));
}

#[test]
fn verify_names_the_first_frame_and_entity_that_differ() {
    let rig = Rig::new();
    rig.write(
        "windy.toml",
        format!(
            "{WINDY}[event.flaps]\n\
             at_s = 0.777\n\
             set.second.controls.flaps = 1"
        ),
    );
    rig.succeed("run windy.toml --unpaced --duration 2 --record flight.mcap");
    let verify_differs = |arguments: &str| {
        let ended = rig.run(&format!("replay --verify {arguments}"));
        ended.assert_status(1);
        ended.stdout
    };
    let one = verify_differs("flight.mcap --set type.jet.aerodynamics.lift.flaps=0.76");
    assert!(
        one.starts_with(
            "DIFFERS: first in frame 778, at 0.778 s, in `second`\nIn the sample of frame 780"
        ),
        "{one}"
    );
    let both = verify_differs("flight.mcap --set wind.seed=1");
    assert!(both.starts_with("DIFFERS: first in frame 1, at 0.001 s, in `ownship`"), "{both}");

    rig.alter_recording("flight.mcap", "doctored.mcap", |topic, text| match topic {
        "/entity/ownship" if text.contains("\"frame\":1500,") => {
            text.replace("\"crashed\":false", "\"crashed\":true")
        }
        "description.json" => text.replace("\"build\":\"", "\"build\":\"other "),
        _ => text,
    });
    let doctored = verify_differs("doctored.mcap");
    assert!(doctored.starts_with("The builds differ"), "{doctored}");
    assert!(doctored.contains("frame 1500, of `ownship`: `crashed` was 1"), "{doctored}");
}

#[test]
fn killed_run_leaves_valid_mcap_that_says_where_it_stops() {
    let rig = Rig::new();
    let backend = rig.fly("run --record killed.mcap");
    let recorded_s = || {
        let table = rig.table("killed.mcap");
        table.number(table.last_row(), "time_s")
    };
    wait_until("two flushes", || {
        rig.run("export killed.mcap table.csv").code == Some(0) && recorded_s() > 0.7
    });
    backend.end_by(Signal::KILL);
    let verified = rig.run("replay killed.mcap --verify");
    verified.assert_status(0);
    verified.assert_stderr_contains("killed.mcap was not closed");
    let gaps = rig.messages("killed.mcap", "/gap");
    assert_eq!(gaps.len(), 1);
    assert!(gaps[0]["first_frame"].as_f64().unwrap() > recorded_s() * 1000.0 - 1.0);
}

/// Asserts that a recording's gap is reported, and that verification resumes at a snapshot after
/// it.
fn assert_resumes_after_its_gap(rig: &Rig, name: &str) {
    // `WINDY` takes a snapshot every 0.3 s.
    const FRAMES_PER_SNAPSHOT: u64 = 300;

    let gap = &rig.messages(name, "/gap")[0];
    rig.expect_end(&format!("export {name} table.csv"), 1, "which the export lacks too");
    let verdict = rig.expect_end(&format!("replay {name} --verify"), 1, "FAILED").stdout;
    let (_, rest) =
        verdict.split_once(&format!("NOT DONE: frames {} to ", gap["first_frame"])).unwrap();
    let last_skipped: u64 = rest.split(' ').next().unwrap().trim_end_matches(',').parse().unwrap();
    assert!(last_skipped >= gap["last_frame"].as_u64().unwrap(), "{verdict}");
    assert!((last_skipped + 1).is_multiple_of(FRAMES_PER_SNAPSHOT), "{verdict}");
}

/// Lets a run of [`WINDY`] go on until its recording has another snapshot.
fn fly_on_for_a_snapshot(rig: &Rig) {
    let time_s = rig.get("sim.time_s");
    rig.becomes("sim.time_s", |later_s| later_s > time_s + 0.4);
}

/// A run that records to a pipe which nobody reads, as if its disk had stalled.
struct StalledRun {
    backend: Process,
    pipe: File,
}

impl StalledRun {
    fn start(rig: &Rig, options: &str) -> Self {
        rig.write("windy.toml", WINDY);
        rig.make_named_pipe("pipe.mcap");
        let backend = rig.start(&format!(
            "run windy.toml --record pipe.mcap --set record.backlog_mib=0 {options}"
        ));
        let pipe = File::open(rig.path("pipe.mcap")).unwrap();
        backend.wait_for_stderr("Ctrl-C ends the run");
        Self { backend, pipe }
    }
}

/// Ends a stall, by copying all that comes through the pipe to `flight.mcap` on another thread.
fn drain(rig: &Rig, mut pipe: File) -> JoinHandle<u64> {
    let mut file = File::create(rig.path("flight.mcap")).unwrap();
    std::thread::spawn(move || std::io::copy(&mut pipe, &mut file).unwrap())
}

#[test]
fn stalled_disk_costs_a_paced_run_a_marked_gap() {
    let rig = Rig::new();
    let StalledRun { backend, pipe } = StalledRun::start(&rig, "--headless");
    flood_journal(&rig, 10);

    let draining = drain(&rig, pipe);
    backend.wait_for_stderr("warning: the disk did not keep up: the recording has a gap");
    fly_on_for_a_snapshot(&rig);
    let ended = backend.end_by(Signal::INT);
    draining.join().unwrap();

    ended.assert_status(1);
    ended.assert_stdout_contains("recording.gaps: ");
    assert_resumes_after_its_gap(&rig, "flight.mcap");
}

#[test]
fn stalled_disk_costs_an_unpaced_run_nothing() {
    let rig = Rig::new();
    let StalledRun { backend, pipe } = StalledRun::start(&rig, "--unpaced --duration 60");
    wait_until("the loop to wait", || {
        rig.run("get sim.frame").stderr.contains("is not publishing")
    });

    let draining = drain(&rig, pipe);
    let ended = backend.end();
    draining.join().unwrap();

    ended.assert_status(0);
    assert!(!ended.stdout.contains("recording.gaps: "), "{ended:?}");
    assert!(rig.succeed("replay flight.mcap --verify").starts_with("VERIFIED: 60001 frames"));
}

/// Starts a run that records to `flight.mcap`, and returns once it has reported that its disk is
/// full.
fn fly_until_the_disk_is_full(rig: &Rig) -> Process {
    rig.write("windy.toml", WINDY);
    let backend = rig.fly("run windy.toml --record flight.mcap --set record.backlog_mib=0");
    wait_until("a first flush", || rig.run("export flight.mcap table.csv").code == Some(0));
    let written_bytes = fs::metadata(rig.path("flight.mcap")).unwrap().len();
    backend.limit_file_size(Some(written_bytes + 100_000));
    flood_journal(rig, 10);
    backend.wait_for_stderr("warning: cannot write the recording: File too large");
    backend
}

#[test]
fn full_disk_is_reported_and_the_recording_resumes_when_room_is_made() {
    let rig = Rig::new();
    let backend = fly_until_the_disk_is_full(&rig);
    backend.limit_file_size(None);
    backend.wait_for_stderr("the recording has a gap");
    fly_on_for_a_snapshot(&rig);

    backend.end_by(Signal::INT).assert_status(1);
    assert_resumes_after_its_gap(&rig, "flight.mcap");
}

#[test]
fn disk_that_stays_full_is_reported_and_leaves_a_readable_recording() {
    let rig = Rig::new();
    let ended = fly_until_the_disk_is_full(&rig).end_by(Signal::INT);
    ended.assert_status(1);
    ended.assert_stderr_contains("lacks the end of the run");
    assert!(rig.messages("flight.mcap", "/gap").last().unwrap()["last_frame"].is_null());
    assert!(rig.succeed("replay flight.mcap --verify").contains("VERIFIED"));
}

#[test]
fn recording_is_overwritten_only_by_force_and_never_by_a_run_that_cannot_start() {
    let rig = Rig::new();
    rig.write("old.mcap", "precious");
    let refused = rig.run("run --unpaced --duration 1 --record old.mcap");
    refused.assert_status(2);
    refused.assert_stderr_contains("old.mcap exists; --force");
    rig.run("run --set rate_hz=1 --record old.mcap --force").assert_status(2);
    let backend = rig.fly("run --record live.mcap");
    rig.run("run --record old.mcap --force").assert_status(1);
    assert_eq!(fs::read(rig.path("old.mcap")).unwrap(), b"precious");
    let twice = rig.run(&format!("run --bus {}-2 --record live.mcap --force", rig.bus));
    twice.assert_stderr_contains("another run is recording to it");
    drop(backend);
    rig.succeed("run --unpaced --duration 1 --record old.mcap --force");
    rig.succeed("replay old.mcap --verify");
}

#[test]
fn truncated_foreign_newer_and_damaged_files_each_say_which_they_are() {
    let rig = Rig::new();
    rig.succeed("run --unpaced --duration 20 --record whole.mcap");
    let mut bytes = fs::read(rig.path("whole.mcap")).unwrap();
    let middle = bytes.len() / 2;
    rig.write("text.mcap", "time,altitude\n");
    rig.write("empty.mcap", "");
    rig.write("stub.mcap", &bytes[..3000]);
    rig.write("half.mcap", &bytes[..middle]);
    // One bit is flipped in the opcode of the last chunk, and one in the length of an early chunk.
    let chunks = mcap::Summary::read(&bytes).unwrap().unwrap().chunk_indexes;
    let opcode_offset = chunks[chunks.len() - 1].chunk_start_offset;
    let length_offset = chunks[2].chunk_start_offset + 6;
    for (name, byte_offset) in [("opcode.mcap", opcode_offset), ("length.mcap", length_offset)] {
        let mut flipped = bytes.clone();
        flipped[byte_offset as usize] ^= 0x80;
        rig.write(name, flipped);
    }
    bytes[middle..middle + 64].fill(0x55);
    rig.write("damaged.mcap", bytes);
    mcap::Writer::new(File::create(rig.path("robot.mcap")).unwrap()).unwrap().finish().unwrap();
    rig.alter_recording("whole.mcap", "future.mcap", |key, text| {
        if key == "format_version" { "2".into() } else { text }
    });
    let verify = |name: &str, status: i32, message: &str| {
        let ended = rig.run(&format!("replay {name}.mcap --verify"));
        ended.assert_status(status);
        ended.assert_stderr_contains(message);
    };
    verify("text", 2, "not a recording, or any MCAP file");
    verify("robot", 2, "foreign MCAP file");
    verify("future", 2, "newer format version 2");
    verify("empty", 2, "truncated before its first frame");
    verify("stub", 2, "truncated before its first frame");
    verify("half", 0, "half.mcap is truncated; its first ");
    verify("damaged", 1, "the recording is damaged from ");
    verify("opcode", 1, "the recording is damaged from ");
    verify("length", 1, "the recording is damaged from ");
    for name in ["damaged", "length"] {
        rig.expect_end(&format!("export {name}.mcap t.csv"), 1, "could not be read");
        let table = rig.read_text("t.csv");
        assert!(table.lines().last().unwrap().starts_with("20.0,"));
    }
}

#[test]
fn snapshot_file_restores_into_another_run_and_a_wrong_one_changes_nothing() {
    let rig = Rig::new();
    rig.write("windy.toml", WINDY);
    let backend = rig.fly("run windy.toml");
    rig.succeed("set ownship.controls.roll 0.2");
    rig.becomes("ownship.roll_deg", |roll_deg| roll_deg > 3.0);
    rig.succeed("set sim.frozen true");
    rig.succeed("snapshot save banked.json");
    let saved = rig.get_all("ownship.* second.*");
    rig.run("snapshot save banked.json").assert_stderr_contains("banked.json exists; --force");
    drop(backend);

    let backend = rig.fly("run windy.toml --restore banked.json");
    assert_eq!(rig.get("ownship.controls.roll"), 0.2);
    rig.succeed("set sim.frozen true");
    let text = rig.read_text("banked.json");
    rig.write("resaved.json", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    rig.succeed("snapshot restore resaved.json");
    for (contents, message) in [
        (text[..500].into(), "it is truncated"),
        ("{}".into(), "it is not an Ironbird snapshot"),
        (text.replace("\"version\": 1", "\"version\": 2"), "newer format version 2"),
        (text.replace("\"second\"", "\"third\""), "`third.name` does not fit this run"),
    ] {
        rig.write("bad.json", contents);
        let ended = rig.run("snapshot restore bad.json");
        ended.assert_status(2);
        ended.assert_stderr_contains(message);
    }
    assert_eq!(rig.get_all("ownship.* second.*"), saved);
    drop(backend);
    let larger = rig.run("run windy.toml --set entity.third.type=ball --restore banked.json");
    larger.assert_stderr_contains("does not fit this run");
}
