//! Measures a channel that renders in software under Xvfb, beside glxgears in a window of the same
//! size. It does so again on a host that is made slow, and measures the swap barrier of three channels.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use ironbird_bus::monotonic_ns;
use rustix::process::Signal;

use crate::harness::channel::{Channel, Swap, WARM_UP, intervals_ms, mean_fps};
use crate::harness::command::attach;
use crate::harness::process::{Process, start_backend};
use crate::harness::report::{Report, report_file};
use crate::harness::statistics::{median, median_of};
use crate::harness::table::{Targets, print_header};
use crate::harness::xvfb::Xvfb;

const ROUNDS: usize = 5;
const SET_TIMEOUT: Duration = Duration::from_secs(5);
/// On the slow host, glxgears draws about this many frames a second.
const SLOW_GLXGEARS_FPS: f64 = 140.0;
const MAX_BUSY_PROGRAMS: usize = 16;
const INPUT_COUNT: u32 = 500;
const INPUT_PERIOD: Duration = Duration::from_millis(19);
/// The pause that a stopped channel causes is looked for among this many intervals.
const PAUSE_SEARCH_INTERVALS: usize = 3;

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    let xvfb = Xvfb::start()?;
    print_header(
        "round | host | resolution | rendered frames a second | ms for each | glxgears | ratio | input to swap p50, ms | p99 | MiB | deadlines missed | budget",
    );
    let mut rounds = Vec::new();
    for round in 1..=ROUNDS {
        rounds.push(measure_channel(&xvfb, round, Host::Idle)?);
    }
    let load = slow_down_host(&xvfb)?;
    let mut slow_rounds = Vec::new();
    for round in 1..=ROUNDS {
        slow_rounds.push(measure_channel(&xvfb, round, Host::Slow)?);
    }
    drop(load);
    let pause_frames = measure_swap_barrier(&xvfb)?;

    targets.at_most(
        "a rendered frame's time at native resolution over glxgears', median round",
        median_of(&rounds, |round| 1.0 / round.ratio),
        5.0,
    );
    targets.at_most(
        "a channel's memory in MiB, median round",
        median_of(&rounds, |round| round.memory_mib),
        400.0,
    );
    for (host, rounds, min_fps, max_delay_ms) in
        [("idle", &rounds, 40.0, 40.0), ("slow", &slow_rounds, 30.0, 50.0)]
    {
        let fps = median_of(rounds, |round| round.fps);
        let delay_ms = median_of(rounds, |round| round.input_to_swap_p50_ms);
        let missed_budget = median_of(rounds, |round| round.missed_budget.into());
        targets.at_most(
            &format!("{host}: ms between swaps, median round"),
            1000.0 / fps,
            1000.0 / min_fps,
        );
        targets.at_most(
            &format!("{host}: input to swap at p50 in ms, median round"),
            delay_ms,
            max_delay_ms,
        );
        targets.at_most(
            &format!("{host}: whether the median round missed the budget"),
            missed_budget,
            0.0,
        );
    }
    targets.at_most(
        "rendered frames until a stopped channel is dropped, median",
        pause_frames,
        3.0,
    );
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Host {
    /// Nothing else runs, and the channel is held to its native resolution.
    Idle,
    /// Other programs slow the host down, and the channel has its defaults.
    Slow,
}

/// Starts busy programs, a pair at a time, until glxgears is about as slow as it should be.
fn slow_down_host(xvfb: &Xvfb) -> Result<Vec<Process>> {
    let mut load = Vec::new();
    while load.len() < MAX_BUSY_PROGRAMS && xvfb.glxgears_fps()? > 1.1 * SLOW_GLXGEARS_FPS {
        for cpu in ["0", "1"] {
            let mut command = Command::new("taskset");
            command.args(["-c", cpu, "timeout", "300", "sh", "-c", "while :; do :; done"]);
            load.push(Process::start(&mut command)?);
        }
    }
    Ok(load)
}

struct Round {
    fps: f64,
    /// The rate at which the channel would draw if it did not wait for the monitor, over glxgears' rate.
    ratio: f64,
    input_to_swap_p50_ms: f64,
    /// The memory of the channel's process.
    memory_mib: f64,
    missed_budget: bool,
}

