//! NASA's check cases, flown from the scenarios in `tests/nasa`.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use ironbird_world::attitude::Euler;
use ironbird_world::units::METRES_PER_FOOT;
use ironbird_world::wgs84::Geodetic;

use crate::support::{REPOSITORY, Rig};

/// One of NASA's atmospheric check cases.
struct Case {
    /// The case's number as file names have it, with `p` for a point.
    name: &'static str,
    seconds: usize,
    /// The simulator of NASA's whose results are compared, besides those of [`FIRST_SIMULATOR`].
    second_simulator: &'static str,
    /// The limit on an error of position is never less than this, however well the two simulators
    /// agree.
    min_limit_ft: f64,
}

const FIRST_SIMULATOR: &str = "04";
const CASES: [Case; 13] = [
    Case { name: "01", seconds: 30, second_simulator: "06", min_limit_ft: 0.1 },
    Case { name: "02", seconds: 30, second_simulator: "06", min_limit_ft: 0.1 },
    Case { name: "03", seconds: 30, second_simulator: "06", min_limit_ft: 0.1 },
    Case { name: "04", seconds: 30, second_simulator: "06", min_limit_ft: 0.1 },
    Case { name: "06", seconds: 30, second_simulator: "06", min_limit_ft: 0.1 },
    Case { name: "07", seconds: 30, second_simulator: "06", min_limit_ft: 0.1 },
    Case { name: "08", seconds: 30, second_simulator: "06", min_limit_ft: 0.1 },
    Case { name: "09", seconds: 30, second_simulator: "06", min_limit_ft: 1.0 },
    Case { name: "11", seconds: 180, second_simulator: "05", min_limit_ft: 1.0 },
    Case { name: "13p1", seconds: 20, second_simulator: "05", min_limit_ft: 1.0 },
    Case { name: "13p3", seconds: 30, second_simulator: "05", min_limit_ft: 1.0 },
    Case { name: "13p4", seconds: 60, second_simulator: "05", min_limit_ft: 1.0 },
    Case { name: "15", seconds: 180, second_simulator: "05", min_limit_ft: 1.0 },
];
/// The limit on an error of attitude is never less than this.
const MIN_LIMIT_DEG: f64 = 0.1;
const SAMPLES_PER_SECOND: usize = 10;

/// The titles of the columns of a CSV file that hold a pose, and the unit of its altitude.
struct Columns {
    time: &'static str,
    latitude: &'static str,
    longitude: &'static str,
    altitude: &'static str,
    yaw: &'static str,
    pitch: &'static str,
    roll: &'static str,
    metres_per_unit: f64,
}

const NASA_COLUMNS: Columns = Columns {
    time: "time",
    latitude: "latitude_deg",
    longitude: "longitude_deg",
    altitude: "altitudeMsl_ft",
    yaw: "eulerAngle_deg_Yaw",
    pitch: "eulerAngle_deg_Pitch",
    roll: "eulerAngle_deg_Roll",
    metres_per_unit: METRES_PER_FOOT,
};

const EXPORT_COLUMNS: Columns = Columns {
    time: "time_s",
    latitude: "latitude_deg",
    longitude: "longitude_deg",
    altitude: "altitude_m",
    yaw: "heading_deg",
    pitch: "pitch_deg",
    roll: "roll_deg",
    metres_per_unit: 1.0,
};

struct Pose {
    position: Geodetic,
    attitude: Euler,
}

/// How far apart two poses are.
#[derive(Clone, Copy, Default)]
struct Difference {
    altitude_ft: f64,
    horizontal_ft: f64,
    /// The largest difference in any of the three angles.
    attitude_deg: f64,
}

impl Difference {
    fn between(one: &Pose, other: &Pose) -> Self {
        let other_at_same_altitude =
            Geodetic { altitude_m: one.position.altitude_m, ..other.position };
        let horizontal_m = one.position.to_ecef().distance(other_at_same_altitude.to_ecef());
        let yaw_deg = angle_between_deg(one.attitude.yaw_rad, other.attitude.yaw_rad);
        let pitch_deg = angle_between_deg(one.attitude.pitch_rad, other.attitude.pitch_rad);
        let roll_deg = angle_between_deg(one.attitude.roll_rad, other.attitude.roll_rad);
        Self {
            altitude_ft: (one.position.altitude_m - other.position.altitude_m).abs()
                / METRES_PER_FOOT,
            horizontal_ft: horizontal_m / METRES_PER_FOOT,
            attitude_deg: yaw_deg.max(pitch_deg).max(roll_deg),
        }
    }

    /// Combines two differences part by part, with a function such as [`f64::max`].
    fn combine(self, other: Self, choose: fn(f64, f64) -> f64) -> Self {
        Self {
            altitude_ft: choose(self.altitude_ft, other.altitude_ft),
            horizontal_ft: choose(self.horizontal_ft, other.horizontal_ft),
            attitude_deg: choose(self.attitude_deg, other.attitude_deg),
        }
    }

