//! The MobiFlight codec, which joins a section's mappings to the devices that a board lists.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ironbird_world::config::unknown;

use super::actuator::Actuator;
use super::devices::{DeviceList, ListedOutput, OutputDevice};
use super::handshake::Step;
use super::incoming::{GREETING, Incoming};
use super::lcd;
use super::needle::Needle;
use super::session::{MessageSource, Session};
use super::stepper::FirmwareStart;
use crate::serial::event::{OwnedProtocolSink, ProtocolEvent, ProtocolSink, quote};
use crate::serial::framer::{Framer, strip_leading_noise};
use crate::serial::output::{NamedOutput, Output, OutputSource};
use crate::serial::protocol::{BoardMessage, Decoded, NoAnswer, Pace, Protocol, SendPermission};

/// A full list of devices is about 1,500 bytes.
const MAX_MESSAGE_BYTES: usize = 4096;
/// About how many bytes a command adds to the value that it carries.
const TYPICAL_FRAMING_BYTES: usize = 7;
/// A 7-segment display shows at most eight digits, each with its point.
const MAX_SEVEN_SEGMENT_CHARACTERS: usize = 16;
/// Unchanged outputs are written again this often. That repairs a command that was garbled, which
/// the firmware would not report.
const REFRESH_PERIOD: Duration = Duration::from_secs(10);

/// Identifies a stepper across restarts of its board.
#[derive(PartialEq, Eq, Hash)]
struct StepperId {
    board_serial: String,
    name: String,
}

/// The codec for one `[serial.NAME]` section that has a MobiFlight board.
pub(super) struct MobiFlightCodec {
    mappings: Vec<NamedOutput>,
    /// The needles as earlier sessions left them.
    saved_needles: HashMap<StepperId, Needle>,
    session: Session,
}

/// Whether the key of a mapping refers to a listed output. The first chip of a chain may be called
/// `NAME:0`, like the others.
fn refers_to(key: &str, output_name: &str) -> bool {
    key == output_name || key.strip_suffix(":0") == Some(output_name)
}

/// Says what is wrong with a mapping, given the outputs that the board has listed.
fn mapping_warning(mapping: &NamedOutput, listed: &[ListedOutput]) -> Option<String> {
    let name = &mapping.name;
    let Some(output) = listed.iter().find(|output| refers_to(name, &output.name)) else {
        return Some(unknown("output", name, listed.iter().map(|output| output.name.as_str())));
    };
    match output.device {
        OutputDevice::Lcd { index, columns, rows } => {
            let limit = lcd::max_characters(index);
            if columns * rows <= limit {
                return None;
            }
            Some(format!("the firmware takes only the first {limit} characters of `{name}`"))
        }
        OutputDevice::SevenSegment { .. } => None,
        _ if mapping.output.is_text() => {
            Some(format!("`{name}` is no display, and cannot show `text`"))
        }
        _ => None,
    }
}

/// Estimates the length of an output's command, before the board has said what the output is.
fn typical_command_bytes(output: &Output) -> usize {
    let rows = output.typical_rows();
    let columns = rows.iter().map(String::len).max().unwrap_or(0);
    let needs_lcd = rows.len() > 1 || columns > MAX_SEVEN_SEGMENT_CHARACTERS;
    if needs_lcd {
        lcd::typical_command_bytes(columns, rows.len())
    } else {
        columns + TYPICAL_FRAMING_BYTES
    }
}

impl MobiFlightCodec {
    pub(super) fn new(mappings: Vec<NamedOutput>) -> Self {
        Self {
            mappings,
            saved_needles: HashMap::new(),
            session: Session::new(FirmwareStart::JustNow),
        }
    }

    /// Replaces the session, and saves what the old one knew of the needles.
    fn start_session(&mut self, firmware_start: FirmwareStart) {
        let old_session = std::mem::replace(&mut self.session, Session::new(firmware_start));
        for mut actuator in old_session.actuators {
            let board_serial = old_session.identity.serial.clone();
            let id = StepperId { board_serial, name: actuator.name.clone() };
            if let Some(stepper) = actuator.mapped_stepper() {
                self.saved_needles.insert(id, stepper.needle);
            }
        }
    }

    fn add_actuator(&mut self, listed: ListedOutput, sink: ProtocolSink<'_>) {
        let session = &mut self.session;
        let mapping = self
            .mappings
            .iter()
            .find(|mapping| refers_to(&mapping.name, &listed.name))
            .map(|mapping| mapping.output.clone());
        let id =
            StepperId { board_serial: session.identity.serial.clone(), name: listed.name.clone() };
        let needle = self.saved_needles.remove(&id).unwrap_or_default();
        let mut actuator =
            Actuator::new(listed, session.actuators.len(), mapping, session.lamp_addressing);
        actuator.prepare_stepper(session.firmware_start, needle);
        if actuator.mapped_stepper().is_some_and(|stepper| stepper.needle.is_lost) {
            sink(ProtocolEvent::Warning(format!(
                "`{}` was moving when the board stopped, and has no home switch, so it is left \
                 alone; put it at zero before the next run",
                actuator.name.escape_debug()
            )));
        }
        session.add_actuator(actuator);
    }

