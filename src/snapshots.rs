//! The command `ironbird snapshot`, and the files that it writes and reads.

use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

use ironbird_bus::{BusName, RequestError};
use ironbird_world::message::Outcome;
use ironbird_world::snapshot::{self, SnapshotError};
use ironbird_world::text_file::{self, has_extension};
use serde_json::Value;

use crate::attach::attach;
use crate::failure::Failure;
use crate::output_file::{self, Replace};

const MAX_FILE_MIB: u64 = 128;

/// This is long because a large snapshot travels to or from the loop over many frames.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(10);

/// A snapshot that has been read from a file, and is well formed.
pub(crate) struct SnapshotFile {
    /// The form that clients use.
    json: Value,
    /// The form that the simulation restores.
    pub(crate) cbor: Vec<u8>,
}

pub(crate) fn save(bus: &BusName, path: &Path, force: bool) -> Result<(), Failure> {
    let json = attach(bus)?.snapshot(TRANSFER_TIMEOUT)?;
    output_file::write(path, Replace::Nothing.unless_forced(force), |out| writeln!(out, "{json:#}"))
}

pub(crate) fn restore(bus: &BusName, path: &Path) -> Result<(), Failure> {
    let file = SnapshotFile::read(path)?;
    attach(bus)?.restore(&file.json, TRANSFER_TIMEOUT).map_err(|error| match error {
        RequestError::Refused { what, outcome: Outcome::Mismatch } => mismatch(path, &what),
        RequestError::Refused { outcome, .. } => {
            cannot_restore(path, outcome.refusal().unwrap_or_default())
        }
        error => error.into(),
    })
}

impl SnapshotFile {
    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        if has_extension(path, "mcap") {
            let reason = "it is a recording; `ironbird run FILE.mcap` flies on from one";
            return Err(cannot_restore(path, reason));
        }
        let text =
            text_file::read(path, MAX_FILE_MIB).map_err(|error| cannot_restore(path, error))?;
        let json = serde_json::from_str(&text).map_err(|error| {
            if error.is_eof() {
                cannot_restore(path, "it is truncated")
            } else {
                cannot_restore(path, format!("{}: {error}", SnapshotError::NotASnapshot))
            }
        })?;
        let cbor = snapshot::from_json(&json).map_err(|error| cannot_restore(path, error))?;
        Ok(Self { json, cbor })
    }
}

/// Explains that the snapshot at `path` is of another scenario. `field` is the first that differs.
pub(crate) fn mismatch(path: &Path, field: &str) -> Failure {
    let reason = Outcome::Mismatch.refusal().unwrap_or_default();
    cannot_restore(path, format!("`{field}` does not fit this run: {reason}"))
}

fn cannot_restore(path: &Path, reason: impl Display) -> Failure {
    Failure::BadInput(format!("cannot restore {}: {reason}", path.display()))
}
