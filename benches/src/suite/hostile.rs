//! Measures the longest frame beside clients that send every kind of message at their full rate, with
//! a swarm, a DIS exercise and a recording. The peer is the same run with no such clients.

#[path = "../../../runtime/engine/tests/allocation/hostile_clients.rs"]
mod hostile_clients;

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use hostile_clients::Tally;

use crate::harness::command::{attach, ironbird};
use crate::harness::dis_traffic::{ENTITY_COUNT, Exercise, free_udp_address, send_exercise};
use crate::harness::report::{Report, ReportingRun};
use crate::harness::statistics::{median_of, sum_of};
use crate::harness::table::{Targets, print_header};

const ROUNDS: usize = 5;
const DRONES: usize = 20_000;
/// Each entity is sent once a second, and ten of them leave in a second.
const EXERCISE: Exercise =
    Exercise { entity_count: ENTITY_COUNT, pdus_per_ms: 10, pdus_per_departure: Some(997) };

#[derive(Clone, Copy, Debug, PartialEq)]
enum Clients {
    Quiet,
    Hostile,
}

struct Turn {
    work_max_us: f64,
    /// The deadlines that were missed because a frame or the background work ran long.
    ran_long: f64,
    /// The share of the frames in which the simulation was not frozen.
    flown_share: f64,
    is_verified: bool,
}

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    let folder = tempfile::tempdir()?;
    print_header(
        "round | clients | messages | restores | flown | work p50 | p99 | p99.9 | max | longest part | background p99 | max | wake max | misses | verified",
    );
    let mut rounds = Vec::new();
    for round in 1..=ROUNDS {
        let quiet = measure(folder.path(), round, Clients::Quiet)?;
        let hostile = measure(folder.path(), round, Clients::Hostile)?;
        rounds.push((quiet, hostile));
    }
    println!();
    targets.at_most(
        "the longest frame over a quiet run's, median round",
        median_of(&rounds, |(quiet, hostile)| hostile.work_max_us / quiet.work_max_us),
        2.0,
    );
    targets.at_most(
        "deadlines missed by running long, median round",
        median_of(&rounds, |(_, hostile)| hostile.ran_long),
        0.0,
    );
    targets.at_most(
        "the share of frozen frames, median round",
        median_of(&rounds, |(_, hostile)| 1.0 - hostile.flown_share),
        0.1,
    );
    targets.at_most(
        "recordings that do not verify",
        sum_of(&rounds, |(_, hostile)| (!hostile.is_verified).into()),
        0.0,
    );
    Ok(())
}

/// Flies one turn, and prints a row of the table.
fn measure(folder: &Path, round: usize, clients: Clients) -> Result<Turn> {
    let address = free_udp_address()?;
    let recording = folder.join("run.mcap");
    let mut command = ironbird()?;
    command.args(["run", "--headless", "--duration", "120", "--force", "--record"]).arg(&recording);
    command.args(["--set", &format!("swarm.cloud.count={DRONES}")]);
    command.args(["--set", &format!("dis.listen={address}")]);
    command.args(["--set", "realtime.keep_awake=true"]);
    let run = ReportingRun::start(&mut command)?;

    let mut client = attach()?;
    let centre_ecef_m = client.frame()?.entities[0].position();
    client.let_go();
    let tally = Tally::default();
    let send = || send_exercise(address, centre_ecef_m, EXERCISE);
    match clients {
        Clients::Quiet => send()?,
        Clients::Hostile => hostile_clients::run_beside(client.bus(), &tally, send)?,
    };
    let report = run.stop()?;
    let is_verified = clients == Clients::Hostile
        && ironbird()?.args(["replay", "--verify"]).arg(&recording).output()?.status.success();

    let work_us = |figure: &str| report.number_or_zero(&format!("/latency_us/work/{figure}"));
    let background_us =
        |figure: &str| report.number_or_zero(&format!("/parts_us/loop.background/{figure}"));
    let flown_share = report.number_or_zero("/parts_us/loop.dynamics/count") / work_us("count");
    println!(
        "| {round} | {clients:?} | {} | {} | {:.0} % | {:.0} | {:.0} | {:.0} | {:.0} | {} | {:.0} | {:.0} | {:.0} | {} | {} |",
        tally.messages.load(Relaxed),
        tally.restores.load(Relaxed),
        100.0 * flown_share,
        work_us("p50"),
        work_us("p99"),
        work_us("p99.9"),
        work_us("max"),
        longest_part(&report),
        background_us("p99"),
        background_us("max"),
        report.number("/latency_us/wake/max")?,
        report.value("/misses/by_cause"),
        if clients == Clients::Quiet {
            ""
        } else if is_verified {
            "yes"
        } else {
            "no"
        },
    );
    Ok(Turn {
        work_max_us: work_us("max"),
        ran_long: report.number_or_zero("/misses/by_cause/ran_long"),
        flown_share,
        is_verified,
    })
}

/// The part of a frame that has once taken longest, with that time.
fn longest_part(report: &Report) -> String {
    let parts = report.value("/parts_us").as_object().into_iter().flatten();
    let in_frame = parts.filter(|(name, _)| *name != "loop.background");
    let maxima = in_frame.map(|(name, figures)| (name, figures["max"].as_f64().unwrap_or(0.0)));
    let longest = maxima.max_by(|(_, one_us), (_, other_us)| one_us.total_cmp(other_us));
    longest.map_or(String::new(), |(name, max_us)| format!("{name} {max_us:.0}"))
}
