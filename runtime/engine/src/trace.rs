//! What the loop tells its [`Review`](crate::Review) of each frame. It never waits for that.

use ironbird_world::stage::Stage;
use rtrb::{Consumer, Producer, RingBuffer};

use crate::os::Usage;
use crate::pacer::Tick;
use crate::stopwatch::Laps;

/// The reviewer may be away for this long.
const SLACK_S: usize = 2;
const QUEUED_SAMPLES: usize = 16_384;

/// One paced frame.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Trace {
    /// `sim.frame`, when it was over.
    pub(crate) frame: u64,
    pub(crate) tick: Tick,
    pub(crate) end_ns: u64,
    pub(crate) spin_ns: u64,
    pub(crate) are_swarms_late: bool,
    pub(crate) is_terrain_late: bool,
    /// From waking to its end, if it ended in the second half of its period or later.
    pub(crate) usage: Option<Usage>,
    pub(crate) laps: Laps,
}

/// A stage, when it began, and how long it took.
pub(crate) type Timed = (Stage, u64, u64);

pub(crate) struct Tracer {
    pub(crate) frames: Producer<Trace>,
    pub(crate) samples: Producer<Timed>,
}

pub(crate) struct Traces {
    pub(crate) frames: Consumer<Trace>,
    pub(crate) samples: Consumer<Timed>,
}

/// Every place has been written once, so that the loop takes no page fault there.
fn resident<T: Copy>(places: usize, filler: T) -> (Producer<T>, Consumer<T>) {
    let (mut producer, mut consumer) = RingBuffer::new(places);
    while producer.push(filler).is_ok() {}
    while consumer.pop().is_ok() {}
    (producer, consumer)
}

pub(crate) fn channel(rate_hz: u32) -> (Tracer, Traces) {
    let frames = resident(SLACK_S * rate_hz as usize, Trace::default());
    let samples = resident(QUEUED_SAMPLES, (Stage::Wake, 0, 0));
    (
        Tracer { frames: frames.0, samples: samples.0 },
        Traces { frames: frames.1, samples: samples.1 },
    )
}

impl Trace {
    pub(crate) fn work_ns(&self) -> u64 {
        self.end_ns - self.tick.start_ns
    }

    /// The first deadline that it was for.
    pub(crate) fn due_ns(&self, period_ns: u64) -> u64 {
        self.tick.deadline_ns.saturating_sub(self.tick.skipped * period_ns)
    }
}
