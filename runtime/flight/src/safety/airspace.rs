//! Checks the separation between the members of different formations, swarms and shows.

use std::ops::Range;

use glam::DVec3;

use super::limit_check::{Interval, LimitCheck};
use super::limits::{Measure, TOLERANCE};
use super::worst_case::WorstCase;
use crate::pair_index::{Leg, PairIndex, STOP_SEARCH, closest_approach};

/// Members of other groups are searched for no further off than this, or than the limit.
const MAX_SEARCH_RANGE_M: f64 = 20.0;
/// A member that has moved faster than this has been put elsewhere, and did not fly through what
/// lies between.
const MAX_SPEED_MPS: f64 = 1000.0;

/// The members of all groups, one group after another.
#[derive(Default)]
pub struct Airspace {
    groups: Vec<Group>,
    /// For each member, the index of its group.
    group_of: Vec<u8>,
    /// For each member that is an entity, its id. One entity may be in two formations.
    entity_ids: Vec<Option<u32>>,
    /// For each member, whether it has come too near to a member of another group.
    has_breached: Vec<bool>,
    /// Each member's position at the last check. It is NaN where it is not known.
    before_ecef_m: Vec<DVec3>,
    /// Each member's position for the next check. It is NaN where it is not known.
    now_ecef_m: Vec<DVec3>,
    last_check_s: Option<f64>,
    /// The members that are near another group's box.
    candidates: Vec<usize>,
    index: PairIndex,
}

/// How the close pairs are found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PairSearch {
    /// An index finds them. That is quick for many members, and may allocate.
    Indexed,
    /// Every pair of candidates is checked. That does not allocate.
    Exhaustive,
}

/// A member of another group.
#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    /// The index of the neighbour's group.
    pub group: usize,
    /// The neighbour's index within its group.
    pub member: usize,
}

/// A formation, a swarm or the show.
struct Group {
    members: Range<usize>,
    limit_m: f64,
    /// A pair that is further apart than this says nothing new of the group.
    search_range_m: f64,
    /// The group's own member is the first of the pair. Both are counted through all groups.
    closest: WorstCase,
    /// The box that the group has flown in since the last check, widened by the search range.
    region: Region,
}

/// A box in Earth-centred axes.
#[derive(Clone, Copy)]
struct Region {
    min_m: DVec3,
    max_m: DVec3,
}

impl Region {
    const EMPTY: Self = Self { min_m: DVec3::MAX, max_m: DVec3::MIN };

    /// The box around a member's leg, if it is known where the leg ends.
    fn of_leg(start_m: DVec3, end_m: DVec3) -> Option<Self> {
        if !end_m.is_finite() {
            return None;
        }
        Some(Self { min_m: start_m.min(end_m), max_m: start_m.max(end_m) })
    }

    fn union(self, other: Self) -> Self {
        Self { min_m: self.min_m.min(other.min_m), max_m: self.max_m.max(other.max_m) }
    }

    fn widened(self, margin_m: f64) -> Self {
        Self { min_m: self.min_m - margin_m, max_m: self.max_m + margin_m }
    }

    fn overlaps(self, other: Self) -> bool {
        self.min_m.cmple(other.max_m).all() && other.min_m.cmple(self.max_m).all()
    }
}

impl Airspace {
    /// Adds a group, with the id of each of its members that is an entity.
    pub fn add_group(&mut self, limit_m: f64, entity_ids: impl IntoIterator<Item = Option<u32>>) {
        let first = self.entity_ids.len();
        self.entity_ids.extend(entity_ids);
        let count = self.entity_ids.len();
        self.group_of.resize(count, self.groups.len() as u8);
        self.has_breached.resize(count, false);
        self.before_ecef_m.resize(count, DVec3::NAN);
        self.now_ecef_m.resize(count, DVec3::NAN);
        self.candidates.reserve(count);
        self.groups.push(Group {
            members: first..count,
            limit_m,
            search_range_m: limit_m.max(MAX_SEARCH_RANGE_M),
            closest: WorstCase::NO_PAIR,
            region: Region::EMPTY,
        });
    }

    /// Says where a group's members are for the next check, and how near its own closest pair has been.
    pub fn set_positions(
        &mut self,
        group: usize,
        closest_m: f64,
        positions_ecef_m: impl IntoIterator<Item = DVec3>,
    ) {
        let group = &mut self.groups[group];
        group.search_range_m =
            closest_m.min(group.closest.value).min(MAX_SEARCH_RANGE_M).max(group.limit_m);
        for (now_m, position_m) in
            self.now_ecef_m[group.members.clone()].iter_mut().zip(positions_ecef_m)
        {
            *now_m = position_m;
        }
    }

    /// Makes the next check the start of a new flight.
    pub fn restart(&mut self) {
        self.last_check_s = None;
    }

