//! The worst of each measure so far, and who has broken which limit.

use glam::Vec3;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::sweep::{Sweep, approach};
use super::{Limits, Measure};

/// The closest pair of those that have had none yet.
const FAR_M: f64 = 1e9;
/// A limit is broken only by more than this, which is the rounding of an exported show.
pub(super) const TOLERANCE: f64 = 0.002;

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
    /// The closest pair of which both were above the limits' flight height.
    pub in_flight: Worst,
    /// For each member, a bit for each measure whose limit it has broken.
    pub broken: Vec<u8>,
}

/// The indexes that find close pairs, with their memory.
#[derive(Default)]
pub struct Sweeps {
    of_all: Sweep,
    of_flying: Sweep,
    flying: Vec<usize>,
}

/// The shares of a straight leg between which it is at least `height_m` up.
fn shares_above([start, end]: [Vec3; 2], height_m: f32) -> Option<[f32; 2]> {
    let [first_m, last_m] = [-start.z - height_m, -end.z - height_m];
    let crossing = first_m / (first_m - last_m);
    match (first_m >= 0.0, last_m >= 0.0) {
        (true, true) => Some([0.0, 1.0]),
        (true, false) => Some([0.0, crossing]),
        (false, true) => Some([crossing, 1.0]),
        (false, false) => None,
    }
}

impl Worst {
    /// For separation, before there has been any pair.
    pub(super) const NO_PAIR: Self =
        Self { value: FAR_M, time_s: 0.0, who: [0.0; 2], breaches: 0.0 };

    /// Of equal ones it keeps the earliest and then the lowest numbers, in whatever order they come.
    pub(super) fn keep_closer(&mut self, value: f64, time_s: f64, who: [f64; 2]) {
        if (value, time_s, who) < (self.value, self.time_s, self.who) {
            *self = Self { value, time_s, who, ..*self };
        }
    }

    /// For separation: whether there has been any pair.
    pub fn is_of_a_pair(&self) -> bool {
        self.who[0] != self.who[1]
    }
}

impl Survey {
    /// Of `count` members, with nothing found yet.
    pub fn new(limits: Limits, count: usize) -> Self {
        let mut worst = [Worst::default(); _];
        worst[Measure::Separation as usize] = Worst::NO_PAIR;
        Self { limits, worst, in_flight: Worst::NO_PAIR, broken: vec![0; count] }
    }

    /// Adds what `other` has found of the same members. It does not allocate.
    pub fn absorb(&mut self, other: &Self) {
        for (measure, ..) in Measure::ALL {
            let (own, theirs) = (&mut self.worst[measure as usize], other.worst[measure as usize]);
            if measure == Measure::Separation {
                own.keep_closer(theirs.value, theirs.time_s, theirs.who);
            } else if theirs.value > own.value {
                *own = Worst { breaches: own.breaches, ..theirs };
            }
            other.offenders(measure).for_each(|member| self.blame(measure, member));
        }
        let Worst { value, time_s, who, .. } = other.in_flight;
        self.in_flight.keep_closer(value, time_s, who);
    }

    /// A snapshot may have brought breaches of stricter limits. Drops those of each limit that is kept
    /// even in its worst case.
    pub fn drop_outdated_breaches(&mut self) {
        for (measure, ..) in Measure::ALL {
            let (worst, limit) = (&mut self.worst[measure as usize], self.limits.bound(measure));
            let is_kept = match measure {
                Measure::Separation => worst.value >= limit,
                _ => worst.value <= limit,
            };
            if is_kept {
                worst.breaches = 0.0;
                self.broken.iter_mut().for_each(|bits| *bits &= !(1 << measure as u8));
            }
        }
    }

    /// Whether no limit has been broken.
    pub fn passed(&self) -> bool {
        self.worst.iter().all(|worst| worst.breaches == 0.0)
    }

    /// The members that have broken a limit.
    pub fn offenders(&self, measure: Measure) -> impl Iterator<Item = usize> {
        (0..self.broken.len()).filter(move |&index| self.broken[index] >> measure as u8 & 1 != 0)
    }

