//! Text with values in it, such as `ALT {ownship.altitude_msl_m ft 5.0}`.

use crate::number_format::{
    DEFAULT_DECIMALS, NumberFormat, Padding, default_decimals, full_turn, north_as_zero,
};
use crate::property::{Directory, Property};
use crate::shown_value::{ShownValue, StoredValue};
use crate::store::Datum;
use crate::units;

/// A rendered text is cut off after this many characters.
const MAX_CHARACTERS: usize = 200;
/// A template may be longer than its result, because paths are longer than values.
const MAX_TEMPLATE_BYTES: usize = 10 * MAX_CHARACTERS;
const MAX_WIDTH: u8 = 40;
const MAX_DECIMALS: u8 = 9;

/// A function that reads a property's value in the newest frame.
pub type ReadValue<'a> = &'a dyn Fn(&Property) -> Option<f64>;

/// A function that reads a value of the store.
pub type ReadStored<'a> = &'a dyn Fn(&StoredValue) -> Option<Datum>;

/// A parsed text, whose placeholders have been resolved to properties.
#[derive(Clone, Debug)]
pub struct Template {
    segments: Vec<Segment>,
}

/// A stretch of literal text, and the placeholder that follows it, if one does.
#[derive(Clone, Debug)]
struct Segment {
    literal: String,
    placeholder: Option<Placeholder>,
}

/// What stands between a pair of braces: a value, and how to show it.
#[derive(Clone, Debug)]
struct Placeholder {
    source: ShownValue,
    /// How many of the value's own unit make one of the unit that is shown.
    unit_factor: f64,
    /// Without this, the format follows from the kind of value.
    format: Option<NumberFormat>,
}

impl Template {
    /// Parses `text`, in which `{{` stands for `{`. It may show only properties.
    pub fn new(text: &str, directory: &Directory) -> Result<Self, String> {
        let template = Self::with_stored_values(text, directory)?;
        let mut placeholders = template.segments.iter().flat_map(|segment| &segment.placeholder);
        if placeholders.any(|placeholder| matches!(placeholder.source, ShownValue::Stored(_))) {
            return Err(
                "this text can show only properties, and no attributes or extended data".into()
            );
        }
        Ok(template)
    }

    /// Parses a text that may show attributes and extended data too.
    pub fn with_stored_values(text: &str, directory: &Directory) -> Result<Self, String> {
        if text.len() > MAX_TEMPLATE_BYTES {
            return Err(format!("a text can show {MAX_CHARACTERS} characters"));
        }
        let mut segments = Vec::new();
        let mut unparsed = text;
        while let Some((literal, after_brace)) = unparsed.split_once('{') {
            if let Some(rest) = after_brace.strip_prefix('{') {
                segments.push(Segment { literal: format!("{literal}{{"), placeholder: None });
                unparsed = rest;
                continue;
            }
            let (inside, rest) =
                after_brace.split_once('}').ok_or("a `{` is not closed; `{{` shows one")?;
            let placeholder = Placeholder::parse(inside, directory)?;
            segments.push(Segment { literal: literal.into(), placeholder: Some(placeholder) });
            unparsed = rest;
        }
        segments.push(Segment { literal: unparsed.into(), placeholder: None });
        Ok(Self { segments })
    }

    /// Fills in the values. The result is one line, of at most 200 characters.
    pub fn render(&self, read_value: ReadValue<'_>) -> String {
        self.render_with_stored_values(read_value, &|_| None)
    }

    /// Fills in the values of a text that may show attributes and extended data too.
    pub fn render_with_stored_values(
        &self,
        read_value: ReadValue<'_>,
        read_stored: ReadStored<'_>,
    ) -> String {
        let mut text = String::new();
        for segment in &self.segments {
            text += &segment.literal;
            if let Some(placeholder) = &segment.placeholder {
                text += &placeholder.render(read_value, read_stored);
            }
        }
        text.chars().take(MAX_CHARACTERS).map(|c| if c.is_control() { ' ' } else { c }).collect()
    }

    /// Whether the template has no placeholders, and so always renders the same text.
    pub fn is_constant(&self) -> bool {
        self.segments.iter().all(|segment| segment.placeholder.is_none())
    }
}

impl Placeholder {
    /// Parses a path, which may be followed by a unit, a format or both.
    fn parse(text: &str, directory: &Directory) -> Result<Self, String> {
        let mut path = text.trim();
        let mut unit = None;
        let mut format_text = None;
        // Words are taken from the end, because an entity's name may have spaces.
        while let Some((before, word)) = path.rsplit_once(' ')
            && !word.contains(".data.")
            && directory.find(path).is_err()
        {
            let is_format = word.starts_with(|c: char| c.is_ascii_digit() || c == '.');
            let option = if is_format { &mut format_text } else { &mut unit };
            if option.is_some() {
                break;
            }
            *option = Some(word);
            path = before.trim_end();
        }

        let source = ShownValue::find(path, directory)?;
        let unit_factor = match unit {
            Some(unit) => units::factor(unit, source.unit())?,
            None => 1.0,
        };
        let parse = |text| parse_format(text).ok_or_else(|| malformed_format_message(text));
        Ok(Self { source, unit_factor, format: format_text.map(parse).transpose()? })
    }

