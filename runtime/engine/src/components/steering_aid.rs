//! The `steering_aid` keeps an aeroplane on the runway for a pilot who has no pedals.

use ironbird_flight::values::{Memory, Output};
use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::component::{Component, context::Context, setup::Setup};

const MAX_AID_DEG: f64 = 5.0;
const MAX_SWING_DEG: f64 = 5.0;
/// A swing counts as much as the rate that would make it in this time.
const SWING_S: f64 = 2.0;

/// This component gives `gear.steering_aid_deg`, for the steering's actuator to add. It steers against
/// a swing on the ground, while `controls.yaw` is centred and no pedals or other axis have moved it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    /// The degrees of steering for each degree a second of yaw.
    gain_s: f64,
}

pub(crate) struct SteeringAid {
    gain_s: f64,
    pedals: Output,
    switch: Output,
    aid_deg: Output,
    /// How far the nose has swung since the aid took over.
    swing_deg: Memory<1>,
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<SteeringAid, KeyError> {
    require("gain_s", keys.gain_s, 0.0..=10.0)?;
    setup.step_slowly();
    let pedals = setup.output("controls.yaw")?;
    let swing_deg = setup.memory("steering_aid.swing_deg")?;
    let mut systems = setup.values.systems();
    Ok(SteeringAid {
        gain_s: keys.gain_s,
        pedals,
        swing_deg,
        switch: systems.switch(
            "switches.steering_aid",
            "Whether the nose wheel steers against a swing, for as long as no pedals are connected",
            true,
        )?,
        aid_deg: systems.gauge(
            "gear.steering_aid_deg",
            "deg",
            "What the steering aid adds to the steering",
        )?,
    })
}

impl Component for SteeringAid {
    fn step(&mut self, context: &mut Context<'_>) {
        let signals = context.signals();
        let is_needed = signals.on_ground != 0.0
            && signals.pedals == 0.0
            && signals.brake_left == signals.brake_right
            && context.is_on(self.switch)
            && !context.has_lever(self.pedals);
        if !is_needed {
            return self.settle(context);
        }
        let rate_dps = signals.air_rates_radps.z.to_degrees();
        let [swing_deg] = *context.memory(self.swing_deg);
        let swing_deg =
            (swing_deg + rate_dps * context.step_s).clamp(-MAX_SWING_DEG, MAX_SWING_DEG);
        *context.memory(self.swing_deg) = [swing_deg];
        let aid_deg = -self.gain_s * (rate_dps + swing_deg / SWING_S);
        context.set(self.aid_deg, aid_deg.clamp(-MAX_AID_DEG, MAX_AID_DEG));
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        *context.memory(self.swing_deg) = [0.0];
        context.set(self.aid_deg, 0.0);
    }
}
