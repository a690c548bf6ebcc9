//! Sums over a swarm. Each lane keeps its own until the end, so their order is the same at any width.

use glam::Vec3;
use ironbird_world::swarm::Drone;
use zerocopy::{FromBytes, FromZeros, IntoBytes};

use super::block::{Block, CRASHED, EVER_SATURATED, Tracking};
use super::lanes::{LANES, Row, VectorRows, each_lane, load, store};
use crate::bounds::Bounds;
use crate::branchless::{max, min, select};

/// One drone's squared error counts as at most this, so that the sums stay finite.
const MAX_SQUARED_ERROR_M2: f32 = 1e15;
const RECORD_WORDS: usize = size_of::<Drone>() / size_of::<u32>();

/// What came of one step of a swarm.
#[derive(Clone, Copy, Debug, Default)]
pub struct StepResult {
    /// How well the drones followed their aims.
    pub tracking: TrackingErrors,
    /// The drones as they were published. It means nothing if the step wrote no records.
    pub summary: SwarmSummary,
}

/// How well a swarm followed its aims in one step.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TrackingErrors {
    /// The farthest that any drone was from its aim.
    pub max_error_m: f64,
    /// The index of that drone, counted from 0.
    pub worst_drone: u32,
    /// The sum of all the drones' squared errors.
    pub sum_of_squares_m2: f64,
    /// How many drones were asked for more than they have.
    pub saturated: u32,
}

/// A swarm as it was published.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SwarmSummary {
    /// The hash of every drone's record.
    pub hash: u64,
    /// The least share of a battery that is left.
    pub battery: f64,
    /// How many drones have ever been saturated.
    pub ever_saturated: u32,
    /// How many drones are wrecks.
    pub crashed: u32,
    /// The box that the drones are in.
    pub bounds_m: Bounds,
}

/// The parts of [`TrackingErrors`], for each lane.
#[derive(FromBytes)]
#[repr(C, align(64))]
pub(super) struct TrackingSums {
    max_m2: Row,
    worst_drone: Row<u32>,
    sum_m2: Row,
    saturated: Row<u32>,
}

/// The parts of a [`SwarmSummary`], for each lane.
#[derive(FromBytes)]
#[repr(C, align(64))]
pub(super) struct SummarySums {
    // The even and the odd words of a record are hashed apart, so that the two overlap in time.
    even_hash: Row<u32>,
    odd_hash: Row<u32>,
    max_discharge: Row,
    ever_saturated: Row<u32>,
    crashed: Row<u32>,
    min_m: VectorRows,
    max_m: VectorRows,
}

impl TrackingSums {
    /// Adds one drone. The lanes past a swarm's last drone are stepped too, and are not `is_present`.
    #[inline(always)]
    pub(super) fn add(&mut self, lane: usize, drone: u32, is_present: bool, tracking: Tracking) {
        let error_m2 =
            if is_present { min(tracking.squared_error_m2, MAX_SQUARED_ERROR_M2) } else { 0.0 };
        let worst_so_far = self.worst_drone[lane];
        self.worst_drone[lane] = if error_m2 > self.max_m2[lane] { drone } else { worst_so_far };
        self.max_m2[lane] = max(error_m2, self.max_m2[lane]);
        self.sum_m2[lane] += error_m2;
        self.saturated[lane] =
            self.saturated[lane].wrapping_add(u32::from(is_present & tracking.is_saturated));
    }

    pub(super) fn total(&self) -> TrackingErrors {
        let mut worst_lane = 0;
        for lane in 1..LANES {
            if self.max_m2[lane] > self.max_m2[worst_lane] {
                worst_lane = lane;
            }
        }
        TrackingErrors {
            max_error_m: f64::from(self.max_m2[worst_lane]).sqrt(),
            worst_drone: self.worst_drone[worst_lane],
            sum_of_squares_m2: self.sum_m2.into_iter().map(f64::from).sum(),
            saturated: self.saturated.iter().sum(),
        }
    }
}

