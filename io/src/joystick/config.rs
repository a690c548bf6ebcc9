//! The scenario's `[joystick.NAME]` sections, and how a device is matched to one.
//!
//! The doc comments of [`Config`] are the descriptions in the scenario's JSON Schema.

use std::collections::BTreeMap;

use ironbird_world::config::{KeyError, within};
use ironbird_world::role::Role;
use schemars::JsonSchema;
use serde::Deserialize;

use super::controls::{resolve_axis, resolve_button};
use super::device_info::DeviceInfo;
use crate::mapping::{DeviceRange, Mapper, MappingKeys, SwitchKeys};
use crate::usb::{UsbId, port_name_matches};
use crate::wiring::Wiring;

/// One `[joystick.NAME]` section.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Part of the device's name, in any case.
    name: Option<String>,
    /// As `ironbird devices` shows it.
    usb_id: Option<UsbId>,
    /// Tells twins apart.
    serial: Option<String>,
    /// Tells apart twins that have no serial number. The end of its name is enough.
    usb_port: Option<String>,
    /// Whose device it is; by default the pilot's.
    role: Option<String>,
    /// The built-in profile has the controls that this section leaves.
    profile: Option<bool>,
    /// The shift button.
    #[schemars(with = "serde_json::Value")]
    shift: Option<toml::Value>,
    /// By name, such as `x`, `rz`, `throttle` or `hat0x`, or by the kernel's code.
    axes: BTreeMap<String, MappingKeys>,
    /// Counted from 1, or a hat's direction such as `hat0_up`.
    buttons: BTreeMap<String, MappingKeys>,
    /// Of several positions.
    switches: BTreeMap<String, SwitchKeys>,
}

/// What is remembered of a section's device, so that it gets the section back when it returns.
#[derive(Clone, Debug)]
struct PreviousDevice {
    serial: String,
    usb_port: String,
}

/// A checked section: which device it is for, and what that device's controls drive.
#[derive(Clone, Debug)]
pub(super) struct Section {
    pub(super) label: String,
    pub(super) role: Option<Role>,
    pub(super) mapper: Mapper,
    /// Whether the built-in profile maps the controls that the section does not.
    pub(super) uses_profile: bool,
    config: Config,
    previous_device: Option<PreviousDevice>,
}

/// How well a section matches a device. Scores are compared field by field, in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MatchScore {
    identifies_one_device: bool,
    matching_keys: usize,
    had_this_device: bool,
    has_never_had_a_device: bool,
}

impl Config {
    fn build_mapper(&self, role: Option<&Role>, wiring: &Wiring) -> Result<Mapper, KeyError> {
        let find_target = |path: &str| wiring.find_target(path, role);
        let mut mapper = Mapper::default();
        if let Some(shift) = &self.shift {
            let key = shift.as_str().map_or(shift.to_string(), String::from);
            resolve_button(&key)
                .and_then(|name| mapper.set_shift_button(&name))
                .map_err(within(&["shift"]))?;
        }
        for (key, keys) in &self.axes {
            resolve_axis(key)
                .and_then(|name| mapper.add_mapping(&name, keys, &find_target, DeviceRange::Known))
                .map_err(within(&["axes", key]))?;
        }
        for (key, keys) in &self.buttons {
            resolve_button(key)
                .and_then(|name| mapper.add_mapping(&name, keys, &find_target, DeviceRange::Known))
                .map_err(within(&["buttons", key]))?;
        }
        for (name, keys) in &self.switches {
            mapper
                .add_switch(name, keys, &find_target, resolve_button)
                .map_err(within(&["switches", name]))?;
        }
        Ok(mapper)
    }
}

impl PreviousDevice {
    /// A device with no serial number can only be recognised by its port.
    fn is(&self, device: &DeviceInfo) -> bool {
        self.serial == device.serial
            && (self.usb_port == device.usb_port || !self.serial.is_empty())
    }
}

impl Section {
    pub(super) fn new(label: &str, config: &Config, wiring: &Wiring) -> Result<Self, KeyError> {
        let role = wiring.role(config.role.as_deref())?;
        let mapper = config.build_mapper(role, wiring)?;
        Ok(Self {
            label: label.escape_debug().to_string(),
            role: role.cloned(),
            uses_profile: config.profile.unwrap_or(!mapper.drives_anything()),
            mapper,
            config: config.clone(),
            previous_device: None,
        })
    }

    /// Whether the section can tell its device from an identical one.
    pub(super) fn identifies_one_device(&self) -> bool {
        self.config.serial.is_some() || self.config.usb_port.is_some()
    }

    /// Scores `device` against the section. Returns `None` unless it matches every key.
    pub(super) fn match_score(&self, device: &DeviceInfo) -> Option<MatchScore> {
        let Config { name, usb_id, serial, usb_port, .. } = &self.config;
        let device_name = device.name.to_lowercase();
        // Each result is `None` if the section does not have that key.
        let key_matches = [
            name.as_ref().map(|name| device_name.contains(&name.trim().to_lowercase())),
            usb_id.map(|id| id == device.usb_id),
            serial.as_ref().map(|serial| *serial == device.serial),
            usb_port.as_ref().map(|port| port_name_matches(&device.usb_port, port)),
        ];
        if key_matches.contains(&Some(false)) {
            return None;
        }
        let previous = self.previous_device.as_ref();
        Some(MatchScore {
            identifies_one_device: self.identifies_one_device(),
            matching_keys: key_matches.iter().flatten().count(),
            had_this_device: previous.is_some_and(|previous| previous.is(device)),
            has_never_had_a_device: previous.is_none(),
        })
    }

    pub(super) fn remember_device(&mut self, device: &DeviceInfo) {
        self.previous_device = Some(PreviousDevice {
            serial: device.serial.clone(),
            usb_port: device.usb_port.clone(),
        });
    }
}
