//! Finds the pairs that come near among points that each move along a straight line.
//!
//! It is a tree of boxes that move too, so a long flight in step prunes as well as standing still.
//! The tree is kept from one use to the next, and sorted anew once it has become slow.

use glam::{Vec3, Vec3A};

const LEAF: usize = 8;
/// Added to the reach when boxes are compared, for their rounding.
const MARGIN_M: f32 = 0.01;

/// Two points at their nearest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Encounter {
    /// The lesser first.
    pub(crate) pair: [usize; 2],
    pub(crate) distance_m: f32,
}

/// By axis: where its points start, and how they move. One that is missing is NaN.
#[derive(Clone, Copy)]
struct Leaf {
    starts: [[f32; LEAF]; 3],
    moves: [[f32; LEAF]; 3],
}

/// The box around some leaves at the start and at the end.
#[derive(Clone, Copy, Default)]
struct Bounds {
    low: [Vec3A; 2],
    high: [Vec3A; 2],
    is_fresh: bool,
}

/// A node of the tree, which has the leaves from `first` on. Its first child follows it.
#[derive(Clone, Copy)]
struct Branch {
    node: usize,
    first: usize,
    leaves: usize,
}

/// The index, with its memory.
#[derive(Default)]
pub(crate) struct Sweep {
    /// The points, leaf by leaf.
    order: Vec<u32>,
    leaves: Vec<Leaf>,
    nodes: Vec<Bounds>,
    /// Pairs of leaves that the last search compared, and that the first after a sorting did.
    work: usize,
    sorted_work: Option<usize>,
}

/// The distance of two points at their nearest, squared, and how far along that is. The second
/// point starts at `apart` from the first, and moves by `closing` relative to it.
#[inline(always)]
pub(super) fn approach(apart: Vec3, closing: Vec3) -> (f32, f32) {
    let share =
        crate::swarm::clamp(-apart.dot(closing) / (closing.length_squared() + 1e-20), 0.0, 1.0);
    ((apart + closing * share).length_squared(), share)
}

/// How near the nearest two of some points are.
pub fn nearest_m(points_m: &[Vec3]) -> f32 {
    let (mut sweep, mut least_m) = (Sweep::default(), 1e9_f32);
    sweep.load(points_m.len(), |index| [points_m[index]; 2], |_| true);
    sweep.search(least_m, |encounter| {
        least_m = least_m.min(encounter.distance_m);
        // Nothing is nearer than 0, and all the other pairs may be as near.
        if least_m > 0.0 { least_m } else { f32::NAN }
    });
    least_m
}

impl Bounds {
    const EMPTY: Self = Self { low: [Vec3A::MAX; 2], high: [Vec3A::MIN; 2], is_fresh: false };

    fn with(self, other: Self) -> Self {
        Self {
            low: [0, 1].map(|end| self.low[end].min(other.low[end])),
            high: [0, 1].map(|end| self.high[end].max(other.high[end])),
            is_fresh: self.is_fresh | other.is_fresh,
        }
    }

    /// Whether there is a moment at which no side of either is beyond `reach_m` of the other.
    fn meets(&self, other: &Self, reach_m: f32) -> bool {
        let (mut enters, mut leaves) = (Vec3A::ZERO, Vec3A::ONE);
        for (one, two) in [(self, other), (other, self)] {
            let [before, after] =
                [0, 1].map(|end| one.low[end] - two.high[end] - (reach_m + MARGIN_M));
            let (was_apart, is_apart) = (before.cmpgt(Vec3A::ZERO), after.cmpgt(Vec3A::ZERO));
            if (was_apart & is_apart).any() {
                return false;
            }
            let touches = before / (before - after);
            enters = enters.max(Vec3A::select(was_apart, touches, Vec3A::ZERO));
            leaves = leaves.min(Vec3A::select(is_apart, touches, Vec3A::ONE));
        }
        enters.max_element() <= leaves.min_element()
    }
}

impl Branch {
    fn halves(self) -> [Self; 2] {
        let (Self { node, first, leaves }, half) = (self, self.leaves / 2);
        [
            Self { node: node + 1, first, leaves: half },
            Self { node: node + 2 * half, first: first + half, leaves: leaves - half },
        ]
    }
}

/// Splits along the widest of the three axes at the start and the three at the end.
fn sort(points: &mut [([Vec3; 2], u32)]) {
    if points.len() <= LEAF {
        return;
    }
    let bounds = points.iter().fold(Bounds::EMPTY, |bounds, (ends, _)| {
        bounds.with(Bounds {
            low: ends.map(Into::into),
            high: ends.map(Into::into),
            is_fresh: false,
        })
    });
    let extents = [0, 1].map(|end| bounds.high[end] - bounds.low[end]);
    let end = usize::from(extents[1].max_element() > extents[0].max_element());
    let (axis, half) = (extents[end].max_position(), points.len().div_ceil(LEAF) / 2 * LEAF);
    points.select_nth_unstable_by(half, |a, b| a.0[end][axis].total_cmp(&b.0[end][axis]));
    let (first, second) = points.split_at_mut(half);
    sort(first);
    sort(second);
}

