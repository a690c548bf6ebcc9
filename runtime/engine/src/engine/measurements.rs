//! The loop's measurements. Each goes to the loop's own histograms, to the bus's, and to the timing monitor.

use std::collections::VecDeque;

use ironbird_bus::Backend;
use ironbird_world::message::Outcome;
use ironbird_world::stage::Stage;

use crate::simulation::entities::Entities;
use crate::timing::Timing;
use crate::timing::frame_start::FrameStart;
use crate::timing::trace::{FrameTrace, StageSample, TraceSender};

/// Of the inputs that an outside model has not answered, only this many of the oldest are timed.
const MAX_UNANSWERED: usize = 4096;

/// An input that an outside model has yet to answer.
struct UnansweredInput {
    /// The sequence of the frame that the input changed.
    sequence: u64,
    read_ns: u64,
}

pub(super) struct Measurements {
    pub(super) timing: Timing,
    pub(super) traces: Option<TraceSender>,
    /// When the run began. An input that was read before that had no loop to wait for.
    pub(super) run_began_ns: u64,
    /// When each input that has changed this frame was read.
    inputs_read_ns: Vec<u64>,
    unanswered: VecDeque<UnansweredInput>,
}

impl Measurements {
    pub(super) fn new(max_inputs_per_frame: usize) -> Self {
        Self {
            timing: Timing::preallocated(),
            traces: None,
            run_began_ns: 0,
            inputs_read_ns: Vec::with_capacity(max_inputs_per_frame),
            unanswered: VecDeque::with_capacity(MAX_UNANSWERED),
        }
    }

    /// Counts a message that was read from its device at `read_ns`.
    pub(super) fn count_message(&mut self, outcome: Outcome, read_ns: u64) {
        self.timing.count_message(outcome);
        if outcome == Outcome::Applied {
            self.inputs_read_ns.push(read_ns);
        }
    }

    /// Leaves the inputs so far untimed, because no frame follows them.
    pub(super) fn forget_inputs(&mut self) {
        self.inputs_read_ns.clear();
    }

    pub(super) fn record_sample(&mut self, sample: StageSample, backend: &mut Backend) {
        self.timing.record(sample.stage, sample.duration_ns);
        backend.record_latency(sample.stage, sample.duration_ns, 1);
        if let Some(traces) = &mut self.traces {
            // The loop's own histograms have a sample for which the queue has no room.
            let _ = traces.samples.push(sample);
        }
    }

    pub(super) fn record_work(&mut self, work_ns: u64, backend: &mut Backend) {
        self.timing.frames += 1;
        self.timing.record(Stage::Work, work_ns);
        backend.record_latency(Stage::Work, work_ns, 1);
    }

    /// Times the inputs that the frame published at `published_ns` shows for the first time, and
    /// those that an outside model has answered in it.
    pub(super) fn record_input_latencies(
        &mut self,
        published_ns: u64,
        entities: &mut Entities,
        backend: &mut Backend,
    ) {
        let run_began_ns = self.run_began_ns;
        let sample = |stage, read_ns: u64| StageSample {
            stage,
            began_ns: read_ns,
            duration_ns: published_ns.saturating_sub(read_ns.max(run_began_ns)),
        };
        if let Some(answered) = entities.take_answered_sequence() {
            while let Some(input) = self.unanswered.pop_front_if(|input| input.sequence <= answered)
            {
                self.record_sample(sample(Stage::InputToModel, input.read_ns), backend);
            }
        }
        let awaits_model = !self.inputs_read_ns.is_empty() && entities.has_live_model();
        while let Some(read_ns) = self.inputs_read_ns.pop() {
            self.record_sample(sample(Stage::InputToState, read_ns), backend);
            if awaits_model && self.unanswered.len() < MAX_UNANSWERED {
                self.unanswered
                    .push_back(UnansweredInput { sequence: backend.sequence(), read_ns });
            }
        }
    }

    pub(super) fn record_deadline(
        &mut self,
        start: FrameStart,
        end_ns: u64,
        period_ns: u64,
        backend: &mut Backend,
    ) {
        self.timing.record_deadline(start, end_ns, period_ns);
        for lateness in start.latenesses(period_ns) {
            backend.record_latency(Stage::Wake, lateness.late_ns, lateness.deadlines);
        }
    }

    pub(super) fn send_trace(&mut self, trace: FrameTrace) {
        if let Some(traces) = &mut self.traces {
            // The report says how many misses were in the frames for which the queue had no room.
            let _ = traces.frames.push(trace);
        }
    }
}
