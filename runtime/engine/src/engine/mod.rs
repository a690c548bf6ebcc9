//! The loop: it runs a simulation's frames on their deadlines, between the bus's rings and its blocks.
//! [`Engine::run_frame`] is the frame, and [`background`] is what the loop does between two.

mod back_pressure;
mod background;
mod intake;
mod measurements;
mod memory_keeper;
mod pacer;
mod rate_group_threads;
mod spin_margin;
#[cfg(test)]
mod tests;
mod upload_thread;

use std::sync::atomic::{AtomicBool, Ordering};

use back_pressure::BackPressure;
use background::IdleTime;
use intake::{Intake, Occasion};
use ironbird_bus::{Backend, FrameEnd, Losses, Turn, monotonic_ns, sleep_until};
use measurements::Measurements;
use memory_keeper::MemoryKeeper;
use pacer::{MonotonicClock, Pacer};
use rate_group_threads::RateGroupThreads;

use crate::helper_thread::HelperThread;
use crate::monitor::TimingMonitor;
use crate::os::ThreadUsage;
use crate::realtime::keep_awake::KeepAwake;
use crate::realtime::{Grants, RealtimeConfig};
use crate::recording::config::RecordConfig;
use crate::recording::control::{RecordingOrders, RecordingStart};
use crate::recording::journal_writer::JournalWriter;
use crate::registry::Registry;
use crate::simulation::Simulation;
use crate::simulation::digest::Digest;
use crate::simulation::formations::report::FormationReport;
use crate::simulation::outbox::Faults;
use crate::timing::Timing;
use crate::timing::stopwatch::FramePart;
use crate::timing::trace::{self, BackgroundWork, FrameTrace, StageSample};

/// One client may send this many messages in a second before its ring fills.
const MESSAGES_PER_CLIENT_HZ: u32 = 16_000;
/// Whatever the rate, a frame takes at most so many messages from each client.
const MIN_QUOTA: u32 = 4;
const MAX_QUOTA: u32 = 256;
/// Before the run, this many messages are taken from each client. That is more than a full ring holds,
/// so only an endless sender is cut short.
const MAX_STARTUP_MESSAGES: usize = 1024;
/// A paced frame takes messages for a fiftieth of a period, for this long, or for half as long as its
/// own work takes, whichever is longest. The others are taken straight after it, for the next frame.
const MIN_MESSAGE_TIME_NS: u64 = 20_000;
const MESSAGE_TIME_DIVISOR: u64 = 50;

/// How frames follow one another.
#[derive(Clone, Copy, Debug)]
pub enum Pacing {
    /// Each frame starts on its deadline.
    RealTime {
        /// How long the loop spins before each deadline, up to half a period. By default that adapts.
        spin_us: Option<u32>,
    },
    /// Frames run as fast as they can be computed, with the same results.
    Unpaced,
}

#[derive(Clone, Copy, Default)]
struct Waking {
    time_ns: u64,
    usage: ThreadUsage,
}

/// A simulation on its bus.
pub struct Engine {
    backend: Backend,
    simulation: Simulation,
    journal: JournalWriter,
    measurements: Measurements,
    rate_group_threads: RateGroupThreads,
    memory_keeper: Option<MemoryKeeper>,
    upload_thread: Option<HelperThread>,
    back_pressure: BackPressure,
    keep_awake: Option<KeepAwake>,
    /// How many messages are taken from each client in one frame.
    quota: usize,
    frame_turn: Turn,
    /// This is apart from the frames' turn, so that a heavy message gets its own however busy they are.
    background_turn: Turn,
    /// How long the last paced frame took, without its messages.
    own_work_ns: u64,
    /// When the loop last woke, and the kernel's counts at that time.
    last_waking: Waking,
    /// The digest of the newest frame.
    digest: Digest,
}

