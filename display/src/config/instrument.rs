//! The tables that put instruments on a channel: `instrument.LABEL`, and its short forms
//! `gauge.LABEL` and `text.NAME`.

use ironbird_world::config::AnyTable;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct InstrumentConfig {
    /// The kind of instrument: `airspeed`, `attitude`, `altimeter`, `turn_and_slip`, `heading`,
    /// `vertical_speed`, `gauge`, `text`, `hud`, `contact_marks`, `plan_view`, or the name of a
    /// plug-in's instrument. The instrument's own keys stand beside this one.
    #[serde(rename = "type")]
    pub(crate) type_name: String,
    /// The place of the instrument's centre, or of the left end of a text, as shares of the
    /// channel's width and height from its top left.
    pub(crate) at: Option<[f64; 2]>,
    /// The instrument's height, as a share of the channel's height.
    pub(crate) size: Option<f64>,
    // These stay unparsed, so that a display without the plug-in can still read the channel.
    #[serde(flatten)]
    pub(crate) keys: AnyTable,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GaugeConfig {
    /// The path of the property, the attribute or the extended data that the gauge shows.
    pub(crate) from: String,
    /// The unit in which the gauge shows the property, such as `kt`. The default is the property's
    /// own unit.
    pub(crate) unit: Option<String>,
    /// The two ends of the gauge's scale, in the gauge's unit. The default is the property's range.
    pub(crate) range: Option<[f64; 2]>,
    /// The place of the gauge's centre, as shares of the channel's width and height from its top
    /// left. By default it is placed among the other instruments, or along the bottom of a view.
    pub(crate) at: Option<[f64; 2]>,
    /// The gauge's diameter, as a share of the channel's height. The default is 0.2.
    pub(crate) size: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TextConfig {
    /// The text to show. Properties, attributes and extended data stand in braces, as in
    /// `{sim.wind.speed_mps kt 02}`.
    pub(crate) text: String,
    /// The place of the text's left end, as shares of the channel's width and height from its top
    /// left.
    pub(crate) at: Option<[f64; 2]>,
    /// The text's height, as a share of the channel's height. The default is 0.022.
    pub(crate) size: Option<f64>,
}
