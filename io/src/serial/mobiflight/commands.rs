//! The commands that work a board's outputs. None of them touches its stored set-up.

use std::time::{Duration, Instant};

use super::devices::Part;
use crate::serial::output::{Output, Shown};
use crate::serial::protocol::Message;

/// Before the `;`. The firmware takes 94, and would run the tail of a longer one as a command.
const LONGEST: usize = 90;
/// Estimates of the time in which the firmware does not read: an I2C LCD's for each character,
/// and a 7-segment driver's.
const LCD_CHARACTER: Duration = Duration::from_micros(250);
const DIGITS: Duration = Duration::from_millis(1);
/// The board does not say when a stepper has found its home switch. This is a turn of 2,048 steps
/// at the firmware's own speed, and a little more.
const HOMING_S: f64 = 6.0;

/// How the firmware is told which lamp is meant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Addressing {
    Pin,
    Index,
    /// A guess could write outside the firmware's table.
    Unknown,
}

/// One of the board's outputs.
pub(super) struct Actuator {
    pub(super) name: String,
    pub(super) part: Part,
    pub(super) output: Option<Output>,
    /// One with no mapping is left alone until a lamp test lights it.
    touched: bool,
    homed_at: Option<Instant>,
    /// A stepper's last target.
    steps: f64,
}

/// The most characters of an LCD that one command holds.
pub(super) fn lcd_room(index: usize) -> usize {
    LONGEST - format!("25,{index},").len()
}

/// Rows end to end. Where escapes would make it too long, a like character stands in.
fn lcd(index: usize, [columns, rows]: [usize; 2], text: &[String]) -> Vec<u8> {
    let row = |number: usize| {
        let characters = text.get(number).into_iter().flat_map(|row| row.chars());
        characters.chain(std::iter::repeat(' ')).take(columns)
    };
    let characters: Vec<_> = (0..rows).flat_map(row).take(lcd_room(index)).collect();
    let (mut spare, mut bytes) =
        (lcd_room(index) - characters.len(), format!("25,{index},").into_bytes());
    for character in characters {
        match character {
            ',' | ';' | '/' if spare > 0 => {
                spare -= 1;
                bytes.extend([b'/', character as u8]);
            }
            ',' => bytes.push(b'.'),
            ';' => bytes.push(b':'),
            '/' => bytes.push(b'|'),
            // Where the HD44780's usual character set has it.
            '°' => bytes.push(0xdf),
            ' '..='~' => bytes.push(character as u8),
            _ => bytes.push(b'?'),
        }
    }
    bytes.push(b';');
    bytes
}

/// The characters, and the bits of their points and of their digits. This command knows no escape.
fn seven_segment(text: &str, digits: usize) -> String {
    let mut cells: Vec<(char, bool)> = Vec::new();
    for character in text.chars() {
        match (character, cells.last_mut()) {
            ('.' | ',' | ':', Some((_, point @ false))) => *point = true,
            ('.' | ',' | ':', _) => cells.push((' ', true)),
            (_, _) if character.is_ascii_alphanumeric() || "-_".contains(character) => {
                cells.push((character, false))
            }
            _ => cells.push((' ', false)),
        }
    }
    if cells.len() > digits {
        cells = vec![('-', false); digits];
    }
    let points = cells.iter().fold(0, |bits, cell| bits << 1 | u32::from(cell.1));
    let characters: String = cells.iter().map(|cell| cell.0).collect();
    format!("{characters:>digits$},{points},{}", (1 << digits) - 1)
}

impl Actuator {
    pub(super) fn new(name: String, part: Part, output: Option<Output>) -> Self {
        Self { name, part, touched: output.is_some(), output, homed_at: None, steps: 0.0 }
    }

    /// What it needs once after the board has started.
    pub(super) fn prepare(&mut self, now: Instant) -> Vec<String> {
        let Some(Output { keys, .. }) = &self.output else { return Vec::new() };
        let mut commands = Vec::new();
        match self.part {
            Part::Stepper { index, has_home } => {
                if keys.speed.or(keys.acceleration).is_some() {
                    let (speed, acceleration) =
                        (keys.speed.unwrap_or(400), keys.acceleration.unwrap_or(800));
                    commands.push(format!("31,{index},{speed},{acceleration};"));
                }
                let homing = Duration::from_secs_f64(keys.home_s.unwrap_or(HOMING_S));
                if has_home && !homing.is_zero() {
                    commands.push(format!("21,{index};"));
                    self.homed_at = Some(now + homing);
                }
            }
            Part::Digits { index, chip, .. } => {
                commands.extend(keys.brightness.map(|level| format!("26,{index},{chip},{level};")));
            }
            _ => {}
        }
        commands
    }

    /// From 0 to `full`. With no `scale`, the property's range covers that.
    fn level(&self, shown: &Shown, full: f64) -> u8 {
        let level = match (&self.output, shown) {
            (Some(output), _) => {
                let number = output.number(shown);
                output.ends().map_or(number, |[low, high]| full * (number - low) / (high - low))
            }
            (None, Shown::Lit) => full,
            (None, _) => 0.0,
        };
        level.clamp(0.0, full).round() as u8
    }

    /// A lamp is dark whatever its `scale` makes of 0, and a lamp test takes it to the other end.
    fn lamp(&self, shown: &Shown, full: f64) -> u8 {
        let off = self.output.as_ref().and_then(|output| output.keys.off);
        let dark = off.map_or(0, |_| self.level(&Shown::Dark, full));
        match shown {
            Shown::Dark => dark,
            Shown::Lit if f64::from(dark) > full / 2.0 => 0,
            Shown::Lit => full as u8,
            _ => self.level(shown, full),
        }
    }