/// Moves the stick while one channel draws, and prints a row of the table.
fn measure_channel(xvfb: &Xvfb, round: usize, host: Host) -> Result<Round> {
    let report_file = report_file()?;
    let report_path = report_file.path().to_string_lossy();
    let mut options = vec!["--report", &report_path];
    if host == Host::Idle {
        options.extend(["--set", "channel.front.resolution=1"]);
    }
    let backend = start_backend(&options)?;
    let client = attach()?;
    let channel = Channel::open(xvfb, "front")?;
    sleep(WARM_UP);

    let began_ns = monotonic_ns();
    for step in 0..INPUT_COUNT {
        let roll = 0.15 * (f64::from(step) / 50.0).cos();
        client.set("ownship.controls.roll", roll, SET_TIMEOUT)?;
        sleep(INPUT_PERIOD);
    }
    let memory_mib = channel.process.memory_mib()?;
    let swaps = channel.close(began_ns);
    drop(backend);

    let fps = mean_fps(&intervals_ms(&swaps));
    let duration_ms = median_of(&swaps, |swap| swap.duration_ms);
    let resolution = median_of(&swaps, |swap| swap.resolution);
    let report = Report::read(report_file.path())?;
    let glxgears_fps = xvfb.glxgears_fps()?;
    let ratio = 1000.0 / duration_ms / glxgears_fps;
    let input_p50_ms = report.number("/latency_us/input_to_display/p50")? / 1000.0;
    let input_p99_ms = report.number("/latency_us/input_to_display/p99")? / 1000.0;
    let missed = report.number("/missed")?;
    let budget = report.budget_word();
    println!(
        "| {round} | {host:?} | {resolution:.2} | {fps:.1} | {duration_ms:.1} | {glxgears_fps:.0} \
         | {ratio:.2} | {input_p50_ms:.1} | {input_p99_ms:.1} | {memory_mib:.0} | {missed} \
         | {budget} |"
    );
    Ok(Round {
        fps,
        ratio,
        input_to_swap_p50_ms: input_p50_ms,
        memory_mib,
        missed_budget: !report.held_budget(),
    })
}

/// Stops one of three channels several times. Returns the median of how long another then pauses,
/// in units of its usual time between swaps.
fn measure_swap_barrier(xvfb: &Xvfb) -> Result<f64> {
    let _backend = start_backend(&["three-screens"])?;
    let left = Channel::open(xvfb, "left")?;
    let front = Channel::open(xvfb, "front")?;
    let right = Channel::open(xvfb, "right")?;
    sleep(3 * WARM_UP);
    let began_ns = monotonic_ns();
    sleep(WARM_UP);
    let mut stop_times_ms = Vec::new();
    for _ in 0..ROUNDS {
        stop_times_ms.push(monotonic_ns() as f64 / 1e6);
        right.process.signal(Signal::STOP)?;
        sleep(Duration::from_secs(1));
        right.process.signal(Signal::CONT)?;
        sleep(Duration::from_secs(1));
    }
    let left_swaps = left.close(began_ns);
    let front_swaps = front.close(began_ns);
    let right_swaps = right.close(began_ns);

    let steady_swaps: Vec<_> =
        front_swaps.iter().filter(|swap| swap.time_ms() < stop_times_ms[0]).copied().collect();
    let period_ms = median(&intervals_ms(&steady_swaps));
    let channels = [&left_swaps[..], &front_swaps, &right_swaps];
    let spreads_ms: Vec<_> =
        steady_swaps.iter().filter_map(|swap| spread_ms(swap, &channels)).collect();
    let pauses: Vec<_> = stop_times_ms
        .iter()
        .map(|&stop_ms| longest_pause_ms(&front_swaps, stop_ms) / period_ms)
        .collect();
    println!(
        "\nThree screens: {:.0} rendered frames a second; {} of {} were of one frame on all three, with swaps {:.1} ms \
         apart at the median. Longest pause, in rendered frames, when one is stopped: {pauses:.1?}\n",
        1000.0 / period_ms,
        spreads_ms.len(),
        steady_swaps.len(),
        median(&spreads_ms),
    );
    Ok(median(&pauses))
}

/// Returns the time from the first to the last of the channels' swaps that show the same simulation
/// frame as `swap`. Returns `None` unless every channel showed that frame.
fn spread_ms(swap: &Swap, channels: &[&[Swap]]) -> Option<f64> {
    let mut first_ms = f64::INFINITY;
    let mut last_ms = f64::NEG_INFINITY;
    for swaps in channels {
        let time_ms = swaps.iter().find(|other| other.frame == swap.frame)?.time_ms();
        first_ms = first_ms.min(time_ms);
        last_ms = last_ms.max(time_ms);
    }
    Some(last_ms - first_ms)
}

/// Returns the longest of the first few intervals between swaps, from the last swap before
/// `stop_ms`.
fn longest_pause_ms(swaps: &[Swap], stop_ms: f64) -> f64 {
    let last_before_stop = swaps.iter().rposition(|swap| swap.time_ms() < stop_ms).unwrap_or(0);
    intervals_ms(&swaps[last_before_stop..])
        .into_iter()
        .take(PAUSE_SEARCH_INTERVALS)
        .fold(0.0, f64::max)
}