impl Engine {
    /// Publishes a draft of the starting state, for connections to start from. That wakes nobody.
    pub fn new(mut backend: Backend, mut simulation: Simulation, record: &RecordConfig) -> Self {
        let quota =
            (MESSAGES_PER_CLIENT_HZ / simulation.rate_hz()).clamp(MIN_QUOTA, MAX_QUOTA) as usize;
        let journal = JournalWriter::new(record, simulation.rate_hz(), &backend);
        simulation.begin_start_up();
        simulation.attach_to_bus(&mut backend, record);
        let mut engine = Self {
            measurements: Measurements::new(quota * backend.client_slots()),
            memory_keeper: MemoryKeeper::new(&simulation, &backend),
            backend,
            simulation,
            journal,
            rate_group_threads: RateGroupThreads::default(),
            upload_thread: None,
            back_pressure: BackPressure::default(),
            keep_awake: None,
            quota,
            frame_turn: Turn::default(),
            background_turn: Turn::default(),
            own_work_ns: 0,
            last_waking: Waking::default(),
            digest: Digest::default(),
        };
        engine.keep_memory();
        engine.publish(0);
        engine.backend.signal();
        engine
    }

    /// Takes all that connections have sent while they start. No time passes.
    pub fn receive_startup_messages(&mut self) {
        for _ in 0..MAX_STARTUP_MESSAGES.div_ceil(self.quota) {
            self.keep_memory();
            self.backend.renew_quotas();
            self.drain_messages(Occasion::Unpaced);
            self.measurements.forget_inputs();
        }
        self.backend.adopt_settings();
    }

    /// Makes frame 0 a recording's first. Call this before [`Self::begin`].
    pub fn record_from_start(&mut self) -> RecordingStart {
        self.journal.record_next_frame(&self.backend)
    }

    /// Publishes frame 0, with the levers and switches where they stand. Call this before [`Self::run`].
    pub fn begin(&mut self) {
        self.receive_startup_messages();
        self.simulation.end_start_up(self.journal.first_capture());
        self.write_frame(monotonic_ns());
        self.signal();
        self.end_frame(FrameEnd::default());
        self.finish_bulk_data();
    }

    /// Asks the kernel to treat the calling thread as real-time, and starts the threads that help it.
    /// Call this on the thread that will call [`Self::run`], after starting any thread or process that
    /// should not inherit that treatment.
    pub fn request_realtime(&mut self, config: &RealtimeConfig) -> Grants {
        let mut thread_refusals = self
            .rate_group_threads
            .start(self.simulation.rate_groups(), config.rate_group_priority());
        if let Err(why) = self.start_helper_threads() {
            thread_refusals.push(format!(
                "a thread cannot start ({why}), so the loop checks snapshots and finds memory itself, \
                 and may miss deadlines; raise the limit on tasks or on memory"
            ));
        }
        self.keep_awake = KeepAwake::start(config.keep_awake);
        let mut grants = config.request(&self.backend);
        grants.refusals.extend(thread_refusals);
        grants
    }

    fn start_helper_threads(&mut self) -> std::io::Result<()> {
        self.upload_thread = Some(upload_thread::start(&mut self.simulation)?);
        self.memory_keeper.as_mut().map_or(Ok(()), MemoryKeeper::start_thread)
    }

    /// The monitor that follows this run from another thread. `registry` is the one that built the
    /// simulation's components.
    pub fn timing_monitor(&mut self, registry: &Registry) -> TimingMonitor {
        let rate_hz = self.simulation.rate_hz();
        let (sender, receiver) = trace::channel(rate_hz);
        self.measurements.traces = Some(sender);
        TimingMonitor::new(
            rate_hz,
            FramePart::names(registry.component_names()),
            receiver,
            self.simulation.stopwatch().progress(),
        )
    }

    /// Runs frames until `sim.frame` reaches `last_frame`, or until `stop` is set. This never allocates.
    pub fn run(&mut self, pacing: Pacing, last_frame: u64, stop: &AtomicBool) {
        let now_ns = monotonic_ns();
        let mut pacer = match pacing {
            Pacing::RealTime { spin_us } => Some(Pacer::new(
                self.simulation.rate_hz(),
                spin_us.map(|spin_us| u64::from(spin_us) * 1000),
                now_ns,
            )),
            Pacing::Unpaced => None,
        };
        self.measurements.run_began_ns = pacer.as_ref().map_or(now_ns, Pacer::origin_ns);
        while self.simulation.frame() < last_frame && !stop.load(Ordering::Relaxed) {
            match &mut pacer {
                Some(pacer) => self.wait_and_run_frame(pacer),
                None => self.run_unpaced_frame(stop),
            }
        }
        self.journal.end_run(&mut self.backend, &self.simulation);
        self.finish_bulk_data();
    }

