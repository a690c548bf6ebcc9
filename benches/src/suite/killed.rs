//! Measures how much of a recording is lost when its run is killed.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::Signal;

use crate::harness::command::{attach, ironbird, run_to_end};
use crate::harness::process::start_backend;
use crate::harness::statistics::{median, percentile};
use crate::harness::table::{Targets, print_spaced_header};

const ROUNDS: u32 = 20;
const RATE_HZ: f64 = 1000.0;
const SCENARIOS: [&str; 3] = ["builtin:circuit", "builtin:formation", "builtin:show"];
const FIRST_FLIGHT_TIME: Duration = Duration::from_millis(500);
/// Each round flies this much longer, so that the kills fall at all phases of the recorder's
/// writing.
const FLIGHT_TIME_STEP: Duration = Duration::from_millis(13);

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    print_spaced_header("scenario | kills | s lost, median | most");
    let mut max_lost_s = 0.0_f64;
    for scenario in SCENARIOS {
        let mut losses_s = Vec::new();
        for round in 0..ROUNDS {
            losses_s.push(measure_lost_s(scenario, FIRST_FLIGHT_TIME + round * FLIGHT_TIME_STEP)?);
        }
        let worst_s = percentile(&losses_s, 100.0);
        println!("| `{scenario}` | {ROUNDS} | {:.3} | {worst_s:.3} |", median(&losses_s));
        max_lost_s = max_lost_s.max(worst_s);
    }
    // One more run clears away the bus that the last killed one has left.
    run_to_end(ironbird()?.args(["run", "--headless", "--unpaced", "--duration", "0.01"]))?;
    targets.at_most("most seconds lost to a kill", max_lost_s, 0.1);
    Ok(())
}

/// Kills a recording run after `flight_time`. Returns the time from the last frame that can be
/// simulated again to the last frame that the bus has.
fn measure_lost_s(scenario: &str, flight_time: Duration) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("killed.mcap");
    let recording = path.to_str().context("the path is not UTF-8")?;
    let rate = format!("rate_hz={RATE_HZ}");
    let mut backend = start_backend(&[scenario, "--set", &rate, "--record", recording])?;
    let client = attach()?;
    while client.number("sim.frame")? == 0.0 {
        sleep(Duration::from_millis(10));
    }
    sleep(flight_time);
    backend.signal(Signal::KILL)?;
    backend.wait()?;
    let flown_frames = client.number("sim.frame")? + 1.0;

    let verdict = run_to_end(ironbird()?.args(["replay", recording, "--verify"]))?;
    let (_, details) = verdict.split_once("VERIFIED: ").context("it does not verify")?;
    let kept_frames: f64 = details.split(' ').next().unwrap_or(details).parse()?;
    Ok((flown_frames - kept_frames) / RATE_HZ)
}
