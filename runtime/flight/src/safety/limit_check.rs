//! Checks one show or formation against its limits, an interval at a time. It keeps the worst case
//! of each measure, and which members have broken which limit.

use glam::Vec3;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::limits::{Limits, Measure, TOLERANCE};
use super::worst_case::{OUT_OF_RANGE, WorstCase};
use crate::pair_index::{Leg, PairIndex, STOP_SEARCH, closest_approach};
use crate::trajectory::Rates;

/// A stretch of time.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    /// When the interval starts.
    pub start_s: f64,
    /// When the interval ends.
    pub end_s: f64,
}

/// One member's motion at one moment, in north, east and down from an origin on the ground. It is
/// NaN where it is not known.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct MotionSample {
    /// The member's position.
    pub position_m: Vec3,
    /// The member's velocity.
    pub velocity_mps: Vec3,
}

/// What has been found so far of one show or formation.
#[derive(Clone, Debug)]
pub struct LimitCheck {
    /// The limits that the members are held to.
    pub limits: Limits,
    /// The worst case of each measure, in the order of [`Measure::ALL`].
    pub worst: [WorstCase; Measure::ALL.len()],
    /// The closest pair of which both were above the limits' flight height.
    pub closest_in_flight: WorstCase,
    /// For each member, a bit for each measure whose limit it has broken.
    pub breach_flags: Vec<u8>,
}

/// The indexes that find close pairs, with their memory.
#[derive(Default)]
pub struct PairIndexes {
    of_all: PairIndex,
    of_flying: PairIndex,
    /// The members that `of_flying` holds.
    flying: Vec<usize>,
}

/// A part of an interval, as fractions of it.
#[derive(Clone, Copy)]
struct Fractions {
    start: f32,
    end: f32,
}

impl Interval {
    /// The time at which this `fraction` of the interval has passed.
    pub(super) fn time_at_s(self, fraction: f32) -> f64 {
        self.start_s + (self.end_s - self.start_s) * f64::from(fraction)
    }
}

/// The part of a straight leg that is at least `height_m` up.
fn part_above(leg: Leg, height_m: f32) -> Option<Fractions> {
    let start_above_m = -leg.start_m.z - height_m;
    let end_above_m = -leg.end_m.z - height_m;
    let crossing = start_above_m / (start_above_m - end_above_m);
    match (start_above_m >= 0.0, end_above_m >= 0.0) {
        (true, true) => Some(Fractions { start: 0.0, end: 1.0 }),
        (true, false) => Some(Fractions { start: 0.0, end: crossing }),
        (false, true) => Some(Fractions { start: crossing, end: 1.0 }),
        (false, false) => None,
    }
}

fn breach_flag(measure: Measure) -> u8 {
    1 << measure as u8
}

impl LimitCheck {
    /// Starts the check of `member_count` members, with nothing found yet.
    pub fn new(limits: Limits, member_count: usize) -> Self {
        let mut worst = [WorstCase::default(); _];
        worst[Measure::Separation as usize] = WorstCase::NO_PAIR;
        Self {
            limits,
            worst,
            closest_in_flight: WorstCase::NO_PAIR,
            breach_flags: vec![0; member_count],
        }
    }

    /// How many members are checked.
    pub fn member_count(&self) -> usize {
        self.breach_flags.len()
    }

    /// The worst case of one measure.
    pub fn worst_case(&self, measure: Measure) -> WorstCase {
        self.worst[measure as usize]
    }

    /// Whether no limit has been broken.
    pub fn passed(&self) -> bool {
        self.worst.iter().all(|worst| worst.breaches == 0.0)
    }

    /// The members that have broken the limit of `measure`.
    pub fn offenders(&self, measure: Measure) -> impl Iterator<Item = usize> {
        let flag = breach_flag(measure);
        (0..self.member_count()).filter(move |&member| self.breach_flags[member] & flag != 0)
    }

    /// Adds what `other` has found of the same members. It does not allocate.
    pub fn merge(&mut self, other: &Self) {
        for measure in Measure::ALL {
            let ours = &mut self.worst[measure as usize];
            let theirs = other.worst_case(measure);
            if measure == Measure::Separation {
                ours.keep_if_closer(theirs.value, theirs.time_s, theirs.members);
            } else if theirs.value > ours.value {
                *ours = WorstCase { breaches: ours.breaches, ..theirs };
            }
            for member in other.offenders(measure) {
                self.record_breach(measure, member);
            }
        }
        let theirs = other.closest_in_flight;
        self.closest_in_flight.keep_if_closer(theirs.value, theirs.time_s, theirs.members);
    }

