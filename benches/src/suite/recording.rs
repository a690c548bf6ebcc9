//! Measures what recording adds to a frame, and the time and memory that the tools take on long
//! recordings.

use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use super::frame_loop::{PacedRun, ROUND_SECONDS};
use crate::harness::command::{attach, ironbird};
use crate::harness::report::Report;
use crate::harness::statistics::{max_of, median};
use crate::harness::table::{Targets, print_header, print_spaced_header};

const ROUNDS: usize = 7;
const FLIGHT_MINUTES: [u32; 3] = [10, 60, 100];
const SEEK_COUNT: u32 = 50;
const SET_TIMEOUT: Duration = Duration::from_secs(30);
/// Multiples of this spread the seeks over a recording, forwards and backwards.
const GOLDEN_RATIO_FRACTION: f64 = 0.618_034;
/// A seek must end within this time of its target.
const SEEK_TOLERANCE_S: f64 = 0.002;

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder_text = folder.path().to_str().context("the path is not UTF-8")?;
    let recording_path = format!("{folder_text}/flight.mcap");
    let export_path = format!("{folder_text}/flight.acmi");
    let added_us = measure_added_work_us(&recording_path)?;

    print_spaced_header(
        "minutes | file, MiB | verify, times real time | slowest seek, ms | MiB: record | verify | replay | export",
    );
    let mut flights = Vec::new();
    for minutes in FLIGHT_MINUTES {
        flights.push(measure_long_flight(minutes, &recording_path, &export_path)?);
    }
    println!();

    let verify_share = max_of(&flights, |flight| 1.0 / flight.verify_speed);
    targets.at_most("µs that recording adds at p99, median round", added_us, 2.0);
    targets.at_most("verifying's time over the flight's, worst", verify_share, 0.01);
    targets.at_most("slowest seek in ms", max_of(&flights, |flight| flight.slowest_seek_ms), 200.0);
    targets.at_most("most memory in MiB", max_of(&flights, |flight| flight.peak_mib), 100.0);
    Ok(())
}

/// Returns the median of what recording adds to `work` at p99. Runs with it and without it take
/// turns.
fn measure_added_work_us(recording_path: &str) -> Result<f64> {
    print_header("round | work p50 | recording | work p99 | recording");
    let mut added_us = Vec::new();
    for round in 1..=ROUNDS {
        let plain = PacedRun::measure(ROUND_SECONDS, &[])?.report;
        let recorded =
            PacedRun::measure(ROUND_SECONDS, &["--force", "--record", recording_path])?.report;
        println!(
            "| {round} | {:.1} | {:.1} | {:.1} | {:.1} |",
            work_us(&plain, "p50"),
            work_us(&recorded, "p50"),
            work_us(&plain, "p99"),
            work_us(&recorded, "p99")
        );
        added_us.push(work_us(&recorded, "p99") - work_us(&plain, "p99"));
    }
    Ok(median(&added_us))
}

fn work_us(report: &Report, percentile_name: &str) -> f64 {
    report.number(&format!("/latency_us/work/{percentile_name}")).unwrap_or(f64::NAN)
}

/// The figures of the tools on one long recording.
struct LongFlight {
    /// How many times faster than real time the recording was verified.
    verify_speed: f64,
    slowest_seek_ms: f64,
    /// The most memory that any of the tools took.
    peak_mib: f64,
}

/// Records, verifies, replays and exports one flight, and prints a row of the table.
fn measure_long_flight(
    minutes: u32,
    recording_path: &str,
    export_path: &str,
) -> Result<LongFlight> {
    let flight_s = f64::from(minutes * 60);
    let duration = flight_s.to_string();
    let mut record_arguments =
        vec!["run", "--headless", "--unpaced", "--force", "--record", recording_path];
    record_arguments.extend(["--set", "wind.turbulence_mps=1"]);
    record_arguments.extend([
        "--set",
        "entity.ownship.set.autopilot={ altitude_hold = true, heading_hold = true }",
    ]);
    record_arguments.extend(["--duration", &duration]);
    let record_mib = wait_for_peak_mib(start_tool(&record_arguments)?)?;

    let verify_began = Instant::now();
    let verify_mib = wait_for_peak_mib(start_tool(&["replay", recording_path, "--verify"])?)?;
    let verify_speed = flight_s / verify_began.elapsed().as_secs_f64();

    let Replay { slowest_seek_ms, peak_mib: replay_mib } =
        measure_replay(recording_path, flight_s)?;
    let export_mib = wait_for_peak_mib(start_tool(&["export", recording_path, export_path])?)?;

    let file_mib = Path::new(recording_path).metadata()?.len() >> 20;
    println!(
        "| {minutes} | {file_mib} | {verify_speed:.0} | {slowest_seek_ms:.0} \
         | {record_mib:.1} | {verify_mib:.1} | {replay_mib:.1} | {export_mib:.1} |"
    );
    let peak_mib = record_mib.max(verify_mib).max(replay_mib).max(export_mib);
    Ok(LongFlight { verify_speed, slowest_seek_ms, peak_mib })
}

struct Replay {
    /// The longest time from asking for a position until a frame showed it.
    slowest_seek_ms: f64,
    peak_mib: f64,
}

/// Seeks all over a recording, and then plays it fast for a while.
fn measure_replay(recording_path: &str, flight_s: f64) -> Result<Replay> {
    let player = start_tool(&["replay", recording_path, "--headless", "--paused"])?;
    let client = attach()?;
    let mut slowest_seek = Duration::ZERO;
    for number in 1..=SEEK_COUNT {
        let wanted_s = flight_s * (f64::from(number) * GOLDEN_RATIO_FRACTION).fract();
        let began = Instant::now();
        client.set("sim.replay.position_s", wanted_s, SET_TIMEOUT)?;
        slowest_seek = slowest_seek.max(began.elapsed());
        ensure!(
            (client.number("sim.time_s")? - wanted_s).abs() < SEEK_TOLERANCE_S,
            "it is elsewhere"
        );
    }
    client.set("sim.replay.speed", 100, SET_TIMEOUT)?;
    client.set("sim.frozen", false, SET_TIMEOUT)?;
    std::thread::sleep(Duration::from_secs(2));
    kill_process(Pid::from_child(&player), Signal::INT)?;
    Ok(Replay {
        slowest_seek_ms: slowest_seek.as_secs_f64() * 1000.0,
        peak_mib: wait_for_peak_mib(player)?,
    })
}

fn start_tool(arguments: &[&str]) -> Result<Child> {
    Ok(ironbird()?.args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?)
}

/// Waits for a command that must succeed, and returns its peak resident memory. Only `wait4` gives
/// that for one child, and rustix does not have it.
fn wait_for_peak_mib(child: Child) -> Result<f64> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, for which zero is a valid value.
    let mut usage = unsafe { std::mem::zeroed::<libc::rusage>() };
    // SAFETY: both pointers are to locals that outlive the call. This function owns `child`, so
    // nothing else waits for that process.
    let waited_pid = unsafe { libc::wait4(child.id() as i32, &raw mut status, 0, &raw mut usage) };
    ensure!(waited_pid > 0 && status == 0, "the command failed");
    Ok(usage.ru_maxrss as f64 / 1024.0)
}
