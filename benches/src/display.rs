//! A channel in software under Xvfb, beside glxgears in a window of the same size; and the swap barrier.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::thread::{self, JoinHandle, sleep};
use std::time::Duration;

use anyhow::{Context, Result};
use ironbird_bus::monotonic_ns;
use rustix::process::Signal;
use serde_json::Value;

use crate::process::{Running, backend, held_its_budget, read_report};
use crate::{attach, ironbird, judge, median};

const ROUNDS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(5);
/// For the shaders and the ground.
pub(crate) const WARM_UP: Duration = Duration::from_secs(5);
const INPUTS: u32 = 500;
const INPUT_PERIOD: Duration = Duration::from_millis(19);

pub(crate) struct Channel(Running, JoinHandle<Vec<Value>>);

impl Channel {
    pub(crate) fn open(screen: &str, name: &str) -> Result<Self> {
        let mut command = ironbird()?;
        command.args(["display", "--log", "--channel", name]).env("DISPLAY", screen);
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().context("no output")?).lines();
        let read = || lines.filter_map(|line| serde_json::from_str(&line.ok()?).ok()).collect();
        Ok(Self(Running(child), thread::spawn(read)))
    }

    /// The pictures that it swapped after this time.
    pub(crate) fn close(self, since_ns: u64) -> Vec<Value> {
        drop(self.0);
        let mut pictures = self.1.join().unwrap_or_default();
        pictures.retain(|picture| picture["swapped_ns"].as_u64() > Some(since_ns));
        pictures
    }
}

fn swapped_ms(picture: &Value) -> f64 {
    picture["swapped_ns"].as_f64().unwrap_or(f64::NAN) / 1e6
}

pub(crate) fn intervals_ms(pictures: &[Value]) -> Vec<f64> {
    pictures.windows(2).map(|pair| swapped_ms(&pair[1]) - swapped_ms(&pair[0])).collect()
}

pub(crate) fn gears_fps(screen: &str) -> Result<f64> {
    let mut command = Command::new("glxgears");
    command.args(["-geometry", "1280x720"]).env("DISPLAY", screen);
    let mut gears = Running(command.stdout(Stdio::piped()).spawn().context("glxgears")?);
    let lines = BufReader::new(gears.0.stdout.take().context("no output")?).lines();
    let rate = |line: String| line.strip_suffix(" FPS")?.rsplit(' ').next()?.parse().ok();
    lines.map_while(Result::ok).find_map(rate).context("glxgears printed no rate")
}

/// Its rate, the median from input to swap, its memory, and whether the loop missed its budget.
fn one_channel(screen: &str, round: usize, keep_awake: bool) -> Result<[f64; 4]> {
    let report = tempfile::Builder::new().suffix(".json").tempfile()?;
    let setting = format!("realtime.keep_awake={keep_awake}");
    let backend = backend(&["--set", &setting, "--report", &report.path().to_string_lossy()])?;
    let client = attach("")?;
    let channel = Channel::open(screen, "front")?;
    sleep(WARM_UP);
    let began_ns = monotonic_ns();
    for step in 0..INPUTS {
        client.set("ownship.controls.roll", 0.15 * (f64::from(step) / 50.0).cos(), PATIENCE)?;
        sleep(INPUT_PERIOD);
    }
    let mib = channel.0.memory_mib()?;
    let mut intervals_ms = intervals_ms(&channel.close(began_ns));
    drop(backend);
    intervals_ms.sort_by(f64::total_cmp);
    let fps = 1000.0 * intervals_ms.len() as f64 / intervals_ms.iter().sum::<f64>();
    let slow_ms = intervals_ms.get(intervals_ms.len() * 99 / 100).context("nothing was drawn")?;
    let (report, peer) = (read_report(report.path())?, gears_fps(screen)?);
    let figure = |path| report.pointer(path).and_then(Value::as_f64).context(path);
    let [p50, p99] =
        [figure("/latency_us/input_to_display/p50")?, figure("/latency_us/input_to_display/p99")?]
            .map(|us| us / 1000.0);
    let (missed, held) = (figure("/missed")?, held_its_budget(&report));
    println!(
        "| {round} | {keep_awake} | {fps:.1} | {slow_ms:.0} | {peer:.0} | {:.2} | {p50:.1} | {p99:.1} | {mib:.0} | {missed} | {} |",
        fps / peer,
        if held { "held" } else { "missed" }
    );
    Ok([fps, p50, mib, f64::from(!held)])
}

