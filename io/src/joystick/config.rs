//! The scenario's `[joystick.NAME]` sections.

use std::collections::BTreeMap;

use ironbird_world::config::{KeyError, within};
use ironbird_world::role::Role;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Survey;
use super::controls::{axis, button};
use crate::Wiring;
use crate::mapping::{Keys, Mapper, SwitchKeys};
use crate::usb::{UsbId, is_at_port};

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
    axes: BTreeMap<String, Keys>,
    /// Counted from 1, or a hat's direction such as `hat0_up`.
    buttons: BTreeMap<String, Keys>,
    /// Of several positions.
    switches: BTreeMap<String, SwitchKeys>,
}

/// A section, checked: which device it wants, and what its controls drive.
#[derive(Clone, Debug)]
pub(super) struct Section {
    pub(super) label: String,
    pub(super) role: Option<Role>,
    pub(super) mapper: Mapper,
    /// Whether the built-in profile has the controls that it leaves.
    pub(super) uses_profile: bool,
    config: Config,
    /// The serial number and the port of the device that had it last.
    last: Option<[String; 2]>,
}

impl Section {
    pub(super) fn new(label: &str, config: &Config, wiring: &Wiring) -> Result<Self, KeyError> {
        let (role, mut mapper) = (wiring.role(config.role.as_ref())?, Mapper::default());
        let find = |path: &str| wiring.find(path, role);
        if let Some(shift) = &config.shift {
            let key = shift.as_str().map_or(shift.to_string(), String::from);
            button(&key).and_then(|name| mapper.shift_with(&name)).map_err(within(&["shift"]))?;
        }
        let tables =
            [("axes", &config.axes, axis as fn(&str) -> _), ("buttons", &config.buttons, button)];
        for (table, mappings, control) in tables {
            for (key, keys) in mappings {
                let mapped = control(key).and_then(|name| mapper.map(&name, keys, &find, true));
                mapped.map_err(within(&[table, key]))?;
            }
        }
        for (name, keys) in &config.switches {
            mapper.add_switch(name, keys, &find, button).map_err(within(&["switches", name]))?;
        }
        let uses_profile = config.profile.unwrap_or(mapper.targets().next().is_none());
        let (label, role) = (label.escape_debug().to_string(), role.cloned());
        Ok(Self { label, role, mapper, uses_profile, config: config.clone(), last: None })
    }

    /// Whether it tells its device from an identical one.
    pub(super) fn is_exact(&self) -> bool {
        self.config.serial.is_some() || self.config.usb_port.is_some()
    }

    /// How well `device` fits, if it fits every key. Among equals a device goes back where it was.
    pub(super) fn fit(&self, device: &Survey) -> Option<impl Ord + use<>> {
        let Config { name, usb_id, serial, usb_port, .. } = &self.config;
        let tests = [
            name.as_ref()
                .map(|name| device.name.to_lowercase().contains(&name.trim().to_lowercase())),
            usb_id.map(|id| id == device.usb_id),
            serial.as_ref().map(|serial| *serial == device.serial),
            usb_port.as_ref().map(|port| is_at_port(&device.usb_port, port)),
        ];
        let keys =
            tests.into_iter().flatten().try_fold(0, |count, fits| fits.then_some(count + 1))?;
        let was_here = self.last.as_ref().is_some_and(|[serial, port]| {
            *serial == device.serial && (*port == device.usb_port || !serial.is_empty())
        });
        Some((self.is_exact(), keys, was_here, self.last.is_none()))
    }

    pub(super) fn take(&mut self, device: &Survey) {
        self.last = Some([device.serial.clone(), device.usb_port.clone()]);
    }
}