    fn on_device_list(&mut self, list: DeviceList, sink: ProtocolSink<'_>) {
        if self.session.handshake.step() != Step::Devices {
            return;
        }
        self.session.handshake.go_to(Step::Settling);
        // The list is asked for again after a timeout, and the actuators then keep their state.
        if self.session.input_names.is_some() {
            return;
        }
        for mapping in &self.mappings {
            if let Some(warning) = mapping_warning(mapping, &list.outputs) {
                sink(ProtocolEvent::Warning(warning));
            }
        }
        for listed in list.outputs {
            self.add_actuator(listed, sink);
        }
        self.session.input_names =
            Some(list.inputs.iter().map(|input| input.name.clone()).collect());
        sink(ProtocolEvent::InputsListed(list.inputs));
    }

    /// Handles a message other than the greeting.
    fn handle_message(&mut self, bytes: &[u8], sink: ProtocolSink<'_>) -> Decoded {
        let text = String::from_utf8_lossy(bytes);
        let Some(message) = Incoming::parse(&text) else { return Decoded::Noise };
        match message {
            Incoming::Info(info) => self.session.on_info(&info, sink),
            Incoming::DeviceList(list) => self.on_device_list(list, sink),
            Incoming::Input { name, reading } => self.session.on_input(&name, reading, sink),
            Incoming::Status(status) => {
                let description = format!("it says {}", quote(status.as_bytes()));
                sink(ProtocolEvent::Fault { counter: "board_messages", description });
            }
            Incoming::Ignored => {}
        }
        Decoded::Recognised
    }
}

impl Protocol for MobiFlightCodec {
    fn start(&mut self, port_age: Duration) -> Framer {
        self.start_session(FirmwareStart::BeforeOpening { port_age });
        Framer::new(b";\r\n", MAX_MESSAGE_BYTES)
    }

    fn decode(&mut self, record: &[u8], terminator: u8, sink: ProtocolSink<'_>) -> Decoded {
        // Whatever a reset has cut short stands before the greeting, and counts as noise.
        let is_greeting = record.ends_with(GREETING);
        let message = if is_greeting { GREETING } else { strip_leading_noise(record) };
        let decoded = if terminator != b';' {
            Decoded::Noise
        } else if is_greeting {
            self.start_session(FirmwareStart::JustNow);
            sink(ProtocolEvent::Restarted);
            Decoded::Recognised
        } else {
            self.handle_message(message, sink)
        };
        if decoded == Decoded::Recognised {
            self.session.record_message();
        }
        if decoded == Decoded::Noise || message.len() < record.len() {
            sink(ProtocolEvent::bad_record("noise_lines", record, "is no MobiFlight message"));
        }
        decoded
    }

    fn next_command(
        &mut self,
        now: Instant,
        sink: OwnedProtocolSink<'_>,
    ) -> Result<Option<String>, NoAnswer> {
        self.session.next_command(now, sink)
    }

    fn send_permission(&self, bytes: usize, busy_time: Duration, now: Instant) -> SendPermission {
        self.session.flow_control.send_permission(bytes, busy_time, now)
    }

    fn request_answer(&mut self) {
        if self.session.is_ready() {
            self.session.flow_control.want_request();
        }
    }

    fn finish_batch(&mut self, batch: &mut BoardMessage, now: Instant) {
        self.session.flow_control.record_batch(batch);
        if self.session.is_ready() {
            self.session.advance_needles(now);
            self.session.flow_control.append_request_if_due(batch, now);
        }
    }

    fn output_names(&self) -> Vec<&str> {
        self.session.actuators.iter().map(|actuator| actuator.name.as_str()).collect()
    }

    fn message_count(&self) -> usize {
        if self.session.is_ready() { self.session.messages.len() } else { 0 }
    }

    fn is_homing(&self) -> bool {
        self.session.actuators.iter().any(Actuator::is_homing)
    }

    fn pace(&self, message_index: usize) -> Pace {
        let actuator_index = self.session.messages[message_index].actuator_index;
        self.session.actuators[actuator_index].pace()
    }

    fn encode(&mut self, message_index: usize, source: OutputSource<'_>) -> Option<BoardMessage> {
        let MessageSource { actuator_index, command_index } = self.session.messages[message_index];
        self.session.actuators[actuator_index].encode(command_index, source)
    }

    fn refresh_period(&self) -> Duration {
        REFRESH_PERIOD
    }

    fn bytes_per_s(&self, rate_hz: f64) -> f64 {
        let mut total = 0.0;
        for NamedOutput { output, .. } in &self.mappings {
            total += typical_command_bytes(output) as f64 * output.change_rate_hz(rate_hz);
        }
        total
    }
}
