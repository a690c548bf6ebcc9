//! Half an hour of one backend, with panels and DIS, while its clients are killed and started again.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use ironbird_bus::{Client, monotonic_ns};
use rustix::process::Signal;

use crate::display::xvfb;
use crate::process::{Reporting, Running};
use crate::rig::Cockpit;
use crate::{attach, figure, ironbird, judge, median, print_header};

const STRETCHES: u32 = 6;
const STRETCH: Duration = Duration::from_secs(300);
const CLIENTS: [&str; 4] =
    ["watch * --hz 1000", "trace", "watch ownship.* --hz 50 --json", "display --size 160x120"];

/// The clock less simulation time, in ms, as frames arrive.
fn offset_ms(client: &mut Client) -> Result<f64> {
    let look = |_| {
        client.wait(Duration::from_secs(1));
        Ok((monotonic_ns() as f64 / 1e9 - client.number("sim.time_s")?) * 1e3)
    };
    Ok(median((0..200).map(look).collect::<Result<_>>()?))
}

/// Kills one after another for a stretch, each other one after stopping it. Gives how many.
fn harass(screen: &str) -> Result<usize> {
    let start = |arguments: &str| {
        Running::start(ironbird()?.args(arguments.split(' ')).env("DISPLAY", screen))
    };
    let (mut clients, began, mut kills) =
        (CLIENTS.into_iter().map(start).collect::<Result<Vec<_>>>()?, Instant::now(), 0);
    while began.elapsed() < STRETCH {
        let place = kills % CLIENTS.len();
        if (kills / CLIENTS.len()).is_multiple_of(2) {
            clients[place].signal(Signal::STOP)?;
        }
        sleep(Duration::from_micros(400_000 + kills as u64 * 7919 % 400_000));
        clients[place].signal(Signal::KILL)?;
        clients[place] = start(CLIENTS[place])?;
        kills += 1;
    }
    Ok(kills)
}

pub(crate) fn run() -> Result<bool> {
    let ((_server, screen), folder) = (xvfb()?, tempfile::tempdir()?);
    let mut cockpit = Cockpit::new("circuit", &folder.path().join("s.toml"))?;
    let run = Reporting::start(
        ironbird()?
            .args(["run", "s.toml", "--headless", "--duration", "2000"])
            .current_dir(&folder),
    )?;
    let mut client = attach("")?;
    sleep(Duration::from_secs(2));
    let first_ms = offset_ms(&mut client)?;
    print_header("minutes | clients killed | MiB | descriptors | drift, ms");
    let stretch = |number: u32| {
        let kills = harass(&screen)?;
        // With only this client, since proportional set size goes with how many share the bus.
        let (mib, drift_ms) = (run.process.memory_mib()?, offset_ms(&mut client)? - first_ms);
        let descriptors = std::fs::read_dir(format!("/proc/{}/fd", run.process.0.id()))?.count();
        println!(
            "| {} | {kills} | {mib:.1} | {descriptors} | {drift_ms:.2} |",
            (STRETCH * number).as_secs() / 60
        );
        Ok([mib, descriptors as f64, drift_ms.abs()])
    };
    let rows = cockpit.during(|| (1..=STRETCHES).map(stretch).collect::<Result<Vec<_>>>())?;
    let report = run.end()?;
    println!(
        "\n{} deadlines were missed, {} of them skipped: {}",
        figure(&report, "/missed")?,
        report["skipped"],
        report["misses"]["by_cause"]
    );
    let [mib, descriptors] = [0, 1]
        .map(|column| rows.iter().map(|own| own[column] - rows[0][column]).fold(0.0, f64::max));
    Ok(judge("growth of memory after five minutes, in MiB", mib, 2.0)
        & judge("growth of descriptors", descriptors, 0.0)
        & judge(
            "drift of simulation time from the clock in ms, worst",
            rows.iter().map(|own| own[2]).fold(0.0, f64::max),
            1.0,
        ))
}
