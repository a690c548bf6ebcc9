//! Decides whether a device that has no profile is certainly a stick, a yoke or a gamepad.
//!
//! Axes alone prove nothing: a quadrant's levers, pedals, a wheel and a motherboard's LED
//! controller all have an X and a Y. The kernel's values grow to the right and towards the pilot.

use std::collections::BTreeMap;

use evdev::KeyCode;

use super::controls::axis_key;
use super::device_info::DeviceInfo;
use super::gamepads::{GamepadLayout, ThumbStick};
use crate::mapping::MappingKeys;

const STICK_DEAD_ZONE: f64 = 0.03;
const GAMEPAD_DEAD_ZONE: f64 = 0.12;
const THUMB_THROTTLE_DEAD_ZONE: f64 = 0.3;
const THUMB_THROTTLE_RATE_PER_S: f64 = 0.5;
const HAT_TRIM_RATE_PER_S: f64 = 0.05;
/// An axis that rests within this fraction of its travel from the middle is taken to have a spring.
const CENTRE_TOLERANCE: f64 = 0.12;
/// A stick that does not call itself one has no more axes than this, not counting its hats.
const MAX_PLAIN_STICK_AXES: usize = 6;

// The kernel's codes for the axes.
const X: u16 = 0;
const Y: u16 = 1;
const Z: u16 = 2;
const RX: u16 = 3;
const RY: u16 = 4;
const RZ: u16 = 5;
const THROTTLE: u16 = 6;
const RUDDER: u16 = 7;
const WHEEL: u16 = 8;
const HAT_X: u16 = 16;
const HAT_Y: u16 = 17;

/// Words in the names of devices that have a stick's axes and buttons, but are something else.
#[rustfmt::skip]
const NOT_A_STICK_WORDS: [&str; 42] = [
    "throttle", "quadrant", "q-eng", "pedal", "rudder", "trim", "collective", "lever", "tiller",
    "panel", "mfd", "ufc", "button box", "switch box", "bu0836", "arduino",
    "wheel", "racing", "driving", "shifter", "brake", "fanatec", "simagic", "simucube",
    "arcade", "fightstick", "fighting", "guitar", "drum",
    "keyboard", "mouse", "keypad", "tartarus", "system control", "consumer control", " led ",
    "opentx", "edgetx", "ersky", "frsky", "radiomaster", "interlink",
];
const YOKE_WORDS: [&str; 2] = ["yoke", "flight controls"];
/// "Joystick" is not among these words, since nearly every device calls itself that.
const STICK_WORDS: [&str; 7] =
    ["flight stick", "flightstick", "sidestick", "hotas", "gladiator", "gunfighter", "vpc stick"];
const GAMEPAD_WORDS: [&str; 3] = ["pad", "controller", "joy-con"];

/// What a device has been recognised as.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DeviceClass {
    Stick,
    Yoke,
    Gamepad(GamepadLayout),
    /// Everything else says that the device steers, but X and Y have not yet been seen centred.
    OffCentre,
    Unknown,
}

/// A device's name in lower case. It has a space at each end, so that `" led "` matches there too.
struct SearchableName(String);

/// The axes that a device has for yaw and throttle, by the kernel's codes.
#[derive(Default)]
struct SecondaryAxes {
    yaw: Option<u16>,
    throttle: Option<u16>,
}

impl SearchableName {
    fn of(info: &DeviceInfo) -> Self {
        Self(format!(" {} ", info.name.to_lowercase()))
    }

    fn contains_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.0.contains(word))
    }
}

fn is_centred(info: &DeviceInfo, axis: u16) -> bool {
    info.travel_fraction(axis).is_some_and(|travel| (travel - 0.5).abs() <= CENTRE_TOLERANCE)
}

fn are_x_and_y_centred(info: &DeviceInfo) -> bool {
    is_centred(info, X) && is_centred(info, Y)
}

fn has_few_axes(info: &DeviceInfo) -> bool {
    info.axes.range(..HAT_X).count() <= MAX_PLAIN_STICK_AXES
}

fn has_typical_stick_axes(info: &DeviceInfo) -> bool {
    has_few_axes(info) && info.has_axis(THROTTLE) && (info.has_axis(RZ) || info.has_axis(HAT_Y))
}

/// The layout of a gamepad that follows the kernel's conventions.
fn conventional_gamepad(info: &DeviceInfo) -> Option<GamepadLayout> {
    let has_levers = [THROTTLE, RUDDER, WHEEL].into_iter().any(|axis| info.has_axis(axis));
    if has_levers || info.has_button(KeyCode::BTN_TRIGGER) || !info.has_button(KeyCode::BTN_SOUTH) {
        return None;
    }
    // On a gamepad that has both pairs of axes, the pair that is not centred is the triggers.
    let candidates =
        [ThumbStick { horizontal: RX, vertical: RY }, ThumbStick { horizontal: Z, vertical: RZ }];
    let right_stick = candidates
        .into_iter()
        .find(|stick| is_centred(info, stick.horizontal) && is_centred(info, stick.vertical));
    let code_if_present = |button: KeyCode| info.has_button(button).then_some(button.0);
    Some(GamepadLayout {
        right_stick,
        start_button: code_if_present(KeyCode::BTN_START),
        select_button: code_if_present(KeyCode::BTN_SELECT),
    })
}

