//! The format of a snapshot: the whole state of a simulation, with every value under its name.
//!
//! The loop writes and reads a snapshot as CBOR. Files hold the same document as JSON.

use serde_json::Value;

/// The value of a snapshot's key `format`.
pub const FORMAT: &str = "ironbird snapshot";
/// The newest value of the key `version` that this build can read.
pub const VERSION: u32 = 1;
/// The key under which a snapshot holds the state of its swarms, in hexadecimal.
pub const DRONES: &str = "drones";
/// The key under which a recording's keyframe holds other simulators' entities.
pub const REMOTE: &str = "remote";

/// No snapshot is nested this deep. The limit protects the decoding thread's stack.
const MAX_NESTING_DEPTH: usize = 16;

/// Why a document is not a snapshot that this build can use.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SnapshotError {
    /// The document is something else.
    #[error("it is not an Ironbird snapshot")]
    NotASnapshot,
    /// The snapshot is of this later version of the format.
    #[error("it is of the newer format version {0}, and this Ironbird reads {VERSION}")]
    Newer(u64),
}

/// Converts the loop's CBOR into the document that a file holds.
pub fn to_json(cbor: &[u8]) -> Result<Value, SnapshotError> {
    ciborium::de::from_reader_with_recursion_limit(cbor, MAX_NESTING_DEPTH)
        .map_err(|_| SnapshotError::NotASnapshot)
}

/// Checks the format and the version of a document, and converts it into the loop's CBOR.
pub fn from_json(document: &Value) -> Result<Vec<u8>, SnapshotError> {
    if document["format"] != FORMAT {
        return Err(SnapshotError::NotASnapshot);
    }
    let version = document["version"].as_u64().ok_or(SnapshotError::NotASnapshot)?;
    if version > VERSION.into() {
        return Err(SnapshotError::Newer(version));
    }
    let mut cbor = Vec::new();
    ciborium::into_writer(document, &mut cbor).map_err(|_| SnapshotError::NotASnapshot)?;
    Ok(cbor)
}

/// Adds the swarms' state to a document. That state arrives apart from the loop's CBOR.
pub fn add_drones(document: &mut Value, swarm_state: &[u8]) {
    if let Some(keys) = document.as_object_mut() {
        keys.insert(DRONES.into(), hex::encode(swarm_state).into());
    }
}
