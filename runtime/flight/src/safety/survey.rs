//! The worst of each measure so far, and who has broken which limit.

use glam::Vec3;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::sweep::approach;
use super::{Limits, Measure, Sweep};

/// The closest pair of those that have had none yet.
const FAR_M: f64 = 1e9;
/// A limit is broken only by more than this, which is the rounding of an exported show.
const TOLERANCE: f64 = 0.002;

/// The worst case of one measure. Its fields are floats so that a snapshot can hold it.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Worst {
    /// In the measure's unit.
    pub value: f64,
    /// When it was first so.
    pub time_s: f64,
    /// Whose it is, counted from 0; for separation, both.
    pub who: [f64; 2],
    /// How many have broken the limit.
    pub breaches: f64,
}

/// Where one member is at one moment, north, east and down of the ground. NaN if that is not known.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Fix {
    /// Its position.
    pub position_m: Vec3,
    /// Its velocity.
    pub velocity_mps: Vec3,
}

/// What has been found of one show or formation.
#[derive(Clone, Debug)]
pub struct Survey {
    /// What it is held to.
    pub limits: Limits,
    /// By [`Measure`].
    pub worst: [Worst; Measure::ALL.len()],
    /// For each member, a bit for each measure whose limit it has broken.
    pub broken: Vec<u8>,
}

impl Worst {
    /// For separation: whether there has been any pair.
    pub fn is_of_a_pair(&self) -> bool {
        self.who[0] != self.who[1]
    }
}

impl Survey {
    /// Of `count` members, with nothing found yet.
    pub fn new(limits: Limits, count: usize) -> Self {
        let mut worst = [Worst::default(); _];
        worst[Measure::Separation as usize].value = FAR_M;
        Self { limits, worst, broken: vec![0; count] }
    }

    /// Whether no limit has been broken.
    pub fn passed(&self) -> bool {
        self.worst.iter().all(|worst| worst.breaches == 0.0)
    }

    /// The members that have broken a limit.
    pub fn offenders(&self, measure: Measure) -> impl Iterator<Item = usize> {
        (0..self.broken.len()).filter(move |&index| self.broken[index] >> measure as u8 & 1 != 0)
    }

    fn blame(&mut self, measure: Measure, member: usize) {
        let (own, bit) = (&mut self.broken[member], 1 << measure as u8);
        self.worst[measure as usize].breaches += f64::from(*own & bit == 0);
        *own |= bit;
    }

    #[inline]
    fn note(&mut self, measure: Measure, member: usize, time_s: f64, value: f32) {
        let (worst, value) = (&mut self.worst[measure as usize], f64::from(value));
        if value < FAR_M && (value > worst.value || value == worst.value && time_s < worst.time_s) {
            *worst = Worst { value, time_s, who: [member as f64; 2], ..*worst };
        }
        if value > self.limits.bound(measure) + TOLERANCE {
            self.blame(measure, member);
        }
    }

    /// One member's straight leg, its velocity there, and its acceleration where the leg ends.
    #[inline]
    pub(super) fn leg(
        &mut self,
        member: usize,
        [start_s, end_s]: [f64; 2],
        [start, end]: [Vec3; 2],
        [velocity, acceleration]: [Vec3; 2],
    ) {
        let square = velocity.x * velocity.x + velocity.y * velocity.y;
        self.note(Measure::Speed, member, end_s, square.sqrt());
        self.note(Measure::Climb, member, end_s, velocity.z.abs());
        self.note(Measure::Acceleration, member, end_s, acceleration.length_squared().sqrt());
        self.note(Measure::Height, member, end_s, -end.z);
        if self.limits.of(Measure::Fence).is_some() {
            let (outside_m, share) = self.limits.strays_m(start.truncate(), end.truncate());
            self.note(
                Measure::Fence,
                member,
                start_s + (end_s - start_s) * f64::from(share),
                outside_m,
            );
        }
    }

    /// Of equal ones it keeps the earliest and then the lowest numbers, in whatever order they come.
    pub(super) fn encounter(&mut self, pair: [usize; 2], time_s: f64, distance_m: f32) {
        let (worst, value) = (&mut self.worst[Measure::Separation as usize], f64::from(distance_m));
        let who = pair.map(|member| member as f64);
        if (value, time_s, who) < (worst.value, worst.time_s, worst.who) {
            *worst = Worst { value, time_s, who, ..*worst };
        }
        if value < self.limits.bound(Measure::Separation) - TOLERANCE {
            pair.into_iter().for_each(|member| self.blame(Measure::Separation, member));
        }
    }

    /// Pairs that stay further apart than this can add nothing. Once all have broken the limit only
    /// a new closest pair can, and none is closer than 0: that keeps a heap of drones quick.
    pub(super) fn reach_m(&self) -> f32 {
        let Worst { value, breaches, .. } = self.worst[Measure::Separation as usize];
        let limit_m = self.limits.bound(Measure::Separation);
        match breaches < self.broken.len() as f64 && limit_m > TOLERANCE {
            true => value.max(limit_m) as f32,
            false if value > 0.0 => value as f32,
            false => f32::NAN,
        }
    }

    /// Takes what was flown between two moments, as straight lines. With no `sweep` it looks at every
    /// pair, and does not allocate.
    pub fn watch(
        &mut self,
        span_s @ [start_s, end_s]: [f64; 2],
        [before, now]: [&[Fix]; 2],
        sweep: Option<&mut Sweep>,
    ) {
        let ends = |member: usize| [before[member].position_m, now[member].position_m];
        for (member, (before, now)) in before.iter().zip(now).enumerate() {
            let acceleration = (now.velocity_mps - before.velocity_mps) / (end_s - start_s) as f32;
            self.leg(member, span_s, ends(member), [now.velocity_mps, acceleration]);
        }
        let time_s = |share: f32| start_s + (end_s - start_s) * f64::from(share);
        let Some(sweep) = sweep else {
            for pair in (0..now.len()).flat_map(|b| (0..b).map(move |a| [a, b])) {
                let [[a, a_end], [b, b_end]] = pair.map(ends);
                let (square, share) = approach(b - a, (b_end - b) - (a_end - a));
                self.encounter(pair, time_s(share), square.sqrt());
            }
            return;
        };
        sweep.load(now.len(), ends, |_| true);
        sweep.search(self.reach_m(), |met| {
            self.encounter(met.pair, time_s(met.share), met.distance_m);
            self.reach_m()
        });
    }
}
