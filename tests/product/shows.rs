//! Light shows: checked, flown, recorded and exported.

use std::path::{Path, PathBuf};

use ironbird_world::wgs84::Geodetic;
use serde_json::{Value, json};

use crate::support::geodesy::{Vector, difference, dot};
use crate::support::{Rig, assert_near, assert_within, is_near, number_at, wait_until};

const HEADER: &str = "Time [msec],x [m],y [m],z [m],Red,Green,Blue";

/// Returns the path of one of the shows in the reference data.
fn reference_show(name: &str) -> PathBuf {
    Path::new(&std::env::var("IRONBIRD_REFERENCE_DATA").unwrap()).join("shows").join(name)
}

/// Writes a show of two drones, and a scenario `s.toml` that flies it. Both drones rise to 10 m.
/// One then goes 8 m forward, past the other and 2 m to its right.
fn write_show(rig: &Rig) {
    rig.write(
        "my show/Drone 2.csv",
        format!("{HEADER}\n0,0,0,0,255,0,0\n5000,0,0,10,255,0,0\n9000,8,0,10,0,0,255\n"),
    );
    rig.write(
        "my show/Drone 10.csv",
        format!("\u{feff}Final\r\n{HEADER}\r\n0,4,2,0,0,9,0\r\n\r\n5000,4,2,10,0,9,0\r\n")
            .replace(',', ";"),
    );
    rig.write("s.toml", "rate_hz = 100\n[show]\nfile = 'my show'\nbearing_deg = 90");
}

#[test]
fn check_gives_the_closest_pair_between_samples_and_exits_3_on_a_breach() {
    let rig = Rig::new();
    write_show(&rig);
    let found: Value = serde_json::from_str(&rig.succeed("check s.toml --json")).unwrap();
    assert_eq!(found["closest_m"], json!(2.0));
    assert_eq!(found["closest_time_s"], json!(7.0));
    assert_eq!(found["closest_pair"], json!(["Drone 2", "Drone 10"]));
    for (limit, title) in [
        ("separation_m=2.5", "separation"),
        ("speed_mps=1.9", "speed"),
        ("climb_mps=1", "climb"),
        ("acceleration_mps2=2", "acceleration"),
        ("height_m=9", "height"),
        ("fence_m=[[-1,-1],[7,-1],[7,3],[-1,3]]", "outside fence"),
    ] {
        let ended = rig.run(&format!("check s.toml --set show.limits.{limit}"));
        let rows = ended.stdout.lines().filter(|line| !line.starts_with("  in flight"));
        let line_after_title = rows.skip_while(|line| !line.starts_with(title)).nth(1);
        ended.assert_status(3);
        assert!(line_after_title.is_some_and(|line| line.contains("BREACHED by")), "{ended:?}");
        assert_eq!(ended.stdout.matches("BREACHED").count(), 1, "{ended:?}");
    }
    rig.write("bad/Drone 1.csv", format!("{HEADER}\n0,0,0,0,0,0,0\n250,0,NaN,0,0,0,0"));
    rig.write("empty/notes.txt", "");
    rig.write("cut.zip", "PK\x03\x04");
    for (show, cause) in [
        ("bad", "bad: Drone 1.csv: row 3: `y [m]` is `NaN`"),
        ("empty", "the show is empty"),
        ("cut.zip", "cut short"),
        ("gone.zip", "gone.zip: cannot read it"),
    ] {
        for ended in ["check", "run"].map(|command| rig.run(&format!("{command} {show}"))) {
            ended.assert_status(2);
            ended.assert_stderr_contains(cause);
        }
    }
}

