//! The timing monitor follows a run from another thread: where each frame's time went, why deadlines
//! were missed, what clients have measured, and whether the loop has hung.

pub(crate) mod cause;
pub(crate) mod misses;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use cause::{Blame, Cause};
use ironbird_bus::{LatencySample, monotonic_ns};
use ironbird_world::entity::EntityId;
use ironbird_world::stage::Stage;
use misses::{LateFrame, Misses, Names};

use crate::timing::frame_start::FrameStart;
use crate::timing::stopwatch::{Activity, FramePart, LoopProgress};
use crate::timing::trace::TraceReceiver;
use crate::timing::{Series, Timing};

/// The samples of any clients beyond this many count only towards their stage's figures.
const MAX_CLIENTS: usize = 128;

/// What one client, such as a channel, a serial board or a socket, has measured.
#[derive(Default)]
#[non_exhaustive]
pub struct ClientTiming {
    /// The client's samples of each stage.
    pub series: BTreeMap<Stage, Series>,
    /// When the client's last sample ended.
    pub last_ns: u64,
}

/// What one part of the frame has taken in each frame in which it ran.
#[derive(Clone, Copy, Debug)]
pub struct PartTiming<'a> {
    /// The part's name, such as `loop.dynamics` or `component.autopilot`.
    pub name: &'a str,
    /// The part's time in each frame.
    pub series: &'a Series,
}

/// A frame that has lasted for longer than the watchdog allows.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Hang {
    /// The part of the frame that the loop is in.
    pub part: String,
    /// The entity that the part is run for.
    pub entity: Option<String>,
    /// How long the loop has been seen in this frame.
    pub seconds: f64,
}

/// The frame that the watchdog last saw the loop in.
struct WatchedFrame {
    id: u64,
    activity: Activity,
    first_seen_ns: u64,
    /// How long the watchdog has slept since it first saw the frame. Unlike the time on the clock,
    /// this leaves out a stop of the whole process.
    watched: Duration,
}

/// All that has been measured of a run, by the loop and by its clients.
pub struct TimingMonitor {
    /// The figures of the loop and its clients together.
    pub timing: Timing,
    /// Each client's own figures, by its name.
    pub clients: BTreeMap<String, ClientTiming>,
    /// The missed deadlines, with their causes.
    pub misses: Misses,
    /// How long before the last deadline the loop stopped sleeping.
    pub spin_us: f64,
    /// Whether the loop's processor is being kept from halting.
    pub is_kept_awake: bool,
    /// The frame that has hung, if the loop is in one now.
    pub hang: Option<Hang>,
    rate_hz: u32,
    part_names: Vec<String>,
    /// The series of each part that has run, in the order of `part_names`.
    part_series: Vec<Option<Series>>,
    traces: TraceReceiver,
    progress: Arc<LoopProgress>,
    watched_frame: Option<WatchedFrame>,
    last_traced_frame: u64,
}

impl TimingMonitor {
    pub(crate) fn new(
        rate_hz: u32,
        part_names: Vec<String>,
        traces: TraceReceiver,
        progress: Arc<LoopProgress>,
    ) -> Self {
        Self {
            timing: Timing::default(),
            clients: BTreeMap::new(),
            misses: Misses::default(),
            spin_us: 0.0,
            is_kept_awake: false,
            hang: None,
            rate_hz,
            part_series: vec![None; part_names.len()],
            part_names,
            traces,
            progress,
            watched_frame: None,
            last_traced_frame: 0,
        }
    }

    pub(crate) fn rate_hz(&self) -> u32 {
        self.rate_hz
    }

    fn period_ns(&self) -> u64 {
        1_000_000_000 / u64::from(self.rate_hz)
    }

