//! Light shows: checked, flown, recorded and exported.

use std::path::{Path, PathBuf};

use ironbird_world::wgs84::Geodetic;
use serde_json::{Value, json};

use crate::support::{Rig, figure, is_near, wait_until};

const HEADER: &str = "Time [msec],x [m],y [m],z [m],Red,Green,Blue";

fn reference(name: &str) -> PathBuf {
    Path::new(&std::env::var("IRONBIRD_REFERENCE_DATA").unwrap()).join("shows").join(name)
}

/// Two drones rise to 10 m; one then goes 8 m forward, past the other and 2 m to its right.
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
    assert_eq!(
        [&found["closest_m"], &found["closest_time_s"], &found["closest_pair"]],
        [&json!(2.0), &json!(7.0), &json!(["Drone 2", "Drone 10"])]
    );
    for (limit, title) in [
        ("separation_m=2.5", "separation"),
        ("speed_mps=1.9", "speed"),
        ("climb_mps=1", "climb"),
        ("acceleration_mps2=2", "acceleration"),
        ("height_m=9", "height"),
        ("fence_m=[[-1,-1],[7,-1],[7,3],[-1,3]]", "fence"),
    ] {
        let ended = rig.run(&format!("check s.toml --set show.limits.{limit}"));
        let rows = ended.out.lines().filter(|line| !line.starts_with("  in flight"));
        let after = rows.skip_while(|line| !line.starts_with(title)).nth(1);
        assert!(
            ended.code == Some(3)
                && after.is_some_and(|line| line.contains("BREACHED by"))
                && ended.out.matches("BREACHED").count() == 1,
            "{ended:?}"
        );
    }
    rig.write("bad/Drone 1.csv", format!("{HEADER}\n0,0,0,0,0,0,0\n250,0,NaN,0,0,0,0"));
    rig.write("empty/notes.txt", "");
    rig.write("cut.zip", "PK\x03\x04");
    for (show, why) in [
        ("bad", "bad: Drone 1.csv: row 3: `y [m]` is `NaN`"),
        ("empty", "the show is empty"),
        ("cut.zip", "cut short"),
        ("gone.zip", "gone.zip: cannot read it"),
    ] {
        for ended in ["check", "run"].map(|command| rig.run(&format!("{command} {show}"))) {
            assert!(ended.code == Some(2) && ended.err.contains(why), "{ended:?}");
        }
    }
}

#[test]
fn show_is_flown_at_its_bearing_and_its_recording_stands_alone() {
    let rig = Rig::new();
    write_show(&rig);
    let report = rig.rehearse("s.toml --record s.mcap --set wind.speed_mps=6 --set show.limits.fence_m=[[-1,-1],[7,-1],[7,3],[-1,3]]");
    let show = &report["show"];
    assert!(
        report["frames"] == 1100
            && report["passed"] == false
            && show["limits"]["fence_m"]["broken_by"] == json!(["Drone 2"]),
        "{report:#}"
    );
    assert!(
        (figure(show, "/closest_m") - 2.0).abs() < 0.1
            && (0.01..0.5).contains(&figure(show, "/tracking/most_error_m")),
        "{show:#}"
    );
    assert_eq!(
        rig.run("run s.toml --headless --unpaced --enforce --set show.limits.height_m=9").code,
        Some(3)
    );

    std::fs::remove_dir_all(rig.path("my show")).unwrap();
    assert!(rig.succeed("replay s.mcap --verify").contains("VERIFIED: 1101 frames"));
    let (header, rows) = rig.table("s.mcap");
    let cell = |row: &Vec<String>, name: &str| {
        row[header.iter().position(|own| own == name).unwrap()].clone()
    };
    assert_eq!(
        (
            rows.len(),
            cell(&rows[220], "time_s"),
            cell(&rows[220], "entity"),
            cell(&rows[220], "light.blue")
        ),
        (222, "11.0".into(), "show-1".into(), "1.0".into())
    );
    rig.succeed("export s.mcap s.acmi");
    assert_eq!(
        std::fs::read_to_string(rig.path("s.acmi")).unwrap().matches("Pilot=show-").count(),
        2
    );

    // Forward is east, so left is north.
    let _replay = rig.start("replay s.mcap --headless --paused --from 10.95");
    wait_until("the replay", || rig.run("get show-1.battery").code == Some(0));
    assert!(is_near(rig.apart_m("show-1", "show-2"), [2.0, -4.0, 0.0], 0.1));
    rig.succeed("set sim.replay.position_s 7.05");
    wait_until("a moment between samples", || {
        is_near(rig.apart_m("show-1", "show-2"), [2.0, -0.1, 0.0], 0.04)
    });
}

