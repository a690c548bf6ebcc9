//! The aims of drones that fly a formation's pattern.

use glam::{Mat3, Vec3};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::aims::Aims;
use super::lanes::{VectorRows, each_lane, load, store};
use crate::formation::{Palette, SlotTransform};

/// The slots of the drones of one block, as offsets from the leader.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C, align(64))]
pub(super) struct BlockSlots {
    /// Each drone's slot before the last transition.
    pub(super) start_m: VectorRows,
    /// How that transition moves each drone.
    pub(super) displacement_m: VectorRows,
}

/// A [`SlotTransform`] and the lights, in the single precision that the lanes have.
#[derive(Clone, Copy)]
pub(super) struct PatternAims {
    common: [Vec3; 3],
    of_start: [Mat3; 3],
    of_displacement: [Mat3; 3],
    /// How much of the last transition is behind the drones.
    fraction: f32,
    palette: Palette,
}

impl PatternAims {
    pub(super) fn new(transform: &SlotTransform, fraction: f64, palette: Palette) -> Self {
        Self {
            common: transform.common.map(|vector| vector.as_vec3()),
            of_start: transform.of_start.map(|matrix| matrix.as_mat3()),
            of_displacement: transform.of_displacement.map(|matrix| matrix.as_mat3()),
            fraction: fraction as f32,
            palette,
        }
    }

    /// Writes the motion and the light of each drone that has one of these `slots`.
    #[inline(always)]
    pub(super) fn write<const VECTOR: bool>(&self, slots: &BlockSlots, aims: &mut Aims) {
        for (order, motion) in aims.motion.iter_mut().enumerate() {
            let common = self.common[order];
            let of_start = self.of_start[order];
            let of_displacement = self.of_displacement[order];
            each_lane!(VECTOR, |lane| {
                let start_m = load(&slots.start_m, lane);
                let displacement_m = load(&slots.displacement_m, lane);
                store(motion, lane, common + of_start * start_m + of_displacement * displacement_m);
            });
        }
        each_lane!(VECTOR, |lane| {
            let right_m = slots.start_m[1][lane] + slots.displacement_m[1][lane] * self.fraction;
            store(&mut aims.light, lane, self.palette.colour(right_m));
        });
    }
}
