//! An aeroplane's `autopilot`. It moves the pilot's own controls, and gives a mode up when anyone else
//! moves one of them.

mod mode;
pub(crate) mod route;
mod wingman;

use ironbird_flight::values::{Memory, Output, Reading};
use ironbird_world::config::{KeyError, require, require_positive};
use ironbird_world::entity::EntityKind;
use ironbird_world::message::{Handling, Packet};
use ironbird_world::property::{Kind, PropertyInfo};
use mode::{Mode, ModeDescription};
use route::{AIRSPEEDS_MPS, ALTITUDES_M, Route};
use schemars::JsonSchema;
use serde::Deserialize;

use super::maths::{GRAVITY_MPS2, shortest_turn_deg};
use super::power::Power;
use crate::simulation::component::{Component, context::Context, setup::Setup};

/// The switch that makes the autopilot follow its route.
pub(crate) const ROUTE_SWITCH: &str = "autopilot.route";
const PITCH_TRIM: &str = "controls.pitch_trim";

/// The time constants of the loops.
const HEADING_S: f64 = 4.0;
/// Within this error of heading, the autopilot learns the bank that a propeller makes it need.
const LEARNING_DEG: f64 = 8.0;
const LEARNING_S: f64 = 30.0;
const MAX_LEARNT_BANK_DEG: f64 = 15.0;
const BANK_S: f64 = 0.8;
const ALTITUDE_S: f64 = 7.0;
const CLIMB_S: f64 = 1.5;
const TRIM_S: f64 = 1.0;
const SPEED_S: f64 = 9.0;
const THROTTLE_S: f64 = 2.5;
const PITCH_DAMPING: f64 = 0.4;
const MAX_ROLL_RATE_DPS: f64 = 12.0;
const MAX_PULL_MPS2: f64 = 2.5;
const MAX_CLIMB_MPS: f64 = 100.0;
/// The gains are not raised any further below this share of the reference speed.
const MIN_SPEED_RATIO: f64 = 0.5;
/// A turn is not made up for beyond the bank that has this cosine.
const MIN_COS_BANK: f64 = 0.3;
/// An aeroplane is slow when it is within this share of its least speed.
const SLOW_MARGIN_SHARE: f64 = 0.3;
/// In a formation it may bank this much more than a leader like it, and its throttle is quicker.
const WINGMAN_EXTRA_BANK_DEG: f64 = 15.0;
const WINGMAN_THROTTLE_S: f64 = 0.8;

const HEADING_MODE: ModeDescription = ModeDescription {
    name: "heading",
    target: "autopilot.heading_deg",
    unit: "deg",
    range: 0.0..=360.0,
    control: "controls.roll",
    centres_control: true,
    trim: None,
};
const ALTITUDE_MODE: ModeDescription = ModeDescription {
    name: "altitude",
    target: "autopilot.altitude_msl_m",
    unit: "m",
    range: ALTITUDES_M,
    control: "controls.pitch",
    centres_control: true,
    trim: Some(PITCH_TRIM),
};
const SPEED_MODE: ModeDescription = ModeDescription {
    name: "speed",
    target: "autopilot.calibrated_airspeed_mps",
    unit: "mps",
    range: AIRSPEEDS_MPS,
    control: "controls.throttle",
    centres_control: false,
    trim: None,
};

/// The autopilot holds heading, altitude and speed, and follows a route. List it after `air_data`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    /// The equivalent airspeed at which the three authorities are given.
    reference_mps: f64,
    /// The roll rate that full roll control would give, as scaled up from a small movement.
    roll_authority_dps: f64,
    /// The normal acceleration that full pitch control would give, as scaled up from a small
    /// movement.
    pitch_authority_mps2: f64,
    /// The forward acceleration that full throttle would give, as scaled up from a small movement.
    throttle_authority_mps2: f64,
    /// The steepest bank with which the autopilot turns, from 1 to 70.
    bank_deg: f64,
    /// The starting value of `autopilot.climb_mps`, which is the fastest that the autopilot climbs
    /// or descends.
    climb_mps: f64,
    /// The lowest equivalent airspeed. The autopilot gives up climbing, and then gives up height,
    /// rather than fly slower.
    #[serde(rename = "least_mps")]
    min_airspeed_mps: f64,
    /// The circuit without which the autopilot disengages. By default it needs none.
    power: Option<String>,
}

