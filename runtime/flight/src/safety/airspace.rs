//! Separation between the members of different formations, swarms and shows.

use std::ops::Range;

use glam::{DVec3, Vec3};

use super::survey::TOLERANCE;
use super::sweep::{Sweep, approach};
use super::{Measure, Survey, Worst};

/// Members of other groups are looked for no further off than this, or than the limit.
const LOOKOUT_M: f64 = 20.0;
/// A member that has moved faster than this has been put elsewhere, and did not fly through what lies between.
const FASTEST_MPS: f64 = 1000.0;

/// A formation, a swarm or the show.
struct Group {
    members: Range<usize>,
    limit_m: f64,
    /// A pair that is further apart than this says nothing new of it.
    reach_m: f64,
    /// Its own member is the first of the pair. Both are counted through all groups.
    closest: Worst,
    /// The corners of the box that it has flown in since the last look.
    bounds_m: [DVec3; 2],
}

/// The members of all groups, one group after another.
#[derive(Default)]
pub struct Airspace {
    groups: Vec<Group>,
    group_of: Vec<u8>,
    /// For a member that is an entity, its id. One entity may be in two formations.
    identities: Vec<Option<u32>>,
    is_too_near: Vec<bool>,
    /// Earth-centred, at the last look and at this one. NaN where that is not known.
    before_m: Vec<DVec3>,
    now_m: Vec<DVec3>,
    before_s: Option<f64>,
    /// The members that are near another group's box.
    suspects: Vec<usize>,
    sweep: Sweep,
}

/// Where a member of another group is.
#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    /// The rank of its group.
    pub group: usize,
    /// Its rank in that.
    pub member: usize,
}

impl Airspace {
    /// Adds a group, with the id of each of its members that is an entity.
    pub fn add(&mut self, limit_m: f64, identities: impl IntoIterator<Item = Option<u32>>) {
        let first = self.identities.len();
        self.identities.extend(identities);
        let count = self.identities.len();
        self.group_of.resize(count, self.groups.len() as u8);
        self.is_too_near.resize(count, false);
        self.before_m.resize(count, DVec3::NAN);
        self.now_m.resize(count, DVec3::NAN);
        self.suspects.reserve(count);
        self.groups.push(Group {
            members: first..count,
            limit_m,
            reach_m: limit_m.max(LOOKOUT_M),
            closest: Worst::NO_PAIR,
            bounds_m: [DVec3::ZERO; 2],
        });
    }

    /// For the next look: where a group's members are, and how near its own closest pair has been.
    pub fn place(
        &mut self,
        group: usize,
        closest_m: f64,
        positions_m: impl IntoIterator<Item = DVec3>,
    ) {
        let group = &mut self.groups[group];
        group.reach_m = closest_m.min(group.closest.value).min(LOOKOUT_M).max(group.limit_m);
        for (own, position_m) in self.now_m[group.members.clone()].iter_mut().zip(positions_m) {
            *own = position_m;
        }
    }

    /// The next look starts a new flight.
    pub fn start_again(&mut self) {
        self.before_s = None;
    }

    /// Takes what was flown since the last look, as straight lines. Unless it `may_allocate`, it looks
    /// at every pair that is near.
    pub fn look(&mut self, time_s: f64, may_allocate: bool) {
        let before_s = self.before_s.replace(time_s).unwrap_or(time_s);
        let farthest_m = FASTEST_MPS * (time_s - before_s);
        for (before_m, now_m) in self.before_m.iter_mut().zip(&self.now_m) {
            let has_flown = before_m.distance(*now_m) <= farthest_m;
            if !has_flown {
                *before_m = *now_m;
            }
        }
        let reach_m = self.groups.iter().map(|group| group.reach_m).fold(0.0, f64::max);
        self.find_suspects(reach_m);

        let suspects = std::mem::take(&mut self.suspects);
        if let (true, Some(&first)) = (may_allocate, suspects.first()) {
            let mut sweep = std::mem::take(&mut self.sweep);
            sweep.load(
                suspects.len(),
                |rank| self.leg(suspects[rank], self.now_m[first]),
                |_| true,
            );
            sweep.search(reach_m as f32, |met| {
                self.meet(met.pair.map(|rank| suspects[rank]), [before_s, time_s]);
                // Two that are in one place cannot be bettered, and a heap of them has very many pairs.
                if self.is_settled() { f32::NAN } else { reach_m as f32 }
            });
            self.sweep = sweep;
        } else {
            for (rank, &second) in suspects.iter().enumerate() {
                for &first in &suspects[..rank] {
                    self.meet([first, second], [before_s, time_s]);
                }
            }
        }
        self.suspects = suspects;
        std::mem::swap(&mut self.before_m, &mut self.now_m);
    }

