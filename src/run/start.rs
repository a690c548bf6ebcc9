//! The first phase of a run: makes the bus, and starts the connections, the displays and the loop.

use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Instant, SystemTime};

use ironbird_bus::{Backend, BusName, Plan};
use ironbird_display::Inhibitor;
use ironbird_engine::{Engine, Grants, Pacing, RealtimeConfig};
use ironbird_io::recording::{Description, Header, WithheldType};
use ironbird_scenario::{StandaloneScenario, without_builtin_prefix};
use tracing::{info, warn};

use super::enforcer::Enforcer;
use super::monitor::{Monitor, OwnedSample, SUPERVISION_PERIOD};
use super::panics;
use super::recording_control::RecordingControl;
use super::running::{Running, Schedule};
use crate::arguments::RunArguments;
use crate::cluster;
use crate::failure::Failure;
use crate::plugins::Plugins;
use crate::process::{self, spawn_failure};
use crate::recording::CORRECTIONS;
use crate::report::TransportDelay;
use crate::rig::{Displays, Workers};
use crate::scenario::Scenario;

/// An unpaced show goes on for this long after its last keyframe, so that the drones settle and the end
/// of their flight is checked.
const LANDING_S: f64 = 2.0;

const LOOP_STACK_BYTES: usize = 512 << 10;
const MAX_QUEUED_SAMPLES: usize = 16_384;

/// The transport-delay test. It is given every latency sample, and the flag that ends the run.
type DelayTest =
    Box<dyn FnOnce(Receiver<OwnedSample>, &AtomicBool) -> Result<TransportDelay, Failure> + Send>;

/// What another command adds to a run.
#[derive(Default)]
pub(crate) struct RunOptions {
    /// The displays of a replay that is being taken over. They stay open, and no others are started.
    pub(crate) open_displays: Option<Displays>,
    pub(crate) delay_test: Option<DelayTest>,
}

pub(super) fn start(
    bus: &BusName,
    scenario: Scenario,
    arguments: &RunArguments,
    plugins: &Plugins,
    options: RunOptions,
) -> Result<Running, Failure> {
    let schedule = schedule(&scenario, arguments);
    let Scenario { simulation, standalone, show, scenery, mut rig, budget, realtime, record } =
        scenario;
    let connections = cluster::take_connections(&mut rig, bus)?;
    // An unpaced loop never sleeps, so it must not be given priority.
    let realtime = if arguments.unpaced { None } else { Some(realtime) };

    // The bus, and the engine that will write to it.
    let site = *simulation.terrain().site();
    let plan = simulation.plan(&plugins.message_types, &record, arguments.record.is_some());
    let description = Description::new(site, serde_json::json!(scenery), &plan);
    let visuals = rig.channels.visuals(&scenery);
    let (mut backend, housekeeper) = Backend::create(bus, Plan { visuals: &visuals, ..plan })?;
    rig.write_settings(&mut backend, &site);
    let mut engine = Engine::new(backend, simulation, &record);
    let mut monitor = Monitor::new(bus, housekeeper, engine.timing_monitor(&plugins.registry))?;

    // The recording's file is made only now, so that a run which cannot start overwrites nothing.
    let header = recording_header(standalone, description);
    let recording_orders = engine.recording_orders().expect("the engine is new");
    let mut recordings = RecordingControl::new(bus, header, show, record.backlog_mib);
    process::survive_file_size_limit()?;
    if let Some(path) = &arguments.record {
        let first_frame = engine.record_from_start();
        recordings.start_with_run(path, arguments.force, first_frame, &monitor.client)?;
    }

    // The connections send their starting positions, which go into the first frame.
    let stop = process::stop_on_signals()?;
    let start_workers = || Workers::start(bus, connections, realtime.as_ref(), plugins);
    let workers = receive_messages_during(&mut engine, start_workers)?;
    engine.begin();

    let displays = match options.open_displays {
        Some(displays) => displays,
        None => Displays::start(bus, &rig.local_channels(), arguments.headless)
            .with_sound(bus, rig.sound),
    };
    let mut sleep_inhibitor = Inhibitor::of_sleep();
    sleep_inhibitor.set_live(!arguments.unpaced);
    let name = without_builtin_prefix(&arguments.scenario).display();
    info!("flying `{name}` at {} Hz on bus `{bus}`; Ctrl-C ends the run", schedule.rate_hz);

    let start_time = SystemTime::now();
    let started = Instant::now();
    let grants = Arc::default();
    let loop_thread =
        spawn_loop(engine, realtime, schedule.last_frame, stop.clone(), Arc::clone(&grants))?;
    let delay_test = match options.delay_test {
        Some(test) => Some(spawn_delay_test(test, &mut monitor, stop.clone())?),
        None => None,
    };
    Ok(Running {
        loop_thread,
        stop,
        grants,
        schedule,
        rig,
        workers,
        displays,
        sleep_inhibitor,
        monitor,
        enforcer: Enforcer::new(budget, schedule.rate_hz, !arguments.unpaced),
        recordings,
        recording_orders,
        delay_test,
        start_time,
        started,
    })
}

