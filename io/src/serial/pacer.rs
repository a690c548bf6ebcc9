//! Decides what is written to a board, and when.
//!
//! Nothing waits in a queue. The protocol's messages take turns. Each is encoded afresh at its turn, and
//! is dropped if it has not changed or if the board cannot take it yet. So the newest value wins, and no
//! output starves.
//!
//! A round gives every message one turn. It starts with a pass over the fast messages, and then
//! goes through the slow ones. While the slow messages take their turns, further fast passes are
//! fitted between them, so that lamps and needles keep the line's full rate.

use std::time::{Duration, Instant};

use super::event::{OwnedProtocolSink, ProtocolEvent};
use super::output::OutputSource;
use super::protocol::{
    BoardMessage, MAX_BATCH_BUSY_TIME, NoAnswer, Pace, Protocol, SendPermission,
};
use super::rate_meter::RateMeter;

/// A byte takes a start bit, eight data bits and a stop bit.
const BITS_PER_BYTE: f64 = 10.0;
/// Only this fraction of the baud rate is used, because a board's clock may be a few per cent slow.
const USABLE_FRACTION: f64 = 0.95;
/// A batch fills a third of the board's buffer, which leaves room for USB to merge two writes.
const BATCHES_PER_BUFFER: usize = 3;
/// While an answer is awaited, the protocol is called this often so that it can time out.
const ANSWER_POLL_PERIOD: Duration = Duration::from_millis(50);
/// How long to wait before writing again after the kernel has taken nothing.
const STALL_RETRY_DELAY: Duration = Duration::from_millis(5);

/// The limits of a serial line and of the board at its end.
#[derive(Clone, Copy, Debug)]
pub(super) struct LineSettings {
    pub(super) baud: u32,
    /// The size of the board's receive buffer.
    pub(super) buffer_bytes: usize,
    /// The highest rate at which an output is written.
    pub(super) rate_hz: f64,
}

impl LineSettings {
    pub(super) fn bytes_per_s(&self) -> f64 {
        USABLE_FRACTION * f64::from(self.baud) / BITS_PER_BYTE
    }
}

/// The bytes that were last written for one message.
#[derive(Clone)]
struct LastWrite {
    bytes: Vec<u8>,
    written_at: Instant,
}

/// Why the next message cannot be added to the batch.
#[derive(Clone, Copy, PartialEq)]
enum Blocked {
    BatchFull,
    /// The board is left to read its inputs until this time.
    BoardResting(Instant),
    AwaitingAnswer,
}

/// Schedules the writes to one board.
pub(super) struct Pacer {
    line: LineSettings,
    /// What was last written for each message. `None` makes a message be written at its next turn.
    last_writes: Vec<Option<LastWrite>>,
    /// The index at which the fast pass continues, while there is one.
    fast_cursor: Option<usize>,
    /// The index at which the slow messages continue, while a round lasts.
    slow_cursor: Option<usize>,
    /// Whether a fast pass has ended since the last slow message, so that a slow one comes next.
    is_slow_next: bool,
    rounds_started: u64,
    rate_meter: RateMeter,
    /// The bytes that are to be written next.
    batch: BoardMessage,
    line_free_at: Instant,
    next_fast_pass_at: Instant,
    /// When it will next be worth trying to fill a batch.
    next_fill_at: Instant,
}

impl Pacer {
    /// Makes a pacer that writes nothing before `start`, and then writes every output.
    pub(super) fn new(line: LineSettings, start: Instant) -> Self {
        Self {
            line,
            last_writes: Vec::new(),
            fast_cursor: None,
            slow_cursor: None,
            is_slow_next: false,
            rounds_started: 0,
            rate_meter: RateMeter::new(line.rate_hz),
            batch: BoardMessage::default(),
            line_free_at: start,
            next_fast_pass_at: start,
            next_fill_at: start,
        }
    }

    /// Forgets all that has been written, so that every output is written again from `start`.
    pub(super) fn restart(&mut self, start: Instant) {
        *self = Self::new(self.line, start);
    }

    /// When there may next be something to write, unless the board sends something first.
    pub(super) fn next_write_at(&self) -> Instant {
        if self.batch.bytes.is_empty() {
            self.next_fill_at.max(self.line_free_at)
        } else {
            self.line_free_at
        }
    }

    pub(super) fn rounds_started(&self) -> u64 {
        self.rounds_started
    }