    fn is_settled(&self) -> bool {
        self.groups.iter().all(|group| {
            group.closest.value == 0.0 && group.closest.breaches == group.members.len() as f64
        })
    }

    fn find_suspects(&mut self, reach_m: f64) {
        let bounds_of = |member: usize| {
            let ends = [self.before_m[member], self.now_m[member]];
            ends[1].is_finite().then(|| [ends[0].min(ends[1]), ends[0].max(ends[1])])
        };
        for group in &mut self.groups {
            let all = group.members.clone().filter_map(bounds_of);
            let [low, high] = all.fold([DVec3::MAX, DVec3::MIN], |[low, high], own| {
                [low.min(own[0]), high.max(own[1])]
            });
            group.bounds_m = [low - reach_m, high + reach_m];
        }

        let overlap = |one: [DVec3; 2], two: [DVec3; 2]| {
            one[0].cmple(two[1]).all() && two[0].cmple(one[1]).all()
        };
        self.suspects.clear();
        for (rank, group) in self.groups.iter().enumerate() {
            let others = self.groups.iter().enumerate().filter(|(other, _)| *other != rank);
            let near = others
                .map(|(_, other)| other.bounds_m)
                .filter(|&other| overlap(group.bounds_m, other));
            if near.clone().next().is_some() {
                self.suspects.extend(group.members.clone().filter(|&member| {
                    bounds_of(member)
                        .is_some_and(|own| near.clone().any(|other| overlap(own, other)))
                }));
            }
        }
    }

    fn leg(&self, member: usize, origin_m: DVec3) -> [Vec3; 2] {
        [self.before_m[member], self.now_m[member]].map(|end_m| (end_m - origin_m).as_vec3())
    }

    fn meet(&mut self, [first, second]: [usize; 2], [start_s, end_s]: [f64; 2]) {
        let is_one_entity =
            self.identities[first].is_some() && self.identities[first] == self.identities[second];
        if self.group_of[first] == self.group_of[second] || is_one_entity {
            return;
        }
        let apart_m = self.before_m[second] - self.before_m[first];
        let closing_m = self.now_m[second] - self.now_m[first] - apart_m;
        let (square, share) = approach(apart_m.as_vec3(), closing_m.as_vec3());
        let distance_m = f64::from(square.sqrt());
        let time_s = start_s + (end_s - start_s) * f64::from(share);
        for [own, other] in [[first, second], [second, first]] {
            let group = &mut self.groups[usize::from(self.group_of[own])];
            if distance_m <= group.reach_m {
                group.closest.keep_closer(distance_m, time_s, [own as f64, other as f64]);
            }
            if distance_m < group.limit_m - TOLERANCE && !self.is_too_near[own] {
                self.is_too_near[own] = true;
                group.closest.breaches += 1.0;
            }
        }
    }

    /// Adds what it has found of a group to that group's own `survey`. If the closest pair then has a
    /// member of another group, that is given, and stands in the survey as one past its last member.
    pub fn add_findings(&self, group: usize, survey: &mut Survey) -> Option<Neighbour> {
        let Group { members, closest, .. } = self.groups.get(group)?;
        for member in members.clone().filter(|&member| self.is_too_near[member]) {
            survey.blame(Measure::Separation, member - members.start);
        }
        let own = &mut survey.worst[Measure::Separation as usize];
        if !closest.is_of_a_pair() || closest.value >= own.value {
            return None;
        }
        let [member, other] = closest.who.map(|member| member as usize);
        let who = [member - members.start, members.len()].map(|member| member as f64);
        *own = Worst { who, breaches: own.breaches, ..*closest };
        let group = usize::from(self.group_of[other]);
        Some(Neighbour { group, member: other - self.groups[group].members.start })
    }
}
