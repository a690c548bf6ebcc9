//! Turns one reading of one control into an input for the loop.

use std::ops::RangeInclusive;

use ironbird_world::message::{Joystick, Motion};
use ironbird_world::property::Kind;

use super::reading::{Cause, InvalidReading, Reading};
use super::shape::{Shape, travel_fraction};
use super::target::Target;

/// A lever may pass the limits that its device gives for it by this fraction of its travel.
const OVERTRAVEL: f64 = 0.1;
/// A bare number may pass its calibrated limit, but not by more than its whole travel.
const PLAUSIBLE_NUMBER_TRAVEL: RangeInclusive<f64> = -1.0..=2.0;

/// How a control moves its property.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    /// The property follows the control's position.
    Follow,
    /// At full deflection the property moves by this fraction of its range each second.
    Rate(f64),
    /// Each press flips the property.
    Toggle,
    /// Each press gives the property this value.
    Select(f64),
    /// Each press or click moves the property by a step.
    Step(Stepping),
}

/// The settings of an [`Action::Step`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stepping {
    pub(super) size: f64,
    /// How many steps a click takes when an encoder is spun.
    pub(super) fast_multiplier: f64,
    /// Whether a step past one end of the range comes in at the other.
    pub(super) wraps: bool,
    /// Whether steps land on whole multiples of the property's finest step.
    pub(super) snaps: bool,
    /// How often the step repeats while the control is held.
    pub(super) repeat_hz: Option<f64>,
}

/// One checked mapping from a control to a property.
#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub(super) target: Target,
    pub(super) action: Action,
    /// The raw numbers at the two ends of the travel, if the rig file calibrates them.
    pub(super) range: Option<[f64; 2]>,
    /// The raw number at rest, if the rig file calibrates it.
    pub(super) centre: Option<f64>,
    pub(super) is_inverted: bool,
    pub(super) shape: Shape,
    /// Whether a bare number is a position along the travel. Otherwise it is the property's value
    /// itself, in the mapping's unit.
    pub(super) is_shaped: bool,
    /// How many of the property's units make one of the mapping's.
    pub(super) unit_factor: f64,
    /// The value that the property takes if the device is lost.
    pub(super) safe_value: Option<f64>,
    /// Whether the control stays where it is put, and so must match the simulation at a start, a
    /// reset or a restore.
    pub(super) is_latched: bool,
    /// Whether a contact that the property follows may be closed only while it is held.
    pub(super) may_be_momentary: bool,
}

fn is_within_overtravel(raw: f64, limits: [f64; 2]) -> bool {
    (-OVERTRAVEL..=1.0 + OVERTRAVEL).contains(&travel_fraction(raw, limits, None))
}

impl Rule {
    pub(super) fn input(&self, motion: Motion, value: f64) -> Joystick {
        let is_latched = self.is_latched && motion == Motion::Position;
        Joystick {
            safe: self.safe_value,
            latched: is_latched.then_some(true),
            ..self.target.input(motion, value)
        }
    }

    /// The control's position from 0 to 1, after calibration and shaping. `number_limits` are the
    /// ends of the travel for a bare number that has no calibrated range.
    fn shaped_fraction(
        &self,
        reading: Reading,
        number_limits: [f64; 2],
    ) -> Result<f64, InvalidReading> {
        let travel = match reading {
            Reading::Lever { raw, limits } => {
                let range = self.range.unwrap_or(limits);
                if !is_within_overtravel(raw, limits) && !is_within_overtravel(raw, range) {
                    return Err(InvalidReading);
                }
                travel_fraction(raw, range, self.centre)
            }
            Reading::Button { is_pressed } => is_pressed.into(),
            Reading::Clicks { .. } => return Err(InvalidReading),
            Reading::Number(raw) => {
                let travel = travel_fraction(raw, self.range.unwrap_or(number_limits), self.centre);
                if !PLAUSIBLE_NUMBER_TRAVEL.contains(&travel) {
                    return Err(InvalidReading);
                }
                travel
            }
        };
        Ok(self.shape.apply(if self.is_inverted { 1.0 - travel } else { travel }))
    }

    /// The value of a property that follows the control.
    fn followed_value(&self, reading: Reading) -> Result<f64, InvalidReading> {
        let property = &self.target.info;
        let value = match reading {
            Reading::Number(raw) if !self.is_shaped => raw * self.unit_factor,
            Reading::Lever { raw, .. } if !property.has_ends() => raw * self.unit_factor,
            Reading::Button { is_pressed } if !property.has_ends() => is_pressed.into(),
            _ => {
                let limits = [property.min / self.unit_factor, property.max / self.unit_factor];
                self.target.value_at(self.shaped_fraction(reading, limits)?)
            }
        };
        if property.admits(value) { Ok(value) } else { Err(InvalidReading) }
    }

