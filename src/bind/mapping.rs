//! The rules by which a new mapping replaces old ones, and by which the user's settings carry over.

use ironbird_io::joystick::same_control;
use ironbird_world::property::Property;
use ironbird_world::units;
use toml_edit::{InlineTable, Item, TableLike, Value};

use super::travel::{ControlKind, PropertyUse};

/// A new calibration replaces these keys, and keeps the control's others.
const CALIBRATION_KEYS: [&str; 4] = ["range", "centre", "invert", "toggle"];

/// These keys describe the property, so they move with it from one control to another.
const PROPERTY_KEYS: [&str; 2] = ["safe", "agree"];

/// These keys move with the property too, but only to an axis.
const AXIS_KEYS: [&str; 3] = ["detents", "curve", "dead_zone"];

/// A mapping with one of these keys shares its property. Buttons that step or select a value work
/// together, and a shifted mapping belongs to another mode.
const SHARING_KEYS: [&str; 3] = ["step", "value", "shifted"];

/// The key of a mapping in a rig file, such as `joystick.left.axes.x`.
#[derive(Clone, Copy)]
pub(super) struct MappingKey<'a> {
    /// `joystick` or `serial`.
    pub(super) section: &'a str,
    pub(super) label: &'a str,
    /// `axes`, `buttons` or `inputs`.
    pub(super) table: &'a str,
    pub(super) control: &'a str,
}

/// A control that is to drive a property.
pub(super) struct Binding<'a> {
    pub(super) key: MappingKey<'a>,
    pub(super) kind: ControlKind,
    pub(super) property: &'a Property,
}

impl MappingKey<'_> {
    /// Returns whether both keys mean one control. A joystick's control can have several names.
    pub(super) fn is_same_control(&self, other: MappingKey<'_>) -> bool {
        if self.section != other.section || self.label != other.label || self.table != other.table {
            return false;
        }
        match self.section {
            "joystick" => same_control(self.table, self.control, other.control),
            _ => self.control == other.control,
        }
    }
}

impl Binding<'_> {
    /// Returns whether this binding takes its property away from a mapping in the table `table`.
    /// `target` is that mapping's `to`, and `has_key` tells which other keys it has.
    pub(super) fn displaces(
        &self,
        table: &str,
        target: Option<&str>,
        has_key: impl Fn(&str) -> bool,
    ) -> bool {
        if target != Some(&self.property.path) || SHARING_KEYS.into_iter().any(has_key) {
            return false;
        }
        // A lever displaces levers, and a button displaces buttons.
        let other_is_button = match table {
            "axes" => false,
            "buttons" => true,
            // The file does not say what a board's input is, so it is taken to suit its property.
            "inputs" => PropertyUse::of(&self.property.info) == PropertyUse::Switch,
            _ => return false,
        };
        match self.kind {
            ControlKind::Encoder => false,
            ControlKind::Button => other_is_button,
            ControlKind::Axis { .. } | ControlKind::Hat => !other_is_button,
        }
    }

    /// Gives `mapping` this binding's property and its new calibration. It also gets what the user had
    /// set for that property on the `displaced` mappings.
    pub(super) fn apply(
        &self,
        mapping: &mut dyn TableLike,
        mut displaced: Vec<Item>,
        calibration: InlineTable,
    ) {
        self.remove_stale_keys(mapping);
        mapping.entry("to").or_insert(toml_edit::value(&self.property.path));

        for old_mapping in &mut displaced {
            convert_to_unit(old_mapping, self.property.info.unit.as_str());
        }
        let mut carried_keys = PROPERTY_KEYS.to_vec();
        if let ControlKind::Axis { .. } = self.kind {
            carried_keys.extend(AXIS_KEYS);
        }
        for key in carried_keys {
            let carried = displaced.iter().find_map(|old| old.get(key)?.clone().into_value().ok());
            if let Some(value) = carried {
                mapping.entry(key).or_insert(Item::Value(value));
            }
        }

        for (key, value) in calibration {
            let would_conflict = match key.as_str() {
                "range" | "centre" => mapping.contains_key("unit"),
                "unit" => mapping.contains_key("step"),
                "dead_zone" => mapping.contains_key("detents"),
                _ => false,
            };
            if !would_conflict {
                mapping.entry(&key).or_insert(Item::Value(value));
            }
        }
    }

    /// A control that keeps its property loses only its calibration. One that gets another property
    /// keeps nothing but `shifted`.
    fn remove_stale_keys(&self, mapping: &mut dyn TableLike) {
        let keeps_property = mapping.get("to").and_then(Item::as_str) == Some(&self.property.path);
        let keys: Vec<String> = mapping.iter().map(|(key, _)| key.into()).collect();
        for key in keys {
            let is_stale = if keeps_property {
                CALIBRATION_KEYS.contains(&key.as_str())
            } else {
                key != "shifted"
            };
            if is_stale {
                mapping.remove(&key);
            }
        }
    }
}

/// Converts the values in a mapping into the unit of its property. The mapping's `unit` cannot move to
/// another control with them, because there it would describe that control's raw numbers.
fn convert_to_unit(mapping: &mut Item, property_unit: &str) {
    let Some(unit) = mapping.get("unit").and_then(Item::as_str) else { return };
    let Ok(factor) = units::factor(unit, property_unit) else { return };
    let Some(mapping) = mapping.as_table_like_mut() else { return };
    scale_number(mapping, "safe", factor);

    let Some(detents) = mapping.get_mut("detents") else { return };
    // The user may have written the detents as `[[…detents]]` tables, which this makes one inline list.
    let Ok(Value::Array(mut list)) = detents.clone().into_value() else { return };
    for detent in list.iter_mut().filter_map(Value::as_inline_table_mut) {
        scale_number(detent, "value", factor);
    }
    *detents = toml_edit::value(list);
}

fn scale_number(table: &mut dyn TableLike, key: &str, factor: f64) {
    if let Some(item) = table.get_mut(key)
        && let Some(number) = item.as_float().or(item.as_integer().map(|whole| whole as f64))
    {
        *item = toml_edit::value(number * factor);
    }
}
