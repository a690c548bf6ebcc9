//! `ironbird run`: the backend.

mod displays;
mod monitor;
mod outputs;
mod record;
mod report;
mod taper;
mod workers;

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;

pub(crate) use displays::Displays;
use ironbird_bus::{Backend, BusName, Plan};
use ironbird_engine::{Engine, Grants, Pacing, RealtimeConfig, Restoring};
use ironbird_io::recording::{Description, Header};
use ironbird_world::message::Outcome;
use monitor::Monitor;
pub(crate) use record::build;
use report::Report;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use taper::Taper;
use tracing::{info, warn};
pub(crate) use workers::{finish_workers, start_workers};
use workers::{hurry_devices, while_gathering};

use crate::arguments::{NodeArguments, RunArguments};
use crate::failure::{Failure, print};
use crate::output_file::has_extension;
use crate::progress::Progress;
use crate::scenario::{Plot, Scenario};
use crate::{Plugins, replay, snapshots};

pub(crate) const MONITOR_PERIOD: Duration = Duration::from_millis(20);
/// After its last row, for the drones to settle and the last of their flight to be looked at.
const LANDING_S: f64 = 2.0;
const LOOP_STACK_BYTES: usize = 512 << 10;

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
    fly_and_report(bus, scenario, arguments, plugins)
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
            report,
            enforce,
            ..RunArguments::default()
        },
        plugins,
    )
}

fn fly_and_report(
    bus: &BusName,
    scenario: Scenario,
    arguments: &RunArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let report_path = arguments.report.as_deref();
    report_path.map(check_report_path).transpose()?;
    let (report, recorded) = fly(bus, scenario, arguments, plugins, None)?;

    let saved = report_path.map_or(Ok(()), |path| {
        let written = fs::write(path, format!("{:#}\n", report.to_json()));
        written
            .map_err(|error| Failure::failed(format!("cannot write {}: {error}", path.display())))
    });
    let printed = print(&report);
    recorded.and(saved)?;
    report.failure().filter(|_| arguments.enforce).map_or(printed, |why| Err(Failure::Missed(why)))
}

/// The scenario, at its start, at a snapshot, or at a moment of a recording.
fn prepare(arguments: &RunArguments, plugins: &Plugins) -> Result<Scenario, Failure> {
    let RunArguments { scenario: name, overrides, .. } = arguments;
    let mut scenario = if has_extension(name, "mcap") {
        let identity = |path: &Path| path.metadata().map(|file| (file.dev(), file.ino())).ok();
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
            "--from and --rig are for flying on from a recording, FILE.mcap".into(),
        ));
    } else {
        Plot::load(name, overrides)?.build(plugins)?
    };
    if let Some(path) = &arguments.restore {
        let restored = scenario.simulation.restore(&snapshots::read(path)?.1, Restoring::World);
        restored
            .map_err(|outcome| snapshots::unfit(path, outcome.refusal().unwrap_or_default()))?;
    }
    Ok(scenario)
}

/// Fails now rather than after the flight, and leaves the place as it was.
fn check_report_path(path: &Path) -> Result<(), Failure> {
    let bad = |why: &dyn std::fmt::Display| {
        Failure::BadInput(format!("--report {}: {why}", path.display()))
    };
    if !has_extension(path, "json") {
        return Err(bad(&"the report is JSON, so its name must end in .json"));
    }
    let probe = match File::options().write(true).open(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            File::create_new(path).and_then(|_| fs::remove_file(path))
        }
        opened => opened.map(drop),
    };
    probe.map_err(|error| bad(&error))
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

