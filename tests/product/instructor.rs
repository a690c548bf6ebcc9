//! Resets, repositions and snapshots do what the manual says, and no more.

use ironbird_bus::Client;
use serde_json::{Value, json};

use crate::support::serial_board::Board;
use crate::support::{Rig, Signal, TIMEOUT, assert_within, wait_until};

/// Flies a scenario unpaced, and records it in `s.mcap` at ten samples a second.
fn fly_and_record(scenario: &str, seconds: f64) -> Rig {
    let rig = Rig::new();
    rig.write("s.toml", format!("rate_hz = 100\nrecord.state_hz = 10\n{scenario}"));
    rig.fly_unpaced(&format!("s.toml --duration {seconds} --record s.mcap --enforce"));
    rig
}

/// Returns the ownship's last value in one column of `s.mcap`.
fn last_value(rig: &Rig, title: &str) -> f64 {
    rig.numbers("s.mcap", "ownship", title).pop().unwrap()
}

#[test]
fn reposition_keeps_failures_levers_and_targets() {
    let rig = fly_and_record(
        "entity.ownship = { type = 'jet', airspeed_mps = 75, trim = true, \
         set.controls.gear_down = true }\n\
         event.a = { at_s = 0.5, set.ownship = { autopilot.altitude_msl_m = 2000, \
         failures.gear_stuck = true } }\n\
         event.b = { at_s = 1, send = [{ message = 'entity.set.location', entity = 'ownship', \
         altitude_m = 400, airspeed_mps = 75 }] }",
        2.0,
    );
    assert_eq!(last_value(&rig, "controls.gear_down"), 1.0);
    assert_eq!(last_value(&rig, "gear.extension"), 1.0);
    assert_eq!(last_value(&rig, "failures.gear_stuck"), 1.0);
    assert_eq!(last_value(&rig, "autopilot.altitude_msl_m"), 2000.0);
    assert_within(last_value(&rig, "altitude_m"), 400.0, 1.0);
}

#[test]
fn reset_undoes_what_events_have_done() {
    let create = "{ message = 'entity.create', name = 'van', type = 'truck', latitude_deg = 47.26, \
        longitude_deg = 11.34 }";
    let rig = fly_and_record(
        &format!(
            "include = ['circuit']\n\
             event.storm = {{ at_s = 2, set.sim.wind.speed_mps = 15, send = [{create}] }}\n\
             event.again = {{ at_s = 3, set.sim.reset = true }}"
        ),
        5.5,
    );
    let winds_mps = rig.numbers("s.mcap", "ownship", "sim.wind.speed_mps");
    assert_eq!([15, 25, 35, 55].map(|sample| winds_mps[sample]), [0.0, 15.0, 0.0, 15.0]);
}

/// How a trainer flies just after it has been put on final approach.
#[derive(Debug)]
struct Approach {
    airspeed_mps: f64,
    slope_deg: f64,
}

impl Approach {
    /// Flies a trainer that starts with `start_keys`, and is put on final approach after half a
    /// second.
    fn fly_after(start_keys: &str) -> Self {
        let send = "{ message = 'entity.set.approach', entity = 'ownship' }";
        let scenario = format!(
            "entity.ownship = {{ type = 'trainer', {start_keys} }}\n\
             event.a = {{ at_s = 0.5, send = [{send}] }}"
        );
        let rig = fly_and_record(&scenario, 2.0);
        // These two samples are a second apart.
        let altitudes_m = rig.numbers("s.mcap", "ownship", "altitude_m");
        let sink_mps = altitudes_m[10] - altitudes_m[20];
        let airspeed_mps = last_value(&rig, "airspeed_mps");
        Self { airspeed_mps, slope_deg: (sink_mps / airspeed_mps).asin().to_degrees() }
    }
}

