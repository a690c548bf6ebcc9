//! The counts of received PDUs, and the reasons for ignoring one, as users are shown them.

use std::collections::BTreeMap;

use crate::exercise::IgnoreReason;

/// How many PDUs have been received, and what became of them.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PduCounts {
    /// How many PDUs were used.
    pub accepted: u64,
    /// How many PDUs were ignored, by the names that [`ignore_reasons`] gives.
    pub ignored: BTreeMap<String, u64>,
    /// The PDUs that were ignored as `unknown_type`, by the number of their type.
    pub unknown_types: BTreeMap<u8, u64>,
    /// The PDUs that were ignored as `other_exercise`, by the number of their exercise.
    pub other_exercises: BTreeMap<u8, u64>,
}

/// One reason for ignoring a PDU.
#[derive(Clone, Copy, Debug)]
pub struct IgnoreReasonInfo {
    /// The name of the reason's count in reports.
    pub name: &'static str,
    /// What the reason means, in words for the user.
    pub description: &'static str,
}

/// Lists every reason for ignoring a PDU.
pub fn ignore_reasons() -> impl Iterator<Item = IgnoreReasonInfo> {
    IgnoreReason::ALL
        .into_iter()
        .map(|reason| IgnoreReasonInfo { name: reason.name(), description: describe(reason) })
}

pub(super) fn describe(reason: IgnoreReason) -> &'static str {
    match reason {
        IgnoreReason::Own => "our own packets",
        IgnoreReason::OtherExercise => "of another exercise",
        IgnoreReason::NotForUs => "addressed to another simulator",
        IgnoreReason::NotObeyed => "Set Data, which needs `dis.obey`",
        IgnoreReason::UnknownType => "of a type that Ironbird does not use",
        IgnoreReason::Version => "not DIS version 5, 6 or 7",
        IgnoreReason::Truncated => "cut short",
        IgnoreReason::Oversized => "over 8,192 bytes",
        IgnoreReason::WrongLength => "its length does not fit its contents",
        IgnoreReason::NotFinite => "a number is NaN or infinite",
        IgnoreReason::Absurd => "an impossible place, speed or id",
        IgnoreReason::Repeated => "a repeat of one that has come already",
        IgnoreReason::OutOfOrder => "overtaken by a newer one",
        IgnoreReason::NoEntity => "about an entity that is not known",
        IgnoreReason::IdClash => "its id is another sender's, or ours",
        IgnoreReason::OverCap => "no room for another entity; see `bus.remote_entities`",
        IgnoreReason::NoRoom => "no room for more events, or for its data",
        IgnoreReason::Overflow => "dropped by the kernel; see `net.core.rmem_max`",
    }
}