fn schedule(scenario: &Scenario, arguments: &RunArguments) -> Schedule {
    let simulation = &scenario.simulation;
    let mut duration_s = arguments.duration;
    // An unpaced show ends by itself.
    if arguments.unpaced
        && let Some(show) = &scenario.show
    {
        let remaining_s = (show.duration_s() - simulation.time_s()).max(0.0);
        duration_s.get_or_insert(remaining_s + LANDING_S);
    }
    let rate_hz = simulation.rate_hz();
    let frame_count = duration_s.map(|seconds| (seconds * f64::from(rate_hz)).round() as u64);
    let last_frame = simulation.frame().saturating_add(frame_count.unwrap_or(u64::MAX));
    Schedule { rate_hz, frame_count, last_frame }
}

/// Makes what each recording of this run starts with. The show is added when the first one begins.
fn recording_header(standalone: StandaloneScenario, mut description: Description) -> Header {
    description.corrections = CORRECTIONS.len();
    let recorded = standalone.into_recorded();
    let withheld = recorded.withheld_types.into_iter().map(|withheld| WithheldType {
        name: withheld.name,
        schemas: withheld.schemas,
        files: withheld.files,
    });
    Header {
        description,
        scenario: recorded.text,
        models: recorded.files,
        show: None,
        withheld: withheld.collect(),
        late_show: None,
    }
}

/// Keeps the clients' rings empty while `work` runs, so that no rig is too large to be right in frame 0.
fn receive_messages_during<T>(
    engine: &mut Engine,
    work: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    thread::scope(|scope| {
        // Nothing is sent. The receiver learns that the work is over when the sender is dropped.
        let (_sender, receiver) = mpsc::channel::<()>();
        let receive_messages = move || {
            while receiver.recv_timeout(SUPERVISION_PERIOD) == Err(RecvTimeoutError::Timeout) {
                engine.receive_startup_messages();
            }
        };
        thread::Builder::new().spawn_scoped(scope, receive_messages).map_err(spawn_failure)?;
        work()
    })
}

/// With no `realtime`, the loop is unpaced.
fn spawn_loop(
    mut engine: Engine,
    realtime: Option<RealtimeConfig>,
    last_frame: u64,
    stop: Arc<AtomicBool>,
    grants: Arc<OnceLock<Grants>>,
) -> Result<JoinHandle<Engine>, Failure> {
    let run_loop = move || {
        let mut pacing = Pacing::Unpaced;
        if let Some(config) = realtime {
            let grants = grants.get_or_init(|| engine.request_realtime(&config));
            for refusal in &grants.refusals {
                warn!("{refusal}");
            }
            pacing = Pacing::RealTime { spin_us: config.spin_us };
        }
        engine.run(pacing, last_frame, &stop);
        engine
    };
    panics::defer_loop_messages();
    thread::Builder::new()
        .name(panics::LOOP_THREAD_NAME.into())
        .stack_size(LOOP_STACK_BYTES)
        .spawn(run_loop)
        .map_err(spawn_failure)
}

fn spawn_delay_test(
    test: DelayTest,
    monitor: &mut Monitor,
    stop: Arc<AtomicBool>,
) -> Result<JoinHandle<Result<TransportDelay, Failure>>, Failure> {
    let (sender, samples) = mpsc::sync_channel(MAX_QUEUED_SAMPLES);
    monitor.forward_samples_to(sender);
    thread::Builder::new().spawn(move || test(samples, &stop)).map_err(spawn_failure)
}
