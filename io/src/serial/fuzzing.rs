//! Feeds arbitrary bytes to each serial parser, and asserts what must hold whatever it reads.
//!
//! Both the fuzzer and the property tests call [`parse`].

use std::time::{Duration, Instant};

use ironbird_world::config::parse_text;
use ironbird_world::message::Joystick;
use ironbird_world::property::Property;
use ironbird_world::template::Template;

use super::config::{CheckedSection, Config};
use super::event::ProtocolEvent;
use super::framer::Framed;
use super::output::OutputSource;
use super::pacer::{LineSettings, Pacer};
use super::protocol_file::Definition;
use crate::mapping::Mapper;
use crate::wiring::test_wiring;

/// How many parsers the first byte of the data chooses between.
const PARSER_COUNT: u8 = 5;
const LINE: LineSettings = LineSettings { baud: 115_200, buffer_bytes: 96, rate_hz: 30.0 };
const TURN_PERIOD: Duration = Duration::from_millis(40);
/// After the stream has ended, the protocol gets this many more turns in which to write.
const IDLE_TURNS: usize = 8;
/// The values that every property takes in turn.
const EXTREME_VALUES: [f64; 4] = [-1e300, 0.0, 359.9, f64::MAX];
/// The ids of the MobiFlight commands that leave the board's stored set-up alone.
const HARMLESS_COMMANDS: [&str; 14] =
    ["1", "2", "3", "4", "9", "12", "18", "21", "22", "23", "25", "26", "27", "31"];
const MAX_MOBIFLIGHT_COMMAND_BYTES: usize = 95;

const SECTION: &str = "
    port = 'none'
    inputs.a = { to = 'ownship.controls.roll', range = [0, 1023], curve = 0.5 }
    inputs.b = { to = 'ownship.autopilot.heading_deg', step = 1, wrap = true }
    inputs.c = { to = 'ownship.controls.gear_down' }
    outputs.a = { from = 'ownship.airspeed_mps', scale = [[0, 0], [360, 2048]], wrap = true }
    outputs.b = { text = [';;;;;;;;;;;;;13;14;,/é', '{ownship.airspeed_mps}'] }";
const FLIGHTGEAR_LAYOUT: &str = "
    <var_separator>,</var_separator><line_separator>newline</line_separator>
    <chunk><name>a</name><type>float</type><format>%.1f</format></chunk>
    <chunk><name>b</name><relative>true</relative></chunk>
    <chunk><name>c</name><type>bool</type></chunk>";

fn assert_harmless_command(command: &[u8]) {
    let shown = command.escape_ascii();
    let id = command.split(|byte| b",;".contains(byte)).next().unwrap_or_default();
    assert!(HARMLESS_COMMANDS.iter().any(|harmless| harmless.as_bytes() == id), "{shown}");
    assert!(command.len() <= MAX_MOBIFLIGHT_COMMAND_BYTES, "{shown}");
    assert!(command.ends_with(b";"), "{shown}");
}

/// Cuts `bytes` into commands as MobiFlight's firmware does, and asserts that each is harmless.
fn assert_harmless_commands(bytes: &[u8]) {
    let mut start = 0;
    let mut is_escaped = false;
    for (index, &byte) in bytes.iter().enumerate() {
        let is_terminator = !is_escaped && byte == b';';
        is_escaped = !is_escaped && byte == b'/';
        if is_terminator || index + 1 == bytes.len() {
            assert_harmless_command(&bytes[start..=index]);
            start = index + 1;
        }
    }
}

fn handle_event(event: ProtocolEvent<'_>, mapper: &mut Mapper, inputs: &mut Vec<Joystick>) {
    match event {
        ProtocolEvent::Input { name, reading, cause } => {
            if let Some(index) = mapper.index_of(name) {
                // An invalid reading may be refused, so long as it causes no panic.
                let _ = mapper.apply(index, reading, cause, inputs);
            }
        }
        ProtocolEvent::Fault { description, .. } => {
            assert!(!description.contains(char::is_control), "{description:?}");
        }
        _ => {}
    }
}