    fn rows(&self, shown: Shown, lit: impl FnOnce() -> Vec<String>) -> Vec<String> {
        match (&self.output, shown) {
            (_, Shown::Lit) => lit(),
            (None, _) | (_, Shown::Dark) => Vec::new(),
            (Some(output), shown) => output.rows(shown),
        }
    }

    pub(super) fn encode(
        &mut self,
        shown: Shown,
        addressing: Addressing,
        now: Instant,
    ) -> Option<Message> {
        self.touched |= shown == Shown::Lit;
        let message = match self.part {
            Part::Lamp { index, pin } => {
                let address = match addressing {
                    Addressing::Pin => pin.into(),
                    Addressing::Index => index,
                    Addressing::Unknown => return None,
                };
                format!("2,{address},{};", self.lamp(&shown, 255.0)).into()
            }
            Part::Bit { index, bit } => {
                format!("27,{index},{bit},{};", self.lamp(&shown, 1.0)).into()
            }
            // Nobody knows where the stops of a motor with no mapping are.
            Part::Servo { index } => self
                .output
                .as_ref()
                .map(|_| format!("4,{index},{};", self.level(&shown, 180.0)))?
                .into(),
            Part::Stepper { index, has_home } => {
                // A target would cancel the search for the home switch.
                let output =
                    self.output.as_ref().filter(|_| self.homed_at.is_none_or(|at| now >= at))?;
                // With no home switch, where it is left is its zero the next time.
                let is_parked = shown == Shown::Dark && !has_home && output.keys.off.is_none();
                let target = if is_parked { 0.0 } else { output.number(&shown) };
                let turns =
                    output.turn().map_or(0.0, |turn| ((self.steps - target) / turn).round() * turn);
                self.steps = target + turns;
                format!("3,{index},{};", self.steps.round() as i32).into()
            }
            Part::Digits { index, chip, digits } => {
                let wired = self.output.as_ref().and_then(|output| output.keys.digits);
                let digits = usize::from(wired.unwrap_or(digits).min(digits));
                let text = match (&self.output, shown) {
                    (Some(output), Shown::Number(number)) => output.within(number, digits),
                    (_, shown) => self.rows(shown, || vec!["8.".repeat(digits)]).concat(),
                };
                Message {
                    bytes: format!("1,{index},{chip},{};", seven_segment(&text, digits)).into(),
                    busy: DIGITS,
                }
            }
            Part::Lcd { index, columns, rows } => {
                let text = self.rows(shown, || vec!["8".repeat(columns); rows]);
                let bytes = lcd(index, [columns.max(1), rows.max(1)], &text);
                Message { busy: LCD_CHARACTER * bytes.len() as u32, bytes }
            }
        };
        self.touched.then_some(message)
    }
}

#[cfg(test)]
mod tests {
    use ironbird_world::config::parse_text;

    use super::*;

    #[test]
    fn points_are_bits_and_a_number_too_long_is_dashes() {
        assert_eq!(seven_segment("118.25", 5), "11825,4,31");
        assert_eq!(seven_segment("-.5;/", 6), "  -5  ,8,63");
        assert_eq!(seven_segment("12345", 4), "----,0,15");
    }

    #[test]
    fn outputs_rest_dark_or_at_their_zero_and_digits_give_up_decimals_to_fit() {
        let said = |part, keys: &str, shown| {
            let keys = parse_text(&format!("from = 'ownship.controls.throttle'\n{keys}"));
            let output =
                Output::new(&keys.unwrap(), &crate::target::test_wiring().directory).unwrap();
            let mut actuator = Actuator::new("it".into(), part, Some(output));
            let message = actuator.encode(shown, Addressing::Pin, Instant::now()).unwrap();
            String::from_utf8(message.bytes).unwrap()
        };
        let (lamp, falling) = (Part::Lamp { index: 0, pin: 5 }, "scale = [[0, 255], [1, 0]]");
        assert_eq!(said(lamp, falling, Shown::Dark), "2,5,0;");
        assert_eq!(said(lamp, falling, Shown::Lit), "2,5,255;");
        assert_eq!(said(lamp, &format!("{falling}\noff = 255"), Shown::Lit), "2,5,0;");
        let stepper = Part::Stepper { index: 0, has_home: false };
        assert_eq!(said(stepper, "scale = [[-1, 0], [1, 900]]", Shown::Dark), "3,0,0;");
        let digits = Part::Digits { index: 0, chip: 0, digits: 4 };
        assert_eq!(said(digits, "", Shown::Number(999.96)), "1,0,0,1000,0,15;");
        assert_eq!(said(digits, "decimals = 2", Shown::Number(999.96)), "1,0,0,----,0,15;");
    }

    #[test]
    fn lcd_text_is_escaped_padded_and_never_overflows_the_firmware() {
        assert_eq!(
            lcd(0, [5, 2], &["a,;/é and more".into(), "9°".into()]),
            b"25,0,a/,/;//?9\xdf   ;"
        );
        let full = lcd(10, [20, 4], &vec![";".repeat(20); 4]);
        assert_eq!(full, format!("25,10,{}{};", "/;".repeat(4), ":".repeat(76)).as_bytes());
    }
}
