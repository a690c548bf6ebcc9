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
    /// What the channel draws: the view outside, or an instrument panel.
    pub(crate) kind: ChannelKind,
    /// The horizontal field of view, from 1 to 160. The default is 75.
    pub(super) fov_deg: Option<f64>,
    /// How far the channel is turned to the right of the camera's axis.
    pub(super) yaw_deg: f64,
    /// How far the channel is tilted above the camera's axis.
    pub(super) pitch_deg: f64,
    /// The width and height of a physical monitor, with its bezel. Give this instead of `fov_deg`,
    /// together with `distance_m` or `beside`.
    pub(super) size_m: Option<[f64; 2]>,
    /// The distance from the eye to the plane of a physical screen.
    pub(super) distance_m: Option<f64>,
    /// The channel to whose edge this screen is hinged. Give this instead of `distance_m`. The
    /// channel's `yaw_deg` says on which side it is.
    pub(super) beside: Option<String>,
    /// The width of the monitor's bezel, from each edge to the image. The default is 0.
    pub(super) bezel_m: Option<f64>,
    /// How far a physical screen is slid to the right and up, in its own plane. The default is `[0,
    /// 0]`.
    pub(super) offset_m: Option<[f64; 2]>,
    /// The lower left, lower right and upper left corners of the image, each as `[forward, right,
    /// down]` from the eye. Give this instead of all the other keys of size and direction.
    pub(super) corners_m: Option<[[f64; 3]; 3]>,
    /// A view that this channel keeps, whatever the shared camera does. The default is the camera's
    /// view.
    pub(crate) view: Option<View>,
    /// An entity that this channel follows, whatever the shared camera does. The default is the
    /// camera's entity.
    pub(crate) entity: Option<String>,
    /// Whether this channel draws the head-up display. By default it does so if it looks ahead.
    pub(crate) hud: Option<bool>,
    /// Up to 8 more lines for the head-up display, each written as the `text` of a text is.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) hud_lines: Vec<String>,
    /// The monitor on which the window opens: a name as `xrandr` shows it, or a number counted from
    /// 1 at the left. The default is the primary monitor. If there is no such monitor, the channel
    /// lists those that exist and opens in a window.
    pub(crate) monitor: Option<Monitor>,
    /// Whether the window fills its monitor.
    pub(crate) fullscreen: bool,
    /// The window's width and height in pixels, whatever the monitor's density. By default the
    /// window is 1,280 pixels wide.
    pub(crate) size_px: Option<[u32; 2]>,
    /// The window's distance from the left and the top of its monitor, in pixels.
    pub(crate) position_px: Option<[i16; 2]>,
    /// Whether the channel waits, before each buffer swap, for the other channels that have this
    /// key set.
    pub(crate) barrier: bool,
    /// In a cluster, the name of the mirror that draws this channel. By default the backend's own
    /// host draws it.
    pub(crate) host: Option<String>,
    /// Further names by which commands to displays can address this channel.
    pub(crate) groups: Vec<String>,
    /// How much is drawn. `light` has coarser ground, does not smooth edges, and draws no shadows
    /// of clouds. The default is `full` on a GPU with OpenGL 3.3 or later, and otherwise `light`.
    pub(crate) detail: Option<Detail>,
    /// The resolution at which the outside world is drawn, as a share of the window's width and height,
    /// from 0.25 to 1. The HUD and the instruments always have the window's own. By default a window
    /// lowers it by itself while it would otherwise draw fewer than 33 frames a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) resolution: Option<f64>,
    /// Round gauges of your own. Each gauge's name is its label.
    pub(crate) gauge: IndexMap<String, GaugeConfig>,
    /// Lines of text of your own, each under a name of your choice.
    pub(crate) text: IndexMap<String, TextConfig>,
    /// Built-in instruments and those of plug-ins, each under a label of your choice. A channel can
    /// have 64 gauges, texts and instruments in all.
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
        require("resolution", self.resolution.unwrap_or(1.0), 0.25..=1.0)?;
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
