//! Built-in profiles, which map the controls of a device that the scenario does not map.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use ironbird_world::entity::EntityId;
use ironbird_world::role::Role;
use serde::Deserialize;

use super::controls::{ControlCode, resolve_button};
use super::device_info::DeviceInfo;
use super::recognition::{DeviceClass, classify};
use crate::mapping::{DeviceRange, Mapper, MappingKeys, SwitchKeys, Target};
use crate::usb::UsbId;
use crate::wiring::Wiring;

/// A toe brake that rests within this fraction of its travel from one end is off at that end.
const BRAKE_REST_TOLERANCE: f64 = 0.1;

/// A button that toggles a property of `sim`.
#[derive(Clone, Debug)]
struct SimToggle {
    /// The kernel's code for the button.
    button: u16,
    property: &'static str,
}

/// The mappings of one kind of device. Their paths are relative to the entity that is flown.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Profile {
    usb_ids: Vec<UsbId>,
    /// Why some of the device's controls are left for `ironbird bind` to map.
    pub(super) note: Option<String>,
    axes: BTreeMap<String, MappingKeys>,
    buttons: BTreeMap<String, MappingKeys>,
    switches: BTreeMap<String, SwitchKeys>,
    #[serde(skip)]
    sim_toggles: Vec<SimToggle>,
}

/// The profiles of the devices that are known by their USB ids, in rising order of priority.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Profiles(IndexMap<String, Profile>);

/// The properties that a profile may drive.
pub(super) struct ProfileScope<'a> {
    pub(super) wiring: &'a Wiring,
    pub(super) role: Option<&'a Role>,
    /// The paths of the properties that the rig file maps, which the profile must leave alone.
    pub(super) mapped_paths: Vec<&'a str>,
}

impl ProfileScope<'_> {
    fn target(&self, entity: EntityId, name: &str) -> Option<Target> {
        let property = self.wiring.directory.of(entity, name)?;
        let target = self.wiring.target(property, self.role)?;
        let is_free = !self.mapped_paths.contains(&target.path.as_str());
        is_free.then_some(target)
    }

    /// Maps `control` to a property of `entity`, if both the control and the property are free.
    fn map_if_free(
        &self,
        mapper: &mut Mapper,
        control: &str,
        entity: EntityId,
        keys: &MappingKeys,
    ) {
        let Some(name) = &keys.to else { return };
        let Some(target) = self.target(entity, name) else { return };
        if mapper.index_of(control).is_none() {
            // This fails only if the entity's property is of another kind than the profile expects.
            // The mapping is then left out.
            let _ = mapper.add_mapping(control, keys, &|_| Ok(target.clone()), DeviceRange::Known);
        }
    }

    /// Maps a switch to a property of `entity`, if the property and all the contacts are free.
    fn map_switch_if_free(
        &self,
        mapper: &mut Mapper,
        name: &str,
        entity: EntityId,
        keys: &SwitchKeys,
    ) {
        let Some(target) = self.target(entity, &keys.to) else { return };
        let is_free = |contact: &String| mapper.index_of(&format!("buttons.{contact}")).is_none();
        if keys.positions.keys().all(is_free) {
            // A switch that does not suit the entity's property is left out.
            let _ = mapper.add_switch(name, keys, &|_| Ok(target.clone()), resolve_button);
        }
    }
}

impl Profiles {
    /// Returns the profiles of `configs/profiles.toml`.
    pub(super) fn built_in() -> Self {
        let text = include_str!("../../configs/profiles.toml");
        ironbird_world::config::parse_text(text).expect("the built-in profiles are valid")
    }

    /// The priority of a device that is known by its USB id. Where two devices have a lever for the
    /// same property, the one of higher priority has the better lever.
    pub(super) fn priority(&self, info: &DeviceInfo) -> Option<usize> {
        self.0.values().position(|profile| profile.usb_ids.contains(&info.usb_id))
    }

    /// The profile of a device that has reported. It is empty if the device is not recognised, and
    /// `None` if that cannot be decided until the device has been released and has centred.
    pub(super) fn for_device(&self, info: &DeviceInfo) -> Option<Profile> {
        if let Some(index) = self.priority(info) {
            return Some(self.0[index].clone());
        }
        let class = classify(info);
        if class == DeviceClass::OffCentre {
            return None;
        }
        let mut profile = Profile { axes: class.axis_mappings(info), ..Profile::default() };
        if let DeviceClass::Gamepad(layout) = class {
            if let Some(button) = layout.start_button {
                profile.sim_toggles.push(SimToggle { button, property: "frozen" });
            }
            if let Some(button) = layout.select_button {
                profile.sim_toggles.push(SimToggle { button, property: "reset" });
            }
        }
        Some(profile)
    }
}

