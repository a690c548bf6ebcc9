//! What a member flies in place of its slot: the aim of a user's guidance law, or of a message.

use std::panic::{AssertUnwindSafe, catch_unwind};

use glam::DVec3;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::aim::Aim;
use super::transition::SlotTransform;

/// Every vector of a law's aim must be shorter than this.
const MAX_LENGTH: f64 = 1e7;

/// One follower of a formation.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Member {
    /// Where the member is.
    pub position_m: DVec3,
    /// The member's velocity over the ground.
    pub velocity_mps: DVec3,
    /// What the pattern asks of the member: its slot, and how that moves.
    pub place: Aim,
}

/// A formation at one moment. Vectors are north, east and down, from a point near it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Situation<'a> {
    /// The time since the start or the last reset.
    pub time_s: f64,
    /// The point that the pattern is fixed to.
    pub leader: Aim,
    /// The members, in the order of their numbers.
    pub members: &'a [Member],
}

/// A guidance law of the user's own. It keeps no state, so that snapshots and replays hold.
pub trait Guidance: Send + Sync {
    /// What the member at `index` should fly. An aim with a vector that is not finite, or is 10⁷ or
    /// longer, is replaced by the member's `place`. After a panic the law is run no more.
    fn aim(&self, index: usize, situation: &Situation<'_>) -> Aim;
}

/// A [`Guidance`] that is run until it panics.
pub struct GuidanceLaw {
    guidance: Box<dyn Guidance>,
    has_failed: bool,
}

/// What a message has asked of one member. Its fields are floats so that an array of values can
/// hold it.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Steering {
    /// The index of the member, counted from 0.
    pub member: f64,
    /// When the request lapses.
    pub until_s: f64,
    /// 1 if the vector is a velocity, and 0 if it is an offset from the leader.
    pub is_velocity: f64,
    /// A velocity is north, east and down. An offset is forward, right and down.
    pub vector: DVec3,
}

impl Member {
    /// Makes a member from all of its fields, which other crates cannot list.
    #[doc(hidden)]
    pub fn new(position_m: DVec3, velocity_mps: DVec3, place: Aim) -> Self {
        Self { position_m, velocity_mps, place }
    }
}

impl<'a> Situation<'a> {
    /// Makes a situation from all of its fields, which other crates cannot list.
    #[doc(hidden)]
    pub fn new(time_s: f64, leader: Aim, members: &'a [Member]) -> Self {
        Self { time_s, leader, members }
    }
}

impl GuidanceLaw {
    /// Wraps a law that has not failed yet.
    pub fn new(guidance: Box<dyn Guidance>) -> Self {
        Self { guidance, has_failed: false }
    }

    /// Whether the law has panicked. Members then fly their slots.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Makes the law as it was at the start, or when a snapshot was taken.
    pub fn set_failed(&mut self, has_failed: bool) {
        self.has_failed = has_failed;
    }

    /// The law's aim for the member at `index`, or that member's slot if the law gives no good one.
    pub fn aim(&mut self, index: usize, situation: &Situation<'_>) -> Aim {
        if !self.has_failed {
            match catch_unwind(AssertUnwindSafe(|| self.guidance.aim(index, situation))) {
                Ok(aim) if is_in_range(aim) => return aim,
                Ok(_) => {}
                Err(_) => self.has_failed = true,
            }
        }
        situation.members[index].place
    }
}

fn is_in_range(aim: Aim) -> bool {
    aim.derivatives().iter().all(|vector| vector.length() < MAX_LENGTH)
}

impl Steering {
    /// The aim of the steered member, which is at `position_m`.
    pub fn aim(&self, position_m: DVec3, slot_transform: &SlotTransform) -> Aim {
        if self.is_velocity != 0.0 {
            Aim { position_m, velocity_mps: self.vector, ..Aim::default() }
        } else {
            slot_transform.aim(self.vector.as_vec3(), self.vector.as_vec3())
        }
    }
}
