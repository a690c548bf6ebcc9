//! Tests of the protocols and the pacer, with no port and with time as a parameter.

use std::time::{Duration, Instant};

use ironbird_world::config::parse_text;
use ironbird_world::message::Joystick;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::config::{CheckedSection, Config};
use super::event::ProtocolEvent;
use super::framer::{Framed, Framer};
use super::fuzzing;
use super::output::OutputSource;
use super::pacer::{LineSettings, Pacer};
use super::protocol::Protocol;
use super::protocol_file::Definition;
use crate::mapping::Mapper;
use crate::wiring::test_wiring;

const ROLL_INPUT: &str = "inputs.a = { to = 'ownship.controls.roll' }";
/// The fuzzer's dictionary. Random bytes alone would seldom make a whole message.
const DICTIONARY: &str = include_str!("../../../fuzz/words.txt");

/// A section's protocol and mappings, with no port.
struct Harness {
    protocol: Box<dyn Protocol>,
    mapper: Mapper,
    framer: Framer,
}

fn describe_input(input: &Joystick) -> String {
    format!("{} {} {}", input.function, input.motion.unwrap().name(), input.value)
}

/// Describes the inputs that an event sends to the loop, or names the counter that it increments.
fn describe_event(event: ProtocolEvent<'_>, mapper: &mut Mapper) -> Vec<String> {
    match event {
        ProtocolEvent::Input { name, reading, cause } => {
            let mut inputs = Vec::new();
            if let Some(index) = mapper.index_of(name) {
                // An invalid reading shows in the result by the absence of an input.
                let _ = mapper.apply(index, reading, cause, &mut inputs);
            }
            inputs.iter().map(describe_input).collect()
        }
        ProtocolEvent::Fault { counter, .. } => vec![counter.into()],
        _ => Vec::new(),
    }
}

impl Harness {
    fn build(keys: &str, definition: Option<Definition>) -> Result<Self, String> {
        let config: Config = parse_text(&format!("port = 'none'\n{keys}")).unwrap();
        let CheckedSection { driver, mapper } =
            config.check("", definition, &test_wiring()).map_err(|error| error.message)?;
        let mut protocol = driver.protocol;
        Ok(Self { framer: protocol.start(Duration::ZERO), protocol, mapper })
    }

    fn new(keys: &str) -> Self {
        Self::build(keys, None).unwrap()
    }

    /// A FlightGear section whose protocol file has `generic` inside its `<generic>`, on line 2.
    fn flightgear(keys: &str, generic: &str) -> Result<Self, String> {
        let xml = format!("<PropertyList>\n<generic>{generic}</generic></PropertyList>");
        Self::build(&format!("protocol = 'flightgear'\n{keys}"), Some(Definition::parse(&xml)?))
    }

    /// Decodes bytes from the board, and describes the inputs and the faults that result.
    fn receive(&mut self, stream: &[u8]) -> Vec<String> {
        let mut results = Vec::new();
        self.framer.feed(stream, Instant::now(), |framed| {
            if let Framed::Record { bytes, terminator } = framed {
                self.protocol.decode(bytes, terminator, &mut |event| {
                    results.extend(describe_event(event, &mut self.mapper));
                });
            }
        });
        results
    }

    /// Encodes the first message, with every property at `value`.
    fn encode(&mut self, value: f64) -> String {
        let message = self.protocol.encode(0, OutputSource::Live(&|_| Some(value)));
        String::from_utf8(message.unwrap().bytes).unwrap()
    }
}

#[test]
fn protocol_key_offers_the_registered_protocols() {
    let error = parse_text::<Config>("protocol = 'line'").unwrap_err();
    assert_eq!(error.key, ["protocol"]);
    assert!(error.message.contains("did you mean `lines`?"), "{error}");
    assert!(error.message.contains("The choices are lines, mobiflight, flightgear"), "{error}");

    let schema = schemars::schema_for!(super::registry::ProtocolChoice);
    assert_eq!(schema.get("type").unwrap(), "string");
    assert_eq!(
        *schema.get("enum").unwrap(),
        serde_json::json!(["lines", "mobiflight", "flightgear"])
    );
}

#[test]
fn key_of_another_protocol_is_refused_with_that_protocols_name() {
    let refusal = |keys| Harness::build(keys, None).err().unwrap();
    assert_eq!(refusal("name = 'Radio'"), "`name` is for protocol = \"mobiflight\"");
    assert_eq!(refusal("file = 'a.xml'"), "`file` is for protocol = \"flightgear\"");
    assert_eq!(
        refusal("protocol = 'mobiflight'\necho = true"),
        "`echo` is for protocol = \"lines\""
    );
}