    /// Whether every message has had its turn, and all their bytes have been written.
    pub(super) fn is_between_rounds(&self) -> bool {
        self.slow_cursor.is_none() && self.batch.bytes.is_empty()
    }

    /// When the line will have carried all that has been written.
    pub(super) fn line_free_at(&self) -> Instant {
        self.line_free_at
    }

    /// Abandons the current round, and starts a new one as soon as the line is free. The driver uses
    /// this to turn every output off before it closes the port.
    pub(super) fn start_new_round(&mut self) {
        self.fast_cursor = None;
        self.slow_cursor = None;
        self.is_slow_next = false;
        self.next_fast_pass_at = self.line_free_at;
        self.next_fill_at = self.line_free_at;
    }

    /// Adds text to the batch, whatever the batch already holds. The driver uses this for the
    /// protocol's last words before it closes the port.
    pub(super) fn append(&mut self, text: &str) {
        self.batch.bytes.extend(text.as_bytes());
    }

    /// Marks the oldest slow message to be written again, if its refresh is due. A round refreshes
    /// only one, so that refreshing does not hold up the displays that have changed.
    fn refresh_oldest_slow_message(&mut self, protocol: &dyn Protocol, now: Instant) {
        let oldest = self
            .last_writes
            .iter()
            .enumerate()
            .filter_map(|(index, write)| Some((index, write.as_ref()?.written_at)))
            .filter(|&(index, _)| protocol.pace(index) == Pace::Slow)
            .min_by_key(|&(_, written_at)| written_at);
        if let Some((index, written_at)) = oldest
            && now >= written_at + protocol.refresh_period()
        {
            self.last_writes[index] = None;
        }
    }

    fn may_start_fast_pass(&self) -> bool {
        self.fast_cursor.is_none() && !self.is_slow_next
    }

    /// Starts a fast pass, and with it a round unless one is under way.
    fn start_fast_pass(&mut self, protocol: &dyn Protocol, now: Instant) {
        let period = Duration::from_secs_f64(1.0 / self.line.rate_hz);
        self.next_fast_pass_at = (self.next_fast_pass_at + period).max(now);
        self.fast_cursor = Some(0);
        if self.slow_cursor.is_none() {
            self.slow_cursor = Some(0);
            self.rounds_started += 1;
            self.refresh_oldest_slow_message(protocol, now);
        }
    }

    /// Adds a message to the batch, unless the board has it already.
    fn add_message(
        &mut self,
        index: usize,
        message: BoardMessage,
        protocol: &dyn Protocol,
        now: Instant,
    ) -> Result<(), Blocked> {
        let pace = protocol.pace(index);
        if let Some(last) = &self.last_writes[index]
            && last.bytes == message.bytes
            && (pace == Pace::Slow || now < last.written_at + protocol.refresh_period())
        {
            return Ok(());
        }
        let total_bytes = self.batch.bytes.len() + message.bytes.len();
        let total_busy_time = self.batch.busy_time + message.busy_time;
        let is_over_limit = total_bytes > self.line.buffer_bytes / BATCHES_PER_BUFFER
            || total_busy_time > MAX_BATCH_BUSY_TIME;
        if is_over_limit && !self.batch.bytes.is_empty() {
            return Err(Blocked::BatchFull);
        }
        match protocol.send_permission(total_bytes, total_busy_time, now) {
            SendPermission::Now => {}
            SendPermission::At(time) => return Err(Blocked::BoardResting(time)),
            SendPermission::AfterAnswer => return Err(Blocked::AwaitingAnswer),
        }
        self.batch.bytes.extend(&message.bytes);
        self.batch.busy_time = total_busy_time;
        self.last_writes[index] = Some(LastWrite { bytes: message.bytes, written_at: now });
        if pace == Pace::Slow {
            self.is_slow_next = false;
        }
        Ok(())
    }

    fn cursor_mut(&mut self, pace: Pace) -> &mut Option<usize> {
        match pace {
            Pace::Fast => &mut self.fast_cursor,
            Pace::Slow => &mut self.slow_cursor,
        }
    }

    /// Gives the remaining messages of one pace their turns.
    fn continue_pass(
        &mut self,
        pace: Pace,
        protocol: &mut dyn Protocol,
        source: OutputSource<'_>,
        now: Instant,
    ) -> Result<(), Blocked> {
        while let Some(index) = *self.cursor_mut(pace)
            && index < protocol.message_count()
        {
            if protocol.pace(index) == pace
                && let Some(message) = protocol.encode(index, source)
            {
                self.add_message(index, message, protocol, now)?;
            }
            *self.cursor_mut(pace) = Some(index + 1);
        }
        *self.cursor_mut(pace) = None;
        self.is_slow_next = pace == Pace::Fast;
        Ok(())
    }

