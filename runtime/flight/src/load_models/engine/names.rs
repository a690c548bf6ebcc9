//! The paths of an engine's properties.

/// Makes the paths of one engine's properties. A named engine has its name as their second level, so
/// that `engine.rpm` becomes `engine.left.rpm`, and `controls.mixture` becomes `controls.left.mixture`.
#[derive(Clone, Copy)]
pub struct EngineNames<'a>(pub Option<&'a str>);

impl EngineNames<'_> {
    /// This engine's form of a path that an engine with no name has.
    pub fn path(self, plain: &str) -> String {
        match (self.0, plain.split_once('.')) {
            (Some(name), Some((group, rest))) => format!("{group}.{name}.{rest}"),
            _ => plain.into(),
        }
    }
}
