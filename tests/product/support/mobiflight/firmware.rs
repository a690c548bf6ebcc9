//! A model of MobiFlight's firmware on a Mega, with the times and habits that 2.5.1 and 3.1.1 show
//! in simavr. It has a clock of its own, so the `io` crate's tests use it too.
//!
//! - It takes bytes at 115,200 baud into a ring of 96, which overflows while a command runs.
//! - It reads no input and moves no motor while a byte waits or a command runs.
//! - It seeks a home switch by itself at the start, and sees the switch only as it closes. It
//!   takes a step before it checks the switch.
//! - It receives while it sets its devices up, and executes those commands after its greeting.
//! - It ignores a target that is the same as the last, which is 0 at the start.
//! - An analog input is the mean of eight samples, which start at 0.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

/// The time that one byte takes on the line, which is also one step of the model's clock.
pub(crate) const TICK: Duration = Duration::from_nanos(86_806);
const RING_BYTES: usize = 95;
const MAX_COMMAND_BYTES: usize = 94;
const QUICK_COMMAND: Duration = Duration::from_micros(300);
const TM1637_DIGIT: Duration = Duration::from_micros(9750);
const MAX7219_DIGIT_PER_CHIP: Duration = Duration::from_micros(320);
const LCD_CHARACTER: Duration = Duration::from_micros(150);
const SHIFT_REGISTER: Duration = Duration::from_micros(250);
const SCAN_PERIOD: Duration = Duration::from_millis(10);
const SCANS_PER_ANALOG_REPORT: u32 = 5;
const STEP_PERIOD: Duration = Duration::from_micros(2600);
/// A gauge's stop is just beyond its home switch, which is closed from 0 down.
const LOWER_STOP: i64 = -40;

/// A stepper that seeks its home switch heads for this count, which is far beyond it.
const SEEK_TARGET: i64 = -100_000;
const ANALOG_SAMPLES: u32 = 8;
/// The firmware's greeting, after the noise that a reset puts on the line.
const GREETING: &[u8] = b"\xff\x00\xf817,OK;\r\n";

/// The numbers that start the commands from a host.
mod command {
    pub(super) const SET_DIGITS: &str = "1";
    pub(super) const SET_PIN: &str = "2";
    pub(super) const SET_STEPPER: &str = "3";
    pub(super) const SET_SERVO: &str = "4";
    pub(super) const GET_INFO: &str = "9";
    pub(super) const GET_DEVICES: &str = "12";
    pub(super) const SET_POWER_SAVING: &str = "18";
    pub(super) const HOME_STEPPER: &str = "21";
    pub(super) const ZERO_STEPPER: &str = "22";
    pub(super) const REPORT_INPUTS: &str = "23";
    pub(super) const SET_LCD: &str = "25";
    pub(super) const SET_BRIGHTNESS: &str = "26";
    pub(super) const SET_SHIFT_REGISTER: &str = "27";
    pub(super) const SET_STEPPER_SPEED: &str = "31";
}

/// The numbers that start the entries in the list of devices.
mod device_type {
    pub(super) const OUTPUT: &str = "3";
    pub(super) const SERVO: &str = "6";
    pub(super) const LCD: &str = "7";
    pub(super) const OLD_STEPPER: &str = "9";
    pub(super) const SHIFT_REGISTER: &str = "10";
    pub(super) const STEPPER: &str = "15";
    pub(super) const SEVEN_SEGMENT: &str = "16";
}

fn is_analog(input: &str) -> bool {
    input.starts_with("28,")
}

fn is_multiplexed(input: &str) -> bool {
    input.starts_with("30,")
}

/// The releases of the firmware whose behaviour differs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Release {
    /// This release leaves analog inputs and multiplexers out when it is asked for its positions.
    V2_2_0,
    /// This release has no keep-alive, and gives no core version.
    V2_4_1,
    /// This release addresses lamps by index, and reports nothing until it has been asked for its
    /// devices.
    #[default]
    V3_1_1,
}

/// A stepper motor that turns a gauge's needle. Its positions are in steps.
#[derive(Clone, Default)]
pub(crate) struct Stepper {
    has_home: bool,
    /// Where the needle really is.
    pub(crate) needle: i64,
    /// Where the firmware takes the needle to be.
    count: i64,
    target_count: i64,
    last_target: i64,
    is_seeking: bool,
    was_switch_closed: bool,
}

/// A contact that changes at a steady rate, whether or not the firmware is scanning its inputs.
struct TogglingContact {
    input: String,
    period: Duration,
    next_at: Duration,
    edges_left: u32,
}

