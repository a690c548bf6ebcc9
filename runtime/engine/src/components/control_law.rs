//! Runs one of the type's DAVE-ML models as a controller.

use ironbird_flight::daveml::{BoundModel, Role};
use ironbird_world::config::{KeyError, unknown};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Component, Context, Output, Setup};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Keys {
    /// The name of one of the type's `[daveml.NAME]`.
    model: String,
}

pub(super) struct ControlLaw {
    model: BoundModel,
    outputs: Vec<Output>,
}

impl Keys {
    pub(super) fn build(self, setup: &mut Setup<'_>) -> Result<ControlLaw, KeyError> {
        let missing = || unknown("[daveml.NAME]", &self.model, setup.vehicle.control_laws());
        let mounting =
            setup.vehicle.model(&self.model).ok_or_else(|| KeyError::at("model", missing()))?;
        let mut model =
            mounting.bind(Role::ControlLaw, &|name, write| setup.properties.find(name, write))?;
        let outputs =
            model.evaluate(&setup.properties.values).map(|(slot, _)| setup.output_at(slot));
        Ok(ControlLaw { outputs: outputs.collect::<Result<_, _>>()?, model })
    }
}

impl Component for ControlLaw {
    fn control(&mut self, context: &mut Context<'_>) {
        for ((_, value), &output) in self.model.evaluate(context.values).zip(&self.outputs) {
            context.set(output, value);
        }
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        self.control(context);
    }
}