    /// How far the control is pushed, from -1 to 1. A button deflects only one way.
    fn deflection(&self, reading: Reading) -> Result<f64, InvalidReading> {
        match reading {
            Reading::Button { is_pressed } => Ok(f64::from(is_pressed) * self.sign()),
            _ => Ok(2.0 * self.shaped_fraction(reading, [-1.0, 1.0])? - 1.0),
        }
    }

    /// Whether the control is pressed, for an action that happens once for each press.
    fn is_pressed(&self, reading: Reading) -> Result<bool, InvalidReading> {
        match reading {
            Reading::Clicks { .. } => Err(InvalidReading),
            Reading::Lever { .. } => Ok(self.deflection(reading)? > 0.5),
            _ => Ok(reading.is_pressed() != self.is_inverted),
        }
    }

    fn sign(&self) -> f64 {
        if self.is_inverted { -1.0 } else { 1.0 }
    }

    /// If `reading` may be a momentary button that is being held, returns the value that the
    /// property will have once the button is released.
    pub(super) fn value_when_released(&self, reading: Reading) -> Option<f64> {
        let is_boolean = self.target.info.kind() == Kind::Bool;
        let released = match reading {
            Reading::Button { .. } => Reading::Button { is_pressed: self.is_inverted },
            Reading::Number(0.0 | 1.0) if is_boolean => Reading::Number(self.is_inverted.into()),
            _ => return None,
        };
        if !self.may_be_momentary || reading == released {
            return None;
        }
        self.followed_value(released).ok()
    }

    /// An input of `count` steps. With a `repeat_hz`, the loop repeats them until the next input.
    fn step_input(&self, count: f64, stepping: Stepping) -> Joystick {
        let snaps = stepping.snaps && count.fract() == 0.0;
        let grid = if snaps { self.target.finest_step.divisor_of(stepping.size) } else { None };
        Joystick {
            wrap: stepping.wraps.then_some(true),
            repeat_hz: stepping.repeat_hz,
            click: Some(grid.unwrap_or(stepping.size.abs())),
            snap: grid.is_some().then_some(true),
            ..self.input(Motion::Step, count * stepping.size)
        }
    }

    /// The input for an encoder's clicks, which never repeat.
    fn click_input(
        &self,
        count: f64,
        stepping: Stepping,
    ) -> Result<Option<Joystick>, InvalidReading> {
        let input = self.step_input(count * self.sign(), Stepping { repeat_hz: None, ..stepping });
        if !input.value.is_finite() {
            return Err(InvalidReading);
        }
        Ok((input.value != 0.0).then_some(input))
    }

    /// The input for a control whose deflection has just changed.
    fn deflection_input(&self, deflection: f64) -> Option<Joystick> {
        let is_deflected = deflection != 0.0;
        match self.action {
            Action::Rate(rate) => Some(self.input(Motion::Rate, rate * deflection)),
            Action::Step(stepping) if is_deflected || stepping.repeat_hz.is_some() => {
                Some(self.step_input(deflection, stepping))
            }
            Action::Toggle if is_deflected => Some(self.input(Motion::Toggle, 0.0)),
            Action::Select(value) if is_deflected => Some(self.input(Motion::Select, value)),
            _ => None,
        }
    }

    /// Returns the input that `reading` causes, if any, and updates `last_deflection`, by which
    /// presses and releases are detected.
    pub(super) fn apply(
        &self,
        reading: Reading,
        cause: Cause,
        last_deflection: &mut f64,
    ) -> Result<Option<Joystick>, InvalidReading> {
        let deflection = match self.action {
            Action::Follow => {
                let value = self.followed_value(reading)?;
                return Ok(Some(self.input(Motion::Position, value)));
            }
            Action::Step(stepping) => match reading {
                Reading::Clicks { count, is_fast } => {
                    let multiplier = if is_fast { stepping.fast_multiplier } else { 1.0 };
                    return self.click_input(count * multiplier, stepping);
                }
                Reading::Number(count) if stepping.repeat_hz.is_none() => {
                    return self.click_input(count, stepping);
                }
                _ => self.deflection(reading)?.round(),
            },
            Action::Rate(_) => self.deflection(reading)?,
            Action::Toggle | Action::Select(_) => self.is_pressed(reading)?.into(),
        };
        let has_changed = *last_deflection != deflection;
        *last_deflection = deflection;
        // Polling cannot show a press, but it does show a release.
        let is_polled_press = cause == Cause::Polled && deflection != 0.0;
        if !has_changed || is_polled_press {
            return Ok(None);
        }
        Ok(self.deflection_input(deflection))
    }

    /// The input that releases the property, for when the shift button takes its control away.
    pub(super) fn release_input(&self) -> Option<Joystick> {
        match self.action {
            Action::Rate(_) => Some(self.input(Motion::Rate, 0.0)),
            Action::Step(stepping) if stepping.repeat_hz.is_some() => {
                Some(self.step_input(0.0, stepping))
            }
            Action::Follow if self.target.info.is_centring() => {
                Some(self.input(Motion::Position, 0.0))
            }
            _ => None,
        }
    }
}
