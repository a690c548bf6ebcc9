//! Tables on a grid of any dimension. Each axis turns its input into weights for some of its
//! breakpoints, and a table's value is the weighted sum over all of its axes.

use std::sync::Arc;

use super::limits::Limits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Interpolation {
    /// The nearest breakpoint counts, and the higher one at a midpoint.
    Discrete,
    Floor,
    Ceiling,
    Linear,
    /// A spline that has a continuous slope, and is straight in its first interval.
    Quadratic,
    /// The natural cubic spline.
    Cubic,
}

/// How one input is looked up. Tables that agree on all of this share the search.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct AxisSpec {
    /// The register of the input.
    pub(super) input: usize,
    /// There is at least one breakpoint, and each is above the one before.
    pub(super) breakpoints: Arc<[f64]>,
    /// The input is held to these first. They include an end that does not extrapolate.
    pub(super) limits: Limits,
    pub(super) interpolation: Interpolation,
}

/// One dimension of a grid, with the result of its last search.
#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub(super) spec: AxisSpec,
    /// For a spline, row `j` is the slope at every breakpoint when value `j` is 1 and the rest 0.
    unit_slopes: Arc<[Vec<f64>]>,
    /// The first breakpoint that has a weight.
    first: usize,
    /// How many breakpoints have a weight.
    count: usize,
    weights: Vec<f64>,
    /// How far the input is from breakpoint `first` to the next, where only those two count.
    fraction: f64,
}

/// The values of one table.
#[derive(Clone, Debug)]
pub(super) struct Grid {
    /// The indices of the table's axes in its program. The last changes fastest among the values.
    pub(super) axes: Vec<usize>,
    pub(super) values: Arc<[f64]>,
}

impl Interpolation {
    pub(super) fn is_spline(self) -> bool {
        matches!(self, Self::Quadratic | Self::Cubic)
    }
}

impl AxisSpec {
    /// A key that is the same for two axes that can share one search.
    pub(super) fn key(&self) -> Vec<u64> {
        let mut key = vec![
            self.input as u64,
            self.interpolation as u64,
            self.limits.min.to_bits(),
            self.limits.max.to_bits(),
        ];
        key.extend(self.breakpoints.iter().map(|breakpoint| breakpoint.to_bits()));
        key
    }
}

impl Axis {
    pub(super) fn new(spec: AxisSpec) -> Self {
        let breakpoints = &spec.breakpoints;
        // A spline through two points is a straight line.
        let is_curved = spec.interpolation.is_spline() && breakpoints.len() > 2;
        let row_count = if is_curved { breakpoints.len() } else { 0 };
        let slopes_for = match spec.interpolation {
            Interpolation::Quadratic => quadratic_slopes,
            _ => cubic_slopes,
        };
        let unit_slopes =
            (0..row_count).map(|peak| slopes_for(&UnitData { breakpoints, peak })).collect();
        let weights = vec![1.0; row_count.max(2)];
        Self { spec, unit_slopes, first: 0, count: 1, weights, fraction: 0.0 }
    }

    /// Whether two breakpoints always count, and no others.
    pub(super) fn uses_two_breakpoints(&self) -> bool {
        self.unit_slopes.is_empty() && self.spec.breakpoints.len() > 1
    }

    /// Finds the input among the breakpoints, and works out their weights.
    pub(super) fn locate(&mut self, registers: &[f64]) {
        let AxisSpec { input, breakpoints, limits, interpolation } = &self.spec;
        if breakpoints.len() == 1 {
            return;
        }
        let x = limits.clamp(registers[*input]);
        // From one step to the next an input seldom leaves its interval.
        let low = if breakpoints[self.first] <= x && x < breakpoints[self.first + 1] {
            self.first
        } else {
            breakpoints[1..breakpoints.len() - 1].partition_point(|&breakpoint| breakpoint <= x)
        };
        let width = breakpoints[low + 1] - breakpoints[low];
        let t = (x - breakpoints[low]) / width;

        // Beyond its ends a spline goes on along the line through its last two points.
        if self.unit_slopes.is_empty() || !(0.0..=1.0).contains(&t) {
            self.fraction = match interpolation {
                Interpolation::Discrete => f64::from(t >= 0.5),
                Interpolation::Floor => f64::from(t >= 1.0),
                Interpolation::Ceiling => f64::from(t > 0.0),
                _ => t,
            };
            self.first = low;
            self.count = 2;
            self.weights[..2].copy_from_slice(&[1.0 - self.fraction, self.fraction]);
            return;
        }

        // These are Hermite's basis functions.
        let end_value_weight = t * t * (3.0 - 2.0 * t);
        let start_slope_weight = t * (1.0 - t) * (1.0 - t);
        let end_slope_weight = t * t * (t - 1.0);
        for (weight, slopes) in self.weights.iter_mut().zip(&*self.unit_slopes) {
            *weight =
                width * (start_slope_weight * slopes[low] + end_slope_weight * slopes[low + 1]);
        }
        self.weights[low] += 1.0 - end_value_weight;
        self.weights[low + 1] += end_value_weight;
        self.first = 0;
        self.count = breakpoints.len();
    }
}

