//! The state that lasts from the opening of a port until it is closed or lost, and the handling of
//! the bytes that arrive meanwhile.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::event::{BoardEvent, BoardSink, ProtocolEvent};
use super::finder::Finder;
use super::framer::{Framed, Framer};
use super::pacer::{LineSettings, Pacer};
use super::port::{Port, port_age};
use super::protocol::{Decoded, Protocol};
use crate::board_identity::BoardIdentity;

/// This many bytes that are not text, with no valid record among them, are more than the noise of a
/// boot, and suggest a wrong baud rate.
const WRONG_BAUD_THRESHOLD_BYTES: usize = 48;

/// An open port, and what is known of the board on it.
pub(super) struct Session {
    pub(super) path: PathBuf,
    pub(super) port: Port,
    pub(super) opened_at: Instant,
    pub(super) pacer: Pacer,
    /// Whether writing is still held back. A bootloader that receives bytes may never start the
    /// firmware.
    pub(super) is_booting: bool,
    /// Whether the board is known to be the one that the section wants.
    pub(super) is_confirmed: bool,
    framer: Framer,
    baud: u32,
    /// How many bytes that are not text have arrived since the last valid record.
    non_text_bytes: usize,
}

/// What the bytes of one read have shown.
pub(super) struct ReadOutcome {
    pub(super) has_valid_record: bool,
    /// The board's identity, if it has turned out not to be the wanted board.
    pub(super) wrong_board: Option<BoardIdentity>,
}

/// Acts on the protocol's events that concern the session, and passes on only those that are known
/// to come from the wanted board.
struct EventFilter<'a> {
    path: &'a Path,
    pacer: &'a mut Pacer,
    is_confirmed: &'a mut bool,
    finder: &'a mut Finder,
    sink: BoardSink<'a>,
    now: Instant,
    wrong_board: Option<BoardIdentity>,
}

impl EventFilter<'_> {
    fn check_identity(&mut self, identity: &BoardIdentity) {
        self.finder.record_identity(self.path, identity);
        if !self.finder.accepts(identity) {
            self.wrong_board = Some(identity.clone());
            return;
        }
        self.wrong_board = None;
        if !*self.is_confirmed {
            *self.is_confirmed = true;
            self.finder.record_opened(self.path);
            (self.sink)(BoardEvent::Opened(self.path));
        }
    }

    fn should_pass_on(&self, event: &ProtocolEvent<'_>) -> bool {
        if self.wrong_board.is_some() {
            return false;
        }
        if *self.is_confirmed || !self.finder.requires_identity() {
            return true;
        }
        // A fault on a port that the section names matters to the user, whichever board is on it.
        matches!(event, ProtocolEvent::Fault { .. }) && !self.finder.is_searching()
    }

    fn handle(&mut self, event: ProtocolEvent<'_>) {
        match event {
            ProtocolEvent::Identified(identity) => self.check_identity(identity),
            ProtocolEvent::Restarted => self.pacer.restart(self.now),
            _ => {}
        }
        if self.should_pass_on(&event) {
            (self.sink)(BoardEvent::Protocol(event));
        }
    }
}

fn count_non_text(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace()).count()
}

impl Session {
    /// Starts a session on a port that has just been opened. Nothing is written for `boot_time`, or
    /// until the board sends a valid record.
    pub(super) fn new(
        path: PathBuf,
        port: Port,
        protocol: &mut dyn Protocol,
        line: LineSettings,
        boot_time: Duration,
    ) -> Self {
        Self {
            framer: protocol.start(port_age(&path)),
            pacer: Pacer::new(line, Instant::now() + boot_time),
            is_booting: !boot_time.is_zero(),
            is_confirmed: false,
            baud: line.baud,
            non_text_bytes: 0,
            opened_at: Instant::now(),
            path,
            port,
        }
    }

    /// Decodes the bytes of one read, which may be none, and reports what they mean to `sink`.
    pub(super) fn decode(
        &mut self,
        bytes: &[u8],
        protocol: &mut dyn Protocol,
        finder: &mut Finder,
        sink: BoardSink<'_>,
    ) -> ReadOutcome {
        let now = Instant::now();
        let mut filter = EventFilter {
            path: &self.path,
            pacer: &mut self.pacer,
            is_confirmed: &mut self.is_confirmed,
            finder,
            sink,
            now,
            wrong_board: None,
        };
        let mut has_valid_record = false;
        self.framer.feed(bytes, now, |framed| match framed {
            Framed::Record { bytes, terminator } => {
                let decoded = protocol.decode(bytes, terminator, &mut |event| filter.handle(event));
                has_valid_record |= decoded == Decoded::Recognised;
            }
            Framed::Overlong(start) => {
                let complaint = format!("is over {} bytes long", start.len());
                filter.handle(ProtocolEvent::bad_record("endless_lines", start, &complaint));
            }
            Framed::Truncated(start) => {
                filter.handle(ProtocolEvent::bad_record(
                    "partial_lines",
                    start,
                    "was never finished",
                ));
            }
        });

        let was_below_threshold = self.non_text_bytes < WRONG_BAUD_THRESHOLD_BYTES;
        self.non_text_bytes =
            if has_valid_record { 0 } else { self.non_text_bytes + count_non_text(bytes) };
        if was_below_threshold && self.non_text_bytes >= WRONG_BAUD_THRESHOLD_BYTES {
            let description = format!(
                "only gibberish arrives, as at a wrong baud rate; check that the board runs at {} baud, or change `baud`",
                self.baud
            );
            filter.handle(ProtocolEvent::Fault { counter: "wrong_baud", description });
        }

        let wrong_board = filter.wrong_board;
        if has_valid_record {
            self.end_boot_wait(now);
        }
        ReadOutcome { has_valid_record, wrong_board }
    }

    /// Lets writing start early, because the board has shown that its firmware is running.
    fn end_boot_wait(&mut self, now: Instant) {
        if self.is_booting && now < self.pacer.line_free_at() {
            self.pacer.restart(now);
        }
        self.is_booting = false;
    }
}