    /// Formats the value. Dashes stand for one that does not exist, or that is wider than its width
    /// and so would push the rest of the text along.
    fn render(&self, read_value: ReadValue<'_>, read_stored: ReadStored<'_>) -> String {
        let text = match &self.source {
            ShownValue::Property(property) => {
                read_value(property).map(|value| self.format_property(property, value))
            }
            ShownValue::Stored(stored) => {
                read_stored(stored).map(|datum| self.format_stored(&datum))
            }
        };
        let width = self.width();
        match text {
            Some(text) if width == 0 || text.chars().count() <= width => text,
            _ => "-".repeat(width.max(1)),
        }
    }

    fn width(&self) -> usize {
        self.format.map_or(0, |format| format.width)
    }

    fn format_or_default(&self, decimals: u8) -> NumberFormat {
        self.format.unwrap_or(NumberFormat { width: 0, decimals, padding: Padding::Spaces })
    }

    fn format_property(&self, property: &Property, value: f64) -> String {
        let format = self.format_or_default(default_decimals(property));
        let mut shown = value / self.unit_factor;
        if let Some(full_turn) = full_turn(property, self.unit_factor) {
            shown = north_as_zero(shown, full_turn, format.decimals);
        }
        format.format(shown)
    }

    /// What is not a number is shown as text, and is cut or padded to the width.
    fn format_stored(&self, datum: &Datum) -> String {
        if let Some(number) = datum.to_number() {
            let is_whole = datum.get::<i64>().is_some() || datum.get::<bool>().is_some();
            let decimals = if is_whole { 0 } else { DEFAULT_DECIMALS };
            return self.format_or_default(decimals).format(number / self.unit_factor);
        }
        let text = datum.get::<String>().unwrap_or_else(|| datum.to_json().to_string());
        match self.width() {
            0 => text,
            width => format!("{text:width$.width$}"),
        }
    }
}

/// Parses a width and decimals such as `5.1`, `.2` or `03`. A leading zero pads with zeros.
fn parse_format(text: &str) -> Option<NumberFormat> {
    let (width_text, decimals_text) = text.split_once('.').unwrap_or((text, ""));
    Some(NumberFormat {
        width: parse_count(width_text, MAX_WIDTH)?.into(),
        decimals: parse_count(decimals_text, MAX_DECIMALS)?,
        padding: if width_text.starts_with('0') { Padding::Zeros } else { Padding::Spaces },
    })
}

/// Parses a number up to `max`. One that is left out is 0.
fn parse_count(text: &str, max: u8) -> Option<u8> {
    if text.is_empty() {
        return Some(0);
    }
    text.parse().ok().filter(|&count| count <= max)
}

fn malformed_format_message(text: &str) -> String {
    format!(
        "`{text}` is not a width up to {MAX_WIDTH} and decimals up to {MAX_DECIMALS}, \
         such as `5.1` or `03`"
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::property::{Catalogue, Kind, PropertyInfo};

    #[test]
    fn values_take_their_unit_and_format_and_never_push_the_rest_along() {
        let mut catalogue = Catalogue::default();
        catalogue.add_schema([PropertyInfo::new("airspeed_mps", Kind::Float, "mps", "")]);
        let show = |text: &str, value| {
            let text = text.replace('@', "sim.airspeed_mps");
            Template::new(&text, &catalogue.directory(&[], 0))
                .map(|template| template.render(&|_| value))
        };
        assert_eq!(show("{{{@ kt 6.1}|{@ 03}|{@}\n", Some(-5.0)).unwrap(), "{  -9.7|-05|-5.00 ");
        assert_eq!(show("{@ 3}", Some(1000.0)), show("{@ 3}", None));
        for (text, expected_error) in [
            ("{@ ft}", "does not measure"),
            ("{@ 99}", "width"),
            ("{@", "not closed"),
            ("{sim.airsped_mps kt}", "did you mean"),
        ] {
            assert!(show(text, None).unwrap_err().contains(expected_error), "{text}");
        }
    }

    #[test]
    fn north_has_one_reading() {
        let angle = |name| PropertyInfo::new(name, Kind::Float, "deg", "");
        let mut catalogue = Catalogue::default();
        let bug = angle("bug_deg").writable(0.0, 360.0);
        catalogue.add_schema([angle("track_deg"), bug, angle("crank_deg").writable(0.0, 720.0)]);
        let text = "{sim.track_deg 03} {sim.bug_deg 05.1} {sim.crank_deg 03}";
        let template = Template::new(text, &catalogue.directory(&[], 0)).unwrap();
        assert_eq!(
            [359.4, 359.6, 360.0, 0.4].map(|value| template.render(&|_| Some(value))),
            ["359 359.4 359", "000 359.6 360", "000 000.0 360", "000 000.4 000"]
        );
    }
}
