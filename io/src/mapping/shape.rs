//! A lever's response curve: from its raw number to a fraction of its property's range.
//!
//! The curve is monotonic, so a sweep of the lever never moves the property backwards.

use ironbird_world::config::KeyError;

/// Plateaus that only touch may overlap by this much through rounding.
const OVERLAP_TOLERANCE: f64 = 1e-9;

/// A stretch of travel over which the property stands still, such as a detent or a dead zone.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plateau {
    /// Where the plateau starts, as a fraction of the travel.
    pub(super) start: f64,
    /// Where the plateau ends, as a fraction of the travel.
    pub(super) end: f64,
    /// The fraction of the property's range that the plateau holds.
    pub(super) output: f64,
}

/// Where a control's neutral position is.
#[derive(Clone, Copy, Debug)]
pub(super) enum Neutral {
    /// The control works both ways from its middle, as a stick does.
    Middle,
    /// The control works from one end to the other, as a throttle does.
    End,
}

/// The response curve of one control.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    /// The corners of the curve, as `[travel, output]` with both rising.
    points: Vec<[f64; 2]>,
    /// The weight of the cubic term: 0 is linear, and 1 is cubic.
    cubic_weight: f64,
    neutral: Neutral,
}

/// Interpolates linearly between `points`, which are `[x, y]` with `x` rising. Beyond the first and
/// the last point, the result stays level.
pub(crate) fn interpolate(points: &[[f64; 2]], x: f64) -> f64 {
    let next = points.partition_point(|&[point_x, _]| point_x <= x);
    if next == 0 {
        let [_, first_y] = points[0];
        return first_y;
    }
    let [x0, y0] = points[next - 1];
    let Some(&[x1, y1]) = points.get(next) else { return y0 };
    (y0 + (y1 - y0) * ((x - x0) / (x1 - x0))).clamp(y0.min(y1), y0.max(y1))
}

/// Where `raw` lies between `limits`, from 0 to 1, with `centre` at one half. The result is outside
/// that range if `raw` is beyond the limits.
pub(super) fn travel_fraction(raw: f64, limits: [f64; 2], centre: Option<f64>) -> f64 {
    let [low, high] = limits;
    let linear = |raw: f64| (raw - low) / (high - low);
    let fraction = linear(raw);
    let middle = centre.map(linear).filter(|&middle| middle > 0.0 && middle < 1.0);
    match middle {
        None => fraction,
        Some(middle) if fraction < middle => 0.5 * fraction / middle,
        Some(middle) => 0.5 + 0.5 * (fraction - middle) / (1.0 - middle),
    }
}

impl Plateau {
    /// A plateau of `width` that is centred on `travel`.
    pub(super) fn around(travel: f64, width: f64, output: f64) -> Self {
        Self { start: travel - width / 2.0, end: travel + width / 2.0, output }
    }
}

impl Shape {
    /// Builds a curve. A stick's dead zone is in its middle, and a lever has one at each end.
    pub(super) fn new(
        neutral: Neutral,
        dead_zone: f64,
        cubic_weight: f64,
        detents: Vec<Plateau>,
    ) -> Result<Self, KeyError> {
        let mut plateaus = detents;
        if dead_zone > 0.0 {
            let centres: &[f64] = match neutral {
                Neutral::Middle => &[0.5],
                Neutral::End => &[0.0, 1.0],
            };
            for &centre in centres {
                plateaus.push(Plateau::around(centre, dead_zone, centre));
            }
        }
        plateaus.sort_by(|a, b| a.start.total_cmp(&b.start));
        if plateaus.windows(2).any(|pair| pair[0].end > pair[1].start + OVERLAP_TOLERANCE) {
            let message = "detents must not overlap each other or the dead zone";
            return Err(KeyError::at("detents", message));
        }
        if !plateaus.is_sorted_by_key(|plateau| plateau.output) {
            return Err(KeyError::at("detents", "their values must rise along the travel"));
        }

        let mut points = Vec::new();
        if plateaus.first().is_none_or(|first| first.start > 0.0) {
            points.push([0.0, 0.0]);
        }
        for plateau in &plateaus {
            points.push([plateau.start, plateau.output]);
            points.push([plateau.end, plateau.output]);
        }
        if plateaus.last().is_none_or(|last| last.end < 1.0) {
            points.push([1.0, 1.0]);
        }
        Ok(Self { points, cubic_weight, neutral })
    }

    /// The fraction of the property's range that a fraction of the control's `travel` gives.
    pub(super) fn apply(&self, travel: f64) -> f64 {
        let linear = interpolate(&self.points, travel.clamp(0.0, 1.0));
        if self.cubic_weight == 0.0 {
            return linear;
        }
        let bend = |x: f64| (1.0 - self.cubic_weight) * x + self.cubic_weight * x * x * x;
        match self.neutral {
            Neutral::Middle => 0.5 + bend(2.0 * linear - 1.0) / 2.0,
            Neutral::End => bend(linear),
        }
    }
}