pub(crate) struct Autopilot {
    keys: Keys,
    power: Power,
    heading: Mode,
    altitude: Mode,
    speed: Mode,
    pitch_trim: Output,
    max_climb_mps: Output,
    route_switch: Output,
    route: Route,
    airspeed_mps: Reading,
    /// The airspeed one step ago, and whether the route was being followed then.
    last_step: Memory<2>,
    /// The bank that it asks for in straight flight. An aeroplane with no propeller needs none.
    learnt_bank_deg: Option<Memory<1>>,
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<Autopilot, KeyError> {
    setup.require_kind(EntityKind::FixedWing)?;
    require_positive("reference_mps", keys.reference_mps)?;
    require_positive("roll_authority_dps", keys.roll_authority_dps)?;
    require_positive("pitch_authority_mps2", keys.pitch_authority_mps2)?;
    require_positive("throttle_authority_mps2", keys.throttle_authority_mps2)?;
    require("bank_deg", keys.bank_deg, 1.0..=70.0)?;
    require("climb_mps", keys.climb_mps, 0.0..=MAX_CLIMB_MPS)?;
    require("least_mps", keys.min_airspeed_mps, AIRSPEEDS_MPS)?;
    let airspeed_mps = setup
        .reading("calibrated_airspeed_mps")
        .map_err(|_| KeyError::here("list `air_data` before the autopilot"))?;
    let max_climb = PropertyInfo::new(
        "autopilot.climb_mps",
        Kind::Float,
        "mps",
        "The fastest that the autopilot climbs or descends",
    );
    let mut learnt_bank_deg = None;
    if !setup.values.systems().piston_engines().is_empty() {
        learnt_bank_deg = Some(setup.memory("autopilot.learnt_bank_deg")?);
    }
    Ok(Autopilot {
        learnt_bank_deg,
        power: Power::find(setup, "power", keys.power.as_deref())?,
        heading: Mode::new(HEADING_MODE, setup)?,
        altitude: Mode::new(ALTITUDE_MODE, setup)?,
        speed: Mode::new(SPEED_MODE, setup)?,
        pitch_trim: setup.output(PITCH_TRIM)?,
        max_climb_mps: setup.declare(max_climb.writable(0.0, MAX_CLIMB_MPS), keys.climb_mps)?,
        route_switch: setup
            .declare_switch(ROUTE_SWITCH, "Whether the autopilot follows the route")?,
        route: Route::new(setup)?,
        airspeed_mps,
        last_step: setup.memory("autopilot.before")?,
        keys,
    })
}

impl Autopilot {
    /// Turns the route into targets for the three modes.
    fn follow_route(&self, context: &mut Context<'_>, was_following: bool) {
        // Losing the heading mode ends the route too.
        let has_lost_heading = was_following && !context.is_on(self.heading.switch);
        if !context.is_on(self.route_switch) || has_lost_heading {
            context.set(self.route_switch, 0.0);
            self.route.leave_leg(context);
            return;
        }
        let signals = context.signals();
        let crab_deg = shortest_turn_deg(signals.track_deg, signals.heading_deg);
        let speed_mps = signals.ground_speed_mps.max(signals.airspeed_mps).max(1.0);
        let turning_mps2 = GRAVITY_MPS2 * libm::tan(self.keys.bank_deg.to_radians());
        let turn_radius_m = speed_mps * (speed_mps / turning_mps2 + 0.5 * HEADING_S);
        let Some(guidance) = self.route.guide(context, turn_radius_m) else {
            context.set(self.route_switch, 0.0);
            return;
        };
        self.heading.hold(context, (guidance.track_deg + crab_deg).rem_euclid(360.0));
        if let Some(altitude_m) = guidance.altitude_m {
            self.altitude.hold(context, altitude_m);
        }
        if let Some(airspeed_mps) = guidance.airspeed_mps {
            self.speed.hold(context, airspeed_mps);
        }
    }