    /// Each part of the frame that has run.
    pub fn parts(&self) -> impl Iterator<Item = PartTiming<'_>> {
        let parts = self.part_names.iter().zip(&self.part_series);
        parts.filter_map(|(name, series)| Some(PartTiming { name, series: series.as_ref()? }))
    }

    /// Takes in the frames that the loop has traced since the last call. `on_sample` is given each of
    /// the loop's samples of the other stages.
    pub fn collect_traces(
        &mut self,
        entity_name: &mut dyn FnMut(EntityId) -> String,
        on_sample: &mut dyn FnMut(LatencySample<'_>),
    ) {
        let period_ns = self.period_ns();
        let mut names = Names { parts: &self.part_names, entity: entity_name };
        // Only what is queued now is taken, so that a fast loop cannot keep this thread here.
        for _ in 0..self.traces.frames.slots() {
            let Ok(trace) = self.traces.frames.pop() else { break };
            self.timing.frames += 1;
            self.timing.missed += u64::from(trace.is_rate_group_late);
            self.timing.record(Stage::Work, trace.work_ns());
            self.timing.record_deadline(trace.start, trace.end_ns, period_ns);
            let mut parts_ns = trace.laps.spent_ns;
            parts_ns[FramePart::BACKGROUND.index()] =
                trace.background.duration_ns.try_into().unwrap_or(u32::MAX);
            for (series, spent_ns) in self.part_series.iter_mut().zip(parts_ns) {
                if spent_ns > 0 {
                    series.get_or_insert_default().record(spent_ns.into());
                }
            }
            self.misses.add_frame(&trace, period_ns, &mut names);
            self.spin_us = trace.spin_ns as f64 / 1e3;
            self.is_kept_awake = trace.is_kept_awake;
            self.last_traced_frame = trace.frame;
        }
        for _ in 0..self.traces.samples.slots() {
            let Ok(sample) = self.traces.samples.pop() else { break };
            self.timing.record(sample.stage, sample.duration_ns);
            on_sample(LatencySample::new(
                "loop",
                sample.stage,
                sample.began_ns,
                sample.duration_ns,
            ));
        }
    }

    /// Takes in something that a client has measured.
    pub fn record_client_sample(&mut self, sample: LatencySample<'_>) {
        self.timing.record(sample.stage, sample.duration_ns);
        if !self.clients.contains_key(sample.client) && self.clients.len() < MAX_CLIENTS {
            self.clients.insert(sample.client.into(), ClientTiming::default());
        }
        if let Some(client) = self.clients.get_mut(sample.client) {
            client.series.entry(sample.stage).or_default().record(sample.duration_ns);
            client.last_ns = client.last_ns.max(sample.began_ns.saturating_add(sample.duration_ns));
        }
    }

    /// Runs the watchdog. Call it after each sleep, with how long the caller has `slept`. A frame
    /// that has been seen for `timeout` becomes [`Self::hang`].
    pub fn check_for_hang(
        &mut self,
        slept: Duration,
        timeout: Duration,
        entity_name: impl FnOnce(EntityId) -> String,
    ) {
        self.hang = None;
        let previous = self.watched_frame.take();
        let Some(current) = self.progress.frame_in_progress() else { return };
        let activity = current.activity;
        let frame = match previous {
            Some(previous) if previous.id == current.id => {
                WatchedFrame { activity, watched: previous.watched + slept, ..previous }
            }
            _ => WatchedFrame {
                id: current.id,
                activity,
                first_seen_ns: monotonic_ns(),
                watched: Duration::ZERO,
            },
        };
        if frame.watched >= timeout {
            self.hang = Some(Hang {
                part: self.part_names.get(activity.part.index()).cloned().unwrap_or_default(),
                entity: activity.single_entity().map(entity_name),
                seconds: (monotonic_ns() - frame.first_seen_ns) as f64 / 1e9,
            });
        }
        self.watched_frame = Some(frame);
    }

    /// Completes the figures of a run that has ended, with what the loop itself has measured.
    pub fn finish(&mut self, of_loop: &Timing) {
        self.timing.adopt_loop_figures(of_loop);
        self.hang = None;
        let untraced = self.timing.missed.saturating_sub(self.misses.by_cause.values().sum());
        if untraced > 0 {
            self.misses.by_cause.insert(Cause::Unknown, untraced);
        }
    }

    /// Completes the figures of a run that has been given up in a [`Hang`]. The hung frame is charged
    /// with every deadline since it was first seen.
    pub fn abandon_hung_run(&mut self) {
        let Some(frame) = self.watched_frame.take() else { return };
        let Some(hang) = &self.hang else { return };
        let period_ns = self.period_ns();
        let late = LateFrame {
            frame: self.last_traced_frame + 1,
            due_ns: frame.first_seen_ns,
            end_ns: monotonic_ns(),
        };
        let hung_ns = late.end_ns - late.due_ns;
        let start = FrameStart {
            deadline_ns: late.due_ns,
            start_ns: late.due_ns,
            skipped: hung_ns / period_ns,
            ..FrameStart::default()
        };
        self.timing.frames += 1;
        self.timing.record(Stage::Work, hung_ns);
        self.timing.record_deadline(start, late.end_ns, period_ns);
        let mut names = Names {
            parts: &self.part_names,
            entity: &mut |_| hang.entity.clone().unwrap_or_default(),
        };
        let blame = Blame::on(frame.activity, Cause::RanLong);
        self.misses.add_miss(blame, start.missed(late.end_ns, period_ns), late, &mut names);
    }
}
