//! The frame, and the loop around it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ironbird_bus::{
    Backend, Bulk, ClientId, FrameEnd, Inbound, JournalPlace, Losses, monotonic_ns, sleep_until,
};
use ironbird_world::message::{Message, Outcome, SwarmsLate};
use ironbird_world::stage::Stage;

use crate::os::Usage;
use crate::pacer::{Monotonic, Pacer};
use crate::record::{RecordedFrame, RecordingSwitch};
use crate::simulation::Wishes;
use crate::stopwatch::FramePart;
use crate::swarm_thread::SwarmThread;
use crate::trace::{self, Trace, Tracer};
use crate::{
    Digest, Findings, Grants, RealtimeConfig, RecordConfig, RecordingOrders, Registry, Review,
    Simulation, Timing,
};

/// What one seat may send in a second before its ring fills.
const MESSAGES_PER_SEAT_HZ: u32 = 16_000;

const GATHERED_PER_SEAT: usize = 1024;
/// Of the inputs that an outside model has not answered, the oldest are timed.
const MOST_UNANSWERED: usize = 4096;

/// An unpaced loop gives up on a reader of the journal that has not moved for this long.
const READER_PATIENCE_NS: u64 = 30_000_000_000;
const READER_POLL_NS: u64 = 500_000;

/// How frames follow one another.
#[derive(Clone, Copy, Debug)]
pub enum Pacing {
    /// On deadlines, spinning for this long before each.
    RealTime {
        /// Cut to half a period if it is longer. By default it adapts.
        spin_us: Option<u32>,
    },
    /// As fast as they can be computed, with the same results.
    Unpaced,
}

/// A simulation on its bus.
pub struct Engine {
    backend: Backend,
    simulation: Simulation,
    timing: Timing,
    tracer: Option<Tracer>,
    /// Messages taken from each seat in one frame.
    quota: usize,
    /// When each input that changed this frame was read.
    inputs_read_ns: Vec<u64>,
    /// The same, with the frame's sequence, for those that an outside model has yet to answer.
    unanswered: VecDeque<(u64, u64)>,
    began_ns: u64,
    is_paced: bool,
    digest: Digest,
    /// For a recording: the frames between samples of the state, and between snapshots.
    intervals: [u64; 2],
    switch: RecordingSwitch,
    /// Until they are asked for.
    orders: Option<RecordingOrders>,
    /// Where the entries of the frame in hand begin.
    frame_place: JournalPlace,
    /// The newest frame, if it is recorded.
    recorded: Option<RecordedFrame>,
    /// Where the reader stands that has been given up on.
    abandoned: Option<u64>,
    /// Its processor may be kept awake until this is dropped.
    lease: Arc<()>,
    /// With none, the swarms are flown between frames.
    swarm_thread: Option<SwarmThread>,
    /// For a recording: their steps between samples.
    drone_steps: u64,
}

impl Engine {
    /// Publishes a draft of the starting state, for connections to start from. It wakes nobody.
    pub fn new(backend: Backend, simulation: Simulation, record: &RecordConfig) -> Self {
        let quota = (MESSAGES_PER_SEAT_HZ / simulation.rate_hz()).clamp(4, 256) as usize;
        let (switch, orders) = RecordingSwitch::new();
        let mut engine = Self {
            frame_place: backend.journal_place(),
            inputs_read_ns: Vec::with_capacity(quota * backend.seats()),
            intervals: record.intervals(simulation.rate_hz()),
            drone_steps: record
                .drone_steps(simulation.swarms.as_ref().map_or(1, |own| own.drones())),
            swarm_thread: None,
            backend,
            simulation,
            timing: Timing::resident(),
            tracer: None,
            quota,
            unanswered: VecDeque::with_capacity(MOST_UNANSWERED),
            began_ns: 0,
            is_paced: false,
            digest: Digest::default(),
            switch,
            orders: Some(orders),
            recorded: None,
            abandoned: None,
            lease: Arc::default(),
        };
        engine.simulation.await_ground();
        engine.simulation.hold_for_cockpit();
        let Self { backend, simulation, .. } = &mut engine;
        simulation.settle_swarms(Wishes::default());
        simulation
            .swarms
            .iter_mut()
            .for_each(|swarms| swarms.publish_with(backend.swarm_publisher()));
        simulation.settle_swarms(Wishes::default());
        simulation
            .swarms
            .iter()
            .filter_map(|swarms| swarms.news()?.staged)
            .for_each(|staged| backend.adopt(staged));
        backend.publish(0, simulation.entity_count(), |frame| simulation.write(frame).hash);
        backend.signal();
        engine
    }

    /// Takes all that connections have sent while they start. No time passes.
    pub fn gather(&mut self) {
        // More rounds than a full ring needs, so that only an endless sender is cut short.
        for _ in 0..GATHERED_PER_SEAT.div_ceil(self.quota) {
            self.drain_messages();
            self.inputs_read_ns.clear();
        }
    }

