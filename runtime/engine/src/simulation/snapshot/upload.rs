//! A snapshot that a client is sending in pieces. The loop checks only their order, and passes them on
//! to an [`UploadWorker`], which joins them and checks the whole.
//!
//! A paced loop leaves a message in its ring until the worker is ready for it. So the outcome of each
//! message is the same as if the work had been done on the spot, as it is in a rerun.

use std::thread::{self, Thread};
use std::time::Duration;

use ironbird_bus::ClientId;
use ironbird_world::message::{Message, Outcome, SnapshotPart};
use rtrb::{Consumer, Producer, RingBuffer};

use super::checker::{CheckedSnapshot, SnapshotChecker};
use super::read::{ReadResult, RestoreScope};
use crate::simulation::incoming::{Handled, Incoming, Reply, refuse};

/// A client that has sent no piece for this long no longer keeps others from uploading.
const UPLOAD_TIMEOUT_S: f64 = 2.0;
/// A piece's text has room for the digits of this many bytes.
const MAX_PIECE_BYTES: usize = 960;
const MAX_QUEUED_ORDERS: usize = 128;
/// The worker's thread is woken when this many orders are waiting, and for each check.
const ORDERS_PER_WAKE: usize = 32;
/// A message makes at most this many orders.
const MAX_ORDERS_PER_MESSAGE: usize = 3;
/// This is how often a loop that may wait looks whether the worker has finished.
const POLL_PERIOD: Duration = Duration::from_micros(200);

/// The result of a check. Dropping it frees memory, so it goes back to the worker for that.
pub(crate) type CheckResult = Box<ReadResult<CheckedSnapshot>>;

#[expect(clippy::large_enum_variant, reason = "the loop cannot allocate a box for a piece")]
enum Order {
    Append {
        offset: usize,
        length: usize,
        bytes: [u8; MAX_PIECE_BYTES],
    },
    Check,
    /// Frees the pieces of an upload that has ended.
    Clear,
    Discard(CheckResult),
}

/// Carries out the loop's orders, on whichever thread has it.
pub(crate) struct UploadWorker {
    orders: Consumer<Order>,
    results: Producer<CheckResult>,
    checker: SnapshotChecker,
    snapshot: Vec<u8>,
}

impl UploadWorker {
    /// Carries out all the orders that are waiting.
    pub(crate) fn serve(&mut self) {
        while let Ok(order) = self.orders.pop() {
            match order {
                Order::Append { offset, length, bytes } => {
                    self.snapshot.truncate(offset);
                    self.snapshot.extend(&bytes[..length]);
                }
                Order::Check => {
                    let result = Box::new(self.checker.check(&self.snapshot, RestoreScope::World));
                    // There is room, since the loop orders one check at a time.
                    let _ = self.results.push(result);
                }
                Order::Clear => self.snapshot = Vec::new(),
                Order::Discard(result) => drop(result),
            }
        }
    }
}

/// Where the worker is.
enum Worker {
    /// Orders are carried out as they are given.
    OnTheSpot(Box<UploadWorker>),
    OnThread(Thread),
}

#[derive(Default)]
enum Check {
    #[default]
    NotOrdered,
    Running,
    /// It is running, and is of an upload that has been abandoned since.
    Obsolete,
    Finished(CheckResult),
}

#[derive(Clone, Copy, PartialEq)]
struct Progress {
    sender: ClientId,
    /// How many bytes have come.
    length: usize,
}

pub(crate) struct Uploads {
    progress: Option<Progress>,
    /// The time since the last piece came.
    age_s: f64,
    max_bytes: usize,
    check: Check,
    orders: Producer<Order>,
    results: Consumer<CheckResult>,
    worker: Worker,
}

impl Uploads {
    /// An upload may be `max_bytes` long.
    pub(crate) fn new(checker: SnapshotChecker, max_bytes: usize) -> Self {
        let (orders, workers_orders) = RingBuffer::new(MAX_QUEUED_ORDERS);
        let (workers_results, results) = RingBuffer::new(1);
        let worker = UploadWorker {
            orders: workers_orders,
            results: workers_results,
            checker,
            snapshot: Vec::new(),
        };
        Self {
            progress: None,
            age_s: 0.0,
            max_bytes,
            check: Check::NotOrdered,
            orders,
            results,
            worker: Worker::OnTheSpot(Box::new(worker)),
        }
    }

    /// Hands the worker over to `thread`, which must have it serve whenever it is unparked.
    pub(crate) fn move_worker_to(&mut self, thread: Thread) -> Option<UploadWorker> {
        match std::mem::replace(&mut self.worker, Worker::OnThread(thread)) {
            Worker::OnTheSpot(worker) => Some(*worker),
            Worker::OnThread(_) => None,
        }
    }

