//! Writing recordings, through every fault, and simulating them again.

use std::fs::{self, File};
use std::time::Duration;

use ironbird_bus::Client;
use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::json;

use crate::support::pty::Board;
use crate::support::{IRONBIRD, Rig, Signal, wait_until};

const WINDY: &str = "include = ['circuit']\nrecord.snapshot_s = 0.3
    wind = { speed_mps = 5, gust_mps = 3, turbulence_mps = 1 }
    entity.second = { type = 'jet', trim = true, altitude_m = 2000 }\n";

#[test]
fn live_flight_with_a_panel_an_instructor_and_a_stall_verifies_on_another_kind_of_processor() {
    let rig = Rig::new();
    let mut board = Board::plug_in(&rig.path("port"));
    let panel = "[serial.panel]\nport = 'port'\nprotocol = 'lines'\ninputs.x = { to = 'ownship.controls.roll' }";
    rig.write("windy.toml", format!("{WINDY}{panel}"));
    let backend = rig.fly("run windy.toml --record flight.mcap --report run.json");
    wait_until("the panel", || {
        board.say("x=0.25\n");
        rig.get("ownship.controls.roll") == 0.25
    });
    backend.signal(Signal::STOP);
    std::thread::sleep(Duration::from_millis(60));
    backend.signal(Signal::CONT);
    for command in [
        "send entity.create name=drone type=quadcopter latitude_deg=47 longitude_deg=11 altitude_m=2500",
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
    assert_eq!(rig.run("send entity.remove entity=99").code, Some(2));
    rig.frames_advance();
    assert_eq!(backend.end_by(Signal::INT).code, Some(0));

    let report = rig.json("run.json");
    let frames = report["frames"].as_u64().unwrap();
    let batches = rig.messages("flight.mcap", "/frames");
    let missed: u64 = batches.iter().map(|batch| batch["missed"].as_u64().unwrap()).sum();
    assert!(missed > 0 && report["missed"] == missed);
    assert_eq!(
        batches.last().unwrap()["state_hash"].as_array().unwrap().last(),
        Some(&report["state_hash"])
    );
    let inputs = rig.messages("flight.mcap", "/input");
    assert!(
        inputs
            .iter()
            .any(|input| input["fields"]["entity"] == 99 && input["outcome"] == "no_such_target")
    );

    let plain = [
        "GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-AVX2",
        IRONBIRD,
        "replay",
        "flight.mcap",
        "--verify",
    ];
    let verified = rig.start_program("env", &plain).end();
    assert_eq!(
        verified.out,
        format!("VERIFIED: {} frames are the same to the bit\n", frames + 1),
        "{verified:?}"
    );
}

#[test]
fn recording_stands_alone_when_its_scenario_types_and_models_are_gone() {
    let rig = Rig::new();
    rig.write("rig/drag.dml", crate::types::DRAG);
    rig.write("rig/ball.toml", crate::types::SHELL);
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
        format!("{WINDY}[event.flaps]\nat_s = 0.777\nset.second.controls.flaps = 1"),
    );
    rig.succeed("run windy.toml --unpaced --duration 2 --record flight.mcap");
    let differs = |arguments: &str| {
        let ended = rig.run(&format!("replay --verify {arguments}"));
        assert_eq!(ended.code, Some(1), "{ended:?}");
        ended.out
    };
    let one = differs("flight.mcap --set type.jet.aerodynamics.lift.flaps=0.76");
    assert!(
        one.starts_with(
            "DIFFERS: first in frame 778, at 0.778 s, in `second`\nIn the sample of frame 780"
        ),
        "{one}"
    );
    let both = differs("flight.mcap --set wind.seed=1");
    assert!(both.starts_with("DIFFERS: first in frame 1, at 0.001 s, in `ownship`"), "{both}");

    rig.alter("flight.mcap", "doctored.mcap", |topic, text| match topic {
        "/entity/ownship" if text.contains("\"frame\":1500,") => {
            text.replace("\"crashed\":false", "\"crashed\":true")
        }
        "description.json" => text.replace("\"build\":\"", "\"build\":\"other "),
        _ => text,
    });
    let doctored = differs("doctored.mcap");
    assert!(
        doctored.starts_with("The builds differ")
            && doctored.contains("frame 1500, of `ownship`: `crashed` was 1"),
        "{doctored}"
    );
}

