//! Lights a lamp while a property is within a range.

use ironbird_world::config::{KeyError, within};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Component, Context, Output, Reading, Setup};

/// The keys of the built-in `threshold` component, which lights a lamp while a property is above
/// one value, below another, or between the two.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Threshold {
    /// The property that it watches.
    from: String,
    /// The lamp.
    to: String,
    above: Option<f64>,
    below: Option<f64>,
}

struct Lamp {
    from: Reading,
    to: Output,
    between: (f64, f64),
}

impl Threshold {
    pub(super) fn build(self, setup: &mut Setup<'_>) -> Result<impl Component + use<>, KeyError> {
        let between =
            (self.above.unwrap_or(f64::NEG_INFINITY), self.below.unwrap_or(f64::INFINITY));
        if self.above.or(self.below).is_none()
            || between.0.partial_cmp(&between.1).is_none_or(|order| order.is_ge())
        {
            return Err(KeyError::here("give `above`, `below`, or both with `above` the lesser"));
        }
        let from = setup.reading_for("from", &self.from)?;
        let to = setup.output(&self.to).map_err(within(&["to"]))?;
        Ok(Lamp { from, to, between })
    }
}

impl Component for Lamp {
    fn step(&mut self, context: &mut Context<'_>) {
        let value = context.get(self.from);
        context.set(self.to, f64::from(self.between.0 < value && value < self.between.1));
    }
}
