//! How much of a recording is lost when its run is killed.

use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::Signal;

use crate::process::backend;
use crate::{attach, ironbird, judge, median, output, percentile, print_header};

const ROUNDS: u32 = 20;
const SCENARIOS: [&str; 3] = ["builtin:circuit", "builtin:formation", "builtin:show"];

/// From the last frame that can be simulated again, to the last that the bus has.
fn lost_s(scenario: &str, flight: Duration) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("killed.mcap");
    let file = path.to_str().context("the path is not UTF-8")?;
    let mut run = backend(&[scenario, "--set", "rate_hz=1000", "--record", file])?;
    let client = attach("")?;
    while client.number("sim.frame")? == 0.0 {
        std::thread::sleep(Duration::from_millis(10));
    }
    std::thread::sleep(flight);
    run.signal(Signal::KILL)?;
    run.0.wait()?;
    let flown_frames = client.number("sim.frame")? + 1.0;

    let verdict = output(ironbird()?.args(["replay", file, "--verify"]))?;
    let (_, rest) = verdict.split_once("VERIFIED: ").context("it does not verify")?;
    let kept_frames: f64 = rest.split(' ').next().unwrap_or(rest).parse()?;
    Ok((flown_frames - kept_frames) / 1000.0)
}

pub(crate) fn run() -> Result<bool> {
    print_header("scenario | kills | s lost, median | most");
    let mut most_s = 0.0_f64;
    for scenario in SCENARIOS {
        // The kills fall at all phases of the recorder's writing.
        let flight = |round| Duration::from_millis(500) + round * Duration::from_millis(13);
        let all_s = (0..ROUNDS).map(|round| lost_s(scenario, flight(round)));
        let all_s = all_s.collect::<Result<Vec<_>>>()?;
        let worst_s = percentile(all_s.clone(), 100.0);
        println!("| `{scenario}` | {ROUNDS} | {:.3} | {worst_s:.3} |", median(all_s));
        most_s = most_s.max(worst_s);
    }
    // The next run clears away the bus that the last has left.
    output(ironbird()?.args(["run", "--headless", "--unpaced", "--duration", "0.01"]))?;
    Ok(judge("most seconds lost to a kill", most_s, 0.1))
}
