//! The state of the conversation with a board, until it restarts or its port is opened again.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use ironbird_world::config::unknown;

use super::actuator::{Actuator, LampAddressing};
use super::command::KEEP_ALIVE;
use super::flow_control::FlowControl;
use super::handshake::{Handshake, Step};
use super::incoming::Info;
use super::stepper::FirmwareStart;
use crate::board_identity::BoardIdentity;
use crate::mapping::{Cause, Reading};
use crate::serial::event::{OwnedProtocolSink, ProtocolEvent, ProtocolSink};
use crate::serial::protocol::{NoAnswer, SendPermission};

const KEEP_ALIVE_PERIOD: Duration = Duration::from_secs(2);
/// The length of the longest maintenance command, which is a stepper's pair of targets.
const MAX_MAINTENANCE_BYTES: usize = 24;

/// Identifies one of the commands of one of the actuators.
#[derive(Clone, Copy)]
pub(super) struct MessageSource {
    pub(super) actuator_index: usize,
    pub(super) command_index: usize,
}

/// What is known of a board since its firmware started or its port was opened.
pub(super) struct Session {
    pub(super) firmware_start: FirmwareStart,
    pub(super) handshake: Handshake,
    pub(super) flow_control: FlowControl,
    pub(super) identity: BoardIdentity,
    pub(super) lamp_addressing: LampAddressing,
    /// The names of the board's inputs, once it has listed them.
    pub(super) input_names: Option<HashSet<String>>,
    pub(super) actuators: Vec<Actuator>,
    /// The source of each message that the pacer can ask for.
    pub(super) messages: Vec<MessageSource>,
    /// Whether the inputs have been read once, so that any report from now on is a movement.
    are_positions_read: bool,
    /// Whether the board has sent a message since the last request of the handshake. It only does
    /// that with an empty buffer, or in answer to the request.
    has_message_since_request: bool,
    next_keep_alive_at: Option<Instant>,
}

impl Session {
    pub(super) fn new(firmware_start: FirmwareStart) -> Self {
        Self {
            firmware_start,
            handshake: Handshake::default(),
            flow_control: FlowControl::default(),
            identity: BoardIdentity::default(),
            lamp_addressing: LampAddressing::Unknown,
            input_names: None,
            actuators: Vec::new(),
            messages: Vec::new(),
            are_positions_read: false,
            has_message_since_request: false,
            next_keep_alive_at: None,
        }
    }

    /// Whether the handshake is over, so that outputs can be written.
    pub(super) fn is_ready(&self) -> bool {
        self.handshake.step() == Step::Ready
    }

    pub(super) fn add_actuator(&mut self, actuator: Actuator) {
        let actuator_index = self.actuators.len();
        for command_index in 0..actuator.command_count() {
            self.messages.push(MessageSource { actuator_index, command_index });
        }
        self.actuators.push(actuator);
    }

    /// Records that the board has sent a valid message of any kind.
    pub(super) fn record_message(&mut self) {
        self.handshake.record_message();
        self.flow_control.record_message();
        self.has_message_since_request = true;
    }

    /// Handles the board's identity. Depending on the step of the handshake, it is wanted for
    /// itself, marks the end of the positions, or acknowledges what has been written.
    pub(super) fn on_info(&mut self, info: &Info<'_>, sink: ProtocolSink<'_>) {
        match self.handshake.step() {
            Step::Identity => {
                self.identity = info.identity();
                self.lamp_addressing = LampAddressing::for_core_version(info.core_version);
                sink(ProtocolEvent::Identified(&self.identity));
                if self.lamp_addressing == LampAddressing::Unknown {
                    let warning =
                        "its firmware is of no known release, so its lamps are left alone";
                    sink(ProtocolEvent::Warning(warning.into()));
                }
                self.handshake.go_to(Step::Devices);
            }
            Step::Positions => {
                self.handshake.go_to(Step::Ready);
                self.flow_control.record_buffer_empty();
                if !self.are_positions_read {
                    self.are_positions_read = true;
                    sink(ProtocolEvent::PositionsRead);
                }
            }
            Step::Ready => self.flow_control.record_answer(),
            Step::Devices | Step::Settling => {}
        }
    }

