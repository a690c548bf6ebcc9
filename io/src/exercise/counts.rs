//! Counts what a connection has received, by whether it was used or why it was ignored.

use std::collections::BTreeMap;

/// Why an update or an event was ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum IgnoreReason {
    /// This run sent it.
    Own,
    OtherExercise,
    /// It is addressed to another simulator.
    NotForUs,
    /// It would set a local entity's data, and the run does not obey others.
    NotObeyed,
    UnknownType,
    /// It is of a version of the protocol that is not supported.
    Version,
    Truncated,
    Oversized,
    WrongLength,
    NotFinite,
    /// It has an impossible position, speed or address.
    Absurd,
    Repeated,
    OutOfOrder,
    /// It is about an entity that is not known.
    NoEntity,
    /// Its address belongs to another sender, or to this run.
    IdClash,
    /// There is no room for another remote entity.
    OverCap,
    /// There is no room for another event, or for its data.
    NoRoom,
    /// The operating system dropped it before it was read.
    Overflow,
}

impl IgnoreReason {
    const ALL: [Self; 18] = [
        Self::Own,
        Self::OtherExercise,
        Self::NotForUs,
        Self::NotObeyed,
        Self::UnknownType,
        Self::Version,
        Self::Truncated,
        Self::Oversized,
        Self::WrongLength,
        Self::NotFinite,
        Self::Absurd,
        Self::Repeated,
        Self::OutOfOrder,
        Self::NoEntity,
        Self::IdClash,
        Self::OverCap,
        Self::NoRoom,
        Self::Overflow,
    ];

    /// The name of the reason's count in reports.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Own => "own",
            Self::OtherExercise => "other_exercise",
            Self::NotForUs => "not_for_us",
            Self::NotObeyed => "not_obeyed",
            Self::UnknownType => "unknown_type",
            Self::Version => "version",
            Self::Truncated => "truncated",
            Self::Oversized => "oversized",
            Self::WrongLength => "wrong_length",
            Self::NotFinite => "not_finite",
            Self::Absurd => "absurd",
            Self::Repeated => "repeated",
            Self::OutOfOrder => "out_of_order",
            Self::NoEntity => "no_entity",
            Self::IdClash => "id_clash",
            Self::OverCap => "over_cap",
            Self::NoRoom => "no_room",
            Self::Overflow => "overflow",
        }
    }

    /// What the reason means, in words for the user.
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Own => "our own packets",
            Self::OtherExercise => "of another exercise",
            Self::NotForUs => "addressed to another simulator",
            Self::NotObeyed => "Set Data, which needs the key `obey`",
            Self::UnknownType => "of a type that Ironbird does not use",
            Self::Version => "not DIS version 5, 6 or 7",
            Self::Truncated => "cut short",
            Self::Oversized => "over 8,192 bytes in DIS, or 1 MiB in HLA",
            Self::WrongLength => "its length does not fit its contents",
            Self::NotFinite => "a number is NaN or infinite",
            Self::Absurd => "an impossible place, speed or id",
            Self::Repeated => "a repeat of one that has come already",
            Self::OutOfOrder => "overtaken by a newer one",
            Self::NoEntity => "about an entity that is not known",
            Self::IdClash => "its id is another sender's, or ours",
            Self::OverCap => "no room for another entity; see `bus.remote_entities`",
            Self::NoRoom => "no room for more events, or for its data",
            Self::Overflow => "dropped by the kernel; see `net.core.rmem_max`",
        }
    }

    /// Whether the reason is a limit that the user can raise, and so deserves a warning.
    pub(super) fn is_capacity_limit(self) -> bool {
        matches!(self, Self::OverCap | Self::Overflow)
    }
}

/// One reason for ignoring an update or an event.
#[derive(Clone, Copy, Debug)]
pub struct IgnoreReasonInfo {
    /// The name of the reason's count in reports.
    pub name: &'static str,
    /// What the reason means, in words for the user.
    pub description: &'static str,
}

/// Lists every reason for ignoring an update or an event.
pub fn ignore_reasons() -> impl Iterator<Item = IgnoreReasonInfo> {
    IgnoreReason::ALL
        .into_iter()
        .map(|reason| IgnoreReasonInfo { name: reason.name(), description: reason.description() })
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ReceiveCounts {
    /// How many updates and events were used, or are queued to be.
    pub(crate) accepted: u64,
    /// A reason that has not occurred has no entry.
    pub(crate) ignored: BTreeMap<IgnoreReason, u64>,
}

impl ReceiveCounts {
    /// The counts of what was ignored, by the names of the reasons.
    pub(crate) fn ignored_by_name(&self) -> BTreeMap<String, u64> {
        self.ignored.iter().map(|(reason, &count)| (reason.name().into(), count)).collect()
    }

    pub(crate) fn ignored_for(&self, reason: IgnoreReason) -> u64 {
        self.ignored.get(&reason).copied().unwrap_or(0)
    }
}