    /// Returns the parts in the order of the columns of the printed table.
    fn parts(self) -> [f64; 3] {
        [self.altitude_ft, self.horizontal_ft, self.attitude_deg]
    }
}

/// Returns the size of the shorter turn from one angle to another.
fn angle_between_deg(one_rad: f64, other_rad: f64) -> f64 {
    (((one_rad - other_rad).to_degrees() + 180.0).rem_euclid(360.0) - 180.0).abs()
}

/// Reads the pose at each tenth of a second, from the start until `seconds`.
fn read_poses(csv: &str, columns: &Columns, seconds: usize) -> Vec<Pose> {
    let sample_count = seconds * SAMPLES_PER_SECOND + 1;
    let mut rows = csv.lines().map(|line| line.split(',').map(str::trim).collect::<Vec<_>>());
    let header = rows.next().unwrap();

    let mut poses = Vec::new();
    for row in rows.take_while(|row| row.len() > 1) {
        let number = |title: &str| -> f64 {
            let column = header.iter().position(|known| *known == title).unwrap();
            row[column].parse().unwrap()
        };
        let sample = number(columns.time) * SAMPLES_PER_SECOND as f64;
        let is_next_sample = (sample - poses.len() as f64).abs() < 1e-3;
        if is_next_sample && poses.len() < sample_count {
            let altitude_m = number(columns.altitude) * columns.metres_per_unit;
            let position = Geodetic::from_degrees(
                number(columns.latitude),
                number(columns.longitude),
                altitude_m,
            );
            let attitude = Euler {
                yaw_rad: number(columns.yaw).to_radians(),
                pitch_rad: number(columns.pitch).to_radians(),
                roll_rad: number(columns.roll).to_radians(),
            };
            poses.push(Pose { position, attitude });
        }
    }
    assert_eq!(poses.len(), sample_count);
    poses
}

/// Reads the results that one of NASA's simulators gave for a case.
fn read_reference(data_folder: &Path, case: &Case, simulator: &str) -> Vec<Pose> {
    let path = data_folder.join(format!("nasa/cases/Atmos_{}_sim_{simulator}.csv", case.name));
    read_poses(&fs::read_to_string(path).unwrap(), &NASA_COLUMNS, case.seconds)
}

/// Makes a rig that has a copy of the scenarios, and NASA's files where those look for them.
fn rig_with_scenarios(data_folder: &Path) -> Rig {
    let rig = Rig::new();
    for entry in fs::read_dir(format!("{REPOSITORY}/tests/nasa")).unwrap() {
        let file = entry.unwrap();
        if file.file_name() != "models" {
            rig.write(&file.file_name().to_string_lossy(), fs::read(file.path()).unwrap());
        }
    }
    std::os::unix::fs::symlink(data_folder.join("nasa/models"), rig.path("models")).unwrap();
    rig
}

/// Flies a case, and leaves its recording in the rig under the case's name.
fn fly_case(rig: &Rig, case: &Case) -> Vec<Pose> {
    let Case { name, seconds, .. } = case;
    let options =
        format!("--unpaced --duration {seconds} --set record.state_hz={SAMPLES_PER_SECOND}");
    rig.succeed(&format!("run case-{name}.toml {options} --record {name}.mcap"));
    rig.succeed(&format!("export {name}.mcap ours.csv"));
    read_poses(&rig.read_text("ours.csv"), &EXPORT_COLUMNS, case.seconds)
}

/// This test also prints the table of `docs/validation.md`.
#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn every_case_is_as_near_to_nasa_as_its_simulators_are_to_each_other_with_reference_data() {
    let data_folder = PathBuf::from(std::env::var("IRONBIRD_REFERENCE_DATA").unwrap());
    let rig = rig_with_scenarios(&data_folder);
    let mut table = String::new();
    let mut has_passed = true;

    for case in &CASES {
        let first = read_reference(&data_folder, case, FIRST_SIMULATOR);
        let second = read_reference(&data_folder, case, case.second_simulator);
        let ours = fly_case(&rig, case);

        // The limit is the most that the two simulators differ by. The error is the most that
        // Ironbird differs by from the nearer of them.
        let mut limits = Difference {
            altitude_ft: case.min_limit_ft,
            horizontal_ft: case.min_limit_ft,
            attitude_deg: MIN_LIMIT_DEG,
        };
        let mut errors = Difference::default();
        for (sample, pose) in ours.iter().enumerate() {
            limits = limits.combine(Difference::between(&first[sample], &second[sample]), f64::max);
            let from_first = Difference::between(pose, &first[sample]);
            let from_second = Difference::between(pose, &second[sample]);
            errors = errors.combine(from_first.combine(from_second, f64::min), f64::max);
        }

        write!(table, "| {} |", case.name.replace('p', ".")).unwrap();
        for (error, limit) in errors.parts().into_iter().zip(limits.parts()) {
            write!(table, " {error:.4} | {limit:.2} |").unwrap();
            has_passed &= error <= limit;
        }
        table.push('\n');
    }
    println!("{table}");
    assert!(has_passed);
    rig.succeed("replay 13p4.mcap --verify");
}
