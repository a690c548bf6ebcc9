//! The one way in which loading fails.

/// A mistake in a scenario or in a file that it names. The text starts with the file and the line,
/// where those are known, and is ready to be shown to the user.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(pub String);
