//! The counts of received PDUs, as users are shown them.

use std::collections::BTreeMap;

/// How many PDUs have been received, and what became of them.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PduCounts {
    /// How many PDUs were used.
    pub accepted: u64,
    /// How many PDUs were ignored, by the names that [`ignore_reasons`](crate::ignore_reasons) gives.
    pub ignored: BTreeMap<String, u64>,
    /// The PDUs that were ignored as `unknown_type`, by the number of their type.
    pub unknown_types: BTreeMap<u8, u64>,
    /// The PDUs that were ignored as `other_exercise`, by the number of their exercise.
    pub other_exercises: BTreeMap<u8, u64>,
}