/// Plays `stream` to a section with the given `keys`, in reads of `read_bytes`, and lets it answer.
fn converse(
    protocol_name: &str,
    keys: &str,
    definition: Option<Definition>,
    stream: &[u8],
    read_bytes: usize,
) {
    let config: Config =
        parse_text(&format!("protocol = '{protocol_name}'\n{keys}")).expect("the section is valid");
    let Ok(CheckedSection { driver, mut mapper }) = config.check("", definition, &test_wiring())
    else {
        return;
    };
    let mut protocol = driver.protocol;
    let mut now = Instant::now();
    let mut framer = protocol.start(Duration::ZERO);
    let mut pacer = Pacer::new(LINE, now);
    let empty_reads = [&[][..]; IDLE_TURNS];
    for (turn, read) in stream.chunks(read_bytes).chain(empty_reads).enumerate() {
        now += TURN_PERIOD;
        let mut inputs = Vec::new();
        framer.feed(read, now, |framed| {
            if let Framed::Record { bytes, terminator } = framed {
                protocol.decode(bytes, terminator, &mut |event| {
                    handle_event(event, &mut mapper, &mut inputs);
                });
            }
        });
        assert!(inputs.iter().all(|input| input.value.is_finite()));

        let live_values = |_: &Property| Some(EXTREME_VALUES[turn % EXTREME_VALUES.len()]);
        let source = match turn % 3 {
            0 => OutputSource::Live(&live_values),
            1 => OutputSource::LampTest { lit_output: turn / 3 },
            _ => OutputSource::Dark,
        };
        let Ok(written) = pacer.next_bytes(&mut *protocol, source, now, &mut |_| {}) else {
            return;
        };
        assert!(written.len() <= LINE.buffer_bytes);
        if protocol_name == "mobiflight" {
            assert_harmless_commands(written);
        }
        let length = written.len();
        pacer.record_write(length, now);
    }
}

/// Parses a FlightGear protocol file that has `layout` in both directions.
fn parse_definition(layout: &str) -> Result<Definition, String> {
    Definition::parse(&format!(
        "<PropertyList><generic><input>{layout}</input><output>{layout}</output></generic>\
         </PropertyList>"
    ))
}

fn fuzz_flightgear_stream(stream: &[u8], read_bytes: usize) {
    let definition = parse_definition(FLIGHTGEAR_LAYOUT).expect("the layout is valid");
    converse("flightgear", SECTION, Some(definition), stream, read_bytes);
}

fn fuzz_flightgear_file(layout: &str, read_bytes: usize) {
    if let Ok(definition) = parse_definition(layout) {
        let stream = b"1\n1,-2e300,1e308,0\n";
        converse("flightgear", "port = 'none'", Some(definition), stream, read_bytes);
    }
}

fn fuzz_template(text: &str) {
    if let Ok(template) = Template::new(text, &test_wiring().directory) {
        let rendered = template.render(&|_| Some(-1e300));
        assert!(!rendered.contains(char::is_control));
    }
}

/// Runs one parser on `data`. The first byte chooses the parser, and the size of the reads in which
/// a stream arrives.
pub fn parse(data: &[u8]) {
    let Some((&choice, input)) = data.split_first() else { return };
    let read_bytes = 1 + usize::from(choice / PARSER_COUNT);
    match choice % PARSER_COUNT {
        0 => converse("lines", SECTION, None, input, read_bytes),
        1 => converse("mobiflight", SECTION, None, input, read_bytes),
        2 => fuzz_flightgear_stream(input, read_bytes),
        3 => fuzz_flightgear_file(&String::from_utf8_lossy(input), read_bytes),
        _ => fuzz_template(&String::from_utf8_lossy(input)),
    }
}
