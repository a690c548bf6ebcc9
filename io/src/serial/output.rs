//! Works out what one of a board's outputs shows, whatever the protocol.

use ironbird_world::config::KeyError;
use ironbird_world::number_format::{default_decimals, fixed, full_turn, north_as_zero};
use ironbird_world::property::{Directory, Kind, Property};
use ironbird_world::template::{ReadValue, Template};

use super::output_keys::OutputKeys;
use crate::mapping::{Amount, interpolate, unit_factor};

/// Estimates of the line's load assume that a lamp changes no more often than this.
const MAX_LAMP_RATE_HZ: f64 = 5.0;
/// The value that estimates of the line's load assume for a property that has no limits.
const TYPICAL_UNLIMITED_VALUE: f64 = 100.0;
/// What a lamp test shows on a numeric output that has no limits. An 8 lights every segment.
const LAMP_TEST_NUMBER: f64 = 88.0;
/// How many 8s a lamp test shows on a text output.
const LAMP_TEST_CHARACTERS: usize = 16;

/// Where a board's outputs take their values from.
#[derive(Clone, Copy)]
pub(super) enum OutputSource<'a> {
    /// The outputs show the simulation's properties.
    Live(ReadValue<'a>),
    /// The output with this index is lit, and all others are dark.
    LampTest { lit_output: usize },
    /// Every output is dark or at rest.
    Dark,
}

/// What one output is to show.
#[derive(Debug, PartialEq)]
pub(super) enum OutputValue {
    Number(f64),
    /// The rows of a text.
    Text(Vec<String>),
    /// The output is being tested: a lamp is on, and a gauge is at full scale.
    Lit,
    /// The output is off: a lamp is dark, and a gauge is at rest.
    Dark,
}

/// The numbers at the two ends of an output's range.
#[derive(Clone, Copy)]
pub(super) struct OutputRange {
    pub(super) low: f64,
    pub(super) high: f64,
}

#[derive(Clone, Debug)]
enum Content {
    /// One property. `unit_factor` of its units make one of the board's.
    Property { property: Box<Property>, unit_factor: f64 },
    /// A template for each row of a text.
    Text(Vec<Template>),
}

/// The checked mapping of one output.
#[derive(Clone, Debug)]
pub(super) struct Output {
    content: Content,
    /// The circuit without which the output is dark.
    power: Option<Box<Property>>,
    pub(super) keys: OutputKeys,
}

/// An entry of a section's `outputs` table.
pub(super) struct NamedOutput {
    pub(super) name: String,
    pub(super) output: Output,
}

/// A value that takes about as many bytes as the property's values usually do.
pub(super) fn typical_value(property: &Property) -> Option<f64> {
    Some(if property.info.has_ends() { property.info.max } else { TYPICAL_UNLIMITED_VALUE })
}

/// Parses a `text` key, which is one row or a list of rows.
fn parse_rows(text: &toml::Value, directory: &Directory) -> Result<Vec<Template>, String> {
    let rows = text.as_array().map_or(std::slice::from_ref(text), Vec::as_slice);
    let mut templates = Vec::new();
    for row in rows {
        let row = row.as_str().ok_or("it must be a string, or a list of rows")?;
        templates.push(Template::new(row, directory)?);
    }
    Ok(templates)
}

impl OutputSource<'_> {
    /// The value of the output at `index`. `output` is its mapping, if it has one.
    pub(super) fn value_of(self, index: usize, output: Option<&Output>) -> OutputValue {
        match self {
            Self::Live(read_value) => {
                output.and_then(|output| output.evaluate(read_value)).unwrap_or(OutputValue::Dark)
            }
            Self::LampTest { lit_output } if lit_output == index => OutputValue::Lit,
            Self::LampTest { .. } | Self::Dark => OutputValue::Dark,
        }
    }
}

impl Output {
    pub(super) fn new(keys: &OutputKeys, directory: &Directory) -> Result<Self, KeyError> {
        keys.check()?;
        let content = match (&keys.from, &keys.text) {
            (Some(path), None) => {
                let property = directory.find(path).map_err(|error| KeyError::at("from", error))?;
                let unit_factor = unit_factor(keys.unit.as_deref(), property.info.unit.as_str())?;
                Content::Property { property: Box::new(property.clone()), unit_factor }
            }
            (None, Some(text)) => {
                let rows =
                    parse_rows(text, directory).map_err(|error| KeyError::at("text", error))?;
                Content::Text(rows)
            }
            _ => {
                let message = "this table needs the key `from` or `text`, and not both";
                return Err(KeyError::here(message));
            }
        };
        let mut power = None;
        if let Some(path) = &keys.power {
            let circuit = directory.find(path).map_err(|error| KeyError::at("power", error))?;
            power = Some(Box::new(circuit.clone()));
        }
        Ok(Self { content, power, keys: keys.clone() })
    }

