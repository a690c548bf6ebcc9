//! The ways in which a command can end badly, and their exit statuses.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use ironbird_bus::{AttachError, CreateError, FrameError, RequestError, SendError};
use ironbird_world::message::Outcome;

use crate::terminal::escaped;

#[derive(Debug)]
pub(crate) enum Failure {
    Failed(String),
    BadInput(String),
    /// A budget or a limit was missed, or something that was asked for was not done.
    Missed(String),
    /// Whoever read a stream that has no end, such as `head`, has had enough.
    OutputClosed,
}

impl Failure {
    pub(crate) fn failed(why: impl Display) -> Self {
        Self::Failed(why.to_string())
    }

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
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Failed(why) | Self::BadInput(why) | Self::Missed(why) => why,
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

impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Self {
        match error {
            RequestError::Refused {
                outcome:
                    Outcome::NotOwner
                    | Outcome::NoRoom
                    | Outcome::NoSpare
                    | Outcome::CannotWrite
                    | Outcome::NodeSilent
                    | Outcome::WatchOnly
                    | Outcome::CutOff
                    | Outcome::NoSeat,
                ..
            } => Self::failed(error),
            RequestError::Invalid(_)
            | RequestError::Refused { .. }
            | RequestError::Send(SendError::Wire(_)) => Self::BadInput(error.to_string()),
            _ => Self::failed(error),
        }
    }
}

/// Writes a line of results to standard output. If nobody reads it the command goes on, so that a
/// closed pipe never changes a verdict.
pub(crate) fn print(line: impl Display) -> Result<(), Failure> {
    match print_in_stream(line) {
        Err(Failure::OutputClosed) => Ok(()),
        other => other,
    }
}

/// The same, for a command that would otherwise go on for ever.
pub(crate) fn print_in_stream(line: impl Display) -> Result<(), Failure> {
    writeln!(io::stdout().lock(), "{}", escaped(&line.to_string())).map_err(|error| {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::OutputClosed,
            _ => Failure::failed(format!("cannot write the results: {error}")),
        }
    })
}
