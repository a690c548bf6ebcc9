//! The level of detail at which a channel draws the outside world.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How much is drawn. The default is light in software, and full on a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Detail {
    /// Coarser ground, with no smoothing of edges and no shadows of clouds.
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
