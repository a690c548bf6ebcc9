//! The `control_law` runs one of its type's DAVE-ML models as a controller.

use ironbird_flight::daveml;
use ironbird_world::config::KeyError;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::component::{Component, context::Context, setup::Setup};

/// A control law runs a DAVE-ML model before each step of the dynamics.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    /// The NAME of the type's `[daveml.NAME]` section that holds the law.
    model: String,
}

pub(crate) struct ControlLaw(daveml::ControlLaw);

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<ControlLaw, KeyError> {
    setup
        .vehicle_type
        .daveml
        .bind_control_law(&keys.model, setup.kind(), setup.values)
        .map(ControlLaw)
}

impl Component for ControlLaw {
    fn control(&mut self, context: &mut Context<'_>) {
        for result in self.0.evaluate(context.table.values) {
            context.set(result.output, result.value);
        }
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        self.control(context);
    }
}