/// Makes a toe brake off at the end where it rests now, if it rests at an end.
fn orient_brake(keys: &mut MappingKeys, info: &DeviceInfo, axis: u16) {
    let mid_travel = BRAKE_REST_TOLERANCE..=1.0 - BRAKE_REST_TOLERANCE;
    if let Some(travel) = info.travel_fraction(axis)
        && !mid_travel.contains(&travel)
    {
        keys.invert = travel > 0.5;
    }
}

impl Profile {
    pub(super) fn is_empty(&self) -> bool {
        self.axes.is_empty() && self.buttons.is_empty() && self.switches.is_empty()
    }

    /// Adds the profile's mappings for the controls that `mapper` has left free.
    pub(super) fn add_mappings(
        &self,
        mapper: &mut Mapper,
        info: &DeviceInfo,
        scope: &ProfileScope<'_>,
    ) {
        let Some(flown) = scope.wiring.flown_by(scope.role) else { return };
        for &axis in info.axes.keys() {
            let control = info.key_of(ControlCode::Axis(axis));
            let Some(mut keys) = self.axes.get(&control.key).cloned() else { continue };
            if keys.to.as_ref().is_some_and(|name| name.contains("brake")) {
                orient_brake(&mut keys, info, axis);
            }
            scope.map_if_free(mapper, &control.to_string(), flown, &keys);
        }
        for &button in &info.buttons {
            let control = info.key_of(ControlCode::Button(button));
            if let Some(keys) = self.buttons.get(&control.key) {
                scope.map_if_free(mapper, &control.to_string(), flown, keys);
            }
            for toggle in self.sim_toggles.iter().filter(|toggle| toggle.button == button) {
                let keys = MappingKeys { toggle: true, ..MappingKeys::to(toggle.property) };
                scope.map_if_free(mapper, &control.to_string(), EntityId::SIM, &keys);
            }
        }
        for (name, keys) in &self.switches {
            scope.map_switch_if_free(mapper, name, flown, keys);
        }
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::joystick::device_info::AxisRange;
    use crate::wiring::test_wiring;

    const STICK_BUTTONS: &[u16] = &[288, 289];
    const PAD_BUTTONS: &[u16] = &[304, 305];

    fn profiles() -> Profiles {
        Profiles::built_in()
    }

    /// A device whose axes are centred, except that those in `at_an_end` are at their maximum.
    fn device(name: &str, axes: &[u16], at_an_end: &[u16], buttons: &[u16]) -> DeviceInfo {
        let mut info =
            DeviceInfo { name: name.into(), buttons: buttons.into(), ..DeviceInfo::default() };
        for &axis in axes {
            let position = if at_an_end.contains(&axis) { 255 } else { 128 };
            info.axes.insert(axis, AxisRange { min: 0, max: 255 });
            info.positions.insert(ControlCode::Axis(axis), position);
        }
        info
    }

    /// Describes which axis of a device drives which function, as `x=roll y=pitch`.
    fn mappings_of(info: &DeviceInfo) -> String {
        let Some(profile) = profiles().for_device(info) else { return "off centre".into() };
        let scope = ProfileScope { wiring: &test_wiring(), role: None, mapped_paths: Vec::new() };
        let mut mapper = Mapper::default();
        profile.add_mappings(&mut mapper, info, &scope);
        let mut descriptions = Vec::new();
        for (name, target) in mapper.names().zip(mapper.targets()) {
            let (_, function) = target.info.group_and_function();
            descriptions.push(format!("{}={function}", name.trim_start_matches("axes.")));
        }
        descriptions.join(" ")
    }

    #[test]
    fn known_devices_get_the_mappings_of_their_profiles() {
        let check = |usb_id: &str, axes: &[u16], expected: &str| {
            let mut info = device("", axes, &[], STICK_BUTTONS);
            info.usb_id = usb_id.to_string().try_into().unwrap();
            assert_eq!(mappings_of(&info), expected, "{usb_id}");
        };
        let stick = |levers| format!("x=roll y=pitch {levers}hat0y=pitch_trim");
        check("044f:b10a", &[0, 1, 5, 6, 16, 17], &stick("rz=yaw throttle=throttle "));
        check("044f:0405", &[0, 1, 5, 6, 16, 17], &stick("rz=yaw throttle=throttle "));
        check("046d:c215", &[0, 1, 5, 6, 16, 17], &stick("rz=yaw throttle=throttle "));
        check("044f:b108", &[0, 1, 2, 5, 6, 16, 17], &stick("z=throttle rz=yaw "));
        check("06a3:0762", &[0, 1, 2, 3, 4, 5, 6, 16, 17, 40], &stick("z=throttle rz=yaw "));
        check("231d:0200", &[0, 1, 2, 5, 16, 17], &stick("z=throttle rz=yaw "));
        check("0738:2221", &[0, 1, 3, 4, 5, 16, 17], &stick("rz=yaw "));
        check("044f:0402", &[0, 1, 16, 17], &stick(""));
        check("294b:1900", &[0, 1, 16, 17], &stick(""));
        check("06a3:0bac", &[0, 1, 2, 3, 4, 16, 17], &stick("z=throttle rx=propeller ry=mixture "));
        check("068e:00ff", &[0, 1, 2, 3, 4, 16, 17], &stick("z=throttle rx=mixture ry=propeller "));
        check("06a3:0c2d", &[0, 1, 2], "x=throttle y=propeller z=mixture");
        check("044f:0404", &[0, 1, 2, 5, 6, 16, 17], "z=throttle");
        check("044f:b687", &[0, 1, 2, 5, 7, 16, 17], "z=throttle rz=yaw");
        check("0738:a221", &[0, 1, 2, 3, 4, 5, 6, 7], "x=throttle");
        check("068e:00fa", &[0, 1, 2, 3, 4, 5], "x=throttle z=mixture ry=propeller");
        check("044f:040a", &[0, 1, 2, 3, 4, 5], "ry=throttle");
        check("044f:0407", &[0, 1, 2, 3, 4, 5, 6], "");
        check("044f:b679", &[0, 1, 2], "x=brake_right y=brake_left z=yaw");
        check("044f:b68f", &[0, 1, 2], "x=brake_right y=brake_left z=yaw");
        check("06a3:0764", &[0, 1, 5], "x=brake_left y=brake_right rz=yaw");
    }

    #[test]
    fn no_device_has_two_profiles() {
        let mut seen = Vec::new();
        let Profiles(profiles) = profiles();
        for profile in profiles.into_values() {
            for usb_id in profile.usb_ids {
                assert!(!seen.contains(&usb_id), "{usb_id}");
                seen.push(usb_id);
            }
        }
    }

    #[test]
    fn ordinary_sticks_yokes_and_gamepads_fly_with_no_profile() {
        let check = |info: DeviceInfo, levers: &str| {
            let expected = format!("x=roll y=pitch {levers}");
            assert_eq!(mappings_of(&info), expected.trim(), "{}", info.name);
        };
        let stick = |name, axes, at_an_end| device(name, axes, at_an_end, STICK_BUTTONS);
        let gamepad = |name, triggers| device(name, &[0, 1, 2, 3, 4, 5], triggers, PAD_BUTTONS);
        check(stick("USB Joystick", &[0, 1, 5, 6], &[6]), "rz=yaw throttle=throttle");
        check(stick("Acme 3D", &[0, 1, 2, 6], &[]), "z=yaw throttle=throttle");
        check(stick("Logitech Attack 3", &[0, 1, 2], &[2]), "z=throttle");
        check(stick("Saitek ST290 Pro", &[0, 1, 2, 5], &[2]), "z=throttle rz=yaw");
        check(stick("USB,2-axis 8-button gamepad", &[0, 1], &[]), "");
        check(stick("VPC Stick", &[0, 1, 2, 3, 4], &[]), "");
        check(stick("Cessna Yoke", &[0, 1, 2, 3, 4], &[2]), "");
        check(gamepad("X-Box 360 pad", &[2, 5]), "rx=yaw ry=throttle");
        check(gamepad("Controller", &[3, 4]), "z=yaw rz=throttle");
        assert_eq!(mappings_of(&stick("Acme Yoke", &[0, 1], &[1])), "off centre");
    }

    #[test]
    fn device_that_is_not_certainly_a_stick_a_yoke_or_a_gamepad_drives_nothing() {
        for info in [
            device("Acme Throttle Quadrant", &[0, 1, 2], &[], STICK_BUTTONS),
            device("Acme TQ3", &[0, 1, 2], &[0, 1, 2], STICK_BUTTONS),
            device("Acme TQ3", &[0, 1, 2], &[], STICK_BUTTONS),
            device("Acme TQ3", &[0, 1, 2], &[0, 1, 2], PAD_BUTTONS),
            device("Acme", &[0, 1, 2], &[0, 1], &[]),
            device("Acme", &[0], &[], &[]),
            device("G27", &[0, 1, 2, 5, 16, 17], &[1, 2, 5], STICK_BUTTONS),
            device("Acme Racing Wheel", &[0, 1, 2, 3, 4, 5], &[], PAD_BUTTONS),
            device("Lighting", &[0, 1, 2, 3, 4, 5, 6, 7, 8, 16, 17, 40], &[], STICK_BUTTONS),
            device("Transceiver", &[0, 1, 2, 3], &[], &[30, 256, 272, 288]),
            device("Boxer Joystick", &[0, 1, 2, 3, 4, 5, 6, 7], &[], PAD_BUTTONS),
            device("Acme Board", &[0, 1], &[], STICK_BUTTONS),
        ] {
            assert_eq!(mappings_of(&info), "", "{}", info.name);
        }
    }
}
