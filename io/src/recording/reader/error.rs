//! The errors of opening a recording.

use std::io;

use crate::recording::header::FORMAT_VERSION;

/// Why a recording cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The file is not MCAP.
    #[error("it is not a recording, or any MCAP file")]
    NotMcap,
    /// The file is MCAP, but holds some other program's data.
    #[error("it is a foreign MCAP file, not an Ironbird recording")]
    Foreign,
    /// The file has this version of the format, which is later than this build's.
    #[error(
        "it is of the newer format version {0}, and this Ironbird reads up to {FORMAT_VERSION}"
    )]
    Newer(u64),
    /// The file ends before its first frame.
    #[error("it is truncated before its first frame")]
    Truncated,
    /// The file's header makes no sense, or it has no frames.
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// The operating system could not read the file.
    #[error(transparent)]
    System(#[from] io::Error),
}
