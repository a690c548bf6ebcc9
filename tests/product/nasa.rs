//! NASA's check cases, flown from the scenarios in `tests/nasa`.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use ironbird_world::attitude::Euler;
use ironbird_world::units::METRES_PER_FOOT;
use ironbird_world::wgs84::Geodetic;

use crate::support::Rig;

/// Each with its length in seconds, NASA's other simulator, and the least limit in feet.
const CASES: [(&str, usize, &str, f64); 13] = [
    ("01", 30, "06", 0.1),
    ("02", 30, "06", 0.1),
    ("03", 30, "06", 0.1),
    ("04", 30, "06", 0.1),
    ("06", 30, "06", 0.1),
    ("07", 30, "06", 0.1),
    ("08", 30, "06", 0.1),
    ("09", 30, "06", 1.0),
    ("11", 180, "05", 1.0),
    ("13p1", 20, "05", 1.0),
    ("13p3", 30, "05", 1.0),
    ("13p4", 60, "05", 1.0),
    ("15", 180, "05", 1.0),
];
const LEAST_LIMIT_DEG: f64 = 0.1;

type Pose = (Geodetic, Euler);

/// The pose at each tenth of a second, from columns of time, place and angles.
fn read_poses(csv: &str, names: [&str; 7], metres_per_unit: f64, seconds: usize) -> Vec<Pose> {
    let mut rows = csv.lines().map(|line| line.split(',').map(str::trim).collect::<Vec<_>>());
    let header = rows.next().unwrap();
    let columns = names.map(|name| header.iter().position(|known| *known == name).unwrap());
    let mut poses = Vec::new();
    for row in rows.take_while(|row| row.len() > 1) {
        let [time_s, latitude, longitude, altitude, angles @ ..] =
            columns.map(|column| row[column].parse::<f64>().unwrap());
        if (time_s * 10.0 - poses.len() as f64).abs() < 1e-3 && poses.len() <= seconds * 10 {
            let [yaw_rad, pitch_rad, roll_rad] = angles.map(f64::to_radians);
            let place = Geodetic::from_degrees(latitude, longitude, altitude * metres_per_unit);
            poses.push((place, Euler { yaw_rad, pitch_rad, roll_rad }));
        }
    }
    assert_eq!(poses.len(), seconds * 10 + 1);
    poses
}

fn nasa(data: &Path, case: &str, simulator: &str, seconds: usize) -> Vec<Pose> {
    let csv = fs::read_to_string(data.join(format!("nasa/cases/Atmos_{case}_sim_{simulator}.csv")));
    let names = [
        "time",
        "latitude_deg",
        "longitude_deg",
        "altitudeMsl_ft",
        "eulerAngle_deg_Yaw",
        "eulerAngle_deg_Pitch",
        "eulerAngle_deg_Roll",
    ];
    read_poses(&csv.unwrap(), names, METRES_PER_FOOT, seconds)
}

/// In altitude and in level position, in feet; and in the worst of the three angles, in degrees.
fn differences((one, one_lies): &Pose, (two, two_lies): &Pose) -> [f64; 3] {
    let beside = Geodetic { altitude_m: one.altitude_m, ..*two };
    let angles = |lies: &Euler| [lies.yaw_rad, lies.pitch_rad, lies.roll_rad];
    let turns = angles(one_lies).into_iter().zip(angles(two_lies));
    let turns =
        turns.map(|(a, b)| (((a - b).to_degrees() + 180.0).rem_euclid(360.0) - 180.0).abs());
    [
        (one.altitude_m - two.altitude_m).abs() / METRES_PER_FOOT,
        one.to_ecef().distance(beside.to_ecef()) / METRES_PER_FOOT,
        turns.fold(0.0, f64::max),
    ]
}

fn largest(samples: impl Iterator<Item = [f64; 3]>, least: [f64; 3]) -> [f64; 3] {
    samples.fold(least, |most, sample| std::array::from_fn(|n| most[n].max(sample[n])))
}

/// A copy of the scenarios, with NASA's files where they look for them.
fn rig_beside(data: &Path) -> Rig {
    let rig = Rig::new();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nasa"))
        .unwrap()
        .map(Result::unwrap)
    {
        rig.write(
            &format!("checkout/tests/nasa/{}", file.file_name().display()),
            fs::read(file.path()).unwrap(),
        );
    }
    fs::create_dir(rig.path("shared")).unwrap();
    std::os::unix::fs::symlink(data, rig.path("shared/data")).unwrap();
    rig
}

fn fly(rig: &Rig, case: &str, seconds: usize) -> Vec<Pose> {
    let options =
        format!("--unpaced --duration {seconds} --set record.state_hz=10 --record {case}.mcap");
    rig.succeed(&format!("run checkout/tests/nasa/case-{case}.toml {options}"));
    rig.succeed(&format!("export {case}.mcap ours.csv"));
    let names = [
        "time_s",
        "latitude_deg",
        "longitude_deg",
        "altitude_m",
        "heading_deg",
        "pitch_deg",
        "roll_deg",
    ];
    read_poses(&fs::read_to_string(rig.path("ours.csv")).unwrap(), names, 1.0, seconds)
}

/// It prints the table of `docs/validation.md`.
#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn every_case_is_as_near_to_nasa_as_its_simulators_are_to_each_other_with_reference_data() {
    let data = PathBuf::from(std::env::var("IRONBIRD_REFERENCE_DATA").unwrap());
    let rig = rig_beside(&data);
    let (mut table, mut passed) = (String::new(), true);
    for (case, seconds, other, least_ft) in CASES {
        let [first, second] = ["04", other].map(|simulator| nasa(&data, case, simulator, seconds));
        let ours = fly(&rig, case, seconds);
        let between = first.iter().zip(&second).map(|(one, two)| differences(one, two));
        let limits = largest(between, [least_ft, least_ft, LEAST_LIMIT_DEG]);
        let to_nearer = ours.iter().zip(first.iter().zip(&second)).map(|(ours, (one, two))| {
            let (one, two) = (differences(ours, one), differences(ours, two));
            std::array::from_fn(|n| one[n].min(two[n]))
        });
        let errors = largest(to_nearer, [0.0; 3]);
        let cells =
            errors.iter().zip(limits).map(|(error, limit)| format!(" {error:.4} | {limit:.2} |"));
        writeln!(table, "| {} |{}", case.replace('p', "."), cells.collect::<String>()).unwrap();
        passed &= errors.iter().zip(limits).all(|(error, limit)| *error <= limit);
    }
    println!("{table}");
    assert!(passed);
    rig.succeed("replay 13p4.mcap --verify");
}
