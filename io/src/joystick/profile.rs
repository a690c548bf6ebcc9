//! How a device flies when the scenario does not map it.

use std::collections::BTreeMap;

use evdev::KeyCode;
use indexmap::IndexMap;
use ironbird_world::entity::EntityId;
use ironbird_world::role::Role;
use serde::Deserialize;

use super::controls::{axis, axis_name};
use super::{Code, Survey};
use crate::Wiring;
use crate::mapping::{Keys, Mapper};
use crate::usb::UsbId;

const STICK_DEAD_ZONE: f64 = 0.03;
const GAMEPAD_DEAD_ZONE: f64 = 0.12;
/// An axis that rests within this share of an end has no spring to its middle.
const AT_AN_END: f64 = 0.1;

/// The kernel's codes.
const X: u16 = 0;
const Y: u16 = 1;
const Z: u16 = 2;
const RX: u16 = 3;
const RY: u16 = 4;
const RZ: u16 = 5;
const THROTTLE: u16 = 6;
const RUDDER: u16 = 7;
const HAT_Y: u16 = 17;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Profile {
    usb_ids: Vec<UsbId>,
    axes: BTreeMap<String, Keys>,
}

/// The devices that are known by their USB ids.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Profiles(IndexMap<String, Profile>);

/// Whether an axis rests at its upper end, if it rests at one.
fn resting_end(survey: &Survey, axis: u16) -> Option<bool> {
    let travel = survey.travel(axis)?;
    (!(AT_AN_END..=1.0 - AT_AN_END).contains(&travel)).then_some(travel > 0.5)
}

/// A guess from its axes. The kernel's values grow to the right and towards the pilot.
fn guess(survey: &Survey) -> BTreeMap<String, Keys> {
    let first = |axes: &[u16]| axes.iter().copied().find(|axis| survey.axes.contains_key(axis));
    let gamepad = survey.buttons.contains(&KeyCode::BTN_SOUTH.0);
    let dead_zone = if gamepad { GAMEPAD_DEAD_ZONE } else { STICK_DEAD_ZONE };
    let steering = |name| Keys { dead_zone, ..Keys::to(name) };
    let throttle = Keys { invert: true, ..Keys::to("controls.throttle") };
    let mut axes =
        vec![(first(&[HAT_Y]), Keys { rate_per_s: Some(0.05), ..Keys::to("controls.pitch_trim") })];
    let twist = if survey.buttons.is_empty() {
        // Pedals: the rudder is the one axis that centres.
        survey.axes.keys().rev().copied().find(|&axis| resting_end(survey, axis).is_none())
    } else if gamepad {
        // A thumb stick springs back, so it moves the throttle instead of being it.
        axes.push((first(&[RY, RZ]), Keys { rate_per_s: Some(0.5), dead_zone: 0.3, ..throttle }));
        first(&[RX, Z])
    } else {
        // Beside a twist grip, Z is the main lever and THROTTLE a lesser slider. Without one, a
        // stick that has both uses Z for the twist.
        let twist = first(&[RZ, RUDDER]);
        let lever = first(if twist.is_some() { &[Z, THROTTLE] } else { &[THROTTLE, Z] });
        axes.push((lever, throttle));
        twist.or(first(&[Z]).filter(|&z| Some(z) != lever))
    };
    if survey.buttons.is_empty() {
        axes.push((twist.filter(|_| survey.axes.len() != 2), steering("controls.yaw")));
    } else if [X, Y].into_iter().any(|axis| resting_end(survey, axis).is_some()) {
        let name = survey.name.escape_debug();
        tracing::warn!(
            "\"{name}\" rests at the end of X or Y, so it does not steer; map it with `ironbird bind`"
        );
    } else {
        let sticks = [
            (first(&[X]), "controls.roll"),
            (first(&[Y]), "controls.pitch"),
            (twist, "controls.yaw"),
        ];
        axes.extend(sticks.map(|(axis, name)| (axis, steering(name))));
    }
    axes.into_iter().filter_map(|(axis, keys)| Some((axis_name(axis?), keys))).collect()
}

impl Profiles {
    /// A device of a higher rank has the better lever for a control that both have.
    pub(super) fn rank(&self, survey: &Survey) -> Option<usize> {
        self.0.values().position(|profile| profile.usb_ids.contains(&survey.usb_id))
    }

