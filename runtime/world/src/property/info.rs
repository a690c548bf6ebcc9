//! The description of a property: its name, unit, kind and range.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::number::{MAX_EXACT_INTEGER, number_text};
use crate::text::Text;

/// A range is one full turn if it is within this share of one. A user may have typed 6.283.
const FULL_TURN_TOLERANCE: f64 = 1e-3;

/// A property's path below its entity.
pub type PropertyName = Text<48>;

/// This value stands for the end of a range that was left open. A frame holds whole numbers exactly
/// up to here.
pub const UNBOUNDED: f64 = MAX_EXACT_INTEGER;

/// What sort of value a property holds. A frame stores them all as `f64`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// Any finite number.
    Float,
    /// A whole number.
    Integer,
    /// A switch, which is true or false. A frame holds it as 1 or 0.
    Bool,
}

/// The description of a property, as the bus holds it.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct PropertyInfo {
    /// The path below the entity.
    pub name: PropertyName,
    /// The unit, as the name's ending has it. It is empty for a plain number.
    pub unit: Text<16>,
    /// One line that tells people what the property is.
    pub description: Text<104>,
    /// The least value that may be written.
    pub min: f64,
    /// The greatest value that may be written.
    pub max: f64,
    /// The number of the catalogue's schema that lists the property.
    pub(super) schema: u32,
    /// The discriminant of the property's [`Kind`].
    kind: u16,
    /// Whether clients may write the property, as 0 or 1.
    writable: u8,
    /// Whether the property returns to zero when its device is lost, as 0 or 1.
    centring: u8,
}

impl PropertyInfo {
    /// Describes a property that only the simulation writes.
    pub fn new(name: &str, kind: Kind, unit: &str, description: &str) -> Self {
        let range = if kind == Kind::Bool { 0.0..=1.0 } else { f64::MIN..=f64::MAX };
        Self {
            name: Text::clipped(name),
            unit: Text::clipped(unit),
            description: Text::clipped(description),
            min: *range.start(),
            max: *range.end(),
            schema: 0,
            kind: kind as u16,
            writable: 0,
            centring: 0,
        }
    }

    /// Lets clients write values from `min` to `max`.
    #[must_use]
    pub fn writable(self, min: f64, max: f64) -> Self {
        Self { min, max, writable: 1, ..self }
    }

    /// Makes the property return to zero when the device that holds it is lost.
    #[must_use]
    pub fn centring(self) -> Self {
        Self { centring: 1, ..self }
    }

    /// Marks the property as a count or a magnitude, whose least value is zero.
    #[must_use]
    pub fn never_negative(self) -> Self {
        Self { min: 0.0, ..self }
    }

    pub(super) fn in_schema(self, schema: u32) -> Self {
        Self { schema, ..self }
    }

    /// Returns the kind of value that the property holds.
    pub fn kind(&self) -> Kind {
        let kinds = [Kind::Integer, Kind::Bool];
        kinds.into_iter().find(|&kind| kind as u16 == self.kind).unwrap_or(Kind::Float)
    }

    /// Whether clients may write the property.
    pub fn is_writable(&self) -> bool {
        self.writable != 0
    }

    /// Whether the property returns to zero when the device that holds it is lost.
    pub fn is_centring(&self) -> bool {
        self.centring != 0
    }

    /// Whether the property has both a `min` and a `max`, between which a lever can travel.
    pub fn has_ends(&self) -> bool {
        self.min > -UNBOUNDED && self.max < UNBOUNDED
    }

    /// Whether the property is an angle that goes right round, so that its two ends are one
    /// direction.
    #[doc(hidden)]
    pub fn is_circular(&self) -> bool {
        let is_in_degrees = self.unit.as_str() == "deg" || self.name.as_str().ends_with("_deg");
        let full_turn = match self.unit.as_str() {
            "rad" => std::f64::consts::TAU,
            _ if is_in_degrees => 360.0,
            _ => return false,
        };
        ((self.max - self.min) / full_turn - 1.0).abs() < FULL_TURN_TOLERANCE
    }

    /// Whether the property can hold `number`. No property holds NaN or an infinity.
    pub fn admits(&self, number: f64) -> bool {
        (self.min..=self.max).contains(&number)
            && (self.kind() == Kind::Float || number.fract() == 0.0)
    }

    /// Says what the property can be set to, for an error message: "a number from 0 to 1".
    #[doc(hidden)]
    pub fn describe_range(&self) -> String {
        let range = format!("from {} to {}", number_text(self.min), number_text(self.max));
        match self.kind() {
            Kind::Bool => "true or false".into(),
            Kind::Integer => format!("a whole number {range}"),
            Kind::Float => format!("a number {range}"),
        }
    }

    /// Converts a stored number into JSON of the property's kind.
    pub fn to_json(&self, number: f64) -> serde_json::Value {
        match self.kind() {
            Kind::Float => number.into(),
            Kind::Integer => (number as i64).into(),
            Kind::Bool => (number != 0.0).into(),
        }
    }

    /// Splits the name into its first level and the rest, as the joystick message has them. A name
    /// of one level is in the group whose name is empty.
    pub fn group_and_function(&self) -> (&str, &str) {
        let name = self.name.as_str();
        name.split_once('.').unwrap_or(("", name))
    }
}

/// Reads a number, or `true`, `false`, `on` or `off` as 1 or 0. NaN and infinity are not numbers.
pub fn parse_number(text: &str) -> Option<f64> {
    let is_word = |word: &str| text.eq_ignore_ascii_case(word);
    if is_word("true") || is_word("on") {
        Some(1.0)
    } else if is_word("false") || is_word("off") {
        Some(0.0)
    } else {
        text.parse().ok().filter(|number: &f64| number.is_finite())
    }
}
