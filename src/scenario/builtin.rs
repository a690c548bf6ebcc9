//! The files of `configs/`, embedded so that the command runs from anywhere.

macro_rules! embedded {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../configs/", $folder, "/", $name, ".toml")))),+]
    };
}

/// Names, each with its text.
pub(super) type Shelf = &'static [(&'static str, &'static str)];

pub(super) const SCENARIOS: Shelf =
    embedded!("scenarios": "circuit", "runway", "three-screens", "formation", "show");
pub(super) const TYPES: Shelf = embedded!("types": "trainer", "jet", "quadcopter", "truck", "ball");
pub(crate) const STARTER_RIG: &str = include_str!("../../configs/cockpit.toml");
pub(super) const PROFILES: &str = include_str!("../../configs/profiles.toml");
