//! A run passes only if all that it was asked for was done.

use std::fs::File;
use std::io::Write;

use rustix::fs::{Mode, OFlags};
use serde_json::{Value, json};

use crate::support::network::{UdpPeer, spare_address};
use crate::support::serial_board::Board;
use crate::support::{IRONBIRD, Rig, Signal, wait_until};

/// A budget that no timing can miss, so that a verdict under it depends on everything else.
const ANY_TIMING: &str = "rate_hz = 50\n\
    budget = { missed_percent = 100, consecutive_misses = 100000, wake.limit_us = 6e7, \
    work.limit_us = 6e7 }\n";

/// Returns what a report lists as not done, with one sentence to a line.
fn not_done(report: &Value) -> String {
    report["not_done"].as_array().unwrap().iter().map(|sentence| format!("{sentence}\n")).collect()
}

#[test]
fn closed_pipe_changes_no_verdict() {
    let rig = Rig::new();
    rig.write("d/a.csv", "0,0,0,0\n9000,0,0,9\n");
    for command in ["check d", "run d --headless --unpaced --enforce"] {
        // The reader has gone before the command starts.
        let script = format!("exec > >(true); wait $!; $0 {command} --set show.limits.height_m=5");
        assert_eq!(rig.shell(&script).code, Some(3), "{command}");
    }
}

#[test]
fn refused_event_is_named_and_the_run_has_not_passed() {
    let rig = Rig::new();
    let send = "{ message = 'entity.set.location', entity = 'ownship', altitude_m = 300, \
        airspeed_mps = 15 }";
    rig.write(
        "s.toml",
        format!("include = ['circuit']\nevent.final = {{ at_s = 1, send = [{send}] }}"),
    );
    let undone = not_done(&rig.fly_unpaced_and_fail("s.toml --duration 2"));
    assert!(undone.contains("event `final` at 1 s: `entity.set.location` was refused"), "{undone}");
    assert!(undone.contains("stall"), "{undone}");
    let short = rig.fly_unpaced("s.toml --duration 0.5 --enforce");
    assert_eq!(short["remarks"], json!(["not reached: the run ended before event `final`"]));
}

#[test]
fn device_that_never_appears_is_named_and_one_that_comes_late_is_not() {
    let rig = Rig::new();
    let board_section = "serial.panel = { port = 'port', boot_s = 0, \
        outputs.ias = { from = 'ownship.airspeed_mps' } }";
    rig.write("s.toml", format!("include = ['circuit']\n{ANY_TIMING}{board_section}"));
    let run = "run s.toml --headless --enforce --report r.json";
    rig.expect_end(
        &format!("{run} --duration 0.2 --set joystick.stick.name=T.16000M"),
        3,
        "NOT DONE",
    );
    let undone = not_done(&rig.json("r.json"));
    assert!(undone.contains("joystick `stick` never appeared"), "{undone}");
    assert!(undone.contains("serial `panel`"), "{undone}");

    let backend = rig.fly(run);
    let mut board = Board::plug_in(&rig.path("port"));
    board.wait_for_value("ias", |_| true);
    let ended = backend.end_by(Signal::INT);
    assert_eq!(not_done(&rig.json("r.json")), "", "{ended:?}");
}

#[test]
fn hub_does_not_pass_with_a_node_that_is_silent_or_whose_uav_has_crashed() {
    let rig = Rig::new();
    rig.write(
        "s.toml",
        format!(
            "{ANY_TIMING}entity.lead = {{ type = 'quadcopter', altitude_m = 12, trim = true }}\n\
             entity.a.type = 'quadcopter'\n\
             formation.f = {{ leader = 'lead', followers = ['a'] }}\n\
             hub.address = '{}'\n\
             node.one = {{ address = '{}', uavs = ['a'] }}",
            spare_address(),
            spare_address()
        ),
    );
    let alone = "run s.toml --headless --duration 1.1 --enforce \
        --set event.a={at_s=1,set.a.failures.engine=true}";
    let ended = rig.expect_end(alone, 3, "node `one` was never heard");
    ended.assert_stdout_contains("NOT DONE: event `a`");

    let hub = rig.fly("run s.toml --headless --enforce --report r.json");
    let _node = rig.start("node s.toml one");
    rig.becomes("sim.node.one.live", |live| live == 1.0);
    rig.succeed("set a.failures.engine true");
    hub.wait_for_stderr("`a` has crashed");
    hub.end_by(Signal::INT).assert_status(3);
    let report = rig.json("r.json");
    assert_eq!(report["formation"]["f"]["crashes"][0]["drone"], "a", "{report:#}");
    assert_eq!(report["node"]["one"]["restarts"], 0);
}