#[derive(Default)]
pub(crate) struct Firmware {
    release: Release,
    serial: &'static str,
    devices: String,
    /// The value of each contact or slider, keyed by the start of the message that reports it.
    pub(crate) inputs: BTreeMap<String, u32>,
    /// The value of each output, keyed by its command and address, such as `2,13`. A display's
    /// value is its text.
    pub(crate) outputs: BTreeMap<String, String>,
    pub(crate) steppers: Vec<Stepper>,
    /// Every command that the board has received.
    pub(crate) log: Vec<String>,
    /// Each command or event that would have harmed a real board.
    pub(crate) harm: Vec<String>,
    pub(crate) now: Duration,
    /// The longest time for which the inputs went unscanned while a contact was toggling.
    pub(crate) longest_blind: Duration,
    /// The bytes that the line has yet to carry to the board.
    pub(crate) incoming: VecDeque<u8>,
    outgoing: VecDeque<u8>,
    /// For how long before its greeting the board already receives. With an LCD that is over a
    /// second.
    pub(crate) setting_up: Duration,
    /// When the board will send its greeting, if it is still starting.
    greets_at: Option<Duration>,
    busy_until: Duration,
    idled_at: Duration,
    scan_at: Duration,
    scans: u32,
    step_at: Duration,
    ring: VecDeque<u8>,
    command: Vec<u8>,
    is_escaped: bool,
    has_listed_devices: bool,
    reported: BTreeMap<String, u32>,
    toggling: Option<TogglingContact>,
    /// The digits of each 7-segment display from the right, each with its point.
    digits: BTreeMap<String, [String; 8]>,
}

impl Stepper {
    fn seek_home(&mut self) {
        if self.has_home && !self.is_seeking {
            self.is_seeking = true;
            self.target_count = SEEK_TARGET;
        }
    }

    fn move_to(&mut self, target: i64) {
        self.is_seeking = false;
        if target != self.last_target {
            self.last_target = target;
            self.target_count = target;
        }
    }

    fn zero(&mut self) {
        self.count = 0;
        self.target_count = 0;
    }

    /// Takes one step towards the target. Returns false if the step was into the stop.
    fn step(&mut self) -> bool {
        let direction = (self.target_count - self.count).signum();
        self.count += direction;
        let is_free = !self.has_home || self.needle + direction >= LOWER_STOP;
        if is_free {
            self.needle += direction;
        }

        let is_switch_closed = self.needle <= 0;
        if self.is_seeking && is_switch_closed && !self.was_switch_closed {
            self.is_seeking = false;
            self.zero();
        }
        self.was_switch_closed = is_switch_closed;
        is_free
    }
}

impl Firmware {
    /// Makes a board that has not yet been reset. `devices` is the list of devices as the firmware
    /// reports it, and `inputs` has the first entries of [`Self::inputs`].
    pub(crate) fn new(
        release: Release,
        serial: &'static str,
        devices: &str,
        inputs: &[(&str, u32)],
    ) -> Self {
        let inputs = inputs.iter().map(|&(input, value)| (input.into(), value)).collect();
        Self { release, serial, devices: devices.into(), inputs, ..Self::default() }
    }

    /// Returns the parameters of each device of these types, in the order of their indexes.
    fn devices_of(&self, types: &[&str]) -> Vec<Vec<u32>> {
        let entries = self.devices.split_terminator(':').filter_map(|entry| entry.split_once('.'));
        let numbers = |rest: &str| rest.split('.').map_while(|field| field.parse().ok()).collect();
        entries.filter(|(kind, _)| types.contains(kind)).map(|(_, rest)| numbers(rest)).collect()
    }

    /// Restarts the firmware, after a time in the bootloader in which it receives nothing. The
    /// needles stay where they are.
    pub(crate) fn reset(&mut self, bootloader: Duration) {
        let steppers = self.devices_of(&[device_type::OLD_STEPPER, device_type::STEPPER]);
        self.steppers.resize(steppers.len(), Stepper::default());
        for (stepper, parameters) in self.steppers.iter_mut().zip(steppers) {
            let home_switch_pin = parameters[4];
            let has_home = home_switch_pin != 0;
            *stepper = Stepper { has_home, needle: stepper.needle, ..Stepper::default() };
            stepper.seek_home();
        }
        self.greets_at = Some(self.now + bootloader + self.setting_up);
        self.has_listed_devices = false;
        self.scans = 0;
        self.reported = self.inputs.clone();
        self.reported.retain(|input, _| !is_analog(input));
        self.ring.clear();
        self.command.clear();
        self.outputs.clear();
        self.digits.clear();
    }

    /// Stops the firmware for a while, as a display's bus that hangs does.
    pub(crate) fn stall(&mut self, length: Duration) {
        self.busy_until = self.now + length;
    }

