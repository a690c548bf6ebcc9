//! Measures the loop on the default scenario, headless, beside cyclictest and a bare sleep-and-spin
//! loop. They take turns, so that a noisy minute falls on all.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::harness::bare_loop::{BareLoop, count_missed};
use crate::harness::command::{attach, ironbird, run_to_end};
use crate::harness::process::Process;
use crate::harness::report::{Report, ReportingRun};
use crate::harness::statistics::{max_of, median_of, percentile, sum_of};
use crate::harness::table::{Targets, print_spaced_header};

const ROUNDS: usize = 5;
pub(super) const ROUND_SECONDS: u64 = 10;
/// cyclictest's histogram has a bin for each microsecond up to this.
const MAX_HISTOGRAM_US: usize = 10_000;
const STRESS_OPTIONS: &str = "--cpu 0 --vm 1 --vm-bytes 256M --switch 1 --timeout 300";

/// What else the host is doing.
#[derive(Clone, Copy, PartialEq)]
enum HostLoad {
    Idle,
    /// The host is idle, but `realtime.keep_awake` keeps its processors from sleeping.
    KeptAwake,
    /// stress-ng is running.
    Stressed,
}

impl HostLoad {
    fn label(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::KeptAwake => "keep_awake",
            Self::Stressed => "stress-ng",
        }
    }
}

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    print_spaced_header(
        "load | work p50 | unpaced | p99 | wake p99 | cyclictest's | wake p99.9 | bare loop's | missed | bare loop's | spin | kept awake | % of a processor | MiB",
    );
    measure_under(HostLoad::Idle, targets)?;
    measure_under(HostLoad::KeptAwake, targets)?;
    let folder = tempfile::tempdir()?;
    let _stress = Process::start(
        Command::new("stress-ng").args(STRESS_OPTIONS.split(' ')).current_dir(&folder),
    )?;
    measure_under(HostLoad::Stressed, targets)
}

pub(super) fn run_at_10_khz(targets: &mut Targets) -> Result<()> {
    print_spaced_header(
        "kept awake | % missed | % of a processor | work p50 | p99 | wake p99 | the misses' causes",
    );
    let by_default = measure_at_10_khz(&[])?;
    let halting = measure_at_10_khz(&["--set", "realtime.keep_awake=false"])?;
    targets.at_most("% of deadlines missed at 10 kHz in 60 s", by_default.missed_percent, 0.2);
    targets.at_most("the same if the processor may halt", halting.missed_percent, 0.2);
    targets.at_most("% of a processor, if it may halt", halting.cpu_percent, 60.0);
    Ok(())
}

struct FastRun {
    missed_percent: f64,
    cpu_percent: f64,
}

/// Flies for a minute, and prints a row of the table.
fn measure_at_10_khz(options: &[&str]) -> Result<FastRun> {
    let options = [&["--set", "rate_hz=10000"], options].concat();
    let PacedRun { report, cpu_percent } = PacedRun::measure(60, &options)?;
    let deadline_count = report.number("/frames")? + report.number("/skipped")?;
    let missed_percent = 100.0 * report.number("/missed")? / deadline_count;
    let work_p50_us = report.number("/latency_us/work/p50")?;
    let work_p99_us = report.number("/latency_us/work/p99")?;
    let wake_p99_us = report.number("/latency_us/wake/p99")?;
    let kept_awake = report.value("/realtime/kept_awake");
    let causes = report.value("/misses/by_cause");
    println!(
        "| {kept_awake} | {missed_percent:.3} | {cpu_percent:.1} | {work_p50_us:.1} | {work_p99_us:.1} \
         | {wake_p99_us:.1} | {causes} |"
    );
    Ok(FastRun { missed_percent, cpu_percent })
}

/// The result of a paced run of the default scenario.
pub(super) struct PacedRun {
    pub(super) report: Report,
    /// The percentage of a processor that the backend took, without its first and last second.
    cpu_percent: f64,
}

impl PacedRun {
    pub(super) fn measure(seconds: u64, options: &[&str]) -> Result<Self> {
        let mut command = ironbird()?;
        command.args(["run", "--headless", "--duration", &seconds.to_string()]).args(options);
        let run = ReportingRun::start(&mut command)?;
        // Attaching waits until the backend has started.
        drop(attach()?);
        std::thread::sleep(Duration::from_secs(1));
        let cpu_percent = run.process.cpu_percent(seconds - 2)?;
        Ok(Self { report: run.wait()?, cpu_percent })
    }
}