#[test]
fn socket_that_cannot_be_opened_is_named_and_the_run_has_not_passed() {
    let rig = Rig::new();
    let taken = UdpPeer::new();
    rig.write("s.toml", format!("include = ['circuit']\nbus.remote_entities = 1\n{ANY_TIMING}"));
    for key in ["dis.listen", "head_tracker.listen", "flightgear.x.listen"] {
        let run = format!(
            "run s.toml --headless --enforce --duration 0.1 --set {key}={}",
            taken.address()
        );
        assert!(
            rig.expect_end(&run, 3, "NOT DONE").stdout.contains("Address already in use"),
            "{key}"
        );
    }
}

#[test]
fn run_that_is_ended_before_its_duration_has_not_passed() {
    let rig = Rig::new();
    rig.write("s.toml", format!("include = ['circuit']\n{ANY_TIMING}"));
    let ended = rig.fly("run s.toml --headless --enforce --duration 3600").end_by(Signal::INT);
    ended.assert_status(3);
    ended.assert_stdout_contains("before its --duration");
}

#[test]
fn run_whose_output_is_a_full_pipe_ends_on_a_signal_and_closes_its_recording() {
    let rig = Rig::new();
    rig.make_named_pipe("full");
    let opened = rustix::fs::open(rig.path("full"), OFlags::RDWR | OFlags::NONBLOCK, Mode::empty());
    let mut pipe = File::from(opened.unwrap());
    while pipe.write(b".").is_ok() {}
    let backend = rig
        .start_program("bash", &["-c", "exec $0 run --headless --record r.mcap &>full", IRONBIRD]);
    wait_until("the bus", || rig.run("get sim.frame").code == Some(0));
    rig.wait_for_frames();
    backend.end_by(Signal::TERM).assert_status(0);
    assert!(rig.succeed("replay r.mcap --verify").starts_with("VERIFIED"));
}

#[test]
fn every_set_acts_or_is_refused() {
    let rig = Rig::new();
    rig.succeed("run formation --unpaced --duration 1 --record f.mcap");
    rig.succeed("run --unpaced --duration 1 --record m.mcap");
    for key in ["type.trainer.mass_kg=900", "type.trainer.inertia_kgm2=[2000,2500,4000]"] {
        rig.expect_end(&format!("replay m.mcap --verify --set {key}"), 1, "DIFFERS");
    }
    for key in ["spacing_m=9", "pattern=circle"] {
        rig.refuse(
            &format!("replay f.mcap --verify --set formation.flight.{key}"),
            "only a starting value",
        );
    }
    rig.refuse(
        "replay m.mcap --verify --set type.trainer.resource.fuel.amount=9",
        "only a starting value",
    );
    rig.refuse("replay m.mcap --verify --set budget.missed_percent=5", "--verify does not use it");

    let empty_kg = |file| {
        rig.numbers(file, "ownship", "mass_kg")[1]
            - rig.numbers(file, "ownship", "resources.fuel_kg")[1]
    };
    rig.succeed(
        "run m.mcap --unpaced --duration 0.1 --set type.trainer.mass_kg=900 --record on.mcap",
    );
    let backend = rig.fly("run --headless");
    rig.succeed("snapshot save s.json");
    drop(backend);
    rig.succeed(
        "run --restore s.json --unpaced --duration 0.1 --set type.trainer.mass_kg=900 \
         --record restored.mcap",
    );
    for file in ["on.mcap", "restored.mcap"] {
        assert!((empty_kg(file) - 900.0).abs() < 1e-3, "{file}: {}", empty_kg(file));
    }

    assert!(rig.succeed("check jet --set type.jet.mass_kg=4321").contains("mass_kg = 4321"));
    rig.refuse("check jet --set rate_hz=50", "no key of the type `jet`");
}
