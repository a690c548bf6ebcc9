//! The result of a load model: a force and a moment.

use std::ops::{Add, AddAssign};

use glam::DVec3;

/// A force at the centre of gravity, and a moment about it. The body's axes are x forward, y right
/// and z down. Loads can be added together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loads {
    /// The force, in body axes.
    pub force_body_n: DVec3,
    /// The moment that rolls right, pitches up and yaws right.
    pub moment_body_nm: DVec3,
    /// More pitching moment for each rad/s at which the angle of attack grows. That rate follows
    /// from the total force, so the dynamics add this moment once they know it.
    pub(crate) pitch_per_alpha_rate_nms: f64,
}

impl Loads {
    /// No force and no moment.
    // Negative zero is the one number that changes no bit of what it is added to.
    pub const NONE: Self = Self::new(DVec3::splat(-0.0), DVec3::splat(-0.0));

    /// A force at the centre of gravity, and a moment about it.
    #[inline]
    pub const fn new(force_body_n: DVec3, moment_body_nm: DVec3) -> Self {
        Self { force_body_n, moment_body_nm, pitch_per_alpha_rate_nms: 0.0 }
    }

    /// A force that acts at a point, which is measured from the centre of gravity.
    #[inline]
    pub fn at(position_body_m: DVec3, force_body_n: DVec3) -> Self {
        Self::new(force_body_n, position_body_m.cross(force_body_n))
    }

    /// The same loads, with no negative zero among them. The state hash tells the two zeros apart,
    /// and recordings hold the positive one for a wing or a body in still air.
    #[inline]
    pub(super) fn with_positive_zeros(self) -> Self {
        Self::new(DVec3::ZERO, DVec3::ZERO) + self
    }
}

impl Add for Loads {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            force_body_n: self.force_body_n + other.force_body_n,
            moment_body_nm: self.moment_body_nm + other.moment_body_nm,
            pitch_per_alpha_rate_nms: self.pitch_per_alpha_rate_nms
                + other.pitch_per_alpha_rate_nms,
        }
    }
}

impl AddAssign for Loads {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
