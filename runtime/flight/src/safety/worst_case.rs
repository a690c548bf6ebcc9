//! The worst that one measure has been, with when and by whom.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// No real measure is as large as this. It stands for the separation when there has been no pair.
pub(super) const OUT_OF_RANGE: f64 = 1e9;

/// The worst case of one measure. Its fields are floats so that a snapshot can hold it.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct WorstCase {
    /// The worst value, in the measure's unit.
    pub value: f64,
    /// When the measure first had that value.
    pub time_s: f64,
    /// The indices of the pair, for separation. Any other measure has its one member twice.
    pub members: [f64; 2],
    /// How many members have broken the limit.
    pub breaches: f64,
}

impl WorstCase {
    /// The worst separation, before there has been any pair.
    pub(super) const NO_PAIR: Self =
        Self { value: OUT_OF_RANGE, time_s: 0.0, members: [0.0; 2], breaches: 0.0 };

    /// For separation, whether there has been any pair.
    pub fn has_pair(&self) -> bool {
        self.members[0] != self.members[1]
    }

    /// Takes a pair if it is closer. Of equally close pairs it keeps the earliest, and then the one
    /// with the lowest indices, so the order in which they come does not matter.
    pub(super) fn keep_if_closer(&mut self, distance_m: f64, time_s: f64, members: [f64; 2]) {
        if (distance_m, time_s, members) < (self.value, self.time_s, self.members) {
            *self = Self { value: distance_m, time_s, members, ..*self };
        }
    }
}