/// How long the others wait when one of three stops, in the times between their pictures before.
fn barrier(screen: &str) -> Result<f64> {
    let _backend = backend(&["three-screens"])?;
    let [left, front, right] = ["left", "front", "right"].map(|name| Channel::open(screen, name));
    let (left, front, right) = (left?, front?, right?);
    sleep(3 * WARM_UP);
    let began_ns = monotonic_ns();
    sleep(WARM_UP);
    let mut stops_ms = vec![];
    for _ in 0..ROUNDS {
        stops_ms.push(monotonic_ns() as f64 / 1e6);
        right.0.signal(Signal::STOP)?;
        sleep(Duration::from_secs(1));
        right.0.signal(Signal::CONT)?;
        sleep(Duration::from_secs(1));
    }
    let all = [left, front, right].map(|channel| channel.close(began_ns));
    let steady: Vec<_> =
        all[1].iter().filter(|own| swapped_ms(own) < stops_ms[0]).cloned().collect();
    let spread_ms = |picture: &Value| {
        let same = all
            .iter()
            .map(|own| Some(swapped_ms(own.iter().find(|own| own["frame"] == picture["frame"])?)));
        let times: Vec<_> = same.collect::<Option<_>>()?;
        Some(times.iter().copied().reduce(f64::max)? - times.iter().copied().reduce(f64::min)?)
    };
    let (spreads_ms, period_ms): (Vec<_>, _) =
        (steady.iter().filter_map(spread_ms).collect(), median(intervals_ms(&steady)));
    let wait = |&stop_ms: &f64| {
        let first = all[1].iter().rposition(|own| swapped_ms(own) < stop_ms).unwrap_or(0);
        intervals_ms(&all[1][first..]).into_iter().take(3).fold(0.0, f64::max) / period_ms
    };
    let waits: Vec<_> = stops_ms.iter().map(wait).collect();
    println!(
        "\nThree screens: {:.0} pictures a second; {} of {} were of one frame on all three, with swaps {:.1} ms \
         apart at the median. Longest pause, in pictures, when one is stopped: {waits:.1?}\n",
        1000.0 / period_ms,
        spreads_ms.len(),
        steady.len(),
        median(spreads_ms.clone()),
    );
    Ok(median(waits))
}

/// With the name of its screen.
pub(crate) fn xvfb() -> Result<(Running, String)> {
    xvfb_with(&[])
}

pub(crate) fn xvfb_with(options: &[&str]) -> Result<(Running, String)> {
    let mut command = Command::new("Xvfb");
    command
        .args("-displayfd 1 -screen 0 1920x1080x24 -nolisten tcp -noreset".split(' '))
        .args(options);
    let (mut server, mut number) =
        (Running(command.stdout(Stdio::piped()).spawn()?), String::new());
    BufReader::new(server.0.stdout.as_mut().context("no output")?.take(16))
        .read_line(&mut number)?;
    Ok((server, format!(":{}", number.trim())))
}

pub(crate) fn run() -> Result<bool> {
    let (_server, screen) = xvfb()?;
    println!(
        "| round | keep_awake | pictures a second | p99 between them, ms | glxgears | ratio | input to swap p50, ms | p99 | MiB | deadlines missed | budget |\n|{}",
        " --- |".repeat(11)
    );
    let both =
        |round| one_channel(&screen, round, false).and_then(|_| one_channel(&screen, round, true));
    let rounds = (1..=ROUNDS).map(both).collect::<Result<Vec<_>>>()?;
    let [fps, p50, mib, missed] =
        [0, 1, 2, 3].map(|column| median(rounds.iter().map(|round| round[column]).collect()));
    let pause = barrier(&screen)?;
    Ok(judge("ms for each picture, median round", 1000.0 / fps, 25.0)
        & judge("input to swap at p50 in ms, median round", p50, 40.0)
        & judge("a channel's memory in MiB, median round", mib, 400.0)
        & judge("whether the median round missed the budget", missed, 0.0)
        & judge("pictures until a stopped channel is dropped, median", pause, 3.0))
}
