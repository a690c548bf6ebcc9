//! The `annunciators`: a panel of warning lamps, which are dark without power.

use ironbird_flight::values::{Output, Reading};
use ironbird_world::config::{KeyError, within};
use schemars::JsonSchema;
use serde::Deserialize;

use super::power::Power;
use super::threshold::Band;
use crate::simulation::component::{Component, context::Context, setup::Setup};

const MAX_LAMPS: usize = 64;

/// Each lamp of this panel is a new property `lamps.NAME`. `switches.lamp_test` lights them all.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    /// The circuit without which every lamp is dark. By default the panel always has power.
    power: Option<String>,
    /// Up to 64 lamps.
    lamps: Vec<LampKeys>,
}

/// A lamp is lit while a property is above one value, below another, or between the two.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LampKeys {
    /// The lamp's name.
    name: String,
    /// The property that is watched.
    from: String,
    /// The lamp is lit only while the watched property is above this value.
    above: Option<f64>,
    /// The lamp is lit only while the watched property is below this value.
    below: Option<f64>,
    /// Whether to leave the lamp out if there is no such property, as in a type that inherits this
    /// panel and has another engine.
    #[serde(default)]
    optional: bool,
}

struct Lamp {
    input: Reading,
    band: Band,
    is_lit: Output,
}

pub(crate) struct Annunciators {
    power: Power,
    test: Output,
    lamps: Vec<Lamp>,
}

impl LampKeys {
    fn build(&self, setup: &mut Setup<'_>) -> Result<Option<Lamp>, KeyError> {
        let band = Band::new(self.above, self.below)?;
        let input = match setup.reading_at_key("from", &self.from) {
            Ok(input) => input,
            Err(_) if self.optional => return Ok(None),
            Err(error) => return Err(error),
        };
        let name = format!("lamps.{}", self.name);
        let text = format!("A lamp that watches `{}`", self.from);
        let is_lit = setup.values.systems().flag(&name, &text, false).map_err(within(&["name"]))?;
        Ok(Some(Lamp { input, band, is_lit }))
    }
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<Annunciators, KeyError> {
    if keys.lamps.len() > MAX_LAMPS {
        return Err(KeyError::at("lamps", format!("there can be {MAX_LAMPS} lamps")));
    }
    setup.step_slowly();
    let power = Power::find(setup, "power", keys.power.as_deref())?;
    let mut lamps = Vec::new();
    for (index, lamp) in keys.lamps.iter().enumerate() {
        lamps.extend(lamp.build(setup).map_err(within(&["lamps", &format!("[{index}]")]))?);
    }
    let mut systems = setup.values.systems();
    let test = match systems.find("switches.lamp_test") {
        Some(shared) => shared,
        None => systems.switch("switches.lamp_test", "Lights every lamp that has power", false)?,
    };
    Ok(Annunciators { power, test, lamps })
}

impl Component for Annunciators {
    fn step(&mut self, context: &mut Context<'_>) {
        let has_power = self.power.is_on(context);
        let is_testing = context.is_on(self.test);
        for Lamp { input, band, is_lit } in &self.lamps {
            let is_wanted = is_testing || band.contains(context.get(*input));
            context.set(*is_lit, f64::from(has_power && is_wanted));
        }
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        self.step(context);
    }
}
