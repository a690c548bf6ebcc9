//! Swarms: their own rate group, and what clients, snapshots and recordings have of them.

use crate::support::screenshot::{Screenshot, is_blue, is_red};
use crate::support::{Rig, Signal, assert_near, assert_within, is_near, number_at, wait_until};

/// A scenario with so many drones that planning a change and finding the closest pair get threads
/// of their own.
const SWARM: &str = "rate_hz = 200\n\
    record.snapshot_s = 1\n\
    wind = { speed_mps = 4, turbulence_mps = 0.5 }\n\
    entity.lead = { type = 'quadcopter', altitude_m = 90, trim = true }\n\
    swarm.s = { count = 1100, spacing_m = 3, lights = 'rainbow', speed_mps = 3, turn_dps = 1 }\n\
    swarm.escort = { count = 5, leader = 'lead' }\n\
    event.go = { at_s = 0.9, set.lead.controls.roll = 0.2, send = [{ message = 'formation.set', \
    formation = 's', pattern = 'sphere' }] }";

#[test]
fn swarm_changes_pattern_in_wind_with_the_same_bits_at_every_width() {
    let rig = Rig::new();
    rig.write("s.toml", SWARM);
    let [scalar, vector] = [0, 512].map(|bits| {
        rig.fly_unpaced(&format!(
            "s.toml --duration 40 --enforce --set realtime.vector_bits={bits}"
        ))
    });
    assert_eq!(scalar["state_hash"], vector["state_hash"]);
    assert_eq!(scalar["swarm"], vector["swarm"]);
    assert!(
        (1.8..2.8).contains(&number_at(&vector, "/swarm/s/closest_m")),
        "{:#}",
        vector["swarm"]
    );
    assert!(number_at(&vector, "/swarm/s/tracking/most_error_m") < 0.5, "{:#}", vector["swarm"]);
    assert!(number_at(&vector, "/swarm/escort/closest_m") > 3.0, "{:#}", vector["swarm"]);
    let other = rig.fly_unpaced("s.toml --duration 40 --set wind.seed=1");
    assert_ne!(other["swarm"]["s"], vector["swarm"]["s"]);
}

#[test]
fn swarm_that_flies_far_keeps_its_slots_and_its_height() {
    let rig = Rig::new();
    rig.write(
        "s.toml",
        "rate_hz = 50\n\
         world.terrain = 'none'\n\
         swarm.s = { count = 9, speed_mps = 10, altitude_m = 50 }\n\
         record.drones_hz = 0.1",
    );
    let report = rig.fly_unpaced("s.toml --duration 900 --record s.mcap --enforce");
    assert!(number_at(&report, "/swarm/s/tracking/most_error_m") < 0.4, "{:#}", report["swarm"]);
    assert!(number_at(&report, "/swarm/s/limits/speed_mps/worst") < 10.3, "{:#}", report["swarm"]);
    let table = rig.table("s.mcap");
    // It has flown 9 km north, and a degree of latitude is 111,170 m there.
    assert_within(table.number(table.last_row(), "latitude_deg"), 47.26 + 9000.0 / 111_170.0, 2e-4);
    assert_within(table.number(table.last_row(), "altitude_m"), 50.0, 0.5);
}

#[test]
fn recording_of_a_swarm_verifies_through_freezes_restores_and_resets() {
    let rig = Rig::new();
    rig.write("s.toml", SWARM);
    let backend = rig.fly("run s.toml --headless --record a.mcap");
    rig.becomes("sim.swarm.s.changing", |changing| changing == 1.0);
    rig.succeed("snapshot save s.json");
    rig.succeed(
        "send formation.steer formation=escort member=2 velocity_ned_mps=[0,0,-2] hold_s=1",
    );
    rig.becomes("sim.time_s", |time_s| time_s > 3.0);
    for change in [
        "set sim.frozen true",
        "set sim.step 7",
        "snapshot restore s.json",
        "set sim.frozen false",
        "set sim.reset true",
    ] {
        rig.succeed(change);
    }
    rig.succeed("send recording.stop");
    rig.succeed("send recording.start file=b.mcap");
    backend.wait_for_stderr("recording b.mcap");
    let time_s = rig.get("sim.time_s");
    rig.becomes("sim.time_s", |later_s| later_s > time_s + 1.5);
    backend.end_by(Signal::INT).assert_status(0);
    for file in ["a.mcap", "b.mcap"] {
        let verdict = rig.succeed(&format!("replay {file} --verify"));
        assert!(verdict.ends_with("the same to the bit\n"), "{verdict}");
    }
    let differs = rig.run("replay a.mcap --verify --set swarm.s.change_mps=2");
    differs.assert_status(1);
    differs.assert_stdout_contains("DIFFERS");
    // A flight that goes on from a snapshot in the middle of a change is the same as the recorded
    // one.
    let flown_on = rig.run("run a.mcap --from 2.5 --headless --unpaced --duration 0.1");
    flown_on.assert_status(0);
    assert!(!flown_on.stderr.contains("differs"), "{flown_on:?}");
}

