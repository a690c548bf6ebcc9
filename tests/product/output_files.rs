//! A file appears whole or not at all, keeps its mode, and destroys nothing of another kind.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::recording::flood_journal;
use crate::support::{Rig, Signal, wait_until};

const SHORT_RUN: &str = "run --headless --unpaced --duration 1";

/// Each command that writes a file, with that file's name. They need `flight.mcap` and a live run.
const WRITERS: [(&str, &str); 6] = [
    ("run --bus {bus}-other --headless --unpaced --duration 1 --report r.json", "r.json"),
    ("run --bus {bus}-other --headless --unpaced --duration 1 --report r.html", "r.html"),
    ("export flight.mcap t.csv", "t.csv"),
    ("export flight.mcap t.acmi", "t.acmi"),
    ("export flight.mcap t.mcap", "t.mcap"),
    ("display --size 160x90 --screenshot p.png", "p.png"),
];

#[test]
fn only_a_file_of_the_same_kind_is_replaced_unasked_and_its_mode_stays() {
    let rig = Rig::new();
    rig.succeed(&format!("{SHORT_RUN} --record flight.mcap"));
    let _backend = rig.fly("run --headless --set rate_hz=50 --set world.terrain=none");
    rig.succeed("snapshot save precious.json");
    for (command, name) in WRITERS {
        let command = command.replace("{bus}", &rig.bus.to_string());
        fs::copy(rig.path("precious.json"), rig.path(name)).unwrap();
        fs::set_permissions(rig.path(name), Permissions::from_mode(0o640)).unwrap();
        rig.refuse(&command, "--force overwrites it");
        assert_eq!(rig.json(name), rig.json("precious.json"));
        rig.succeed(&format!("{command} --force"));
        rig.succeed(&command);
        let mode = rig.path(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o640, "{name}");
    }
    rig.write("drone.csv", "Time [msec],x [m],y [m],z [m]\n0,0,0,0\n");
    rig.refuse("export flight.mcap drone.csv", "is not an export");
}

#[test]
fn full_disk_leaves_the_old_file_whole() {
    let rig = Rig::new();
    rig.succeed(&format!("{SHORT_RUN} --record flight.mcap"));
    let _backend = rig.fly("run --headless --set rate_hz=50");
    for (command, name) in WRITERS.into_iter().filter(|(command, _)| !command.starts_with("run")) {
        rig.succeed(command);
        let whole = fs::read(rig.path(name)).unwrap();
        let ended = rig.shell(&format!("ulimit -f 1; $0 {command}"));
        ended.assert_status(1);
        ended.assert_stderr_contains("cannot write");
        assert!(fs::read(rig.path(name)).unwrap() == whole, "{name}");
    }
    for entry in fs::read_dir(rig.path("")).unwrap() {
        let name = entry.unwrap().file_name();
        assert!(!name.to_string_lossy().starts_with(".ironbird-"), "{name:?} was left behind");
    }
}

#[test]
fn full_disk_leaves_the_old_report_and_the_old_recording_whole() {
    let rig = Rig::new();
    let outputs = "--record flight.mcap --report r.html";
    rig.succeed(&format!("{SHORT_RUN} {outputs}"));
    let contents = || ["flight.mcap", "r.html"].map(|name| fs::read(rig.path(name)).unwrap());
    let whole = contents();
    let backend = rig.fly(&format!("run --headless {outputs} --force"));
    backend.limit_file_size(Some(4000));
    rig.wait_for_frames();
    let ended = backend.end_by(Signal::INT);
    ended.assert_status(1);
    ended.assert_stderr_contains("the old file keeps that name");
    assert!(contents() == whole);
}

#[test]
fn recording_that_is_lost_or_cut_short_fails_the_run() {
    let rig = Rig::new();
    fs::create_dir(rig.path("f")).unwrap();
    let backend = rig.fly("run --headless --record f/a.mcap --report r.json");
    fs::remove_dir_all(rig.path("f")).unwrap();
    let ended = backend.end_by(Signal::INT);
    ended.assert_status(1);
    assert!(!ended.stderr.contains("recorded f/a.mcap"), "{ended:?}");
    assert_eq!(rig.json("r.json")["counts"]["recording.unfinished"], 1);

    let backend = rig.fly("run --headless --record emptied.mcap");
    wait_until("its start", || rig.path("emptied.mcap").metadata().unwrap().len() > 0);
    rig.write("emptied.mcap", "");
    backend.end_by(Signal::INT).assert_status(1);

    let backend = rig.fly("run --headless --record b.mcap --report r.json");
    backend.limit_file_size(Some(rig.path("b.mcap").metadata().unwrap().len()));
    rig.expect_end("send recording.stop", 1, "could not be written whole");
    backend.limit_file_size(None);
    backend.end_by(Signal::INT).assert_status(1);
    assert_eq!(rig.json("r.json")["counts"]["recording.unfinished"], 1);
}

#[test]
fn disk_that_stalls_for_longer_than_the_journal_lasts_loses_nothing() {
    let rig = Rig::new();
    rig.make_named_pipe("pipe.mcap");
    let backend = rig.start("run --headless --record pipe.mcap");
    let mut pipe = File::open(rig.path("pipe.mcap")).unwrap();
    backend.wait_for_stderr("Ctrl-C ends the run");
    flood_journal(&rig, 1);
    backend.signal(Signal::INT);
    wait_until("the last frame", || rig.run("get sim.frame").code != Some(0));
    std::io::copy(&mut pipe, &mut File::create(rig.path("flight.mcap")).unwrap()).unwrap();
    backend.end().assert_status(0);
    assert!(rig.succeed("replay flight.mcap --verify").starts_with("VERIFIED"));
}
