//! What is said of a show, a swarm or a formation is true of all of it.

use serde_json::{Value, json};

use crate::support::fixtures::slope_tile;
use crate::support::{Rig, number_at};

const HEADER: &str = "Time [msec],x [m],y [m],z [m]";

/// Makes a rig with a show in the folder `d`, and a scenario `s.toml` that flies it. Each drone has
/// a name and its rows, which are separated by spaces.
fn rig_with_show(drones: &[(&str, &str)]) -> Rig {
    let rig = Rig::new();
    for (name, rows) in drones {
        rig.write(&format!("d/{name}.csv"), format!("{HEADER}\n{}\n", rows.replace(' ', "\n")));
    }
    rig.write("s.toml", "rate_hz = 100\nshow.file = 'd'\n");
    rig
}

/// Runs `ironbird check --json`, which must end with the status `code`, and returns its result.
#[track_caller]
fn check_json(rig: &Rig, arguments: &str, code: i32) -> Value {
    let ended = rig.run(&format!("check --json {arguments}"));
    ended.assert_status(code);
    serde_json::from_str(&ended.stdout).unwrap()
}

/// Asserts that the number at a JSON pointer differs from `wanted` by at most `tolerance`.
#[track_caller]
fn assert_number_at(document: &Value, pointer: &str, wanted: f64, tolerance: f64) {
    assert!(
        (number_at(document, pointer) - wanted).abs() <= tolerance,
        "{pointer} is not {wanted}: {document:#}"
    );
}

#[test]
fn argument_that_is_a_path_and_a_built_in_means_the_path_and_an_include_does_not() {
    let rig = Rig::new();
    rig.write("show/a.csv", "0,0,0,0\n5000,0,0,10\n");
    rig.write("show/b.csv", "0,3,0,0\n5000,0,0,10\n");
    let ended = rig.expect_end("check show", 3, "2 drones");
    ended.assert_stderr_contains("the built-in one is `builtin:show`");
    rig.write("s.toml", "include = ['show']");
    for built_in in ["builtin:show", "s.toml"] {
        rig.expect_end(&format!("check {built_in}"), 0, "360 drones");
    }
}

#[test]
fn row_under_the_ground_is_a_breach_and_a_drone_that_ends_in_the_air_is_listed() {
    let rig = rig_with_show(&[
        ("d1", "0,0,0,0 10000,0,0,10 30000,0,0,-20"),
        ("d2", "0,5,0,0 10000,5,0,10 30000,5,0,40"),
    ]);
    let found = check_json(&rig, "d", 3);
    assert_eq!(found["limits"]["underground_m"]["broken_by"], json!(["d1"]));
    assert_eq!(found["not_landed"], json!(["d2"]));
    assert_number_at(&found, "/limits/underground_m/worst", 20.0, 0.01);
    // The drone sinks from 10 m at 1.5 m/s.
    let contact_s = 10.0 + 10.0 / 1.5;
    assert_number_at(&found, "/limits/underground_m/first_time_s", contact_s, 0.01);
    let report = rig.fly_unpaced_and_fail("s.toml");
    assert!(
        report["breaches"].as_array().unwrap().contains(&json!("show underground_m")),
        "{report:#}"
    );
}

#[test]
fn show_that_is_not_flown_to_its_end_has_not_passed() {
    let rig = rig_with_show(&[("a", "0,0,0,0 5000,0,0,5 10000,0,0,0")]);
    let report = rig.fly_unpaced_and_fail("s.toml --duration 5");
    assert_eq!(report["not_done"], json!(["the run ended 5.0 s into a show of 10 s"]));
    assert_eq!(rig.fly_unpaced("s.toml --enforce")["passed"], true);
}

#[test]
fn no_file_of_a_show_is_left_out_in_silence() {
    let rows = "0,9,0,0\n5000,9,0,5\n";
    let check_with_file = |name: &str, contents: &str, status: i32| {
        let rig = rig_with_show(&[("a", "0,0,0,0 5000,0,0,5")]);
        rig.write(&format!("d/{name}"), contents);
        rig.expect_end("check d", status, name);
    };
    check_with_file("sub/e.csv", rows, 2);
    check_with_file("c.txt", rows, 2);
    check_with_file("notes.txt", "Wind is light.", 0);
}

