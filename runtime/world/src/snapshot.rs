//! A snapshot: the whole state of a simulation, with every value under its name.
//!
//! The loop writes and reads it as CBOR. Files hold the same document as JSON.

use serde_json::Value;

/// What a snapshot's `format` says.
pub const FORMAT: &str = "ironbird snapshot";
/// The newest `version` that this build knows.
pub const VERSION: u32 = 1;

/// Why a document is not a snapshot that this build can use.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SnapshotError {
    /// It is something else.
    #[error("it is not an Ironbird snapshot")]
    Foreign,
    /// It is of a later format.
    #[error("it is of the newer format version {0}, and this Ironbird reads {VERSION}")]
    Newer(u64),
}

/// The document, from the loop's form.
pub fn to_json(cbor: &[u8]) -> Result<Value, SnapshotError> {
    ciborium::de::from_reader_with_recursion_limit(cbor, 16).map_err(|_| SnapshotError::Foreign)
}

/// The loop's form of a document.
pub fn from_json(document: &Value) -> Result<Vec<u8>, SnapshotError> {
    let version = document["version"].as_u64().filter(|_| document["format"] == FORMAT);
    let mut cbor = Vec::new();
    match version.ok_or(SnapshotError::Foreign)? {
        version if version > VERSION.into() => Err(SnapshotError::Newer(version)),
        _ => ciborium::into_writer(document, &mut cbor)
            .map(|()| cbor)
            .map_err(|_| SnapshotError::Foreign),
    }
}

/// The key under which a snapshot has its swarms' own state, in hexadecimal.
pub const DRONES: &str = "drones";

/// Adds that state, which comes apart from the loop's form.
pub fn add_drones(document: &mut Value, state: &[u8]) {
    document.as_object_mut().map(|all| all.insert(DRONES.into(), hex::encode(state).into()));
}
