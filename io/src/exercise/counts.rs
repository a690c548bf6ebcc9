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
    pub(crate) const ALL: [Self; 18] = [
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

    /// Whether the reason is a limit that the user can raise, and so deserves a warning.
    pub(super) fn is_capacity_limit(self) -> bool {
        matches!(self, Self::OverCap | Self::Overflow)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ReceiveCounts {
    /// How many updates and events were used, or are queued to be.
    pub(crate) accepted: u64,
    /// A reason that has not occurred has no entry.
    pub(crate) ignored: BTreeMap<IgnoreReason, u64>,
}

impl ReceiveCounts {
    pub(crate) fn ignored_for(&self, reason: IgnoreReason) -> u64 {
        self.ignored.get(&reason).copied().unwrap_or(0)
    }
}
