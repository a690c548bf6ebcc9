//! Decides which member takes which slot of a new pattern.
//!
//! All fly straight lines in step. Two members whose moves do not oppose, `(a₀ − b₀)·(a₁ − b₁) ≥ 0`,
//! then never come nearer than 1/√2 of the lesser of their gaps before and after (Turpin, Michael and
//! Kumar's CAPT). Where two do oppose, swapping their slots lowers the sum of squared distances, so
//! swapping must come to an end.

use glam::Vec3;

use crate::bounds::Bounds;
use crate::pair_index::{Leg, PairIndex};

/// During a transition, no two members come nearer than this share of the patterns' least gap.
pub(super) const MIN_GAP_SHARE: f32 = 0.7;
/// Moves must oppose by this much, or rounding could swap a pair back and forth.
const OPPOSITION_MARGIN_M2: f64 = 1e-6;

#[derive(Clone, Copy)]
struct IndexedPoint {
    position_m: Vec3,
    index: u32,
}

/// Swaps the new slots of the members `a` and `b` if their moves oppose. Says whether it did.
fn swap_if_opposed(from_m: &[Vec3], to_m: &mut [Vec3], a: usize, b: usize) -> bool {
    let before_m = from_m[a].as_dvec3() - from_m[b].as_dvec3();
    let after_m = to_m[a].as_dvec3() - to_m[b].as_dvec3();
    let are_opposed = before_m.dot(after_m) < -OPPOSITION_MARGIN_M2;
    if are_opposed {
        to_m.swap(a, b);
    }
    are_opposed
}

/// Reorders `to_m` so that no two moves oppose, by checking every pair. It does not allocate.
pub fn assign_few(from_m: &[Vec3], to_m: &mut [Vec3]) {
    loop {
        let mut has_swapped = false;
        for a in 0..from_m.len() {
            for b in 0..a {
                has_swapped |= swap_if_opposed(from_m, to_m, a, b);
            }
        }
        if !has_swapped {
            return;
        }
    }
}

/// Reorders `to_m` for any number of members. No two points of either set may be nearer than `gap_m`.
pub fn assign_many(from_m: &[Vec3], to_m: &mut [Vec3], gap_m: f32) {
    let mut members = indexed(from_m);
    let mut slots = indexed(to_m);
    bisect(&mut members, &mut slots);
    for (member, slot) in members.iter().zip(&slots) {
        to_m[member.index as usize] = slot.position_m;
    }

    // Only pairs that would come too near are swapped, and only those that changed are checked again.
    let min_gap_m = MIN_GAP_SHARE * gap_m;
    let mut index = PairIndex::default();
    let mut has_changed = vec![true; from_m.len()];
    let mut conflicts = Vec::new();
    while has_changed.contains(&true) {
        let leg_of = |member: usize| Leg { start_m: from_m[member], end_m: to_m[member] };
        index.load(from_m.len(), leg_of, |member| has_changed[member]);
        index.search(min_gap_m, |encounter| {
            conflicts.push(encounter.pair);
            min_gap_m
        });
        // Sorting keeps the result independent of the order of the search.
        conflicts.sort_unstable();
        has_changed.fill(false);
        for [a, b] in conflicts.drain(..) {
            if swap_if_opposed(from_m, to_m, a, b) {
                has_changed[a] = true;
                has_changed[b] = true;
            }
        }
    }
}

fn indexed(points_m: &[Vec3]) -> Vec<IndexedPoint> {
    (0..).zip(points_m).map(|(index, &position_m)| IndexedPoint { position_m, index }).collect()
}

/// Halves both sets along one axis, over and over, until each member is beside its slot.
fn bisect(members: &mut [IndexedPoint], slots: &mut [IndexedPoint]) {
    if members.len() < 2 {
        return;
    }
    // An axis in which either set is flat says nothing of who should go where, so it comes last.
    let padded_size_m = |points: &[IndexedPoint]| {
        Bounds::around(points.iter().map(|point| point.position_m)).size() + 1e-3
    };
    let axis = (padded_size_m(members) * padded_size_m(slots)).max_position();
    let half = members.len() / 2;
    for points in [&mut *members, &mut *slots] {
        points.select_nth_unstable_by(half, |a, b| {
            a.position_m[axis].total_cmp(&b.position_m[axis]).then(a.index.cmp(&b.index))
        });
    }
    bisect(&mut members[..half], &mut slots[..half]);
    bisect(&mut members[half..], &mut slots[half..]);
}
