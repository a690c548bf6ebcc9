//! The files of `configs/`, embedded so that the command runs from anywhere.

use std::path::Path;

/// A name that starts with this is a built-in one, whatever files there are.
const PREFIX: &str = "builtin:";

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
pub(crate) fn without_prefix(name: &Path) -> &Path {
    name.to_str().and_then(|name| name.strip_prefix(PREFIX)).map_or(name, Path::new)
}

/// Says which is meant, if a command's argument is both a path and the name of a built-in one.
pub(super) fn remark_if_hidden(argument: &Path) {
    let is_built_in = SCENARIOS.iter().chain(TYPES).any(|(name, _)| argument.as_os_str() == *name);
    if is_built_in && argument.exists() {
        let kind = if argument.is_dir() { "folder" } else { "file" };
        let name = argument.display();
        tracing::info!(
            "`{name}` is taken as the {kind} ./{name}; the built-in one is `{PREFIX}{name}`"
        );
    }
}

pub(crate) const STARTER_RIG: &str = include_str!("../../configs/cockpit.toml");
pub(super) const PROFILES: &str = include_str!("../../configs/profiles.toml");
