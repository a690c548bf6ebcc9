//! An aeroplane's autopilot. It moves the pilot's own controls, and gives a mode up when anyone
//! else moves one of them.

use ironbird_flight::Signals;
use ironbird_world::config::{KeyError, require, require_positive};
use ironbird_world::entity::EntityKind;
use ironbird_world::message::{Handling, Packet};
use ironbird_world::property::{Kind, PropertyInfo};
use schemars::JsonSchema;
use serde::Deserialize;

use super::route::Route;
use super::wingman::{self, Demands};
use super::{GRAVITY_MPS2, turn_deg};
use crate::{Component, Context, Memory, Output, Reading, Setup};

/// The time constants of the loops.
const HEADING_S: f64 = 4.0;
const BANK_S: f64 = 0.8;
const ALTITUDE_S: f64 = 7.0;
const CLIMB_S: f64 = 1.5;
const TRIM_S: f64 = 1.0;
const SPEED_S: f64 = 9.0;
const THROTTLE_S: f64 = 2.5;
const PITCH_DAMPING: f64 = 0.4;
const MOST_ROLL_DPS: f64 = 12.0;
const MOST_PULL_MPS2: f64 = 2.5;
/// In a formation it may bank this much more than a leader like it, and its throttle is quicker.
const WINGMAN_BANK_DEG: f64 = 15.0;
const WINGMAN_THROTTLE_S: f64 = 0.8;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Keys {
    /// The equivalent airspeed at which the three authorities hold.
    reference_mps: f64,
    /// What a small move of each control gives, scaled up to a full one.
    roll_authority_dps: f64,
    pitch_authority_mps2: f64,
    throttle_authority_mps2: f64,
    bank_deg: f64,
    climb_mps: f64,
    /// It gives up climbing, and then height, rather than fly slower.
    least_mps: f64,
}

/// One thing that it can hold.
struct Mode {
    switch: Output,
    target: Output,
    /// The first is centred when the mode is switched off, unless it is the throttle.
    controls: Vec<Output>,
    was_on: Memory<1>,
}

pub(super) struct Autopilot {
    keys: Keys,
    heading: Mode,
    altitude: Mode,
    speed: Mode,
    climb_mps: Output,
    follows: Output,
    route: Route,
    airspeed_mps: Reading,
    /// The airspeed one step ago, and whether it followed the route then.
    before: Memory<2>,
}

impl Keys {
    pub(super) fn build(self, setup: &mut Setup<'_>) -> Result<Autopilot, KeyError> {
        setup.require_kind(EntityKind::FixedWing)?;
        require_positive("reference_mps", self.reference_mps)?;
        require_positive("roll_authority_dps", self.roll_authority_dps)?;
        require_positive("pitch_authority_mps2", self.pitch_authority_mps2)?;
        require_positive("throttle_authority_mps2", self.throttle_authority_mps2)?;
        require("bank_deg", self.bank_deg, 1.0..=70.0)?;
        require("climb_mps", self.climb_mps, 0.0..=100.0)?;
        require("least_mps", self.least_mps, 0.0..=1000.0)?;
        let airspeed_mps = setup.reading("calibrated_airspeed_mps");
        let airspeed_mps =
            airspeed_mps.map_err(|_| KeyError::here("list `air_data` before the autopilot"))?;
        let mut mode = |what: &str, (target, unit, ends), controls: &[&str]| {
            let (switch, about) = (format!("autopilot.{what}_hold"), format!("The {what} to hold"));
            Ok::<_, KeyError>(Mode {
                switch: setup.switch(&switch, &format!("It holds `{target}`"))?,
                target: setup.knob(target, unit, &about, ends)?,
                controls: controls
                    .iter()
                    .map(|name| setup.output(name))
                    .collect::<Result<_, _>>()?,
                was_on: setup.memory(&format!("{switch}_was_on"))?,
            })
        };
        let climb = PropertyInfo::new(
            "autopilot.climb_mps",
            Kind::Float,
            "mps",
            "The most that it climbs or sinks",
        );
        Ok(Autopilot {
            keys: self,
            heading: mode(
                "heading",
                ("autopilot.heading_deg", "deg", [0.0, 360.0]),
                &["controls.roll"],
            )?,
            altitude: mode(
                "altitude",
                ("autopilot.altitude_msl_m", "m", [-1000.0, 1e5]),
                &["controls.pitch", "controls.pitch_trim"],
            )?,
            speed: mode(
                "speed",
                ("autopilot.calibrated_airspeed_mps", "mps", [0.0, 1000.0]),
                &["controls.throttle"],
            )?,
            climb_mps: setup.declare(climb.writable(0.0, 100.0), self.climb_mps)?,
            follows: setup.switch("autopilot.route", "It follows the route")?,
            route: Route::new(setup)?,
            airspeed_mps,
            before: setup.memory("autopilot.before")?,
        })
    }
}

