//! A channel's `gauge.LABEL` and `text.NAME` tables.

use ironbird_world::config::{KeyError, require};
use ironbird_world::property::{Directory, Property};
use ironbird_world::template::Template;
use ironbird_world::units;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GaugeConfig {
    /// A property.
    from: String,
    /// By default the property's.
    pub(crate) unit: Option<String>,
    /// The ends of the scale, in that unit.
    range: Option<[f64; 2]>,
    /// Its centre, in shares of the picture from the top left.
    pub(crate) at: Option<[f64; 2]>,
    /// Its diameter, as a share of the picture's height.
    pub(crate) size: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TextConfig {
    /// With values in braces, such as `{sim.wind.speed_mps kt 02}`.
    text: String,
    /// The middle of its left end.
    pub(crate) at: Option<[f64; 2]>,
    /// As a share of the picture's height.
    pub(crate) size: Option<f64>,
}

fn check_place(at: Option<[f64; 2]>, size: Option<f64>, largest: f64) -> Result<(), KeyError> {
    at.iter().flatten().try_for_each(|&share| require("at", share, 0.0..=1.0))?;
    require("size", size.unwrap_or(largest), 0.01..=largest)
}

impl GaugeConfig {
    /// Its property, how many of that one's units make one of its own, and the ends of its scale.
    pub(crate) fn bind(
        &self,
        directory: &Directory,
    ) -> Result<(Property, f64, [f64; 2]), KeyError> {
        check_place(self.at, self.size, 1.0)?;
        let property = directory.find(&self.from).map_err(|why| KeyError::at("from", why))?;
        let info = &property.info;
        let factor =
            self.unit.as_ref().map_or(Ok(1.0), |unit| units::factor(unit, info.unit.as_str()));
        let factor = factor.map_err(|why| KeyError::at("unit", why))?;
        let own = info.has_ends().then(|| [info.min / factor, info.max / factor]);
        let range = self
            .range
            .or(own)
            .filter(|[low, high]| (1e-6..1e12).contains(&(high - low)) && low.abs() < 1e12);
        let range = range
            .ok_or_else(|| KeyError::at("range", "this gauge needs a `range`, [least, most]"))?;
        Ok((property.clone(), factor, range))
    }
}

impl TextConfig {
    pub(crate) fn bind(&self, directory: &Directory) -> Result<Template, KeyError> {
        check_place(self.at, self.size, 0.25)?;
        Template::new(&self.text, directory).map_err(|why| KeyError::at("text", why))
    }
}