impl Sweep {
    /// Takes `count` points, each with its start and its end. A pair is looked at only if one of it
    /// `is_fresh`. It allocates only when it sorts.
    pub(crate) fn load(
        &mut self,
        count: usize,
        ends: impl Fn(usize) -> [Vec3; 2],
        is_fresh: impl Fn(usize) -> bool,
    ) {
        let is_slow = self.sorted_work.is_some_and(|work| self.work > 2 * work + self.leaves.len());
        if self.order.len() != count || is_slow {
            let mut points: Vec<_> = (0..count).map(|index| (ends(index), index as u32)).collect();
            sort(&mut points);
            self.order = points.iter().map(|point| point.1).collect();
            self.leaves = vec![
                Leaf { starts: [[f32::NAN; _]; 3], moves: [[0.0; _]; 3] };
                count.div_ceil(LEAF)
            ];
            self.nodes = vec![Bounds::default(); 2 * self.leaves.len()];
            self.sorted_work = None;
        }
        if count > 0 {
            self.fit(self.root(), &|index| (ends(index), is_fresh(index)));
        }
    }

    fn root(&self) -> Branch {
        Branch { node: 0, first: 0, leaves: self.leaves.len() }
    }

    fn fit(&mut self, branch: Branch, point: &impl Fn(usize) -> ([Vec3; 2], bool)) -> Bounds {
        let mut bounds = Bounds::EMPTY;
        if branch.leaves > 1 {
            bounds = branch
                .halves()
                .into_iter()
                .fold(bounds, |bounds, half| bounds.with(self.fit(half, point)));
        } else {
            let leaf = &mut self.leaves[branch.first];
            for (lane, &index) in self.order[branch.first * LEAF..].iter().take(LEAF).enumerate() {
                let (ends @ [start, end], is_fresh) = point(index as usize);
                for axis in 0..3 {
                    (leaf.starts[axis][lane], leaf.moves[axis][lane]) =
                        (start[axis], end[axis] - start[axis]);
                }
                bounds = bounds.with(Bounds {
                    low: ends.map(Into::into),
                    high: ends.map(Into::into),
                    is_fresh,
                });
            }
        }
        self.nodes[branch.node] = bounds;
        bounds
    }

    /// Calls `meet` for each pair that comes within `reach_m`. That gives the reach from then on, or
    /// NaN to end the search.
    pub(crate) fn search(&mut self, mut reach_m: f32, mut meet: impl FnMut(Encounter) -> f32) {
        self.work = 0;
        if !self.leaves.is_empty() {
            self.descend(self.root(), self.root(), &mut reach_m, &mut meet);
        }
        self.sorted_work.get_or_insert(self.work);
    }

    fn descend(
        &mut self,
        one: Branch,
        two: Branch,
        reach_m: &mut f32,
        meet: &mut impl FnMut(Encounter) -> f32,
    ) {
        let (first, second) = (&self.nodes[one.node], &self.nodes[two.node]);
        let is_same = one.node == two.node;
        if !(first.is_fresh || second.is_fresh)
            || reach_m.is_nan()
            || !is_same && !first.meets(second, *reach_m)
        {
            return;
        }
        let (large, small) = if one.leaves >= two.leaves { (one, two) } else { (two, one) };
        if large.leaves == 1 {
            return self.compare([one.first, two.first], reach_m, meet);
        }
        let [left, right] = large.halves();
        let pairs: &[_] = if is_same {
            &[(left, left), (right, right), (left, right)]
        } else {
            &[(left, small), (right, small)]
        };
        pairs.iter().for_each(|&(one, two)| self.descend(one, two, reach_m, meet));
    }

    fn compare(
        &mut self,
        [one, two]: [usize; 2],
        reach_m: &mut f32,
        meet: &mut impl FnMut(Encounter) -> f32,
    ) {
        self.work += 1;
        let (first, second) = (&self.leaves[one], &self.leaves[two]);
        let at = |rows: &[[f32; LEAF]; 3], lane: usize| {
            Vec3::new(rows[0][lane], rows[1][lane], rows[2][lane])
        };
        for own in 0..LEAF {
            let (start, moved) = (at(&first.starts, own), at(&first.moves, own));
            let with = |other| {
                approach(at(&second.starts, other) - start, at(&second.moves, other) - moved)
            };
            let (mut squares, limit) = ([0.0; LEAF], *reach_m * *reach_m * 1.000_001);
            squares.iter_mut().enumerate().for_each(|(other, square)| *square = with(other).0);
            if !squares.iter().fold(false, |any, &square| any | (square <= limit)) {
                continue;
            }
            for other in
                (0..if one == two { own } else { LEAF }).filter(|&other| squares[other] <= limit)
            {
                let [a, b] =
                    [one * LEAF + own, two * LEAF + other].map(|rank| self.order[rank] as usize);
                let (square, _) = with(other);
                *reach_m =
                    meet(Encounter { pair: [a.min(b), a.max(b)], distance_m: square.sqrt() });
            }
        }
    }
}