impl Mode {
    /// Takes the controls when it is switched on, and switches off when it has lost one.
    fn is_flying(&self, context: &mut Context<'_>, centres: bool) -> bool {
        let (was_on, mut on) = (context.memory(self.was_on)[0] != 0.0, context.is_on(self.switch));
        if on && !was_on {
            self.controls.iter().for_each(|&control| context.take(control));
        } else if on {
            on = self.controls.iter().all(|&control| context.has(control));
        }
        if was_on && !on && centres && context.has(self.controls[0]) {
            context.set(self.controls[0], 0.0);
        }
        context.set(self.switch, on.into());
        *context.memory(self.was_on) = [on.into()];
        on
    }

    fn hold(&self, context: &mut Context<'_>, target: Option<f64>) {
        if let Some(target) = target {
            context.set(self.target, target);
            context.set(self.switch, 1.0);
        }
    }
}

impl Autopilot {
    /// Turns the route into targets for the three modes.
    fn follow(&self, context: &mut Context<'_>, followed: bool) {
        // Losing the heading mode ends the route too.
        if !context.is_on(self.follows) || followed && !context.is_on(self.heading.switch) {
            context.set(self.follows, 0.0);
            return self.route.leave(context);
        }
        let signals = context.signals();
        let crab_deg = turn_deg(signals.track_deg, signals.heading_deg);
        let speed_mps = signals.ground_speed_mps.max(signals.airspeed_mps).max(1.0);
        let turning_mps2 = GRAVITY_MPS2 * libm::tan(self.keys.bank_deg.to_radians());
        let radius_m = speed_mps * (speed_mps / turning_mps2 + 0.5 * HEADING_S);
        match self.route.guide(context, radius_m) {
            Some(guidance) => {
                self.heading.hold(context, Some((guidance.track_deg + crab_deg).rem_euclid(360.0)));
                self.altitude.hold(context, guidance.altitude_m);
                self.speed.hold(context, guidance.airspeed_mps);
            }
            None => context.set(self.follows, 0.0),
        }
    }

    /// How much stronger the surfaces are than at the reference speed.
    fn strength(&self, context: &Context<'_>) -> f64 {
        (context.signals().equivalent_airspeed_mps / self.keys.reference_mps).max(0.5)
    }

    fn steer(&self, context: &mut Context<'_>) {
        let (signals, most_deg) = (context.signals(), self.keys.bank_deg);
        let turn_dps = turn_deg(signals.heading_deg, context.get(self.heading.target)) / HEADING_S;
        let bank_deg = (turn_dps * signals.airspeed_mps / GRAVITY_MPS2).clamp(-most_deg, most_deg);
        self.bank(context, bank_deg);
    }

    fn bank(&self, context: &mut Context<'_>, bank_deg: f64) {
        let signals = context.signals();
        let roll_dps =
            ((bank_deg - signals.roll_deg) / BANK_S).clamp(-MOST_ROLL_DPS, MOST_ROLL_DPS);
        let lacking_dps = roll_dps - signals.air_rates_radps.x.to_degrees();
        let stick =
            (roll_dps + lacking_dps) / (self.keys.roll_authority_dps * self.strength(context));
        context.set(self.heading.controls[0], stick.clamp(-1.0, 1.0));
    }

    fn climb(&self, context: &mut Context<'_>) {
        let (signals, most_mps) = (context.signals(), context.get(self.climb_mps));
        let wanted_mps = (context.get(self.altitude.target) - signals.altitude_msl_m) / ALTITUDE_S;
        let spare_mps = signals.equivalent_airspeed_mps - self.keys.least_mps;
        let gaining_wpkg = signals.acceleration_ecef_mps2.dot(signals.body.velocity_ecef_mps);
        // The climb that it could keep up at this speed, and a little more for speed in hand.
        let affordable_mps = signals.vertical_speed_mps + gaining_wpkg / GRAVITY_MPS2 + spare_mps;
        let slow = spare_mps < 0.3 * self.keys.least_mps;
        let wanted_mps =
            wanted_mps.clamp(-most_mps, most_mps).min(if slow { affordable_mps } else { most_mps });
        self.pull(context, (wanted_mps - signals.vertical_speed_mps) / CLIMB_S);
    }

