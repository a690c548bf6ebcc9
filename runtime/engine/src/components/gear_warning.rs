//! The `gear_warning` sounds a horn when an aeroplane seems about to land with its gear up.

use ironbird_flight::EngineNames;
use ironbird_flight::values::{Output, Reading};
use ironbird_world::config::{KeyError, require};
use ironbird_world::entity::EntityKind;
use schemars::JsonSchema;
use serde::Deserialize;

use super::power::Power;
use crate::simulation::component::{Component, context::Context, setup::Setup};

/// This component gives the property `gear_warning`. It can be on only while the gear is not down
/// and locked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    /// The warning is on while any engine's throttle is below this.
    throttle: f64,
    /// The warning is on while the flaps are further down than this.
    flaps_deg: f64,
    /// The circuit without which the warning is off. By default it needs none.
    power: Option<String>,
}

pub(crate) struct GearWarning {
    keys: Keys,
    throttles: Vec<Reading>,
    power: Power,
    horn: Output,
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<GearWarning, KeyError> {
    setup.require_kind(EntityKind::FixedWing)?;
    require("throttle", keys.throttle, 0.0..=1.0)?;
    require("flaps_deg", keys.flaps_deg, 0.0..=90.0)?;
    setup.step_slowly();
    let mut throttles = Vec::new();
    for name in setup.values.systems().piston_engines() {
        throttles.push(setup.reading(&EngineNames(name.as_deref()).path("engine.throttle"))?);
    }
    if throttles.is_empty() {
        throttles.push(setup.reading("controls.throttle")?);
    }
    let power = Power::find(setup, "power", keys.power.as_deref())?;
    let text = "Whether the horn warns that the gear is not down";
    let horn = setup.values.systems().flag("gear_warning", text, false)?;
    Ok(GearWarning { keys, throttles, power, horn })
}

impl Component for GearWarning {
    fn step(&mut self, context: &mut Context<'_>) {
        let signals = context.signals();
        let is_throttled_back =
            self.throttles.iter().any(|&throttle| context.get(throttle) < self.keys.throttle);
        let is_landing = is_throttled_back || signals.flaps_deg > self.keys.flaps_deg;
        let is_unsafe = is_landing && signals.gear_extension < 1.0 && !signals.is_halted();
        context.set(self.horn, f64::from(is_unsafe && self.power.is_on(context)));
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        self.step(context);
    }
}