#[test]
fn lines_as_boards_print_them_are_read_and_the_rest_is_noise() {
    let mut harness = Harness::new(ROLL_INPUT);
    assert_eq!(
        harness.receive(b"a=1\r\n a = -2.5e-1 \n\na=OFF\r"),
        ["roll position 1", "roll position -0.25", "roll position 0"]
    );
    assert_eq!(
        harness.receive(b"a=nan\na=inf\na=1e999\na=\n=1\na=1,5\n\xff=1\nBoot\n"),
        ["noise_lines"; 8]
    );
    assert_eq!(harness.receive(b"\xff\x00a=1\n"), ["noise_lines", "roll position 1"]);
}

#[test]
fn checksum_is_checked_if_it_is_there_and_demanded_if_the_rig_says_so() {
    let output = "outputs.a = { from = 'ownship.airspeed_mps', decimals = 1 }";
    let mut strict = Harness::new(&format!("{ROLL_INPUT}\n{output}\nchecksum = true"));
    let line = strict.encode(-0.04);
    assert!(line.starts_with("a=0.0*"), "{line}");
    assert_eq!(strict.receive(line.as_bytes()), ["roll position 0"]);
    assert_eq!(strict.receive(b"a=1\n"), ["bad_checksums"]);

    let mut lenient = Harness::new(ROLL_INPUT);
    assert_eq!(lenient.receive(line.replace("0.0", "0.").as_bytes()), ["bad_checksums"]);
}

#[test]
fn flightgear_fields_are_scaled_limited_and_relative_as_flightgear_has_them() {
    let generic = "<input>
        <var_separator>tab</var_separator><line_separator>;</line_separator>
        <chunk><node>/controls/engines/engine[0]/throttle</node>
            <type>float</type><factor>0.001</factor><max>0.9</max></chunk>
        <chunk><node>controls/flight/elevator</node><type>double</type><offset>-1</offset></chunk>
        <chunk><node>/controls/flight/rudder</node><factor>0.5</factor></chunk>
        <chunk><node>/autopilot/settings/heading-bug-deg</node>
            <rel>true</rel><max>360</max><wrap>true</wrap></chunk>
        <chunk><node>/controls/gear/gear-down</node><type>bool</type><relative>true</relative></chunk>
        </input>";
    let mut harness = Harness::flightgear("", generic).unwrap();
    assert_eq!(harness.receive(b"0\t1;\n"), ["partial_lines"]);
    assert_eq!(
        harness.receive(b"1023\t0.5\t1.9\t-3\t1\textra;\r\n"),
        [
            "throttle position 0.9",
            "pitch position 0.5",
            "yaw position 0",
            "heading_deg step -3",
            "gear_down toggle 0"
        ]
    );
    assert_eq!(
        harness.receive(b"1023\t0.5\t1.9\t0\t1\n500\n5x0\t1\n"),
        ["gear_down toggle 0", "throttle position 0.5", "noise_lines"]
    );
}

#[test]
fn flightgear_records_are_printed_as_their_formats_say() {
    let generic = r"<output>
        <var_separator>,</var_separator><line_separator>\r\n</line_separator>
        <chunk><node>/own/speed</node>
            <type>float</type><format>V=%06.1f%%</format><factor>2</factor></chunk>
        <chunk><node>/orientation/roll-deg</node></chunk>
        <chunk><const>7</const><format>\x41%02x</format></chunk>
        <chunk><node>/controls/gear/gear-down</node><type>bool</type><factor>5</factor></chunk>
        <chunk><node>/nothing</node><format>end</format></chunk>
        </output>";
    let keys = "outputs.'/own/speed'.from = 'ownship.airspeed_mps'";
    let mut harness = Harness::flightgear(keys, generic).unwrap();
    assert_eq!(harness.encode(-9.75), "V=-019.5%,-9,A07,1,end\r\n");
}

#[test]
fn flightgear_file_that_cannot_work_names_its_line() {
    let assert_refused = |generic: &str, phrase: &str| {
        let error = Harness::flightgear("", generic).err().unwrap();
        assert!(error.contains(phrase), "{error}");
    };
    let output_chunk = |inside: &str| format!("<output><chunk>{inside}</chunk></output>");
    assert_refused("", "2: it has no <chunk>");
    assert_refused("\n<input><binary_mode>true</binary_mode></input>", "3: `binary_mode`");
    assert_refused("<input><chunk/><chunk/></input>", "needs a `var_separator`");
    assert_refused(
        &output_chunk("\n\n<factor>0,5</factor>"),
        "4: `factor` must be a number with a point",
    );
    assert_refused(&output_chunk("<format>%999999999d</format>"), "no printf format");
    assert_refused(&output_chunk("<format>%d %d</format>"), "no printf format");
}