#[test]
fn closest_pair_in_flight_is_shown_apart_from_the_pads() {
    let rig = rig_with_show(&[
        ("a", "0,0,0,0 5000,0,0,10 10000,-5,0,10"),
        ("b", "0,1,0,0 12000,1,0,0 17000,1,0,10 25000,-3.8,0,10"),
    ]);
    let limits = "--set show.limits.ground_separation_m=0.9 --set show.limits.separation_m";
    let found = check_json(&rig, &format!("d {limits}=1.1"), 0);
    assert_number_at(&found, "/closest_m", 1.0, 1e-3);
    assert_number_at(&found, "/closest_in_flight_m", 1.2, 1e-3);
    assert_number_at(&found, "/closest_in_flight_time_s", 25.0, 1e-3);
    check_json(&rig, &format!("d {limits}=1.3"), 3);
    check_json(&rig, &format!("d {limits}=1.3 --set show.limits.flight_height_m=11"), 0);
}

#[test]
fn drones_that_a_gale_blows_away_have_not_passed() {
    let rig = rig_with_show(&[("a", "0,0,0,0 10000,0,0,20 40000,0,0,20")]);
    let layers =
        "[{altitude_msl_m=0,from_deg=0,speed_mps=0},{altitude_msl_m=20,from_deg=0,speed_mps=15}]";
    let report =
        rig.fly_unpaced_and_fail(&format!("s.toml --set wind={{speed_mps=10,layers={layers}}}"));
    assert!(
        report["breaches"].as_array().unwrap().contains(&json!("show tracking_m")),
        "{report:#}"
    );
}

/// The tile rises by 2 m in each of its 1,200 steps to the east, which at 47.5° N are 62.8 m long.
const SLOPE: f64 = 2.0 / 62.8;
const ON_THE_SLOPE: &str = "rate_hz = 100\n\
    world = { latitude_deg = 47.5, longitude_deg = 11.5, terrain = 'tiles', \
    terrain_radius_m = 0 }\n";

#[test]
fn drone_that_flies_into_a_hillside_is_found_by_a_check_and_named_in_the_report_and_the_recording()
{
    let rig = rig_with_show(&[("East one", "0,0,0,0 10000,0,0,10 14000,10,0,10 410000,1990,0,10")]);
    rig.write("tiles/N47E011.hgt", slope_tile());
    rig.write("s.toml", format!("{ON_THE_SLOPE}show = {{ file = 'd', bearing_deg = 90 }}"));
    assert_number_at(
        &check_json(&rig, "s.toml", 3),
        "/limits/underground_m/worst",
        1990.0 * SLOPE - 10.0,
        1.5,
    );

    let report = rig.fly_unpaced_and_fail(
        "s.toml --record s.mcap --set record.drones_hz=1 --set record.state_hz=1",
    );
    let crash = &report["show"]["crashes"][0];
    assert_eq!(crash["drone"], "show-1", "{report:#}");
    assert_eq!(crash["file"], "East one", "{report:#}");
    let east_m = 10.0 + 5.0 * (number_at(crash, "/time_s") - 14.0);
    assert_number_at(crash, "/latitude_deg", 47.5, 1e-4);
    assert_number_at(crash, "/longitude_deg", 11.5 + east_m / (62.8 * 1200.0), 1e-4);
    let events = rig.messages("s.mcap", "/event");
    let announcement = events.iter().find(|event| event["type"] == "drone.crashed").unwrap();
    assert_eq!(announcement["fields"]["drone"], "show-1");
}

