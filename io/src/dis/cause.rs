//! Why something that came over DIS was ignored.

use std::collections::BTreeMap;

macro_rules! causes {
    ($($variant:ident = $name:literal, $meaning:literal;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Cause {
            $($variant),+
        }

        /// Each reason for ignoring a PDU: its name in reports, and what it means.
        pub const CAUSES: &[(&str, &str)] = &[$(($name, $meaning)),+];
    };
}

causes! {
    Own = "own", "our own packets";
    OtherExercise = "other_exercise", "of another exercise";
    NotForUs = "not_for_us", "addressed to another simulator";
    NotObeyed = "not_obeyed", "Set Data, which needs `dis.obey`";
    UnknownType = "unknown_type", "of a type that Ironbird does not use";
    Version = "version", "not DIS version 5, 6 or 7";
    Truncated = "truncated", "cut short";
    Oversized = "oversized", "over 8,192 bytes";
    WrongLength = "wrong_length", "its length does not fit its contents";
    NotFinite = "not_finite", "a number is NaN or infinite";
    Absurd = "absurd", "an impossible place, speed or id";
    Repeated = "repeated", "heard already";
    OutOfOrder = "out_of_order", "overtaken by a newer one";
    NoEntity = "no_entity", "about an entity that is not known";
    IdClash = "id_clash", "its id is another sender's, or ours";
    OverCap = "over_cap", "no room for another entity; see `bus.remote_entities`";
    NoRoom = "no_room", "no room for more events, or for its data";
    Overflow = "overflow", "dropped by the kernel; see `net.core.rmem_max`";
}

impl Cause {
    pub(super) fn name(self) -> &'static str {
        CAUSES[self as usize].0
    }
}

/// What has come, and what became of it.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tally {
    /// How many PDUs were used.
    pub accepted: u64,
    /// By the names in [`CAUSES`].
    pub ignored: BTreeMap<String, u64>,
    /// Of `unknown_type`, by number.
    pub unknown_types: BTreeMap<u8, u64>,
    /// Of `other_exercise`, by number.
    pub other_exercises: BTreeMap<u8, u64>,
}

impl Tally {
    /// Gives how many there have been.
    pub(super) fn ignore(&mut self, cause: Cause, more: u64) -> u64 {
        let count = match self.ignored.get_mut(cause.name()) {
            Some(count) => count,
            None => self.ignored.entry(cause.name().into()).or_default(),
        };
        *count += more;
        *count
    }
}