/// Generates a word of the fuzzer's dictionary or, one time in eight, a single arbitrary byte.
fn word_or_byte() -> impl Strategy<Value = Vec<u8>> {
    let parse_word = |line: &str| line.trim_matches('"').replace("\\x0a", "\n").into_bytes();
    let words: Vec<_> = DICTIONARY.lines().map(parse_word).collect();
    prop_oneof![7 => prop::sample::select(words), 1 => vec(any::<u8>(), 1)]
}

/// A byte that the pacer has written.
struct WrittenByte {
    byte: u8,
    /// The number of the write that carried the byte.
    write_number: u32,
}

/// Lets the pacer make 400 writes, each `lateness` after it is due, and asserts that the board's
/// buffer never overflows. Every property's value is the number of the current write.
fn run_pacer(
    protocol: &mut dyn Protocol,
    line: LineSettings,
    lateness: Duration,
) -> Vec<WrittenByte> {
    let mut now = Instant::now();
    let mut pacer = Pacer::new(line, now);
    let mut stream = Vec::new();
    let mut buffered_bytes = 0.0_f64;
    for write_number in 0..400_u32 {
        let previous = now;
        now = pacer.next_write_at() + lateness;
        let source = OutputSource::Live(&|_| Some(write_number.into()));
        let bytes = pacer.next_bytes(protocol, source, now, &mut |_| {}).unwrap().to_vec();
        pacer.record_write(bytes.len(), now);

        let drained_bytes = (now - previous).as_secs_f64() * f64::from(line.baud) / 10.0;
        buffered_bytes = (buffered_bytes - drained_bytes).max(0.0) + bytes.len() as f64;
        assert!(buffered_bytes < line.buffer_bytes as f64);
        stream.extend(bytes.into_iter().map(|byte| WrittenByte { byte, write_number }));
    }
    stream
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
    #[test]
    fn record_after_any_noise_arrives_however_the_stream_is_cut(
        noise in vec(any::<u8>(), 0..600),
        read_bytes in 1..40_usize,
        is_mobiflight: bool,
    ) {
        let protocol = if is_mobiflight { "mobiflight" } else { "lines" };
        let record = if is_mobiflight { "\n7,a,1;" } else { "\na=-1\n" };
        let keys = format!("protocol = '{protocol}'\n{ROLL_INPUT}");
        let stream = [&noise, record.as_bytes()].concat();

        let mut harness = Harness::new(&keys);
        let mut results = Vec::new();
        for read in stream.chunks(read_bytes) {
            results.extend(harness.receive(read));
        }
        prop_assert_eq!(results.last().map(String::as_str), Some("roll position -1"));
        prop_assert_eq!(results, Harness::new(&keys).receive(&stream));
    }

    #[test]
    fn no_input_makes_a_parser_panic_or_write_what_it_must_not(
        choice: u8,
        words in vec(word_or_byte(), 0..40),
    ) {
        let mut data = vec![choice];
        data.extend(words.concat());
        fuzzing::parse(&data);
    }

    #[test]
    fn overloaded_line_overflows_no_buffer_and_starves_no_output(
        baud in 1200..115_200_u32,
        buffer_bytes in 8..128_usize,
        widths in vec(3..40_usize, 1..12),
        lateness_us in 0..3000_u64,
    ) {
        let mut keys = String::new();
        for (index, width) in widths.iter().enumerate() {
            keys += &format!("outputs.o{index}.text = '{{ownship.airspeed_mps {width}}}'\n");
        }
        let mut harness = Harness::new(&keys);
        let line = LineSettings { baud, buffer_bytes, rate_hz: 1000.0 };
        let stream = run_pacer(&mut *harness.protocol, line, Duration::from_micros(lateness_us));

        let mut line_counts = vec![0; widths.len()];
        for written_line in stream.split_inclusive(|written| written.byte == b'\n') {
            let text: String = written_line.iter().map(|written| char::from(written.byte)).collect();
            if !text.ends_with('\n') {
                continue;
            }
            let (name, value) = text.split_once('=').unwrap();
            // The value shows that the line was encoded just as its first byte was written.
            prop_assert_eq!(value.trim().parse(), Ok(written_line[0].write_number));
            let output_index: usize = name.trim_start_matches('o').parse().unwrap();
            line_counts[output_index] += 1;
        }
        let min_count = *line_counts.iter().min().unwrap();
        let max_count = *line_counts.iter().max().unwrap();
        prop_assert!(min_count > 0 && min_count + 1 >= max_count, "{line_counts:?}");
    }
}