    /// The stick gives the acceleration, and the trim takes over what the stick holds.
    fn pull(&self, context: &mut Context<'_>, pull_mps2: f64) {
        let signals = context.signals();
        let pull_mps2 = pull_mps2.clamp(-MOST_PULL_MPS2, MOST_PULL_MPS2);
        let (sin_roll, cos_roll) = libm::sincos(signals.roll_deg.to_radians());
        let turning_mps2 = GRAVITY_MPS2 * (1.0 / cos_roll.max(0.3) - 1.0);
        // The rate of pitch stands for the acceleration, which it leads. That damps the nodding.
        let pitching_radps =
            signals.air_rates_radps.y * cos_roll - signals.air_rates_radps.z * sin_roll;
        let lacking_mps2 = pull_mps2 - pitching_radps * signals.airspeed_mps;
        let authority_mps2 =
            self.keys.pitch_authority_mps2 * self.strength(context) * self.strength(context);
        let stick = (pull_mps2 + turning_mps2 + PITCH_DAMPING * lacking_mps2) / authority_mps2;
        let trim = self.altitude.controls[1];
        let trimmed = context.get(trim) + lacking_mps2 / authority_mps2 * context.step_s / TRIM_S;
        context.set(self.altitude.controls[0], stick.clamp(-1.0, 1.0));
        context.set(trim, trimmed.clamp(-1.0, 1.0));
    }

    /// In place of its modes.
    fn keep_place(&self, context: &mut Context<'_>) {
        let (most_deg, throttle) = (self.keys.bank_deg + WINGMAN_BANK_DEG, self.speed.controls[0]);
        let Demands { bank_deg, pull_mps2, push_mps2 } =
            wingman::demands(context.signals(), context.get(self.climb_mps), self.keys.least_mps);
        self.bank(context, bank_deg.clamp(-most_deg, most_deg));
        self.pull(context, pull_mps2);
        let push =
            push_mps2 * context.step_s / (WINGMAN_THROTTLE_S * self.keys.throttle_authority_mps2);
        let wanted = context.get(throttle) + push;
        context.set(throttle, wanted.clamp(0.0, 1.0));
        Signals::of_mut(context.values).is_saturated =
            (bank_deg.abs() > most_deg || !(0.0..=1.0).contains(&wanted)).into();
    }

    fn drive(&self, context: &mut Context<'_>, before_mps: f64) {
        let (throttle, now_mps) = (self.speed.controls[0], context.get(self.airspeed_mps));
        let wanted_mps = (context.get(self.speed.target) - now_mps) * context.step_s / SPEED_S;
        let push = (wanted_mps - (now_mps - before_mps))
            / (THROTTLE_S * self.keys.throttle_authority_mps2);
        context.set(throttle, (context.get(throttle) + push).clamp(0.0, 1.0));
    }
}

impl Component for Autopilot {
    fn control(&mut self, context: &mut Context<'_>) {
        let [before_mps, followed] = *context.memory(self.before);
        if context.signals().is_guided != 0.0 {
            context.memory(self.before)[0] = context.get(self.airspeed_mps);
            return self.keep_place(context);
        }
        self.follow(context, followed != 0.0);
        if self.heading.is_flying(context, true) {
            self.steer(context);
        }
        if self.altitude.is_flying(context, true) {
            self.climb(context);
        }
        if self.speed.is_flying(context, false) {
            self.drive(context, before_mps);
        }
        *context.memory(self.before) = [context.get(self.airspeed_mps), context.get(self.follows)];
    }

    /// Its targets start at what the aircraft is doing.
    fn settle(&mut self, context: &mut Context<'_>) {
        let (signals, airspeed_mps) = (context.signals(), context.get(self.airspeed_mps));
        let (heading_deg, altitude_m) = (signals.heading_deg, signals.altitude_msl_m);
        context.set(self.heading.target, heading_deg);
        context.set(self.altitude.target, altitude_m.clamp(-1000.0, 1e5));
        context.set(self.speed.target, airspeed_mps.min(1000.0));
        context.memory(self.before)[0] = airspeed_mps;
    }

    fn handle(&mut self, packet: &Packet<'_>, context: &mut Context<'_>) -> Handling {
        self.route.handle(packet, context)
    }
}
