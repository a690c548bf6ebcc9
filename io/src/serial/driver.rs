//! Drives one serial board: finds its port, reads and writes it, and looks for it again when it is
//! lost. The driver knows nothing of the bus, and reports everything as a [`BoardEvent`].

use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use ironbird_bus::monotonic_ns;

use super::event::{BoardEvent, BoardSink, OwnedBoardSink, ProtocolEvent};
use super::finder::{Finder, Skipped};
use super::holders::THIS_RIG;
use super::lamp_test::{LampTest, LampTestStep};
use super::output::OutputSource;
use super::pacer::{LineSettings, Pacer};
use super::port::{Port, explain_open_error};
use super::protocol::{NoAnswer, Protocol};
use super::session::Session;

/// The longest that one call of [`Driver::receive`] waits.
const POLL_PERIOD: Duration = Duration::from_millis(50);
const SEARCH_PERIOD: Duration = Duration::from_millis(200);
/// How long a board that was reset by the opening of its port may stay in its bootloader.
const DEFAULT_BOOT_TIME: Duration = Duration::from_secs(3);
/// A port that is closed after this long without an answer is recorded as having none, although the
/// protocol has not timed out yet.
const MIN_CONCLUSIVE_SILENCE: Duration = Duration::from_millis(4500);
/// The time allowed for darkening the outputs. It is less than a run gives a connection to stop.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(1700);
/// The time that the last bytes are given to cross USB before the port is closed.
const USB_DRAIN_TIME: Duration = Duration::from_millis(20);
const MAX_ABSENCE_REASONS: usize = 16;
const READ_BUFFER_BYTES: usize = 1024;

/// The port and the protocol of one board.
pub(super) struct Driver {
    pub(super) protocol: Box<dyn Protocol>,
    finder: Finder,
    line: LineSettings,
    /// The section's `boot_s`, if it has that key.
    boot_time: Option<Duration>,
    session: Option<Session>,
    next_search_at: Instant,
    /// The reasons for the board's absence that have been reported since its last valid record.
    reported_reasons: Vec<String>,
    lamp_test_step: Option<LampTestStep>,
}

impl Driver {
    pub(super) fn new(
        protocol: Box<dyn Protocol>,
        finder: Finder,
        line: LineSettings,
        boot_time: Option<Duration>,
    ) -> Self {
        Self {
            protocol,
            finder,
            line,
            boot_time,
            session: None,
            next_search_at: Instant::now(),
            reported_reasons: Vec::new(),
            lamp_test_step: None,
        }
    }

    fn report_absent(&mut self, reason: String, sink: OwnedBoardSink<'_>) {
        let is_new = !self.reported_reasons.contains(&reason);
        if is_new && self.reported_reasons.len() < MAX_ABSENCE_REASONS {
            self.reported_reasons.push(reason.clone());
            sink(BoardEvent::Absent(reason));
        }
    }

    fn start_session(&mut self, path: PathBuf, port: Port, sink: BoardSink<'_>) {
        let default_boot_time = if port.has_dtr { DEFAULT_BOOT_TIME } else { Duration::ZERO };
        let boot_time = self.boot_time.unwrap_or(default_boot_time);
        // A board that cannot identify itself has to be taken for the wanted one.
        let is_confirmed = !self.finder.has_handshake();
        if is_confirmed {
            self.finder.record_opened(&path);
            sink(BoardEvent::Opened(&path));
        }
        let mut session = Session::new(path, port, &mut *self.protocol, self.line, boot_time);
        session.is_confirmed = is_confirmed;
        self.session = Some(session);
    }

    /// Closes the port at once, and reports the loss if the wanted board was on it.
    fn drop_session(&mut self, reason: String, sink: OwnedBoardSink<'_>) {
        if self.session.take().is_some_and(|session| session.is_confirmed) {
            sink(BoardEvent::Lost(reason));
        }
    }

    /// Opens the first port that may have the board, or reports why there is none.
    pub(super) fn open(&mut self, sink: BoardSink<'_>) {
        self.next_search_at = Instant::now() + SEARCH_PERIOD;
        let mut last_reason =
            String::from("no port has such a board; run `ironbird devices` to list the ports");
        for path in self.finder.candidates() {
            match self.finder.check_candidate(&path) {
                Ok(()) => {}
                Err(Skipped::OtherBoard) => continue,
                Err(Skipped::Unusable(reason)) => {
                    last_reason = reason;
                    continue;
                }
            }
            let explanation = match Port::open(&path, self.line.baud) {
                Ok(port) => {
                    self.start_session(path, port, sink);
                    return;
                }
                Err(error) => explain_open_error(&path, &error),
            };
            // A search is bound to come across the rig's other boards, which is no fault.
            let is_expected = self.finder.is_searching() && explanation.contains(THIS_RIG);
            if !is_expected {
                last_reason = format!("cannot open {}: {explanation}", path.display());
            }
        }
        self.report_absent(last_reason, &mut |event| sink(event));
    }

    /// Waits for bytes and decodes them, or searches for the board if its port is not open. The
    /// wait ends in time for the next write. Returns the monotonic time at which the bytes were
    /// read.
    pub(super) fn receive(&mut self, sink: BoardSink<'_>) -> u64 {
        let Some(session) = &self.session else {
            if Instant::now() >= self.next_search_at {
                self.open(sink);
            } else {
                sleep(POLL_PERIOD);
            }
            return monotonic_ns();
        };
        let mut buffer = [0; READ_BUFFER_BYTES];
        let until_write = session.pacer.next_write_at().saturating_duration_since(Instant::now());
        let result = session.port.read(&mut buffer, until_write.min(POLL_PERIOD));
        let read_ns = monotonic_ns();
        match result {
            Ok(length) => self.decode(&buffer[..length], sink),
            Err(error) => self.drop_session(error.to_string(), &mut |event| sink(event)),
        }
        read_ns
    }