#[test]
fn approach_is_at_three_degrees_whatever_came_before_and_a_glide_with_no_engine() {
    for start_keys in ["trim = true", "on_ground = true, set.controls.flaps = 1"] {
        let approach = Approach::fly_after(start_keys);
        // The aircraft's handbook gives 60 to 70 knots.
        assert!((30.0..37.0).contains(&approach.airspeed_mps), "{start_keys}: {approach:?}");
        assert!((approach.slope_deg - 3.0).abs() < 0.1, "{start_keys}: {approach:?}");
    }
    let glide = Approach::fly_after("on_ground = true, set.failures.engine = true");
    assert!((4.0..9.0).contains(&glide.slope_deg), "{glide:?}");
}

#[test]
fn events_and_formations_follow_a_name_that_is_created_again() {
    let create = "message = 'entity.create', name = 'ownship', latitude_deg = 47.26, \
        longitude_deg = 11.34, altitude_m = 60";
    for kind in ["quadcopter", "other"] {
        let rig = fly_and_record(
            &format!(
                "type.other.parent = 'quadcopter'\n\
                 entity.ownship = {{ type = 'quadcopter', altitude_m = 50, trim = true }}\n\
                 entity.wing.type = 'quadcopter'\n\
                 formation.f = {{ leader = 'ownship', followers = ['wing'] }}\n\
                 event.a = {{ at_s = 1, send = [{{ message = 'entity.remove', \
                 entity = 'ownship' }}] }}\n\
                 event.b = {{ at_s = 2, send = [{{ {create}, type = '{kind}' }}] }}\n\
                 event.c = {{ at_s = 3, set.ownship.controls.yaw = 0.01 }}"
            ),
            15.0,
        );
        let wing_m = rig.numbers("s.mcap", "wing", "altitude_m").pop().unwrap();
        assert_eq!(last_value(&rig, "controls.yaw"), 0.01, "{kind}: {wing_m}");
        assert!((wing_m - 60.0).abs() < 1.0, "{kind}: {wing_m}");
    }
}

#[test]
fn serial_board_follows_a_name_that_is_created_again() {
    struct Case {
        kind: &'static str,
        altitude_m: u32,
        flaps: f64,
    }

    let rig = Rig::new();
    let mut board = Board::plug_in(&rig.path("port"));
    let mappings = "inputs.x = { to = 'ownship.controls.flaps' }, \
        outputs.alt = { from = 'ownship.altitude_m' }";
    rig.write(
        "s.toml",
        format!(
            "include = ['circuit']\nserial.panel = {{ port = 'port', boot_s = 0, {mappings} }}"
        ),
    );
    let _backend = rig.fly("run s.toml --headless");
    for Case { kind, altitude_m, flaps } in [
        Case { kind: "trainer", altitude_m: 2500, flaps: 0.25 },
        Case { kind: "jet", altitude_m: 3500, flaps: 0.5 },
    ] {
        rig.succeed("send entity.remove entity=ownship");
        let position = format!("latitude_deg=47 longitude_deg=11 altitude_m={altitude_m}");
        rig.succeed(&format!("send entity.create name=ownship type={kind} {position}"));
        board.wait_for_value("alt", |shown| {
            shown.parse().is_ok_and(|shown_m: f64| (shown_m - f64::from(altitude_m)).abs() < 400.0)
        });
        wait_until("the lever", || {
            board.send(format!("x={flaps}\n"));
            rig.get("ownship.controls.flaps") == flaps
        });
    }
}

#[test]
fn day_goes_on_at_midnight() {
    let rig = fly_and_record("include = ['circuit']\nsky = { day = 100, time_h = 23.9995 }", 4.0);
    let days = rig.numbers("s.mcap", "ownship", "sim.sky.day");
    assert_eq!(days[0], 100.0);
    assert_eq!(days[40], 101.0);
}

