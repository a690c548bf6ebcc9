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
    /// A part of the device's name, in upper or lower case.
    name: Option<String>,
    /// The device's USB vendor and product, such as `044f:b10a`. `ironbird devices` shows them.
    usb_id: Option<UsbId>,
    /// The device's serial number, which tells two identical devices apart. `ironbird devices`
    /// shows it.
    serial: Option<String>,
    /// The USB port that the device is plugged into, which tells apart identical devices that have
    /// no serial number. The end of the port's name is enough.
    usb_port: Option<String>,
    /// The crew role that the device belongs to. The default is `pilot`.
    role: Option<String>,
    /// Whether the device's built-in profile is used for the controls that this section leaves
    /// unmapped. The profile drives only properties that no section maps. By default it is used
    /// only if this section maps nothing.
    profile: Option<bool>,
    /// The button that makes the other controls use their `shifted` mappings while it is held.
    #[schemars(with = "serde_json::Value")]
    shift: Option<toml::Value>,
    /// The mapping of each axis. An axis is named `x`, `y`, `z`, `rx`, `ry`, `rz`, `throttle`,
    /// `rudder`, `wheel`, `gas`, `brake`, `misc`, `hat0x` to `hat3y`, or by the kernel's code.
    axes: BTreeMap<String, MappingKeys>,
    /// The mapping of each button. Buttons are counted from 1, in the order of the kernel's codes.
    /// A hat's directions are named `hat0_up` to `hat3_right`.
    buttons: BTreeMap<String, MappingKeys>,
    /// Switches that have a contact for each of several positions, each under a name of your
    /// choice.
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
