//! One run, from making its bus to its report.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Instant, SystemTime};

use ironbird_bus::{Backend, BusName, Plan};
use ironbird_display::Inhibitor;
use ironbird_engine::{Engine, Grants, Pacing, RealtimeConfig};
use ironbird_io::recording::Description;
use ironbird_world::message::Outcome;
use tracing::{info, warn};

use super::enforcer::Enforcer;
use super::monitor::{Monitor, Timed};
use super::recordings::Recordings;
use super::workers::{
    counts_of, finish_workers, refusal_of, shortfalls_of, start_workers, while_gathering,
    with_priorities,
};
use super::{Displays, MONITOR_PERIOD, no_thread, panics, stop_on_signals};
use crate::Plugins;
use crate::arguments::RunArguments;
use crate::corrections::CORRECTIONS;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::qualify::TransportDelay;
use crate::report::{self, Ending, Report};
use crate::scenario::Scenario;

/// After its last row, for the drones to settle and the last of their flight to be looked at.
const LANDING_S: f64 = 2.0;
const LOOP_STACK_BYTES: usize = 512 << 10;
const QUEUED_SAMPLES: usize = 16_384;

/// Is given every sample, and the flag that ends the run. The run ends when it does.
type Examiner =
    Box<dyn FnOnce(Receiver<Timed>, &AtomicBool) -> Result<TransportDelay, Failure> + Send>;

/// What goes with a run, besides its scenario.
#[derive(Default)]
pub(crate) struct Company {
    /// Those that are open already.
    pub(crate) displays: Option<Displays>,
    pub(crate) examiner: Option<Examiner>,
}

/// The loop's thread owns the engine, so that a run whose loop has hung can still report.
fn start_loop(
    mut engine: Engine,
    realtime: Option<RealtimeConfig>,
    last_frame: u64,
    (stop, grants): (Arc<AtomicBool>, Arc<OnceLock<Grants>>),
) -> Result<JoinHandle<Engine>, Failure> {
    let run = move || {
        // An unpaced loop never sleeps, so it must not be given priority.
        let pacing = realtime.map_or(Pacing::Unpaced, |config| {
            let grants = grants.get_or_init(|| engine.request_realtime(&config));
            grants.refusals.iter().for_each(|refusal| warn!("{refusal}"));
            Pacing::RealTime { spin_us: config.spin_us }
        });
        engine.run(pacing, last_frame, &stop);
        engine
    };
    panics::defer_those_of_the_loop();
    let builder =
        thread::Builder::new().name(panics::LOOP_THREAD.into()).stack_size(LOOP_STACK_BYTES);
    builder.spawn(run).map_err(no_thread)
}

