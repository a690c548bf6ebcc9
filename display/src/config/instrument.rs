//! The tables that put instruments on a channel: `instrument.LABEL`, and its short forms
//! `gauge.LABEL` and `text.NAME`.

use ironbird_world::config::AnyTable;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct InstrumentConfig {
    /// The name of a built-in instrument or of a plug-in's. Its own keys stand beside this one.
    #[serde(rename = "type")]
    pub(crate) type_name: String,
    /// Its centre, or the middle of a text's left end, in shares of the picture from the top left.
    pub(crate) at: Option<[f64; 2]>,
    /// Its height, as a share of the picture's height.
    pub(crate) size: Option<f64>,
    // These stay unparsed, so that a display without the plug-in can still read the channel.
    #[serde(flatten)]
    pub(crate) keys: AnyTable,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GaugeConfig {
    /// A property.
    pub(crate) from: String,
    /// By default the property's.
    pub(crate) unit: Option<String>,
    /// The ends of the scale, in that unit.
    pub(crate) range: Option<[f64; 2]>,
    /// Its centre, in shares of the picture from the top left.
    pub(crate) at: Option<[f64; 2]>,
    /// Its diameter, as a share of the picture's height.
    pub(crate) size: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TextConfig {
    /// With values in braces, such as `{sim.wind.speed_mps kt 02}`.
    pub(crate) text: String,
    /// The middle of its left end.
    pub(crate) at: Option<[f64; 2]>,
    /// As a share of the picture's height.
    pub(crate) size: Option<f64>,
}
