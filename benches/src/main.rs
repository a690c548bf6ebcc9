//! Measures Ironbird beside its peers, and prints the tables of `docs/performance.md`.
//! It exits 3 if a target is missed.

mod bare;
mod cluster;
mod dis;
mod display;
mod flight;
mod frame_loop;
mod honesty;
mod killed;
mod loading;
mod process;
mod recording;
mod rig;
mod serial;
mod soak;
mod swarm;
mod terminal;
mod transport;

use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ironbird_bus::Client;
use serde_json::Value;

type Benchmark = (&'static str, fn() -> Result<bool>);
const ALL: [Benchmark; 15] = [
    ("loop", frame_loop::run),
    ("fast", frame_loop::run_fast),
    ("rig", rig::run),
    ("honesty", honesty::run),
    ("bus", transport::run),
    ("flight", flight::run),
    ("recording", recording::run),
    ("killed", killed::run),
    ("loading", loading::run),
    ("serial", serial::run),
    ("display", display::run),
    ("dis", dis::run),
    ("swarm", swarm::run),
    ("cluster", cluster::run),
    ("soak", soak::run),
];

/// The rows of the closing table that the present benchmark has made.
static JUDGED: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn bus_name() -> String {
    format!("bench-{}", std::process::id())
}

/// A client of that bus, or of the one with `suffix` after its name.
fn attach(suffix: &str) -> Result<Client> {
    Ok(Client::attach_within(
        &(bus_name() + suffix).parse().map_err(anyhow::Error::msg)?,
        Duration::from_secs(30),
    )?)
}

/// A program of the release build, on a bus of its own.
fn built(name: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name(name));
    command.env("IRONBIRD_BUS", bus_name());
    Ok(command)
}

fn ironbird() -> Result<Command> {
    built("ironbird")
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("{command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// The number at a JSON pointer.
fn figure(report: &Value, pointer: &str) -> Result<f64> {
    report
        .pointer(pointer)
        .and_then(Value::as_f64)
        .with_context(|| format!("the report has no {pointer}"))
}

fn print_header(columns: &str) {
    println!("\n| {columns} |\n|{}", " --- |".repeat(columns.split('|').count()));
}

/// Keeps a figure and its target for the closing table, and returns whether it was met.
fn judge(what: &str, figure: f64, at_most: f64) -> bool {
    let (met, short) = (figure <= at_most, |own: f64| format!("{own:.2e}").parse().unwrap_or(own));
    let row = format!(
        "{what} | {} | {} | {} |",
        short(figure),
        short(at_most),
        if met { "met" } else { "**missed**" }
    );
    JUDGED.lock().into_iter().for_each(|mut rows| rows.push(row.clone()));
    met
}

fn percentile(mut figures: Vec<f64>, percent: f64) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures
        .get((figures.len() as f64 * percent / 100.0) as usize)
        .or(figures.last())
        .copied()
        .unwrap_or(f64::NAN)
}

fn median(figures: Vec<f64>) -> f64 {
    percentile(figures, 50.0)
}

fn status(is_met: bool) -> ExitCode {
    if is_met { ExitCode::SUCCESS } else { ExitCode::from(3) }
}

/// Runs one benchmark in this process, and writes its rows of the closing table to `rows_path`.
fn run_alone(name: &str, rows_path: &str) -> Result<ExitCode> {
    let benchmark = ALL.into_iter().find(|&(known_name, _)| known_name == name);
    let (_, run) = benchmark.context("no such benchmark")?;
    let is_met = run().inspect_err(|why| eprintln!("`{name}` has failed: {why:#}"));
    let judged = JUDGED.lock().map(|rows| rows.clone()).unwrap_or_default();
    let rows: String = judged.iter().map(|row| format!("| `{name}` | {row}\n")).collect();
    std::fs::write(rows_path, rows)?;
    Ok(status(is_met.unwrap_or(false)))
}

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    match &arguments[..] {
        ["reader", rest @ ..] => return transport::reader(rest).map(|()| ExitCode::SUCCESS),
        ["alone", name, rows_path] => return run_alone(name, rows_path),
        _ => {}
    }
    let names = ALL.map(|own| own.0);
    ensure!(
        arguments.iter().all(|own| names.contains(own)),
        "give some of {}; or nothing for all",
        names.join(", ")
    );
    let (mut is_met, mut rows) = (true, String::new());
    for name in names.into_iter().filter(|name| arguments.is_empty() || arguments.contains(name)) {
        println!("\n## {name}");
        // Each has a process of its own. Otherwise the commands that it starts would inherit the
        // processors that an earlier one had kept to, and that one's peak memory.
        let rows_file = tempfile::NamedTempFile::new()?;
        let mut alone = Command::new(std::env::current_exe()?);
        is_met &= alone.args(["alone", name]).arg(rows_file.path()).status()?.success();
        rows += &std::fs::read_to_string(rows_file.path())?;
    }
    print_header("benchmark | what | figure | at most | target");
    print!("{rows}");
    Ok(status(is_met))
}
