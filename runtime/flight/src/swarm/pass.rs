//! One pass over a swarm. Each block is aimed, flown and published while it is in the first cache.

use ironbird_world::swarm::Drone;
use zerocopy::{FromZeros, IntoBytes};

use super::dynamics::{Aims, Block, Conditions};
use super::lanes::{Kernel, LANES, Row, each_lane, prefetch, put};
use super::script::{Arrangement, Places, Script};
use super::tally::{Census, Counts, Efforts, Keeping};
use crate::formation::Aim;

/// How many blocks ahead it asks for memory.
const AHEAD: usize = 2;

pub(super) enum Source<'a> {
    Pattern(&'a Arrangement, &'a [Places]),
    /// With the time.
    Show(&'a mut Script, f64),
}

pub(super) struct Step<'a> {
    pub(super) source: Source<'a>,
    /// What some drones are to fly instead, in rising order of index. The last for each counts.
    pub(super) instead: &'a [(usize, Aim)],
    pub(super) grounds_m: &'a [Row],
    pub(super) conditions: Conditions,
}

pub(super) struct Pass<'a> {
    pub(super) blocks: &'a mut [Block],
    pub(super) count: usize,
    pub(super) step: Option<Step<'a>>,
    pub(super) records: Option<&'a mut [Drone]>,
}

impl Source<'_> {
    #[inline(always)]
    pub(super) fn aim<const VECTOR: bool>(&mut self, block: usize, aims: &mut Aims) {
        match self {
            Self::Pattern(arrangement, places) => {
                places.get(block + AHEAD).inspect(|coming| prefetch(coming.as_bytes()));
                arrangement.aim::<VECTOR>(&places[block], aims)
            }
            Self::Show(script, time_s) => script.aim::<VECTOR>(block, *time_s, aims),
        }
    }
}

/// The arguments are known not to overlap, so the vector code need not check.
#[inline(always)]
fn fly<const VECTOR: bool>(
    block: &mut Block,
    [first, count]: [u32; 2],
    aims: &Aims,
    conditions: &Conditions,
    efforts: &mut Efforts,
) {
    each_lane!(VECTOR, |lane| {
        let index = first.wrapping_add(lane as u32);
        efforts.add(lane, index, index < count, block.fly(lane, index, aims, conditions));
    });
}

impl Kernel for Pass<'_> {
    type Output = (Keeping, Census);

    #[inline(always)]
    fn run<const VECTOR: bool>(mut self) -> Self::Output {
        let (mut aims, mut efforts, mut counts) =
            (Aims::new_zeroed(), Efforts::new_zeroed(), Counts::new());
        for number in 0..self.blocks.len() {
            let ([.., block], coming) = self.blocks.split_at_mut(number + 1) else { break };
            let coming = coming.get(AHEAD - 1).map_or(&[][..], IntoBytes::as_bytes);
            let (early, late) = coming.split_at(coming.len() / 2);
            prefetch(early);
            let own = number * LANES..self.count.min((number + 1) * LANES);
            if let Some(Step { source, instead, grounds_m, conditions }) = &mut self.step {
                source.aim::<VECTOR>(number, &mut aims);
                aims.ground_m = grounds_m[number];
                while let [(index, aim), rest @ ..] = *instead
                    && own.contains(index)
                {
                    aims.motion
                        .iter_mut()
                        .zip(aim.to_array())
                        .for_each(|(rows, part)| put(rows, index % LANES, part.as_vec3()));
                    *instead = rest;
                }
                prefetch(late);
                fly::<VECTOR>(
                    block,
                    [own.start as u32, self.count as u32],
                    &aims,
                    conditions,
                    &mut efforts,
                );
            }
            if let Some(records) = &mut self.records {
                prefetch(records.chunks(LANES).nth(number + AHEAD).unwrap_or_default().as_bytes());
                counts.publish::<VECTOR>(block, &mut records[own]);
            }
        }
        (efforts.total(), counts.total())
    }
}
