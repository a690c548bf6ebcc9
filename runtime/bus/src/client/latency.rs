//! Times each input up to the moment at which a client shows its effect.
//!
//! The client finds the inputs in the journal, so each input gives a sample and not only the newest.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::message::Outcome;
use ironbird_world::stage::Stage;

use super::Client;
use crate::frame::Frame;
use crate::frame_info::FrameInfo;
use crate::histogram::Histogram;
use crate::journal::event::JournalEvent;
use crate::latency_sample::{LatencySample, ShownMark};
use crate::os::clock::monotonic_ns;

impl Client {
    /// A stage's latencies since the run began, as all the clients and the loop have measured them.
    pub fn latency(&self, stage: Stage) -> Histogram {
        self.segment().histogram(stage)
    }

    /// Reports that the frame which was read last has just reached the outside. Every input since
    /// the frame that was shown before it gives one latency sample for `stage`.
    pub fn shown(&mut self, stage: Stage) {
        let Some(pin) = self.attachment.frame_pin.get() else { return };
        // SAFETY: the block is pinned, and the frame is dropped before the pin can move.
        let info = *unsafe { Frame::pinned(self.segment(), pin.block) }.info;
        self.shown_as_of(stage, &info);
    }

    /// Works as [`Self::shown`], for an output that was put together from several frames, of which
    /// `oldest` is the first.
    pub fn shown_as_of(&mut self, stage: Stage, oldest: &FrameInfo) {
        self.sample_inputs(stage, oldest, monotonic_ns());
    }

    /// Makes the next call of [`Self::shown`] count as the first, which gives no samples. Use it
    /// for an output that was unplugged or hidden, and so was not late.
    pub fn forget_unshown(&mut self) {
        self.attachment.slot().shown.word.store(0, Relaxed);
        self.attachment.unshown_inputs = None;
    }

    /// Gives the samples of a display channel that has rendered and shown `frame` during `span_ns`.
    /// That may be an earlier frame than the one that was read last.
    #[doc(hidden)]
    pub fn rendered_frame_shown(&mut self, frame: &FrameInfo, span_ns: Range<u64>) {
        self.sample_inputs(Stage::InputToDisplay, frame, span_ns.end);
        self.record_span(Stage::Picture, span_ns);
    }

    /// Gives one sample for a stage that starts from no input. It began at `began_ns`, and has just
    /// ended.
    #[doc(hidden)]
    pub fn record_latency_since(&self, stage: Stage, began_ns: u64) {
        self.record_span(stage, began_ns..monotonic_ns());
    }

    /// Gives a sample for each input up to `frame` that has had none, as shown at `shown_ns`.
    fn sample_inputs(&mut self, stage: Stage, frame: &FrameInfo, shown_ns: u64) {
        let mut journal = match self.attachment.unshown_inputs.take() {
            Some(journal) => journal,
            None => self.attachment.journal_after(frame),
        };
        while let Some(entry) = journal.read_before(frame.journal_position) {
            if entry.lost > 0 {
                self.count_dropped_sample();
            }
            if let JournalEvent::Consumed { read_ns, outcome: Outcome::Applied, .. } = entry.event {
                self.record_span(stage, read_ns..shown_ns);
            }
        }
        let mark = ShownMark { journal_position: frame.journal_position, stage };
        self.attachment.slot().shown.word.store(mark.to_word(), Relaxed);
        self.attachment.unshown_inputs = Some(journal);
    }

    fn record_span(&self, stage: Stage, span_ns: Range<u64>) {
        let duration_ns = span_ns.end.saturating_sub(span_ns.start);
        self.push_sample(LatencySample::new("", stage, span_ns.start, duration_ns));
    }

    /// Queues a sample for the backend. One that names no client counts as this client's.
    pub(crate) fn push_sample(&self, sample: LatencySample<'_>) {
        if !sample.push_to(&self.attachment.slot().samples.ring()) {
            self.count_dropped_sample();
        }
    }

    fn count_dropped_sample(&self) {
        self.segment().header().clients.samples_dropped.fetch_add(1, Relaxed);
        self.attachment.note_drops(1);
    }
}