    /// Drops the breaches of each limit that is kept even in its worst case. A snapshot may have
    /// brought such breaches from a run with stricter limits.
    pub fn drop_outdated_breaches(&mut self) {
        for measure in Measure::ALL {
            let worst = &mut self.worst[measure as usize];
            let limit = self.limits.threshold(measure);
            let is_kept = match measure {
                Measure::Separation => worst.value >= limit,
                _ => worst.value <= limit,
            };
            if is_kept {
                worst.breaches = 0.0;
                for flags in &mut self.breach_flags {
                    *flags &= !breach_flag(measure);
                }
            }
        }
    }

    /// Checks what was flown between two samples of every member, as straight lines. A change of
    /// velocity counts as over `period_s`, so an interval that is cut short is no harsher than a
    /// whole one. With no `indexes` it checks every pair, and does not allocate.
    pub fn check_interval(
        &mut self,
        interval: Interval,
        period_s: f64,
        before: &[MotionSample],
        now: &[MotionSample],
        indexes: Option<&mut PairIndexes>,
    ) {
        let leg_of = |member: usize| Leg {
            start_m: before[member].position_m,
            end_m: now[member].position_m,
        };
        for (member, (before, now)) in before.iter().zip(now).enumerate() {
            let acceleration_mps2 = (now.velocity_mps - before.velocity_mps) / period_s as f32;
            let rates = Rates { velocity_mps: now.velocity_mps, acceleration_mps2 };
            self.check_leg(member, interval, leg_of(member), rates);
        }
        let check_pair =
            |check: &mut Self, pair: [usize; 2]| check.check_pair(pair, interval, pair.map(leg_of));
        if let Some(indexes) = indexes {
            let peak_height_m =
                |member: usize| -before[member].position_m.z.min(now[member].position_m.z);
            self.visit_close_pairs(indexes, leg_of, peak_height_m, 0.0, check_pair);
        } else {
            for second in 0..now.len() {
                for first in 0..second {
                    check_pair(self, [first, second]);
                }
            }
        }
    }

    pub(super) fn record_breach(&mut self, measure: Measure, member: usize) {
        let flags = &mut self.breach_flags[member];
        if *flags & breach_flag(measure) == 0 {
            *flags |= breach_flag(measure);
            self.worst[measure as usize].breaches += 1.0;
        }
    }

    /// Checks one member's straight leg. `rates` has its velocity on the leg, and its acceleration
    /// where the leg ends.
    #[inline]
    pub(super) fn check_leg(&mut self, member: usize, interval: Interval, leg: Leg, rates: Rates) {
        let Rates { velocity_mps, acceleration_mps2 } = rates;
        let level_m2ps2 = velocity_mps.x * velocity_mps.x + velocity_mps.y * velocity_mps.y;
        let time_s = interval.end_s;
        self.record(Measure::Speed, member, time_s, level_m2ps2.sqrt());
        self.record(Measure::Climb, member, time_s, velocity_mps.z.abs());
        self.record(
            Measure::Acceleration,
            member,
            time_s,
            acceleration_mps2.length_squared().sqrt(),
        );
        self.record(Measure::Height, member, time_s, -leg.end_m.z);
        if let Some(fence) = self.limits.fence() {
            let excursion = fence.excursion(leg.start_m.truncate(), leg.end_m.truncate());
            let time_s = interval.time_at_s(excursion.fraction);
            self.record(Measure::Fence, member, time_s, excursion.distance_m);
        }
    }

