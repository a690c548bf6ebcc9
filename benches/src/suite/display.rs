//! Measures a channel that renders in software under Xvfb, beside glxgears in a window of the same
//! size. It also measures the swap barrier of three channels.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use ironbird_bus::monotonic_ns;
use rustix::process::Signal;

use crate::harness::channel::{Channel, Swap, WARM_UP, intervals_ms, mean_fps};
use crate::harness::command::attach;
use crate::harness::process::start_backend;
use crate::harness::report::{Report, report_file};
use crate::harness::statistics::{median, median_of};
use crate::harness::table::{Targets, print_header};
use crate::harness::xvfb::Xvfb;

const ROUNDS: usize = 5;
const SET_TIMEOUT: Duration = Duration::from_secs(5);
const INPUT_COUNT: u32 = 500;
const INPUT_PERIOD: Duration = Duration::from_millis(19);
/// The pause that a stopped channel causes is looked for among this many intervals.
const PAUSE_SEARCH_INTERVALS: usize = 3;

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    let xvfb = Xvfb::start()?;
    print_header(
        "round | keep_awake | rendered frames a second | p99 between them, ms | glxgears | ratio | input to swap p50, ms | p99 | MiB | deadlines missed | budget",
    );
    let mut rounds = Vec::new();
    for round in 1..=ROUNDS {
        // The table shows both settings, and the targets hold for the second.
        measure_channel(&xvfb, round, KeepAwake(false))?;
        rounds.push(measure_channel(&xvfb, round, KeepAwake(true))?);
    }
    let pause_frames = measure_swap_barrier(&xvfb)?;

    let fps = median_of(&rounds, |round| round.fps);
    let input_to_swap_ms = median_of(&rounds, |round| round.input_to_swap_p50_ms);
    let memory_mib = median_of(&rounds, |round| round.memory_mib);
    let missed_budget = median_of(&rounds, |round| round.missed_budget.into());
    targets.at_most("ms for each rendered frame, median round", 1000.0 / fps, 25.0);
    targets.at_most("input to swap at p50 in ms, median round", input_to_swap_ms, 40.0);
    targets.at_most("a channel's memory in MiB, median round", memory_mib, 400.0);
    targets.at_most("whether the median round missed the budget", missed_budget, 0.0);
    targets.at_most(
        "rendered frames until a stopped channel is dropped, median",
        pause_frames,
        3.0,
    );
    Ok(())
}

/// The value of the scenario's key `realtime.keep_awake`.
struct KeepAwake(bool);

struct Round {
    fps: f64,
    input_to_swap_p50_ms: f64,
    /// The memory of the channel's process.
    memory_mib: f64,
    missed_budget: bool,
}

/// Moves the stick while one channel draws, and prints a row of the table.
fn measure_channel(xvfb: &Xvfb, round: usize, KeepAwake(keep_awake): KeepAwake) -> Result<Round> {
    let report_file = report_file()?;
    let setting = format!("realtime.keep_awake={keep_awake}");
    let backend =
        start_backend(&["--set", &setting, "--report", &report_file.path().to_string_lossy()])?;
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
    let mut intervals_ms = intervals_ms(&channel.close(began_ns));
    drop(backend);

    intervals_ms.sort_by(f64::total_cmp);
    let fps = mean_fps(&intervals_ms);
    let interval_p99_ms =
        intervals_ms.get(intervals_ms.len() * 99 / 100).context("nothing was drawn")?;
    let report = Report::read(report_file.path())?;
    let glxgears_fps = xvfb.glxgears_fps()?;
    let ratio = fps / glxgears_fps;
    let input_p50_ms = report.number("/latency_us/input_to_display/p50")? / 1000.0;
    let input_p99_ms = report.number("/latency_us/input_to_display/p99")? / 1000.0;
    let missed = report.number("/missed")?;
    let budget = report.budget_word();
    println!(
        "| {round} | {keep_awake} | {fps:.1} | {interval_p99_ms:.0} | {glxgears_fps:.0} \
         | {ratio:.2} | {input_p50_ms:.1} | {input_p99_ms:.1} | {memory_mib:.0} | {missed} \
         | {budget} |"
    );
    Ok(Round {
        fps,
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