/// Gives the report, and whether the recording was closed. It starts displays unless it has some.
pub(crate) fn fly(
    bus: &BusName,
    scenario: Scenario,
    arguments: &RunArguments,
    plugins: &Plugins,
    displays: Option<Displays>,
) -> Result<(Report, Result<(), Failure>), Failure> {
    let Scenario { mut simulation, standalone, mut rig, scenery, budget, realtime, record } =
        scenario;
    let (rate_hz, first_frame, site) =
        (simulation.rate_hz(), simulation.frame(), *simulation.terrain().site());
    // An unpaced show ends by itself.
    let rest_s = standalone
        .show
        .as_ref()
        .filter(|_| arguments.unpaced)
        .map(|show| (show.duration_s() - simulation.time_s()).max(0.0) + LANDING_S);
    let plan = simulation.plan(&plugins.types, arguments.record.as_ref().map(|_| &record));
    let header = Header {
        description: Description::new(site, serde_json::json!(scenery), &plan),
        scenario: standalone.to_toml(),
        models: standalone.models,
        show: None,
    };
    let (mut backend, steward) =
        Backend::create(bus, Plan { visuals: &rig.channels.visuals(&scenery), ..plan })?;
    // Only now, so that a run which cannot start overwrites nothing.
    let file = arguments
        .record
        .as_ref()
        .map(|path| record::create(path, arguments.force).map(|file| (file, path)))
        .transpose()?;
    let stop = stop_on_signals()?;
    rig.write_settings(&mut backend, &site);
    let mut engine = Engine::new(backend, simulation, &record);
    let mut taper = Taper::new(bus, header, standalone.show, engine.tape_switch());
    let news = file
        .map(|(file, path)| taper.start(file, path, || Some(engine.tape_from_start())))
        .transpose()?;
    let mut monitor = Monitor::new(bus, steward)?;
    news.inspect(|news| taper.tell(&monitor.client, news));
    let realtime = (!arguments.unpaced).then_some(&realtime);
    let connections = hurry_devices(rig.take_connections(bus), realtime);
    let workers = while_gathering(&mut engine, || start_workers(bus, connections, plugins))?;
    engine.begin();
    let mut displays =
        displays.unwrap_or_else(|| Displays::start(bus, &rig.own_channels(), arguments.headless));

    info!(
        "flying `{}` at {rate_hz} Hz on bus `{bus}`; Ctrl-C ends the run",
        arguments.scenario.display()
    );
    let frames =
        arguments.duration.or(rest_s).map(|seconds| (seconds * f64::from(rate_hz)).round() as u64);
    let last_frame = first_frame.saturating_add(frames.unwrap_or(u64::MAX));
    let grants = thread::scope(|scope| {
        let builder = thread::Builder::new().name("loop".into()).stack_size(LOOP_STACK_BYTES);
        let looping =
            builder.spawn_scoped(scope, || run_loop(&mut engine, realtime, last_frame, &stop));
        let looping = looping.map_err(Failure::failed)?;
        let mut progress =
            frames.filter(|_| arguments.unpaced).map(|frames| Progress::new("flying", frames));
        while !looping.is_finished() {
            thread::sleep(MONITOR_PERIOD);
            monitor.round();
            monitor.requests.drain(..).for_each(|request| taper.obey(request, &monitor.client));
            displays.tend();
            progress.iter_mut().for_each(|progress| progress.reach(monitor.published));
        }
        looping.join().map_err(|_| Failure::failed("the loop panicked"))
    })?;

    let memory_mib = report::memory_mib();
    workers.iter().for_each(|(_, worker)| worker.request_stop());
    drop(displays);
    let mut counts = finish_workers(workers);
    monitor.finish();
    counts.extend(losses(&engine, &monitor).filter(|(_, count)| *count > 0));
    let recorded = taper.finish().map(drop);
    counts.extend(taper.counts);
    let mut timing = monitor.timing;
    timing.add(engine.timing());
    let (verdict, state_hash) = (budget.judge(&timing, rate_hz), engine.state_hash());
    let (findings, nodes) = (
        engine.simulation().findings(),
        engine.simulation().nodes().map(|(name, own)| (name.into(), own)).collect(),
    );
    Ok((
        Report {
            rate_hz,
            grants,
            timing,
            verdict,
            counts,
            state_hash,
            memory_mib,
            findings,
            nodes,
            outputs: monitor.outputs,
            hosts: rig.cluster.map(|cluster| cluster.roster.hosts()).unwrap_or_default(),
        },
        recorded,
    ))
}

/// The loop's thread. An unpaced loop never sleeps, so it must not be given priority.
fn run_loop(
    engine: &mut Engine,
    realtime: Option<&RealtimeConfig>,
    last_frame: u64,
    stop: &AtomicBool,
) -> Option<Grants> {
    let grants = realtime.map(|config| engine.request_realtime(config));
    grants.iter().flat_map(|grants| &grants.refusals).for_each(|refusal| warn!("{refusal}"));
    let pacing =
        realtime.map_or(Pacing::Unpaced, |config| Pacing::RealTime { spin_us: config.spin_us });
    engine.run(pacing, last_frame, stop);
    grants
}

fn losses(engine: &Engine, monitor: &Monitor) -> impl Iterator<Item = (String, u64)> {
    let bus = engine.losses();
    let dropped = [
        ("bus.sends_refused", bus.sends_refused),
        ("bus.samples_dropped", bus.samples_dropped),
        ("swarms.late", engine.timing().late),
        ("bus.rubbish", bus.rubbish),
        ("bus.unpublished", bus.unpublished),
        ("loop.messages_dropped", engine.faults().0),
        ("components.writes_refused", engine.faults().1),
        ("components.failed", monitor.failed_components),
        ("bus.journal_unread", monitor.unread),
    ];
    let unheeded = Outcome::ALL
        .iter()
        .filter(|&&outcome| !outcome.is_passed_on() && outcome != Outcome::Tracked);
    let unheeded = unheeded.map(|&outcome| {
        (format!("messages.{}", outcome.name()), engine.timing().messages(outcome))
    });
    dropped.into_iter().map(|(what, count)| (what.into(), count)).chain(unheeded)
}
