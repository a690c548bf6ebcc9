//! Flow control for a firmware that has none.
//!
//! The firmware runs its commands in order, so its answer to a request for its identity
//! acknowledges all that was written before. No more is ever left unacknowledged than its buffer
//! holds. So the buffer cannot overflow, however long a command takes and however the host or USB
//! merges writes.
//!
//! The firmware reads no input while a byte waits in its buffer. After commands that have kept it
//! busy, it is given a rest of the same length in which to read its inputs.
//!
//! A board that has restarted receives bytes for a while before it greets. A stepper's target would
//! then cancel its seek for home, and the end of one command could be taken for another command. So
//! nothing but a request is written unless a message from the board has just arrived.

use std::time::{Duration, Instant};

use super::command::GET_INFO;
use super::encoder_spin::EncoderSpin;
use crate::serial::protocol::{BoardMessage, SendPermission};

/// The size of the firmware's receive buffer.
pub(super) const FIRMWARE_BUFFER_BYTES: usize = 96;
/// The buffer is a ring, which holds one byte fewer than its size.
const CAPACITY_BYTES: usize = FIRMWARE_BUFFER_BYTES - 1;
/// Outputs leave room for a request, and for asking again when that is not answered.
const OUTPUT_CAPACITY_BYTES: usize = CAPACITY_BYTES - 8;
/// Commands that take this long are acknowledged before any more are sent, and followed by a rest.
const MIN_SLOW_BUSY_TIME: Duration = Duration::from_millis(2);
/// The board is already reading its inputs while the 45 bytes of its answer are on the wire.
const ANSWER_WIRE_TIME: Duration = Duration::from_millis(4);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);
/// A board cannot have restarted within this time after a message, because an Arduino's processor
/// waits 65 ms after a reset before it runs anything.
const PROOF_OF_LIFE_DURATION: Duration = Duration::from_millis(50);

/// The load that some commands put on the board.
#[derive(Clone, Copy, Default)]
struct Load {
    bytes: usize,
    busy_time: Duration,
}

/// A request for an acknowledgement.
struct Request {
    sent_at: Instant,
    /// The load that the answer acknowledges.
    load: Load,
    is_answered: bool,
}

/// Tracks what the board has been sent and has not yet acknowledged.
#[derive(Default)]
pub(super) struct FlowControl {
    request: Option<Request>,
    /// The load that has been written since the last request.
    load_since_request: Load,
    /// Whether a request is to be made even if little has been written.
    is_request_wanted: bool,
    rest_ends_at: Option<Instant>,
    polled_at: Option<Instant>,
    /// Whether a valid message has arrived since the last poll.
    has_new_message: bool,
    last_message_at: Option<Instant>,
    pub(super) encoder_spin: EncoderSpin,
    /// The sum of the busy times of all commands, during which no stepper has moved.
    pub(super) total_busy_time: Duration,
}

impl FlowControl {
    fn unacknowledged(&self) -> Load {
        let requested = self.request.as_ref().map_or_else(Load::default, |request| request.load);
        Load {
            bytes: requested.bytes + self.load_since_request.bytes,
            busy_time: requested.busy_time + self.load_since_request.busy_time,
        }
    }

    /// Records that the board's buffer is known to be empty.
    pub(super) fn record_buffer_empty(&mut self) {
        self.request = None;
        self.load_since_request = Load::default();
    }

    /// Records the board's answer to the request.
    pub(super) fn record_answer(&mut self) {
        if let Some(request) = &mut self.request {
            request.is_answered = true;
        }
    }

    /// Records that the board has sent a valid message of any kind.
    pub(super) fn record_message(&mut self) {
        self.has_new_message = true;
    }

    /// The time of the board's last message, if it is so recent that no restart can have followed
    /// it.
    pub(super) fn recent_message_at(&self, now: Instant) -> Option<Instant> {
        self.last_message_at.filter(|&time| now < time + PROOF_OF_LIFE_DURATION)
    }

    /// Makes sure that an answer is awaited after the next batch.
    pub(super) fn want_request(&mut self) {
        self.is_request_wanted = self.request.is_none();
    }

    /// Gives the time `now` to what has been received since the last poll.
    pub(super) fn poll(&mut self, now: Instant) {
        if std::mem::take(&mut self.has_new_message) {
            self.last_message_at = Some(now);
        }
        self.encoder_spin.poll(now);
        if let Some(answered) = self.request.take_if(|request| request.is_answered)
            && answered.load.busy_time >= MIN_SLOW_BUSY_TIME
        {
            let rest = answered.load.busy_time.saturating_sub(ANSWER_WIRE_TIME);
            self.rest_ends_at = Some(now + rest.max(MIN_SLOW_BUSY_TIME));
        }
        // If this thread was delayed, the answer may be waiting unread, so the timeout starts
        // again.
        let was_delayed = self.polled_at.is_some_and(|time| now > time + ANSWER_TIMEOUT / 2);
        if was_delayed && let Some(request) = &mut self.request {
            request.sent_at = now;
        }
        self.polled_at = Some(now);
    }

    pub(super) fn is_answer_overdue(&self, now: Instant) -> bool {
        self.request.as_ref().is_some_and(|request| now > request.sent_at + ANSWER_TIMEOUT)
    }

    /// Whether the buffer can hold so many more bytes, with nothing kept in reserve.
    pub(super) fn has_room(&self, bytes: usize) -> bool {
        self.unacknowledged().bytes + bytes <= CAPACITY_BYTES
    }

    /// When the board can take `bytes` more bytes that keep it busy for `busy_time`.
    pub(super) fn send_permission(
        &self,
        bytes: usize,
        busy_time: Duration,
        now: Instant,
    ) -> SendPermission {
        let unacknowledged = self.unacknowledged();
        // A whole LCD is more than the outputs' part of the buffer, and is sent into an empty one.
        let max_bytes = if unacknowledged.bytes == 0 {
            CAPACITY_BYTES - GET_INFO.len()
        } else {
            OUTPUT_CAPACITY_BYTES
        };
        let has_room = unacknowledged.bytes + bytes <= max_bytes;
        let is_running = self.recent_message_at(now).is_some();
        if !has_room || !is_running || unacknowledged.busy_time >= MIN_SLOW_BUSY_TIME {
            return SendPermission::AfterAnswer;
        }
        if busy_time >= MIN_SLOW_BUSY_TIME
            && let Some(until) = self.encoder_spin.blocks_until(now)
        {
            return SendPermission::At(until);
        }
        match self.rest_ends_at {
            Some(until) if now < until && !busy_time.is_zero() => SendPermission::At(until),
            _ => SendPermission::Now,
        }
    }

    /// Records a batch that is about to be written.
    pub(super) fn record_batch(&mut self, batch: &BoardMessage) {
        self.load_since_request.bytes += batch.bytes.len();
        self.load_since_request.busy_time += batch.busy_time;
        self.total_busy_time += batch.busy_time;
    }

    /// Appends a request to a batch that has been recorded, if it is time for one.
    pub(super) fn append_request_if_due(&mut self, batch: &mut BoardMessage, now: Instant) {
        if self.request.is_some() {
            return;
        }
        let is_due = std::mem::take(&mut self.is_request_wanted)
            || self.load_since_request.bytes >= CAPACITY_BYTES / 2
            || self.load_since_request.busy_time >= MIN_SLOW_BUSY_TIME;
        if is_due {
            batch.bytes.extend(GET_INFO.as_bytes());
            self.load_since_request.bytes += GET_INFO.len();
            let load = std::mem::take(&mut self.load_since_request);
            self.request = Some(Request { sent_at: now, load, is_answered: false });
        }
    }
}
