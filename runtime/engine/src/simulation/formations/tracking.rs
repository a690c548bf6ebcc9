//! Statistics of how well a formation's members have kept their slots.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// The tracking errors of one step.
#[derive(Clone, Copy, Default)]
pub(crate) struct StepErrors {
    /// How many members were being flown.
    pub(crate) members: usize,
    /// How many of them were asked for more than they have.
    pub(crate) saturated: usize,
    pub(crate) max_error_m: f64,
    /// The index of the member that had `max_error_m`.
    pub(crate) worst_member: usize,
    pub(crate) sum_of_squares_m2: f64,
}

/// How well the members kept their slots. Counts are floats, so that a snapshot can hold them.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[non_exhaustive]
pub struct Tracking {
    /// The furthest that any member was from where it should be.
    pub max_error_m: f64,
    /// When that was.
    pub max_error_time_s: f64,
    /// Which member that was, counted from 0.
    pub max_error_member: f64,
    sum_of_squares_m2: f64,
    /// The members times the steps.
    samples: f64,
    saturated_samples: f64,
    /// How many members have ever been saturated.
    pub ever_saturated: f64,
    /// How many members are wrecks.
    pub crashed: f64,
    /// The share of its charge or fuel that the emptiest member has left.
    pub battery: f64,
}

impl Tracking {
    pub(crate) fn add_step(&mut self, time_s: f64, errors: StepErrors) {
        if errors.max_error_m > self.max_error_m {
            self.max_error_m = errors.max_error_m;
            self.max_error_time_s = time_s;
            self.max_error_member = errors.worst_member as f64;
        }
        self.sum_of_squares_m2 += errors.sum_of_squares_m2;
        self.samples += errors.members as f64;
        self.saturated_samples += errors.saturated as f64;
    }

    /// Keeps the lowest `battery`, and the highest count of members that were `ever_saturated`.
    pub(crate) fn add_condition(&mut self, battery: f64, ever_saturated: f64) {
        self.battery = self.battery.min(battery);
        self.ever_saturated = self.ever_saturated.max(ever_saturated);
    }

    /// Keeps whatever is worse in `other`, which may have come with a snapshot.
    pub(crate) fn keep_worst(&mut self, other: &Self) {
        if other.max_error_m > self.max_error_m {
            self.max_error_m = other.max_error_m;
            self.max_error_time_s = other.max_error_time_s;
            self.max_error_member = other.max_error_member;
        }
        self.crashed = self.crashed.max(other.crashed);
    }

    /// Whether no figure is negative, as none can be in a real flight.
    pub(super) fn is_plausible(&self) -> bool {
        let figures: &[f64; size_of::<Self>() / size_of::<f64>()] = zerocopy::transmute_ref!(self);
        figures.iter().all(|&figure| figure >= 0.0)
    }

    /// The root mean square of the error, over all members and the whole run.
    pub fn rms_error_m(&self) -> f64 {
        (self.sum_of_squares_m2 / self.samples.max(1.0)).sqrt()
    }

    /// The share of all members' flying time that was saturated.
    pub fn saturated_share(&self) -> f64 {
        self.saturated_samples / self.samples.max(1.0)
    }
}
