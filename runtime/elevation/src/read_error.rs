//! Says why a file or a folder cannot be read.

use std::error::Error;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

/// Why a file cannot be read. The message calls the file "it", and the caller adds its path.
pub(crate) type ReadError = Box<dyn Error>;

pub(crate) fn unreadable_message(path: &Path, why: impl Display) -> String {
    format!("cannot read {}: {why}", path.display())
}

/// Returns the error for a file that has only `found_bytes` of the `needed_bytes`.
pub(crate) fn truncated_error(found_bytes: u64, needed_bytes: u64) -> ReadError {
    format!("it is cut short: it has {found_bytes} bytes of {needed_bytes}").into()
}

/// Runs a decoder on the file at `path`, and puts that path in its error. A decoder that panics on
/// a damaged file has only failed to read it.
pub(crate) fn catch_read_error<T>(
    path: &Path,
    decode: impl FnOnce() -> Result<T, ReadError>,
) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(result) => result.map_err(|why| unreadable_message(path, why)),
        Err(_) => Err(unreadable_message(path, "it is damaged")),
    }
}