    /// One frame, once its deadline has come. Returns the time at which it ended.
    fn run_frame(&mut self, deadline_ns: u64, start_ns: u64, occasion: Occasion) -> u64 {
        self.drain_messages(occasion);
        self.backend.adopt_settings();
        self.rate_group_threads.report_lateness(
            &mut self.simulation,
            &mut self.backend,
            &mut self.measurements.timing,
        );

        // This runs the controllers, the actuators, the dynamics and the sensors.
        self.simulation.step();

        self.write_frame(deadline_ns);
        let published_ns = monotonic_ns();

        self.simulation.stopwatch().enter(FramePart::SIGNAL);
        self.signal();
        let end_ns = monotonic_ns();

        self.simulation.stopwatch().stop(end_ns);
        self.measurements.record_work(end_ns - start_ns, &mut self.backend);
        self.measurements.record_input_latencies(
            published_ns,
            self.simulation.entities_mut(),
            &mut self.backend,
        );
        end_ns
    }

    fn drain_messages(&mut self, occasion: Occasion) {
        let remote_room = self.memory_keeper.as_ref().map_or(0, MemoryKeeper::remote_room);
        let mut intake =
            Intake::new(&mut self.simulation, &mut self.measurements, occasion, remote_room);
        let turn = match occasion {
            Occasion::BetweenFrames { .. } => &mut self.background_turn,
            _ => &mut self.frame_turn,
        };
        self.backend.drain_into(&mut intake, self.quota, turn);
    }

    /// Writes the frame in place, with the rate groups' new results, and journals what a recording needs of it.
    fn write_frame(&mut self, deadline_ns: u64) {
        self.simulation.flush(&mut self.backend);
        for group in self.simulation.rate_groups().with_new_results() {
            group.publish_result(&mut self.backend);
            let duration_ns = group.last_job_ns();
            let sample = StageSample {
                stage: group.descriptor().stage,
                began_ns: deadline_ns.saturating_sub(duration_ns),
                duration_ns,
            };
            self.measurements.record_sample(sample, &mut self.backend);
        }
        self.publish(deadline_ns);
        self.journal.record_frame(&mut self.backend, &mut self.simulation);
    }

    fn publish(&mut self, deadline_ns: u64) {
        let count = self.simulation.published_entity_count();
        self.backend.publish_entities(deadline_ns, count, |frame| {
            self.digest = self.simulation.write_frame(frame);
            self.digest.hash
        });
    }

    /// Wakes the clients that are due, and then the rate groups that get a new job.
    fn signal(&mut self) {
        self.backend.signal();
        let capture = self.journal.next_capture(&mut self.simulation);
        self.simulation.post_rate_group_jobs(capture, |index| self.rate_group_threads.wake(index));
    }

    fn end_frame(&mut self, end: FrameEnd) {
        self.journal.end_frame(&mut self.backend, FrameEnd { locator: self.digest.locator, ..end });
    }

    /// Does the background work, under the eye of the watchdog, and measures it.
    fn use_idle_time(&mut self, pacer: &Pacer) -> BackgroundWork {
        let idle = IdleTime { start_ns: monotonic_ns(), end_ns: pacer.planned_waking_ns() };
        self.simulation.stopwatch().start(None);
        self.work_in_background(idle);
        let end_ns = monotonic_ns();
        self.simulation.stopwatch().stop(end_ns);

        let duration_ns = end_ns - idle.start_ns;
        let mut off_processor_ns = 0;
        if duration_ns > pacer.period_ns() / 2 && end_ns > idle.end_ns {
            let usage = ThreadUsage::so_far().since(self.last_waking.usage);
            off_processor_ns = (end_ns - self.last_waking.time_ns).saturating_sub(usage.running_ns);
        }
        BackgroundWork { duration_ns, off_processor_ns }
    }