    /// Publishes frame 0, with the levers and switches where they stand. Call it before `run`.
    pub fn begin(&mut self) {
        self.gather();
        self.simulation.check_cockpit();
        let is_recorded = self.switch.is_on();
        self.simulation.settle_swarms(Wishes { sample: is_recorded, state: is_recorded });
        self.publish(monotonic_ns());
        self.backend.signal();
        self.post_swarms();
        self.end_frame(FrameEnd::default());
    }

    /// Asks the kernel to treat the calling thread as real-time. Call it on the thread that will
    /// call [`Self::run`], after starting any thread or process that should not inherit that.
    /// It starts the swarms' thread, below the loop and the devices.
    pub fn request_realtime(&mut self, config: &RealtimeConfig) -> Grants {
        let swarms = self.simulation.swarms.as_ref();
        let started =
            swarms.map(|swarms| SwarmThread::start(swarms.desk.clone(), config.priority / 4));
        let mut grants = config.request(self.backend.extent(), &self.lease);
        match started.transpose() {
            Ok(thread) => self.swarm_thread = thread,
            Err(why) => grants.refusals.push(format!(
                "the swarms' thread cannot start ({why}), so the loop flies them itself and may miss deadlines; raise the limit on tasks or on memory"
            )),
        }
        grants
    }

    /// What follows the run from another thread. `registry` is the one that made its components.
    pub fn review(&mut self, registry: &Registry) -> Review {
        let (rate_hz, beacon) =
            (self.simulation.rate_hz(), self.simulation.stopwatch().beacon.clone());
        let (tracer, traces) = trace::channel(rate_hz);
        self.tracer = Some(tracer);
        Review::new(rate_hz, FramePart::names(registry.names()), traces, beacon)
    }

    /// Runs frames until `sim.frame` reaches `last_frame`, or `stop` is set. It never allocates.
    pub fn run(&mut self, pacing: Pacing, last_frame: u64, stop: &AtomicBool) {
        self.began_ns = monotonic_ns();
        let mut pacer = match pacing {
            Pacing::RealTime { spin_us } => {
                let spin_ns = spin_us.map(|spin_us| u64::from(spin_us) * 1000);
                Some(Pacer::new(self.simulation.rate_hz(), spin_ns, self.began_ns))
            }
            Pacing::Unpaced => None,
        };
        self.is_paced = pacer.is_some();
        self.began_ns = pacer.as_ref().map_or(self.began_ns, Pacer::origin_ns);
        while self.simulation.frame() < last_frame && !stop.load(Ordering::Relaxed) {
            match &mut pacer {
                Some(pacer) => self.paced_frame(pacer),
                None => self.unpaced_frame(stop),
            }
        }
        // A recording ends with the run's last frame.
        if self.recorded.is_some_and(|frame| !frame.number.is_multiple_of(self.intervals[0])) {
            self.backend.journal_frame(self.simulation.shown_values());
        }
        if let Some(place) = self
            .recorded
            .and(self.simulation.swarms.as_ref())
            .and_then(|swarms| swarms.last_sample())
        {
            self.backend.journal_annexed(Bulk::Drones, &place);
        }
    }

    fn paced_frame(&mut self, pacer: &mut Pacer) {
        let (mut awake, period_ns) = (Usage::default(), pacer.period_ns());
        let tick = pacer.wait(&mut Monotonic, |has_time| {
            awake = Usage::so_far();
            has_time.then(|| self.warm_up());
        });
        let Timing { missed, late, .. } = self.timing;
        self.simulation.stopwatch().start(Some(tick.start_ns));
        let is_terrain_late = !self.simulation.has_ground();
        let end_ns = if is_terrain_late {
            self.skip_frame()
        } else {
            self.frame(tick.deadline_ns, tick.start_ns)
        };

        let usage =
            (end_ns - tick.deadline_ns > period_ns / 2).then(|| Usage::so_far().since(awake));
        self.timing.record_deadline(tick, end_ns, period_ns);
        tick.latenesses(period_ns)
            .for_each(|(late_ns, count)| self.backend.tally(Stage::Wake, late_ns, count));
        let (wake_ns, work_ns, missed) =
            (tick.late_ns(), end_ns - tick.start_ns, (self.timing.missed - missed) as u32);
        if !is_terrain_late {
            self.end_frame(FrameEnd { wake_ns, work_ns, missed, locator: 0 });
        }
        if let Some(tracer) = &mut self.tracer {
            let (frame, laps) = (self.simulation.frame(), self.simulation.stopwatch().laps);
            let (spin_ns, are_swarms_late) = (pacer.margin.ns(), self.timing.late > late);
            // The report says how many misses were in the frames that found no room.
            let _ = tracer.frames.push(Trace {
                frame,
                tick,
                end_ns,
                spin_ns,
                are_swarms_late,
                is_terrain_late,
                usage,
                laps,
            });
        }
    }