fn measure_under(load: HostLoad, targets: &mut Targets) -> Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let round = Round::measure(load)?;
        round.print(load);
        rounds.push(round);
    }
    let label = load.label();
    targets.at_most(
        &format!("{label}: wake at p99.9 in µs against the bare loop's, median rounds"),
        median_of(&rounds, |round| round.wake_p999_us),
        median_of(&rounds, |round| round.bare_wake_p999_us),
    );
    targets.at_most(
        &format!("{label}: deadlines missed against the bare loop's, all rounds"),
        sum_of(&rounds, |round| round.missed),
        sum_of(&rounds, |round| round.bare_missed),
    );
    targets.at_most(
        &format!("{label}: wake at p99 over cyclictest's, worst round"),
        max_of(&rounds, |round| round.wake_p99_us / round.cyclictest_p99_us),
        0.05,
    );
    if load == HostLoad::Idle {
        let cpu_percent = median_of(&rounds, |round| round.cpu_percent);
        let work_p99_us = median_of(&rounds, |round| round.work_p99_us);
        let memory_mib = median_of(&rounds, |round| round.memory_mib);
        targets.at_most("idle: % of a processor, median round", cpu_percent, 12.0);
        targets.at_most(
            "idle: work at p50 over an unpaced frame's, worst round",
            max_of(&rounds, |round| round.work_p50_us / round.unpaced_work_p50_us),
            3.0,
        );
        targets.at_most("idle: work at p99 in µs, median round", work_p99_us, 20.0);
        targets.at_most("the backend's memory in MiB, median round", memory_mib, 64.0);
    }
    Ok(())
}

/// One turn each of Ironbird, the bare loop and cyclictest.
struct Round {
    work_p50_us: f64,
    unpaced_work_p50_us: f64,
    work_p99_us: f64,
    wake_p99_us: f64,
    cyclictest_p99_us: f64,
    wake_p999_us: f64,
    bare_wake_p999_us: f64,
    missed: f64,
    bare_missed: f64,
    spin_us: f64,
    is_kept_awake: bool,
    cpu_percent: f64,
    memory_mib: f64,
}

impl Round {
    fn measure(load: HostLoad) -> Result<Self> {
        let options: &[_] =
            if load == HostLoad::KeptAwake { &["--set=realtime.keep_awake=true"] } else { &[] };
        let PacedRun { report, cpu_percent } = PacedRun::measure(ROUND_SECONDS, options)?;
        let unpaced = ["run", "--headless", "--unpaced", "--duration", &ROUND_SECONDS.to_string()];
        let unpaced_report = ReportingRun::start(ironbird()?.args(unpaced))?.wait()?;
        let loop_cpu = report.value("/realtime/cpu").as_u64().with_context(|| {
            format!("this needs real-time priority: {}", report.value("/realtime/refusals"))
        })?;
        let bare_loop = BareLoop { seconds: ROUND_SECONDS, spin_us: 100, phase_us: 500 };
        let bare_latenesses_us = bare_loop.latenesses_us()?;
        let cyclictest_p99_us = cyclictest_p99_us(loop_cpu)?;
        Ok(Self {
            work_p50_us: report.number("/latency_us/work/p50")?,
            unpaced_work_p50_us: unpaced_report.number("/latency_us/work/p50")?,
            work_p99_us: report.number("/latency_us/work/p99")?,
            wake_p99_us: report.number("/latency_us/wake/p99")?,
            cyclictest_p99_us,
            wake_p999_us: report.number("/latency_us/wake/p99.9")?,
            bare_wake_p999_us: percentile(&bare_latenesses_us, 99.9),
            missed: report.number("/missed")?,
            bare_missed: count_missed(&bare_latenesses_us),
            spin_us: report.number("/realtime/spin_us")?,
            is_kept_awake: report.value("/realtime/kept_awake") == true,
            cpu_percent,
            memory_mib: report.number("/memory_mib")?,
        })
    }

    fn print(&self, load: HostLoad) {
        println!(
            "| {} | {:.2} | {:.2} | {:.1} | {:.2} | {:.0} | {:.1} | {:.1} | {:.0} | {:.0} | {:.0} | {} | {:.1} | {:.0} |",
            load.label(),
            self.work_p50_us,
            self.unpaced_work_p50_us,
            self.work_p99_us,
            self.wake_p99_us,
            self.cyclictest_p99_us,
            self.wake_p999_us,
            self.bare_wake_p999_us,
            self.missed,
            self.bare_missed,
            self.spin_us,
            self.is_kept_awake,
            self.cpu_percent,
            self.memory_mib,
        );
    }
}

/// Runs cyclictest at the loop's priority and on its processor. cyclictest rounds down to whole
/// microseconds, which favours it.
fn cyclictest_p99_us(cpu: u64) -> Result<f64> {
    let options = format!("-m -q -p80 -i1000 -a{cpu} -h{MAX_HISTOGRAM_US} -D{ROUND_SECONDS}");
    let output = run_to_end(Command::new("cyclictest").args(options.split(' ')))?;
    let bins = output.lines().filter(|line| !line.starts_with('#'));
    let mut counts: Vec<u64> =
        bins.filter_map(|line| line.split_whitespace().nth(1)?.parse().ok()).collect();
    let overflows = output.lines().find_map(|line| line.strip_prefix("# Histogram Overflows:"));
    counts.push(overflows.context("cyclictest printed no histogram")?.trim().parse()?);

    let wanted_count = 0.99 * counts.iter().sum::<u64>() as f64;
    let mut cumulative_count = 0;
    for (latency_us, count) in counts.iter().enumerate() {
        cumulative_count += count;
        if cumulative_count as f64 >= wanted_count {
            return Ok(latency_us as f64);
        }
    }
    Ok(counts.len() as f64)
}
