//! Tables on a grid of any dimension. Each axis turns its input into weights for some of its
//! breakpoints, and a table is the weighted sum over all its axes.

use std::sync::Arc;

use super::program::Operation;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Interpolation {
    /// The nearest breakpoint; the higher one at a midpoint.
    Discrete,
    Floor,
    Ceiling,
    Linear,
    /// With a continuous slope, and straight in its first interval.
    Quadratic,
    /// The natural spline.
    Cubic,
}

/// How one input is looked up. Tables that agree on all of this share the search.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Lookup {
    pub(super) input: usize,
    /// Strictly rising, and at least one.
    pub(super) breakpoints: Arc<[f64]>,
    /// Applied to the input first. An end that does not extrapolate is among them.
    pub(super) limits: [f64; 2],
    pub(super) interpolation: Interpolation,
}

impl Lookup {
    /// The same for two that can share one search.
    pub(super) fn key(&self) -> Vec<u64> {
        let numbers = self.limits.iter().chain(self.breakpoints.iter()).map(|own| own.to_bits());
        [self.input as u64, self.interpolation as u64].into_iter().chain(numbers).collect()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub(super) lookup: Lookup,
    /// For a spline, row `j` is the slope at every breakpoint when value `j` is 1 and the rest 0.
    unit_slopes: Arc<[Vec<f64>]>,
    /// The weights are for `count` breakpoints from `first`.
    first: usize,
    count: usize,
    weights: Vec<f64>,
    /// How far the input is from breakpoint `first` to the next, where only those two count.
    share: f64,
}

impl Axis {
    pub(super) fn new(lookup: Lookup) -> Self {
        let points = &lookup.breakpoints;
        let spline =
            matches!(lookup.interpolation, Interpolation::Quadratic | Interpolation::Cubic)
                && points.len() > 2;
        let rows = if spline { points.len() } else { 0 };
        let unit_slopes =
            (0..rows).map(|one| unit_slopes(points, one, lookup.interpolation)).collect();
        Self {
            unit_slopes,
            first: 0,
            count: 1,
            weights: vec![1.0; rows.max(2)],
            share: 0.0,
            lookup,
        }
    }

    /// Whether two breakpoints always count, and no others.
    fn is_straight(&self) -> bool {
        self.unit_slopes.is_empty() && self.lookup.breakpoints.len() > 1
    }

    pub(super) fn locate(&mut self, registers: &[f64]) {
        let Lookup { input, breakpoints, limits: [min, max], interpolation } = &self.lookup;
        if breakpoints.len() == 1 {
            return;
        }
        let x = registers[*input].clamp(*min, *max);
        // From one step to the next an input seldom leaves its interval.
        let low = if breakpoints[self.first] <= x && x < breakpoints[self.first + 1] {
            self.first
        } else {
            breakpoints[1..breakpoints.len() - 1].partition_point(|&point| point <= x)
        };
        let width = breakpoints[low + 1] - breakpoints[low];
        let t = (x - breakpoints[low]) / width;
        let share = match interpolation {
            Interpolation::Discrete => f64::from(t >= 0.5),
            Interpolation::Floor => f64::from(t >= 1.0),
            Interpolation::Ceiling => f64::from(t > 0.0),
            _ => t,
        };
        // Beyond its ends a spline goes on along the line through its last two points.
        if self.unit_slopes.is_empty() || !(0.0..=1.0).contains(&t) {
            (self.first, self.count, self.share) = (low, 2, share);
            return self.weights[..2].copy_from_slice(&[1.0 - share, share]);
        }
        // Hermite's basis.
        let (rising, leaving, arriving) =
            (t * t * (3.0 - 2.0 * t), t * (1.0 - t) * (1.0 - t), t * t * (t - 1.0));
        for (weight, slopes) in self.weights.iter_mut().zip(&*self.unit_slopes) {
            *weight = width * (leaving * slopes[low] + arriving * slopes[low + 1]);
        }
        self.weights[low] += 1.0 - rising;
        self.weights[low + 1] += rising;
        (self.first, self.count) = (0, breakpoints.len());
    }
}

fn unit_slopes(points: &[f64], one: usize, interpolation: Interpolation) -> Vec<f64> {
    let last = points.len() - 1;
    let width = |interval: usize| points[interval + 1] - points[interval];
    let secant = |interval: usize| {
        (f64::from(interval + 1 == one) - f64::from(interval == one)) / width(interval)
    };
    if interpolation == Interpolation::Quadratic {
        let next = |slope: &mut f64, interval| {
            *slope = 2.0 * secant(interval) - *slope;
            Some(*slope)
        };
        return std::iter::once(secant(0)).chain((0..last).scan(secant(0), next)).collect();
    }
    // Curvature is continuous at each breakpoint and zero at the ends: a tridiagonal system.
    let (mut upper, mut slopes) = (vec![0.0; last + 1], vec![0.0; last + 1]);
    for row in 0..=last {
        let (left, left_secant) =
            if row > 0 { (1.0 / width(row - 1), secant(row - 1)) } else { (0.0, 0.0) };
        let (right, right_secant) =
            if row < last { (1.0 / width(row), secant(row)) } else { (0.0, 0.0) };
        let above = row.saturating_sub(1);
        let pivot = 2.0 * (left + right) - left * upper[above];
        slopes[row] =
            (3.0 * (left * left_secant + right * right_secant) - left * slopes[above]) / pivot;
        upper[row] = right / pivot;
    }
    (0..last).rev().for_each(|row| slopes[row] -= upper[row] * slopes[row + 1]);
    slopes
}

#[derive(Clone, Debug)]
pub(super) struct Grid {
    /// The last changes fastest.
    pub(super) axes: Vec<usize>,
    pub(super) values: Arc<[f64]>,
}

impl Grid {
    /// The quickest way to look up this grid, which is number `grid` of its program.
    pub(super) fn operation(&self, grid: usize, axes: &[Axis]) -> Operation {
        match self.axes[..] {
            _ if !self.axes.iter().all(|&axis| axes[axis].is_straight()) => Operation::Grid(grid),
            [axis] => Operation::Line(grid, axis),
            [rows, columns] => Operation::Plane(grid, rows, columns),
            _ => Operation::Grid(grid),
        }
    }

    /// Along one straight axis, in the row of values that starts at `start`.
    #[inline]
    pub(super) fn line(&self, start: usize, axis: &Axis) -> f64 {
        let pair = &self.values[start + axis.first..][..2];
        (1.0 - axis.share) * pair[0] + axis.share * pair[1]
    }

    #[inline]
    pub(super) fn plane(&self, rows: &Axis, columns: &Axis) -> f64 {
        let width = columns.lookup.breakpoints.len();
        let row = |row| self.line(row * width, columns);
        (1.0 - rows.share) * row(rows.first) + rows.share * row(rows.first + 1)
    }

    pub(super) fn value(&self, axes: &[Axis]) -> f64 {
        self.sum(axes, &self.axes, 0)
    }

    fn sum(&self, axes: &[Axis], remaining: &[usize], outer: usize) -> f64 {
        let Some((&axis, inner)) = remaining.split_first() else { return self.values[outer] };
        let Axis { lookup, first, count, weights, .. } = &axes[axis];
        let start = outer * lookup.breakpoints.len() + first;
        (start..)
            .zip(&weights[..*count])
            .map(|(index, weight)| weight * self.sum(axes, inner, index))
            .sum()
    }
}
