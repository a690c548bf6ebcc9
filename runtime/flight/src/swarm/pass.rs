//! One pass over a swarm. Each block is aimed, stepped and published while it is in the first-level
//! cache.

use ironbird_world::swarm::Drone;
use zerocopy::{FromZeros, IntoBytes};

use super::aims::Aims;
use super::block::{Block, Conditions};
use super::lanes::{Kernel, LANES, Row, each_lane, prefetch, store};
use super::pattern_aims::{BlockSlots, PatternAims};
use super::show_aims::ShowAims;
use super::statistics::{StepResult, SummarySums, TrackingSums};
use crate::formation::Aim;

/// How many blocks ahead memory is prefetched.
const PREFETCH_BLOCKS: usize = 2;

/// Where the drones' aims come from.
pub(super) enum AimSource<'a> {
    Pattern { pattern: &'a PatternAims, slots: &'a [BlockSlots] },
    Show { show: &'a mut ShowAims, time_s: f64 },
}

/// An aim that one drone flies in place of its slot.
pub(super) struct AimOverride {
    pub(super) drone: usize,
    pub(super) aim: Aim,
}

/// What a pass needs in order to step the drones.
pub(super) struct Step<'a> {
    pub(super) source: AimSource<'a>,
    /// The overrides, in rising order of drone. The last for each drone counts.
    pub(super) overrides: &'a [AimOverride],
    pub(super) ground_down_m: &'a [Row],
    pub(super) conditions: Conditions,
}

/// A pass that steps the drones, or writes their records, or does both.
pub(super) struct Pass<'a> {
    pub(super) blocks: &'a mut [Block],
    pub(super) drone_count: usize,
    pub(super) step: Option<Step<'a>>,
    pub(super) records: Option<&'a mut [Drone]>,
}

impl AimSource<'_> {
    /// Writes the motion and the light of each drone of one block.
    #[inline(always)]
    pub(super) fn write<const VECTOR: bool>(&mut self, block: usize, aims: &mut Aims) {
        match self {
            Self::Pattern { pattern, slots } => {
                if let Some(coming) = slots.get(block + PREFETCH_BLOCKS) {
                    prefetch(coming.as_bytes());
                }
                pattern.write::<VECTOR>(&slots[block], aims);
            }
            Self::Show { show, time_s } => show.write::<VECTOR>(block, *time_s, aims),
        }
    }
}

/// Steps each drone of a block. As parameters, the references are known not to overlap, so the
/// vector code need not check that.
#[inline(always)]
fn step_block<const VECTOR: bool>(
    block: &mut Block,
    first_drone: u32,
    drone_count: u32,
    aims: &Aims,
    conditions: &Conditions,
    sums: &mut TrackingSums,
) {
    each_lane!(VECTOR, |lane| {
        let drone = first_drone.wrapping_add(lane as u32);
        sums.add(lane, drone, drone < drone_count, block.step(lane, drone, aims, conditions));
    });
}

impl Kernel for Pass<'_> {
    type Output = StepResult;

    #[inline(always)]
    fn run<const VECTOR: bool>(mut self) -> StepResult {
        let mut aims = Aims::new_zeroed();
        let mut tracking = TrackingSums::new_zeroed();
        let mut summary = SummarySums::new();
        for index in 0..self.blocks.len() {
            let ([.., block], later_blocks) = self.blocks.split_at_mut(index + 1) else { break };
            // A coming block is prefetched in two halves, one before the aims and one after.
            let coming = later_blocks.get(PREFETCH_BLOCKS - 1).map_or(&[][..], IntoBytes::as_bytes);
            let (first_half, second_half) = coming.split_at(coming.len() / 2);
            prefetch(first_half);

            let drones = index * LANES..self.drone_count.min((index + 1) * LANES);
            if let Some(Step { source, overrides, ground_down_m, conditions }) = &mut self.step {
                source.write::<VECTOR>(index, &mut aims);
                aims.ground_down_m = ground_down_m[index];
                while let [AimOverride { drone, aim }, rest @ ..] = *overrides
                    && drones.contains(drone)
                {
                    for (rows, vector) in aims.motion.iter_mut().zip(aim.derivatives()) {
                        store(rows, drone % LANES, vector.as_vec3());
                    }
                    *overrides = rest;
                }
                prefetch(second_half);
                let first_drone = drones.start as u32;
                let drone_count = self.drone_count as u32;
                step_block::<VECTOR>(
                    block,
                    first_drone,
                    drone_count,
                    &aims,
                    conditions,
                    &mut tracking,
                );
            }
            if let Some(records) = &mut self.records {
                prefetch(
                    records
                        .chunks(LANES)
                        .nth(index + PREFETCH_BLOCKS)
                        .unwrap_or_default()
                        .as_bytes(),
                );
                summary.publish::<VECTOR>(block, &mut records[drones]);
            }
        }
        StepResult { tracking: tracking.total(), summary: summary.total() }
    }
}