    /// Waits for the next deadline, runs its frame, and records how late that was.
    fn wait_and_run_frame(&mut self, pacer: &mut Pacer) {
        let period_ns = pacer.period_ns();
        let background = self.use_idle_time(pacer);
        let mut usage_on_waking = ThreadUsage::default();
        let start = pacer.wait(&mut MonotonicClock, |has_time| {
            usage_on_waking = ThreadUsage::so_far();
            // A frame that follows a sleep spends most of its time fetching its own code and data. The
            // spin has nothing else to do, so it fetches them first.
            if has_time {
                self.simulation.warm_up();
                self.backend.warm_up();
            }
        });
        self.last_waking = Waking { time_ns: start.woke_ns, usage: usage_on_waking };
        let Timing { missed: missed_before, rate_group_late: late_before, .. } =
            self.measurements.timing;

        self.simulation.stopwatch().start(Some(start.start_ns));
        let is_terrain_late = !self.simulation.is_ground_ready();
        let end_ns = if is_terrain_late {
            self.skip_frame()
        } else {
            let message_time_ns = MIN_MESSAGE_TIME_NS
                .max(period_ns / MESSAGE_TIME_DIVISOR)
                .max(self.own_work_ns.min(period_ns) / 2);
            let occasion = Occasion::InFrame { until_ns: start.start_ns + message_time_ns };
            self.run_frame(start.deadline_ns, start.start_ns, occasion)
        };
        let laps = self.simulation.stopwatch().laps();
        let messages_ns = laps.spent_ns[FramePart::MESSAGES.index()];
        self.own_work_ns = (end_ns - start.start_ns).saturating_sub(messages_ns.into());
        let is_kept_awake =
            self.keep_awake.as_mut().is_some_and(|keep_awake| keep_awake.follow(start, period_ns));

        // Reading the kernel's counts takes a system call, so it is done only after a slow frame.
        let is_slow = end_ns - start.deadline_ns > period_ns / 2;
        let usage = if is_slow { Some(ThreadUsage::so_far().since(usage_on_waking)) } else { None };
        self.measurements.record_deadline(start, end_ns, period_ns, &mut self.backend);
        let Timing { missed, rate_group_late, .. } = self.measurements.timing;
        if !is_terrain_late {
            self.end_frame(FrameEnd {
                wake_ns: start.late_ns(),
                work_ns: end_ns - start.start_ns,
                missed: (missed - missed_before) as u32,
                locator: 0,
            });
        }
        self.measurements.send_trace(FrameTrace {
            frame: self.simulation.frame(),
            start,
            end_ns,
            spin_ns: pacer.spin_ns(),
            is_rate_group_late: rate_group_late > late_before,
            is_terrain_late,
            is_kept_awake,
            usage,
            background,
            laps,
        });
    }

    /// Lets a deadline pass while the ground is being read, and returns the time. The journal holds
    /// nothing of that, so a rerun is the same.
    fn skip_frame(&mut self) -> u64 {
        let end_ns = monotonic_ns();
        self.simulation.stopwatch().stop(end_ns);
        self.measurements.timing.count_late_terrain();
        end_ns
    }

    fn run_unpaced_frame(&mut self, stop: &AtomicBool) {
        // A frozen frame takes a whole period, since there is then nothing to hurry through.
        if self.simulation.is_idle() {
            sleep_until(monotonic_ns() + 1_000_000_000 / u64::from(self.simulation.rate_hz()));
        }
        self.back_pressure.wait(&self.journal, &self.backend, stop);
        self.rate_group_threads.run_jobs_without_thread(self.simulation.rate_groups());
        self.keep_memory();
        self.simulation.remotes_mut().close_up_rows();
        let start_ns = monotonic_ns();
        self.simulation.stopwatch().start(None);
        let end_ns = self.run_frame(start_ns, start_ns, Occasion::Unpaced);
        self.end_frame(FrameEnd { work_ns: end_ns - start_ns, ..FrameEnd::default() });
        self.finish_bulk_data();
    }

    /// The loop's orders about recordings, for the thread that has the files. Only the first call gets them.
    pub fn recording_orders(&mut self) -> Option<RecordingOrders> {
        self.journal.take_orders()
    }

    /// What each formation, swarm and show has flown in the whole run. Call this after the last frame.
    pub fn formation_reports(&mut self) -> Vec<FormationReport> {
        self.simulation.formation_reports()
    }

    /// The simulation that is being run.
    pub fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    /// What the loop itself has measured.
    pub fn timing(&self) -> &Timing {
        &self.measurements.timing
    }

    /// What the bus has dropped or refused.
    pub fn losses(&self) -> Losses {
        self.backend.losses()
    }

    /// What the simulation has dropped or refused.
    pub fn faults(&self) -> Faults {
        self.simulation.faults()
    }

    /// The hash of the newest frame. The same inputs in the same frames give the same hash.
    pub fn state_hash(&self) -> u64 {
        self.digest.hash
    }
}
