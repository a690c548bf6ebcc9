//! The `gyros` of the attitude, heading and turn indicators, which spin up, run down and fail.

use ironbird_flight::values::{Memory, Output};
use ironbird_world::config::KeyError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::maths::shortest_turn_deg;
use super::power::Power;
use super::vacuum::SUCTION;
use crate::simulation::component::{Component, context::Context, setup::Setup};

/// A gyro has its full speed from this suction, which is 4.5 inHg.
const FULL_SUCTION_PA: f64 = 15.2e3;
/// The time constants with which a rotor gains speed, and loses it.
const SPIN_UP_S: f64 = 20.0;
const RUN_DOWN_S: f64 = 120.0;
/// A gyro is true above this share of its speed, and stands for nothing below the second.
const RIGID_SPEED: f64 = 0.6;
const LIMP_SPEED: f64 = 0.1;
/// Where the attitude indicator lies when its gyro has stopped.
const RESTING_PITCH_DEG: f64 = -12.0;
const RESTING_ROLL_DEG: f64 = -28.0;

/// This component gives `gyros.*`, which is what the attitude, heading and turn indicators show. The
/// first two run on the `vacuum` that is listed before it. With none, they run on `power` too.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    /// The circuit of the electric gyros. By default they always have power.
    power: Option<String>,
}

struct Rotor {
    failed: Output,
    /// The share of its speed that the rotor has.
    speed: Memory<1>,
}

pub(crate) struct Gyros {
    suction_pa: Option<Output>,
    power: Power,
    attitude: Rotor,
    heading: Rotor,
    turn: Rotor,
    pitch_deg: Output,
    roll_deg: Output,
    heading_deg: Output,
    heading_error_deg: Output,
    turn_dps: Output,
    /// The true heading one step ago, and whether the gyros have been settled.
    last: Memory<2>,
}

impl Rotor {
    fn new(name: &str, setup: &mut Setup<'_>) -> Result<Self, KeyError> {
        let text = format!("A failure that lets the {name} indicator's gyro run down");
        Ok(Self {
            failed: setup.values.systems().failure(&format!("{name}_gyro"), &text)?,
            speed: setup.memory(&format!("gyros.{name}_speed"))?,
        })
    }

    fn steady_speed(&self, context: &Context<'_>, drive: f64) -> f64 {
        if context.is_on(self.failed) { 0.0 } else { drive }
    }

    fn advance(&self, context: &mut Context<'_>, drive: f64) {
        let steady = self.steady_speed(context, drive);
        let step_s = context.step_s;
        let [speed] = context.memory(self.speed);
        let lag_s = if steady > *speed { SPIN_UP_S } else { RUN_DOWN_S };
        *speed += (steady - *speed) * step_s / (lag_s + step_s);
    }

    /// How far the indicator shows the truth, from 0 to 1.
    #[inline]
    fn rigidity(&self, context: &mut Context<'_>) -> f64 {
        let [speed] = *context.memory(self.speed);
        ((speed - LIMP_SPEED) * (1.0 / (RIGID_SPEED - LIMP_SPEED))).clamp(0.0, 1.0)
    }
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<Gyros, KeyError> {
    setup.step_slowly();
    let power = Power::find(setup, "power", keys.power.as_deref())?;
    let attitude = Rotor::new("attitude", setup)?;
    let heading = Rotor::new("heading", setup)?;
    let turn = Rotor::new("turn", setup)?;
    let last = setup.memory("gyros.last")?;
    let mut systems = setup.values.systems();
    Ok(Gyros {
        suction_pa: systems.find(SUCTION),
        power,
        attitude,
        heading,
        turn,
        pitch_deg: systems.gauge("gyros.pitch_deg", "deg", "The attitude indicator's pitch")?,
        roll_deg: systems.gauge("gyros.roll_deg", "deg", "The attitude indicator's bank")?,
        heading_deg: systems.gauge(
            "gyros.heading_deg",
            "deg",
            "What the heading indicator shows",
        )?,
        heading_error_deg: systems.quantity(
            "gyros.heading_error_deg",
            "deg",
            "How far the heading indicator is from the true heading. Its knob writes this",
            -180.0..=180.0,
            0.0,
        )?,
        turn_dps: systems.gauge(
            "gyros.turn_dps",
            "dps",
            "What the turn indicator shows, with right positive",
        )?,
        last,
    })
}

impl Gyros {
    /// Each rotor, with the share of its speed that its drive would give it.
    fn driven_rotors(&self, context: &Context<'_>) -> [(&Rotor, f64); 3] {
        let electric = f64::from(self.power.is_on(context));
        let pneumatic = match self.suction_pa {
            Some(suction_pa) => (context.get(suction_pa) / FULL_SUCTION_PA).min(1.0),
            None => electric,
        };
        [(&self.attitude, pneumatic), (&self.heading, pneumatic), (&self.turn, electric)]
    }

    /// A card whose gyro is slow is dragged round with the aeroplane.
    fn drag_card(&self, context: &mut Context<'_>, last_heading_deg: f64) {
        let limpness = 1.0 - self.heading.rigidity(context);
        if limpness > 0.0 {
            let turned_deg = shortest_turn_deg(last_heading_deg, context.signals().heading_deg);
            let error_deg = context.get(self.heading_error_deg) - limpness * turned_deg;
            context.set(self.heading_error_deg, shortest_turn_deg(0.0, error_deg));
        }
    }
}

impl Component for Gyros {
    fn step(&mut self, context: &mut Context<'_>) {
        for (rotor, drive) in self.driven_rotors(context) {
            rotor.advance(context, drive);
        }
    }

    fn sense(&mut self, context: &mut Context<'_>) {
        let [last_heading_deg, is_settled] = *context.memory(self.last);
        if is_settled == 0.0 {
            // The snapshot that was restored is of a type that had no gyros.
            return self.settle(context);
        }
        if context.step_s > 0.0 {
            self.drag_card(context, last_heading_deg);
        }
        let attitude = self.attitude.rigidity(context);
        let turn = self.turn.rigidity(context);
        let signals = context.signals();
        let true_heading_deg = signals.heading_deg;
        let pitch_deg = attitude * signals.pitch_deg + (1.0 - attitude) * RESTING_PITCH_DEG;
        let roll_deg = attitude * signals.roll_deg + (1.0 - attitude) * RESTING_ROLL_DEG;
        let turn_dps = turn * signals.body.inertial_rates_body_radps.z.to_degrees();
        let mut heading_deg = true_heading_deg + context.get(self.heading_error_deg);
        if !(0.0..360.0).contains(&heading_deg) {
            heading_deg = heading_deg.rem_euclid(360.0);
        }
        context.set(self.pitch_deg, pitch_deg);
        context.set(self.roll_deg, roll_deg);
        context.set(self.heading_deg, heading_deg);
        context.set(self.turn_dps, turn_dps);
        *context.memory(self.last) = [true_heading_deg, 1.0];
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        for (rotor, drive) in self.driven_rotors(context) {
            *context.memory(rotor.speed) = [rotor.steady_speed(context, drive)];
        }
        *context.memory(self.last) = [context.signals().heading_deg, 1.0];
        self.sense(context);
    }
}
