//! One `[channel.NAME]` section of a scenario.

use indexmap::IndexMap;
use ironbird_world::config::{KeyError, require, unknown};
use ironbird_world::message::Audience;
use ironbird_world::property::Directory;
use ironbird_world::settings::View;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::detail::Detail;
use super::instrument::{GaugeConfig, InstrumentConfig, TextConfig};
use super::size::Size;

/// The limit on a channel's gauges, texts and other instruments together.
const MAX_INSTRUMENTS: usize = 64;

// Whether a channel shows the outside world or an instrument panel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ChannelKind {
    #[default]
    Scene,
    Instruments,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a monitor's name, such as \"HDMI-1\", or its number from the left")]
pub(crate) enum Monitor {
    Number(usize),
    Name(String),
}

/// One `[channel.NAME]` section.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChannelConfig {
    /// What it draws.
    pub(crate) kind: ChannelKind,
    /// Horizontal, 1 to 160; by default 75.
    pub(super) fov_deg: Option<f64>,
    /// To the right of the camera's axis.
    pub(super) yaw_deg: f64,
    /// Above the camera's axis.
    pub(super) pitch_deg: f64,
    /// Instead of `fov_deg`: a monitor's width and height, with its bezel.
    pub(super) size_m: Option<[f64; 2]>,
    /// From the eye to the screen's plane.
    pub(super) distance_m: Option<f64>,
    /// Instead of `distance_m`: the channel to whose edge it is hinged.
    pub(super) beside: Option<String>,
    /// From each edge to the picture.
    pub(super) bezel_m: Option<f64>,
    /// Slides it right and up in its plane.
    pub(super) offset_m: Option<[f64; 2]>,
    /// The picture's lower left, lower right and upper left, each as forward, right and down from the eye.
    pub(super) corners_m: Option<[[f64; 3]; 3]>,
    /// Its own, whatever the camera does.
    pub(crate) view: Option<View>,
    /// Its own, whatever the camera does.
    pub(crate) entity: Option<String>,
    /// By default, if it looks ahead.
    pub(crate) hud: Option<bool>,
    /// A name as in `xrandr`, or a number from the left.
    pub(crate) monitor: Option<Monitor>,
    /// On its monitor.
    pub(crate) fullscreen: bool,
    /// Of the window.
    pub(crate) size_px: Option<[u32; 2]>,
    /// Of the window, on its monitor.
    pub(crate) position_px: Option<[i16; 2]>,
    /// Holds its swaps for the others that have this.
    pub(crate) barrier: bool,
    /// In a cluster, the mirror that draws it.
    pub(crate) host: Option<String>,
    /// More names that commands can be sent to.
    pub(crate) groups: Vec<String>,
    /// By default full on a GPU, and light in software.
    pub(crate) detail: Option<Detail>,
    /// Dials of your own, by their labels.
    pub(crate) gauge: IndexMap<String, GaugeConfig>,
    /// Lines of your own.
    pub(crate) text: IndexMap<String, TextConfig>,
    /// Built-in instruments and those of plug-ins, by their labels.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) instrument: IndexMap<String, InstrumentConfig>,
}

impl ChannelConfig {
    /// Checks every key except those of the screen's geometry and those inside each instrument.
    pub(crate) fn check(&self, directory: &Directory) -> Result<(), KeyError> {
        if let Some([width, height]) = self.size_px {
            require("size_px", width, Size::SIDE_RANGE)?;
            require("size_px", height, Size::SIDE_RANGE)?;
        }
        if self.monitor == Some(Monitor::Number(0)) {
            return Err(KeyError::at("monitor", "monitors are counted from 1, at the left"));
        }
        if self.gauge.len() + self.text.len() + self.instrument.len() > MAX_INSTRUMENTS {
            let counted = if self.instrument.is_empty() {
                "gauges and texts"
            } else {
                "gauges, texts and instruments"
            };
            return Err(KeyError::here(format!("a channel may have {MAX_INSTRUMENTS} {counted}")));
        }
        if self.groups.iter().any(|name| name.is_empty() || Audience::new(name).is_err()) {
            return Err(KeyError::at("groups", "a group's name is 1 to 32 bytes"));
        }
        if let Some(name) = &self.entity
            && !entity_names(directory).any(|entity| entity == name)
        {
            return Err(KeyError::at("entity", unknown("entity", name, entity_names(directory))));
        }
        Ok(())
    }
}

/// Every entity has a latitude, and nothing else has one.
fn entity_names(directory: &Directory) -> impl Iterator<Item = &str> {
    directory.iter().filter_map(|property| property.path.strip_suffix(".latitude_deg"))
}
