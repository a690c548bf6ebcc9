//! How much of a run the loop puts in the journal for a recorder.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use ironbird_bus::JournalPlace;
use ironbird_flight::swarm::RATE_HZ;
use ironbird_world::Text;
use ironbird_world::config::{KeyError, require};
use ironbird_world::message::Outcome;
use rtrb::{Consumer, Producer, RingBuffer};
use schemars::JsonSchema;
use serde::Deserialize;

/// The journal holds this much of a run with `--record`, for when the recorder gets no processor. A
/// pause of the disk takes none of it: the recorder has its own room for that.
const SLACK_S: f64 = 10.0;
const LEAST_JOURNAL_BYTES: u64 = 4 << 20;
/// The same for any other run, which may be asked for a recording at any time.
const STANDBY_SLACK_S: f64 = 0.5;
const QUEUED_ORDERS: usize = 32;
const MOST_SLACK_BYTES: u64 = 256 << 20;
/// What a frame with no input puts there.
const FRAME_BYTES: f64 = 88.0;
/// By default no more drones than this are written in a second, which is about 4 MB of file.
const DRONE_SAMPLES_HZ: f64 = 100_000.0;

/// The scenario's `[record]` section.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RecordConfig {
    /// Samples of the state, rounded to a whole number of frames apart.
    state_hz: f64,
    /// Between snapshots, 0.1 to 600.
    snapshot_s: f64,
    /// Samples of swarms; by default 10, or fewer to keep to 100,000 drones a second.
    drones_hz: Option<f64>,
    /// How much of the file may wait in memory while the disk pauses; by default 64.
    pub backlog_mib: f64,
}

impl Default for RecordConfig {
    fn default() -> Self {
        Self { state_hz: 50.0, snapshot_s: 10.0, drones_hz: None, backlog_mib: 64.0 }
    }
}

impl RecordConfig {
    /// Refuses rates that are of no use.
    pub fn check(&self) -> Result<(), KeyError> {
        require("state_hz", self.state_hz, 0.1..=10_000.0)?;
        require("drones_hz", self.drones_hz.unwrap_or(1.0), 0.01..=RATE_HZ.into())?;
        require("backlog_mib", self.backlog_mib, 0.0..=4096.0)?;
        require("snapshot_s", self.snapshot_s, 0.1..=600.0)
    }

    /// The frames from one sample of the state to the next, and from one snapshot to the next.
    pub(crate) fn intervals(&self, rate_hz: u32) -> [u64; 2] {
        [1.0 / self.state_hz, self.snapshot_s]
            .map(|seconds| (seconds * f64::from(rate_hz)).round().max(1.0) as u64)
    }

    /// The swarms' steps from one sample of their drones to the next.
    pub(crate) fn drone_steps(&self, drones: usize) -> u64 {
        let usual_hz = (DRONE_SAMPLES_HZ / drones as f64).min(10.0);
        (f64::from(RATE_HZ) / self.drones_hz.unwrap_or(usual_hz)).round() as u64
    }

    /// An unpaced loop fills a quarter of the journal before it waits, and one frame may then add a
    /// sample and a snapshot.
    pub(crate) fn journal_bytes(
        &self,
        rate_hz: u32,
        sample_bytes: u64,
        snapshot_bytes: u64,
        is_recorded: bool,
    ) -> u64 {
        let each_frame = FRAME_BYTES + sample_bytes as f64 / self.intervals(rate_hz)[0] as f64;
        let (slack_s, least_bytes) =
            if is_recorded { (SLACK_S, LEAST_JOURNAL_BYTES) } else { (STANDBY_SLACK_S, 0) };
        let slack_bytes =
            ((each_frame * f64::from(rate_hz) * slack_s) as u64).min(MOST_SLACK_BYTES);
        slack_bytes.max(2 * (sample_bytes + snapshot_bytes)).max(least_bytes)
    }
}

/// A `recording.start` or a `recording.stop` that the loop has taken.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RecordingRequest {
    /// What is to be recorded to. A request to stop has none.
    pub file: Option<Text<1024>>,
    /// What names the message in its answer.
    pub command: u64,
    /// The scenario's event that has sent it.
    pub event: Option<Text<64>>,
}

