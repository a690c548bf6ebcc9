//! The scenario's `[channel.NAME]` sections.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use ironbird_bus::Client;
use ironbird_world::Text;
use ironbird_world::config::{KeyError, require, unknown, within};
use ironbird_world::message::Audience;
use ironbird_world::property::Directory;
use ironbird_world::settings::{self, Channel, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Detail, GaugeConfig, Scenery, Size, TextConfig, Visuals, screen};

const MOST_ITEMS: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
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
    pub(crate) kind: Kind,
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
    host: Option<String>,
    /// More names that commands can be sent to.
    pub(crate) groups: Vec<String>,
    /// By default full on a GPU, and light in software.
    pub(crate) detail: Option<Detail>,
    /// Dials of your own, by their labels.
    pub(crate) gauge: IndexMap<String, GaugeConfig>,
    /// Lines of your own.
    pub(crate) text: IndexMap<String, TextConfig>,
}

/// A scenario's channels, checked.
#[derive(Clone, Debug)]
pub struct Channels {
    sections: BTreeMap<String, ChannelConfig>,
    /// Their geometry.
    pub setting: settings::Channels,
}

impl ChannelConfig {
    fn check(&self, directory: &Directory) -> Result<(), KeyError> {
        self.size_px
            .iter()
            .flatten()
            .try_for_each(|&side| require("size_px", side, Size::SIDES))?;
        if self.monitor == Some(Monitor::Number(0)) {
            return Err(KeyError::at("monitor", "monitors are counted from 1, at the left"));
        } else if self.gauge.len() + self.text.len() > MOST_ITEMS {
            return Err(KeyError::here(format!(
                "a channel may have {MOST_ITEMS} gauges and texts"
            )));
        }
        if self.groups.iter().any(|name| name.is_empty() || Audience::new(name).is_err()) {
            return Err(KeyError::at("groups", "a group's name is 1 to 32 bytes"));
        }
        let entities = || directory.iter().filter_map(|own| own.path.strip_suffix(".latitude_deg"));
        if let Some(name) = self.entity.as_ref().filter(|name| !entities().any(|own| own == *name))
        {
            return Err(KeyError::at("entity", unknown("entity", name, entities())));
        }
        for (label, gauge) in &self.gauge {
            gauge.bind(directory).map_err(within(&["gauge", label]))?;
        }
        self.text.iter().try_for_each(|(label, text)| {
            text.bind(directory).map(drop).map_err(within(&["text", label]))
        })
    }

    /// 1,280 pixels wide, in the shape of its window or of its screen.
    pub(crate) fn usual_size(&self, channel: &Channel) -> Size {
        let shape =
            self.size_px.map(|size| size.map(f64::from)).or(screen::picture_size_m(channel));
        let height = shape.map_or(720.0, |[width, height]| (1280.0 * height / width).round());
        Size(1280, (height as u32).clamp(*Size::SIDES.start(), *Size::SIDES.end()))
    }
}

impl Channels {
    /// With no sections, there is one called `front`. `directory` has what gauges can show.
    pub fn new(
        mut sections: BTreeMap<String, ChannelConfig>,
        directory: &Directory,
    ) -> Result<Self, KeyError> {
        let mut setting = settings::Channels::default();
        if sections.len() > setting.0.len() {
            return Err(KeyError::here(format!(
                "there can be at most {} channels",
                setting.0.len()
            )));
        } else if sections.is_empty() {
            sections.insert("front".into(), ChannelConfig::default());
        }
        for (place, (name, config)) in setting.0.iter_mut().zip(&sections) {
            let is_fit = !name.is_empty() && !name.contains(char::is_control);
            let unfit =
                || KeyError::here("a channel's name is 1 to 32 bytes of text").within(&[name]);
            let own = Text::new(name).ok().filter(|_| is_fit).ok_or_else(unfit)?;
            *place = Channel { name: own, ..screen::geometry(name, &sections)? };
            config.check(directory).map_err(within(&[name]))?;
        }
        Ok(Self { sections, setting })
    }

    /// The name of each, with the host that is to draw it.
    pub fn hosts(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.sections.iter().map(|(name, config)| (name.as_str(), config.host.as_deref()))
    }

    /// The names of those on `client`'s bus, by the other host that is to draw them.
    pub fn by_host(client: &Client) -> BTreeMap<String, Vec<String>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (name, config) in Visuals::of(client).channels {
            config
                .host
                .into_iter()
                .for_each(|host| all.entry(host).or_default().push(name.clone()));
        }
        all
    }

    /// What the bus carries for displays.
    pub fn visuals(&self, scenery: &Scenery) -> String {
        let visuals = Visuals { scenery: scenery.clone(), channels: self.sections.clone() };
        serde_json::to_string(&visuals).unwrap_or_default()
    }
}

impl Default for Channels {
    fn default() -> Self {
        Self::new(BTreeMap::new(), &Directory::default()).expect("the default channel is valid")
    }
}