/// The words of the [`Drone`] record of the drone in `lane`.
#[inline(always)]
fn record_words(block: &Block, lane: usize) -> [u32; RECORD_WORDS] {
    let position_m = load(&block.position_m, lane);
    let velocity_mps = load(&block.velocity_mps, lane);
    let attitude = load(&block.attitude_xyz, lane);
    [
        position_m.x.to_bits(),
        position_m.y.to_bits(),
        position_m.z.to_bits(),
        velocity_mps.x.to_bits(),
        velocity_mps.y.to_bits(),
        velocity_mps.z.to_bits(),
        attitude.x.to_bits(),
        attitude.y.to_bits(),
        attitude.z.to_bits(),
        block.attitude_w[lane].to_bits(),
        (1.0 - block.discharge[lane]).to_bits(),
        (block.flags[lane] & !EVER_SATURATED).to_le(),
    ]
}

/// Mixes every second word of a record, from `first` on, into `hash`. Each round is a bijection, so
/// a change in any one word shows. The rounds are written out so that the loop over lanes vectorises.
#[inline(always)]
fn hash_alternate_words(mut hash: u32, words: &[u32; RECORD_WORDS], first: usize) -> u32 {
    let round = |hash: u32, word: u32| (hash ^ word).wrapping_mul(0x9e37_79b9).rotate_left(13);
    hash = round(hash, words[first]);
    hash = round(hash, words[first + 2]);
    hash = round(hash, words[first + 4]);
    hash = round(hash, words[first + 6]);
    hash = round(hash, words[first + 8]);
    round(hash, words[first + 10])
}

impl SummarySums {
    pub(super) fn new() -> Self {
        Self { min_m: [[f32::MAX; _]; 3], max_m: [[f32::MIN; _]; 3], ..Self::new_zeroed() }
    }

    /// Writes as many of a block's drones as `records` has room for, and adds them to the sums.
    #[inline(always)]
    pub(super) fn publish<const VECTOR: bool>(&mut self, block: &Block, records: &mut [Drone]) {
        let count = records.len();
        let mut all_words = [[0_u32; RECORD_WORDS]; LANES];
        each_lane!(VECTOR, |lane| {
            let words = record_words(block, lane);
            all_words[lane] = words;
            self.even_hash[lane] = hash_alternate_words(self.even_hash[lane], &words, 0);
            self.odd_hash[lane] = hash_alternate_words(self.odd_hash[lane], &words, 1);
            self.add(block, lane, lane < count);
        });
        records.as_mut_bytes().copy_from_slice(all_words[..count].as_bytes());
    }

    /// Adds the drone in `lane` to all the sums but the hashes, if it `is_present`.
    #[inline(always)]
    fn add(&mut self, block: &Block, lane: usize, is_present: bool) {
        let flags = block.flags[lane];
        let count_of = |flag: u32| u32::from(is_present & (flags & flag != 0));
        self.ever_saturated[lane] =
            self.ever_saturated[lane].wrapping_add(count_of(EVER_SATURATED));
        self.crashed[lane] = self.crashed[lane].wrapping_add(count_of(CRASHED));
        let discharge = block.discharge[lane] * if is_present { 1.0 } else { 0.0 };
        self.max_discharge[lane] = max(discharge, self.max_discharge[lane]);

        let position_m = load(&block.position_m, lane);
        let min_m = load(&self.min_m, lane);
        let max_m = load(&self.max_m, lane);
        let low = select(is_present, position_m, min_m);
        let high = select(is_present, position_m, max_m);
        let new_min_m = Vec3::new(min(low.x, min_m.x), min(low.y, min_m.y), min(low.z, min_m.z));
        let new_max_m = Vec3::new(max(high.x, max_m.x), max(high.y, max_m.y), max(high.z, max_m.z));
        store(&mut self.min_m, lane, new_min_m);
        store(&mut self.max_m, lane, new_max_m);
    }

    pub(super) fn total(&self) -> SwarmSummary {
        let round = |hash: u64, &word: &u32| {
            (hash ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        };
        let corner_m = |rows: &VectorRows, pick: fn(Vec3, Vec3) -> Vec3| {
            (1..LANES).map(|lane| load(rows, lane)).fold(load(rows, 0), pick)
        };
        let max_discharge = self.max_discharge.into_iter().fold(0.0, f32::max);
        SwarmSummary {
            hash: self.even_hash.iter().chain(&self.odd_hash).fold(1, round),
            battery: 1.0 - f64::from(max_discharge.min(1.0)),
            ever_saturated: self.ever_saturated.iter().sum(),
            crashed: self.crashed.iter().sum(),
            bounds_m: Bounds {
                min: corner_m(&self.min_m, Vec3::min),
                max: corner_m(&self.max_m, Vec3::max),
            },
        }
    }
}