/// What the loop has done about a request. The rest is for whoever has the files.
#[derive(Clone, Copy, Debug)]
pub enum RecordingOrder {
    /// The journal has what a recorder needs from this frame on.
    Start {
        /// The bus's sequence number for the recording's first frame.
        first_sequence: u64,
        /// Where that frame's entries begin.
        place: JournalPlace,
    },
    /// The journal marks this frame as the recording's last.
    Stop,
    /// It has done nothing.
    Refuse(Outcome),
}

#[derive(Default)]
struct Progress {
    /// How many orders have been carried out.
    done: AtomicU64,
    /// The first sequence of the last recording whose file could not be opened.
    cancelled: AtomicU64,
}

/// The end of the loop's orders that carries them out.
pub struct RecordingOrders {
    orders: Consumer<(RecordingRequest, RecordingOrder)>,
    progress: Arc<Progress>,
}

impl RecordingOrders {
    /// Lets `carry_out` have each order that has come. It gives false if a recording could not be
    /// started. An unpaced loop waits until it returns.
    pub fn serve(&mut self, mut carry_out: impl FnMut(&RecordingRequest, RecordingOrder) -> bool) {
        while let Ok((request, order)) = self.orders.pop() {
            let is_done = carry_out(&request, order);
            if let (false, RecordingOrder::Start { first_sequence, .. }) = (is_done, order) {
                self.progress.cancelled.store(first_sequence, Release);
            }
            self.progress.done.fetch_add(1, Release);
        }
    }
}

/// What a recording needs of one frame.
#[derive(Clone, Copy)]
pub(crate) struct RecordedFrame {
    /// Counted from the recording's first.
    pub(crate) number: u64,
    /// A recording ends with it. Another may begin with it.
    pub(crate) is_last: bool,
}

/// The loop's end. It decides in which frames recordings begin and end, and changes nothing that is
/// simulated.
pub(crate) struct RecordingSwitch {
    /// The sequence of the first frame of the recording in progress.
    first_sequence: Option<u64>,
    orders: Producer<(RecordingRequest, RecordingOrder)>,
    given: u64,
    progress: Arc<Progress>,
}

impl RecordingSwitch {
    pub(crate) fn new() -> (Self, RecordingOrders) {
        let (producer, consumer) = RingBuffer::new(QUEUED_ORDERS);
        let progress = Arc::<Progress>::default();
        let orders = RecordingOrders { orders: consumer, progress: progress.clone() };
        (Self { first_sequence: None, orders: producer, given: 0, progress }, orders)
    }

    /// For a recording that no message has asked for.
    pub(crate) fn start_at(&mut self, sequence: u64) {
        self.first_sequence = Some(sequence);
    }

    pub(crate) fn is_on(&self) -> bool {
        self.first_sequence.is_some()
    }

    /// Whether an order is still being carried out.
    pub(crate) fn is_awaited(&self) -> bool {
        self.progress.done.load(Acquire) < self.given && !self.orders.is_abandoned()
    }

    /// Takes the `requests` that can be met in the frame of `sequence`, whose entries begin at `place`.
    /// No recording begins unless it `can_begin`.
    pub(crate) fn frame(
        &mut self,
        requests: &mut VecDeque<RecordingRequest>,
        sequence: u64,
        place: JournalPlace,
        can_begin: bool,
    ) -> Option<RecordedFrame> {
        self.first_sequence.take_if(|first| *first == self.progress.cancelled.load(Acquire));
        let mut is_last = false;
        while let Some(&request) = requests.front()
            && !self.orders.is_full()
        {
            let order = match (request.file, self.first_sequence) {
                (Some(_), Some(_)) => RecordingOrder::Refuse(Outcome::AlreadyRecording),
                (None, None) => RecordingOrder::Refuse(Outcome::NotRecording),
                (Some(_), None) if can_begin => {
                    self.first_sequence = Some(sequence);
                    RecordingOrder::Start { first_sequence: sequence, place }
                }
                // A mark in a recording's first frame is taken for the end of the one before.
                (None, Some(first)) if first < sequence => {
                    self.first_sequence = None;
                    is_last = true;
                    RecordingOrder::Stop
                }
                _ => break,
            };
            requests.pop_front();
            self.given += u64::from(self.orders.push((request, order)).is_ok());
        }
        let number = self.first_sequence.map(|first| sequence - first).or(is_last.then_some(0))?;
        Some(RecordedFrame { number, is_last })
    }
}
