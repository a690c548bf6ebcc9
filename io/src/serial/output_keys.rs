//! An output's mapping as a rig file writes it.
//!
//! The doc comments of the fields are the descriptions in the scenario's JSON Schema.

use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::mapping::Amount;

/// The largest magnitude of any number in a `scale`.
const MAX_SCALE_MAGNITUDE: f64 = 1e12;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[serde(expecting = "a table such as { from = \"ownship.airspeed_mps\" }")]
pub(super) struct OutputKeys {
    /// The path of the property that the output shows.
    pub(super) from: Option<String>,
    /// For a display, a text or a list of rows to show instead of `from`. Properties stand in
    /// braces, as in `{ownship.altitude_msl_m ft 5.0}`.
    #[schemars(with = "serde_json::Value")]
    pub(super) text: Option<toml::Value>,
    /// The path of a circuit, such as `ownship.circuits.instruments`. While that is off, a lamp or a
    /// display is dark and a gauge is at rest. By default the output needs no power.
    pub(super) power: Option<String>,
    /// The unit in which the board gets the property, such as `kt` or `ft`.
    pub(super) unit: Option<String>,
    /// How many decimals are written. The default is 2, or 0 for switches and counts, or as many as
    /// a 7-segment display has room for.
    pub(super) decimals: Option<u8>,
    /// Makes the output a lamp, which gets 1 while the property is above this value and otherwise
    /// 0.
    pub(super) above: Option<f64>,
    /// Makes the output a lamp, which gets 1 while the property is below this value and otherwise
    /// 0.
    pub(super) below: Option<f64>,
    /// The face of a gauge, as pairs of the property's value and the output, such as `[[0, 10],
    /// [40, 30], [160, 170]]`. The needle stops at the ends unless `wrap` is set.
    pub(super) scale: Vec<[f64; 2]>,
    /// The value that the output is given when the run ends. By default it gets what a property of
    /// 0 would give, but a MobiFlight lamp goes dark.
    pub(super) off: Option<Amount>,
    /// Whether the `scale` goes round, as a compass card does.
    pub(super) wrap: bool,
    /// How many digits a 7-segment display has.
    pub(super) digits: Option<u8>,
    /// The brightness of a 7-segment display, from 1 to 16.
    pub(super) brightness: Option<u8>,
    /// How long a stepper is given to find its home switch. The default is 12, or more for a
    /// `scale` of over 4,096 steps. 0 turns homing off.
    pub(super) home_s: Option<f64>,
    /// A stepper's top speed, in the units of MobiFlight's firmware.
    pub(super) speed: Option<u16>,
    /// A stepper's acceleration, in the units of MobiFlight's firmware.
    pub(super) acceleration: Option<u16>,
}

impl OutputKeys {
    fn check_scale(&self) -> Result<(), KeyError> {
        let values_rise = self.scale.iter().map(|[value, _]| value).is_sorted_by(|a, b| a < b);
        let is_bounded =
            self.scale.as_flattened().iter().all(|number| number.abs() <= MAX_SCALE_MAGNITUDE);
        if self.scale.len() == 1 || !values_rise || !is_bounded {
            let message = "give two or more pairs of [value, output], with the values rising";
            return Err(KeyError::at("scale", message));
        }
        if self.wrap && self.scale.is_empty() {
            return Err(KeyError::at("wrap", "`wrap` needs a `scale` that covers one turn"));
        }
        Ok(())
    }

    /// Checks every key that does not name a property.
    pub(super) fn check(&self) -> Result<(), KeyError> {
        self.check_scale()?;
        require("decimals", self.decimals.unwrap_or(0), 0..=9)?;
        require("above", self.above.unwrap_or(0.0), f64::MIN..=f64::MAX)?;
        require("below", self.below.unwrap_or(0.0), f64::MIN..=f64::MAX)?;
        require("digits", self.digits.unwrap_or(1), 1..=8)?;
        require("brightness", self.brightness.unwrap_or(1), 1..=16)?;
        require("home_s", self.home_s.unwrap_or(0.0), 0.0..=60.0)?;
        require("speed", self.speed.unwrap_or(1), 1..=30_000)?;
        require("acceleration", self.acceleration.unwrap_or(1), 1..=30_000)
    }

    /// Whether the output is a lamp that a threshold switches.
    pub(super) fn has_threshold(&self) -> bool {
        self.above.is_some() || self.below.is_some()
    }

    /// Whether `value` lights a lamp that has a threshold.
    pub(super) fn is_within_thresholds(&self, value: f64) -> bool {
        self.above.is_none_or(|above| value > above) && self.below.is_none_or(|below| value < below)
    }
}
