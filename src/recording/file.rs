//! Opens a recording, with errors in the words that the commands use.

use std::path::Path;

use ironbird_io::recording::Recording;

use crate::failure::Failure;

pub(crate) fn open(path: &Path) -> Result<Recording, Failure> {
    Recording::open(path)
        .map_err(|error| Failure::BadInput(format!("cannot read {}: {error}", path.display())))
}

/// Fails if any part of the recording that has been asked for so far was damaged.
pub(crate) fn check_all_was_read(recording: &Recording, path: &Path) -> Result<(), Failure> {
    match recording.describe_unreadable() {
        Some(parts) => Err(Failure::failed(format!(
            "{} is damaged: {parts} could not be read, and are left out",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// Returns the frame at the time that the user has given with `--from`.
pub(crate) fn frame_at(recording: &Recording, seconds: f64) -> Result<u64, Failure> {
    let frame = recording.frame_at(seconds);
    if frame > recording.last_frame {
        let length_s = recording.seconds(recording.last_frame);
        let message = format!("--from {seconds}: the recording is {length_s} s long");
        return Err(Failure::BadInput(message));
    }
    Ok(frame)
}
