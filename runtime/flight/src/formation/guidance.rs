//! What a member is told to fly: its place, or what a user's law or message makes of that.

use std::panic::{AssertUnwindSafe, catch_unwind};

use glam::DVec3;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::Placing;

/// No aim has a larger number in it.
const LARGEST: f64 = 1e7;

/// Where a member should be, and how that point moves. To make one, change the fields of a
/// [`Member::place`] or of the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[non_exhaustive]
pub struct Aim {
    /// Give the member's own position to steer by velocity alone.
    pub position_m: DVec3,
    /// Over the ground.
    pub velocity_mps: DVec3,
    /// It is fed forward; zero will do.
    pub acceleration_mps2: DVec3,
}

/// One follower.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Member {
    /// Where it is.
    pub position_m: DVec3,
    /// Over the ground.
    pub velocity_mps: DVec3,
    /// What the pattern asks of it.
    pub place: Aim,
}

/// A formation at one moment. Vectors are north, east and down, from a point near it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Situation<'a> {
    /// Since the start or the last reset.
    pub time_s: f64,
    /// The point that the pattern is fixed to.
    pub leader: Aim,
    /// In the order of their numbers.
    pub members: &'a [Member],
}

/// A guidance law of the user's own. It keeps no state, so that snapshots and replays hold.
pub trait Guidance: Send + Sync {
    /// What the member at `index` should fly. An aim with a vector that is not finite, or is 10⁷ or
    /// longer, is taken as its place. After a panic the law is run no more.
    fn aim(&self, index: usize, situation: &Situation<'_>) -> Aim;
}

/// A [`Guidance`] that is run until it panics.
pub struct Law {
    guidance: Box<dyn Guidance>,
    has_failed: bool,
}

/// What a message has asked of one member.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Steering {
    /// Which, counted from 0.
    pub member: f64,
    /// When it lapses.
    pub until_s: f64,
    /// 1 if the vector is a velocity, and 0 if it is an offset from the leader.
    pub is_velocity: f64,
    /// North, east and down; or forward, right and down.
    pub vector: DVec3,
}

impl Aim {
    /// Its three fields.
    #[doc(hidden)]
    pub fn to_array(self) -> [DVec3; 3] {
        [self.position_m, self.velocity_mps, self.acceleration_mps2]
    }

    /// The reverse.
    #[doc(hidden)]
    pub fn from_array([position_m, velocity_mps, acceleration_mps2]: [DVec3; 3]) -> Self {
        Self { position_m, velocity_mps, acceleration_mps2 }
    }
}

impl Member {
    /// With these three.
    #[doc(hidden)]
    pub fn new(position_m: DVec3, velocity_mps: DVec3, place: Aim) -> Self {
        Self { position_m, velocity_mps, place }
    }
}

impl<'a> Situation<'a> {
    /// With these three.
    #[doc(hidden)]
    pub fn new(time_s: f64, leader: Aim, members: &'a [Member]) -> Self {
        Self { time_s, leader, members }
    }
}

impl Law {
    /// It has not failed yet.
    pub fn new(guidance: Box<dyn Guidance>) -> Self {
        Self { guidance, has_failed: false }
    }

    /// Whether it has panicked. Members then fly their places.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Makes it as it was at the start, or when a snapshot was taken.
    pub fn set_failed(&mut self, has_failed: bool) {
        self.has_failed = has_failed;
    }

    /// As [`Guidance::aim`].
    pub fn aim(&mut self, index: usize, situation: &Situation<'_>) -> Aim {
        let call = AssertUnwindSafe(|| self.guidance.aim(index, situation));
        let aim = if self.has_failed { None } else { catch_unwind(call).ok() };
        self.has_failed = aim.is_none();
        let is_sound = |aim: &Aim| aim.to_array().iter().all(|vector| vector.length() < LARGEST);
        aim.filter(is_sound).unwrap_or(situation.members[index].place)
    }
}

impl Steering {
    /// For its member, which is at `position_m`.
    pub fn aim(&self, position_m: DVec3, placing: &Placing) -> Aim {
        if self.is_velocity != 0.0 {
            Aim { position_m, velocity_mps: self.vector, ..Aim::default() }
        } else {
            placing.aim(self.vector.as_vec3(), self.vector.as_vec3())
        }
    }
}