#[test]
fn show_is_flown_at_its_bearing_and_its_recording_stands_alone() {
    let rig = Rig::new();
    write_show(&rig);
    let report = rig.fly_unpaced(
        "s.toml --record s.mcap --set wind.speed_mps=6 \
         --set show.limits.fence_m=[[-1,-1],[7,-1],[7,3],[-1,3]]",
    );
    let show = &report["show"];
    assert_eq!(report["frames"], 1100, "{report:#}");
    assert_eq!(report["passed"], false, "{report:#}");
    assert_eq!(show["limits"]["fence_m"]["broken_by"], json!(["Drone 2"]), "{report:#}");
    assert!((number_at(show, "/closest_m") - 2.0).abs() < 0.1, "{show:#}");
    assert!((0.01..0.5).contains(&number_at(show, "/tracking/most_error_m")), "{show:#}");
    rig.run("run s.toml --headless --unpaced --enforce --set show.limits.height_m=9")
        .assert_status(3);

    std::fs::remove_dir_all(rig.path("my show")).unwrap();
    assert!(rig.succeed("replay s.mcap --verify").contains("VERIFIED: 1101 frames"));
    let table = rig.table("s.mcap");
    assert_eq!(table.rows.len(), 222);
    assert_eq!(table.cell(220, "time_s"), "11.0");
    assert_eq!(table.cell(220, "entity"), "show-1");
    assert_eq!(table.cell(220, "light.blue"), "1.0");
    rig.succeed("export s.mcap s.acmi");
    assert_eq!(rig.read_text("s.acmi").matches("Pilot=show-").count(), 2);

    // Forward is east, so left is north.
    let _replay = rig.start("replay s.mcap --headless --paused --from 10.95");
    wait_until("the replay", || rig.run("get show-1.battery").code == Some(0));
    assert_near(rig.offset_neu_m("show-1", "show-2"), [2.0, -4.0, 0.0], 0.1);
    rig.succeed("set sim.replay.position_s 7.05");
    wait_until("a moment between samples", || {
        is_near(rig.offset_neu_m("show-1", "show-2"), [2.0, -0.1, 0.0], 0.04)
    });
}

#[test]
fn rehearsal_reports_its_wind_how_much_was_flown_and_a_drone_that_strayed() {
    let rig = Rig::new();
    write_show(&rig);
    let report = rig.fly_unpaced(
        "s.toml --duration 4 --set wind.speed_mps=6 --set show.limits.tracking_m=0.001",
    );
    assert!(
        report["breaches"].as_array().unwrap().contains(&"show tracking_m".into()),
        "{report:#}"
    );
    assert_eq!(report["wind"]["speed_mps"], 6.0, "{report:#}");
    assert!((number_at(&report, "/show/flown_s") - 4.0).abs() < 0.05, "{report:#}");
    assert_eq!(report["show"]["duration_s"], 9.0, "{report:#}");
    assert!(
        rig.succeed("run s.toml --headless --unpaced --duration 4")
            .contains("s into a show of 9 s")
    );
    assert!(!rig.succeed("run s.toml --headless --unpaced").contains("not flown"));
    let crossed = rig.run("check s.toml --set show.limits.fence_m=[[0,0],[9,9],[9,0],[0,9]]");
    crossed.assert_status(2);
    crossed.assert_stderr_contains("crosses itself");
}

#[test]
fn built_in_show_is_flown_within_its_limits_in_a_breeze() {
    let report = Rig::new().fly_unpaced(
        "show --enforce --set rate_hz=100 --set wind={speed_mps=5,turbulence_mps=0.4}",
    );
    assert_eq!(report["show"]["drones"], 360, "{:#}", report["show"]);
    assert!(number_at(&report, "/show/tracking/most_error_m") < 0.5, "{:#}", report["show"]);
}

/// The rows of the reference shows come this often.
const ROWS_PER_SECOND: f64 = 4.0;

/// Reads the files of a show's first `count` drones. A track has the position in each row, in
/// metres forward, left and up.
fn read_tracks(folder: &Path, count: usize) -> Vec<Vec<Vector>> {
    let mut tracks = Vec::new();
    for number in 1..=count {
        let reader = csv::Reader::from_path(folder.join(format!("Drone {number}.csv"))).unwrap();
        let rows = reader.into_deserialize::<[f64; 7]>().map(Result::unwrap);
        tracks.push(rows.map(|[_time_ms, x, y, z, ..]| [x, y, z]).collect());
    }
    tracks
}

/// The closest that two drones of a show come to each other.
#[derive(Debug)]
struct ClosestApproach {
    distance_m: f64,
    time_s: f64,
    /// The numbers of the two drones, counted from 1.
    pair: [usize; 2],
}