    /// The equivalent airspeed over the reference speed. The surfaces' authority grows with it.
    fn speed_ratio(&self, context: &Context<'_>) -> f64 {
        (context.signals().equivalent_airspeed_mps / self.keys.reference_mps).max(MIN_SPEED_RATIO)
    }

    fn hold_heading(&self, context: &mut Context<'_>) {
        let signals = context.signals();
        let error_deg = shortest_turn_deg(signals.heading_deg, context.get(self.heading.target));
        let turn_dps = error_deg / HEADING_S;
        let mut bank_deg = turn_dps * signals.airspeed_mps / GRAVITY_MPS2;
        if let Some(memory) = self.learnt_bank_deg {
            let learning_share =
                f64::from(error_deg.abs() < LEARNING_DEG) * context.step_s / LEARNING_S;
            let [learnt_deg] = context.memory(memory);
            *learnt_deg += bank_deg * learning_share;
            *learnt_deg = learnt_deg.clamp(-MAX_LEARNT_BANK_DEG, MAX_LEARNT_BANK_DEG);
            bank_deg += *learnt_deg;
        }
        self.roll_to(context, bank_deg.clamp(-self.keys.bank_deg, self.keys.bank_deg));
    }

    fn roll_to(&self, context: &mut Context<'_>, bank_deg: f64) {
        let signals = context.signals();
        let roll_rate_dps =
            ((bank_deg - signals.roll_deg) / BANK_S).clamp(-MAX_ROLL_RATE_DPS, MAX_ROLL_RATE_DPS);
        let error_dps = roll_rate_dps - signals.air_rates_radps.x.to_degrees();
        let stick = (roll_rate_dps + error_dps)
            / (self.keys.roll_authority_dps * self.speed_ratio(context));
        context.set(self.heading.control, stick.clamp(-1.0, 1.0));
    }

    fn hold_altitude(&self, context: &mut Context<'_>) {
        let signals = context.signals();
        let max_climb_mps = context.get(self.max_climb_mps);
        let error_m = context.get(self.altitude.target) - signals.altitude_msl_m;
        let mut climb_mps = (error_m / ALTITUDE_S).clamp(-max_climb_mps, max_climb_mps);
        let speed_margin_mps = signals.equivalent_airspeed_mps - self.keys.min_airspeed_mps;
        let mut ceiling_mps = max_climb_mps;
        if speed_margin_mps < SLOW_MARGIN_SHARE * self.keys.min_airspeed_mps {
            // This is the climb that it could keep up at this speed, and a little more for speed in hand.
            let kinetic_power_wpkg =
                signals.acceleration_ecef_mps2.dot(signals.body.velocity_ecef_mps);
            ceiling_mps =
                signals.vertical_speed_mps + kinetic_power_wpkg / GRAVITY_MPS2 + speed_margin_mps;
        }
        climb_mps = climb_mps.min(ceiling_mps);
        self.pull(context, (climb_mps - signals.vertical_speed_mps) / CLIMB_S);
    }

    /// Flies an upward acceleration. The stick gives it, and the trim takes over what the stick holds.
    fn pull(&self, context: &mut Context<'_>, wanted_mps2: f64) {
        let signals = context.signals();
        let pull_mps2 = wanted_mps2.clamp(-MAX_PULL_MPS2, MAX_PULL_MPS2);
        let (sin_roll, cos_roll) = libm::sincos(signals.roll_deg.to_radians());
        let turning_mps2 = GRAVITY_MPS2 * (1.0 / cos_roll.max(MIN_COS_BANK) - 1.0);
        // The rate of pitch stands for the acceleration, which it leads. That damps the short-period mode.
        let pitch_rate_radps =
            signals.air_rates_radps.y * cos_roll - signals.air_rates_radps.z * sin_roll;
        let error_mps2 = pull_mps2 - pitch_rate_radps * signals.airspeed_mps;
        let speed_ratio = self.speed_ratio(context);
        let authority_mps2 = self.keys.pitch_authority_mps2 * speed_ratio * speed_ratio;
        let stick = (pull_mps2 + turning_mps2 + PITCH_DAMPING * error_mps2) / authority_mps2;
        let trim =
            context.get(self.pitch_trim) + error_mps2 / authority_mps2 * context.step_s / TRIM_S;
        context.set(self.altitude.control, stick.clamp(-1.0, 1.0));
        context.set(self.pitch_trim, trim.clamp(-1.0, 1.0));
    }

