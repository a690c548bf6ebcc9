//! Reads and writes the records of FlightGear's generic protocol.

use std::time::{Duration, Instant};

use ironbird_world::property::parse_number;

use crate::mapping::{Cause, Reading};
use crate::serial::event::{OwnedProtocolSink, ProtocolEvent, ProtocolSink};
use crate::serial::framer::Framer;
use crate::serial::output::{Output, OutputSource, OutputValue, typical_value};
use crate::serial::protocol::{BoardMessage, Decoded, NoAnswer, Protocol};
use crate::serial::protocol_file::{Chunk, ChunkType, Definition, RecordLayout};

const MAX_LINE_BYTES: usize = 4096;

/// One field of the records that the board sends.
struct InputField {
    /// The name by which the field is mapped.
    name: String,
    last_value: Option<f64>,
}

/// One field of the records that are sent to the board.
pub(super) struct OutputField {
    pub(super) name: String,
    /// The field's mapping, if it has one.
    pub(super) output: Option<Output>,
}

/// The codec for one protocol file. There is a field for each chunk of the matching layout.
pub(super) struct GenericCodec {
    input_layout: RecordLayout,
    input_fields: Vec<InputField>,
    output_layout: RecordLayout,
    output_fields: Vec<OutputField>,
    has_sent_preamble: bool,
    is_first_record: bool,
}

impl InputField {
    /// Reports the field's `raw` number from a record, unless it means that nothing has changed.
    fn report(&mut self, chunk: &Chunk, raw: f64, sink: ProtocolSink<'_>) {
        let is_integer = chunk.value_type == ChunkType::Integer;
        let value = chunk.scale(if is_integer { raw.trunc() } else { raw });
        let name = &self.name;
        if !chunk.is_relative {
            let previous = self.last_value.replace(value);
            if previous != Some(value) {
                let cause = if previous.is_none() { Cause::Polled } else { Cause::Moved };
                let reading = Reading::Number(chunk.limit(value));
                sink(ProtocolEvent::Input { name, reading, cause });
            }
            return;
        }
        if value == 0.0 {
            return;
        }
        let mut report =
            |reading| sink(ProtocolEvent::Input { name, reading, cause: Cause::Moved });
        if chunk.value_type == ChunkType::Bool {
            report(Reading::Button { is_pressed: true });
            report(Reading::Button { is_pressed: false });
        } else {
            report(Reading::Clicks { count: value, is_fast: false });
        }
    }
}

impl GenericCodec {
    pub(super) fn new(
        definition: Definition,
        input_names: Vec<String>,
        output_fields: Vec<OutputField>,
    ) -> Self {
        let input_fields =
            input_names.into_iter().map(|name| InputField { name, last_value: None });
        Self {
            input_layout: definition.input,
            input_fields: input_fields.collect(),
            output_layout: definition.output,
            output_fields,
            has_sent_preamble: false,
            is_first_record: true,
        }
    }

    /// Parses a record into a number for each field, or `None` for a field that is empty or text.
    /// Returns `None` if any field is garbled.
    fn parse_record(&self, record: &[u8]) -> Option<Vec<Option<f64>>> {
        let RecordLayout { field_separator, record_separator, chunks, .. } = &self.input_layout;
        let line = str::from_utf8(record).ok()?;
        let body = line.trim_end().strip_suffix(record_separator.trim_end()).unwrap_or(line);
        let fields: Vec<_> = if field_separator.is_empty() {
            vec![body]
        } else {
            body.split(field_separator).collect()
        };
        let mut numbers = Vec::new();
        for (field, chunk) in fields.into_iter().map(str::trim).zip(chunks) {
            let number = parse_number(field);
            let is_text = chunk.value_type == ChunkType::Text && !field.contains(char::is_control);
            if number.is_none() && !field.is_empty() && !is_text {
                return None;
            }
            numbers.push(number);
        }
        Some(numbers)
    }

    /// Formats the output field at `index`, unless its printf pattern cannot take the value.
    fn format_field(&self, index: usize, source: OutputSource<'_>) -> Option<String> {
        let chunk = &self.output_layout.chunks[index];
        let format_number = |value| chunk.format.number(chunk.scale(value));
        if let Some(constant) = &chunk.constant {
            return match parse_number(constant.trim()) {
                Some(number) => format_number(number),
                None => chunk.format.text(constant),
            };
        }
        let output = self.output_fields[index].output.as_ref();
        let value = source.value_of(index, output);
        match output {
            Some(output) if output.is_text() => {
                let mut text = output.to_rows(value).concat();
                // A separator inside a text would shift all the fields after it.
                let separator = &self.output_layout.field_separator;
                if !separator.is_empty() {
                    text = text.replace(separator, "_");
                }
                chunk.format.text(&text)
            }
            Some(output) => format_number(output.to_number(&value)),
            None => format_number((value == OutputValue::Lit).into()),
        }
    }

    fn format_record(&self, source: OutputSource<'_>) -> String {
        let fields: Vec<_> = (0..self.output_fields.len())
            .map(|index| self.format_field(index, source).unwrap_or_default())
            .collect();
        fields.join(&self.output_layout.field_separator) + &self.output_layout.record_separator
    }
}

impl Protocol for GenericCodec {
    fn start(&mut self, _port_age: Duration) -> Framer {
        self.has_sent_preamble = false;
        self.is_first_record = true;
        for field in &mut self.input_fields {
            field.last_value = None;
        }
        Framer::new(b"\r\n", MAX_LINE_BYTES)
    }

    fn decode(&mut self, record: &[u8], _terminator: u8, sink: ProtocolSink<'_>) -> Decoded {
        // A garbled record is dropped. FlightGear would take a garbled number for 0, which could
        // close the throttle.
        let Some(numbers) = self.parse_record(record) else {
            let complaint = "is not the numbers that its file lists";
            sink(ProtocolEvent::bad_record("noise_lines", record, complaint));
            return Decoded::Noise;
        };
        // The port may have been opened in the middle of a line, whose fields are then misaligned.
        let is_first = std::mem::take(&mut self.is_first_record);
        if is_first && numbers.len() < self.input_fields.len() {
            sink(ProtocolEvent::bad_record("partial_lines", record, "is only the end of a line"));
            return Decoded::Recognised;
        }
        for (index, number) in numbers.into_iter().enumerate() {
            if let Some(raw) = number {
                self.input_fields[index].report(&self.input_layout.chunks[index], raw, sink);
            }
        }
        Decoded::Recognised
    }

    fn next_command(
        &mut self,
        _now: Instant,
        _sink: OwnedProtocolSink<'_>,
    ) -> Result<Option<String>, NoAnswer> {
        if self.has_sent_preamble {
            return Ok(None);
        }
        self.has_sent_preamble = true;
        Ok(Some(self.output_layout.preamble.clone()))
    }

    fn output_names(&self) -> Vec<&str> {
        self.output_fields.iter().map(|field| field.name.as_str()).collect()
    }

    /// One record carries every output.
    fn message_count(&self) -> usize {
        self.output_fields.len().min(1)
    }

    fn encode(&mut self, _message_index: usize, source: OutputSource<'_>) -> Option<BoardMessage> {
        Some(self.format_record(source).into())
    }

    /// Every record is written, because sketches that were made for FlightGear expect a steady
    /// stream.
    fn refresh_period(&self) -> Duration {
        Duration::ZERO
    }

    fn closing_text(&self) -> &str {
        &self.output_layout.postamble
    }

    fn bytes_per_s(&self, rate_hz: f64) -> f64 {
        self.format_record(OutputSource::Live(&typical_value)).len() as f64 * rate_hz
    }
}
