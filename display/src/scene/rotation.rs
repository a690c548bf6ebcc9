//! Turns the angles that users give into rotations.

use glam::{DQuat, DVec3};
use ironbird_world::attitude::Euler;

/// The rotation by a yaw, a pitch and a roll, which are given in that order.
pub(crate) fn rotation_from_degrees(angles_deg: DVec3) -> DQuat {
    let angles = Euler {
        yaw_rad: angles_deg.x.to_radians(),
        pitch_rad: angles_deg.y.to_radians(),
        roll_rad: angles_deg.z.to_radians(),
    };
    angles.reference_from_body()
}
