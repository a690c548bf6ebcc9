//! Who takes which place of a new pattern.
//!
//! All fly straight lines in step. Two members whose moves do not oppose, `(a₀ − b₀)·(a₁ − b₁) ≥ 0`,
//! then never come nearer than 1/√2 of the lesser of their gaps before and after (Turpin, Michael and
//! Kumar's CAPT). Where two do oppose, swapping their places lowers the sum of squared distances, so
//! swapping must come to an end.

use glam::Vec3;

use crate::safety::Sweep;

/// On their way, no two places come nearer than this share of the patterns' least gap.
pub(super) const SEPARATION: f32 = 0.7;

/// The margin is for rounding, which could otherwise swap a pair back and forth.
fn oppose(from_m: &[Vec3], to_m: &[Vec3], [a, b]: [usize; 2]) -> bool {
    let (before, after) =
        (from_m[a].as_dvec3() - from_m[b].as_dvec3(), to_m[a].as_dvec3() - to_m[b].as_dvec3());
    before.dot(after) < -1e-6
}

/// Reorders `to_m` by looking at every pair. It does not allocate.
pub fn assign_few(from_m: &[Vec3], to_m: &mut [Vec3]) {
    let mut has_swapped = true;
    while std::mem::take(&mut has_swapped) {
        for pair in (0..from_m.len()).flat_map(|a| (0..a).map(move |b| [a, b])) {
            if oppose(from_m, to_m, pair) {
                to_m.swap(pair[0], pair[1]);
                has_swapped = true;
            }
        }
    }
}

/// Halves both sets along one axis, over and over, until each member is left with one place.
fn bisect(members: &mut [(Vec3, u32)], places: &mut [(Vec3, u32)]) {
    if members.len() < 2 {
        return;
    }
    let extent = |all: &[(Vec3, u32)]| {
        let (low, high) = all
            .iter()
            .fold((Vec3::MAX, Vec3::MIN), |(low, high), own| (low.min(own.0), high.max(own.0)));
        high - low
    };
    // An axis in which either set is flat says nothing of who should go where, so it comes last.
    let (before, after) = (extent(members), extent(places));
    let (axis, half) = (((before + 1e-3) * (after + 1e-3)).max_position(), members.len() / 2);
    for set in [&mut *members, &mut *places] {
        set.select_nth_unstable_by(half, |a, b| {
            a.0[axis].total_cmp(&b.0[axis]).then(a.1.cmp(&b.1))
        });
    }
    let (members, places) = (members.split_at_mut(half), places.split_at_mut(half));
    bisect(members.0, places.0);
    bisect(members.1, places.1);
}

/// Reorders `to_m` for any number. No two of either set may be nearer than `gap_m`.
pub fn assign_many(from_m: &[Vec3], to_m: &mut [Vec3], gap_m: f32) {
    let numbered = |all: &[Vec3]| all.iter().copied().zip(0..).collect::<Vec<_>>();
    let (mut members, mut places) = (numbered(from_m), numbered(to_m));
    bisect(&mut members, &mut places);
    members.iter().zip(&places).for_each(|(member, place)| to_m[member.1 as usize] = place.0);

    let (mut sweep, mut moved, mut conflicts) =
        (Sweep::default(), vec![true; from_m.len()], Vec::new());
    while moved.contains(&true) {
        sweep.load(from_m.len(), |index| [from_m[index], to_m[index]], |index| moved[index]);
        sweep.search(SEPARATION * gap_m, |encounter| {
            conflicts.push(encounter.pair);
            SEPARATION * gap_m
        });
        // So that the result owes nothing to the order of the search.
        conflicts.sort_unstable();
        moved.fill(false);
        for pair @ [a, b] in conflicts.drain(..) {
            if oppose(from_m, to_m, pair) {
                to_m.swap(a, b);
                (moved[a], moved[b]) = (true, true);
            }
        }
    }
}
