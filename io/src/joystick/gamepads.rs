//! The gamepads that gilrs knows from SDL's database.
//!
//! The database is needed because many gamepads have just the axes and buttons of a flight stick.

use std::collections::HashMap;
use std::path::PathBuf;

use gilrs::ev::Code;
use gilrs::{Axis, Button, Gamepad, GilrsBuilder, LinuxGamepadExt, MappingSource};

/// The kernel's codes for the two axes of a thumb stick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ThumbStick {
    pub(super) horizontal: u16,
    pub(super) vertical: u16,
}

/// The kernel's codes for the controls whose codes differ between gamepads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct GamepadLayout {
    pub(super) right_stick: Option<ThumbStick>,
    pub(super) start_button: Option<u16>,
    pub(super) select_button: Option<u16>,
}

/// gilrs packs the event's type into the upper half of its code, and the kernel's code below it.
fn kernel_code(code: Code) -> u16 {
    code.into_u32() as u16
}

fn right_stick(gamepad: &Gamepad<'_>) -> Option<ThumbStick> {
    Some(ThumbStick {
        horizontal: kernel_code(gamepad.axis_code(Axis::RightStickX)?),
        vertical: kernel_code(gamepad.axis_code(Axis::RightStickY)?),
    })
}

fn layout_of(gamepad: &Gamepad<'_>) -> GamepadLayout {
    GamepadLayout {
        right_stick: right_stick(gamepad),
        start_button: gamepad.button_code(Button::Start).map(kernel_code),
        select_button: gamepad.button_code(Button::Select).map(kernel_code),
    }
}

/// The layouts of the known gamepads that are plugged in now, by their device nodes. Without udev,
/// gilrs finds none.
pub(super) fn known_gamepads() -> HashMap<PathBuf, GamepadLayout> {
    let mut layouts = HashMap::new();
    let Ok(gilrs) = GilrsBuilder::new().with_force_feedback(false).build() else { return layouts };
    for (_, gamepad) in gilrs.gamepads() {
        if gamepad.mapping_source() == MappingSource::SdlMappings {
            layouts.insert(gamepad.devpath().into(), layout_of(&gamepad));
        }
    }
    layouts
}