    /// Toggles a contact `edges` times, once in each `period`.
    pub(crate) fn work(&mut self, input: &str, period: Duration, edges: u32) {
        let next_at = self.now + period;
        self.toggling =
            Some(TogglingContact { input: input.into(), period, next_at, edges_left: edges });
    }

    /// Returns whether the contact that was given to [`Self::work`] is still toggling.
    pub(crate) fn is_worked(&self) -> bool {
        self.toggling.is_some()
    }

    fn send(&mut self, message: &str) {
        self.outgoing.extend(format!("{message};\r\n").bytes());
    }

    /// Reports an input's value now, if the firmware is ready to report inputs.
    pub(crate) fn report(&mut self, input: &str, value: u32) {
        if self.greets_at.is_none() && (self.has_listed_devices || self.release != Release::V3_1_1)
        {
            self.send(&format!("{input},{value}"));
        }
        self.reported.insert(input.into(), value);
    }

    fn reading(&self, input: &str) -> u32 {
        let value = self.inputs[input];
        if is_analog(input) {
            value * self.scans.min(ANALOG_SAMPLES) / ANALOG_SAMPLES
        } else {
            value
        }
    }

    fn report_positions(&mut self) {
        for input in self.inputs.clone().into_keys() {
            let is_left_out = is_analog(&input) || is_multiplexed(&input);
            if self.release != Release::V2_2_0 || !is_left_out {
                self.report(&input, self.reading(&input));
            }
        }
        if self.release == Release::V3_1_1 {
            self.send("34");
        }
    }

    /// Writes the digits of a 7-segment display that `mask` selects. Returns the time that this
    /// takes, or `None` if a field of the command is invalid.
    fn write_digits(
        &mut self,
        index: &str,
        chip: &str,
        text: &str,
        points: &str,
        mask: &str,
    ) -> Option<Duration> {
        let display = self.device(device_type::SEVEN_SEGMENT, index)?;
        let is_max7219 = display[0] == 0;
        let chip_count = display[5];
        if chip.parse::<u32>().ok()? >= chip_count {
            return None;
        }
        let points: u8 = points.parse().ok()?;
        let mask: u8 = mask.parse().ok()?;

        let address = format!("1,{index},{chip}");
        let digits = self.digits.entry(address.clone()).or_default();
        let mut characters = text.chars();
        for digit in (0..8).rev().filter(|digit| mask >> digit & 1 == 1) {
            let point = if points >> digit & 1 == 1 { "." } else { "" };
            digits[digit] = format!("{}{point}", characters.next()?);
        }
        let shown: String = digits.iter().rev().map(String::as_str).collect();
        self.outputs.insert(address, shown.trim_start().into());

        let digit_time =
            if is_max7219 { MAX7219_DIGIT_PER_CHIP * chip_count } else { TM1637_DIGIT };
        Some(digit_time * mask.count_ones())
    }

    fn stepper(&mut self, index: &str) -> Option<&mut Stepper> {
        self.steppers.get_mut(index.parse::<usize>().ok()?)
    }

    /// Returns the parameters of the device that has `index` among those of its type.
    fn device(&self, kind: &str, index: &str) -> Option<Vec<u32>> {
        self.devices_of(&[kind]).into_iter().nth(index.parse().ok()?)
    }

    /// Executes a command. Returns the time for which that keeps the board busy, or `None` if no
    /// host should send the command.
    fn execute(&mut self, text: &str) -> Option<Duration> {
        let fields: Vec<_> = text.split(',').collect();
        let mut busy = Duration::ZERO;
        // Each `?` on a device's look-up refuses a command for a device that the board lacks.
        match fields[..] {
            [command::GET_INFO] => {
                let version = match self.release {
                    Release::V2_2_0 => "2.2.0",
                    Release::V2_4_1 => "2.4.1",
                    Release::V3_1_1 => "3.1.1,3.1.1",
                };
                self.send(&format!("10,MobiFlight Mega,Panel,{},{version}", self.serial));
            }
            [command::GET_DEVICES] => {
                self.has_listed_devices = true;
                self.send(&format!("10,{}", self.devices));
                busy = TICK * self.devices.len() as u32;
            }
            [command::REPORT_INPUTS] => self.report_positions(),
            [command::SET_POWER_SAVING, "0"] if self.release != Release::V3_1_1 => {
                self.send("5,n/a")
            }
            [command::SET_POWER_SAVING, "0"] => {}
            [command::SET_DIGITS, index, chip, digits, points, mask] => {
                busy = self.write_digits(index, chip, digits, points, mask)?;
            }
            [command::SET_BRIGHTNESS, index, _, _] => {
                self.device(device_type::SEVEN_SEGMENT, index)?;
            }
            [command::SET_PIN, index, _] if self.release == Release::V3_1_1 => {
                self.device(device_type::OUTPUT, index)?;
            }
            [command::SET_PIN, pin, _] => {
                self.devices.find(&format!(":{}.{pin}.", device_type::OUTPUT))?;
            }
            [command::SET_SERVO, index, _] => {
                self.device(device_type::SERVO, index)?;
            }
            [command::SET_STEPPER, index, target] => {
                self.stepper(index)?.move_to(target.parse().ok()?)
            }
            [command::HOME_STEPPER, index] => self.stepper(index)?.seek_home(),
            [command::ZERO_STEPPER, index] => self.stepper(index)?.zero(),
            [command::SET_STEPPER_SPEED, index, _, _] => {
                self.stepper(index)?;
            }
            [command::SET_LCD, index, ..] => {
                let lcd = self.device(device_type::LCD, index)?;
                let columns = lcd[1];
                let rows = lcd[2];
                busy = LCD_CHARACTER * columns * rows;
            }
            [command::SET_SHIFT_REGISTER, index, _, "0" | "1"] => {
                let chip_count = self.device(device_type::SHIFT_REGISTER, index)?[3];
                busy = SHIFT_REGISTER * chip_count;
            }
            _ => return None,
        }

        let address_fields = match fields[0] {
            command::SET_PIN | command::SET_STEPPER | command::SET_SERVO | command::SET_LCD => 2,
            command::SET_SHIFT_REGISTER => 3,
            _ => return Some(busy),
        };
        let (address, value) = fields.split_at(address_fields);
        self.outputs.insert(address.join(","), value.join(","));
        Some(busy)
    }

