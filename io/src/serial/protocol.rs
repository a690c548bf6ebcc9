//! The trait that every serial protocol implements.
//!
//! A protocol is a pure codec: bytes go in, events come out, and the time is a parameter. It
//! divides its outputs into numbered messages, and the pacer asks for each when the line is free
//! for it.

use std::time::{Duration, Instant};

use super::event::{OwnedProtocolSink, ProtocolSink};
use super::framer::Framer;
use super::output::OutputSource;

/// No batch keeps a board busy for longer than this, unless a single message does so. It is thus
/// the longest time for which an encoder's contacts go unread.
pub(super) const MAX_BATCH_BUSY_TIME: Duration = Duration::from_micros(5500);

/// Whether a message is slow enough to delay others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pace {
    /// The message sets a lamp or a needle.
    Fast,
    /// The message writes part of a display, which keeps the board busy. Fast messages are sent
    /// between these.
    Slow,
}

/// When a board can take a batch of messages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum SendPermission {
    Now,
    At(Instant),
    /// The board must first acknowledge what it has been sent already.
    AfterAnswer,
}

/// Whether a record belongs to the protocol.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Decoded {
    /// The record has the protocol's form, which shows that the board's firmware is running.
    Recognised,
    Noise,
}

/// Bytes for the board, which are one message or a batch of them.
#[derive(Debug, Default)]
pub(super) struct BoardMessage {
    pub(super) bytes: Vec<u8>,
    /// How long acting on the bytes keeps the board from reading its buffer and its inputs.
    pub(super) busy_time: Duration,
}

/// The error for a board that should answer and has not.
#[derive(Debug)]
pub(super) struct NoAnswer {
    /// The name of the firmware that was expected, for the user.
    pub(super) firmware: &'static str,
}

impl From<String> for BoardMessage {
    fn from(text: String) -> Self {
        Self { bytes: text.into(), busy_time: Duration::ZERO }
    }
}

/// The codec of one serial protocol, for one board.
pub(super) trait Protocol: Send {
    /// Starts afresh on a port that has just been opened, `port_age` after it was plugged in.
    /// Returns the framer that cuts the port's stream into records.
    fn start(&mut self, port_age: Duration) -> Framer;

    /// Decodes one record, which the byte `terminator` ended, and reports what it means to `sink`.
    fn decode(&mut self, record: &[u8], terminator: u8, sink: ProtocolSink<'_>) -> Decoded;

    /// Returns a command that is due and is not an output, such as a step of a handshake.
    fn next_command(
        &mut self,
        now: Instant,
        sink: OwnedProtocolSink<'_>,
    ) -> Result<Option<String>, NoAnswer>;

    /// When the board can take a batch of `bytes` bytes that keeps it busy for `busy_time`.
    fn send_permission(
        &self,
        _bytes: usize,
        _busy_time: Duration,
        _now: Instant,
    ) -> SendPermission {
        SendPermission::Now
    }

    /// Makes sure that the board will answer, because a message is held by
    /// [`SendPermission::AfterAnswer`].
    fn request_answer(&mut self) {}

    /// Inspects each batch before it is written, even an empty one, and may append a request to it.
    fn finish_batch(&mut self, _batch: &mut BoardMessage, _now: Instant) {}

    /// If a timed request has just been answered or has timed out, returns when it was sent.
    fn take_round_trip_start(&mut self) -> Option<Instant> {
        None
    }

    /// The names of the outputs, in the order in which an [`OutputSource`] numbers them.
    fn output_names(&self) -> Vec<&str>;

    /// How many messages it takes to write every output. It is 0 while the board is not ready.
    fn message_count(&self) -> usize;

    /// Whether a gauge is still finding its zero, and so cannot be moved yet.
    fn is_homing(&self) -> bool {
        false
    }

    /// Whether the message with this index is fast or slow.
    fn pace(&self, _message_index: usize) -> Pace {
        Pace::Fast
    }

    /// Encodes the message with this index, unless it has nothing to send. The pacer may discard the result
    /// and ask again, so a protocol must not take an encoded message for one that has been sent.
    fn encode(&mut self, message_index: usize, source: OutputSource<'_>) -> Option<BoardMessage>;

    /// How often a message that has not changed is written again.
    fn refresh_period(&self) -> Duration;

    /// The last bytes to write before the port is closed.
    fn closing_text(&self) -> &str {
        ""
    }

    /// Estimates the load on the line when every output changes as often as it can.
    fn bytes_per_s(&self, rate_hz: f64) -> f64;
}