    /// An output that shows a property as it is. `unit_factor` of its units make one of the
    /// board's.
    pub(super) fn of_property(property: &Property, unit_factor: f64) -> Self {
        Self {
            content: Content::Property { property: Box::new(property.clone()), unit_factor },
            power: None,
            keys: OutputKeys::default(),
        }
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self.content, Content::Text(_))
    }

    /// Looks `value` up on the gauge's `scale`, if there is one.
    fn apply_scale(&self, value: f64) -> f64 {
        let scale = &self.keys.scale;
        let [[first, _], .., [last, _]] = scale[..] else { return value };
        if self.keys.wrap {
            return interpolate(scale, first + (value - first).rem_euclid(last - first));
        }
        interpolate(scale, value)
    }

    /// The output's live value. It is `None` if the property has no finite value.
    fn evaluate(&self, read_value: ReadValue<'_>) -> Option<OutputValue> {
        if let Some(circuit) = &self.power
            && read_value(circuit)? == 0.0
        {
            return Some(OutputValue::Dark);
        }
        let mut value = match &self.content {
            Content::Property { property, unit_factor } => read_value(property)? / unit_factor,
            Content::Text(rows) => {
                return Some(OutputValue::Text(
                    rows.iter().map(|row| row.render(read_value)).collect(),
                ));
            }
        };
        if self.keys.has_threshold() {
            value = self.keys.is_within_thresholds(value).into();
        }
        let scaled = self.apply_scale(value);
        scaled.is_finite().then_some(OutputValue::Number(scaled))
    }

    /// The range of an output that has no `scale`, if that range is known.
    pub(super) fn unscaled_range(&self) -> Option<OutputRange> {
        if !self.keys.scale.is_empty() {
            return None;
        }
        if self.keys.has_threshold() {
            return Some(OutputRange { low: 0.0, high: 1.0 });
        }
        let Content::Property { property, unit_factor } = &self.content else { return None };
        let info = &property.info;
        if info.has_ends() {
            return Some(OutputRange { low: info.min / unit_factor, high: info.max / unit_factor });
        }
        // A property with no unit is a fraction, such as the extension of the gear.
        let is_fraction = info.unit.as_str().is_empty();
        is_fraction.then_some(OutputRange { low: 0.0, high: 1.0 / unit_factor })
    }

    /// The lowest and the highest output of the `scale`, if there is one.
    pub(super) fn scale_range(&self) -> Option<OutputRange> {
        let outputs = self.keys.scale.iter().map(|&[_, output]| output);
        Some(OutputRange {
            low: outputs.clone().reduce(f64::min)?,
            high: outputs.reduce(f64::max)?,
        })
    }

    /// How much the output grows in one turn, if its dial goes all the way round.
    pub(super) fn full_turn(&self) -> Option<f64> {
        let [[_, first], .., [_, last]] = self.keys.scale[..] else { return None };
        let turn = last - first;
        (self.keys.wrap && turn.is_normal()).then_some(turn.abs())
    }

    /// The number that a lamp test shows, which is the output's full scale.
    fn lamp_test_number(&self) -> f64 {
        match self.keys.scale[..] {
            // A whole turn would look like no move at all, so a dial that wraps turns a quarter.
            [[_, first], .., [_, last]] if self.keys.wrap => first + (last - first) / 4.0,
            [.., [_, last]] => last,
            [] => self.unscaled_range().map_or(LAMP_TEST_NUMBER, |range| range.low.max(range.high)),
        }
    }

    /// The number at which a gauge rests while the output is dark.
    fn rest_number(&self) -> f64 {
        match self.keys.off {
            Some(Amount(off)) => off,
            None if self.keys.scale.is_empty() => 0.0,
            None => interpolate(&self.keys.scale, 0.0),
        }
    }

    /// Converts `value` for a device that takes a number.
    pub(super) fn to_number(&self, value: &OutputValue) -> f64 {
        match value {
            OutputValue::Number(number) => *number,
            OutputValue::Lit => self.lamp_test_number(),
            OutputValue::Text(_) | OutputValue::Dark => self.rest_number(),
        }
    }

    fn decimals(&self) -> u8 {
        let default = match &self.content {
            Content::Property { property, .. } if !self.keys.has_threshold() => {
                default_decimals(property)
            }
            _ => 0,
        };
        self.keys.decimals.unwrap_or(default)
    }

    /// Formats a number. A heading that rounds up to a full turn is shown as 0.
    fn format_number(&self, mut number: f64, decimals: u8) -> String {
        if let Content::Property { property, unit_factor } = &self.content
            && self.keys.scale.is_empty()
            && let Some(turn) = full_turn(property, *unit_factor)
        {
            number = north_as_zero(number, turn, decimals);
        }
        fixed(number, decimals)
    }

    /// Formats a number for a display of so many `digits`. Decimals that the rig file did not ask
    /// for are dropped to make room, and a number that is still too long is shown as dashes.
    pub(super) fn format_to_width(&self, number: f64, digits: usize) -> String {
        let min_decimals = self.keys.decimals.unwrap_or(0);
        for decimals in (min_decimals..=self.decimals()).rev() {
            let text = self.format_number(number, decimals);
            if text.replace('.', "").len() <= digits {
                return text;
            }
        }
        "-".repeat(digits)
    }

    /// Converts `value` for a device that takes rows of text.
    pub(super) fn to_rows(&self, value: OutputValue) -> Vec<String> {
        match value {
            OutputValue::Text(rows) => rows,
            _ if !self.is_text() => {
                vec![self.format_number(self.to_number(&value), self.decimals())]
            }
            OutputValue::Lit => vec!["8".repeat(LAMP_TEST_CHARACTERS)],
            OutputValue::Number(_) | OutputValue::Dark => Vec::new(),
        }
    }

    /// How often the output may change, when it is evaluated `rate_hz` times a second.
    pub(super) fn change_rate_hz(&self, rate_hz: f64) -> f64 {
        let changes_rarely = match &self.content {
            Content::Property { property, .. } => {
                property.info.kind() == Kind::Bool || self.keys.has_threshold()
            }
            Content::Text(rows) => rows.iter().all(Template::is_constant),
        };
        if changes_rarely { rate_hz.min(MAX_LAMP_RATE_HZ) } else { rate_hz }
    }

    /// The text for a typical value, from which the load on the line is estimated.
    pub(super) fn typical_rows(&self) -> Vec<String> {
        self.to_rows(self.evaluate(&typical_value).unwrap_or(OutputValue::Dark))
    }
}
