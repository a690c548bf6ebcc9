//! Runs the programs of the release build on a bus of this process's own, and attaches to that bus.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ironbird_bus::{BusName, Client};

const ATTACH_TIMEOUT: Duration = Duration::from_secs(30);

/// Returns the name of the bus that this process's benchmark uses.
pub(crate) fn bus_name() -> String {
    format!("bench-{}", std::process::id())
}

pub(crate) fn parse_bus_name(name: &str) -> Result<BusName> {
    name.parse().map_err(anyhow::Error::msg)
}

/// Attaches to the benchmark's bus, waiting for a backend that is still starting.
pub(crate) fn attach() -> Result<Client> {
    attach_to(&bus_name())
}

/// Attaches to the named bus, waiting for a backend that is still starting.
pub(crate) fn attach_to(name: &str) -> Result<Client> {
    Ok(Client::attach_within(&parse_bus_name(name)?, ATTACH_TIMEOUT)?)
}

/// Returns a command for a program that was built beside this one, set to the benchmark's bus.
pub(crate) fn built_program(relative_path: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name(relative_path));
    command.env("IRONBIRD_BUS", bus_name());
    Ok(command)
}

/// Returns a command for `ironbird`, set to the benchmark's bus.
pub(crate) fn ironbird() -> Result<Command> {
    built_program("ironbird")
}

/// Runs a command that must succeed, and returns its standard output.
pub(crate) fn run_to_end(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("{command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
