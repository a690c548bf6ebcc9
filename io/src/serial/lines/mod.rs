//! The `lines` protocol: `name=value`, one to a line, in both directions.
//!
//! A line may end with `*` and two hexadecimal digits, which are a checksum of what comes before.

mod echo;

use std::time::{Duration, Instant};

use crc::{CRC_8_SMBUS, Crc};
use echo::{ECHO_NAME, Echo};
use ironbird_world::config::KeyError;
use ironbird_world::property::parse_number;

use super::event::{OwnedProtocolSink, ProtocolEvent, ProtocolSink};
use super::framer::{Framer, strip_leading_noise};
use super::output::{NamedOutput, OutputSource};
use super::protocol::{BoardMessage, Decoded, NoAnswer, Protocol};
use super::protocol_descriptor::{
    BuiltProtocol, ProtocolDescriptor, ProtocolOptions, ProtocolSetup,
};
use crate::mapping::{Cause, Reading};

pub(super) const DESCRIPTOR: ProtocolDescriptor = ProtocolDescriptor {
    specific_keys: &["checksum", "echo"],
    sends_only_mapped_inputs: true,
    check_name,
    ..ProtocolDescriptor::basic("lines", build)
};

const MAX_LINE_BYTES: usize = 128;
const MAX_NAME_BYTES: usize = 64;
/// A CRC is used because an exclusive or would not notice two equal digits that were lost together.
const CHECKSUM: Crc<u8> = Crc::<u8>::new(&CRC_8_SMBUS);
/// Unchanged outputs are written again this often, because a board does not announce a restart.
const REFRESH_PERIOD: Duration = Duration::from_secs(1);

struct Lines {
    outputs: Vec<NamedOutput>,
    /// Whether every line must have a checksum. A checksum that is present is checked in any case.
    uses_checksums: bool,
    /// The timer of round trips, if the board sends each `echo` line back.
    echo: Option<Echo>,
}

/// A line from the board.
struct ParsedLine<'a> {
    name: &'a str,
    value: f64,
    is_checksum_acceptable: bool,
}

/// Whether `name` can stand before the `=`.
fn is_valid_name(name: &str) -> bool {
    let is_forbidden = |c: char| c == '=' || c.is_whitespace() || c.is_control();
    (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(is_forbidden)
}

fn check_name(name: &str, options: ProtocolOptions) -> Result<(), KeyError> {
    if !is_valid_name(name) {
        return Err(KeyError::here(
            "a name is 1 to 64 bytes, without `=` or spaces, in the protocol `lines`; a MobiFlight \
             board needs protocol = \"mobiflight\"",
        ));
    }
    if options.echo && name == ECHO_NAME {
        return Err(KeyError::here("with `echo = true` this name is taken"));
    }
    Ok(())
}

fn build(setup: ProtocolSetup<'_>) -> Result<BuiltProtocol, KeyError> {
    let protocol = Lines {
        outputs: setup.outputs,
        uses_checksums: setup.options.checksum,
        echo: if setup.options.echo { Some(Echo::default()) } else { None },
    };
    Ok(BuiltProtocol { protocol: Box::new(protocol), inputs: setup.inputs })
}

impl Lines {
    fn format_line(&self, name: &str, value: &str) -> String {
        let mut line = format!("{name}={value}");
        if self.uses_checksums {
            line += &format!("*{:02X}", CHECKSUM.checksum(line.as_bytes()));
        }
        line + "\n"
    }

    fn parse_line<'a>(&self, line: &'a [u8]) -> Option<ParsedLine<'a>> {
        let mut body = line.trim_ascii_end();
        let mut is_checksum_acceptable = !self.uses_checksums;
        if let [checked @ .., b'*', high, low] = body {
            let expected = CHECKSUM.checksum(checked);
            is_checksum_acceptable =
                hex::decode([*high, *low]).is_ok_and(|sent| sent == [expected]);
            body = checked;
        }
        let (name, value) = str::from_utf8(body).ok()?.split_once('=')?;
        let name = name.trim();
        if !is_valid_name(name) {
            return None;
        }
        Some(ParsedLine { name, value: parse_number(value.trim())?, is_checksum_acceptable })
    }
}

impl Protocol for Lines {
    fn start(&mut self, _port_age: Duration) -> Framer {
        if let Some(echo) = &mut self.echo {
            *echo = Echo::default();
        }
        Framer::new(b"\r\n", MAX_LINE_BYTES)
    }

    fn decode(&mut self, record: &[u8], _terminator: u8, sink: ProtocolSink<'_>) -> Decoded {
        let line = strip_leading_noise(record);
        let Some(ParsedLine { name, value, is_checksum_acceptable }) = self.parse_line(line) else {
            sink(ProtocolEvent::bad_record("noise_lines", record, "is not name=number"));
            return Decoded::Noise;
        };
        if !is_checksum_acceptable {
            sink(ProtocolEvent::bad_record("bad_checksums", line, "lacks its right checksum"));
            return Decoded::Recognised;
        }
        if line.len() < record.len() {
            sink(ProtocolEvent::bad_record("noise_lines", record, "starts with noise"));
        }
        match &mut self.echo {
            Some(echo) if name == ECHO_NAME => echo.receive_answer(value),
            _ => {
                let reading = Reading::Number(value);
                sink(ProtocolEvent::Input { name, reading, cause: Cause::Moved });
            }
        }
        Decoded::Recognised
    }

    fn next_command(
        &mut self,
        now: Instant,
        _sink: OwnedProtocolSink<'_>,
    ) -> Result<Option<String>, NoAnswer> {
        let request = self.echo.as_mut().and_then(|echo| echo.next_request(now));
        Ok(request.map(|number| self.format_line(ECHO_NAME, &number.to_string())))
    }

    fn take_round_trip_start(&mut self) -> Option<Instant> {
        self.echo.as_mut()?.take_round_trip_start()
    }

    fn output_names(&self) -> Vec<&str> {
        self.outputs.iter().map(|output| output.name.as_str()).collect()
    }

    fn message_count(&self) -> usize {
        self.outputs.len()
    }

    fn encode(&mut self, message_index: usize, source: OutputSource<'_>) -> Option<BoardMessage> {
        let NamedOutput { name, output } = &self.outputs[message_index];
        let value = source.value_of(message_index, Some(output));
        Some(self.format_line(name, &output.to_rows(value).concat()).into())
    }

    fn refresh_period(&self) -> Duration {
        REFRESH_PERIOD
    }

    fn bytes_per_s(&self, rate_hz: f64) -> f64 {
        let mut total = 0.0;
        for NamedOutput { name, output } in &self.outputs {
            let typical_line = self.format_line(name, &output.typical_rows().concat());
            total += typical_line.len() as f64 * output.change_rate_hz(rate_hz);
        }
        total
    }
}
