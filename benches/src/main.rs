//! Measures Ironbird beside its peers, and prints the tables of `docs/performance.md`.
//!
//! The benchmarks are in [`suite`], and what they share is in [`harness`]. The exit status is 3 if
//! a target is missed.

mod harness;
mod suite;

use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use crate::harness::table::{Targets, print_spaced_header};
use crate::suite::{BENCHMARKS, transport};

const TARGET_MISSED: u8 = 3;
/// With this first argument, the program runs one benchmark on behalf of its parent process.
const ALONE_COMMAND: &str = "alone";

fn main() -> Result<ExitCode> {
    let owned_arguments: Vec<_> = std::env::args().skip(1).collect();
    let arguments: Vec<_> = owned_arguments.iter().map(String::as_str).collect();
    match &arguments[..] {
        [transport::READER_COMMAND, reader_arguments @ ..] => {
            transport::run_reader(reader_arguments)?;
            Ok(ExitCode::SUCCESS)
        }
        [ALONE_COMMAND, name, rows_path] => run_alone(name, rows_path),
        chosen_names => run_chosen(chosen_names),
    }
}

/// Runs the named benchmarks, or all if none is named, and then prints the table of targets.
fn run_chosen(chosen_names: &[&str]) -> Result<ExitCode> {
    let names = BENCHMARKS.map(|benchmark| benchmark.name);
    ensure!(
        chosen_names.iter().all(|chosen| names.contains(chosen)),
        "give some of {}; or nothing for all",
        names.join(", ")
    );
    let mut are_all_met = true;
    let mut rows = String::new();
    for name in names {
        if !chosen_names.is_empty() && !chosen_names.contains(&name) {
            continue;
        }
        println!("\n## {name}");
        // Each benchmark has a process of its own. Otherwise the commands that it starts would
        // inherit an earlier benchmark's processor affinity and peak memory.
        let rows_file = tempfile::NamedTempFile::new()?;
        let mut child = Command::new(std::env::current_exe()?);
        child.args([ALONE_COMMAND, name]).arg(rows_file.path());
        are_all_met &= child.status()?.success();
        rows += &std::fs::read_to_string(rows_file.path())?;
    }
    print_spaced_header("benchmark | what | figure | at most | target");
    print!("{rows}");
    Ok(exit_code(are_all_met))
}

/// Runs one benchmark in this process, and writes its rows of the table of targets to `rows_path`.
fn run_alone(name: &str, rows_path: &str) -> Result<ExitCode> {
    let benchmark =
        BENCHMARKS.iter().find(|benchmark| benchmark.name == name).context("no such benchmark")?;
    let mut targets = Targets::default();
    let result = (benchmark.run)(&mut targets);
    if let Err(why) = &result {
        eprintln!("`{name}` has failed: {why:#}");
    }
    std::fs::write(rows_path, targets.table_rows(name))?;
    Ok(exit_code(result.is_ok() && targets.are_all_met()))
}

fn exit_code(are_all_met: bool) -> ExitCode {
    if are_all_met { ExitCode::SUCCESS } else { ExitCode::from(TARGET_MISSED) }
}