/// The data that is 1 at the breakpoint `peak`, and 0 at all others.
struct UnitData<'a> {
    breakpoints: &'a [f64],
    peak: usize,
}

impl UnitData<'_> {
    fn width(&self, interval: usize) -> f64 {
        self.breakpoints[interval + 1] - self.breakpoints[interval]
    }

    fn secant(&self, interval: usize) -> f64 {
        let rise = f64::from(interval + 1 == self.peak) - f64::from(interval == self.peak);
        rise / self.width(interval)
    }
}

/// The slope at each breakpoint of the quadratic spline through `data`.
fn quadratic_slopes(data: &UnitData<'_>) -> Vec<f64> {
    let mut slopes = vec![data.secant(0)];
    for interval in 0..data.breakpoints.len() - 1 {
        slopes.push(2.0 * data.secant(interval) - slopes[interval]);
    }
    slopes
}

/// The slope at each breakpoint of the natural cubic spline through `data`. The curvature is
/// continuous at each breakpoint and zero at the ends, which gives a tridiagonal system. It is
/// solved by Thomas's algorithm.
fn cubic_slopes(data: &UnitData<'_>) -> Vec<f64> {
    let last = data.breakpoints.len() - 1;
    let mut upper = vec![0.0; last + 1];
    let mut slopes = vec![0.0; last + 1];
    for row in 0..=last {
        let left = if row > 0 { 1.0 / data.width(row - 1) } else { 0.0 };
        let left_secant = if row > 0 { data.secant(row - 1) } else { 0.0 };
        let right = if row < last { 1.0 / data.width(row) } else { 0.0 };
        let right_secant = if row < last { data.secant(row) } else { 0.0 };
        let previous = row.saturating_sub(1);
        let pivot = 2.0 * (left + right) - left * upper[previous];
        let right_hand_side = 3.0 * (left * left_secant + right * right_secant);
        slopes[row] = (right_hand_side - left * slopes[previous]) / pivot;
        upper[row] = right / pivot;
    }
    for row in (0..last).rev() {
        slopes[row] -= upper[row] * slopes[row + 1];
    }
    slopes
}

impl Grid {
    /// Interpolates along one axis that uses two breakpoints, in the row that begins at `row_start`.
    #[inline]
    pub(super) fn linear(&self, row_start: usize, axis: &Axis) -> f64 {
        let pair = &self.values[row_start + axis.first..][..2];
        (1.0 - axis.fraction) * pair[0] + axis.fraction * pair[1]
    }

    /// Interpolates along two axes that each use two breakpoints.
    #[inline]
    pub(super) fn bilinear(&self, rows: &Axis, columns: &Axis) -> f64 {
        let row_length = columns.spec.breakpoints.len();
        let in_row = |row| self.linear(row * row_length, columns);
        (1.0 - rows.fraction) * in_row(rows.first) + rows.fraction * in_row(rows.first + 1)
    }

    /// Interpolates along any axes. `all_axes` are those of the whole program.
    pub(super) fn value(&self, all_axes: &[Axis]) -> f64 {
        self.weighted_sum(all_axes, &self.axes, 0)
    }

    /// The sum over the `remaining` axes, in the part of the grid that the outer axes have chosen.
    fn weighted_sum(&self, all_axes: &[Axis], remaining: &[usize], outer_index: usize) -> f64 {
        let Some((&axis, inner)) = remaining.split_first() else { return self.values[outer_index] };
        let Axis { spec, first, count, weights, .. } = &all_axes[axis];
        let start = outer_index * spec.breakpoints.len() + first;
        (start..)
            .zip(&weights[..*count])
            .map(|(index, weight)| weight * self.weighted_sum(all_axes, inner, index))
            .sum()
    }
}
