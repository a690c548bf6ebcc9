//! The scenario's sections for displays, and the form in which the bus carries them.

mod camera;
mod channel;
mod gauge;
mod scenery;
mod screen;

use std::collections::BTreeMap;
use std::str::FromStr;

pub use camera::CameraConfig;
pub use channel::{ChannelConfig, Channels};
pub(crate) use channel::{Kind, Monitor};
pub(crate) use gauge::{GaugeConfig, TextConfig};
use ironbird_bus::Client;
pub use scenery::{FormationLook, ModelConfig, Scenery, TypeLook};
pub(crate) use scenery::{NodeConfig, Shape};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// All that a display needs of the scenario, other than the settings blocks.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Visuals {
    pub(crate) scenery: Scenery,
    pub(crate) channels: BTreeMap<String, ChannelConfig>,
}

impl Visuals {
    /// Those on `client`'s bus; the default if it has none that this build can read.
    pub(crate) fn of(client: &Client) -> Self {
        serde_json::from_str(client.visuals()).unwrap_or_default()
    }
}

/// Width and height in pixels, written `1280x720`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub(crate) u32, pub(crate) u32);

impl Size {
    const SIDES: std::ops::RangeInclusive<u32> = 16..=8192;
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let side = |text: &str| text.parse().ok().filter(|pixels| Self::SIDES.contains(pixels));
        let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or_default();
        let size = side(width).zip(side(height)).map(|(width, height)| Self(width, height));
        size.ok_or("write it as 1280x720, each from 16 to 8192")
    }
}

/// How much is drawn. Left unsaid, it is light in software and full on a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Detail {
    /// Coarser ground, with plain filtering.
    Light,
    /// Finer ground, smooth edges and the shadows of clouds.
    Full,
}

impl FromStr for Detail {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        serde_json::from_value(word.into()).map_err(|_| "it is `light` or `full`")
    }
}
