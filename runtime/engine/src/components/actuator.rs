//! The `actuator` moves a surface, the gear or the engine after a control, within limits of rate and travel.

use ironbird_flight::values::{Memory, Output, Reading};
use ironbird_world::config::{KeyError, require, require_positive, within};
use schemars::JsonSchema;
use serde::Deserialize;

use super::power::Power;
use crate::simulation::component::{Component, context::Context, setup::Setup};

/// An actuator moves one property so that it follows another, as a servo moves a control surface.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    /// The property that the actuator follows.
    from: String,
    /// The property that the actuator moves.
    to: String,
    /// The factor from the input to the demanded position. The default is 1.
    gain: Option<f64>,
    /// The share of the input that is cubed, from 0 to 1. It softens the response about the middle.
    #[serde(default)]
    curve: f64,
    /// A second property that is added to the input, such as trim.
    plus: Option<String>,
    /// The factor by which the property `plus` is multiplied. The default is 1.
    plus_gain: Option<f64>,
    /// The least and the greatest position. By default the travel has no limit.
    travel: Option<[f64; 2]>,
    /// The furthest that the actuator moves in a second. By default the rate has no limit.
    rate_ps: Option<f64>,
    /// The time constant of the actuator's first-order lag.
    #[serde(default)]
    lag_s: f64,
    /// A property that keeps the actuator from moving while it is on.
    hold_while: Option<String>,
    /// The name of a new writable switch that makes the actuator stick.
    failure: Option<String>,
    /// The circuit without which the actuator does not move. By default it needs none.
    power: Option<String>,
}

pub(crate) struct Actuator {
    input: Reading,
    output: Output,
    linear_gain: f64,
    cubic_gain: f64,
    second_input: Option<Reading>,
    second_gain: f64,
    min_position: f64,
    max_position: f64,
    max_rate_ps: f64,
    lag_s: f64,
    hold_while: Option<Reading>,
    failure: Option<Reading>,
    power: Power,
    /// Where the actuator stands, and whether that is known. It is kept apart from the output, so that
    /// a later component can add to that. Until the position is known, the output gives it.
    position: Memory<2>,
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<Actuator, KeyError> {
    require("curve", keys.curve, 0.0..=1.0)?;
    require("lag_s", keys.lag_s, 0.0..=1000.0)?;
    require_positive("rate_ps", keys.rate_ps.unwrap_or(1.0))?;
    let [min_position, max_position] = keys.travel.unwrap_or([f64::MIN, f64::MAX]);
    let is_rising = min_position < max_position;
    if !is_rising {
        return Err(KeyError::at(
            "travel",
            "write `travel` as [least, most], with the smaller number first",
        ));
    }
    if keys.plus_gain.is_some() && keys.plus.is_none() {
        return Err(KeyError::at("plus_gain", "`plus_gain` needs a `plus`"));
    }
    let failure = match &keys.failure {
        Some(name) => Some(
            setup
                .declare_switch(name, "A failure that makes the actuator stick where it is")
                .map_err(within(&["failure"]))?
                .into(),
        ),
        None => None,
    };
    let position = setup.values.unique_memory(&format!("actuator.{}", keys.to));
    let gain = keys.gain.unwrap_or(1.0);
    Ok(Actuator {
        input: setup.reading_at_key("from", &keys.from)?,
        output: setup.output(&keys.to).map_err(within(&["to"]))?,
        linear_gain: gain * (1.0 - keys.curve),
        cubic_gain: gain * keys.curve,
        second_input: keys.plus.map(|name| setup.reading_at_key("plus", &name)).transpose()?,
        second_gain: keys.plus_gain.unwrap_or(1.0),
        min_position,
        max_position,
        max_rate_ps: keys.rate_ps.unwrap_or(f64::MAX),
        lag_s: keys.lag_s,
        hold_while: keys
            .hold_while
            .map(|name| setup.reading_at_key("hold_while", &name))
            .transpose()?,
        failure,
        power: Power::find(setup, "power", keys.power.as_deref())?,
        position,
    })
}

impl Actuator {
    fn demand(&self, context: &Context<'_>) -> f64 {
        let input = context.get(self.input);
        let added = self.second_input.map_or(0.0, |second| self.second_gain * context.get(second));
        (input * (self.linear_gain + self.cubic_gain * input * input) + added)
            .clamp(self.min_position, self.max_position)
    }

    fn is_stuck(&self, context: &Context<'_>) -> bool {
        self.failure.is_some_and(|failure| context.is_on(failure)) || !self.power.is_on(context)
    }
}

impl Component for Actuator {
    fn control(&mut self, context: &mut Context<'_>) {
        let [remembered, is_known] = *context.memory(self.position);
        let mut position = if is_known == 0.0 { context.get(self.output) } else { remembered };
        let is_held = self.hold_while.is_some_and(|hold| context.is_on(hold));
        if !is_held && !self.is_stuck(context) {
            let mut wanted = self.demand(context);
            if self.lag_s > 0.0 {
                // This form of a first-order lag is stable at any step.
                wanted =
                    position + (wanted - position) * context.step_s / (self.lag_s + context.step_s);
            }
            let max_move = self.max_rate_ps * context.step_s;
            position = wanted.clamp(position - max_move, position + max_move);
        }
        *context.memory(self.position) = [position, 1.0];
        context.set(self.output, position);
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        // A failure outlasts a reposition.
        if self.is_stuck(context) && context.is_repositioning {
            return;
        }
        *context.memory(self.position) = [0.0; 2];
        context.set(self.output, self.demand(context));
    }
}
