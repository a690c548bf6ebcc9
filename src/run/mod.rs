//! `ironbird run`: the backend.

mod displays;
mod enforcer;
mod flight;
mod monitor;
mod record;
mod taper;
mod workers;

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub(crate) use displays::Displays;
pub(crate) use flight::{Company, fly};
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

pub(crate) fn run(
    bus: &BusName,
    arguments: &RunArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let scenario = prepare(arguments, plugins)?;
    if arguments.unpaced
        && scenario.rig.connections.iter().any(|(name, _)| name == "jsbsim" || name == "hub")
    {
        return Err(Failure::BadInput(
            "JSBSim and nodes follow the clock, so [jsbsim] and [node.NAME] cannot fly --unpaced"
                .into(),
        ));
    }
    fly_and_report(bus, scenario, arguments, plugins, Company::default())
}

/// `ironbird node`: a run with no displays or devices, on a bus of its own.
pub(crate) fn node(
    hub: &BusName,
    arguments: NodeArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let NodeArguments { scenario, name, duration, overrides, report, enforce } = arguments;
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
    arguments.report.iter().try_for_each(|path| report::check_path(path))?;
    let (report, ended) = fly(bus, scenario, arguments, plugins, company)?;
    let saved: Vec<_> = arguments.report.iter().map(|path| report.save(path)).collect();
    let printed = print(&report);
    ended.and(saved.into_iter().collect::<Result<(), _>>())?;
    report.refusal(arguments.enforce).map_or(printed, |why| Err(Failure::Missed(why)))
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
        let snapshot = snapshots::read(path)?.1;
        if arguments.report.iter().any(|report| identity(report) == identity(path)) {
            return Err(Failure::BadInput(
                "--report names the snapshot that is restored; give it a new file".into(),
            ));
        }
        let restored = scenario.simulation.restore(&snapshot, Restoring::World);
        restored
            .map_err(|outcome| snapshots::unfit(path, outcome.refusal().unwrap_or_default()))?;
    }
    Ok(scenario)
}

/// A flag that is set when the user ends the run.
pub(crate) fn stop_on_signals() -> Result<Arc<AtomicBool>, Failure> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, stop.clone()).map_err(Failure::failed)?;
    }
    // A limit on the size of files is then a full disk, and does not end the flight.
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map_err(Failure::failed)?;
    Ok(stop)
}