    fn hold_speed(&self, context: &mut Context<'_>, last_airspeed_mps: f64) {
        let airspeed_mps = context.get(self.airspeed_mps);
        let wanted_gain_mps =
            (context.get(self.speed.target) - airspeed_mps) * context.step_s / SPEED_S;
        let gained_mps = airspeed_mps - last_airspeed_mps;
        let change =
            (wanted_gain_mps - gained_mps) / (THROTTLE_S * self.keys.throttle_authority_mps2);
        context.set(self.speed.control, (context.get(self.speed.control) + change).clamp(0.0, 1.0));
    }

    /// Keeps the aeroplane's slot in a formation, in place of the three modes.
    fn fly_formation(&self, context: &mut Context<'_>) {
        let demands = wingman::demands(
            context.signals(),
            context.get(self.max_climb_mps),
            self.keys.min_airspeed_mps,
        );
        let max_bank_deg = self.keys.bank_deg + WINGMAN_EXTRA_BANK_DEG;
        self.roll_to(context, demands.bank_deg.clamp(-max_bank_deg, max_bank_deg));
        self.pull(context, demands.pull_mps2);
        let change = demands.push_mps2 * context.step_s
            / (WINGMAN_THROTTLE_S * self.keys.throttle_authority_mps2);
        let throttle = context.get(self.speed.control) + change;
        context.set(self.speed.control, throttle.clamp(0.0, 1.0));
        let is_saturated =
            demands.bank_deg.abs() > max_bank_deg || !(0.0..=1.0).contains(&throttle);
        context.signals_mut().is_saturated = is_saturated.into();
    }

    fn remember_airspeed(&self, context: &mut Context<'_>) {
        let airspeed_mps = context.get(self.airspeed_mps);
        let [last_airspeed_mps, _] = context.memory(self.last_step);
        *last_airspeed_mps = airspeed_mps;
    }
}

impl Component for Autopilot {
    fn control(&mut self, context: &mut Context<'_>) {
        if context.signals().is_guided != 0.0 {
            self.remember_airspeed(context);
            self.fly_formation(context);
            return;
        }
        if !self.power.is_on(context) {
            for switch in
                [self.route_switch, self.heading.switch, self.altitude.switch, self.speed.switch]
            {
                context.set(switch, 0.0);
            }
        }
        let [last_airspeed_mps, was_following] = *context.memory(self.last_step);
        self.follow_route(context, was_following != 0.0);
        if self.heading.update_engagement(context) {
            self.hold_heading(context);
        } else if let Some(memory) = self.learnt_bank_deg {
            *context.memory(memory) = [0.0];
        }
        if self.altitude.update_engagement(context) {
            self.hold_altitude(context);
        }
        if self.speed.update_engagement(context) {
            self.hold_speed(context, last_airspeed_mps);
        }
        *context.memory(self.last_step) =
            [context.get(self.airspeed_mps), context.get(self.route_switch)];
    }

    /// The targets start at what the aircraft is doing.
    fn settle(&mut self, context: &mut Context<'_>) {
        let altitude_m = context.signals().altitude_msl_m;
        context.set(self.heading.target, context.signals().heading_deg);
        context
            .set(self.altitude.target, altitude_m.clamp(*ALTITUDES_M.start(), *ALTITUDES_M.end()));
        context.set(self.speed.target, context.get(self.airspeed_mps).min(*AIRSPEEDS_MPS.end()));
        self.remember_airspeed(context);
    }

    fn handle(&mut self, packet: &Packet<'_>, context: &mut Context<'_>) -> Handling {
        self.route.handle(packet, context)
    }
}