#[test]
fn drone_that_climbs_less_steeply_than_a_hillside_crashes_where_it_meets_it() {
    // It flies east at 5 m/s, and climbs 1 m in each 100 m.
    let rig = rig_with_show(&[("East", "0,0,0,0 10000,0,0,10 14000,10,0,10 410000,1990,0,30")]);
    rig.write("tiles/N47E011.hgt", slope_tile());
    rig.write("s.toml", format!("{ON_THE_SLOPE}show = {{ file = 'd', bearing_deg = 90 }}"));
    let report = rig.fly_unpaced_and_fail("s.toml");
    assert_eq!(report["show"]["crashed"], 1, "{report:#}");
    let design = check_json(&rig, "s.toml", 3);
    let meets_ground_s = number_at(&design, "/limits/underground_m/first_time_s");
    assert_number_at(&report, "/show/crashes/0/time_s", meets_ground_s, 0.5);
}

#[test]
fn wreck_of_a_swarm_stays_where_it_fell() {
    let rig = Rig::new();
    rig.write("tiles/N47E011.hgt", slope_tile());
    let swarm = "swarm.s = { count = 4, altitude_m = 1830, heading_deg = 90, speed_mps = 8 }";
    rig.write(
        "s.toml",
        format!("{ON_THE_SLOPE}record = {{ drones_hz = 0.1, state_hz = 0.1 }}\n{swarm}"),
    );
    let report = rig.fly_unpaced_and_fail("s.toml --duration 600 --record s.mcap");
    assert_eq!(report["swarm"]["s"]["crashed"], 4);
    let altitudes_m = rig.numbers("s.mcap", "s-1", "altitude_m");
    assert!(
        altitudes_m.iter().all(|altitude_m| (altitude_m - 1830.0).abs() < 2.0),
        "{altitudes_m:?}"
    );
    let longitudes_deg = rig.numbers("s.mcap", "s-1", "longitude_deg");
    assert!((longitudes_deg[30] - longitudes_deg[60]).abs() < 1e-6, "{longitudes_deg:?}");
}

#[test]
fn report_says_how_many_crashes_it_has_not_named_and_the_json_has_them_all() {
    let rig = Rig::new();
    rig.write("tiles/N47E011.hgt", slope_tile());
    let swarm = "swarm.s = { count = 11, altitude_m = 1830, heading_deg = 90, speed_mps = 8 }";
    rig.write("s.toml", format!("{ON_THE_SLOPE}{swarm}"));
    let output = rig.run("run s.toml --headless --unpaced --duration 600 --report r.json");
    assert!(output.stdout.contains("\nCRASHED: 11\n"), "{output:?}");
    assert!(output.stdout.contains("\n  and 3 more. "), "{output:?}");
    let conclusion = output.stdout.lines().last().unwrap();
    assert!(conclusion.starts_with("FAILED: "), "{conclusion}");
    assert!(conclusion.contains("a vehicle crashed"), "{conclusion}");

    let report = rig.json("r.json");
    assert_eq!(report["swarm"]["s"]["crashes"].as_array().unwrap().len(), 11);
    assert_eq!(report["swarm"]["s"]["passed"], false);
    let breaches = report["breaches"].as_array().unwrap();
    assert!(breaches.contains(&json!("swarm.s crashed")), "{report:#}");
}

#[test]
fn separation_is_judged_across_swarms_and_formations() {
    let swarm = "swarm.a = { count = 9, altitude_m = 50 }";
    let pair = |name: &str| {
        format!(
            "entity.{name}1 = {{ type = 'quadcopter', altitude_m = 50, trim = true }}\n\
             entity.{name}2.type = 'quadcopter'\n\
             formation.{name} = {{ leader = '{name}1', followers = ['{name}2'] }}"
        )
    };
    for groups in [
        [swarm.into(), swarm.replace(".a", ".b")],
        [swarm.into(), pair("f")],
        [pair("f"), pair("g")],
    ] {
        let rig = Rig::new();
        rig.write("s.toml", format!("rate_hz = 100\n{}", groups.join("\n")));
        let report = rig.fly_unpaced_and_fail("s.toml --duration 2");
        let breaches = report["breaches"].as_array().unwrap();
        let is_of_separation = |breach: &Value| breach.as_str().unwrap().ends_with("separation_m");
        assert_eq!(breaches.len(), 2, "{report:#}");
        assert!(breaches.iter().all(is_of_separation), "{report:#}");
    }
}

