//! The queues through which the loop hands its measurements to the timing monitor's thread. The
//! loop never waits for room in them.

use ironbird_world::stage::Stage;
use rtrb::{Consumer, Producer, RingBuffer};

use super::frame_start::FrameStart;
use super::stopwatch::Laps;
use crate::os::ThreadUsage;

/// The queue of frames is long enough for the monitor to be away for this many seconds.
const QUEUED_SECONDS: usize = 2;
const QUEUED_SAMPLES: usize = 16_384;

/// What the loop has done between a frame and the one before.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BackgroundWork {
    pub(crate) duration_ns: u64,
    /// For how long the loop did not have its processor. This is known only if the work ran over.
    pub(crate) off_processor_ns: u64,
}

/// All that the loop has measured of one paced frame.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FrameTrace {
    /// The value of `sim.frame` when the frame was over.
    pub(crate) frame: u64,
    pub(crate) start: FrameStart,
    pub(crate) end_ns: u64,
    pub(crate) spin_ns: u64,
    pub(crate) is_rate_group_late: bool,
    pub(crate) is_terrain_late: bool,
    pub(crate) is_kept_awake: bool,
    /// The kernel's counts from waking to the frame's end. They are read only for a frame that ended
    /// in the second half of its period or later.
    pub(crate) usage: Option<ThreadUsage>,
    pub(crate) background: BackgroundWork,
    pub(crate) laps: Laps,
}

impl FrameTrace {
    pub(crate) fn work_ns(&self) -> u64 {
        self.end_ns - self.start.start_ns
    }

    /// The first deadline that the frame was for, which is earlier than its own if some were skipped.
    pub(crate) fn due_ns(&self, period_ns: u64) -> u64 {
        self.start.deadline_ns.saturating_sub(self.start.skipped * period_ns)
    }
}

/// One sample of a stage that does not come once a frame, such as an input's latency.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StageSample {
    pub(crate) stage: Stage,
    pub(crate) began_ns: u64,
    pub(crate) duration_ns: u64,
}

/// The loop's ends of the queues.
pub(crate) struct TraceSender {
    pub(crate) frames: Producer<FrameTrace>,
    pub(crate) samples: Producer<StageSample>,
}

/// The timing monitor's ends of the queues.
pub(crate) struct TraceReceiver {
    pub(crate) frames: Consumer<FrameTrace>,
    pub(crate) samples: Consumer<StageSample>,
}

/// A ring whose every element has been written once, so that the loop takes no page fault there.
fn prefaulted_ring<T: Copy>(capacity: usize, filler: T) -> (Producer<T>, Consumer<T>) {
    let (mut producer, mut consumer) = RingBuffer::new(capacity);
    while producer.push(filler).is_ok() {}
    while consumer.pop().is_ok() {}
    (producer, consumer)
}

pub(crate) fn channel(rate_hz: u32) -> (TraceSender, TraceReceiver) {
    let (frame_producer, frame_consumer) =
        prefaulted_ring(QUEUED_SECONDS * rate_hz as usize, FrameTrace::default());
    let filler = StageSample { stage: Stage::Wake, began_ns: 0, duration_ns: 0 };
    let (sample_producer, sample_consumer) = prefaulted_ring(QUEUED_SAMPLES, filler);
    let sender = TraceSender { frames: frame_producer, samples: sample_producer };
    let receiver = TraceReceiver { frames: frame_consumer, samples: sample_consumer };
    (sender, receiver)
}
