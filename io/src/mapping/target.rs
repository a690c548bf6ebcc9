//! The property that a device's control drives.

use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Joystick, Motion};
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::role::RoleName;

use super::finest_step::FinestStep;

/// A writable property, and the role in whose name a control drives it.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) entity: EntityId,
    pub(crate) path: String,
    pub(crate) info: PropertyInfo,
    pub(crate) role: Option<RoleName>,
    /// The value to which a spring returns the control when it is released. A stick's axes have
    /// none here, because the loop already knows that they centre.
    pub(crate) rest_value: Option<f64>,
    pub(crate) finest_step: FinestStep,
}

impl Target {
    /// Refuses a property that has no limits to spread a control's travel between.
    pub(super) fn require_limits(&self) -> Result<(), KeyError> {
        if self.info.has_ends() {
            return Ok(());
        }
        Err(KeyError::at("to", format!("declare `min` and `max` for `{}`", self.info.name)))
    }

    /// Refuses a `value` of `key` that the property cannot take.
    pub(super) fn check_value(&self, key: &str, value: f64) -> Result<f64, KeyError> {
        if self.info.admits(value) {
            return Ok(value);
        }
        let PropertyInfo { min, max, .. } = self.info;
        let valid = match self.info.kind() {
            Kind::Bool => "true or false".into(),
            Kind::Integer => format!("whole numbers from {min} to {max}"),
            _ => format!("numbers from {min} to {max}"),
        };
        Err(KeyError::at(key, format!("`{}` takes {valid}, not {value}", self.path)))
    }

    /// Whether a contact that this property follows is certainly a latching switch, and not a
    /// momentary button.
    pub(super) fn is_always_on_a_switch(&self) -> bool {
        matches!(
            self.info.group_and_function(),
            ("controls", "gear_down" | "parking_brake" | "flaps")
                | ("autopilot" | "failures", _)
                | ("", "frozen")
        )
    }

    pub(super) fn is_continuous(&self) -> bool {
        self.info.kind() == Kind::Float
    }

    /// The property's value at `fraction` of its range. A switch flips at the middle.
    pub(super) fn value_at(&self, fraction: f64) -> f64 {
        let PropertyInfo { min, max, .. } = self.info;
        let value = (min + fraction * (max - min)).clamp(min, max);
        if self.is_continuous() { value } else { value.round() }
    }

    /// Builds an input for the loop that moves this property.
    pub(super) fn input(&self, motion: Motion, value: f64) -> Joystick {
        Joystick { role: self.role, ..Joystick::to(self.entity, &self.info, motion, value) }
    }
}
