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
use ironbird_io::recording::{Description, Header};
use ironbird_world::message::Outcome;
use tracing::{info, warn};

use super::enforcer::Enforcer;
use super::monitor::{Monitor, Timed};
use super::taper::Taper;
use super::workers::{
    counts_of, finish_workers, refusal_of, start_workers, while_gathering, with_priorities,
};
use super::{Displays, MONITOR_PERIOD, record, stop_on_signals};
use crate::Plugins;
use crate::arguments::RunArguments;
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
    thread::Builder::new()
        .name("loop".into())
        .stack_size(LOOP_STACK_BYTES)
        .spawn(run)
        .map_err(Failure::failed)
}

/// Gives the report, and whether the recording was closed and the examiner could do its work.
pub(crate) fn fly(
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

    let plan = simulation.plan(&plugins.types, arguments.record.as_ref().map(|_| &record));
    let description = Description::new(site, serde_json::json!(scenery), &plan);
    let header = Header {
        description,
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
        .map(|path| record::create(path, arguments.force).map(|file| (file, path)));
    let (file, stop) = (file.transpose()?, stop_on_signals()?);
    rig.write_settings(&mut backend, &site);
    let mut engine = Engine::new(backend, simulation, &record);
    let mut taper = Taper::new(bus, header, standalone.show, engine.tape_switch());
    let news = file
        .map(|(file, path)| taper.start(file, path, || Some(engine.tape_from_start())))
        .transpose()?;
    let mut monitor = Monitor::new(bus, steward, engine.review(&plugins.components))?;
    news.inspect(|news| taper.tell(&monitor.client, news));
    let realtime = (!arguments.unpaced).then_some(realtime);
    let connections = with_priorities(connections, realtime.as_ref());
    let workers = while_gathering(&mut engine, || start_workers(bus, connections, plugins))?;
    engine.begin();
    let mut displays = company
        .displays
        .unwrap_or_else(|| Displays::start(bus, &rig.own_channels(), arguments.headless));
    let mut inhibitor = Inhibitor::of_sleep();
    inhibitor.set_live(!arguments.unpaced);

    let name = arguments.scenario.display().to_string();
    info!("flying `{name}` at {rate_hz} Hz on bus `{bus}`; Ctrl-C ends the run");
    let (grants, began, clock) = (Arc::default(), SystemTime::now(), Instant::now());
    let looping = start_loop(engine, realtime, last_frame, (stop.clone(), Arc::clone(&grants)))?;
    let examining = company.examiner.map(|examine| {
        let ((sender, samples), stop) = (mpsc::sync_channel(QUEUED_SAMPLES), stop.clone());
        monitor.listener = Some(sender);
        thread::spawn(move || examine(samples, &stop))
    });
    let mut enforcer = Enforcer::new(budget, rate_hz, !arguments.unpaced);
    let mut progress =
        frames.filter(|_| arguments.unpaced).map(|frames| Progress::new("flying", frames));
    while !(looping.is_finished() || stop.load(Relaxed) && monitor.review.hang.is_some()) {
        thread::sleep(MONITOR_PERIOD);
        monitor.round(enforcer.budget.watchdog());
        enforcer.round(&mut monitor);
        monitor.post(&enforcer.budget, || counts_of(&workers));
        monitor.requests.drain(..).for_each(|request| taper.obey(request, &monitor.client));
        displays.tend();
        progress.iter_mut().for_each(|progress| progress.reach(monitor.published));
        stop.fetch_or(
            enforcer.stopped.is_some() || examining.as_ref().is_some_and(JoinHandle::is_finished),
            Relaxed,
        );
        stop.fetch_or(refusal_of(&workers).is_some(), Relaxed);
    }
    let engine = looping.is_finished().then(|| looping.join()).transpose();
    let engine = engine.map_err(|_| Failure::failed("the loop panicked"))?;
    stop.store(true, Relaxed);
    drop(progress);

    let (length, memory_mib) = (clock.elapsed(), report::memory_mib());
    workers.iter().for_each(|(_, worker)| worker.request_stop());
    drop(displays);
    drop(inhibitor);
    let refusal = refusal_of(&workers);
    let mut counts = finish_workers(workers);
    monitor.finish(engine.as_ref().map(Engine::timing));
    counts.extend(losses(engine.as_ref(), &monitor));
    let recorded = taper.finish().map(drop);
    counts.extend(taper.counts);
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
        memory_mib,
        ending: engine.as_ref().map(Ending::of).unwrap_or_default(),
        hosts: rig.cluster.map(|cluster| cluster.roster.hosts()).unwrap_or_default(),
        delay,
    };
    Ok((report, recorded.and(examined)))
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
