//! What recording costs the frame, and how fast and how large the tools are on long recordings.

use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::frame_loop::ironbird_report;
use crate::{attach, ironbird, judge, median};

const ROUNDS: usize = 7;
const SEEKS: u32 = 50;
const PATIENCE: Duration = Duration::from_secs(30);

/// Waits for a command that must succeed, and gives the most memory that it had, in MiB.
fn peak_mib(child: Child) -> Result<f64> {
    // SAFETY: it is plain data, for which zero is a value.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    // SAFETY: both places are valid, and the process is our child.
    let waited = unsafe { libc::wait4(child.id() as i32, &raw mut status, 0, &raw mut usage) };
    ensure!(waited > 0 && status == 0, "the command failed");
    Ok(usage.ru_maxrss as f64 / 1024.0)
}

fn start(arguments: &[&str]) -> Result<Child> {
    Ok(ironbird()?.args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?)
}

/// Its seconds and its MiB.
fn measure(arguments: &[&str]) -> Result<(f64, f64)> {
    let began = Instant::now();
    let mib = peak_mib(start(arguments)?)?;
    Ok((began.elapsed().as_secs_f64(), mib))
}

/// The median of what it adds to `work` at p99. Runs with it and without take turns.
fn added_us(file: &str) -> Result<f64> {
    println!("| round | work p50 | recording | work p99 | recording |\n|{}", " --- |".repeat(5));
    let mut added = Vec::new();
    for round in 1..=ROUNDS {
        let reports = [ironbird_report(&[])?, ironbird_report(&["--force", "--record", file])?];
        let work = |column| {
            reports
                .each_ref()
                .map(|report| report["latency_us"]["work"][column].as_f64().unwrap_or(f64::NAN))
        };
        let (p50, p99) = (work("p50"), work("p99"));
        println!("| {round} | {:.1} | {:.1} | {:.1} | {:.1} |", p50[0], p50[1], p99[0], p99[1]);
        added.push(p99[1] - p99[0]);
    }
    Ok(median(added))
}

/// The slowest seek in milliseconds, until a frame shows it; and the player's memory.
fn seek(file: &str, seconds: f64) -> Result<(f64, f64)> {
    let player = start(&["replay", file, "--headless", "--paused"])?;
    let (client, mut slowest) = (attach("")?, Duration::ZERO);
    for number in 1..=SEEKS {
        // The golden ratio spreads them, forwards and backwards.
        let (wanted_s, began) = (seconds * (f64::from(number) * 0.618_034).fract(), Instant::now());
        client.set("sim.replay.position_s", wanted_s, PATIENCE)?;
        slowest = slowest.max(began.elapsed());
        ensure!((client.number("sim.time_s")? - wanted_s).abs() < 0.002, "it is elsewhere");
    }
    client.set("sim.replay.speed", 100, PATIENCE)?;
    client.set("sim.frozen", false, PATIENCE)?;
    std::thread::sleep(Duration::from_secs(2));
    // SAFETY: it only sends a signal, to our child.
    unsafe { libc::kill(player.id() as i32, libc::SIGINT) };
    Ok((slowest.as_secs_f64() * 1000.0, peak_mib(player)?))
}

pub(crate) fn run() -> Result<bool> {
    let folder = tempfile::tempdir()?;
    let paths = ["flight.mcap", "flight.acmi"].map(|name| folder.path().join(name));
    let [file, acmi] = paths.each_ref().map(|path| path.to_str().context("the path is not UTF-8"));
    let (file, acmi) = (file?, acmi?);
    let added_us = added_us(file)?;
    println!(
        "\n| minutes | file, MiB | verify, times real time | slowest seek, ms \
         | MiB: record | verify | replay | export |\n|{}",
        " --- |".repeat(8)
    );
    let (mut verify_share, mut seek_ms, mut memory_mib) = (0.0_f64, 0.0_f64, 0.0_f64);
    for minutes in [10, 60, 100] {
        let (seconds, weather) = (f64::from(minutes * 60), "wind.turbulence_mps=1");
        let holds = "entity.ownship.set.autopilot={ altitude_hold = true, heading_hold = true }";
        let run = [
            "run",
            "--headless",
            "--unpaced",
            "--force",
            "--record",
            file,
            "--set",
            weather,
            "--set",
            holds,
        ];
        let (_, recording) = measure(&[&run[..], &["--duration", &seconds.to_string()]].concat())?;
        let (verify_s, verifying) = measure(&["replay", file, "--verify"])?;
        let (slowest_ms, playing) = seek(file, seconds)?;
        let (_, exporting) = measure(&["export", file, acmi])?;
        let (size_mib, speed) = (Path::new(file).metadata()?.len() >> 20, seconds / verify_s);
        println!(
            "| {minutes} | {size_mib} | {speed:.0} | {slowest_ms:.0} \
             | {recording:.1} | {verifying:.1} | {playing:.1} | {exporting:.1} |"
        );
        (verify_share, seek_ms) = (verify_share.max(1.0 / speed), seek_ms.max(slowest_ms));
        memory_mib =
            [recording, verifying, playing, exporting].into_iter().fold(memory_mib, f64::max);
    }
    println!();
    Ok(judge("µs that recording adds at p99, median round", added_us, 2.0)
        & judge("verifying's time over the flight's, worst", verify_share, 0.01)
        & judge("slowest seek in ms", seek_ms, 200.0)
        & judge("most memory in MiB", memory_mib, 100.0))
}
