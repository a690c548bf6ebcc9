//! The loop: it runs a simulation's frames on their deadlines, between the bus's rings and its blocks.
//! [`Engine::run_frame`] is the frame.

mod back_pressure;
mod measurements;
mod pacer;
mod rate_group_threads;
mod spin_margin;

use std::sync::atomic::{AtomicBool, Ordering};

use back_pressure::BackPressure;
use ironbird_bus::{Backend, FrameEnd, Inbound, Losses, monotonic_ns, sleep_until};
use measurements::Measurements;
use pacer::{MonotonicClock, Pacer};
use rate_group_threads::RateGroupThreads;

use crate::monitor::TimingMonitor;
use crate::os::ThreadUsage;
use crate::realtime::{Grants, KeepAwake, RealtimeConfig};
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
use crate::timing::trace::{self, FrameTrace, StageSample};

/// One client may send this many messages in a second before its ring fills.
const MESSAGES_PER_CLIENT_HZ: u32 = 16_000;
/// Whatever the rate, a frame takes at most so many messages from each client.
const MIN_QUOTA: u32 = 4;
const MAX_QUOTA: u32 = 256;
/// Before the run, this many messages are taken from each client. That is more than a full ring holds,
/// so only an endless sender is cut short.
const MAX_STARTUP_MESSAGES: usize = 1024;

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

/// A simulation on its bus.
pub struct Engine {
    backend: Backend,
    simulation: Simulation,
    journal: JournalWriter,
    measurements: Measurements,
    rate_group_threads: RateGroupThreads,
    back_pressure: BackPressure,
    keep_awake: KeepAwake,
    /// How many messages are taken from each client in one frame.
    quota: usize,
    is_paced: bool,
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
        simulation.attach_rate_groups(&mut backend, record);
        backend.publish(0, simulation.published_entity_count(), |frame| {
            simulation.write_frame(frame).hash
        });
        backend.signal();
        Self {
            measurements: Measurements::new(quota * backend.client_slots()),
            backend,
            simulation,
            journal,
            rate_group_threads: RateGroupThreads::default(),
            back_pressure: BackPressure::default(),
            keep_awake: KeepAwake::default(),
            quota,
            is_paced: false,
            digest: Digest::default(),
        }
    }

    /// Takes all that connections have sent while they start. No time passes.
    pub fn receive_startup_messages(&mut self) {
        for _ in 0..MAX_STARTUP_MESSAGES.div_ceil(self.quota) {
            self.drain_messages();
            self.measurements.forget_inputs();
        }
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
    }

    /// Asks the kernel to treat the calling thread as real-time, and starts the rate groups' threads.
    /// Call this on the thread that will call [`Self::run`], after starting any thread or process that
    /// should not inherit that treatment.
    pub fn request_realtime(&mut self, config: &RealtimeConfig) -> Grants {
        let thread_refusals = self
            .rate_group_threads
            .start(self.simulation.rate_groups(), config.rate_group_priority());
        let mut grants = config.request(&self.backend, &self.keep_awake);
        grants.refusals.extend(thread_refusals);
        grants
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
        self.is_paced = pacer.is_some();
        self.measurements.run_began_ns = pacer.as_ref().map_or(now_ns, Pacer::origin_ns);
        while self.simulation.frame() < last_frame && !stop.load(Ordering::Relaxed) {
            match &mut pacer {
                Some(pacer) => self.wait_and_run_frame(pacer),
                None => self.run_unpaced_frame(stop),
            }
        }
        self.journal.end_run(&mut self.backend, &self.simulation);
    }

    /// One frame, once its deadline has come. Returns the time at which it ended.
    fn run_frame(&mut self, deadline_ns: u64, start_ns: u64) -> u64 {
        self.drain_messages();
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

    fn drain_messages(&mut self) {
        // A message that needs ground which is still being read stays in its ring.
        let is_ready = |simulation: &Simulation, message: &[u8]| {
            !self.is_paced || simulation.is_ground_ready_for(message)
        };
        let handle = |simulation: &mut Simulation, inbound: Inbound<'_>| {
            let outcome = simulation.handle(inbound.sender, inbound.bytes);
            self.measurements.count_message(outcome, inbound.read_ns);
            outcome
        };
        // The outbox is flushed after each message, so that no burst of them can fill it.
        self.backend.drain_into(
            &mut self.simulation,
            self.quota,
            is_ready,
            handle,
            Simulation::flush,
        );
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
        self.backend.publish(deadline_ns, self.simulation.published_entity_count(), |frame| {
            self.digest = self.simulation.write_frame(frame);
            self.digest.hash
        });
        self.journal.record_frame(&mut self.backend, &mut self.simulation);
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

    /// Waits for the next deadline, runs its frame, and records how late that was.
    fn wait_and_run_frame(&mut self, pacer: &mut Pacer) {
        let period_ns = pacer.period_ns();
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
        let Timing { missed: missed_before, rate_group_late: late_before, .. } =
            self.measurements.timing;

        self.simulation.stopwatch().start(Some(start.start_ns));
        let is_terrain_late = !self.simulation.is_ground_ready();
        let end_ns = if is_terrain_late {
            self.skip_frame()
        } else {
            self.run_frame(start.deadline_ns, start.start_ns)
        };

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
            usage,
            laps: self.simulation.stopwatch().laps(),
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
        let start_ns = monotonic_ns();
        self.simulation.stopwatch().start(None);
        let end_ns = self.run_frame(start_ns, start_ns);
        self.end_frame(FrameEnd { work_ns: end_ns - start_ns, ..FrameEnd::default() });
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