    /// Maps the controls that `mapper` has left free to the properties that are not `taken`.
    pub(super) fn fill(
        &self,
        mapper: &mut Mapper,
        survey: &Survey,
        (wiring, role): (&Wiring, Option<&Role>),
        taken: &[&str],
    ) {
        let Some(flown) = role.map(|role| role.entity).or(wiring.flown) else { return };
        let mut add = |control: &str, entity: EntityId, keys: &Keys| {
            let property = keys.to.as_ref().and_then(|name| wiring.directory.of(entity, name));
            let Some(target) = property.and_then(|property| wiring.target(property, role)) else {
                return;
            };
            if mapper.find(control).is_none() && !taken.contains(&&*target.path) {
                // Refused only if this entity's property is of another sort.
                let _ = mapper.map(control, keys, &|_| Ok(target.clone()), true);
            }
        };
        let axes =
            self.rank(survey).map_or_else(|| guess(survey), |rank| self.0[rank].axes.clone());
        // Until a device has first reported, all its axes read 0.
        let has_reported = survey.positions.values().any(|&value| value != 0);
        for &code in survey.axes.keys() {
            let Some(mut keys) = axes.get(&axis_name(code)).cloned() else { continue };
            if has_reported && keys.to.as_ref().is_some_and(|name| name.contains("brake")) {
                keys.invert = resting_end(survey, code).unwrap_or(keys.invert);
            }
            axis(&axis_name(code)).iter().for_each(|control| add(control, flown, &keys));
        }
        for (KeyCode(button), name) in
            [(KeyCode::BTN_START, "frozen"), (KeyCode::BTN_SELECT, "reset")]
        {
            if [KeyCode::BTN_SOUTH.0, button].iter().all(|code| survey.buttons.contains(code)) {
                let control = format!("buttons.{}", survey.key_of(Code::Button(button)).1);
                add(&control, EntityId::SIM, &Keys { toggle: true, ..Keys::to(name) });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ironbird_world::config::parse_text;

    use super::*;
    use crate::target::test_wiring;

    /// Which axis drives what, on a device whose `resting` axes are at their upper end.
    fn mapped(usb_id: [u16; 2], axes: &[u16], resting: &[u16], buttons: &[u16]) -> String {
        let position = |&axis| (Code::Axis(axis), if resting.contains(&axis) { 255 } else { 128 });
        let survey = Survey {
            usb_id: UsbId(usb_id),
            axes: axes.iter().map(|&axis| (axis, [0, 255])).collect(),
            positions: axes.iter().map(position).collect(),
            buttons: buttons.into(),
            ..Survey::default()
        };
        let profiles: Profiles =
            parse_text(include_str!("../../../configs/profiles.toml")).unwrap();
        let mut mapper = Mapper::default();
        profiles.fill(&mut mapper, &survey, (&test_wiring(), None), &[]);
        let pairs = mapper.names().zip(mapper.targets());
        let pairs = pairs
            .map(|(name, target)| format!("{}={}", &name[5..], target.info.group_and_function().1));
        pairs.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn known_devices_get_their_own_controls() {
        let stick = |lever| format!("x=roll y=pitch {lever} hat0y=pitch_trim");
        for (id, axes, expected) in [
            ([0x044f, 0xb10a], &[0, 1, 5, 6, 16, 17][..], stick("rz=yaw throttle=throttle")),
            ([0x046d, 0xc215], &[0, 1, 5, 6, 16, 17], stick("rz=yaw throttle=throttle")),
            ([0x044f, 0xb108], &[0, 1, 2, 5, 6, 16, 17], stick("z=throttle rz=yaw")),
            ([0x06a3, 0x0762], &[0, 1, 2, 3, 4, 5, 6, 16, 17, 40], stick("z=throttle rz=yaw")),
            ([0x231d, 0x0200], &[0, 1, 2, 5, 16, 17], stick("z=throttle rz=yaw")),
            ([0x044f, 0x0402], &[0, 1, 16, 17], "x=roll y=pitch hat0y=pitch_trim".into()),
            ([0x044f, 0x0404], &[0, 1, 2, 5, 6, 16, 17], "z=throttle".into()),
            ([0x044f, 0xb687], &[0, 1, 2, 5, 7, 16, 17], "z=throttle rz=yaw".into()),
            ([0x044f, 0xb679], &[0, 1, 2], "x=brake_right y=brake_left z=yaw".into()),
            ([0x06a3, 0x0764], &[0, 1, 5], "x=brake_left y=brake_right rz=yaw".into()),
        ] {
            assert_eq!(mapped(id, axes, &[], &[288]), expected, "{id:04x?}");
        }
    }

    #[test]
    fn unknown_devices_are_guessed_from_their_axes() {
        assert_eq!(
            mapped([1, 1], &[0, 1, 2, 6], &[], &[288]),
            "x=roll y=pitch z=yaw throttle=throttle"
        );
        assert_eq!(
            mapped([1, 1], &[0, 1, 2, 3, 4, 5], &[], &[304]),
            "x=roll y=pitch rx=yaw ry=throttle"
        );
        assert_eq!(mapped([1, 1], &[0, 1, 2], &[1, 2], &[]), "x=yaw");
    }
}