    pub(super) fn blame(&mut self, measure: Measure, member: usize) {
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

    /// Two members, each on a straight leg.
    pub(super) fn meet(
        &mut self,
        pair: [usize; 2],
        [start_s, end_s]: [f64; 2],
        legs: [[Vec3; 2]; 2],
    ) {
        let [[first, first_end], [second, second_end]] = legs;
        let apart = second - first;
        let closing = (second_end - second) - (first_end - first);
        let (square, share) = approach(apart, closing);
        let time_s = |share: f32| start_s + (end_s - start_s) * f64::from(share);
        let who = pair.map(|member| member as f64);

        let distance_m = f64::from(square.sqrt());
        self.worst[Measure::Separation as usize].keep_closer(distance_m, time_s(share), who);
        let mut is_breach = distance_m < self.limits.least_separation_m() - TOLERANCE;

        if let Some(height_m) = self.limits.flight_height_m()
            && let [Some(one), Some(two)] = legs.map(|leg| shares_above(leg, height_m as f32))
            && let [from, to] = [one[0].max(two[0]), one[1].min(two[1])]
            && from <= to
        {
            // The distance has one minimum, so within the flight it is least nearest to that.
            let share = share.clamp(from, to);
            let distance_m = f64::from((apart + closing * share).length());
            self.in_flight.keep_closer(distance_m, time_s(share), who);
            is_breach |= distance_m < self.limits.bound(Measure::Separation) - TOLERANCE;
        }
        if is_breach {
            pair.into_iter().for_each(|member| self.blame(Measure::Separation, member));
        }
    }

    /// Pairs that stay further apart than this can add nothing to `closest`. Once all have broken the
    /// limit only a new closest pair can, and none is closer than 0: that keeps a heap of drones quick.
    fn reach_m(&self, closest: &Worst, limit_m: f64) -> f32 {
        let breaches = self.worst[Measure::Separation as usize].breaches;
        match breaches < self.broken.len() as f64 && limit_m > TOLERANCE {
            true => closest.value.max(limit_m) as f32,
            false if closest.value > 0.0 => closest.value as f32,
            false => f32::NAN,
        }
    }

    /// Calls `meet` for each pair that may matter in one span. `ends` gives a member's straight leg,
    /// from which two together stray by at most `slack_m`, and `peak_m` its greatest height.
    pub(super) fn search(
        &mut self,
        sweeps: &mut Sweeps,
        ends: impl Fn(usize) -> [Vec3; 2],
        peak_m: impl Fn(usize) -> f32,
        slack_m: f32,
        mut meet: impl FnMut(&mut Self, [usize; 2]),
    ) {
        let count = self.broken.len();
        let Sweeps { of_all, of_flying, flying } = sweeps;
        flying.clear();
        if let Some(height_m) = self.limits.flight_height_m() {
            flying.extend((0..count).filter(|&member| peak_m(member) >= height_m as f32));
        }
        let flying_reach_m = |own: &Self| {
            own.reach_m(&own.in_flight, own.limits.bound(Measure::Separation)) + slack_m
        };

        // While all fly, as for most of a show, one search does for both.
        let are_all_flying = flying.len() == count;
        let reach_m = |own: &Self| {
            let closest = &own.worst[Measure::Separation as usize];
            let reach_m = own.reach_m(closest, own.limits.least_separation_m()) + slack_m;
            if are_all_flying { reach_m.max(flying_reach_m(own)) } else { reach_m }
        };
        of_all.load(count, &ends, |_| true);
        of_all.search(reach_m(self), |met| {
            meet(self, met.pair);
            reach_m(self)
        });

        if !are_all_flying && flying.len() > 1 {
            of_flying.load(flying.len(), |rank| ends(flying[rank]), |_| true);
            of_flying.search(flying_reach_m(self), |met| {
                meet(self, met.pair.map(|rank| flying[rank]));
                flying_reach_m(self)
            });
        }
    }

    /// Takes what was flown between two moments, as straight lines. A change of velocity counts as
    /// over `period_s`, so a span that is cut short is no harsher than a whole one. With no `sweeps`
    /// it looks at every pair, and does not allocate.
    pub fn watch(
        &mut self,
        span_s: [f64; 2],
        period_s: f64,
        [before, now]: [&[Fix]; 2],
        sweeps: Option<&mut Sweeps>,
    ) {
        let ends = |member: usize| [before[member].position_m, now[member].position_m];
        for (member, (before, now)) in before.iter().zip(now).enumerate() {
            let acceleration = (now.velocity_mps - before.velocity_mps) / period_s as f32;
            self.leg(member, span_s, ends(member), [now.velocity_mps, acceleration]);
        }
        let meet = |own: &mut Self, pair: [usize; 2]| own.meet(pair, span_s, pair.map(ends));
        match sweeps {
            Some(sweeps) => {
                let peak_m =
                    |member: usize| -before[member].position_m.z.min(now[member].position_m.z);
                self.search(sweeps, ends, peak_m, 0.0, meet);
            }
            None => (0..now.len())
                .flat_map(|b| (0..b).map(move |a| [a, b]))
                .for_each(|pair| meet(self, pair)),
        }
    }
}