    /// Lets a deadline pass while the ground is being read. The journal holds nothing of it, so a
    /// rerun is the same. Returns the time.
    fn skip_frame(&mut self) -> u64 {
        let end_ns = monotonic_ns();
        self.simulation.stopwatch().stop(end_ns);
        self.timing.count_late_terrain();
        end_ns
    }

    fn unpaced_frame(&mut self, stop: &AtomicBool) {
        self.await_readers(stop);
        self.simulation
            .swarms
            .iter()
            .filter(|_| self.swarm_thread.is_none())
            .for_each(|swarms| swarms.desk.work());
        let now_ns = monotonic_ns();
        self.simulation.stopwatch().start(None);
        let work_ns = self.frame(now_ns, now_ns) - now_ns;
        self.end_frame(FrameEnd { work_ns, ..FrameEnd::default() });
    }

    /// Only an unpaced loop waits: for the recorder, and for a period in each frozen frame, since
    /// there is then nothing to hurry through.
    fn await_readers(&mut self, stop: &AtomicBool) {
        if self.simulation.is_idle() {
            sleep_until(monotonic_ns() + 1_000_000_000 / u64::from(self.simulation.rate_hz()));
        }
        let mut until_ns = None;
        while self.orders.is_none()
            && self.switch.is_awaited()
            && monotonic_ns() < *until_ns.get_or_insert(monotonic_ns() + READER_PATIENCE_NS)
        {
            sleep_until(monotonic_ns() + READER_POLL_NS);
        }
        let mut waiting = None;
        while let Some(position) = self.backend.straggler().filter(|&at| Some(at) != self.abandoned)
            && !stop.load(Ordering::Relaxed)
        {
            let now_ns = monotonic_ns();
            waiting.take_if(|(at, _)| *at != position);
            if now_ns - waiting.get_or_insert((position, now_ns)).1 > READER_PATIENCE_NS {
                self.abandoned = Some(position);
            }
            sleep_until(now_ns + READER_POLL_NS);
        }
    }

    fn end_frame(&mut self, end: FrameEnd) {
        if self.recorded.is_some() {
            self.backend.journal_end(&FrameEnd { locator: self.digest.locator, ..end });
        }
        if self.recorded.is_some_and(|frame| frame.is_last) {
            self.backend.journal_cut();
            self.recorded.take_if(|_| !self.switch.is_on());
        }
        self.frame_place = self.backend.journal_place();
    }

    /// A frame that follows a sleep spends most of its time fetching its own code and data. The
    /// spin has nothing else to do, so it fetches them first.
    fn warm_up(&mut self) {
        self.simulation.warm_up();
        self.backend.warm_up();
    }

    /// One frame. Returns the time at which it ended.
    fn frame(&mut self, deadline_ns: u64, start_ns: u64) -> u64 {
        self.drain_messages();
        self.note_lateness();
        self.simulation.step();
        self.publish(deadline_ns);
        let published_ns = monotonic_ns();
        self.simulation.stopwatch().enter(FramePart::SIGNAL);
        self.backend.signal();
        self.post_swarms();
        let end_ns = monotonic_ns();

        self.simulation.stopwatch().stop(end_ns);
        self.timing.frames += 1;
        self.timing.record(Stage::Work, end_ns - start_ns);
        self.backend.tally(Stage::Work, end_ns - start_ns, 1);
        self.time_inputs(published_ns);
        end_ns
    }

    fn record(&mut self, stage: Stage, began_ns: u64, duration_ns: u64) {
        self.timing.record(stage, duration_ns);
        self.backend.tally(stage, duration_ns, 1);
        self.tracer
            .iter_mut()
            .for_each(|tracer| _ = tracer.samples.push((stage, began_ns, duration_ns)));
    }

    /// The one thing of the swarms that depends on the clock, so it goes in as a message.
    fn note_lateness(&mut self) {
        let (Some(swarms), Some(thread)) = (&self.simulation.swarms, &self.swarm_thread) else {
            return;
        };
        let late = swarms.desk.is_posted() && !thread.has_ended();
        if swarms.is_due() && late != swarms.is_late() {
            let mut buffer = [0; 64];
            let message = SwarmsLate { late }.encode(&mut buffer).expect("it is short");
            self.backend.journal_input(message, self.simulation.handle(ClientId::LOOP, message));
            self.timing.late += u64::from(late);
            self.timing.missed += u64::from(late);
        }
    }

