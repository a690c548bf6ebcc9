//! The commands `ironbird run` and `ironbird node`, which are the backend of a bus.
//!
//! A run has three phases. [`start`] makes the bus and starts the threads and the displays.
//! [`supervise`] does on the main thread all that the loop must not, such as logging and judging. And
//! [`finish`] stops everything and gathers the report.

mod enforcer;
mod event_log;
mod finish;
mod monitor;
mod panics;
mod prepare;
mod recording_control;
mod recording_file;
mod running;
mod start;
mod supervise;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use ironbird_bus::BusName;
pub(crate) use monitor::{OwnedSample, SUPERVISION_PERIOD};
pub(crate) use start::RunOptions;

use crate::arguments::{NodeArguments, RunArguments};
use crate::failure::Failure;
use crate::plugins::Plugins;
use crate::process::{self, spawn_failure};
use crate::report;
use crate::scenario::{ParsedScenario, Scenario};
use crate::terminal::print;

/// After a signal, standard output has this long to take the report.
const PRINT_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) fn run(
    bus: &BusName,
    arguments: &RunArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let scenario = prepare::load_scenario(arguments, plugins)?;
    if arguments.unpaced
        && let Some(section) = scenario.rig.paced_sections.first()
    {
        return Err(Failure::BadInput(format!(
            "[{section}] cannot fly --unpaced, because JSBSim, nodes and the peers of an exercise follow the clock; leave out --unpaced or that section"
        )));
    }
    fly(bus, scenario, arguments, plugins, RunOptions::default())
}

/// A node is a run with no displays or devices, on a bus of its own.
pub(crate) fn node(
    hub_bus: &BusName,
    arguments: NodeArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let name = &arguments.name;
    let mut parsed = ParsedScenario::open(&arguments.scenario, &arguments.overrides)?;
    parsed.simulation.become_node(name)?;
    let scenario = parsed.load(plugins)?;
    let bus = format!("{hub_bus}-{name}")
        .parse()
        .map_err(|why| Failure::BadInput(format!("node `{name}` cannot name its bus: {why}")))?;
    let run_arguments = RunArguments {
        scenario: arguments.scenario,
        headless: true,
        duration: arguments.duration,
        overrides: arguments.overrides,
        report: arguments.report,
        force: arguments.force,
        enforce: arguments.enforce,
        ..RunArguments::default()
    };
    fly(&bus, scenario, &run_arguments, plugins, RunOptions::default())
}

/// Flies a scenario until it ends or is ended, and then saves and prints its report.
pub(crate) fn fly(
    bus: &BusName,
    scenario: Scenario,
    arguments: &RunArguments,
    plugins: &Plugins,
    options: RunOptions,
) -> Result<(), Failure> {
    for path in &arguments.report {
        report::check_path(path, arguments.force)?;
    }

    let mut run = start::start(bus, scenario, arguments, plugins, options)?;
    supervise::supervise(&mut run, arguments);
    let finish::Finished { report, mut failure } = finish::finish(run, arguments)?;

    // Every copy of the report is attempted, whatever has failed before it.
    for path in &arguments.report {
        failure = failure.or(report.save(path, arguments.force).err());
    }
    let printed = print_unless_signalled(report.to_string());
    if let Some(failure) = failure {
        return Err(failure);
    }
    if let Some(reason) = report.binding_failure(arguments.enforce) {
        return Err(Failure::Missed(reason));
    }
    printed
}

/// Standard output may be a pipe that nobody reads, which must not keep a signal from ending the process.
fn print_unless_signalled(text: String) -> Result<(), Failure> {
    let (sender, printed) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(print(text))).map_err(spawn_failure)?;
    loop {
        let was_signalled = process::was_signalled();
        match printed.recv_timeout(PRINT_TIMEOUT) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) if !was_signalled => {}
            Err(_) => return Ok(()),
        }
    }
}
