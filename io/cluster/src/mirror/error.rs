//! The ways in which a mirror fails to join a backend, or comes to be without one.

/// Why a mirror has not joined a backend.
#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum JoinError {
    /// A later attempt may succeed.
    #[error("{0}")]
    Unreachable(String),
    /// No later attempt will succeed.
    #[error("{0}")]
    Refused(String),
}

/// Why a mirror no longer has its backend.
#[derive(Clone, Debug)]
pub enum Disconnection {
    /// The backend's run has ended.
    RunEnded,
    /// The backend was lost, for this reason.
    Lost(String),
}
