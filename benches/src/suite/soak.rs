//! Runs one backend for half an hour, with serial boards and DIS, while its clients are killed and
//! started again. Its memory, its descriptors and its time must not drift.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use ironbird_bus::{Client, monotonic_ns};
use rustix::process::Signal;

use crate::harness::cockpit::Cockpit;
use crate::harness::command::{attach, ironbird};
use crate::harness::process::Process;
use crate::harness::report::ReportingRun;
use crate::harness::statistics::{max_of, median};
use crate::harness::table::{Targets, print_spaced_header};
use crate::harness::xvfb::Xvfb;

const STRETCH_COUNT: u32 = 6;
const STRETCH_DURATION: Duration = Duration::from_secs(300);
/// The offset between the clock and simulation time is the median over this many frames.
const OFFSET_FRAMES: usize = 200;
/// The arguments of the clients that are killed.
const CLIENTS: [&str; 4] =
    ["watch * --hz 1000", "trace", "watch ownship.* --hz 50 --json", "display --size 160x120"];

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    let xvfb = Xvfb::start()?;
    let folder = tempfile::tempdir()?;
    let mut cockpit = Cockpit::new("circuit", &folder.path().join("s.toml"))?;
    let mut command = ironbird()?;
    command.args(["run", "s.toml", "--headless", "--duration", "2000"]).current_dir(&folder);
    let run = ReportingRun::start(&mut command)?;
    let mut client = attach()?;
    sleep(Duration::from_secs(2));
    let first_offset_ms = clock_offset_ms(&mut client)?;

    print_spaced_header("minutes | clients killed | MiB | descriptors | drift, ms");
    let stretches = cockpit.move_levers_during(|| {
        measure_stretches(&xvfb, &run.process, &mut client, first_offset_ms)
    })?;
    let report = run.stop()?;
    println!(
        "\n{} deadlines were missed, {} of them skipped: {}",
        report.number("/missed")?,
        report.value("/skipped"),
        report.value("/misses/by_cause")
    );

    let first = &stretches[0];
    let growth_mib = max_of(&stretches, |stretch| stretch.memory_mib - first.memory_mib);
    let descriptor_growth = max_of(&stretches, |stretch| {
        stretch.descriptor_count as f64 - first.descriptor_count as f64
    });
    let worst_drift_ms = max_of(&stretches, |stretch| stretch.drift_ms.abs());
    targets.at_most("growth of memory after five minutes, in MiB", growth_mib, 2.0);
    targets.at_most("growth of descriptors", descriptor_growth, 0.0);
    targets.at_most("drift of simulation time from the clock in ms, worst", worst_drift_ms, 1.0);
    Ok(())
}

/// The backend's figures at the end of one stretch.
struct Stretch {
    memory_mib: f64,
    descriptor_count: usize,
    /// How far simulation time has fallen behind the clock since the start.
    drift_ms: f64,
}

/// Runs all the stretches, and prints a row of the table after each.
fn measure_stretches(
    xvfb: &Xvfb,
    backend: &Process,
    client: &mut Client,
    first_offset_ms: f64,
) -> Result<Vec<Stretch>> {
    let mut stretches = Vec::new();
    for number in 1..=STRETCH_COUNT {
        let kill_count = kill_clients_for_a_stretch(xvfb)?;
        // Only `client` is attached now. That matters, since proportional set size depends on how
        // many processes share the bus.
        let memory_mib = backend.memory_mib()?;
        let drift_ms = clock_offset_ms(client)? - first_offset_ms;
        let descriptor_count = backend.descriptor_count()?;
        let minutes = (STRETCH_DURATION * number).as_secs() / 60;
        println!(
            "| {minutes} | {kill_count} | {memory_mib:.1} | {descriptor_count} | {drift_ms:.2} |"
        );
        stretches.push(Stretch { memory_mib, descriptor_count, drift_ms });
    }
    Ok(stretches)
}

/// Returns the monotonic clock less simulation time, as frames arrive.
fn clock_offset_ms(client: &mut Client) -> Result<f64> {
    let mut offsets_ms = Vec::new();
    for _ in 0..OFFSET_FRAMES {
        client.wait(Duration::from_secs(1));
        let clock_s = monotonic_ns() as f64 / 1e9;
        offsets_ms.push((clock_s - client.number("sim.time_s")?) * 1e3);
    }
    Ok(median(&offsets_ms))
}

/// Kills and restarts the clients in turn, and returns how many it killed. In every other pass, a
/// client is stopped for a while before it is killed.
fn kill_clients_for_a_stretch(xvfb: &Xvfb) -> Result<usize> {
    let mut clients = Vec::new();
    for arguments in CLIENTS {
        clients.push(start_client(xvfb, arguments)?);
    }
    let began = Instant::now();
    let mut kill_count = 0;
    while began.elapsed() < STRETCH_DURATION {
        let index = kill_count % CLIENTS.len();
        let pass = kill_count / CLIENTS.len();
        if pass.is_multiple_of(2) {
            clients[index].signal(Signal::STOP)?;
        }
        // The pauses vary, so that the kills fall at all phases of a client's work.
        sleep(Duration::from_micros(400_000 + kill_count as u64 * 7919 % 400_000));
        clients[index].signal(Signal::KILL)?;
        clients[index] = start_client(xvfb, CLIENTS[index])?;
        kill_count += 1;
    }
    Ok(kill_count)
}

fn start_client(xvfb: &Xvfb, arguments: &str) -> Result<Process> {
    Process::start(ironbird()?.args(arguments.split(' ')).env("DISPLAY", &xvfb.display))
}
