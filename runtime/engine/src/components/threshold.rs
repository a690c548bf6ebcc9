//! The `threshold` lights a lamp while a property is within a range.

use ironbird_flight::values::{Output, Reading};
use ironbird_world::config::{KeyError, within};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::component::{Component, context::Context, setup::Setup};

/// A threshold lights a lamp while a property is above one value, below another, or between the
/// two.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    /// The property that is watched, as a path below the entity.
    from: String,
    /// The property that serves as the lamp, as a path below the entity.
    to: String,
    /// The lamp is lit only while the watched property is above this value.
    above: Option<f64>,
    /// The lamp is lit only while the watched property is below this value.
    below: Option<f64>,
}

pub(crate) struct Threshold {
    input: Reading,
    lamp: Output,
    above: f64,
    below: f64,
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<Threshold, KeyError> {
    let above = keys.above.unwrap_or(f64::NEG_INFINITY);
    let below = keys.below.unwrap_or(f64::INFINITY);
    let is_range = (keys.above.is_some() || keys.below.is_some()) && above < below;
    if !is_range {
        return Err(KeyError::here(
            "give `above`, `below` or both; with both, `above` must be the smaller number",
        ));
    }
    Ok(Threshold {
        input: setup.reading_at_key("from", &keys.from)?,
        lamp: setup.output(&keys.to).map_err(within(&["to"]))?,
        above,
        below,
    })
}

impl Component for Threshold {
    fn step(&mut self, context: &mut Context<'_>) {
        let value = context.get(self.input);
        context.set(self.lamp, f64::from(self.above < value && value < self.below));
    }
}