    /// Checks the separation of two members, each on a straight leg.
    pub(super) fn check_pair(&mut self, pair: [usize; 2], interval: Interval, legs: [Leg; 2]) {
        let [first, second] = legs;
        let members = pair.map(|member| member as f64);
        let offset_m = second.start_m - first.start_m;
        let relative_displacement_m = second.displacement_m() - first.displacement_m();
        let closest = closest_approach(offset_m, relative_displacement_m);
        let distance_m = f64::from(closest.distance_squared_m2.sqrt());
        let time_s = interval.time_at_s(closest.fraction);
        self.worst[Measure::Separation as usize].keep_if_closer(distance_m, time_s, members);
        let mut is_breach = distance_m < self.limits.min_separation_m() - TOLERANCE;

        if let Some(flight) = self.part_with_both_flying(first, second) {
            // The distance has one minimum, so within the flight it is least nearest to that.
            let fraction = closest.fraction.clamp(flight.start, flight.end);
            let in_flight_m = f64::from((offset_m + relative_displacement_m * fraction).length());
            self.closest_in_flight.keep_if_closer(
                in_flight_m,
                interval.time_at_s(fraction),
                members,
            );
            is_breach |= in_flight_m < self.limits.separation_m - TOLERANCE;
        }
        if is_breach {
            for member in pair {
                self.record_breach(Measure::Separation, member);
            }
        }
    }

    /// Calls `visit` for each pair that may matter in one interval. `leg_of` gives a member's
    /// straight leg, and two members together stray from their legs by at most `slack_m`.
    pub(super) fn visit_close_pairs(
        &mut self,
        indexes: &mut PairIndexes,
        leg_of: impl Fn(usize) -> Leg,
        peak_height_m: impl Fn(usize) -> f32,
        slack_m: f32,
        mut visit: impl FnMut(&mut Self, [usize; 2]),
    ) {
        let count = self.member_count();
        let PairIndexes { of_all, of_flying, flying } = indexes;
        flying.clear();
        if let Some(height_m) = self.limits.flight_height_m() {
            flying.extend((0..count).filter(|&member| peak_height_m(member) >= height_m as f32));
        }
        // While all fly, as for most of a show, one search does for both limits.
        let are_all_flying = flying.len() == count;
        let in_flight_range_m = |check: &Self| check.in_flight_search_range_m() + slack_m;
        let range_m = |check: &Self| {
            let overall_m = check.overall_search_range_m() + slack_m;
            if are_all_flying { overall_m.max(in_flight_range_m(check)) } else { overall_m }
        };
        of_all.load(count, &leg_of, |_| true);
        of_all.search(range_m(self), |encounter| {
            visit(self, encounter.pair);
            range_m(self)
        });
        if !are_all_flying && flying.len() > 1 {
            of_flying.load(flying.len(), |index| leg_of(flying[index]), |_| true);
            of_flying.search(in_flight_range_m(self), |encounter| {
                visit(self, encounter.pair.map(|index| flying[index]));
                in_flight_range_m(self)
            });
        }
    }

    /// Takes one value of a measure whose limit is a maximum.
    #[inline]
    fn record(&mut self, measure: Measure, member: usize, time_s: f64, value: f32) {
        let value = f64::from(value);
        let worst = &mut self.worst[measure as usize];
        let is_worse = value > worst.value || value == worst.value && time_s < worst.time_s;
        if value < OUT_OF_RANGE && is_worse {
            *worst = WorstCase { value, time_s, members: [member as f64; 2], ..*worst };
        }
        if value > self.limits.threshold(measure) + TOLERANCE {
            self.record_breach(measure, member);
        }
    }

    fn part_with_both_flying(&self, first: Leg, second: Leg) -> Option<Fractions> {
        let height_m = self.limits.flight_height_m()? as f32;
        let first_flies = part_above(first, height_m)?;
        let second_flies = part_above(second, height_m)?;
        let start = first_flies.start.max(second_flies.start);
        let end = first_flies.end.min(second_flies.end);
        (start <= end).then_some(Fractions { start, end })
    }

    fn overall_search_range_m(&self) -> f32 {
        let closest_m = self.worst_case(Measure::Separation).value;
        self.search_range_m(closest_m, self.limits.min_separation_m())
    }

    fn in_flight_search_range_m(&self) -> f32 {
        self.search_range_m(self.closest_in_flight.value, self.limits.separation_m)
    }

    /// Pairs that stay further apart than this can add nothing. Once all members have broken the
    /// limit only a new closest pair can, and none is closer than 0: that keeps a heap of drones quick.
    fn search_range_m(&self, closest_m: f64, limit_m: f64) -> f32 {
        let breaches = self.worst_case(Measure::Separation).breaches;
        let can_find_breach = breaches < self.member_count() as f64 && limit_m > TOLERANCE;
        if can_find_breach {
            closest_m.max(limit_m) as f32
        } else if closest_m > 0.0 {
            closest_m as f32
        } else {
            STOP_SEARCH
        }
    }
}
