//! A host and a model of the firmware, joined by a USB adapter and running on the model's clock.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ironbird_world::config::parse_text;
use ironbird_world::property::Property;

use super::firmware::{Firmware, Release};
use crate::mapping::Reading;
use crate::serial::config::Config;
use crate::serial::event::ProtocolEvent;
use crate::serial::framer::{Framed, Framer};
use crate::serial::output::OutputSource;
use crate::serial::pacer::{LineSettings, Pacer};
use crate::serial::protocol::Protocol;
use crate::wiring::test_wiring;

/// How long the board stays in its bootloader after a reset.
pub(super) const BOOTLOADER_TIME: Duration = Duration::from_millis(100);
/// Every board has a button called `Key` and a potentiometer called `Lever`.
const INPUT_DEVICES: &str = "1.4.Key:11.54.5.Lever:";
const LINE: LineSettings = LineSettings { baud: 115_200, buffer_bytes: 96, rate_hz: 30.0 };

/// A report of one input that has reached the host.
pub(super) struct ReceivedInput {
    name: String,
    reading: Reading,
}

pub(super) struct Rig {
    pub(super) firmware: Firmware,
    pub(super) protocol: Box<dyn Protocol>,
    framer: Framer,
    pacer: Pacer,
    /// The host's time at which the firmware's clock reads zero.
    epoch: Instant,
    /// The adapter hands over the bytes that it has, in both directions, this often.
    pub(super) usb_period: Duration,
    next_usb_transfer_at: Duration,
    to_board: VecDeque<u8>,
    to_host: Vec<u8>,
    pub(super) inputs: Vec<ReceivedInput>,
    /// The protocol's warnings, and the counters of the faults that it has found while writing.
    pub(super) warnings: Vec<String>,
}

impl Rig {
    /// A board that has just been reset and has `devices` in its list, and a section with `keys`.
    pub(super) fn new(release: Release, devices: &str, keys: &str) -> Self {
        let config: Config =
            parse_text(&format!("port = 'none'\nprotocol = 'mobiflight'\n{keys}")).unwrap();
        let mut protocol = config.check("", None, &test_wiring()).unwrap().driver.protocol;
        let device_list = format!("{INPUT_DEVICES}{devices}");
        let mut firmware =
            Firmware::new(release, "SN-1", &device_list, &[("7,Key", 1), ("28,Lever", 768)]);
        firmware.reset(BOOTLOADER_TIME);
        let epoch = Instant::now();
        Self {
            firmware,
            framer: protocol.start(Duration::ZERO),
            protocol,
            pacer: Pacer::new(LINE, epoch + 2 * BOOTLOADER_TIME),
            epoch,
            usb_period: Duration::from_millis(1),
            next_usb_transfer_at: Duration::ZERO,
            to_board: VecDeque::new(),
            to_host: Vec::new(),
            inputs: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub(super) fn now(&self) -> Instant {
        self.epoch + self.firmware.now
    }

    /// Leaves the board to itself for `closed_time`, and then opens its port again with no reset.
    pub(super) fn reopen_after(&mut self, closed_time: Duration, port_age: Duration) {
        let end = self.firmware.now + closed_time;
        while self.firmware.now < end {
            self.firmware.tick();
        }
        self.framer = self.protocol.start(port_age);
        self.pacer.restart(self.now());
    }

    /// Gives the host bytes that it has read from the board.
    pub(super) fn receive(&mut self, stream: &[u8]) {
        let now = self.now();
        self.framer.feed(stream, now, |framed| {
            let Framed::Record { bytes, terminator } = framed else { return };
            self.protocol.decode(bytes, terminator, &mut |event| match event {
                ProtocolEvent::Input { name, reading, .. } => {
                    self.inputs.push(ReceivedInput { name: name.into(), reading });
                }
                ProtocolEvent::Warning(warning) => self.warnings.push(warning),
                ProtocolEvent::Restarted => self.pacer.restart(now),
                _ => {}
            });
        });
    }

    /// Lets the host write, with every property at `value`. `None` darkens the outputs.
    fn transmit(&mut self, value: Option<f64>) {
        let now = self.now();
        let sink = &mut |event| match event {
            ProtocolEvent::Warning(warning) => self.warnings.push(warning),
            ProtocolEvent::Fault { counter, .. } => self.warnings.push(counter.into()),
            _ => {}
        };
        let live_values = |_: &Property| value;
        let source =
            if value.is_some() { OutputSource::Live(&live_values) } else { OutputSource::Dark };
        let bytes = self.pacer.next_bytes(&mut *self.protocol, source, now, sink).unwrap();
        let length = bytes.len();
        self.to_board.extend(bytes);
        if length > 0 {
            self.pacer.record_write(length, now);
        }
    }

    /// Runs the host and the board, and asserts that nothing would have harmed a real board.
    fn run_with(&mut self, duration: Duration, value_at: impl Fn(f64) -> Option<f64>) {
        let end = self.firmware.now + duration;
        while self.firmware.now < end {
            if let Some(byte) = self.firmware.tick() {
                self.to_host.push(byte);
            }
            let mut has_received = false;
            if self.firmware.now >= self.next_usb_transfer_at {
                self.next_usb_transfer_at = self.firmware.now + self.usb_period;
                self.firmware.incoming.append(&mut self.to_board);
                let bytes = std::mem::take(&mut self.to_host);
                has_received = !bytes.is_empty();
                self.receive(&bytes);
            }
            if has_received || self.now() >= self.pacer.next_write_at() {
                self.transmit(value_at(self.firmware.now.as_secs_f64()));
            }
        }
        assert!(self.firmware.harm.is_empty(), "{:?}", self.firmware.harm);
    }

    /// Runs with every property at the value that `value_at` gives for the time in seconds.
    pub(super) fn run(&mut self, duration: Duration, value_at: impl Fn(f64) -> f64) {
        self.run_with(duration, |time_s| Some(value_at(time_s)));
    }

    /// Runs with the outputs dark, as at the end of a run.
    pub(super) fn run_dark(&mut self, duration: Duration) {
        self.run_with(duration, |_| None);
    }

    /// The readings that the host has received for the input called `name`.
    pub(super) fn readings(&self, name: &str) -> Vec<Reading> {
        self.inputs.iter().filter(|input| input.name == name).map(|input| input.reading).collect()
    }

    /// How many of the commands in the firmware's log start with `prefix`.
    pub(super) fn count_commands(&self, prefix: &str) -> usize {
        self.firmware.log.iter().filter(|command| command.starts_with(prefix)).count()
    }

    /// Where the first stepper's needle really is, in steps.
    pub(super) fn needle(&self) -> i64 {
        self.firmware.steppers[0].needle
    }

    pub(super) fn put_needle_at(&mut self, steps: i64) {
        self.firmware.steppers[0].needle = steps;
    }
}
