//! The default scenario, headless, beside cyclictest and a bare sleep-and-spin loop. They take
//! turns, so that a noisy minute falls on all.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::process::{Reporting, Running};
use crate::{attach, bare, figure, ironbird, judge, median, output, percentile, print_header};

const ROUNDS: usize = 5;
const SECONDS: u64 = 10;

/// Of a paced run of the default scenario, with the share of a processor that it took.
fn measured_run(seconds: u64, options: &[&str]) -> Result<(Value, f64)> {
    let run = Reporting::start(
        ironbird()?.args(["run", "--headless", "--duration", &seconds.to_string()]).args(options),
    )?;
    drop(attach("")?);
    std::thread::sleep(std::time::Duration::from_secs(1));
    let cpu_percent = run.process.cpu_percent(seconds - 2)?;
    Ok((run.wait()?, cpu_percent))
}

pub(crate) fn ironbird_report(options: &[&str]) -> Result<Value> {
    Ok(measured_run(SECONDS, options)?.0)
}

/// p99 and p99.9 at the loop's priority and on its processor. cyclictest rounds down to whole
/// microseconds, which favours it.
fn cyclictest_us(cpu: &Value) -> Result<[f64; 2]> {
    const LARGEST_US: usize = 10_000;
    let options = format!("-m -q -p80 -i1000 -a{cpu} -h{LARGEST_US} -D{SECONDS}");
    let text = output(Command::new("cyclictest").args(options.split(' ')))?;
    let counts = text.lines().filter(|line| !line.starts_with('#'));
    let mut counts: Vec<u64> =
        counts.filter_map(|line| line.split_whitespace().nth(1)?.parse().ok()).collect();
    let overflows = text.lines().find_map(|line| line.strip_prefix("# Histogram Overflows:"));
    counts.push(overflows.context("cyclictest printed no histogram")?.trim().parse()?);
    let total: u64 = counts.iter().sum();
    Ok([0.99, 0.999].map(|share| {
        let mut below = 0;
        let short = counts.iter().take_while(|&&count| {
            below += count;
            (below as f64) < share * total as f64
        });
        short.count() as f64
    }))
}

/// Prints its row, and gives the same figures.
fn round(load: &str) -> Result<[f64; 11]> {
    let awake = format!("--set=realtime.keep_awake={}", load == "keep_awake");
    let (report, cpu_percent) = measured_run(SECONDS, &[&awake])?;
    let cpu = &report["realtime"]["cpu"];
    ensure!(cpu.is_u64(), "this needs real-time priority: {}", report["realtime"]["refusals"]);
    let (late_us, [cyclic_p99, _]) = (bare::latenesses_us(SECONDS, 100, 500)?, cyclictest_us(cpu)?);
    let own = |pointer| figure(&report, pointer);
    let figures = [
        own("/latency_us/work/p50")?,
        own("/latency_us/work/p99")?,
        own("/latency_us/wake/p99")?,
        cyclic_p99,
        own("/latency_us/wake/p99.9")?,
        percentile(late_us.clone(), 99.9),
        own("/missed")?,
        bare::missed(&late_us),
        own("/realtime/spin_us")?,
        cpu_percent,
        own("/memory_mib")?,
    ];
    let cells = figures
        .iter()
        .zip([1, 1, 2, 0, 1, 1, 0, 0, 0, 1, 0])
        .map(|(own, places)| format!("{own:.places$}"));
    println!("| {load} | {} |", cells.collect::<Vec<_>>().join(" | "));
    Ok(figures)
}

fn under(load: &str) -> Result<bool> {
    let rounds = (0..ROUNDS).map(|_| round(load)).collect::<Result<Vec<_>>>()?;
    let middle = |of: fn(&[f64; 11]) -> f64| median(rounds.iter().map(of).collect());
    let [missed, bare_missed] = [6, 7].map(|column| rounds.iter().map(|own| own[column]).sum());
    let is_tail_met = judge(
        &format!("{load}: wake at p99.9 in µs against the bare loop's, median rounds"),
        middle(|own| own[4]),
        middle(|own| own[5]),
    ) & judge(
        &format!("{load}: deadlines missed against the bare loop's, all rounds"),
        missed,
        bare_missed,
    ) & judge(
        &format!("{load}: wake at p99 over cyclictest's, median round"),
        middle(|own| own[2] / own[3]),
        0.1,
    );
    Ok(is_tail_met
        & (load != "idle"
            || judge("idle: % of a processor, median round", middle(|own| own[9]), 15.0)
                & judge("idle: work at p99 in µs, median round", middle(|own| own[1]), 20.0)
                & judge("the backend's memory in MiB, median round", middle(|own| own[10]), 64.0)))
}

pub(crate) fn run() -> Result<bool> {
    print_header(
        "load | work p50 | p99 | wake p99 | cyclictest's | wake p99.9 | bare loop's | missed | bare loop's | spin | % of a processor | MiB",
    );
    let is_met = under("idle")? & under("keep_awake")?;
    let folder = tempfile::tempdir()?;
    let options = "--cpu 0 --vm 1 --vm-bytes 256M --switch 1 --timeout 300";
    let _load =
        Running::start(Command::new("stress-ng").args(options.split(' ')).current_dir(&folder))?;
    Ok(is_met & under("stress-ng")?)
}

/// At 10 kHz.
pub(crate) fn run_fast() -> Result<bool> {
    print_header("% missed | % of a processor | work p50 | p99 | wake p99 | the misses' causes");
    let (report, cpu_percent) = measured_run(60, &["--set", "rate_hz=10000"])?;
    let own = |pointer| figure(&report, pointer);
    let missed_percent = 100.0 * own("/missed")? / (own("/frames")? + own("/skipped")?);
    let [p50, p99, wake] =
        [own("/latency_us/work/p50")?, own("/latency_us/work/p99")?, own("/latency_us/wake/p99")?];
    println!(
        "| {missed_percent:.3} | {cpu_percent:.1} | {p50:.1} | {p99:.1} | {wake:.1} | {} |",
        report["misses"]["by_cause"]
    );
    Ok(judge("% of deadlines missed at 10 kHz in 60 s", missed_percent, 0.2)
        & judge("% of a processor at 10 kHz", cpu_percent, 60.0))
}