#[test]
fn snapshot_of_another_type_or_earth_or_with_an_impossible_or_edited_number_is_refused_by_field() {
    let rig = Rig::new();
    let backend = rig.fly("run --headless");
    rig.succeed("snapshot save s.json");
    let saved = rig.json("s.json");
    for (name, value) in [
        ("altitude_m", json!([2500.0])),
        ("resources.fuel_kg", json!(-5.0)),
        ("controls.throttle", json!(1e300)),
        ("airspeed_mps", json!(1e300)),
        ("mass_kg", json!(-5.0)),
        ("route.count", json!(-5.0)),
    ] {
        let mut edited = saved.clone();
        let part = if value.is_array() { "inner" } else { "properties" };
        *edited["entities"][0]["now"][part].get_mut(name).unwrap() = value;
        rig.write("edited.json", edited.to_string());
        rig.refuse("snapshot restore edited.json", &format!("`ownship.{name}` does not fit"));
    }
    drop(backend);
    rig.refuse("run --restore s.json --set entity.ownship.type=jet", "`ownship.type` does not fit");
    for (key, value) in [("earth", "'round'"), ("latitude_deg", "10")] {
        rig.write("other.toml", format!("include = ['circuit']\nworld.{key} = {value}"));
        rig.refuse("run other.toml --restore s.json", &format!("{key}` does not fit"));
    }
}

#[test]
fn snapshot_of_another_show_of_the_same_size_is_refused() {
    let rig = Rig::new();
    rig.write("one/a.csv", "0,0,0,0\n90000,0,0,9\n");
    rig.write("two/a.csv", "0,0,0,0\n90000,0,0,8\n");
    let backend = rig.fly("run one --headless");
    rig.succeed("snapshot save s.json");
    drop(backend);
    rig.refuse("run two --restore s.json", "show` does not fit");
    rig.fly_unpaced("one --restore s.json --duration 0.1");
}

#[test]
fn damaged_snapshot_that_follows_a_sound_one_at_once_takes_nothing_from_it() {
    let rig = Rig::new();
    rig.write("s.toml", "include = ['circuit']\nswarm.s = { count = 50, speed_mps = 5 }");
    let _backend = rig.fly("run s.toml --headless");
    let client = Client::attach(&rig.bus).unwrap();
    rig.succeed("set sim.frozen true");
    let sound = client.snapshot(TIMEOUT).unwrap();
    let positions = || client.values(&["ownship.latitude_deg", "s-7.latitude_deg"]).unwrap();
    let saved = positions();
    let mut damaged = sound.clone();
    damaged["drones"] = Value::from(sound["drones"].as_str().unwrap().replacen('0', "1", 1));
    for _ in 0..5 {
        rig.succeed("set sim.step 100");
        rig.becomes("sim.step", |left| left == 0.0);
        client.restore(&sound, TIMEOUT).unwrap();
        client.restore(&damaged, TIMEOUT).unwrap_err();
        wait_until("the saved positions", || positions() == saved);
    }
}

#[test]
fn replay_has_the_stored_value_that_came_after_many_went_with_their_entities() {
    let rig = Rig::new();
    let backend = rig.fly("run --headless --record s.mcap --set bus.entries=8");
    for name in ["a", "b"] {
        rig.succeed(&format!("send entity.create name={name} latitude_deg=47 longitude_deg=11"));
        for key in 0..8 {
            rig.succeed(&format!("set {name}.data.k{key} 1"));
        }
        rig.succeed(&format!("send entity.remove entity={name}"));
    }
    rig.succeed("set ownship.data.last 7");
    backend.end_by(Signal::INT);
    let player = rig.start("replay s.mcap --headless --stay --speed 100");
    player.wait_for_stderr("Ctrl-C ends the replay");
    rig.becomes("sim.frozen", |is_at_its_end| is_at_its_end == 1.0);
    assert_eq!(rig.get("ownship.data.last"), 7.0);
}

#[test]
fn declared_property_that_hides_a_built_in_one_has_one_meaning() {
    let rig = Rig::new();
    let path = "sim.formation.flight.closest_m";
    rig.write(
        "s.toml",
        format!("include = ['formation']\nproperty.{path} = {{ type = 'float', value = 7 }}"),
    );
    let backend = rig.fly("run s.toml --headless");
    backend.wait_for_stderr("give it another name");
    assert_eq!(rig.get(path), 7.0);
    rig.succeed(&format!("set {path} 8"));
    assert_eq!(rig.get(path), 8.0);
    for swarms in ["{s.count=4,s-1.count=4}", "{s-1.count=4,s.count=4}"] {
        rig.refuse(&format!("check circuit --set swarm={swarms}"), "name");
    }
}
