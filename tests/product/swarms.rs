//! Swarms: their own rate group, and what clients, snapshots and recordings have of them.

use crate::support::picture::{Picture, is_blue, is_red};
use crate::support::{Rig, Signal, figure, is_near, wait_until};

/// Enough drones that planning and watching have threads of their own.
const SWARM: &str = "rate_hz = 200\nrecord.snapshot_s = 1\nwind = { speed_mps = 4, turbulence_mps = 0.5 }\n\
    entity.lead = { type = 'quadcopter', altitude_m = 90, trim = true }\n\
    swarm.s = { count = 1100, spacing_m = 3, lights = 'rainbow', speed_mps = 3, turn_dps = 1 }\n\
    swarm.escort = { count = 5, leader = 'lead' }\n\
    event.go = { at_s = 0.9, set.lead.controls.roll = 0.2, send = [{ message = 'formation.set', formation = 's', pattern = 'sphere' }] }";

#[test]
fn swarm_changes_pattern_in_wind_with_the_same_bits_at_every_width() {
    let rig = Rig::new();
    rig.write("s.toml", SWARM);
    let [scalar, vector] = [0, 512].map(|bits| {
        rig.rehearse(&format!("s.toml --duration 40 --enforce --set realtime.vector_bits={bits}"))
    });
    assert_eq!(
        (&scalar["state_hash"], &scalar["swarm"]),
        (&vector["state_hash"], &vector["swarm"])
    );
    assert!((1.8..2.8).contains(&figure(&vector, "/swarm/s/closest_m")), "{:#}", vector["swarm"]);
    assert!(
        figure(&vector, "/swarm/s/tracking/most_error_m") < 0.5
            && figure(&vector, "/swarm/escort/closest_m") > 3.0,
        "{:#}",
        vector["swarm"]
    );
    let other = rig.rehearse("s.toml --duration 40 --set wind.seed=1");
    assert_ne!(other["swarm"]["s"], vector["swarm"]["s"]);
}

#[test]
fn swarm_that_flies_far_keeps_its_places_and_its_height() {
    let rig = Rig::new();
    rig.write("s.toml", "rate_hz = 50\nworld.terrain = 'none'\nswarm.s = { count = 9, speed_mps = 10, altitude_m = 50 }\nrecord.drones_hz = 0.1");
    let report = rig.rehearse("s.toml --duration 900 --record s.mcap --enforce");
    assert!(
        figure(&report, "/swarm/s/tracking/most_error_m") < 0.4
            && figure(&report, "/swarm/s/limits/speed_mps/worst") < 10.3,
        "{:#}",
        report["swarm"]
    );
    let last = rig.table("s.mcap").1.pop().unwrap();
    let [latitude_deg, altitude_m] = [2, 4].map(|column| last[column].parse::<f64>().unwrap());
    assert!(
        (latitude_deg - 47.26 - 9000.0 / 111_170.0).abs() < 2e-4 && (altitude_m - 50.0).abs() < 0.5,
        "{last:?}"
    );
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
    backend.expect("recording b.mcap");
    let time_s = rig.get("sim.time_s");
    rig.becomes("sim.time_s", |later_s| later_s > time_s + 1.5);
    assert_eq!(backend.end_by(Signal::INT).code, Some(0));
    for file in ["a.mcap", "b.mcap"] {
        let verdict = rig.succeed(&format!("replay {file} --verify"));
        assert!(verdict.ends_with("the same to the bit\n"), "{verdict}");
    }
    let differs = rig.run("replay a.mcap --verify --set swarm.s.change_mps=2");
    assert!(differs.code == Some(1) && differs.out.contains("DIFFERS"), "{differs:?}");
    // From a snapshot in the middle of a change, the rest is as it was.
    let flown_on = rig.run("run a.mcap --from 2.5 --headless --unpaced --duration 0.1");
    assert!(flown_on.code == Some(0) && !flown_on.err.contains("differs"), "{flown_on:?}");
}

#[test]
fn late_results_are_counted_and_their_recording_verifies() {
    let rig = Rig::new();
    // Some 40 ms of work for each frame of 10 ms.
    rig.write("s.toml", "swarm.s = { count = 200000, spacing_m = 2 }\nbus.seats = 4\nrealtime = { vector_bits = 0, priority = 0 }");
    rig.succeed("run s.toml --headless --duration 0.4 --record s.mcap --report r.json");
    let (report, inputs) = (rig.json("r.json"), rig.messages("s.mcap", "/input"));
    let late = inputs
        .iter()
        .filter(|input| input["type"] == "system.swarms.late" && input["fields"]["late"] == true)
        .count();
    assert!(
        late > 0
            && figure(&report, "/counts/swarms.late") == late as f64
            && report["frames"] == 400,
        "{report}"
    );
    assert!(rig.succeed("replay s.mcap --verify").contains("VERIFIED: 401 frames"));
}

#[test]
fn drones_have_paths_lights_and_a_snapshot_and_can_be_steered() {
    let rig = Rig::new();
    let _backend = rig.pose("sky.time_h = 0\nswarm.s = { count = 3, pattern = 'line', spacing_m = 6, altitude_m = 500, colour = [1, 0, 0] }");
    assert_eq!(rig.get("sim.entity_count"), 3.0);
    assert_eq!(rig.get_all("*.altitude_m").as_object().unwrap().len(), 3);
    assert!(is_near(rig.apart_m("s-1", "s-2"), [0.0, 6.0, 0.0], 0.01));
    assert!(rig.run("get s-2.batery").err.contains("did you mean `s-2.battery`?"));
    let colours = || {
        let picture = Picture::take(&rig, "");
        [is_red, is_blue].map(|is| picture.count(|rgb| is(rgb) && rgb[0].max(rgb[2]) > 200) > 30)
    };
    assert_eq!(colours(), [true, false]);
    rig.succeed("snapshot save s.json");

    for command in [
        "set sim.frozen false",
        "send formation.set colour=[0,0,1]",
        "send formation.steer member=2 offset_m=[0,6,-3] hold_s=600",
    ] {
        rig.succeed(command);
    }
    wait_until("its new place", || is_near(rig.apart_m("s-1", "s-2"), [0.0, 6.0, 3.0], 0.1));
    assert_eq!(colours(), [false, true]);
    rig.succeed("set sim.frozen true");
    rig.succeed("snapshot restore s.json");
    wait_until("its old place", || is_near(rig.apart_m("s-1", "s-2"), [0.0, 6.0, 0.0], 0.01));

    let mut damaged = rig.json("s.json");
    damaged["drones"] = damaged["drones"].as_str().unwrap().replacen('0', "1", 1).into();
    rig.write("damaged.json", damaged.to_string());
    assert!(rig.run("snapshot restore damaged.json").err.contains("drones` does not fit"));
}
