//! The names that rig files give to a device's axes, buttons and hats.
//!
//! A control's full name is its table and its key, such as `axes.rz` or `buttons.3`.

use std::fmt;
use std::ops::Range;

use ironbird_world::config::{KeyError, unknown};

struct NamedAxis {
    name: &'static str,
    code: u16,
}

/// The kernel's names for axes, without the prefix `ABS_`.
const NAMED_AXES: [NamedAxis; 20] = [
    NamedAxis { name: "x", code: 0 },
    NamedAxis { name: "y", code: 1 },
    NamedAxis { name: "z", code: 2 },
    NamedAxis { name: "rx", code: 3 },
    NamedAxis { name: "ry", code: 4 },
    NamedAxis { name: "rz", code: 5 },
    NamedAxis { name: "throttle", code: 6 },
    NamedAxis { name: "rudder", code: 7 },
    NamedAxis { name: "wheel", code: 8 },
    NamedAxis { name: "gas", code: 9 },
    NamedAxis { name: "brake", code: 10 },
    NamedAxis { name: "hat0x", code: 16 },
    NamedAxis { name: "hat0y", code: 17 },
    NamedAxis { name: "hat1x", code: 18 },
    NamedAxis { name: "hat1y", code: 19 },
    NamedAxis { name: "hat2x", code: 20 },
    NamedAxis { name: "hat2y", code: 21 },
    NamedAxis { name: "hat3x", code: 22 },
    NamedAxis { name: "hat3y", code: 23 },
    NamedAxis { name: "misc", code: 40 },
];
/// The codes of the four hats. Each has a horizontal axis followed by a vertical one.
const HAT_AXES: Range<u16> = 16..24;

/// A control of a device, identified by the kernel's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ControlCode {
    /// An axis, with its `ABS_*` code.
    Axis(u16),
    /// A button, with its `BTN_*` or `KEY_*` code.
    Button(u16),
}

/// Where a control stands in a `[joystick.NAME]` section. It is displayed as the control's full
/// name.
#[derive(Clone, Debug)]
pub struct ControlKey {
    /// The section's table, which is `axes` or `buttons`.
    pub table: &'static str,
    /// The control's key in that table.
    pub key: String,
}

/// One direction of a hat, which a rig file can map as a button.
pub(super) struct HatDirection {
    /// The direction's key in `buttons`, such as `hat0_up`.
    pub(super) key: String,
    /// The sign of the hat's axis while it is pushed this way.
    pub(super) sign: i32,
}

impl ControlCode {
    /// Whether the control is one of the two axes of a hat.
    pub fn is_hat(self) -> bool {
        matches!(self, Self::Axis(code) if HAT_AXES.contains(&code))
    }
}

impl fmt::Display for ControlKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.table, self.key)
    }
}

/// The key of an axis in `axes`. An axis that has no name goes by its code.
pub(super) fn axis_key(code: u16) -> String {
    match NAMED_AXES.iter().find(|axis| axis.code == code) {
        Some(axis) => axis.name.into(),
        None => code.to_string(),
    }
}

/// The two directions of the axis with `code`, or none if that axis is not a hat's.
pub(super) fn hat_directions(code: u16) -> Vec<HatDirection> {
    if !HAT_AXES.contains(&code) {
        return Vec::new();
    }
    let hat = (code - HAT_AXES.start) / 2;
    let direction = |name: &str, sign| HatDirection { key: format!("hat{hat}_{name}"), sign };
    let is_horizontal = code.is_multiple_of(2);
    if is_horizontal {
        vec![direction("left", -1), direction("right", 1)]
    } else {
        vec![direction("up", -1), direction("down", 1)]
    }
}

/// Checks a key of `axes`, and returns the full name of the control that it stands for.
pub(super) fn resolve_axis(key: &str) -> Result<String, KeyError> {
    let named = NAMED_AXES.iter().find(|axis| axis.name == key).map(|axis| axis.code);
    let Some(code) = named.or(key.parse().ok()) else {
        return Err(KeyError::here(unknown("axis", key, NAMED_AXES.map(|axis| axis.name))));
    };
    Ok(format!("axes.{}", axis_key(code)))
}

/// Checks a key of `buttons`, and returns the full name of the control that it stands for.
pub(super) fn resolve_button(key: &str) -> Result<String, KeyError> {
    if let Ok(number @ 1..) = key.parse::<u16>() {
        return Ok(format!("buttons.{number}"));
    }
    if HAT_AXES.flat_map(hat_directions).any(|direction| direction.key == key) {
        return Ok(format!("buttons.{key}"));
    }
    Err(KeyError::here(
        "a button is a number, counted from 1, or a hat's direction such as `hat0_up`",
    ))
}

/// Whether two keys of a section's `table`, which is `axes` or `buttons`, name the same control.
pub fn same_control(table: &str, first_key: &str, second_key: &str) -> bool {
    let resolve = if table == "axes" { resolve_axis } else { resolve_button };
    let Ok(first) = resolve(first_key) else { return false };
    resolve(second_key).is_ok_and(|second| first == second)
}
