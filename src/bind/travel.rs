//! Follows the movements of one control, and derives from them the keys that calibrate it.

use std::ops::Range;

use ironbird_world::property::{Kind, PropertyInfo};
use toml_edit::{Array, InlineTable, Value};

/// A movement of this share of an axis is deliberate, and is not jitter, drift or a nudge.
const MIN_STROKE: f64 = 0.2;

/// A control that moves by less than this share of its range is at rest.
const JITTER: f64 = 0.02;

/// Springs do not always come back to the same place, and levers do not always reach their stops.
const DEAD_ZONE: f64 = 0.02;

/// An encoder's step is the largest power of ten that takes this many clicks to cross the range.
const MIN_CLICKS_IN_RANGE: f64 = 50.0;

/// A stick that has been let go rests within this part of its travel.
const STICK_CENTRE: Range<f64> = 0.25..0.75;

/// A lever that has been moved to an end rests outside this part of its travel.
const LEVER_MIDDLE: Range<f64> = 0.1..0.9;

/// How a property is used, and so which kind of control suits it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PropertyUse {
    /// It springs back to its centre.
    Stick,
    Lever,
    Switch,
}

impl PropertyUse {
    pub(super) fn of(property: &PropertyInfo) -> Self {
        if property.kind() == Kind::Bool {
            Self::Switch
        } else if property.is_centring() {
            Self::Stick
        } else {
            Self::Lever
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ControlKind {
    Axis {
        /// The size of its range, in the device's own units.
        span: f64,
    },
    Hat,
    Button,
    /// Its position is taken to be the sum of its clicks.
    Encoder,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Rising,
    Falling,
}

/// How likely a control is to be the one that the user means. The fields are compared in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Likelihood {
    /// A hand on a stick brushes buttons, and some throttles press one at their end. So a button comes
    /// first only for a switch, and otherwise last.
    is_preferred_kind: bool,
    is_axis: bool,
    travel_per_mille: u32,
}

/// What one control has done since the user was asked to move it.
pub(super) struct Travel {
    pub(super) kind: ControlKind,
    min: f64,
    max: f64,
    position: f64,
    /// Where the control was after its last movement of more than jitter.
    resting_position: f64,
    /// The furthest point of the present stroke.
    stroke_end: f64,
    strokes: Vec<Direction>,
}

impl Travel {
    pub(super) fn new(kind: ControlKind, position: f64) -> Self {
        Self {
            kind,
            min: position,
            max: position,
            position,
            resting_position: position,
            stroke_end: position,
            strokes: Vec::new(),
        }
    }

    /// Takes the control's new position. Returns whether the movement was more than jitter.
    pub(super) fn move_to(&mut self, position: f64) -> bool {
        self.min = self.min.min(position);
        self.max = self.max.max(position);
        self.position = position;

        let distance = self.share_of_range(position - self.stroke_end);
        let direction = if distance > 0.0 { Direction::Rising } else { Direction::Falling };
        if self.strokes.last() == Some(&direction) {
            self.stroke_end = position;
        } else if distance.abs() >= MIN_STROKE {
            self.strokes.push(direction);
            self.stroke_end = position;
        }

        let has_moved = self.share_of_range(position - self.resting_position).abs() > JITTER;
        if has_moved {
            self.resting_position = position;
        }
        has_moved && !self.strokes.is_empty()
    }

    fn share_of_range(&self, distance: f64) -> f64 {
        match self.kind {
            ControlKind::Axis { span } => distance / span,
            ControlKind::Hat => distance / 2.0,
            ControlKind::Button | ControlKind::Encoder => distance,
        }
    }

    /// Returns the position, from 0 at the lowest that it has been to 1 at the highest.
    fn normalised_position(&self) -> f64 {
        (self.position - self.min) / (self.max - self.min)
    }

    fn is_axis(&self) -> bool {
        matches!(self.kind, ControlKind::Axis { .. })
    }

    /// Returns `None` if the control has made no stroke, or cannot serve such a property.
    pub(super) fn likelihood(&self, usage: PropertyUse) -> Option<Likelihood> {
        let can_serve = match self.kind {
            ControlKind::Axis { .. } | ControlKind::Hat => true,
            ControlKind::Button => usage != PropertyUse::Stick,
            ControlKind::Encoder => usage == PropertyUse::Lever,
        };
        if !can_serve || self.strokes.is_empty() {
            return None;
        }
        Some(Likelihood {
            is_preferred_kind: (self.kind == ControlKind::Button) == (usage == PropertyUse::Switch),
            is_axis: self.is_axis(),
            travel_per_mille: (1000.0 * self.share_of_range(self.max - self.min)) as u32,
        })
    }

    /// Returns whether the control has made all the movements that the user was asked for.
    pub(super) fn is_complete(&self, usage: PropertyUse) -> bool {
        let strokes = self.strokes.len();
        match self.kind {
            ControlKind::Button => strokes >= 1,
            ControlKind::Encoder => strokes >= 2,
            ControlKind::Hat => strokes >= 2 && self.position == 0.0,
            ControlKind::Axis { .. } if usage == PropertyUse::Stick => {
                strokes >= 3 && STICK_CENTRE.contains(&self.normalised_position())
            }
            ControlKind::Axis { .. } => {
                strokes >= 2 && !LEVER_MIDDLE.contains(&self.normalised_position())
            }
        }
    }

    /// Returns the keys that map this control to `property`. The control must have made a stroke.
    pub(super) fn calibration(&self, property: &PropertyInfo) -> InlineTable {
        let usage = PropertyUse::of(property);
        let mut keys = InlineTable::new();
        match self.kind {
            ControlKind::Button if self.is_push_button() && usage == PropertyUse::Switch => {
                keys.insert("toggle", true.into());
            }
            ControlKind::Encoder => keys = encoder_keys(property),
            ControlKind::Hat if usage != PropertyUse::Switch => {
                let rate_per_s = if usage == PropertyUse::Stick { 1.0 } else { 0.1 };
                keys.insert("rate_per_s", rate_per_s.into());
            }
            ControlKind::Axis { .. } => keys = self.axis_keys(usage),
            ControlKind::Button | ControlKind::Hat => {}
        }
        if self.is_inverted(usage) {
            keys.insert("invert", true.into());
        }
        keys
    }

    /// Returns whether this is a button that was pressed and let go, rather than a latching switch.
    fn is_push_button(&self) -> bool {
        self.kind == ControlKind::Button
            && self.strokes[0] == Direction::Rising
            && self.position == 0.0
    }

    /// The user was asked to move towards the property's maximum first, to leave a switch on, and to
    /// leave a lever at its minimum.
    fn is_inverted(&self, usage: PropertyUse) -> bool {
        let fell_first = self.strokes[0] == Direction::Falling;
        match (self.kind, usage) {
            _ if self.is_push_button() => false,
            (ControlKind::Encoder, _) => fell_first,
            (_, PropertyUse::Switch) => self.normalised_position() < 0.5,
            (ControlKind::Hat, _) | (_, PropertyUse::Stick) => fell_first,
            (_, PropertyUse::Lever) => self.normalised_position() > 0.5,
        }
    }

    fn axis_keys(&self, usage: PropertyUse) -> InlineTable {
        let mut keys = InlineTable::new();
        keys.insert("range", Array::from_iter([self.min, self.max].map(toml_number)).into());
        if usage == PropertyUse::Stick && STICK_CENTRE.contains(&self.normalised_position()) {
            keys.insert("centre", toml_number(self.position));
        }
        if usage != PropertyUse::Switch {
            keys.insert("dead_zone", DEAD_ZONE.into());
        }
        keys
    }
}

fn encoder_keys(property: &PropertyInfo) -> InlineTable {
    let mut keys = InlineTable::new();
    let is_float = property.kind() == Kind::Float;
    if is_float && let Some(AviationStep { unit, size }) = aviation_step(property) {
        keys.insert("unit", unit.into());
        keys.insert("step", size.into());
        return keys;
    }
    let largest_step = (property.max - property.min) / MIN_CLICKS_IN_RANGE;
    let step = 10_f64.powi(largest_step.log10().floor() as i32);
    keys.insert("step", toml_number(if is_float { step } else { step.max(1.0) }));
    if property.is_circular() {
        keys.insert("wrap", true.into());
    }
    keys
}

/// The step in which pilots select an altitude, a rate of climb or a speed.
struct AviationStep {
    unit: &'static str,
    size: i64,
}

fn aviation_step(property: &PropertyInfo) -> Option<AviationStep> {
    let name = property.name.as_str();
    let is_vertical = name.contains("vertical") || name.contains("climb");
    match property.unit.as_str() {
        "m" if name.contains("altitude") => Some(AviationStep { unit: "ft", size: 100 }),
        "mps" if is_vertical => Some(AviationStep { unit: "fpm", size: 100 }),
        "mps" => Some(AviationStep { unit: "kt", size: 1 }),
        _ => None,
    }
}

/// Writes a whole number without a decimal point, as the user would.
fn toml_number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 1e15 { (value as i64).into() } else { value.into() }
}