    fn decode(&mut self, bytes: &[u8], sink: BoardSink<'_>) {
        let Some(session) = &mut self.session else { return };
        let outcome = session.decode(bytes, &mut *self.protocol, &mut self.finder, sink);
        if outcome.has_valid_record {
            self.reported_reasons.clear();
        }
        let Some(identity) = outcome.wrong_board else { return };
        let reason = format!(
            "the board on {} is another: \"{}\", {}",
            session.path.display(),
            identity.name.escape_debug(),
            identity.serial.escape_debug()
        );
        self.drop_session(reason.clone(), &mut |event| sink(event));
        if !self.finder.is_searching() {
            self.report_absent(reason, &mut |event| sink(event));
        }
    }

    fn pacer(&self) -> Option<&Pacer> {
        self.session.as_ref().map(|session| &session.pacer)
    }

    /// Whether the port is open and the line is free, so that [`Self::transmit`] may write.
    pub(super) fn can_transmit(&self) -> bool {
        self.pacer().is_some_and(|pacer| Instant::now() >= pacer.line_free_at())
    }

    /// How many rounds of outputs have begun since the board was opened or restarted.
    pub(super) fn rounds_started(&self) -> u64 {
        self.pacer().map_or(0, Pacer::rounds_started)
    }

    /// Whether the port is open, and every output has had its turn in the last round.
    pub(super) fn is_between_rounds(&self) -> bool {
        self.pacer().is_some_and(Pacer::is_between_rounds)
    }

    /// Starts, continues or stops the lamp test. Returns what the outputs show, if a test is
    /// running.
    pub(super) fn update_lamp_test(
        &mut self,
        lamp_test: LampTest,
        sink: BoardSink<'_>,
    ) -> Option<OutputSource<'static>> {
        let protocol = &self.protocol;
        if lamp_test == LampTest::Off || protocol.message_count() == 0 || protocol.is_homing() {
            self.lamp_test_step = None;
            return None;
        }
        let names = protocol.output_names();
        let step = match self.lamp_test_step {
            None => LampTestStep::first(),
            // The test moves on only between rounds, so that a slow line skips no output.
            Some(step) if step.has_elapsed() && self.is_between_rounds() => step.next(names.len()),
            Some(step) => return Some(OutputSource::LampTest { lit_output: step.lit_output }),
        };
        sink(BoardEvent::LampTestLit(names[step.lit_output]));
        self.lamp_test_step = Some(step);
        Some(OutputSource::LampTest { lit_output: step.lit_output })
    }

    fn give_up_on_port(&mut self, error: &NoAnswer, sink: OwnedBoardSink<'_>) {
        let Some(session) = &self.session else { return };
        self.finder.record_no_answer(&session.path);
        let reason = format!(
            "no {} board answers on {} at {} baud",
            error.firmware,
            session.path.display(),
            self.line.baud
        );
        self.drop_session(reason.clone(), sink);
        self.report_absent(reason, sink);
    }

    /// Writes what is due and what the line has room for, with the outputs taken from `source`.
    pub(super) fn transmit(&mut self, source: OutputSource<'_>, sink: OwnedBoardSink<'_>) {
        let Some(session) = &mut self.session else { return };
        let forward = &mut |event| sink(BoardEvent::Protocol(event));
        let next = session.pacer.next_bytes(&mut *self.protocol, source, Instant::now(), forward);
        let result = match next {
            Ok([]) => return,
            Ok(bytes) => session.port.write(bytes),
            Err(error) => {
                self.give_up_on_port(&error, sink);
                return;
            }
        };
        session.is_booting = false;
        match result {
            Ok(length) => {
                // The clock is read again, because this thread may have been delayed before the
                // write.
                session.pacer.record_write(length, Instant::now());
                if length == 0 {
                    sink(BoardEvent::Protocol(ProtocolEvent::Fault {
                        counter: "output_stalls",
                        description: "the port is not taking what is written to it".into(),
                    }));
                }
            }
            Err(error) => self.drop_session(error.to_string(), sink),
        }
    }

    /// Keeps writing dark outputs and taking the board's answers while the pacer `has_work`.
    fn write_dark_while(&mut self, deadline: Instant, has_work: impl Fn(&Pacer) -> bool) {
        while self.pacer().is_some_and(&has_work) && Instant::now() < deadline {
            self.receive(&mut |_| {});
            self.transmit(OutputSource::Dark, &mut |_| {});
        }
    }

    /// Darkens the outputs, and closes the port.
    pub(super) fn close(&mut self) {
        let deadline = Instant::now() + CLOSE_TIMEOUT;
        let Some(session) = &mut self.session else { return };
        if session.is_booting {
            return;
        }
        if !session.is_confirmed && session.opened_at.elapsed() > MIN_CONCLUSIVE_SILENCE {
            self.finder.record_no_answer(&session.path);
        }

        let rounds_before = session.pacer.rounds_started();
        session.pacer.start_new_round();
        self.write_dark_while(deadline, |pacer| {
            pacer.rounds_started() == rounds_before || !pacer.is_between_rounds()
        });

        if let Some(session) = &mut self.session {
            session.pacer.append(self.protocol.closing_text());
        }
        self.write_dark_while(deadline, |pacer| !pacer.is_between_rounds());

        if let Some(pacer) = self.pacer() {
            let sent_at = pacer.line_free_at().min(deadline);
            sleep(sent_at.saturating_duration_since(Instant::now()) + USB_DRAIN_TIME);
        }
        self.session = None;
    }
}
