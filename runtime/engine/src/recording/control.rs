//! Recording control: decides in which frames recordings begin and end, and tells the thread that has
//! the files. It changes nothing that is simulated.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use ironbird_bus::JournalPosition;
use ironbird_world::message::Outcome;
use rtrb::{Consumer, Producer, RingBuffer};

use crate::simulation::recording_requests::{RecordingRequest, RecordingRequests};

const MAX_QUEUED_ORDERS: usize = 32;

/// Where a recording begins.
#[derive(Clone, Copy, Debug)]
pub struct RecordingStart {
    /// The bus's sequence number for the recording's first frame.
    pub first_sequence: u64,
    /// Where that frame's entries begin in the journal.
    pub journal_position: JournalPosition,
}

/// What the loop has done about a request. The rest is for whoever has the files.
#[derive(Clone, Copy, Debug)]
pub enum RecordingOrder {
    /// The journal has what a recorder needs from here on.
    Start(RecordingStart),
    /// The journal marks this frame as the recording's last.
    Stop,
    /// The loop has done nothing, for this reason.
    Refuse(Outcome),
}

struct QueuedOrder {
    request: RecordingRequest,
    order: RecordingOrder,
}

/// What the thread that has the files tells the loop.
#[derive(Default)]
struct Feedback {
    /// How many orders it has carried out.
    orders_done: AtomicU64,
    /// The first sequence of the last recording whose file it could not open.
    failed_sequence: AtomicU64,
}

/// The loop's orders, for the thread that has the files.
pub struct RecordingOrders {
    queue: Consumer<QueuedOrder>,
    feedback: Arc<Feedback>,
}

impl RecordingOrders {
    /// Gives `carry_out` each order that has come. That returns false if a recording could not be
    /// started. An unpaced loop waits until it has returned.
    pub fn serve(&mut self, mut carry_out: impl FnMut(&RecordingRequest, RecordingOrder) -> bool) {
        while let Ok(QueuedOrder { request, order }) = self.queue.pop() {
            let has_succeeded = carry_out(&request, order);
            if !has_succeeded && let RecordingOrder::Start(start) = order {
                self.feedback.failed_sequence.store(start.first_sequence, Release);
            }
            self.feedback.orders_done.fetch_add(1, Release);
        }
    }
}

/// A frame that is part of a recording.
#[derive(Clone, Copy)]
pub(super) struct RecordedFrame {
    /// The frame's number, counted from the recording's first.
    pub(super) number: u64,
    /// Whether a recording ends with this frame. Another may begin with it.
    pub(super) is_last: bool,
}

pub(super) struct RecordingControl {
    /// The sequence of the first frame of the recording that is in progress.
    first_sequence: Option<u64>,
    queue: Producer<QueuedOrder>,
    orders_given: u64,
    feedback: Arc<Feedback>,
    /// The other end of the queue, until a thread takes it.
    unclaimed_orders: Option<RecordingOrders>,
}

impl RecordingControl {
    pub(super) fn new() -> Self {
        let (producer, consumer) = RingBuffer::new(MAX_QUEUED_ORDERS);
        let feedback = Arc::<Feedback>::default();
        let orders = RecordingOrders { queue: consumer, feedback: feedback.clone() };
        Self {
            first_sequence: None,
            queue: producer,
            orders_given: 0,
            feedback,
            unclaimed_orders: Some(orders),
        }
    }

    pub(super) fn take_orders(&mut self) -> Option<RecordingOrders> {
        self.unclaimed_orders.take()
    }

    /// Starts a recording that no message has asked for.
    pub(super) fn start_at(&mut self, sequence: u64) {
        self.first_sequence = Some(sequence);
    }

    pub(super) fn is_recording(&self) -> bool {
        self.first_sequence.is_some()
    }

    /// Whether a thread is still carrying out an order.
    pub(super) fn has_pending_order(&self) -> bool {
        self.unclaimed_orders.is_none()
            && self.feedback.orders_done.load(Acquire) < self.orders_given
            && !self.queue.is_abandoned()
    }

    /// Takes the `requests` that can be met in the frame at `here`, and returns that frame if it is
    /// recorded. No recording begins unless it `can_begin`, which is when a keyframe can be taken.
    pub(super) fn update(
        &mut self,
        requests: &mut RecordingRequests,
        here: RecordingStart,
        can_begin: bool,
    ) -> Option<RecordedFrame> {
        let sequence = here.first_sequence;
        if self.first_sequence == Some(self.feedback.failed_sequence.load(Acquire)) {
            self.first_sequence = None;
        }
        let mut is_last = false;
        while let Some(request) = requests.oldest()
            && !self.queue.is_full()
        {
            let is_start = request.file.is_some();
            let order = match self.first_sequence {
                Some(_) if is_start => RecordingOrder::Refuse(Outcome::AlreadyRecording),
                None if !is_start => RecordingOrder::Refuse(Outcome::NotRecording),
                None if can_begin => {
                    self.first_sequence = Some(sequence);
                    RecordingOrder::Start(here)
                }
                // An end mark in a recording's first frame would be taken for the end of the one before.
                Some(first) if first < sequence => {
                    self.first_sequence = None;
                    is_last = true;
                    RecordingOrder::Stop
                }
                _ => break,
            };
            requests.remove_oldest();
            if self.queue.push(QueuedOrder { request, order }).is_ok() {
                self.orders_given += 1;
            }
        }
        match self.first_sequence {
            Some(first) => Some(RecordedFrame { number: sequence - first, is_last }),
            None if is_last => Some(RecordedFrame { number: 0, is_last }),
            None => None,
        }
    }
}