    pub(super) fn on_input(&mut self, name: &str, reading: Reading, sink: ProtocolSink<'_>) {
        if let Reading::Clicks { .. } = reading {
            self.flow_control.encoder_spin.record_click();
        }
        if let Some(input_names) = &self.input_names
            && !input_names.contains(name)
        {
            let description = unknown("input", name, input_names.iter().map(String::as_str));
            sink(ProtocolEvent::Fault { counter: "unknown_names", description });
            return;
        }
        // Until it has settled, an analog input is still climbing from 0.
        let has_settled = self.are_positions_read || self.handshake.step() >= Step::Positions;
        if matches!(reading, Reading::Lever { .. }) && !has_settled {
            return;
        }
        let cause = if self.are_positions_read { Cause::Moved } else { Cause::Polled };
        sink(ProtocolEvent::Input { name, reading, cause });
    }

    fn next_handshake_request(&mut self, now: Instant) -> Result<Option<String>, NoAnswer> {
        let Some(request) = self.handshake.next_request(now)? else { return Ok(None) };
        if std::mem::take(&mut self.has_message_since_request) {
            self.flow_control.record_buffer_empty();
        }
        if !self.flow_control.has_room(request.len()) {
            return Ok(None);
        }
        Ok(Some(request.into()))
    }

    /// Returns a keep-alive or a step of a stepper's preparation, if one is due. Like any command,
    /// these wait until flow control clears them.
    fn next_maintenance_command(&mut self, now: Instant) -> Option<String> {
        let mut due_stepper = None;
        for stepper in self.actuators.iter_mut().filter_map(Actuator::mapped_stepper) {
            stepper.poll(now, self.flow_control.total_busy_time);
            if stepper.has_command_due() {
                due_stepper = Some(stepper);
            }
        }
        let keep_alive_at = *self.next_keep_alive_at.get_or_insert(now + KEEP_ALIVE_PERIOD);
        let is_keep_alive_due = now >= keep_alive_at;
        if !is_keep_alive_due && due_stepper.is_none() {
            return None;
        }
        if self.flow_control.send_permission(MAX_MAINTENANCE_BYTES, Duration::ZERO, now)
            != SendPermission::Now
        {
            self.flow_control.want_request();
            return None;
        }
        if is_keep_alive_due {
            self.next_keep_alive_at = None;
            return Some(KEEP_ALIVE.into());
        }
        due_stepper?.take_command()
    }

    /// Repeats most of the handshake if the board has stopped acknowledging what it is sent.
    fn check_for_stall(&mut self, now: Instant, sink: OwnedProtocolSink<'_>) {
        self.flow_control.poll(now);
        if self.flow_control.is_answer_overdue(now) {
            let description =
                "it has not answered for a second; it is being read and written afresh";
            sink(ProtocolEvent::Fault {
                counter: "missed_answers",
                description: description.into(),
            });
            self.handshake.go_to(Step::Devices);
            self.has_message_since_request = false;
        }
    }

    /// Returns the command that is due, other than an output's.
    pub(super) fn next_command(
        &mut self,
        now: Instant,
        sink: OwnedProtocolSink<'_>,
    ) -> Result<Option<String>, NoAnswer> {
        if self.is_ready() {
            self.check_for_stall(now, sink);
        }
        if self.is_ready() {
            Ok(self.next_maintenance_command(now))
        } else {
            self.next_handshake_request(now)
        }
    }

    /// Advances the estimates of the needles' positions, if the board is known to be running.
    pub(super) fn advance_needles(&mut self, now: Instant) {
        let Some(running_at) = self.flow_control.recent_message_at(now) else { return };
        for stepper in self.actuators.iter_mut().filter_map(Actuator::mapped_stepper) {
            stepper.advance_needle_to(running_at);
        }
    }
}
