//! Decides who has a control: whoever moved it last.
//!
//! A lever that has lost a control takes it back by moving a little from where it then stood, so a
//! noisy potentiometer, or a serial board that repeats itself, does not fight the pilot.

use ironbird_bus::ClientId;
use ironbird_flight::values::Handle;
use ironbird_world::message::{Joystick, Motion, Outcome};
use ironbird_world::property::{Kind, PropertyInfo};

use super::stepping::Stepping;

/// The share of a control's range by which a lever must move to take it back.
const TAKEOVER_SHARE: f64 = 0.02;
/// A key moves a control by these shares of its range in a second: gently out, and quickly back.
const GLIDE_OUT_PS: f64 = 0.6;
const GLIDE_BACK_PS: f64 = 2.0;
/// A held button waits this long before it repeats, so that a tap is one step.
const REPEAT_DELAY_S: f64 = 0.4;
/// A control remembers this many levers.
const MAX_LEVERS: usize = 4;

/// One lever or button, of one device, of one client.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct InputSource {
    pub(crate) client: ClientId,
    pub(crate) device: u16,
    pub(crate) control: u16,
}

/// The repeating of a step while its button is held.
#[derive(Clone, Copy, Debug)]
pub(super) struct Repeat {
    pub(super) rate_hz: f64,
    pub(super) next_in_s: f64,
}

/// The source that has a control, and its last input.
#[derive(Clone, Copy, Debug)]
pub(super) struct Holder {
    pub(super) source: InputSource,
    pub(super) motion: Motion,
    pub(super) amount: f64,
    /// The value that the control goes to if the source is lost.
    pub(super) safe: Option<f64>,
    pub(super) stepping: Stepping,
    pub(super) repeat: Option<Repeat>,
}

/// Where a physical lever or switch last stood.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lever {
    pub(crate) source: InputSource,
    pub(crate) position: f64,
    pub(super) safe: Option<f64>,
    /// Whether it stays where it is put, as a throttle does and a sprung stick does not.
    pub(super) is_latched: bool,
    /// Whether the simulation is waiting for it to agree, and has announced that.
    pub(crate) disagrees: bool,
}

/// The state of one writable property, beside its value.
#[derive(Clone, Debug)]
pub(crate) struct Control {
    pub(crate) handle: Handle,
    pub(crate) info: PropertyInfo,
    /// There is no holder after a `property.set`.
    pub(super) holder: Option<Holder>,
    /// The levers that have had the control, with the most recent first.
    pub(crate) levers: [Option<Lever>; MAX_LEVERS],
    /// Whether a component, such as an autopilot, has the control.
    pub(crate) is_automatic: bool,
}

impl Control {
    pub(super) fn new(handle: Handle, info: PropertyInfo) -> Self {
        Self { handle, info, holder: None, levers: [None; _], is_automatic: false }
    }

    /// Makes the control as if nobody had ever touched it.
    pub(super) fn clear(&mut self) {
        *self = Self::new(self.handle, self.info);
    }

    pub(crate) fn give_to_component(&mut self) {
        self.holder = None;
        self.is_automatic = true;
    }

    /// The span is finite even for a plug-in's property with no ends, since infinity times a rate of
    /// 0 is NaN.
    fn span(&self) -> f64 {
        (self.info.max - self.info.min).min(f64::MAX)
    }

    /// For a switch, a count or a number with no ends, any change is a move.
    fn takeover_distance(&self) -> f64 {
        if self.info.kind() == Kind::Float && self.info.has_ends() {
            TAKEOVER_SHARE * self.span()
        } else {
            0.0
        }
    }

    /// Whether a key, a rate or a held button drives the control.
    pub(super) fn is_moving(&self) -> bool {
        self.holder.as_ref().is_some_and(|holder| {
            matches!(holder.motion, Motion::Glide | Motion::Rate) || holder.repeat.is_some()
        })
    }

    pub(crate) fn is_held_by(&self, source: InputSource) -> bool {
        self.holder.is_some_and(|holder| holder.source == source)
    }

    /// Whether the property can take an input's safe value and its rate of repeating.
    pub(crate) fn admits_options(&self, safe: Option<f64>, repeat_hz: Option<f64>) -> bool {
        safe.is_none_or(|safe| self.info.admits(safe))
            && repeat_hz.is_none_or(|rate_hz| (0.1..=1000.0).contains(&rate_hz))
    }

    pub(super) fn set(&mut self, value: &mut f64, wanted: f64) -> Outcome {
        if !self.info.admits(wanted) {
            return Outcome::OutOfRange;
        }
        *value = wanted;
        self.holder = None;
        self.is_automatic = false;
        Outcome::Applied
    }

    /// The index in `levers` of this source, if it is remembered.
    pub(crate) fn lever_index(&self, source: InputSource) -> Option<usize> {
        self.levers.iter().position(|lever| lever.is_some_and(|lever| lever.source == source))
    }

    /// The index of the lever that has to agree with the simulation. Of several latched levers, that
    /// is the one that moved last. There is none while a component has the control.
    pub(crate) fn latched_lever_index(&self) -> Option<usize> {
        if self.is_automatic {
            return None;
        }
        self.levers.iter().position(|lever| lever.is_some_and(|lever| lever.is_latched))
    }

