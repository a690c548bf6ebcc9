//! `ironbird run`: the backend.

mod displays;
mod enforcer;
mod flight;
mod monitor;
mod panics;
mod record;
mod recordings;
mod workers;

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

pub(crate) use displays::Displays;
pub(crate) use flight::Company;
use flight::fly;
use ironbird_bus::BusName;
use ironbird_engine::Restoring;
pub(crate) use monitor::Timed;
pub(crate) use record::build;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use tracing::info;
pub(crate) use workers::{finish_workers, start_workers};

use crate::arguments::{NodeArguments, RunArguments};
use crate::failure::{Failure, print};
use crate::output_file::has_extension;
use crate::scenario::{Plot, Scenario};
use crate::{Plugins, replay, report, snapshots};

pub(crate) const MONITOR_PERIOD: Duration = Duration::from_millis(20);
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(2);

static IS_TOLD_TO_END: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub(crate) fn run(
    bus: &BusName,
    arguments: &RunArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let scenario = prepare(arguments, plugins)?;
    if let Some(section) = scenario.rig.follows_the_clock.first().filter(|_| arguments.unpaced) {
        return Err(Failure::BadInput(format!(
            "[{section}] cannot fly --unpaced: JSBSim, nodes and whoever hears DIS follow the clock"
        )));
    }
    fly_and_report(bus, scenario, arguments, plugins, Company::default())
}

/// `ironbird node`: a run with no displays or devices, on a bus of its own.
pub(crate) fn node(
    hub: &BusName,
    arguments: NodeArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let NodeArguments { scenario, name, duration, overrides, report, force, enforce } = arguments;
    let built = Plot::load(&scenario, &overrides)?.on_node(&name)?.build(plugins)?;
    let bus = format!("{hub}-{name}")
        .parse()
        .map_err(|why| Failure::BadInput(format!("node `{name}` cannot name its bus: {why}")))?;
    fly_and_report(
        &bus,
        built,
        &RunArguments {
            scenario,
            headless: true,
            duration,
            overrides,
            report,
            force,
            enforce,
            ..RunArguments::default()
        },
        plugins,
        Company::default(),
    )
}

pub(crate) fn fly_and_report(
    bus: &BusName,
    scenario: Scenario,
    arguments: &RunArguments,
    plugins: &Plugins,
    company: Company,
) -> Result<(), Failure> {
    arguments.report.iter().try_for_each(|path| report::check_path(path, arguments.force))?;
    let (report, ended) = fly(bus, scenario, arguments, plugins, company)?;
    let saved: Vec<_> =
        arguments.report.iter().map(|path| report.save(path, arguments.force)).collect();
    let printed = print_unless_told_to_end(report.to_string());
    ended.and(saved.into_iter().collect::<Result<(), _>>())?;
    report.refusal(arguments.enforce).map_or(printed, |why| Err(Failure::Missed(why)))
}

/// Standard output may be a pipe that nobody reads. Once a signal has come, it gets only a moment.
fn print_unless_told_to_end(text: String) -> Result<(), Failure> {
    let (sender, printed) = mpsc::channel();
    let printer = std::thread::Builder::new().spawn(move || sender.send(print(text)));
    printer.map_err(no_thread)?;
    loop {
        let was_told = IS_TOLD_TO_END.load(Relaxed);
        match printed.recv_timeout(OUTPUT_TIMEOUT) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) if !was_told => {}
            Err(_) => return Ok(()),
        }
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().map(|file| (file.dev(), file.ino())).ok()
}

/// The scenario, at its start, at a snapshot, or at a moment of a recording.
fn prepare(arguments: &RunArguments, plugins: &Plugins) -> Result<Scenario, Failure> {
    let RunArguments { scenario: name, overrides, .. } = arguments;
    let mut scenario = if has_extension(name, "mcap") {
        let recording = replay::open(name)?;
        if arguments.record.as_deref().and_then(identity) == identity(name) {
            return Err(Failure::BadInput(
                "--record names the recording that is flown on from; give it a new file".into(),
            ));
        }
        let frame = arguments
            .from
            .map_or(Ok(recording.last_frame), |at| replay::frame_at(&recording, "--from", at))?;
        let plot =
            Plot::of_recording(name, &recording.header, arguments.rig.as_deref(), overrides)?;
        plot.remarks().iter().for_each(|remark| info!("{remark}"));
        let scenario = plot.build(plugins)?;
        let mut simulation = replay::take_over(&recording, scenario.simulation, frame)?;
        simulation.freeze(false);
        Scenario { simulation, ..scenario }
    } else if arguments.from.is_some() || arguments.rig.is_some() {
        return Err(Failure::BadInput(
            "--from and --rig are for flying on from a recording, FILE.mcap; a scenario takes a rig with --set 'include=[\"FILE\"]'".into(),
        ));
    } else {
        Plot::load(name, overrides)?.build(plugins)?
    };
    if let Some(path) = &arguments.restore {
        crate::scenario::refuse_starting_values(overrides, "snapshot")?;
        let snapshot = snapshots::read(path)?.1;
        if arguments.report.iter().any(|report| identity(report) == identity(path)) {
            return Err(Failure::BadInput(
                "--report names the snapshot that is restored; give it a new file".into(),
            ));
        }
        let restored = scenario.simulation.restore(&snapshot, Restoring::World);
        restored.map_err(|unfit| {
            snapshots::mismatch(path, &format!("{}.{}", unfit.owner, unfit.field))
        })?;
    }
    Ok(scenario)
}

/// A flag that is set when the user ends the run.
pub(crate) fn stop_on_signals() -> Result<Arc<AtomicBool>, Failure> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        for flag in [&stop, &IS_TOLD_TO_END] {
            signal_hook::flag::register(signal, Arc::clone(flag)).map_err(Failure::failed)?;
        }
    }
    Ok(stop)
}

/// A limit on the size of files is then a full disk, and does not end the process.
pub(crate) fn survive_file_size_limit() -> Result<(), Failure> {
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop).map_err(Failure::failed)
}

pub(crate) fn no_thread(why: std::io::Error) -> Failure {
    Failure::failed(format!(
        "cannot start a thread: {why}; raise the limit on tasks (ulimit -u, TasksMax) or on memory"
    ))
}