/// Gives the report, and whether the recording was closed and the examiner could do its work.
pub(super) fn fly(
    bus: &BusName,
    scenario: Scenario,
    arguments: &RunArguments,
    plugins: &Plugins,
    company: Company,
) -> Result<(Report, Result<(), Failure>), Failure> {
    let Scenario { mut simulation, standalone, mut rig, scenery, budget, realtime, record } =
        scenario;
    let connections = rig.take_connections(bus)?;
    let (rate_hz, site) = (simulation.rate_hz(), *simulation.terrain().site());
    // An unpaced show ends by itself.
    let show = standalone.show.as_ref().filter(|_| arguments.unpaced);
    let rest_s = show.map(|show| (show.duration_s() - simulation.time_s()).max(0.0) + LANDING_S);
    let frames =
        arguments.duration.or(rest_s).map(|seconds| (seconds * f64::from(rate_hz)).round() as u64);
    let last_frame = simulation.frame().saturating_add(frames.unwrap_or(u64::MAX));

    let plan = simulation.plan(&plugins.types, &record, arguments.record.is_some());
    let mut description = Description::new(site, serde_json::json!(scenery), &plan);
    description.corrections = CORRECTIONS.len();
    let show = standalone.show.clone();
    let header = standalone.into_header(description);
    let (mut backend, steward) =
        Backend::create(bus, Plan { visuals: &rig.channels.visuals(&scenery), ..plan })?;

    rig.write_settings(&mut backend, &site);
    let mut engine = Engine::new(backend, simulation, &record);
    let mut orders = engine.recording_orders().expect("the engine is new");
    let mut monitor = Monitor::new(bus, steward, engine.review(&plugins.components))?;
    let mut recordings = Recordings::new(bus, header, show, record.backlog_mib);
    super::survive_file_size_limit()?;
    // Only now, so that a run which cannot start overwrites nothing.
    if let Some(path) = &arguments.record {
        recordings.start_with_run(
            path,
            arguments.force,
            engine.record_from_start(),
            &monitor.client,
        )?;
    }
    let stop = stop_on_signals()?;
    let realtime = (!arguments.unpaced).then_some(realtime);
    let connections = with_priorities(connections, &rig.kinds, realtime.as_ref());
    let workers = while_gathering(&mut engine, || start_workers(bus, connections, plugins))?;
    engine.begin();
    let mut displays = company
        .displays
        .unwrap_or_else(|| Displays::start(bus, &rig.own_channels(), arguments.headless));
    let mut inhibitor = Inhibitor::of_sleep();
    inhibitor.set_live(!arguments.unpaced);

    let name = crate::scenario::without_prefix(&arguments.scenario).display().to_string();
    info!("flying `{name}` at {rate_hz} Hz on bus `{bus}`; Ctrl-C ends the run");
    let (grants, began, clock) = (Arc::default(), SystemTime::now(), Instant::now());
    let looping = start_loop(engine, realtime, last_frame, (stop.clone(), Arc::clone(&grants)))?;
    let examining = company.examiner.map(|examine| {
        let ((sender, samples), stop) = (mpsc::sync_channel(QUEUED_SAMPLES), stop.clone());
        monitor.listener = Some(sender);
        thread::Builder::new().spawn(move || examine(samples, &stop))
    });
    let examining = examining.transpose().map_err(no_thread)?;
    let mut enforcer = Enforcer::new(budget, rate_hz, !arguments.unpaced);
    let mut progress =
        frames.filter(|_| arguments.unpaced).map(|frames| Progress::new("flying", frames));
    while !(looping.is_finished() || stop.load(Relaxed) && monitor.review.hang.is_some()) {
        thread::sleep(MONITOR_PERIOD);
        monitor.round(enforcer.budget.watchdog());
        enforcer.round(&mut monitor);
        monitor.post(&enforcer.budget, || counts_of(&workers));
        recordings.round(&mut orders, &monitor.client);
        displays.tend();
        progress.iter_mut().for_each(|progress| progress.reach(monitor.published));
        stop.fetch_or(
            enforcer.stopped.is_some() || examining.as_ref().is_some_and(JoinHandle::is_finished),
            Relaxed,
        );
        stop.fetch_or(refusal_of(&workers).is_some(), Relaxed);
    }
    let engine = looping.is_finished().then(|| looping.join()).transpose();
    panics::tell();
    let mut engine = engine.map_err(|_| Failure::failed("the loop panicked"))?;
    stop.store(true, Relaxed);
    drop(progress);

    let (length, memory_mib) = (clock.elapsed(), report::memory_mib());
    workers.iter().for_each(|(_, worker)| worker.request_stop());
    let mut not_done = std::mem::take(&mut displays.not_done);
    if displays.has_no_screen && rig.names_channels {
        not_done.push("there is no screen to draw on; --headless leaves the displays out".into());
    }
    drop(displays);
    drop(inhibitor);
    let refusal = refusal_of(&workers);
    not_done.extend(shortfalls_of(&workers));
    let mut counts = finish_workers(workers);
    monitor.finish(engine.as_ref().map(Engine::timing));
    counts.extend(losses(engine.as_ref(), &monitor));
    let recorded = recordings.finish(&mut orders, &monitor.client);
    counts.extend(recordings.counts);
    not_done.extend(recordings.not_done);
    if let Some(engine) = &engine {
        not_done.extend(shortfalls(engine, arguments.duration.map(|_| last_frame)));
    }
    let wrecks = monitor
        .wrecks
        .iter()
        .map(|name| format!("`{name}`"))
        .reduce(|all, name| all + ", " + &name);
    let examined = examining
        .map(|thread| thread.join().unwrap_or_else(|_| Err(Failure::failed("the test panicked"))));
    if let Some(refusal) = refusal {
        return Err(refusal);
    }
    let (delay, examined) = match examined.transpose() {
        Ok(delay) => (delay, Ok(())),
        Err(failure) => (None, Err(failure)),
    };
    let report = Report {
        scenario: name,
        overrides: arguments.overrides.clone(),
        outputs: rig
            .channels
            .hosts()
            .map(|own| format!("channel.{}", own.0))
            .chain(rig.outputs)
            .collect(),
        began,
        length,
        rate_hz,
        grants: grants.get().cloned(),
        review: monitor.review,
        budget: enforcer.budget,
        stopped: enforcer.stopped,
        counts,
        not_done,
        remarks: wrecks.map(|names| format!("crashed or diverged: {names}")).into_iter().collect(),
        memory_mib,
        ending: engine.as_mut().map(Ending::of).unwrap_or_default(),
        hosts: rig.cluster.map(|cluster| cluster.roster.hosts()).unwrap_or_default(),
        delay,
    };
    Ok((report, recorded.and(examined)))
}

/// What the loop has not done. `last_frame` is that of `--duration`.
fn shortfalls(engine: &Engine, last_frame: Option<u64>) -> Vec<String> {
    let simulation = engine.simulation();
    let mut sentences = Vec::new();
    if let Some(frames @ 1..) = last_frame.map(|last| last.saturating_sub(simulation.frame())) {
        let early_s = frames as f64 / f64::from(simulation.rate_hz());
        sentences.push(format!("the run was ended {early_s:.1} s before its --duration"));
    }
    sentences.extend(simulation.terrain().read_errors());
    sentences
}

/// A loop that has hung cannot be asked for its own.
fn losses(engine: Option<&Engine>, monitor: &Monitor) -> BTreeMap<String, u64> {
    let mut counts = vec![
        ("components.failed".into(), monitor.failed_components),
        ("bus.journal_unread".into(), monitor.unread),
    ];
    if let Some(engine) = engine {
        let (bus, timing) = (engine.losses(), engine.timing());
        let dropped = [
            ("bus.sends_refused", bus.sends_refused),
            ("bus.samples_dropped", bus.samples_dropped),
            ("swarms.late", timing.late),
            ("terrain.late", timing.terrain_late),
            ("terrain.unreadable", engine.simulation().terrain().read_errors().len() as u64),
            ("bus.rubbish", bus.rubbish),
            ("bus.unpublished", bus.unpublished),
            ("loop.messages_dropped", engine.faults().0),
            ("components.writes_refused", engine.faults().1),
        ];
        let unheeded = Outcome::ALL
            .iter()
            .filter(|&&outcome| !outcome.is_passed_on() && outcome != Outcome::Tracked);
        counts.extend(dropped.map(|(what, count)| (what.into(), count)));
        counts
            .extend(unheeded.map(|&outcome| {
                (format!("messages.{}", outcome.name()), timing.messages(outcome))
            }));
    }
    counts.into_iter().filter(|own| own.1 > 0).collect()
}
