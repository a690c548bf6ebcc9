//! The scenarios and entity types of `configs/`, which are embedded so that they load from anywhere.

use std::path::Path;

/// A name that starts with this means a built-in file, even if a real file has the same name.
const PREFIX: &str = "builtin:";

/// One embedded file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BuiltIn {
    pub(crate) name: &'static str,
    pub(crate) text: &'static str,
}

macro_rules! embed {
    ($folder:literal, $name:literal) => {
        BuiltIn {
            name: $name,
            text: include_str!(concat!("../configs/", $folder, "/", $name, ".toml")),
        }
    };
}

/// The scenario that is flown when the user names none.
pub(crate) const DEFAULT_SCENARIO: BuiltIn = embed!("scenarios", "circuit");

/// The scenario in which a show's file is flown when the user names only that file.
pub(crate) const SHOW_SCENARIO: BuiltIn = embed!("scenarios", "show");

pub(crate) const SCENARIOS: &[BuiltIn] = &[
    DEFAULT_SCENARIO,
    embed!("scenarios", "runway"),
    embed!("scenarios", "cold-and-dark"),
    embed!("scenarios", "three-screens"),
    embed!("scenarios", "formation"),
    SHOW_SCENARIO,
];

pub(crate) const TYPES: &[BuiltIn] = &[
    embed!("types", "trainer"),
    embed!("types", "jet"),
    embed!("types", "quadcopter"),
    embed!("types", "truck"),
    embed!("types", "ball"),
    embed!("types", "twin"),
];

/// Users may have stored whole types of their own under these names, which release 0.1 left free.
pub(crate) const NEWER_TYPES: [&str; 1] = ["twin"];

impl BuiltIn {
    /// Finds the file that `name` means, with or without the prefix `builtin:`.
    pub(crate) fn find(files: &[Self], name: &Path) -> Option<Self> {
        let name = without_builtin_prefix(name);
        files.iter().copied().find(|file| name == Path::new(file.name))
    }

    /// Returns what error messages call this file.
    pub(crate) fn label(&self) -> String {
        format!("built-in {}", self.name)
    }
}

/// Returns `name` without the prefix `builtin:`.
pub fn without_builtin_prefix(name: &Path) -> &Path {
    let stripped = name.to_str().and_then(|name| name.strip_prefix(PREFIX));
    stripped.map_or(name, Path::new)
}

/// Returns whether `name` means a built-in entity type, and no real file hides that type.
pub fn is_builtin_type(name: &Path) -> bool {
    BuiltIn::find(TYPES, name).is_some() && !name.exists()
}

/// Tells the user which file is meant when `argument` is both a real path and a built-in name.
pub(crate) fn log_if_shadowed(argument: &Path) {
    let is_builtin = SCENARIOS.iter().chain(TYPES).any(|file| argument.as_os_str() == file.name);
    if is_builtin && argument.exists() {
        let kind = if argument.is_dir() { "folder" } else { "file" };
        let name = argument.display();
        tracing::info!(
            "`{name}` is taken as the {kind} ./{name}; the built-in one is `{PREFIX}{name}`"
        );
    }
}
