//! What the drones of one block are to fly in one step.

use zerocopy::FromBytes;

use super::lanes::{Row, VectorRows};

// These are the indices of `Aims::motion`. Each is the order of its derivative.
pub(super) const POSITION: usize = 0;
pub(super) const VELOCITY: usize = 1;
pub(super) const ACCELERATION: usize = 2;

/// What the drones of one block are to fly in one step.
#[derive(Clone, Copy, FromBytes)]
#[repr(C, align(64))]
pub(super) struct Aims {
    /// The position, the velocity and the acceleration of each drone's aim.
    pub(super) motion: [VectorRows; 3],
    /// Red, green and blue, from 0 to 1.
    pub(super) light: VectorRows,
    /// How far down from the origin the ground is under each drone.
    pub(super) ground_down_m: Row,
}