#[test]
fn rehearsal_reports_its_wind_how_much_was_flown_and_a_drone_that_strayed() {
    let rig = Rig::new();
    write_show(&rig);
    let report = rig
        .rehearse("s.toml --duration 4 --set wind.speed_mps=6 --set show.limits.tracking_m=0.001");
    assert!(
        report["breaches"].as_array().unwrap().contains(&"show tracking_m".into())
            && report["wind"]["speed_mps"] == 6.0
            && (figure(&report, "/show/flown_s") - 4.0).abs() < 0.05
            && report["show"]["duration_s"] == 9.0,
        "{report:#}"
    );
    assert!(
        rig.succeed("run s.toml --headless --unpaced --duration 4")
            .contains("s into a show of 9 s")
    );
    assert!(!rig.succeed("run s.toml --headless --unpaced").contains("not flown"));
    let crossed = rig.run("check s.toml --set show.limits.fence_m=[[0,0],[9,9],[9,0],[0,9]]");
    assert!(crossed.code == Some(2) && crossed.err.contains("crosses itself"), "{crossed:?}");
}

#[test]
fn built_in_show_is_flown_within_its_limits_in_a_breeze() {
    let report = Rig::new()
        .rehearse("show --enforce --set rate_hz=100 --set wind={speed_mps=5,turbulence_mps=0.4}");
    assert!(
        report["show"]["drones"] == 360 && figure(&report, "/show/tracking/most_error_m") < 0.5,
        "{:#}",
        report["show"]
    );
}

/// Each drone's rows, as numbers.
fn tracks(folder: &Path, count: usize) -> Vec<Vec<[f64; 7]>> {
    let track = |number| {
        csv::Reader::from_path(folder.join(format!("Drone {number}.csv")))
            .unwrap()
            .deserialize()
            .map(Result::unwrap)
            .collect()
    };
    (1..=count).map(track).collect()
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn ten_drone_show_is_flown_within_half_a_metre_of_its_files_with_reference_data() {
    let (rig, zip) = (Rig::new(), reference("ten-drones.zip").display().to_string());
    rig.succeed(&format!("check {zip}"));
    let report = rig.rehearse(&format!(
        "{zip} --set rate_hz=100 --record s.mcap --set record.drones_hz=4 --enforce"
    ));
    assert_eq!(
        rig.start_program("python3", &["-m", "zipfile", "-e", &zip, "files"]).end().code,
        Some(0)
    );
    let (tracks, origin) =
        (tracks(&rig.path("files"), 10), Geodetic::from_degrees(47.26, 11.34, 0.0));
    let (rows, mut worst_m) = (rig.table("s.mcap").1, 0.0_f64);
    for (number, row) in rows.iter().enumerate() {
        let [latitude_deg, longitude_deg, altitude_m] =
            [2, 3, 4].map(|column| row[column].parse().unwrap());
        let ned_m = origin.ecef_from_ned().inverse()
            * (Geodetic::from_degrees(latitude_deg, longitude_deg, altitude_m).to_ecef()
                - origin.to_ecef());
        let [_, x, y, z, ..] = tracks[number % 10][(number / 10).min(660)];
        worst_m = worst_m.max(ned_m.distance([x, -y, -z].into()));
    }
    assert!(
        rows.len() > 6610
            && worst_m < 0.5
            && (figure(&report, "/show/tracking/most_error_m") - worst_m).abs() < 0.05,
        "{worst_m} {:#}",
        report["show"]
    );
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn hundred_drone_check_agrees_with_every_pair_and_its_flight_reports_saturation_with_reference_data()
 {
    let (rig, folder) = (Rig::new(), reference("hundred-drones"));
    let (tracks, mut least) = (tracks(&folder, 100), (f64::MAX, 0.0, [0; 2]));
    for (a, b, row) in
        (0..100).flat_map(|b| (0..b).flat_map(move |a| (1..1501).map(move |row| (a, b, row))))
    {
        let [before, after] = [row - 1, row]
            .map(|row| [1, 2, 3].map(|axis| tracks[a][row][axis] - tracks[b][row][axis]));
        let sum = |term: &dyn Fn(f64, f64) -> f64| {
            (0..3).map(|axis| term(before[axis], after[axis] - before[axis])).sum::<f64>()
        };
        let share = (-sum(&|apart, closing| apart * closing)
            / sum(&|_, closing| closing * closing).max(1e-12))
        .clamp(0.0, 1.0);
        let distance_m = sum(&|apart, closing| (apart + closing * share).powi(2)).sqrt();
        if distance_m < least.0 {
            least = (distance_m, (row as f64 - 1.0 + share) / 4.0, [a + 1, b + 1]);
        }
    }
    let checked = rig.run(&format!("check {} --json", folder.display()));
    let found: Value = serde_json::from_str(&checked.out).unwrap();
    assert!(
        (figure(&found, "/closest_m") - least.0).abs() < 2e-4
            && (figure(&found, "/closest_time_s") - least.1).abs() < 1e-3,
        "{least:?} {found}"
    );
    assert_eq!(
        (checked.code, &found["closest_pair"]),
        (Some(3), &json!(least.2.map(|number| format!("Drone {number}"))))
    );
    assert!((figure(&found, "/limits/acceleration_mps2/worst") - 23.3).abs() < 0.1);

    let show = &rig.rehearse(&format!("{} --set rate_hz=100", folder.display()))["show"];
    assert!(
        figure(show, "/tracking/saturated_drones") > 0.0
            && figure(show, "/tracking/most_error_m") > 1.0,
        "{show:#}"
    );
    assert!(figure(show, "/limits/climb_mps/worst") < 5.5 && show["crashed"] == 0, "{show:#}");
}