#[test]
fn killed_run_leaves_valid_mcap_that_says_where_it_stops() {
    let rig = Rig::new();
    let backend = rig.fly("run --record killed.mcap");
    let held_s = || rig.table("killed.mcap").1.last().unwrap()[0].parse::<f64>().unwrap();
    wait_until("two flushes", || {
        rig.run("export killed.mcap table.csv").code == Some(0) && held_s() > 0.7
    });
    backend.end_by(Signal::KILL);
    let verified = rig.run("replay killed.mcap --verify");
    assert!(
        verified.code == Some(0) && verified.err.contains("killed.mcap was not closed"),
        "{verified:?}"
    );
    let gaps = rig.messages("killed.mcap", "/gap");
    assert!(gaps.len() == 1 && gaps[0]["first_frame"].as_f64().unwrap() > held_s() * 1000.0 - 1.0);
}

/// Sends more than the journal holds, in text that does not compress, and `burst` messages to a frame.
pub(crate) fn flood(rig: &Rig, burst: usize) {
    let (client, mut seed) = (Client::attach(&rig.bus).unwrap(), 1_u64);
    for number in 1..=3000 {
        let mut word = || {
            seed = seed.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            format!("{seed:016x}")
        };
        let fields = json!({ "noise": (0..120).map(|_| word()).collect::<String>() });
        let fields = fields.as_object().unwrap().clone();
        match number % burst {
            0 => _ = client.request_json("test.noise", fields, Duration::from_secs(60)).unwrap(),
            _ => client.send_json("test.noise", fields).unwrap(),
        }
    }
}

fn assert_resumes_after_its_gap(rig: &Rig, name: &str) {
    let gap = &rig.messages(name, "/gap")[0];
    rig.expect_end(&format!("export {name} table.csv"), 1, "which the export lacks too");
    let verified = rig.expect_end(&format!("replay {name} --verify"), 1, "FAILED").out;
    let (_, rest) =
        verified.split_once(&format!("NOT DONE: frames {} to ", gap["first_frame"])).unwrap();
    let resumed: u64 = rest.split(' ').next().unwrap().trim_end_matches(',').parse().unwrap();
    assert!(
        resumed >= gap["last_frame"].as_u64().unwrap() && (resumed + 1).is_multiple_of(300),
        "{verified}"
    );
}

fn fly_on_for_a_snapshot(rig: &Rig) {
    let time_s = rig.get("sim.time_s");
    rig.becomes("sim.time_s", |later_s| later_s > time_s + 0.4);
}

#[test]
fn stalled_disk_costs_a_paced_run_a_marked_gap_and_an_unpaced_one_nothing() {
    for paced in [true, false] {
        let rig = Rig::new();
        rig.write("windy.toml", WINDY);
        mkfifoat(CWD, rig.path("pipe.mcap"), Mode::RWXU).unwrap();
        let pacing = if paced { "--headless" } else { "--unpaced --duration 60" };
        let backend = rig.start(&format!(
            "run windy.toml --record pipe.mcap --set record.backlog_mib=0 {pacing}"
        ));
        let mut pipe = File::open(rig.path("pipe.mcap")).unwrap();
        backend.expect("Ctrl-C ends the run");
        if paced {
            flood(&rig, 10);
        } else {
            wait_until("the loop to wait", || {
                rig.run("get sim.frame").err.contains("is not publishing")
            });
        }
        let mut file = File::create(rig.path("flight.mcap")).unwrap();
        let draining = std::thread::spawn(move || std::io::copy(&mut pipe, &mut file).unwrap());
        if paced {
            backend.expect("warning: the disk did not keep up: the recording has a gap");
            fly_on_for_a_snapshot(&rig);
            backend.signal(Signal::INT);
        }
        let ended = backend.end();
        draining.join().unwrap();
        assert!(
            ended.code == Some(paced.into()) && ended.out.contains("recording.gaps: ") == paced,
            "{ended:?}"
        );
        if paced {
            assert_resumes_after_its_gap(&rig, "flight.mcap");
        } else {
            assert!(
                rig.succeed("replay flight.mcap --verify").starts_with("VERIFIED: 60001 frames")
            );
        }
    }
}

#[test]
fn full_disk_is_told_and_leaves_a_readable_file_whether_or_not_room_is_made() {
    for is_mended in [true, false] {
        let rig = Rig::new();
        rig.write("windy.toml", WINDY);
        let backend = rig.fly("run windy.toml --record flight.mcap --set record.backlog_mib=0");
        wait_until("a first flush", || rig.run("export flight.mcap table.csv").code == Some(0));
        backend
            .limit_file_size(Some(fs::metadata(rig.path("flight.mcap")).unwrap().len() + 100_000));
        flood(&rig, 10);
        backend.expect("warning: cannot write the recording: File too large");
        if is_mended {
            backend.limit_file_size(None);
            backend.expect("the recording has a gap");
            fly_on_for_a_snapshot(&rig);
        }
        let ended = backend.end_by(Signal::INT);
        if is_mended {
            assert_eq!(ended.code, Some(1));
            assert_resumes_after_its_gap(&rig, "flight.mcap");
        } else {
            assert!(
                ended.code == Some(1) && ended.err.contains("lacks the end of the run"),
                "{ended:?}"
            );
            assert!(rig.messages("flight.mcap", "/gap").last().unwrap()["last_frame"].is_null());
            assert!(rig.succeed("replay flight.mcap --verify").contains("VERIFIED"));
        }
    }
}

