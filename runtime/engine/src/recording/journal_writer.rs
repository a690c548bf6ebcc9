//! Puts in the journal what a recorder needs of each frame, and the snapshots that clients ask for.

use ironbird_bus::{Backend, FrameEnd, JournalPosition};

use super::config::RecordConfig;
use super::control::{RecordedFrame, RecordingControl, RecordingOrders, RecordingStart};
use crate::simulation::Simulation;
use crate::simulation::rate_groups::rate_group::Capture;

pub(crate) struct JournalWriter {
    control: RecordingControl,
    config: RecordConfig,
    frames_per_sample: u64,
    frames_per_keyframe: u64,
    /// Where the entries of the frame in hand begin in the journal.
    frame_position: JournalPosition,
    /// The newest frame, if it is recorded.
    recorded_frame: Option<RecordedFrame>,
    /// The number in its recording of the frame that was sampled last.
    sampled_frame: u64,
    /// How many local values the newest frame has. Messages may have changed the simulation since.
    local_value_count: usize,
    /// Whether the journal is large enough for a recording to begin.
    pub(crate) has_room_to_record: bool,
}

impl JournalWriter {
    pub(crate) fn new(config: &RecordConfig, rate_hz: u32, backend: &Backend) -> Self {
        Self {
            control: RecordingControl::new(),
            config: *config,
            frames_per_sample: config.frames_per_sample(rate_hz),
            frames_per_keyframe: config.frames_per_keyframe(rate_hz),
            frame_position: backend.journal_position(),
            recorded_frame: None,
            sampled_frame: 0,
            local_value_count: 0,
            has_room_to_record: true,
        }
    }

    pub(crate) fn take_orders(&mut self) -> Option<RecordingOrders> {
        self.control.take_orders()
    }

    /// Whether the thread that has the files is still carrying out an order.
    pub(crate) fn has_pending_order(&self) -> bool {
        self.control.has_pending_order()
    }

    /// Whether a recording is in progress.
    pub(crate) fn is_recording(&self) -> bool {
        self.control.is_recording()
    }

    fn may_begin_recording(&self, simulation: &Simulation) -> bool {
        self.has_room_to_record && simulation.can_take_snapshot()
    }

    /// Makes the next frame a recording's first.
    pub(crate) fn record_next_frame(&mut self, backend: &Backend) -> RecordingStart {
        let first_sequence = backend.sequence() + 1;
        self.control.start_at(first_sequence);
        RecordingStart { first_sequence, journal_position: backend.journal_position() }
    }

    /// What frame 0 needs of the rate groups.
    pub(crate) fn first_capture(&self) -> Capture {
        Capture { begins_recording: self.control.is_recording(), ..Capture::default() }
    }

    /// What is needed of the rate groups' next jobs.
    pub(crate) fn next_capture(&self, simulation: &mut Simulation) -> Capture {
        Capture {
            is_recording: self.recorded_frame.is_some(),
            begins_recording: simulation.recording_requests().has_start()
                && self.may_begin_recording(simulation),
            wants_snapshot: simulation.wants_snapshot(),
        }
    }

    /// Begins the samples and the snapshot that are due. Call it when a frame has been written.
    pub(crate) fn record_frame(&mut self, backend: &mut Backend, simulation: &mut Simulation) {
        let can_begin =
            self.may_begin_recording(simulation) && simulation.rate_groups().have_captured_state();
        let here = RecordingStart {
            first_sequence: backend.sequence(),
            journal_position: self.frame_position,
        };
        self.recorded_frame = self.control.update(simulation.recording_requests(), here, can_begin);
        if let Some(frame) = self.recorded_frame {
            self.local_value_count = simulation.local_value_count();
            if self.is_sample_due(frame.number, simulation.remotes().count()) {
                self.sampled_frame = frame.number;
                backend.begin_sample(self.local_value_count);
            }
            for group in simulation.rate_groups().with_new_results() {
                group.journal_sample(backend);
            }
            if frame.number.is_multiple_of(self.frames_per_keyframe) {
                simulation.request_keyframe();
            }
        }
        simulation.begin_wanted_snapshot(backend, self.recorded_frame.is_some());
    }

    fn is_sample_due(&self, frame: u64, remote_count: usize) -> bool {
        let interval = self.frames_per_sample * self.config.thinning(remote_count);
        frame == 0
            || frame.is_multiple_of(self.frames_per_sample)
                && frame - self.sampled_frame >= interval
    }

    /// Journals the end of a frame, with its timing.
    pub(crate) fn end_frame(&mut self, backend: &mut Backend, end: FrameEnd) {
        if let Some(frame) = self.recorded_frame {
            backend.journal_frame_end(&end);
            if frame.is_last {
                backend.journal_recording_end();
                if !self.control.is_recording() {
                    self.recorded_frame = None;
                }
            }
        }
        self.frame_position = backend.journal_position();
    }

    /// Makes a recording end with a sample of the run's last frame.
    pub(crate) fn end_run(&self, backend: &mut Backend, simulation: &Simulation) {
        let Some(frame) = self.recorded_frame else { return };
        if frame.number != self.sampled_frame {
            backend.begin_sample(self.local_value_count);
        }
        for group in simulation.rate_groups().groups() {
            group.journal_final_sample(backend);
        }
    }
}