    fn post_swarms(&mut self) {
        let is_beginning =
            self.simulation.recording_requests.iter().any(|request| request.file.is_some());
        let is_wanted = self.simulation.wants_snapshot();
        let is_posted = self.simulation.post_swarms(|steps| {
            let [before, now] = steps.map(|step| step / self.drone_steps);
            Wishes {
                sample: is_beginning || self.recorded.is_some() && before != now,
                state: is_beginning || is_wanted,
            }
        });
        self.swarm_thread.iter().filter(|_| is_posted).for_each(SwarmThread::wake);
    }

    fn time_inputs(&mut self, published_ns: u64) {
        let (sequence, is_awaited) = (self.backend.sequence(), self.simulation.has_live_model());
        // Starting positions are read before there is a loop to wait for.
        let began_ns = self.began_ns;
        let waited_ns = |read_ns: u64| published_ns.saturating_sub(read_ns.max(began_ns));
        let answered = self.simulation.answered.take();
        while let Some((_, read_ns)) = self.unanswered.pop_front_if(|own| Some(own.0) <= answered) {
            self.record(Stage::InputToModel, read_ns, waited_ns(read_ns));
        }
        while let Some(read_ns) = self.inputs_read_ns.pop() {
            self.record(Stage::InputToState, read_ns, waited_ns(read_ns));
            if is_awaited && self.unanswered.len() < MOST_UNANSWERED {
                self.unanswered.push_back((sequence, read_ns));
            }
        }
    }

    fn drain_messages(&mut self) {
        let handle = |simulation: &mut Simulation, inbound: Inbound<'_>| {
            let outcome = simulation.handle(inbound.sender, inbound.bytes);
            self.timing.count_message(outcome);
            if outcome == Outcome::Applied {
                self.inputs_read_ns.push(inbound.read_ns);
            }
            outcome
        };
        // A message that needs ground which is still being read stays in its ring.
        let is_ready = |simulation: &Simulation, message: &[u8]| {
            !self.is_paced || simulation.has_ground_for(message)
        };
        // Flushing after each message means that no burst of them can fill the outbox.
        let flush = Simulation::flush;
        self.backend.drain_into(&mut self.simulation, self.quota, is_ready, handle, flush);
    }

    fn publish(&mut self, deadline_ns: u64) {
        self.simulation.flush(&mut self.backend);
        let news = self.simulation.swarms.as_ref().and_then(|swarms| swarms.news());
        if let Some(news) = news {
            news.staged.inspect(|&staged| self.backend.adopt(staged));
            self.record(Stage::Swarms, deadline_ns.saturating_sub(news.took_ns), news.took_ns);
        }
        self.backend.publish(deadline_ns, self.simulation.entity_count(), |frame| {
            self.digest = self.simulation.write(frame);
            self.digest.hash
        });
        let can_begin = self.simulation.can_snapshot();
        let requests = &mut self.simulation.recording_requests;
        self.recorded =
            self.switch.frame(requests, self.backend.sequence(), self.frame_place, can_begin);
        let due = self
            .recorded
            .map(|frame| self.intervals.map(|every| frame.number.is_multiple_of(every)));
        let [sample, snapshot] = due.unwrap_or_default();
        if sample {
            self.backend.journal_frame(self.simulation.shown_values());
        }
        if let Some(place) = self.recorded.and(news).and_then(|news| news.sample) {
            self.backend.journal_annexed(Bulk::Drones, &place);
        }
        if let Some(snapshot) = self.simulation.snapshot_if_wanted(snapshot) {
            news.and_then(|news| news.state)
                .inspect(|place| self.backend.journal_annexed(Bulk::SwarmState, place));
            self.backend.journal_bulk(Bulk::Snapshot, snapshot);
        }
    }

    /// Makes frame 0 a recording's first, and gives its sequence and where its entries begin. Call it
    /// before `begin`.
    pub fn record_from_start(&mut self) -> (u64, JournalPlace) {
        let sequence = self.backend.sequence() + 1;
        self.switch.start_at(sequence);
        (sequence, self.backend.journal_place())
    }

    /// What the loop does about requests to record, the first time that it is asked for.
    pub fn recording_orders(&mut self) -> Option<RecordingOrders> {
        self.orders.take()
    }

    /// What each formation, swarm and show has flown in the whole run. Call it after the last frame.
    pub fn findings(&mut self) -> Vec<Findings> {
        self.simulation.findings()
    }

    /// What it runs.
    pub fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    /// What the loop itself has measured.
    pub fn timing(&self) -> &Timing {
        &self.timing
    }

    /// What the bus has dropped or refused.
    pub fn losses(&self) -> Losses {
        self.backend.losses()
    }

    /// How many of the loop's own messages found no room in their frame, and how many values that
    /// components wrote were refused.
    pub fn faults(&self) -> (u64, u64) {
        self.simulation.faults()
    }

    /// A hash of the newest frame. The same inputs in the same frames give the same hash.
    pub fn state_hash(&self) -> u64 {
        self.digest.hash
    }
}
