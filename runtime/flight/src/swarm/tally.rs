//! Sums over a swarm. Each lane keeps its own until the end, so their order is the same at any width.

use glam::Vec3;
use ironbird_world::swarm::Drone;
use zerocopy::{FromBytes, FromZeros, IntoBytes};

use super::dynamics::{Block, Effort, STATUS_SHIFT, STRAINED};
use super::lanes::{LANES, Row, choose, each_lane, get, greater, lesser, put};

/// How well a swarm kept its places in one step.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Keeping {
    /// The farthest that any drone was from its aim.
    pub error_m: f64,
    /// Which that was, counted from 0.
    pub worst: u32,
    /// The sum over all of them.
    pub squared_error_m2: f64,
    /// How many were asked for more than they have.
    pub saturated: u32,
}

/// A swarm as it was published.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Census {
    /// Of every drone's record.
    pub hash: u64,
    /// The least share of a battery that is left.
    pub battery: f64,
    /// How many have ever been saturated.
    pub strained: u32,
    /// How many are wrecks.
    pub crashed: u32,
    /// The corners of the box that they are in.
    pub bounds_m: [Vec3; 2],
}

#[derive(FromBytes)]
#[repr(C, align(64))]
pub(super) struct Efforts {
    worst_m2: Row,
    worst: Row<u32>,
    sum_m2: Row,
    saturated: Row<u32>,
}

#[derive(FromBytes)]
#[repr(C, align(64))]
pub(super) struct Counts {
    hashes: [Row<u32>; 2],
    used: Row,
    strained: Row<u32>,
    crashed: Row<u32>,
    low_m: [Row; 3],
    high_m: [Row; 3],
}

impl Efforts {
    /// The lanes past the last drone fly too, and do not count.
    #[inline(always)]
    pub(super) fn add(&mut self, lane: usize, index: u32, counts: bool, effort: Effort) {
        let square = if counts { lesser(effort.squared_error_m2, 1e15) } else { 0.0 };
        let before = self.worst[lane];
        self.worst[lane] = if square > self.worst_m2[lane] { index } else { before };
        self.worst_m2[lane] = greater(square, self.worst_m2[lane]);
        self.sum_m2[lane] += square;
        self.saturated[lane] =
            self.saturated[lane].wrapping_add(u32::from(counts & effort.is_saturated));
    }

    pub(super) fn total(&self) -> Keeping {
        let lane =
            (0..LANES).fold(
                0,
                |best, lane| if self.worst_m2[lane] > self.worst_m2[best] { lane } else { best },
            );
        Keeping {
            error_m: f64::from(self.worst_m2[lane]).sqrt(),
            worst: self.worst[lane],
            squared_error_m2: self.sum_m2.into_iter().map(f64::from).sum(),
            saturated: self.saturated.iter().sum(),
        }
    }
}

impl Counts {
    pub(super) fn new() -> Self {
        Self { low_m: [[f32::MAX; _]; 3], high_m: [[f32::MIN; _]; 3], ..Self::new_zeroed() }
    }

    /// Writes a block's drones, as many as `records` has room for, and counts them.
    #[inline(always)]
    pub(super) fn publish<const VECTOR: bool>(&mut self, block: &Block, records: &mut [Drone]) {
        const WORDS: usize = size_of::<Drone>() / 4;
        let (mut rows, count) = ([[0_u32; WORDS]; LANES], records.len());
        each_lane!(VECTOR, |lane| {
            let (position, velocity, axis) = (
                get(&block.position_m, lane),
                get(&block.velocity_mps, lane),
                get(&block.axis, lane),
            );
            let (marks, counts) = (block.marks[lane], lane < count);
            let bits = f32::to_bits;
            let words = [
                bits(position.x),
                bits(position.y),
                bits(position.z),
                bits(velocity.x),
                bits(velocity.y),
                bits(velocity.z),
                bits(axis.x),
                bits(axis.y),
                bits(axis.z),
                bits(block.scalar[lane]),
                bits(1.0 - block.used[lane]),
                (marks & !STRAINED).to_le(),
            ];
            rows[lane] = words;
            // Each round is a bijection, so a change in any one word shows.
            let stir =
                |hash: u32, word: u32| (hash ^ word).wrapping_mul(0x9e37_79b9).rotate_left(13);
            let [a, b, c, d, e, f, g, h, i, j, k, l] = words;
            let [first, second] = &mut self.hashes;
            first[lane] = stir(stir(stir(stir(stir(stir(first[lane], a), c), e), g), i), k);
            second[lane] = stir(stir(stir(stir(stir(stir(second[lane], b), d), f), h), j), l);

            let has = |mask: u32| u32::from(counts & (marks & mask != 0));
            self.strained[lane] = self.strained[lane].wrapping_add(has(STRAINED));
            self.crashed[lane] =
                self.crashed[lane].wrapping_add(has(u32::from(Drone::CRASHED) << STATUS_SHIFT));
            self.used[lane] =
                greater(block.used[lane] * if counts { 1.0 } else { 0.0 }, self.used[lane]);
            let (low, high) = (get(&self.low_m, lane), get(&self.high_m, lane));
            let (lowest, highest) = (choose(counts, position, low), choose(counts, position, high));
            put(
                &mut self.low_m,
                lane,
                Vec3::new(
                    lesser(lowest.x, low.x),
                    lesser(lowest.y, low.y),
                    lesser(lowest.z, low.z),
                ),
            );
            put(
                &mut self.high_m,
                lane,
                Vec3::new(
                    greater(highest.x, high.x),
                    greater(highest.y, high.y),
                    greater(highest.z, high.z),
                ),
            );
        });
        records.as_mut_bytes().copy_from_slice(rows[..count].as_bytes());
    }

    pub(super) fn total(&self) -> Census {
        let stir = |hash: u64, &word: &u32| {
            (hash ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        };
        let corner = |rows: &[Row; 3], pick: fn(Vec3, Vec3) -> Vec3| {
            (1..LANES).map(|lane| get(rows, lane)).fold(get(rows, 0), pick)
        };
        Census {
            hash: self.hashes.as_flattened().iter().fold(1, stir),
            battery: 1.0 - f64::from(self.used.into_iter().fold(0.0, f32::max).min(1.0)),
            strained: self.strained.iter().sum(),
            crashed: self.crashed.iter().sum(),
            bounds_m: [corner(&self.low_m, Vec3::min), corner(&self.high_m, Vec3::max)],
        }
    }
}
