//! Measures a step of NASA's F-16 beside one of JSBSim's, at the same rate. They take turns.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};

use crate::harness::command::{ironbird, run_to_end};
use crate::harness::statistics::median;
use crate::harness::table::{Targets, print_header};

const ROUNDS: usize = 5;
const RATE_HZ: u32 = 1000;
const IRONBIRD_FLIGHT_S: u32 = 1000;
const JSBSIM_FLIGHT_S: u32 = 120;
const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    print_header("round | Ironbird | JSBSim | times as fast");
    let mut time_ratios = Vec::new();
    for round in 1..=ROUNDS {
        let ironbird_us = ironbird_step_us()?;
        let jsbsim_us = jsbsim_step_us()?;
        println!(
            "| {round} | {ironbird_us:.2} | {jsbsim_us:.1} | {:.1} |",
            jsbsim_us / ironbird_us
        );
        time_ratios.push(ironbird_us / jsbsim_us);
    }
    println!();
    targets.at_most("a step's time over JSBSim's, median round", median(&time_ratios), 0.1);
    Ok(())
}

/// Times the whole command, with its loading and its trim, and divides by its frames.
fn ironbird_step_us() -> Result<f64> {
    let scenario = format!("{REPOSITORY}/tests/nasa/case-13p4.toml");
    let mut command = ironbird()?;
    command.args(["run", &scenario, "--headless", "--unpaced"]);
    command.args(["--duration", &IRONBIRD_FLIGHT_S.to_string()]);
    command.args(["--set", &format!("rate_hz={RATE_HZ}")]);
    let began = Instant::now();
    run_to_end(&mut command)?;
    Ok(began.elapsed().as_secs_f64() * 1e6 / f64::from(IRONBIRD_FLIGHT_S * RATE_HZ))
}

/// Runs the script that times JSBSim's steps alone, without its loading and its trim.
fn jsbsim_step_us() -> Result<f64> {
    let step_s = 1.0 / f64::from(RATE_HZ);
    let step_count = JSBSIM_FLIGHT_S * RATE_HZ;
    let mut python = Command::new(std::env::var("BENCH_PYTHON").context("run scripts/bench")?);
    python.arg(format!("{REPOSITORY}/benches/jsbsim_f16.py"));
    python.args([step_s.to_string(), step_count.to_string()]);
    let output = run_to_end(&mut python)?;
    Ok(output.lines().last().context("it printed nothing")?.parse()?)
}