/// Finds the closest approach by trying every pair of drones on each of the first `legs`. A leg is
/// the straight line from one row to the next.
fn closest_approach(tracks: &[Vec<Vector>], legs: usize) -> ClosestApproach {
    let mut closest = ClosestApproach { distance_m: f64::MAX, time_s: 0.0, pair: [0; 2] };
    for (second, second_track) in tracks.iter().enumerate() {
        for (first, first_track) in tracks[..second].iter().enumerate() {
            for leg in 0..legs {
                let start_m = difference(first_track[leg], second_track[leg]);
                let end_m = difference(first_track[leg + 1], second_track[leg + 1]);
                let change_m = difference(end_m, start_m);
                // This share of the leg has been flown when the two are nearest.
                let share =
                    (-dot(start_m, change_m) / dot(change_m, change_m).max(1e-12)).clamp(0.0, 1.0);
                let nearest_m = std::array::from_fn(|axis| start_m[axis] + change_m[axis] * share);
                let distance_m = dot(nearest_m, nearest_m).sqrt();
                if distance_m < closest.distance_m {
                    let time_s = (leg as f64 + share) / ROWS_PER_SECOND;
                    closest = ClosestApproach { distance_m, time_s, pair: [first + 1, second + 1] };
                }
            }
        }
    }
    closest
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn ten_drone_show_is_flown_within_half_a_metre_of_its_files_with_reference_data() {
    let rig = Rig::new();
    let zip = reference_show("ten-drones.zip").display().to_string();
    rig.succeed(&format!("check {zip}"));
    let report = rig.fly_unpaced(&format!(
        "{zip} --set rate_hz=100 --record s.mcap --set record.drones_hz=4 --enforce"
    ));
    rig.output_of("python3", &["-m", "zipfile", "-e", &zip, "files"]);
    let tracks = read_tracks(&rig.path("files"), 10);
    let origin = Geodetic::from_degrees(47.26, 11.34, 0.0);

    let table = rig.table("s.mcap");
    let mut worst_m = 0.0_f64;
    for row in 0..table.rows.len() {
        let flown = Geodetic::from_degrees(
            table.number(row, "latitude_deg"),
            table.number(row, "longitude_deg"),
            table.number(row, "altitude_m"),
        );
        let flown_ned_m = origin.ecef_from_ned().inverse() * (flown.to_ecef() - origin.to_ecef());
        // Each sample has a row for each drone, and the run goes on after the files' last row.
        let drone = row % 10;
        let sample = (row / 10).min(660);
        let [forward_m, left_m, up_m] = tracks[drone][sample];
        worst_m = worst_m.max(flown_ned_m.distance([forward_m, -left_m, -up_m].into()));
    }
    assert!(table.rows.len() > 6610, "{worst_m} {:#}", report["show"]);
    assert!(worst_m < 0.5, "{worst_m} {:#}", report["show"]);
    assert!(
        (number_at(&report, "/show/tracking/most_error_m") - worst_m).abs() < 0.05,
        "{worst_m} {:#}",
        report["show"]
    );
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn hundred_drone_check_agrees_with_every_pair_and_its_flight_saturates_with_reference_data() {
    let rig = Rig::new();
    let folder = reference_show("hundred-drones");
    let closest = closest_approach(&read_tracks(&folder, 100), 1500);
    let checked = rig.run(&format!("check {} --json", folder.display()));
    let found: Value = serde_json::from_str(&checked.stdout).unwrap();
    assert_within(number_at(&found, "/closest_m"), closest.distance_m, 2e-4);
    assert_within(number_at(&found, "/closest_time_s"), closest.time_s, 1e-3);
    assert_eq!(found["closest_pair"], json!(closest.pair.map(|number| format!("Drone {number}"))));
    checked.assert_status(3);
    assert_within(number_at(&found, "/limits/acceleration_mps2/worst"), 23.3, 0.1);

    let show = &rig.fly_unpaced(&format!("{} --set rate_hz=100", folder.display()))["show"];
    assert!(number_at(show, "/tracking/saturated_drones") > 0.0, "{show:#}");
    assert!(number_at(show, "/tracking/most_error_m") > 1.0, "{show:#}");
    assert!(number_at(show, "/limits/climb_mps/worst") < 5.5, "{show:#}");
    assert_eq!(show["crashed"], 0, "{show:#}");
}
