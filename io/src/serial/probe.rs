//! Reads a board with no simulation running, for `ironbird devices` and `ironbird bind`.

use indexmap::IndexMap;

use super::connection::SerialBoard;
use super::driver::Driver;
use super::event::{BoardEvent, InputKind, ProtocolEvent};
use super::lamp_test::LampTest;
use super::output::OutputSource;
use crate::mapping::{Cause, Reading};

/// The names of the inputs come from the board, and nothing else limits their number.
const MAX_INPUTS: usize = 1024;

/// What a [`Probe`] has learnt about its board.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct BoardStatus {
    /// The port on which the board is open.
    pub port: Option<String>,
    /// The identity that the board has given.
    pub board: Option<String>,
    /// The last thing that was wrong with the board.
    pub problem: Option<String>,
    /// The board's inputs, each with its last value if it has reported one. An encoder's value is
    /// the sum of its clicks.
    pub inputs: IndexMap<String, Option<f64>>,
    /// The names of the board's outputs.
    pub outputs: Vec<String>,
    /// The output that the lamp test has lit.
    #[serde(skip)]
    pub output_under_test: Option<String>,
    /// How many times the lamp test has lit an output.
    #[serde(skip)]
    pub outputs_tested: usize,
    /// Whether there is nothing more to wait for, because the board has been read or is absent.
    #[serde(skip)]
    pub is_settled: bool,
}

/// One report of one of a board's inputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InputSample {
    /// The name that the board gives the input.
    pub name: String,
    /// What kind of control the input is, or `None` if the protocol does not say.
    pub kind: Option<InputKind>,
    /// The input's value before this report, if it had one.
    pub previous: Option<f64>,
    /// The input's value now. An encoder's value is the sum of its clicks.
    pub value: f64,
    /// Whether the board was only asked for the input's position, so that the control has not
    /// moved.
    pub is_polled: bool,
}

/// Reads a board, and keeps its outputs dark unless they are being tested. Dropping the probe
/// closes the port.
pub struct Probe {
    driver: Driver,
    /// What was known about the board at the end of the last poll.
    pub status: BoardStatus,
}

fn kind_of(reading: Reading) -> Option<InputKind> {
    match reading {
        Reading::Lever { .. } => Some(InputKind::Lever),
        Reading::Button { .. } => Some(InputKind::Button),
        Reading::Clicks { .. } => Some(InputKind::Encoder),
        Reading::Number(_) => None,
    }
}

impl BoardStatus {
    fn record_input(&mut self, name: &str, reading: Reading, cause: Cause) -> Option<InputSample> {
        if self.inputs.len() >= MAX_INPUTS && !self.inputs.contains_key(name) {
            return None;
        }
        let stored = self.inputs.entry(name.into()).or_default();
        let value = match reading {
            Reading::Lever { raw, .. } | Reading::Number(raw) => raw,
            Reading::Button { is_pressed } => is_pressed.into(),
            Reading::Clicks { count, .. } => *stored.get_or_insert(0.0) + count,
        };
        Some(InputSample {
            name: name.into(),
            kind: kind_of(reading),
            previous: stored.replace(value),
            value,
            is_polled: cause == Cause::Polled,
        })
    }

    fn handle_protocol_event(&mut self, event: ProtocolEvent<'_>, samples: &mut Vec<InputSample>) {
        match event {
            ProtocolEvent::Input { name, reading, cause } => {
                if let Some(sample) = self.record_input(name, reading, cause) {
                    samples.push(sample);
                }
            }
            ProtocolEvent::Identified(identity) => self.board = Some(identity.to_string()),
            ProtocolEvent::InputsListed(listed) => {
                for input in listed {
                    self.inputs.insert(input.name, None);
                }
            }
            ProtocolEvent::PositionsRead => self.is_settled = true,
            ProtocolEvent::Warning(description) | ProtocolEvent::Fault { description, .. } => {
                self.problem = Some(description);
            }
            ProtocolEvent::Restarted => {}
        }
    }

    /// Updates the status with an event, and adds to `samples` if the event is an input.
    fn handle(&mut self, event: BoardEvent<'_>, samples: &mut Vec<InputSample>) {
        match event {
            BoardEvent::Opened(path) => {
                self.port = Some(path.display().to_string());
                self.problem = None;
            }
            BoardEvent::Absent(reason) | BoardEvent::Lost(reason) => {
                *self = Self { problem: Some(reason), is_settled: true, ..Self::default() };
            }
            BoardEvent::LampTestLit(name) => {
                self.output_under_test = Some(name.into());
                self.outputs_tested += 1;
            }
            BoardEvent::Protocol(event) => self.handle_protocol_event(event, samples),
        }
    }
}

impl From<SerialBoard> for Probe {
    fn from(board: SerialBoard) -> Self {
        Self { driver: board.driver, status: BoardStatus::default() }
    }
}

impl Probe {
    /// Waits briefly for the board, writes its outputs, and returns the inputs that it has
    /// reported.
    pub fn poll(&mut self, lamp_test: LampTest) -> Vec<InputSample> {
        let mut samples = Vec::new();
        let sink = &mut |event: BoardEvent<'_>| self.status.handle(event, &mut samples);
        self.driver.receive(sink);
        let source = self.driver.update_lamp_test(lamp_test, sink).unwrap_or(OutputSource::Dark);
        self.driver.transmit(source, &mut |event| sink(event));
        let output_names = self.driver.protocol.output_names();
        self.status.outputs = output_names.into_iter().map(String::from).collect();
        samples
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.driver.close();
    }
}
