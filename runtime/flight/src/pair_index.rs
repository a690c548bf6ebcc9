//! Finds the pairs that come near, among points that each move along a straight line.
//!
//! The separation checks use this, and so does the assignment of members to slots. Positions are `f32`,
//! so they must be finite and near a local origin.
//!
//! The index is a tree of boxes that move too, so points that move together are pruned as well as points
//! that stand still. The tree is kept from one use to the next, and is rebuilt once it has become slow.

use glam::{Vec3, Vec3A};

use crate::branchless;

const LEAF_SIZE: usize = 8;
/// This is added to the range when boxes are compared, to allow for their rounding.
const MARGIN_M: f32 = 0.01;
/// A visitor returns this as its range to say that it needs no more pairs.
pub(crate) const STOP_SEARCH: f32 = f32::NAN;

/// The straight line along which a point moves during one interval.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Leg {
    pub(crate) start_m: Vec3,
    pub(crate) end_m: Vec3,
}

/// Two points at their closest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Encounter {
    /// The indices of the points, with the lesser first.
    pub(crate) pair: [usize; 2],
    pub(crate) distance_m: f32,
}

/// How close two points come during an interval, and when.
#[derive(Clone, Copy)]
pub(crate) struct ClosestApproach {
    pub(crate) distance_squared_m2: f32,
    /// How much of the interval has passed by then.
    pub(crate) fraction: f32,
}

/// The index, with its memory.
#[derive(Default)]
pub(crate) struct PairIndex {
    /// The indices of the points, leaf by leaf.
    order: Vec<u32>,
    leaves: Vec<Leaf>,
    nodes: Vec<MovingBox>,
    /// How many pairs of leaves the last search compared.
    comparisons: usize,
    /// How many the first search after the last rebuild compared.
    comparisons_when_built: Option<usize>,
}

/// Some points, with a row for each axis. A point that is missing starts at NaN.
#[derive(Clone, Copy)]
struct Leaf {
    starts_m: [[f32; LEAF_SIZE]; 3],
    displacements_m: [[f32; LEAF_SIZE]; 3],
}

#[derive(Clone, Copy, Default)]
struct Aabb {
    min: Vec3A,
    max: Vec3A,
}

/// The box around some points at the start of the interval, and at its end.
#[derive(Clone, Copy, Default)]
struct MovingBox {
    start: Aabb,
    end: Aabb,
    /// Whether any of the points needs a check.
    needs_check: bool,
}

/// A node of the tree, with the leaves below it. A node's first child follows it in the list.
#[derive(Clone, Copy)]
struct Subtree {
    node: usize,
    first_leaf: usize,
    leaf_count: usize,
}

struct IndexedLeg {
    index: u32,
    leg: Leg,
}

impl Leg {
    /// The position when this `fraction` of the interval has passed.
    pub(crate) fn at(self, fraction: f32) -> Vec3 {
        self.start_m.lerp(self.end_m, fraction)
    }

    #[inline]
    pub(crate) fn displacement_m(self) -> Vec3 {
        self.end_m - self.start_m
    }
}

/// The closest approach of a point that starts at `offset_m` from another, and that moves by
/// `relative_displacement_m` relative to it.
#[inline(always)]
pub(crate) fn closest_approach(offset_m: Vec3, relative_displacement_m: Vec3) -> ClosestApproach {
    // The small term keeps two points that move together from dividing by zero.
    let unbounded =
        -offset_m.dot(relative_displacement_m) / (relative_displacement_m.length_squared() + 1e-20);
    let fraction = branchless::clamp(unbounded, 0.0, 1.0);
    let distance_squared_m2 = (offset_m + relative_displacement_m * fraction).length_squared();
    ClosestApproach { distance_squared_m2, fraction }
}

/// The distance between the nearest two of some points. It is 10⁹ if there are not two.
pub fn min_distance_m(points_m: &[Vec3]) -> f32 {
    let mut index = PairIndex::default();
    let standing = |point: usize| Leg { start_m: points_m[point], end_m: points_m[point] };
    index.load(points_m.len(), standing, |_| true);
    let mut min_m = 1e9_f32;
    index.search(min_m, |encounter| {
        min_m = min_m.min(encounter.distance_m);
        // Nothing is nearer than 0, and all the other pairs may be as near.
        if min_m > 0.0 { min_m } else { STOP_SEARCH }
    });
    min_m
}

impl Aabb {
    const EMPTY: Self = Self { min: Vec3A::MAX, max: Vec3A::MIN };

    fn of_point(point: Vec3) -> Self {
        Self { min: point.into(), max: point.into() }
    }

    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    fn size(self) -> Vec3A {
        self.max - self.min
    }
}

impl MovingBox {
    const EMPTY: Self = Self { start: Aabb::EMPTY, end: Aabb::EMPTY, needs_check: false };