    pub(crate) fn is_in_progress(&self) -> bool {
        self.progress.is_some()
    }

    /// Call this once a frame.
    pub(crate) fn count_frame(&mut self, step_s: f64) {
        self.age_s += step_s;
    }

    pub(crate) fn handle(&mut self, message: Incoming<'_>) -> Handled {
        if message.name() != SnapshotPart::NAME {
            return Ok(None);
        }
        self.receive_piece(message.sender, &message.decode()?).map(Some)
    }

    /// Only one client uploads at a time, and its pieces must come in order.
    fn receive_piece(&mut self, sender: ClientId, piece: &SnapshotPart) -> Reply {
        let offset = piece.offset as usize;
        let digits = piece.hex.as_str();
        let is_another_uploading = self.progress.is_some_and(|upload| upload.sender != sender);
        if is_another_uploading && self.age_s < UPLOAD_TIMEOUT_S {
            return refuse(Outcome::NotOwner);
        }
        if offset != 0 && self.progress != Some(Progress { sender, length: offset }) {
            return refuse(Outcome::OutOfRange);
        }
        self.age_s = 0.0;
        self.abandon(|_| true);
        let length = digits.len() / 2;
        if offset + length > self.max_bytes {
            return refuse(Outcome::NoRoom);
        }
        let mut bytes = [0; MAX_PIECE_BYTES];
        hex::decode_to_slice(digits, &mut bytes[..length]).map_err(|_| Outcome::Malformed)?;
        self.give(Order::Append { offset, length, bytes });
        self.progress = Some(Progress { sender, length: offset + length });
        Ok(Outcome::Relayed)
    }

    /// Forgets an upload whose sender `is_lost`.
    pub(crate) fn abandon(&mut self, is_lost: impl Fn(ClientId) -> bool) {
        if self.progress.take_if(|upload| is_lost(upload.sender)).is_none() {
            return;
        }
        match std::mem::take(&mut self.check) {
            Check::NotOrdered => {}
            Check::Running | Check::Obsolete => self.check = Check::Obsolete,
            Check::Finished(result) => self.discard(result),
        }
    }

    /// Whether a message can be taken without waiting for the worker to make room.
    pub(crate) fn has_room(&self) -> bool {
        self.orders.slots() >= MAX_ORDERS_PER_MESSAGE || self.orders.is_abandoned()
    }

    /// Has the upload of `sender` checked. Returns whether [`Self::finish`] would not wait.
    pub(crate) fn prepare_to_finish(&mut self, sender: ClientId) -> bool {
        if self.progress.is_none_or(|upload| upload.sender != sender) || self.results.is_abandoned()
        {
            return true;
        }
        self.collect_result();
        if matches!(self.check, Check::NotOrdered) {
            self.check = Check::Running;
            self.give(Order::Check);
            self.wake_worker();
            self.collect_result();
        }
        matches!(self.check, Check::Finished(_))
    }

    fn collect_result(&mut self) {
        let Ok(result) = self.results.pop() else { return };
        if matches!(std::mem::take(&mut self.check), Check::Obsolete) {
            self.discard(result);
        } else {
            self.check = Check::Finished(result);
        }
    }

    /// The upload, if it has been checked and its header could be read.
    pub(crate) fn checked(&self) -> Option<&CheckedSnapshot> {
        let Check::Finished(result) = &self.check else { return None };
        result.as_ref().as_ref().ok()
    }

    /// Ends the upload of `sender`, and returns what its check has found. Give that to
    /// [`Self::discard`] afterwards.
    pub(crate) fn finish(&mut self, sender: ClientId) -> Option<CheckResult> {
        while !self.prepare_to_finish(sender) {
            thread::sleep(POLL_PERIOD);
        }
        self.progress.take_if(|upload| upload.sender == sender)?;
        self.give(Order::Clear);
        let Check::Finished(result) = std::mem::take(&mut self.check) else { return None };
        Some(result)
    }

    pub(crate) fn discard(&mut self, result: CheckResult) {
        self.give(Order::Discard(result));
        self.wake_worker();
    }

    fn give(&mut self, order: Order) {
        while self.orders.is_full() && !self.orders.is_abandoned() {
            thread::sleep(POLL_PERIOD);
        }
        // Only a worker that has panicked leaves no room, and every restore is then refused.
        let _ = self.orders.push(order);
        let is_on_the_spot = matches!(self.worker, Worker::OnTheSpot(_));
        if is_on_the_spot || MAX_QUEUED_ORDERS - self.orders.slots() >= ORDERS_PER_WAKE {
            self.wake_worker();
        }
    }

    fn wake_worker(&mut self) {
        match &mut self.worker {
            Worker::OnTheSpot(worker) => worker.serve(),
            Worker::OnThread(thread) => thread.unpark(),
        }
    }
}
