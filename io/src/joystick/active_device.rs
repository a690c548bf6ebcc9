//! A device that a run is using, and the routes from its controls to their mappings.

use ironbird_world::message::Joystick;
use tracing::{info, warn};

use super::config::Section;
use super::controls::{ControlCode, hat_directions};
use super::device_info::{AxisRange, DeviceInfo};
use super::profile::{ProfileScope, Profiles};
use crate::mapping::{Cause, Mapper, Reading};

/// One way in which a rig file can use a control. A hat's axis has several.
#[derive(Clone, Copy)]
enum Usage {
    Lever(AxisRange),
    Button,
    /// One direction of a hat is used as a button, which is pressed while the axis has this sign.
    HatDirection {
        sign: i32,
    },
}

/// A name that a rig file can map, and the control behind it.
struct NamedControl {
    name: String,
    code: ControlCode,
    usage: Usage,
}

/// Leads the values of one control to one of the mapper's mappings.
struct Route {
    code: ControlCode,
    usage: Usage,
    mapper_index: usize,
}

/// A value that a control cannot really have, and that has therefore been ignored.
pub(super) struct InvalidValue {
    pub(super) code: ControlCode,
    pub(super) value: i32,
}

/// A connected device that has a section or flies by a built-in profile.
pub(super) struct ActiveDevice {
    pub(super) number: u16,
    /// The index of the device's section. It is `None` in a scenario that has no sections.
    pub(super) section: Option<usize>,
    /// What log messages call the device.
    pub(super) title: String,
    /// What the displays call the device.
    pub(super) label: String,
    /// The device's identity, and the current positions of its controls.
    pub(super) info: Box<DeviceInfo>,
    /// Whether the device has sent its first report. Until then its positions mean nothing.
    pub(super) has_reported: bool,
    /// Whether the device is to get a profile that has not been chosen yet.
    pub(super) awaits_profile: bool,
    /// The last invalid value, until it has been counted.
    pub(super) invalid_value: Option<InvalidValue>,
    pub(super) mapper: Mapper,
    routes: Vec<Route>,
}

impl Usage {
    fn reading(self, raw: i32) -> Reading {
        match self {
            Self::Lever(AxisRange { min, max }) => {
                Reading::Lever { raw: raw.into(), limits: [min.into(), max.into()] }
            }
            Self::Button => Reading::Button { is_pressed: raw != 0 },
            Self::HatDirection { sign } => Reading::Button { is_pressed: raw.signum() == sign },
        }
    }
}

/// Every name that a rig file can map on a device.
fn named_controls(info: &DeviceInfo) -> Vec<NamedControl> {
    let named = |code, usage| NamedControl { name: info.key_of(code).to_string(), code, usage };
    let mut controls = Vec::new();
    for (&axis, &range) in &info.axes {
        controls.push(named(ControlCode::Axis(axis), Usage::Lever(range)));
    }
    for &button in &info.buttons {
        controls.push(named(ControlCode::Button(button), Usage::Button));
    }
    for &axis in info.axes.keys() {
        for direction in hat_directions(axis) {
            controls.push(NamedControl {
                name: format!("buttons.{}", direction.key),
                code: ControlCode::Axis(axis),
                usage: Usage::HatDirection { sign: direction.sign },
            });
        }
    }
    controls
}

impl ActiveDevice {
    pub(super) fn without_section(number: u16, info: Box<DeviceInfo>) -> Self {
        let name = info.name.escape_debug().to_string();
        Self {
            number,
            section: None,
            title: format!("\"{name}\""),
            label: name,
            has_reported: info.has_reported(),
            info,
            awaits_profile: true,
            invalid_value: None,
            mapper: Mapper::default(),
            routes: Vec::new(),
        }
    }

    pub(super) fn with_section(
        number: u16,
        info: Box<DeviceInfo>,
        section_index: usize,
        section: &Section,
    ) -> Self {
        let mut device = Self {
            section: Some(section_index),
            title: format!("joystick `{}`", section.label),
            label: section.label.clone(),
            awaits_profile: section.uses_profile,
            mapper: section.mapper.clone(),
            ..Self::without_section(number, info)
        };
        device.rebuild_routes();
        device
    }

    fn rebuild_routes(&mut self) {
        self.routes.clear();
        for NamedControl { name, code, usage } in named_controls(&self.info) {
            if let Some(mapper_index) = self.mapper.index_of(&name) {
                self.routes.push(Route { code, usage, mapper_index });
            }
        }
    }

    /// Warns of each control that the section maps and the device does not have.
    pub(super) fn warn_of_absent_controls(&self) {
        let controls = named_controls(&self.info);
        for name in self.mapper.names() {
            if controls.iter().any(|control| control.name == name) {
                continue;
            }
            if let Some(axis) = name.strip_prefix("axes.") {
                warn!("{} has no axis `{axis}`", self.title);
                continue;
            }
            let button = name.replace("buttons.", "button ");
            match self.info.button_limit_warning() {
                Some(reason) => warn!("{} has no {button}: {reason}", self.title),
                None => warn!("{} has no {button}", self.title),
            }
        }
    }

    /// Adds the mappings of the device's profile, if it awaits one and the profile can be chosen by
    /// now, and tells the user the outcome.
    pub(super) fn apply_profile(&mut self, profiles: &Profiles, scope: &ProfileScope<'_>) {
        if !self.awaits_profile {
            return;
        }
        let Some(profile) = profiles.for_device(&self.info) else {
            info!("{} does not steer yet; let go of it, so that it centres", self.title);
            return;
        };
        let has_section_mappings = self.mapper.drives_anything();
        self.awaits_profile = false;
        profile.add_mappings(&mut self.mapper, &self.info, scope);
        self.rebuild_routes();

        let title = &self.title;
        let is_driving = self.mapper.drives_anything();
        if is_driving && self.section.is_none() {
            info!("flying with {title}");
        }
        if has_section_mappings {
            return;
        }
        match &profile.note {
            Some(note) => warn!("{title}: {note}; run `ironbird bind` to map them"),
            None if is_driving => {}
            None if profile.is_empty() => warn!(
                "{title} is not surely a stick, a yoke or a gamepad, so it drives nothing; \
                 run `ironbird bind` to map it"
            ),
            None => info!("{title} drives nothing yet; run `ironbird bind` to map it"),
        }
    }

    fn map_value(
        &mut self,
        code: ControlCode,
        value: i32,
        cause: Cause,
        inputs: &mut Vec<Joystick>,
    ) {
        for route in self.routes.iter().filter(|route| route.code == code) {
            let reading = route.usage.reading(value);
            if self.mapper.apply(route.mapper_index, reading, cause, inputs).is_err() {
                self.invalid_value = Some(InvalidValue { code, value });
            }
        }
    }

    /// Records a control's new value, and adds the inputs that it causes to `inputs`.
    pub(super) fn map_movement(
        &mut self,
        code: ControlCode,
        value: i32,
        inputs: &mut Vec<Joystick>,
    ) {
        self.info.positions.insert(code, value);
        self.map_value(code, value, Cause::Moved, inputs);
    }

    /// Adds the inputs for the current position of every control to `inputs`.
    pub(super) fn map_all_positions(&mut self, cause: Cause, inputs: &mut Vec<Joystick>) {
        for (code, value) in self.info.positions.clone() {
            self.map_value(code, value, cause, inputs);
        }
    }
}
