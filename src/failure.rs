//! The ways in which a command can end badly, and the exit status of each.

use std::fmt::{self, Display};
use std::process::ExitCode;

use ironbird_bus::{AttachError, CreateError, FrameError, RequestError, SendError};
use ironbird_scenario::LoadError;
use ironbird_world::message::Outcome;

#[derive(Debug)]
pub(crate) enum Failure {
    /// The command could not do its work.
    Failed(String),
    /// The user's arguments or files are wrong.
    BadInput(String),
    /// A budget or a limit was missed, or something that was asked for was not done.
    Missed(String),
    /// The reader of an endless stream, such as `head`, has closed the pipe. That is no error.
    OutputClosed,
}

impl Failure {
    pub(crate) fn failed(reason: impl Display) -> Self {
        Self::Failed(reason.to_string())
    }

    pub(crate) fn bad_input(reason: impl Display) -> Self {
        Self::BadInput(reason.to_string())
    }

    /// Logs the failure, and returns the status with which the process is to exit.
    pub(crate) fn report(self) -> ExitCode {
        let status = match self {
            Self::OutputClosed => return ExitCode::SUCCESS,
            Self::Failed(_) => 1,
            Self::BadInput(_) => 2,
            Self::Missed(_) => 3,
        };
        tracing::error!("{self}");
        ExitCode::from(status)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Failed(reason) | Self::BadInput(reason) | Self::Missed(reason) => reason,
            Self::OutputClosed => "the output was closed",
        })
    }
}

macro_rules! failed_from {
    ($($error:ty),+) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::failed(error)
            }
        }
    )+};
}

failed_from!(AttachError, CreateError, FrameError, SendError);

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Self {
        Self::bad_input(error)
    }
}

impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Self {
        match error {
            RequestError::Refused { outcome, .. } if is_beyond_the_sender(outcome) => {
                Self::failed(error)
            }
            RequestError::Invalid(_)
            | RequestError::Refused { .. }
            | RequestError::Send(SendError::Wire(_)) => Self::bad_input(error),
            _ => Self::failed(error),
        }
    }
}

/// Returns whether a refusal comes from the state of the run, and not from a mistake in the request.
fn is_beyond_the_sender(outcome: Outcome) -> bool {
    matches!(
        outcome,
        Outcome::NotOwner
            | Outcome::NoRoom
            | Outcome::NoSpare
            | Outcome::CannotWrite
            | Outcome::NodeSilent
            | Outcome::WatchOnly
            | Outcome::CutOff
            | Outcome::NoSeat
    )
}
