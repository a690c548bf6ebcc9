//! The error that a DAVE-ML file is refused with.

/// What is wrong with a file, and where.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{line}: {message}")]
#[non_exhaustive]
pub struct ModelError {
    /// The line of the file, counted from 1.
    pub line: u32,
    /// The cause.
    pub message: String,
}