    fn of_leg(leg: Leg, needs_check: bool) -> Self {
        Self { start: Aabb::of_point(leg.start_m), end: Aabb::of_point(leg.end_m), needs_check }
    }

    fn union(self, other: Self) -> Self {
        Self {
            start: self.start.union(other.start),
            end: self.end.union(other.end),
            needs_check: self.needs_check | other.needs_check,
        }
    }

    /// Whether there is a moment at which no side of either box is beyond `range_m` of the other.
    fn comes_within(&self, other: &Self, range_m: f32) -> bool {
        // For each axis, these are the fractions of the interval between which the boxes are near.
        let mut entry = Vec3A::ZERO;
        let mut exit = Vec3A::ONE;
        for (upper, lower) in [(self, other), (other, self)] {
            let start_gap_m = upper.start.min - lower.start.max - (range_m + MARGIN_M);
            let end_gap_m = upper.end.min - lower.end.max - (range_m + MARGIN_M);
            let starts_apart = start_gap_m.cmpgt(Vec3A::ZERO);
            let ends_apart = end_gap_m.cmpgt(Vec3A::ZERO);
            if (starts_apart & ends_apart).any() {
                return false;
            }
            let crossing = start_gap_m / (start_gap_m - end_gap_m);
            entry = entry.max(Vec3A::select(starts_apart, crossing, Vec3A::ZERO));
            exit = exit.min(Vec3A::select(ends_apart, crossing, Vec3A::ONE));
        }
        entry.max_element() <= exit.min_element()
    }
}

impl Subtree {
    fn children(self) -> [Self; 2] {
        let Self { node, first_leaf, leaf_count } = self;
        let half = leaf_count / 2;
        [
            Self { node: node + 1, first_leaf, leaf_count: half },
            Self {
                node: node + 2 * half,
                first_leaf: first_leaf + half,
                leaf_count: leaf_count - half,
            },
        ]
    }
}

impl Leaf {
    const EMPTY: Self = Self { starts_m: [[f32::NAN; _]; 3], displacements_m: [[0.0; _]; 3] };

    #[inline(always)]
    fn start_m(&self, lane: usize) -> Vec3 {
        Vec3::from(std::array::from_fn(|axis| self.starts_m[axis][lane]))
    }

    #[inline(always)]
    fn displacement_m(&self, lane: usize) -> Vec3 {
        Vec3::from(std::array::from_fn(|axis| self.displacements_m[axis][lane]))
    }
}

/// Orders points so that neighbours share a leaf. Each split is along the widest of the three axes
/// at the start and the three at the end.
fn partition(points: &mut [IndexedLeg]) {
    if points.len() <= LEAF_SIZE {
        return;
    }
    let boxes = points.iter().map(|point| MovingBox::of_leg(point.leg, false));
    let bounds = boxes.fold(MovingBox::EMPTY, MovingBox::union);
    let splits_at_end = bounds.end.size().max_element() > bounds.start.size().max_element();
    let axis = if splits_at_end { bounds.end } else { bounds.start }.size().max_position();
    let coordinate = |leg: &Leg| if splits_at_end { leg.end_m[axis] } else { leg.start_m[axis] };
    let half = points.len().div_ceil(LEAF_SIZE) / 2 * LEAF_SIZE;
    points.select_nth_unstable_by(half, |a, b| coordinate(&a.leg).total_cmp(&coordinate(&b.leg)));
    let (first_half, second_half) = points.split_at_mut(half);
    partition(first_half);
    partition(second_half);
}

impl PairIndex {
    /// Takes `count` points, each with its leg. A search may leave out a pair of which neither point
    /// `needs_check`, so slot assignment can search again for only the members that it has swapped.
    /// This allocates only when it rebuilds the tree.
    pub(crate) fn load(
        &mut self,
        count: usize,
        leg_of: impl Fn(usize) -> Leg,
        needs_check: impl Fn(usize) -> bool,
    ) {
        let has_become_slow = self
            .comparisons_when_built
            .is_some_and(|when_built| self.comparisons > 2 * when_built + self.leaves.len());
        if self.order.len() != count || has_become_slow {
            self.rebuild(count, &leg_of);
        }
        if count > 0 {
            self.refit(self.root(), &leg_of, &needs_check);
        }
    }

    /// Calls `visit` for each pair that comes within `range_m`. `visit` returns the range from then
    /// on, or [`STOP_SEARCH`]. Pairs are compared eight at a time, so up to seven more may be visited
    /// under the old range, and `visit` must then give its answer again.
    pub(crate) fn search(&mut self, mut range_m: f32, mut visit: impl FnMut(Encounter) -> f32) {
        self.comparisons = 0;
        if !self.leaves.is_empty() {
            self.search_subtrees(self.root(), self.root(), &mut range_m, &mut visit);
        }
        self.comparisons_when_built.get_or_insert(self.comparisons);
    }

    fn root(&self) -> Subtree {
        Subtree { node: 0, first_leaf: 0, leaf_count: self.leaves.len() }
    }

