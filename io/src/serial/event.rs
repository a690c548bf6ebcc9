//! The events that a protocol and a driver report about a serial board.

use std::path::Path;

use crate::board_identity::BoardIdentity;
use crate::mapping::{Cause, Reading};

/// How many of a board's bytes a message quotes.
const MAX_QUOTED_BYTES: usize = 40;

/// What kind of control a board's input is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InputKind {
    /// A button or a switch.
    Button,
    /// A rotary encoder, which gives clicks and has no position.
    Encoder,
    /// A potentiometer.
    Lever,
}

/// An input that a board says that it has.
#[derive(Debug, PartialEq)]
pub(super) struct ListedInput {
    pub(super) name: String,
    pub(super) kind: InputKind,
}

/// Something that a protocol has learnt from a board.
#[derive(Debug, PartialEq)]
pub(super) enum ProtocolEvent<'a> {
    /// The board has reported one of its inputs.
    Input { name: &'a str, reading: Reading, cause: Cause },
    /// The board has identified itself.
    Identified(&'a BoardIdentity),
    /// The board has listed the inputs that it has.
    InputsListed(Vec<ListedInput>),
    /// The board has reported every position that it can.
    PositionsRead,
    /// The board has restarted, and so has lost the state of its outputs.
    Restarted,
    /// There is something that the user should be told once.
    Warning(String),
    /// There has been a fault that may recur. It is counted under the name `counter`.
    Fault { counter: &'static str, description: String },
}

/// Something that has happened to a board or its port.
pub(super) enum BoardEvent<'a> {
    /// The wanted board is open on this port.
    Opened(&'a Path),
    /// The board cannot be opened, for this reason. Each reason is reported once.
    Absent(String),
    /// The board was open and has been lost, for this reason.
    Lost(String),
    Protocol(ProtocolEvent<'a>),
    /// The lamp test has lit the output with this name.
    LampTestLit(&'a str),
}

/// Receives a protocol's events, which may borrow from the record that is being decoded.
pub(super) type ProtocolSink<'a> = &'a mut dyn FnMut(ProtocolEvent<'_>);
/// Receives a protocol's events that borrow nothing, and so can be kept for later.
pub(super) type OwnedProtocolSink<'a> = &'a mut dyn FnMut(ProtocolEvent<'static>);
/// Receives a driver's events, which may borrow from the driver.
pub(super) type BoardSink<'a> = &'a mut dyn FnMut(BoardEvent<'_>);
/// Receives a driver's events that borrow nothing, and so can be kept for later.
pub(super) type OwnedBoardSink<'a> = &'a mut dyn FnMut(BoardEvent<'static>);

impl ProtocolEvent<'static> {
    /// A fault whose description quotes the start of a `record`, and goes on with `complaint`.
    pub(super) fn bad_record(counter: &'static str, record: &[u8], complaint: &str) -> Self {
        Self::Fault { counter, description: format!("{} {complaint}", quote(record)) }
    }
}

/// Quotes the start of some bytes from a board, escaped so that they are safe on a terminal.
pub(super) fn quote(bytes: &[u8]) -> String {
    let shown = &bytes[..bytes.len().min(MAX_QUOTED_BYTES)];
    let ellipsis = if bytes.len() > MAX_QUOTED_BYTES { "…" } else { "" };
    format!("`{}{ellipsis}`", shown.escape_ascii())
}
