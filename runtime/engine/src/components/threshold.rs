//! The `threshold` lights a lamp while a property is within a range.

use ironbird_flight::values::{Output, Reading};
use ironbird_world::config::{KeyError, within};
use schemars::JsonSchema;
use serde::Deserialize;

use super::power::Power;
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
    /// The circuit without which the lamp is dark. By default it always has power.
    power: Option<String>,
}

/// The values for which a lamp is lit.
pub(super) struct Band {
    above: f64,
    below: f64,
}

impl Band {
    pub(super) fn new(above: Option<f64>, below: Option<f64>) -> Result<Self, KeyError> {
        let band = Self {
            above: above.unwrap_or(f64::NEG_INFINITY),
            below: below.unwrap_or(f64::INFINITY),
        };
        let is_range = (above.is_some() || below.is_some()) && band.above < band.below;
        if !is_range {
            return Err(KeyError::here(
                "give `above`, `below` or both; with both, `above` must be the smaller number",
            ));
        }
        Ok(band)
    }

    pub(super) fn contains(&self, value: f64) -> bool {
        self.above < value && value < self.below
    }
}

pub(crate) struct Threshold {
    input: Reading,
    lamp: Output,
    band: Band,
    power: Power,
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<Threshold, KeyError> {
    Ok(Threshold {
        band: Band::new(keys.above, keys.below)?,
        input: setup.reading_at_key("from", &keys.from)?,
        lamp: setup.output(&keys.to).map_err(within(&["to"]))?,
        power: Power::find(setup, "power", keys.power.as_deref())?,
    })
}

impl Component for Threshold {
    fn step(&mut self, context: &mut Context<'_>) {
        let is_lit = self.power.is_on(context) && self.band.contains(context.get(self.input));
        context.set(self.lamp, is_lit.into());
    }
}