#[test]
fn header_that_is_not_understood_is_refused_and_not_taken_for_a_title() {
    let rig = Rig::new();
    for header in [
        "Time [msec],Height [m],North [m],East [m]",
        "Time [msec],North [ft],East [ft],Up [ft]",
        ",Height,North,East",
        "Time [msec] Height [m] North [m] East [m]",
    ] {
        rig.write("d/a.csv", format!("{header}\n0,0,0,0\n100000,150,0,0\n"));
        rig.refuse("check d", "a.csv: row 1: it is neither a header that is understood nor a row");
    }
}

#[test]
fn verdict_covers_what_came_before_a_reset_and_the_last_frame() {
    let rig = Rig::new();
    let reset = "[event.again]\nat_s = 50\nset.sim.reset = true";
    rig.write(
        "s.toml",
        format!(
            "include = ['formation']\n\
             rate_hz = 200\n\
             formation.flight.separation_m = 2.9\n\
             {reset}"
        ),
    );
    assert_eq!(
        rig.fly_unpaced_and_fail("s.toml --duration 51")["breaches"],
        json!(["formation.flight separation_m"])
    );

    // These two drones close at 2.5 m/s, and would meet at 4 s.
    let late =
        rig_with_show(&[("a", "0,0,0,5 4000,0,0,5"), ("b", "0,0,5,5 2000,0,5,5 4000,0,0,5")]);
    assert_number_at(
        &late.fly_unpaced("s.toml --duration 3.49"),
        "/show/closest_m",
        2.5 * 0.51,
        0.1,
    );
}

#[test]
fn rounding_of_times_and_positions_is_not_motion() {
    for rate_hz in [30.0, 60.0] {
        let row = |sample: u32| {
            let time_s = f64::from(sample) / rate_hz;
            // The drone accelerates at 1 m/s² for 3 s, and then slows as hard.
            let x_m = if time_s < 3.0 {
                time_s.powi(2) / 2.0
            } else {
                9.0 - (6.0 - time_s).powi(2) / 2.0
            };
            format!("{:.0},{x_m:.3},0,0", time_s * 1000.0)
        };
        let rows: Vec<_> = (0..=(6.0 * rate_hz) as u32).map(row).collect();
        let found = check_json(&rig_with_show(&[("a", &rows.join(" "))]), "d", 0);
        assert_number_at(&found, "/limits/acceleration_mps2/worst", 1.0, 0.15);
    }
}

#[test]
fn way_to_and_from_a_steered_position_is_no_breach() {
    let steer = "{ message = 'formation.steer', member = 1, offset_m = [0, -40, 0], hold_s = 20 }";
    for group in [
        "entity.a.type = 'quadcopter'\nformation.f = { leader = 'lead', followers = ['a'] }",
        "swarm.s = { leader = 'lead', count = 2 }",
    ] {
        let rig = Rig::new();
        let lead = "entity.lead = { type = 'quadcopter', altitude_m = 25, trim = true }";
        rig.write(
            "s.toml",
            format!("rate_hz = 100\n{lead}\n{group}\nevent.a = {{ at_s = 1, send = [{steer}] }}"),
        );
        rig.fly_unpaced("s.toml --duration 40 --enforce");
    }
}

#[test]
fn flight_that_goes_on_from_a_recording_is_held_to_its_present_limits() {
    let rig = rig_with_show(&[("a", "0,0,0,0 9000,0,0,9 18000,0,0,0")]);
    rig.fly_unpaced_and_fail("s.toml --set show.limits.height_m=5 --record s.mcap");
    rig.fly_unpaced_and_fail("s.mcap --from 17");
    rig.fly_unpaced("s.mcap --from 17 --enforce --set show.limits.height_m=50");
}