#[test]
fn recording_is_overwritten_only_by_force_and_never_by_a_run_that_cannot_start() {
    let rig = Rig::new();
    rig.write("old.mcap", "precious");
    let refused = rig.run("run --unpaced --duration 1 --record old.mcap");
    assert!(
        refused.code == Some(2) && refused.err.contains("old.mcap exists; --force"),
        "{refused:?}"
    );
    assert_eq!(rig.run("run --set rate_hz=1 --record old.mcap --force").code, Some(2));
    let backend = rig.fly("run --record live.mcap");
    assert_eq!(rig.run("run --record old.mcap --force").code, Some(1));
    assert_eq!(fs::read(rig.path("old.mcap")).unwrap(), b"precious");
    let twice = rig.run(&format!("run --bus {}-2 --record live.mcap --force", rig.bus));
    assert!(twice.err.contains("another run is recording to it"), "{twice:?}");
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
    // The opcode of the last chunk, and the length of the second.
    let chunks = mcap::Summary::read(&bytes).unwrap().unwrap().chunk_indexes;
    let places = [chunks[chunks.len() - 1].chunk_start_offset, chunks[2].chunk_start_offset + 6];
    for (name, place) in ["opcode.mcap", "length.mcap"].into_iter().zip(places) {
        let mut flipped = bytes.clone();
        flipped[place as usize] ^= 0x80;
        rig.write(name, flipped);
    }
    bytes[middle..middle + 64].fill(0x55);
    rig.write("damaged.mcap", bytes);
    mcap::Writer::new(File::create(rig.path("robot.mcap")).unwrap()).unwrap().finish().unwrap();
    rig.alter(
        "whole.mcap",
        "future.mcap",
        |key, text| if key == "format_version" { "2".into() } else { text },
    );
    for (name, code, says) in [
        ("text", 2, "not a recording, or any MCAP file"),
        ("robot", 2, "foreign MCAP file"),
        ("future", 2, "newer format version 2"),
        ("empty", 2, "truncated before its first frame"),
        ("stub", 2, "truncated before its first frame"),
        ("half", 0, "half.mcap is truncated; its first "),
        ("damaged", 1, "the recording is damaged from "),
        ("opcode", 1, "the recording is damaged from "),
        ("length", 1, "the recording is damaged from "),
    ] {
        let ended = rig.run(&format!("replay {name}.mcap --verify"));
        assert!(ended.code == Some(code) && ended.err.contains(says), "{name}: {ended:?}");
    }
    for name in ["damaged", "length"] {
        rig.expect_end(&format!("export {name}.mcap t.csv"), 1, "could not be read");
        let table = fs::read_to_string(rig.path("t.csv")).unwrap();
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
    assert!(rig.run("snapshot save banked.json").err.contains("banked.json exists; --force"));
    drop(backend);

    let backend = rig.fly("run windy.toml --restore banked.json");
    assert_eq!(rig.get("ownship.controls.roll"), 0.2);
    rig.succeed("set sim.frozen true");
    let text = fs::read_to_string(rig.path("banked.json")).unwrap();
    rig.write("resaved.json", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    rig.succeed("snapshot restore resaved.json");
    for (contents, says) in [
        (text[..500].into(), "it is truncated"),
        ("{}".into(), "it is not an Ironbird snapshot"),
        (text.replace("\"version\": 1", "\"version\": 2"), "newer format version 2"),
        (text.replace("\"second\"", "\"third\""), "`third.name` does not fit this run"),
    ] {
        rig.write("bad.json", contents);
        let ended = rig.run("snapshot restore bad.json");
        assert!(ended.code == Some(2) && ended.err.contains(says), "{ended:?}");
    }
    assert_eq!(rig.get_all("ownship.* second.*"), saved);
    drop(backend);
    let larger = rig.run("run windy.toml --set entity.third.type=ball --restore banked.json");
    assert!(larger.err.contains("does not fit this run"), "{larger:?}");
}