    /// Takes bytes from the ring until a command is whole, and begins that command. Returns false
    /// if the ring ran empty first.
    fn begin_command(&mut self) -> bool {
        while let Some(byte) = self.ring.pop_front() {
            match (byte, std::mem::take(&mut self.is_escaped)) {
                (b'/', false) => self.is_escaped = true,
                (b';', false) => {
                    let command: String = self.command.drain(..).map(char::from).collect();
                    match self.execute(&command) {
                        Some(busy) if command.len() <= MAX_COMMAND_BYTES => {
                            self.busy_until = self.now + QUICK_COMMAND + busy
                        }
                        _ => self.harm.push(command.clone()),
                    }
                    self.log.push(command);
                    return true;
                }
                _ => self.command.push(byte),
            }
        }
        false
    }

    fn scan_inputs(&mut self) {
        self.scans += 1;
        for input in self.inputs.clone().into_keys() {
            let is_due = !is_analog(&input) || self.scans.is_multiple_of(SCANS_PER_ANALOG_REPORT);
            let reading = self.reading(&input);
            if is_due && self.reported.get(&input).copied().unwrap_or(0) != reading {
                self.report(&input, reading);
            }
        }
    }

    /// Does what the firmware's main loop does when no byte waits: scans inputs and steps motors.
    fn idle(&mut self) {
        if self.is_worked() {
            self.longest_blind = self.longest_blind.max(self.now - self.idled_at);
        }
        self.idled_at = self.now;
        if self.now >= self.scan_at {
            self.scan_at = self.now + SCAN_PERIOD;
            self.scan_inputs();
        }
        if self.now >= self.step_at {
            self.step_at = self.now + STEP_PERIOD;
            let mut has_hit_stop = false;
            for stepper in &mut self.steppers {
                has_hit_stop |= !stepper.step();
            }
            if has_hit_stop {
                self.harm.push("a step into the stop".into());
            }
        }
    }

    fn toggle_contact_if_due(&mut self) {
        let Some(contact) = &mut self.toggling else { return };
        if self.now < contact.next_at {
            return;
        }
        if contact.edges_left == 0 {
            self.toggling = None;
            return;
        }
        contact.next_at += contact.period;
        contact.edges_left -= 1;
        if let Some(value) = self.inputs.get_mut(&contact.input) {
            *value ^= 1;
        }
    }

    /// Runs for one [`TICK`], and returns the byte that the board has sent meanwhile.
    pub(crate) fn tick(&mut self) -> Option<u8> {
        self.now += TICK;
        self.toggle_contact_if_due();
        let received = self.incoming.pop_front();
        if self.greets_at.is_some_and(|at| at <= self.now) {
            self.greets_at = None;
            self.outgoing.extend(GREETING);
        }
        let is_receiving = self.greets_at.is_none_or(|at| at <= self.now + self.setting_up);
        if is_receiving && let Some(byte) = received {
            if self.ring.len() == RING_BYTES {
                self.harm.push("an overflow".into());
            } else {
                self.ring.push_back(byte);
            }
        }
        let is_free = self.greets_at.is_none() && self.now >= self.busy_until;
        if is_free && !self.begin_command() {
            self.idle();
        }
        self.outgoing.pop_front()
    }
}