    /// Times the round that has just ended, and warns if the board cannot keep up.
    fn measure_round(
        &mut self,
        protocol: &dyn Protocol,
        now: Instant,
        sink: OwnedProtocolSink<'_>,
    ) {
        if protocol.message_count() == 0 {
            self.rate_meter.restart();
            return;
        }
        let Some(measured_hz) = self.rate_meter.end_round(now) else { return };
        let has_displays =
            (0..protocol.message_count()).any(|index| protocol.pace(index) == Pace::Slow);
        let outputs = if has_displays { "displays" } else { "outputs" };
        sink(ProtocolEvent::Warning(format!(
            "its {outputs} change {measured_hz:.1} times a second, not {}, because the board takes \
             no more",
            self.line.rate_hz
        )));
    }

    /// Adds every output that is due to the batch, or as many as are allowed.
    fn add_outputs(
        &mut self,
        protocol: &mut dyn Protocol,
        source: OutputSource<'_>,
        now: Instant,
        sink: OwnedProtocolSink<'_>,
    ) -> Result<(), Blocked> {
        self.last_writes.resize(protocol.message_count(), None);
        if self.may_start_fast_pass() && now >= self.next_fast_pass_at {
            self.start_fast_pass(protocol, now);
        }
        if self.fast_cursor.is_some() {
            self.continue_pass(Pace::Fast, protocol, source, now)?;
        }
        if self.slow_cursor.is_some() {
            self.continue_pass(Pace::Slow, protocol, source, now)?;
            self.measure_round(protocol, now, sink);
        }
        Ok(())
    }

    fn fill_batch(
        &mut self,
        protocol: &mut dyn Protocol,
        source: OutputSource<'_>,
        now: Instant,
        sink: OwnedProtocolSink<'_>,
    ) -> Result<(), NoAnswer> {
        let blocked = match protocol.next_command(now, sink)? {
            // A command is written in a batch of its own.
            Some(command) if !command.is_empty() => {
                self.append(&command);
                Some(Blocked::BatchFull)
            }
            _ => self.add_outputs(protocol, source, now, sink).err(),
        };
        if blocked == Some(Blocked::AwaitingAnswer) {
            protocol.request_answer();
        }
        protocol.finish_batch(&mut self.batch, now);
        if matches!(blocked, Some(Blocked::BoardResting(_) | Blocked::AwaitingAnswer)) {
            self.rate_meter.record_wait();
        }
        self.next_fill_at = match blocked {
            None => self.next_fast_pass_at,
            Some(Blocked::BatchFull) => now,
            Some(Blocked::BoardResting(until)) if self.may_start_fast_pass() => {
                until.min(self.next_fast_pass_at)
            }
            Some(Blocked::BoardResting(until)) => until,
            Some(Blocked::AwaitingAnswer) => now + ANSWER_POLL_PERIOD,
        };
        Ok(())
    }

    /// Returns the bytes to write now, which may be none. The caller must pass the number that it
    /// has written to [`Self::record_write`]. `source` gives the live values, those of the lamp test,
    /// or those that turn every output off.
    pub(super) fn next_bytes(
        &mut self,
        protocol: &mut dyn Protocol,
        source: OutputSource<'_>,
        now: Instant,
        sink: OwnedProtocolSink<'_>,
    ) -> Result<&[u8], NoAnswer> {
        if now < self.line_free_at {
            return Ok(&[]);
        }
        if self.batch.bytes.is_empty() {
            self.batch.busy_time = Duration::ZERO;
            self.fill_batch(protocol, source, now, sink)?;
        }
        if self.batch.bytes.len() < self.line.buffer_bytes {
            return Ok(&self.batch.bytes);
        }
        // A message that the board's buffer cannot hold is written in pieces, as the board reads
        // it.
        Ok(&self.batch.bytes[..self.line.buffer_bytes.div_ceil(2)])
    }

    /// Records that the first `length` bytes of the batch were written at `now`.
    pub(super) fn record_write(&mut self, length: usize, now: Instant) {
        self.batch.bytes.drain(..length);
        let time_on_wire = Duration::from_secs_f64(length as f64 / self.line.bytes_per_s());
        self.line_free_at = now + if length == 0 { STALL_RETRY_DELAY } else { time_on_wire };
    }
}