#[test]
fn late_results_are_counted_and_their_recording_verifies() {
    let rig = Rig::new();
    // This is some 40 ms of work for each step of 10 ms.
    rig.write(
        "s.toml",
        "swarm.s = { count = 200000, spacing_m = 2 }\n\
         bus.seats = 4\n\
         realtime = { vector_bits = 0, priority = 0 }",
    );
    rig.succeed("run s.toml --headless --duration 0.4 --record s.mcap --report r.json");
    let report = rig.json("r.json");
    let inputs = rig.messages("s.mcap", "/input");
    let late = inputs
        .iter()
        .filter(|input| input["type"] == "system.swarms.late" && input["fields"]["late"] == true)
        .count();
    assert!(late > 0, "{report}");
    assert_eq!(number_at(&report, "/counts/swarms.late"), late as f64, "{report}");
    assert_eq!(report["frames"], 400, "{report}");
    assert!(rig.succeed("replay s.mcap --verify").contains("VERIFIED: 401 frames"));
}

/// Takes a screenshot, and lists which of red and blue are the colour of bright lights in it.
fn colours_of_lights(rig: &Rig) -> Vec<&'static str> {
    let screenshot = Screenshot::take(rig, "");
    let mut colours = Vec::new();
    if screenshot.count(|colour| is_red(colour) && colour.red > 200) > 30 {
        colours.push("red");
    }
    if screenshot.count(|colour| is_blue(colour) && colour.blue > 200) > 30 {
        colours.push("blue");
    }
    colours
}

#[test]
fn drones_have_paths_lights_and_a_snapshot_and_can_be_steered() {
    let rig = Rig::new();
    let _backend = rig.fly_frozen(
        "sky.time_h = 0\n\
         swarm.s = { count = 3, pattern = 'line', spacing_m = 6, altitude_m = 500, colour = [1, \
         0, 0] }",
    );
    assert_eq!(rig.get("sim.entity_count"), 3.0);
    assert_eq!(rig.get_all("*.altitude_m").as_object().unwrap().len(), 3);
    assert_near(rig.offset_neu_m("s-1", "s-2"), [0.0, 6.0, 0.0], 0.01);
    rig.run("get s-2.batery").assert_stderr_contains("did you mean `s-2.battery`?");
    assert_eq!(colours_of_lights(&rig), ["red"]);
    rig.succeed("snapshot save s.json");

    for command in [
        "set sim.frozen false",
        "send formation.set colour=[0,0,1]",
        "send formation.steer member=2 offset_m=[0,6,-3] hold_s=600",
    ] {
        rig.succeed(command);
    }
    wait_until("its new position", || {
        is_near(rig.offset_neu_m("s-1", "s-2"), [0.0, 6.0, 3.0], 0.1)
    });
    assert_eq!(colours_of_lights(&rig), ["blue"]);
    rig.succeed("set sim.frozen true");
    rig.succeed("snapshot restore s.json");
    wait_until("its old position", || {
        is_near(rig.offset_neu_m("s-1", "s-2"), [0.0, 6.0, 0.0], 0.01)
    });

    let mut damaged = rig.json("s.json");
    damaged["drones"] = damaged["drones"].as_str().unwrap().replacen('0', "1", 1).into();
    rig.write("damaged.json", damaged.to_string());
    rig.run("snapshot restore damaged.json").assert_stderr_contains("drones` does not fit");
}