/// Classifies a device for which only its springs can speak. It gets this one chance, and is never
/// `OffCentre`, because a quadrant's levers also pass through their middles sooner or later.
fn classify_by_springs(info: &DeviceInfo, name: &SearchableName) -> DeviceClass {
    let are_all_centred = info.axes.keys().all(|&axis| is_centred(info, axis));
    let is_unlike_a_quadrant = !are_all_centred
        || info.has_axis(HAT_Y)
        || info.has_axis(THROTTLE)
        || name.contains_any(&["stick", "pad"]);
    if are_x_and_y_centred(info) && is_unlike_a_quadrant && has_few_axes(info) {
        DeviceClass::Stick
    } else {
        DeviceClass::Unknown
    }
}

/// Classifies a device that has sent its first report.
pub(super) fn classify(info: &DeviceInfo) -> DeviceClass {
    let name = SearchableName::of(info);
    let has_x_and_y = info.has_axis(X) && info.has_axis(Y);
    let is_pointer = info.has_button(KeyCode::BTN_LEFT) || info.has_button(KeyCode::BTN_TOUCH);
    if !has_x_and_y || is_pointer || name.contains_any(&NOT_A_STICK_WORDS) {
        return DeviceClass::Unknown;
    }
    let is_at_rest = are_x_and_y_centred(info);
    let class = if let Some(layout) = info.gamepad {
        DeviceClass::Gamepad(layout)
    } else if let Some(layout) = conventional_gamepad(info) {
        // Home-made levers and pedals often have a gamepad's buttons, and pass their middles too.
        if !is_at_rest && !name.contains_any(&GAMEPAD_WORDS) {
            return DeviceClass::Unknown;
        }
        DeviceClass::Gamepad(layout)
    } else if !info.has_button(KeyCode::BTN_TRIGGER) {
        return DeviceClass::Unknown;
    } else if name.contains_any(&YOKE_WORDS) {
        DeviceClass::Yoke
    } else if name.contains_any(&STICK_WORDS) || has_typical_stick_axes(info) {
        DeviceClass::Stick
    } else {
        return classify_by_springs(info, &name);
    };
    if is_at_rest { class } else { DeviceClass::OffCentre }
}

/// Finds a stick's twist grip, which has a spring, and its throttle. Either is left out where two
/// axes could be it.
fn stick_secondary_axes(info: &DeviceInfo) -> SecondaryAxes {
    let twist = [RZ, RUDDER].into_iter().find(|&axis| is_centred(info, axis));
    let has_slider = info.has_axis(THROTTLE);
    if !info.has_axis(Z) {
        return SecondaryAxes { yaw: twist, throttle: has_slider.then_some(THROTTLE) };
    }
    if !is_centred(info, Z) {
        return SecondaryAxes { yaw: twist, throttle: (!has_slider).then_some(Z) };
    }
    if has_slider && twist.is_none() {
        return SecondaryAxes { yaw: Some(Z), throttle: Some(THROTTLE) };
    }
    // A centred Z is a twist grip on some sticks, and on others a throttle that stands at half.
    SecondaryAxes::default()
}

impl DeviceClass {
    /// The default mappings of a device of this class, by the keys of its axes.
    pub(super) fn axis_mappings(self, info: &DeviceInfo) -> BTreeMap<String, MappingKeys> {
        let mut mappings = BTreeMap::new();
        let mut dead_zone = STICK_DEAD_ZONE;
        let mut throttle = MappingKeys { invert: true, ..MappingKeys::to("controls.throttle") };
        let secondary = match self {
            Self::OffCentre | Self::Unknown => return mappings,
            Self::Yoke => SecondaryAxes::default(),
            Self::Stick => stick_secondary_axes(info),
            Self::Gamepad(layout) => {
                dead_zone = GAMEPAD_DEAD_ZONE;
                // A thumb stick springs back, so it sets the throttle's rate and not its position.
                throttle.rate_per_s = Some(THUMB_THROTTLE_RATE_PER_S);
                throttle.dead_zone = THUMB_THROTTLE_DEAD_ZONE;
                SecondaryAxes {
                    yaw: layout.right_stick.map(|stick| stick.horizontal),
                    throttle: layout.right_stick.map(|stick| stick.vertical),
                }
            }
        };
        let steering = |path| MappingKeys { dead_zone, ..MappingKeys::to(path) };
        mappings.insert(axis_key(X), steering("controls.roll"));
        mappings.insert(axis_key(Y), steering("controls.pitch"));
        if let Some(axis) = secondary.yaw {
            mappings.insert(axis_key(axis), steering("controls.yaw"));
        }
        if let Some(axis) = secondary.throttle {
            mappings.insert(axis_key(axis), throttle);
        }
        let trim = MappingKeys {
            rate_per_s: Some(HAT_TRIM_RATE_PER_S),
            ..MappingKeys::to("controls.pitch_trim")
        };
        mappings.insert(axis_key(HAT_Y), trim);
        mappings
    }
}
