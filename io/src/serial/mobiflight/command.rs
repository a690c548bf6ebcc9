//! The commands that are sent to a MobiFlight board. None of them changes the board's stored
//! set-up.
//!
//! An `index` counts the board's devices of one kind, in the order of its list.

use std::fmt::Display;

/// Asks the board to identify itself.
pub(super) const GET_INFO: &str = "9;";
/// Asks the board for the list of its devices.
pub(super) const GET_DEVICE_LIST: &str = "12;";
/// Switches power saving off, which keeps the outputs lit.
pub(super) const KEEP_ALIVE: &str = "18,0;";
/// Wakes the board, asks it to report every input, and then asks it to identify itself. Firmware 2
/// does not mark the end of its inputs, so the identity serves as that mark.
pub(super) const GET_POSITIONS: &str = "18,0;23;9;";

/// Writes the digits in `digit_mask` of a 7-segment chip. `characters` are given from the left.
pub(super) fn set_digits(
    index: usize,
    chip: usize,
    characters: &str,
    point_mask: u32,
    digit_mask: u32,
) -> String {
    format!("1,{index},{chip},{characters},{point_mask},{digit_mask};")
}

/// Sets a lamp's brightness. `address` is its pin or its index, depending on the firmware.
pub(super) fn set_lamp(address: usize, level: u8) -> String {
    format!("2,{address},{level};")
}

pub(super) fn set_stepper_target(index: usize, steps: impl Display) -> String {
    format!("3,{index},{steps};")
}

pub(super) fn set_servo(index: usize, angle_deg: u8) -> String {
    format!("4,{index},{angle_deg};")
}

/// Makes a stepper turn until its home switch closes.
pub(super) fn seek_home(index: usize) -> String {
    format!("21,{index};")
}

/// Makes a stepper's current position its zero.
pub(super) fn set_stepper_zero(index: usize) -> String {
    format!("22,{index};")
}

/// The start of the command that writes an LCD. The characters and the `;` follow it.
pub(super) fn lcd_prefix(index: usize) -> String {
    format!("25,{index},")
}

pub(super) fn set_brightness(index: usize, chip: usize, level: u8) -> String {
    format!("26,{index},{chip},{level};")
}

pub(super) fn set_shift_register_bit(index: usize, bit: usize, level: u8) -> String {
    format!("27,{index},{bit},{level};")
}

pub(super) fn set_stepper_speed(index: usize, speed: u16, acceleration: u16) -> String {
    format!("31,{index},{speed},{acceleration};")
}