    fn rebuild(&mut self, count: usize, leg_of: &impl Fn(usize) -> Leg) {
        let mut points: Vec<_> = (0..count)
            .map(|index| IndexedLeg { index: index as u32, leg: leg_of(index) })
            .collect();
        partition(&mut points);
        self.order = points.iter().map(|point| point.index).collect();
        self.leaves = vec![Leaf::EMPTY; count.div_ceil(LEAF_SIZE)];
        self.nodes = vec![MovingBox::default(); 2 * self.leaves.len()];
        self.comparisons_when_built = None;
    }

    /// Copies the points into the leaves of `subtree`, and works out its boxes.
    fn refit(
        &mut self,
        subtree: Subtree,
        leg_of: &impl Fn(usize) -> Leg,
        needs_check: &impl Fn(usize) -> bool,
    ) -> MovingBox {
        let mut bounds = MovingBox::EMPTY;
        if subtree.leaf_count > 1 {
            for child in subtree.children() {
                bounds = bounds.union(self.refit(child, leg_of, needs_check));
            }
        } else {
            let leaf = &mut self.leaves[subtree.first_leaf];
            let indices = self.order[subtree.first_leaf * LEAF_SIZE..].iter().take(LEAF_SIZE);
            for (lane, &index) in indices.enumerate() {
                let leg = leg_of(index as usize);
                for axis in 0..3 {
                    leaf.starts_m[axis][lane] = leg.start_m[axis];
                    leaf.displacements_m[axis][lane] = leg.displacement_m()[axis];
                }
                bounds = bounds.union(MovingBox::of_leg(leg, needs_check(index as usize)));
            }
        }
        self.nodes[subtree.node] = bounds;
        bounds
    }

    /// Searches the pairs that have one point in each subtree. The two may be the same.
    fn search_subtrees(
        &mut self,
        first: Subtree,
        second: Subtree,
        range_m: &mut f32,
        visit: &mut impl FnMut(Encounter) -> f32,
    ) {
        let first_box = &self.nodes[first.node];
        let second_box = &self.nodes[second.node];
        let is_same = first.node == second.node;
        let needs_check = first_box.needs_check || second_box.needs_check;
        if !needs_check
            || range_m.is_nan()
            || !is_same && !first_box.comes_within(second_box, *range_m)
        {
            return;
        }
        if first.leaf_count == 1 && second.leaf_count == 1 {
            self.compare_leaves(first.first_leaf, second.first_leaf, range_m, visit);
            return;
        }
        let is_first_larger = first.leaf_count >= second.leaf_count;
        let larger = if is_first_larger { first } else { second };
        let smaller = if is_first_larger { second } else { first };
        let [left, right] = larger.children();
        if is_same {
            self.search_subtrees(left, left, range_m, visit);
            self.search_subtrees(right, right, range_m, visit);
            self.search_subtrees(left, right, range_m, visit);
        } else {
            self.search_subtrees(left, smaller, range_m, visit);
            self.search_subtrees(right, smaller, range_m, visit);
        }
    }

    fn compare_leaves(
        &mut self,
        first_leaf: usize,
        second_leaf: usize,
        range_m: &mut f32,
        visit: &mut impl FnMut(Encounter) -> f32,
    ) {
        self.comparisons += 1;
        let first = &self.leaves[first_leaf];
        let second = &self.leaves[second_leaf];
        for lane in 0..LEAF_SIZE {
            let start_m = first.start_m(lane);
            let displacement_m = first.displacement_m(lane);
            // The factor allows for the rounding of a range that came from a square root.
            let limit_m2 = *range_m * *range_m * 1.000_001;
            // These two passes have no branch, so they vectorise. Most rows end with them.
            let mut distances_m2 = [0.0; LEAF_SIZE];
            for (other_lane, distance_m2) in distances_m2.iter_mut().enumerate() {
                let offset_m = second.start_m(other_lane) - start_m;
                let relative_m = second.displacement_m(other_lane) - displacement_m;
                *distance_m2 = closest_approach(offset_m, relative_m).distance_squared_m2;
            }
            if !distances_m2.iter().fold(false, |any, &distance_m2| any | (distance_m2 <= limit_m2))
            {
                continue;
            }
            // Within one leaf, each pair is taken once.
            let other_lanes = if first_leaf == second_leaf { lane } else { LEAF_SIZE };
            for (other_lane, &distance_m2) in distances_m2[..other_lanes].iter().enumerate() {
                if distance_m2 <= limit_m2 {
                    let a = self.order[first_leaf * LEAF_SIZE + lane] as usize;
                    let b = self.order[second_leaf * LEAF_SIZE + other_lane] as usize;
                    let pair = [a.min(b), a.max(b)];
                    *range_m = visit(Encounter { pair, distance_m: distance_m2.sqrt() });
                }
            }
        }
    }
}
