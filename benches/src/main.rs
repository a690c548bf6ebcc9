//! Measures Ironbird beside its peers, and prints the tables of `docs/performance.md`.
//! It exits 3 if a target is missed.

mod cluster;
mod dis;
mod display;
mod flight;
mod frame_loop;
mod process;
mod recording;
mod serial;
mod swarm;
mod transport;

use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

fn bus_name() -> String {
    format!("bench-{}", std::process::id())
}

/// The release build of the command, on a bus of its own.
fn ironbird() -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name("ironbird"));
    command.env("IRONBIRD_BUS", bus_name());
    Ok(command)
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("{command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// Prints a figure beside its target, and returns whether it was met.
fn judge(what: &str, figure: f64, at_most: f64) -> bool {
    let met = figure <= at_most;
    println!("- {what}: {figure:.3}, target {at_most}: {}", if met { "met" } else { "MISSED" });
    met
}

fn percentile(mut figures: Vec<f64>, percent: f64) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures.get((figures.len() as f64 * percent / 100.0) as usize).or(figures.last()).copied().unwrap_or(f64::NAN)
}

fn median(figures: Vec<f64>) -> f64 {
    percentile(figures, 50.0)
}

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let met = match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => {
            frame_loop::run()?
                & transport::run()?
                & flight::run()?
                & recording::run()?
                & serial::run()?
                & display::run()?
                & dis::run()?
                & swarm::run()? & cluster::run()? }
        ["loop"] => frame_loop::run()?,
        ["flight"] => flight::run()?,
        ["recording"] => recording::run()?,
        ["serial"] => serial::run()?,
        ["display"] => display::run()?,
        ["dis"] => dis::run()?,
        ["swarm"] => swarm::run()?,
        ["cluster"] => cluster::run()?,
        ["bus"] => transport::run()?,
        ["reader", rest @ ..] => transport::reader(rest).map(|()| true)?,
        _ => {
            anyhow::bail!(
                "give `loop`, `bus`, `flight`, `recording`, `serial`, `display`, `dis`, `swarm`, `cluster`, or nothing for all"
            )
        }
    };
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::from(3) })
}
