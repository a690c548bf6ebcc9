//! The moving point that a member of a formation flies to.

use glam::DVec3;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// Where a member should be, and how that point moves. To make one, change the fields of a
/// [`Member::place`](super::Member::place) or of the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[non_exhaustive]
pub struct Aim {
    /// The point. Give the member's own position to steer by velocity alone.
    pub position_m: DVec3,
    /// The point's velocity over the ground.
    pub velocity_mps: DVec3,
    /// The point's acceleration. It is only fed forward, so zero will do.
    pub acceleration_mps2: DVec3,
}

impl Aim {
    /// Makes an aim from all of its fields, which other crates cannot list.
    #[doc(hidden)]
    #[inline]
    pub fn new(position_m: DVec3, velocity_mps: DVec3, acceleration_mps2: DVec3) -> Self {
        Self { position_m, velocity_mps, acceleration_mps2 }
    }

    /// Applies `transform` to each of the three vectors, as to turn them into other axes.
    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn map(self, transform: impl Fn(DVec3) -> DVec3) -> Self {
        Self {
            position_m: transform(self.position_m),
            velocity_mps: transform(self.velocity_mps),
            acceleration_mps2: transform(self.acceleration_mps2),
        }
    }

    /// The position, and then its first and second derivatives.
    #[inline]
    pub(crate) fn derivatives(self) -> [DVec3; 3] {
        [self.position_m, self.velocity_mps, self.acceleration_mps2]
    }
}
