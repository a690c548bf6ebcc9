//! Moves a surface, the gear or the engine after a control, within limits of rate and travel.

use ironbird_world::config::{KeyError, require, require_positive, within};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Component, Context, Memory, Output, Reading, Setup};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Keys {
    /// The property that it follows.
    from: String,
    /// The property that it moves.
    to: String,
    /// The demand is this times the input; by default 1.
    gain: Option<f64>,
    /// The share of the input that is cubed.
    #[serde(default)]
    curve: f64,
    /// A second input, such as trim.
    plus: Option<String>,
    /// By default 1.
    plus_gain: Option<f64>,
    /// The least and the most.
    travel: Option<[f64; 2]>,
    /// The most that it moves in a second.
    rate_ps: Option<f64>,
    /// First-order.
    #[serde(default)]
    lag_s: f64,
    /// It does not move while this property is on.
    hold_while: Option<String>,
    /// The name of a new switch that makes it stick.
    failure: Option<String>,
}

pub(super) struct Actuator {
    from: Reading,
    to: Output,
    /// Of the input, and of its cube.
    gains: [f64; 2],
    plus: Option<(Reading, f64)>,
    travel: [f64; 2],
    rate_ps: f64,
    lag_s: f64,
    hold_while: Option<Reading>,
    failure: Option<Reading>,
    /// Where it stands, and whether that is known. It is apart from the property that it moves, so that
    /// a later component can add to that. Until it is known, the property says.
    position: Memory<2>,
}

impl Keys {
    pub(super) fn build(self, setup: &mut Setup<'_>) -> Result<Actuator, KeyError> {
        require("curve", self.curve, 0.0..=1.0)?;
        require("lag_s", self.lag_s, 0.0..=1000.0)?;
        require_positive("rate_ps", self.rate_ps.unwrap_or(1.0))?;
        let travel = self.travel.unwrap_or([f64::MIN, f64::MAX]);
        if !travel.is_sorted_by(|least, most| least < most) {
            return Err(KeyError::at("travel", "`travel` is [least, most]"));
        } else if self.plus_gain.is_some() && self.plus.is_none() {
            return Err(KeyError::at("plus_gain", "`plus_gain` needs a `plus`"));
        }
        let failure = self.failure.map(|name| setup.switch(&name, "It sticks where it is"));
        let failure = failure.transpose().map_err(within(&["failure"]))?;
        let position = setup.unique_memory(&format!("actuator.{}", self.to));
        let optional =
            |key, name: Option<String>| name.map(|name| setup.reading_for(key, &name)).transpose();
        let gain = self.gain.unwrap_or(1.0);
        Ok(Actuator {
            from: setup.reading_for("from", &self.from)?,
            to: setup.output(&self.to).map_err(within(&["to"]))?,
            gains: [gain * (1.0 - self.curve), gain * self.curve],
            plus: optional("plus", self.plus)?.map(|plus| (plus, self.plus_gain.unwrap_or(1.0))),
            travel,
            rate_ps: self.rate_ps.unwrap_or(f64::MAX),
            lag_s: self.lag_s,
            hold_while: optional("hold_while", self.hold_while)?,
            failure: failure.map(Reading::from),
            position,
        })
    }
}

impl Actuator {
    fn demand(&self, context: &Context<'_>) -> f64 {
        let (input, [least, most]) = (context.get(self.from), self.travel);
        let added = self.plus.map_or(0.0, |(plus, gain)| gain * context.get(plus));
        (input * (self.gains[0] + self.gains[1] * input * input) + added).clamp(least, most)
    }
}

impl Component for Actuator {
    fn control(&mut self, context: &mut Context<'_>) {
        let [position, is_known] = *context.memory(self.position);
        let mut position = if is_known == 0.0 { context.get(self.to) } else { position };
        let is_held =
            [self.hold_while, self.failure].into_iter().flatten().any(|hold| context.is_on(hold));
        if !is_held {
            let mut wanted = self.demand(context);
            if self.lag_s > 0.0 {
                // A first-order lag that is stable at any step.
                wanted =
                    position + (wanted - position) * context.step_s / (self.lag_s + context.step_s);
            }
            let reach = self.rate_ps * context.step_s;
            position = wanted.clamp(position - reach, position + reach);
        }
        *context.memory(self.position) = [position, 1.0];
        context.set(self.to, position);
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        let is_stuck = self.failure.is_some_and(|failure| context.is_on(failure));
        if !(is_stuck && context.is_repositioning()) {
            *context.memory(self.position) = [0.0; 2];
            context.set(self.to, self.demand(context));
        }
    }
}
