//! `ironbird snapshot`, and the files that it writes.

use std::path::Path;
use std::time::Duration;

use ironbird_bus::{BusName, RequestError};
use ironbird_io::text_file;
use ironbird_world::message::Outcome;
use ironbird_world::snapshot::{self, SnapshotError};
use serde_json::Value;

use crate::attachment::attach;
use crate::failure::Failure;
use crate::output_file::{self, Replace};

const MAX_FILE_MIB: u64 = 128;
/// A large snapshot goes to the loop over many frames.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) fn unfit(path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::BadInput(format!("cannot restore {}: {why}", path.display()))
}

/// `field` is the path of the first that does not fit.
pub(crate) fn mismatch(path: &Path, field: &str) -> Failure {
    unfit(
        path,
        format!(
            "`{field}` does not fit this run: {}",
            Outcome::Mismatch.refusal().unwrap_or_default()
        ),
    )
}

/// The document in a file, and the loop's form of it.
pub(crate) fn read(path: &Path) -> Result<(Value, Vec<u8>), Failure> {
    if output_file::has_extension(path, "mcap") {
        return Err(unfit(path, "it is a recording; `ironbird run FILE.mcap` flies on from one"));
    }
    let text = text_file::read(path, MAX_FILE_MIB).map_err(|why| unfit(path, why))?;
    let document = serde_json::from_str(&text).map_err(|why| match why {
        _ if why.is_eof() => unfit(path, "it is truncated"),
        _ => unfit(path, format!("{}: {why}", SnapshotError::Foreign)),
    })?;
    snapshot::from_json(&document).map(|cbor| (document, cbor)).map_err(|why| unfit(path, why))
}

pub(crate) fn save(bus: &BusName, path: &Path, force: bool) -> Result<(), Failure> {
    let document = attach(bus)?.snapshot(PATIENCE)?;
    output_file::write(path, Replace::Nothing.unless_forced(force), |out| {
        writeln!(out, "{document:#}")
    })
}

pub(crate) fn restore(bus: &BusName, path: &Path) -> Result<(), Failure> {
    let (document, _) = read(path)?;
    attach(bus)?.restore(&document, PATIENCE).map_err(|error| match error {
        RequestError::Refused { what, outcome: Outcome::Mismatch } => mismatch(path, &what),
        RequestError::Refused { outcome, .. } => unfit(path, outcome.refusal().unwrap_or_default()),
        other => other.into(),
    })
}