    /// Remembers where a lever stands, without giving it the control.
    pub(crate) fn remember_lever(&mut self, source: InputSource, input: &Joystick) {
        let index = self.lever_index(source);
        let disagrees = index.and_then(|index| self.levers[index]).is_some_and(|old| old.disagrees);
        self.levers[..=index.unwrap_or(MAX_LEVERS - 1)].rotate_right(1);
        self.levers[0] = Some(Lever {
            source,
            position: input.value,
            safe: input.safe,
            is_latched: input.latched == Some(true),
            disagrees,
        });
    }

    /// Whether a lever's new position is so near to its last that the change is only jitter.
    pub(crate) fn is_jitter(&self, source: InputSource, position: f64) -> bool {
        let known = self.lever_index(source).and_then(|index| self.levers[index]);
        known.is_some_and(|lever| (position - lever.position).abs() <= self.takeover_distance())
    }

    /// Applies an input from a device, which then holds the control unless it is outranked.
    pub(crate) fn apply_input(
        &mut self,
        value: &mut f64,
        source: InputSource,
        input: &Joystick,
    ) -> Outcome {
        let motion = input.motion.unwrap_or(Motion::Position);
        let amount = input.value;
        let is_holder = self.is_held_by(source);
        let is_continuous = self.info.kind() == Kind::Float;
        let stepping = Stepping {
            wraps: input.wrap == Some(true) && self.info.has_ends(),
            click: input.click.map(f64::abs),
            snaps: input.snap == Some(true),
        };
        match motion {
            Motion::Position if self.info.admits(amount) => {
                if !is_holder && self.is_jitter(source, amount) {
                    return Outcome::Outranked;
                }
                self.remember_lever(source, input);
                *value = amount;
            }
            // Letting go of a key is no claim to the control.
            Motion::Glide | Motion::Rate | Motion::Step if amount == 0.0 && !is_holder => {
                return Outcome::Outranked;
            }
            Motion::Glide if is_continuous && self.info.admits(amount) => {}
            Motion::Rate if is_continuous => {}
            Motion::Step if is_continuous || amount.fract() == 0.0 => {
                *value = stepping.apply(&self.info, *value, amount)
            }
            Motion::Select if self.info.admits(amount) => *value = amount,
            Motion::Toggle => {
                *value = if *value == self.info.max { self.info.min } else { self.info.max }
            }
            _ => return Outcome::OutOfRange,
        }
        let repeat = match input.repeat_hz {
            Some(rate_hz) if motion == Motion::Step && amount != 0.0 => {
                Some(Repeat { rate_hz, next_in_s: REPEAT_DELAY_S })
            }
            _ => None,
        };
        self.holder = Some(Holder { source, motion, amount, safe: input.safe, stepping, repeat });
        self.is_automatic = false;
        Outcome::Applied
    }

    /// Moves a value that a key, a rate or a held button is driving.
    pub(super) fn advance(&mut self, value: &mut f64, step_s: f64) {
        let span = self.span();
        let Some(holder) = &mut self.holder else { return };
        if holder.motion == Motion::Glide {
            let speed_ps = if holder.amount == 0.0 { GLIDE_BACK_PS } else { GLIDE_OUT_PS };
            let max_move = speed_ps * step_s * span;
            *value = holder.amount.clamp(*value - max_move, *value + max_move);
        } else if holder.motion == Motion::Rate {
            *value = (*value + holder.amount * step_s * span).clamp(self.info.min, self.info.max);
        } else if let Some(repeat) = &mut holder.repeat {
            repeat.next_in_s -= step_s;
            if repeat.next_in_s < 0.0 {
                let steps = (-repeat.next_in_s * repeat.rate_hz).floor() + 1.0;
                repeat.next_in_s += steps / repeat.rate_hz;
                *value = holder.stepping.apply(&self.info, *value, steps * holder.amount);
            }
        }
    }

    /// Forgets the sources that `is_lost` picks. If one of them had the control, the control goes to
    /// that source's safe value. With none, a stick's axis centres and a lever stays where it was.
    pub(super) fn release(&mut self, value: &mut f64, is_lost: impl Fn(InputSource) -> bool) {
        for lever in &mut self.levers {
            lever.take_if(|lever| is_lost(lever.source));
        }
        let Some(holder) = self.holder.take_if(|holder| is_lost(holder.source)) else { return };
        if let Some(safe) = holder.safe {
            *value = safe;
        } else if self.info.is_centring() {
            *value = 0.0;
        }
    }

    /// Gives the control to its latched lever, if it has one.
    pub(crate) fn give_to_latched_lever(&mut self) {
        if let Some(lever) = self.latched_lever_index().and_then(|index| self.levers[index]) {
            self.holder = Some(Holder {
                source: lever.source,
                motion: Motion::Position,
                amount: lever.position,
                safe: lever.safe,
                stepping: Stepping::default(),
                repeat: None,
            });
        }
    }

    /// If a lever has the control, puts the value where that lever stands.
    pub(crate) fn follow_lever(&self, value: &mut f64) {
        if let Some(Holder { motion: Motion::Position, amount, .. }) = self.holder {
            *value = amount;
        }
    }
}