    /// Checks what was flown since the last check, as straight lines.
    pub fn check(&mut self, time_s: f64, search: PairSearch) {
        let interval = Interval { start_s: self.last_check_s.unwrap_or(time_s), end_s: time_s };
        self.last_check_s = Some(time_s);
        let max_flown_m = MAX_SPEED_MPS * (interval.end_s - interval.start_s);
        for (before_m, now_m) in self.before_ecef_m.iter_mut().zip(&self.now_ecef_m) {
            let has_flown = before_m.distance(*now_m) <= max_flown_m;
            if !has_flown {
                *before_m = *now_m;
            }
        }

        let range_m = self.groups.iter().map(|group| group.search_range_m).fold(0.0, f64::max);
        self.find_candidates(range_m);
        let candidates = std::mem::take(&mut self.candidates);
        match search {
            PairSearch::Indexed => self.check_by_index(&candidates, range_m as f32, interval),
            PairSearch::Exhaustive => {
                for (index, &second) in candidates.iter().enumerate() {
                    for &first in &candidates[..index] {
                        self.check_pair(first, second, interval);
                    }
                }
            }
        }
        self.candidates = candidates;
        std::mem::swap(&mut self.before_ecef_m, &mut self.now_ecef_m);
    }

    /// Adds what has been found of a group to that group's own `check`. If the closest pair then has
    /// a member of another group, that neighbour is returned, and it stands in the check as one past
    /// the group's last member.
    pub fn add_to_check(&self, group: usize, check: &mut LimitCheck) -> Option<Neighbour> {
        let Group { members, closest, .. } = self.groups.get(group)?;
        for member in members.clone() {
            if self.has_breached[member] {
                check.record_breach(Measure::Separation, member - members.start);
            }
        }
        let worst = &mut check.worst[Measure::Separation as usize];
        if !closest.has_pair() || closest.value >= worst.value {
            return None;
        }
        let member = closest.members[0] as usize;
        let neighbour = closest.members[1] as usize;
        let pair = [(member - members.start) as f64, members.len() as f64];
        *worst = WorstCase { members: pair, breaches: worst.breaches, ..*closest };
        let other_group = usize::from(self.group_of[neighbour]);
        Some(Neighbour {
            group: other_group,
            member: neighbour - self.groups[other_group].members.start,
        })
    }

    fn find_candidates(&mut self, range_m: f64) {
        let region_of =
            |member: usize| Region::of_leg(self.before_ecef_m[member], self.now_ecef_m[member]);
        for group in &mut self.groups {
            let regions = group.members.clone().filter_map(region_of);
            group.region = regions.fold(Region::EMPTY, Region::union).widened(range_m);
        }
        self.candidates.clear();
        for (index, group) in self.groups.iter().enumerate() {
            let others = self.groups[..index].iter().chain(&self.groups[index + 1..]);
            let nearby = others.filter(|other| group.region.overlaps(other.region));
            if nearby.clone().next().is_none() {
                continue;
            }
            for member in group.members.clone() {
                if let Some(region) = region_of(member)
                    && nearby.clone().any(|other| region.overlaps(other.region))
                {
                    self.candidates.push(member);
                }
            }
        }
    }

    fn check_by_index(&mut self, candidates: &[usize], range_m: f32, interval: Interval) {
        let Some(&first_candidate) = candidates.first() else { return };
        // The index is in f32, so positions are taken from a point among the candidates.
        let origin_m = self.now_ecef_m[first_candidate];
        let leg_of = |candidate: usize| Leg {
            start_m: (self.before_ecef_m[candidates[candidate]] - origin_m).as_vec3(),
            end_m: (self.now_ecef_m[candidates[candidate]] - origin_m).as_vec3(),
        };
        let mut index = std::mem::take(&mut self.index);
        index.load(candidates.len(), leg_of, |_| true);
        index.search(range_m, |encounter| {
            let [first, second] = encounter.pair;
            self.check_pair(candidates[first], candidates[second], interval);
            // A heap of drones has very many pairs, and none can be worse than two in one spot.
            if self.cannot_get_worse() { STOP_SEARCH } else { range_m }
        });
        self.index = index;
    }

    fn cannot_get_worse(&self) -> bool {
        self.groups.iter().all(|group| {
            group.closest.value == 0.0 && group.closest.breaches == group.members.len() as f64
        })
    }

    fn check_pair(&mut self, first: usize, second: usize, interval: Interval) {
        let is_one_entity =
            self.entity_ids[first].is_some() && self.entity_ids[first] == self.entity_ids[second];
        if self.group_of[first] == self.group_of[second] || is_one_entity {
            return;
        }
        let offset_m = self.before_ecef_m[second] - self.before_ecef_m[first];
        let relative_displacement_m = self.now_ecef_m[second] - self.now_ecef_m[first] - offset_m;
        let closest = closest_approach(offset_m.as_vec3(), relative_displacement_m.as_vec3());
        let distance_m = f64::from(closest.distance_squared_m2.sqrt());
        let time_s = interval.time_at_s(closest.fraction);
        self.record_encounter(first, second, distance_m, time_s);
        self.record_encounter(second, first, distance_m, time_s);
    }

    /// Records an encounter with `neighbour` in the group of `member`.
    fn record_encounter(&mut self, member: usize, neighbour: usize, distance_m: f64, time_s: f64) {
        let group = &mut self.groups[usize::from(self.group_of[member])];
        if distance_m <= group.search_range_m {
            group.closest.keep_if_closer(distance_m, time_s, [member as f64, neighbour as f64]);
        }
        if distance_m < group.limit_m - TOLERANCE && !self.has_breached[member] {
            self.has_breached[member] = true;
            group.closest.breaches += 1.0;
        }
    }
}
