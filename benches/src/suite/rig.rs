//! Measures the loop with everything on: three channels, two serial boards, DIS both ways and a
//! recording. A bare timer loop runs at the same time on the same processor, between the loop's
//! frames, and so is under the same load.

use std::time::Duration;

use anyhow::Result;

use crate::harness::bare_loop::{BareLoop, count_missed};
use crate::harness::cockpit::Cockpit;
use crate::harness::command::{attach, ironbird};
use crate::harness::report::ReportingRun;
use crate::harness::statistics::{median_of, sum_of};
use crate::harness::table::{Targets, print_spaced_header};
use crate::harness::xvfb::Xvfb;

const ROUNDS: usize = 5;
const SECONDS: u64 = 20;
const FRAME_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    let xvfb = Xvfb::start()?;
    print_spaced_header(
        "work p50 | p99 | missed | bare loop's | inputs | rendered frames a second",
    );
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(measure_round(&xvfb)?);
    }
    targets.at_most(
        "work at p99 in µs, median round",
        median_of(&rounds, |round| round.work_p99_us),
        30.0,
    );
    targets.at_most(
        "deadlines missed against the bare timer loop's, all rounds",
        sum_of(&rounds, |round| round.missed),
        sum_of(&rounds, |round| round.bare_missed),
    );
    Ok(())
}

struct Round {
    work_p99_us: f64,
    missed: f64,
    /// The deadlines that the bare loop missed in the same time.
    bare_missed: f64,
}

/// Runs the rig once, and prints a row of the table.
fn measure_round(xvfb: &Xvfb) -> Result<Round> {
    let folder = tempfile::tempdir()?;
    let mut cockpit = Cockpit::new("three-screens", &folder.path().join("s.toml"))?;
    let mut command = ironbird()?;
    command.args(["run", "s.toml", "--record", "r.mcap", "--duration", &SECONDS.to_string()]);
    let run = ReportingRun::start(command.current_dir(&folder).env("DISPLAY", &xvfb.display))?;
    wait_until_loop_runs()?;

    let bare_loop = BareLoop { seconds: SECONDS, spin_us: 0, phase_us: 900 };
    let bare_missed = count_missed(&cockpit.move_levers_during(|| bare_loop.latenesses_us())?);
    let report = run.wait()?;

    let mut slowest_fps = f64::INFINITY;
    for channel in ["left", "front", "right"] {
        let rendered_count = report.number(&format!("/outputs/channel.{channel}/picture/count"))?;
        slowest_fps = slowest_fps.min(rendered_count / SECONDS as f64);
    }
    let work_p50_us = report.number("/latency_us/work/p50")?;
    let work_p99_us = report.number("/latency_us/work/p99")?;
    let missed = report.number("/missed")?;
    let input_count = report.number("/latency_us/input_to_state/count")?;
    println!(
        "| {work_p50_us:.1} | {work_p99_us:.1} | {missed} | {bare_missed} | {input_count} \
         | {slowest_fps:.0} |"
    );
    Ok(Round { work_p99_us, missed, bare_missed })
}

/// Waits until the backend has left frame 0, at which it stands while it starts.
fn wait_until_loop_runs() -> Result<()> {
    let mut client = attach()?;
    while client.number("sim.frame")? == 0.0 {
        if !client.wait(FRAME_TIMEOUT) {
            break;
        }
    }
    Ok(())
}
