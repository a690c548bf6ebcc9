//! Measures what one sensor adds to a paced frame among 10,000 remote entities, beside the same run
//! with no sensor.

use anyhow::Result;

use crate::harness::command::{attach, ironbird};
use crate::harness::dis_traffic::{free_udp_address, send_traffic};
use crate::harness::report::ReportingRun;
use crate::harness::statistics::median_of;
use crate::harness::table::{Targets, print_header};

const ROUNDS: usize = 5;
/// Each entity is updated once a second, so that the sensor's share of a frame stands out.
const PDUS_PER_MS: u64 = 10;
const MAX_ADDED_US: f64 = 20.0;

/// The sensors that are measured, each with the keys that it has beside its type.
const SENSORS: [(&str, &str); 2] = [
    ("default", "name = 'sensor'"),
    // This one sees every entity, and scans with no pause.
    ("busiest", "range_m = 100e3, fov_deg = 360, scan_hz = 100, max_contacts = 64"),
];

struct Times {
    work_p50_us: f64,
    /// The loop's own stopwatch gives this. A difference between two runs' p99 is mostly noise.
    sensor_p99_us: f64,
}

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    print_header(
        "round | sensor | entities | contacts | scan in s | the sensor's p99 | work p50 | p99 | budget",
    );
    let mut bare_rounds = Vec::new();
    let mut sensor_rounds = SENSORS.map(|_| Vec::new());
    for round in 1..=ROUNDS {
        bare_rounds.push(measure(round, "none", None)?);
        for ((label, keys), rounds) in SENSORS.into_iter().zip(&mut sensor_rounds) {
            rounds.push(measure(round, label, Some(keys))?);
        }
    }
    println!();
    let bare_us = median_of(&bare_rounds, |times| times.work_p50_us);
    for ((label, _), rounds) in SENSORS.into_iter().zip(&sensor_rounds) {
        let work_us = median_of(rounds, |times| times.work_p50_us);
        println!(
            "Work at p50 is {work_us:.1} µs with the {label} sensor, and {bare_us:.1} µs with none."
        );
        let description = format!("µs that the {label} sensor takes at p99, median round");
        targets.at_most(&description, median_of(rounds, |times| times.sensor_p99_us), MAX_ADDED_US);
    }
    Ok(())
}

/// Flies one run in the middle of the exercise, and prints a row of the table.
fn measure(round: usize, label: &str, sensor_keys: Option<&str>) -> Result<Times> {
    let address = free_udp_address()?;
    let mut command = ironbird()?;
    command.args(["run", "--headless", "--duration", "60", "--set", "realtime.keep_awake=true"]);
    command.args(["--set", &format!("dis.listen={address}")]);
    if let Some(keys) = sensor_keys {
        command
            .args(["--set", &format!("entity.ownship.components=[{{ type = 'sensor', {keys} }}]")]);
    }
    let backend = ReportingRun::start(&mut command)?;
    let centre_ecef_m = attach()?.frame()?.entities[0].position();
    send_traffic(address, centre_ecef_m, PDUS_PER_MS)?;

    let mut client = attach()?;
    let remote_count = client.frame()?.entities.len() - 1;
    let contact_count = client.number("ownship.sensor.contact_count").unwrap_or(0.0);
    let scan_s = client.number("ownship.sensor.scan_s").unwrap_or(0.0);
    let report = backend.stop()?;
    let work_p50_us = report.number("/latency_us/work/p50")?;
    let work_p99_us = report.number("/latency_us/work/p99")?;
    let sensor_p99_us = match sensor_keys {
        Some(_) => report.number("/parts_us/component.sensor/p99")?,
        None => 0.0,
    };
    let budget = report.budget_word();
    println!(
        "| {round} | {label} | {remote_count} | {contact_count} | {scan_s:.3} | {sensor_p99_us:.1} \
         | {work_p50_us:.1} | {work_p99_us:.1} | {budget} |"
    );
    Ok(Times { work_p50_us, sensor_p99_us })
}
